#include "store/base/completion.h"

#include "store/base/text.h"
#include "store/base/usage.h"

/* Between spaces; empty if they are not known. */
static char *values_of(const CommandSpec *command, const OptionSpec *spec)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autofree char *listed = g_strdelimit(g_strdup(spec->value), "|", ' ');
    if (strchr(spec->value, '|'))
        g_ptr_array_add(values, listed);
    if (command->suggest)
        command->suggest(spec->name, values);
    return texts_join(values, " ");
}

static bool takes_a_file(const OptionSpec *spec)
{
    return strstr(spec->value, "FILE") || strstr(spec->value, "PATH");
}

static char *function_name(const CommandSpec *command)
{
    return g_strdelimit(g_strconcat("_", command->name, NULL), " -", '_');
}

static void append_bash_options(GString *script, const CommandSpec *command)
{
    g_autoptr(GPtrArray) specs = usage_options(command);
    g_autoptr(GString) names = g_string_new(NULL);
    g_string_append(script, "  case $previous in\n");
    for (guint i = 0; i < specs->len; i++) {
        const OptionSpec *spec = specs->pdata[i];
        if (!option_is_group(spec))
            g_string_append_printf(names, " --%s", spec->name);
        if (!spec->value || takes_a_file(spec))
            continue;
        g_autofree char *values = values_of(command, spec);
        g_string_append_printf(script, "    --%s) words='%s' ;;\n", spec->name, values);
    }
    g_string_append_printf(script, "    *) [[ $current == -* ]] && words='%s' ;;\n  esac\n",
                           names->str + 1);
}

/* With no words, Bash completes file names. It splits --name=value at the sign. */
char *completion_for_bash(const CommandSpec *command)
{
    g_autofree char *function = function_name(command);
    GString *script = g_string_new(NULL);
    g_string_printf(script,
                    "%s() {\n"
                    "  local words='' current=${COMP_WORDS[COMP_CWORD]} "
                    "previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
                    "  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                    "  [[ $current == = ]] && current=''\n"
                    "  case ${COMP_WORDS[1]} in\n",
                    function);
    g_autoptr(GString) verbs = g_string_new(NULL);
    for (const CommandSpec *const *each = command->subcommands; each && *each; each++) {
        g_string_append_printf(verbs, " %s", usage_verb(*each));
        g_string_append_printf(script, "  %s)\n", usage_verb(*each));
        append_bash_options(script, *each);
        g_string_append(script, "  ;;\n");
    }
    g_string_append(script, "  *)\n");
    append_bash_options(script, command);
    g_string_append(script, "  ;;\n  esac\n");
    if (verbs->len)
        g_string_append_printf(script, "  ((COMP_CWORD == 1)) && words+='%s'\n", verbs->str);
    g_string_append_printf(script,
                           "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                           "}\ncomplete -o default -F %s %s\n",
                           function, command->name);
    return g_string_free(script, FALSE);
}

static char *escape_for_zsh(const char *text)
{
    GString *escaped = g_string_new(NULL);
    for (; *text; text++)
        g_string_append_printf(escaped, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    return g_string_free(escaped, FALSE);
}

static void append_zsh_word(GString *script, const char *text)
{
    g_autofree char *quoted = g_shell_quote(text);
    g_string_append_printf(script, " \\\n    %s", quoted);
}

static void append_zsh_options(GString *script, const CommandSpec *command)
{
    g_autoptr(GPtrArray) specs = usage_options(command);
    g_string_append(script, "  _arguments -S '*:file:_files'");
    for (guint i = 0; i < specs->len; i++) {
        const OptionSpec *spec = specs->pdata[i];
        if (option_is_group(spec))
            continue;
        g_autofree char *help = escape_for_zsh(spec->help);
        g_autoptr(GString) rest = g_string_new(NULL);
        g_string_printf(rest, "[%s]", help);
        g_autofree char *values = spec->value ? values_of(command, spec) : NULL;
        if (values)
            g_string_append_printf(rest, *values ? ":%s:(%s)" : ":%s:%s", spec->value,
                                   *values              ? values
                                   : takes_a_file(spec) ? "_files"
                                                        : " ");
        g_autofree char *word = g_strconcat("*--", spec->name, values ? "=" : "", rest->str, NULL);
        g_autofree char *brief = g_strdup_printf("*-%c%s", spec->short_name, rest->str);
        append_zsh_word(script, word);
        if (spec->short_name)
            append_zsh_word(script, brief);
    }
    g_string_append_c(script, '\n');
}

char *completion_for_zsh(const CommandSpec *command)
{
    GString *script = g_string_new(NULL);
    g_string_printf(script, "#compdef %s\n", command->name);
    if (!command->subcommands) {
        append_zsh_options(script, command);
        return g_string_free(script, FALSE);
    }
    g_string_append(script, "if ((CURRENT == 2)); then\n  _values command");
    for (const CommandSpec *const *each = command->subcommands; *each; each++) {
        g_autofree char *purpose = escape_for_zsh((*each)->purpose);
        g_autofree char *word = g_strdup_printf("%s[%s]", usage_verb(*each), purpose);
        append_zsh_word(script, word);
    }
    g_string_append(script, "\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n");
    for (const CommandSpec *const *each = command->subcommands; *each; each++) {
        g_string_append_printf(script, "%s)\n", usage_verb(*each));
        append_zsh_options(script, *each);
        g_string_append(script, "  ;;\n");
    }
    g_string_append(script, "esac\n");
    return g_string_free(script, FALSE);
}

#include "store/base/usage.h"

#include "store/base/completion.h"
#include "store/base/program.h"
#include "store/base/text.h"

#define HELP_WIDTH 100
#define HELP_INDENT 28

static const OptionSpec common_options[] = {
    OPTION_GROUP("About this program"),
    {"help", 'h', NULL, .help = "Show this help"},
    {"version", 0, NULL, .help = "Show the version"},
    {"generate", 0, "man|bash|zsh", "Print the manual page, or a shell's completions",
     .takes = TAKES_CHOICE},
    {0},
};

GPtrArray *usage_options(const CommandSpec *command)
{
    GPtrArray *specs = g_ptr_array_new();
    for (const OptionSpec *const *table = command->options; table && *table; table++)
        for (const OptionSpec *spec = *table; spec->name; spec++)
            g_ptr_array_add(specs, (gpointer)spec);
    for (const OptionSpec *spec = common_options; spec->name; spec++)
        g_ptr_array_add(specs, (gpointer)spec);
    return specs;
}

const char *usage_verb(const CommandSpec *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

static char *synopsis(const CommandSpec *command)
{
    return g_strconcat(command->name, command->subcommands ? " COMMAND" : "", " [OPTION]... ",
                       command->arguments, NULL);
}

static char *spell_option(const OptionSpec *spec)
{
    const char short_form[] = {'-', spec->short_name, ',', ' ', '\0'};
    return g_strconcat(spec->short_name ? short_form : "", "--", spec->name,
                       spec->value ? " " : NULL, spec->value, NULL);
}

static char *help_of(const OptionSpec *spec)
{
    return g_strconcat(spec->help, spec->usual ? " (default: " : NULL, spec->usual, ")", NULL);
}

static void append_entry(GString *help, const char *name, const char *meaning)
{
    g_autofree char *text = text_wrap(meaning, HELP_INDENT, HELP_WIDTH);
    bool is_long = strlen(name) + 4 > HELP_INDENT;
    g_string_append_printf(help, "  %s%s%*s%s\n", name, is_long ? "\n" : "",
                           HELP_INDENT - (is_long ? 0 : 2 + (int)strlen(name)), "", text);
}

char *usage_help(const CommandSpec *command)
{
    GString *help = g_string_new(NULL);
    g_autofree char *usage = synopsis(command);
    g_autofree char *summary = text_wrap(command->summary, 0, HELP_WIDTH);
    g_string_printf(help, "Usage: %s\n\n%s\n%s", usage, summary,
                    command->subcommands ? "\nCommands:\n" : "");
    for (const CommandSpec *const *each = command->subcommands; each && *each; each++)
        append_entry(help, usage_verb(*each), (*each)->purpose);
    g_autoptr(GPtrArray) specs = usage_options(command);
    for (guint i = 0; i < specs->len; i++) {
        const OptionSpec *spec = specs->pdata[i];
        g_autofree char *name = spell_option(spec);
        g_autofree char *meaning = help_of(spec);
        if (option_is_group(spec) || i == 0)
            g_string_append_printf(help, "\n%s:\n", option_is_group(spec) ? spec->help : "Options");
        if (!option_is_group(spec))
            append_entry(help, name, meaning);
    }
    if (command->examples)
        g_string_append_printf(help, "\n%s%s", command->examples,
                               g_str_has_suffix(command->examples, "\n") ? "" : "\n");
    return g_string_free(help, FALSE);
}

/* `request` is troff's, and `text` follows it as plain text. */
static void append_troff(GString *page, const char *request, const char *text)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\\", "\\e", 0);
    g_string_replace(plain, "-", "\\-", 0);
    g_string_replace(plain, "'", "\\(aq", 0);
    g_string_replace(plain, "\"", "\\(dq", 0);
    g_string_append_printf(page, "%s\\&%s\n", request, plain->str);
}

/* A line that is indented is an example or a table. */
static void append_troff_lines(GString *page, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_string_append(page, ".PP\n");
    for (char **line = lines; *line; line++) {
        bool is_verbatim = **line == ' ';
        if (**line)
            append_troff(page, is_verbatim ? ".EX\n" : "", *line);
        g_string_append(page, is_verbatim ? ".EE\n" : **line || !line[1] ? "" : ".PP\n");
    }
}

static void append_troff_options(GString *page, const CommandSpec *command, bool is_part)
{
    g_autoptr(GPtrArray) specs = usage_options(command);
    for (guint i = 0; i < specs->len && !(is_part && specs->pdata[i] == common_options); i++) {
        const OptionSpec *spec = specs->pdata[i];
        g_autofree char *name = spell_option(spec);
        g_autofree char *meaning = help_of(spec);
        if (!option_is_group(spec))
            append_troff(page, ".TP\n.B ", name);
        if (!option_is_group(spec) || !is_part)
            append_troff(page, option_is_group(spec) ? ".SS " : "", meaning);
    }
}

static char *manual_page(const CommandSpec *command)
{
    GString *page = g_string_new(NULL);
    g_autofree char *title = g_ascii_strup(command->name, -1);
    g_autofree char *name = g_strconcat(command->name, " - ", command->purpose, NULL);
    g_autofree char *usage = synopsis(command);
    g_string_printf(page, ".TH \"%s\" 1 \"\" \"ddlb %s\"\n.nr HY 0\n.nh\n.ad l\n", title,
                    program_version());
    append_troff(page, ".SH NAME\n", name);
    append_troff(page, ".SH SYNOPSIS\n", usage);
    append_troff(page, ".SH DESCRIPTION\n", command->summary);
    g_string_append(page, command->subcommands ? ".SH COMMANDS\n" : "");
    for (const CommandSpec *const *each = command->subcommands; each && *each; each++) {
        g_autofree char *own = synopsis(*each);
        append_troff(page, ".SS ", own);
        append_troff(page, "", (*each)->summary);
        append_troff_options(page, *each, true);
        append_troff_lines(page, (*each)->examples);
    }
    g_string_append(page, ".SH OPTIONS\n");
    append_troff_options(page, command, false);
    g_string_append(page, ".SH NOTES\n");
    append_troff_lines(page, command->examples ? command->examples : "");
    append_troff(page, ".SH SEE ALSO\n",
                 "ddlb-run(1), ddlb-experiment(1), ddlb-compare(1), ddlb-report(1), ddlb-store(1), "
                 "and the guide and reference in share/doc/ddlb.");
    return g_string_free(page, FALSE);
}

char *usage_generate(const CommandSpec *command, UsageForm form)
{
    return (form == USAGE_MAN    ? manual_page
            : form == USAGE_BASH ? completion_for_bash
                                 : completion_for_zsh)(command);
}

#include "store/base/options.h"

#include "store/base/program.h"
#include "store/base/text.h"
#include "store/base/units.h"
#include "store/base/usage.h"

#include <getopt.h>
#include <math.h>

#define LONG_CODES 256

typedef struct {
    const OptionSpec *spec;
    GArray *values; /* char *, ended by NULL; a flag's are empty */
} Option;

struct Options {
    const CommandSpec *command;
    GArray *all; /* Option */
    GArray *arguments;
    char *reply;
};

static Option *option_at(const Options *options, guint index)
{
    return &g_array_index(options->all, Option, index);
}

static const Option *find_long(const Options *options, const char *name)
{
    for (guint i = 0; i < options->all->len; i++)
        if (g_str_equal(option_at(options, i)->spec->name, name))
            return option_at(options, i);
    return NULL;
}

static void refuse_unknown(const Options *options, const char *word, GError **error)
{
    g_autofree const char **names = g_new0(const char *, options->all->len + 1);
    for (guint i = 0; i < options->all->len; i++)
        names[i] = option_at(options, i)->spec->name;
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const char *nearest = text_nearest(typed + strspn(typed, "-"), names);
    if (nearest)
        error_set(error, ERROR_INPUT, "unknown option '%s'; did you mean '--%s'?", typed, nearest);
    else
        error_set(error, ERROR_INPUT, "unknown option '%s'; see '%s --help'", typed,
                  options->command->name);
}

static int choice_of(const OptionSpec *spec, const char *origin, const char *text, GError **error)
{
    g_auto(GStrv) choices = g_strsplit(spec->value, "|", -1);
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(text, choices[i]) == 0)
            return i;
    text_set_unknown(error, origin, text, (const char *const *)choices);
    return -1;
}

bool option_check(const OptionSpec *spec, const char *origin, const char *text, GError **error)
{
    if (spec->takes == TAKES_CHOICE)
        return choice_of(spec, origin, text, error) >= 0;
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    bool is_number = spec->takes & TAKES_REAL
                         ? end > text && !*end
                         : g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, NULL, NULL);
    return spec->most == 0 || (is_number && number >= spec->least && number <= spec->most) ||
           error_false(error, ERROR_INPUT, "%s: '%s' is not a %snumber from %.12g to %.12g", origin,
                       text, spec->takes & TAKES_REAL ? "" : "whole ", spec->least, spec->most);
}

/* getopt_long would also take an abbreviation, which a later option could make ambiguous, and read
 * "-model" as -m with the value "odel". */
static bool take_option(Options *options, int code, const char *word, GError **error)
{
    int key = code == '?' || code == ':' ? optopt : code;
    Option *option = NULL;
    for (guint i = 0; key && i < options->all->len; i++)
        if (key == LONG_CODES + (int)i || key == option_at(options, i)->spec->short_name)
            option = option_at(options, i);
    bool is_long = word[1] == '-';
    g_autofree char *name = g_strndup(word + 1 + is_long, strcspn(word + 1 + is_long, "="));
    if (!option || (is_long ? find_long(options, name) != option
                            : strlen(name) > 1 && find_long(options, name))) {
        refuse_unknown(options, word, error);
        return false;
    }
    const OptionSpec *spec = option->spec;
    if (code == '?' || (!spec->value && !is_long && word[2]))
        return error_false(error, ERROR_INPUT, "option '--%s' takes no value", spec->name);
    bool is_joined = is_long ? strchr(word, '=') != NULL : word[2] != '\0';
    if (code == ':' || (spec->value && !is_joined && g_str_has_prefix(optarg, "--")))
        return error_false(error, ERROR_INPUT, "option '--%s' needs a value: %s", spec->name,
                           spec->value);
    const char *value = spec->value ? optarg + (!is_long && word[2] == '=') : "";
    g_array_append_vals(option->values, &(char *){g_strdup(value)}, 1);
    g_autofree char *origin = g_strconcat("--", spec->name, NULL);
    return option_check(spec, origin, value, error);
}

static bool collect(Options *options, char *const *argv, GError **error)
{
    g_autofree struct option *longs = g_new0(struct option, options->all->len + 1);
    g_autoptr(GString) shorts = g_string_new("+:");
    for (guint i = 0; i < options->all->len; i++) {
        const OptionSpec *spec = option_at(options, i)->spec;
        longs[i] = (struct option){spec->name, spec->value != NULL, NULL, LONG_CODES + (int)i};
        if (spec->short_name)
            g_string_append_printf(shorts, "%c%s", spec->short_name, spec->value ? ":" : "");
    }
    int count = (int)g_strv_length((char **)argv);
    bool options_ended = false;
    optind = 0;
    for (int at = 1; at < count; at = optind) {
        int code = options_ended ? -1 : getopt_long(count, argv, shorts->str, longs, NULL);
        if (code != -1 && !take_option(options, code, argv[at], error))
            return false;
        if (code == -1 && optind > at)
            options_ended = true;
        else if (code == -1)
            g_array_append_vals(options->arguments, &(char *){g_strdup(argv[optind++])}, 1);
    }
    return true;
}

Options *options_parse(const CommandSpec *command, char *const *argv, GError **error)
{
    g_autoptr(Options) options = g_new0(Options, 1);
    options->command = command;
    options->all = g_array_new(FALSE, FALSE, sizeof(Option));
    g_autoptr(GPtrArray) specs = usage_options(command);
    for (guint i = 0; i < specs->len; i++) {
        const OptionSpec *spec = specs->pdata[i];
        if (!option_is_group(spec))
            g_array_append_vals(options->all,
                                &(Option){spec, g_array_new(TRUE, FALSE, sizeof(char *))}, 1);
    }

    options->arguments = g_array_new(TRUE, FALSE, sizeof(char *));
    if (!collect(options, argv, error))
        return NULL;

    int program_length = (int)strcspn(command->name, " ");
    int form = options_choice(options, "generate");
    if (options_given(options, "help"))
        options->reply = usage_help(command);
    else if (form >= 0)
        options->reply = usage_generate(command, (UsageForm)form);
    else if (options_given(options, "version"))
        options->reply =
            g_strdup_printf("%.*s %s\n", program_length, command->name, program_version());
    return g_steal_pointer(&options);
}

void options_free(Options *options)
{
    if (!options)
        return;
    for (guint i = 0; i < options->all->len; i++)
        g_strfreev((char **)g_array_free(option_at(options, i)->values, FALSE));
    g_array_unref(options->all);
    g_strfreev((char **)g_array_free(options->arguments, FALSE));
    g_free(options->reply);
    g_free(options);
}

const char *options_reply(const Options *options)
{
    return options->reply;
}

static const Option *declared(const Options *options, const char *name)
{
    const Option *option = find_long(options, name);
    g_assert(option);
    return option;
}

bool options_given(const Options *options, const char *name)
{
    return declared(options, name)->values->len > 0;
}

const char *options_value(const Options *options, const char *name)
{
    const Option *option = declared(options, name);
    const GArray *values = option->values;
    return values->len ? g_array_index(values, char *, values->len - 1) : option->spec->usual;
}

const char *const *options_values(const Options *options, const char *name)
{
    return (const char *const *)declared(options, name)->values->data;
}

const char *const *options_arguments(const Options *options)
{
    return (const char *const *)options->arguments->data;
}

int64_t options_integer(const Options *options, const char *name)
{
    const char *text = options_value(options, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : NO_VALUE;
}

double options_real(const Options *options, const char *name)
{
    const char *text = options_value(options, name);
    return text ? g_ascii_strtod(text, NULL) : NAN;
}

int options_choice(const Options *options, const char *name)
{
    const char *text = options_value(options, name);
    return text ? choice_of(declared(options, name)->spec, name, text, NULL) : -1;
}

/* Command lines. One table row is an option's name and help; values are read by that name.
 * Every command also takes --help, --version and --generate. Texts belong to the Options. */
#pragma once

#include "store/base/error.h"

#include <stdint.h>

typedef struct {
    const char *name; /* without dashes; NULL ends a table */
    char short_name;
    const char
        *value; /* the value's name in the help, or its choices between bars; NULL for a flag */
    const char *help;
} OptionSpec;

/* A row that heads those after it, in the help. */
#define OPTION_GROUP(title)                                                                        \
    {                                                                                              \
        "", 0, NULL, title                                                                         \
    }
#define option_is_group(spec) (!*(spec)->name)

typedef struct CommandSpec CommandSpec;
struct CommandSpec {
    const char *name;      /* "ddlb-store merge" */
    const char *purpose;   /* one line */
    const char *arguments; /* "INPUT..." */
    const char *summary;
    const char *examples;             /* and whatever else follows the options in the help */
    const OptionSpec *const *options; /* tables, ended by NULL */

    /* Either may be NULL. The second appends more values to complete an option with. */
    const CommandSpec *const *subcommands; /* ended by NULL */
    void (*suggest)(const char *option, GPtrArray *values);
};

typedef struct Options Options;

/* `argv` ends with NULL, and its first element is skipped. Prints nothing. */
Options *options_parse(const CommandSpec *command, char *const *argv, GError **error);
void options_free(Options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Options, options_free)

/* What to print for --help, --version or --generate instead of working, or NULL. */
const char *options_reply(const Options *options);

bool options_given(const Options *options, const char *name);

/* The last value given, or NULL. */
const char *options_value(const Options *options, const char *name);

/* All values of a repeated option, and the arguments that are not options. Both end with NULL. */
const char *const *options_values(const Options *options, const char *name);
const char *const *options_arguments(const Options *options);

/* These leave `*value` alone when the option was not given. */
bool options_integer(const Options *options, const char *name, int64_t min, int64_t max,
                     int64_t *value, GError **error);
bool options_real(const Options *options, const char *name, double min, double max, double *value,
                  GError **error);
bool options_choice(const Options *options, const char *name, const char *const *choices,
                    int *value, GError **error);

/* Command lines. One table row holds all that is said of an option; values are read by its name.
 * Every command also takes --help, --version and --generate. Texts belong to the Options. */
#pragma once

#include "store/base/error.h"

#include <stdint.h>

/* What a value may be. With none of these it is any text. */
enum {
    TAKES_BOOLEAN = 1 << 0,
    TAKES_TEXT = 1 << 1,
    TAKES_INTEGER = 1 << 2,
    TAKES_REAL = 1 << 3,
    TAKES_LIST = 1 << 4,   /* of the others; on the command line, repeats add up */
    TAKES_CHOICE = 1 << 5, /* one of the words in `value` */
};

typedef struct {
    const char *name; /* without dashes; NULL ends a table */
    char short_name;
    const char *value; /* its name in the help, or its choices between bars; NULL for a flag */
    const char *help;
    const char *usual; /* the default, as a user would type it; or NULL */
    unsigned takes;
    double least, most; /* of an option that takes only one number */
    int scope;          /* for the program's own use */
} OptionSpec;

#define WHOLE_NUMBER(from, to) .takes = TAKES_INTEGER, .least = (from), .most = (to)
#define ANY_NUMBER(from, to) .takes = TAKES_INTEGER | TAKES_REAL, .least = (from), .most = (to)

/* A row that heads those after it, in the help. */
#define OPTION_GROUP(title)                                                                        \
    {                                                                                              \
        "", .help = (title)                                                                        \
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

/* The last value given, or else the default, which may be NULL. */
const char *options_value(const Options *options, const char *name);

/* All values of a repeated option, and the arguments that are not options. Both end with NULL. */
const char *const *options_values(const Options *options, const char *name);
const char *const *options_arguments(const Options *options);

/* Parsing has checked these against their rows. With no value they give NO_VALUE, NAN and -1. */
int64_t options_integer(const Options *options, const char *name);
double options_real(const Options *options, const char *name);
int options_choice(const Options *options, const char *name);

/* The same check, for a value from elsewhere. `origin` starts the message. */
bool option_check(const OptionSpec *spec, const char *origin, const char *text, GError **error);

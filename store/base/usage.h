/* What a command says of itself, all from its tables: the help, the manual page and completions.
 * The caller frees each result. */
#pragma once

#include "store/base/options.h"

/* Its OptionSpecs, with the groups' headings and those that every command has. */
GPtrArray *usage_options(const CommandSpec *command);

char *usage_help(const CommandSpec *command);

typedef enum { USAGE_MAN, USAGE_BASH, USAGE_ZSH } UsageForm;

char *usage_generate(const CommandSpec *command, UsageForm form);

/* The last word of a subcommand's name. */
const char *usage_verb(const CommandSpec *command);

/* The options of ddlb-run. Configurations set the same ones, so one table serves both. */
#pragma once

#include "store/base/options.h"

/* An OptionSpec's `scope`. A configuration may set the last two. */
enum {
    SCOPE_COMMAND, /* holds for the whole launch */
    SCOPE_PREVIEW, /* only says what to show */
    SCOPE_JOB,     /* holds for the whole launch */
    SCOPE_TEST,    /* may differ between the tests of one launch */
};

#define option_is_configurable(spec) ((spec)->scope >= SCOPE_JOB)

#define MAX_ITERATIONS 100000000
#define MAX_MEASUREMENTS 10000000

/* With its groups' headings, and ended by a row with no name. */
extern const OptionSpec run_options[];

const OptionSpec *run_option_find(const char *name);

extern const CommandSpec run_command;

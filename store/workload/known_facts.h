/* What the facts that we know by name say about a run. */
#pragma once

#include <stdbool.h>

/* What ddlb-experiment tells a launch: where to write, and the names of the variables that it sets,
 * between commas. */
#define OUTPUT_VARIABLE "DDLB_OUTPUT"
#define VARIED_VARIABLE "DDLB_VARIED"

/* A warning that says "NAME has no effect", of a variable. */
#define WARNING_SETTING_IGNORED "setting_ignored"

typedef enum {
    FACT_IS_VOLATILE = 1 << 0, /* new in each job on an unchanged cluster, or about the sweep */
    FACT_IS_STACK = 1 << 1,    /* launches that differ in it are not launches of one thing */
    FACT_IS_HEADLINE = 1 << 2, /* what people ask first */
    FACT_IS_OPTION = 1 << 3,   /* of a benchmark, and like a variable absent at its default */
} FactTrait;

bool fact_has_trait(const char *name, FactTrait trait);

/* A variable that is absent was not set, while anything else that is absent is not known. */
bool fact_is_variable(const char *name);

bool fact_is_version(const char *name);

/* Whether a variable is a library's setting, and no secret. */
bool setting_is_stored(const char *name);

/* An event: the name of a variable that was asked for, where the log cannot show that it arrived.
 */
#define FACT_UNCONFIRMED "unconfirmed"

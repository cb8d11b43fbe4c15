/* The sides of an experiment: each --side, or the command, under each combination of --vary.
 * They are called arms here, since a Comparison has a Side. Texts are interned. */
#pragma once

#include "store/base/options.h"

typedef struct {
    const char *name;
    const char *value; /* NULL unsets it */
} ArmVariable;

typedef struct {
    const char *name;       /* its `side` label */
    const char *as_typed;   /* the variables and the command; never stored or shown */
    const char *definition; /* the same, with its secrets hidden */
    GStrv command;
    GArray *variables; /* ArmVariable */
} Arm;

/* At least two, the baseline first. The array frees them. */
GPtrArray *arms_parse(const Options *options, GError **error);

/* Puts the Arms of a cycle in an order that cancels a drift: AB BA BA AB, and so on. */
void arms_balance(GPtrArray *arms, guint cycle);

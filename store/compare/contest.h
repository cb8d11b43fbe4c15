/* Takes two sides through every step: dividing, matching, deciding and explaining. */
#pragma once

#include "store/compare/analysis.h"
#include "store/compare/rules.h"

typedef struct {
    const char *name;
    GPtrArray *runs;       /* SelectedRun, by start time */
    const GArray *skipped; /* as in Side */
} Contestant;

/* Appends a Comparison for each --within value. It fails if none has a case on both sides. */
bool contest_hold(Contestant baseline, Contestant candidate, const Rules *rules,
                  GPtrArray *comparisons, GError **error);

/* --by: the same for each value of `key` against `baseline_value`, which is NULL if the user gave
 * none. Appends to the analysis' comparisons and warnings. */
bool contest_hold_by(const Selection *selection, const char *key, const char *baseline_value,
                     const Rules *rules, Analysis *analysis, GError **error);

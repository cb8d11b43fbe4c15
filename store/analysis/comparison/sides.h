/* Takes two sides through every step: dividing, matching and deciding. */
#pragma once

#include "store/analysis/analysis.h"
#include "store/analysis/inquiry.h"

typedef struct {
    const char *name;
    GPtrArray *runs;        /* SelectedRun, by start time */
    const Selection *input; /* as in Side */
} NamedRuns;

/* Appends a Comparison for each --within value. It fails if none has a case on both sides. */
bool compare_sides(NamedRuns baseline, NamedRuns candidate, const Rules *rules,
                   GPtrArray *comparisons, GError **error);

/* --by: the same for each value of `key` against `baseline_value`, which is NULL if the user gave
 * none. Appends to the analysis' comparisons and warnings. */
bool compare_by_key(const Selection *selection, const char *key, const char *baseline_value,
                    const Rules *rules, Analysis *analysis, GError **error);

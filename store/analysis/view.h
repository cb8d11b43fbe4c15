/* The cases of one comparison, or of one cluster's runs with no baseline.
 * Without a baseline the runs are the candidate, and a case is `new` if it ran, `failed` if any of
 * its launches did, `skipped` if it is unsupported and `missing` if it was never measured.
 * A View points into its Comparison or Dataset. */
#pragma once

#include "store/analysis/comparison.h"

typedef struct {
    char *label;
    const Comparison *comparison; /* or NULL */
    GPtrArray *cases;             /* CaseResult, in key order */
    GPtrArray *worst_first;       /* the same, by verdict */
    const GPtrArray *runs;        /* Run: the candidate's, oldest first */
    const size_t *counts;         /* by verdict */

    Comparison *source;
} View;

/* Both arrays free their Views. The second has one for each cluster, --within value and stack of
 * the SelectedRuns. A summary's times are those that a comparison has. */
GPtrArray *views_of_comparisons(const GPtrArray *comparisons);
GPtrArray *views_of_runs(GPtrArray *runs, const Rules *rules, Question question);
GPtrArray *views_of_plain_runs(GPtrArray *runs, Question question);

/* For Views that pool what the rules ignore. Adding fails if that leaves it unclear what to match.
 */
GPtrArray *views_new(void);
bool views_add(GPtrArray *views, GPtrArray *runs, const Rules *rules, const char *label,
               GError **error);

/* The case with that interned key, or NULL. */
const CaseResult *view_find(const View *view, const CaseKey *key);

/* The CaseResults of all the Views, in key order. The array does not own them. */
GPtrArray *views_cases(const GPtrArray *views);

/* Those of the CaseResults whose candidate has a time. The array does not own them. */
GPtrArray *cases_with_times(const GPtrArray *cases);

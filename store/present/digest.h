/* What the formats for people show of an analysis that may be of any size, and in which words.
 * Texts are not yet escaped. The caller frees each `char *` and array. */
#pragma once

#include "store/analysis/analysis.h"
#include "store/analysis/environment.h"
#include "store/present/findings.h"

/* At most `limit` CaseResults, the worst first, with room for every verdict that matters. */
GPtrArray *cases_to_show(const Comparison *comparison, size_t limit);

/* "3 of 36 cases", "all 36 cases" or "the only case". */
void append_share(GString *text, size_t count, size_t total);

/* "12 regressed, 2 suspect, 22 not_slower". */
char *counts_describe(const Comparison *comparison);

/* Whether an experiment varied that alone, and so named its sides after its values. */
bool change_is_varied(const Comparison *comparison, const EnvironmentChange *change);

/* The side's name; or for such an experiment, the variable and its value. */
char *side_title(const Comparison *comparison, const Side *side);

/* "3 runs, 2026-03-01 02:00 to 2026-03-03 02:00 UTC". */
char *side_describe(const Side *side);

/* The key without its sizes: "all_gather comm_only;backend=nccl float16 cuda, 8 ranks". */
char *series_describe(const CaseKey *key);

/* CI systems tell tests apart by name, so it holds the whole key, with no size rounded. */
char *case_test_name(const CaseKey *key);

/* "+11.0% (+8.1% to +14.0%)", for a case that was tested. */
char *case_change_describe(const CaseResult *result);

/* "slow iterations put the mean at +18.0%", interned; NULL unless the case is unstable. */
const char *instability_describe(const CaseResult *result);

/* "slow ranks 2 and 5", or empty. */
char *slow_ranks_describe(const CaseResult *result, size_t limit);

/* The case's reason, instability and slow ranks, where they add something; or empty. */
char *case_notes(const CaseResult *result);

/* "+0.8% (90% interval -0.4% to +2.0%)"; NULL if the ratio is unknown. */
char *change_describe_interval(RatioInterval change);

/* The same for the whole sweep, with what it is of. */
char *overall_describe(const Comparison *comparison);

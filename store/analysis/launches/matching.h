/* Finds the launches of each case on both sides. */
#pragma once

#include "store/analysis/comparison.h"
#include "store/analysis/inquiry.h"

/* A Comparison with its runs, cases and launches, but no times, verdicts or names. Each side is an
 * array of SelectedRun, by start time. It fails if --ignore leaves it unclear what to match. */
Comparison *match_cases(const GPtrArray *baseline, const GPtrArray *candidate, const Rules *rules,
                        Question question, GError **error);

/* With --ignore ranks: whether jobs of different sizes have no total in common, but do have a share
 * for each rank. `selections` is an array of Selection. */
bool sizes_match_by_share(const GPtrArray *selections, const Rules *rules);

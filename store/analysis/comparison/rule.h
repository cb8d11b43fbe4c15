/* The decision rule, as docs/decision-rule.md states it. */
#pragma once

#include "store/analysis/reduce.h"

/* The false discovery rate in each direction, and the tail beyond each bound. */
#define SIGNIFICANCE 0.05

/* Gives matched cases their times, ratios, bounds and verdicts, and counts them. */
void decide_verdicts(Comparison *comparison);

/* These mark the cases that have verdicts. They fail only if samples cannot be read. */
bool find_instability(Comparison *comparison, GError **error);
bool find_slow_ranks(Comparison *comparison, GError **error);

/* How the cases that are on one side only differ from those on the other, and which flag would
 * match them, as a clause. NULL unless both sides have such cases. The caller frees it. */
char *describe_mismatch(const Comparison *comparison);

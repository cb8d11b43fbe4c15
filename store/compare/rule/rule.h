/* The decision rule, as docs/decision-rule.md states it. It reads summaries, never samples. */
#pragma once

#include "store/compare/comparison.h"

/* The false discovery rate in each direction, and the tail beyond each bound. */
#define SIGNIFICANCE 0.05

/* Beyond this ratio a launch is slow as a whole, and not merely noisy. */
#define SLOW_LAUNCH_RATIO 1.25

#define LAUNCHES_FOR_A_FIRM_VERDICT 3

/* Gives matched cases their times, ratios, bounds and verdicts, and counts them. */
void decide_verdicts(Comparison *comparison);

/* Its first step: times each launch, and leaves out those that were disturbed or slow. */
void reduce_launches(Comparison *comparison);

/* From launches to a side's time. It needs no baseline, so every question shares it. */
#pragma once

#include "store/analysis/comparison.h"

/* Beyond this ratio a launch is slow as a whole, and not merely noisy. */
#define SLOW_LAUNCH_RATIO 1.25

#define LAUNCHES_FOR_A_FIRM_VERDICT 3

/* Chooses the launches that count on each side, and averages them. */
void reduce_launches(Comparison *comparison, Question question);

/* For a side that meets one which has no medians. */
void side_use_means(CaseSide *side);

/* From launches to a side's time. It needs no baseline, so every question shares it. */
#pragma once

#include "store/analysis/comparison.h"

/* Beyond this ratio a launch is slow as a whole, and not merely noisy. */
#define SLOW_LAUNCH_RATIO 1.25

#define LAUNCHES_FOR_A_FIRM_VERDICT 3

typedef enum {
    REDUCE_TYPICAL, /* leave out launches that were disturbed, or slow as a whole */
    REDUCE_ALL,     /* for a history or a fleet, where those are what is looked for */
} Reduction;

void reduce_launches(Comparison *comparison, Reduction reduction);

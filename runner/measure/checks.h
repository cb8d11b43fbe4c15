/* Checks many runs of one trial. The first right result is kept on the device, and a later one with
 * the same bits needs no reference. Every buffer but the inputs is poisoned before each run. */
#pragma once

#include "runner/measure/inputs.h"

/* In each round. A default sweep of twelve sizes then misses a fault in 2% of its results once in
 * forty launches. */
#define CHECKS_IN_A_ROUND 5

typedef struct {
    int64_t checks;
    int64_t wrong; /* on any rank */
    bool was_wrong_here;
    GError **finding; /* the first, on all ranks alike */
} CheckCount;

/* Collective. Counts a check whose own finding, if any, it takes over. */
void check_count_add(CheckCount *count, GError *finding);

/* Collective. Puts the counts into the outcome. */
void check_count_report(const CheckCount *count, VisitResult *outcome);

/* Collective. After timing: with `is_unproven`, on fresh inputs, and else beginning with what the
 * timed iterations left. */
bool checks_run(Trial *trial, bool is_unproven, CheckCount *count, GError **error);

/* Collective. In place of timing_run: each iteration is timed, and then checked. */
bool checks_soak(Trial *trial, const Assignment *assignment, CheckCount *count,
                 VisitResult *outcome, GError **error);

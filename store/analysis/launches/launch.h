/* What one launch says about one case: a time, or a failure. */
#pragma once

#include "store/analysis/comparison.h"
#include "store/model/launch_time.h"

static inline Statistic case_statistic(const CaseResult *result)
{
    return result->uses_means ? STATISTIC_MEAN : STATISTIC_MEDIAN;
}

/* A zero has no logarithm, and says only that the clock was too coarse. */
static inline bool launch_is_used(const Launch *launch)
{
    return launch->time_us > 0 && !launch->left_out;
}

/* A round that was invalid, or that failed with no later success in its own launch. NULL if there
 * is none. */
const Measurement *launches_find_failure(const Launch *launches, size_t count);

#define launch_failure(launch) launches_find_failure(launch, 1)

/* Whether other processes spoiled half of the ok rounds or more, and so their median. */
bool launch_was_disturbed(const Launch *launch);

/* What they took in the mean ok round: a share of the cores, plus one for each on the GPU. */
double launch_load_of_others(const Launch *launch);

/* "timeout: no progress for 600 s". Interned. */
const char *failure_describe(const Measurement *measurement);

/* Whether the key stands for a job that ended before it timed any size. */
bool case_is_whole_job(const CaseKey *key);

/* Whether any of the RunCases is a success at what such a job set out to time. */
bool cases_repeat_job(const GPtrArray *cases, const CaseKey *job);

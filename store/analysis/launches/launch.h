/* The rows that every question reads: what one launch says about one case, on one set of hosts. A
 * row points into its Dataset, and its texts are interned. */
#pragma once

#include "store/analysis/launches/states.h"
#include "store/model/launch_time.h"

/* One launch in many is this much slower by accident. Several deserve a word. */
#define FAR_SLOWER 1.5

typedef enum { NOT_LEFT_OUT, LEFT_OUT_SLOW, LEFT_OUT_UNFIT } LeftOut;

typedef struct {
    const Run *run;
    const RunCase *run_case;
    const char *hosts;        /* as run_values gives them */
    const Measurement *cause; /* the round that was wrong, failed or unsupported; or NULL */
    double time_us;           /* the median over its ok rounds; NAN if it has no usable time */
    LaunchState state;
    Use use;
    LeftOut left_out;
} Launch;

/* One case's launches on one side. */
typedef struct {
    Launch *launches; /* every run that planned the case, oldest first */
    size_t count;
    size_t used;    /* those that have a time and were not left out */
    double time_us; /* their geometric mean; NAN for the candidate of a failed case */
    double fastest_us, slowest_us;
    Statistic statistic;
    Use use;       /* USE_TIME, or why their times are worth less */
    bool is_split; /* half of the launches or more ran far slower, as a whole, than the fastest */
} CaseSide;

#define each_launch(launch, side)                                                                  \
    for (Launch * (launch) = (side)->launches; (launch) < (side)->launches + (side)->count;        \
         (launch)++)

/* "n1, n2" for the KEY `host`: the same text for the same values. NULL if the run has none. */
const char *run_values(const Run *run, const char *key);

Launch launch_new(const Run *run, const RunCase *run_case, const char *hosts, Question question);

/* For a scan, in which each round is a launch of its own. */
Launch launch_of_round(const Run *run, const RunCase *run_case, const Measurement *round,
                       Question question);

/* A zero has no logarithm, and says only that the clock was too coarse. */
static inline bool launch_is_used(const Launch *launch)
{
    return launch->time_us > 0 && !launch->left_out;
}

/* Whether its time says something about speed. */
static inline bool launch_is_timed(const Launch *launch)
{
    return launch_is_used(launch) && launch->use < USE_FOR_SHOW;
}

/* "timeout: no progress for 600 s", or whatever else its state says. NULL if it is ok. */
const char *launch_reason(const Launch *launch);

/* The Facts that say who disturbed it and where. The array does not own them. */
GPtrArray *launch_disturbances(const Launch *launch);

/* What other processes took in the mean ok round: a share of the cores, plus one for each of them
 * on the GPU. */
double launch_load_of_others(const Launch *launch);

/* The side's first wrong result if it has that use, or else its newest launch that has; or NULL. */
const Launch *side_find(const CaseSide *side, Use use);

/* One that is unfinished, or any with a time if none says that the case is slow or fast; or NULL.
 */
const Launch *side_find_unfit(const CaseSide *side);

/* The least and the greatest logarithm of a used launch's time, or of its rounds if it is alone. */
typedef struct {
    double low, high;
} LogRange;
LogRange side_log_range(const CaseSide *side);

/* The newest timed launch, or NULL. */
const Launch *side_newest(const CaseSide *side);

/* Whether the key stands for a job that ended before it timed any size. */
bool case_is_whole_job(const CaseKey *key);

/* Whether any of the RunCases is a success at what the job of that key set out to time. */
bool cases_repeat_job(const GPtrArray *cases, const CaseKey *job);

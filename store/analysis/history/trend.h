/* Steps and drift in one case's times over successive runs. The times are cut into level or evenly
 * sloping pieces, and a cut or a slope must explain more than noise would, given how many places
 * and cases are searched. Times are logarithms throughout, and must be finite. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The fewest runs in which a slope, or a series' own noise, is looked for. */
#define TREND_MIN_RUNS 5

typedef struct {
    double threshold;     /* 0.03: a smaller change is not reported */
    double typical_noise; /* trend_noise's median over the cases, or NAN */
    double largest_spike; /* trend_largest_spike's maximum over the cases */
    size_t case_count;
} TrendSettings;

typedef struct {
    size_t index;     /* the first run at the new level */
    double ratio;     /* the new time over the old */
    bool provisional; /* one of the two levels is a single run */
} TrendStep;

typedef struct {
    double *fitted; /* for each run */
    GArray *steps;  /* TrendStep, in order */
    double drift;   /* the ratio of the change that is not steps; 1 if within the threshold */
    double ratio;   /* of the last fitted time to the first */
    bool ends_slow; /* the last run was slow, and was passed over as a spike */
    size_t spikes;  /* runs that strayed briefly, and were passed over */

    /* About the smallest ratio that would be found as a step in the middle of the runs. */
    double detectable;
} Trend;

/* The standard deviation between runs, undisturbed by a few steps or a slope; NAN for too few. */
double trend_noise(const double *times, size_t count);

/* The furthest that a single run strayed from both its neighbours. */
double trend_largest_spike(const double *times, size_t count);

/* Needs at least one time. */
Trend *trend_find(const double *times, size_t count, TrendSettings settings);
void trend_free(Trend *trend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trend, trend_free)

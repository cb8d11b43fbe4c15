/* --outliers: each value of a KEY, usually a host, against the rest of the fleet. It points into
 * the Dataset that it came from. An unknown real number is NAN. */
#pragma once

#include "store/analysis/comparison.h"

typedef struct {
    const char *value;
    GPtrArray *runs; /* Run: those that it took part in; not owned */
    size_t cases;    /* distinct cases that it has a time for */

    /* Its time over the fleet's: over the slow cases if it is slow in only some, else over all. */
    double ratio;
    bool outlier; /* slow or failed */
    bool failed;  /* its runs crash or give wrong results, and its partners' do not */
    char *reason; /* a sentence on why it is an outlier, or why it was cleared; else NULL */
} FleetMember;

/* Failed or wrong results that no member accounts for. Its text is interned. */
typedef struct {
    const char *where; /* "node1 and node2", or the input of a run that has no value of the key */
    const char *failure;
} FleetFault;

typedef struct {
    const char *key;
    char *within;     /* as in Comparison */
    double threshold; /* 0.03 for 3% */
    size_t run_count;
    GPtrArray *members; /* FleetMember: the outliers first, then by descending ratio */
    size_t outlier_count;
    const GArray *skipped; /* SkippedInput */
    GArray *faults;        /* FleetFault */
    double detectable;     /* about the smallest ratio that would have been named */

    char *headline;
    GPtrArray *findings; /* Finding, by kind */
} Fleet;

bool fleet_fails(const Fleet *fleet);

void fleet_free(Fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

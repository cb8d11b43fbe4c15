/* Each job's best bandwidth, against what its hardware allows. It points into the Dataset. */
#pragma once

#include "store/analysis/health/bounds.h"
#include "store/analysis/launches/launch.h"

/* The worst first. */
typedef enum {
    HEALTH_FAILED,
    HEALTH_IMPOSSIBLE,
    HEALTH_SHORT,
    HEALTH_GOOD,
    HEALTH_UNKNOWN,
    HEALTH_COUNT
} HealthVerdict;

/* Why a job has no verdict. */
typedef enum {
    DOUBT_NONE,
    DOUBT_NO_TABLE,
    DOUBT_GPU,
    DOUBT_NETWORK,
    DOUBT_RISING,
    DOUBT_PRIMITIVE,
    DOUBT_UNFIT,
    DOUBT_COUNT,
} Doubt;

/* One primitive in one launch, on one set of ranks. */
typedef struct {
    Launch best; /* its highest bandwidth, or its failure */
    HealthVerdict verdict;
    Doubt doubt;
    double busbw_gbs;
    double final_gbs; /* where the curve is heading, by its two largest sizes; NAN with one */
    int64_t largest;  /* size */
    Bounds bounds;
    GPtrArray *causes; /* names of findings */
} JobHealth;

typedef struct {
    GPtrArray *jobs; /* JobHealth, the worst first */
    size_t counts[HEALTH_COUNT];
    const Run *unfinished;  /* or NULL */
    bool lacks_table;       /* some log does */
    bool overrules_network; /* what was observed differs from what was stated */
} Health;

/* For SelectedRuns. Of the launches of one job, it judges the newest night's. */
Health *health_new(const GPtrArray *runs, HostAdapters stated);
void health_free(Health *health);

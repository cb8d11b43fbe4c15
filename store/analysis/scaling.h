/* How the same work fares on more ranks and nodes, against what it could ideally do. */
#pragma once

#include "store/analysis/view.h"
#include "store/workload/metrics.h"

typedef struct {
    int64_t ranks;
    int64_t nodes;      /* or NO_VALUE */
    double value;       /* microseconds, or bus bandwidth in GB/s */
    double baseline;    /* the same for the baseline, or NAN */
    bool exceeds_links; /* it may, so it is no reference */
    double ideal;       /* from the first stage that is a reference; NAN if none is */
} Stage;

typedef struct {
    const char *model; /* NULL unless it is a whole layer */
    CaseKey key;       /* without ranks and nodes */
    Ideal ideal;
    bool is_largest; /* no larger size of the same case has stages */
    GArray *stages;  /* Stage, by ranks and nodes; at least two */
} Scaling;

#define scaling_stage(scaling, index) (&g_array_index((scaling)->stages, Stage, index))

/* Scaling: a model's layers, then each case at its largest size, then the rest. The array frees
 * them. */
GPtrArray *scalings_new(const View *view);

/* 1 at the ideal, and less when worse; NAN without an ideal. */
double stage_efficiency(const Scaling *scaling, const Stage *stage);

/* For divided work: the first stage that is no faster, beyond the threshold, than `*rival`, which
 * has fewer nodes (or on one node, fewer ranks). NULL if every stage gains. */
const Stage *scaling_stall(const Scaling *scaling, double threshold, const Stage **rival);

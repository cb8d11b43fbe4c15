/* What the launches of each tested case show, and how noisy the cases near it are. All times are
 * logarithms, so a difference is a ratio. */
#pragma once

#include "store/analysis/comparison.h"

/* One side's used launches. */
typedef struct {
    size_t count;
    double mean;
    double squares;         /* of their distances from the mean */
    double fast_iterations; /* the mean of their tenth percentiles; NAN if one has none */
    double least, most;     /* launch */
    double low, high;       /* the same, but of the rounds if there is one launch */
    double slowest;         /* launch, even if it was left out for that */
} SideEvidence;

typedef struct {
    CaseResult *result;
    SideEvidence baseline;
    SideEvidence candidate;
    double estimate; /* the candidate's mean minus the baseline's */
    double margin;   /* the threshold, and what printing may have rounded */
    size_t sweep_size;
    size_t first, end; /* its family: the cases that differ from it only in size */
} Evidence;

#define evidence_at(evidence, index) (&g_array_index(evidence, Evidence, index))

/* Evidence for each CaseResult, by family and then by size. Each side must have a used launch. It
 * sets their `log_error` and `freedom`. */
GArray *evidence_gather(const GPtrArray *results, double threshold);

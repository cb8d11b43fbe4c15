/* A case's speed: TFLOP/s for a GEMM, and bus bandwidth for a transfer. */
#pragma once

#include "store/analysis/group.h"

typedef struct {
    const char *title;
    const char *unit;
    double (*of)(const CaseKey *key, double time_us);
} Rate;

/* NULL if the case has neither. */
const Rate *rate_for(const CaseKey *key);

/* The case whose candidate has the highest rate, or NULL. */
const CaseResult *group_peak(const Group *group);

/* GEMMs and then transfers, each by descending peak. */
void groups_sort_by_peak(GPtrArray *groups);

/* "205 -> 188 GB/s", or empty for a case whose users quote no bandwidth. */
char *bandwidths_describe(const CaseResult *result);

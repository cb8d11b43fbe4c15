/* One rank's record of one iteration, and what it says about lost time. Plain data, so that ranks
 * can send it as bytes. Times are nanoseconds from the start of the iteration. */
#pragma once

#include "runner/drivers/device.h"

typedef struct {
    Step step;
    int64_t bytes; /* that it reads */
    int64_t rows;  /* of a GEMM */
    Span span;
} Slice;

/* Each is the time during which at least one such step was running. */
typedef struct {
    int64_t total;      /* to the end of the last step */
    int64_t gemms;      /* in the iteration */
    int64_t local_work; /* GEMMs, sums and copies, in the iteration */
    int64_t beside;     /* a GEMM and a transfer at once, in the iteration */
    int64_t pieces;     /* the same GEMMs, run with no transfer beside them */
    int64_t unsplit;    /* one GEMM of the same work */
} Breakdown;

/* Sets the first four parts from a GArray of Slice, which it sorts by start. */
Breakdown timeline_break_down(GArray *slices);

/* The main cause of the time beyond the unsplit GEMM's, then each cause. The caller frees it. */
char *timeline_explain(const Breakdown *breakdown, int rank);

/* What one rank must do, in no particular order: a primitive says it, a schedule plans it, and
 * validation checks it. It is a GEMM, a transfer, or one feeding the other. */
#pragma once

#include "runner/plan/plan.h"

typedef struct {
    const char *name;
    const char *summary;
    Element input;
    Element output;
    bool tf32;
    bool b_transposed;
} Dtype;

typedef struct {
    int64_t first;
    int64_t count;
} Range;

typedef struct {
    int rank;
    int ranks;
    int group; /* each has inputs of its own, so that mixing them up shows */
    const Dtype *dtype;

    /* Ranges are parts of the whole job's product of A (m x k) and B (k x n). */
    bool multiplies;
    int64_t n;
    int64_t k;
    Range depth;        /* the columns of A and rows of B that this rank holds */
    Range held_rows;    /* of A, at the start */
    Range gemm_rows;    /* of A, that this rank multiplies */
    Range result_rows;  /* of the product, at the end */
    Range result_depth; /* over which that result is summed */

    TransferKind transfer;
    bool transfer_first; /* it gathers A; otherwise it moves the product */
    Element element;     /* of the transfer */
    int64_t block;       /* its elements in a block, when it is not split */

    /* With experts, the ranges are only those of this rank's tokens, and the mean of gemm_rows. */
    RoutingRule routing;
    bool dispatches; /* else it combines */
} Work;

#define BROADCAST_ROOT 0

/* Each half alone: the references that show how well a schedule overlaps them. */
Work work_gemm_alone(const Work *work);
Work work_transfer_alone(const Work *work);

double work_flops(const Work *work);

/* The elements in a row that goes to or from an expert. */
int64_t work_row_width(const Work *work);

/* A plan with no steps yet, and the buffers A, B and RESULT declared. */
Plan *work_begin_plan(const Work *work);

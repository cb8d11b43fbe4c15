/* Each rank holds some rows of A and all of B, and ends with the whole product. */
#include "runner/plan/primitives/primitive.h"

static bool divide(const Primitive *primitive, const Problem *problem, Work *work, GError **error)
{
    *work = problem_undivided(problem);
    if (!problem_share(problem, "m", problem->m, &work->held_rows, error))
        return false;

    work->transfer = primitive->transfer;
    work->transfer_first = problem->gather_first;
    if (problem->gather_first) {
        work->element = problem->dtype->input;
        work->block = work->held_rows.count * problem->k;
    } else {
        work->gemm_rows = work->held_rows;
        work->block = work->held_rows.count * problem->n;
    }
    return true;
}

const Primitive tp_columnwise_primitive = {
    .name = "tp_columnwise",
    .summary = "all-gather A (m/d x k), multiply by B (k x n)",
    .transfer = TRANSFER_ALL_GATHER,
    .divide = divide,
};

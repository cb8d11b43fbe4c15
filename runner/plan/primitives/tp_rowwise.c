/* Each rank holds a share of k, and ends with its rows of the summed products. */
#include "runner/plan/primitives/primitive.h"

static bool divide(const Primitive *primitive, const Problem *problem, Work *work, GError **error)
{
    *work = problem_undivided(problem);
    if (!problem_share(problem, "m", problem->m, &work->result_rows, error) ||
        !problem_share(problem, "k", problem->k, &work->depth, error))
        return false;

    work->transfer = primitive->transfer;
    work->block = work->result_rows.count * problem->n;
    return true;
}

const Primitive tp_rowwise_primitive = {
    .name = "tp_rowwise",
    .summary = "multiply A (m x k/d) by B (k/d x n), reduce-scatter to m/d x n",
    .transfer = TRANSFER_REDUCE_SCATTER,
    .divide = divide,
};

/* Each rank holds a share of k, and ends with all of the summed products. */
#include "runner/plan/primitives/primitive.h"

static bool divide(const Primitive *primitive, const Problem *problem, Work *work, GError **error)
{
    *work = problem_undivided(problem);
    work->transfer = primitive->transfer;
    work->block = problem->m * problem->n;
    return problem_share(problem, "k", problem->k, &work->depth, error);
}

const Primitive tp_allreduce_primitive = {
    .name = "tp_allreduce",
    .summary = "multiply A (m x k/d) by B (k/d x n), all-reduce to m x n",
    .transfer = TRANSFER_ALL_REDUCE,
    .divide = divide,
};

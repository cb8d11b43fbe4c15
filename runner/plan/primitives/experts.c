/* Each rank holds some tokens and some experts. A token has one row for each of its experts, also
 * where several of them are on one rank. */
#include "runner/plan/primitives/primitive.h"

/* So that a row's bytes fit MPI's int, and no buffer's overflow. */
#define MAX_WIDTH (1 << 20)

static bool divide(const Primitive *primitive, const Problem *problem, Work *work, GError **error)
{
    *work = problem_undivided(problem);
    if (MAX(problem->n, problem->k) > MAX_WIDTH)
        return error_false(error, ERROR_INPUT, "an expert's n and k are at most %d", MAX_WIDTH);
    if (!problem_share(problem, "m", problem->m, &work->held_rows, error))
        return false;

    work->routing = problem->routing;
    work->dispatches = primitive_gemm(primitive->name) == GEMM_DISPATCHED;
    work->transfer = primitive->transfer;
    work->result_rows = work->held_rows;
    work->gemm_rows.count = work->held_rows.count * problem->routing.top_k;
    if (work->dispatches)
        work->element = problem->dtype->input;
    else
        work->result_depth.count *= problem->routing.top_k;
    return true;
}

const Primitive ep_dispatch_primitive = {
    .name = "ep_dispatch",
    .summary = "send each token (m/d x k) to top_k experts, which multiply by their B (k x n)",
    .transfer = TRANSFER_UNEVEN,
    .divide = divide,
};

const Primitive ep_combine_primitive = {
    .name = "ep_combine",
    .summary = "experts multiply by their B (k x n); send the rows home and sum them to m/d x n",
    .transfer = TRANSFER_UNEVEN,
    .divide = divide,
};

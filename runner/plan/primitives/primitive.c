#include "runner/plan/primitives/primitive.h"

#include <inttypes.h>

extern const Primitive tp_columnwise_primitive, tp_rowwise_primitive, tp_allreduce_primitive;
extern const Primitive ep_dispatch_primitive, ep_combine_primitive;
extern const Primitive all_reduce_primitive, all_gather_primitive, reduce_scatter_primitive,
    all_to_all_primitive, broadcast_primitive, send_recv_primitive;

const Primitive *const primitives[] = {
    &tp_columnwise_primitive, &tp_rowwise_primitive,     &tp_allreduce_primitive,
    &ep_dispatch_primitive,   &ep_combine_primitive,     &all_reduce_primitive,
    &all_gather_primitive,    &reduce_scatter_primitive, &all_to_all_primitive,
    &broadcast_primitive,     &send_recv_primitive,      NULL,
};

bool problem_share(const Problem *problem, const char *name, int64_t size, Range *share,
                   GError **error)
{
    if (size % problem->ranks != 0)
        return error_false(error, ERROR_UNSUPPORTED,
                           "%s = %" PRId64 " does not divide among %d ranks", name, size,
                           problem->ranks);
    share->count = size / problem->ranks;
    share->first = problem->rank * share->count;
    return true;
}

Work problem_undivided(const Problem *problem)
{
    Range rows = {0, problem->m};
    Range depth = {0, problem->k};
    return (Work){
        .rank = problem->rank,
        .ranks = problem->ranks,
        .dtype = problem->dtype,
        .multiplies = true,
        .n = problem->n,
        .k = problem->k,
        .depth = depth,
        .held_rows = rows,
        .gemm_rows = rows,
        .result_rows = rows,
        .result_depth = depth,
        .element = problem->dtype->output,
    };
}

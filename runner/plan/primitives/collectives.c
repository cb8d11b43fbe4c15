/* The plain collectives. As in nccl-tests, `bytes` is the larger of a rank's two buffers. */
#include "runner/plan/primitives/primitive.h"

#include <inttypes.h>

static bool divide(const Primitive *primitive, const Problem *problem, Work *work, GError **error)
{
    TransferKind kind = primitive->transfer;
    const Dtype *dtype = problem->dtype;
    if (transfer_sums(kind) && dtype->input == ELEMENT_FLOAT8)
        return error_false(error, ERROR_UNSUPPORTED, "%s is too coarse to be summed; use float16",
                           dtype->name);

    int blocks = MAX(transfer_blocks_sent(kind, problem->ranks),
                     transfer_blocks_received(kind, problem->ranks));
    int64_t grain = (int64_t)element_size(dtype->input) * blocks;
    if (problem->bytes % grain != 0) {
        g_autofree char *among =
            blocks > 1 ? g_strdup_printf(" among %d ranks", problem->ranks) : g_strdup("");
        return error_false(error, ERROR_UNSUPPORTED,
                           "%" PRId64 " bytes do not divide%s into whole %s elements; use a "
                           "multiple of %" PRId64 ", such as %" PRId64,
                           problem->bytes, among, dtype->name, grain,
                           MAX(problem->bytes / grain, 1) * grain);
    }
    *work = (Work){
        .rank = problem->rank,
        .ranks = problem->ranks,
        .dtype = dtype,
        .transfer = kind,
        .element = dtype->input,
        .block = problem->bytes / grain,
    };
    return true;
}

const Primitive all_reduce_primitive = {
    .name = "all_reduce",
    .summary = "sum every rank's buffer, on all ranks",
    .transfer = TRANSFER_ALL_REDUCE,
    .divide = divide,
};

const Primitive all_gather_primitive = {
    .name = "all_gather",
    .summary = "collect a block from each rank, on all ranks",
    .transfer = TRANSFER_ALL_GATHER,
    .divide = divide,
};

const Primitive reduce_scatter_primitive = {
    .name = "reduce_scatter",
    .summary = "sum every rank's buffer, leaving each rank one block",
    .transfer = TRANSFER_REDUCE_SCATTER,
    .divide = divide,
};

const Primitive all_to_all_primitive = {
    .name = "all_to_all",
    .summary = "send each rank a block of its own",
    .transfer = TRANSFER_ALL_TO_ALL,
    .divide = divide,
};

const Primitive broadcast_primitive = {
    .name = "broadcast",
    .summary = "send rank 0's buffer to all others",
    .transfer = TRANSFER_BROADCAST,
    .divide = divide,
};

const Primitive send_recv_primitive = {
    .name = "send_recv",
    .summary = "send to the next rank while receiving from the previous one",
    .transfer = TRANSFER_EXCHANGE,
    .divide = divide,
};

/* Slice i is the i-th part of every rank's rows. Those parts are not adjacent in the whole matrix,
 * so the GEMM or the gather strides over them, and only thin parts are ever moved. */
#include "runner/plan/schedules/expert_steps.h"
#include "runner/plan/schedules/schedule.h"

#include <inttypes.h>

/* Each part is a GEMM of its own that reads all of B, so below this many rows one dense GEMM and a
 * copy are quicker. */
#define LEAST_STRIDED_ROWS 128

static bool has_thin_parts(const Plan *plan, BufferView rows)
{
    return rows.blocks > 1 && rows.length / plan->k < LEAST_STRIDED_ROWS;
}

/* Slice i's own stretch of a buffer that is as large as `like`, as a block for each rank. */
static BufferView dense_slice(Plan *plan, BufferId buffer, BufferId like, int i, int slices)
{
    plan->buffers[buffer] = plan->buffers[like];
    return view_split(view_part(plan_whole(plan, buffer), i, slices), plan->ranks);
}

static bool check(const Work *work, const ImplOptions *options, GError **error)
{
    int slices = options->of[OPTION_SLICES];
    int64_t rows = MIN(work->held_rows.count, work->result_rows.count);
    if (rows % slices == 0)
        return true;
    return error_false(error, ERROR_UNSUPPORTED,
                       "s = %d does not divide the %" PRId64 " rows of each rank", slices, rows);
}

static void gather_then_multiply(Plan *plan, int slices)
{
    BufferView gathered = declare_gathered(plan);
    for (int i = 0; i < slices; i++) {
        BufferView rows = view_split(view_part(gathered, i, slices), plan->ranks);
        plan_collective(plan, step_queue(i), TRANSFER_ALL_GATHER,
                        view_part(plan_whole(plan, BUFFER_A), i, slices), rows);
        BufferView result = view_part(rank_blocks(plan, BUFFER_RESULT), i, slices);
        if (slices > 1 && has_thin_parts(plan, rows)) {
            BufferView product = dense_slice(plan, BUFFER_PARTIAL, BUFFER_RESULT, i, slices);
            plan_gemm(plan, step_queue(i), rows, product);
            plan_copy(plan, step_queue(i), product, result);
        } else {
            plan_gemm(plan, step_queue(i), rows, result);
        }
    }
}

typedef struct {
    BufferView rows;
    BufferView product;
    BufferView result;
} Slice;

static Slice slice_of(const Plan *plan, TransferKind transfer, int i, int slices)
{
    BufferView rows = view_part(plan_whole(plan, BUFFER_A), i, slices);
    BufferView result = view_part(plan_whole(plan, BUFFER_RESULT), i, slices);
    if (transfer == TRANSFER_ALL_GATHER) {
        BufferView strided = view_part(rank_blocks(plan, BUFFER_RESULT), i, slices);
        return (Slice){rows, view_block(strided, plan->rank), strided};
    }
    if (transfer == TRANSFER_REDUCE_SCATTER) {
        BufferView product = view_part(plan_whole(plan, BUFFER_PARTIAL), i, slices);
        return (Slice){view_part(rank_blocks(plan, BUFFER_A), i, slices),
                       view_split(product, plan->ranks), result};
    }
    return (Slice){rows, result, result};
}

static void multiply_then_transfer(Plan *plan, TransferKind transfer, int slices)
{
    if (transfer == TRANSFER_REDUCE_SCATTER)
        declare_partial(plan);
    for (int i = 0; i <= slices; i++) {
        if (i < slices) {
            Slice next = slice_of(plan, transfer, i, slices);
            if (slices > 1 && has_thin_parts(plan, next.rows)) {
                BufferView rows = dense_slice(plan, BUFFER_GATHERED, BUFFER_A, i, slices);
                plan_copy(plan, step_queue(i), next.rows, rows);
                next.rows = rows;
            }
            plan_gemm(plan, step_queue(i), next.rows, next.product);
        }
        if (i > 0) {
            Slice done = slice_of(plan, transfer, i - 1, slices);
            plan_collective(plan, step_queue(i - 1), transfer, done.product, done.result);
        }
    }
}

static void build(Plan *plan, const Work *work, const ImplOptions *options)
{
    int slices = options->of[OPTION_SLICES];
    if (plan->routing) {
        experts_pipeline(plan, work, slices);
        return;
    }
    plan_fork(plan, slices, false);
    if (work->transfer_first)
        gather_then_multiply(plan, slices);
    else
        multiply_then_transfer(plan, work->transfer, slices);
    plan_join(plan);
}

const Schedule coll_pipeline_schedule = {
    .name = "coll_pipeline",
    .summary = "s slices, each one collective and one GEMM",
    .multiplies = true,
    .transfers = true,
    .supports = SUPPORTS_BLOCKS | 1U << TRANSFER_ALL_REDUCE | 1U << TRANSFER_UNEVEN,
    .takes = {[OPTION_ORDER] = true, [OPTION_SLICES] = true},
    .check = check,
    .build = build,
};

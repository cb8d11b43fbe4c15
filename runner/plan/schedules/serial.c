#include "runner/plan/schedules/expert_steps.h"
#include "runner/plan/schedules/schedule.h"

static void build(Plan *plan, const Work *work, const ImplOptions *options G_GNUC_UNUSED)
{
    BufferView a = plan_whole(plan, BUFFER_A);
    BufferView result = plan_whole(plan, BUFFER_RESULT);
    TransferKind kind = work->transfer;

    if (plan->routing) {
        experts_pipeline(plan, work, 1);
    } else if (work->transfer_first) {
        BufferView gathered = declare_gathered(plan);
        plan_collective(plan, QUEUE_MAIN, kind, a, view_split(gathered, plan->ranks));
        plan_gemm(plan, QUEUE_MAIN, gathered, result);
    } else if (kind == TRANSFER_ALL_GATHER) {
        BufferView blocks = view_split(result, plan->ranks);
        plan_gemm(plan, QUEUE_MAIN, a, view_block(blocks, plan->rank));
        plan_collective(plan, QUEUE_MAIN, kind, view_block(blocks, plan->rank), blocks);
    } else if (kind == TRANSFER_REDUCE_SCATTER) {
        BufferView partial = declare_partial(plan);
        plan_gemm(plan, QUEUE_MAIN, a, partial);
        plan_collective(plan, QUEUE_MAIN, kind, view_split(partial, plan->ranks), result);
    } else {
        plan_gemm(plan, QUEUE_MAIN, a, result);
        plan_collective(plan, QUEUE_MAIN, kind, result, result);
    }
}

const Schedule serial_schedule = {
    .name = "serial",
    .summary = "one collective and one GEMM, with no overlap",
    .multiplies = true,
    .transfers = true,
    .supports = SUPPORTS_BLOCKS | 1U << TRANSFER_ALL_REDUCE | 1U << TRANSFER_UNEVEN,
    .takes = {[OPTION_ORDER] = true},
    .build = build,
};

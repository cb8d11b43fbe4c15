#include "runner/plan/schedules/expert_steps.h"
#include "runner/plan/schedules/schedule.h"

static void build(Plan *plan, const Work *work, const ImplOptions *options G_GNUC_UNUSED)
{
    BufferView from =
        view_split(plan_whole(plan, BUFFER_A), transfer_blocks_sent(work->transfer, plan->ranks));
    BufferView to = view_split(plan_whole(plan, BUFFER_RESULT),
                               transfer_blocks_received(work->transfer, plan->ranks));
    if (plan->routing)
        experts_transfer(plan, work);
    else if (work->transfer == TRANSFER_EXCHANGE)
        plan_exchange(plan, QUEUE_MAIN, 1, from, to, to);
    else if (work->transfer == TRANSFER_BROADCAST)
        plan_rooted(plan, QUEUE_MAIN, work->transfer, BROADCAST_ROOT, from, to);
    else
        plan_collective(plan, QUEUE_MAIN, work->transfer, from, to);
}

const Schedule comm_only_schedule = {
    .name = "comm_only",
    .summary = "the collective alone",
    .transfers = true,
    .supports = SUPPORTS_ANY,
    .takes = {[OPTION_ORDER] = true},
    .build = build,
};

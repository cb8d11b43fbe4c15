/* GEMMs take turns on three queues, so that one's last wave of tiles overlaps the next one's first.
 * Transfers have the urgent queue to themselves. */
#include "runner/plan/schedules/schedule.h"

#define GEMM_QUEUES 3

/* Step i multiplies the rows of the rank i behind, while passing them to the next rank. */
static void gather_around(Plan *plan)
{
    BufferView blocks = view_split(declare_gathered(plan), plan->ranks);
    int arrived = -1;
    for (int step = 0; step < plan->ranks; step++) {
        int owner = plan_neighbour(plan, -step);
        BufferView rows = step == 0 ? plan_whole(plan, BUFFER_A) : view_block(blocks, owner);
        if (step > 0)
            plan_wait(plan, step % GEMM_QUEUES, arrived);
        if (step + 1 < plan->ranks) {
            plan_exchange(plan, QUEUE_URGENT, 1, rows, view_block(blocks, owner),
                          view_block(blocks, plan_neighbour(plan, -step - 1)));
            arrived = plan_record(plan, QUEUE_URGENT);
        }
        plan_gemm(plan, step % GEMM_QUEUES, rows,
                  view_block(rank_blocks(plan, BUFFER_RESULT), owner));
    }
}

/* The rank's own rows come last, so that no transfer trails the final GEMM. */
static void scatter_to_owners(Plan *plan)
{
    declare_terms(plan);
    int multiplied = -1;
    for (int step = 0; step < plan->ranks; step++) {
        multiply_term(plan, step % GEMM_QUEUES, step + 1);
        if (step > 0) {
            plan_wait(plan, QUEUE_URGENT, multiplied);
            send_term(plan, QUEUE_URGENT, step);
        }
        if (step + 1 < plan->ranks)
            multiplied = plan_record(plan, step % GEMM_QUEUES);
    }
}

static bool point_to_point(const ImplOptions *options G_GNUC_UNUSED)
{
    return true;
}

static void build(Plan *plan, const Work *work, const ImplOptions *options G_GNUC_UNUSED)
{
    plan_fork(plan, MIN(plan->ranks, GEMM_QUEUES), plan->ranks > 1);
    if (work->transfer_first)
        gather_around(plan);
    else
        scatter_to_owners(plan);
    plan_join(plan);
    if (!work->transfer_first)
        sum_terms(plan);
}

const Schedule ring_schedule = {
    .name = "ring",
    .summary = "rows move on an urgent queue while GEMMs run on three others",
    .multiplies = true,
    .transfers = true,
    .supports = SUPPORTS_BLOCKS,
    .point_to_point = point_to_point,
    .build = build,
};

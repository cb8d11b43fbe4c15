/* One step for each rank's rows. With the offset, step i deals with the rank i ahead, so all links
 * are busy at once. Without it, step i deals with rank i, as the root of a collective. */
#include "runner/plan/schedules/schedule.h"

typedef struct {
    bool offset;
    bool chained;
    BufferView mine;   /* the block that this rank gives */
    BufferView blocks; /* where every rank's arrives */
    int previous;      /* the event after the last transfer, if they are chained; else -1 */
} Gather;

static int owner_at(const Plan *plan, const Gather *gather, int step)
{
    return gather->offset ? plan_neighbour(plan, step) : step;
}

static void fetch_block(Plan *plan, Gather *gather, int step)
{
    if (gather->offset && step == 0)
        return;
    int queue = step_queue(step);
    if (gather->previous >= 0)
        plan_wait(plan, queue, gather->previous);

    BufferView to = view_block(gather->blocks, owner_at(plan, gather, step));
    if (gather->offset)
        plan_exchange(plan, queue, -step, gather->mine, view_block(gather->blocks, plan->rank), to);
    else
        plan_rooted(plan, queue, TRANSFER_BROADCAST, step, gather->mine, to);

    if (gather->chained && step + 1 < plan->ranks)
        gather->previous = plan_record(plan, queue);
}

static void gather_then_multiply(Plan *plan, Gather gather)
{
    gather.mine = plan_whole(plan, BUFFER_A);
    gather.blocks = view_split(declare_gathered(plan), plan->ranks);
    plan_fork(plan, plan->ranks, false);
    for (int step = 0; step < plan->ranks; step++) {
        int owner = owner_at(plan, &gather, step);
        fetch_block(plan, &gather, step);
        plan_gemm(plan, step_queue(step),
                  owner == plan->rank ? gather.mine : view_block(gather.blocks, owner),
                  view_block(rank_blocks(plan, BUFFER_RESULT), owner));
    }
    plan_join(plan);
}

/* A rank has only its own rows to multiply, so there is one GEMM and nothing can hide behind it. */
static void multiply_then_gather(Plan *plan, Gather gather)
{
    gather.blocks = rank_blocks(plan, BUFFER_RESULT);
    gather.mine = view_block(gather.blocks, plan->rank);
    plan_gemm(plan, QUEUE_MAIN, plan_whole(plan, BUFFER_A), gather.mine);
    plan_fork(plan, plan->ranks, false);
    for (int step = 0; step < plan->ranks; step++)
        fetch_block(plan, &gather, step);
    plan_join(plan);
}

static void scatter_by_exchanges(Plan *plan)
{
    declare_terms(plan);
    plan_fork(plan, plan->ranks, false);
    for (int step = 0; step <= plan->ranks; step++) {
        if (step < plan->ranks)
            multiply_term(plan, step_queue(step), step);
        if (step > 1)
            send_term(plan, step_queue(step - 1), step - 1);
    }
    plan_join(plan);
    sum_terms(plan);
}

static void scatter_by_reductions(Plan *plan)
{
    BufferView rows = rank_blocks(plan, BUFFER_A);
    BufferView products = view_split(declare_partial(plan), plan->ranks);
    plan_fork(plan, plan->ranks, false);
    for (int step = 0; step <= plan->ranks; step++) {
        if (step < plan->ranks)
            plan_gemm(plan, step_queue(step), view_block(rows, step), view_block(products, step));
        if (step > 0)
            plan_rooted(plan, step_queue(step - 1), TRANSFER_REDUCE, step - 1,
                        view_block(products, step - 1), plan_whole(plan, BUFFER_RESULT));
    }
    plan_join(plan);
}

static bool point_to_point(const ImplOptions *options)
{
    return options->of[OPTION_OFFSET];
}

static void build(Plan *plan, const Work *work, const ImplOptions *options)
{
    Gather gather = {
        .offset = options->of[OPTION_OFFSET],
        .chained = options->of[OPTION_CHAINED],
        .previous = -1,
    };
    if (work->transfer_first)
        gather_then_multiply(plan, gather);
    else if (work->transfer == TRANSFER_ALL_GATHER)
        multiply_then_gather(plan, gather);
    else if (gather.offset)
        scatter_by_exchanges(plan);
    else
        scatter_by_reductions(plan);
}

const Schedule p2p_pipeline_schedule = {
    .name = "p2p_pipeline",
    .summary = "one transfer and one GEMM for each rank's rows",
    .multiplies = true,
    .transfers = true,
    .takes = {[OPTION_ORDER] = true, [OPTION_OFFSET] = true, [OPTION_CHAINED] = true},
    .supports = SUPPORTS_BLOCKS,
    .point_to_point = point_to_point,
    .build = build,
};

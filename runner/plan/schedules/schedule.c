#include "runner/plan/schedules/schedule.h"

const Schedule *const schedules[] = {
    &compute_only_schedule,
    &comm_only_schedule,
    &serial_schedule,
    &coll_pipeline_schedule,
    &p2p_pipeline_schedule,
    &ring_schedule,
    NULL,
};

bool schedule_suits(const Schedule *schedule, const Primitive *primitive)
{
    if (schedule->multiplies && !primitive_multiplies(primitive->name))
        return false;
    return schedule->supports & 1U << primitive->transfer;
}

int step_queue(int64_t step)
{
    return (int)(step % ORDINARY_QUEUES);
}

BufferView declare_gathered(Plan *plan)
{
    Buffer a = plan->buffers[BUFFER_A];
    return plan_buffer(plan, BUFFER_GATHERED, a.element, a.length * plan->ranks);
}

BufferView declare_partial(Plan *plan)
{
    Buffer result = plan->buffers[BUFFER_RESULT];
    return plan_buffer(plan, BUFFER_PARTIAL, result.element, result.length * plan->ranks);
}

BufferView rank_blocks(const Plan *plan, BufferId buffer)
{
    return view_split(plan_whole(plan, buffer), plan->ranks);
}

void declare_terms(Plan *plan)
{
    declare_partial(plan);
    plan->buffers[BUFFER_TERMS] = plan->buffers[BUFFER_PARTIAL];
}

void multiply_term(Plan *plan, int queue, int distance)
{
    int owner = plan_neighbour(plan, distance);
    BufferView products = rank_blocks(plan, owner == plan->rank ? BUFFER_TERMS : BUFFER_PARTIAL);
    plan_gemm(plan, queue, view_block(rank_blocks(plan, BUFFER_A), owner),
              view_block(products, owner));
}

void send_term(Plan *plan, int queue, int distance)
{
    BufferView product =
        view_block(rank_blocks(plan, BUFFER_PARTIAL), plan_neighbour(plan, distance));
    BufferView terms = rank_blocks(plan, BUFFER_TERMS);
    plan_exchange(plan, queue, distance, product, view_block(terms, plan->rank),
                  view_block(terms, plan_neighbour(plan, -distance)));
}

void sum_terms(Plan *plan)
{
    plan_sum(plan, QUEUE_MAIN, rank_blocks(plan, BUFFER_TERMS), plan_whole(plan, BUFFER_RESULT));
}

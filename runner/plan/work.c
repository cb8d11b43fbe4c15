#include "runner/plan/work.h"

Work work_gemm_alone(const Work *work)
{
    Work alone = *work;
    alone.transfer = TRANSFER_NONE;
    alone.transfer_first = false;
    alone.held_rows = work->gemm_rows;
    alone.result_rows = work->gemm_rows;
    alone.result_depth = work->depth;
    return alone;
}

Work work_transfer_alone(const Work *work)
{
    Work alone = *work;
    alone.multiplies = false;
    return alone;
}

double work_flops(const Work *work)
{
    if (!work->multiplies)
        return 0;
    return 2 * (double)work->gemm_rows.count * (double)work->n * (double)work->depth.count;
}

int64_t work_row_width(const Work *work)
{
    return work->dispatches ? work->k : work->n;
}

/* The experts' side has room for the busiest rank's rows. */
static void begin_with_experts(Plan *plan, const Work *work)
{
    const Routing *routing = plan->routing = routing_new(&work->routing, work->rank);
    int64_t home = (int64_t)routing->own_tokens * (work->multiplies ? 1 : work->routing.top_k);
    bool travels = work->transfer != TRANSFER_NONE;
    int64_t before = travels && work->dispatches ? home : routing->most_rows;
    int64_t after = travels && !work->dispatches ? home : routing->most_rows;
    plan->n = work->n;
    plan->k = work->k;
    if (work->multiplies) {
        plan_buffer(plan, BUFFER_A, work->dtype->input, before * work->k);
        plan_buffer(plan, BUFFER_B, work->dtype->input, routing->own_experts * work->k * work->n);
        plan_buffer(plan, BUFFER_RESULT, work->dtype->output, after * work->n);
    } else {
        plan_buffer(plan, BUFFER_A, work->element, before * work_row_width(work));
        plan_buffer(plan, BUFFER_RESULT, work->element, after * work_row_width(work));
    }
}

Plan *work_begin_plan(const Work *work)
{
    Plan *plan = plan_new(work->rank, work->ranks);
    if (work->routing.experts) {
        begin_with_experts(plan, work);
        return plan;
    }
    if (work->multiplies) {
        plan->n = work->n;
        plan->k = work->depth.count;
        plan_buffer(plan, BUFFER_A, work->dtype->input, work->held_rows.count * plan->k);
        plan_buffer(plan, BUFFER_B, work->dtype->input, plan->k * plan->n);
        plan_buffer(plan, BUFFER_RESULT, work->dtype->output, work->result_rows.count * plan->n);
        return plan;
    }
    int sent = transfer_blocks_sent(work->transfer, work->ranks);
    int received = transfer_blocks_received(work->transfer, work->ranks);
    plan_buffer(plan, BUFFER_A, work->element, sent * work->block);
    plan_buffer(plan, BUFFER_RESULT, work->element, received * work->block);
    return plan;
}

#include "runner/plan/plan.h"

Plan *plan_new(int rank, int ranks)
{
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){.rank = rank,
                   .ranks = ranks,
                   .steps = g_array_new(false, false, sizeof(Step)),
                   .table = g_array_new(false, true, sizeof(int))};
    return plan;
}

Plan *plan_new_like(const Plan *plan)
{
    Plan *copy = g_memdup2(plan, sizeof *plan);
    copy->steps = g_array_new(false, false, sizeof(Step));
    g_array_ref(copy->table);
    if (copy->routing)
        routing_ref(copy->routing);
    return copy;
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->steps);
    g_array_unref(plan->table);
    g_clear_pointer(&plan->routing, routing_unref);
    g_free(plan);
}

BufferView plan_buffer(Plan *plan, BufferId buffer, Element element, int64_t length)
{
    plan->buffers[buffer] = (Buffer){element, length};
    return plan_whole(plan, buffer);
}

BufferView plan_whole(const Plan *plan, BufferId buffer)
{
    int64_t length = plan->buffers[buffer].length;
    return (BufferView){.buffer = buffer, .length = length, .blocks = 1, .stride = length};
}

int64_t plan_buffer_bytes(const Plan *plan, BufferId buffer)
{
    return plan_view_bytes(plan, plan_whole(plan, buffer));
}

int64_t plan_view_bytes(const Plan *plan, BufferView view)
{
    return view.blocks * view.length * (int64_t)element_size(plan->buffers[view.buffer].element);
}

BufferView view_part(BufferView view, int64_t index, int64_t parts)
{
    view.length /= parts;
    view.offset += index * view.length;
    return view;
}

BufferView view_split(BufferView view, int64_t blocks)
{
    view.length /= blocks;
    view.stride = view.length;
    view.blocks = blocks;
    return view;
}

BufferView view_block(BufferView view, int64_t index)
{
    view.offset += index * view.stride;
    view.blocks = 1;
    return view;
}

bool view_is_dense(BufferView view)
{
    return view.blocks == 1 || view.stride == view.length;
}

void plan_add(Plan *plan, Step step)
{
    g_array_append_val(plan->steps, step);
}

void plan_gemm(Plan *plan, int queue, BufferView from, BufferView to)
{
    plan_add(plan, (Step){.kind = STEP_GEMM, .queue = queue, .from = from, .to = to});
}

void plan_copy(Plan *plan, int queue, BufferView from, BufferView to)
{
    plan_add(plan, (Step){.kind = STEP_COPY, .queue = queue, .from = from, .to = to});
}

void plan_sum(Plan *plan, int queue, BufferView from, BufferView to)
{
    plan_add(plan, (Step){.kind = STEP_SUM, .queue = queue, .from = from, .to = to});
}

void plan_rooted(Plan *plan, int queue, TransferKind kind, int root, BufferView from, BufferView to)
{
    Step step = {.kind = STEP_TRANSFER, .queue = queue, .from = from, .to = to};
    step.transfer = kind;
    step.peer = root;
    plan_add(plan, step);
}

void plan_collective(Plan *plan, int queue, TransferKind kind, BufferView from, BufferView to)
{
    plan_rooted(plan, queue, kind, 0, from, to);
}

void plan_exchange(Plan *plan, int queue, int distance, BufferView from, BufferView there,
                   BufferView to)
{
    Step step = {.kind = STEP_TRANSFER, .queue = queue, .from = from, .to = to};
    step.transfer = TRANSFER_EXCHANGE;
    step.peer = plan_neighbour(plan, distance);
    step.source = plan_neighbour(plan, -distance);
    step.lands = there.offset;
    plan_add(plan, step);
}

int plan_neighbour(const Plan *plan, int distance)
{
    return (int)(((int64_t)plan->rank + distance % plan->ranks + plan->ranks) % plan->ranks);
}

int plan_record(Plan *plan, int queue)
{
    plan_add(plan, (Step){.kind = STEP_RECORD, .queue = queue, .event = plan->events});
    return plan->events++;
}

void plan_wait(Plan *plan, int queue, int event)
{
    plan_add(plan, (Step){.kind = STEP_WAIT, .queue = queue, .event = event});
}

void plan_fork(Plan *plan, int64_t ordinary, bool urgent)
{
    unsigned queues = (1U << MIN(ordinary, ORDINARY_QUEUES)) - 1;
    plan->open_queues = (queues | (urgent ? 1U << QUEUE_URGENT : 0)) & ~(1U << QUEUE_MAIN);
    if (!plan->open_queues)
        return;
    int start = plan_record(plan, QUEUE_MAIN);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        if (plan->open_queues & 1U << queue)
            plan_wait(plan, queue, start);
}

void plan_join(Plan *plan)
{
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        if (plan->open_queues & 1U << queue)
            plan_wait(plan, QUEUE_MAIN, plan_record(plan, queue));
    plan->open_queues = 0;
}

bool plan_uses_one_queue(const Plan *plan)
{
    for (guint i = 0; i < plan->steps->len; i++)
        if (plan_step(plan, i)->queue != QUEUE_MAIN)
            return false;
    return true;
}

bool step_involves_peers(const Step *step)
{
    return step->kind == STEP_TRANSFER || step->kind == STEP_PUSH || step->kind == STEP_SIGNAL ||
           step->kind == STEP_AWAIT;
}

bool step_takes_time(const Step *step)
{
    return step->kind != STEP_RECORD && step->kind != STEP_WAIT && step->kind != STEP_SIGNAL;
}

const char *step_name(const Step *step)
{
    static const char *const names[] = {
        [STEP_GEMM] = "GEMM",          [STEP_COPY] = "copy",     [STEP_SUM] = "sum",
        [STEP_GATHER] = "gather rows", [STEP_RECORD] = "record", [STEP_WAIT] = "wait",
        [STEP_PUSH] = "push",          [STEP_SIGNAL] = "signal", [STEP_AWAIT] = "await a peer",
    };
    return step->kind == STEP_TRANSFER ? transfer_name(step->transfer) : names[step->kind];
}

const char *transfer_name(TransferKind kind)
{
    static const char *const names[] = {
        [TRANSFER_NONE] = "nothing",
        [TRANSFER_ALL_GATHER] = "all-gather",
        [TRANSFER_REDUCE_SCATTER] = "reduce-scatter",
        [TRANSFER_ALL_REDUCE] = "all-reduce",
        [TRANSFER_ALL_TO_ALL] = "all-to-all",
        [TRANSFER_BROADCAST] = "broadcast",
        [TRANSFER_REDUCE] = "reduce",
        [TRANSFER_EXCHANGE] = "send and receive",
        [TRANSFER_UNEVEN] = "uneven all-to-all",
    };
    return names[kind];
}

bool transfer_sums(TransferKind kind)
{
    return kind == TRANSFER_REDUCE_SCATTER || kind == TRANSFER_ALL_REDUCE ||
           kind == TRANSFER_REDUCE;
}

int transfer_blocks_sent(TransferKind kind, int ranks)
{
    return kind == TRANSFER_ALL_TO_ALL || kind == TRANSFER_REDUCE_SCATTER ? ranks : 1;
}

int transfer_blocks_received(TransferKind kind, int ranks)
{
    return kind == TRANSFER_ALL_TO_ALL || kind == TRANSFER_ALL_GATHER ? ranks : 1;
}

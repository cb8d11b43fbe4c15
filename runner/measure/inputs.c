#include "runner/measure/inputs.h"

#include "runner/measure/expert_rows.h"

static Pattern uniform(const Work *work, InputSet set, BufferId buffer)
{
    return (Pattern){.kind = PATTERN_UNIFORM,
                     .seed = 1 + 4 * (uint32_t)work->group +
                             (set == INPUTS_FOR_RECHECKS ? 1U << 30 : 2 * set) + buffer,
                     .column_step = 1};
}

static Pattern window(Pattern pattern, int64_t width, Range rows, Range columns)
{
    pattern.rows = rows.count;
    pattern.columns = columns.count;
    pattern.origin = rows.first * width + columns.first;
    pattern.row_step = width;
    return pattern;
}

Pattern inputs_a(const Work *work, InputSet set, Range rows, Range depth)
{
    return window(uniform(work, set, BUFFER_A), work->k, rows, depth);
}

Pattern inputs_b(const Work *work, InputSet set, Range depth, Range columns)
{
    Pattern b = uniform(work, set, BUFFER_B);
    return work->dtype->b_transposed ? window(b, work->k, columns, depth)
                                     : window(b, work->n, depth, columns);
}

/* Rank r sends row r of one matrix. Sums are validated on terms that add up exactly. */
static Pattern inputs_sent(const Work *work, InputSet set, int64_t length)
{
    Pattern pattern = uniform(work, set, BUFFER_A);
    if (set == INPUTS_FOR_TIMING || !transfer_sums(work->transfer))
        return window(pattern, length, (Range){work->rank, 1}, (Range){0, length});
    pattern.kind = PATTERN_TERM;
    pattern.rank = work->rank;
    pattern.ranks = work->ranks;
    return window(pattern, length, (Range){0, 1}, (Range){0, length});
}

Pattern inputs_transferred(const Work *work, InputSet set)
{
    Pattern pattern = uniform(work, set, BUFFER_A);
    int64_t block = work->block;
    Range everyone = {0, work->ranks};
    Range whole = {0, block};
    Range mine = {work->rank * block, block};
    switch (work->transfer) {
    case TRANSFER_ALL_GATHER:
        return window(pattern, block, everyone, whole);
    case TRANSFER_ALL_TO_ALL:
        return window(pattern, block * work->ranks, everyone, mine);
    case TRANSFER_BROADCAST:
        return window(pattern, block, (Range){BROADCAST_ROOT, work->rank != BROADCAST_ROOT}, whole);
    case TRANSFER_EXCHANGE:
        return window(pattern, block, (Range){(work->rank + work->ranks - 1) % work->ranks, 1},
                      whole);
    default:
        pattern.kind = PATTERN_TOTAL;
        pattern.ranks = work->ranks;
        return window(pattern, 0, (Range){0, 1},
                      work->transfer == TRANSFER_REDUCE_SCATTER ? mine : whole);
    }
}

Pattern inputs_of(const Trial *trial, InputSet set, BufferId buffer)
{
    const Work *work = &trial->work;
    if (!work->multiplies)
        return inputs_sent(work, set, trial->plan->buffers[buffer].length);
    if (buffer == BUFFER_A)
        return inputs_a(work, set, work->held_rows, work->depth);
    return inputs_b(work, set, work->depth, (Range){0, work->n});
}

bool inputs_fill_rows(const Trial *trial, InputSet set, const int *numbers, int64_t count, void *to,
                      Element element, GError **error)
{
    const Work *work = &trial->work;
    Device *device = trial->binding.device;
    int64_t width = work->multiplies ? work->k : work_row_width(work);
    Pattern rows =
        window(uniform(work, set, BUFFER_A), width, (Range){0, count}, (Range){0, width});
    void *room = trial->binding.arena + trial->binding.layout.numbers;
    rows.row_numbers = room;
    return count == 0 ||
           (device->class->write(device, room, numbers, (size_t)count * sizeof *numbers, error) &&
            device->class->fill(device, to, element, &rows, error));
}

Pattern inputs_of_experts(const Work *work, InputSet set, Range experts)
{
    int64_t size = work->k * work->n;
    return window(uniform(work, set, BUFFER_B), size, experts, (Range){0, size});
}

static bool load_for_experts(const Trial *trial, InputSet set, BufferId buffer, GError **error)
{
    const Plan *plan = trial->plan;
    Device *device = trial->binding.device;
    void *memory = binding_buffer(&trial->binding, buffer);
    if (buffer == BUFFER_TABLE)
        return device->class->write(device, memory, plan->table->data,
                                    plan->table->len * sizeof(int), error);
    int64_t own = plan->routing->own_experts;
    Pattern weights = inputs_of_experts(&trial->work, set, (Range){plan->rank * own, own});
    if (buffer == BUFFER_B)
        return device->class->fill(device, memory, plan->buffers[buffer].element, &weights, error);
    g_autoptr(GArray) rows = expert_rows_held(&trial->work, plan->routing);
    return inputs_fill_rows(trial, set, (const int *)(void *)rows->data, rows->len, memory,
                            plan->buffers[buffer].element, error);
}

static bool is_input(BufferId buffer)
{
    return buffer == BUFFER_A || buffer == BUFFER_B || buffer == BUFFER_TABLE;
}

static bool load_buffer(const Trial *trial, InputSet set, BufferId buffer, GError **error)
{
    Device *device = trial->binding.device;
    void *memory = binding_buffer(&trial->binding, buffer);
    if (!is_input(buffer))
        return device->class->set_bytes(device, memory, POISON_BYTE,
                                        (size_t)plan_buffer_bytes(trial->plan, buffer), error);
    if (trial->plan->routing)
        return load_for_experts(trial, set, buffer, error);
    Pattern pattern = inputs_of(trial, set, buffer);
    return device->class->fill(device, memory, trial->plan->buffers[buffer].element, &pattern,
                               error);
}

bool inputs_load(const Trial *trial, InputSet set, GError **error)
{
    for (BufferId buffer = 0; buffer < BUFFER_COUNT; buffer++)
        if (trial->plan->buffers[buffer].length > 0 && !load_buffer(trial, set, buffer, error))
            return false;
    return true;
}

bool inputs_poison(const Trial *trial, GError **error)
{
    for (BufferId buffer = 0; buffer < BUFFER_COUNT; buffer++)
        if (!is_input(buffer) && trial->plan->buffers[buffer].length > 0 &&
            !load_buffer(trial, INPUTS_FOR_TIMING, buffer, error))
            return false;
    return true;
}

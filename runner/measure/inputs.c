#include "runner/measure/inputs.h"

static Pattern uniform(const Work *work, InputSet set, BufferId buffer)
{
    return (Pattern){.kind = PATTERN_UNIFORM,
                     .seed = 1 + 4 * (uint32_t)work->group + 2 * set + buffer,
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

static bool load_buffer(const Trial *trial, InputSet set, BufferId buffer, GError **error)
{
    Device *device = trial->binding.device;
    void *memory = binding_buffer(&trial->binding, buffer);
    if (buffer != BUFFER_A && buffer != BUFFER_B)
        return device->class->set_bytes(device, memory, POISON_BYTE,
                                        (size_t)plan_buffer_bytes(trial->plan, buffer), error);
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

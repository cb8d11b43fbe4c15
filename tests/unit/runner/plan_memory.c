#include "tests/unit/runner/plan_memory.h"

#include "runner/measure/expert_rows.h"
#include "runner/plan/pattern.h"

#include <inttypes.h>

typedef struct {
    uint32_t value;
    bool defined;
    int16_t writer;
    Time written;
    Time read[QUEUE_COUNT];
} Cell;

struct Memory {
    const PlanSet *set;
    Cell *(*cells)[BUFFER_COUNT];
    Cell outside;
    char *fault;
};

Memory *memory_new(const PlanSet *set)
{
    Memory *memory = g_new0(Memory, 1);
    memory->set = set;
    memory->cells = g_malloc_n((size_t)set->ranks, sizeof *memory->cells);
    for (int rank = 0; rank < set->ranks; rank++)
        for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
            memory->cells[rank][buffer] =
                g_new0(Cell, (size_t)set->plans[rank]->buffers[buffer].length);
    return memory;
}

char *memory_close(Memory *memory)
{
    for (int rank = 0; rank < memory->set->ranks; rank++)
        for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
            g_free(memory->cells[rank][buffer]);
    g_free(memory->cells);
    char *fault = memory->fault;
    g_free(memory);
    return fault;
}

void memory_fault(Memory *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!memory->fault)
        memory->fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

bool memory_has_fault(const Memory *memory)
{
    return memory->fault != NULL;
}

static Cell *cell_at(Memory *memory, int rank, BufferView view, int64_t index)
{
    int64_t block = index < view.length ? 0 : index / view.length;
    int64_t offset = view.offset + block * (view.stride - view.length) + index;
    if (index < view.blocks * view.length && offset >= 0 &&
        offset < memory->set->plans[rank]->buffers[view.buffer].length)
        return &memory->cells[rank][view.buffer][offset];
    memory_fault(memory, "malformed: a step leaves buffer %d of rank %d", view.buffer, rank);
    return &memory->outside;
}

static void require_order(Memory *memory, Actor actor, int other, Time time, BufferView view)
{
    if (time > actor.clock[other])
        memory_fault(memory, "race: rank %d queue %d and rank %d queue %d, in buffer %d",
                     actor.thread / QUEUE_COUNT, actor.thread % QUEUE_COUNT, other / QUEUE_COUNT,
                     other % QUEUE_COUNT, view.buffer);
}

uint32_t memory_read(Memory *memory, Actor actor, BufferView view, int64_t index)
{
    int rank = actor.thread / QUEUE_COUNT;
    Cell *cell = cell_at(memory, rank, view, index);
    require_order(memory, actor, cell->writer, cell->written, view);
    if (!cell->defined)
        memory_fault(memory, "unwritten: rank %d reads buffer %d too soon", rank, view.buffer);
    cell->read[actor.thread % QUEUE_COUNT] = actor.clock[actor.thread];
    return cell->value;
}

static void overwrite(Memory *memory, Actor actor, int rank, BufferView view, int64_t index,
                      Cell content)
{
    Cell *cell = cell_at(memory, rank, view, index);
    require_order(memory, actor, cell->writer, cell->written, view);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        require_order(memory, actor, rank * QUEUE_COUNT + queue, cell->read[queue], view);
    *cell = content;
    cell->writer = (int16_t)actor.thread;
    cell->written = actor.clock[actor.thread];
}

void memory_write(Memory *memory, Actor actor, int rank, BufferView view, int64_t index,
                  uint32_t value)
{
    if (view.buffer == BUFFER_A || view.buffer == BUFFER_B)
        memory_fault(memory, "malformed: a step overwrites an input of rank %d", rank);
    overwrite(memory, actor, rank, view, index, (Cell){.value = value, .defined = true});
}

/* A[i][x] is row(i) * left(x) and B[x][j] is right(x) * column(j), so products are quick to
 * predict. In a transfer alone, rank r sends rank(r) * position(i). Odd factors lose no bits. */
enum { ROW, LEFT, RIGHT, COLUMN, RANK, POSITION, FACTOR_COUNT };

static uint32_t factor(int which, int iteration, int64_t index)
{
    return pattern_bits((uint32_t)(iteration * FACTOR_COUNT + which), index) | 1;
}

static uint32_t input_value(const Work *work, BufferId buffer, int iteration, int64_t i)
{
    Range depth = work->depth;
    if (!work->multiplies)
        return factor(RANK, iteration, work->rank) * factor(POSITION, iteration, i);
    if (buffer == BUFFER_A)
        return factor(ROW, iteration, work->held_rows.first + i / depth.count) *
               factor(LEFT, iteration, depth.first + i % depth.count);
    return factor(RIGHT, iteration, depth.first + i / work->n) *
           factor(COLUMN, iteration, i % work->n);
}

/* As above, with each row's number as its i, and each expert's weights times its own factor. */
static uint32_t expert_input(const Work *work, const Routing *routing, const GArray *rows,
                             BufferId buffer, int iteration, int64_t i)
{
    int64_t width = work->multiplies ? work->k : work_row_width(work);
    if (buffer == BUFFER_A)
        return i / width < rows->len ? factor(ROW, iteration, g_array_index(rows, int, i / width)) *
                                           factor(LEFT, iteration, i % width)
                                     : 0;
    return factor(RANK, iteration,
                  (int64_t)work->rank * routing->own_experts + i / work->n / work->k) *
           factor(RIGHT, iteration, i / work->n % work->k) * factor(COLUMN, iteration, i % work->n);
}

void memory_begin_iteration(Memory *memory, Actor actor, int iteration)
{
    int rank = actor.thread / QUEUE_COUNT;
    const Work *work = &memory->set->works[rank];
    const Routing *routing = memory->set->plans[rank]->routing;
    g_autoptr(GArray) rows = routing ? expert_rows_held(work, routing) : NULL;
    for (BufferId buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        BufferView view = plan_whole(memory->set->plans[rank], buffer);
        for (int64_t i = 0; i < view.length; i++) {
            Cell content = {.defined = buffer == BUFFER_A || buffer == BUFFER_B};
            if (content.defined)
                content.value = rows ? expert_input(work, routing, rows, buffer, iteration, i)
                                     : input_value(work, buffer, iteration, i);
            overwrite(memory, actor, rank, view, i, content);
        }
    }
}

/* The factor that all elements of a summed result share. */
static uint32_t common_sum(const Work *work, int iteration)
{
    uint32_t sum = 0;
    Range depth = work->result_depth;
    for (int64_t x = depth.first; x < depth.first + depth.count && work->multiplies; x++)
        sum += factor(LEFT, iteration, x) * factor(RIGHT, iteration, x);
    for (int rank = 0; rank < work->ranks && !work->multiplies; rank++)
        sum += factor(RANK, iteration, rank);
    return sum;
}

static uint32_t expected_value(const Work *work, int iteration, uint32_t sum, int64_t i)
{
    if (work->multiplies)
        return factor(ROW, iteration, work->result_rows.first + i / work->n) * sum *
               factor(COLUMN, iteration, i % work->n);
    bool scattered = transfer_blocks_sent(work->transfer, work->ranks) > 1;
    int64_t position = (scattered ? work->rank * work->block : 0) + i % work->block;
    int64_t sender = i / work->block;
    if (work->transfer == TRANSFER_EXCHANGE)
        sender = (work->rank + work->ranks - 1) % work->ranks;
    return (transfer_sums(work->transfer) ? sum : factor(RANK, iteration, sender)) *
           factor(POSITION, iteration, position);
}

/* The factors of a result's row that depend on its tokens and experts. */
static uint32_t expert_row(const Work *work, const Routing *routing, int iteration, int row,
                           int number)
{
    if (!work->multiplies)
        return factor(ROW, iteration, number);
    uint32_t sum = 0;
    int top_k = routing->rule.top_k;
    if (work->transfer != TRANSFER_NONE && !work->dispatches) {
        for (int j = 0; j < top_k; j++)
            sum += factor(ROW, iteration, (int64_t)number * top_k + j) *
                   factor(RANK, iteration, routing->choices[row * top_k + j]);
        return sum;
    }
    int expert = 0;
    while (routing->starts[expert + 1] <= row)
        expert++;
    return factor(ROW, iteration, number) *
           factor(RANK, iteration, (int64_t)work->rank * routing->own_experts + expert);
}

static void check_expert_rows(Memory *memory, Actor actor, const Work *work, int iteration)
{
    const Plan *plan = memory->set->plans[work->rank];
    g_autoptr(GArray) rows = expert_rows_at_end(work, plan->routing);
    int64_t width = work->multiplies ? work->n : work_row_width(work);
    uint32_t sum = 0;
    for (int64_t x = 0; x < work->k; x++)
        sum += factor(LEFT, iteration, x) * factor(RIGHT, iteration, x);
    for (int64_t i = 0; i < rows->len * width; i++) {
        uint32_t expected = expert_row(work, plan->routing, iteration, (int)(i / width),
                                       g_array_index(rows, int, i / width)) *
                            (work->multiplies ? sum * factor(COLUMN, iteration, i % width)
                                              : factor(LEFT, iteration, i % width));
        if (memory_read(memory, actor, plan_whole(plan, BUFFER_RESULT), i) != expected)
            memory_fault(memory, "wrong: element %" PRId64 " of rank %d", i, work->rank);
    }
}

void memory_end_iteration(Memory *memory, Actor actor, int iteration)
{
    const Work *work = &memory->set->works[actor.thread / QUEUE_COUNT];
    if (work->routing.experts)
        check_expert_rows(memory, actor, work, iteration);
    if (work->routing.experts ||
        (work->transfer == TRANSFER_BROADCAST && work->rank == BROADCAST_ROOT))
        return;
    BufferView result = plan_whole(memory->set->plans[work->rank], BUFFER_RESULT);
    uint32_t sum = common_sum(work, iteration);
    for (int64_t i = 0; i < result.length; i++)
        if (memory_read(memory, actor, result, i) != expected_value(work, iteration, sum, i))
            memory_fault(memory, "wrong: element %" PRId64 " of rank %d", i, work->rank);
}

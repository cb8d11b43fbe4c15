#include "tests/unit/runner/plan_checker.h"

#include "tests/unit/runner/plan_memory.h"

#define ITERATIONS 2

/* What a record or a signal leaves for those who wait on it. */
typedef struct {
    bool happened;
    int waits_left;
    Time *clock;
} Mark;

typedef struct {
    int iteration;
    int next; /* an index into the plan's steps; -1 and their number are the host's two turns */
    int transfers_seen; /* on any of the rank's queues, in the steps before `next` */
    Time *clock;
} Thread;

typedef struct {
    const PlanSet *set;
    bool merged; /* then only progress is simulated, since more order can add no race */
    int thread_count;
    Thread *threads;
    Memory *memory;
    Mark **marks; /* for each rank: [iteration][its events, then its flags] */

    /* Transfers run one at a time, in order, when every rank has reached the next. */
    int transfers_done;
    int arrivals;
    int *arrived; /* for each rank, its thread that has; else -1 */
} Simulation;

static const Plan *plan_of(const Simulation *simulation, int thread)
{
    return simulation->set->plans[thread / QUEUE_COUNT];
}

static const Step *next_step(const Simulation *simulation, int thread)
{
    return plan_step(plan_of(simulation, thread), simulation->threads[thread].next);
}

/* Starts the thread's next step. */
static Actor tick(Simulation *simulation, int thread)
{
    Time *clock = simulation->threads[thread].clock;
    g_assert_cmpint(clock[thread], <, INT16_MAX);
    clock[thread]++;
    return (Actor){thread, clock};
}

static Mark *mark_of(const Simulation *simulation, int rank, int iteration, const Step *step)
{
    const Plan *plan = simulation->set->plans[rank];
    bool is_event = step->kind == STEP_RECORD || step->kind == STEP_WAIT;
    g_assert_cmpint(is_event ? step->event : step->flag, <, is_event ? plan->events : plan->flags);
    return &simulation->marks[rank][iteration * (plan->events + plan->flags) +
                                    (is_event ? step->event : plan->events + step->flag)];
}

static void leave_mark(Simulation *simulation, Actor actor, Mark *mark)
{
    if (mark->happened)
        memory_fault(simulation->memory, "malformed: an event or a flag has two writers");
    else if (mark->waits_left > 0 && !simulation->merged)
        mark->clock = g_memdup2(actor.clock, (size_t)simulation->thread_count * sizeof(Time));
    mark->happened = true;
}

/* The sanitizers would make this loop, which is nearly all of the work, ten times slower. */
__attribute__((no_sanitize("address", "undefined"))) static void
learn(Time *restrict clock, const Time *restrict other, int count)
{
    for (int i = 0; i < count; i++)
        clock[i] = MAX(clock[i], other[i]);
}

static bool pass_mark(Simulation *simulation, int thread, Mark *mark)
{
    if (!mark->happened || simulation->merged)
        return mark->happened;
    learn(simulation->threads[thread].clock, mark->clock, simulation->thread_count);
    if (--mark->waits_left == 0)
        g_clear_pointer(&mark->clock, g_free);
    return true;
}

static void multiply(Simulation *simulation, Actor actor, const Step *step)
{
    Memory *memory = simulation->memory;
    const Plan *plan = plan_of(simulation, actor.thread);
    BufferView b = plan_whole(plan, BUFFER_B);
    if (step->from.blocks != step->to.blocks ||
        step->from.length * plan->n != step->to.length * plan->k)
        memory_fault(memory, "malformed: the shapes of a GEMM differ");
    for (int64_t i = 0; i < step->to.blocks * step->to.length; i++) {
        uint32_t sum = 0;
        for (int64_t x = 0; x < plan->k; x++)
            sum +=
                memory_read(memory, actor, step->from, i / plan->n * plan->k + x) *
                memory_read(memory, actor, b, (step->expert * plan->k + x) * plan->n + i % plan->n);
        memory_write(memory, actor, plan->rank, step->to, i, sum);
    }
}

static void copy_blocks(Simulation *simulation, Actor actor, const Step *step, int target)
{
    if (step->to.blocks != step->from.blocks || step->to.length != step->from.length)
        memory_fault(simulation->memory, "malformed: the shapes of a %s differ", step_name(step));
    for (int64_t i = 0; i < step->to.blocks * step->to.length; i++)
        memory_write(simulation->memory, actor, target, step->to, i,
                     memory_read(simulation->memory, actor, step->from, i));
}

static void add_blocks(Simulation *simulation, Actor actor, const Step *step, int target)
{
    if (step->kind != STEP_SUM) {
        copy_blocks(simulation, actor, step, target);
        return;
    }
    if (step->to.blocks != 1 || step->to.length != step->from.length)
        memory_fault(simulation->memory, "malformed: the shapes of a sum differ");
    for (int64_t i = 0; i < step->to.length; i++) {
        uint32_t sum = 0;
        for (int64_t block = 0; block < step->from.blocks; block++)
            sum += memory_read(simulation->memory, actor, view_block(step->from, block), i);
        memory_write(simulation->memory, actor, target, step->to, i, sum);
    }
}

static void gather_rows(Simulation *simulation, Actor actor, const Step *step)
{
    const Plan *plan = plan_of(simulation, actor.thread);
    if (plan->table->len > plan->buffers[BUFFER_TABLE].length)
        memory_fault(simulation->memory, "malformed: the table outgrows its buffer");
    for (int64_t i = 0; i < step->to.length; i++) {
        const int *rows =
            &g_array_index(plan->table, int, step->entry + i / step->width * step->terms);
        uint32_t sum = 0;
        for (int term = 0; term < step->terms; term++)
            sum += memory_read(simulation->memory, actor, step->from,
                               rows[term] * step->width + i % step->width);
        memory_write(simulation->memory, actor, plan->rank, step->to, i, sum);
    }
}

/* In elements, of the transfer that `rank` has reached. */
static int64_t uneven_part(const Simulation *simulation, int rank, int part, int peer)
{
    const Step *step = next_step(simulation, simulation->arrived[rank]);
    const int *parts = &g_array_index(simulation->set->plans[rank]->table, int, step->entry);
    return parts[part * simulation->set->ranks + peer] * step->width;
}

static void send_unevenly(Simulation *simulation, const Actor *actors, int from, int to)
{
    int64_t count = uneven_part(simulation, from, SENT_COUNTS, to);
    if (count != uneven_part(simulation, to, RECEIVED_COUNTS, from))
        memory_fault(simulation->memory, "unmatched: the rows from rank %d to %d", from, to);
    for (int64_t i = 0; i < count; i++)
        memory_write(simulation->memory, actors[to], to,
                     next_step(simulation, actors[to].thread)->to,
                     uneven_part(simulation, to, RECEIVED_STARTS, from) + i,
                     memory_read(simulation->memory, actors[from],
                                 next_step(simulation, actors[from].thread)->from,
                                 uneven_part(simulation, from, SENT_STARTS, to) + i));
}

static void make_uneven_transfer(Simulation *simulation)
{
    int ranks = simulation->set->ranks;
    g_autofree Actor *actors = g_new0(Actor, (size_t)ranks);
    for (int rank = 0; rank < ranks; rank++)
        actors[rank] = tick(simulation, simulation->arrived[rank]);
    for (int pair = 0; pair < ranks * ranks; pair++)
        send_unevenly(simulation, actors, pair / ranks, pair % ranks);
}

static bool transfers_match(const Simulation *simulation, int rank)
{
    int ranks = simulation->set->ranks;
    const Step *step = next_step(simulation, simulation->arrived[rank]);
    const Step *first = next_step(simulation, simulation->arrived[0]);
    if (step->transfer != first->transfer || step->from.length != first->from.length ||
        step->to.length != step->from.length || !view_is_dense(step->from) ||
        (!view_is_dense(step->to) && step->transfer != TRANSFER_ALL_GATHER) ||
        step->from.blocks != transfer_blocks_sent(step->transfer, ranks) ||
        step->to.blocks != transfer_blocks_received(step->transfer, ranks))
        return false;
    if (step->transfer != TRANSFER_EXCHANGE)
        return step->peer == first->peer;
    const Step *other = next_step(simulation, simulation->arrived[step->peer]);
    return other->source == rank && other->to.offset == step->lands &&
           other->to.buffer == step->to.buffer;
}

/* Element `i` of what `rank` receives, given what every rank sent. */
static uint32_t received(const Simulation *simulation, const Step *step, uint32_t *const *sent,
                         int rank, int64_t i)
{
    int64_t length = step->to.length;
    int64_t position = (step->from.blocks > 1 ? rank * length : 0) + i % length;
    if (step->transfer == TRANSFER_BROADCAST || step->transfer == TRANSFER_EXCHANGE)
        return sent[step->transfer == TRANSFER_BROADCAST ? step->peer : step->source][i];
    if (!transfer_sums(step->transfer))
        return sent[i / length][position];
    uint32_t sum = 0;
    for (int sender = 0; sender < simulation->set->ranks; sender++)
        sum += sent[sender][position];
    return sum;
}

/* It orders nothing between ranks: a library need not, as a broadcast's root shows. */
static void make_transfer(Simulation *simulation)
{
    int ranks = simulation->set->ranks;
    g_autoptr(GPtrArray) sent = g_ptr_array_new_with_free_func(g_free);
    for (int rank = 0; rank < ranks; rank++) {
        if (!transfers_match(simulation, rank)) {
            memory_fault(simulation->memory, "unmatched: transfer %d of rank %d",
                         simulation->transfers_done, rank);
            return;
        }
        Actor actor = tick(simulation, simulation->arrived[rank]);
        const Step *step = next_step(simulation, actor.thread);
        bool sends = step->transfer != TRANSFER_BROADCAST || step->peer == rank;
        uint32_t *values = g_new(uint32_t, (size_t)(step->from.blocks * step->from.length));
        for (int64_t i = 0; sends && i < step->from.blocks * step->from.length; i++)
            values[i] = memory_read(simulation->memory, actor, step->from, i);
        g_ptr_array_add(sent, values);
    }
    for (int rank = 0; rank < ranks; rank++) {
        Thread *thread = &simulation->threads[simulation->arrived[rank]];
        Actor actor = {simulation->arrived[rank], thread->clock};
        const Step *step = next_step(simulation, actor.thread);
        bool receives =
            step->transfer != (step->peer == rank ? TRANSFER_BROADCAST : TRANSFER_REDUCE);
        for (int64_t i = 0; receives && i < step->to.blocks * step->to.length; i++)
            memory_write(simulation->memory, actor, rank, step->to, i,
                         received(simulation, step, (uint32_t **)sent->pdata, rank, i));
    }
}

static void end_transfer(Simulation *simulation)
{
    bool is_uneven = next_step(simulation, simulation->arrived[0])->transfer == TRANSFER_UNEVEN;
    if (!simulation->merged)
        (is_uneven ? make_uneven_transfer : make_transfer)(simulation);
    for (int rank = 0; rank < simulation->set->ranks; rank++)
        simulation->arrived[rank] = -1;
    simulation->arrivals = 0;
    simulation->transfers_done++;
}

static bool join_transfer(Simulation *simulation, int thread)
{
    int number = simulation->threads[thread].transfers_seen;
    int *arrived = &simulation->arrived[thread / QUEUE_COUNT];
    if (number == simulation->transfers_done && *arrived < 0) {
        *arrived = thread;
        if (++simulation->arrivals == simulation->set->ranks)
            end_transfer(simulation);
    }
    return number < simulation->transfers_done;
}

/* False if the step must wait. */
static bool run_step(Simulation *simulation, int thread, const Step *step)
{
    int rank = thread / QUEUE_COUNT;
    int iteration = simulation->threads[thread].iteration;
    int target = step->kind == STEP_PUSH || step->kind == STEP_SIGNAL ? step->peer : rank;
    if (step->kind == STEP_TRANSFER)
        return join_transfer(simulation, thread);
    if (step->kind == STEP_WAIT || step->kind == STEP_AWAIT)
        return pass_mark(simulation, thread, mark_of(simulation, rank, iteration, step));

    Actor actor = tick(simulation, thread);
    if (step->kind == STEP_RECORD || step->kind == STEP_SIGNAL)
        leave_mark(simulation, actor, mark_of(simulation, target, iteration, step));
    else if (step->kind == STEP_GEMM && !simulation->merged)
        multiply(simulation, actor, step);
    else if (step->kind == STEP_GATHER && !simulation->merged)
        gather_rows(simulation, actor, step);
    else if (!simulation->merged)
        add_blocks(simulation, actor, step, target);
    return true;
}

/* Runs the thread until it must wait. True if it got anywhere. */
static bool advance(Simulation *simulation, int index)
{
    Thread *thread = &simulation->threads[index];
    int queue = index % QUEUE_COUNT;
    int steps = (int)plan_of(simulation, index)->steps->len;
    bool hosts = queue == QUEUE_MAIN && !simulation->merged;
    bool moved = false;
    for (; thread->iteration < ITERATIONS; thread->next++, moved = true) {
        if (thread->next < 0) {
            if (hosts)
                memory_begin_iteration(simulation->memory, tick(simulation, index),
                                       thread->iteration);
        } else if (thread->next == steps) {
            if (hosts)
                memory_end_iteration(simulation->memory, tick(simulation, index),
                                     thread->iteration);
            thread->iteration++;
            thread->next = -2;
        } else {
            const Step *step = next_step(simulation, index);
            if ((simulation->merged || queue == step->queue) && !run_step(simulation, index, step))
                break;
            thread->transfers_seen += step->kind == STEP_TRANSFER;
        }
    }
    return moved;
}

static void count_waits(Simulation *simulation, int rank)
{
    const Plan *plan = simulation->set->plans[rank];
    simulation->marks[rank] = g_new0(Mark, (size_t)(ITERATIONS * (plan->events + plan->flags)));
    for (guint i = 0; i < plan->steps->len; i++) {
        const Step *step = plan_step(plan, i);
        for (int iteration = 0; iteration < ITERATIONS; iteration++)
            if (step->kind == STEP_WAIT || step->kind == STEP_AWAIT)
                mark_of(simulation, rank, iteration, step)->waits_left++;
    }
}

static void check_end_of_rank(Simulation *simulation, int rank)
{
    const Thread *main_thread = &simulation->threads[(size_t)rank * QUEUE_COUNT];
    for (int index = rank * QUEUE_COUNT; index < (rank + 1) * QUEUE_COUNT; index++) {
        const Thread *thread = &simulation->threads[index];
        if (thread->iteration < ITERATIONS)
            memory_fault(simulation->memory, "deadlock%s: rank %d at step %d (%s)",
                         simulation->merged ? " on one queue" : "", rank, thread->next,
                         step_name(next_step(simulation, index)));
    }
    for (int index = rank * QUEUE_COUNT; index < (rank + 1) * QUEUE_COUNT; index++)
        if (main_thread->clock[index] < simulation->threads[index].clock[index])
            memory_fault(simulation->memory, "race: queue %d of rank %d outlives the iteration",
                         index % QUEUE_COUNT, rank);
}

static char *end_simulation(Simulation *simulation)
{
    for (int rank = 0; rank < simulation->set->ranks; rank++) {
        check_end_of_rank(simulation, rank);
        const Plan *plan = simulation->set->plans[rank];
        for (int i = 0; i < ITERATIONS * (plan->events + plan->flags); i++)
            g_free(simulation->marks[rank][i].clock);
        g_free(simulation->marks[rank]);
    }
    for (int i = 0; i < simulation->thread_count; i++)
        g_free(simulation->threads[i].clock);
    g_free(simulation->threads);
    g_free(simulation->marks);
    g_free(simulation->arrived);
    return memory_close(simulation->memory);
}

static char *simulate(const PlanSet *set, bool merged)
{
    int count = set->ranks * QUEUE_COUNT;
    Simulation simulation = {
        .set = set,
        .merged = merged,
        .thread_count = count,
        .threads = g_new0(Thread, (size_t)count),
        .memory = memory_new(set),
        .marks = g_new0(Mark *, (size_t)set->ranks),
        .arrived = g_new0(int, (size_t)set->ranks),
    };
    for (int i = 0; i < count; i++)
        simulation.threads[i] = (Thread){
            .iteration = merged && i % QUEUE_COUNT != QUEUE_MAIN ? ITERATIONS : 0,
            .next = -1,
            .clock = g_new0(Time, (size_t)count),
        };
    for (int rank = 0; rank < set->ranks; rank++) {
        simulation.arrived[rank] = -1;
        count_waits(&simulation, rank);
    }
    for (bool moved = true; moved && !memory_has_fault(simulation.memory);) {
        moved = false;
        for (int i = 0; i < count; i++)
            moved |= advance(&simulation, i);
    }
    return end_simulation(&simulation);
}

static bool same_layout(const Plan *a, const Plan *b)
{
    for (BufferId buffer = 0; buffer < BUFFER_COUNT; buffer++)
        if (plan_buffer_bytes(a, buffer) != plan_buffer_bytes(b, buffer))
            return false;
    return a->flags == b->flags;
}

char *plan_set_check(const PlanSet *set)
{
    for (int rank = 1; rank < set->ranks; rank++)
        if (!same_layout(set->plans[rank], set->plans[0]))
            return g_strdup_printf("malformed: rank %d has buffers of other sizes", rank);
    char *fault = simulate(set, false);
    return fault ? fault : simulate(set, true);
}

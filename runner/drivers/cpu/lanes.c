#include "runner/drivers/cpu/lanes.h"

#include "runner/drivers/clock.h"
#include "runner/drivers/cpu/thread_pool.h"

#include <string.h>

/* How many of each lane's tasks come before some point. */
typedef struct {
    guint tasks[LANE_COUNT];
} Position;

typedef struct {
    Task task;
    guint after; /* this many of the other lane's */
    Span *span;
} Entry;

struct Lanes {
    ThreadPool *pool;
    bool one_queue;
    GArray *entries[LANE_COUNT]; /* Entry; they keep their room from one iteration to the next */
    Position queues[QUEUE_COUNT];
    Position *events;
    Span *spans;
    Span *open_span;

    GMutex lock; /* guards the rest while both lanes run */
    GCond advanced;
    Position done;
    GError *failure;
};

Lanes *lanes_new(GError **error)
{
    ThreadPool *pool = thread_pool_new(LANE_COUNT, error);
    if (!pool)
        return NULL;
    Lanes *lanes = g_new0(Lanes, 1);
    lanes->pool = pool;
    lanes->one_queue = true;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        lanes->entries[lane] = g_array_new(false, false, sizeof(Entry));
    g_mutex_init(&lanes->lock);
    g_cond_init(&lanes->advanced);
    return lanes;
}

void lanes_free(Lanes *lanes)
{
    if (!lanes)
        return;
    thread_pool_free(lanes->pool);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        g_array_unref(lanes->entries[lane]);
    g_free(lanes->events);
    g_free(lanes->spans);
    g_cond_clear(&lanes->advanced);
    g_mutex_clear(&lanes->lock);
    g_free(lanes);
}

void lanes_reserve(Lanes *lanes, const Reservation *reservation)
{
    lanes->one_queue = reservation->one_queue;
    lanes->events = g_renew(Position, lanes->events, (size_t)reservation->events);
    lanes->spans = g_renew(Span, lanes->spans, (size_t)reservation->spans);
}

static bool run_task(const Task *task, Span *span, GError **error)
{
    if (!span)
        return task->run(task, error);
    span->start = clock_now();
    bool ok = task->run(task, error);
    span->end = clock_now();
    return ok;
}

bool lanes_submit(Lanes *lanes, LaneId lane, int queue, const Task *task, GError **error)
{
    if (lanes->one_queue)
        return run_task(task, lanes->open_span, error);
    Position *position = &lanes->queues[queue];
    Entry entry = {*task, position->tasks[LANE_COUNT - 1 - lane], lanes->open_span};
    g_array_append_val(lanes->entries[lane], entry);
    position->tasks[lane] = lanes->entries[lane]->len;
    return true;
}

void lanes_record(Lanes *lanes, int queue, int event)
{
    lanes->events[event] = lanes->queues[queue];
}

void lanes_wait(Lanes *lanes, int queue, int event)
{
    guint *tasks = lanes->queues[queue].tasks;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        tasks[lane] = MAX(tasks[lane], lanes->events[event].tasks[lane]);
}

/* False once either lane has failed. */
static bool await_turn(Lanes *lanes, int lane, const Entry *entry)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lanes->lock);
    while (!lanes->failure && lanes->done.tasks[LANE_COUNT - 1 - lane] < entry->after)
        g_cond_wait(&lanes->advanced, &lanes->lock);
    return !lanes->failure;
}

static void run_lane(int lane, void *data)
{
    Lanes *lanes = data;
    for (guint i = 0; i < lanes->entries[lane]->len; i++) {
        const Entry *entry = &g_array_index(lanes->entries[lane], Entry, i);
        if (!await_turn(lanes, lane, entry))
            return;
        g_autoptr(GError) error = NULL;
        bool ok = run_task(&entry->task, entry->span, &error);

        g_mutex_lock(&lanes->lock);
        lanes->done.tasks[lane]++;
        if (!ok && !lanes->failure)
            lanes->failure = g_steal_pointer(&error);
        g_mutex_unlock(&lanes->lock);
        g_cond_signal(&lanes->advanced);
    }
}

bool lanes_finish(Lanes *lanes, GError **error)
{
    if (lanes->one_queue)
        return true;
    thread_pool_run(lanes->pool, LANE_COUNT, run_lane, lanes);

    for (int lane = 0; lane < LANE_COUNT; lane++)
        g_array_set_size(lanes->entries[lane], 0);
    memset(lanes->queues, 0, sizeof lanes->queues);
    lanes->done = (Position){0};
    if (!lanes->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&lanes->failure));
    return false;
}

void lanes_begin_span(Lanes *lanes, int64_t span)
{
    lanes->open_span = &lanes->spans[span];
    lanes->open_span->start = lanes->open_span->end = clock_now();
}

void lanes_end_span(Lanes *lanes)
{
    lanes->open_span = NULL;
}

Span lanes_read_span(const Lanes *lanes, int64_t span)
{
    int64_t origin = lanes->spans[0].start;
    return (Span){lanes->spans[span].start - origin, lanes->spans[span].end - origin};
}

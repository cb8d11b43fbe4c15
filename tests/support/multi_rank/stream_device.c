#include "runner/drivers/clock.h"
#include "runner/drivers/cpu/elements.h"
#include "runner/drivers/cpu/multiplier.h"
#include "tests/support/multi_rank/stand_ins.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The point in a queue after `count` items. */
typedef struct {
    int queue;
    int64_t count;
} Ticket;

typedef struct {
    enum { ITEM_WORK, ITEM_RECORD, ITEM_WAIT, ITEM_STOP } kind;
    int queue;
    int event;
    bool in_turn;
    Ticket after;
    HostCall function;
    int64_t data[24];
} Item;

struct Graph {
    GArray *items;
};

typedef struct {
    GThread *thread;
    GAsyncQueue *items;
    int64_t given;
    int64_t done;
} Stream;

static struct {
    Device base;
    Stream streams[QUEUE_COUNT];
    GMutex lock;
    GCond advanced;
    GError *failure;
    GMutex multiplier_lock;
    Multiplier *multiplier;
    Reservation reserved;
    Ticket *events;
    Span *spans;
    Ticket last_in_turn;
    Graph *capture;
    int memory_file;
} gpu;

static DeviceClass class;

static void await_ticket(Ticket ticket)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gpu.lock);
    while (gpu.streams[ticket.queue].done < ticket.count)
        g_cond_wait(&gpu.advanced, &gpu.lock);
}

static Ticket end_of(int queue)
{
    return (Ticket){queue, gpu.streams[queue].given};
}

static void *serve(void *data)
{
    Stream *stream = data;
    for (;;) {
        g_autofree Item *item = g_async_queue_pop(stream->items);
        if (item->kind == ITEM_STOP)
            return NULL;
        await_ticket(item->after);
        g_autoptr(GError) error = NULL;
        if (item->function) {
            delay_at_random();
            item->function(item->data, &error);
        }
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gpu.lock);
        if (!gpu.failure)
            gpu.failure = g_steal_pointer(&error);
        stream->done++;
        g_cond_broadcast(&gpu.advanced);
    }
}

static bool submit(Item item)
{
    if (gpu.capture) {
        g_array_append_val(gpu.capture->items, item);
        return true;
    }
    g_assert_true(item.queue == QUEUE_MAIN || !gpu.reserved.one_queue || item.kind == ITEM_STOP);
    if (item.kind == ITEM_RECORD || item.kind == ITEM_WAIT)
        g_assert_cmpint(item.event, <, gpu.reserved.events);
    if (item.kind == ITEM_RECORD)
        gpu.events[item.event] = end_of(item.queue);
    if (item.kind == ITEM_WAIT)
        item.after = gpu.events[item.event];
    gpu.streams[item.queue].given++;
    if (item.in_turn) {
        item.after = gpu.last_in_turn;
        gpu.last_in_turn = end_of(item.queue);
    }
    g_async_queue_push(gpu.streams[item.queue].items, g_memdup2(&item, sizeof item));
    return true;
}

void stream_enqueue(Device *device G_GNUC_UNUSED, int queue, bool in_turn, HostCall function,
                    const void *data, size_t size)
{
    Item item = {.queue = queue, .in_turn = in_turn, .function = function};
    g_assert_cmpuint(size, <=, sizeof item.data);
    memcpy(item.data, data, size);
    submit(item);
}

int stream_memory_file(const Device *device G_GNUC_UNUSED)
{
    return gpu.memory_file;
}

static Device *open_streams(const Placement *placement, bool share_gpu G_GNUC_UNUSED,
                            GError **error)
{
    gpu.base.class = &class;
    gpu.base.sharers = placement->local_size;
    gpu.multiplier = multiplier_new(1, error);
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        gpu.streams[queue].items = g_async_queue_new();
        gpu.streams[queue].thread = g_thread_new("stream", serve, &gpu.streams[queue]);
    }
    return gpu.multiplier ? &gpu.base : NULL;
}

static void close_streams(Device *device G_GNUC_UNUSED)
{
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        submit((Item){.kind = ITEM_STOP, .queue = queue});
        g_thread_join(gpu.streams[queue].thread);
        g_async_queue_unref(gpu.streams[queue].items);
    }
    multiplier_free(gpu.multiplier);
    g_free(gpu.events);
    g_free(gpu.spans);
}

static void *allocate(Device *device, size_t bytes, GError **error G_GNUC_UNUSED)
{
    g_string_append(journal, device->registrable ? " allocate_registrable" : " allocate");
    gpu.memory_file = memfd_create("arena", MFD_CLOEXEC);
    g_assert_cmpint(ftruncate(gpu.memory_file, (off_t)bytes), ==, 0);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, gpu.memory_file, 0);
    g_assert_true(memory != MAP_FAILED);
    return memory;
}

static void release(Device *device G_GNUC_UNUSED, void *memory, size_t bytes)
{
    munmap(memory, bytes);
    close(gpu.memory_file);
}

static bool reserve(Device *device G_GNUC_UNUSED, const Reservation *reservation,
                    GError **error G_GNUC_UNUSED)
{
    gpu.reserved = *reservation;
    gpu.events = g_renew(Ticket, gpu.events, (size_t)reservation->events);
    gpu.spans = g_renew(Span, gpu.spans, (size_t)reservation->spans);
    return true;
}

static bool prepare_gemm(Device *device G_GNUC_UNUSED, Gemm *gemm, bool tune,
                         GError **error G_GNUC_UNUSED)
{
    gemm->choice = tune ? intern("the only candidate") : NULL;
    return true;
}

static bool run_gemm(void *data, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&gpu.multiplier_lock);
    multiplier_run(gpu.multiplier, data);
    return true;
}

static bool enqueue_gemm(Device *device, int queue, const Gemm *gemm, GError **error G_GNUC_UNUSED)
{
    stream_enqueue(device, queue, false, run_gemm, gemm, sizeof *gemm);
    return true;
}

static bool run_sum(void *data, GError **error G_GNUC_UNUSED)
{
    elements_sum(data);
    return true;
}

static bool enqueue_sum(Device *device, int queue, const Sum *sum, GError **error G_GNUC_UNUSED)
{
    stream_enqueue(device, queue, false, run_sum, sum, sizeof *sum);
    return true;
}

static bool run_copy(void *data, GError **error G_GNUC_UNUSED)
{
    const Copy *copy = data;
    for (size_t row = 0; row < copy->rows; row++)
        memcpy((char *)copy->to + row * copy->to_step,
               (const char *)copy->from + row * copy->from_step, copy->bytes);
    return true;
}

static bool enqueue_copy(Device *device, int queue, const Copy *copy, GError **error G_GNUC_UNUSED)
{
    Copy own = *copy;
    stream_enqueue(device, queue, false, run_copy, &own, sizeof own);
    return true;
}

static bool record(Device *device G_GNUC_UNUSED, int queue, int event, GError **error G_GNUC_UNUSED)
{
    return submit((Item){.kind = ITEM_RECORD, .queue = queue, .event = event});
}

static bool wait_for(Device *device G_GNUC_UNUSED, int queue, int event,
                     GError **error G_GNUC_UNUSED)
{
    return submit((Item){.kind = ITEM_WAIT, .queue = queue, .event = event});
}

static bool call(Device *device G_GNUC_UNUSED, int queue, HostCall function, void *data,
                 GError **error)
{
    await_ticket(end_of(queue));
    return function(data, error);
}

static bool finish(Device *device G_GNUC_UNUSED, GError **error)
{
    await_ticket(end_of(QUEUE_MAIN));
    if (!gpu.failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&gpu.failure));
    return false;
}

static bool note_time(void *data, GError **error G_GNUC_UNUSED)
{
    **(int64_t **)data = clock_now();
    return true;
}

static bool begin_span(Device *device, int queue, int64_t span, GError **error G_GNUC_UNUSED)
{
    g_assert_cmpint(span, <, gpu.reserved.spans);
    int64_t *time = &gpu.spans[span].start;
    stream_enqueue(device, queue, false, note_time, &time, sizeof time);
    return true;
}

static bool end_span(Device *device, int queue, int64_t span, GError **error G_GNUC_UNUSED)
{
    int64_t *time = &gpu.spans[span].end;
    stream_enqueue(device, queue, false, note_time, &time, sizeof time);
    return true;
}

static bool read_span(Device *device G_GNUC_UNUSED, int64_t span, Span *times,
                      GError **error G_GNUC_UNUSED)
{
    *times = (Span){gpu.spans[span].start - gpu.spans[0].start,
                    gpu.spans[span].end - gpu.spans[0].start};
    return true;
}

static bool flush_cache(Device *device G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_string_append(journal, " flush");
    return true;
}

static bool begin_capture(Device *device G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    gpu.capture = g_new(Graph, 1);
    gpu.capture->items = g_array_new(false, false, sizeof(Item));
    return true;
}

static Graph *end_capture(Device *device G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return g_steal_pointer(&gpu.capture);
}

static bool launch_graph(Device *device G_GNUC_UNUSED, Graph *graph, GError **error G_GNUC_UNUSED)
{
    g_string_append(journal, " launch");
    for (guint i = 0; i < graph->items->len; i++)
        submit(g_array_index(graph->items, Item, i));
    return true;
}

static void free_graph(Device *device G_GNUC_UNUSED, Graph *graph)
{
    g_array_unref(graph->items);
    g_free(graph);
}

static void note_work(Device *device G_GNUC_UNUSED, double flops, double seconds G_GNUC_UNUSED)
{
    g_string_append_printf(journal, " flops=%.0f", flops);
}

static double rest(Device *device G_GNUC_UNUSED, const Gemm *next G_GNUC_UNUSED)
{
    g_string_append(journal, " rest");
    return 0;
}

static void push_range(Device *device G_GNUC_UNUSED, const char *name)
{
    g_string_append_printf(journal, " (%.*s", (int)strcspn(name, " "), name);
}

static void pop_range(Device *device G_GNUC_UNUSED)
{
    g_string_append(journal, " )");
}

static bool set_profiling(Device *device G_GNUC_UNUSED, bool on, GError **error G_GNUC_UNUSED)
{
    g_string_append(journal, on ? " profiler_on" : " profiler_off");
    return true;
}

const DeviceClass *stream_device(bool profiled)
{
    gpu.base.profiled = profiled;
    class = (DeviceClass){
        .name = "cuda",
        .host_memory = true,
        .event_timer = true,
        .open = open_streams,
        .close = close_streams,
        .free_bytes = cpu_device.free_bytes,
        .allocate = allocate,
        .release = release,
        .fill = cpu_device.fill,
        .set_bytes = cpu_device.set_bytes,
        .read = cpu_device.read,
        .compare = cpu_device.compare,
        .reserve = reserve,
        .prepare_gemm = prepare_gemm,
        .can_tune = true,
        .gemm = enqueue_gemm,
        .sum = enqueue_sum,
        .copy = enqueue_copy,
        .record = record,
        .wait = wait_for,
        .call = call,
        .finish = finish,
        .begin_span = begin_span,
        .end_span = end_span,
        .read_span = read_span,
        .flush_cache = flush_cache,
        .begin_capture = begin_capture,
        .end_capture = end_capture,
        .launch_graph = launch_graph,
        .free_graph = free_graph,
        .note_work = note_work,
        .rest = rest,
        .push_range = push_range,
        .pop_range = pop_range,
        .set_profiling = set_profiling,
    };
    return &class;
}

/* Streams, the events that order and time them, and graphs. */
#include "runner/drivers/cuda/cuda_device.h"

#include "runner/drivers/clock.h"

#include <math.h>

#define DRAIN_SECONDS 1.0

#define event_at(events, index) g_array_index(events, cudaEvent_t, index)

static void destroy_event(void *event)
{
    cudaEventDestroy(*(cudaEvent_t *)event);
}

static GArray *events_new(void)
{
    GArray *events = g_array_new(false, false, sizeof(cudaEvent_t));
    g_array_set_clear_func(events, destroy_event);
    return events;
}

bool cuda_open_queues(CudaDevice *cuda, GError **error)
{
    cuda->events = events_new();
    cuda->span_events = events_new();

    int lowest = 0;
    int highest = 0;
    cudaError_t status = cudaDeviceGetStreamPriorityRange(&lowest, &highest);
    for (int queue = 0; status == cudaSuccess && queue < QUEUE_COUNT; queue++)
        status = cudaStreamCreateWithPriority(&cuda->streams[queue], cudaStreamNonBlocking,
                                              queue == QUEUE_URGENT ? highest : lowest);
    return cuda_check(status, "create a CUDA stream", error);
}

void cuda_close_queues(CudaDevice *cuda)
{
    g_clear_pointer(&cuda->events, g_array_unref);
    g_clear_pointer(&cuda->span_events, g_array_unref);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        g_clear_pointer(&cuda->streams[queue], cudaStreamDestroy);
}

bool cuda_queues_drain(const CudaDevice *cuda)
{
    int64_t start = clock_now();
    for (int queue = 0; queue < QUEUE_COUNT && cuda->streams[queue]; queue++) {
        while (cudaStreamQuery(cuda->streams[queue]) == cudaErrorNotReady) {
            cudaGetLastError();
            if (clock_seconds_since(start) > DRAIN_SECONDS)
                return false;
            g_usleep(100);
        }
    }
    return true;
}

static bool grow_events(GArray *events, int64_t count, unsigned flags, GError **error)
{
    while (events->len < count) {
        cudaEvent_t event = NULL;
        if (!cuda_check(cudaEventCreateWithFlags(&event, flags), "create a CUDA event", error))
            return false;
        g_array_append_val(events, event);
    }
    return true;
}

bool cuda_reserve(Device *device, const Reservation *reservation, GError **error)
{
    CudaDevice *cuda = cuda_of(device);
    return grow_events(cuda->events, reservation->events, cudaEventDisableTiming, error) &&
           grow_events(cuda->span_events, 2 * reservation->spans, cudaEventDefault, error);
}

static bool record(Device *device, int queue, cudaEvent_t event, GError **error)
{
    return cuda_check(cudaEventRecord(event, cuda_of(device)->streams[queue]),
                      "record a CUDA event", error);
}

bool cuda_record(Device *device, int queue, int event, GError **error)
{
    return record(device, queue, event_at(cuda_of(device)->events, event), error);
}

bool cuda_wait(Device *device, int queue, int event, GError **error)
{
    CudaDevice *cuda = cuda_of(device);
    return cuda_check(cudaStreamWaitEvent(cuda->streams[queue], event_at(cuda->events, event),
                                          cudaEventWaitDefault),
                      "wait for a CUDA event", error);
}

static bool synchronise(Device *device, int queue, GError **error)
{
    return cuda_check(cudaStreamSynchronize(cuda_of(device)->streams[queue]),
                      "finish the GPU's work", error);
}

/* Not cudaLaunchHostFunc: a CUDA-aware MPI calls CUDA, which a host function must not. */
bool cuda_call(Device *device, int queue, HostCall function, void *data, GError **error)
{
    return synchronise(device, queue, error) && function(data, error);
}

bool cuda_finish(Device *device, GError **error)
{
    return synchronise(device, QUEUE_MAIN, error);
}

bool cuda_begin_span(Device *device, int queue, int64_t span, GError **error)
{
    return record(device, queue, event_at(cuda_of(device)->span_events, 2 * span), error);
}

bool cuda_end_span(Device *device, int queue, int64_t span, GError **error)
{
    return record(device, queue, event_at(cuda_of(device)->span_events, 2 * span + 1), error);
}

static bool elapsed(const GArray *events, int64_t from, int64_t to, int64_t *nanoseconds,
                    GError **error)
{
    float milliseconds = 0;
    cudaError_t status =
        cudaEventElapsedTime(&milliseconds, event_at(events, from), event_at(events, to));
    *nanoseconds = llround((double)milliseconds * 1e6);
    return cuda_check(status, "read the time between CUDA events", error);
}

/* The length is read by itself, since a float far from the origin would round it. */
bool cuda_read_span(Device *device, int64_t span, Span *times, GError **error)
{
    const GArray *events = cuda_of(device)->span_events;
    int64_t length = 0;
    if (!elapsed(events, 0, 2 * span, &times->start, error) ||
        !elapsed(events, 2 * span, 2 * span + 1, &length, error))
        return false;
    times->end = times->start + length;
    return true;
}

void *cuda_native_queue(Device *device, int queue)
{
    return cuda_of(device)->streams[queue];
}

/* Local to this thread, because NCCL's and MPI's own threads may call CUDA meanwhile. */
bool cuda_begin_capture(Device *device, GError **error)
{
    cuda_of(device)->capturing = true;
    return cuda_check(cudaStreamBeginCapture(cuda_of(device)->streams[QUEUE_MAIN],
                                             cudaStreamCaptureModeThreadLocal),
                      "start capturing a CUDA graph", error);
}

Graph *cuda_end_capture(Device *device, GError **error)
{
    cudaGraph_t captured = NULL;
    cuda_of(device)->capturing = false;
    if (!cuda_check(cudaStreamEndCapture(cuda_of(device)->streams[QUEUE_MAIN], &captured),
                    "capture a CUDA graph", error))
        return NULL;

    /* Without the flag, QUEUE_URGENT's kernels would lose their priority. */
    cudaGraphExec_t graph = NULL;
    cudaError_t status =
        cudaGraphInstantiateWithFlags(&graph, captured, cudaGraphInstantiateFlagUseNodePriority);
    cudaGraphDestroy(captured);
    return cuda_check(status, "instantiate a CUDA graph", error) ? (Graph *)graph : NULL;
}

bool cuda_launch_graph(Device *device, Graph *graph, GError **error)
{
    return cuda_check(cudaGraphLaunch((cudaGraphExec_t)graph, cuda_of(device)->streams[QUEUE_MAIN]),
                      "launch a CUDA graph", error);
}

void cuda_free_graph(Device *device G_GNUC_UNUSED, Graph *graph)
{
    cudaGraphExecDestroy((cudaGraphExec_t)graph);
}

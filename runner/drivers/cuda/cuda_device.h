/* The CUDA device's state, and the parts of its DeviceClass that live outside cuda_device.c.
 *
 * Every queue is a non-blocking stream. Nothing uses the default stream, so nothing synchronises
 * with it. Set-up and validation use QUEUE_MAIN's. */
#pragma once

#include "runner/drivers/cuda/cublaslt.h"
#include "runner/drivers/cuda/heat.h"
#include "runner/drivers/cuda/kernels.h"
#include "runner/drivers/cuda/status.h"
#include "runner/drivers/device.h"

/* For each queue's GEMMs. cuBLAS recommends this much for Hopper and Blackwell. */
#define WORKSPACE_BYTES ((size_t)32 << 20)

typedef struct {
    Device base;
    struct cudaDeviceProp properties;

    cudaStream_t streams[QUEUE_COUNT];
    GArray *events;      /* cudaEvent_t, without timing */
    GArray *span_events; /* cudaEvent_t: each span's beginning, then its end */

    void *workspaces;
    MismatchCount *tally;
    void *flush_buffer;
    ncclResult_t (*release_arena)(void *memory); /* if NCCL allocated it */
    bool arena_abandoned; /* peers of a failed job may still have it mapped */

    bool capturing;
    bool nccl_probed;
    unsigned nccl_lacks; /* the TransferKinds that NCCL_ALGO and NCCL_PROTO rule out, as bits */

    CublasLt lt;
    cublasLtHandle_t lt_handle;
    GHashTable *matmuls;

    Heat heat;
    Element last_multiplied; /* the type that note_work()'s operations were in */
    double rested_seconds;
} CudaDevice;

static inline CudaDevice *cuda_of(Device *device)
{
    return (CudaDevice *)device;
}

/* queues.c */
bool cuda_open_queues(CudaDevice *cuda, GError **error);
void cuda_close_queues(CudaDevice *cuda);

/* False if a queue is stuck, as it is behind a peer that failed: then freeing would never return.
 */
bool cuda_queues_drain(const CudaDevice *cuda);

bool cuda_reserve(Device *device, const Reservation *reservation, GError **error);
bool cuda_record(Device *device, int queue, int event, GError **error);
bool cuda_wait(Device *device, int queue, int event, GError **error);
bool cuda_call(Device *device, int queue, HostCall function, void *data, GError **error);
bool cuda_finish(Device *device, GError **error);
bool cuda_begin_span(Device *device, int queue, int64_t span, GError **error);
bool cuda_end_span(Device *device, int queue, int64_t span, GError **error);
bool cuda_read_span(Device *device, int64_t span, Span *times, GError **error);
void *cuda_native_queue(Device *device, int queue);
bool cuda_begin_capture(Device *device, GError **error);
Graph *cuda_end_capture(Device *device, GError **error);
bool cuda_launch_graph(Device *device, Graph *graph, GError **error);
void cuda_free_graph(Device *device, Graph *graph);

/* memory.c */
bool cuda_free_bytes(Device *device, int64_t *bytes, GError **error);
void *cuda_allocate(Device *device, size_t bytes, GError **error);
void cuda_release(Device *device, void *memory, size_t bytes);
bool cuda_fill(Device *device, void *to, Element element, const Pattern *pattern, GError **error);
bool cuda_set_bytes(Device *device, void *to, int byte, size_t bytes, GError **error);
bool cuda_write(Device *device, void *to, const void *host, size_t bytes, GError **error);
bool cuda_read(Device *device, void *host, const void *from, size_t bytes, GError **error);
bool cuda_compare(Device *device, const ElementCheck *comparison, Mismatches *mismatches,
                  GError **error);
bool cuda_sum(Device *device, int queue, const Sum *sum, GError **error);
bool cuda_gather(Device *device, int queue, const Gather *gather, GError **error);
bool cuda_copy(Device *device, int queue, const Copy *copy, GError **error);
bool cuda_flush_cache(Device *device, GError **error);

/* gemm.c */
bool cuda_open_gemms(CudaDevice *cuda, GError **error);
void cuda_close_gemms(CudaDevice *cuda);
bool cuda_prepare_gemm(Device *device, Gemm *gemm, bool tune, GError **error);
const char *cuda_arithmetic_note(const Gemm *gemm);
bool cuda_gemm(Device *device, int queue, const Gemm *gemm, GError **error);

/* rest.c */
void cuda_note_work(Device *device, double flops, double seconds);
void cuda_cool_down(CudaDevice *cuda);
double cuda_rest(Device *device, const Gemm *next);

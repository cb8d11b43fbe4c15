/* The arena, and all that is done to it apart from GEMMs. */
#include "runner/drivers/cuda/cuda_device.h"
#include "runner/drivers/cuda/nccl_library.h"

#include <limits.h>

/* For each rank: NCCL allocates as it connects, and libraries as they load their kernels. */
#define HELD_BACK_BYTES ((int64_t)1 << 30)

/* CUDA packs smaller allocations into one block, all of which an IPC handle would expose. */
#define BLOCK_BYTES ((size_t)2 << 20)

bool cuda_free_bytes(Device *device, int64_t *bytes, GError **error)
{
    size_t free = 0;
    size_t total = 0;
    if (!cuda_check(cudaMemGetInfo(&free, &total), "read the GPU's free memory", error))
        return false;
    *bytes = MAX((int64_t)free - HELD_BACK_BYTES * device->sharers, 0);
    return true;
}

static bool allocate_plain(void **memory, size_t bytes, GError **error)
{
    cudaError_t status = cudaMalloc(memory, bytes);
    return cuda_check(status, "allocate GPU memory", error) ||
           (status == cudaErrorMemoryAllocation && as_unsupported(error));
}

/* Within a node, NCCL silently declines to register what cudaMalloc gave. */
static bool allocate_registrable(CudaDevice *cuda, void **memory, size_t bytes, GError **error)
{
    NcclRegistration nccl;
    if (!nccl_find_registration(&nccl))
        return allocate_plain(memory, bytes, error);
    if (!nccl_check(nccl.allocate(memory, bytes), "allocate GPU memory to register", error))
        return as_unsupported(error);
    cuda->release_arena = nccl.release;
    return true;
}

void *cuda_allocate(Device *device, size_t bytes, GError **error)
{
    size_t rounded = MAX((bytes + BLOCK_BYTES - 1) / BLOCK_BYTES, 1) * BLOCK_BYTES;
    void *memory = NULL;
    bool ok = device->registrable ? allocate_registrable(cuda_of(device), &memory, rounded, error)
                                  : allocate_plain(&memory, rounded, error);
    return ok ? memory : NULL;
}

void cuda_release(Device *device, void *memory, size_t bytes G_GNUC_UNUSED)
{
    CudaDevice *cuda = cuda_of(device);
    if (cuda->arena_abandoned || !cuda_queues_drain(cuda))
        return;
    if (cuda->release_arena)
        cuda->release_arena(memory);
    else
        cudaFree(memory);
    cuda->release_arena = NULL;
}

static cudaStream_t main_stream(Device *device)
{
    return cuda_of(device)->streams[QUEUE_MAIN];
}

/* Waits for what `status` says was enqueued on the main stream. */
static bool complete(Device *device, cudaError_t status, const char *action, GError **error)
{
    return cuda_check(status, action, error) &&
           cuda_check(cudaStreamSynchronize(main_stream(device)), action, error);
}

bool cuda_fill(Device *device, void *to, Element element, const Pattern *pattern, GError **error)
{
    return complete(device, launch_fill(main_stream(device), element, to, pattern),
                    "fill a matrix on the GPU", error);
}

bool cuda_set_bytes(Device *device, void *to, int byte, size_t bytes, GError **error)
{
    return complete(device, cudaMemsetAsync(to, byte, bytes, main_stream(device)), "set GPU memory",
                    error);
}

bool cuda_write(Device *device, void *to, const void *host, size_t bytes, GError **error)
{
    return complete(device,
                    cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, main_stream(device)),
                    "write GPU memory", error);
}

bool cuda_read(Device *device, void *host, const void *from, size_t bytes, GError **error)
{
    return complete(device,
                    cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, main_stream(device)),
                    "read GPU memory", error);
}

bool cuda_compare(Device *device, const ElementCheck *comparison, Mismatches *mismatches,
                  GError **error)
{
    static const MismatchCount clean = {.count = 0, .first = ULLONG_MAX};
    MismatchCount *on_device = cuda_of(device)->tally;
    cudaStream_t stream = main_stream(device);
    cudaError_t status =
        cudaMemcpyAsync(on_device, &clean, sizeof clean, cudaMemcpyHostToDevice, stream);
    if (status == cudaSuccess)
        status = launch_compare(stream, comparison->element, comparison->actual,
                                comparison->expected, comparison->count, comparison->absolute,
                                comparison->relative, on_device);

    MismatchCount tally;
    if (!cuda_check(status, "compare results on the GPU", error) ||
        !cuda_read(device, &tally, on_device, sizeof tally, error))
        return false;
    *mismatches = (Mismatches){.count = (int64_t)tally.count, .first = (int64_t)tally.first};
    return true;
}

bool cuda_sum(Device *device, int queue, const Sum *sum, GError **error)
{
    return cuda_check(launch_sum(cuda_of(device)->streams[queue], sum->element, sum->to, sum->from,
                                 sum->count, sum->terms, sum->stride),
                      "sum on the GPU", error);
}

bool cuda_gather(Device *device, int queue, const Gather *gather, GError **error)
{
    return cuda_check(launch_gather(cuda_of(device)->streams[queue], gather->element, gather->to,
                                    gather->from, gather->sources, gather->rows, gather->width,
                                    gather->terms),
                      "gather rows on the GPU", error);
}

bool cuda_copy(Device *device, int queue, const Copy *copy, GError **error)
{
    const CudaDevice *cuda = cuda_of(device);
    cudaStream_t stream = cuda->streams[queue];
    if (copy->rows > 1 && MAX(copy->to_step, copy->from_step) <= cuda->properties.memPitch)
        return cuda_check(cudaMemcpy2DAsync(copy->to, copy->to_step, copy->from, copy->from_step,
                                            copy->bytes, copy->rows, cudaMemcpyDeviceToDevice,
                                            stream),
                          "copy GPU memory", error);
    cudaError_t status = cudaSuccess;
    for (size_t row = 0; status == cudaSuccess && row < copy->rows; row++)
        status = cudaMemcpyAsync((char *)copy->to + row * copy->to_step,
                                 (const char *)copy->from + row * copy->from_step, copy->bytes,
                                 cudaMemcpyDeviceToDevice, stream);
    return cuda_check(status, "copy GPU memory", error);
}

/* Twice the cache's size, because it does not evict strictly by age. */
bool cuda_flush_cache(Device *device, GError **error)
{
    CudaDevice *cuda = cuda_of(device);
    size_t bytes = 2 * (size_t)cuda->properties.l2CacheSize;
    return (cuda->flush_buffer || allocate_plain(&cuda->flush_buffer, bytes, error)) &&
           cuda_check(cudaMemsetAsync(cuda->flush_buffer, 0, bytes, main_stream(device)),
                      "flush the GPU's cache", error);
}

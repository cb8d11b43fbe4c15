#include "runner/drivers/cuda/cuda_device.h"

#include "runner/drivers/cuda/gpu_choice.h"
#include "runner/drivers/cuda/nccl_library.h"
#include "store/model/run.h"

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

static bool probe(GError **error)
{
    int count = 0;
    return gpu_count(&count, error);
}

/* Nsight Systems and Nsight Compute set these for the programs that they start. */
static bool profiler_is_attached(void)
{
    return g_getenv("NSYS_PROFILING_SESSION_ID") || g_getenv("NV_NSIGHT_INJECTION_PORT_BASE") ||
           g_getenv("CUDA_INJECTION64_PATH");
}

/* NCCL refuses two ranks of one host on one GPU, so each poses as a host, and they meet over
 * the network. This must precede the first call to NCCL. */
static void pose_as_separate_hosts(const Placement *placement)
{
    g_autofree char *host = g_strdup_printf("ddlb-rank-%d", world_rank());
    g_setenv("NCCL_HOSTID", host, true);
    g_setenv("NCCL_MNNVL_ENABLE", "0", false); /* or NVLink would join these hosts again */
    if (placement->nodes == 1)
        g_setenv("NCCL_SOCKET_IFNAME", "lo", false);
}

static void close_device(Device *device)
{
    CudaDevice *cuda = cuda_of(device);
    if (cuda_queues_drain(cuda)) {
        cuda_close_gemms(cuda);
        g_clear_pointer(&cuda->tally, cudaFree);
        g_clear_pointer(&cuda->flush_buffer, cudaFree);
        cuda_close_queues(cuda);
    }
    g_free(cuda);
}

static bool start_gpu(CudaDevice *cuda, int ordinal, GError **error)
{
    return cuda_check(cudaSetDevice(ordinal), "use the GPU", error) &&
           cuda_check(cudaGetDeviceProperties(&cuda->properties, ordinal),
                      "read the GPU's properties", error) &&
           cuda_open_queues(cuda, error) && cuda_open_gemms(cuda, error) &&
           cuda_check(cudaMalloc((void **)&cuda->tally, sizeof *cuda->tally), "allocate GPU memory",
                      error);
}

static Device *open_device(const Placement *placement, bool share_gpu, GError **error)
{
    GpuChoice choice = {0};
    if (!world_agree(gpu_choose(placement, share_gpu, &choice, error), error))
        return NULL;
    if (world_any(choice.sharers > 1))
        pose_as_separate_hosts(placement);

    CudaDevice *cuda = g_new0(CudaDevice, 1);
    cuda->base = (Device){
        .class = &cuda_device,
        .uuid = choice.uuid,
        .index = choice.ordinal,
        .visible = choice.visible,
        .sharers = choice.sharers,
        .shared_gpu = share_gpu,
        .profiled = world_any(profiler_is_attached()),
    };
    if (start_gpu(cuda, choice.ordinal, error))
        return &cuda->base;
    close_device(&cuda->base);
    return NULL;
}

static void add_fact(GArray *facts, const char *name, const char *text)
{
    Fact fact = fact_new(FACT_OBSERVED, name, text);
    g_array_append_val(facts, fact);
}

static void describe(const Device *device, GArray *facts)
{
    const CudaDevice *cuda = (const CudaDevice *)device;
    add_fact(facts, "gpu", cuda->properties.name);
    add_fact(facts, "gpu_uuid", device->uuid);
    add_fact(facts, "nccl_version", nccl_loaded_version_text());

    size_t cublas = cuda->lt.version();
    g_autofree char *cublas_text =
        g_strdup_printf("%zu.%zu.%zu", cublas / 10000, cublas / 100 % 100, cublas % 100);
    add_fact(facts, "cublas_version", cublas_text);

    int runtime = 0;
    if (cudaRuntimeGetVersion(&runtime) == cudaSuccess) {
        g_autofree char *text = g_strdup_printf("%d.%d", runtime / 1000, runtime / 10 % 100);
        add_fact(facts, "cuda_version", text);
    }
}

static void push_range(Device *device G_GNUC_UNUSED, const char *name)
{
    nvtxRangePushA(name);
}

static void pop_range(Device *device G_GNUC_UNUSED)
{
    nvtxRangePop();
}

static bool set_profiling(Device *device G_GNUC_UNUSED, bool on, GError **error)
{
    return cuda_check(on ? cudaProfilerStart() : cudaProfilerStop(),
                      "move the profiler's capture window", error);
}

const DeviceClass cuda_device = {
    .name = "cuda",
    .event_timer = true,
    .can_tune = true,
    .probe = probe,
    .open = open_device,
    .close = close_device,
    .describe = describe,
    .free_bytes = cuda_free_bytes,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .fill = cuda_fill,
    .set_bytes = cuda_set_bytes,
    .read = cuda_read,
    .write = cuda_write,
    .compare = cuda_compare,
    .reserve = cuda_reserve,
    .prepare_gemm = cuda_prepare_gemm,
    .arithmetic_note = cuda_arithmetic_note,
    .gemm = cuda_gemm,
    .sum = cuda_sum,
    .gather = cuda_gather,
    .copy = cuda_copy,
    .record = cuda_record,
    .wait = cuda_wait,
    .call = cuda_call,
    .finish = cuda_finish,
    .begin_span = cuda_begin_span,
    .end_span = cuda_end_span,
    .read_span = cuda_read_span,
    .flush_cache = cuda_flush_cache,
    .native_queue = cuda_native_queue,
    .begin_capture = cuda_begin_capture,
    .end_capture = cuda_end_capture,
    .launch_graph = cuda_launch_graph,
    .free_graph = cuda_free_graph,
    .note_work = cuda_note_work,
    .rest = cuda_rest,
    .push_range = push_range,
    .pop_range = pop_range,
    .set_profiling = set_profiling,
};

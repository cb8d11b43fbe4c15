#include "runner/drivers/cuda/gpu_choice.h"

#include "runner/drivers/cpu_set.h"
#include "runner/drivers/cuda/status.h"
#include "runner/drivers/system_files.h"
#include "store/base/text.h"

enum { MAX_VISIBLE = 64 };

typedef struct {
    int count;
    cudaUUID_t uuids[MAX_VISIBLE];
    bool is_far[MAX_VISIBLE];
} VisibleGpus;

static bool explain_absence(cudaError_t status, GError **error)
{
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return error_false(error, ERROR_UNSUPPORTED, "this host has no NVIDIA driver");
    if (status == cudaErrorInsufficientDriver)
        return error_false(error, ERROR_UNSUPPORTED,
                           "the NVIDIA driver supports CUDA %d.%d, and this build needs %d; "
                           "update the driver, or build with an older toolkit",
                           driver / 1000, driver / 10 % 100, CUDART_VERSION / 1000);
    if (status != cudaSuccess && status != cudaErrorNoDevice)
        return cuda_check(status, "look for a GPU", error) || as_unsupported(error);

    const char *visible = g_getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        return error_false(error, ERROR_UNSUPPORTED,
                           "no GPU is visible with CUDA_VISIBLE_DEVICES='%s'", visible);
    return error_false(error, ERROR_UNSUPPORTED, "no GPU is visible to this process");
}

bool gpu_count(int *count, GError **error)
{
    cudaError_t status = cudaGetDeviceCount(count);
    return (status == cudaSuccess && *count > 0) || explain_absence(status, error);
}

/* Whether this rank can run on none of the processors beside the GPU. */
static bool is_far(const struct cudaDeviceProp *gpu)
{
    g_autofree char *list = system_read("/sys/bus/pci/devices/%04x:%02x:%02x.0/local_cpulist",
                                        (unsigned)gpu->pciDomainID, (unsigned)gpu->pciBusID,
                                        (unsigned)gpu->pciDeviceID);
    CpuSet beside = cpu_set_parse(list);
    CpuSet own = affinity_read("");
    int apart = cpu_set_count(&beside) + cpu_set_count(&own);
    cpu_set_unite(&own, &beside);
    return list && cpu_set_count(&own) == apart;
}

static bool list_visible(VisibleGpus *visible, GError **error)
{
    int count = 0;
    if (!gpu_count(&count, error))
        return false;
    while (visible->count < MIN(count, MAX_VISIBLE)) {
        struct cudaDeviceProp properties;
        if (!cuda_check(cudaGetDeviceProperties(&properties, visible->count),
                        "read a GPU's properties", error))
            return false;
        visible->is_far[visible->count] = is_far(&properties);
        visible->uuids[visible->count++] = properties.uuid;
    }
    return true;
}

/* As nvidia-smi prints it. Interned. */
static const char *uuid_text(const cudaUUID_t *uuid)
{
    g_autoptr(GString) text = g_string_new("GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        g_string_append_printf(text, "%s%02x", starts_group ? "-" : "", (guchar)uuid->bytes[i]);
    }
    return intern(text->str);
}

static int count_takers(const GpuChoice *choices, int ranks, const char *uuid)
{
    int takers = 0;
    for (int rank = 0; rank < ranks; rank++)
        takers += choices[rank].uuid == uuid;
    return takers;
}

static GpuChoice take_least_used(const VisibleGpus *visible, const GpuChoice *earlier, int ranks)
{
    GpuChoice best = {.sharers = G_MAXINT};
    for (int ordinal = 0; ordinal < visible->count; ordinal++) {
        const char *uuid = uuid_text(&visible->uuids[ordinal]);
        int takers = count_takers(earlier, ranks, uuid);
        if (takers < best.sharers ||
            (takers == best.sharers && visible->is_far[best.ordinal] && !visible->is_far[ordinal]))
            best = (GpuChoice){.ordinal = ordinal, .uuid = uuid, .sharers = takers};
    }
    return best;
}

bool gpu_choose(const Placement *placement, bool share_gpu, GpuChoice *choice, GError **error)
{
    VisibleGpus mine = {0};
    if (!world_agree(list_visible(&mine, error), error))
        return false;

    int ranks = placement->local_size;
    g_autoptr(GArray) visible = world_gather_on_host(&mine, sizeof mine);
    g_autofree GpuChoice *choices = g_new0(GpuChoice, (size_t)ranks);
    int gpus = 0;
    for (int rank = 0; rank < ranks; rank++) {
        choices[rank] = take_least_used(&g_array_index(visible, VisibleGpus, rank), choices, rank);
        gpus += choices[rank].sharers == 0;
    }
    *choice = choices[placement->local_rank];
    choice->visible = mine.count;
    choice->sharers = count_takers(choices, ranks, choice->uuid);

    if (gpus < ranks && !share_gpu)
        return error_false(error, ERROR_INPUT,
                           "%d ranks on '%s' have %d GPU%s between them; start one rank for each "
                           "GPU, or pass --share-gpu to test without timing",
                           ranks, world_node_name(), gpus, text_plural(gpus));
    return true;
}

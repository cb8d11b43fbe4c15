#include "runner/drivers/cpu/allowance.h"
#include "runner/drivers/cpu/elements.h"
#include "runner/drivers/cpu/lanes.h"
#include "runner/drivers/cpu/multiplier.h"
#include "store/model/run.h"

#include <cblas.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALLEST_EVICTOR (32L << 20)

typedef struct {
    Device base;
    int threads;
    Multiplier *multiplier;
    Lanes *lanes;
    unsigned char *evictor; /* read to flush the cache */
    size_t evictor_bytes;
} Cpu;

static Lanes *lanes_of(Device *device)
{
    return ((Cpu *)device)->lanes;
}

static void close_cpu(Device *device)
{
    Cpu *cpu = (Cpu *)device;
    lanes_free(cpu->lanes);
    multiplier_free(cpu->multiplier);
    g_free(cpu->evictor);
    g_free(cpu);
}

static Device *open_cpu(const Placement *placement, bool share_gpu G_GNUC_UNUSED, GError **error)
{
    Cpu *cpu = g_new0(Cpu, 1);
    cpu->base = (Device){.class = &cpu_device, .sharers = placement->local_size};
    cpu->threads = allowance_cores(placement);
    if (g_getenv("OPENBLAS_NUM_THREADS") || g_getenv("OMP_NUM_THREADS"))
        cpu->threads = openblas_get_num_threads();
    openblas_set_num_threads(cpu->threads);
    cpu->threads = openblas_get_num_threads(); /* a build of OpenBLAS has its own limit */

    cpu->multiplier = multiplier_new(cpu->threads, error);
    cpu->lanes = cpu->multiplier ? lanes_new(error) : NULL;
    if (cpu->lanes)
        return &cpu->base;
    close_cpu(&cpu->base);
    return NULL;
}

static void describe(const Device *device, GArray *facts)
{
    /* The configuration reads "OpenBLAS 0.3.21 NO_LAPACKE DYNAMIC_ARCH ...". */
    g_auto(GStrv) words = g_strsplit(openblas_get_config(), " ", 3);
    g_autofree char *version = g_strjoin(" ", words[0], words[0] ? words[1] : NULL, NULL);
    g_autofree char *threads = g_strdup_printf("%d", ((const Cpu *)device)->threads);
    Fact found[] = {
        fact_new(FACT_OBSERVED, "blas_version", version),
        fact_new(FACT_OBSERVED, "blas_core", openblas_get_corename()),
        fact_new(FACT_OBSERVED, "blas_threads", threads),
    };
    g_array_append_vals(facts, found, G_N_ELEMENTS(found));
}

static bool free_bytes(Device *device G_GNUC_UNUSED, int64_t *bytes, GError **error G_GNUC_UNUSED)
{
    *bytes = allowance_memory("/");
    return true;
}

static void *allocate(Device *device G_GNUC_UNUSED, size_t bytes, GError **error)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        error_set(error, ERROR_UNSUPPORTED, "%s", g_strerror(errno));
        return NULL;
    }
    /* Only advice: huge pages are quicker to touch, and make times depend less on placement. */
    (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void release(Device *device G_GNUC_UNUSED, void *memory, size_t bytes)
{
    munmap(memory, bytes);
}

static bool fill(Device *device G_GNUC_UNUSED, void *to, Element element, const Pattern *pattern,
                 GError **error G_GNUC_UNUSED)
{
    elements_fill(to, element, pattern);
    return true;
}

static bool set_bytes(Device *device G_GNUC_UNUSED, void *to, int byte, size_t bytes,
                      GError **error G_GNUC_UNUSED)
{
    memset(to, byte, bytes);
    return true;
}

static bool copy_bytes(Device *device G_GNUC_UNUSED, void *to, const void *from, size_t bytes,
                       GError **error G_GNUC_UNUSED)
{
    memcpy(to, from, bytes);
    return true;
}

static bool compare(Device *device G_GNUC_UNUSED, const ElementCheck *comparison,
                    Mismatches *mismatches, GError **error G_GNUC_UNUSED)
{
    *mismatches = elements_compare(comparison);
    return true;
}

static bool reserve(Device *device, const Reservation *reservation, GError **error G_GNUC_UNUSED)
{
    lanes_reserve(lanes_of(device), reservation);
    return true;
}

static bool prepare_gemm(Device *device G_GNUC_UNUSED, Gemm *gemm, bool tune G_GNUC_UNUSED,
                         GError **error)
{
    if (gemm->input == ELEMENT_FLOAT8)
        return error_false(error, ERROR_UNSUPPORTED,
                           "multiplying float8_e4m3 needs a GPU that has the type");
    if (gemm->m > INT_MAX || gemm->n > INT_MAX || gemm->k > INT_MAX)
        return error_false(error, ERROR_UNSUPPORTED, "OpenBLAS takes no dimension above %d",
                           INT_MAX);
    return true;
}

static const char *arithmetic_note(const Gemm *gemm)
{
    if (gemm->tf32)
        return "multiplied in full float32, since the CPU has no TF32";
    return element_size(gemm->input) < sizeof(float)
               ? "stored and sent at its own width, but multiplied in float32"
               : NULL;
}

static bool run_gemm(const Task *task, GError **error G_GNUC_UNUSED)
{
    multiplier_run(task->context, task->work);
    return true;
}

static bool enqueue_gemm(Device *device, int queue, const Gemm *gemm, GError **error)
{
    Task task = {run_gemm, .context = ((Cpu *)device)->multiplier, .work = gemm};
    return lanes_submit(lanes_of(device), LANE_COMPUTE, queue, &task, error);
}

static bool run_sum(const Task *task, GError **error G_GNUC_UNUSED)
{
    elements_sum(task->work);
    return true;
}

static bool enqueue_sum(Device *device, int queue, const Sum *sum, GError **error)
{
    return lanes_submit(lanes_of(device), LANE_COMPUTE, queue, &(Task){run_sum, .work = sum},
                        error);
}

static bool run_gather(const Task *task, GError **error G_GNUC_UNUSED)
{
    elements_gather(task->work);
    return true;
}

/* It is a transfer's packing, so it must not queue behind the GEMMs. */
static bool enqueue_gather(Device *device, int queue, const Gather *gather, GError **error)
{
    Task task = {run_gather, .work = gather};
    return lanes_submit(lanes_of(device), LANE_COMMUNICATE, queue, &task, error);
}

static bool run_copy(const Task *task, GError **error G_GNUC_UNUSED)
{
    const Copy *copy = task->work;
    for (size_t row = 0; row < copy->rows; row++)
        memcpy((char *)copy->to + row * copy->to_step,
               (const char *)copy->from + row * copy->from_step, copy->bytes);
    return true;
}

static bool enqueue_copy(Device *device, int queue, const Copy *copy, GError **error)
{
    Task task = {run_copy, .work = copy};
    return lanes_submit(lanes_of(device), LANE_COMMUNICATE, queue, &task, error);
}

static bool run_call(const Task *task, GError **error)
{
    return task->function(task->context, error);
}

static bool enqueue_call(Device *device, int queue, HostCall function, void *data, GError **error)
{
    Task task = {run_call, .function = function, .context = data};
    return lanes_submit(lanes_of(device), LANE_COMMUNICATE, queue, &task, error);
}

static bool record(Device *device, int queue, int event, GError **error G_GNUC_UNUSED)
{
    lanes_record(lanes_of(device), queue, event);
    return true;
}

static bool wait_for(Device *device, int queue, int event, GError **error G_GNUC_UNUSED)
{
    lanes_wait(lanes_of(device), queue, event);
    return true;
}

static bool finish(Device *device, GError **error)
{
    return lanes_finish(lanes_of(device), error);
}

static bool begin_span(Device *device, int queue G_GNUC_UNUSED, int64_t span,
                       GError **error G_GNUC_UNUSED)
{
    lanes_begin_span(lanes_of(device), span);
    return true;
}

static bool end_span(Device *device, int queue G_GNUC_UNUSED, int64_t span G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    lanes_end_span(lanes_of(device));
    return true;
}

static bool read_span(Device *device, int64_t span, Span *times, GError **error G_GNUC_UNUSED)
{
    *times = lanes_read_span(lanes_of(device), span);
    return true;
}

/* Reading leaves no dirty lines for the timed work to write back. */
static bool flush_cache(Device *device, GError **error)
{
    Cpu *cpu = (Cpu *)device;
    if (!cpu->evictor) {
        cpu->evictor_bytes = 2 * (size_t)MAX(sysconf(_SC_LEVEL3_CACHE_SIZE), SMALLEST_EVICTOR);
        cpu->evictor = g_try_malloc(cpu->evictor_bytes);
        if (!cpu->evictor)
            return error_false(error, ERROR_SYSTEM, "out of memory for flushing the cache");
        memset(cpu->evictor, 1, cpu->evictor_bytes);
    }
    const volatile unsigned char *lines = cpu->evictor;
    for (size_t i = 0; i < cpu->evictor_bytes; i += CACHE_LINE)
        (void)lines[i];
    return true;
}

static double rest(Device *device, const Gemm *next)
{
    return multiplier_rest(((Cpu *)device)->multiplier, next);
}

const DeviceClass cpu_device = {
    .name = "cpu",
    .host_memory = true,
    .open = open_cpu,
    .close = close_cpu,
    .describe = describe,
    .free_bytes = free_bytes,
    .allocate = allocate,
    .release = release,
    .fill = fill,
    .set_bytes = set_bytes,
    .read = copy_bytes,
    .write = copy_bytes,
    .compare = compare,
    .reserve = reserve,
    .prepare_gemm = prepare_gemm,
    .arithmetic_note = arithmetic_note,
    .gemm = enqueue_gemm,
    .sum = enqueue_sum,
    .gather = enqueue_gather,
    .copy = enqueue_copy,
    .record = record,
    .wait = wait_for,
    .call = enqueue_call,
    .finish = finish,
    .begin_span = begin_span,
    .end_span = end_span,
    .read_span = read_span,
    .flush_cache = flush_cache,
    .rest = rest,
};

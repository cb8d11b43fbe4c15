#include "runner/measure/probe.h"

#include "runner/drivers/backends.h"
#include "runner/drivers/world.h"
#include "store/base/text.h"

#include <inttypes.h>
#include <string.h>

/* A transfer may take these seconds, and its time at this rate. */
#define LEAST_WAIT 10
#define SLOWEST_BYTES_A_SECOND 2e7
#define WAIT_TO_CONNECT 60

static const PairClass *pair_class(const Prober *prober)
{
    return backends[backend_default(engine_device(prober->engine)->class->name)].pair;
}

static size_t half_bytes(const Prober *prober)
{
    const GArray *sizes = prober->work->sizes;
    return ((size_t)g_array_index(sizes, int64_t, sizes->len - 1) + 255) / 256 * 256;
}

static int64_t deadline_after(const Prober *prober, const char *stage, double seconds)
{
    prober->on_progress(stage, prober->progress_data);
    return clock_now() + (int64_t)(1e9 * MIN(seconds, prober->longest_wait));
}

typedef struct {
    int64_t checks, wrong;
    int64_t elements; /* that were wrong in the first wrong one */
} Arrivals;

static void add_result(GByteArray *results, const char *status, const char *reason,
                       const int64_t *samples, int64_t count, Arrivals checked)
{
    ProbeResult result = {
        .checks = checked.checks, .wrong_checks = checked.wrong, .count = samples ? count : 0};
    g_strlcpy(result.status, status, sizeof result.status);
    g_strlcpy(result.reason, reason ? reason : "", sizeof result.reason);
    g_byte_array_append(results, (const guint8 *)&result, sizeof result);
    if (samples)
        g_byte_array_append(results, (const guint8 *)samples, (guint)count * sizeof *samples);
}

static void multiply(const Prober *prober, GByteArray *results)
{
    const ProbeWork *work = prober->work;
    Assignment assignment = {
        work->gemm,          .warmups = work->warmups,   .iterations = work->iterations,
        .first_visit = true, .validate = work->validate, .is_soak = work->is_soak};
    world_set_alone(true);
    g_auto(VisitResult) outcome = engine_measure(prober->engine, &assignment);
    world_set_alone(false);
    add_result(results, outcome.measurement.status, outcome.measurement.reason, outcome.samples,
               work->iterations, (Arrivals){outcome.checks, outcome.wrong_checks, 0});
}

/* Into the first half of the memory. */
static bool fill(const Prober *prober, int sender, size_t bytes, GError **error)
{
    Device *device = prober->pair.device;
    Pattern pattern = {PATTERN_UNIFORM,
                       (uint32_t)prober->pair.number,
                       .rows = 1,
                       .columns = (int64_t)(bytes / sizeof(float)),
                       .origin = (int64_t)sender << 40,
                       .column_step = 1};
    return device->class->fill(device, prober->memory, ELEMENT_FLOAT32, &pattern, error);
}

/* Against the first half of the memory. It poisons the second for the next transfer. */
static bool check_arrival(const Prober *prober, size_t bytes, Arrivals *arrivals, GError **error)
{
    Device *device = prober->pair.device;
    char *arrived = prober->memory + half_bytes(prober);
    ElementCheck check = {ELEMENT_FLOAT32, (int64_t)(bytes / sizeof(float)), arrived,
                          prober->memory, .is_copy = true};
    Mismatches found = {0};
    if (!device->class->compare(device, &check, &found, error))
        return false;
    arrivals->checks++;
    arrivals->wrong += found.count > 0;
    arrivals->elements = arrivals->elements ? arrivals->elements : found.count;
    return device->class->set_bytes(device, arrived, POISON_BYTE, bytes, error);
}

/* The receiver times each from the end of the last, while the sender keeps the link full. So it
 * checks only the last, unless this is a soak. */
static bool stream(Prober *prober, bool sends, size_t bytes, int64_t *samples, Arrivals *arrivals,
                   GError **error)
{
    const ProbeWork *work = prober->work;
    char *memory = prober->memory + (sends ? 0 : half_bytes(prober));
    if (!fill(prober, sends ? world_rank() : prober->pair.peer, bytes, error))
        return false;
    for (int64_t i = -work->warmups; i < work->iterations; i++) {
        int64_t deadline = deadline_after(prober, sends ? "sending" : "receiving",
                                          LEAST_WAIT + (double)bytes / SLOWEST_BYTES_A_SECOND);
        int64_t start = clock_now();
        if (!pair_class(prober)->pass(&prober->pair, sends, memory, bytes, deadline, error))
            return false;
        if (!sends && i >= 0)
            samples[i] = clock_now() - start;
        if (!sends && work->validate && (work->is_soak || i + 1 == work->iterations) &&
            !check_arrival(prober, bytes, arrivals, error))
            return false;
    }
    return true;
}

static bool exchange(Prober *prober, size_t bytes, int64_t *samples, Arrivals *arrivals,
                     GError **error)
{
    Device *device = prober->pair.device;
    bool is_first = world_rank() < prober->pair.peer;
    return device->class->set_bytes(device, prober->memory + half_bytes(prober), POISON_BYTE, bytes,
                                    error) &&
           stream(prober, is_first, bytes, samples, arrivals, error) &&
           stream(prober, !is_first, bytes, samples, arrivals, error);
}

static bool meet(Prober *prober, GError **error)
{
    Device *device = prober->pair.device;
    const PairClass *class = pair_class(prober);
    if (!prober->memory)
        prober->memory = device->class->allocate(device, 2 * half_bytes(prober), error);
    return prober->memory &&
           (!class->open ||
            class->open(&prober->pair, deadline_after(prober, "connecting", WAIT_TO_CONNECT),
                        error));
}

static void transfer(Prober *prober, GByteArray *results)
{
    const ProbeWork *work = prober->work;
    g_autofree int64_t *samples = g_new0(int64_t, (size_t)work->iterations);
    g_autoptr(GError) error = NULL;
    meet(prober, &error);
    for (guint i = 0; i < work->sizes->len; i++) {
        Arrivals arrivals = {0};
        if (error || !exchange(prober, (size_t)g_array_index(work->sizes, int64_t, i), samples,
                               &arrivals, &error)) {
            add_result(results, error_is(error, ERROR_TIMEOUT) ? STATUS_TIMEOUT : STATUS_FAILED,
                       error->message, NULL, 0, arrivals);
            continue;
        }
        int64_t wrong = arrivals.elements;
        g_autofree char *reason = wrong ? g_strdup_printf("%" PRId64 " element%s arrived wrong",
                                                          wrong, text_plural(wrong))
                                        : NULL;
        add_result(results, wrong ? STATUS_INVALID : STATUS_OK, reason, samples, work->iterations,
                   arrivals);
    }
    prober->gave_up |= prober->pair.may_still_write;
    if (prober->pair.may_still_write && prober->pair.device->class->host_memory)
        prober->memory = NULL;
}

static void end_meeting(Prober *prober)
{
    if (pair_class(prober)->close)
        pair_class(prober)->close(&prober->pair);
}

void prober_run(Prober *prober, int peer, int number, GByteArray *results)
{
    end_meeting(prober);
    prober->pair = (Pair){engine_device(prober->engine), peer, .number = number};
    if (peer == world_rank())
        multiply(prober, results);
    else if (peer >= 0)
        transfer(prober, results);
}

void prober_clear(Prober *prober)
{
    end_meeting(prober);
    if (prober->memory)
        prober->pair.device->class->release(prober->pair.device, prober->memory,
                                            2 * half_bytes(prober));
}

void prober_call(Prober *prober, int peer, int number)
{
    static char byte;
    Pair pair = {.peer = peer, .number = number};
    bool is_first = world_rank() < peer;
    int64_t deadline = deadline_after(prober, "calling", LEAST_WAIT);
    prober->gave_up |= !mpi_pair.pass(&pair, is_first, &byte, 1, deadline, NULL) ||
                       !mpi_pair.pass(&pair, !is_first, &byte, 1, deadline, NULL);
}

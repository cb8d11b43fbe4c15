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

static void add_result(GByteArray *results, const char *status, const char *reason,
                       const int64_t *samples, int64_t count)
{
    ProbeResult result = {.count = samples ? count : 0};
    g_strlcpy(result.status, status, sizeof result.status);
    g_strlcpy(result.reason, reason ? reason : "", sizeof result.reason);
    g_byte_array_append(results, (const guint8 *)&result, sizeof result);
    if (samples)
        g_byte_array_append(results, (const guint8 *)samples, (guint)count * sizeof *samples);
}

static void multiply(const Prober *prober, GByteArray *results)
{
    const ProbeWork *work = prober->work;
    Assignment assignment = {work->gemm, .warmups = work->warmups, .iterations = work->iterations,
                             .first_visit = true, .validate = work->validate};
    world_set_alone(true);
    g_auto(VisitResult) outcome = engine_measure(prober->engine, &assignment);
    world_set_alone(false);
    add_result(results, outcome.measurement.status, outcome.measurement.reason, outcome.samples,
               work->iterations);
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

/* The receiver times each from the end of the last, while the sender keeps the link full. */
static bool stream(Prober *prober, bool sends, size_t bytes, int64_t *samples, GError **error)
{
    char *memory = prober->memory + (sends ? 0 : half_bytes(prober));
    for (int64_t i = -prober->work->warmups; i < prober->work->iterations; i++) {
        int64_t deadline = deadline_after(prober, sends ? "sending" : "receiving",
                                          LEAST_WAIT + (double)bytes / SLOWEST_BYTES_A_SECOND);
        int64_t start = clock_now();
        if (!pair_class(prober)->pass(&prober->pair, sends, memory, bytes, deadline, error))
            return false;
        if (!sends && i >= 0)
            samples[i] = clock_now() - start;
    }
    return true;
}

static bool exchange(Prober *prober, size_t bytes, int64_t *samples, int64_t *wrong, GError **error)
{
    Device *device = prober->pair.device;
    bool is_first = world_rank() < prober->pair.peer;
    ElementCheck check = {ELEMENT_FLOAT32, (int64_t)(bytes / sizeof(float)),
                          prober->memory + half_bytes(prober), .expected = prober->memory};
    Mismatches found = {0};
    bool ok = device->class->set_bytes(device, (void *)check.actual, POISON_BYTE, bytes, error) &&
              fill(prober, world_rank(), bytes, error) &&
              stream(prober, is_first, bytes, samples, error) &&
              stream(prober, !is_first, bytes, samples, error) &&
              (!prober->work->validate || (fill(prober, prober->pair.peer, bytes, error) &&
                                           device->class->compare(device, &check, &found, error)));
    *wrong = found.count;
    return ok;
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
        int64_t wrong = 0;
        if (error || !exchange(prober, (size_t)g_array_index(work->sizes, int64_t, i), samples,
                               &wrong, &error)) {
            add_result(results, error_is(error, ERROR_TIMEOUT) ? STATUS_TIMEOUT : STATUS_FAILED,
                       error->message, NULL, 0);
            continue;
        }
        g_autofree char *reason = wrong ? g_strdup_printf("%" PRId64 " element%s arrived wrong",
                                                          wrong, text_plural(wrong))
                                        : NULL;
        add_result(results, wrong ? STATUS_INVALID : STATUS_OK, reason, samples, work->iterations);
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

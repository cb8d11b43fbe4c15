#include "runner/measure/timing.h"

#include "runner/drivers/clock.h"

#include <inttypes.h>
#include <limits.h>

/* The most iterations that are queued back to back before the host reads their times. */
#define MAX_BATCH 1024

/* As in DDLB. */
#define PROFILED_ITERATIONS 5

static int64_t batch_size(const Method *method)
{
    return method->no_barrier && method->cuda_event ? MAX_BATCH : 1;
}

static bool flush(Trial *trial, GError **error)
{
    Device *device = trial->binding.device;
    return !trial->method.flush_cache || device->class->flush_cache(device, error);
}

static bool time_on_host(Trial *trial, int64_t *time, GError **error)
{
    Device *device = trial->binding.device;
    int64_t start = clock_now();
    bool ok = trial_enqueue(trial, error) && device->class->finish(device, error);
    *time = clock_now() - start;
    return ok && trial_check_transport(trial, error);
}

static bool time_on_device(Trial *trial, int64_t count, int64_t *times, GError **error)
{
    Device *device = trial->binding.device;
    for (int64_t i = 0; i < count; i++)
        if ((i > 0 && !flush(trial, error)) ||
            !device->class->begin_span(device, QUEUE_MAIN, i, error) ||
            !trial_enqueue(trial, error) || !device->class->end_span(device, QUEUE_MAIN, i, error))
            return false;
    if (!trial_finish(trial, error))
        return false;
    for (int64_t i = 0; i < count; i++) {
        Span span;
        if (!device->class->read_span(device, i, &span, error))
            return false;
        times[i] = MAX(span.end - span.start, 0);
    }
    return true;
}

/* Collective. With no `times`, they are thrown away. */
static bool iterate(Trial *trial, const char *stage, int64_t count, int64_t *times, GError **error)
{
    const Method *method = &trial->method;
    Device *device = trial->binding.device;
    int64_t unwanted[MAX_BATCH];
    int64_t batch = batch_size(method);
    bool ok = true;

    trial_report(trial, stage);
    if (device->class->push_range)
        device->class->push_range(device, stage);
    for (int64_t done = 0; done < count; done += batch) {
        if (ok && method->flush_cache)
            ok = flush(trial, error) && device->class->finish(device, error);
        if (done == 0 || !method->no_barrier) {
            if (trial_any_failed(trial, ok, error))
                break;
            world_barrier();
        }
        if (!ok)
            break;
        int64_t *next = times ? times + done : unwanted;
        ok = method->cuda_event ? time_on_device(trial, MIN(count - done, batch), next, error)
                                : time_on_host(trial, next, error);
        trial_report(trial, stage);
    }
    if (device->class->pop_range)
        device->class->pop_range(device);
    return trial_agree(trial, ok, error);
}

bool timing_once(Trial *trial, const char *stage, int64_t *time, GError **error)
{
    return iterate(trial, stage, 1, time, error);
}

static bool run_profiler_window(Trial *trial, GError **error)
{
    Device *device = trial->binding.device;
    trial_report(trial, "the profiler's window");
    bool ok = !device->profiled || device->class->set_profiling(device, true, error);
    for (int i = 0; i < PROFILED_ITERATIONS && !trial_any_failed(trial, ok, error); i++)
        ok = (trial->graph ? trial_enqueue(trial, error)
                           : program_enqueue(trial->program, RUN_RANGES, error)) &&
             trial_finish(trial, error);
    ok = ok && (!device->profiled || device->class->set_profiling(device, false, error));
    return trial_agree(trial, ok, error);
}

bool timing_allocate(int64_t iterations, int64_t **mine, int64_t **all, GError **error)
{
    if (iterations <= INT_MAX && sample_shape_is_valid(iterations, world_size())) {
        *mine = g_try_new0(int64_t, (size_t)iterations);
        if (world_rank() == 0)
            *all = g_try_malloc_n((size_t)iterations, (size_t)world_size() * sizeof **all);
    }
    bool ok = (*mine && (*all || world_rank() != 0)) ||
              error_false(error, ERROR_UNSUPPORTED,
                          "the times of %" PRId64 " iterations do not fit in memory", iterations);
    return world_agree(ok, error);
}

static const Gemm *first_gemm(const Trial *trial)
{
    const Gemm *gemm = NULL;
    for (guint i = 0; !gemm && i < trial->plan->steps->len; i++)
        gemm = program_gemm(trial->program, i);
    return gemm;
}

bool timing_run(Trial *trial, const Assignment *assignment, VisitResult *outcome, GError **error)
{
    Device *device = trial->binding.device;
    int64_t warmups = assignment->warmups;
    int64_t iterations = assignment->iterations;
    int64_t spans = MIN(batch_size(&trial->method), MAX(warmups, iterations));
    g_autofree int64_t *times = NULL;
    g_autofree int64_t *samples = NULL;
    if (!timing_allocate(iterations, &times, &samples, error) ||
        !trial_agree(trial, program_reserve(trial->program, spans, error), error))
        return false;
    /* One rank under a profiler is enough: all must run the same iterations. */
    bool profiled = assignment->first_visit && world_any(device->profiled);

    if (device->class->rest) {
        trial_report(trial, "resting");
        outcome->rest_seconds = device->class->rest(device, first_gemm(trial));
    }
    int64_t start = clock_now();
    if (!iterate(trial, STAGE_WARM_UP, warmups, NULL, error) ||
        (profiled && !run_profiler_window(trial, error)) ||
        !iterate(trial, STAGE_TIMING, iterations, times, error))
        return false;
    outcome->timed_seconds = clock_seconds_since(start);
    trial_note_work(trial, (double)(warmups + iterations), start);

    trial_report(trial, "gathering the times");
    world_gather_columns(times, (int)iterations, samples);
    outcome->samples = g_steal_pointer(&samples);
    return true;
}

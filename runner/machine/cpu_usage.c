#include "runner/machine/cpu_usage.h"

#include "runner/drivers/children.h"
#include "runner/drivers/clock.h"
#include "runner/drivers/system_files.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

/* Long enough for the idle counters' ticks to matter little. */
#define STRETCH_SECONDS 0.15

static double tick_seconds(void)
{
    return 1 / (double)sysconf(_SC_CLK_TCK);
}

/* Each thread's line holds the nanoseconds that it ran, then those that it waited. */
static double read_waited(const char *root, const char *process)
{
    double waited = NAN;
    g_auto(GStrv) threads = system_list("%s/proc/%s/task", root, process);
    for (char **thread = threads; *thread; thread++) {
        g_autofree char *line = system_read("%s/proc/%s/task/%s/schedstat", root, process, *thread);
        const char *second = line ? strchr(line, ' ') : NULL;
        if (second)
            waited = fmax(waited, 0) + g_ascii_strtod(second, NULL) / 1e9;
    }
    return waited;
}

static void read_cores(const char *root, const CpuSet *cores, CpuSample *sample)
{
    enum { IDLE = 3, IO_WAIT, STEAL = 7, COLUMNS };
    g_autofree char *text = system_read("%s/proc/stat", root);
    for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
        if (!cpu_set_has(cores, (unsigned)g_ascii_strtoull(at + strlen("\ncpu"), &at, 10)))
            continue;
        double ticks[COLUMNS];
        for (size_t i = 0; i < COLUMNS; i++)
            ticks[i] = (double)g_ascii_strtoull(at, &at, 10);
        sample->idle = fmax(sample->idle, 0) + (ticks[IDLE] + ticks[IO_WAIT]) * tick_seconds();
        sample->stolen += ticks[STEAL] * tick_seconds();
    }
}

/* NAN if it cannot be read. */
static double read_clock(clockid_t clock)
{
    struct timespec ran = {0};
    return clock_gettime(clock, &ran) == 0 ? (double)ran.tv_sec + (double)ran.tv_nsec / 1e9 : NAN;
}

/* Those that have ended count too, so that the sum never falls. */
static void add_children(const char *root, CpuSample *sample)
{
    struct rusage ended;
    if (getrusage(RUSAGE_CHILDREN, &ended) == 0)
        sample->ran += (double)(ended.ru_utime.tv_sec + ended.ru_stime.tv_sec) +
                       (double)(ended.ru_utime.tv_usec + ended.ru_stime.tv_usec) / 1e6;
    for (guint i = 0; i < children_running()->len; i++) {
        GPid pid = g_array_index(children_running(), GPid, i);
        g_autofree char *name = g_strdup_printf("%d", pid);
        clockid_t clock = 0;
        sample->waited += fmax(read_waited(root, name), 0);
        sample->ran += clock_getcpuclockid(pid, &clock) == 0 ? fmax(read_clock(clock), 0) : 0;
    }
}

CpuSample cpu_sample_take(const char *root, const CpuSet *cores)
{
    CpuSample sample = {.waited = read_waited(root, "self"), .idle = NAN};
    if (cores)
        read_cores(root, cores, &sample);
    sample.ran = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (isnan(sample.ran))
        sample = (CpuSample){.waited = NAN, .idle = NAN};
    add_children(root, &sample);
    sample.now = (double)clock_now() / 1e9;
    return sample;
}

/* Adds the host's sample, and drops those that a stretch up to it does not need. */
static void remember(GArray *history, const GArray *spans, size_t offset)
{
    CpuSample host = G_STRUCT_MEMBER(CpuSample, spans->data, offset);
    for (guint i = 1; i < spans->len; i++)
        host.ran += G_STRUCT_MEMBER(CpuSample, &g_array_index(spans, CpuSpan, i), offset).ran;
    if (isnan(host.idle))
        return;
    g_array_append_val(history, host);
    while (history->len > 2 &&
           host.now - g_array_index(history, CpuSample, 1).now > STRETCH_SECONDS)
        g_array_remove_index(history, 0);
}

CpuLoss cpu_loss_of(const GArray *spans, int cores, GArray *history)
{
    remember(history, spans, offsetof(CpuSpan, start));
    remember(history, spans, offsetof(CpuSpan, end));
    if (history->len < 2)
        return (CpuLoss){0, 0};
    const CpuSample *from = &g_array_index(history, CpuSample, 0);
    const CpuSample *to = &g_array_index(history, CpuSample, history->len - 1);
    double stretch = to->now - from->now;
    double doubt = tick_seconds() * sqrt(cores);
    double stolen = fmax(to->stolen - from->stolen - doubt, 0) / stretch / cores;
    double busy = cores * stretch - (to->idle - from->idle) - (to->stolen - from->stolen);
    double others = fmax(busy - (to->ran - from->ran) - doubt, 0) / stretch; /* in cores */

    double waiting = 0; /* in cores, like `wanting` */
    double wanting = 0;
    double worst = 0;
    for (guint i = 0; i < spans->len; i++) {
        const CpuSpan *span = &g_array_index(spans, CpuSpan, i);
        double waited = fmax(span->end.waited - span->start.waited, 0);
        double wanted = waited + span->end.ran - span->start.ran;
        waiting += waited / (span->end.now - span->start.now);
        wanting += wanted / (span->end.now - span->start.now);
        worst = fmax(worst, waited / wanted);
    }
    return (CpuLoss){fmin(fmax(fmin(waiting, others) / wanting, 0) + stolen, 1),
                     fmin(worst, others) + stolen};
}

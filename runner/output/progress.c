#include "runner/output/progress.h"

#include "runner/machine/launcher.h"
#include "store/base/program.h"
#include "store/base/text.h"
#include "store/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define REDRAW_SECONDS 0.1
#define WIDEST_BAR 40
#define ERASE_LINE "\r\033[K"

typedef struct {
    int64_t count;
    double seconds;
} Durations;

struct Progress {
    Workload left;
    int width; /* of the terminal; 0 in a batch log */
    GTimer *timer;
    double last_report;
    double last_draw;
    Durations first_visits;
    Durations repeats;
    double repeat_guess; /* the part of the first visits' time that later rounds spend again */
};

static atomic_bool bar_shown;

void progress_erase_bar(void)
{
    if (atomic_exchange(&bar_shown, false))
        fputs(ERASE_LINE, stderr);
}

/* Each round is shuffled, so the measurements so far are a fair sample of those to come. */
static char *time_left(const Progress *progress)
{
    double visits = (double)progress->first_visits.count;
    if (visits == 0)
        return g_strdup("starting");
    double first = progress->first_visits.seconds / visits;
    double repeat = progress->repeats.count > 0
                        ? progress->repeats.seconds / (double)progress->repeats.count
                        : progress->repeat_guess / visits;
    const Workload *left = &progress->left;
    g_autofree char *span = span_format(first * (double)left->first_visits +
                                        repeat * (double)(left->remaining - left->first_visits));
    return g_strdup_printf("%s left", span);
}

static void draw_bar(Progress *progress)
{
    const Workload *left = &progress->left;
    int64_t done = left->planned - left->remaining;
    g_autofree char *estimate = time_left(progress);
    g_autofree char *figures =
        g_strdup_printf("%3" PRId64 "%%  %" PRId64 "/%" PRId64 "  %s", 100 * done / left->planned,
                        done, left->planned, estimate);
    int cells = CLAMP(progress->width - (int)strlen(figures) - (int)sizeof "[] ", 0, WIDEST_BAR);
    g_autofree char *bar = g_strnfill((gsize)cells, '.');
    memset(bar, '#', (size_t)(cells * done / left->planned));
    g_autofree char *line = g_strdup_printf("[%s] %s", bar, figures);

    /* Open MPI 5 holds text back until a line ends, so end it and move up again. */
    fprintf(stderr, ERASE_LINE "%.*s\n\033[A", progress->width - 1, line);
    bar_shown = true;
    progress->last_draw = progress->last_report;
}

Progress *progress_new(const Workload *workload)
{
    Progress *progress = g_new0(Progress, 1);
    progress->left = *workload;
    progress->width = launcher_terminal_width(STDERR_FILENO);
    progress->timer = g_timer_new();
    if (progress->width > 0)
        draw_bar(progress);
    return progress;
}

void progress_free(Progress *progress)
{
    int64_t count = progress->first_visits.count + progress->repeats.count;
    g_autofree char *span = span_format(g_timer_elapsed(progress->timer, NULL));
    progress_erase_bar();
    program_say("made %" PRId64 " measurement%s in %s", count, text_plural(count), span);
    g_timer_destroy(progress->timer);
    g_free(progress);
}

static void print_line(const Progress *progress, const Assignment *assignment,
                       const Measurement *measurement)
{
    const Workload *left = &progress->left;
    g_autofree char *name = case_key_describe(&assignment->key);
    g_autofree char *estimate = time_left(progress);
    g_autofree char *result = measurement_is(measurement, STATUS_OK)
                                  ? duration_format(measurement->summary.median_us)
                                  : g_strjoin(": ", measurement->status, measurement->reason, NULL);
    progress_erase_bar();
    program_say("[%" PRId64 "/%" PRId64 ", %s] round %" PRId64 ": %s: %s",
                left->planned - left->remaining, left->planned, estimate, assignment->round, name,
                result);
}

void progress_report(Progress *progress, const Assignment *assignment, const VisitResult *outcome)
{
    bool is_new = assignment->first_visit;
    double now = g_timer_elapsed(progress->timer, NULL);
    Durations *tally = is_new ? &progress->first_visits : &progress->repeats;
    tally->count++;
    tally->seconds += now - progress->last_report;
    progress->last_report = now;
    progress->repeat_guess += is_new ? outcome->timed_seconds + outcome->rest_seconds : 0;
    progress->left.remaining--;
    progress->left.first_visits -= is_new;

    const Measurement *measurement = &outcome->measurement;
    bool unsupported = measurement_is(measurement, STATUS_UNSUPPORTED);
    bool went_wrong = !unsupported && !measurement_is(measurement, STATUS_OK);
    if (went_wrong || (progress->width == 0 && (is_new || !unsupported)))
        print_line(progress, assignment, measurement);
    if (progress->width > 0 && (!bar_shown || now - progress->last_draw >= REDRAW_SECONDS))
        draw_bar(progress);
}

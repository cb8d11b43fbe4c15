#include "runner/job/loop.h"

#include "runner/drivers/share.h"
#include "runner/drivers/world.h"
#include "runner/job/soak.h"
#include "runner/machine/facts.h"
#include "runner/output/progress.h"
#include "runner/watchdog/signals.h"
#include "store/base/program.h"
#include "store/base/text.h"

#include <inttypes.h>

/* Times the number of the retake, to let a burst pass. */
#define RETAKE_PAUSE_US 50000
#define MOST_RETAKE_PAUSES 10

typedef struct {
    const Session *session;
    const Sweep *sweep;
    Engine *engine;
    Logbook *book;      /* on rank 0 */
    Progress *progress; /* likewise */
    bool *visited;      /* by case */
    bool recorded;      /* everything so far; the other ranks hear before the next measurement */
    int64_t retakes;    /* allowed for each measurement */
    bool is_crowded;    /* the last measurement stayed disturbed, so waiting is no use */
} Loop;

static Progress *announce(const Logbook *book, const Sweep *sweep, const GArray *visits)
{
    const Run *run = book->run;
    Workload workload = {.planned = run->rounds * sweep->cases->len, .remaining = visits->len};
    for (guint i = 0; i < run->cases->len; i++)
        workload.first_visits +=
            ((const RunCase *)run->cases->pdata[i])->measurements->len < run->rounds;
    if (book->resumed)
        program_say("resuming the run '%s' in '%s': %u of %" PRId64 " measurements remain",
                    run_title(run), book->path, visits->len, workload.planned);
    else
        program_say("measuring %u case%s in %" PRId64 " round%s, as the run '%s' in '%s'",
                    run->cases->len, text_plural(run->cases->len), run->rounds,
                    text_plural(run->rounds), run_title(run), book->path);
    return progress_new(&workload);
}

static GArray *observe(const Loop *loop)
{
    watchdog_stage(loop->session->watchdog, "observing the hosts");
    return machine_observe(loop->session->machine);
}

static bool is_disturbed(const VisitResult *outcome, const GArray *observed)
{
    return measurement_is(&outcome->measurement, STATUS_OK) &&
           world_any(facts_text(observed, FACT_DISTURBED) != NULL);
}

/* Replaces the times and their conditions. What validation and tracing found still holds. */
static void retake(const Loop *loop, Assignment assignment, VisitResult *outcome, GArray *observed)
{
    assignment.first_visit = assignment.validate = false;
    VisitResult again = engine_measure(loop->engine, &assignment);
    g_array_prepend_vals(again.facts, outcome->facts->data, outcome->facts->len);
    again.timed_seconds += outcome->timed_seconds;
    again.rest_seconds += outcome->rest_seconds;
    visit_result_clear(outcome);
    *outcome = again;

    for (guint i = observed->len; i-- > 0;)
        if (!g_str_has_prefix(fact_at(observed, i)->name, "nccl_"))
            g_array_remove_index(observed, i);
    g_autoptr(GArray) conditions = observe(loop);
    g_array_append_vals(observed, conditions->data, conditions->len);
}

static void retake_while_disturbed(Loop *loop, const Assignment *assignment, VisitResult *outcome,
                                   GArray *observed)
{
    int64_t retakes = 0;
    bool disturbed;
    while ((disturbed = is_disturbed(outcome, observed)) && retakes < loop->retakes &&
           !world_any(signals_received() != NULL)) {
        retakes++;
        if (!loop->is_crowded)
            g_usleep((gulong)MIN(retakes, MOST_RETAKE_PAUSES) * RETAKE_PAUSE_US);
        retake(loop, *assignment, outcome, observed);
    }
    loop->is_crowded = disturbed;
    g_autofree char *count = retakes ? g_strdup_printf("%" PRId64, retakes) : NULL;
    facts_add(observed, FACT_EVENT, FACT_RETAKES, count);
}

/* Returns whether the engine can go on. */
static bool measure(Loop *loop, const Assignment *assignment, GError **error)
{
    Watchdog *watchdog = loop->session->watchdog;
    g_auto(VisitResult) outcome = engine_measure(loop->engine, assignment);
    g_autoptr(GArray) observed = observe(loop);
    retake_while_disturbed(loop, assignment, &outcome, observed);
    if (loop->book) {
        watchdog_chore(watchdog, CHORE_SAVING);
        loop->recorded = logbook_add(loop->book, assignment, &outcome, observed, error);
        if (loop->recorded)
            progress_report(loop->progress, assignment, &outcome);
    }
    return !outcome.engine_broken;
}

static bool agree_to_start(Loop *loop, const Assignment *assignment, GError **error)
{
    if (loop->book && loop->recorded) {
        watchdog_chore(loop->session->watchdog, CHORE_SAVING);
        loop->recorded = logbook_note_start(loop->book, assignment, error);
        watchdog_chore(loop->session->watchdog, CHORE_NONE);
    }
    return world_share_status(loop->recorded, error);
}

static LoopEnd visit_all(Loop *loop, const GArray *visits, GError **error)
{
    for (guint i = 0; i < visits->len; i++) {
        const Visit *visit = &g_array_index(visits, Visit, i);
        const SweepCase *entry = sweep_case(loop->sweep, visit->case_index);
        const Assignment assignment = {
            .key = entry->key,
            .round = visit->round,
            .warmups = entry->effort.warmups,
            .iterations = entry->effort.iterations,
            .first_visit = !loop->visited[visit->case_index],
            .validate = entry->effort.validate,
        };
        loop->visited[visit->case_index] = true;
        watchdog_step(loop->session->watchdog, &entry->key, visit->round, "starting");
        if (world_any(signals_received() != NULL))
            return LOOP_SIGNALLED;
        if (!agree_to_start(loop, &assignment, error))
            return LOOP_UNRECORDED;
        if (!measure(loop, &assignment, error) && i + 1 < visits->len)
            return LOOP_ENGINE_BROKEN;
    }
    return LOOP_FINISHED;
}

/* Its round is the next that is stored. */
static bool soak_case(Loop *loop, Soak *soak, guint index, GError **error)
{
    const SweepCase *entry = sweep_case(loop->sweep, index);
    RunCase *run_case = loop->book ? run_find_case(loop->book->run, &entry->key) : NULL;
    guint stored = run_case ? run_case->measurements->len : 0;
    Assignment assignment = {entry->key,
                             stored ? run_case_at(run_case, stored - 1)->round + 1 : 0,
                             entry->effort.warmups,
                             entry->effort.iterations,
                             !loop->visited[index],
                             .validate = true,
                             .is_soak = true};
    assignment.round = world_minimum(run_case ? assignment.round : G_MAXINT64);
    loop->visited[index] = true;
    watchdog_step(loop->session->watchdog, &entry->key, assignment.round, "starting");
    g_auto(VisitResult) outcome = engine_measure(loop->engine, &assignment);
    g_autoptr(GArray) observed = observe(loop);
    if (run_case &&
        soak_keeps(soak, run_case, &outcome.measurement, outcome.checks, outcome.wrong_checks)) {
        watchdog_chore(loop->session->watchdog, CHORE_SAVING);
        loop->recorded = logbook_add(loop->book, &assignment, &outcome, observed, error) &&
                         soak_date(soak, run_case, assignment.round, error);
    }
    loop->recorded = loop->recorded && soak_report(soak, false, error);
    return !outcome.engine_broken;
}

/* The first pass is finished even if it outlasts the time. */
static LoopEnd soak_all(Loop *loop, Soak *soak, GError **error)
{
    guint count = loop->sweep->cases->len;
    bool is_whole = true;
    for (guint i = 0; loop->book && i < count; i++)
        is_whole &= ((const RunCase *)loop->book->run->cases->pdata[i])->measurements->len > 0;
    for (guint64 visit = 0;; visit++) {
        if (!world_share_status(loop->recorded, error))
            return LOOP_UNRECORDED;
        bool is_over = loop->book && (is_whole || visit >= count) && soak_is_over(soak);
        if (is_over && !is_whole && visit == count)
            program_say("one pass over the sweep outlasted --soak, and was finished");
        if (world_any(is_over))
            return LOOP_FINISHED;
        if (world_any(signals_received() != NULL))
            return LOOP_SIGNALLED;
        if (!soak_case(loop, soak, (guint)(visit % count), error))
            return LOOP_ENGINE_BROKEN;
    }
}

static LoopEnd soak_sweep(const Session *session, const Sweep *sweep, Engine *engine, Logbook *book,
                          GError **error)
{
    g_autofree bool *visited = g_new0(bool, sweep->cases->len);
    Loop loop = {session, sweep, engine, book, NULL, visited, .recorded = true};
    g_auto(Soak) soak = soak_begin(book, sweep->cases->len);
    if (book)
        program_say("soaking %u case%s, as the run '%s' in '%s'", sweep->cases->len,
                    text_plural(sweep->cases->len), run_title(book->run), book->path);
    LoopEnd end = soak_all(&loop, &soak, error);
    watchdog_step(session->watchdog, NULL, NO_VALUE, "finishing");
    return end != LOOP_UNRECORDED &&
                   world_share_status(loop.recorded && soak_report(&soak, true, error), error)
               ? end
               : LOOP_UNRECORDED;
}

LoopEnd loop_run(const Session *session, const Sweep *sweep, Engine *engine, Logbook *book,
                 GError **error)
{
    if (session->job->settings.soak_seconds > 0)
        return soak_sweep(session, sweep, engine, book, error);
    g_autoptr(GArray) visits =
        book ? order_remaining(sweep, book->run) : g_array_new(FALSE, FALSE, sizeof(Visit));
    share_array(visits);
    g_autoptr(Progress) progress = book ? announce(book, sweep, visits) : NULL;
    g_autofree bool *visited = g_new0(bool, sweep->cases->len);
    Loop loop = {session,          sweep,
                 engine,           book,
                 progress,         visited,
                 .recorded = true, .retakes = world_minimum(session->job->settings.retakes)};

    LoopEnd end = visit_all(&loop, visits, error);
    watchdog_step(session->watchdog, NULL, NO_VALUE, "finishing");
    return end == LOOP_UNRECORDED || !world_share_status(loop.recorded, error) ? LOOP_UNRECORDED
                                                                               : end;
}

#include "runner/job/benchmark.h"

#include "runner/drivers/share.h"
#include "runner/drivers/world.h"
#include "runner/job/loop.h"
#include "runner/job/scan.h"
#include "runner/output/results.h"
#include "runner/watchdog/signals.h"
#include "store/base/program.h"

#include <unistd.h>

/* In every function here, `book` is NULL on all ranks but the first. */

/* What is to be measured: a sweep, or else a scan. */
typedef struct {
    Sweep *sweep;
    ScanChoices scan;
} Agenda;

static void agenda_clear(Agenda *agenda)
{
    g_clear_pointer(&agenda->sweep, sweep_free);
    scan_choices_clear(&agenda->scan);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agenda, agenda_clear)

static bool read_agenda(const Session *session, Agenda *agenda, GError **error)
{
    const Job *job = session->job;
    if (job->settings.scan)
        return world_agree(
            scan_choices_read(&agenda->scan, job->config, job->options, &session->target, error),
            error);
    agenda->sweep = setup_make_sweep(session, error);
    return agenda->sweep != NULL;
}

static bool open_book(const Session *session, const Agenda *agenda, Logbook **book, GError **error)
{
    const Job *job = session->job;
    bool shared_gpu = job->settings.share_gpu && g_str_equal(session->target.device, "cuda");
    watchdog_stage(session->watchdog, "opening the output");
    *book = world_rank() == 0 ? logbook_open(job, error) : NULL;
    /* Jobs that share a name with a TIMESTAMP hold different locks. */
    if (*book && !strstr(job->settings.output, TIMESTAMP))
        watchdog_remove_stale_files(session->watchdog);
    g_autoptr(Run) run = *book ? logbook_new_run(*book, shared_gpu) : NULL;
    if (run && agenda->sweep)
        sweep_plan(agenda->sweep, run);
    bool ok = (agenda->sweep || scan_begin(&agenda->scan, run, error)) && run &&
              logbook_plan(*book, g_steal_pointer(&run), error);
    if (!world_share_status(ok, error))
        return false;
    if (*book && agenda->sweep)
        sweep_note_translations(agenda->sweep, job->notes);
    if (*book)
        notes_print(job->notes);
    return true;
}

static void print_findings(const GArray *machine_facts)
{
    for (guint i = 0; i < machine_facts->len; i++)
        if (g_str_equal(g_array_index(machine_facts, Fact, i).kind, FACT_WARNING))
            program_warn("%s", g_array_index(machine_facts, Fact, i).text);
}

static bool begin_book(const Session *session, const GArray *machine_facts, Logbook *book,
                       GError **error)
{
    watchdog_stage(session->watchdog, "starting the run");
    if (!world_share_status(!book || logbook_begin(book, machine_facts, error), error))
        return false;
    GuardedRun run;
    run.output = share_text(book ? book->path : NULL);
    run.id = share_text(book ? book->run->id : NULL);
    run.lock_holder = share_text(book ? recorder_lock_holder(book->recorder) : NULL);
    watchdog_guard_run(session->watchdog, run);
    return true;
}

/* Prints the results, and returns the exit status on all ranks. `trouble` is what went wrong apart
 * from the cases, or NULL. */
static int conclude(const Session *session, const Logbook *book, const char *trouble, int status)
{
    watchdog_guard_run(session->watchdog, (GuardedRun){0});
    watchdog_stage(session->watchdog, "printing the results");
    bool failed = false;
    if (book) {
        g_autofree char *failure = trouble ? g_strdup(trouble) : results_failure(book->run);
        watchdog_chore(session->watchdog, CHORE_PRINTING);
        results_print(recorder_dataset(book->recorder), book->run, failure);
        watchdog_chore(session->watchdog, CHORE_NONE);
        failed = failure != NULL;
    }
    return world_any(failed) ? status : EXIT_SUCCESS;
}

/* Says what failed, if anything, and returns `trouble` or else `consequence`. */
static const char *add_trouble(const char *trouble, GError **problem, const char *consequence)
{
    if (!*problem)
        return trouble;
    if (world_rank() == 0)
        program_say("%s", (*problem)->message);
    g_clear_error(problem);
    return trouble ? trouble : consequence;
}

static int repeat_results(const Session *session, const Logbook *book)
{
    g_autoptr(GError) problem = NULL;
    if (book) {
        program_say("the run '%s' in '%s' is already finished", run_title(book->run), book->path);
        logbook_export(book, &problem);
    }
    return conclude(session, book, add_trouble(NULL, &problem, "the CSV was not written"),
                    EXIT_FAILURE);
}

/* NCCL says what it uses only as it connects, which in a scan is round by round. */
static void add_network_facts(const Session *session, Engine *engine, const Logbook *book,
                              GArray *facts)
{
    const char *const *names =
        NAMES("network", "gdr", "network_adapters", "mnnvl", "link_rate_gbs", "nccl_transport");
    watchdog_stage(session->watchdog, "describing the network");
    g_autoptr(GArray) all = machine_describe(session->machine, engine);
    for (guint i = 0; book && i < all->len; i++) {
        const Fact *fact = &g_array_index(all, Fact, i);
        g_autoptr(GPtrArray) known = run_facts_named(book->run, NULL, fact->name);
        bool is_news = g_str_equal(fact->kind, FACT_WARNING) && known->len == 0;
        if (is_news)
            program_warn("%s", fact->text);
        if (is_news || g_strv_contains(names, fact->name))
            g_array_append_vals(facts, fact, 1);
    }
}

static LoopEnd measure(const Session *session, const Agenda *agenda, Engine *engine, Logbook *book,
                       GError **error)
{
    LoopEnd end = agenda->sweep ? loop_run(session, agenda->sweep, engine, book, error)
                                : scan_run(session, &agenda->scan, engine, book, error);
    if (end == LOOP_RANK_LOST || end == LOOP_UNRECORDED)
        return end;
    g_autoptr(GArray) errors = machine_count_errors(session->machine);
    if (!agenda->sweep)
        add_network_facts(session, engine, book, errors);
    return world_share_status(!book || logbook_add_facts(book, errors, error), error)
               ? end
               : LOOP_UNRECORDED;
}

/* In a scan each rank's device may have failed on its own. */
static void close_engine(const Session *session, Engine *engine)
{
    watchdog_stage(session->watchdog, "closing the device");
    world_set_alone(session->job->settings.scan);
    engine_close(engine);
    world_set_alone(false);
}

static int measure_and_conclude(const Session *session, const Agenda *agenda, Engine *engine,
                                Logbook *book)
{
    static const char *const troubles[] = {
        [LOOP_SIGNALLED] = STOPPED_BY_SIGNAL,
        [LOOP_ENGINE_BROKEN] = "a library failed for good; --resume goes on with the rest",
        [LOOP_RANK_LOST] = "a rank stopped answering; --resume scans the rest without it",
    };
    static const char unsaved[] = "the output could not be written; what was saved is whole, and "
                                  "--resume goes on from there";
    g_autoptr(GError) problem = NULL;
    LoopEnd end = measure(session, agenda, engine, book, &problem);
    const char *trouble =
        add_trouble(end == LOOP_UNRECORDED ? NULL : troubles[end], &problem, unsaved);

    watchdog_chore(session->watchdog, book ? CHORE_SAVING : CHORE_NONE);
    bool saved =
        book && end != LOOP_UNRECORDED && logbook_end(book, end == LOOP_FINISHED, &problem);
    trouble = add_trouble(trouble, &problem, unsaved);
    if (saved && end == LOOP_FINISHED)
        logbook_export(book, &problem);
    trouble = add_trouble(trouble, &problem, "the CSV was not written");
    if (saved)
        program_say("the results are in '%s'", book->path);
    if (book && book->trace && logbook_write_trace(book, &problem))
        program_say("the trace is in '%s'", book->trace_path);
    trouble = add_trouble(trouble, &problem, "the trace was not written");
    watchdog_chore(session->watchdog, CHORE_NONE);

    if (end == LOOP_RANK_LOST && book) {
        results_print(recorder_dataset(book->recorder), book->run, trouble);
        logbook_free(book);
        _exit(EXIT_FAILURE);
    }
    close_engine(session, engine);
    return conclude(session, book, trouble, end == LOOP_SIGNALLED ? EXIT_STOPPED : EXIT_FAILURE);
}

bool benchmark_job(const Session *session, int *status, GError **error)
{
    g_auto(Agenda) agenda = {0};
    g_autoptr(Logbook) book = NULL;
    if (!read_agenda(session, &agenda, error) || !open_book(session, &agenda, &book, error))
        return false;
    Engine *engine = setup_open_engine(session, book ? book->trace : NULL, error);
    if (!engine)
        return false;
    g_autoptr(Adapters) adapters =
        agenda.sweep ? setup_open_adapters(session, agenda.sweep, engine, error) : NULL;
    if (agenda.sweep && !adapters) {
        engine_close(engine);
        return false;
    }
    bool connected;
    g_autoptr(GArray) machine_facts = setup_describe_machine(session, engine, &connected);
    print_findings(machine_facts);
    bool may_run =
        connected &&
        world_share_status(!book || logbook_check_stack(book, machine_facts, error), error);
    if (may_run && world_any(book && g_str_equal(book->run->state, RUN_FINISHED))) {
        engine_close(engine);
        *status = repeat_results(session, book);
        return true;
    }
    if (may_run && begin_book(session, machine_facts, book, error)) {
        *status = measure_and_conclude(session, &agenda, engine, book);
        return true;
    }
    if (!connected && book)
        results_print(NULL, NULL, "the ranks could not connect, so nothing was measured");
    engine_close(engine);
    *status = connected ? EXIT_BAD_INPUT : EXIT_FAILURE;
    return !connected;
}

#include "runner/job/logbook.h"

#include "runner/job/paths.h"
#include "runner/job/resume.h"
#include "runner/output/csv_output.h"
#include "store/base/output_file.h"
#include "store/base/program.h"
#include "store/workload/checks.h"
#include "store/workload/stack.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>

#define MAX_CHANGES_NAMED 3

static bool is_taken(const char *path)
{
    g_autofree char *lock = path_beside(path, ".lock");
    return g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(lock, G_FILE_TEST_EXISTS);
}

static bool stamp_is_taken(const char *pattern, int64_t stamp)
{
    return pattern && strstr(pattern, TIMESTAMP) && is_taken(timestamp_expand(pattern, stamp));
}

/* Two short jobs may start within one second. */
static int64_t choose_stamp(const Job *job)
{
    const JobSettings *settings = &job->settings;
    int64_t stamp = job->started;
    while (settings->mode == RECORD_NEW &&
           (stamp_is_taken(settings->output, stamp) || stamp_is_taken(settings->trace, stamp)))
        stamp += G_USEC_PER_SEC;
    return stamp;
}

/* "t.json" becomes "t-2.json". */
static const char *numbered_path(const char *path, int number)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    const char *extension = dot && dot != name ? dot : name + strlen(name);
    g_autofree char *numbered =
        g_strdup_printf("%.*s-%d%s", (int)(extension - path), path, number, extension);
    return intern(numbered);
}

static bool trace_path_is_taken(const Logbook *book)
{
    return g_file_test(book->trace_path, G_FILE_TEST_IS_REGULAR) ||
           paths_coincide(book->trace_path, book->path) ||
           (book->csv_path && paths_coincide(book->trace_path, book->csv_path));
}

static void take_free_trace_path(Logbook *book)
{
    const char *wanted = timestamp_expand(book->job->settings.trace, book->stamp);
    for (int number = 2; trace_path_is_taken(book); number++)
        book->trace_path = numbered_path(wanted, number);
}

static bool open_trace(Logbook *book, GError **error)
{
    RecordMode mode = book->job->settings.mode;
    if (mode == RECORD_NEW && trace_path_is_taken(book))
        return error_false(
            error, ERROR_INPUT,
            "'%s' already exists; choose another --trace, or replace it with --force",
            book->trace_path);
    if (mode == RECORD_KEEP)
        take_free_trace_path(book);
    book->trace = trace_file_new(book->trace_path, error);
    return book->trace != NULL;
}

Logbook *logbook_open(const Job *job, GError **error)
{
    const JobSettings *settings = &job->settings;
    g_autoptr(Logbook) book = g_new0(Logbook, 1);
    book->job = job;
    book->stamp = choose_stamp(job);
    book->path = timestamp_expand(settings->output, book->stamp);
    book->csv_path = timestamp_expand(settings->output_csv, book->stamp);
    book->trace_path = timestamp_expand(settings->trace, book->stamp);
    book->recorder = recorder_open(book->path, settings->mode, error);
    bool ok = book->recorder && (!book->trace_path || open_trace(book, error)) &&
              (!book->csv_path ||
               csv_output_check(book->csv_path, settings->mode == RECORD_REPLACE, error));
    return ok ? g_steal_pointer(&book) : NULL;
}

void logbook_free(Logbook *book)
{
    g_clear_pointer(&book->recorder, recorder_free);
    trace_file_free(book->trace);
    g_free(book);
}

Run *logbook_new_run(const Logbook *book, bool shared_gpu)
{
    const JobSettings *settings = &book->job->settings;
    g_autofree char *id = g_uuid_string_random();
    Run *run = run_new(id, "ddlb-run");
    run->name = timestamp_expand(settings->run_name, book->stamp);
    run->state = intern(RUN_OPEN);
    run->rounds = settings->rounds;
    run->shared_gpu = shared_gpu;
    run->started = book->job->started;
    run->cluster = settings->cluster;
    for (guint i = 0; i < settings->labels->len; i++) {
        const Label *label = &g_array_index(settings->labels, Label, i);
        run_set_label(run, label->key, label->value);
    }
    Fact seed = fact_new(FACT_REQUESTED, "seed", G_STRINGIFY(ORDER_SEED));
    run_add_fact(run, &seed);
    g_autofree char *seconds = g_strdup_printf("%.0f", settings->soak_seconds);
    Fact soak = fact_new(FACT_REQUESTED, FACT_SOAK, seconds);
    if (settings->soak_seconds > 0)
        run_add_fact(run, &soak);
    return run;
}

static void add_continuation_facts(Run *run, const GArray *facts)
{
    for (guint i = 0; i < facts->len; i++) {
        Fact fact = g_array_index(facts, Fact, i);
        fact.continuation = run->continuations;
        run_add_fact(run, &fact);
    }
}

static bool has_labels_of(const Run *run, const Run *other)
{
    for (guint i = 0; i < other->labels->len; i++) {
        const Label *label = &g_array_index(other->labels, Label, i);
        if (run_label(run, label->key) != label->value)
            return false;
    }
    return run->cluster == other->cluster;
}

bool logbook_plan(Logbook *book, Run *planned, GError **error)
{
    const JobSettings *settings = &book->job->settings;
    Dataset *dataset = recorder_dataset(book->recorder);
    g_autoptr(Run) wanted = planned;
    add_continuation_facts(wanted, book->job->facts);
    book->run = settings->resume ? resume_find(dataset, wanted->name) : NULL;
    book->resumed = book->run != NULL;
    if (!book->resumed) {
        book->run = g_steal_pointer(&wanted);
        dataset_add_run(dataset, book->run);
        return true;
    }

    if (!resume_check_sweep(book->run, wanted, error))
        return false;
    if (!has_labels_of(book->run, wanted))
        program_warn("the run keeps the cluster and labels that it began with; 'ddlb-store "
                     "relabel' changes them");
    book->csv_path = timestamp_expand(settings->output_csv, book->run->started);
    return true;
}

static bool give_up_on_crashes(Logbook *book, GError **error)
{
    g_autoptr(GPtrArray) facts = run_facts_named(book->run, NULL, FACT_INTERRUPTED);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        RunCase *run_case = fact->run_case ? run_find_case(book->run, &fact->run_case->key) : NULL;
        if (!run_case || run_case_find(run_case, fact->round) ||
            order_interruptions(book->run, run_case, fact->round) < MAX_INTERRUPTIONS)
            continue;
        Measurement failed =
            measurement_new(fact->round, STATUS_FAILED,
                            "it was interrupted " G_STRINGIFY(
                                MAX_INTERRUPTIONS) " times, so it probably crashes "
                                                   "the job or outlasts its time limit");
        g_autofree char *name = case_key_describe(&run_case->key);
        program_warn("giving up on round %" PRId64 " of %s: %s", fact->round, name, failed.reason);
        if (!recorder_add_measurement(book->recorder, run_case, &failed, NULL, error))
            return false;
    }
    return true;
}

/* The newest other run of the cluster that measured one of this one's cases. */
static const Run *find_predecessor(const Dataset *dataset, const Run *run)
{
    for (guint i = dataset->runs->len; i-- > 0;) {
        const Run *other = dataset->runs->pdata[i];
        for (guint j = 0; other != run && other->cluster == run->cluster && j < run->cases->len;
             j++)
            if (run_find_case(other, &((const RunCase *)run->cases->pdata[j])->key))
                return other;
    }
    return NULL;
}

static void warn_of_new_stack(const Logbook *book)
{
    const Run *earlier = find_predecessor(recorder_dataset(book->recorder), book->run);
    g_autoptr(GPtrArray) changes =
        earlier ? stack_changes(earlier, book->run, (const char *[]){NULL}) : NULL;
    g_autofree char *list = changes && changes->len ? text_list(changes, MAX_CHANGES_NAMED) : NULL;
    if (list)
        program_warn(
            "this launch differs from the run '%s' in '%s': %s; ddlb-compare will not pool "
            "them",
            run_title(earlier), book->path, list);
}

bool logbook_check_stack(const Logbook *book, const GArray *machine_facts, GError **error)
{
    if (!book->resumed)
        return true;
    g_autoptr(Run) now = run_new("now", book->run->origin);
    add_continuation_facts(now, book->job->facts);
    add_continuation_facts(now, machine_facts);
    return resume_check_stack(book->run, now, error);
}

bool logbook_begin(Logbook *book, const GArray *machine_facts, GError **error)
{
    const GPtrArray *warnings = recorder_dataset(book->recorder)->warnings;
    for (guint i = 0; i < warnings->len; i++)
        program_warn("%s", (const char *)warnings->pdata[i]);
    add_continuation_facts(book->run, book->job->facts);
    add_continuation_facts(book->run, machine_facts);
    if (!book->resumed)
        warn_of_new_stack(book);
    return recorder_begin(book->recorder, book->run, error) && give_up_on_crashes(book, error);
}

bool logbook_note_start(Logbook *book, const Assignment *assignment, GError **error)
{
    return recorder_note_start(book->recorder, run_find_case(book->run, &assignment->key),
                               assignment->round, error);
}

static bool add_case_facts(Logbook *book, const RunCase *run_case, int64_t round,
                           const GArray *facts, GError **error)
{
    for (guint i = 0; facts && i < facts->len; i++) {
        Fact fact = g_array_index(facts, Fact, i);
        fact.run_case = run_case;
        fact.round = round;
        if (!recorder_add_fact(book->recorder, &fact, error))
            return false;
    }
    return true;
}

bool logbook_add(Logbook *book, const Assignment *assignment, const VisitResult *outcome,
                 const GArray *observed, GError **error)
{
    RunCase *run_case = run_find_case(book->run, &assignment->key);
    book->timed_seconds += outcome->timed_seconds;
    book->rest_seconds += outcome->rest_seconds;
    return recorder_add_measurement(book->recorder, run_case, &outcome->measurement,
                                    outcome->samples, error) &&
           add_case_facts(book, run_case, assignment->round, outcome->facts, error) &&
           add_case_facts(book, run_case, assignment->round, observed, error);
}

static void add_seconds(Run *run, const char *name, double seconds)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    Fact fact = fact_new(FACT_EVENT, name, g_ascii_formatd(text, sizeof text, "%.6f", seconds));
    fact.continuation = run->continuations - 1;
    run_add_fact(run, &fact);
}

bool logbook_add_facts(Logbook *book, const GArray *facts, GError **error)
{
    return add_case_facts(book, NULL, NO_VALUE, facts, error);
}

bool logbook_end(Logbook *book, bool finished, GError **error)
{
    add_seconds(book->run, "wall_seconds", g_timer_elapsed(book->job->timer, NULL));
    add_seconds(book->run, "timed_seconds", book->timed_seconds);
    add_seconds(book->run, "rest_seconds", book->rest_seconds);
    return recorder_end(book->recorder, finished ? RUN_FINISHED : RUN_STOPPED, error);
}

bool logbook_export(const Logbook *book, GError **error)
{
    return !book->csv_path ||
           csv_output_write(book->csv_path, book->job->settings.mode == RECORD_REPLACE, book->run,
                            error);
}

bool logbook_write_trace(Logbook *book, GError **error)
{
    if (book->job->settings.mode == RECORD_REPLACE)
        return trace_file_publish(book->trace, book->trace_path, error);

    while (!path_claim(book->trace_path)) {
        if (errno != EEXIST || !g_file_test(book->trace_path, G_FILE_TEST_IS_REGULAR))
            return error_errno(error, "write", book->trace_path);
        take_free_trace_path(book);
    }
    if (trace_file_publish(book->trace, book->trace_path, error))
        return true;
    g_autofree char *claimed = path_beside(book->trace_path, "");
    g_unlink(claimed);
    return false;
}

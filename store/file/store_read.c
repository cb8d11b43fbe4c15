#include "store/base/output_file.h"
#include "store/file/journal.h"
#include "store/file/store_file.h"
#include "store/file/store_tables.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_ATTEMPTS 5
#define PAUSE_US 50000

typedef struct {
    Dataset *dataset;
    Replay replay;
    char *journal_path;
    char *journal_problem; /* why some of the journal could not be used */
    char *lost_journal;    /* about an open run that has none */
} Reading;

static void reading_clear(Reading *reading)
{
    dataset_free(reading->dataset);
    g_free(reading->journal_path);
    g_free(reading->journal_problem);
    g_free(reading->lost_journal);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static char *describe_problem(const Replay *replay, const char *journal_path)
{
    if (replay->run && replay->damaged_bytes)
        return g_strdup_printf("'%s' is damaged: %" PRId64
                               " bytes were skipped, and every whole record was kept",
                               journal_path, replay->damaged_bytes);
    if (replay->damaged_bytes)
        return g_strdup_printf("'%s' is damaged where it names its run, so it was not used",
                               journal_path);
    if (!replay->run)
        return g_strdup_printf("'%s' names no run of its store, so it was not used", journal_path);
    return NULL;
}

static const Run *find_run_without_journal(const Dataset *dataset)
{
    for (guint i = dataset->runs->len; i-- > 0;) {
        const Run *run = dataset->runs->pdata[i];
        if (g_str_equal(run->state, RUN_OPEN) && !run->has_journal)
            return run;
    }
    return NULL;
}

static bool read_once(const char *path, Reading *reading, GError **error)
{
    /* The journal is opened first: a job that ends in between has put all of it in the store. */
    reading->journal_path = path_beside(path, JOURNAL_SUFFIX);
    int journal = open_plain_file(reading->journal_path, O_RDONLY);
    if (journal < 0 && errno == EINVAL)
        return error_false(error, ERROR_INPUT,
                           "cannot read '%s': it is not a plain file; remove it",
                           reading->journal_path);
    if (journal < 0 && errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
        return error_errno(error, "read", reading->journal_path);
    reading->dataset = store_tables_read(path, error);
    if (!reading->dataset) {
        if (journal >= 0)
            close(journal);
        return false;
    }

    Replay *replay = &reading->replay;
    if (journal >= 0) {
        if (!journal_replay(reading->dataset, journal, reading->journal_path, replay, error))
            return false;
        reading->journal_problem = describe_problem(replay, reading->journal_path);
    }
    if (replay->run)
        replay->run->has_journal = true;
    return true;
}

/* A writer replaces the store and then its journal, so a reader that comes between looks again. On
 * NFS that also takes the old file from under it. */
static bool read_with_journal(const char *path, bool has_lock, Reading *reading, GError **error)
{
    const Run *orphan = NULL;
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) problem = NULL;
        bool is_read = read_once(path, reading, &problem);
        orphan = is_read ? find_run_without_journal(reading->dataset) : NULL;
        bool may_settle = is_read ? orphan && attempt == 1
                                  : error_is(problem, ERROR_STALE) && attempt < MAX_ATTEMPTS;
        if (!is_read && !may_settle) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        if (!may_settle)
            break;
        reading_clear(reading);
        *reading = (Reading){0};
        g_usleep(PAUSE_US);
    }
    if (orphan && (has_lock || !lock_is_held(path)))
        reading->lost_journal = g_strdup_printf(
            "run '%s' in '%s' is open but its journal is not here, so results may be missing; put "
            "its " JOURNAL_SUFFIX
            " file beside the store, or give it up with 'ddlb-store recover --force'",
            run_title(orphan), path);
    if (reading->journal_problem)
        dataset_warn(reading->dataset, "%s", reading->journal_problem);
    if (reading->lost_journal)
        dataset_warn(reading->dataset, "%s", reading->lost_journal);
    dataset_sort(reading->dataset);
    return true;
}

Dataset *store_file_read(const char *path, GError **error)
{
    g_auto(Reading) reading = {0};
    return read_with_journal(path, false, &reading, error) ? g_steal_pointer(&reading.dataset)
                                                           : NULL;
}

Dataset *store_file_read_locked(const Lock *lock, GError **error)
{
    const char *path = lock_store_path(lock);
    g_auto(Reading) reading = {0};
    if (!read_with_journal(path, true, &reading, error))
        return NULL;
    reading.dataset->continues_file = true;

    /* The next write would remove it, and what was skipped may still be of use to somebody. */
    if (reading.replay.run && reading.replay.damaged_bytes) {
        g_autofree char *aside = journal_keep(path, error);
        if (!aside)
            return NULL;
        dataset_warn(reading.dataset, "a copy of that journal is kept as '%s'", aside);
    }
    const Replay *replay = &reading.replay;
    if (replay->run && g_str_equal(replay->run->state, RUN_OPEN))
        replay->run->state = intern(RUN_STOPPED);
    if (replay->run && replay->unfinished_case) {
        Fact fact = fact_new(FACT_EVENT, FACT_INTERRUPTED, "began and never ended");
        fact.continuation = replay->continuation;
        fact.run_case = replay->unfinished_case;
        fact.round = replay->unfinished_round;
        run_add_fact(replay->run, &fact);
    }
    return g_steal_pointer(&reading.dataset);
}

static bool verify_measurement(const Cursor *at, const char *path, GError **error)
{
    const Measurement *stored = at->measurement;
    Measurement fresh = *stored;
    g_autofree int64_t *samples = measurement_read_samples(stored, error);
    if (!samples ||
        !measurement_summarise(&fresh, samples, stored->iterations, stored->sample_ranks, error))
        return false;
    if (summaries_agree(&stored->summary, &fresh.summary))
        return true;
    g_autofree char *name = case_key_describe(&at->run_case->key);
    return error_false(error, ERROR_DAMAGED,
                       "'%s' is damaged: the summary of round %" PRId64
                       " of %s in run '%s' disagrees with its samples",
                       path, stored->round, name, run_title(at->run));
}

Dataset *store_file_verify(const char *path, GError **error)
{
    g_auto(Reading) reading = {0};
    if (!read_with_journal(path, false, &reading, error))
        return NULL;
    if (reading.replay.damaged_bytes || reading.lost_journal) {
        error_set(error, ERROR_DAMAGED, "%s",
                  reading.replay.damaged_bytes ? reading.journal_problem : reading.lost_journal);
        return NULL;
    }
    for (Cursor at = {0}; dataset_next(reading.dataset, &at);)
        if (measurement_has_samples(at.measurement) && !verify_measurement(&at, path, error))
            return NULL;
    return g_steal_pointer(&reading.dataset);
}

#include "store/file/recorder.h"

#include "store/base/output_file.h"
#include "store/file/journal.h"
#include "store/file/store_file.h"

/* A job whose lock was broken should stop, not measure for hours into a removed journal. */
#define LOCK_CHECK_INTERVAL_US G_USEC_PER_SEC

struct Recorder {
    Lock *lock;
    gint64 next_lock_check;
    Dataset *dataset;
    Run *run;
    Journal *journal;
    SampleSource *samples; /* the journal's; the dataset owns it */
};

Recorder *recorder_open(const char *path, RecordMode mode, GError **error)
{
    g_autoptr(Recorder) recorder = g_new0(Recorder, 1);
    recorder->lock = lock_acquire(path, false, error);
    if (!recorder->lock)
        return NULL;

    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (exists && mode == RECORD_NEW && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_INPUT,
                  "'%s' already exists; add a run to it with --append, continue one with --resume, "
                  "or replace it with --force",
                  path);
        return NULL;
    }
    g_autoptr(OutputFile) trial = output_file_new_locked(path, path, error);
    if (!trial)
        return NULL;
    recorder->dataset = exists && mode == RECORD_KEEP
                            ? store_file_read_locked(recorder->lock, error)
                            : dataset_new();
    if (recorder->dataset && !store_file_check_extras(recorder->lock, recorder->dataset, error))
        return NULL;
    return recorder->dataset ? g_steal_pointer(&recorder) : NULL;
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    journal_close(recorder->journal);
    dataset_free(recorder->dataset);
    lock_release(recorder->lock);
    g_free(recorder);
}

Dataset *recorder_dataset(const Recorder *recorder)
{
    return recorder->dataset;
}

const char *recorder_lock_holder(const Recorder *recorder)
{
    return lock_holder(recorder->lock);
}

static int64_t continuation(const Recorder *recorder)
{
    return recorder->run->continuations - 1;
}

bool recorder_begin(Recorder *recorder, Run *run, GError **error)
{
    g_assert(!recorder->run && dataset_find_run(recorder->dataset, run->id) == run);
    recorder->run = run;
    run->continuations++;
    run->state = intern(RUN_OPEN);
    run->has_journal = false;
    if (!store_file_write(recorder->lock, recorder->dataset, error))
        return false;

    recorder->journal =
        journal_create(lock_store_path(recorder->lock), run->id, continuation(recorder), error);
    recorder->samples = recorder->journal ? journal_samples(recorder->journal, error) : NULL;
    if (!recorder->samples)
        return false;
    dataset_add_source(recorder->dataset, recorder->samples);
    return true;
}

bool recorder_note_start(Recorder *recorder, const RunCase *run_case, int64_t round, GError **error)
{
    if (g_get_monotonic_time() >= recorder->next_lock_check) {
        g_autoptr(GError) problem = NULL;
        if (!lock_check(recorder->lock, &problem) && error_is(problem, ERROR_LOCKED)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        recorder->next_lock_check = g_get_monotonic_time() + LOCK_CHECK_INTERVAL_US;
    }
    return journal_add_start(recorder->journal, &run_case->key, round, error);
}

bool recorder_add_measurement(Recorder *recorder, RunCase *run_case, const Measurement *measurement,
                              const int64_t *samples, GError **error)
{
    g_assert(measurement_has_samples(measurement) == (samples != NULL));
    g_assert(!run_case_find(run_case, measurement->round));
    Measurement kept = *measurement;
    kept.continuation = continuation(recorder);
    kept.samples = samples ? recorder->samples : NULL;
    return journal_add_measurement(recorder->journal, &run_case->key, &kept, samples, error) &&
           run_case_add(run_case, &kept);
}

bool recorder_add_fact(Recorder *recorder, const Fact *fact, GError **error)
{
    Fact kept = *fact;
    kept.continuation = continuation(recorder);
    const Fact *added = run_add_fact(recorder->run, &kept);
    return !added || journal_add_fact(recorder->journal, added, error);
}

bool recorder_end(Recorder *recorder, const char *state, GError **error)
{
    recorder->run->state = intern(state);
    g_clear_pointer(&recorder->journal, journal_close);
    return store_file_write(recorder->lock, recorder->dataset, error);
}

bool recorder_add_timeout(const char *path, const CaseKey *key, int64_t round, const char *reason,
                          GError **error)
{
    g_autoptr(Journal) journal = journal_join(path, error);
    Measurement timeout = measurement_new(round, STATUS_TIMEOUT, reason);
    return journal && journal_add_measurement(journal, key, &timeout, NULL, error);
}

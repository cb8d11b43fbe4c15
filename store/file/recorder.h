/* Records one run so that a kill at any moment loses nothing that was finished. The store is
 * written at the start and the end, and everything between goes to its journal. After a failed
 * call the files are still whole, and the run can be resumed. Not thread-safe. */
#pragma once

#include "store/model/dataset.h"

typedef enum {
    RECORD_NEW,     /* refuse an existing file */
    RECORD_KEEP,    /* keep its runs: --append and --resume */
    RECORD_REPLACE, /* --force */
} RecordMode;

typedef struct Recorder Recorder;

/* Takes the lock and reads what is there. It changes no results. */
Recorder *recorder_open(const char *path, RecordMode mode, GError **error);

/* Releases the lock. Without recorder_end, the files are left as a kill would leave them. */
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* The file's runs. Add a new run here, or find the one to resume. */
Dataset *recorder_dataset(const Recorder *recorder);

/* For lock_adopt. */
const char *recorder_lock_holder(const Recorder *recorder);

/* Starts the next continuation of one of the dataset's runs; its number is the value that
 * run->continuations had before. Plan all cases but those with a place, and add the start-up facts
 * first. This sorts the dataset. */
bool recorder_begin(Recorder *recorder, Run *run, GError **error);

/* Notes a measurement before it starts. If it never ends, it becomes a FACT_INTERRUPTED. */
bool recorder_note_start(Recorder *recorder, const RunCase *run_case, int64_t round,
                         GError **error);

/* These add to the journal and the run, setting the continuation. `samples` is NULL, or the times
 * that measurement_summarise was given. */
bool recorder_add_measurement(Recorder *recorder, RunCase *run_case, const Measurement *measurement,
                              const int64_t *samples, GError **error);
bool recorder_add_fact(Recorder *recorder, const Fact *fact, GError **error);

/* Folds the journal into the store, with the run RUN_FINISHED or RUN_STOPPED. */
bool recorder_end(Recorder *recorder, const char *state, GError **error);

/* Adds a `timeout` measurement to the journal of a job that is about to be killed. Any thread of
 * any rank may call it, since rank 0 may be the one that hangs. Adopt the lock first. */
bool recorder_add_timeout(const char *path, const CaseKey *key, int64_t round, const char *reason,
                          GError **error);

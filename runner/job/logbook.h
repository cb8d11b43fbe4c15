/* Rank 0's record of one continuation: the store, the run in it, and the other outputs. Nothing
 * here is collective. */
#pragma once

#include "runner/job/job.h"
#include "runner/output/trace_file.h"
#include "runner/sweep/order.h"

/* One that began and never ended this often is recorded as failed. */
#define MAX_INTERRUPTIONS 5

typedef struct {
    const char *path; /* these have their TIMESTAMP filled in */
    const char *csv_path;
    const char *trace_path; /* numbered, if another trace has the name */
    TraceFile *trace;       /* NULL without --trace */
    Run *run;               /* NULL until logbook_plan */
    bool resumed;

    const Job *job;
    Recorder *recorder;
    int64_t stamp;
    double timed_seconds;
    double rest_seconds;
} Logbook;

/* Takes the lock, and checks that every output can be written. It changes no results. */
Logbook *logbook_open(const Job *job, GError **error);
void logbook_free(Logbook *book);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Logbook, logbook_free)

/* The run that this launch would start, with no cases yet. */
Run *logbook_new_run(const Logbook *book, bool shared_gpu);

/* Takes that over. Finds the run to resume, or keeps the new one, in memory only. */
bool logbook_plan(Logbook *book, Run *planned, GError **error);

/* Fails if a resumed run was begun on another stack than these Facts show. */
bool logbook_check_stack(const Logbook *book, const GArray *machine_facts, GError **error);

/* Starts writing, with the Facts of this continuation's machines. */
bool logbook_begin(Logbook *book, const GArray *machine_facts, GError **error);

bool logbook_note_start(Logbook *book, const Assignment *assignment, GError **error);
bool logbook_add(Logbook *book, const Assignment *assignment, const VisitResult *outcome,
                 const GArray *observed, GError **error);
bool logbook_add_facts(Logbook *book, const GArray *facts, GError **error);

/* Folds the journal into the store. `finished` tells whether every measurement was made. */
bool logbook_end(Logbook *book, bool finished, GError **error);

/* Writes --output-csv for a finished run, unless its rows are there. */
bool logbook_export(const Logbook *book, GError **error);

/* Without --force it replaces no file, not even one that another job has written meanwhile. */
bool logbook_write_trace(Logbook *book, GError **error);

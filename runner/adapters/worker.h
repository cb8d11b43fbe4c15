/* The Python processes of one adapter, one beside each rank. Every call is collective, and succeeds
 * or fails on all ranks alike. When one process fails they all end, since its peers may be stuck
 * in a collective; the next worker_open starts them anew. */
#pragma once

#include "runner/adapters/interpreter.h"
#include "runner/measure/engine.h"
#include "store/workload/params.h"

typedef struct {
    const char *python;
    const char *threads; /* for BLAS, as a native case has */
    double patience_seconds;
    const Device *device;
    ProgressCallback on_progress;
    void *progress_data;
} WorkerSettings;

typedef struct {
    const WorkerSettings *settings;
    const char *name; /* "py/torch" */
    const char *file; /* the user's; or NULL */
    Grouping grouping;
    Interpreter *interpreter; /* NULL while it is not running */
    int device_index;         /* of this rank's GPU, as the child numbers them */
} Worker;

/* Starts it, unless it runs, and has it import its framework for that primitive and join its group.
 * It then appends Facts about the versions, unless `facts` is NULL. */
bool worker_open(Worker *worker, const char *primitive, GArray *facts, GError **error);
void worker_close(Worker *worker);

/* Takes over the request, and gives this rank's answer, which the caller releases. A failure is
 * ERROR_UNSUPPORTED for NotImplementedError, and otherwise ERROR_INPUT with the rank's last lines.
 */
json_t *worker_ask(Worker *worker, const char *stage, json_t *request, GError **error);

/* On rank 0, repeats on stderr what it has printed. */
void worker_echo(const Worker *worker);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

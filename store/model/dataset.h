/* A set of runs: the content of one file, or of several merged. It owns its runs and the files
 * that their samples are in, so no Measurement outlives it. */
#pragma once

#include "store/model/run.h"

/* A file under a folder that gave no run. Its texts are interned. */
typedef struct {
    const char *path;
    const char *why; /* "empty" */
    bool is_lost;    /* it may be all that is left of a launch */
} SkippedInput;

/* The first that is lost, or NULL. The array may be NULL. */
const SkippedInput *skipped_find_lost(const GArray *skipped);

/* "2 files: 'a.log' (empty) and ...", the lost first; NULL for none. The caller frees it. */
char *skipped_describe(const GArray *skipped);

typedef struct {
    GPtrArray *runs;     /* Run */
    GArray *skipped;     /* SkippedInput */
    GPtrArray *warnings; /* char *: what reading skipped or doubts, for the program to print */
    bool continues_file; /* it was read from, or written to, the store that it will replace */

    GHashTable *run_index;
    GPtrArray *sources;
    SampleSource *spool;
} Dataset;

Dataset *dataset_new(void);
void dataset_free(Dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_free)

Run *dataset_find_run(const Dataset *dataset, const char *id);

/* Takes over a run whose id is new here. For any other, see merge.h. */
void dataset_add_run(Dataset *dataset, Run *run);

/* Takes over the source. */
void dataset_add_source(Dataset *dataset, SampleSource *source);

/* Summarises raw times into the measurement, and keeps a copy of them for it on disk. */
bool dataset_attach_samples(Dataset *dataset, Measurement *measurement, const int64_t *samples,
                            int64_t iterations, int64_t sample_ranks, GError **error);

/* Copies the measurement's samples to the dataset's own disk space, so that their file can close.
 */
bool dataset_copy_samples(Dataset *dataset, Measurement *measurement, GError **error);

void dataset_warn(Dataset *dataset, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Orders runs by run_compare, and sorts each. */
void dataset_sort(Dataset *dataset);

/* Visits every measurement: `for (Cursor at = {0}; dataset_next(dataset, &at);)`. */
typedef struct {
    Run *run;
    RunCase *run_case;
    Measurement *measurement;
    guint run_index, case_index, next_measurement;
} Cursor;

bool dataset_next(const Dataset *dataset, Cursor *cursor);

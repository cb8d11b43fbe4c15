/* An INPUT: a store, a file in any importable format, a folder of them, or "-" for stdin. */
#pragma once

#include "store/file/lock.h"
#include "store/formats/import/relabelling.h"
#include "store/model/dataset.h"

/* What messages call "-". */
#define STDIN_NAME "standard input"

/* What a log may not say. */
typedef struct {
    const char *primitive;    /* or NULL */
    int64_t ranks;            /* or NO_VALUE */
    int64_t nodes;            /* likewise */
    const char *path_pattern; /* --from-path, or NULL */
    int64_t ranks_per_node;   /* or 0 */
    bool takes_job_logs;      /* NCCL's lines with no table are a run too, with nothing measured */
} InputHints;

/* With the ranks of a node, works out the ranks from the nodes, or the nodes from the ranks. */
void input_hints_complete(InputHints *hints);

typedef struct {
    InputHints hints;
    const Relabelling *relabelling; /* for runs that are not from a store; or NULL */
    const Lock *lock;               /* of a store that the caller will replace; or NULL */
    bool verify;                    /* check every byte of a store */
} InputPlan;

/* Merges the INPUTs, which end with NULL. The result is sorted, and its warnings are for the caller
 * to print. */
Dataset *input_read(const char *const *paths, const InputPlan *plan, GError **error);

/* One file or "-", not sorted. ERROR_UNSUPPORTED says that it is in no known format. */
Dataset *input_read_file(const char *path, const InputPlan *plan, GError **error);

bool input_is_folder(const char *path);

/* Whether the file is one of the INPUTs, or under one of them. */
bool input_includes(const char *const *paths, const char *file);

/* Whether the path is a plain file that starts as a store does. */
bool input_is_store(const char *path);

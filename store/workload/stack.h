/* A run's stack: the software, the GPU model and the variables that it ran with. Launches on unlike
 * stacks are not launches of one thing. All names and values are interned. */
#pragma once

#include "store/model/run.h"
#include "store/workload/known_facts.h"

/* Maps each name to its values, joined. */
GHashTable *stack_of_run(const Run *run);

/* "NAME was A and is now B" for each difference, in order, but for the NULL-terminated `tolerated`.
 * The array frees its members. */
GPtrArray *stack_changes(const Run *before, const Run *now, const char *const *tolerated);

/* Whether a variable that only one of the runs has was unset in the other. Each tool, and each
 * release of ours, records different ones. */
bool runs_record_alike(const Run *a, const Run *b);

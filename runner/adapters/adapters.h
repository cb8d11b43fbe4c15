/* The cases that Python runs, for a whole job. Each framework or file of the user's has a process
 * beside each rank, which is kept from case to case. Every call is collective. */
#pragma once

#include "runner/adapters/worker.h"
#include "runner/sweep/sweep.h"

typedef struct Adapters Adapters;

/* Starts whatever the sweep needs, so that what is missing shows before anything is measured, and
 * appends this rank's Facts about the versions. `files` is --adapter, and may be NULL. From then on
 * the engine hands such cases over. */
Adapters *adapters_open(const Sweep *sweep, const Setting *files, Engine *engine,
                        const WorkerSettings *settings, GArray *facts, GError **error);

/* Not collective. */
void adapters_close(Adapters *adapters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Adapters, adapters_close)

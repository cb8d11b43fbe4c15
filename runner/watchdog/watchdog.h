/* A thread on every rank that ends the job when no rank has made progress for the time-out, or when
 * a measurement outlasts a stop signal. It makes no MPI call. On rank 0 it prints a heartbeat while
 * a step is slow. Only the main thread calls these functions. */
#pragma once

#include "runner/machine/launcher.h"
#include "runner/machine/machine.h"
#include "runner/watchdog/rescue.h"

typedef struct Watchdog Watchdog;

/* Call before MPI starts. The ranks confer through files in the folder of `output`. */
Watchdog *watchdog_start(double timeout_seconds, const char *output, const Launcher *launcher,
                         const Machine *machine);
void watchdog_stop(Watchdog *watchdog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watchdog, watchdog_stop)

/* Collective. Replaces the launcher's word with what MPI knows. */
void watchdog_meet(Watchdog *watchdog);

/* Removes what the watchdogs of earlier jobs left for this output. Hold its lock. */
void watchdog_remove_stale_files(const Watchdog *watchdog);

/* Where to record a time-out. */
void watchdog_guard_run(Watchdog *watchdog, GuardedRun run);

/* Begins the next step, which all ranks do alike. `key` is NULL unless it is a measurement, and
 * must last until the next step. `stage` is a lasting text. This ends any chore. */
void watchdog_step(Watchdog *watchdog, const CaseKey *key, int64_t round, const char *stage);

/* Progress within a step. Repeating a stage shows that it is moving. */
void watchdog_stage(Watchdog *watchdog, const char *stage);

/* What rank 0 does alone, while the others wait for it. */
typedef enum {
    CHORE_NONE,
    CHORE_SAVING,   /* it is using the store, which the watchdog must then leave alone */
    CHORE_PRINTING, /* a pager may take any time, so this counts as progress */
} Chore;

void watchdog_chore(Watchdog *watchdog, Chore chore);

/* Ends a job from the watchdog's thread, when the main thread cannot. It works from the files
 * alone, because it may run on any rank. */
#pragma once

#include "store/model/case_key.h"

/* Interned texts, all NULL while no run is being recorded. */
typedef struct {
    const char *output;
    const char *id;
    const char *lock_holder;
} GuardedRun;

typedef struct {
    GuardedRun run;
    const CaseKey *timed_out; /* the measurement to record as `timeout`, or NULL */
    int64_t round;
    const char *reason;
    bool owns_journal; /* this process writes it, and its main thread is not doing so now */
} Rescue;

/* Records the time-out, frees the lock for a job on any host, and prints the results so far. It
 * touches no store that another job has taken over. */
void rescue_results(const Rescue *rescue, const char *failure);

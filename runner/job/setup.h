/* The steps that a run and --check share once MPI has started. All are collective, and succeed or
 * fail on all ranks alike. */
#pragma once

#include "runner/adapters/adapters.h"
#include "runner/job/job.h"
#include "runner/output/trace_file.h"
#include "runner/sweep/sweep.h"
#include "runner/watchdog/watchdog.h"

/* What lives as long as MPI does. */
typedef struct {
    const Job *job;
    Machine *machine;
    Watchdog *watchdog;
    Target target; /* from setup_choose_target */
} Session;

bool setup_choose_target(Session *session, GError **error);

/* Also fails if the ranks read different configurations. */
Sweep *setup_make_sweep(const Session *session, GError **error);

Engine *setup_open_engine(const Session *session, TraceFile *trace, GError **error);

/* Before the machine is described, which then includes the frameworks' versions. */
Adapters *setup_open_adapters(const Session *session, const Sweep *sweep, Engine *engine,
                              GError **error);

/* On rank 0, the Facts about the machine, with a FACT_WARNING for each finding. If the ranks
 * could not connect, that is one of them, and the engine is only fit to be closed. */
GArray *setup_describe_machine(const Session *session, Engine *engine, bool *connected);

/* Collective. Fails, naming the option, if the ranks were given different ones. */
bool setup_check_options(const Job *job, GError **error);

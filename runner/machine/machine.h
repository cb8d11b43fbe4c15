/* What the job runs on: facts about each host, and findings about its set-up. */
#pragma once

#include "runner/measure/engine.h"

typedef struct Machine Machine;

/* Call after the configuration's variables are set, and before MPI, CUDA or NCCL starts: it notes
 * the settings asked for, then arranges to read NCCL's log. Free it after engine_close. */
Machine *machine_new(void);
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

/* More for machine_describe to say of this rank. */
void machine_add_rank_facts(Machine *machine, const GArray *facts);

/* Collective. On rank 0, the Facts of all hosts and ranks, the engine's among them, and a
 * FACT_WARNING for each finding; on the others, an empty array. Call after engine_connect. */
GArray *machine_describe(Machine *machine, const Engine *engine);

/* Collective. On rank 0, a FACT_ERRORS for each counter that has risen since then. */
GArray *machine_count_errors(const Machine *machine);

/* Of this rank's GPU; negative if there is none, or it is not known. */
int machine_gpu_index(const Machine *machine);

/* Call from the engine's ProgressCallback. It returns at once unless the stage has changed. */
void machine_enter_stage(Machine *machine, const char *stage);

/* Collective, after a measurement. On rank 0, the Facts observed during it, such as other
 * processes, throttling and NCCL's algorithm; the caller sets their case and round. */
GArray *machine_observe(Machine *machine);

/* This rank's NCCL interface, transports and last warning on one line, or NULL if NCCL has not
 * started. For the watchdog's thread: it waits for no other rank. The caller frees it. */
char *machine_network_state(const Machine *machine);

/* Whether NCCL's log of the measurement in progress shows that NCCL_EFFECT. */
bool machine_confirm(Machine *machine, const char *effect);

/* Why this rank's GPU is being held back now; or NULL. */
const char *machine_throttle(const Machine *machine);

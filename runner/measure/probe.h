/* One rank's part in a round of a scan: a GEMM on its own, or a transfer each way with one peer.
 * Nothing here is collective, so a fault stays with the rank or pair that has it. */
#pragma once

#include "runner/drivers/pair.h"
#include "runner/measure/engine.h"

/* What is sent to rank 0: one for the GEMM, or for each size that the rank received. */
typedef struct {
    char status[16];
    char reason[240];
    bool lacked_a_core;     /* in the round; for the caller to set in the first */
    bool crossed_by_nvlink; /* likewise */
    char throttle[32];      /* likewise: why its GPU was held back */
    int64_t checks, wrong_checks;
    int64_t count;
    int64_t samples[];
} ProbeResult;

static inline size_t probe_result_size(int64_t count)
{
    return sizeof(ProbeResult) + (size_t)count * sizeof(int64_t);
}

typedef struct {
    CaseKey gemm;
    GArray *sizes; /* int64_t bytes, ascending */
    int64_t warmups;
    int64_t iterations;
    bool validate;
    bool is_soak;
} ProbeWork;

typedef struct {
    Engine *engine;
    const ProbeWork *work;
    double longest_wait; /* in seconds */
    ProgressCallback on_progress;
    void *progress_data;

    Pair pair;
    char *memory;
    bool gave_up; /* on a transfer, which MPI may wait for at its end */
} Prober;

/* Appends ProbeResults. `peer` is this rank for the GEMM. Call it, or prober_clear, only when the
 * last peer has finished too. */
void prober_run(Prober *prober, int peer, int number, GByteArray *results);
void prober_clear(Prober *prober);

/* Passes one byte each way over MPI, or gives up in time. */
void prober_call(Prober *prober, int peer, int number);

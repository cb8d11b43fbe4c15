/* Who had a host's cores. The time that a rank waited for one is exact, but the job's own threads
 * cause it too. The kernel's idle counters tell others from us, but tick every 10 ms. So the wait
 * says whether a measurement suffered, and a longer stretch says from whom. Times are seconds. */
#pragma once

#include "runner/drivers/cpu_set.h"

/* Counters since some fixed instant. */
typedef struct {
    double now;
    double ran;    /* by all threads of the rank and its children */
    double waited; /* likewise; NAN if the kernel does not say */
    double idle;   /* on the cores that were asked for; NAN if they were not read */
    double stolen; /* from those, by a hypervisor */
} CpuSample;

/* With NULL `cores` it reads only the rank's own counters. */
CpuSample cpu_sample_take(const char *root, const CpuSet *cores);

/* One rank's, around a measurement. */
typedef struct {
    CpuSample start, end;
} CpuSpan;

typedef struct {
    double share;       /* of the time that the host's ranks wanted */
    double worst_share; /* of the rank that lost most */
} CpuLoss;

/* What other processes took during a measurement. `spans` are of one host's ranks, the first of
 * which read the job's `cores`. `history` keeps that host's earlier CpuSamples. */
CpuLoss cpu_loss_of(const GArray *spans, int cores, GArray *history);

/* A rank on idle cores waits for under 2% of its time. */
#define DISTURBING_SHARE 0.08

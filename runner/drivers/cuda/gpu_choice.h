/* Which GPU each rank takes. A launcher may show every rank all of a host's GPUs, some of them, or
 * one each as device 0, so GPUs are told apart by UUID and never by number. */
#pragma once

#include "runner/drivers/world.h"

typedef struct {
    int ordinal;      /* for cudaSetDevice */
    const char *uuid; /* interned */
    int visible;      /* how many the process sees */
    int sharers;      /* the ranks that took it */
} GpuChoice;

/* How many GPUs this process sees. None is ERROR_UNSUPPORTED, which says why. */
bool gpu_count(int *count, GError **error);

/* Collective. In the order of their local ranks, each takes the first of the least used GPUs that
 * it sees, one on its own NUMA node if it can. A GPU that several took is refused without
 * `share_gpu`. */
bool gpu_choose(const Placement *placement, bool share_gpu, GpuChoice *choice, GError **error);

/* Facts about a host's processor, system and PCI bus, from the files under `root`. */
#pragma once

#include "store/model/run.h"

/* How the driver reaches this rank's GPU. */
typedef enum {
    GPU_ACCESS_NONE,   /* the job uses no GPU */
    GPU_ACCESS_DIRECT, /* or not known */
    GPU_ACCESS_PASSTHROUGH,
    GPU_ACCESS_VIRTUAL,
} GpuAccess;

void host_describe(const char *root, GpuAccess gpu, GArray *facts);

/* Appends `cpu_affinity`, `core_affinity` and `numa_affinity` for the calling process. */
void affinity_describe(const char *root, GArray *facts);

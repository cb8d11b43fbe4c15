/* One GPU as the driver's management library sees it. The library is loaded at run time, so that
 * the program starts on a host with no driver. A query that fails leaves its fact out. */
#pragma once

#include "runner/machine/host.h"

#define NVML_LIBRARY "libnvidia-ml.so.1"

typedef struct Nvml Nvml;

/* `uuid` is "GPU-...". For a MIG instance, the result describes the GPU that it is part of. */
Nvml *nvml_open(const char *library, const char *uuid, GError **error);
void nvml_close(Nvml *nvml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nvml, nvml_close)

void nvml_describe(const Nvml *nvml, const char *root, GArray *facts);
GpuAccess nvml_access(const Nvml *nvml);

/* As nvidia-smi numbers it; negative if that is not known. */
int nvml_index(const Nvml *nvml);

/* Its ECC and PCIe errors, as in counters.h. */
void nvml_read_counters(const Nvml *nvml, const char *root, GHashTable *counters);

/* Appends `throttle` and `throttle_clock_mhz` if the GPU is being held back now. */
void nvml_describe_throttling(const Nvml *nvml, GArray *facts);

/* The processes that compute on the GPU or its MIG instance, ours included; -1 if unknown. In a
 * container their ids are not ours, so they can only be counted. */
int nvml_count_processes(const Nvml *nvml);

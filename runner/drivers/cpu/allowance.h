/* How much of the host this process may use. `root` is "/" except in tests. */
#pragma once

#include "runner/drivers/world.h"

#include <stdint.h>

/* Bytes that can be taken without swapping or meeting a control group's limit; INT64_MAX if the
 * system does not say. */
int64_t allowance_memory(const char *root);

/* Cores' worth of time that control groups allow; INFINITY if they set no limit. */
double allowance_cpu_quota(const char *root);

/* Collective. This rank's share of the cores that it may run on, at least one. */
int allowance_cores(const Placement *placement);

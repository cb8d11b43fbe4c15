/* Sees what other processes take from the job's cores and GPUs while it measures. The job's own
 * ranks and threads never count. Nothing is read in the timed region. */
#pragma once

#include "runner/machine/nvml.h"

typedef struct Witness Witness;

/* Collective. `nvml` is borrowed, and like `gpu_uuid` may be NULL. */
Witness *witness_new(const char *root, const Nvml *nvml, const char *gpu_uuid);
void witness_free(Witness *witness);

/* Before the warm-up, and after the timed iterations. */
void witness_start(Witness *witness);
void witness_end(Witness *witness);

/* Collective, after a measurement. On rank 0 it appends what was seen, with FACT_DISTURBED for each
 * host on which that spoiled the measurement. */
void witness_report(Witness *witness, GArray *facts);

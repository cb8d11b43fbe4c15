/* What NCCL would choose for a collective, and what it would log of that. */
#pragma once

#include "tests/gpu/stand_in/stand_in.h"

typedef struct {
    const char *function; /* "AllGather" */
    int rank;
    bool in_place;
    bool registered;
    bool in_window;
    bool wants_copy_engines;
    bool *copy_engines_started;
} Circumstances;

/* False if NCCL_ALGO leaves it no algorithm. */
bool choose_and_log(const Circumstances *call);

void log_info(const char *subsystem, const char *format, ...) G_GNUC_PRINTF(2, 3);

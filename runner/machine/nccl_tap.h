/* Reads this process's NCCL log as it is written, and passes on what the user asked to see.
 *
 * NCCL is told to log its set-up to a pipe. It writes nothing there for each operation, and the
 * thread that empties the pipe sleeps until there is something to read. */
#pragma once

#include "store/model/run.h"

typedef struct NcclTap NcclTap;

/* Sets NCCL_DEBUG, NCCL_DEBUG_SUBSYS and NCCL_DEBUG_FILE, so call it before any other thread or
 * NCCL starts. `settings` hold the user's values for them. */
NcclTap *nccl_tap_open(const GArray *settings, GError **error);

/* Call after NCCL's last use. Lines that it writes later are dropped. */
void nccl_tap_close(NcclTap *tap);

/* Appends the facts of nccl_log_describe, and warnings about the user's log settings. */
void nccl_tap_describe(NcclTap *tap, GArray *facts);

/* While this is on, NCCL logs the algorithm of each operation: keep it off when timing. It does
 * nothing before NCCL has started, or with an NCCL older than 2.24. */
void nccl_tap_log_choices(NcclTap *tap, bool on);
bool nccl_tap_confirm(NcclTap *tap, const char *effect);
void nccl_tap_take_choices(NcclTap *tap, GArray *facts);

/* See machine_network_state. It is safe on any thread, even while the log's reader is stuck. */
char *nccl_tap_state(NcclTap *tap);

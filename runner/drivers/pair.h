/* Two ranks on their own, for a scan. Nothing is collective, and every wait has a deadline in
 * clock_now()'s time, past which the error is ERROR_TIMEOUT. */
#pragma once

#include "runner/drivers/clock.h"
#include "runner/drivers/device.h"

typedef struct {
    Device *device;
    int peer;
    int number; /* of this meeting, so that nothing left from an earlier one matches */
    void *state;
    bool may_still_write; /* a receive was given up, and its memory must not be used again */
} Pair;

typedef struct {
    /* May be NULL, as may close(), which is called once the peer has finished too. */
    bool (*open)(Pair *pair, int64_t deadline, GError **error);
    void (*close)(Pair *pair);

    /* Sends or receives, and returns when this rank's half is done. */
    bool (*pass)(Pair *pair, bool sends, void *memory, size_t bytes, int64_t deadline,
                 GError **error);
} PairClass;

extern const PairClass mpi_pair;
extern const PairClass nccl_pair;

static inline bool pair_is_in_time(int64_t deadline, GError **error)
{
    return clock_now() < deadline ||
           error_false(error, ERROR_TIMEOUT, "the transfer did not end within its deadline");
}

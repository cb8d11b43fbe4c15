/* A workload: the collectives that one rank of a job takes part in during one step. */
#pragma once

#include "store/base/error.h"

#include <stdint.h>

/* Past so many entries, sizes that differ by at most this share are merged. */
#define MOST_UNMERGED_MESSAGES 256
#define MERGED_SIZE_ERROR 0.02

/* Its texts are interned. */
typedef struct {
    const char *primitive;
    const char *dtype;
    int64_t ranks; /* of its group */
    int64_t stride;
    int64_t bytes; /* as in nccl-tests */
    double count;
} Message;

#define message_at(messages, index) (&g_array_index(messages, Message, index))

/* Message, in order, from traces, NCCL's logs, CSV and folders of them. Each file is taken to be
 * one rank's view of the same steps. `steps` may be NO_VALUE. Appends to `warnings`, which owns its
 * texts, what could not be seen or used. */
GArray *traffic_read(const char *const *paths, int64_t steps, GPtrArray *warnings, GError **error);

/* The order of a run's measurements. It differs from round to round, so that no case always follows
 * the same one. It depends on nothing but the seed, the round and the cases, so that two launches
 * pair up round by round, even when one runs only some of the other's cases. */
#pragma once

#include "runner/sweep/sweep.h"

#define ORDER_SEED 20251016

/* One round of one of the sweep's cases. */
typedef struct {
    uint32_t case_index;
    uint32_t round;
} Visit;

/* The Visits that `run`, which planned the sweep, still lacks. A case that was interrupted or timed
 * out comes after the others, and the interrupted round last of all, so that a case which kills the
 * job cannot block the rest. */
GArray *order_remaining(const Sweep *sweep, const Run *run);

/* How often that round began and never ended. With NO_VALUE, any round of the case. */
int order_interruptions(const Run *run, const RunCase *run_case, int64_t round);

/* Fails if the sweep and its rounds make too many measurements. */
bool order_check_size(const Sweep *sweep, int64_t rounds, GError **error);

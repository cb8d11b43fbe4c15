/* Small exchanges among all ranks of the job, outside the timed region. All but the first two are
 * collective. MPI's errors are fatal here: without these exchanges no rank could be told. */
#pragma once

#include "store/base/error.h"

#include <stdint.h>

int world_rank(void);
int world_size(void);

/* Every set-up stage ends with this, on ranks that failed too. True if `ok` held on all ranks;
 * otherwise every rank's error is the lowest failed rank's, naming it unless all failed. */
bool world_agree(bool ok, GError **error);

/* The same, for what rank 0 did alone. The others' `ok` is ignored. */
bool world_share_status(bool ok, GError **error);

/* Whether `condition` holds on any rank. */
bool world_any(bool condition);

int64_t world_minimum(int64_t value);
void world_barrier(void);

/* Rank 0's bytes, on every rank. The others pass NULL. */
GBytes *world_broadcast(GBytes *bytes);

/* On rank 0, every rank's GBytes in rank order; NULL on the others. Each is under 2 GiB. */
GPtrArray *world_gather(GBytes *bytes);

/* On rank 0, every rank's item of `size` bytes in rank order; empty on the others. */
GArray *world_gather_items(const void *item, size_t size);

/* On every rank, the items of its host's ranks. */
GArray *world_gather_on_host(const void *item, size_t size);

/* Rank 0's `table` gets every rank's `count` values, laid out [value][rank]. */
void world_gather_columns(const int64_t *values, int count, int64_t *table);

/* Hosts are told apart by name. */
typedef struct {
    int nodes;
    int node; /* this rank's, numbered by their lowest ranks */
    int local_rank;
    int local_size;
} Placement;

Placement world_placement(void);

/* Each rank's Placement.node. It lasts. Only the first call of this or that is collective. */
const int *world_nodes(void);

/* What this host is recorded as: DDLB_NODE_NAME, else Slurm's name for it, else its host name. It
 * is final once world_nodes has run, which drops a variable that a launcher copied to other hosts.
 */
const char *world_node_name(void);

/* As world_gather, but a rank that has not answered in time has NULL. No exchange may follow that.
 */
GPtrArray *world_gather_within(GBytes *bytes, double seconds);

/* On all ranks alike: keeps the exchanges to the links of rank 0's host, which the launcher
 * needs anyway, so that a dead link elsewhere cannot stop them. Not collective. */
void world_avoid_links(bool avoids);

/* While it holds, this rank is the whole job to the calls above. Not collective. */
void world_set_alone(bool is_alone);

/* An alarm tells ranks that wait for something outside MPI that it may never come. Only the last
 * call is collective: all ranks make it once any may have raised one. */
void world_raise_alarm(void);
bool world_alarm_rings(void);
void world_clear_alarms(void);

/* Of messages in MPI_COMM_WORLD. Pairs have the rest. */
enum { TAG_WORLD, TAG_REPORT, TAG_ALARM, TAG_PAIRS };

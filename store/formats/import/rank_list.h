/* Where the ranks of a logged job ran: a GArray of LoggedRank, which may have gaps where lines were
 * left out, and repeats where several jobs wrote to one log. */
#pragma once

#include "store/model/run.h"

#include "store/base/units.h"

typedef struct {
    int64_t rank;
    int64_t group;    /* communicator; 0 unless the job was split */
    const char *host; /* interned */
    const char *gpu;  /* interned, or NULL */
} LoggedRank;

/* Of one communicator. `nodes` is NO_VALUE if the list has gaps, and all are if it is empty. */
typedef struct {
    int64_t ranks;
    int64_t nodes;
    int64_t groups;
    int64_t jobs; /* how many claim a rank 0 */
} JobSize;

JobSize rank_list_size(const GArray *ranks);

/* Gives the run, whose cases are recorded, the Facts `host` and `gpu`. A list that was cut short
 * names no host, since it would make those few answer for the whole job. */
void rank_list_describe(const GArray *ranks, Run *run);

Fact fact_of_host(const char *host);
void run_add_hosts(Run *run, const GPtrArray *hosts);

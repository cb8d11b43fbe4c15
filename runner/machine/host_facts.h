/* The facts of all ranks, sorted by host. Packing and sorting need no MPI. */
#pragma once

#include "store/model/run.h"

typedef struct {
    const char *name; /* interned */
    GArray *ranks;    /* int64_t, ascending */
    GArray *facts;    /* Fact, with this host; with a rank unless it holds for all the host's */
} HostFacts;

/* What one rank sends. `host_facts` hold for its whole host, and one rank of each supplies them. */
GBytes *host_facts_pack(const char *host, const GArray *host_facts, const GArray *rank_facts);

/* From every rank's GBytes, in rank order: the Hosts, by their lowest ranks. */
GPtrArray *host_facts_unpack(const GPtrArray *packets);

#define host_at(hosts, index) ((const HostFacts *)(hosts)->pdata[index])
#define host_rank_at(host, index) g_array_index((host)->ranks, int64_t, index)

/* The text of the first fact of that name that holds for the rank, or NULL. */
const char *host_rank_text(const HostFacts *host, int64_t rank, const char *name);

/* Appends every host's facts, except for their warnings. */
void host_facts_list(const GPtrArray *hosts, GArray *facts);

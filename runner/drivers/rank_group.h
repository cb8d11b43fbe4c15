/* The ranks that a transport joins: this rank's group, which may be the whole job. */
#pragma once

#include "store/workload/params.h"

#include <mpi.h>

typedef struct {
    MPI_Comm comm;
    int rank;
    int ranks;
} RankGroup;

/* Collective over the whole job. So is freeing its `comm`. */
RankGroup rank_group_open(Grouping grouping);

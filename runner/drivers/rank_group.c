#include "runner/drivers/rank_group.h"

#include "runner/drivers/world.h"

RankGroup rank_group_open(Grouping grouping)
{
    RankGroup peers = {.rank = grouping_rank(grouping, world_rank()), .ranks = grouping.size};
    MPI_Comm_split(MPI_COMM_WORLD, grouping_group(grouping, world_rank()), peers.rank, &peers.comm);
    return peers;
}

#include "runner/drivers/circle.h"

#include "runner/drivers/world.h"

Circle circle_open(Grouping grouping)
{
    Circle peers = {.rank = grouping_rank(grouping, world_rank()), .ranks = grouping.size};
    MPI_Comm_split(MPI_COMM_WORLD, grouping_group(grouping, world_rank()), peers.rank, &peers.comm);
    return peers;
}

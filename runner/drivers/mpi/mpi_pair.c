#include "runner/drivers/pair.h"
#include "runner/drivers/world.h"

#include <mpi.h>

/* Every MPI has at least 32,768. */
#define TAG_COUNT 32000
#define PIECE_BYTES ((size_t)1 << 30)

/* On a slow link between hosts, a rank that spins loses its core to any other process for whole
 * time slices. One that naps while there is nothing to do gets it back at once. */
#define NAP_AFTER_NS 1000000
#define IDLE_POLL_NS 20000
#define NAP_US 50

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no wait by MPI_Test
static bool pass(Pair *pair, bool sends, void *memory, size_t bytes, int64_t deadline,
                 GError **error)
{
    int tag = TAG_PAIRS + pair->number % TAG_COUNT;
    bool may_nap = world_nodes()[pair->peer] != world_nodes()[world_rank()];
    int64_t start = clock_now();
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        int count = (int)MIN(bytes - done, PIECE_BYTES);
        char *piece = (char *)memory + done;
        MPI_Request request;
        if (sends)
            MPI_Isend(piece, count, MPI_BYTE, pair->peer, tag, MPI_COMM_WORLD, &request);
        else
            MPI_Irecv(piece, count, MPI_BYTE, pair->peer, tag, MPI_COMM_WORLD, &request);
        for (int has_ended = 0; !has_ended;) {
            int64_t before = clock_now();
            MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
            if (!has_ended && may_nap && before - start > NAP_AFTER_NS &&
                clock_now() - before < IDLE_POLL_NS)
                g_usleep(NAP_US);
            if (!has_ended && !pair_is_in_time(deadline, error)) {
                pair->may_still_write = true;
                MPI_Request_free(&request);
                return false;
            }
        }
    }
    return true;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

const PairClass mpi_pair = {.pass = pass};

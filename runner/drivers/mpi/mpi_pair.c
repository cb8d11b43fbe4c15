#include "runner/drivers/pair.h"
#include "runner/drivers/world.h"

#include <mpi.h>

/* Every MPI has at least 32,768. */
#define TAG_COUNT 32000
#define PIECE_BYTES ((size_t)1 << 30)

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no wait by MPI_Test
static bool pass(Pair *pair, bool sends, void *memory, size_t bytes, int64_t deadline,
                 GError **error)
{
    int tag = TAG_PAIRS + pair->number % TAG_COUNT;
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        int count = (int)MIN(bytes - done, PIECE_BYTES);
        char *piece = (char *)memory + done;
        MPI_Request request;
        if (sends)
            MPI_Isend(piece, count, MPI_BYTE, pair->peer, tag, MPI_COMM_WORLD, &request);
        else
            MPI_Irecv(piece, count, MPI_BYTE, pair->peer, tag, MPI_COMM_WORLD, &request);
        for (int has_ended = 0; !has_ended;) {
            MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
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

/* A communicator for each meeting, so that giving one up harms no other. It is of the kind that
 * never blocks, since connecting over a dead link would not return. */
#include "runner/drivers/cuda/cuda_device.h"
#include "runner/drivers/pair.h"
#include "runner/drivers/world.h"

#include <sched.h>

static bool settle(const Pair *pair, ncclResult_t status, const char *action, int64_t deadline,
                   GError **error)
{
    while (status == ncclInProgress) {
        sched_yield(); /* NCCL's own threads may need this core */
        if (!pair_is_in_time(deadline, error) ||
            !nccl_check(ncclCommGetAsyncError(pair->state, &status), action, error))
            return false;
    }
    return nccl_check(status, action, error);
}

static bool open_pair(Pair *pair, int64_t deadline, GError **error)
{
    bool is_first = world_rank() < pair->peer;
    g_autofree ncclUniqueId *id = g_new0(ncclUniqueId, 1);
    if (is_first && !nccl_check(ncclGetUniqueId(id), "start NCCL", error))
        return false;
    if (!mpi_pair.pass(pair, is_first, id, sizeof *id, deadline, error)) {
        id = NULL; /* MPI still has it */
        return false;
    }
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t communicator = NULL;
    ncclResult_t status = ncclCommInitRankConfig(&communicator, 2, *id, !is_first, &config);
    pair->state = communicator;
    return settle(pair, status, "connect the pair", deadline, error);
}

static void close_pair(Pair *pair)
{
    if (pair->state)
        ncclCommAbort(g_steal_pointer(&pair->state));
}

static bool await_stream(const Pair *pair, cudaStream_t stream, int64_t deadline, GError **error)
{
    cudaError_t status;
    while ((status = cudaStreamQuery(stream)) == cudaErrorNotReady)
        if (!settle(pair, ncclInProgress, "complete a transfer", deadline, error))
            return false;
    return cuda_check(status, "complete a transfer", error);
}

static bool pass(Pair *pair, bool sends, void *memory, size_t bytes, int64_t deadline,
                 GError **error)
{
    cudaStream_t stream = cuda_of(pair->device)->streams[QUEUE_MAIN];
    int peer = world_rank() < pair->peer;
    ncclResult_t status = ncclGroupStart();
    if (status == ncclSuccess)
        status = sends ? ncclSend(memory, bytes, ncclUint8, peer, pair->state, stream)
                       : ncclRecv(memory, bytes, ncclUint8, peer, pair->state, stream);
    ncclResult_t ended = ncclGroupEnd();
    status = status == ncclSuccess || status == ncclInProgress ? ended : status;
    bool ok = settle(pair, status, "start a transfer", deadline, error) &&
              await_stream(pair, stream, deadline, error);
    if (!ok)
        close_pair(pair); /* which frees the stream */
    return ok;
}

const PairClass nccl_pair = {open_pair, close_pair, pass};

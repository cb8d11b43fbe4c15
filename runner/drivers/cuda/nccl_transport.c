/* The `nccl` back end. The communicator is a blocking one, because the other kind starts a thread
 * at the end of each group. A hang is the watchdog's to end. */
#include "runner/drivers/cuda/cuda_device.h"
#include "runner/drivers/cuda/nccl_library.h"
#include "runner/drivers/transport.h"

#include <mpi.h>

typedef struct {
    Transport base;
    CudaDevice *cuda;
    ncclComm_t communicator;
    int rank;
    int ranks;
    NcclRegistration registration; /* all NULL without `register` */
    void *registered;
} NcclTransport;

static bool refuse_option(const char *option, const char *release, GError **error)
{
    return error_false(error, ERROR_UNSUPPORTED,
                       "%s needs NCCL %s or later; this is %s, in a build for %d.%d", option,
                       release, nccl_loaded_version_text(), NCCL_MAJOR, NCCL_MINOR);
}

/* A variable that overrides an option would give cases that differ in name only. */
static bool refuse_override(const char *option, const char *variable, GError **error)
{
    return error_false(error, ERROR_UNSUPPORTED, "%s=%s overrides %s; unset it", variable,
                       g_getenv(variable), option);
}

static bool limit_ctas(ncclConfig_t *config G_GNUC_UNUSED, int max_ctas G_GNUC_UNUSED,
                       GError **error)
{
    if (g_getenv("NCCL_MAX_CTAS"))
        return refuse_override("max_ctas", "NCCL_MAX_CTAS", error);
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 17, 0)
    config->maxCTAs = max_ctas;
    if (nccl_loaded_version() >= NCCL_VERSION(2, 17, 0))
        return true;
#endif
    return refuse_option("max_ctas", "2.17", error);
}

static bool find_registration(NcclTransport *nccl, GError **error)
{
    if (g_strcmp0(g_getenv("NCCL_LOCAL_REGISTER"), "0") == 0)
        return refuse_override("register", "NCCL_LOCAL_REGISTER", error);
    return nccl_find_registration(&nccl->registration) || refuse_option("register", "2.19", error);
}

/* Collective. */
static bool connect_ranks(NcclTransport *nccl, const TransportOptions *options, GError **error)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    ncclUniqueId id = {0};
    bool ready = (options->max_ctas == 0 || limit_ctas(&config, options->max_ctas, error)) &&
                 (!options->register_buffers || find_registration(nccl, error));
    if (!world_agree(ready, error) ||
        !world_agree(nccl->rank != 0 || nccl_check(ncclGetUniqueId(&id), "start NCCL", error),
                     error))
        return false;
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);

    /* With no option, the plain call does not depend on how the loaded release reads a config. */
    ncclResult_t status =
        options->max_ctas > 0
            ? ncclCommInitRankConfig(&nccl->communicator, nccl->ranks, id, nccl->rank, &config)
            : ncclCommInitRank(&nccl->communicator, nccl->ranks, id, nccl->rank);
    return nccl_check(status, "connect the ranks", error);
}

static Transport *open_transport(Device *device, const TransportOptions *options, GError **error)
{
    if (device->class != &cuda_device) {
        error_set(error, ERROR_UNSUPPORTED, "the nccl back end needs a GPU");
        return NULL;
    }
    g_autofree NcclTransport *nccl = g_new(NcclTransport, 1);
    *nccl = (NcclTransport){
        .base.class = &nccl_transport,
        .cuda = cuda_of(device),
        .rank = world_rank(),
        .ranks = world_size(),
    };
    return connect_ranks(nccl, options, error) ? (Transport *)g_steal_pointer(&nccl) : NULL;
}

static void close_transport(Transport *transport, bool broken)
{
    NcclTransport *nccl = (NcclTransport *)transport;
    (broken ? ncclCommAbort : ncclCommDestroy)(nccl->communicator);
    g_free(nccl);
}

static bool attach(Transport *transport, void *arena, size_t bytes, GError **error)
{
    NcclTransport *nccl = (NcclTransport *)transport;
    return !nccl->registration.enrol ||
           nccl_check(nccl->registration.enrol(nccl->communicator, arena, bytes, &nccl->registered),
                      "register the buffers", error);
}

static void detach(Transport *transport)
{
    NcclTransport *nccl = (NcclTransport *)transport;
    if (nccl->registered)
        nccl->registration.withdraw(nccl->communicator, g_steal_pointer(&nccl->registered));
}

/* Only sums care about the type: all else moves bytes, as NCCL itself does. */
static const ncclDataType_t summed_types[] = {
    [ELEMENT_FLOAT16] = ncclFloat16,
    [ELEMENT_BFLOAT16] = NCCL_BFLOAT16,
    [ELEMENT_FLOAT32] = ncclFloat32,
    [ELEMENT_FLOAT64] = ncclFloat64,
};

static size_t block_bytes(const Transfer *transfer)
{
    return (size_t)transfer->count * element_size(transfer->element);
}

static ncclResult_t send_and_receive(const NcclTransport *nccl, const void *from, int peer,
                                     void *to, int source, size_t bytes, cudaStream_t stream)
{
    ncclResult_t status = ncclSend(from, bytes, ncclUint8, peer, nccl->communicator, stream);
    if (status != ncclSuccess)
        return status;
    return ncclRecv(to, bytes, ncclUint8, source, nccl->communicator, stream);
}

/* What a grouped transfer does with one rank. */
static ncclResult_t enqueue_part(const NcclTransport *nccl, const Transfer *transfer, int rank,
                                 cudaStream_t stream)
{
    size_t bytes = block_bytes(transfer);
    if (transfer->kind == TRANSFER_ALL_TO_ALL)
        return send_and_receive(nccl, (const char *)transfer->from + (size_t)rank * bytes, rank,
                                (char *)transfer->to + (size_t)rank * bytes, rank, bytes, stream);

    /* ncclAllGather cannot leave gaps between its blocks. */
    char *block =
        (char *)transfer->to + (size_t)(rank * transfer->stride) * element_size(transfer->element);
    return ncclBroadcast(rank == nccl->rank ? transfer->from : block, block, bytes, ncclUint8, rank,
                         nccl->communicator, stream);
}

static ncclResult_t enqueue_group(const NcclTransport *nccl, const Transfer *transfer,
                                  cudaStream_t stream)
{
    ncclResult_t status = ncclGroupStart();
    if (status != ncclSuccess)
        return status;
    if (transfer->kind == TRANSFER_EXCHANGE)
        status = send_and_receive(nccl, transfer->from, transfer->peer, transfer->to,
                                  transfer->source, block_bytes(transfer), stream);
    else
        for (int rank = 0; status == ncclSuccess && rank < nccl->ranks; rank++)
            status = enqueue_part(nccl, transfer, rank, stream);
    ncclResult_t ended = ncclGroupEnd();
    return status == ncclSuccess ? ended : status;
}

static ncclResult_t enqueue(const NcclTransport *nccl, const Transfer *transfer,
                            cudaStream_t stream)
{
    ncclComm_t communicator = nccl->communicator;
    const void *from = transfer->from;
    void *to = transfer->to;
    size_t count = (size_t)transfer->count;
    ncclDataType_t type = summed_types[transfer->element];

    switch (transfer->kind) {
    case TRANSFER_ALL_GATHER:
        if (transfer->stride != transfer->count && nccl->ranks > 1)
            return enqueue_group(nccl, transfer, stream);
        return ncclAllGather(from, to, block_bytes(transfer), ncclUint8, communicator, stream);
    case TRANSFER_REDUCE_SCATTER:
        return ncclReduceScatter(from, to, count, type, ncclSum, communicator, stream);
    case TRANSFER_ALL_REDUCE:
        return ncclAllReduce(from, to, count, type, ncclSum, communicator, stream);
    case TRANSFER_REDUCE:
        return ncclReduce(from, to, count, type, ncclSum, transfer->peer, communicator, stream);
    case TRANSFER_BROADCAST: {
        /* In place, so that the root writes nothing. */
        void *block = nccl->rank == transfer->peer ? (void *)from : to;
        return ncclBroadcast(block, block, block_bytes(transfer), ncclUint8, transfer->peer,
                             communicator, stream);
    }
    default:
        return enqueue_group(nccl, transfer, stream);
    }
}

static bool run_transfer(Transport *transport, int queue, const Transfer *transfer, GError **error)
{
    const NcclTransport *nccl = (NcclTransport *)transport;
    return nccl_check(enqueue(nccl, transfer, nccl->cuda->streams[queue]), "start a transfer",
                      error);
}

static bool check(Transport *transport, GError **error)
{
    ncclResult_t state = ncclSuccess;
    ncclResult_t status = ncclCommGetAsyncError(((NcclTransport *)transport)->communicator, &state);
    return nccl_check(status, "read the communicator's state", error) &&
           (state == ncclInProgress || nccl_check(state, "complete a transfer", error));
}

const TransportClass nccl_transport = {
    .style = TRANSPORT_QUEUED,
    .open = open_transport,
    .close = close_transport,
    .attach = attach,
    .detach = detach,
    .transfer = run_transfer,
    .check = check,
};

/* The `cuda` back end. Every rank maps every other's arena, the copy engines push the data, and
 * streams themselves write and await the flags, so no transfer takes a multiprocessor. */
#include "runner/drivers/cuda/cuda_device.h"
#include "runner/drivers/rank_group.h"
#include "runner/drivers/transport.h"

#include <cuda.h>
#include <mpi.h>
#include <string.h>

/* The form of cuStreamWriteValue32 and cuStreamWaitValue32 in CUDA 12.0. */
typedef CUresult (*FlagOperation)(CUstream stream, CUdeviceptr flag, cuuint32_t value,
                                  unsigned flags);

typedef struct {
    Transport base;
    CudaDevice *cuda;
    FlagOperation write_flag;
    FlagOperation await_flag;
    Grouping grouping;
    int rank;
    int ranks;
    void *arenas[]; /* by rank; NULL while not mapped */
} IpcTransport;

/* Through the runtime, since a program that links the driver cannot start without one. */
static bool find_in_driver(const char *name, FlagOperation *function, GError **error)
{
    void *address = NULL;
    enum cudaDriverEntryPointQueryResult found;
#if CUDART_VERSION >= 12050
    cudaError_t status =
        cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, &found);
#else
    cudaError_t status = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, &found);
#endif
    if (!cuda_check(status, "look up the driver's stream flags", error))
        return as_unsupported(error);
    memcpy(function, &address, sizeof address);
    return address || error_false(error, ERROR_UNSUPPORTED, "the NVIDIA driver has no %s", name);
}

static bool driver_check(CUresult status, const char *action, GError **error)
{
    /* The runtime numbers its errors as the driver does. */
    return cuda_check((cudaError_t)status, action, error);
}

/* The default flags put a system-wide fence before the write. */
static bool signal_flag(Transport *transport, int queue, uint32_t *flag, uint32_t value,
                        GError **error)
{
    IpcTransport *ipc = (IpcTransport *)transport;
    return driver_check(ipc->write_flag(ipc->cuda->streams[queue], (CUdeviceptr)flag, value,
                                        CU_STREAM_WRITE_VALUE_DEFAULT),
                        "write a stream flag", error);
}

static bool await_flag(Transport *transport, int queue, uint32_t *flag, uint32_t value,
                       GError **error)
{
    IpcTransport *ipc = (IpcTransport *)transport;
    return driver_check(ipc->await_flag(ipc->cuda->streams[queue], (CUdeviceptr)flag, value,
                                        CU_STREAM_WAIT_VALUE_GEQ),
                        "wait for a stream flag", error);
}

/* Some virtual GPUs refuse them. Finding that out in mid-plan would leave the peers waiting. */
static bool try_flags(IpcTransport *ipc, GError **error)
{
    uint32_t *scratch = (uint32_t *)ipc->cuda->tally;
    if (!signal_flag(&ipc->base, QUEUE_MAIN, scratch, 1, error) ||
        !await_flag(&ipc->base, QUEUE_MAIN, scratch, 1, error))
        return as_unsupported(error);
    return cuda_finish(&ipc->cuda->base, error);
}

static Transport *open_transport(Device *device, const TransportOptions *options, GError **error)
{
    if (device->class != &cuda_device) {
        error_set(error, ERROR_UNSUPPORTED, "the cuda back end needs a GPU");
        return NULL;
    }
    int ranks = options->grouping.size;
    g_autofree IpcTransport *ipc = g_malloc0(sizeof *ipc + (size_t)ranks * sizeof(void *));
    *ipc = (IpcTransport){
        .base.class = &cuda_ipc_transport,
        .cuda = cuda_of(device),
        .grouping = options->grouping,
        .rank = grouping_rank(options->grouping, world_rank()),
        .ranks = ranks,
    };
    bool ok = find_in_driver("cuStreamWriteValue32", &ipc->write_flag, error) &&
              find_in_driver("cuStreamWaitValue32", &ipc->await_flag, error) &&
              try_flags(ipc, error);
    return ok ? (Transport *)g_steal_pointer(&ipc) : NULL;
}

static void close_transport(Transport *transport, bool broken G_GNUC_UNUSED)
{
    IpcTransport *ipc = (IpcTransport *)transport;
    ipc->cuda->arena_abandoned |= ipc->arenas[ipc->rank] != NULL;
    g_free(ipc);
}

static bool map_peer(IpcTransport *ipc, int peer, cudaIpcMemHandle_t handle, GError **error)
{
    void *arena = NULL;
    cudaError_t status = cudaIpcOpenMemHandle(&arena, handle, cudaIpcMemLazyEnablePeerAccess);
    if (!cuda_check(status, "map a peer's memory", NULL))
        return error_false(error, ERROR_UNSUPPORTED,
                           "cannot map the memory of rank %d: %s; the cuda back end needs peer "
                           "access, and no cgroup that hides one rank's GPU from another",
                           peer, cudaGetErrorString(status));
    ipc->arenas[peer] = arena;
    return true;
}

static bool attach(Transport *transport, void *arena, size_t bytes G_GNUC_UNUSED, GError **error)
{
    IpcTransport *ipc = (IpcTransport *)transport;
    ipc->arenas[ipc->rank] = arena;
    if (ipc->ranks == 1)
        return true;

    cudaIpcMemHandle_t mine;
    bool exported = cuda_check(cudaIpcGetMemHandle(&mine, arena), "export GPU memory", error) ||
                    as_unsupported(error);
    if (!world_agree(exported, error))
        return false;
    g_autofree cudaIpcMemHandle_t *handles = g_new(cudaIpcMemHandle_t, (size_t)ipc->ranks);
    RankGroup group = rank_group_open(ipc->grouping);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, handles, sizeof mine, MPI_BYTE, group.comm);
    MPI_Comm_free(&group.comm);

    /* A process cannot open its own handle. */
    for (int peer = 0; peer < ipc->ranks; peer++)
        if (peer != ipc->rank && !map_peer(ipc, peer, handles[peer], error))
            return false;
    return true;
}

static void detach(Transport *transport)
{
    IpcTransport *ipc = (IpcTransport *)transport;
    ipc->arenas[ipc->rank] = NULL;
    for (int peer = 0; peer < ipc->ranks; peer++)
        g_clear_pointer(&ipc->arenas[peer], cudaIpcCloseMemHandle);
}

static void *peer_arena(Transport *transport, int peer)
{
    return ((IpcTransport *)transport)->arenas[peer];
}

const TransportClass cuda_ipc_transport = {
    .style = TRANSPORT_ONE_SIDED,
    .open = open_transport,
    .close = close_transport,
    .attach = attach,
    .detach = detach,
    .peer_arena = peer_arena,
    .signal = signal_flag,
    .await = await_flag,
};

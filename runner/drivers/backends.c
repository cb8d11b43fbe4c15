#include "runner/drivers/backends.h"

#include "runner/drivers/mpi/mpi_transport.h"

#include <string.h>

#ifdef DDLB_HAVE_CUDA
#define WITH_CUDA(transport) (transport)
#else
#define WITH_CUDA(transport) NULL
#endif

#ifdef DDLB_HAVE_UCC
#define UCC (&ucc_transport)
#else
#define UCC NULL
#endif

const Backend backends[] = {
    [BACKEND_MPI] = {"mpi", "the default on the CPU; on a GPU it needs a CUDA-aware MPI",
                     .transport = &mpi_transport, .pair = &mpi_pair},
    [BACKEND_NCCL] = {"nccl", "the default on CUDA", .transport = WITH_CUDA(&nccl_transport),
                      .library = "CUDA and NCCL", .needs_gpu = true, .pair = WITH_CUDA(&nccl_pair)},
    [BACKEND_CUDA] = {"cuda", "peer copies through CUDA IPC, within one node",
                      .transport = WITH_CUDA(&cuda_ipc_transport), .library = "CUDA and NCCL",
                      .needs_gpu = true, .one_node = true},
    {"ucc", "UCC, choosing its own layers", UCC, .library = "UCC"},
    {"ucc/tl/ucp", "UCC over UCX", UCC, "UCC", .layer = "ucp"},
    {"ucc/tl/nccl", "UCC over NCCL", UCC, "UCC", .layer = "nccl", .needs_gpu = true},
    {"ucc/tl/cuda", "UCC over CUDA IPC", UCC, "UCC", .layer = "cuda", .needs_gpu = true},
    {"ucc/tl/sharp", "UCC over SHARP switches", UCC, "UCC", .layer = "sharp"},
    {"ucc/tl/mlx5", "UCC over ConnectX offloads", UCC, "UCC", .layer = "mlx5"},
    {0},
};

int backend_default(const char *device)
{
    return strcmp(device, "cpu") == 0 ? BACKEND_MPI : BACKEND_NCCL;
}

bool backend_is_available(const Backend *backend, const Target *target)
{
    /* A layer only narrows `ucc` down, and whether it works shows only once it is opened. */
    if (backend->layer || (backend->one_node && target->nodes > 1))
        return false;
    if (strcmp(target->device, "cpu") == 0)
        return backend->transport && !backend->needs_gpu;
    if (backend == &backends[BACKEND_MPI])
        return mpi_built_with_cuda();
    /* A build without CUDA can still preview a GPU sweep. */
    return backend->transport || backend->needs_gpu;
}

/* A Transfer as calls to NCCL. */
#pragma once

#include "runner/drivers/cuda/nccl_library.h"
#include "runner/drivers/transport.h"

typedef struct {
    ncclComm_t communicator;
    int rank;
    int ranks;
    NcclWindows windows; /* all NULL unless the arena is one */
} NcclPeers;

/* The collective that it becomes, or TRANSFER_EXCHANGE for sends and receives. */
TransferKind nccl_kind_of(const NcclPeers *nccl, const Transfer *transfer);

ncclResult_t nccl_enqueue(const NcclPeers *nccl, const Transfer *transfer, cudaStream_t stream);

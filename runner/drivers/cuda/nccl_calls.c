#include "runner/drivers/cuda/nccl_calls.h"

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

static ncclResult_t send_and_receive(const NcclPeers *nccl, const void *from, int peer, void *to,
                                     int source, size_t bytes, cudaStream_t stream)
{
    ncclResult_t status = ncclSend(from, bytes, ncclUint8, peer, nccl->communicator, stream);
    if (status != ncclSuccess)
        return status;
    return ncclRecv(to, bytes, ncclUint8, source, nccl->communicator, stream);
}

/* Both ends know the count, so both leave out an empty message. */
static ncclResult_t exchange_rows(const NcclPeers *nccl, const Transfer *transfer, int rank,
                                  cudaStream_t stream)
{
    size_t bytes[UNEVEN_PARTS];
    for (int part = 0; part < UNEVEN_PARTS; part++)
        bytes[part] = (size_t)transfer->parts[part * nccl->ranks + rank] * block_bytes(transfer);
    ncclResult_t status = ncclSuccess;
    if (bytes[SENT_COUNTS])
        status = ncclSend((const char *)transfer->from + bytes[SENT_STARTS], bytes[SENT_COUNTS],
                          ncclUint8, rank, nccl->communicator, stream);
    if (status == ncclSuccess && bytes[RECEIVED_COUNTS])
        status = ncclRecv((char *)transfer->to + bytes[RECEIVED_STARTS], bytes[RECEIVED_COUNTS],
                          ncclUint8, rank, nccl->communicator, stream);
    return status;
}

/* What a grouped transfer does with one rank. */
static ncclResult_t enqueue_part(const NcclPeers *nccl, const Transfer *transfer, int rank,
                                 cudaStream_t stream)
{
    size_t bytes = block_bytes(transfer);
    if (transfer->kind == TRANSFER_UNEVEN)
        return exchange_rows(nccl, transfer, rank, stream);
    if (transfer->kind == TRANSFER_ALL_TO_ALL)
        return send_and_receive(nccl, (const char *)transfer->from + (size_t)rank * bytes, rank,
                                (char *)transfer->to + (size_t)rank * bytes, rank, bytes, stream);

    char *block =
        (char *)transfer->to + (size_t)(rank * transfer->stride) * element_size(transfer->element);
    return ncclBroadcast(rank == nccl->rank ? transfer->from : block, block, bytes, ncclUint8, rank,
                         nccl->communicator, stream);
}

static ncclResult_t enqueue_group(const NcclPeers *nccl, const Transfer *transfer,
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

TransferKind nccl_kind_of(const NcclPeers *nccl, const Transfer *transfer)
{
    /* ncclAllGather cannot leave gaps between its blocks. */
    if (transfer->kind == TRANSFER_ALL_GATHER && transfer->stride != transfer->count &&
        nccl->ranks > 1)
        return TRANSFER_BROADCAST;
    if (transfer->kind == TRANSFER_UNEVEN)
        return TRANSFER_EXCHANGE;
    return transfer->kind == TRANSFER_ALL_TO_ALL && !nccl->windows.all_to_all ? TRANSFER_EXCHANGE
                                                                              : transfer->kind;
}

ncclResult_t nccl_enqueue(const NcclPeers *nccl, const Transfer *transfer, cudaStream_t stream)
{
    ncclComm_t communicator = nccl->communicator;
    const void *from = transfer->from;
    void *to = transfer->to;
    size_t count = (size_t)transfer->count;
    ncclDataType_t type = summed_types[transfer->element];

    if (nccl_kind_of(nccl, transfer) != transfer->kind)
        return enqueue_group(nccl, transfer, stream);
    switch (transfer->kind) {
    case TRANSFER_ALL_TO_ALL:
        return nccl->windows.all_to_all(from, to, block_bytes(transfer), ncclUint8, communicator,
                                        stream);
    case TRANSFER_ALL_GATHER:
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

/* Transfers through MPI's blocking calls. Its counts are ints, and its algorithms multiply them by
 * the number of ranks, so a large transfer goes in pieces, each described by a datatype. */
#include "runner/drivers/mpi/mpi_transport.h"

#include "runner/drivers/cpu/elements.h"
#include "runner/drivers/rank_group.h"
#include "runner/drivers/transport.h"

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* A test builds this file with a small limit, to reach the pieces without gigabytes. */
#ifndef MAX_CALL_BYTES
#define MAX_CALL_BYTES ((int64_t)INT32_MAX)
#endif

typedef struct {
    Transport base;
    RankGroup peers;
    MPI_Op add_float16;
    MPI_Op add_bfloat16;

    /* The last strided block, since a plan asks for the same one again and again. */
    MPI_Datatype block_type;
    int block_bytes;
    MPI_Aint block_extent;
} Mpi;

#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
#define BUILT_WITH_CUDA true
#define RUNS_WITH_CUDA MPIX_Query_cuda_support()
#elif defined(MPIX_GPU_SUPPORT_CUDA)
/* MPICH and its kin tell only once they have started. */
static bool mpich_has_cuda(void)
{
    int started = 0;
    int supported = 0;
    return MPI_Initialized(&started) == MPI_SUCCESS && started &&
           MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS && supported;
}
#define BUILT_WITH_CUDA mpich_has_cuda()
#define RUNS_WITH_CUDA mpich_has_cuda()
#else
#define BUILT_WITH_CUDA false
#define RUNS_WITH_CUDA false
#endif

bool mpi_built_with_cuda(void)
{
    return BUILT_WITH_CUDA;
}

static void add_float16(void *from, void *to, int *count, MPI_Datatype *type G_GNUC_UNUSED)
{
    elements_add(ELEMENT_FLOAT16, from, to, (size_t)*count);
}

static void add_bfloat16(void *from, void *to, int *count, MPI_Datatype *type G_GNUC_UNUSED)
{
    elements_add(ELEMENT_BFLOAT16, from, to, (size_t)*count);
}

static Transport *open_mpi(Device *device, const TransportOptions *options, GError **error)
{
    if (world_any(!device->class->host_memory && !RUNS_WITH_CUDA)) {
        error_set(error, ERROR_UNSUPPORTED,
                  "this MPI is not CUDA-aware, which backend=mpi needs on a GPU");
        return NULL;
    }
    Mpi *mpi = g_new0(Mpi, 1);
    mpi->base.class = &mpi_transport;
    mpi->peers = rank_group_open(options->grouping);
    mpi->block_type = MPI_DATATYPE_NULL;
    MPI_Comm_set_errhandler(mpi->peers.comm, MPI_ERRORS_RETURN);
    MPI_Op_create(add_float16, true, &mpi->add_float16);
    MPI_Op_create(add_bfloat16, true, &mpi->add_bfloat16);
    return &mpi->base;
}

static void close_mpi(Transport *transport, bool broken)
{
    Mpi *mpi = (Mpi *)transport;
    if (mpi->block_type != MPI_DATATYPE_NULL)
        MPI_Type_free(&mpi->block_type);
    MPI_Op_free(&mpi->add_float16);
    MPI_Op_free(&mpi->add_bfloat16);
    if (!broken)
        MPI_Comm_free(&mpi->peers.comm);
    g_free(mpi);
}

static int64_t bytes_of(const Transfer *transfer, int64_t elements)
{
    return elements * (int64_t)element_size(transfer->element);
}

static MPI_Datatype number_type(Element element)
{
    if (element == ELEMENT_FLOAT64)
        return MPI_DOUBLE;
    return element == ELEMENT_FLOAT32 ? MPI_FLOAT : MPI_UINT16_T;
}

static MPI_Op addition(const Mpi *mpi, Element element)
{
    if (element == ELEMENT_FLOAT16)
        return mpi->add_float16;
    return element == ELEMENT_BFLOAT16 ? mpi->add_bfloat16 : MPI_SUM;
}

static MPI_Datatype strided_block(Mpi *mpi, int bytes, MPI_Aint extent)
{
    if (mpi->block_type != MPI_DATATYPE_NULL) {
        if (mpi->block_bytes == bytes && mpi->block_extent == extent)
            return mpi->block_type;
        MPI_Type_free(&mpi->block_type);
    }
    MPI_Datatype dense;
    MPI_Type_contiguous(bytes, MPI_BYTE, &dense);
    MPI_Type_create_resized(dense, 0, extent, &mpi->block_type);
    MPI_Type_commit(&mpi->block_type);
    MPI_Type_free(&dense);
    mpi->block_bytes = bytes;
    mpi->block_extent = extent;
    return mpi->block_type;
}

/* Whether the blocks of all ranks can go as one plain array. */
static bool is_plain(const Mpi *mpi, const Transfer *piece)
{
    return piece->stride == piece->count &&
           bytes_of(piece, piece->count) * mpi->peers.ranks <= MAX_CALL_BYTES;
}

static int move_blocks(Mpi *mpi, const Transfer *piece)
{
    int bytes = (int)bytes_of(piece, piece->count);
    MPI_Aint extent = bytes_of(piece, piece->stride);
    bool plain = is_plain(mpi, piece);
    MPI_Datatype type = plain ? MPI_BYTE : strided_block(mpi, bytes, extent);
    int count = plain ? bytes : 1;
    if (piece->kind == TRANSFER_ALL_TO_ALL)
        return MPI_Alltoall(piece->from, count, type, piece->to, count, type, mpi->peers.comm);
    bool in_place = piece->from == (char *)piece->to + mpi->peers.rank * extent;
    return MPI_Allgather(in_place ? MPI_IN_PLACE : piece->from, count, type, piece->to, count, type,
                         mpi->peers.comm);
}

static int reduce_scatter(Mpi *mpi, const Transfer *piece)
{
    MPI_Datatype type = number_type(piece->element);
    MPI_Op add = addition(mpi, piece->element);
    int count = (int)piece->count;
    if (is_plain(mpi, piece))
        return MPI_Reduce_scatter_block(piece->from, piece->to, count, type, add, mpi->peers.comm);
    int status = MPI_SUCCESS;
    for (int root = 0; root < mpi->peers.ranks && status == MPI_SUCCESS; root++)
        status = MPI_Reduce((const char *)piece->from + bytes_of(piece, root * piece->stride),
                            piece->to, count, type, add, root, mpi->peers.comm);
    return status;
}

static int exchange_rows(Mpi *mpi, const Transfer *transfer)
{
    int bytes = (int)bytes_of(transfer, transfer->count);
    MPI_Datatype row = strided_block(mpi, bytes, bytes);
    const int *parts[UNEVEN_PARTS];
    for (size_t i = 0; i < UNEVEN_PARTS; i++)
        parts[i] = transfer->parts + i * (size_t)mpi->peers.ranks;
    return MPI_Alltoallv(transfer->from, parts[SENT_COUNTS], parts[SENT_STARTS], row, transfer->to,
                         parts[RECEIVED_COUNTS], parts[RECEIVED_STARTS], row, mpi->peers.comm);
}

static int transfer_piece(Mpi *mpi, const Transfer *piece)
{
    int count = (int)piece->count;
    int bytes = (int)bytes_of(piece, piece->count);
    MPI_Datatype type = number_type(piece->element);
    switch (piece->kind) {
    case TRANSFER_ALL_GATHER:
    case TRANSFER_ALL_TO_ALL:
        return move_blocks(mpi, piece);
    case TRANSFER_UNEVEN:
        return exchange_rows(mpi, piece);
    case TRANSFER_REDUCE_SCATTER:
        return reduce_scatter(mpi, piece);
    case TRANSFER_ALL_REDUCE:
        return MPI_Allreduce(piece->from == piece->to ? MPI_IN_PLACE : piece->from, piece->to,
                             count, type, addition(mpi, piece->element), mpi->peers.comm);
    case TRANSFER_REDUCE:
        return MPI_Reduce(piece->from, piece->to, count, type, addition(mpi, piece->element),
                          piece->peer, mpi->peers.comm);
    case TRANSFER_BROADCAST:
        return MPI_Bcast(piece->peer == mpi->peers.rank ? (void *)piece->from : piece->to, bytes,
                         MPI_BYTE, piece->peer, mpi->peers.comm);
    default:
        return MPI_Sendrecv(piece->from, bytes, MPI_BYTE, piece->peer, 0, piece->to, bytes,
                            MPI_BYTE, piece->source, 0, mpi->peers.comm, MPI_STATUS_IGNORE);
    }
}

static bool transfer_in_pieces(Transport *transport, int queue G_GNUC_UNUSED,
                               const Transfer *transfer, GError **error)
{
    int64_t most = transfer->count;
    /* A power of two keeps the pieces aligned. */
    if (bytes_of(transfer, most) > MAX_CALL_BYTES && transfer->kind != TRANSFER_UNEVEN)
        most = (MAX_CALL_BYTES + 1) / 2 / bytes_of(transfer, 1);
    Transfer piece = *transfer;
    for (int64_t done = 0; done < transfer->count; done += piece.count) {
        piece.count = MIN(transfer->count - done, most);
        piece.from = (const char *)transfer->from + bytes_of(transfer, done);
        piece.to = (char *)transfer->to + bytes_of(transfer, done);
        int status = transfer_piece((Mpi *)transport, &piece);
        if (status != MPI_SUCCESS) {
            char text[MPI_MAX_ERROR_STRING] = "";
            int length = 0;
            MPI_Error_string(status, text, &length);
            return error_false(error, ERROR_SYSTEM, "MPI's %s failed: %s",
                               transfer_name(transfer->kind), text);
        }
    }
    return true;
}

const TransportClass mpi_transport = {
    .style = TRANSPORT_BLOCKING,
    .open = open_mpi,
    .close = close_mpi,
    .transfer = transfer_in_pieces,
};

/* Transfers through UCC's collectives, each awaited on the host. UCC has no send or receive, so an
 * exchange is an all-to-all in which every other count is zero. */
#include "runner/drivers/transport.h"
#include "runner/drivers/ucc/team.h"

#include <sched.h>

/* After this many fruitless polls, each gives way to any thread that shares the core. */
#define EAGER_POLLS 256

/* What goes to, or comes from, each rank. */
typedef struct {
    uint64_t *bytes;
    uint64_t *offsets;
} Shares;

typedef struct {
    Transport base;
    UccTeam team;
    int rank;
    int ranks;
    ucc_memory_type_t memory;
    Shares sent;
    Shares received;
} Ucc;

static const ucc_datatype_t number_types[] = {
    [ELEMENT_FLOAT16] = UCC_DT_FLOAT16,
    [ELEMENT_BFLOAT16] = UCC_DT_BFLOAT16,
    [ELEMENT_FLOAT32] = UCC_DT_FLOAT32,
    [ELEMENT_FLOAT64] = UCC_DT_FLOAT64,
};

static void close_ucc(Transport *transport, bool broken)
{
    Ucc *ucc = (Ucc *)transport;
    if (broken) /* UCC cannot be ended without its peers, and may still point at this memory */
        return;
    team_close(&ucc->team);
    g_free(ucc->sent.bytes);
    g_free(ucc);
}

static Transport *open_ucc(Device *device, const TransportOptions *options, GError **error)
{
    bool on_host = device->class->host_memory;
    size_t ranks = (size_t)options->grouping.size;
    uint64_t *arrays = g_new0(uint64_t, 4 * ranks);
    Ucc *ucc = g_new(Ucc, 1);
    *ucc = (Ucc){
        .base = {&ucc_transport, .keeps_mappings = !on_host},
        .rank = grouping_rank(options->grouping, world_rank()),
        .ranks = options->grouping.size,
        .memory = on_host ? UCC_MEMORY_TYPE_HOST : UCC_MEMORY_TYPE_CUDA,
        .sent = {arrays, arrays + ranks},
        .received = {arrays + 2 * ranks, arrays + 3 * ranks},
    };
    if (team_open(&ucc->team, options->grouping, options->layer, error))
        return &ucc->base;
    close_ucc(&ucc->base, false);
    return NULL;
}

/* What is only moved goes as bytes. */
static ucc_coll_buffer_info_t whole(const Ucc *ucc, const Transfer *transfer, const void *buffer,
                                    int blocks)
{
    ucc_count_t count = (ucc_count_t)(transfer->count * blocks);
    if (transfer_sums(transfer->kind))
        return (ucc_coll_buffer_info_t){(void *)buffer, count, number_types[transfer->element],
                                        ucc->memory};
    return (ucc_coll_buffer_info_t){(void *)buffer, count * element_size(transfer->element),
                                    UCC_DT_UINT8, ucc->memory};
}

/* A block for `only` that rank, or with -1 for every rank, `stride` apart. */
static ucc_coll_buffer_info_v_t in_shares(const Ucc *ucc, const Transfer *transfer,
                                          const void *buffer, Shares shares, int only)
{
    size_t size = element_size(transfer->element);
    for (int rank = 0; rank < ucc->ranks; rank++) {
        shares.bytes[rank] = only < 0 || rank == only ? (size_t)transfer->count * size : 0;
        shares.offsets[rank] = only < 0 ? (size_t)(rank * transfer->stride) * size : 0;
    }
    return (ucc_coll_buffer_info_v_t){(void *)buffer, shares.bytes, shares.offsets, UCC_DT_UINT8,
                                      ucc->memory};
}

static bool is_in_place(const Ucc *ucc, const Transfer *transfer)
{
    int64_t own_block = transfer->kind == TRANSFER_ALL_GATHER ? ucc->rank * transfer->stride : 0;
    return transfer->kind != TRANSFER_BROADCAST &&
           transfer->from ==
               (char *)transfer->to + (size_t)own_block * element_size(transfer->element);
}

static ucc_coll_args_t describe_collective(const Ucc *ucc, const Transfer *transfer)
{
    static const ucc_coll_type_t types[] = {
        [TRANSFER_ALL_GATHER] = UCC_COLL_TYPE_ALLGATHER,
        [TRANSFER_REDUCE_SCATTER] = UCC_COLL_TYPE_REDUCE_SCATTER,
        [TRANSFER_ALL_REDUCE] = UCC_COLL_TYPE_ALLREDUCE,
        [TRANSFER_ALL_TO_ALL] = UCC_COLL_TYPE_ALLTOALL,
        [TRANSFER_BROADCAST] = UCC_COLL_TYPE_BCAST,
        [TRANSFER_REDUCE] = UCC_COLL_TYPE_REDUCE,
        [TRANSFER_EXCHANGE] = UCC_COLL_TYPE_ALLTOALLV,
    };
    TransferKind kind = transfer->kind;
    bool receives_broadcast = kind == TRANSFER_BROADCAST && transfer->peer != ucc->rank;
    ucc_coll_args_t args = {
        .mask = UCC_COLL_ARGS_FIELD_FLAGS,
        .coll_type = types[kind],
        .src.info = whole(ucc, transfer, receives_broadcast ? transfer->to : transfer->from,
                          transfer_blocks_sent(kind, ucc->ranks)),
        .dst.info = whole(ucc, transfer, transfer->to, transfer_blocks_received(kind, ucc->ranks)),
        .op = UCC_OP_SUM,
        .flags = UCC_COLL_ARGS_FLAG_COUNT_64BIT | UCC_COLL_ARGS_FLAG_DISPLACEMENTS_64BIT |
                 (is_in_place(ucc, transfer) ? UCC_COLL_ARGS_FLAG_IN_PLACE : 0),
        .root = (uint64_t)transfer->peer,
    };
    if (kind == TRANSFER_EXCHANGE) {
        args.src.info_v = in_shares(ucc, transfer, transfer->from, ucc->sent, transfer->peer);
        args.dst.info_v = in_shares(ucc, transfer, transfer->to, ucc->received, transfer->source);
    } else if (transfer->stride != transfer->count) {
        args.coll_type = UCC_COLL_TYPE_ALLGATHERV;
        args.dst.info_v = in_shares(ucc, transfer, transfer->to, ucc->received, -1);
    }
    return args;
}

static bool check(ucc_status_t status, const Transfer *transfer, GError **error)
{
    if (status == UCC_OK)
        return true;
    g_autofree char *action = g_strdup_printf("make this %s", transfer_name(transfer->kind));
    return team_check(status, action, error);
}

static bool accepts(Transport *transport, const Transfer *transfer, GError **error)
{
    Ucc *ucc = (Ucc *)transport;
    /* UCC would find this out only in mid-collective. A type of our own is no way around it: with
     * one, UCC 1.8's all-reduce crashes or gives wrong sums. */
    if (ucc->memory == UCC_MEMORY_TYPE_HOST && transfer->element == ELEMENT_FLOAT16 &&
        transfer_sums(transfer->kind))
        return error_false(error, ERROR_UNSUPPORTED,
                           "UCC cannot sum float16 in host memory; use bfloat16 or float32");

    ucc_coll_args_t args = describe_collective(ucc, transfer);
    ucc_coll_req_h request = NULL;
    return check(ucc_collective_init(&args, &request, ucc->team.handle), transfer, error) &&
           check(ucc_collective_finalize(request), transfer, error);
}

static bool run_collective(Transport *transport, int queue G_GNUC_UNUSED, const Transfer *transfer,
                           GError **error)
{
    Ucc *ucc = (Ucc *)transport;
    ucc_coll_args_t args = describe_collective(ucc, transfer);
    ucc_coll_req_h request = NULL;
    if (!check(ucc_collective_init(&args, &request, ucc->team.handle), transfer, error))
        return false;

    ucc_status_t status = ucc_collective_post(request);
    for (int64_t polls = 0; status >= 0 && (status = ucc_collective_test(request)) > 0; polls++) {
        ucc_context_progress(ucc->team.context);
        if (polls > EAGER_POLLS)
            sched_yield();
    }
    ucc_collective_finalize(request);
    return check(status, transfer, error);
}

const TransportClass ucc_transport = {
    .style = TRANSPORT_BLOCKING,
    .open = open_ucc,
    .close = close_ucc,
    .accepts = accepts,
    .transfer = run_collective,
};

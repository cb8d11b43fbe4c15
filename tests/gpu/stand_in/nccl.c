/* NCCL over MPI. A group is one piece of work, which ends only when its peers have joined it. Every
 * message names its call, so ranks that disagree are caught, where NCCL would hang or corrupt. Sums
 * are rounded to their type after each term, as on a ring. */
#include "tests/gpu/stand_in/stand_in.h"

#include "runner/drivers/cuda/nccl_library.h"
#include "tests/gpu/stand_in/nccl_choices.h"

#include <mpi.h>
#include <string.h>

/* nccl.h declares its functions of no arguments without prototypes. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
G_STATIC_ASSERT(NCCL_BFLOAT16 == ncclBfloat16);
#endif

enum { MAX_GROUP = 64 };

typedef enum { SEND, RECEIVE, ALL_GATHER, REDUCE_SCATTER, ALL_REDUCE, REDUCE, BROADCAST } Kind;

/* What both ends must agree on. */
typedef struct {
    uint64_t kind;
    uint64_t count;
    uint64_t type;
    uint64_t root;
} Envelope;

typedef struct {
    Kind kind;
    const char *from;
    char *to;
    size_t count;
    ncclDataType_t type;
    int peer; /* or the root */
} Call;

typedef struct {
    ncclComm_t communicator;
    cudaStream_t stream;
    int count;
    Call calls[MAX_GROUP];
} Group;

struct ncclComm {
    MPI_Comm mpi;
    int rank;
    int ranks;
    int partner; /* the next rank, by its number in the whole job */
    Mark last;   /* a communicator runs its operations in order, whatever their streams */
    int last_capture;
    void *registered; /* the stand-in has room for one buffer */
    bool is_window;
    bool wants_copy_engines;
    bool copy_engines_started;
    bool spoiled;
    bool never_blocks;
    int polls_left;       /* until its last call has ended */
    const void *captured; /* the allocation that a graph has registered, until it closes */
};

static Group open_group;
static int group_depth;
static const char *last_warning = "";

ncclResult_t ncclGetVersion(int *version)
{
    *version = setting("STAND_IN_NCCL", NCCL_VERSION_CODE);
    return ncclSuccess;
}

const char *ncclGetLastError(ncclComm_t comm G_GNUC_UNUSED)
{
    return last_warning;
}

/* NCCL reads its host's name once, at its first use. */
static guint host_hash(void)
{
    static guint hash;
    if (!hash)
        hash = g_str_hash(g_getenv("NCCL_HOSTID") ? g_getenv("NCCL_HOSTID") : host_name());
    return hash;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    FAIL_IF_ASKED(ncclSystemError);
    host_hash();
    g_autofree char *text = g_uuid_string_random();
    int maker = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &maker);
    g_snprintf(uniqueId->internal, sizeof uniqueId->internal, "%d %s", maker, text);
    return ncclSuccess;
}

/* As in NCCL, the ranks find each other through the maker of the id, which is rank 0 here. */
static MPI_Comm gather_ranks(int count, const ncclUniqueId *id, int rank)
{
    enum { TAG = 32700 };
    int maker = (int)g_ascii_strtoll(id->internal, NULL, 10);
    g_autofree int *members = g_new0(int, (size_t)count);
    members[0] = maker;
    if (rank != 0)
        MPI_Sendrecv(&rank, 1, MPI_INT, maker, TAG, members, count, MPI_INT, maker, TAG,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int heard = 1; rank == 0 && heard < count; heard++) {
        int other = 0;
        MPI_Status status;
        MPI_Recv(&other, 1, MPI_INT, MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &status);
        require(other > 0 && other < count, "the ranks are misnumbered");
        members[other] = status.MPI_SOURCE;
    }
    for (int other = 1; rank == 0 && other < count; other++)
        MPI_Send(members, count, MPI_INT, members[other], TAG, MPI_COMM_WORLD);
    MPI_Group everyone;
    MPI_Group group;
    MPI_Comm mpi;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    MPI_Group_incl(everyone, count, members, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, TAG + 1, &mpi);
    MPI_Group_free(&group);
    MPI_Group_free(&everyone);
    return mpi;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
    struct Member {
        guint id, host, gpu, rank, in_job;
    } me = {g_str_hash(commId.internal), host_hash(), (guint)current_gpu(), (guint)rank,
            (guint)launcher_rank()};
    g_autofree struct Member *all = g_new(struct Member, (size_t)nranks);
    MPI_Comm mpi = gather_ranks(nranks, &commId, rank);
    MPI_Allgather(&me, sizeof me, MPI_BYTE, all, sizeof me, MPI_BYTE, mpi);
    for (int i = 0; i < nranks; i++) {
        require(commId.internal[0] && all[i].id == me.id && (int)all[i].rank == i,
                "the ranks differ in their id, or are misnumbered");
        for (int j = 0; j < i; j++)
            require(all[i].host != all[j].host || all[i].gpu != all[j].gpu, "duplicate GPU");
    }
    last_warning = "NET/IB : a planted failure\n";
    FAIL_IF_ASKED(ncclSystemError);
    last_warning = "";
    *comm = resource_new(sizeof **comm);
    **comm = (struct ncclComm){
        .mpi = mpi, .rank = rank, .ranks = nranks, .partner = (int)all[(rank + 1) % nranks].in_job};
    log_route((*comm)->partner);
    log_info("INIT", "2 coll channels, 2 collnet channels, 0 nvls channels, 4 p2p channels");
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config)
{
    require(config->magic == 0xcafebeef, "bad config");
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 17, 0)
    g_autofree char *name = g_strdup_printf("maxCTAs=%d", config->maxCTAs);
    call_fails(name);
#endif
    ncclResult_t status = ncclCommInitRank(comm, nranks, commId, rank);
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
    if (status == ncclSuccess)
        (*comm)->wants_copy_engines = config->CTAPolicy == NCCL_CTA_POLICY_ZERO;
#endif
    if (status != ncclSuccess || config->blocking != 0)
        return status;
    (*comm)->never_blocks = true;
    (*comm)->polls_left = 2;
    return ncclInProgress;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    FAIL_IF_ASKED(ncclInternalError);
    if (comm->registered)
        count_registration(comm->registered, 0, -1);
    if (comm->captured)
        count_capture(comm->captured, -1);
    resource_free(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    require(resource_is_live(comm), "no such communicator");
    require(!comm->registered, "a buffer is still registered");
    require(!graph_is_live(comm->last_capture), "it would wait for ever on a graph that uses it");
    synchronise_device();
    MPI_Comm_free(&comm->mpi);
    if (comm->captured)
        count_capture(comm->captured, -1);
    resource_free(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    require(resource_is_live(comm), "no such communicator");
    *asyncError = call_fails(__func__) ? ncclRemoteError : ncclSuccess;
    if (comm->polls_left > 0 && (call_is_dropped(__func__) || --comm->polls_left > 0))
        *asyncError = ncclInProgress;
    return ncclSuccess;
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
ncclResult_t ncclMemAlloc(void **ptr, size_t size)
{
    FAIL_IF_ASKED(ncclUnhandledCudaError);
    return allocate_virtual(ptr, size) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclMemFree(void *ptr)
{
    release_virtual(ptr);
    return ncclSuccess;
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void *buff, size_t size, void **handle)
{
    FAIL_IF_ASKED(ncclSystemError);
    require(resource_is_live(comm), "no such communicator");
    require(!comm->registered, "a buffer is still registered");
    count_registration(buff, size, 1);
    *handle = comm->registered = buff;
    return ncclSuccess;
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void *handle)
{
    require(resource_is_live(comm) && handle == comm->registered, "no such registration");
    count_registration(g_steal_pointer(&comm->registered), 0, -1);
    return ncclSuccess;
}
#endif

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buff, size_t size, ncclWindow_t *win,
                                    int winFlags)
{
    require(winFlags == NCCL_WIN_COLL_SYMMETRIC, "the window is not symmetric");
    require((uintptr_t)buff % NCCL_WIN_REQUIRED_ALIGNMENT == 0, "the window is misaligned");
    MPI_Barrier(comm->mpi);
    comm->is_window = true;
    return ncclCommRegister(comm, buff, size, (void **)win);
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t win)
{
    comm->is_window = false;
    return ncclCommDeregister(comm, win);
}

ncclResult_t ncclAlltoAll(const void *sendbuff, void *recvbuff, size_t count,
                          ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
    require(datatype == ncclUint8, "the stand-in exchanges only bytes");
    choose_and_log(&(Circumstances){"AlltoAll", comm->rank, false, false, comm->is_window,
                                    comm->wants_copy_engines, &comm->copy_engines_started});
    ncclGroupStart();
    for (int peer = 0; peer < comm->ranks; peer++) {
        ncclSend((const char *)sendbuff + (size_t)peer * count, count, datatype, peer, comm,
                 stream);
        ncclRecv((char *)recvbuff + (size_t)peer * count, count, datatype, peer, comm, stream);
    }
    return ncclGroupEnd();
}
#endif

static cudaDataType summed_type(ncclDataType_t type)
{
    require(type == ncclFloat16 || type == NCCL_BFLOAT16 || type == ncclFloat32 ||
                type == ncclFloat64,
            "the stand-in sums floating-point types only");
    return type == ncclFloat16     ? CUDA_R_16F
           : type == NCCL_BFLOAT16 ? CUDA_R_16BF
           : type == ncclFloat32   ? CUDA_R_32F
                                   : CUDA_R_64F;
}

static size_t block_bytes(const Call *call)
{
    return call->count * (call->type == ncclUint8 ? 1 : type_size(summed_type(call->type)));
}

/* Whether a call moves a block from one rank to another, as seen by the rank `me`. */
static bool moves(const Call *call, int me, int from, int to)
{
    switch (call->kind) {
    case SEND:
        return from == me && to == call->peer;
    case RECEIVE:
        return to == me && from == call->peer;
    case REDUCE:
        return to == call->peer;
    case BROADCAST:
        return from == call->peer;
    default:
        return true;
    }
}

static Envelope envelope(const Call *call)
{
    bool paired = call->kind <= RECEIVE;
    return (Envelope){paired ? SEND : call->kind, call->count, call->type,
                      paired ? 0 : (uint64_t)call->peer};
}

/* Starts a call's messages. Those that it receives go to `inbox`, by rank. */
static void post(const struct ncclComm *comm, const Call *call, char **inbox, GPtrArray *buffers,
                 GArray *requests)
{
    size_t bytes = block_bytes(call);
    int size = (int)(sizeof(Envelope) + bytes);
    int tag = call->kind <= RECEIVE;
    for (int peer = 0; peer < comm->ranks; peer++) {
        if (call->kind != RECEIVE && moves(call, comm->rank, comm->rank, peer)) {
            size_t offset = call->kind == REDUCE_SCATTER ? (size_t)peer * bytes : 0;
            Envelope *message = g_malloc((size_t)size);
            *message = envelope(call);
            memcpy(message + 1, resolve(call->from + offset, bytes), bytes);
            MPI_Request request;
            MPI_Issend(message, size, MPI_BYTE, peer, tag, comm->mpi, &request);
            g_ptr_array_add(buffers, message);
            g_array_append_val(requests, request);
        }
        if (call->kind != SEND && moves(call, comm->rank, peer, comm->rank)) {
            inbox[peer] = g_malloc((size_t)size);
            MPI_Request request;
            MPI_Irecv(inbox[peer], size, MPI_BYTE, peer, tag, comm->mpi, &request);
            g_ptr_array_add(buffers, inbox[peer]);
            g_array_append_val(requests, request);
        }
    }
}

static void deliver(const Call *call, char **inbox, int ranks)
{
    size_t bytes = block_bytes(call);
    Envelope expected = envelope(call);
    bool first = true;
    for (int peer = 0; peer < ranks; peer++) {
        if (!inbox[peer])
            continue;
        require(memcmp(inbox[peer], &expected, sizeof expected) == 0, "the ranks' calls differ");
        const char *block = inbox[peer] + sizeof expected;
        void *to = resolve(call->to + (call->kind == ALL_GATHER ? (size_t)peer * bytes : 0), bytes);
        if (first || call->kind == ALL_GATHER) {
            memcpy(to, block, bytes);
        } else {
            cudaDataType type = summed_type(call->type);
            for (size_t i = 0; i < call->count; i++)
                store_value(type, to, i, load_value(type, to, i) + load_value(type, block, i));
        }
        first = false;
    }
}

static bool run_group(const void *arguments)
{
    const Group *group = arguments;
    const struct ncclComm *comm = group->communicator;
    if (!resource_is_live(comm))
        return true; /* it was aborted */

    size_t ranks = (size_t)comm->ranks;
    g_autofree char **inboxes = g_new0(char *, (size_t)group->count *ranks);
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(MPI_Request));
    for (size_t i = 0; i < (size_t)group->count; i++)
        post(comm, &group->calls[i], inboxes + i * ranks, buffers, requests);

    int64_t start = g_get_monotonic_time();
    for (int done = 0; !done; wait_for_peers(start))
        MPI_Testall((int)requests->len, (MPI_Request *)requests->data, &done, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < (size_t)group->count; i++)
        deliver(&group->calls[i], inboxes + i * ranks, comm->ranks);
    spend_on_transfer(comm->partner);
    return true;
}

ncclResult_t ncclGroupStart(void)
{
    group_depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    require(group_depth > 0, "no group is open");
    if (--group_depth > 0 || open_group.count == 0)
        return ncclSuccess;
    ncclComm_t comm = open_group.communicator;
    int capture = capture_of(open_group.stream);
    Mark after = comm->last.capture == capture ? comm->last : (Mark){0};
    comm->last = enqueue(open_group.stream, after, run_group, &open_group, sizeof open_group);
    comm->last_capture = MAX(comm->last_capture, capture);
    open_group.count = 0;
    comm->polls_left = comm->never_blocks ? 2 : 0;
    return comm->never_blocks ? ncclInProgress : ncclSuccess;
}

/* Buffers may overlap only in the one way that NCCL defines as in place. */
static void check_buffers(const struct ncclComm *comm, const Call *call)
{
    size_t bytes = block_bytes(call);
    size_t all = (size_t)comm->ranks * bytes;
    size_t own = (size_t)comm->rank * bytes;
    bool gathers = call->kind == ALL_GATHER;
    bool scatters = call->kind == REDUCE_SCATTER;
    bool uses_both = (call->kind != REDUCE && call->kind != BROADCAST) || call->peer == comm->rank;
    if (call->kind > RECEIVE && uses_both &&
        overlap(call->from, scatters ? all : bytes, call->to, gathers ? all : bytes))
        require(call->from + (scatters ? own : 0) == call->to + (gathers ? own : 0),
                "the buffers overlap, but are not in place");
}

static ncclResult_t add_call(const char *name, Call call, ncclComm_t comm, cudaStream_t stream)
{
    if (call_fails(name))
        return ncclUnhandledCudaError;
    if (call_is_dropped(name))
        return ncclSuccess;
    require(resource_is_live(comm), "no such communicator");
    require(comm->polls_left == 0, "its last call is still in progress");
    require(call.peer >= 0 && call.peer < comm->ranks, "no such rank");
    require(open_group.count < MAX_GROUP, "the stand-in's group is full");
    require(open_group.count == 0 ||
                (open_group.communicator == comm && open_group.stream == stream),
            "a group mixes communicators or streams");
    check_buffers(comm, &call);
    require(!comm->spoiled, "an earlier error has spoiled the communicator");
    comm->spoiled =
        comm->ranks > 1 &&
        !choose_and_log(&(Circumstances){name + strlen("nccl"), comm->rank, call.from == call.to,
                                         comm->registered && !comm->is_window, comm->is_window,
                                         comm->wants_copy_engines, &comm->copy_engines_started});
    if (comm->spoiled)
        return ncclInvalidUsage;
    if (capture_of(stream) && !comm->captured)
        comm->captured = count_capture(call.from ? call.from : call.to, 1);

    ncclGroupStart();
    open_group.communicator = comm;
    open_group.stream = stream;
    if (call.count > 0)
        open_group.calls[open_group.count++] = call;
    return ncclGroupEnd();
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    require(group_depth > 0, "outside a group, two ranks that both send first would deadlock");
    return add_call(__func__, (Call){SEND, sendbuff, NULL, count, datatype, peer}, comm, stream);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return add_call(__func__, (Call){RECEIVE, NULL, recvbuff, count, datatype, peer}, comm, stream);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
    return add_call(__func__, (Call){ALL_GATHER, sendbuff, recvbuff, sendcount, datatype, 0}, comm,
                    stream);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream)
{
    return add_call(__func__, (Call){BROADCAST, sendbuff, recvbuff, count, datatype, root}, comm,
                    stream);
}

static ncclResult_t add_sum(const char *name, Call call, ncclRedOp_t op, ncclComm_t comm,
                            cudaStream_t stream)
{
    require(op == ncclSum, "the stand-in only sums");
    summed_type(call.type);
    return add_call(name, call, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream)
{
    return add_sum(__func__, (Call){REDUCE_SCATTER, sendbuff, recvbuff, recvcount, datatype, 0}, op,
                   comm, stream);
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream)
{
    return add_sum(__func__, (Call){ALL_REDUCE, sendbuff, recvbuff, count, datatype, 0}, op, comm,
                   stream);
}

ncclResult_t ncclReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream)
{
    return add_sum(__func__, (Call){REDUCE, sendbuff, recvbuff, count, datatype, root}, op, comm,
                   stream);
}

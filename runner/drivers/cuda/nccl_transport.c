/* The `nccl` back end. The communicator is a blocking one, because the other kind starts a thread
 * at the end of each group. A hang is the watchdog's to end. */
#include "runner/drivers/cuda/cuda_device.h"
#include "runner/drivers/cuda/nccl_calls.h"
#include "runner/drivers/cuda/nccl_library.h"
#include "runner/drivers/rank_group.h"
#include "runner/drivers/transport.h"
#include "store/formats/nccl_log.h"

#include <mpi.h>

typedef struct {
    Transport base;
    CudaDevice *cuda;
    TransportOptions options;
    NcclPeers peers;
    NcclRegistration registration;
    void *registered; /* a handle, or a window */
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

static bool is_at_least(int major, int minor)
{
    return nccl_loaded_version() >= NCCL_VERSION(major, minor, 0);
}

static bool configure(const TransportOptions *options, ncclConfig_t *config G_GNUC_UNUSED,
                      GError **error)
{
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 17, 0)
    if (options->max_ctas)
        config->maxCTAs = options->max_ctas;
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
    if (options->copy_engines)
        config->CTAPolicy = NCCL_CTA_POLICY_ZERO;
#endif
    int usable = MIN(nccl_loaded_version(), NCCL_VERSION_CODE);
    if (options->max_ctas && usable < NCCL_VERSION(2, 17, 0))
        return refuse_option("max_ctas", "2.17", error);
    return !options->copy_engines || usable >= NCCL_VERSION(2, 28, 0) ||
           refuse_option("copy_engines", "2.28", error);
}

static bool find_registration(NcclTransport *nccl, GError **error)
{
    const TransportOptions *options = &nccl->options;
    if (options->registration == REGISTER_SYMMETRIC) {
        nccl->base.promise =
            options->copy_engines ? NCCL_EFFECT_COPY_ENGINES : NCCL_EFFECT_SYMMETRIC;
        return nccl_find_windows(&nccl->peers.windows) ||
               refuse_option("register=symmetric", "2.27", error);
    }
    /* An older NCCL cannot be made to log one run alone, so it has to be believed. */
    nccl->base.promise = is_at_least(2, 24) ? NCCL_EFFECT_REGISTERED : NULL;
    return nccl_find_registration(&nccl->registration) || refuse_option("register", "2.19", error);
}

/* Once NCCL has started, since it copies nccl.conf into the environment. */
static bool check_overrides(const TransportOptions *options, GError **error)
{
    if (options->registration == REGISTER_LOCAL &&
        g_strcmp0(g_getenv("NCCL_LOCAL_REGISTER"), "0") == 0)
        return refuse_override("register", "NCCL_LOCAL_REGISTER", error);
    if (options->max_ctas && g_getenv("NCCL_MAX_CTAS"))
        return refuse_override("max_ctas", "NCCL_MAX_CTAS", error);
    for (const char *const *name = NAMES("NCCL_MIN_CTAS", "NCCL_MIN_NCHANNELS", "NCCL_MIN_NRINGS",
                                         "NCCL_MIN_P2P_NCHANNELS");
         options->max_ctas && *name; name++)
        if (g_getenv(*name) && g_ascii_strtoll(g_getenv(*name), NULL, 0) > options->max_ctas)
            return refuse_override("max_ctas", *name, error);
    return true;
}

/* Collective. With no `config`, the call does not depend on how the loaded release reads one. */
static bool connect_ranks(NcclPeers *peers, MPI_Comm group, ncclConfig_t *config, GError **error)
{
    ncclUniqueId id = {0};
    if (!world_agree(peers->rank != 0 || nccl_check(ncclGetUniqueId(&id), "start NCCL", error),
                     error))
        return false;
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, group);
    ncclResult_t status =
        config ? ncclCommInitRankConfig(&peers->communicator, peers->ranks, id, peers->rank, config)
               : ncclCommInitRank(&peers->communicator, peers->ranks, id, peers->rank);
    return world_agree(nccl_check(status, "connect the ranks", error), error);
}

/* Collective. From 2.24 a collective with no algorithm left is an error, which spoils its
 * communicator. So each is tried once, on one that is thrown away. */
static bool probe_collectives(CudaDevice *cuda, NcclPeers peers, MPI_Comm group, GError **error)
{
    static const TransferKind kinds[] = {TRANSFER_ALL_REDUCE, TRANSFER_ALL_GATHER,
                                         TRANSFER_REDUCE_SCATTER, TRANSFER_BROADCAST,
                                         TRANSFER_REDUCE};
    if (cuda->nccl_probed || peers.ranks == 1 ||
        !world_any(is_at_least(2, 24) && (g_getenv("NCCL_ALGO") || g_getenv("NCCL_PROTO"))))
        return true;
    cuda->nccl_probed = true;
    peers.communicator = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < G_N_ELEMENTS(kinds); i++) {
        Transfer transfer = {kinds[i],
                             ELEMENT_FLOAT32,
                             .count = 1,
                             .stride = 1,
                             .from = cuda->workspaces,
                             .to = (char *)cuda->workspaces + WORKSPACE_BYTES};
        ok = peers.communicator || connect_ranks(&peers, group, NULL, error);
        ncclResult_t status =
            ok ? nccl_enqueue(&peers, &transfer, cuda->streams[QUEUE_MAIN]) : ncclSuccess;
        if (world_any(status == ncclInvalidUsage)) {
            cuda->nccl_lacks |= 1U << kinds[i];
            g_clear_pointer(&peers.communicator, ncclCommAbort);
        } else {
            ok = ok && world_agree(nccl_check(status, "start a transfer", error), error) &&
                 world_agree(cuda_finish(&cuda->base, error), error);
        }
    }
    if (peers.communicator)
        (ok ? ncclCommDestroy : ncclCommAbort)(peers.communicator);
    return ok;
}

static void close_transport(Transport *transport, bool broken)
{
    NcclTransport *nccl = (NcclTransport *)transport;
    if (nccl->peers.communicator)
        (broken ? ncclCommAbort : ncclCommDestroy)(nccl->peers.communicator);
    g_free(nccl);
}

static Transport *open_transport(Device *device, const TransportOptions *options, GError **error)
{
    if (device->class != &cuda_device) {
        error_set(error, ERROR_UNSUPPORTED, "the nccl back end needs a GPU");
        return NULL;
    }
    RankGroup group = rank_group_open(options->grouping);
    NcclTransport *nccl = g_new(NcclTransport, 1);
    *nccl = (NcclTransport){
        .base.class = &nccl_transport,
        .cuda = cuda_of(device),
        .options = *options,
        .peers = {.rank = group.rank, .ranks = group.ranks},
    };
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    bool is_plain = !options->max_ctas && !options->copy_engines;
    bool ok = world_agree(configure(options, &config, error) &&
                              (!options->registration || find_registration(nccl, error)),
                          error) &&
              connect_ranks(&nccl->peers, group.comm, is_plain ? NULL : &config, error) &&
              world_agree(check_overrides(options, error), error) &&
              probe_collectives(nccl->cuda, nccl->peers, group.comm, error);
    MPI_Comm_free(&group.comm);
    if (ok)
        return &nccl->base;
    close_transport(&nccl->base, true);
    return NULL;
}

static bool attach(Transport *transport, void *arena, size_t bytes, GError **error)
{
    NcclTransport *nccl = (NcclTransport *)transport;
    ncclComm_t communicator = nccl->peers.communicator;
    /* Before 2.28 a withdrawn window's addresses are never used again, and they run out. */
    transport->keeps_mappings |=
        nccl->peers.windows.enrol && nccl_loaded_version() < NCCL_VERSION(2, 28, 0);
    if (nccl->peers.windows.enrol)
        return nccl_check(nccl->peers.windows.enrol(communicator, arena, bytes, &nccl->registered,
                                                    SYMMETRIC_WINDOW),
                          "register a symmetric window", error);
    return !nccl->registration.enrol ||
           nccl_check(nccl->registration.enrol(communicator, arena, bytes, &nccl->registered),
                      "register the buffers", error);
}

static void detach(Transport *transport)
{
    NcclTransport *nccl = (NcclTransport *)transport;
    if (nccl->registered)
        (nccl->peers.windows.withdraw ? nccl->peers.windows.withdraw : nccl->registration.withdraw)(
            nccl->peers.communicator, g_steal_pointer(&nccl->registered));
}

static bool accepts(Transport *transport, const Transfer *transfer, GError **error)
{
    const NcclTransport *nccl = (NcclTransport *)transport;
    TransferKind kind = nccl_kind_of(&nccl->peers, transfer);
    int ctas = nccl->options.max_ctas;
    if (nccl->cuda->nccl_lacks & 1U << kind)
        return error_false(error, ERROR_UNSUPPORTED,
                           "NCCL_ALGO and NCCL_PROTO leave NCCL no way to %s; limit them to one "
                           "collective, as in NCCL_ALGO=allreduce:tree",
                           transfer_name(kind));
    if (nccl->options.copy_engines && kind != TRANSFER_ALL_GATHER && kind != TRANSFER_ALL_TO_ALL)
        return error_false(error, ERROR_UNSUPPORTED,
                           "NCCL's copy engines make an all-gather or an all-to-all, and this case "
                           "needs it to %s",
                           transfer_name(kind));
    return (ctas & (ctas - 1)) == 0 || (kind != TRANSFER_EXCHANGE && kind != TRANSFER_ALL_TO_ALL) ||
           error_false(error, ERROR_UNSUPPORTED,
                       "NCCL's sends round max_ctas=%d up; use a power of two", ctas);
}

static bool run_transfer(Transport *transport, int queue, const Transfer *transfer, GError **error)
{
    NcclTransport *nccl = (NcclTransport *)transport;
    /* Capture registers the whole arena, and a later arena at its address would adopt the record.
     */
    nccl->base.keeps_mappings |= nccl->cuda->capturing;
    return nccl_check(nccl_enqueue(&nccl->peers, transfer, nccl->cuda->streams[queue]),
                      "start a transfer", error);
}

static bool check(Transport *transport, GError **error)
{
    ncclResult_t state = ncclSuccess;
    ncclResult_t status =
        ncclCommGetAsyncError(((NcclTransport *)transport)->peers.communicator, &state);
    return nccl_check(status, "read the communicator's state", error) &&
           (state == ncclInProgress || nccl_check(state, "complete a transfer", error));
}

const TransportClass nccl_transport = {
    .style = TRANSPORT_QUEUED,
    .open = open_transport,
    .close = close_transport,
    .attach = attach,
    .detach = detach,
    .accepts = accepts,
    .transfer = run_transfer,
    .check = check,
};

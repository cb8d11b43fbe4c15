#include "tests/support/multi_rank/stand_ins.h"

#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Transport base;
    Device *device;
    Transport *mpi;
    void **arenas;
    size_t bytes;
} StandIn;

static Transport *open_as(const TransportClass *class, Device *device,
                          const TransportOptions *options, GError **error)
{
    StandIn *stand_in = g_new(StandIn, 1);
    *stand_in =
        (StandIn){{.class = class}, device, .mpi = mpi_transport.open(device, options, error)};
    return &stand_in->base;
}

static void close_stand_in(Transport *transport, bool broken)
{
    mpi_transport.close(((StandIn *)transport)->mpi, broken);
    g_free(transport);
}

static Transport *open_queued(Device *device, const TransportOptions *options, GError **error)
{
    return open_as(&queued_transport, device, options, error);
}

typedef struct {
    Transport *mpi;
    Transfer transfer;
} Queued;

static bool run_transfer(void *data, GError **error)
{
    const Queued *queued = data;
    return mpi_transport.transfer(queued->mpi, QUEUE_MAIN, &queued->transfer, error);
}

static bool enqueue_transfer(Transport *transport, int queue, const Transfer *transfer,
                             GError **error G_GNUC_UNUSED)
{
    StandIn *stand_in = (StandIn *)transport;
    Queued queued = {stand_in->mpi, *transfer};
    stream_enqueue(stand_in->device, queue, true, run_transfer, &queued, sizeof queued);
    return true;
}

const TransportClass queued_transport = {
    .style = TRANSPORT_QUEUED,
    .open = open_queued,
    .close = close_stand_in,
    .transfer = enqueue_transfer,
};

static Transport *open_shared(Device *device, const TransportOptions *options, GError **error)
{
    return open_as(&shared_transport, device, options, error);
}

static bool attach(Transport *transport, void *arena G_GNUC_UNUSED, size_t bytes,
                   GError **error G_GNUC_UNUSED)
{
    StandIn *stand_in = (StandIn *)transport;
    stand_in->bytes = bytes;
    stand_in->arenas = g_new(void *, (size_t)world_size());
    for (int rank = 0; rank < world_size(); rank++) {
        int handle[] = {getpid(), stream_memory_file(stand_in->device)};
        MPI_Bcast(handle, 2, MPI_INT, rank, MPI_COMM_WORLD);
        g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", handle[0], handle[1]);
        int file = open(path, O_RDWR | O_CLOEXEC);
        stand_in->arenas[rank] = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        g_assert_true(stand_in->arenas[rank] != MAP_FAILED);
        close(file);
    }
    return true;
}

static void detach(Transport *transport)
{
    StandIn *stand_in = (StandIn *)transport;
    for (int rank = 0; rank < world_size(); rank++)
        munmap(stand_in->arenas[rank], stand_in->bytes);
    g_free(stand_in->arenas);
}

static void *peer_arena(Transport *transport, int peer)
{
    return ((StandIn *)transport)->arenas[peer];
}

typedef struct {
    uint32_t *flag;
    uint32_t value;
} Count;

static bool store_count(void *data, GError **error G_GNUC_UNUSED)
{
    const Count *count = data;
    __atomic_store_n(count->flag, count->value, __ATOMIC_RELEASE);
    return true;
}

static bool await_count(void *data, GError **error G_GNUC_UNUSED)
{
    const Count *count = data;
    while (__atomic_load_n(count->flag, __ATOMIC_ACQUIRE) < count->value)
        g_usleep(20);
    return true;
}

static bool enqueue_count(Transport *transport, int queue, HostCall function, Count count)
{
    stream_enqueue(((StandIn *)transport)->device, queue, false, function, &count, sizeof count);
    return true;
}

static bool signal_flag(Transport *transport, int queue, uint32_t *flag, uint32_t value,
                        GError **error G_GNUC_UNUSED)
{
    return enqueue_count(transport, queue, store_count, (Count){flag, value});
}

static bool await_flag(Transport *transport, int queue, uint32_t *flag, uint32_t value,
                       GError **error G_GNUC_UNUSED)
{
    return enqueue_count(transport, queue, await_count, (Count){flag, value});
}

const TransportClass shared_transport = {
    .style = TRANSPORT_ONE_SIDED,
    .open = open_shared,
    .close = close_stand_in,
    .attach = attach,
    .detach = detach,
    .peer_arena = peer_arena,
    .signal = signal_flag,
    .await = await_flag,
};

#include "runner/drivers/world.h"

#include <limits.h>
#include <mpi.h>
#include <string.h>

int world_rank(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int world_size(void)
{
    int size = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

static int reduce(int value, MPI_Op operation)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, operation, MPI_COMM_WORLD);
    return value;
}

bool world_any(bool condition)
{
    return reduce(condition, MPI_MAX);
}

int64_t world_minimum(int64_t value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
    return value;
}

void world_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

GBytes *world_broadcast_from(int root, GBytes *bytes)
{
    bool sends = world_rank() == root;
    uint64_t size = sends && bytes ? g_bytes_get_size(bytes) : 0;
    MPI_Bcast(&size, 1, MPI_UINT64_T, root, MPI_COMM_WORLD);

    char *data = sends && bytes ? g_memdup2(g_bytes_get_data(bytes, NULL), size) : g_malloc(size);
    for (uint64_t done = 0; done < size; done += INT_MAX)
        MPI_Bcast(data + done, (int)MIN(size - done, INT_MAX), MPI_BYTE, root, MPI_COMM_WORLD);
    return g_bytes_new_take(data, size);
}

GBytes *world_broadcast(GBytes *bytes)
{
    return world_broadcast_from(0, bytes);
}

/* Replaces every rank's error with the reporter's. */
static void share_error(int reporter, GError **error)
{
    const GError *mine = error ? *error : NULL;
    int code = mine && mine->domain == DDLB_ERROR ? mine->code : ERROR_SYSTEM;
    MPI_Bcast(&code, 1, MPI_INT, reporter, MPI_COMM_WORLD);

    const char *text = mine ? mine->message : "a step failed without a message";
    g_autoptr(GBytes) sent = g_bytes_new(text, strlen(text) + 1);
    g_autoptr(GBytes) received = world_broadcast_from(reporter, sent);
    g_clear_error(error);
    g_set_error_literal(error, DDLB_ERROR, code, g_bytes_get_data(received, NULL));
}

bool world_agree(bool ok, GError **error)
{
    int failures = reduce(!ok, MPI_SUM);
    if (failures == 0)
        return true;
    int reporter = reduce(ok ? INT_MAX : world_rank(), MPI_MIN);
    share_error(reporter, error);
    if (failures < world_size())
        g_prefix_error(error, "rank %d: ", reporter);
    return false;
}

bool world_share_status(bool ok, GError **error)
{
    if (!world_any(world_rank() == 0 && !ok))
        return true;
    share_error(0, error);
    return false;
}

/* For parts that together outgrow MPI's int offsets. */
static void gather_one_by_one(const void *data, int size, char *all, const int *sizes)
{
    if (!sizes) {
        MPI_Send(data, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Sendrecv(data, size, MPI_BYTE, 0, 0, all, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int rank = 1; rank < world_size(); rank++) {
        all += sizes[rank - 1];
        MPI_Recv(all, sizes[rank], MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void gather_at_once(const void *data, int size, char *all, const int *sizes)
{
    g_autofree int *offsets = sizes ? g_new0(int, (size_t)world_size()) : NULL;
    for (int rank = 1; sizes && rank < world_size(); rank++)
        offsets[rank] = offsets[rank - 1] + sizes[rank - 1];
    MPI_Gatherv(data, size, MPI_BYTE, all, sizes, offsets, MPI_BYTE, 0, MPI_COMM_WORLD);
}

GPtrArray *world_gather(GBytes *bytes)
{
    size_t length = 0;
    const void *data = g_bytes_get_data(bytes, &length);
    g_assert(length <= INT_MAX);
    int size = (int)length;
    uint64_t total = length;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);

    int ranks = world_size();
    g_autofree int *sizes = world_rank() == 0 ? g_new(int, (size_t)ranks) : NULL;
    MPI_Gather(&size, 1, MPI_INT, sizes, 1, MPI_INT, 0, MPI_COMM_WORLD);
    char *all = sizes ? g_malloc(total + 1) : NULL;
    (total > INT_MAX ? gather_one_by_one : gather_at_once)(data, size, all, sizes);
    if (!sizes)
        return NULL;

    /* Each part gets memory of its own, so that it is aligned for whatever it holds. */
    GPtrArray *parts = g_ptr_array_new_full((guint)ranks, (GDestroyNotify)g_bytes_unref);
    const char *next = all;
    for (int rank = 0; rank < ranks; next += sizes[rank++])
        g_ptr_array_add(parts, g_bytes_new(next, (size_t)sizes[rank]));
    g_free(all);
    return parts;
}

void world_gather_columns(const int64_t *values, int count, int64_t *table)
{
    MPI_Datatype strided;
    MPI_Datatype column;
    MPI_Type_vector(count, 1, world_size(), MPI_INT64_T, &strided);
    MPI_Type_create_resized(strided, 0, sizeof *table, &column);
    MPI_Type_commit(&column);
    MPI_Gather(values, count, MPI_INT64_T, table, 1, column, 0, MPI_COMM_WORLD);
    MPI_Type_free(&column);
    MPI_Type_free(&strided);
}

static Placement *place_ranks(const GPtrArray *hosts)
{
    Placement *placements = g_new0(Placement, hosts->len);
    g_autofree int *node_sizes = g_new0(int, hosts->len);
    g_autoptr(GHashTable) first_on_host = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    int nodes = 0;
    for (guint rank = 0; rank < hosts->len; rank++) {
        const Placement *first = g_hash_table_lookup(first_on_host, hosts->pdata[rank]);
        if (!first)
            g_hash_table_insert(first_on_host, hosts->pdata[rank], &placements[rank]);
        placements[rank].node = first ? first->node : nodes++;
        placements[rank].local_rank = node_sizes[placements[rank].node]++;
    }
    for (guint rank = 0; rank < hosts->len; rank++) {
        placements[rank].nodes = nodes;
        placements[rank].local_size = node_sizes[placements[rank].node];
    }
    return placements;
}

Placement world_placement(void)
{
    const char *name = g_get_host_name();
    g_autoptr(GBytes) host = g_bytes_new_static(name, strlen(name));
    g_autoptr(GPtrArray) hosts = world_gather(host);
    g_autofree Placement *all = hosts ? place_ranks(hosts) : NULL;

    Placement mine = {0};
    MPI_Scatter(all, sizeof mine, MPI_BYTE, &mine, sizeof mine, MPI_BYTE, 0, MPI_COMM_WORLD);
    return mine;
}

GArray *world_gather_items(const void *item, size_t size)
{
    GArray *items = g_array_new(FALSE, FALSE, (guint)size);
    g_array_set_size(items, world_rank() == 0 ? (guint)world_size() : 0);
    MPI_Gather(item, (int)size, MPI_BYTE, items->data, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
    return items;
}

GArray *world_gather_on_host(const void *item, size_t size)
{
    Placement placement = world_placement();
    MPI_Comm host;
    MPI_Comm_split(MPI_COMM_WORLD, placement.node, world_rank(), &host);
    GArray *items = g_array_new(FALSE, FALSE, (guint)size);
    g_array_set_size(items, (guint)placement.local_size);
    MPI_Allgather(item, (int)size, MPI_BYTE, items->data, (int)size, MPI_BYTE, host);
    MPI_Comm_free(&host);
    return items;
}

#include "runner/drivers/world.h"

#include "runner/drivers/clock.h"

#include <limits.h>
#include <mpi.h>
#include <string.h>

/* Beyond this, one rank would be a bottleneck, and MPI's trees use few of the links anyway. */
#define MOST_RANKS_IN_A_STAR 512

#define ALARM_STAGGER_US 200000.0

static MPI_Comm comm = MPI_COMM_WORLD;
static bool keeps_to_star;
static GArray *alarms_sent; /* MPI_Request; or NULL */
static int *nodes_by_rank;
static Placement own_placement;

int world_rank(void)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int world_size(void)
{
    int size = 1;
    MPI_Comm_size(comm, &size);
    return size;
}

void world_avoid_links(bool avoids)
{
    keeps_to_star = avoids && world_size() <= MOST_RANKS_IN_A_STAR;
}

void world_set_alone(bool is_alone)
{
    comm = is_alone ? MPI_COMM_SELF : MPI_COMM_WORLD;
}

static void gather(const void *item, int size, void *all)
{
    if (!keeps_to_star)
        MPI_Gather(item, size, MPI_BYTE, all, size, MPI_BYTE, 0, comm);
    else if (world_rank() != 0)
        MPI_Send(item, size, MPI_BYTE, 0, TAG_WORLD, comm);
    else if (all)
        memcpy(all, item, (size_t)size);
    for (int rank = 1; keeps_to_star && world_rank() == 0 && rank < world_size(); rank++)
        MPI_Recv((char *)all + (size_t)rank * (size_t)size, size, MPI_BYTE, rank, TAG_WORLD, comm,
                 MPI_STATUS_IGNORE);
}

static void broadcast(void *data, int size, int root)
{
    int own = world_rank();
    if (!keeps_to_star)
        MPI_Bcast(data, size, MPI_BYTE, root, comm);
    else if (own != root)
        MPI_Recv(data, size, MPI_BYTE, own ? 0 : root, TAG_WORLD, comm, MPI_STATUS_IGNORE);
    else if (own != 0)
        MPI_Send(data, size, MPI_BYTE, 0, TAG_WORLD, comm);
    for (int rank = 1; keeps_to_star && own == 0 && rank < world_size(); rank++)
        if (rank != root)
            MPI_Send(data, size, MPI_BYTE, rank, TAG_WORLD, comm);
}

static int64_t reduce(int64_t value, MPI_Op operation)
{
    if (!keeps_to_star) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, operation, comm);
        return value;
    }
    int64_t all[MOST_RANKS_IN_A_STAR];
    gather(&value, sizeof value, all);
    for (int rank = 1; world_rank() == 0 && rank < world_size(); rank++)
        MPI_Reduce_local(&all[rank], &value, 1, MPI_INT64_T, operation);
    broadcast(&value, sizeof value, 0);
    return value;
}

bool world_any(bool condition)
{
    return reduce(condition, MPI_MAX);
}

int64_t world_minimum(int64_t value)
{
    return reduce(value, MPI_MIN);
}

void world_barrier(void)
{
    if (keeps_to_star)
        reduce(0, MPI_MAX);
    else
        MPI_Barrier(comm);
}

static GBytes *world_broadcast_from(int root, GBytes *bytes)
{
    bool sends = world_rank() == root;
    uint64_t size = sends && bytes ? g_bytes_get_size(bytes) : 0;
    broadcast(&size, sizeof size, root);

    char *data = sends && bytes ? g_memdup2(g_bytes_get_data(bytes, NULL), size) : g_malloc(size);
    for (uint64_t done = 0; done < size; done += INT_MAX)
        broadcast(data + done, (int)MIN(size - done, INT_MAX), root);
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
    broadcast(&code, sizeof code, reporter);

    const char *text = mine ? mine->message : "a step failed without a message";
    g_autoptr(GBytes) sent = g_bytes_new(text, strlen(text) + 1);
    g_autoptr(GBytes) received = world_broadcast_from(reporter, sent);
    g_clear_error(error);
    g_set_error_literal(error, DDLB_ERROR, code, g_bytes_get_data(received, NULL));
}

bool world_agree(bool ok, GError **error)
{
    int64_t failures = reduce(!ok, MPI_SUM);
    if (failures == 0)
        return true;
    int reporter = (int)reduce(ok ? INT_MAX : world_rank(), MPI_MIN);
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

/* Also for parts that together outgrow MPI's int offsets. */
static void gather_one_by_one(const void *data, int size, char *all, const int *sizes)
{
    if (!sizes) {
        MPI_Send(data, size, MPI_BYTE, 0, TAG_WORLD, comm);
        return;
    }
    if (size)
        memcpy(all, data, (size_t)size);
    for (int rank = 1; rank < world_size(); rank++) {
        all += sizes[rank - 1];
        MPI_Recv(all, sizes[rank], MPI_BYTE, rank, TAG_WORLD, comm, MPI_STATUS_IGNORE);
    }
}

static void gather_at_once(const void *data, int size, char *all, const int *sizes)
{
    g_autofree int *offsets = sizes ? g_new0(int, (size_t)world_size()) : NULL;
    for (int rank = 1; sizes && rank < world_size(); rank++)
        offsets[rank] = offsets[rank - 1] + sizes[rank - 1];
    MPI_Gatherv(data, size, MPI_BYTE, all, sizes, offsets, MPI_BYTE, 0, comm);
}

GPtrArray *world_gather(GBytes *bytes)
{
    size_t length = 0;
    const void *data = g_bytes_get_data(bytes, &length);
    g_assert(length <= INT_MAX);
    int size = (int)length;
    size_t total = (size_t)reduce(size, MPI_SUM);

    int ranks = world_size();
    g_autofree int *sizes = world_rank() == 0 ? g_new0(int, (size_t)ranks) : NULL;
    gather(&size, sizeof size, sizes);
    char *all = sizes ? g_malloc(total + 1) : NULL;
    (total > INT_MAX || keeps_to_star ? gather_one_by_one : gather_at_once)(data, size, all, sizes);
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
    MPI_Gather(values, count, MPI_INT64_T, table, 1, column, 0, comm);
    MPI_Type_free(&column);
    MPI_Type_free(&strided);
}

static void number_hosts(const GPtrArray *hosts, int *nodes)
{
    g_autoptr(GHashTable) first_on_host = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    for (guint rank = 0; rank < hosts->len; rank++) {
        const int *first = g_hash_table_lookup(first_on_host, hosts->pdata[rank]);
        nodes[rank] = first ? *first : (int)g_hash_table_size(first_on_host);
        if (!first)
            g_hash_table_insert(first_on_host, hosts->pdata[rank], &nodes[rank]);
    }
}

static const char *const name_variables[] = {"DDLB_NODE_NAME", "SLURMD_NODENAME"};
static size_t first_name_variable;

const char *world_node_name(void)
{
    for (size_t i = first_name_variable; i < G_N_ELEMENTS(name_variables); i++)
        if (g_getenv(name_variables[i]) && *g_getenv(name_variables[i]))
            return g_getenv(name_variables[i]);
    return g_get_host_name();
}

static bool is_name_on_two_hosts(void)
{
    g_autoptr(GBytes) own = g_bytes_new(world_node_name(), strlen(world_node_name()));
    g_autoptr(GPtrArray) names = world_gather(own);
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    bool is_shared = false;
    for (guint rank = 0; names && rank < names->len; rank++) {
        const int *node = g_hash_table_lookup(nodes, names->pdata[rank]);
        is_shared |= node && *node != nodes_by_rank[rank];
        g_hash_table_insert(nodes, names->pdata[rank], &nodes_by_rank[rank]);
    }
    return world_any(is_shared);
}

const int *world_nodes(void)
{
    if (nodes_by_rank)
        return nodes_by_rank;
    const char *name = g_get_host_name();
    g_autoptr(GBytes) host = g_bytes_new_static(name, strlen(name));
    g_autoptr(GPtrArray) hosts = world_gather(host);
    int ranks = world_size();
    int own = world_rank();
    nodes_by_rank = g_new0(int, (size_t)ranks);
    if (hosts)
        number_hosts(hosts, nodes_by_rank);
    broadcast(nodes_by_rank, ranks * (int)sizeof(int), 0);
    own_placement.node = nodes_by_rank[own];
    for (int rank = 0; rank < ranks; rank++) {
        own_placement.nodes = MAX(own_placement.nodes, nodes_by_rank[rank] + 1);
        own_placement.local_size += nodes_by_rank[rank] == own_placement.node;
        own_placement.local_rank += nodes_by_rank[rank] == own_placement.node && rank < own;
    }
    while (own_placement.nodes > 1 && first_name_variable < G_N_ELEMENTS(name_variables) &&
           is_name_on_two_hosts())
        first_name_variable++;
    return nodes_by_rank;
}

Placement world_placement(void)
{
    world_nodes();
    return own_placement;
}

GArray *world_gather_items(const void *item, size_t size)
{
    GArray *items = g_array_new(FALSE, FALSE, (guint)size);
    g_array_set_size(items, world_rank() == 0 ? (guint)world_size() : 0);
    gather(item, (int)size, items->data);
    return items;
}

/* Making a communicator would involve other hosts, so the host's first rank passes them on. */
GArray *world_gather_on_host(const void *item, size_t size)
{
    Placement own = world_placement();
    GArray *items = g_array_append_vals(g_array_new(FALSE, FALSE, (guint)size), item, 1);
    g_array_set_size(items, (guint)own.local_size);
    int bytes = own.local_size * (int)size;
    int first = 0;
    while (nodes_by_rank[first] != own.node)
        first++;
    if (own.local_rank > 0)
        MPI_Sendrecv(item, (int)size, MPI_BYTE, first, TAG_WORLD, items->data, bytes, MPI_BYTE,
                     first, TAG_WORLD, comm, MPI_STATUS_IGNORE);
    for (int pass = 0; own.local_rank == 0 && pass < 2; pass++)
        for (int rank = first + 1, local = 1; local < own.local_size; rank++) {
            if (nodes_by_rank[rank] != own.node)
                continue;
            if (pass == 0)
                MPI_Recv(items->data + (size_t)local * size, (int)size, MPI_BYTE, rank, TAG_WORLD,
                         comm, MPI_STATUS_IGNORE);
            else
                MPI_Send(items->data, bytes, MPI_BYTE, rank, TAG_WORLD, comm);
            local++;
        }
    return items;
}

GPtrArray *world_gather_within(GBytes *bytes, double seconds)
{
    if (world_rank() != 0) {
        MPI_Send(g_bytes_get_data(bytes, NULL), (int)g_bytes_get_size(bytes), MPI_BYTE, 0,
                 TAG_REPORT, comm);
        return NULL;
    }
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(parts, g_bytes_ref(bytes));
    g_ptr_array_set_size(parts, world_size());
    int64_t start = clock_now();
    for (int heard = 1; heard < world_size() && clock_seconds_since(start) < seconds;) {
        int has_come = 0;
        int size = 0;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_REPORT, comm, &has_come, &status);
        if (!has_come)
            continue;
        MPI_Get_count(&status, MPI_BYTE, &size);
        void *data = g_malloc((size_t)size);
        MPI_Recv(data, size, MPI_BYTE, status.MPI_SOURCE, TAG_REPORT, comm, MPI_STATUS_IGNORE);
        parts->pdata[status.MPI_SOURCE] = g_bytes_new_take(data, (size_t)size);
        heard++;
    }
    return parts;
}

bool world_alarm_rings(void)
{
    int rings = 0;
    for (int tries = 0; !rings && tries < 2; tries++) /* the first may only make progress */
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, comm, &rings, MPI_STATUS_IGNORE);
    return rings;
}

void world_raise_alarm(void)
{
    /* Where all fail at once, few must send. */
    g_usleep((gulong)(ALARM_STAGGER_US * world_rank() / world_size()));
    if (alarms_sent || world_alarm_rings())
        return;
    alarms_sent = g_array_new(FALSE, FALSE, sizeof(MPI_Request));
    g_array_set_size(alarms_sent, (guint)world_size());
    for (int rank = 0; rank < world_size(); rank++)
        MPI_Isend(NULL, 0, MPI_BYTE, rank, TAG_ALARM, comm,
                  &g_array_index(alarms_sent, MPI_Request, rank));
}

void world_clear_alarms(void)
{
    for (int64_t left = reduce(alarms_sent != NULL, MPI_SUM); left > 0; left--)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_ALARM, comm, MPI_STATUS_IGNORE);
    for (guint i = 0; alarms_sent && i < alarms_sent->len; i++)
        MPI_Wait(&g_array_index(alarms_sent, MPI_Request, i), MPI_STATUS_IGNORE);
    g_clear_pointer(&alarms_sent, g_array_unref);
    world_barrier();
}

#include "runner/machine/witness.h"

#include "runner/drivers/children.h"
#include "runner/drivers/clock.h"
#include "runner/drivers/world.h"
#include "runner/machine/cpu_usage.h"

#include <math.h>

/* On a large host these readings take milliseconds, so short measurements share them. */
#define CORES_READ_EVERY_US 20000
#define GPU_READ_EVERY_US 40000
#define FRESH_SECONDS 0.001

/* What each rank tells rank 0, once. */
typedef struct {
    char host[256];
    char gpu[128];
    CpuSet cpus;
} Seat;

/* And after each measurement. */
typedef struct {
    CpuSpan span;
    int gpu_processes; /* of others; negative if unknown */
    bool is_whole;
} FleetRow;

typedef struct {
    const char *name;
    int cores;
    GArray *ranks;   /* guint, ascending */
    GArray *history; /* CpuSample */
} WatchedHost;

#define FIRST_PID_NAMESPACE "pid:[4026531836]"

struct Witness {
    bool is_contained;
    const char *root;
    const Nvml *nvml;
    bool reads_cores; /* the host's first rank does */
    CpuSet cores;     /* of all the host's ranks */
    int ranks_on_gpu;
    int64_t cores_read, gpu_read;
    FleetRow row;
    GPtrArray *hosts; /* WatchedHost, on rank 0 */
};

static void host_free(gpointer data)
{
    WatchedHost *host = data;
    g_array_unref(host->ranks);
    g_array_unref(host->history);
    g_free(host);
}

/* Replaces each Seat's `cpus` by its host's, and lists the hosts. */
static void unite_hosts(GArray *seats, GPtrArray *hosts)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint rank = 0; rank < seats->len; rank++) {
        Seat *seat = &g_array_index(seats, Seat, rank);
        WatchedHost *host = g_hash_table_lookup(by_name, seat->host);
        if (!host) {
            host = g_new(WatchedHost, 1);
            *host =
                (WatchedHost){text_intern(seat->host), 0, g_array_new(FALSE, FALSE, sizeof(guint)),
                              g_array_new(FALSE, FALSE, sizeof(CpuSample))};
            g_hash_table_insert(by_name, seat->host, host);
            g_ptr_array_add(hosts, host);
        }
        g_array_append_val(host->ranks, rank);
        CpuSet *cores = &g_array_index(seats, Seat, g_array_index(host->ranks, guint, 0)).cpus;
        cpu_set_unite(cores, &seat->cpus);
        host->cores = cpu_set_count(cores);
    }
}

Witness *witness_new(const char *root, const Nvml *nvml, const char *gpu_uuid)
{
    Witness *witness = g_new0(Witness, 1);
    witness->root = root;
    witness->nvml = nvml;
    /* Newer drivers list no process of another PID namespace, so there a zero proves nothing. */
    g_autofree char *path = g_strconcat(root, "/proc/self/ns/pid", NULL);
    g_autofree char *namespace = g_file_read_link(path, NULL);
    witness->is_contained = namespace && !g_str_equal(namespace, FIRST_PID_NAMESPACE);
    witness->hosts = g_ptr_array_new_with_free_func(host_free);
    Seat own = {.cpus = affinity_read(root)};
    g_strlcpy(own.host, world_node_name(), sizeof own.host);
    g_strlcpy(own.gpu, gpu_uuid ? gpu_uuid : "", sizeof own.gpu);

    g_autoptr(GArray) neighbours = world_gather_on_host(&own, sizeof own);
    for (guint i = 0; i < neighbours->len; i++) {
        const Seat *seat = &g_array_index(neighbours, Seat, i);
        cpu_set_unite(&witness->cores, &seat->cpus);
        witness->ranks_on_gpu += g_str_equal(seat->gpu, own.gpu);
    }
    witness->reads_cores = world_placement().local_rank == 0;
    g_autoptr(GArray) seats = world_gather_items(&own, sizeof own);
    unite_hosts(seats, witness->hosts);
    witness->row.gpu_processes = -1;
    return witness;
}

void witness_free(Witness *witness)
{
    g_ptr_array_unref(witness->hosts);
    g_free(witness);
}

static bool is_due(int64_t *last, int64_t interval)
{
    int64_t now = g_get_monotonic_time();
    bool due = now - *last >= interval;
    *last = due ? now : *last;
    return due;
}

static CpuSample take_sample(Witness *witness)
{
    bool reads_cores = witness->reads_cores && is_due(&witness->cores_read, CORES_READ_EVERY_US);
    return cpu_sample_take(witness->root, reads_cores ? &witness->cores : NULL);
}

void witness_start(Witness *witness)
{
    CpuSpan *span = &witness->row.span;
    bool is_fresh = (double)clock_now() / 1e9 - span->end.now < FRESH_SECONDS;
    span->start = is_fresh ? span->end : take_sample(witness);
}

void witness_end(Witness *witness)
{
    FleetRow *row = &witness->row;
    row->span.end = take_sample(witness);
    row->is_whole = true;
    if (witness->nvml && is_due(&witness->gpu_read, GPU_READ_EVERY_US)) {
        int count = nvml_count_processes(witness->nvml);
        int own = witness->ranks_on_gpu * (1 + (int)children_running()->len);
        row->gpu_processes = count < 0 ? count : MAX(count - own, 0);
        if (row->gpu_processes == 0 && witness->is_contained)
            row->gpu_processes = -1;
    }
}

static void add_event(GArray *facts, const char *host, const char *name, const char *text)
{
    Fact fact = fact_new(FACT_EVENT, name, text);
    fact.host = host;
    g_array_append_val(facts, fact);
}

/* The host on which others took most. */
typedef struct {
    double amount; /* negative while none is known */
    const char *host;
} Worst;

static void add_worst(GArray *facts, const char *name, const char *format, Worst worst)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (worst.amount >= 0)
        add_event(facts, worst.host, name,
                  g_ascii_formatd(text, sizeof text, format, worst.amount));
}

static void judge_host(WatchedHost *host, const GArray *rows, Worst *cpu, Worst *gpu, GArray *facts)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(CpuSpan));
    int processes = -1;
    for (guint i = 0; i < host->ranks->len; i++) {
        const FleetRow *row = &g_array_index(rows, FleetRow, g_array_index(host->ranks, guint, i));
        if (!row->is_whole)
            return;
        g_array_append_val(spans, row->span);
        processes = MAX(processes, row->gpu_processes);
    }
    CpuLoss loss = cpu_loss_of(spans, host->cores, host->history);
    if (loss.share > cpu->amount && !isnan(g_array_index(spans, CpuSpan, 0).end.waited))
        *cpu = (Worst){loss.share, host->name};
    if (processes > gpu->amount)
        *gpu = (Worst){processes, host->name};
    if (loss.worst_share > DISTURBING_SHARE)
        add_event(facts, host->name, FACT_DISTURBED, "cpu");
    if (processes > 0)
        add_event(facts, host->name, FACT_DISTURBED, "gpu");
}

void witness_report(Witness *witness, GArray *facts)
{
    g_autoptr(GArray) rows = world_gather_items(&witness->row, sizeof(FleetRow));
    witness->row.is_whole = false;
    Worst cpu = {-1, NULL};
    Worst gpu = {-1, NULL};
    for (guint i = 0; i < witness->hosts->len; i++)
        judge_host(witness->hosts->pdata[i], rows, &cpu, &gpu, facts);
    add_worst(facts, FACT_OTHERS_CPU, "%.2f", cpu);
    add_worst(facts, FACT_OTHERS_GPU, "%.0f", gpu);
}

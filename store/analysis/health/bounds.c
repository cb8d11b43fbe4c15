#include "store/analysis/health/bounds.h"

#include "store/analysis/links.h"
#include "store/workload/gpus.h"

#include <math.h>

#define GPUS_OF_A_BOARD 8

/* Shares of an adapter's rate: what is payload, and below which a job is short. Rings of many hosts
 * reach less. */
#define PAYLOAD 0.92
#define LEAST_SHARE 0.5
#define LEAST_SHARE_OF_MANY 0.3
#define MANY_HOSTS 16

/* Of what sound GPUs of a host reach. */
#define LEAST_SHARE_INSIDE 0.78

bool run_observed(const Run *run, const char *fact, const char *text)
{
    g_autoptr(GPtrArray) texts = run_fact_texts(run, FACT_OBSERVED, fact);
    return text ? g_ptr_array_find(texts, intern(text), NULL) : texts->len > 0;
}

static double count_texts(const Run *run, const char *fact)
{
    g_autoptr(GPtrArray) texts = run_fact_texts(run, FACT_OBSERVED, fact);
    return texts->len;
}

static double count_adapters(const Run *run)
{
    g_autoptr(GPtrArray) lists = run_fact_texts(run, FACT_OBSERVED, "network_adapters");
    guint most = 0;
    for (guint i = 0; i < lists->len && !run_observed(run, "network", "Socket"); i++) {
        g_auto(GStrv) names = g_strsplit(lists->pdata[i], " ", -1);
        most = MAX(most, g_strv_length(names));
    }
    return most;
}

/* Of all the ports that are active, a job on sockets could have used any. */
static HostAdapters active_ports(const Run *run)
{
    g_autoptr(GPtrArray) ports = run_fact_texts(run, FACT_OBSERVED, "ib_port");
    HostAdapters adapters = {0, INFINITY};
    for (guint i = 0; i < ports->len; i++) {
        static GRegex *rate;
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(regex_once(&rate, "(?i)\\bactive\\b.*?([\\d.]+) Gb"), ports->pdata[i], 0,
                           &match))
            continue;
        g_autofree char *gigabits = g_match_info_fetch(match, 1);
        adapters = (HostAdapters){adapters.count + 1,
                                  fmin(adapters.gigabits, g_ascii_strtod(gigabits, NULL))};
    }
    return adapters;
}

static HostAdapters observed_adapters(const Run *run, double host_ranks)
{
    double count = count_adapters(run);
    double share = run_least_value(run, "link_rate_gbs") * 8;
    double gigabits = run_least_value(run, "nccl_adapter_mbits") / 1000;
    if (count > 0 && (share > 0 || gigabits > 0))
        return (HostAdapters){count, share > 0 ? share * fmax(host_ranks / count, 1) : gigabits};
    return run_observed(run, "network", "Socket") ? active_ports(run) : (HostAdapters){0};
}

static bool is_all_reduce(const CaseKey *key)
{
    return g_str_equal(key->primitive, "all_reduce");
}

static Bounds inside_host(const GpuModel *gpu, const CaseKey *key, double ranks, double reached)
{
    Bounds bounds = {NAN, NAN, NAN, .host_gbs = NAN, .leaving = NAN};
    if (!gpu || gpu->wiring == WIRING_OPEN || ranks < gpu->least_ranks)
        return bounds;
    /* Fewer GPUs keep fewer links busy. */
    double share = gpu->wiring == WIRING_ONE_EACH ? fmin((ranks - 1) / (GPUS_OF_A_BOARD - 1), 1)
                   : ranks >= GPUS_OF_A_BOARD     ? 1
                   : ranks > 2                    ? 0.86
                                                  : 0.68;
    bool sums = gpu->nvls_gbs > 0 && is_all_reduce(key);
    double links =
        gpu->link_gbs * (gpu->wiring == WIRING_ONE_EACH ? fmax(ranks, GPUS_OF_A_BOARD) - 1 : 1);
    bounds.link = gpu->link;
    bounds.least = LEAST_SHARE_INSIDE * share * gpu->ring_gbs;
    bounds.expected =
        sums && ranks >= GPUS_OF_A_BOARD && reached > (gpu->ring_gbs + gpu->nvls_gbs) / 2
            ? gpu->nvls_gbs
            : share * gpu->ring_gbs;
    bounds.limit = links * (sums ? fmax(2 * (ranks - 1) / (ranks + 1), 1) : 1);
    return bounds;
}

/* Bus bandwidth counts what passes between ranks, and less than that need pass between hosts. */
static double least_leaving(const CaseKey *key, bool switches_sum)
{
    double ranks = (double)key->ranks;
    double nodes = (double)key->nodes;
    double share = (nodes - 1) / nodes / ((ranks - 1) / ranks);
    return switches_sum && is_all_reduce(key) ? fmin(share, ranks / (2 * (ranks - 1))) : share;
}

static Bounds between_hosts(const Run *run, const CaseKey *key, HostAdapters stated, double reached)
{
    double host_ranks = (double)key->ranks / (double)key->nodes;
    HostAdapters observed = observed_adapters(run, host_ranks);
    HostAdapters adapters = observed.count > 0 ? observed : stated;
    double all = adapters.count > 0 ? adapters.count * adapters.gigabits / 8 : NAN;
    double own = fmin(host_ranks / fmin(adapters.count, GPUS_OF_A_BOARD), 1) * all;
    bool may_sum =
        !run_observed(run, "collnet", "off") && reached * least_leaving(key, false) > all;
    g_autofree char *name = g_strdup_printf("%g x %g Gbit/s", adapters.count, adapters.gigabits);
    Bounds bounds = {
        .expected = PAYLOAD * own,
        .least = (key->nodes > MANY_HOSTS ? LEAST_SHARE_OF_MANY : LEAST_SHARE) * own,
        .leaving = least_leaving(key, may_sum || run_observed(run, "collnet", "on")),
        .link = adapters.count > 0 ? intern(name) : NULL,
        .host_gbs = own,
        .crosses = true,
        .presumes_sums = may_sum && is_all_reduce(key) && !run_observed(run, "collnet", "on"),
        .overrules = observed.count > 0 && stated.count > 0 &&
                     fabs(log(stated.count * stated.gigabits / 8 / all)) > log(1.05),
    };
    bounds.limit = all / bounds.leaving;
    return bounds;
}

Bounds bounds_of(const Run *run, const CaseKey *key, HostAdapters stated, double reached)
{
    const GpuModel *gpu = gpu_model_of(run);
    bool has_rack = gpu && gpu->wiring == WIRING_RACK && !run_observed(run, "mnnvl", "off");
    Bounds whole = inside_host(gpu, key, (double)key->ranks, reached);
    if (key->nodes == 1 || (has_rack && run_observed(run, "nccl_nodes", "1")))
        return whole;
    Bounds bounds = between_hosts(run, key, stated, reached);
    /* No adapters reach what NVLink between hosts does. */
    if (has_rack && reached >= whole.least && !(reached <= bounds.limit))
        return whole;
    if (has_rack)
        bounds.limit = whole.limit;
    double host_ranks = (double)key->ranks / (double)key->nodes;
    Bounds inside = inside_host(gpu, key, host_ranks, 0);
    if (host_ranks > 1 && inside.expected < bounds.expected) {
        bounds.least *= inside.expected / bounds.expected;
        bounds.expected = inside.expected;
        bounds.link = inside.link;
    }
    bounds.is_capped = host_ranks > 1 && !gpu && run_observed(run, "gpu", NULL);
    return bounds;
}

GPtrArray *shortfall_causes(const Run *run, const CaseKey *key, const Bounds *bounds)
{
    double host_ranks = (double)key->ranks / (double)key->nodes;
    bool on_sockets = bounds->crosses && run_observed(run, "network", "Socket");
    bool on_adapters = bounds->crosses && !on_sockets;
    double used = count_texts(run, "nccl_adapter_used");
    const GpuModel *gpu = gpu_model_of(run);
    const struct {
        const char *name;
        bool is_seen;
    } causes[] = {
        {"tcp_beside_infiniband", on_sockets},
        {"gdr_off", on_adapters && run_observed(run, "gdr", "off")},
        {"adapters_unused",
         on_adapters && used > 0 && 2 * used <= fmin(count_adapters(run), host_ranks)},
        {"nvlink_unused", gpu && run_observed(run, "nccl_transport", "SHM") &&
                              !run_observed(run, "nccl_transport", "P2P")},
        {"nvls_unused",
         !bounds->crosses && gpu && gpu->nvls_gbs > 0 && is_all_reduce(key) &&
             key->ranks >= GPUS_OF_A_BOARD &&
             (run_observed(run, "nvls", "off") || run_observed(run, "nvls", "failed"))},
        {"link_down", false},
        {"link_slow", false},
        {"acs_on", false},
    };
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        g_autoptr(GPtrArray) warnings = run_fact_texts(run, FACT_WARNING, causes[i].name);
        if (causes[i].is_seen || warnings->len)
            g_ptr_array_add(names, (gpointer)intern(causes[i].name));
    }
    return names;
}

#include "store/analysis/links.h"

#include "store/workload/metrics.h"
#include "store/workload/primitives.h"

#include <math.h>

/* Below this, latency holds a transfer back more than the links do. */
#define LARGE_MESSAGE_BYTES (16 << 20)

double run_least_value(const Run *run, const char *fact)
{
    g_autoptr(GPtrArray) texts = run_fact_texts(run, FACT_OBSERVED, fact);
    double least = NAN;
    for (guint i = 0; i < texts->len; i++) {
        double rate = g_ascii_strtod(texts->pdata[i], NULL);
        if (isfinite(rate) && rate > 0)
            least = fmin(least, rate);
    }
    return least;
}

static bool is_on(const Run *run, const char *fact)
{
    g_autoptr(GPtrArray) texts = run_fact_texts(run, FACT_OBSERVED, fact);
    return g_ptr_array_find_with_equal_func(texts, "on", g_str_equal, NULL);
}

/* Hosts that NVLink joins are one. */
static double linked_nodes(const Run *run, const CaseKey *key)
{
    return is_on(run, "mnnvl") ? fmin(run_least_value(run, "nccl_nodes"), (double)key->nodes)
                               : (double)key->nodes;
}

double links_limit_gbs(const Run *run, const CaseKey *key)
{
    const PrimitiveSpec *spec = primitive_collective(key->primitive);
    if (!spec || key->nodes < 1 || key->ranks < MAX(2, key->nodes))
        return NAN;
    double ranks = (double)key->ranks;
    double host_ranks = ranks / linked_nodes(run, key);
    bool uses_nvlink = host_ranks > 1 && g_strcmp0(key->device, "cuda") == 0;
    double inside = uses_nvlink ? run_least_value(run, "nvlink_rate_gbs") : NAN;
    if (linked_nodes(run, key) == 1)
        return inside;

    /* A ring can spread over all of a host's links. In the other two, each rank sends its own
     * remote data over its own link. */
    double link = run_least_value(run, "link_rate_gbs");
    double between = spec->reach == REACH_NEIGHBOUR  ? link
                     : spec->reach == REACH_EVERYONE ? link * (ranks - 1) / (ranks - host_ranks)
                                                     : link * host_ranks;
    return inside < between ? inside : between;
}

bool links_can_be_exceeded(const Run *run, const CaseKey *key)
{
    const PrimitiveSpec *spec = primitive_collective(key->primitive);
    return spec && spec->has_shortcuts &&
           (linked_nodes(run, key) == 2 || is_on(run, "nvls") || is_on(run, "collnet"));
}

const CaseResult *links_largest_case(const Group *family)
{
    const CaseResult *largest = NULL;
    for (guint i = 0; i < family->cases->len; i++) {
        const CaseResult *result = group_case(family, i);
        if (result->candidate.time_us > 0 && side_newest(&result->candidate) &&
            metric_bytes(&result->key) >=
                (largest ? metric_bytes(&largest->key) : LARGE_MESSAGE_BYTES))
            largest = result;
    }
    return largest;
}

/* The launch's key has the parts that --ignore took from the case's. */
double links_share(const CaseSide *side)
{
    const Launch *launch = side_newest(side);
    if (!launch)
        return NAN;
    const CaseKey *key = &launch->run_case->key;
    return metric_busbw_gbs(key, side->time_us) / links_limit_gbs(launch->run, key);
}

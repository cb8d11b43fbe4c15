#include "store/present/rate.h"

#include "store/workload/metrics.h"

const Rate *rate_for(const CaseKey *key)
{
    static const Rate rates[] = {
        {"TFLOP/s on each device", "TFLOP/s", metric_tflops},
        {"Bus bandwidth, GB/s", "GB/s", metric_busbw_gbs},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        if (rates[i].of(key, 1) > 0)
            return &rates[i];
    return NULL;
}

static double rate_of(const CaseResult *result)
{
    const Rate *rate = result ? rate_for(&result->key) : NULL;
    return rate ? rate->of(&result->key, result->candidate.time_us) : 0;
}

const CaseResult *group_peak(const Group *group)
{
    const CaseResult *best = NULL;
    for (guint i = 0; i < group->cases->len; i++)
        if (rate_of(group_case(group, i)) > rate_of(best))
            best = group_case(group, i);
    return best;
}

static bool multiplies(const CaseResult *result)
{
    return result && metric_tflops(&result->key, 1) > 0;
}

static int by_peak(const void *first, const void *second)
{
    const CaseResult *a = group_peak(*(Group *const *)first);
    const CaseResult *b = group_peak(*(Group *const *)second);
    if (multiplies(a) != multiplies(b))
        return multiplies(b) - multiplies(a);
    return (rate_of(a) < rate_of(b)) - (rate_of(a) > rate_of(b));
}

void groups_sort_by_peak(GPtrArray *groups)
{
    g_ptr_array_sort(groups, by_peak);
}

static int decimals_for(double value)
{
    return value >= 100 ? 0 : value >= 10 ? 1 : value >= 0.1 ? 2 : 4;
}

char *bandwidths_describe(const CaseResult *result)
{
    Bandwidth before = metric_bandwidth(&result->key, result->baseline.time_us);
    Bandwidth after = metric_bandwidth(&result->key, result->candidate.time_us);
    if (!(before.value > 0 && after.value > 0))
        return g_strdup("");
    return g_strdup_printf("%.*f -> %.*f %s", decimals_for(before.value), before.value,
                           decimals_for(after.value), after.value, after.unit);
}

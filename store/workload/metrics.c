#include "store/workload/metrics.h"

#include "store/workload/dtypes.h"
#include "store/workload/impl_name.h"
#include "store/workload/primitives.h"

#include <math.h>

static double known(int64_t number)
{
    return number == NO_VALUE ? NAN : (double)number;
}

static double rank_count(const CaseKey *key)
{
    return key->ranks > 0 ? (double)key->ranks : NAN;
}

static GemmRows rows_of(const CaseKey *key)
{
    return primitive_has_orders(key->primitive) ? impl_rows(key->impl) : ROWS_OWN;
}

static bool multiplies(const CaseKey *key)
{
    return primitive_multiplies(key->primitive) && impl_role(key->impl) != ROLE_TRANSFER;
}

double metric_flops(const CaseKey *key)
{
    if (!multiplies(key) || (rows_of(key) == ROWS_UNKNOWN && key->ranks != 1))
        return NAN;
    double share = rows_of(key) == ROWS_OWN ? 1 / rank_count(key) : 1;
    return 2 * known(key->m) * known(key->n) * known(key->k) * share;
}

double metric_bytes(const CaseKey *key)
{
    if (key->bytes != NO_VALUE || impl_role(key->impl) != ROLE_TRANSFER)
        return known(key->bytes);
    if (rows_of(key) == ROWS_ALL)
        return known(key->m) * known(key->k) * known(dtype_bytes(key->dtype));
    return known(key->m) * known(key->n) * known(dtype_product_bytes(key->dtype));
}

double metric_tflops(const CaseKey *key, double time_us)
{
    return time_us > 0 ? metric_flops(key) / time_us / 1e6 : NAN;
}

static double bus_factor(const CaseKey *key)
{
    const PrimitiveSpec *spec = primitive_collective(key->primitive);
    double ranks = rank_count(key);
    return !spec ? NAN : spec->passes > 0 ? spec->passes * (ranks - 1) / ranks : 1;
}

static double size_over_time_gbs(const CaseKey *key, double time_us)
{
    return time_us > 0 ? metric_bytes(key) / time_us / 1e3 : NAN;
}

double metric_algbw_gbs(const CaseKey *key, double time_us)
{
    const PrimitiveSpec *spec = primitive_collective(key->primitive);
    return size_over_time_gbs(key, time_us) * (spec && spec->algbw_is_busbw ? bus_factor(key) : 1);
}

double metric_busbw_gbs(const CaseKey *key, double time_us)
{
    return size_over_time_gbs(key, time_us) * bus_factor(key);
}

Ideal metric_ideal(const CaseKey *key)
{
    if (multiplies(key) && rows_of(key) != ROWS_UNKNOWN)
        return rows_of(key) == ROWS_OWN ? IDEAL_DIVIDED_TIME : IDEAL_SAME_TIME;
    return primitive_collective(key->primitive) && !isnan(metric_bytes(key)) ? IDEAL_SAME_BANDWIDTH
                                                                             : IDEAL_UNKNOWN;
}

double metric_rounding_us(const CaseKey *key, double time_us)
{
    const double half_a_hundredth = 0.005;
    /* These print MB/s, which is bytes over microseconds. */
    if (impl_is(key->impl, "osu") &&
        (impl_has_option(key->impl, "bw") || impl_has_option(key->impl, "bibw")))
        return key->bytes > 0 ? time_us * half_a_hundredth * time_us / (double)key->bytes : 0;
    if (impl_is(key->impl, "osu"))
        return half_a_hundredth;
    if (!impl_is(key->impl, "nccl-tests"))
        return 0;
    /* Its column has seven characters, and beyond them two digits and an exponent. */
    return time_us < 1e2   ? half_a_hundredth
           : time_us < 1e4 ? 0.05
           : time_us < 1e7 ? 0.5
                           : 0.05 * pow(10, floor(log10(time_us)));
}

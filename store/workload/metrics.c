#include "store/workload/metrics.h"

#include "store/workload/dtypes.h"
#include "store/workload/impl_name.h"
#include "store/workload/primitives.h"
#include "store/workload/routing.h"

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
    if (primitive_has_experts(key->primitive))
        return 2 * routing_most_rows(key) * known(key->n) * known(key->k);
    double share = rows_of(key) == ROWS_OWN ? 1 / rank_count(key) : 1;
    return 2 * known(key->m) * known(key->n) * known(key->k) * share;
}

double metric_bytes(const CaseKey *key)
{
    if (key->bytes != NO_VALUE || impl_role(key->impl) != ROLE_TRANSFER)
        return known(key->bytes);
    double rows = primitive_has_experts(key->primitive) ? routing_most_rows(key) : known(key->m);
    if (rows_of(key) == ROWS_ALL || primitive_gemm(key->primitive) == GEMM_DISPATCHED)
        return rows * known(key->k) * known(dtype_bytes(key->dtype));
    return rows * known(key->n) * known(dtype_product_bytes(key->dtype));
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
    /* These times are not the transfer's: one is its launch, and the other includes dummy work. */
    bool is_other = (key->method && g_str_has_prefix(key->method, "cpu_launch")) ||
                    (impl_is(key->impl, "osu") && impl_has_option(key->impl, "nonblocking"));
    return time_us > 0 && !is_other ? metric_bytes(key) / time_us / 1e3 : NAN;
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

/* How many of the case's messages the benchmark's MB/s counts in its time; 0 if it prints none. */
static double messages_counted(const CaseKey *key)
{
    static const struct {
        const char *option;
        double messages;
        bool of_each_pair;
    } tests[] = {{"bw", 1, false},       {"bibw", 1, false},     {"mbw_mr", 1, true},
                 {"pingpong", 1, false}, {"pingping", 1, false}, {"sendrecv", 2, false},
                 {"exchange", 4, false}, {"uniband", 1, true},   {"biband", 1, true}};
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        if ((impl_is(key->impl, "osu") || impl_is(key->impl, "imb")) &&
            impl_has_option(key->impl, tests[i].option))
            return tests[i].messages * (tests[i].of_each_pair ? rank_count(key) / 2 : 1);
    return 0;
}

Bandwidth metric_bandwidth(const CaseKey *key, double time_us)
{
    if (messages_counted(key) > 0)
        return (Bandwidth){1e3 * messages_counted(key) * size_over_time_gbs(key, time_us), "MB/s"};
    bool is_quoted = key->bytes > 0 && !impl_is(key->impl, "osu") && !impl_is(key->impl, "imb") &&
                     metric_busbw_gbs(key, 1) > 0;
    return is_quoted ? (Bandwidth){metric_busbw_gbs(key, time_us), "GB/s"} : (Bandwidth){NAN, NULL};
}

bool metric_halves_an_exchange(const CaseKey *key)
{
    return impl_includes(key->impl, "osu;bibw") || impl_includes(key->impl, "imb;biband");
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
    if (impl_is(key->impl, "osu") && messages_counted(key) > 0)
        return key->bytes > 0 ? time_us * half_a_hundredth * time_us / (double)key->bytes : 0;
    if (impl_is(key->impl, "osu") || impl_is(key->impl, "imb") ||
        impl_is(key->impl, "ucc_perftest"))
        return half_a_hundredth;
    if (!impl_is(key->impl, "nccl-tests"))
        return 0;
    /* Its column has seven characters, and beyond them two digits and an exponent. */
    return time_us < 1e2   ? half_a_hundredth
           : time_us < 1e4 ? 0.05
           : time_us < 1e7 ? 0.5
                           : 0.05 * pow(10, floor(log10(time_us)));
}

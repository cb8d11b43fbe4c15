#include "store/model/metrics.h"

#include "store/model/statistics.h"

#include <math.h>

int64_t dtype_bytes(const char *dtype)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } types[] = {
        {"float8_e4m3", 1}, {"float16", 2}, {"bfloat16", 2},
        {"tf32", 4},        {"float32", 4}, {"float64", 8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_strcmp0(types[i].name, dtype) == 0)
            return types[i].bytes;
    return NO_VALUE;
}

double measurement_time_us(const Measurement *measurement)
{
    const Summary *summary = &measurement->summary;
    if (!measurement_is(measurement, STATUS_OK))
        return NAN;
    return isnan(summary->median_us) ? summary->mean_us : summary->median_us;
}

double run_case_time_us(const RunCase *run_case)
{
    g_autofree double *times = g_new(double, run_case->measurements->len + 1);
    size_t count = 0;
    for (guint i = 0; i < run_case->measurements->len; i++) {
        if (measurement_is(run_case_at(run_case, i), STATUS_INVALID))
            return NAN;
        times[count] = measurement_time_us(run_case_at(run_case, i));
        if (!isnan(times[count]))
            count++;
    }
    return median_of(times, count);
}

static double known(int64_t number)
{
    return number == NO_VALUE ? NAN : (double)number;
}

static double rank_count(const CaseKey *key)
{
    return key->ranks > 0 ? (double)key->ranks : NAN;
}

static bool primitive_is(const CaseKey *key, const char *name)
{
    return g_strcmp0(key->primitive, name) == 0;
}

/* Imported DDLB rows keep DDLB's spelling, so only the option's text can be relied on. */
static bool gathers_the_result(const CaseKey *key)
{
    return key->impl && (strstr(key->impl, "AG_after") || g_str_has_prefix(key->impl, "ddlb/jax"));
}

/* The part of the whole product that one device computes. */
static double device_share(const CaseKey *key)
{
    if (primitive_is(key, "tp_rowwise") || primitive_is(key, "tp_allreduce"))
        return 1 / rank_count(key);
    if (!primitive_is(key, "tp_columnwise"))
        return NAN;
    /* DDLB's CSV does not say whether its compute_only was sharded. */
    if (key->impl && g_str_has_prefix(key->impl, "ddlb/compute_only") &&
        !strstr(key->impl, "size="))
        return key->ranks == 1 ? 1 : NAN;
    bool sharded = gathers_the_result(key) || (key->impl && strstr(key->impl, "size=sharded"));
    return sharded ? 1 / rank_count(key) : 1;
}

double metric_tflops(const CaseKey *key, double time_us)
{
    if (!(time_us > 0) || impl_is(key->impl, "comm_only"))
        return NAN;
    return 2 * known(key->m) * known(key->n) * known(key->k) * device_share(key) / time_us / 1e6;
}

/* What nccl-tests calls the size. An FP8 GEMM's result is 16 bits wide. */
static double message_bytes(const CaseKey *key)
{
    if (key->bytes != NO_VALUE || !impl_is(key->impl, "comm_only"))
        return known(key->bytes);
    double width = known(dtype_bytes(key->dtype));
    if (primitive_is(key, "tp_columnwise") && !gathers_the_result(key))
        return known(key->m) * known(key->k) * width;
    return known(key->m) * known(key->n) * (width == 1 ? 2 : width);
}

static double bus_factor(const CaseKey *key)
{
    static const struct {
        const char *primitive;
        double passes; /* over the (n - 1) / n of the data that is remote; 0 for a factor of 1 */
    } patterns[] = {
        {"all_reduce", 2}, {"tp_allreduce", 2}, {"all_gather", 1},     {"tp_columnwise", 1},
        {"all_to_all", 1}, {"all_to_allv", 1},  {"reduce_scatter", 1}, {"tp_rowwise", 1},
        {"gather", 1},     {"scatter", 1},      {"hypercube", 1},      {"broadcast", 0},
        {"reduce", 0},     {"send_recv", 0},
    };
    double ranks = rank_count(key);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (primitive_is(key, patterns[i].primitive))
            return patterns[i].passes > 0 ? patterns[i].passes * (ranks - 1) / ranks : 1;
    return NAN;
}

static double size_over_time_gbs(const CaseKey *key, double time_us)
{
    return time_us > 0 ? message_bytes(key) / time_us / 1e3 : NAN;
}

double metric_algbw_gbs(const CaseKey *key, double time_us)
{
    /* nccl-tests applies the bus factor to this one pattern's algorithm bandwidth too. */
    if (primitive_is(key, "hypercube"))
        return metric_busbw_gbs(key, time_us);
    return size_over_time_gbs(key, time_us);
}

double metric_busbw_gbs(const CaseKey *key, double time_us)
{
    return size_over_time_gbs(key, time_us) * bus_factor(key);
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

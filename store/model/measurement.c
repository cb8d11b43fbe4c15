#include "store/model/measurement.h"

#include "store/base/secrets.h"
#include "store/base/statistics.h"
#include "store/base/text.h"

#include <inttypes.h>
#include <math.h>

#define NS_PER_US 1000.0

Measurement measurement_new(int64_t round, const char *status, const char *reason)
{
    return (Measurement){
        .round = round,
        .continuation = NO_VALUE,
        .status = intern(status),
        .reason = secrets_hide(text_intern(reason)),
        .iterations = NO_VALUE,
        .summary = {NAN, NAN, NAN, NAN, NAN, NAN, NAN},
        .sample_ranks = NO_VALUE,
    };
}

bool measurement_is(const Measurement *measurement, const char *status)
{
    return g_strcmp0(measurement->status, status) == 0;
}

bool measurement_is_cut_short(const Measurement *measurement)
{
    return measurement->reason && g_str_has_prefix(measurement->reason, REASON_CUT_SHORT);
}

bool measurement_has_samples(const Measurement *measurement)
{
    return measurement->sample_ranks != NO_VALUE;
}

size_t measurement_sample_columns(const Measurement *measurement)
{
    return (size_t)MAX(measurement->sample_ranks, 1);
}

size_t measurement_sample_count(const Measurement *measurement)
{
    if (!measurement_has_samples(measurement))
        return 0;
    return (size_t)measurement->iterations * measurement_sample_columns(measurement);
}

bool sample_shape_is_valid(int64_t iterations, int64_t sample_ranks)
{
    return iterations > 0 && sample_ranks >= 0 &&
           iterations <= MAX_SAMPLES_PER_MEASUREMENT / MAX(sample_ranks, 1);
}

static void *allocate_times(size_t count, size_t size, GError **error)
{
    void *times = g_try_malloc_n(count, size);
    if (!times)
        error_set(error, ERROR_SYSTEM, "not enough memory for %zu raw times", count);
    return times;
}

static double *slowest_rank_ns(const Measurement *measurement, const int64_t *samples,
                               GError **error)
{
    size_t iterations = (size_t)measurement->iterations;
    size_t columns = measurement_sample_columns(measurement);
    double *times = allocate_times(iterations, sizeof *times, error);
    for (size_t i = 0; times && i < iterations; i++) {
        int64_t slowest = 0;
        for (size_t rank = 0; rank < columns; rank++)
            slowest = MAX(slowest, samples[i * columns + rank]);
        times[i] = (double)slowest;
    }
    return times;
}

bool measurement_summarise(Measurement *measurement, const int64_t *samples, int64_t iterations,
                           int64_t sample_ranks, GError **error)
{
    if (!sample_shape_is_valid(iterations, sample_ranks))
        return error_false(error, ERROR_INPUT,
                           "a measurement holds 1 to %" PRId64 " times, not %" PRId64
                           " iterations on %" PRId64 " ranks",
                           MAX_SAMPLES_PER_MEASUREMENT, iterations, sample_ranks);
    measurement->statistic = intern("raw");
    measurement->rank_statistic = intern("max");
    measurement->iterations = iterations;
    measurement->sample_ranks = sample_ranks;

    g_autofree double *times = slowest_rank_ns(measurement, samples, error);
    if (!times)
        return false;
    size_t count = (size_t)iterations;
    sort_values(times, count);
    measurement->summary = (Summary){
        .median_us = quantile_of_sorted(times, count, 0.5) / NS_PER_US,
        .mean_us = mean_of(times, count) / NS_PER_US,
        .min_us = times[0] / NS_PER_US,
        .max_us = times[count - 1] / NS_PER_US,
        .std_us = sqrt(sum_of_squares(times, count) / (double)count) / NS_PER_US,
        .p10_us = quantile_of_sorted(times, count, 0.1) / NS_PER_US,
        .p90_us = quantile_of_sorted(times, count, 0.9) / NS_PER_US,
    };
    return true;
}

bool summaries_agree(const Summary *a, const Summary *b)
{
    const double pairs[][2] = {
        {a->median_us, b->median_us}, {a->mean_us, b->mean_us}, {a->min_us, b->min_us},
        {a->max_us, b->max_us},       {a->std_us, b->std_us},   {a->p10_us, b->p10_us},
        {a->p90_us, b->p90_us},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        bool both_unknown = isnan(pairs[i][0]) && isnan(pairs[i][1]);
        if (!both_unknown && !(fabs(pairs[i][0] - pairs[i][1]) <= 1e-9 * (1 + pairs[i][0])))
            return false;
    }
    return true;
}

int64_t *measurement_read_samples(const Measurement *measurement, GError **error)
{
    size_t count = measurement_sample_count(measurement);
    SampleSource *source = measurement->samples;
    g_assert(source && count);
    g_autofree int64_t *samples = allocate_times(count, sizeof *samples, error);
    if (!samples || !source->read(source, measurement->sample_position, count, samples, error))
        return NULL;
    return g_steal_pointer(&samples);
}

double *measurement_read_times(const Measurement *measurement, GError **error)
{
    g_autofree int64_t *samples = measurement_read_samples(measurement, error);
    double *times = samples ? slowest_rank_ns(measurement, samples, error) : NULL;
    for (int64_t i = 0; times && i < measurement->iterations; i++)
        times[i] /= NS_PER_US;
    return times;
}

double *measurement_read_rank_medians(const Measurement *measurement, GError **error)
{
    size_t iterations = (size_t)measurement->iterations;
    size_t ranks = (size_t)measurement->sample_ranks;
    g_autofree int64_t *samples = measurement_read_samples(measurement, error);
    g_autofree double *column = samples ? allocate_times(iterations, sizeof *column, error) : NULL;
    double *medians = column ? allocate_times(ranks, sizeof *medians, error) : NULL;
    for (size_t rank = 0; medians && rank < ranks; rank++) {
        for (size_t i = 0; i < iterations; i++)
            column[i] = (double)samples[i * ranks + rank] / NS_PER_US;
        medians[rank] = median_of(column, iterations);
    }
    return medians;
}

#include "store/base/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

void sort_values(double *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare_values);
}

double quantile_of_sorted(const double *values, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place;
    double weight = place - (double)below;
    if (weight == 0 || values[below] == values[below + 1])
        return values[below];
    return values[below] + weight * (values[below + 1] - values[below]);
}

double median_of(double *values, size_t count)
{
    sort_values(values, count);
    return quantile_of_sorted(values, count, 0.5);
}

double median_of_times(double *times, size_t count)
{
    double median = median_of(times, count);
    return count % 2 || count == 0 ? median : sqrt(times[count / 2 - 1] * times[count / 2]);
}

double robust_deviation(double *values, size_t count)
{
    const double normal_scale = 1.4826;
    double median = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    return normal_scale * median_of(values, count);
}

double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : NAN;
}

double sum_of_squares(const double *values, size_t count)
{
    double mean = mean_of(values, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (values[i] - mean) * (values[i] - mean);
    return count ? sum : NAN;
}

double variance_unbias(double variance, double freedom)
{
    return variance / pow(1 - 2 / (9 * freedom), 3);
}

GHashTable *values_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

GArray *values_under(GHashTable *table, const void *key)
{
    if (!g_hash_table_contains(table, key))
        g_hash_table_insert(table, (gpointer)key, values_new());
    return g_hash_table_lookup(table, key);
}

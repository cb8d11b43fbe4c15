/* Descriptive statistics, defined as NumPy defines them. Each gives NAN for no values. */
#pragma once

#include <glib.h>

void sort_values(double *values, size_t count);

/* Interpolates linearly between the two nearest of the ascending `values`. */
double quantile_of_sorted(const double *values, size_t count, double fraction);

/* Reorders `values`. */
double median_of(double *values, size_t count);

/* The same on a logarithmic scale, where 100 and 400 give 200. */
double median_of_times(double *times, size_t count);

/* The median absolute deviation, scaled to be a normal distribution's standard one. It overwrites
 * `values`. */
double robust_deviation(double *values, size_t count);

double mean_of(const double *values, size_t count);

/* The sum of squared distances from the mean: divide by n, or n - 1, for a variance. */
double sum_of_squares(const double *values, size_t count);

/* A variance from few values is mostly too small. Wilson and Hilferty's cube undoes that, so that
 * the median of several such is right. */
double variance_unbias(double variance, double freedom);

/* A growing list of real numbers. */
#define value_at(values, index) g_array_index(values, double, index)

static inline GArray *values_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(double));
}

static inline void values_add(GArray *values, double value)
{
    g_array_append_val(values, value);
}

static inline double *values_data(const GArray *values)
{
    return (double *)(void *)values->data;
}

/* Leaves the values in ascending order. NAN for none. */
static inline double values_median(GArray *values)
{
    return median_of(values_data(values), values->len);
}

/* A table from pointers to such lists, and the list under a key, which is made if it is new. */
GHashTable *values_table_new(void);
GArray *values_under(GHashTable *table, const void *key);

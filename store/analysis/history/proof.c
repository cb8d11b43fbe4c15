#include "store/analysis/history/proof.h"

#include "store/analysis/history/trend.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

#define LEAST_NIGHTS_FOR_CORRELATION 10
#define CORRELATION_MARGIN 1.15 /* too low an estimate costs more than too high a one */
#define MOST_CORRELATION 0.8
#define CLIPPED_DEVIATIONS 3.0

/* A night counts for at most this many times the change, so one spike neither hides nor makes it.
 */
#define MOST_STRAY 1.25

/* Where a night has been slow by accident before, two in a row will be at some point. */
#define LEAST_NIGHTS_AFTER_STRAYS 3

/* So many other sets of hosts are not all slow by chance. */
#define MANY_HOST_SETS 5

static double clipped_variance(const double *values, size_t count, size_t lag)
{
    g_autofree double *differences = g_new(double, count - lag);
    for (size_t i = lag; i < count; i++)
        differences[i - lag] = values[i] - values[i - lag];
    double most = CLIPPED_DEVIATIONS * robust_deviation(differences, count - lag);
    double squares = 0;
    for (size_t i = lag; i < count; i++)
        squares += pow(fmin(fabs(values[i] - values[i - lag]), most), 2);
    return squares / (double)(count - lag);
}

double nights_correlation(const double *values, size_t count)
{
    if (count < LEAST_NIGHTS_FOR_CORRELATION)
        return 0;
    double ratio = clipped_variance(values, count, 2) / clipped_variance(values, count, 1);
    return fmin(CORRELATION_MARGIN * fmax(ratio - 1, 0), MOST_CORRELATION);
}

/* How many independent nights would give as good a mean. */
static double independent_nights(double count, double correlation)
{
    double r = correlation;
    return count / ((1 + r) / (1 - r) - 2 * r * (1 - pow(r, count)) / (count * (1 - r) * (1 - r)));
}

static void clip(GArray *values, double low, double high)
{
    for (guint i = 0; i < values->len; i++)
        value_at(values, i) = CLAMP(value_at(values, i), low, high);
}

/* Student's test, with the plain deviation of the nights, in which a second speed counts. */
static double p_slower(GArray *before, GArray *after, NightSeries series, double size)
{
    double level = values_median(before);
    clip(before, level - size / 2, level + MOST_STRAY * size);
    clip(after, level - size / 2, level + MOST_STRAY * size);
    double old = independent_nights(before->len, series.correlation);
    double new = independent_nights(after->len, series.correlation);
    double freedom = (before->len + after->len - 2) / (1 + 2 * pow(series.correlation, 2));
    double squares = sum_of_squares(values_data(before), before->len) +
                     sum_of_squares(values_data(after), after->len);
    double variance = squares / (before->len * (1 - 1 / old) + after->len * (1 - 1 / new));
    double change =
        mean_of(values_data(after), after->len) - mean_of(values_data(before), before->len);
    double error = sqrt(fmax(variance, LEAST_NOISE * LEAST_NOISE) * (1 / old + 1 / new));
    return freedom >= 1 ? student_tail(change / error, freedom) : 1;
}

/* Each set of hosts' own level before the change. */
static GHashTable *pasts_of_hosts(const CaseHistory *entry, const double *values, size_t end)
{
    GHashTable *pasts = values_table_new();
    for (size_t i = end; i-- > 0;) {
        GArray *past = values_under(pasts, time_at(entry, i)->hosts);
        if (past->len < BRIEF_NIGHTS)
            values_add(past, values[i]);
    }
    return pasts;
}

static GArray *against_own_past(const CaseHistory *entry, const double *values, GHashTable *pasts,
                                size_t start, size_t end)
{
    GArray *changes = values_new();
    for (size_t i = start; i < end; i++) {
        GArray *past = g_hash_table_lookup(pasts, time_at(entry, i)->hosts);
        if (past)
            values_add(changes, values[i] - values_median(past));
    }
    return changes;
}

static GArray *stretch_of(const double *values, size_t start, size_t end)
{
    return g_array_append_vals(values_new(), &values[start], (guint)(end - start));
}

static bool has_strayed(GArray *values, double size)
{
    double level = values_median(values);
    return value_at(values, values->len - 1) - level > size / 4;
}

Proof proof_of_change(const CaseHistory *entry, NightSeries series, Stretches nights, double size,
                      double limit)
{
    size_t count = entry->times->len;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    for (size_t i = nights.after; i < count; i++)
        g_hash_table_add(hosts, (gpointer)time_at(entry, i)->hosts);
    g_autoptr(GHashTable) pasts = pasts_of_hosts(entry, series.values, nights.end);
    g_autoptr(GArray) after = against_own_past(entry, series.values, pasts, nights.after, count);
    bool has_past = after->len > 1 || after->len == count - nights.after;
    if (!has_past && g_hash_table_size(hosts) < MANY_HOST_SETS)
        return PROOF_NEW_HOSTS;
    bool has_moved = g_hash_table_size(pasts) > 1;
    if (has_past && has_moved && values_median(after) <= fmin(limit, size / 2))
        return PROOF_REFUTED;

    /* Hosts with a short past leave too little of it to show their noise. */
    g_autoptr(GArray) old = stretch_of(series.values, nights.start, nights.end);
    g_autoptr(GArray) new = stretch_of(series.values, nights.after, count);
    g_autoptr(GArray) before =
        against_own_past(entry, series.values, pasts, nights.start, nights.end);
    bool knows_hosts = has_past && has_moved && g_hash_table_size(pasts) <= nights.end / 3;
    bool may_be_luck = new->len < LEAST_NIGHTS_AFTER_STRAYS &&has_strayed(old, size);
    double p =
        knows_hosts ? p_slower(before, after, series, size) : p_slower(old, new, series, size);
    return p < series.chance / (double)count && !may_be_luck ? PROOF_FIRM
           : p < series.chance                               ? PROOF_WEAK
                                                             : PROOF_NONE;
}

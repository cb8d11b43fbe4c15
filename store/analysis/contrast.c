#include "store/analysis/contrast.h"

#include "store/analysis/launches/hosts.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

/* Noise is judged from this many cases around each, of its own family if that has enough. */
#define NEARBY_CASES 9
#define NEARBY_VARIANCES 15
#define LEAST_CASES_IN_FAMILY 5
#define MAX_PRIOR_WEIGHT 4
#define LEAST_FREEDOM_ALONE 3

/* With one launch a side. Cases of one run share its luck, so less is assumed between those. */
#define LEAST_SWEEP_SPREAD 0.014
#define ASSUMED_SPREAD 0.07
#define ASSUMED_SPREAD_IN_A_RUN 0.028
#define RANGE_TO_SPREAD 0.6 /* for three rounds */
#define LEAST_CASES_FOR_SPREAD 10
#define MEDIAN_DIFFERENCE_TO_SPREAD 1.05 /* 1 / (0.6745 sqrt 2), for normal noise */
#define SWEEP_FREEDOM 8

/* Least squares with a level for each host: a weighted mean of the hosts' own differences. */
static void fit_by_host(Contrast *contrast, GHashTable *hosts)
{
    double weight = 0;
    double sum = 0;
    double launches = 0;
    each_launch(launch, contrast->sides[1]) {
        const HostTally *tally = g_hash_table_lookup(hosts, launch->hosts);
        if (!tally || !launch_is_used(launch))
            continue;
        double both = tally->counts[0] + tally->counts[1];
        weight += tally->counts[0] / both;
        sum += (tally->counts[0] * log(launch->time_us) - tally->sums[0]) / both;
        launches += both / tally->counts[1];
    }
    contrast->estimate = sum / weight;
    contrast->share = 1 / weight;
    contrast->own_freedom = round(launches) - g_hash_table_size(hosts) - 1;
}

static double residual_of(const Contrast *contrast, GHashTable *hosts, const Launch *launch,
                          int side)
{
    const HostTally *tally = hosts ? g_hash_table_lookup(hosts, launch->hosts) : NULL;
    if (!launch_is_used(launch) || (hosts && !tally))
        return 0;
    if (!tally)
        return log(launch->time_us / contrast->sides[side]->time_us);
    double level = (tally->sums[0] + tally->sums[1] - tally->counts[1] * contrast->estimate) /
                   (tally->counts[0] + tally->counts[1]);
    return log(launch->time_us) - level - side * contrast->estimate;
}

GArray *contrasts_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Contrast));
}

void contrasts_add(GArray *contrasts, const CaseKey *key, const CaseSide *baseline,
                   const CaseSide *candidate, void *owner)
{
    Contrast own = {key,
                    {baseline, candidate},
                    owner,
                    .estimate = log(candidate->time_us / baseline->time_us),
                    .own_freedom = (double)(baseline->used + candidate->used - 2),
                    .share = 1 / (double)baseline->used + 1 / (double)candidate->used};
    g_autoptr(GHashTable) hosts = hosts_in_common(own.sides, false);
    own.is_by_host = hosts != NULL;
    if (hosts)
        fit_by_host(&own, hosts);
    for (int side = 0; side < 2; side++)
        each_launch(launch, own.sides[side])
            own.squares += pow(residual_of(&own, hosts, launch, side), 2);
    g_array_append_val(contrasts, own);
}

static int compare_families(const Contrast *a, const Contrast *b)
{
    CaseKey keys[] = {key_without(a->key, PARTS_SIZE), key_without(b->key, PARTS_SIZE)};
    return case_key_compare(&keys[0], &keys[1]);
}

static int compare_contrasts(gconstpointer a, gconstpointer b)
{
    int order = compare_families(a, b);
    double first = case_key_magnitude(((const Contrast *)a)->key);
    double second = case_key_magnitude(((const Contrast *)b)->key);
    return order ? order : (first > second) - (first < second);
}

static double assume_error(const Contrast *contrast)
{
    if (side_newest(contrast->sides[0])->run != side_newest(contrast->sides[1])->run)
        return ASSUMED_SPREAD;
    LogRange ranges[] = {side_log_range(contrast->sides[0]), side_log_range(contrast->sides[1])};
    return hypot(ASSUMED_SPREAD_IN_A_RUN, RANGE_TO_SPREAD * hypot(ranges[0].high - ranges[0].low,
                                                                  ranges[1].high - ranges[1].low));
}

/* A real change moves cases of like size alike, so what sets neighbours apart is noise. */
static void estimate_from_neighbours(Contrast *contrast, const Contrast *nearby, size_t count)
{
    double steps[NEARBY_CASES];
    for (size_t i = 1; i < count; i++)
        steps[i - 1] = fabs(nearby[i].estimate - nearby[i - 1].estimate);
    double spread = MEDIAN_DIFFERENCE_TO_SPREAD * median_of(steps, count - 1);
    double assumed = assume_error(contrast);
    contrast->error = contrast->is_assumed ? assumed : fmax(spread, LEAST_SWEEP_SPREAD);
    contrast->unseen = contrast->is_assumed ? 0 : assumed;
    contrast->freedom = SWEEP_FREEDOM;
}

/* The case's own variance is shrunk toward its neighbours'. */
static void estimate_from_launches(Contrast *contrast, const Contrast *nearby, size_t count)
{
    double variances[NEARBY_VARIANCES];
    size_t known = 0;
    for (const Contrast *each = nearby; each < nearby + count; each++)
        if (each->own_freedom > 0)
            variances[known++] =
                variance_unbias(each->squares / each->own_freedom, each->own_freedom);
    double least = LEAST_LAUNCH_SPREAD * LEAST_LAUNCH_SPREAD;
    double own = contrast->own_freedom;
    double weight = fmin(MAX_PRIOR_WEIGHT, own * (double)(known - 1));
    double variance =
        (fmax(contrast->squares, own * least) + weight * fmax(median_of(variances, known), least)) /
        (own + weight);
    contrast->error = sqrt(variance * contrast->share);
    contrast->freedom = own + weight;
}

static void estimate_error(const GArray *all, size_t index)
{
    Contrast *contrast = contrast_at(all, index);
    bool has_repeats = contrast->own_freedom > 0;
    bool borrows = contrast->end - contrast->first < LEAST_CASES_IN_FAMILY;
    size_t first = borrows ? 0 : contrast->first;
    size_t end = borrows ? all->len : contrast->end;
    size_t count = MIN(has_repeats ? NEARBY_VARIANCES : NEARBY_CASES, end - first);
    const Contrast *nearby =
        contrast_at(all, CLAMP(index, first + count / 2, end - count + count / 2) - count / 2);
    contrast->is_assumed = !has_repeats && all->len < LEAST_CASES_FOR_SPREAD;
    (has_repeats ? estimate_from_launches : estimate_from_neighbours)(contrast, nearby, count);
    contrast->reach = student_critical(SIGNIFICANCE, contrast->freedom) * contrast->error;
}

void contrasts_weigh(GArray *contrasts)
{
    g_array_sort(contrasts, compare_contrasts);
    for (guint first = 0, end = 0; first < contrasts->len; first = end) {
        while (end < contrasts->len &&
               compare_families(contrast_at(contrasts, first), contrast_at(contrasts, end)) == 0)
            end++;
        for (guint i = first; i < end; i++) {
            contrast_at(contrasts, i)->first = first;
            contrast_at(contrasts, i)->end = end;
            estimate_error(contrasts, i);
        }
    }
}

GPtrArray *contrasts_list(const GArray *contrasts)
{
    GPtrArray *list = g_ptr_array_sized_new(contrasts->len);
    for (guint i = 0; i < contrasts->len; i++)
        g_ptr_array_add(list, contrast_at(contrasts, i));
    return list;
}

/* `places` maps each Run to one more than its index in `sums`, which keeps their order fixed. */
static void add_residuals(const Contrast *contrast, GHashTable *places, GArray *sums)
{
    g_autoptr(GHashTable) hosts =
        contrast->is_by_host ? hosts_in_common(contrast->sides, false) : NULL;
    double scale = sqrt(contrast->share / contrast->own_freedom);
    for (int side = 0; side < 2; side++)
        each_launch(launch, contrast->sides[side]) {
            if (!g_hash_table_contains(places, launch->run)) {
                values_add(sums, 0);
                g_hash_table_insert(places, (gpointer)launch->run, GUINT_TO_POINTER(sums->len));
            }
            value_at(sums, GPOINTER_TO_UINT(g_hash_table_lookup(places, launch->run)) - 1) +=
                (side ? scale : -scale) * residual_of(contrast, hosts, launch, side);
        }
}

/* A launch moves all of its cases at once, so its residuals are summed before they are squared.
 * With few launches the cases' own bounds, which borrow evidence, may be the tighter. */
Contrast contrasts_mean(const GPtrArray *contrasts)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) sums = values_new();
    g_autoptr(GArray) freedoms = values_new();
    double count = contrasts->len;
    double unrepeated = 0;
    Contrast mean = {0};
    for (guint i = 0; i < contrasts->len; i++) {
        const Contrast *each = contrasts->pdata[i];
        mean.estimate += each->estimate / count;
        mean.reach += each->reach / count;
        mean.unseen += each->unseen / count;
        mean.share += each->share / count;
        values_add(freedoms, each->own_freedom);
        if (each->own_freedom > 0)
            add_residuals(each, places, sums);
        else
            unrepeated += each->error;
    }
    double squares = unrepeated * unrepeated;
    for (guint i = 0; i < sums->len; i++)
        squares += pow(value_at(sums, i), 2);
    mean.error = fmax(sqrt(squares) / count, LEAST_LAUNCH_SPREAD * sqrt(mean.share));
    mean.own_freedom = fmin(floor(values_median(freedoms)), MAX(sums->len, 1) - 1);
    mean.freedom = mean.own_freedom > 0 ? mean.own_freedom : SWEEP_FREEDOM;
    double reach = student_critical(SIGNIFICANCE, mean.freedom) * mean.error;
    mean.reach = mean.own_freedom < LEAST_FREEDOM_ALONE ? fmin(mean.reach, reach) : reach;
    return mean;
}

RatioInterval contrast_interval(const Contrast *contrast)
{
    return (RatioInterval){exp(contrast->estimate), exp(contrast->estimate - contrast->reach),
                           exp(contrast->estimate + contrast->reach)};
}

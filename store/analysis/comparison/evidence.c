#include "store/analysis/comparison/evidence.h"

#include "store/base/statistics.h"
#include "store/workload/metrics.h"

#include <math.h>

/* Noise is judged from this many cases around each, of its own family if that has enough. */
#define NEARBY_CASES 9
#define NEARBY_VARIANCES 15
#define LEAST_CASES_IN_FAMILY 5

/* With more than two launches. */
#define LEAST_LAUNCH_SPREAD 0.005
#define MAX_PRIOR_WEIGHT 4

/* With one launch a side. */
#define LEAST_SWEEP_SPREAD 0.014
#define ASSUMED_SPREAD 0.07
#define LEAST_CASES_FOR_SPREAD 10
#define MEDIAN_DIFFERENCE_TO_SPREAD 1.05 /* 1 / (0.6745 sqrt 2), for normal noise */
#define SWEEP_FREEDOM 8

static SideEvidence gather_side(const CaseSide *side, Statistic statistic)
{
    SideEvidence all = {.least = NAN, .most = NAN, .low = NAN, .high = NAN, .slowest = NAN};
    for (const Launch *launch = side->launches; launch < side->launches + side->count; launch++) {
        double time = log(launch->time_us);
        if (launch->left_out != LEFT_OUT_UNFIT)
            all.slowest = fmax(all.slowest, time);
        if (!launch_is_used(launch))
            continue;
        double distance = time - all.mean;
        all.mean += distance / (double)++all.count;
        all.squares += distance * (time - all.mean);
        all.least = fmin(all.least, time);
        all.most = fmax(all.most, time);
        all.fast_iterations +=
            log(launch_time_us(launch->run_case, STATISTIC_P10)) / (double)side->used;
        for (guint i = 0; side->used == 1 && i < launch->run_case->measurements->len; i++) {
            double round = log(round_time_us(run_case_at(launch->run_case, i), statistic));
            all.low = fmin(all.low, round);
            all.high = fmax(all.high, round);
        }
    }
    all.low = fmin(all.low, all.least);
    all.high = fmax(all.high, all.most);
    return all;
}

static double rounding_of(const CaseSide *side)
{
    return metric_rounding_us(&side->launches[0].run_case->key, side->time_us) / side->time_us;
}

static int compare_families(const Evidence *a, const Evidence *b)
{
    CaseKey keys[] = {key_without(&a->result->key, PARTS_SIZE),
                      key_without(&b->result->key, PARTS_SIZE)};
    return case_key_compare(&keys[0], &keys[1]);
}

static int compare_evidence(gconstpointer a, gconstpointer b)
{
    int order = compare_families(a, b);
    double first = case_key_magnitude(&((const Evidence *)a)->result->key);
    double second = case_key_magnitude(&((const Evidence *)b)->result->key);
    return order ? order : (first > second) - (first < second);
}

static double freedom_of(const Evidence *evidence)
{
    return (double)(evidence->baseline.count + evidence->candidate.count - 2);
}

static double variance_of(const Evidence *evidence)
{
    return (evidence->baseline.squares + evidence->candidate.squares) / freedom_of(evidence);
}

/* A real change moves cases of like size alike, so what sets neighbours apart is noise. */
static void estimate_from_neighbours(CaseResult *result, const Evidence *nearby, size_t count)
{
    double steps[NEARBY_CASES];
    for (size_t i = 1; i < count; i++)
        steps[i - 1] = fabs(nearby[i].estimate - nearby[i - 1].estimate);
    double spread = MEDIAN_DIFFERENCE_TO_SPREAD * median_of(steps, count - 1);
    result->log_error =
        result->error_is_assumed ? ASSUMED_SPREAD : fmax(spread, LEAST_SWEEP_SPREAD);
    result->freedom = SWEEP_FREEDOM;
}

/* The case's own variance is shrunk toward its neighbours'. */
static void estimate_from_launches(const Evidence *evidence, const Evidence *nearby, size_t count)
{
    double variances[NEARBY_VARIANCES];
    size_t known = 0;
    for (const Evidence *each = nearby; each < nearby + count; each++)
        if (freedom_of(each) > 0)
            variances[known++] = variance_unbias(variance_of(each), freedom_of(each));
    double least = LEAST_LAUNCH_SPREAD * LEAST_LAUNCH_SPREAD;
    double freedom = freedom_of(evidence);
    double weight = fmin(MAX_PRIOR_WEIGHT, freedom * (double)(known - 1));
    double variance = (freedom * fmax(variance_of(evidence), least) +
                       weight * fmax(median_of(variances, known), least)) /
                      (freedom + weight);
    double share = 1 / (double)evidence->baseline.count + 1 / (double)evidence->candidate.count;
    evidence->result->log_error = sqrt(variance * share);
    evidence->result->freedom = freedom + weight;
}

static void estimate_error(const GArray *all, size_t index)
{
    const Evidence *evidence = evidence_at(all, index);
    bool borrows = evidence->end - evidence->first < LEAST_CASES_IN_FAMILY;
    size_t first = borrows ? 0 : evidence->first;
    size_t end = borrows ? all->len : evidence->end;
    size_t count = MIN(freedom_of(evidence) > 0 ? NEARBY_VARIANCES : NEARBY_CASES, end - first);
    const Evidence *nearby =
        evidence_at(all, CLAMP(index, first + count / 2, end - count + count / 2) - count / 2);
    evidence->result->error_is_assumed =
        freedom_of(evidence) == 0 && all->len < LEAST_CASES_FOR_SPREAD;
    if (freedom_of(evidence) > 0)
        estimate_from_launches(evidence, nearby, count);
    else
        estimate_from_neighbours(evidence->result, nearby, count);
}

GArray *evidence_gather(const GPtrArray *results, double threshold)
{
    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(Evidence), results->len);
    for (guint i = 0; i < results->len; i++) {
        CaseResult *result = results->pdata[i];
        Evidence each = {
            .result = result,
            .sweep_size = results->len,
            .baseline = gather_side(&result->baseline, case_statistic(result)),
            .candidate = gather_side(&result->candidate, case_statistic(result)),
            .margin =
                log1p(threshold) + rounding_of(&result->baseline) + rounding_of(&result->candidate),
        };
        each.estimate = each.candidate.mean - each.baseline.mean;
        g_array_append_val(all, each);
    }
    g_array_sort(all, compare_evidence);
    for (size_t first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len &&
               compare_families(evidence_at(all, first), evidence_at(all, end)) == 0)
            end++;
        for (size_t i = first; i < end; i++) {
            evidence_at(all, i)->first = first;
            evidence_at(all, i)->end = end;
            estimate_error(all, i);
        }
    }
    return all;
}

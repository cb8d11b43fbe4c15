#include "store/analysis/launches/reduce.h"

#include "store/analysis/launches/hosts.h"
#include "store/base/statistics.h"

#include <math.h>

/* The median of fewer can be one case's doing. */
#define LEAST_CASES_TO_PART_A_PAIR 3

/* Sides are disturbed alike while the greater load is under this many times the lesser. */
#define ALIKE_LOAD_RATIO 1.4

static bool side_lacks_median(const CaseSide *side)
{
    each_launch(launch, side)
        if (launch_lacks_median(launch->run_case))
            return true;
    return false;
}

/* Adds the load of other processes on each disturbed launch to `loads`. */
static bool find_disturbed(const CaseSide *side, GArray *loads)
{
    guint before = loads->len;
    each_launch(launch, side)
        if (launch->state == LAUNCH_DISTURBED)
            values_add(loads, launch_load_of_others(launch));
    return loads->len > before;
}

static bool is_usually_disturbed(const CaseSide *side)
{
    size_t timed = 0;
    size_t disturbed = 0;
    each_launch(launch, side) {
        timed += launch_is_used(launch);
        disturbed += launch->state == LAUNCH_DISTURBED;
    }
    return timed >= LAUNCHES_FOR_A_FIRM_VERDICT && 2 * disturbed > timed;
}

static Use worth_of(const Launch *launch)
{
    return launch->use < USE_AS_BOUND ? USE_TIME : launch->use;
}

/* Only the fittest launches count. On a machine that is always shared, the disturbed are as fit as
 * any. */
static void leave_out_unfit(CaseSide *side, bool is_always_shared)
{
    side->use = USE_NOTHING;
    each_launch(launch, side) {
        launch->use = is_always_shared && launch->use == USE_AS_BOUND ? USE_TIME : launch->use;
        side->use = launch_is_used(launch) ? MIN(side->use, worth_of(launch)) : side->use;
    }
    each_launch(launch, side) {
        if (launch_is_used(launch) && worth_of(launch) > side->use)
            launch->left_out = LEFT_OUT_UNFIT;
        side->used += launch_is_used(launch);
    }
}

/* A host that is as slow on the other side is no accident. */
static double levelled(const Launch *launch, GHashTable *hosts)
{
    const HostTally *tally = hosts ? g_hash_table_lookup(hosts, launch->hosts) : NULL;
    return log(launch->time_us) - (tally ? tally->level : 0);
}

/* `lags` maps each Run to the log ratios of its times to their cases' medians. */
static void add_lags(const CaseResult *result, const CaseSide *side, GHashTable *lags)
{
    g_autoptr(GHashTable) hosts = hosts_in_common(SIDES_OF(result), false);
    g_autoptr(GArray) logs = values_new();
    each_launch(launch, side)
        if (launch_is_used(launch))
            values_add(logs, levelled(launch, hosts));
    double median = values_median(logs);
    each_launch(launch, side)
        if (launch_is_used(launch))
            values_add(values_under(lags, launch->run), levelled(launch, hosts) - median);
}

static double score_of(const Launch *launch, const CaseSide *side, GHashTable *lags)
{
    const GArray *own = launch_is_used(launch) ? g_hash_table_lookup(lags, launch->run) : NULL;
    return !own || (side->used == 2 && own->len < LEAST_CASES_TO_PART_A_PAIR)
               ? NAN
               : quantile_of_sorted(values_data(own), own->len, 0.5);
}

/* An accident only ever slows, so no fast launch goes. A run is judged over all its cases, but
 * outvoted case by case, since cases may be separate jobs. */
static void leave_out_slow(CaseSide *side, GHashTable *lags)
{
    g_autoptr(GArray) scores = values_new();
    each_launch(launch, side)
        if (!isnan(score_of(launch, side, lags)))
            values_add(scores, score_of(launch, side, lags));
    if (scores->len == 0)
        return;
    sort_values(values_data(scores), scores->len);
    double limit = log(SLOW_LAUNCH_RATIO);
    side->is_split = value_at(scores, scores->len / 2) - value_at(scores, 0) > limit;
    double middle = value_at(scores, scores->len == 2 ? 0 : scores->len / 2);
    size_t slow = 0;
    each_launch(launch, side)
        if (score_of(launch, side, lags) - middle > limit) {
            launch->left_out = LEFT_OUT_SLOW;
            slow++;
        }
    side->used -= slow;
}

static void average_launches(CaseSide *side)
{
    double sum = 0;
    double reference = NAN; /* so that one launch, or equal ones, give their time exactly */
    side->fastest_us = side->slowest_us = NAN;
    each_launch(launch, side) {
        side->time_us = launch->time_us == 0 ? 0 : side->time_us;
        if (!launch_is_used(launch))
            continue;
        reference = isnan(reference) ? launch->time_us : reference;
        sum += log(launch->time_us / reference);
        side->fastest_us = fmin(side->fastest_us, launch->time_us);
        side->slowest_us = fmax(side->slowest_us, launch->time_us);
    }
    if (side->used)
        side->time_us = reference * exp(sum / (double)side->used);
}

static void take_means(CaseSide *side)
{
    side->statistic = STATISTIC_MEAN;
    each_launch(launch, side)
        if (!isnan(launch->time_us))
            launch->time_us = launch_time_us(launch->run_case, STATISTIC_MEAN);
}

void side_use_means(CaseSide *side)
{
    take_means(side);
    average_launches(side);
}

static void sort_lags(gpointer run G_GNUC_UNUSED, gpointer lags, gpointer data G_GNUC_UNUSED)
{
    sort_values(values_data(lags), ((const GArray *)lags)->len);
}

/* Both sides are scored before either loses a launch. */
static void leave_out_slow_launches(Comparison *comparison)
{
    g_autoptr(GHashTable) baseline = values_table_new();
    g_autoptr(GHashTable) candidate = values_table_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (result->baseline.used > 1)
            add_lags(result, &result->baseline, baseline);
        if (result->candidate.used > 1)
            add_lags(result, &result->candidate, candidate);
    }
    g_hash_table_foreach(baseline, sort_lags, NULL);
    g_hash_table_foreach(candidate, sort_lags, NULL);
    for (guint i = 0;
         g_hash_table_size(baseline) + g_hash_table_size(candidate) && i < comparison->cases->len;
         i++) {
        leave_out_slow(&comparison_case(comparison, i)->baseline, baseline);
        leave_out_slow(&comparison_case(comparison, i)->candidate, candidate);
    }
}

void reduce_launches(Comparison *comparison, Question question)
{
    g_autoptr(GArray) baseline_loads = values_new();
    g_autoptr(GArray) candidate_loads = values_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        result->uses_means =
            side_lacks_median(&result->baseline) || side_lacks_median(&result->candidate);
        if (result->uses_means) {
            take_means(&result->baseline);
            take_means(&result->candidate);
        }
        result->disturbed = find_disturbed(&result->baseline, baseline_loads);
        result->disturbed |= find_disturbed(&result->candidate, candidate_loads);
    }
    bool alike = fabs(log(values_median(baseline_loads) / values_median(candidate_loads))) <
                 log(ALIKE_LOAD_RATIO);
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        bool is_always_shared =
            is_usually_disturbed(&result->candidate) &&
            (question == QUESTION_HISTORY || (alike && is_usually_disturbed(&result->baseline)));
        leave_out_unfit(&result->baseline, is_always_shared);
        leave_out_unfit(&result->candidate, is_always_shared);
    }
    if (treatment_of(question)->drops_slow)
        leave_out_slow_launches(comparison);
    for (guint i = 0; i < comparison->cases->len; i++) {
        average_launches(&comparison_case(comparison, i)->baseline);
        average_launches(&comparison_case(comparison, i)->candidate);
    }
}

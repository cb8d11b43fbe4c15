#include "store/analysis/launches/reduce.h"
#include "store/analysis/launches/launch.h"
#include "store/base/statistics.h"

#include <math.h>

/* The median of fewer can be one case's doing. */
#define LEAST_CASES_TO_PART_A_PAIR 3

/* Sides are disturbed alike while the greater load is under this many times the lesser. */
#define ALIKE_LOAD_RATIO 1.4

#define each_launch(launch, side)                                                                  \
    for (Launch * (launch) = (side)->launches; (launch) < (side)->launches + (side)->count;        \
         (launch)++)

static bool side_lacks_median(const CaseSide *side)
{
    each_launch(launch, side)
        if (launch_lacks_median(launch->run_case))
            return true;
    return false;
}

static size_t count_disturbed(const CaseSide *side)
{
    size_t count = 0;
    each_launch(launch, side)
        count += launch->disturbed;
    return count;
}

/* Adds the load of other processes on each disturbed launch to `loads`. */
static void time_launches(CaseSide *side, Statistic statistic, GArray *loads)
{
    each_launch(launch, side) {
        launch->time_us = launch_time_us(launch->run_case, statistic);
        launch->disturbed = launch_is_used(launch) && launch_was_disturbed(launch);
        side->used += launch_is_used(launch);
        if (launch->disturbed)
            values_add(loads, launch_load_of_others(launch));
    }
}

static bool is_usually_disturbed(const CaseSide *side)
{
    return side->used >= LAUNCHES_FOR_A_FIRM_VERDICT && 2 * count_disturbed(side) > side->used;
}

/* A side that has nothing else keeps them, for the reader to see. */
static void leave_out_disturbed(CaseResult *result, CaseSide *side)
{
    if (side->used && count_disturbed(side) == side->used) {
        result->rerun = RERUN_DISTURBED;
        return;
    }
    each_launch(launch, side)
        if (launch->disturbed) {
            launch->left_out = LEFT_OUT_DISTURBED;
            side->used--;
        }
}

/* `lags` maps each Run to the log ratios of its times to their cases' medians. */
static void add_lags(const CaseSide *side, GHashTable *lags)
{
    g_autoptr(GArray) logs = values_new();
    each_launch(launch, side)
        if (launch_is_used(launch))
            values_add(logs, log(launch->time_us));
    double median = values_median(logs);
    each_launch(launch, side) {
        if (!launch_is_used(launch))
            continue;
        if (!g_hash_table_contains(lags, launch->run))
            g_hash_table_insert(lags, (gpointer)launch->run, values_new());
        values_add(g_hash_table_lookup(lags, launch->run), log(launch->time_us) - median);
    }
}

/* A disturbance only ever slows, so only the slowest launch can go. A run is judged over all its
 * cases, but outvoted case by case, since cases may be separate jobs. */
static void leave_out_slowest(CaseSide *side, GHashTable *lags)
{
    g_autoptr(GArray) scores = values_new();
    Launch *slowest = NULL;
    double greatest = -INFINITY;
    each_launch(launch, side) {
        const GArray *own = launch_is_used(launch) ? g_hash_table_lookup(lags, launch->run) : NULL;
        if (!own || (side->used == 2 && own->len < LEAST_CASES_TO_PART_A_PAIR))
            continue;
        values_add(scores, quantile_of_sorted(values_data(own), own->len, 0.5));
        if (value_at(scores, scores->len - 1) > greatest) {
            greatest = value_at(scores, scores->len - 1);
            slowest = launch;
        }
    }
    if (!slowest)
        return;
    sort_values(values_data(scores), scores->len);
    double limit = log(SLOW_LAUNCH_RATIO);
    side->is_split = value_at(scores, scores->len / 2) - value_at(scores, 0) > limit;
    if (greatest - value_at(scores, (scores->len - 1) / 2) > limit) {
        slowest->left_out = LEFT_OUT_SLOW;
        side->used--;
    }
}

static void average_launches(CaseSide *side)
{
    double sum = 0;
    double reference = NAN; /* so that one launch, or equal ones, give their time exactly */
    each_launch(launch, side) {
        if (launch->time_us == 0)
            side->time_us = 0;
        if (!launch_is_used(launch))
            continue;
        if (isnan(reference))
            reference = launch->time_us;
        sum += log(launch->time_us / reference);
    }
    if (side->used)
        side->time_us = reference * exp(sum / (double)side->used);
}

static void reduce_side(Comparison *comparison, size_t side_offset, Reduction reduction)
{
    g_autoptr(GHashTable) lags =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseSide *side = G_STRUCT_MEMBER_P(comparison_case(comparison, i), side_offset);
        if (side->used > 1 && reduction == REDUCE_TYPICAL)
            add_lags(side, lags);
    }
    GHashTableIter runs;
    g_hash_table_iter_init(&runs, lags);
    for (gpointer own = NULL; g_hash_table_iter_next(&runs, NULL, &own);)
        sort_values(values_data(own), ((const GArray *)own)->len);
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseSide *side = G_STRUCT_MEMBER_P(comparison_case(comparison, i), side_offset);
        if (side->used > 1 && reduction == REDUCE_TYPICAL)
            leave_out_slowest(side, lags);
        average_launches(side);
    }
}

void reduce_launches(Comparison *comparison, Reduction reduction)
{
    g_autoptr(GArray) baseline_loads = values_new();
    g_autoptr(GArray) candidate_loads = values_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        result->uses_means =
            side_lacks_median(&result->baseline) || side_lacks_median(&result->candidate);
        time_launches(&result->baseline, case_statistic(result), baseline_loads);
        time_launches(&result->candidate, case_statistic(result), candidate_loads);
    }
    bool alike = fabs(log(values_median(baseline_loads) / values_median(candidate_loads))) <
                 log(ALIKE_LOAD_RATIO);
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        result->disturbed =
            count_disturbed(&result->baseline) || count_disturbed(&result->candidate);
        if (reduction == REDUCE_ALL || (alike && is_usually_disturbed(&result->baseline) &&
                                        is_usually_disturbed(&result->candidate)))
            continue;
        leave_out_disturbed(result, &result->baseline);
        leave_out_disturbed(result, &result->candidate);
    }
    reduce_side(comparison, offsetof(CaseResult, baseline), reduction);
    reduce_side(comparison, offsetof(CaseResult, candidate), reduction);
}

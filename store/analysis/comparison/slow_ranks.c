/* A collective makes every rank wait for the slowest, so only `compute_only` can single one out. */
#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches/launch.h"
#include "store/analysis/ranks.h"
#include "store/base/statistics.h"
#include "store/workload/overlap.h"

#include <math.h>

#define SHORTEST_US 0.001
#define LEAST_LAG 0.05

/* How far each rank of one launch is behind the typical one, as logarithms. */
typedef struct {
    const Run *run;
    GArray *lags;
} LaunchLags;

static void lags_clear(gpointer data)
{
    g_array_unref(((LaunchLags *)data)->lags);
}

/* LaunchLags. The typical rank is the lower median, so that of two, one can be slow. */
static GArray *read_lags(const CaseSide *side, GError **error)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(LaunchLags));
    g_array_set_clear_func(all, lags_clear);
    for (Launch *launch = side->launches; launch < side->launches + side->count; launch++) {
        if (!launch_with_ranks(&(CaseSide){launch, .count = 1}))
            continue;
        g_autoptr(RankTimes) times = rank_times_read(launch, error);
        if (!times)
            return NULL;
        g_autofree double *sorted = g_memdup2(times->times_us, times->count * sizeof(double));
        sort_values(sorted, times->count);
        LaunchLags own = {launch->run, values_new()};
        for (size_t rank = 0; rank < times->count; rank++)
            values_add(own.lags, log(fmax(times->times_us[rank], SHORTEST_US) /
                                     fmax(sorted[(times->count - 1) / 2], SHORTEST_US)));
        g_array_append_val(all, own);
    }
    return g_steal_pointer(&all);
}

static double lag_at(const GArray *launches, guint index, guint rank)
{
    const GArray *lags = g_array_index(launches, LaunchLags, index).lags;
    return rank < lags->len ? value_at(lags, rank) : 0;
}

static double usual_lag(const GArray *launches, guint rank)
{
    g_autoptr(GArray) lags = values_new();
    for (guint i = 0; i < launches->len; i++)
        values_add(lags, lag_at(launches, i, rank));
    return fmax(values_median(lags), 0);
}

/* A rank is slow if, in most launches, its new lag accounts for half of the case's slowdown. Its
 * tally gets each such Run once for each case. */
static void examine_rank(CaseResult *result, const GArray *after, guint rank, double bar,
                         GArray *tallies)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    double lag = 0;
    for (guint i = 0; i < after->len; i++)
        if (lag_at(after, i, rank) > bar) {
            g_ptr_array_add(runs, (gpointer)g_array_index(after, LaunchLags, i).run);
            lag += lag_at(after, i, rank);
        }
    if (2 * runs->len <= after->len)
        return;
    if (!result->slow_ranks)
        result->slow_ranks = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_array_append_vals(result->slow_ranks, &(int64_t){rank}, 1);
    while (tallies->len <= rank)
        g_array_append_vals(tallies, &(SlowRank){tallies->len, g_ptr_array_new(), 0, 0}, 1);
    SlowRank *tally = &g_array_index(tallies, SlowRank, rank);
    tally->cases++;
    tally->lag += lag / runs->len;
    g_ptr_array_extend(tally->runs, runs, NULL, NULL);
}

static bool examine(Comparison *comparison, CaseResult *result, size_t *examined, GError **error)
{
    g_autoptr(GArray) after = read_lags(&result->candidate, error);
    if (!after || after->len == 0)
        return after != NULL;
    g_autoptr(GArray) before = read_lags(&result->baseline, error);
    if (!before)
        return false;
    ++*examined;
    double margin = fmax(log1p(fmax(comparison->threshold, LEAST_LAG)), log(result->ratio) / 2);
    for (guint rank = 0; rank < g_array_index(after, LaunchLags, 0).lags->len; rank++)
        examine_rank(result, after, rank, usual_lag(before, rank) + margin, comparison->slow_ranks);
    return true;
}

/* Keeps, once each, the runs that lagged in half of the cases. */
static void keep_lagging_runs(SlowRank *tally)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    guint kept = 0;
    for (guint i = 0; i < tally->runs->len; i++) {
        gpointer run = tally->runs->pdata[i];
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, run)) + 1;
        g_hash_table_insert(counts, run, GSIZE_TO_POINTER(count));
        if (count == (tally->cases + 1) / 2)
            tally->runs->pdata[kept++] = run;
    }
    g_ptr_array_set_size(tally->runs, (gint)kept);
}

bool find_slow_ranks(Comparison *comparison, GError **error)
{
    GArray *tallies = comparison->slow_ranks;
    size_t examined = 0;
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (case_slowed(result) &&
            case_compares_ranks(&result->candidate.launches->run_case->key) &&
            !examine(comparison, result, &examined, error))
            return false;
    }
    guint kept = 0;
    for (guint i = 0; i < tallies->len; i++) {
        SlowRank tally = g_array_index(tallies, SlowRank, i);
        tally.lag /= (double)MAX(tally.cases, 1);
        keep_lagging_runs(&tally);
        if (2 * tally.cases >= examined)
            g_array_index(tallies, SlowRank, kept++) = tally;
        else
            g_ptr_array_unref(tally.runs);
    }
    g_array_set_size(tallies, kept);
    return true;
}

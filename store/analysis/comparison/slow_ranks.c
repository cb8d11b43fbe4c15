/* A collective makes every rank wait for the slowest, so only `compute_only` can single one out. */
#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches.h"
#include "store/base/statistics.h"
#include "store/workload/impl_name.h"

#include <math.h>

#define SHORTEST_US 0.001
#define LEAST_LAG 0.05
#define LEAST_SHARE_OF_ROUNDS 0.75

/* How far each rank is behind the typical one in each round, as logarithms: [round][rank]. */
typedef struct {
    size_t ranks;
    size_t rounds;
    GArray *lags;
} Lags;

static void lags_clear(Lags *lags)
{
    g_array_unref(lags->lags);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lags, lags_clear)

/* The typical rank is the lower median, so that of two ranks, or two hosts, one can be slow. */
static bool add_round(Lags *lags, const Measurement *measurement, GError **error)
{
    g_autofree double *medians = measurement_read_rank_medians(measurement, error);
    if (!medians)
        return false;
    g_autofree double *sorted = g_memdup2(medians, lags->ranks * sizeof *medians);
    sort_values(sorted, lags->ranks);
    for (size_t rank = 0; rank < lags->ranks; rank++)
        values_add(lags->lags, log(fmax(medians[rank], SHORTEST_US) /
                                   fmax(sorted[(lags->ranks - 1) / 2], SHORTEST_US)));
    lags->rounds++;
    return true;
}

/* Takes the rounds that have `lags->ranks` ranks; with 0, as many as the first has. */
static bool read_lags(Lags *lags, const CaseSide *side, GError **error)
{
    for (const Launch *launch = side->launches; launch < side->launches + side->count; launch++)
        for (guint i = 0; launch_is_used(launch) && i < launch->run_case->measurements->len; i++) {
            const Measurement *measurement = run_case_at(launch->run_case, i);
            if (measurement->sample_ranks < 2 || !measurement_is(measurement, STATUS_OK))
                continue;
            if (lags->ranks == 0)
                lags->ranks = (size_t)measurement->sample_ranks;
            if (lags->ranks == (size_t)measurement->sample_ranks &&
                !add_round(lags, measurement, error))
                return false;
        }
    return true;
}

static double lag_quantile(const Lags *lags, size_t rank, double fraction)
{
    g_autoptr(GArray) values = values_new();
    for (size_t round = 0; round < lags->rounds; round++)
        values_add(values, value_at(lags->lags, round * lags->ranks + rank));
    sort_values(values_data(values), values->len);
    return values->len ? value_at(values, (size_t)(fraction * values->len)) : 0;
}

/* A rank is slow if, in nearly every round, its new lag accounts for half of the case's slowdown.
 */
static bool examine(CaseResult *result, double threshold, GArray *tallies, size_t *examined,
                    GError **error)
{
    g_auto(Lags) after = {.lags = values_new()};
    g_auto(Lags) before = {.lags = values_new()};
    if (!read_lags(&after, &result->candidate, error))
        return false;
    before.ranks = after.ranks;
    if (after.rounds && !read_lags(&before, &result->baseline, error))
        return false;
    *examined += after.rounds > 0;

    double margin = fmax(log1p(fmax(threshold, LEAST_LAG)), log(result->ratio) / 2);
    for (size_t rank = 0; rank < after.ranks; rank++) {
        double usual = fmax(lag_quantile(&before, rank, 0.5), 0);
        if (lag_quantile(&after, rank, 1 - LEAST_SHARE_OF_ROUNDS) - usual <= margin)
            continue;
        if (!result->slow_ranks)
            result->slow_ranks = g_array_new(FALSE, FALSE, sizeof(int64_t));
        g_array_append_vals(result->slow_ranks, &(int64_t){(int64_t)rank}, 1);
        g_array_set_size(tallies, MAX(tallies->len, (guint)rank + 1));
        SlowRank *tally = &g_array_index(tallies, SlowRank, rank);
        tally->rank = (int64_t)rank;
        tally->cases++;
        tally->lag += lag_quantile(&after, rank, 0.5);
        tally->run = result->candidate.launches[result->candidate.count - 1].run;
    }
    return true;
}

bool find_slow_ranks(Comparison *comparison, GError **error)
{
    GArray *tallies = comparison->slow_ranks;
    size_t examined = 0;
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (case_slowed(result) &&
            impl_role(result->candidate.launches->run_case->key.impl) == ROLE_GEMM &&
            !examine(result, comparison->threshold, tallies, &examined, error))
            return false;
    }
    guint kept = 0;
    for (guint i = 0; i < tallies->len; i++) {
        SlowRank tally = g_array_index(tallies, SlowRank, i);
        tally.lag /= (double)MAX(tally.cases, 1);
        if (2 * tally.cases >= examined)
            g_array_index(tallies, SlowRank, kept++) = tally;
    }
    g_array_set_size(tallies, kept);
    return true;
}

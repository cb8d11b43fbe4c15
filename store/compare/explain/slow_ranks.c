/* A collective makes every rank wait for the slowest, so only `compute_only` can single one out. */
#include "store/compare/explain/explain.h"
#include "store/compare/launches.h"
#include "store/compare/prose.h"
#include "store/compare/values.h"

#include <inttypes.h>
#include <math.h>

#define LEAST_LAG 0.05
#define LEAST_SHARE_OF_ROUNDS 0.75
#define MAX_RANKS_NAMED 4

/* How far each rank is behind the typical one in each round, as logarithms: [round][rank]. */
typedef struct {
    size_t ranks;
    size_t rounds;
    GArray *lags;
} Lags;

/* One rank over all cases. */
typedef struct {
    size_t cases;
    double lag_sum;
    const Run *run;
} Tally;

static void lags_clear(Lags *lags)
{
    g_array_unref(lags->lags);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lags, lags_clear)

/* The typical rank is the lower median, so that of two ranks, or two hosts, one can be slow. */
static bool add_round(Lags *lags, const Measurement *measurement, GError **error)
{
    g_autofree int64_t *samples = measurement_read_samples(measurement, error);
    if (!samples)
        return false;
    g_autoptr(GArray) column = values_new();
    g_autoptr(GArray) medians = values_new();
    for (size_t rank = 0; rank < lags->ranks; rank++) {
        g_array_set_size(column, 0);
        for (size_t i = 0; i < (size_t)measurement->iterations; i++)
            values_add(column, (double)samples[i * lags->ranks + rank]);
        values_add(medians, log(fmax(values_median(column), 1)));
    }
    g_autoptr(GArray) sorted = g_array_copy(medians);
    sort_values(values_data(sorted), sorted->len);
    for (size_t rank = 0; rank < lags->ranks; rank++)
        values_add(lags->lags, value_at(medians, rank) - value_at(sorted, (lags->ranks - 1) / 2));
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
        Tally *tally = &g_array_index(tallies, Tally, rank);
        tally->cases++;
        tally->lag_sum += lag_quantile(&after, rank, 0.5);
        tally->run = result->candidate.launches[result->candidate.count - 1].run;
    }
    return true;
}

static char *name_rank(const Run *run, int64_t rank)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, "host");
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        if (fact->rank == rank)
            g_ptr_array_add(hosts, (gpointer)fact->text);
    }
    texts_sort_unique(hosts);
    g_autofree char *list = text_list(hosts, MAX_RANKS_NAMED);
    return g_strdup_printf("%" PRId64 "%s%s", rank, *list ? " on " : "", list);
}

static void describe(Comparison *comparison, const GArray *tallies, size_t examined)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    size_t cases = 0;
    double lag = 0;
    for (guint rank = 0; rank < tallies->len; rank++) {
        const Tally *tally = &g_array_index(tallies, Tally, rank);
        if (2 * tally->cases < examined)
            continue;
        g_ptr_array_add(names, names->len <= MAX_RANKS_NAMED ? name_rank(tally->run, rank) : NULL);
        cases = MAX(cases, tally->cases);
        lag += tally->lag_sum / (double)tally->cases;
    }
    if (names->len == 0)
        return;
    g_autofree char *list = text_list(names, MAX_RANKS_NAMED);
    g_autofree char *longer = prose_percent(expm1(lag / names->len));
    findings_add(comparison->findings, FINDING_SLOW_RANK,
                 "Rank%s %s take%s %s longer than the others over the GEMM alone, in %zu "
                 "compute_only case%s.",
                 text_plural(names->len), list, names->len == 1 ? "s" : "", longer, cases,
                 text_plural((int64_t)cases));
}

bool explain_slow_ranks(Comparison *comparison, GError **error)
{
    g_autoptr(GArray) tallies = g_array_new(FALSE, TRUE, sizeof(Tally));
    size_t examined = 0;
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (case_slowed(result) &&
            impl_is(result->candidate.launches->run_case->key.impl, "compute_only") &&
            !examine(result, comparison->threshold, tallies, &examined, error))
            return false;
    }
    describe(comparison, tallies, examined);
    return true;
}

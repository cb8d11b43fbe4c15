#include "store/analysis/comparison.h"

#include "store/analysis/pricing.h"

#include <math.h>
#include <stdlib.h>

const char *const verdict_names[VERDICT_COUNT + 1] = {
    [VERDICT_FAILED] = "failed",
    [VERDICT_REGRESSED] = "regressed",
    [VERDICT_MISSING] = "missing",
    [VERDICT_SUSPECT] = "suspect",
    [VERDICT_INCONCLUSIVE] = "inconclusive",
    [VERDICT_IMPROVED] = "improved",
    [VERDICT_NOT_SLOWER] = "not_slower",
    [VERDICT_NEW] = "new",
    [VERDICT_SKIPPED] = "skipped",
};

static int compare_to_case(const void *key, const void *result)
{
    return case_key_compare(key, &((const CaseResult *)result)->key);
}

const CaseResult *comparison_find(const Comparison *comparison, const CaseKey *key)
{
    const GArray *cases = comparison->cases;
    return cases->len ? bsearch(key, cases->data, cases->len, sizeof(CaseResult), compare_to_case)
                      : NULL;
}

int cases_by_key(gconstpointer a, gconstpointer b)
{
    return case_key_compare(&(*(CaseResult *const *)a)->key, &(*(CaseResult *const *)b)->key);
}

bool case_was_tested(const CaseResult *result)
{
    return !isnan(result->log_error);
}

const SkippedInput *comparison_lost(const Comparison *comparison)
{
    const Selection *inputs[] = {comparison->candidate.input, comparison->baseline.input};
    return inputs[0] && inputs[0]->lost ? inputs[0]->lost : inputs[1] ? inputs[1]->lost : NULL;
}

bool comparison_needs_rerun(const Comparison *comparison)
{
    return comparison->reruns[RERUN_NONE] < comparison->cases->len || comparison_lost(comparison) ||
           comparison_broad_verdict(comparison) == VERDICT_SUSPECT;
}

Verdict comparison_broad_verdict(const Comparison *comparison)
{
    const GArray *hosts = comparison->slow_hosts;
    Verdict verdict =
        comparison->together <= VERDICT_SUSPECT ? comparison->together : VERDICT_SKIPPED;
    if (hosts->len)
        verdict = MIN(verdict, g_array_index(hosts, SlowHost, 0).is_firm ? VERDICT_REGRESSED
                                                                         : VERDICT_SUSPECT);
    return comparison->counts[VERDICT_REGRESSED] ? VERDICT_SKIPPED : verdict;
}

Verdict comparison_verdict(const Comparison *comparison)
{
    Verdict verdict = 0;
    while (verdict < comparison_broad_verdict(comparison) && comparison->counts[verdict] == 0)
        verdict++;
    return verdict;
}

static double severity(const CaseResult *result)
{
    if (isnan(result->ratio))
        return 0;
    return result->verdict == VERDICT_IMPROVED ? 1 / result->ratio : result->ratio;
}

static int compare_severity(gconstpointer a, gconstpointer b)
{
    const CaseResult *first = *(const CaseResult *const *)a;
    const CaseResult *second = *(const CaseResult *const *)b;
    if (first->verdict != second->verdict)
        return first->verdict < second->verdict ? -1 : 1;
    if (!first->rerun != !second->rerun)
        return first->rerun ? -1 : 1;
    return (severity(first) < severity(second)) - (severity(first) > severity(second));
}

GPtrArray *comparison_worst_first(const Comparison *comparison)
{
    GPtrArray *results = g_ptr_array_sized_new(comparison->cases->len);
    for (guint i = 0; i < comparison->cases->len; i++)
        g_ptr_array_add(results, comparison_case(comparison, i));
    g_ptr_array_sort(results, compare_severity);
    return results;
}

static void case_result_clear(gpointer data)
{
    CaseResult *result = data;
    g_free(result->baseline.launches);
    g_free(result->candidate.launches);
    g_clear_pointer(&result->slow_ranks, g_array_unref);
}

Comparison *comparison_new(GArray *cases, double threshold)
{
    g_array_set_clear_func(cases, case_result_clear);
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .baseline.runs = g_ptr_array_new(),
        .candidate.runs = g_ptr_array_new(),
        .threshold = threshold,
        .cases = cases,
        .detectable = NAN,
        .proven = NAN,
        .slow_ranks = g_array_new(FALSE, TRUE, sizeof(SlowRank)),
        .overall = {NAN, NAN, NAN},
        .together = VERDICT_SKIPPED,
        .slow_hosts = g_array_new(FALSE, FALSE, sizeof(SlowHost)),
    };
    return comparison;
}

static void side_clear(Side *side)
{
    g_free(side->name);
    g_ptr_array_unref(side->runs);
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    side_clear(&comparison->baseline);
    side_clear(&comparison->candidate);
    g_free(comparison->within);
    g_array_unref(comparison->cases);
    for (guint i = 0; i < comparison->slow_ranks->len; i++)
        g_ptr_array_unref(g_array_index(comparison->slow_ranks, SlowRank, i).runs);
    g_array_unref(comparison->slow_ranks);
    g_array_unref(comparison->slow_hosts);
    g_free(comparison->headline);
    g_clear_pointer(&comparison->findings, g_ptr_array_unref);
    g_clear_pointer(&comparison->environment_changes, g_ptr_array_unref);
    g_clear_pointer(&comparison->price, price_free);
    g_free(comparison);
}

char *comparison_title(const Comparison *comparison)
{
    return g_strconcat(comparison->candidate.name, comparison->within ? ", " : NULL,
                       comparison->within, NULL);
}

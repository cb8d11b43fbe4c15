#include "store/analysis/comparison/sides.h"

#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches/launch.h"
#include "store/analysis/launches/matching.h"
#include "store/analysis/launches/stacks.h"
#include "store/analysis/launches/subsets.h"
#include "store/workload/query.h"
#include "store/workload/stack.h"

#define MAX_VALUES_LISTED 40

/* The side's one value of the key, which for a variable may be that it was not set. */
static const char *only_value(const GPtrArray *runs, const char *key, const char *side_name,
                              GError **error)
{
    g_autoptr(GPtrArray) subsets = subsets_by(runs, key);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint i = 0; i < subsets->len; i++) {
        const Subset *subset = subsets->pdata[i];
        const Run *run = ((const SelectedRun *)subset->runs->pdata[0])->run;
        bool is_unset = fact_is_variable(key) && !g_str_equal(run->state, RUN_IMPORTED);
        if (subset->value || is_unset || subsets->len > 1)
            g_ptr_array_add(values, (gpointer)(subset->value ? subset->value : intern(NOT_SET)));
    }
    if (values->len == 1)
        return values->pdata[0];
    g_autofree char *list = text_list(values, MAX_VALUES_LISTED);
    error_set(error, ERROR_INPUT, "--changed %s: the %s %s%s", key, side_name,
              values->len ? "has several values: " : "does not record it", list);
    return NULL;
}

static bool check_changed(const Pairing *pairing, const Rules *rules, GError **error)
{
    for (guint i = 0; pairing->baseline->len && pairing->candidate->len && i < rules->changed->len;
         i++) {
        const char *key = rules->changed->pdata[i];
        const char *before = only_value(pairing->baseline, key, "baseline", error);
        const char *after = before ? only_value(pairing->candidate, key, "candidate", error) : NULL;
        if (!after)
            return false;
        if (before == after)
            return error_false(error, ERROR_INPUT,
                               "--changed %s: both sides have launches with %s, so the change "
                               "under test was not in place",
                               key, before);
    }
    return true;
}

static Comparison *compare_pairing(const Pairing *pairing, NamedRuns baseline, NamedRuns candidate,
                                   const Rules *rules, GError **error)
{
    g_autoptr(Comparison) comparison =
        match_cases(pairing->baseline, pairing->candidate, rules, QUESTION_COMPARISON, error);
    if (!comparison)
        return NULL;
    comparison->within = g_strdup(pairing->within);
    comparison->baseline.name = g_utf8_make_valid(baseline.name, -1);
    comparison->candidate.name = g_utf8_make_valid(candidate.name, -1);
    comparison->baseline.input = baseline.input;
    comparison->candidate.input = candidate.input;
    decide_verdicts(comparison);
    find_instability(comparison);
    if (!find_slow_ranks(comparison, error))
        return NULL;
    return g_steal_pointer(&comparison);
}

/* A job that crashed before its first size has no case to share, but it did fail. */
static bool has_common_case(const Comparison *comparison)
{
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if ((result->baseline.count && result->candidate.count) ||
            (result->verdict == VERDICT_FAILED && case_is_whole_job(&result->key)))
            return true;
    }
    return false;
}

static size_t most_launches(const GPtrArray *runs, const Rules *rules)
{
    g_autoptr(GHashTable) counts =
        g_hash_table_new_full(case_key_hash, case_key_equal, g_free, NULL);
    size_t most = 0;
    for (guint i = 0; i < runs->len && most < (size_t)rules->latest; i++) {
        const GPtrArray *cases = ((const SelectedRun *)runs->pdata[i])->cases;
        for (guint j = 0; j < cases->len; j++) {
            CaseKey key = rules_mask(rules, &((const RunCase *)cases->pdata[j])->key);
            size_t count = MIN(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, &key)) + 1, i + 1);
            g_hash_table_insert(counts, g_memdup2(&key, sizeof key), GSIZE_TO_POINTER(count));
            most = MAX(most, count);
        }
    }
    return most;
}

static bool check_latest(NamedRuns candidate, const Rules *rules, GError **error)
{
    size_t launches = most_launches(candidate.runs, rules);
    return selected_runs_check_dated(candidate.runs, "--latest", error) &&
           (launches >= (size_t)rules->latest ||
            error_false(error, ERROR_INPUT,
                        "too few runs for --latest %zu: '%s' has at most %zu run%s of any case",
                        (size_t)rules->latest, candidate.name, launches,
                        text_plural((int64_t)launches)));
}

static bool refuse_unmatched(const GPtrArray *comparisons, GError **error)
{
    g_autofree char *cause = NULL;
    for (guint i = 0; !cause && i < comparisons->len; i++)
        cause = describe_mismatch(comparisons->pdata[i]);
    const Comparison *first = comparisons->pdata[0];
    return error_false(error, ERROR_INPUT, "'%s' and '%s' have no case in common: %s",
                       first->baseline.name, first->candidate.name,
                       cause ? cause : "no value of the --within key is on both sides");
}

static bool check_comparable(const GPtrArray *comparisons, GError **error)
{
    for (guint i = 0; i < comparisons->len; i++)
        if (has_common_case(comparisons->pdata[i]))
            return true;
    return refuse_unmatched(comparisons, error);
}

bool compare_sides(NamedRuns baseline, NamedRuns candidate, const Rules *rules,
                   GPtrArray *comparisons, GError **error)
{
    if (rules->latest != NO_VALUE && !check_latest(candidate, rules, error))
        return false;
    g_autoptr(GPtrArray) wholes = pairings_new(baseline.runs, candidate.runs, rules, error);
    if (!wholes)
        return false;
    g_autoptr(GPtrArray) pairings = pairing_array_new();
    for (guint i = 0; i < wholes->len; i++)
        if ((rules->latest == NO_VALUE && !check_changed(wholes->pdata[i], rules, error)) ||
            !stacks_divide(wholes->pdata[i], rules, pairings, error))
            return false;
    for (guint i = 0; rules->latest != NO_VALUE && i < pairings->len; i++)
        if (!check_changed(pairings->pdata[i], rules, error))
            return false;

    g_autoptr(GPtrArray) added = g_ptr_array_new();
    for (guint i = 0; i < pairings->len; i++) {
        Comparison *comparison =
            compare_pairing(pairings->pdata[i], baseline, candidate, rules, error);
        if (!comparison)
            return false;
        g_ptr_array_add(comparisons, comparison);
        g_ptr_array_add(added, comparison);
    }
    return check_comparable(added, error);
}

static bool subset_matches(const Subset *subset, const Filter *filter)
{
    const SelectedRun *first = subset->runs->pdata[0];
    g_autoptr(GPtrArray) cases = filter_cases(filter, first->run);
    return g_ptr_array_find(cases, first->cases->pdata[0], NULL);
}

/* The subset of that value, or else the only one that --where would take it for: 8M, a run's id.
 */
static const Subset *find_subset(const GPtrArray *subsets, const char *key, const char *value)
{
    for (guint i = 0; i < subsets->len; i++) {
        const Subset *subset = subsets->pdata[i];
        if (g_str_equal(subset->value ? subset->value : "", value))
            return subset;
    }
    g_autofree char *assignment = g_strconcat(key, "=", value, NULL);
    g_autoptr(Filter) filter = filter_parse((const char *const[]){assignment, NULL}, NULL);
    const Subset *found = NULL;
    for (guint i = 0; filter && i < subsets->len; i++) {
        if (!subset_matches(subsets->pdata[i], filter))
            continue;
        if (found)
            return NULL;
        found = subsets->pdata[i];
    }
    return found;
}

static const Subset *choose_baseline(const GPtrArray *subsets, const char *key, const char *value,
                                     GError **error)
{
    const Subset *baseline = value ? find_subset(subsets, key, value) : NULL;
    if (baseline)
        return baseline;

    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint i = 0; i < subsets->len; i++)
        if (((const Subset *)subsets->pdata[i])->value)
            g_ptr_array_add(values, (gpointer)((const Subset *)subsets->pdata[i])->value);
    g_autofree char *list = text_list(values, MAX_VALUES_LISTED);
    g_ptr_array_add(values, NULL);
    if (value)
        text_set_unknown(error, "--baseline value", value, (const char *const *)values->pdata);
    else
        error_set(error, ERROR_INPUT, "--by needs --baseline VALUE; the values of '%s' are %s", key,
                  *list ? list : "all left out by --where");
    return NULL;
}

static char *subset_name(const Subset *subset, const char *key)
{
    return g_strconcat(key, "=", subset->value ? subset->value : "(none)", NULL);
}

bool compare_by_key(const Selection *selection, const char *key, const char *baseline_value,
                    const Rules *rules, Analysis *analysis, GError **error)
{
    const GPtrArray *runs = selection->runs;
    if (!subsets_check_exclusive(runs, key, "--by", error))
        return false;
    g_autoptr(GPtrArray) subsets = subsets_by(runs, key);
    const Subset *baseline = choose_baseline(subsets, key, baseline_value, error);
    if (!baseline)
        return false;
    if (query_is_of_case(key))
        g_ptr_array_add(rules->ignored, (gpointer)intern(key));

    g_autofree char *baseline_name = subset_name(baseline, key);
    for (guint i = 0; i < subsets->len; i++) {
        const Subset *candidate = subsets->pdata[i];
        g_autofree char *name = subset_name(candidate, key);
        if (candidate == baseline)
            continue;
        if (!candidate->value)
            g_ptr_array_add(analysis->warnings,
                            g_strdup_printf("what has no '%s' is left out, in %u run%s; "
                                            "--baseline '' would make it the baseline",
                                            key, candidate->runs->len,
                                            text_plural(candidate->runs->len)));
        else if (!compare_sides((NamedRuns){baseline_name, baseline->runs, NULL},
                                (NamedRuns){name, candidate->runs, selection}, rules,
                                analysis->comparisons, error))
            return false;
    }
    return analysis->comparisons->len ||
           error_false(error, ERROR_INPUT, "there is no candidate: '%s' has no value but '%s'", key,
                       baseline_value);
}

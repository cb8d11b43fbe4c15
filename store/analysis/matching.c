#include "store/analysis/matching.h"

#include "store/analysis/launches.h"
#include "store/analysis/selection.h"

#include <math.h>

enum { BASELINE, CANDIDATE, SIDE_COUNT };

/* The launches of the cases that have one key. */
typedef struct {
    CaseKey key;
    GArray *launches[SIDE_COUNT];
    bool mixed; /* a side has several cases that differ only in what is ignored */
} Match;

typedef struct {
    GPtrArray *all; /* Match */
    GHashTable *by_key;
} Matches;

#define launch_at(launches, index) (&g_array_index(launches, Launch, index))

static void match_free(gpointer data)
{
    Match *match = data;
    g_array_unref(match->launches[BASELINE]);
    g_array_unref(match->launches[CANDIDATE]);
    g_free(match);
}

static Matches matches_new(void)
{
    return (Matches){g_ptr_array_new_with_free_func(match_free),
                     g_hash_table_new(case_key_hash, case_key_equal)};
}

static void matches_clear(Matches *matches)
{
    g_hash_table_unref(matches->by_key);
    g_ptr_array_unref(matches->all);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Matches, matches_clear)

static void matches_add(Matches *matches, const CaseKey *key, int side, Launch launch)
{
    Match *match = g_hash_table_lookup(matches->by_key, key);
    if (!match) {
        match = g_new0(Match, 1);
        match->key = *key;
        for (int each = 0; each < SIDE_COUNT; each++)
            match->launches[each] = g_array_new(FALSE, FALSE, sizeof(Launch));
        g_ptr_array_add(matches->all, match);
        g_hash_table_insert(matches->by_key, &match->key, match);
    }
    GArray *launches = match->launches[side];
    if (launches->len &&
        !case_key_equal(&launch_at(launches, 0)->run_case->key, &launch.run_case->key))
        match->mixed = true;
    g_array_append_val(launches, launch);
}

static void add_side(Matches *matches, int side, const GPtrArray *runs, const Rules *rules)
{
    for (guint i = 0; i < runs->len; i++) {
        const SelectedRun *selected = runs->pdata[i];
        for (guint j = 0; j < selected->cases->len; j++) {
            const RunCase *run_case = selected->cases->pdata[j];
            CaseKey key = rules_mask(rules, &run_case->key);
            matches_add(matches, &key, side,
                        (Launch){.run = selected->run, .run_case = run_case, .time_us = NAN});
        }
    }
}

static CaseSide side_of(const GArray *launches)
{
    return (CaseSide){g_memdup2(launches->data, launches->len * sizeof(Launch)), launches->len,
                      .time_us = NAN};
}

static void add_case(GArray *cases, const CaseKey *key, const Match *baseline,
                     const Match *candidate)
{
    CaseResult result = {
        .key = *key,
        .baseline = side_of(baseline->launches[BASELINE]),
        .candidate = side_of(candidate->launches[CANDIDATE]),
        .ratio = NAN,
        .ratio_low = NAN,
        .ratio_high = NAN,
        .log_error = NAN,
        .freedom = NAN,
        .p_slower = NAN,
        .p_faster = NAN,
        .detectable = NAN,
    };
    g_array_append_val(cases, result);
}

/* The side's one variant, or NULL if it has none or several. */
static const Match *only_variant(const Matches *variants, int side)
{
    const Match *only = NULL;
    for (guint i = 0; i < variants->all->len; i++) {
        const Match *variant = variants->all->pdata[i];
        if (variant->launches[side]->len == 0)
            continue;
        if (only)
            return NULL;
        only = variant;
    }
    return only;
}

static bool refuse_ambiguous(const Match *baseline, const Match *candidate, GError **error)
{
    g_autofree char *baseline_text = case_key_describe(&baseline->key);
    g_autofree char *candidate_text = case_key_describe(&candidate->key);
    return error_false(
        error, ERROR_INPUT,
        "--ignore leaves several cases on each side that could match, such as '%s' "
        "and '%s'; keep one of each with --where, as in --where impl=A --where impl=B",
        baseline_text, candidate_text);
}

/* Different cases of one side are not launches of one case, so they are never pooled. Each meets
 * its equal on the other side, or else that side's only case: both of nccl-tests' placements meet
 * ours.
 */
static bool add_variants(GArray *cases, const Match *match, GError **error)
{
    g_auto(Matches) variants = matches_new();
    for (int side = 0; side < SIDE_COUNT; side++)
        for (guint i = 0; i < match->launches[side]->len; i++) {
            const Launch *launch = launch_at(match->launches[side], i);
            matches_add(&variants, &launch->run_case->key, side, *launch);
        }

    const Match *only[] = {only_variant(&variants, BASELINE), only_variant(&variants, CANDIDATE)};
    const Match *unmatched[SIDE_COUNT] = {NULL};
    for (guint i = 0; i < variants.all->len; i++) {
        const Match *variant = variants.all->pdata[i];
        const Match *pair[] = {variant, variant};
        bool is_partner = false;
        for (int side = 0, other = 1; side < SIDE_COUNT; side++, other--) {
            if (variant->launches[other]->len)
                continue;
            is_partner = variant == only[side];
            if (only[other])
                pair[other] = only[other];
            else if (!is_partner)
                unmatched[side] = variant;
        }
        if (!is_partner)
            add_case(cases, &variant->key, pair[BASELINE], pair[CANDIDATE]);
    }
    if (unmatched[BASELINE] && unmatched[CANDIDATE])
        return refuse_ambiguous(unmatched[BASELINE], unmatched[CANDIDATE], error);
    return true;
}

static int compare_matches(gconstpointer a, gconstpointer b)
{
    return case_key_compare(&(*(const Match *const *)a)->key, &(*(const Match *const *)b)->key);
}

/* Each run is in key order, so when all have the same cases there is nothing to do. */
static void sort_matches(GPtrArray *matches)
{
    for (guint i = 1; i < matches->len; i++)
        if (compare_matches(&matches->pdata[i - 1], &matches->pdata[i]) > 0) {
            g_ptr_array_sort(matches, compare_matches);
            return;
        }
}

static int compare_results(gconstpointer a, gconstpointer b)
{
    return case_key_compare(&((const CaseResult *)a)->key, &((const CaseResult *)b)->key);
}

static void list_runs(Side *side, const GPtrArray *runs)
{
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(side->runs, (gpointer)((const SelectedRun *)runs->pdata[i])->run);
}

Comparison *match_cases(const GPtrArray *baseline, const GPtrArray *candidate, const Rules *rules,
                        GError **error)
{
    g_auto(Matches) matches = matches_new();
    add_side(&matches, BASELINE, baseline, rules);
    add_side(&matches, CANDIDATE, candidate, rules);
    sort_matches(matches.all);

    GArray *cases = g_array_sized_new(FALSE, FALSE, sizeof(CaseResult), matches.all->len);
    g_autoptr(Comparison) comparison = comparison_new(cases, rules->threshold);
    bool any_mixed = false;
    for (guint i = 0; i < matches.all->len; i++) {
        const Match *match = matches.all->pdata[i];
        any_mixed = any_mixed || match->mixed;
        if (match->mixed && !add_variants(cases, match, error))
            return NULL;
        if (!match->mixed)
            add_case(cases, &match->key, match, match);
    }
    if (any_mixed)
        g_array_sort(cases, compare_results);
    list_runs(&comparison->baseline, baseline);
    list_runs(&comparison->candidate, candidate);
    return g_steal_pointer(&comparison);
}

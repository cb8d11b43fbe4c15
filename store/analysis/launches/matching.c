#include "store/analysis/launches/matching.h"

#include "store/analysis/launches/launch.h"
#include "store/analysis/launches/selection.h"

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

static void add_side(Matches *matches, int side, const GPtrArray *runs, const Rules *rules,
                     Question question)
{
    for (guint i = 0; i < runs->len; i++) {
        const SelectedRun *selected = runs->pdata[i];
        const char *hosts = run_values(selected->run, "host");
        for (guint j = 0; j < selected->cases->len; j++) {
            const RunCase *run_case = selected->cases->pdata[j];
            CaseKey key = rules_mask(rules, &run_case->key);
            matches_add(matches, &key, side, launch_new(selected->run, run_case, hosts, question));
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

#define LOOSE_PARTS (PART_IMPL | PART_DTYPE | PART_DEVICE | PART_RANKS | PART_NODES | PART_METHOD)
#define MOST_RIVALS 256

static Parts unknown_parts(const CaseKey *key)
{
    CaseKey blank = case_key_blank();
    return ~key_differences(key, &blank) & LOOSE_PARTS;
}

static bool is_alone_on(const Match *match, int side)
{
    return match->launches[side]->len && !match->launches[!side]->len && !match->mixed;
}

/* The one case of the other side that differs only in what one of the two does not know. */
static Match *only_fit(const Match *match, const GPtrArray *rivals, int side)
{
    Match *only = NULL;
    for (guint i = 0; i < rivals->len; i++) {
        Match *rival = rivals->pdata[i];
        if (rival == match || !rival->launches[side]->len ||
            key_differences(&match->key, &rival->key) &
                ~(unknown_parts(&match->key) | unknown_parts(&rival->key)))
            continue;
        if (only)
            return NULL;
        only = rival;
    }
    return only && is_alone_on(only, side) ? only : NULL;
}

static Parts join_loosely(Match *into, Match *from)
{
    Parts differences = key_differences(&into->key, &from->key);
    for (size_t i = 0; i < KEY_PART_COUNT; i++) {
        const KeyPart *part = &key_parts[i];
        if (!(unknown_parts(&into->key) & 1U << i))
            continue;
        if (part->is_number)
            key_part_set_number(part, &into->key, key_part_number(part, &from->key));
        else
            key_part_set_text(part, &into->key, key_part_text(part, &from->key));
    }
    g_array_append_vals(into->launches[CANDIDATE], from->launches[CANDIDATE]->data,
                        from->launches[CANDIDATE]->len);
    g_array_set_size(from->launches[CANDIDATE], 0);
    return differences;
}

/* Gives the parts that were taken on trust. It spoils `by_key`, and leaves some Matches empty. */
static Parts match_unknown_parts(const GPtrArray *all)
{
    bool is_needed = false;
    for (guint i = 0; i < all->len; i++)
        is_needed |= is_alone_on(all->pdata[i], BASELINE);
    g_autoptr(GHashTable) sizes = g_hash_table_new_full(case_key_hash, case_key_equal, g_free,
                                                        (GDestroyNotify)g_ptr_array_unref);
    Parts trusted = 0;
    for (int pass = 0; is_needed && pass < 2; pass++)
        for (guint i = 0; i < all->len; i++) {
            Match *match = all->pdata[i];
            CaseKey size = key_without(&match->key, LOOSE_PARTS);
            if (!g_hash_table_contains(sizes, &size))
                g_hash_table_insert(sizes, g_memdup2(&size, sizeof size), g_ptr_array_new());
            GPtrArray *rivals = g_hash_table_lookup(sizes, &size);
            if (pass == 0)
                g_ptr_array_add(rivals, match);
            Match *fit = pass == 1 && rivals->len <= MOST_RIVALS && is_alone_on(match, BASELINE)
                             ? only_fit(match, rivals, CANDIDATE)
                             : NULL;
            if (fit && only_fit(fit, rivals, BASELINE) == match)
                trusted |= join_loosely(match, fit);
        }
    return trusted;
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
                        Question question, GError **error)
{
    g_auto(Matches) matches = matches_new();
    add_side(&matches, BASELINE, baseline, rules, question);
    add_side(&matches, CANDIDATE, candidate, rules, question);
    Parts trusted = match_unknown_parts(matches.all);
    sort_matches(matches.all);

    GArray *cases = g_array_sized_new(FALSE, FALSE, sizeof(CaseResult), matches.all->len);
    g_autoptr(Comparison) comparison = comparison_new(cases, rules->threshold);
    comparison->trusted = trusted;
    comparison->by_share = rules->by_share;
    bool any_mixed = false;
    for (guint i = 0; i < matches.all->len; i++) {
        const Match *match = matches.all->pdata[i];
        any_mixed = any_mixed || match->mixed;
        if (match->mixed && !add_variants(cases, match, error))
            return NULL;
        if (!match->mixed && match->launches[BASELINE]->len + match->launches[CANDIDATE]->len)
            add_case(cases, &match->key, match, match);
    }
    if (any_mixed)
        g_array_sort(cases, compare_results);
    list_runs(&comparison->baseline, baseline);
    list_runs(&comparison->candidate, candidate);
    return g_steal_pointer(&comparison);
}

/* Whether a job of another size had those bytes. `ranks` has the last that did. */
static bool is_shared(GHashTable *ranks, const CaseKey *key, int64_t bytes)
{
    char *size = g_strdup_printf("%s %" G_GINT64_FORMAT, key->primitive, bytes);
    const int64_t *known = g_hash_table_lookup(ranks, size);
    g_hash_table_insert(ranks, size, (gpointer)&key->ranks);
    return known && *known != key->ranks;
}

bool sizes_match_by_share(const GPtrArray *selections, const Rules *rules)
{
    g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) shares = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool has_total = false;
    bool has_share = false;
    for (guint s = 0; rules_ignore(rules, intern("ranks")) && s < selections->len; s++) {
        const GPtrArray *runs = ((const Selection *)selections->pdata[s])->runs;
        for (guint r = 0; r < runs->len; r++) {
            const GPtrArray *cases = ((const SelectedRun *)runs->pdata[r])->cases;
            for (guint i = 0; i < cases->len; i++) {
                const CaseKey *key = &((const RunCase *)cases->pdata[i])->key;
                if (key->bytes <= 0 || key->ranks <= 0 || !size_is_per_rank(key->primitive))
                    continue;
                has_total |= is_shared(totals, key, key->bytes);
                has_share |= is_shared(shares, key, key->bytes / key->ranks);
            }
        }
    }
    return has_share && !has_total;
}

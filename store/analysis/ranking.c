#include "store/analysis/ranking.h"

#include "store/analysis/comparison/rule.h"
#include "store/analysis/group.h"
#include "store/analysis/launches/matching.h"
#include "store/analysis/launches/stacks.h"
#include "store/analysis/pricing.h"
#include "store/workload/impl_name.h"
#include "store/workload/known_facts.h"
#include "store/workload/primitives.h"

#define MAX_TEXTS_LISTED 3

#define view_at(ranking, index) ((const View *)(ranking)->views->pdata[index])

static void range_clear(gpointer range)
{
    g_ptr_array_unref(((SizeRange *)range)->winners);
}

static void difference_clear(gpointer difference)
{
    g_ptr_array_unref(((Difference *)difference)->texts);
}

static Ranking *ranking_new(const char *key, const char *within, const char *more)
{
    Ranking *ranking = g_new(Ranking, 1);
    *ranking = (Ranking){
        .key = key,
        .within =
            within && more ? g_strjoin(", ", within, more, NULL) : g_strdup(within ? within : more),
        .views = views_new(),
        .orders = orders_new(),
        .shared = g_ptr_array_new(),
        .ranges = g_array_new(FALSE, FALSE, sizeof(SizeRange)),
        .differences = g_array_new(FALSE, FALSE, sizeof(Difference)),
        .combined = orders_new(),
    };
    g_array_set_clear_func(ranking->ranges, range_clear);
    g_array_set_clear_func(ranking->differences, difference_clear);
    return ranking;
}

void ranking_free(Ranking *ranking)
{
    g_free(ranking->within);
    g_ptr_array_unref(ranking->views);
    g_ptr_array_unref(ranking->orders);
    g_ptr_array_unref(ranking->shared);
    g_ptr_array_unref(ranking->combined);
    g_array_unref(ranking->ranges);
    g_array_unref(ranking->differences);
    g_clear_pointer(&ranking->unpriced, g_array_unref);
    g_clear_pointer(&ranking->totals, g_array_unref);
    g_free(ranking);
}

static void hold_orders(Ranking *ranking)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ranking->views->len; i++)
        for (guint j = 0; j < view_at(ranking, i)->cases->len; j++)
            g_hash_table_insert(names, view_at(ranking, i)->cases->pdata[j],
                                (gpointer)intern(view_at(ranking, i)->label));
    g_autoptr(GPtrArray) all = views_cases(ranking->views);
    g_autoptr(GPtrArray) keys = groups_new(all, 0);
    for (guint i = 0; i < keys->len; i++) {
        const Group *same = keys->pdata[i];
        CaseOrder *order = orders_add(ranking->orders, &same->key);
        for (guint j = 0; j < same->cases->len; j++) {
            const CaseResult *result = group_case(same, j);
            case_order_enter(order, g_hash_table_lookup(names, result), result);
            ranking->unfit = ranking->unfit ? ranking->unfit : side_find_unfit(&result->candidate);
        }
        ranking->has_failures |= order->failed->len > 0;
        guint timed = order->choices->len;
        if (timed + order->failed->len > 1 || order->failed->len)
            continue;
        ranking->lone_cases += timed;
        g_ptr_array_remove_index(ranking->orders, ranking->orders->len - 1);
    }
    orders_decide(ranking->orders);
}

static void find_shared(Ranking *ranking, const GPtrArray *names, bool with_disturbed)
{
    for (guint i = 0; names->len && i < ranking->orders->len; i++) {
        bool has_all = true;
        for (guint j = 0; has_all && j < names->len; j++) {
            const Choice *choice = case_order_find(ranking->orders->pdata[i], names->pdata[j]);
            has_all = choice && (with_disturbed || !choice->disturbed);
        }
        if (has_all)
            g_ptr_array_add(ranking->shared, ranking->orders->pdata[i]);
    }
}

/* Those that failed a case which another passed; or none, if that would leave no winner. */
static GHashTable *find_failed(const Ranking *ranking, const GPtrArray *names)
{
    GHashTable *failed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ranking->orders->len; i++) {
        const CaseOrder *order = ranking->orders->pdata[i];
        for (guint j = 0; order->choices->len && j < order->failed->len; j++)
            g_hash_table_add(failed, order->failed->pdata[j]);
    }
    for (guint i = 0; i < names->len; i++)
        if (!g_hash_table_contains(failed, names->pdata[i]))
            return failed;
    g_hash_table_remove_all(failed);
    return failed;
}

static void total_clear(gpointer total)
{
    g_free(((CaseResult *)total)->candidate.launches);
}

/* NULL if the shared cases price nothing of it. */
static CaseOrder *order_by_workload(Ranking *ranking, const GPtrArray *names, GHashTable *failed,
                                    const GArray *workload)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (guint i = 0; i < ranking->shared->len; i++)
        g_ptr_array_add(keys, &((CaseOrder *)ranking->shared->pdata[i])->key);
    ranking->unpriced = g_array_new(FALSE, FALSE, sizeof(Message));
    g_autoptr(GArray) terms = terms_find(workload, keys, ranking->unpriced);
    if (terms->len == 0)
        return NULL;
    ranking->totals = g_array_sized_new(FALSE, FALSE, sizeof(CaseResult), names->len);
    g_array_set_clear_func(ranking->totals, total_clear);
    g_autoptr(GPtrArray) step = orders_new();
    CaseOrder *order = orders_add(step, keys->pdata[term_at(terms, 0)->index]);
    for (guint v = 0; v < names->len; v++) {
        g_autoptr(GPtrArray) sides = g_ptr_array_new();
        for (guint i = 0; i < ranking->shared->len; i++)
            g_ptr_array_add(
                sides,
                (gpointer)&case_order_find(ranking->shared->pdata[i], names->pdata[v])->side);
        CaseResult total = {order->key, VERDICT_NEW, .candidate = terms_total(terms, sides)};
        g_array_append_val(ranking->totals, total);
        case_order_enter(order, names->pdata[v], &g_array_index(ranking->totals, CaseResult, v));
    }
    orders_decide(step);
    return orders_combine(step, names, failed, ranking->combined);
}

/* Among the values of the fullest order, which are usually all. */
static void find_order(Ranking *ranking, const GArray *workload)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < ranking->orders->len; i++) {
        const CaseOrder *order = ranking->orders->pdata[i];
        if (order->choices->len <= names->len)
            continue;
        g_ptr_array_set_size(names, 0);
        for (guint j = 0; j < order->choices->len; j++)
            g_ptr_array_add(names, (gpointer)case_order_choice(order, j)->name);
    }
    find_shared(ranking, names, false);
    if (!ranking->shared->len)
        find_shared(ranking, names, true);
    g_autoptr(GHashTable) failed = find_failed(ranking, names);
    if (ranking->shared->len)
        ranking->overall = workload
                               ? order_by_workload(ranking, names, failed, workload)
                               : orders_combine(ranking->shared, names, failed, ranking->combined);
}

/* False, and no change, if none of its winners is among the order's best. */
static bool extend_range(SizeRange *range, const CaseOrder *order)
{
    if (key_differences(&range->last->key, &order->key) & PARTS_BUT_SIZE)
        return false;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (guint i = 0; i < range->winners->len; i++) {
        const Choice *choice = case_order_find(order, range->winners->pdata[i]);
        if (choice && choice_is_best(choice))
            g_ptr_array_add(kept, range->winners->pdata[i]);
    }
    if (kept->len == 0)
        return false;
    g_ptr_array_unref(range->winners);
    range->winners = g_steal_pointer(&kept);
    range->last = order;
    return true;
}

static void find_ranges(Ranking *ranking)
{
    GArray *ranges = ranking->ranges;
    for (guint i = 0; i < ranking->orders->len; i++) {
        const CaseOrder *order = ranking->orders->pdata[i];
        if (order->choices->len &&
            !(ranges->len &&
              extend_range(&g_array_index(ranges, SizeRange, ranges->len - 1), order)))
            g_array_append_vals(ranges, &(SizeRange){order, order, case_order_best(order)}, 1);
    }
}

#define RANKS_A_NODE "ranks a node"

static const char *texts_of(const View *view, const char *name)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; !g_str_equal(name, RANKS_A_NODE) && i < view->runs->len; i++)
        g_ptr_array_extend_and_steal(texts, query_values(view->runs->pdata[i], NULL, name));
    for (guint i = 0; g_str_equal(name, RANKS_A_NODE) && i < view->cases->len; i++) {
        const CaseResult *result = view->cases->pdata[i];
        const CaseKey *key = &result->candidate.launches[0].run_case->key;
        if (key->ranks <= 0 || key->nodes <= 0)
            continue;
        g_autofree char *text = g_strdup_printf("%g", (double)key->ranks / (double)key->nodes);
        g_ptr_array_add(texts, (gpointer)intern(text));
    }
    texts_sort_unique(texts);
    g_autofree char *list = text_list(texts, MAX_TEXTS_LISTED);
    return text_intern(list);
}

static bool add_difference(Ranking *ranking, const char *name)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    bool differs = false;
    for (guint i = 0; i < ranking->views->len; i++) {
        g_ptr_array_add(texts, (gpointer)texts_of(view_at(ranking, i), name));
        differs |= texts->pdata[i] != texts->pdata[0];
    }
    if (differs)
        g_array_append_vals(ranking->differences, &(Difference){name, g_steal_pointer(&texts)}, 1);
    return differs;
}

static void find_differences(Ranking *ranking, const Rules *rules)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const char *own = strchr(ranking->key, '.');
    g_hash_table_add(seen, (gpointer)ranking->key);
    g_hash_table_add(seen, (gpointer)intern(own ? own + 1 : ranking->key));
    if (ranking->key == intern("cluster"))
        g_hash_table_add(seen, (gpointer)intern("host"));
    if (rules_ignore(rules, "ranks") && ranking->key != intern("ranks") &&
        add_difference(ranking, RANKS_A_NODE))
        g_hash_table_add(seen, (gpointer)intern("ranks"));
    for (guint i = 0; i < rules->ignored->len; i++)
        if (g_hash_table_add(seen, rules->ignored->pdata[i]))
            add_difference(ranking, rules->ignored->pdata[i]);
    for (guint i = 1; i < ranking->views->len; i++) {
        g_autoptr(GPtrArray) changes =
            environment_changes(view_at(ranking, 0)->runs, view_at(ranking, i)->runs);
        for (guint j = 0; j < changes->len; j++) {
            const char *name = intern(((const EnvironmentChange *)changes->pdata[j])->key);
            if (g_hash_table_add(seen, (gpointer)name))
                add_difference(ranking, name);
        }
    }
}

typedef struct {
    const char *key;
    const Rules *rules; /* the key is ignored too */
    GPtrArray *rankings;
    GPtrArray *warnings;
    guint most_values;
    char *mismatch; /* why values shared no case */
} Search;

/* One value on one stack. */
typedef struct {
    const char *value;
    const char *stack; /* NULL if it has only one */
    GPtrArray *runs;
} Entry;

static void note_mismatch(Search *search, const Entry *entries)
{
    g_autoptr(Comparison) pair =
        match_cases(entries[0].runs, entries[1].runs, search->rules, QUESTION_RANKING, NULL);
    g_autofree char *cause = pair ? describe_mismatch(pair) : NULL;
    if (!search->mismatch && cause)
        search->mismatch =
            g_strdup_printf("with '%s' as the baseline and '%s' as the candidate, %s",
                            entries[0].value, entries[1].value, cause);
}

static bool rank(Search *search, const char *within, const Entry *entries, guint count,
                 GError **error)
{
    bool is_one_stack = entries[0].stack == entries[count - 1].stack;
    Ranking *ranking = ranking_new(search->key, within, is_one_stack ? entries[0].stack : NULL);
    g_ptr_array_add(search->rankings, ranking);
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        bool is_plain = is_one_stack || !entry->stack;
        g_autofree char *label =
            g_strconcat(entry->value, is_plain ? NULL : " with ", entry->stack, NULL);
        if (!views_add(ranking->views, entry->runs, search->rules, label, error))
            return false;
    }
    hold_orders(ranking);
    find_order(ranking, search->rules->workload);
    if (!ranking->overall && ranking->unpriced && !search->mismatch)
        search->mismatch =
            g_strdup("none that the workload sends; measure those with 'ddlb-run --workload'");
    if (!ranking->overall) {
        note_mismatch(search, entries);
        g_ptr_array_remove_index(search->rankings, search->rankings->len - 1);
        return true;
    }
    find_ranges(ranking);
    find_differences(ranking, search->rules);
    return true;
}

static int by_stack(gconstpointer a, gconstpointer b)
{
    return text_compare(((const Entry *)a)->stack, ((const Entry *)b)->stack);
}

static guint stack_end(const GArray *entries, guint first)
{
    const Entry *all = (const Entry *)(void *)entries->data;
    guint end = first;
    while (end < entries->len && all[end].stack == all[first].stack)
        end++;
    return end;
}

/* Where several values ran on each stack, each stack is a ranking. Otherwise a value enters once
 * for each of its stacks. */
static bool rank_entries(Search *search, const char *within, GArray *entries, GError **error)
{
    g_array_sort(entries, by_stack);
    bool divides = true;
    for (guint first = 0; first < entries->len; first = stack_end(entries, first))
        divides &= stack_end(entries, first) > first + 1 &&
                   g_array_index(entries, Entry, first).stack != NULL;
    for (guint first = 0, end = 0; first < entries->len; first = end) {
        end = divides ? stack_end(entries, first) : entries->len;
        if (!rank(search, within, &g_array_index(entries, Entry, first), end - first, error))
            return false;
    }
    return true;
}

/* A variable that is absent has its default, which competes too. */
static const char *value_of(const Subset *subset, const char *key)
{
    return subset->value || !fact_is_variable(key) ? subset->value : intern(NOT_SET);
}

static bool rank_part(Search *search, const char *within, const GPtrArray *runs, GError **error)
{
    g_autoptr(GPtrArray) subsets = subsets_by(runs, search->key);
    g_autoptr(GPtrArray) stacks = pairing_array_new();
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    guint values = 0;
    for (guint i = 0; i < subsets->len && entries->len <= MAX_RANKED_VALUES; i++) {
        const Subset *subset = subsets->pdata[i];
        const char *value = value_of(subset, search->key);
        if (!value) {
            g_ptr_array_add(search->warnings,
                            g_strdup_printf("what has no '%s' is left out, in %u run%s",
                                            search->key, subset->runs->len,
                                            text_plural(subset->runs->len)));
            continue;
        }
        g_ptr_array_extend_and_steal(stacks, stacks_of(subset->runs, search->rules));
        for (guint j = entries->len; j < stacks->len; j++) {
            const Pairing *stack = stacks->pdata[j];
            g_array_append_vals(entries, &(Entry){value, intern(stack->within), stack->candidate},
                                1);
        }
        values++;
    }
    if (entries->len > MAX_RANKED_VALUES)
        return error_false(error, ERROR_INPUT,
                           "--best ranks up to %d values, and '%s' has more; choose some with "
                           "--where, or find the bad ones with --outliers",
                           MAX_RANKED_VALUES, search->key);
    search->most_values = MAX(search->most_values, values);
    return values < 2 || rank_entries(search, within, entries, error);
}

/* Implementations compete only if they do the same work. NULL for a plain collective. */
static const char *league_of(const Run *run G_GNUC_UNUSED, const RunCase *run_case,
                             const void *data G_GNUC_UNUSED)
{
    const CaseKey *key = &run_case->key;
    Role role = impl_role(key->impl);
    if (!primitive_multiplies(key->primitive))
        return NULL;
    g_autofree char *name = g_strjoin(" ", key->primitive,
                                      role == ROLE_GEMM       ? "GEMM alone"
                                      : role == ROLE_TRANSFER ? "transfer alone"
                                                              : "schedules",
                                      case_order(key), NULL);
    return intern(name);
}

static bool rank_leagues(Search *search, const Pairing *part, GError **error)
{
    if (search->key != intern("impl"))
        return rank_part(search, part->within, part->candidate, error);
    g_autoptr(GPtrArray) leagues = subsets_by_value(part->candidate, league_of, NULL);
    for (guint i = 0; i < leagues->len; i++) {
        const Subset *league = leagues->pdata[i];
        const char *name = leagues->len > 1 ? league->value : NULL;
        g_autofree char *within = part->within && name ? g_strjoin(", ", part->within, name, NULL)
                                                       : g_strdup(name ? name : part->within);
        if (!rank_part(search, within, league->runs, error))
            return false;
    }
    return true;
}

bool rankings_find(GPtrArray *runs, const char *key, const Rules *rules, GPtrArray *rankings,
                   GPtrArray *warnings, GError **error)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_copy(rules->ignored, NULL, NULL);
    g_ptr_array_add(ignored, (gpointer)key);
    Rules own = *rules;
    own.ignored = ignored;
    g_autoptr(GPtrArray) parts = split_runs(runs, &own, QUESTION_RANKING);
    Search search = {key, &own, rankings, .warnings = warnings};
    bool ok = subsets_check_exclusive(runs, key, "--best", error);
    for (guint i = 0; ok && i < parts->len; i++)
        ok = rank_leagues(&search, parts->pdata[i], error);
    g_autofree char *mismatch = search.mismatch;
    if (!ok || rankings->len)
        return ok;
    if (search.most_values < 2)
        return error_false(
            error, ERROR_INPUT, "there is nothing to rank: '%s' has only one value%s", key,
            parts->len > 1          ? " in each cluster and --within value; to rank across "
                                      "clusters, add --ignore cluster"
            : key == intern("impl") ? " for each kind of work"
            : key == intern("cluster")
                ? "; name the clusters with --from-path, or with 'ddlb-store relabel'"
                : "");
    return error_false(error, ERROR_INPUT, "the values of '%s' have no timed case in common%s%s",
                       key, mismatch ? ": " : "", mismatch ? mismatch : "");
}

size_t ranking_wins(const Ranking *ranking, const char *value, size_t *alone)
{
    size_t wins = *alone = 0;
    for (guint i = 0; i < ranking->orders->len; i++) {
        g_autoptr(GPtrArray) best = case_order_best(ranking->orders->pdata[i]);
        bool is_best = g_ptr_array_find(best, value, NULL);
        wins += is_best;
        *alone += is_best && best->len == 1;
    }
    return wins;
}

size_t ranking_failures(const Ranking *ranking, const char *value)
{
    size_t count = 0;
    for (guint i = 0; i < ranking->orders->len; i++)
        count += (size_t)g_ptr_array_find(((const CaseOrder *)ranking->orders->pdata[i])->failed,
                                          value, NULL);
    return count;
}

size_t ranking_disturbances(const Ranking *ranking, const char *value)
{
    size_t count = 0;
    for (guint i = 0; i < ranking->orders->len; i++) {
        const Choice *choice = case_order_find(ranking->orders->pdata[i], value);
        count += choice && choice->disturbed;
    }
    return count;
}

#include "store/analysis/launches/subsets.h"

#include "store/workload/query.h"

#define MAX_VALUES_NAMED 8

static void subset_free(gpointer data)
{
    Subset *subset = data;
    g_ptr_array_unref(subset->runs);
    g_free(subset);
}

static int compare_subsets(gconstpointer a, gconstpointer b)
{
    return text_compare((*(const Subset *const *)a)->value, (*(const Subset *const *)b)->value);
}

static void add_to_subset(GPtrArray *subsets, GHashTable *by_value, const char *value,
                          const Run *run, RunCase *run_case)
{
    Subset *subset = g_hash_table_lookup(by_value, value);
    if (!subset) {
        subset = g_new(Subset, 1);
        *subset = (Subset){value, selected_runs_new()};
        g_ptr_array_add(subsets, subset);
        g_hash_table_insert(by_value, (gpointer)value, subset);
    }
    GPtrArray *runs = subset->runs;
    if (runs->len == 0 || ((const SelectedRun *)runs->pdata[runs->len - 1])->run != run) {
        g_autoptr(GPtrArray) cases = g_ptr_array_new();
        selected_runs_add(runs, run, cases);
    }
    g_ptr_array_add(((SelectedRun *)runs->pdata[runs->len - 1])->cases, run_case);
}

/* Whether the key may differ between the cases of the run. Asking once saves sorting a thousand
 * hosts for every case. */
static bool varies_by_case(const Run *run, const char *key)
{
    const char *name = g_str_has_prefix(key, "fact.") ? key + strlen("fact.") : key;
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, name);
    for (guint i = 0; i < facts->len; i++)
        if (((const Fact *)facts->pdata[i])->run_case)
            return true;
    return query_is_of_case(key);
}

GPtrArray *subsets_by_value(const GPtrArray *runs, ValueOf value_of, const void *data)
{
    GPtrArray *subsets = g_ptr_array_new_with_free_func(subset_free);
    g_autoptr(GHashTable) by_value = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < runs->len; i++) {
        const SelectedRun *selected = runs->pdata[i];
        for (guint j = 0; j < selected->cases->len; j++)
            add_to_subset(subsets, by_value,
                          value_of(selected->run, selected->cases->pdata[j], data), selected->run,
                          selected->cases->pdata[j]);
    }
    g_ptr_array_sort(subsets, compare_subsets);
    return subsets;
}

GPtrArray *subsets_by(const GPtrArray *runs, const char *key)
{
    GPtrArray *subsets = g_ptr_array_new_with_free_func(subset_free);
    g_autoptr(GHashTable) by_value = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < runs->len; i++) {
        const SelectedRun *selected = runs->pdata[i];
        bool varies = varies_by_case(selected->run, key);
        g_autoptr(GPtrArray) values = NULL;
        for (guint j = 0; j < selected->cases->len; j++) {
            RunCase *run_case = selected->cases->pdata[j];
            if (varies || !values) {
                g_clear_pointer(&values, g_ptr_array_unref);
                values = query_values(selected->run, run_case, key);
                if (values->len == 0)
                    g_ptr_array_add(values, NULL);
            }
            for (guint v = 0; v < values->len; v++)
                add_to_subset(subsets, by_value, values->pdata[v], selected->run, run_case);
        }
    }
    g_ptr_array_sort(subsets, compare_subsets);
    return subsets;
}

bool subsets_check_exclusive(const GPtrArray *runs, const char *key, const char *option,
                             GError **error)
{
    for (guint i = 0; i < runs->len; i++) {
        const SelectedRun *selected = runs->pdata[i];
        guint cases_to_ask = varies_by_case(selected->run, key) ? selected->cases->len : 1;
        for (guint j = 0; j < cases_to_ask; j++) {
            g_autoptr(GPtrArray) values =
                query_values(selected->run, selected->cases->pdata[j], key);
            if (values->len <= 1)
                continue;
            g_autofree char *list = text_list(values, MAX_VALUES_NAMED);
            return error_false(error, ERROR_INPUT,
                               "run '%s' holds several values of '%s' (%s), so %s cannot put it "
                               "on one side; label the runs and compare by the label, or try "
                               "--outliers",
                               run_title(selected->run), key, list, option);
        }
    }
    return true;
}

static void pairing_free(gpointer data)
{
    Pairing *pairing = data;
    g_free(pairing->within);
    g_ptr_array_unref(pairing->baseline);
    g_ptr_array_unref(pairing->candidate);
    g_free(pairing);
}

GPtrArray *pairing_array_new(void)
{
    return g_ptr_array_new_with_free_func(pairing_free);
}

void pairings_add(GPtrArray *pairings, const Pairing *whole, const char *title, GPtrArray *baseline,
                  GPtrArray *candidate)
{
    const char *outer = whole ? whole->within : NULL;
    Pairing pairing = {
        outer && title ? g_strjoin(", ", outer, title, NULL) : g_strdup(outer ? outer : title),
        whole ? whole->asked : NULL, baseline ? g_ptr_array_ref(baseline) : selected_runs_new(),
        candidate ? g_ptr_array_ref(candidate) : selected_runs_new()};
    g_ptr_array_add(pairings, g_memdup2(&pairing, sizeof pairing));
}

static void divide(const Pairing *whole, const char *key, GPtrArray *pairings)
{
    g_autoptr(GPtrArray) baselines = subsets_by(whole->baseline, key);
    g_autoptr(GPtrArray) candidates = subsets_by(whole->candidate, key);
    for (guint b = 0, c = 0; b < baselines->len || c < candidates->len;) {
        const Subset *baseline = b < baselines->len ? baselines->pdata[b] : NULL;
        const Subset *candidate = c < candidates->len ? candidates->pdata[c] : NULL;
        g_assert(baseline || candidate);
        int order = !baseline    ? 1
                    : !candidate ? -1
                                 : text_compare(baseline->value, candidate->value);
        const char *value = order <= 0 ? baseline->value : candidate->value;
        g_autofree char *title = g_strconcat(key, "=", value ? value : "(none)", NULL);
        pairings_add(pairings, whole, title, order <= 0 ? baseline->runs : NULL,
                     order >= 0 ? candidate->runs : NULL);
        b += order <= 0;
        c += order >= 0;
    }
}

static GPtrArray *clusters_of(const GPtrArray *runs)
{
    GPtrArray *clusters = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(clusters, (gpointer)((const SelectedRun *)runs->pdata[i])->run->cluster);
    texts_sort_unique(clusters);
    return clusters;
}

static bool divide_clusters(const Pairing *whole, GPtrArray *pairings, GError **error)
{
    g_autoptr(GPtrArray) baseline = clusters_of(whole->baseline);
    g_autoptr(GPtrArray) candidate = clusters_of(whole->candidate);
    if (baseline->len <= 1 && candidate->len <= 1) {
        pairings_add(pairings, whole, NULL, whole->baseline, whole->candidate);
        return true;
    }

    bool comparable = baseline->len == 0 || candidate->len == 0;
    for (guint i = 0; i < baseline->len; i++)
        comparable = comparable || g_ptr_array_find(candidate, baseline->pdata[i], NULL);
    if (comparable) {
        divide(whole, "cluster", pairings);
        return true;
    }
    g_autofree char *baseline_list = text_list(baseline, MAX_VALUES_NAMED);
    g_autofree char *candidate_list = text_list(candidate, MAX_VALUES_NAMED);
    return error_false(error, ERROR_INPUT,
                       "the sides share no cluster: the baseline has %s, and the candidate has %s; "
                       "compare clusters one to one with --by cluster --baseline NAME, or pool "
                       "them with --ignore cluster",
                       baseline_list, candidate_list);
}

GPtrArray *pairings_new(GPtrArray *baseline, GPtrArray *candidate, const Rules *rules,
                        GError **error)
{
    g_autoptr(GPtrArray) pairings = pairing_array_new();
    pairings_add(pairings, NULL, NULL, baseline, candidate);
    for (guint k = 0; k < rules->within->len; k++) {
        g_autoptr(GPtrArray) wholes = pairings;
        pairings = pairing_array_new();
        for (guint i = 0; i < wholes->len; i++)
            divide(wholes->pdata[i], rules->within->pdata[k], pairings);
    }
    for (guint i = 0; i < pairings->len; i++)
        ((Pairing *)pairings->pdata[i])->asked = intern(((Pairing *)pairings->pdata[i])->within);
    if (rules_ignore(rules, "cluster"))
        return g_steal_pointer(&pairings);

    g_autoptr(GPtrArray) by_cluster = pairing_array_new();
    for (guint i = 0; i < pairings->len; i++)
        if (!divide_clusters(pairings->pdata[i], by_cluster, error))
            return NULL;
    return g_steal_pointer(&by_cluster);
}

#include "store/workload/query.h"

#include "store/workload/params.h"

#define LABEL_PREFIX "label."
#define FACT_PREFIX "fact."

static void add_value(GPtrArray *values, const char *value)
{
    if (value)
        g_ptr_array_add(values, (gpointer)value);
}

static void add_part_values(GPtrArray *values, const Run *run, const RunCase *run_case,
                            const KeyPart *part)
{
    for (guint i = 0; i < (run_case ? 1 : run->cases->len); i++) {
        const RunCase *each = run_case ? run_case : run->cases->pdata[i];
        g_autofree char *text = key_part_format(part, &each->key);
        add_value(values, intern(text));
    }
}

static void add_param_values(GPtrArray *values, const Run *run, const RunCase *run_case,
                             const char *name)
{
    for (guint i = 0; i < (run_case ? 1 : run->cases->len); i++)
        add_value(
            values,
            param_value(&(run_case ? run_case : (const RunCase *)run->cases->pdata[i])->key, name));
}

static void add_fact_values(GPtrArray *values, const Run *run, const RunCase *run_case,
                            const char *name)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, run_case, name);
    bool any_observed = false;
    for (guint i = 0; i < facts->len; i++)
        any_observed |= g_str_equal(((const Fact *)facts->pdata[i])->kind, FACT_OBSERVED);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        if (!any_observed || !g_str_equal(fact->kind, FACT_REQUESTED))
            add_value(values, fact->text);
    }
}

GPtrArray *query_values(const Run *run, const RunCase *run_case, const char *key)
{
    GPtrArray *values = g_ptr_array_new();
    const KeyPart *part = key_part_find(key);
    if (part)
        add_part_values(values, run, run_case, part);
    else if (param_is_known(key))
        add_param_values(values, run, run_case, key);
    else if (g_str_equal(key, "cluster"))
        add_value(values, run->cluster);
    else if (g_str_equal(key, "run"))
        add_value(values, run_title(run));
    else if (run_label(run, key))
        add_value(values, run_label(run, key));
    else if (g_str_has_prefix(key, LABEL_PREFIX))
        add_value(values, run_label(run, key + strlen(LABEL_PREFIX)));
    else if (g_str_has_prefix(key, FACT_PREFIX))
        add_fact_values(values, run, run_case, key + strlen(FACT_PREFIX));
    else
        add_fact_values(values, run, run_case, key);
    if (values->len == 0 && (part || param_is_known(key)))
        add_value(values, run_label(run, key));
    texts_sort_unique(values);
    return values;
}

bool query_is_of_case(const char *key)
{
    return key_part_find(key) || param_is_known(key);
}

void query_clear(CaseKey *case_key, const char *key)
{
    if (key_part_find(key))
        key_part_clear(key_part_find(key), case_key);
    else if (case_key->params && param_is_known(key))
        param_set(case_key, key, NULL);
}

GPtrArray *query_runs(const Dataset *const *datasets, size_t count)
{
    GPtrArray *runs = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_extend(runs, datasets[i]->runs, NULL, NULL);
    return runs;
}

/* Ends with NULL. Labels come before facts, which may be too many to list. */
static GPtrArray *known_keys(const GPtrArray *runs)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = runs->pdata[i];
        for (guint j = 0; j < run->labels->len; j++)
            add_value(labels, g_array_index(run->labels, Label, j).key);
        for (guint j = 0; j < run->facts->len; j++)
            add_value(facts, ((const Fact *)run->facts->pdata[j])->name);
    }
    texts_sort_unique(labels);
    texts_sort_unique(facts);

    GPtrArray *keys = g_ptr_array_new();
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        add_value(keys, key_parts[i].name);
    add_value(keys, "cluster");
    add_value(keys, "run");
    g_ptr_array_extend(keys, labels, NULL, NULL);
    g_ptr_array_extend(keys, facts, NULL, NULL);
    g_ptr_array_add(keys, NULL);
    return keys;
}

bool query_check_key(const Dataset *const *datasets, size_t count, const char *key, GError **error)
{
    if (query_is_of_case(key) || g_str_equal(key, "cluster") || g_str_equal(key, "run"))
        return true;
    g_autoptr(GPtrArray) runs = query_runs(datasets, count);
    for (guint i = 0; i < runs->len; i++) {
        g_autoptr(GPtrArray) values = query_values(runs->pdata[i], NULL, key);
        if (values->len)
            return true;
    }
    g_autoptr(GPtrArray) keys = known_keys(runs);
    return error_unknown(error, "key", key, (const char *const *)keys->pdata);
}

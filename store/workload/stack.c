#include "store/workload/stack.h"

#include "store/model/readings.h"

/* A shorter job id turns up in other values by chance. */
#define LEAST_TELLING_DIGITS 3

static bool is_of_stack(const Fact *fact)
{
    if (fact->run_case)
        return false;
    if (g_str_equal(fact->kind, FACT_OBSERVED))
        return fact_has_trait(fact->name, FACT_IS_STACK);
    return g_str_equal(fact->kind, FACT_REQUESTED) && fact_is_variable(fact->name) &&
           !fact_has_trait(fact->name, FACT_IS_VOLATILE) &&
           !g_str_has_prefix(fact->name, "NCCL_DEBUG");
}

/* A folder that is named after the job is the same setting in every job. */
static const char *value_of(const Run *run, const Fact *fact)
{
    g_autoptr(GPtrArray) texts = run_fact_texts(run, fact->kind, fact->name);
    g_autoptr(GPtrArray) jobs = run_fact_texts(run, FACT_OBSERVED, "slurm_job");
    for (guint i = 0; i < texts->len; i++) {
        g_autoptr(GString) text = g_string_new(texts->pdata[i]);
        for (guint j = 0; j < jobs->len; j++)
            if (strlen(jobs->pdata[j]) >= LEAST_TELLING_DIGITS)
                g_string_replace(text, jobs->pdata[j], "$SLURM_JOB_ID", 0);
        texts->pdata[i] =
            (gpointer)(fact_is_variable(fact->name) ? intern(text->str) : texts->pdata[i]);
    }
    texts_sort_unique(texts);
    g_ptr_array_add(texts, NULL);
    g_autofree char *joined = g_strjoinv(" + ", (char **)texts->pdata);
    return intern(joined);
}

GHashTable *stack_of_run(const Run *run)
{
    GHashTable *stack = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < run->facts->len; i++) {
        const Fact *fact = run->facts->pdata[i];
        if (!g_hash_table_contains(stack, fact->name) && is_of_stack(fact))
            g_hash_table_insert(stack, (gpointer)fact->name, (gpointer)value_of(run, fact));
    }
    return stack;
}

static const char *release_of(const Run *run)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, "ddlb_version");
    return facts->len ? ((const Fact *)facts->pdata[0])->text : NULL;
}

bool runs_record_alike(const Run *a, const Run *b)
{
    return a->origin == b->origin && release_of(a) == release_of(b) &&
           run_has_content(a) == run_has_content(b);
}

static void add_name(gpointer name, gpointer value G_GNUC_UNUSED, gpointer names)
{
    g_ptr_array_add(names, name);
}

GPtrArray *stack_changes(const Run *before, const Run *now, const char *const *tolerated)
{
    g_autoptr(GHashTable) old_stack = stack_of_run(before);
    g_autoptr(GHashTable) new_stack = stack_of_run(now);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_hash_table_foreach(old_stack, add_name, names);
    g_hash_table_foreach(new_stack, add_name, names);
    texts_sort_unique(names);

    GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const char *old = g_hash_table_lookup(old_stack, name);
        const char *new = g_hash_table_lookup(new_stack, name);
        if (old != new && !g_strv_contains(tolerated, name) &&
            ((old && new) || (fact_is_variable(name) && runs_record_alike(before, now))))
            g_ptr_array_add(changes, g_strdup_printf("%s was %s and is now %s", name,
                                                     old ? old : "unset", new ? new : "unset"));
    }
    return changes;
}

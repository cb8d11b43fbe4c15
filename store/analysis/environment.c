#include "store/analysis/environment.h"

#include "store/workload/stack.h"

#define MAX_VALUES_SHOWN 3

enum { BASELINE, CANDIDATE, SIDE_COUNT };

typedef struct {
    GPtrArray *entries;
    GHashTable *by_name[ENTRY_UNRECORDED];
} Index;

static void entry_free(gpointer data)
{
    EnvironmentEntry *entry = data;
    g_hash_table_unref(entry->values[BASELINE]);
    g_hash_table_unref(entry->values[CANDIDATE]);
    g_free(entry);
}

static void note_value(Index *index, int side, const Run *run, EntryKind kind, const char *name,
                       const char *value)
{
    EnvironmentEntry *entry = g_hash_table_lookup(index->by_name[kind], name);
    if (!entry) {
        entry = g_new0(EnvironmentEntry, 1);
        *entry = (EnvironmentEntry){
            .name = name,
            .kind = kind,
            .values = {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)}};
        g_ptr_array_add(index->entries, entry);
        g_hash_table_insert(index->by_name[kind], (gpointer)name, entry);
    }
    value = value ? value : intern("");
    for (int each = 0; each < SIDE_COUNT; each++) {
        const Run *earlier = g_hash_table_lookup(entry->values[each], value);
        entry->repeats = entry->repeats || (earlier && earlier != run);
    }
    g_hash_table_insert(entry->values[side], (gpointer)value, (gpointer)run);
    entry->run_count[side] += entry->last_run[side] != run;
    entry->last_run[side] = run;
}

static EntryKind kind_of(const Fact *fact)
{
    if (g_str_equal(fact->kind, FACT_REQUESTED))
        return ENTRY_SETTING;
    if (g_str_equal(fact->name, "host"))
        return ENTRY_PLACE;
    return fact_is_version(fact->name) ? ENTRY_VERSION : ENTRY_OBSERVED;
}

static void add_run(Index *index, int side, const Run *run)
{
    note_value(index, side, run, ENTRY_PLACE, intern("cluster"), run->cluster);
    for (guint i = 0; i < run->labels->len; i++) {
        const Label *label = &g_array_index(run->labels, Label, i);
        note_value(index, side, run, ENTRY_LABEL, label->key, label->value);
    }
    for (guint i = 0; i < run->facts->len; i++) {
        const Fact *fact = run->facts->pdata[i];
        if (g_str_equal(fact->kind, FACT_OBSERVED) || g_str_equal(fact->kind, FACT_REQUESTED))
            note_value(index, side, run, kind_of(fact), fact->name, fact->text);
    }
}

GPtrArray *environment_values(const EnvironmentEntry *entry, int side, bool only_its_own)
{
    GPtrArray *values = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, entry->values[side]);
    for (gpointer value = NULL; g_hash_table_iter_next(&iterator, &value, NULL);)
        if (!only_its_own || !g_hash_table_contains(entry->values[!side], value))
            g_ptr_array_add(values, value);
    texts_sort_unique(values);
    return values;
}

static bool is_change(const EnvironmentEntry *entry)
{
    /* Whatever its name, what is new in every one of several launches identifies them. */
    bool is_identifier = !entry->repeats && entry->kind != ENTRY_PLACE &&
                         entry->run_count[BASELINE] > 1 && entry->run_count[CANDIDATE] > 1;
    if (is_identifier || fact_has_trait(entry->name, FACT_IS_VOLATILE))
        return false;
    g_autoptr(GPtrArray) gone = environment_values(entry, BASELINE, true);
    g_autoptr(GPtrArray) come = environment_values(entry, CANDIDATE, true);
    return gone->len || come->len;
}

/* A long list is cut to what differs, or the one new library might not show. */
static char *describe_side(const EnvironmentEntry *entry, int side)
{
    guint count = g_hash_table_size(entry->values[side]);
    if (count == 0)
        return NULL;
    bool is_long = MAX(count, g_hash_table_size(entry->values[!side])) > MAX_VALUES_SHOWN;
    g_autoptr(GPtrArray) values = environment_values(entry, side, is_long);
    g_autofree char *list = text_list(values, MAX_VALUES_SHOWN);
    guint common = count - values->len;
    if (common == 0)
        return g_steal_pointer(&list);
    return values->len ? g_strdup_printf("%s (and %u in common)", list, common)
                       : g_strdup_printf("the %u in common", common);
}

static void change_free(gpointer data)
{
    EnvironmentChange *change = data;
    g_free(change->key);
    g_free(change->baseline);
    g_free(change->candidate);
    g_free(change);
}

static int compare_entries(gconstpointer a, gconstpointer b)
{
    const EnvironmentEntry *first = *(const EnvironmentEntry *const *)a;
    const EnvironmentEntry *second = *(const EnvironmentEntry *const *)b;
    if (first->kind != second->kind)
        return first->kind < second->kind ? -1 : 1;
    return text_compare(first->name, second->name);
}

static bool share_an_origin(const GPtrArray *baseline, const GPtrArray *candidate)
{
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < baseline->len; i++)
        g_hash_table_add(origins, (gpointer)((const Run *)baseline->pdata[i])->origin);
    for (guint i = 0; i < candidate->len; i++)
        if (g_hash_table_contains(origins, ((const Run *)candidate->pdata[i])->origin))
            return true;
    return false;
}

/* Two tools record different facts, so between them one that is absent is no change. Two releases
 * of one tool may too, so there it is not known to be one. */
static void keep_changes(GPtrArray *entries, bool same_tool, bool same_release)
{
    for (guint i = entries->len; i-- > 0;) {
        EnvironmentEntry *entry = entries->pdata[i];
        bool one_sided = !entry->run_count[BASELINE] || !entry->run_count[CANDIDATE];
        if (!is_change(entry) || (one_sided && !same_tool && entry->kind != ENTRY_LABEL))
            g_ptr_array_remove_index_fast(entries, i);
        else if (one_sided && (entry->kind != ENTRY_SETTING || !same_release) &&
                 entry->kind != ENTRY_LABEL)
            entry->kind = ENTRY_UNRECORDED;
    }
    g_ptr_array_sort(entries, compare_entries);
}

GPtrArray *environment_entries(const GPtrArray *baseline, const GPtrArray *candidate)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(entry_free);
    Index index = {.entries = entries};
    for (size_t i = 0; i < G_N_ELEMENTS(index.by_name); i++)
        index.by_name[i] = g_hash_table_new(NULL, NULL);
    for (guint i = 0; baseline && i < baseline->len; i++)
        add_run(&index, BASELINE, baseline->pdata[i]);
    for (guint i = 0; i < candidate->len; i++)
        add_run(&index, CANDIDATE, candidate->pdata[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(index.by_name); i++)
        g_hash_table_unref(index.by_name[i]);
    return entries;
}

GPtrArray *environment_changes(const GPtrArray *baseline, const GPtrArray *candidate)
{
    GPtrArray *changes = g_ptr_array_new_with_free_func(change_free);
    if (baseline->len == 0 || candidate->len == 0)
        return changes;

    g_autoptr(GPtrArray) entries = environment_entries(baseline, candidate);
    keep_changes(entries, share_an_origin(baseline, candidate),
                 runs_record_alike(baseline->pdata[baseline->len - 1],
                                   candidate->pdata[candidate->len - 1]));
    for (guint i = 0; i < entries->len; i++) {
        const EnvironmentEntry *entry = entries->pdata[i];
        EnvironmentChange *change = g_new(EnvironmentChange, 1);
        *change =
            (EnvironmentChange){g_strdup(entry->name), describe_side(entry, BASELINE),
                                describe_side(entry, CANDIDATE), entry->kind == ENTRY_SETTING};
        g_ptr_array_add(changes, change);
    }
    return changes;
}

char *environment_change_describe(const EnvironmentChange *change)
{
    const char *absent = change->requested ? NOT_SET : "(not recorded)";
    return g_strdup_printf("%s %s -> %s", change->key, change->baseline ? change->baseline : absent,
                           change->candidate ? change->candidate : absent);
}

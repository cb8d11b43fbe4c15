#include "store/compare/environment.h"

#include "store/compare/prose.h"
#include "store/model/stack.h"

#define MAX_VALUES_SHOWN 3

enum { BASELINE, CANDIDATE, SIDE_COUNT };

/* In the order of the result. */
typedef enum {
    RANK_VERSION,
    RANK_SETTING,
    RANK_OBSERVED,
    RANK_LABEL,
    RANK_PLACE,
    RANK_UNRECORDED, /* observed on one side, and unknown on the other */
} Rank;

/* One name's values on both sides. */
typedef struct {
    const char *name;
    Rank rank;
    GHashTable *values[SIDE_COUNT];
    const Run *last_run[SIDE_COUNT];
    guint run_count[SIDE_COUNT];
    bool repeats; /* some value is in two runs */
} Entry;

typedef struct {
    GPtrArray *entries;
    GHashTable *by_name[RANK_UNRECORDED];
} Survey;

static void entry_free(gpointer data)
{
    Entry *entry = data;
    g_hash_table_unref(entry->values[BASELINE]);
    g_hash_table_unref(entry->values[CANDIDATE]);
    g_free(entry);
}

static void note_value(Survey *survey, int side, const Run *run, Rank rank, const char *name,
                       const char *value)
{
    Entry *entry = g_hash_table_lookup(survey->by_name[rank], name);
    if (!entry) {
        entry = g_new0(Entry, 1);
        *entry = (Entry){.name = name,
                         .rank = rank,
                         .values = {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)}};
        g_ptr_array_add(survey->entries, entry);
        g_hash_table_insert(survey->by_name[rank], (gpointer)name, entry);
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

static Rank rank_of(const Fact *fact)
{
    if (g_str_equal(fact->kind, FACT_REQUESTED))
        return RANK_SETTING;
    if (g_str_equal(fact->name, "host"))
        return RANK_PLACE;
    return g_str_has_suffix(fact->name, "_version") ? RANK_VERSION : RANK_OBSERVED;
}

static void survey_run(Survey *survey, int side, const Run *run)
{
    note_value(survey, side, run, RANK_PLACE, intern("cluster"), run->cluster);
    for (guint i = 0; i < run->labels->len; i++) {
        const Label *label = &g_array_index(run->labels, Label, i);
        note_value(survey, side, run, RANK_LABEL, label->key, label->value);
    }
    for (guint i = 0; i < run->facts->len; i++) {
        const Fact *fact = run->facts->pdata[i];
        if (g_str_equal(fact->kind, FACT_OBSERVED) || g_str_equal(fact->kind, FACT_REQUESTED))
            note_value(survey, side, run, rank_of(fact), fact->name, fact->text);
    }
}

/* The side's values, or only those that the other side lacks. */
static GPtrArray *values_of(const Entry *entry, int side, bool only_its_own)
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

static bool is_change(const Entry *entry)
{
    /* Whatever its name, what is new in every one of several launches identifies them. */
    bool is_identifier = !entry->repeats && entry->rank != RANK_PLACE &&
                         entry->run_count[BASELINE] > 1 && entry->run_count[CANDIDATE] > 1;
    if (is_identifier || fact_is_incidental(entry->name))
        return false;
    g_autoptr(GPtrArray) gone = values_of(entry, BASELINE, true);
    g_autoptr(GPtrArray) come = values_of(entry, CANDIDATE, true);
    return gone->len || come->len;
}

/* A long list is cut to what differs, or the one new library might not show. */
static char *describe_side(const Entry *entry, int side)
{
    guint count = g_hash_table_size(entry->values[side]);
    if (count == 0)
        return NULL;
    bool is_long = MAX(count, g_hash_table_size(entry->values[!side])) > MAX_VALUES_SHOWN;
    g_autoptr(GPtrArray) values = values_of(entry, side, is_long);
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
    const Entry *first = *(const Entry *const *)a;
    const Entry *second = *(const Entry *const *)b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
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
        Entry *entry = entries->pdata[i];
        bool one_sided = !entry->run_count[BASELINE] || !entry->run_count[CANDIDATE];
        if (!is_change(entry) || (one_sided && !same_tool && entry->rank != RANK_LABEL))
            g_ptr_array_remove_index_fast(entries, i);
        else if (one_sided && (entry->rank != RANK_SETTING || !same_release) &&
                 entry->rank != RANK_LABEL)
            entry->rank = RANK_UNRECORDED;
    }
    g_ptr_array_sort(entries, compare_entries);
}

GPtrArray *environment_changes(const GPtrArray *baseline, const GPtrArray *candidate)
{
    GPtrArray *changes = g_ptr_array_new_with_free_func(change_free);
    if (baseline->len == 0 || candidate->len == 0)
        return changes;

    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);
    Survey survey = {.entries = entries};
    for (size_t i = 0; i < G_N_ELEMENTS(survey.by_name); i++)
        survey.by_name[i] = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < baseline->len; i++)
        survey_run(&survey, BASELINE, baseline->pdata[i]);
    for (guint i = 0; i < candidate->len; i++)
        survey_run(&survey, CANDIDATE, candidate->pdata[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(survey.by_name); i++)
        g_hash_table_unref(survey.by_name[i]);

    keep_changes(entries, share_an_origin(baseline, candidate),
                 runs_record_alike(baseline->pdata[baseline->len - 1],
                                   candidate->pdata[candidate->len - 1]));
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = entries->pdata[i];
        EnvironmentChange *change = g_new(EnvironmentChange, 1);
        *change = (EnvironmentChange){g_strdup(entry->name), describe_side(entry, BASELINE),
                                      describe_side(entry, CANDIDATE), entry->rank == RANK_SETTING};
        g_ptr_array_add(changes, change);
    }
    return changes;
}

char *environment_change_describe(const EnvironmentChange *change)
{
    const char *absent = change->requested ? "(not set)" : "(not recorded)";
    return g_strdup_printf("%s %s -> %s", change->key, change->baseline ? change->baseline : absent,
                           change->candidate ? change->candidate : absent);
}

#include "store/model/readings.h"

#include "store/base/intern.h"

#define ID_LENGTH 32

/* A run without results has a position too. */
#define LONGEST_GAP 32

const char *reading_id(const char *content, guint position)
{
    g_autofree char *origin = g_strdup_printf("%s %u", content, position);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, origin, -1);
    id[ID_LENGTH] = '\0';
    return intern(id);
}

static const char *fact_of(const Run *run, const char *name)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, name);
    return facts->len ? ((const Fact *)facts->pdata[0])->text : NULL;
}

bool run_has_content(const Run *run)
{
    return fact_of(run, FACT_CONTENT) != NULL;
}

static bool start_is_the_users(const Run *run)
{
    g_autofree char *date = instant_format(run->started);
    return date && g_strcmp0(date, fact_of(run, FACT_LOGGED_START)) != 0;
}

static void inherit(Run *heir, const Run *run)
{
    if (g_str_equal(heir->cluster, DEFAULT_CLUSTER))
        heir->cluster = run->cluster;
    if (start_is_the_users(run) && !start_is_the_users(heir))
        heir->started = run->started;
    for (guint i = 0; i < run->labels->len; i++) {
        const Label *label = &g_array_index(run->labels, Label, i);
        if (!run_label(heir, label->key))
            run_set_label(heir, label->key, label->value);
    }
    heir->revision = MAX(heir->revision, run->revision);
}

static void retire(Dataset *dataset, Run *run)
{
    g_hash_table_remove(dataset->run_index, run->id);
    g_ptr_array_remove(dataset->runs, run);
}

/* `runs` are all from one file, which an earlier release may have divided otherwise. */
static void replace_earlier(const GPtrArray *runs, const char *content, Dataset *dataset)
{
    g_autoptr(GPtrArray) replaced = g_ptr_array_new();
    for (guint position = 0, gap = 0; gap < LONGEST_GAP; position++, gap++) {
        Run *earlier = dataset_find_run(dataset, reading_id(content, position));
        gap = earlier ? 0 : gap;
        if (!earlier || run_has_content(earlier) ||
            (earlier->origin != ((const Run *)runs->pdata[0])->origin &&
             !g_str_equal(earlier->origin, "log")))
            continue;
        bool has_heir = false;
        for (guint i = 0; i < runs->len; i++)
            has_heir |= ((const Run *)runs->pdata[i])->id == earlier->id;
        for (guint i = 0; i < runs->len; i++) {
            Run *run = runs->pdata[i];
            if (!has_heir || run->id == earlier->id || !dataset_find_run(dataset, run->id))
                inherit(run, earlier);
        }
        g_ptr_array_add(replaced, earlier);
    }
    /* Only now, or an heir would look new, and inherit from its neighbours too. */
    for (guint i = 0; i < replaced->len; i++)
        retire(dataset, replaced->pdata[i]);
}

static bool has_earlier_reading(const Dataset *dataset)
{
    for (guint i = 0; i < dataset->runs->len; i++)
        if (g_str_equal(((const Run *)dataset->runs->pdata[i])->state, RUN_IMPORTED) &&
            !run_has_content(dataset->runs->pdata[i]))
            return true;
    return false;
}

static void replace_all_earlier(const Dataset *fresh, Dataset *dataset)
{
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < fresh->runs->len; i++) {
        gpointer content = (gpointer)fact_of(fresh->runs->pdata[i], FACT_CONTENT);
        if (content && !g_hash_table_contains(files, content))
            g_hash_table_insert(files, content, g_ptr_array_new());
        if (content)
            g_ptr_array_add(g_hash_table_lookup(files, content), fresh->runs->pdata[i]);
    }
    GHashTableIter at;
    gpointer content;
    gpointer runs;
    for (g_hash_table_iter_init(&at, files); g_hash_table_iter_next(&at, &content, &runs);)
        replace_earlier(runs, content, dataset);
}

/* Whether it has all of the other's cases, and the nodes that those lack. */
static bool knows_more(const Run *run, const Run *other)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(case_key_hash, case_key_equal, g_free, NULL);
    for (guint i = 0; i < run->cases->len; i++) {
        CaseKey key = key_without(&((const RunCase *)run->cases->pdata[i])->key, PART_NODES);
        if (!run_find_case(run, &key))
            g_hash_table_add(keys, g_memdup2(&key, sizeof key));
    }
    for (guint i = 0; i < other->cases->len; i++) {
        const CaseKey *key = &((const RunCase *)other->cases->pdata[i])->key;
        if (!g_hash_table_contains(keys, key) && !run_find_case(run, key))
            return false;
    }
    return g_hash_table_size(keys) > 0 && run->cases->len == other->cases->len;
}

void readings_reconcile(Dataset *a, Dataset *b)
{
    replace_all_earlier(b, a);
    if (has_earlier_reading(b))
        replace_all_earlier(a, b);
    for (guint i = b->runs->len; i-- > 0;) {
        Run *run = b->runs->pdata[i];
        Run *twin = dataset_find_run(a, run->id);
        if (!twin || !run_has_content(run) || !run_has_content(twin))
            continue;
        if (run->revision == twin->revision) {
            inherit(twin, run);
            inherit(run, twin);
        }
        Run *fuller = knows_more(run, twin) && !knows_more(twin, run) ? run : twin;
        Run *lesser = fuller == run ? twin : run;
        if (!knows_more(fuller, lesser) || knows_more(lesser, fuller))
            continue;
        inherit(fuller, lesser);
        retire(lesser == run ? b : a, lesser);
    }
}

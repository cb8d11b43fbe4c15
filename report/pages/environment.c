#include "report/layout/table.h"
#include "report/pages/page.h"
#include "report/parts/wording.h"
#include "store/base/text.h"
#include "store/compare/prose.h"

#define NAMED_VALUES 6
#define MAX_FACTS 300
#define MAX_RUNS 60

typedef enum { BASELINE, CANDIDATE, SIDE_COUNT } Which;

/* The values that one name has on each side. */
typedef struct {
    const char *band;
    const char *name;
    GPtrArray *values[SIDE_COUNT];
} Entry;

static const char labels[] = "Cluster and labels";
static const char observed[] = "Observed";
static const char requested[] = "Settings asked for, which may not have taken effect";

static void entry_free(void *data)
{
    Entry *entry = data;
    g_ptr_array_unref(entry->values[BASELINE]);
    g_ptr_array_unref(entry->values[CANDIDATE]);
    g_free(entry);
}

static int compare_entries(const void *first, const void *second, void *data G_GNUC_UNUSED)
{
    const Entry *a = first;
    const Entry *b = second;
    return a->band != b->band ? strcmp(a->band, b->band) : text_compare(a->name, b->name);
}

static void add_value(GTree *entries, Entry like, Which side, const char *value)
{
    Entry *entry = g_tree_lookup(entries, &like);
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){like.band, like.name, {g_ptr_array_new(), g_ptr_array_new()}};
        g_tree_insert(entries, entry, entry);
    }
    g_ptr_array_add(entry->values[side], (char *)(value ? value : ""));
}

static void add_run(GTree *entries, const Run *run, Which side)
{
    add_value(entries, (Entry){labels, .name = "cluster"}, side, run->cluster);
    for (guint i = 0; i < run->labels->len; i++) {
        const Label *label = &g_array_index(run->labels, Label, i);
        add_value(entries, (Entry){labels, .name = label->key}, side, label->value);
    }
    for (guint i = 0; i < run->facts->len; i++) {
        const Fact *fact = run->facts->pdata[i];
        const char *band = g_str_equal(fact->kind, FACT_OBSERVED)    ? observed
                           : g_str_equal(fact->kind, FACT_REQUESTED) ? requested
                                                                     : NULL;
        if (band)
            add_value(entries, (Entry){band, .name = fact->name}, side, fact->text);
    }
}

static bool has_changed(const Comparison *comparison, const Entry *entry)
{
    for (guint i = 0; comparison && i < comparison->environment_changes->len; i++) {
        const EnvironmentChange *change = comparison->environment_changes->pdata[i];
        if (g_str_equal(change->key, entry->name) &&
            change->requested == (entry->band == requested))
            return true;
    }
    return false;
}

static void draw_facts(const PageContext *context, const GPtrArray *const *runs)
{
    const Comparison *comparison = context->view->comparison;
    const Column columns[] = {{"Name", COLUMN_TEXT},
                              {"Baseline", COLUMN_TEXT},
                              {comparison ? "Candidate" : "Values", COLUMN_TEXT},
                              {0}};
    g_autoptr(GTree) entries = g_tree_new_full(compare_entries, NULL, NULL, entry_free);
    for (Which side = 0; side < SIDE_COUNT; side++)
        for (guint i = 0; runs[side] && i < runs[side]->len; i++)
            add_run(entries, runs[side]->pdata[i], side);

    g_autoptr(Table) table = table_new(columns, 10);
    size_t shown = 0;
    for (GTreeNode *node = g_tree_node_first(entries); node && shown < MAX_FACTS;
         node = g_tree_node_next(node), shown++) {
        const Entry *entry = g_tree_node_value(node);
        bool changed = has_changed(comparison, entry);
        table_band(table, entry->band);
        table_cell(table, "%s%s", changed ? "≠ " : "", entry->name);
        table_style(table, changed ? style_coloured(STYLE_STRONG, COLOUR_AMBER) : STYLE_NOTE);
        for (Which side = 0; side < SIDE_COUNT; side++) {
            texts_sort_unique(entry->values[side]);
            table_take(table, text_list(entry->values[side], NAMED_VALUES));
        }
    }
    table_draw(table, context->document);
    document_left_out(context->document, (size_t)g_tree_nnodes(entries) - shown, "fact",
                      "not listed; ddlb-store show prints them all.");
}

static void draw_runs(const PageContext *context, const GPtrArray *const *runs)
{
    static const Column columns[] = {
        {"Run", COLUMN_TEXT},
        {"Id", COLUMN_WORD},
        {"Started (UTC)", COLUMN_WORD},
        {"From", COLUMN_WORD},
        {"State", COLUMN_WORD},
        {"Cases", COLUMN_NUMBER},
        {0},
    };
    static const char *const bands[SIDE_COUNT] = {"Baseline", "Candidate"};
    g_autoptr(Table) table = table_new(columns, 2);
    size_t older = 0;
    for (Which side = runs[BASELINE] ? BASELINE : CANDIDATE; side < SIDE_COUNT; side++) {
        guint first = runs[side]->len - MIN(runs[side]->len, MAX_RUNS);
        older += first;
        table_band(table, runs[BASELINE] ? bands[side] : NULL);
        for (guint i = first; i < runs[side]->len; i++) {
            const Run *run = runs[side]->pdata[i];
            table_text(table, run->name);
            table_take(table, text_clip(run->id, 33));
            table_take(table, date_format(run->started, DATE_AND_TIME));
            table_text(table, run->origin);
            table_cell(table, "%s%s", run->state, run->shared_gpu ? ", shared GPU" : "");
            table_cell(table, "%u", run->cases->len);
        }
    }
    document_heading(context->document, LEVEL_TOPIC, "Runs", NULL);
    table_draw(table, context->document);
    document_left_out(context->document, older, "run", "older than these.");
}

static void draw(const PageContext *context)
{
    const Comparison *comparison = context->view->comparison;
    const GPtrArray *runs[SIDE_COUNT] = {comparison ? comparison->baseline.runs : NULL,
                                         context->view->runs};
    draw_facts(context, runs);
    draw_runs(context, runs);
}

const Page environment_page = {
    .title = "Appendix: Environment",
    .kinds = REPORT_ANY,
    .for_each_view = true,
    .draw = draw,
};

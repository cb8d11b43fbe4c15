#include "report/pages/parts/answers.h"
#include "store/base/text.h"
#include "store/present/questions/fleet_words.h"

#define NAMED_VALUES 6
#define MAX_FACTS 300
#define MAX_SIDE_BY_SIDE 6
#define MAX_RUNS 10

typedef enum { BASELINE, CANDIDATE, SIDE_COUNT } Which;

static const char labels[] = "Cluster and labels";
static const char observed[] = "Observed";
static const char requested[] = "Settings asked for, which may not have taken effect";

static const char *band_of(const EnvironmentEntry *entry)
{
    if (entry->kind == ENTRY_SETTING)
        return requested;
    return entry->kind == ENTRY_LABEL || g_str_equal(entry->name, "cluster") ? labels : observed;
}

static int compare_entries(const void *first, const void *second)
{
    const EnvironmentEntry *a = *(EnvironmentEntry *const *)first;
    const EnvironmentEntry *b = *(EnvironmentEntry *const *)second;
    int order = strcmp(band_of(a), band_of(b));
    return order ? order : text_compare(a->name, b->name);
}

static bool has_changed(const Comparison *comparison, const EnvironmentEntry *entry)
{
    for (guint i = 0; comparison && i < comparison->environment_changes->len; i++) {
        const EnvironmentChange *change = comparison->environment_changes->pdata[i];
        if (g_str_equal(change->key, entry->name) &&
            change->requested == (band_of(entry) == requested))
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
    g_autoptr(GPtrArray) entries = environment_entries(runs[BASELINE], runs[CANDIDATE]);
    g_ptr_array_sort(entries, compare_entries);

    g_autoptr(Table) table = table_new(columns, 10);
    size_t shown = 0;
    for (; shown < MIN(entries->len, MAX_FACTS); shown++) {
        const EnvironmentEntry *entry = entries->pdata[shown];
        bool changed = has_changed(comparison, entry);
        table_band(table, band_of(entry));
        table_cell(table, "%s%s", changed ? "≠ " : "", entry->name);
        table_style(table, changed ? style_coloured(STYLE_STRONG, COLOUR_AMBER) : STYLE_NOTE);
        for (Which side = 0; side < SIDE_COUNT; side++) {
            g_autoptr(GPtrArray) values = environment_values(entry, (int)side, false);
            table_take(table, g_str_equal(entry->name, "host") ? hosts_describe(values)
                                                               : text_list(values, NAMED_VALUES));
        }
    }
    table_draw(table, context->document);
    document_left_out(context->document, entries->len - shown, "fact",
                      "not listed; ddlb-store show prints them all.");
}

static void draw_runs(const PageContext *context, const GPtrArray *const *runs)
{
    static const Column columns[] = {
        {"Run", COLUMN_TEXT},   {"Started (UTC)", COLUMN_WORD}, {"From", COLUMN_WORD},
        {"State", COLUMN_WORD}, {"Cases", COLUMN_NUMBER},       {0},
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
            table_text(table, run_title(run));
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

/* What differs between a ranking's values, side by side. */
static void draw_differences(Document *document, const Ranking *ranking)
{
    guint count = MIN(ranking->views->len, MAX_SIDE_BY_SIDE);
    Column columns[MAX_SIDE_BY_SIDE + 2] = {{"Name", COLUMN_TEXT}};
    for (guint v = 0; v < count; v++)
        columns[v + 1] = (Column){((const View *)ranking->views->pdata[v])->label, COLUMN_TEXT};
    g_autoptr(Table) table = table_new(columns, 6);
    for (guint i = 0; i < MIN(ranking->differences->len, MAX_FACTS); i++) {
        const Difference *difference = &g_array_index(ranking->differences, Difference, i);
        table_text(table, difference->name);
        for (guint v = 0; v < count; v++)
            table_text(table, difference->texts->pdata[v]);
    }
    document_heading(document, LEVEL_PART, ranking->within, NULL);
    table_draw(table, document);
    document_left_out(document, ranking->views->len - count, "value", IN_JSON);
}

static void draw_rankings(const PageContext *context)
{
    for (guint i = 0; i < context->report->analysis->rankings->len; i++)
        draw_differences(context->document, context->report->analysis->rankings->pdata[i]);
}

const Page differences_page = {
    .title = "Appendix: What differs",
    .kinds = QUESTION_RANKING,
    .draw = draw_rankings,
};

static void draw(const PageContext *context)
{
    const Comparison *comparison = context->view->comparison;
    const GPtrArray *runs[SIDE_COUNT] = {comparison ? comparison->baseline.runs : NULL,
                                         context->view->runs};
    draw_facts(context, runs);
    if (context->report->kind != QUESTION_FLEET || runs[CANDIDATE]->len <= MAX_RUNS)
        draw_runs(context, runs);
}

const Page environment_page = {
    .title = "Appendix: Environment",
    .kinds = QUESTION_ANY & ~QUESTION_RANKING,
    .for_each_view = true,
    .draw = draw,
};

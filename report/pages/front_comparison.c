#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/verdict.h"
#include "store/base/text.h"
#include "store/present/digest.h"

#define SIGNING_ROOM 16.0
#define MAX_VALUE_LENGTH 30

static const char *const recommendations[] = {
    [OUTCOME_PASS] = "Recommendation: these measurements give no reason to hold the change back.",
    [OUTCOME_UNCLEAR] = "Recommendation: measure more, since a slowdown is not ruled out.",
    [OUTCOME_WARN] = "Recommendation: go ahead only if you accept the faults below.",
    [OUTCOME_RERUN] = "Recommendation: wait, and measure again.",
    [OUTCOME_FAIL] = "Recommendation: do not roll the change out as it is.",
};

static int worst_first(const void *first, const void *second, void *report)
{
    const View *a = *(View *const *)first;
    const View *b = *(View *const *)second;
    int order = (int)view_outcome(report, b) - (int)view_outcome(report, a);
    Verdict verdict = comparison_verdict(a->comparison);
    order = order ? order : (int)verdict - (int)comparison_verdict(b->comparison);
    return order ? order
                 : (a->counts[verdict] < b->counts[verdict]) -
                       (a->counts[verdict] > b->counts[verdict]);
}

static void draw_overview(const PageContext *context, const GPtrArray *views, size_t rows)
{
    Document *document = context->document;
    static const Column columns[] = {
        {"Candidate", COLUMN_TEXT},
        {"Verdict", COLUMN_WORD},
        {"Regressed", COLUMN_NUMBER},
        {"Suspect", COLUMN_NUMBER},
        {"Improved", COLUMN_NUMBER},
        {"Failed or missing", COLUMN_NUMBER},
        {"Cases", COLUMN_NUMBER},
        {"Mean change", COLUMN_NUMBER},
        {0},
    };
    g_autoptr(Table) table = table_new(columns, 2);
    size_t shown = MIN(views->len, rows);
    for (size_t i = 0; i < shown; i++) {
        const View *view = views->pdata[i];
        table_text(table, view->label);
        table_flag(table, outcome_flag(view_outcome(context->report, view)),
                   view->comparison->provisional ? " *" : "");
        table_cell(table, "%zu", view->counts[VERDICT_REGRESSED]);
        table_cell(table, "%zu", view->counts[VERDICT_SUSPECT]);
        table_cell(table, "%zu", view->counts[VERDICT_IMPROVED]);
        table_cell(table, "%zu", view->counts[VERDICT_FAILED] + view->counts[VERDICT_MISSING]);
        table_cell(table, "%u", view->cases->len);
        table_take(table, ratio_format(view->comparison->overall.ratio));
    }
    table_draw(table, document);
    document_left_out(document, views->len - shown, "comparison", "listed under Findings.");
}

/* By what was changed, where one version or setting was; and by its file. */
static char *side_name(const Comparison *comparison, const char *name, bool is_candidate)
{
    const GPtrArray *changes = comparison->environment_changes;
    const EnvironmentChange *change = changes->len ? changes->pdata[0] : NULL;
    if (strchr(name, '='))
        return comparison->within ? g_strdup(name)
                                  : side_title(comparison, is_candidate ? &comparison->candidate
                                                                        : &comparison->baseline);
    if (!change || !(change->requested || (change->baseline && change->candidate)))
        return g_strdup(name);
    const char *value = is_candidate ? change->candidate : change->baseline;
    g_autofree char *short_value = text_clip(value ? value : "unset", MAX_VALUE_LENGTH);
    return g_strdup_printf("%s %s (%s)", change->key, short_value, name);
}

static void draw(const PageContext *whole, Budget budget)
{
    g_autoptr(GPtrArray) views = g_ptr_array_new();
    g_ptr_array_extend(views, (GPtrArray *)whole->report->views, NULL, NULL);
    g_ptr_array_sort_with_data(views, worst_first, (gpointer)whole->report);
    PageContext context = *whole;
    context.view = views->pdata[0];
    const Comparison *comparison = context.view->comparison;

    bool is_one = views->len == 1;
    g_autofree char *role =
        is_one ? g_strdup("Candidate") : g_strdup_printf("The worst of %u comparisons", views->len);
    g_autofree char *before = is_one ? side_name(comparison, comparison->baseline.name, false)
                                     : g_strdup(comparison->baseline.name);
    g_autofree char *after =
        is_one ? side_name(comparison, context.view->label, true) : g_strdup(context.view->label);
    Subject sides[] = {{"Baseline", before, comparison->baseline.runs},
                       {role, after, comparison->candidate.runs}};
    front_subjects(&context, sides, G_N_ELEMENTS(sides));
    verdict_draw_banner(&context, !is_one);
    document_item(context.document, "•", COLOUR_GREY,
                  recommendations[view_outcome(context.report, context.view)], ALL_LINES);
    if (!is_one) {
        draw_overview(&context, views, MAX(budget.rows, budget.items));
        g_autofree char *name = text_clip(context.view->label, 60);
        g_autofree char *title = g_strconcat("In detail: ", name, NULL);
        document_heading(context.document, LEVEL_TOPIC, title, NULL);
    }
    verdict_draw_cases(&context, budget);
    if (verdict_draw_findings(&context, budget))
        context.front->subject = context.view;
    document_skip(context.document, SIGNING_ROOM);
    document_paragraph(context.document, STYLE_NOTE,
                       "Decision: ____________________   Signed: ________________________   "
                       "Date: ____________");
}

const Front comparison_front = {"Performance comparison", draw};

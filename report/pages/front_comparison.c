#include "report/pages/parts/front.h"
#include "report/pages/parts/verdict.h"
#include "store/base/text.h"

static int worst_first(const void *first, const void *second)
{
    const View *a = *(View *const *)first;
    const View *b = *(View *const *)second;
    Verdict verdict = comparison_verdict(a->comparison);
    bool reruns[] = {comparison_flag(a) == &rerun_flag, comparison_flag(b) == &rerun_flag};
    if (reruns[0] != reruns[1] && MIN(verdict, comparison_verdict(b->comparison)) > VERDICT_MISSING)
        return reruns[0] ? -1 : 1;
    if (verdict != comparison_verdict(b->comparison))
        return (int)verdict - (int)comparison_verdict(b->comparison);
    return (a->counts[verdict] < b->counts[verdict]) - (a->counts[verdict] > b->counts[verdict]);
}

static void draw_overview(Document *document, const GPtrArray *views, size_t rows)
{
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
        table_flag(table, comparison_flag(view), view->comparison->provisional ? " *" : "");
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

static void draw(const PageContext *whole, Budget budget)
{
    g_autoptr(GPtrArray) views = g_ptr_array_new();
    g_ptr_array_extend(views, (GPtrArray *)whole->report->views, NULL, NULL);
    g_ptr_array_sort(views, worst_first);
    PageContext context = *whole;
    context.view = views->pdata[0];
    const Comparison *comparison = context.view->comparison;

    bool is_one = views->len == 1;
    g_autofree char *role =
        is_one ? g_strdup("Candidate") : g_strdup_printf("The worst of %u comparisons", views->len);
    Subject sides[] = {{"Baseline", comparison->baseline.name, comparison->baseline.runs},
                       {role, context.view->label, comparison->candidate.runs}};
    front_subjects(&context, sides, G_N_ELEMENTS(sides));
    verdict_draw_banner(&context, !is_one);
    if (!is_one) {
        draw_overview(context.document, views, MAX(budget.rows, budget.items));
        g_autofree char *name = text_clip(context.view->label, 60);
        g_autofree char *title = g_strconcat("In detail: ", name, NULL);
        document_heading(context.document, LEVEL_TOPIC, title, NULL);
    }
    verdict_draw_cases(&context, budget);
    if (verdict_draw_findings(&context, budget))
        context.front->subject = context.view;
}

const Front comparison_front = {.kind = QUESTION_COMPARISON, .draw = draw};

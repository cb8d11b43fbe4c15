#include "report/pages/parts/front.h"

#define MAX_ROWS 200
#define NAMED_SIZES 6

static bool is_problem(const CaseResult *result)
{
    return result->verdict == VERDICT_FAILED || result->verdict == VERDICT_MISSING ||
           result->verdict == VERDICT_SKIPPED;
}

static bool is_alike(const CaseResult *a, const CaseResult *b)
{
    return a->verdict == b->verdict && g_strcmp0(a->reason, b->reason) == 0;
}

/* Neighbouring sizes with one reason share a row. Returns the cases that there was no room for. */
static size_t add_family(Table *table, const PageContext *context, const Group *family,
                         size_t *room)
{
    guint start = 0;
    for (guint end = 0; start<family->cases->len && * room> 0; start = end, --*room) {
        const CaseResult *first = group_case(family, start);
        g_autoptr(GPtrArray) sizes = g_ptr_array_new_with_free_func(g_free);
        for (; end < family->cases->len && is_alike(first, group_case(family, end)); end++)
            g_ptr_array_add(sizes, case_key_size_text(&group_case(family, end)->key));
        g_autofree char *band = names_describe(context->report->names, &family->key, PARTS_ALL);
        table_band(table, band);
        table_flag(table, verdict_flag(context->view, first->verdict), "");
        table_take(table, text_list(sizes, NAMED_SIZES));
        table_text(table, first->reason);
    }
    return family->cases->len - start;
}

static void draw_cases(const PageContext *context)
{
    static const Column columns[] = {
        {"Status", COLUMN_WORD}, {"Sizes", COLUMN_TEXT}, {"Reason", COLUMN_TEXT}, {0}};
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    for (guint i = 0; i < context->view->worst_first->len; i++)
        if (is_problem(context->view->worst_first->pdata[i]))
            g_ptr_array_add(cases, context->view->worst_first->pdata[i]);

    g_autoptr(GPtrArray) families = groups_new(cases, PARTS_SIZE);
    g_autoptr(Table) table = table_new(columns, 8);
    size_t room = page_share(context, MAX_ROWS, 20);
    size_t left_out = 0;
    for (guint i = 0; i < families->len; i++)
        left_out += add_family(table, context, families->pdata[i], &room);
    table_draw(table, context->document);
    document_left_out(context->document, left_out, "case", "listed under All cases.");
}

static void draw_warnings(Document *document, const char *title, const GPtrArray *texts)
{
    document_heading(document, LEVEL_TOPIC, title, NULL);
    guint shown = MIN(texts->len, MAX_ROWS);
    for (guint i = 0; i < shown; i++)
        document_item(document, warning_flag.symbol, warning_flag.colour, texts->pdata[i], 8);
    document_left_out(document, texts->len - shown, "warning", "not listed.");
}

static void draw(const PageContext *context)
{
    const View *view = context->view;
    if (context->report->kind != QUESTION_FLEET) /* its evidence has the failures */
        draw_cases(context);
    g_autoptr(GPtrArray) own = runs_warnings(view->runs);
    draw_warnings(context->document,
                  view->comparison ? "The runner's warnings for the candidate"
                                   : "The runner's warnings",
                  own);
    if (view->comparison) {
        g_autoptr(GPtrArray) baseline = runs_warnings(view->comparison->baseline.runs);
        draw_warnings(context->document, "The runner's warnings for the baseline", baseline);
    }
    if (view == context->report->views->pdata[context->report->views->len - 1])
        draw_warnings(context->document, "Warnings from reading the inputs",
                      context->report->analysis->warnings);
}

const Page problems_page = {
    .title = "Failures and warnings",
    .kinds = QUESTION_ANY,
    .for_each_view = true,
    .draw = draw,
};

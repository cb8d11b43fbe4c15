/* The order of the pages, and how the first is made to fit. */
#include "report/canvas/blank.h"
#include "report/canvas/pdf.h"
#include "report/pages/parts/front.h"
#include "report/report.h"
#include "store/base/output_file.h"
#include "store/base/text.h"

static const Page *const pages[] = {
    &findings_page,      &candidates_page,  &fleet_page,       &sections_page,   &rival_sizes_page,
    &rival_scaling_page, &soak_page,        &evidence_page,    &events_page,     &timelines_page,
    &change_map_page,    &sizes_page,       &links_page,       &iterations_page, &ranks_page,
    &overlap_page,       &layers_page,      &scaling_page,     &problems_page,   &cases_page,
    &rival_times_page,   &differences_page, &environment_page, &method_page,
};

/* The first that fits is used. Sentences explain more than charts do, so charts go first. */
static const Budget budgets[] = {
    {12, 8, 6, true},  {9, 8, 6, true},   {6, 8, 6, true},  {4, 8, 6, true},  {2, 8, 6, true},
    {16, 8, 6, false}, {12, 8, 6, false}, {9, 8, 6, false}, {6, 8, 6, false}, {5, 5, 4, false},
    {4, 4, 3, false},  {3, 3, 3, false},  {3, 2, 2, false}, {2, 2, 2, false}, {1, 1, 1, false},
};

const Front *front_for(Question kind)
{
    return kind == QUESTION_COMPARISON ? &comparison_front
           : kind == QUESTION_SUMMARY  ? &summary_front
           : kind == QUESTION_HISTORY  ? &history_front
           : kind == QUESTION_FLEET    ? &fleet_front
           : kind == QUESTION_RANKING  ? &ranking_front
                                       : &plain_front;
}

static void draw_front(const PageContext *context, Budget budget)
{
    front_masthead(context->document, context->report);
    if (context->report->note)
        document_heading(context->document, LEVEL_TOPIC, "The author's note", NULL);
    if (!front_note(context->document, context->report->note, budget))
        context->front->cut_note = true;
    front_for(context->report->kind)->draw(context, budget);
}

static Budget choose_budget(const Report *report, Canvas *canvas)
{
    BlankCanvas blank = blank_canvas(canvas);
    size_t i = 0;
    for (; i + 1 < G_N_ELEMENTS(budgets); i++) {
        g_autoptr(Document) trial = document_new(&blank.canvas, report->paper);
        draw_front(&(PageContext){.document = trial, .report = report, .front = &(Shown){0}},
                   budgets[i]);
        if (trial->page_count == 1)
            break;
    }
    return budgets[i];
}

static void draw_page(const Page *page, PageContext context)
{
    const GPtrArray *views = context.report->views;
    document_heading(context.document, LEVEL_SECTION, page->title, page->introduction);
    if (!page->for_each_view)
        page->draw(&context);
    for (guint i = 0; page->for_each_view && i < views->len && !*context.error; i++) {
        context.view = views->pdata[i];
        document_heading(context.document, LEVEL_PART, views->len > 1 ? context.view->label : NULL,
                         NULL);
        page->draw(&context);
    }
}

bool report_draw(const Report *report, Canvas *canvas, GError **error)
{
    g_autoptr(Document) document = document_new(canvas, report->paper);
    GError *failure = NULL;
    PageContext context = {
        .document = document, .report = report, .front = &(Shown){0}, .error = &failure};
    canvas->bookmark(canvas, "Verdict", false, (Place){0});
    draw_front(&context, choose_budget(report, canvas));
    document_end_page(document);
    document_heading(document, LEVEL_SECTION, "The author's note", NULL);
    if (context.front->cut_note)
        front_note(document, report->note, BUDGET_UNLIMITED);

    for (size_t i = 0; i < G_N_ELEMENTS(pages) && !failure; i++)
        if (pages[i]->kinds & report->kind)
            draw_page(pages[i], context);
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    document_finish(document, report->title);
    return true;
}

bool report_write(const Report *report, const char *path, GError **error)
{
    g_autoptr(Pdf) pdf = pdf_new(error);
    if (!pdf || !report_draw(report, pdf_canvas(pdf), error))
        return false;
    g_autofree char *clean_title = typeset_clean(pdf_canvas(pdf), report->title);
    g_autofree char *title = text_clip(clean_title, MAX_TEXT_LENGTH);
    g_autoptr(GBytes) bytes = pdf_finish(pdf, title, report->created, error);
    return bytes &&
           output_file_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

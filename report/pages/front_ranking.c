#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/rivals.h"

static void note_single_launches(Document *document, const Ranking *ranking, const CaseKey *key)
{
    g_autoptr(GPtrArray) single = g_ptr_array_new();
    for (guint i = 0; i < ranking->views->len; i++) {
        const View *view = ranking->views->pdata[i];
        const CaseResult *result = view_find(view, key);
        if (result && result->candidate.used == 1)
            g_ptr_array_add(single, view->label);
    }
    g_autofree char *list = text_list(single, PEN_COUNT);
    if (single->len)
        document_paragraph(document, STYLE_NOTE, "This chart rests on one launch of %s.", list);
}

static void draw(const PageContext *context, Budget budget)
{
    const Answer *answer = context->report->answers->pdata[0];
    const Ranking *ranking = answer->result;
    Document *document = context->document;
    front_inputs(context);
    answer_draw_banner(context, answer);
    if (context->report->answers->len > 1)
        document_paragraph(document, STYLE_NOTE, "The first of %u rankings. All are under Winners.",
                           context->report->answers->len);
    sheet_draw(document, answer->sheets->pdata[0], budget.rows, "under Winners.");
    g_autoptr(GPtrArray) curves = rivals_curves(ranking);
    const Group *last = curves->pdata[curves->len - 1];
    if (budget.charts && last->cases->len > 1) {
        rivals_draw(context, ranking->views, last, FRONT_PLOT_HEIGHT);
        note_single_launches(document, ranking, &group_case(last, 0)->key);
    }
    document_heading(document, LEVEL_TOPIC, "What else differs", NULL);
    bool is_whole = front_findings(document, answer->findings, 1U << FINDING_ENVIRONMENT, budget);
    if (answer_draw_caveats(document, answer, budget) && is_whole)
        context->front->subject = answer;
}

const Front ranking_front = {.kind = QUESTION_RANKING, .draw = draw};

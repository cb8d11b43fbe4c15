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
        document_paragraph(
            document, STYLE_NOTE,
            "This chart shows only some of the cases. It rests on only one launch each of %s.",
            list);
}

static void draw_chart(const PageContext *context, Budget budget)
{
    const Ranking *ranking = ((const Answer *)context->report->answers->pdata[0])->result;
    g_autoptr(GPtrArray) curves = rivals_curves(ranking);
    const Group *last = curves->pdata[curves->len - 1];
    if (budget.charts && last->cases->len > 1) {
        rivals_draw(context, ranking->views, last, FRONT_PLOT_HEIGHT);
        context->front->curve = group_case(last, 0);
        note_single_launches(context->document, ranking, &group_case(last, 0)->key);
    }
}

static void draw(const PageContext *context, Budget budget)
{
    answer_draw_front(context, budget, draw_chart);
}

const Front ranking_front = {"Performance ranking", draw};

#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/rivals.h"

static void draw(const PageContext *context, Budget budget)
{
    const Answer *answer = context->report->answers->pdata[0];
    const Ranking *ranking = answer->result;
    Document *document = context->document;
    front_inputs(context);
    const Flag plain = {"●", answer->word, COLOUR_BLUE, MARKER_DOT, false};
    front_banner(document, answer->outcome == OUTCOME_PASS ? &plain : outcome_flag(answer->outcome),
                 answer->within, answer->headline);
    if (context->report->answers->len > 1)
        document_paragraph(document, STYLE_NOTE, "The first of %u rankings. All are under Winners.",
                           context->report->answers->len);
    sheet_draw(document, answer->sheets->pdata[0], budget.rows, "under Winners.");
    g_autoptr(GPtrArray) curves = rivals_curves(ranking);
    const Group *last = curves->pdata[curves->len - 1];
    if (budget.charts && last->cases->len > 1)
        rivals_draw(context, ranking->views, last, FRONT_PLOT_HEIGHT);
    document_heading(document, LEVEL_TOPIC, "What else differs", NULL);
    bool is_whole = front_findings(document, answer->findings, 1U << FINDING_ENVIRONMENT, budget);
    if (answer_draw_caveats(document, answer, budget) && is_whole)
        context->front->subject = answer;
}

const Front ranking_front = {.kind = QUESTION_RANKING, .draw = draw};

#include "report/pages/parts/verdict.h"

static void draw(const PageContext *context)
{
    if (context->front->subject == context->view)
        return;
    if (context->report->views->len > 1)
        verdict_draw_banner(context, false);
    verdict_draw_findings(context, BUDGET_UNLIMITED);
}

const Page findings_page = {
    .title = "Findings",
    .introduction = "What the first page had no room for.",
    .kinds = QUESTION_COMPARISON,
    .for_each_view = true,
    .draw = draw,
};

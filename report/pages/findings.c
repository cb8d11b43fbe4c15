#include "report/pages/parts/verdict.h"

static void draw(const PageContext *context)
{
    if (!context->front_is_partial)
        return;
    if (context->report->views->len > 1) {
        verdict_draw_banner(context, false);
        verdict_draw_cases(context, BUDGET_UNLIMITED);
    }
    verdict_draw_findings(context, BUDGET_UNLIMITED);
}

const Page findings_page = {
    .title = "Findings",
    .introduction = "In full, including what did not fit on the first page.",
    .kinds = QUESTION_COMPARISON,
    .for_each_view = true,
    .draw = draw,
};

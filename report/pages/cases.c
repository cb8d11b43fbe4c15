#include "report/pages/parts/case_table.h"
#include "report/pages/parts/timeline.h"

static void draw(const PageContext *context)
{
    if (context->report->kind == QUESTION_HISTORY)
        timeline_draw_cases(context);
    else
        case_table_draw(context, context->view->cases, true);
}

const Page cases_page = {
    .title = "Appendix: All cases",
    .introduction = "Shapes are m x n x k. Times are medians, except under a band that says means.",
    .kinds = QUESTION_ANY & ~QUESTION_FLEET & ~QUESTION_RANKING,
    .for_each_view = true,
    .draw = draw,
};

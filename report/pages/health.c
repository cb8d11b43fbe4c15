#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"

#define MAX_JOBS 200

static void draw(const PageContext *context)
{
    const Answer *answer = report_answer(context->report, &health_presenter);
    const Health *health = answer ? answer->result : NULL;
    if (!health || health->jobs->len == health->counts[HEALTH_FAILED])
        return;
    front_findings(context->document, answer->findings, ~0U, BUDGET_UNLIMITED);
    sheet_draw(context->document, answer->sheets->pdata[0], MAX_JOBS, "in ddlb-compare's JSON.");
}

const Page health_page = {
    .title = "Is it sound?", .kinds = QUESTION_SUMMARY | QUESTION_FLEET, .draw = draw};

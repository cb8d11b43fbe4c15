#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"

#define MAX_MISSES 24

static void draw(const PageContext *context)
{
    for (guint i = 0; i < context->report->answers->len; i++) {
        const Answer *answer = context->report->answers->pdata[i];
        if (answer->presenter != &contract_presenter)
            continue;
        const Flag *flag = outcome_flag(answer->outcome);
        document_heading(context->document, LEVEL_PART, answer->title, NULL);
        document_item(context->document, flag->symbol, flag->colour, answer->headline, ALL_LINES);
        g_autoptr(GPtrArray) rest = findings_by_reader(answer->findings, true);
        front_findings(context->document,
                       context->front->subject == answer ? rest : answer->findings, ~0U,
                       BUDGET_UNLIMITED);
        sheet_draw(context->document, answer->sheets->pdata[0], MAX_MISSES,
                   "in ddlb-compare's JSON.");
    }
}

const Page contract_page = {
    .title = "The contract",
    .introduction = "Each rule, with its worst hosts. A value is the median over their launches.",
    .kinds = QUESTION_FLEET,
    .draw = draw,
};

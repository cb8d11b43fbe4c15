#include "report/pages/parts/answers.h"
#include "report/pages/parts/course_chart.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/matrix.h"

#define MATRIX_SIDE 470.0
#define MAX_TEAMS 5000

static void draw(const PageContext *context)
{
    Document *document = context->document;
    const Report *report = context->report;
    for (guint i = 0; i < report->answers->len; i++) {
        const Answer *answer = report->answers->pdata[i];
        if (answer->presenter != &fleet_presenter)
            continue;
        document_heading(document, LEVEL_PART, answer->within, NULL);
        if (((const Fleet *)answer->result)->course) {
            course_draw(document, answer->result);
            sheet_draw(document, answer->sheets->pdata[1], MAX_TEAMS, "in ddlb-compare's JSON.");
            document_heading(document, LEVEL_TOPIC, "The newest measurements", NULL);
        }
        matrix_draw(document, answer->result, report->threshold, MATRIX_SIDE);
        if (context->front->subject != answer) {
            document_heading(document, LEVEL_TOPIC, "Findings", answer->headline);
            front_findings(document, answer->findings, ~0U, BUDGET_UNLIMITED);
        }
        sheet_draw(document, answer->sheets->pdata[0], MAX_TEAMS, "in ddlb-compare's JSON.");
    }
}

const Page fleet_page = {.title = "The fleet", .kinds = QUESTION_FLEET, .draw = draw};

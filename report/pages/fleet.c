#include "report/pages/parts/answers.h"
#include "report/pages/parts/course_chart.h"
#include "report/pages/parts/matrix.h"

#define MATRIX_SIDE 470.0
#define MOST_HOSTS_ON_FRONT 32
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
            sheet_draw(document, answer->sheets->pdata[1], MAX_TEAMS, IN_JSON);
            document_heading(document, LEVEL_TOPIC, "The newest measurements", NULL);
        }
        const Fleet *fleet = answer->result;
        if (context->front->matrix != fleet || fleet->members->len > MOST_HOSTS_ON_FRONT)
            matrix_draw(document, fleet, report->threshold, MATRIX_SIDE);
        bool is_told = context->front->subject == answer;
        document_heading(document, LEVEL_TOPIC, is_told ? "For those who run ddlb" : "Findings",
                         is_told ? NULL : answer->headline);
        answer_draw_rest(context, answer, ~(1U << FINDING_SUSPECT));
    }
}

const Page fleet_page = {.title = "The fleet", .kinds = QUESTION_FLEET, .draw = draw};

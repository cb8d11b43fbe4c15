#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"

static void draw_verdicts(const PageContext *context, Budget budget)
{
    const GPtrArray *answers = context->report->answers;
    guint shown = (guint)MIN(answers->len, budget.items + 1);
    document_heading(context->document, LEVEL_TOPIC, "The other verdicts", NULL);
    for (guint i = 1; i < shown; i++) {
        const Answer *answer = answers->pdata[i];
        const Flag *flag = outcome_flag(answer->outcome);
        g_autofree char *text = g_strconcat(answer->within ? answer->within : "",
                                            answer->within ? ": " : "", answer->headline, NULL);
        document_item(context->document, flag->symbol, flag->colour, text, budget.lines);
    }
    document_left_out(context->document, answers->len - shown, "verdict",
                      "on the following pages.");
}

static void draw(const PageContext *context, Budget budget)
{
    Document *document = context->document;
    const Answer *worst = context->report->answers->pdata[0];
    const Answer *fleet = report_answer(context->report, &fleet_presenter);
    const Answer *subject = fleet ? fleet : worst;
    front_inputs(context);
    answer_draw_banner(context, worst, NULL);
    draw_verdicts(context, budget);
    document_heading(document, LEVEL_TOPIC, "What is faulty", NULL);
    bool is_whole = front_findings(document, subject->findings,
                                   1U << FINDING_SUSPECT | 1U << FINDING_PATTERN, budget);
    document_heading(document, LEVEL_TOPIC, "What to do", NULL);
    is_whole &= front_findings(document, subject->findings, 1U << FINDING_NEXT_STEP, budget);
    if (answer_draw_caveats(document, subject, budget) && is_whole)
        context->front->subject = subject;
}

const Front fleet_front = {.kind = QUESTION_FLEET, .draw = draw};

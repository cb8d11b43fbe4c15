#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/matrix.h"
#include "store/present/questions/accounts.h"

#define MATRIX_SIDE 190.0

/* In a few words each, since the evidence has its own page. */
static void draw_suspects(Document *document, const Fleet *fleet, Budget budget)
{
    guint left_out = 0;
    g_autoptr(GPtrArray) accounts = accounts_new(fleet, (guint)budget.items, &left_out);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < accounts->len; i++)
        g_ptr_array_add(texts, ((const Account *)accounts->pdata[i])->brief);
    g_ptr_array_set_size(texts, (gint)(texts->len + left_out));
    front_list(document, texts, budget);
}

static void draw_topic(const PageContext *context, const char *title, const Answer *answer,
                       unsigned kinds, Budget budget)
{
    g_autoptr(GPtrArray) findings = findings_by_reader(answer->findings, false);
    document_heading(context->document, LEVEL_TOPIC, title, NULL);
    if (!front_findings(context->document, findings, kinds, budget))
        context->front->subject = NULL;
}

static void draw(const PageContext *context, Budget budget)
{
    Document *document = context->document;
    const Answer *worst = context->report->answers->pdata[0];
    const Answer *fleet = report_answer(context->report, &fleet_presenter);
    const Answer *subject = fleet ? fleet : worst;
    front_inputs(context);
    answer_draw_banner(context, worst);
    context->front->subject = subject;
    const Fleet *diagnosis = fleet ? fleet->result : NULL;
    context->front->matrix = budget.items >= 3 ? diagnosis : NULL;
    if (context->front->matrix)
        matrix_draw(document, diagnosis, context->report->threshold, MATRIX_SIDE);
    answers_draw_others(context, budget);
    document_heading(document, LEVEL_TOPIC, "What is faulty", NULL);
    if (diagnosis)
        draw_suspects(document, diagnosis, budget);
    draw_topic(context, fleet ? NULL : "What is faulty", subject,
               1U << FINDING_PATTERN | (fleet ? 0 : 1U << FINDING_SUSPECT), budget);
    draw_topic(context, "What to do", subject, 1U << FINDING_NEXT_STEP, budget);
    draw_topic(context, "How far to trust it", subject, 1U << FINDING_WARNING | 1U << FINDING_TRUST,
               budget);
}

const Front fleet_front = {"Cluster acceptance", draw};

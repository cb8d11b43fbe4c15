/* The answers of each question that has no pages of its own. */
#include "report/pages/parts/answers.h"

#define MAX_ROWS 120

static void draw_answer(const PageContext *context, const Answer *answer, bool has_others)
{
    Document *document = context->document;
    const Flag *flag = outcome_flag(answer->outcome);
    document_heading(document, LEVEL_PART, has_others ? answer->title : NULL, NULL);
    if (has_others || answer != context->report->answers->pdata[0])
        document_item(document, flag->symbol, flag->colour, answer->headline, ALL_LINES);
    answer_draw_rest(context, answer, ~0U);
    for (guint i = 0; i < answer->sheets->len; i++)
        if (answer->sheets->pdata[i] != context->front->sheet)
            sheet_draw(document, answer->sheets->pdata[i], MAX_ROWS, IN_JSON);
}

static void draw(const PageContext *context)
{
    const GPtrArray *answers = context->report->answers;
    for (const Presenter *const *presenter = presenters; *presenter; presenter++) {
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        for (guint i = 0; (*presenter)->section && i < answers->len; i++)
            if (((const Answer *)answers->pdata[i])->presenter == *presenter)
                g_ptr_array_add(own, answers->pdata[i]);
        document_heading(context->document, LEVEL_SECTION, (*presenter)->section,
                         (*presenter)->introduction);
        for (guint i = 0; i < own->len; i++)
            draw_answer(context, own->pdata[i], own->len > 1);
    }
}

const Page sections_page = {.kinds = QUESTION_ANY, .draw = draw};

#include "report/pages/parts/answers.h"
#include "store/present/shapes.h"

static void draw(const PageContext *context)
{
    g_autoptr(Sheet) sheet = sheet_new((Sheet){0});
    links_tabulate(sheet, context->report->names, context->view);
    sheet_draw(context->document, sheet, SIZE_MAX, NULL);
}

const Page links_page = {
    .title = "Share of the links' rate",
    .introduction = "Large messages against the signalling rate of the slowest links that they "
                    "cross. Protocols use some of that rate, so 100% is out of reach.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY | QUESTION_FLEET,
    .for_each_view = true,
    .draw = draw,
};

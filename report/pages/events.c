#include "report/pages/parts/page.h"
#include "store/present/questions/history_words.h"

#define MAX_CHANGES 500
#define MAX_ENVIRONMENT_CHANGES 20

static void draw(const PageContext *context)
{
    const History *history = page_history(context);
    if (context->front->subject && ((const Answer *)context->front->subject)->result == history)
        return;
    g_autofree char *headline = history_headline(history);
    if (context->report->views->len > 1)
        document_paragraph(context->document, STYLE_BODY, "%s", headline);
    guint shown = MIN(history->changes->len, MAX_CHANGES);
    for (guint i = 0; i < shown; i++) {
        g_autofree char *text =
            change_describe(history, history->changes->pdata[i], MAX_ENVIRONMENT_CHANGES);
        if (context->report->views->len == 1 || !strstr(headline, text))
            document_item(context->document, "•", COLOUR_GREY, text, ALL_LINES);
    }
    document_left_out(context->document, history->changes->len - shown, "change",
                      "not listed. Choose nights with --since.");
}

const Page events_page = {
    .title = "Changes",
    .introduction = "Slower changes that still stand come first, and then the rest, newest first.",
    .kinds = QUESTION_HISTORY,
    .for_each_view = true,
    .draw = draw,
};

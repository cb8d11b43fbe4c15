#include "report/pages/parts/page.h"

#include "report/pages/parts/flags.h"

size_t page_share(const PageContext *context, size_t limit, size_t least)
{
    return MAX(limit / context->report->views->len, least);
}

const History *page_history(const PageContext *context)
{
    guint index = 0;
    g_ptr_array_find((GPtrArray *)context->report->views, context->view, &index);
    return context->report->analysis->histories->pdata[index];
}

void page_heading(const PageContext *context, const CaseKey *key, const char *introduction)
{
    g_autofree char *name = names_describe(context->report->names, key, PARTS_ALL);
    document_heading(context->document, LEVEL_TOPIC, name, introduction);
}

bool page_is_shared(const PageContext *context, const CaseKey *key)
{
    const GPtrArray *views = context->report->views;
    for (guint i = 0; i < views->len; i++)
        if (views->pdata[i] != context->view && view_find(views->pdata[i], key))
            return true;
    return false;
}

bool page_shares_curves(const Report *report)
{
    const Comparison *first = ((const View *)report->views->pdata[0])->comparison;
    return report->views->len <= PEN_COUNT &&
           (first ? !first->within : report->kind == QUESTION_SUMMARY);
}

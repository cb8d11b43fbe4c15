#include "report/pages/parts/page.h"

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

#include "report/pages/parts/change_tiles.h"
#include "report/pages/parts/rivals.h"

#define MAX_CURVES 18

/* One CaseResult for each key that at least two views have. */
static GPtrArray *shared_cases(const GPtrArray *views)
{
    g_autoptr(GPtrArray) all = views_cases(views);
    g_autoptr(GPtrArray) keys = groups_new(all, 0);
    GPtrArray *cases = g_ptr_array_new();
    for (guint i = 0; i < keys->len; i++) {
        const Group *same = keys->pdata[i];
        if (same->cases->len > 1)
            g_ptr_array_add(cases, same->cases->pdata[0]);
    }
    return cases;
}

static void draw_map(const PageContext *context, const Group *family, bool dense)
{
    const GPtrArray *views = context->report->views;
    HeatMap map = change_tiles_new(&group_case(family, 0)->key, dense);
    for (guint i = 0; i < views->len; i++) {
        PageContext row = *context;
        row.view = views->pdata[i];
        for (guint j = 0; j < family->cases->len; j++) {
            const CaseResult *result = view_find(row.view, &group_case(family, j)->key);
            if (result)
                change_tiles_add(&map, row.view->label, &row, result);
        }
    }
    heat_map_draw(&map, context->document);
    g_array_unref(map.tiles);
}

static void draw(const PageContext *context)
{
    const GPtrArray *views = context->report->views;
    if (views->len < 2)
        return;
    g_autoptr(GPtrArray) cases = shared_cases(views);
    g_autoptr(GPtrArray) families = groups_new(cases, PARTS_SIZE);
    bool compares = context->report->kind == QUESTION_COMPARISON;
    if (compares && families->len)
        document_paragraph(context->document, STYLE_NOTE, "%s", CHANGE_TILES_KEY);
    for (guint i = 0; compares && i < families->len; i++) {
        page_heading(context, &((const Group *)families->pdata[i])->key, NULL);
        draw_map(context, families->pdata[i], (size_t)cases->len * views->len > MAX_LABELLED_TILES);
    }

    if (!page_shares_curves(context->report))
        return;
    g_autoptr(GPtrArray) curves = groups_by_curve(cases, 0);
    guint shown = MIN(curves->len, MAX_CURVES);
    for (guint i = 0; i < shown; i++)
        rivals_draw(context, views, curves->pdata[i], PLOT_HEIGHT);
    document_left_out(context->document, curves->len - shown, "curve",
                      "not drawn. Choose cases with --where.");
}

const Page candidates_page = {
    .title = "Side by side",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .draw = draw,
};

#include "report/pages/parts/change_tiles.h"
#include "report/pages/parts/page.h"

static void draw(const PageContext *context)
{
    const View *view = context->view;
    const Names *names = context->report->names;
    if (view->cases->len < 2)
        return;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (guint i = 0; i < view->cases->len; i++)
        if (!page_is_shared(context, &((const CaseResult *)view->cases->pdata[i])->key))
            g_ptr_array_add(own, view->cases->pdata[i]);
    g_autoptr(GPtrArray) groups = groups_new(own, PARTS_SIZE | PART_IMPL);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        HeatMap map =
            change_tiles_new(&group_case(group, 0)->key, view->cases->len > MAX_LABELLED_TILES);
        for (guint j = 0; j < group->cases->len; j++) {
            const CaseResult *result = group_case(group, j);
            const char *impl = names_impl(names, result->key.impl);
            change_tiles_add(&map, impl ? impl : "", context, result);
        }
        page_heading(context, &group->key, NULL);
        heat_map_draw(&map, context->document);
        g_array_unref(map.tiles);
    }
}

const Page change_map_page = {
    .title = "Map of changes",
    .introduction = CHANGE_TILES_KEY,
    .kinds = QUESTION_COMPARISON,
    .for_each_view = true,
    .draw = draw,
};

#include "report/pages/parts/course_chart.h"

#include "report/charts/heat_map.h"
#include "store/analysis/fleet/course.h"
#include "store/base/intern.h"
#include "store/base/units.h"
#include "store/present/questions/fleet_words.h"

/* In a larger fleet the hosts that were never faulty share one row. */
#define MAX_HOST_ROWS 40
#define MAX_PART_ROWS 200
#define MAX_CAMPAIGNS 120

static void add_tile(HeatMap *map, const Course *course, const char *row, guint campaign,
                     Condition condition)
{
    if (condition == NOT_MEASURED || campaign + MAX_CAMPAIGNS < course->starts->len)
        return;
    int64_t start = g_array_index(course->starts, int64_t, campaign);
    g_autofree char *day = date_format(start, "%F");
    g_autofree char *column = g_strdup_printf("%.4sx%s", day, day + strlen("2026-"));
    bool is_faulty = condition == FOUND_FAULTY;
    Tile tile = {intern(row),
                 intern(column),
                 {start / G_TIME_SPAN_DAY},
                 .fill = is_faulty ? COLOUR_RED : colour_blend(COLOUR_WHITE, COLOUR_BLUE, 0.16),
                 .ink = COLOUR_WHITE,
                 .marker = is_faulty ? MARKER_UP : MARKER_NONE};
    for (guint i = map->tiles->len; i-- > 0 && g_array_index(map->tiles, Tile, i).row == tile.row;)
        if (g_array_index(map->tiles, Tile, i).column == tile.column)
            g_array_remove_index(map->tiles, i); /* a day shows its last campaign */
    g_array_append_val(map->tiles, tile);
}

void course_draw(Document *document, const Fleet *fleet)
{
    const Course *course = fleet->course;
    g_autoptr(GArray) tiles = g_array_new(FALSE, FALSE, sizeof(Tile));
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    HeatMap map = {"yearxday", .tiles = tiles};
    for (guint i = 0; i < MIN(course->parts->len, MAX_PART_ROWS); i++) {
        const PartCourse *own = course->parts->pdata[i];
        g_autofree char *name = suspect_name(fleet, own->part);
        for (guint campaign = 0; campaign < course->starts->len; campaign++)
            add_tile(&map, course, name, campaign, condition_in(own, campaign));
        if (suspect_is_of_one_host(own->part))
            g_hash_table_add(shown, own->part->hosts->pdata[0]);
    }
    bool lists_hosts = fleet->members->len <= MAX_HOST_ROWS;
    for (guint i = 0; i < (lists_hosts ? fleet->members->len : 1); i++) {
        const char *host = ((const FleetMember *)fleet->members->pdata[i])->value;
        g_autofree char *name = g_strconcat(fleet->key, " ", host, NULL);
        for (guint campaign = 0; campaign < course->starts->len; campaign++)
            if (!lists_hosts || (!g_hash_table_contains(shown, host) &&
                                 g_hash_table_contains(course->hosts->pdata[campaign], host)))
                add_tile(&map, course, lists_hosts ? name : "all others", campaign, FOUND_SOUND);
    }
    document_heading(document, LEVEL_TOPIC, "Hosts against time",
                     "A marked tile is a day on which the part was faulty, and a blue one a day on "
                     "which it was sound. On the other days it was not measured.");
    heat_map_draw(&map, document);
    document_left_out(document, course->starts->len - MIN(course->starts->len, MAX_CAMPAIGNS),
                      "earlier measurement", "in ddlb-compare's JSON.");
}

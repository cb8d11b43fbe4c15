#include "report/pages/parts/members.h"

#include "report/charts/bars.h"
#include "report/pages/parts/front.h"
#include "store/base/text.h"
#include "store/present/digest.h"

#include <math.h>

static const Flag outlier_flag = {"▲", "outlier", COLOUR_RED, MARKER_UP, true};
static const Flag failed_flag = {"✖", "failed", COLOUR_PURPLE, MARKER_CROSS, true};
static const Flag unclear_flag = {"○", "unclear", COLOUR_MUTED, MARKER_RING, false};
static const Flag clear_flag = {"✓", "no outlier", COLOUR_BLUE, MARKER_DOT, false};

static const Flag *member_flag(const FleetMember *member)
{
    static const Flag unknown = {"○", "no time", COLOUR_MUTED, MARKER_RING, false};
    static const Flag ok = {"✓", "ok", COLOUR_BLUE, MARKER_DOT, false};
    return member->failed         ? &failed_flag
           : member->outlier      ? &outlier_flag
           : isnan(member->ratio) ? &unknown
                                  : &ok;
}

static const Flag *fleet_flag(const Fleet *fleet)
{
    static const Flag *const flags[] = {[OUTCOME_PASS] = &clear_flag,
                                        [OUTCOME_UNCLEAR] = &unclear_flag,
                                        [OUTCOME_WARN] = &warning_flag,
                                        [OUTCOME_RERUN] = &rerun_flag,
                                        [OUTCOME_FAIL] = &failed_flag};
    return fleet->outlier_count > 0 ? &outlier_flag : flags[fleet_outcome(fleet)];
}

void members_draw_banner(Document *document, const Fleet *fleet)
{
    g_autofree char *remark =
        g_strdup_printf("%s%sthreshold %g%%", fleet->within ? fleet->within : "",
                        fleet->within ? " · " : "", 100 * fleet->threshold);
    front_banner(document, fleet_flag(fleet), remark, fleet->headline);
}

static int by_value(const void *a, const void *b)
{
    return text_compare((*(FleetMember *const *)a)->value, (*(FleetMember *const *)b)->value);
}

void members_draw_chart(Document *document, const Fleet *fleet, double plot_height)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_ptr_array_extend(members, fleet->members, NULL, NULL);
    g_ptr_array_sort(members, by_value);

    g_autoptr(GPtrArray) charts = chart_array_new();
    Chart *chart = chart_new(NULL, NULL);
    g_ptr_array_add(charts, chart);
    chart_set_x(chart, fleet->key, (Scale){.unit = UNIT_COUNT});
    chart_set_y(chart, "Time against the fleet's", (Scale){UNIT_CHANGE, .from_zero = true});
    Series *threshold = chart_series(chart, "threshold", PEN_GUIDE);
    series_add(threshold, -1, 100 * fleet->threshold);
    series_add(threshold, members->len, 100 * fleet->threshold);
    for (guint i = 0; i < members->len; i++) {
        const FleetMember *member = members->pdata[i];
        double change = member->failed && isnan(member->ratio) ? 0 : 100 * (member->ratio - 1);
        g_ptr_array_add(chart->categories, g_strdup(member->value));
        series_add_band(chart_flags(chart, member_flag(member)), i, change, 0, change);
    }
    charts_draw(charts, document, plot_height);
}

void members_draw_table(Document *document, const Fleet *fleet, size_t rows)
{
    const Column columns[] = {
        {fleet->key, COLUMN_TEXT}, {"Verdict", COLUMN_WORD},
        {"Runs", COLUMN_NUMBER},   {"Cases", COLUMN_NUMBER},
        {"Time", COLUMN_NUMBER},   {"", COLUMN_FIGURE},
        {"Why", COLUMN_TEXT},      {0},
    };
    size_t shown = MIN(rows, fleet->members->len);
    RatioRange range = ratio_range_new(fleet->threshold);
    for (size_t i = 0; i < shown; i++)
        ratio_range_add(&range, ((const FleetMember *)fleet->members->pdata[i])->ratio);

    g_autoptr(Table) table = table_new(columns, 4);
    table_ratio_heading(table, range);
    for (size_t i = 0; i < shown; i++) {
        const FleetMember *member = fleet->members->pdata[i];
        const Flag *flag = member_flag(member);
        table_text(table, member->value);
        table_flag(table, flag, "");
        table_cell(table, "%u", member->runs->len);
        table_cell(table, "%zu", member->cases);
        table_take(table, ratio_format(member->ratio));
        table_style(table, member->outlier ? STYLE_STRONG : STYLE_CELL);
        table_interval(table,
                       (Interval){range, member->ratio, NAN, NAN, flag->marker, flag->colour});
        table_text(table, member->reason);
    }
    table_draw(table, document);
    document_left_out(document, fleet->members->len - shown, "member", "listed under The fleet.");
}

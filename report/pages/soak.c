#include "store/analysis/soak.h"
#include "report/charts/heat_map.h"
#include "report/pages/parts/front.h"
#include "store/base/statistics.h"
#include "store/base/units.h"
#include "store/present/explain/checks.h"
#include "store/present/findings.h"
#include "store/workload/checks.h"

#include <math.h>

#define COLUMNS 10
#define MAX_ROWS 400

/* Of one host in one tenth of the time. */
typedef struct {
    double lag; /* of its worst case; NAN if it was not measured */
    bool failed;
} Stretch;

static int column_at(double second, double length)
{
    return (int)CLAMP(second / length * COLUMNS, 0, COLUMNS - 1);
}

static void add_series(Stretch *row, const Run *run, const SoakSeries *series, double length)
{
    for (int column = 0; column < COLUMNS; column++) {
        g_autoptr(GArray) lags = values_new();
        for (guint i = 0; i < series->lags->len; i++)
            if (column_at(value_at(series->seconds, i), length) == column)
                values_add(lags, value_at(series->lags, i));
        row[column].lag = fmax(row[column].lag, values_median(lags));
    }
    for (guint i = 0; i < series->run_case->measurements->len; i++) {
        const Measurement *round = run_case_at(series->run_case, i);
        if (!measurement_is(round, STATUS_OK) && !measurement_is(round, STATUS_UNSUPPORTED))
            row[column_at((double)run_soak_second(run, series->run_case, round->round), length)]
                .failed = true;
    }
}

static Stretch *row_named(GHashTable *rows, const char *name)
{
    Stretch *row = g_hash_table_lookup(rows, name);
    if (!row && g_hash_table_size(rows) < MAX_ROWS) {
        g_hash_table_insert(rows, (gpointer)name, row = g_new0(Stretch, COLUMNS));
        for (int column = 0; column < COLUMNS; column++)
            row[column].lag = NAN;
    }
    return row;
}

static void add_tiles(GArray *tiles, const char *name, const Stretch *row, double length)
{
    for (int column = 0; column < COLUMNS; column++) {
        g_autofree char *until = span_format((column + 1) * length / COLUMNS);
        bool is_slow = row[column].lag > log(SOAK_SLOWDOWN);
        Tile tile = {name,
                     intern(until),
                     {column},
                     .fill = row[column].failed ? COLOUR_PURPLE
                             : is_slow          ? COLOUR_RED
                                                : colour_blend(COLOUR_WHITE, COLOUR_BLUE, 0.16),
                     .ink = row[column].failed || is_slow ? COLOUR_WHITE : COLOUR_INK};
        g_snprintf(tile.text, sizeof tile.text, row[column].failed ? "failed" : "%+.0f%%",
                   100 * expm1(row[column].lag));
        if (row[column].failed || !isnan(row[column].lag))
            g_array_append_val(tiles, tile);
    }
}

static void draw_soak(Document *document, const Run *run, const GArray *all)
{
    double length = fmax(run_checks(run).seconds, 1);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < all->len; i++) {
        const SoakSeries *series = &g_array_index(all, SoakSeries, i);
        const char *place = series->run_case->key.place;
        Endpoint ends[2] = {{intern("all hosts together"), WHOLE_HOST}};
        for (int end = place ? (int)place_parse(place, ends) : 1; end-- > 0;)
            if (row_named(rows, ends[end].host))
                add_series(row_named(rows, ends[end].host), run, series, length);
    }
    g_autoptr(GArray) tiles = g_array_new(FALSE, FALSE, sizeof(Tile));
    g_autoptr(GList) names = g_hash_table_get_keys(rows);
    for (const GList *name = names; name; name = name->next)
        add_tiles(tiles, name->data, g_hash_table_lookup(rows, name->data), length);
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_autoptr(GPtrArray) findings = findings_new();
    g_ptr_array_add(runs, (gpointer)run);
    explain_checks(runs, "The soak had", findings);
    document_heading(document, LEVEL_PART, run_title(run), NULL);
    heat_map_draw(&(HeatMap){"until", .tiles = tiles}, document);
    front_findings(document, findings, ~0U, BUDGET_UNLIMITED);
}

static void draw(const PageContext *context)
{
    g_autoptr(GPtrArray) runs = report_runs(context->report);
    for (guint i = 0; i < runs->len; i++) {
        g_autoptr(GArray) all = soak_series(runs->pdata[i]);
        if (all->len)
            draw_soak(context->document, runs->pdata[i], all);
    }
}

const Page soak_page = {
    .title = "The soak",
    .introduction = "Each host against time: how much slower its worst case was than at first. In "
                    "a sweep all ranks wait for each other, so only a scan tells the hosts apart.",
    .kinds = QUESTION_ANY & ~QUESTION_HISTORY,
    .draw = draw,
};

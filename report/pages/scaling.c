#include "store/analysis/scaling.h"
#include "report/charts/bars.h"
#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"
#include "store/present/wording.h"

#include <math.h>

#define MAX_SCALINGS 10
#define MAX_STALLS 6
#define PLOT_HEIGHT 80.0

static const char *const ideal_texts[] = {
    [IDEAL_SAME_TIME] = "Every rank does the whole product, so the ideal is the same time.",
    [IDEAL_DIVIDED_TIME] = "The ranks share fixed work, so twice the ranks ideally halve the time.",
    [IDEAL_SAME_BANDWIDTH] = "A collective ideally keeps its bus bandwidth.",
};

static char *value_format(const Scaling *scaling, double value)
{
    return scaling->ideal == IDEAL_SAME_BANDWIDTH ? number_format(value, "GB/s")
                                                  : duration_format(value);
}

static void draw_stalls(const PageContext *context, const GPtrArray *scalings)
{
    g_autoptr(GPtrArray) texts =
        stalls_describe(context->report->names, scalings, context->report->threshold);
    guint shown = MIN(texts->len, MAX_STALLS);
    for (guint i = 0; i < shown; i++)
        document_item(context->document, warning_flag.symbol, warning_flag.colour, texts->pdata[i],
                      4);
    document_left_out(context->document, texts->len - shown, "case", "like these.");
}

static Chart *scaling_chart(const Scaling *scaling, const char *name, bool has_baseline)
{
    bool is_bandwidth = scaling->ideal == IDEAL_SAME_BANDWIDTH;
    bool spans_nodes = scaling_stage(scaling, scaling->stages->len - 1)->nodes > 1;
    Chart *chart = chart_new(name, ideal_texts[scaling->ideal]);
    chart_set_x(chart, spans_nodes ? "Ranks (nodes)" : "Ranks", (Scale){.unit = UNIT_COUNT});
    chart_set_y(chart, is_bandwidth ? "Bus bandwidth, GB/s" : "Time",
                (Scale){is_bandwidth ? UNIT_NUMBER : UNIT_MICROSECONDS,
                        .logarithmic = scaling->ideal == IDEAL_DIVIDED_TIME,
                        .from_zero = scaling->ideal != IDEAL_DIVIDED_TIME});
    for (guint i = 0; i < scaling->stages->len; i++) {
        const Stage *stage = scaling_stage(scaling, i);
        g_ptr_array_add(
            chart->categories,
            g_strdup_printf(spans_nodes && stage->nodes != NO_VALUE ? "%zu (%zu)" : "%zu",
                            (size_t)stage->ranks, (size_t)stage->nodes));
        series_add(chart_series(chart, "ideal", PEN_GUIDE), i, stage->ideal);
        series_add(chart_series(chart, "baseline", PEN_BASELINE), i, stage->baseline);
        series_add(chart_series(chart, has_baseline ? "candidate" : "measured", PEN_CANDIDATE), i,
                   stage->value);
    }
    return chart;
}

/* True if a stage may exceed the links. */
static bool add_rows(Table *table, const Scaling *scaling)
{
    bool exceeds = false;
    for (guint i = 0; i < scaling->stages->len; i++) {
        const Stage *stage = scaling_stage(scaling, i);
        double efficiency = stage_efficiency(scaling, stage);
        g_autofree char *name = stage_describe(stage);
        table_cell(table, "%s%s", name, stage->exceeds_links ? " †" : "");
        table_take(table, value_format(scaling, stage->value));
        table_take(table, value_format(scaling, stage->ideal));
        table_take(table, share_format(efficiency));
        table_style(table, STYLE_STRONG);
        table_bar(table, (Bar){efficiency, .colour = COLOUR_BLUE, .on_track = true});
        exceeds |= stage->exceeds_links;
    }
    return exceeds;
}

static void draw(const PageContext *context)
{
    static const Column columns[] = {
        {"Job", COLUMN_WORD},          {"Measured", COLUMN_NUMBER}, {"Ideal", COLUMN_NUMBER},
        {"Efficiency", COLUMN_NUMBER}, {"", COLUMN_FIGURE},         {0},
    };
    g_autoptr(GPtrArray) scalings = scalings_new(context->view);
    draw_stalls(context, scalings);

    g_autoptr(GPtrArray) charts = chart_array_new();
    g_autoptr(Table) table = table_new(columns, 1);
    size_t shown = MIN(scalings->len, page_share(context, MAX_SCALINGS, 2));
    bool exceeds = false;
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *name = scaling_name(context->report->names, scalings->pdata[i]);
        table_band(table, name);
        g_ptr_array_add(charts, scaling_chart(scalings->pdata[i], name, context->view->comparison));
        exceeds |= add_rows(table, scalings->pdata[i]);
    }
    charts_draw(charts, context->document, PLOT_HEIGHT);
    table_draw(table, context->document);
    if (exceeds)
        document_paragraph(context->document, STYLE_NOTE,
                           "† An all-reduce on two nodes, or with NVLS or SHARP, can pass the "
                           "links' rate, so it does not set the ideal.");
    document_left_out(context->document, scalings->len - shown, "case",
                      "not drawn. Choose cases with --where.");
}

const Page scaling_page = {
    .title = "Scaling",
    .introduction = "The same case on more ranks and nodes, the largest sizes first. The ideal "
                    "starts from the smallest job.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};

#include "report/pages/parts/answers.h"
#include "store/present/shapes.h"

#define MAX_SCALINGS 10
#define MAX_STALLS 6
#define PLOT_HEIGHT 80.0

static const char *const ideal_texts[] = {
    [IDEAL_SAME_TIME] = "Every rank does the whole product, so the ideal is the same time.",
    [IDEAL_DIVIDED_TIME] = "The ranks share fixed work, so twice the ranks ideally halve the time.",
    [IDEAL_SAME_BANDWIDTH] = "A collective ideally keeps its bus bandwidth.",
};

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

static void draw(const PageContext *context)
{
    g_autoptr(GPtrArray) scalings = scalings_new(context->view);
    draw_stalls(context, scalings);

    g_autoptr(GPtrArray) charts = chart_array_new();
    g_autoptr(Sheet) sheet = sheet_new((Sheet){.band = "case"});
    size_t shown = MIN(scalings->len, page_share(context, MAX_SCALINGS, 2));
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *name = scaling_name(context->report->names, scalings->pdata[i]);
        g_ptr_array_add(charts, scaling_chart(scalings->pdata[i], name, context->view->comparison));
        scaling_tabulate(sheet, context->report->names, context->view, scalings->pdata[i]);
    }
    charts_draw(charts, context->document, PLOT_HEIGHT);
    sheet_draw(context->document, sheet, SIZE_MAX, NULL);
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

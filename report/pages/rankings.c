#include "report/pages/parts/answers.h"
#include "report/pages/parts/rivals.h"
#include "store/present/shapes.h"

#include <math.h>

#define MAX_SIDE_BY_SIDE 8
#define MAX_CURVES 18
#define MAX_SCALINGS 6

typedef void DrawRanking(const PageContext *context, const Answer *answer);

static void draw_each(const PageContext *context, DrawRanking *draw)
{
    const GPtrArray *answers = context->report->answers;
    for (guint i = 0; i < answers->len; i++) {
        const Answer *answer = answers->pdata[i];
        document_heading(context->document, LEVEL_PART, answer->within, NULL);
        draw(context, answer);
    }
}

static void draw_curves(const PageContext *context, const Answer *answer)
{
    const Ranking *ranking = answer->result;
    g_autoptr(GPtrArray) curves = rivals_curves(ranking);
    guint shown = MIN(curves->len, MAX(MAX_CURVES / context->report->answers->len, 2));
    for (guint i = 0; i < shown; i++)
        if (group_case((const Group *)curves->pdata[i], 0) != context->front->curve)
            rivals_draw(context, ranking->views, curves->pdata[i], PLOT_HEIGHT);
    document_left_out(context->document, curves->len - shown, "curve",
                      "not drawn. Choose cases with --where.");
}

static double width_of(const Stage *stage, bool by_nodes)
{
    return (double)(by_nodes ? stage->nodes : stage->ranks);
}

/* The ideal is that of the value which is the fastest over all. */
static void add_rival(Chart *chart, const Scaling *like, const Ranking *ranking, guint index,
                      bool by_nodes)
{
    const View *view = ranking->views->pdata[index];
    bool leads = case_order_choice(ranking->overall, 0)->name == intern(view->label);
    g_autofree char *ideal = g_strconcat("ideal for ", view->label, NULL);
    g_autoptr(GPtrArray) scalings = scalings_new(view);
    for (guint i = 0; i < scalings->len; i++) {
        const Scaling *scaling = scalings->pdata[i];
        for (guint j = 0; case_key_equal(&scaling->key, &like->key) && j < scaling->stages->len;
             j++) {
            const Stage *stage = scaling_stage(scaling, j);
            series_add(chart_series(chart, view->label, pens[index % PEN_COUNT]),
                       width_of(stage, by_nodes), stage->value);
            if (leads)
                series_add(chart_series(chart, ideal, PEN_GUIDE), width_of(stage, by_nodes),
                           stage->ideal);
        }
    }
}

static void draw_scalings(const PageContext *context, const Answer *answer)
{
    const Ranking *ranking = answer->result;
    g_autoptr(GPtrArray) scalings = scalings_new(ranking->views->pdata[0]);
    g_autoptr(GPtrArray) charts = chart_array_new();
    for (guint i = 0; i < MIN(scalings->len, MAX_SCALINGS); i++) {
        const Scaling *scaling = scalings->pdata[i];
        bool is_bandwidth = scaling->ideal == IDEAL_SAME_BANDWIDTH;
        bool by_nodes = scaling_stage(scaling, 0)->nodes > 0 &&
                        scaling_stage(scaling, 0)->nodes < scaling_stage(scaling, 1)->nodes;
        g_autofree char *name = scaling_name(context->report->names, scaling);
        Chart *chart = chart_new(name, NULL);
        chart_set_x(chart, by_nodes ? "Nodes" : "Ranks", (Scale){UNIT_COUNT, .logarithmic = true});
        chart_set_y(chart, is_bandwidth ? "Bus bandwidth, GB/s" : "Time",
                    (Scale){is_bandwidth ? UNIT_NUMBER : UNIT_MICROSECONDS, .logarithmic = true});
        for (guint view = 0; view < MIN(ranking->views->len, PEN_COUNT); view++)
            add_rival(chart, scaling, ranking, view, by_nodes);
        g_ptr_array_add(charts, chart);
    }
    charts_draw(charts, context->document, PLOT_HEIGHT);
    document_left_out(context->document, scalings->len - charts->len, "case",
                      "not drawn. Choose cases with --where.");
}

static void put_time(Sheet *sheet, const Ranking *ranking, const char *value, const CaseKey *key)
{
    const CaseResult *result = NULL;
    for (guint i = 0; i < ranking->views->len; i++)
        if (intern(((const View *)ranking->views->pdata[i])->label) == value)
            result = view_find(ranking->views->pdata[i], key);
    g_autofree char *label = g_strconcat("|", value, NULL);
    bool has_failed = result && result->verdict == VERDICT_FAILED;
    sheet_put(sheet, cell_time(label, result && !has_failed ? result->candidate.time_us : NAN));
}

/* The fastest values come first, and as many as fit. */
static void draw_times(const PageContext *context, const Answer *answer)
{
    const Ranking *ranking = answer->result;
    guint count = MIN(ranking->overall->choices->len, MAX_SIDE_BY_SIDE);
    g_autoptr(Sheet) sheet = sheet_new((Sheet){.band = "case"});
    g_autoptr(GPtrArray) cases = views_cases(ranking->views);
    g_autoptr(GPtrArray) families = groups_new(cases, PARTS_SIZE);
    for (guint f = 0; f < families->len; f++) {
        const Group *family = families->pdata[f];
        for (guint c = 0; c < family->cases->len; c++) {
            const CaseKey *key = &group_case(family, c)->key;
            if (c && case_key_equal(key, &group_case(family, c - 1)->key))
                continue;
            sheet_put(sheet, cell_take("case", names_describe_fully(&family->key)),
                      cell_figure("size", case_key_size_text(key)));
            for (guint v = 0; v < count; v++)
                put_time(sheet, ranking, case_order_choice(ranking->overall, v)->name, key);
            sheet_end_row(sheet, false);
        }
    }
    sheet_draw(context->document, sheet, SIZE_MAX, NULL);
    document_left_out(context->document, ranking->views->len - count, "value", IN_JSON);
}

static void draw_times_page(const PageContext *context)
{
    draw_each(context, draw_times);
}

static void draw_curves_page(const PageContext *context)
{
    draw_each(context, draw_curves);
}

static void draw_scalings_page(const PageContext *context)
{
    draw_each(context, draw_scalings);
}

const Page rival_sizes_page = {
    .title = "Speed against size",
    .introduction = "On logarithmic axes. A band spans the fastest to the slowest launch.",
    .kinds = QUESTION_RANKING,
    .draw = draw_curves_page,
};

const Page rival_scaling_page = {
    .title = "Scaling",
    .introduction = "The largest sizes first. From the smallest job on, a collective ideally keeps "
                    "its bus bandwidth, and shared work takes half the time on twice the ranks.",
    .kinds = QUESTION_RANKING,
    .draw = draw_scalings_page,
};

const Page rival_times_page = {
    .title = "Appendix: All cases",
    .introduction = "Each value's time, with the fastest over all first. A dash is a case that "
                    "failed, or did not run.",
    .kinds = QUESTION_RANKING,
    .draw = draw_times_page,
};

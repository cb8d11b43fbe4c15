#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/rivals.h"
#include "store/present/shapes.h"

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

#include "report/pages/parts/rivals.h"

GPtrArray *rivals_curves(const Ranking *ranking)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    for (guint i = 0; i < ranking->orders->len; i++) {
        const CaseOrder *order = ranking->orders->pdata[i];
        if (order->choices->len)
            g_ptr_array_add(cases, (gpointer)case_order_choice(order, 0)->result);
    }
    return groups_by_curve(cases, 0);
}

static void add_view(CurveCharts *charts, const View *view, Pen pen, bool with_baseline)
{
    for (guint i = 0; i < charts->curve->cases->len; i++) {
        const CaseKey *key = &group_case(charts->curve, i)->key;
        const CaseResult *result = view_find(view, key);
        if (result && with_baseline)
            curve_charts_add(charts, "baseline", PEN_BASELINE, key, &result->baseline);
        if (result)
            curve_charts_add(charts, view->label, pen, key, &result->candidate);
    }
}

void rivals_draw(const PageContext *context, const GPtrArray *views, const Group *curve,
                 double plot_height)
{
    page_heading(context, &curve->key, NULL);
    g_autoptr(CurveCharts) charts = curve_charts_new(curve);
    guint shown = MIN(views->len, 2 * PEN_COUNT);
    for (guint i = 0; i < shown; i++) {
        const View *view = views->pdata[i];
        Pen pen = pens[i % PEN_COUNT];
        pen.line = i < PEN_COUNT ? pen.line : LINE_DASHED;
        add_view(charts, view, pen, i == 0 && view->comparison);
    }
    charts_draw(charts->charts, context->document, plot_height);
    document_left_out(context->document, views->len - shown, "value", "not in these charts.");
}

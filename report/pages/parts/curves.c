#include "report/pages/parts/curves.h"

#include "store/analysis/links.h"
#include "store/base/text.h"
#include "store/present/rate.h"
#include "store/workload/metrics.h"

#include <math.h>

#define BRIEF_PLOT_HEIGHT 74.0
#define MAX_IMPLEMENTATION_ROWS 6

static const char *size_name(const CaseKey *key)
{
    g_autofree char *text = case_key_size_text(key);
    return intern(text);
}

static void name_categories(CurveCharts *charts)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < charts->curve->cases->len; i++)
        g_ptr_array_add(names, (char *)size_name(&group_case(charts->curve, i)->key));
    texts_sort_unique(names);
    for (guint i = 0; i < names->len; i++) {
        g_hash_table_insert(charts->places, names->pdata[i], g_memdup2(&i, sizeof i));
        for (guint j = 0; j < charts->charts->len; j++)
            g_ptr_array_add(((Chart *)charts->charts->pdata[j])->categories,
                            g_strdup(names->pdata[i]));
    }
}

static Chart *add_chart(CurveCharts *charts, const char *y_title, Unit unit)
{
    const KeyPart *axis = group_axis(charts->curve);
    bool is_bytes = group_case(charts->curve, 0)->key.bytes != NO_VALUE;
    Chart *chart = chart_new(NULL, NULL);
    chart_set_x(chart,
                is_bytes ? "Message size"
                : axis   ? axis->name
                         : "Shape, m x n x k",
                (Scale){is_bytes ? UNIT_BYTES : UNIT_COUNT, .logarithmic = axis != NULL});
    chart_set_y(chart, y_title, (Scale){unit, .logarithmic = true});
    g_ptr_array_add(charts->charts, chart);
    return chart;
}

CurveCharts *curve_charts_new(const Group *curve)
{
    CurveCharts *charts = g_new(CurveCharts, 1);
    *charts = (CurveCharts){.curve = curve,
                            .charts = chart_array_new(),
                            .places = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    charts->time = add_chart(charts, "Time", UNIT_MICROSECONDS);
    const Rate *rate = NULL;
    for (guint i = curve->cases->len; i-- > 0 && !rate;)
        rate = rate_for(group_case(curve, i)->candidate.count
                            ? &group_case(curve, i)->candidate.launches[0].run_case->key
                            : &group_case(curve, i)->key);
    if (rate)
        charts->rate = add_chart(charts, rate->title, UNIT_NUMBER);
    if (!group_axis(curve))
        name_categories(charts);
    return charts;
}

void curve_charts_free(CurveCharts *charts)
{
    g_ptr_array_unref(charts->charts);
    g_hash_table_unref(charts->places);
    g_free(charts);
}

static double position(const CurveCharts *charts, const CaseKey *key)
{
    const KeyPart *axis = group_axis(charts->curve);
    if (axis)
        return (double)key_part_number(axis, key);
    return *(const guint *)g_hash_table_lookup(charts->places, size_name(key));
}

void curve_charts_add(CurveCharts *charts, const char *name, Pen pen, const CaseKey *key,
                      const CaseSide *side)
{
    double x = position(charts, key);
    double fastest = side->fastest_us;
    double slowest = side->slowest_us;
    if (!group_axis(charts->curve))
        pen.line = LINE_NONE;
    series_add_band(chart_series(charts->time, name, pen), x, side->time_us, fastest, slowest);

    key = side->count ? &side->launches[0].run_case->key : key; /* with nothing ignored */
    const Rate *rate = rate_for(key);
    if (rate && charts->rate && g_str_equal(rate->title, charts->rate->y_title))
        series_add_band(chart_series(charts->rate, name, pen), x, rate->of(key, side->time_us),
                        rate->of(key, slowest), rate->of(key, fastest));
}

static void add_flag(CurveCharts *charts, const Flag *flag, const CaseResult *result)
{
    double time_us = result->candidate.time_us;
    CaseSide point = {.time_us = isnan(time_us) ? result->baseline.time_us : time_us};
    curve_charts_add(charts, flag->word, (Pen){flag->colour, flag->marker, LINE_NONE}, &result->key,
                     &point);
}

static void add_comparison(CurveCharts *charts, const View *view)
{
    const Group *curve = charts->curve;
    for (guint i = 0; i < curve->cases->len; i++) {
        const CaseResult *result = group_case(curve, i);
        curve_charts_add(charts, "baseline", PEN_BASELINE, &result->key, &result->baseline);
        curve_charts_add(charts, "candidate", PEN_CANDIDATE, &result->key, &result->candidate);
    }
    for (guint i = 0; i < curve->cases->len; i++) {
        const Flag *flag = verdict_flag(view, group_case(curve, i)->verdict);
        if (flag->is_alarm)
            add_flag(charts, flag, group_case(curve, i));
    }
}

/* A few percent cannot be seen on a logarithmic axis, so a comparison's first chart is of change.
 */
static void add_change_chart(CurveCharts *charts, const View *view, double threshold)
{
    Chart *chart = add_chart(charts, NULL, UNIT_CHANGE);
    chart_set_y(chart, "Change in time, with its 90% interval",
                (Scale){UNIT_CHANGE, .from_zero = true});
    for (guint i = 0; i < charts->time->categories->len; i++)
        g_ptr_array_add(chart->categories, g_strdup(charts->time->categories->pdata[i]));
    Pen pen = PEN_CANDIDATE;
    pen.line = group_axis(charts->curve) ? pen.line : LINE_NONE;
    for (guint i = 0; i < charts->curve->cases->len; i++) {
        const CaseResult *result = group_case(charts->curve, i);
        const Flag *flag = verdict_flag(view, result->verdict);
        double x = position(charts, &result->key);
        double change = 100 * (result->ratio - 1);
        if (isnan(change))
            continue;
        series_add(chart_series(chart, "threshold", PEN_GUIDE), x, 100 * threshold);
        series_add_band(chart_series(chart, "candidate", pen), x, change,
                        100 * (result->ratio_low - 1), 100 * (result->ratio_high - 1));
        if (flag->is_alarm)
            series_add(chart_flags(chart, flag), x, change);
    }
    guint last = charts->charts->len - 1;
    g_ptr_array_insert(charts->charts, 0, g_ptr_array_steal_index(charts->charts, last));
    if (charts->rate && chart_has_data(charts->rate) &&
        g_ptr_array_remove(charts->charts, charts->time))
        charts->time = NULL;
}

static void add_link_limit(CurveCharts *charts)
{
    const CaseResult *first = group_case(charts->curve, 0);
    const CaseResult *last = group_case(charts->curve, charts->curve->cases->len - 1);
    const Launch *launch = side_newest(&last->candidate);
    const Rate *rate = rate_for(&last->key);
    if (!launch || !rate || rate->of != metric_busbw_gbs || !group_axis(charts->curve))
        return;
    double limit = links_limit_gbs(launch->run, &launch->run_case->key);
    Series *series = chart_series(charts->rate, "the links' rate", PEN_GUIDE);
    series_add(series, fmax(position(charts, &first->key), 1), limit);
    series_add(series, position(charts, &last->key), limit);
}

static void draw_with_limit(Document *document, CurveCharts *charts, bool is_brief)
{
    add_link_limit(charts);
    charts_draw(charts->charts, document, is_brief ? BRIEF_PLOT_HEIGHT : PLOT_HEIGHT);
}

/* Like speeds share a chart, so that its axis can tell them apart. */
static GPtrArray *timed_implementations(const Group *curve)
{
    g_autoptr(GPtrArray) timed = cases_with_times(curve->cases);
    GPtrArray *impls = groups_new(timed, PARTS_SIZE);
    groups_sort_by_peak(impls);
    return impls;
}

/* Each keeps its own pen, so it goes in the first row where that is free. */
static void draw_implementations(const PageContext *context, const Group *curve, bool is_brief)
{
    g_autoptr(GPtrArray) impls = timed_implementations(curve);
    for (guint row = 0; impls->len && row < (is_brief ? 1 : MAX_IMPLEMENTATION_ROWS); row++) {
        g_autoptr(CurveCharts) charts = curve_charts_new(curve);
        bool taken[PEN_COUNT] = {false};
        for (guint i = 0; i < impls->len;) {
            const Group *impl = impls->pdata[i];
            guint pen = GPOINTER_TO_UINT(
                            g_hash_table_lookup(context->report->pen_numbers, impl->key.impl)) %
                        PEN_COUNT;
            if (taken[pen]) {
                i++;
                continue;
            }
            taken[pen] = true;
            for (guint j = 0; j < impl->cases->len; j++)
                curve_charts_add(charts, names_impl(context->report->names, impl->key.impl),
                                 pens[pen], &group_case(impl, j)->key,
                                 &group_case(impl, j)->candidate);
            g_ptr_array_remove_index(impls, i);
        }
        draw_with_limit(context->document, charts, is_brief);
    }
    document_left_out(context->document, impls->len, "implementation", "not in these charts.");
}

void curve_draw(const PageContext *context, const Group *curve, bool is_brief)
{
    page_heading(context, &curve->key, NULL);
    if (curve->ignored & PART_IMPL) {
        draw_implementations(context, curve, is_brief);
        return;
    }
    g_autoptr(CurveCharts) charts = curve_charts_new(curve);
    add_comparison(charts, context->view);
    if (context->view->comparison)
        add_change_chart(charts, context->view, context->report->threshold);
    draw_with_limit(context->document, charts, is_brief);
}

void curve_draw_best(const PageContext *context)
{
    g_autoptr(GPtrArray) curves = curves_of(context);
    const Group *curve = curves->pdata[0];
    if (!group_axis(curve))
        return;
    curve_draw(context, curve, true);
    if (g_hash_table_size(context->report->pen_numbers) <= PEN_COUNT ||
        !(curve->ignored & PART_IMPL))
        context->front->curve = group_case(curve, 0);
}

/* Regressions count for more than anything else that a chart can show. */
static double interest(const Group *curve)
{
    double score = 0;
    for (guint i = 0; i < curve->cases->len; i++) {
        const CaseResult *result = group_case(curve, i);
        if (!(result->candidate.time_us > 0))
            continue;
        score += result->verdict == VERDICT_REGRESSED  ? 1e9 * log(result->ratio)
                 : result->verdict == VERDICT_SUSPECT  ? 1e4
                 : result->verdict == VERDICT_IMPROVED ? 1e2
                                                       : 1;
    }
    return score;
}

static int most_interesting_first(const void *first, const void *second)
{
    double a = interest(*(Group *const *)first);
    double b = interest(*(Group *const *)second);
    return (a < b) - (a > b);
}

GPtrArray *curves_of(const PageContext *context)
{
    GPtrArray *curves = groups_by_curve(context->view->cases,
                                        context->report->kind == QUESTION_SUMMARY ? PART_IMPL : 0);
    g_ptr_array_sort(curves, most_interesting_first);
    return curves;
}

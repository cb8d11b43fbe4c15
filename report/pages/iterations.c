#include "report/charts/plot.h"
#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"
#include "store/present/digest.h"

#include <math.h>

#define MAX_CASES 24
#define SUMMARY_CASES 4
#define PLOT_HEIGHT 80.0
#define BINS 48
#define MAX_DIVIDERS 24

/* More iterations than this are thinned to each stretch's fastest and slowest, so spikes stay. */
#define MAX_POINTS 900

typedef struct {
    const Run *run;
    guint start, end;
} LaunchSpan;

/* One side's iterations, launch after launch. */
typedef struct {
    const char *name;
    Colour colour;
    GArray *times; /* double */
    GArray *spans; /* LaunchSpan */
} Samples;

static void samples_clear(Samples *samples)
{
    g_array_unref(samples->times);
    g_array_unref(samples->spans);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Samples, samples_clear)

static Samples samples_new(const char *name, Colour colour)
{
    return (Samples){name, colour, g_array_new(false, false, sizeof(double)),
                     g_array_new(false, false, sizeof(LaunchSpan))};
}

static bool is_raw(const Measurement *measurement)
{
    return measurement_is(measurement, STATUS_OK) && measurement_has_samples(measurement);
}

static bool read_side(Samples *samples, const CaseSide *side, GError **error)
{
    for (size_t i = 0; i < side->count; i++) {
        const RunCase *run_case = side->launches[i].run_case;
        guint start = samples->times->len;
        for (guint round = 0; round < run_case->measurements->len; round++) {
            const Measurement *measurement = run_case_at(run_case, round);
            if (!is_raw(measurement))
                continue;
            g_autofree double *times = measurement_read_times(measurement, error);
            if (!times)
                return false;
            g_array_append_vals(samples->times, times, (guint)measurement->iterations);
        }
        if (samples->times->len > start)
            g_array_append_vals(samples->spans,
                                &(LaunchSpan){side->launches[i].run, start, samples->times->len},
                                1);
    }
    return true;
}

static void add_launch(Series *series, const double *times, guint count, guint offset, guint stride)
{
    for (guint start = 0; start < count; start += stride) {
        guint low = start;
        guint high = start;
        for (guint i = start; i < MIN(start + stride, count); i++) {
            low = times[i] < times[low] ? i : low;
            high = times[i] > times[high] ? i : high;
        }
        series_add(series, offset + low, times[low]);
        if (high != low)
            series_add(series, offset + high, times[high]);
    }
}

static const LaunchSpan *span_at(const Samples *samples, guint index)
{
    return index < samples->spans->len ? &g_array_index(samples->spans, LaunchSpan, index) : NULL;
}

/* As the launches ran, so that a drift across both sides shows. */
static void add_in_order(Chart *chart, const Samples *const sides[2], guint stride)
{
    Series *series[2];
    for (int side = 0; side < 2; side++)
        series[side] = chart_series(chart, sides[side]->name,
                                    (Pen){sides[side]->colour, MARKER_SPECK, LINE_NONE});
    bool divides = sides[0]->spans->len + sides[1]->spans->len <= 2 * MAX_DIVIDERS;
    for (guint next[2] = {0}, offset = 0;;) {
        const LaunchSpan *spans[] = {span_at(sides[0], next[0]), span_at(sides[1], next[1])};
        int side = !spans[0] || (spans[1] && spans[1]->run->started < spans[0]->run->started);
        const LaunchSpan *span = spans[side];
        if (!span)
            return;
        if (offset && divides)
            g_array_append_vals(chart->dividers, &(double){offset - 0.5}, 1);
        add_launch(series[side], &g_array_index(sides[side]->times, double, span->start),
                   span->end - span->start, offset, stride);
        offset += span->end - span->start;
        next[side]++;
    }
}

static Chart *in_order(const Samples *baseline, const Samples *candidate)
{
    guint total = baseline->times->len + candidate->times->len;
    guint stride = total <= MAX_POINTS ? 1 : 1 + 2 * total / MAX_POINTS;
    g_autofree char *title =
        stride == 1 ? g_strdup("Iterations, in order")
                    : g_strdup_printf("Iterations: the fastest and slowest of each %u", stride);
    Chart *chart = chart_new(NULL, NULL);
    chart_set_x(chart, title, (Scale){.unit = UNIT_COUNT});
    chart_set_y(chart, "Time", (Scale){UNIT_MICROSECONDS, .logarithmic = true});
    add_in_order(chart, (const Samples *const[]){baseline, candidate}, stride);
    return chart;
}

static void add_histogram(Chart *chart, const Samples *samples, double shortest, double span)
{
    double shares[BINS] = {0};
    size_t first = BINS;
    size_t last = 0;
    for (guint i = 0; i < samples->times->len; i++) {
        double time = fmax(g_array_index(samples->times, double, i), shortest);
        size_t bin = MIN((size_t)(BINS * log(time / shortest) / span), BINS - 1);
        shares[bin] += 100.0 / samples->times->len;
        first = MIN(first, bin);
        last = MAX(last, bin);
    }
    Series *series =
        chart_series(chart, samples->name, (Pen){samples->colour, MARKER_NONE, LINE_SOLID});
    for (size_t edge = first; edge <= last + 1; edge++) {
        double x = shortest * exp(span * (double)edge / BINS);
        double before = edge > first ? shares[edge - 1] : 0;
        double after = edge <= last ? shares[edge] : 0;
        series_add_band(series, x, before, 0, before);
        series_add_band(series, x, after, 0, after);
    }
}

static Chart *distribution(const Samples *baseline, const Samples *candidate, Extent extent)
{
    Chart *chart = chart_new(NULL, NULL);
    chart_set_x(chart, "Time", (Scale){UNIT_MICROSECONDS, .logarithmic = true});
    chart_set_y(chart, "Share of iterations", (Scale){UNIT_PERCENT, .from_zero = true});
    double span = fmax(log(extent.top / extent.bottom), 0.1);
    add_histogram(chart, baseline, extent.bottom, span);
    add_histogram(chart, candidate, extent.bottom, span);
    return chart;
}

static void head_case(const PageContext *context, const CaseResult *result)
{
    const Flag *flag = verdict_flag(context->view, result->verdict);
    g_autofree char *change = case_change_describe(result);
    g_autoptr(GString) story = g_string_new(NULL);
    g_string_printf(story, "%s %s", flag->symbol, flag->word);
    if (case_was_tested(result))
        g_string_append_printf(story, ": %s", change);
    if (result->unstable)
        g_string_append_printf(story, " · %s %s: %s", unstable_flag.symbol, unstable_flag.word,
                               instability_describe(result));
    page_heading(context, &result->key, context->view->comparison ? story->str : NULL);
}

static void draw_case(const PageContext *context, const CaseResult *result)
{
    g_auto(Samples) baseline = samples_new("baseline", COLOUR_GREY);
    g_auto(Samples) candidate =
        samples_new(context->view->comparison ? "candidate" : NULL, COLOUR_BLUE);
    if (!read_side(&baseline, &result->baseline, context->error) ||
        !read_side(&candidate, &result->candidate, context->error))
        return;
    g_autoptr(GPtrArray) charts = chart_array_new();
    Chart *ordered = in_order(&baseline, &candidate);
    g_ptr_array_add(charts, ordered);
    if (!chart_has_data(ordered))
        return;
    g_ptr_array_insert(charts, 0, distribution(&baseline, &candidate, plot_extent(ordered)));
    head_case(context, result);
    charts_draw(charts, context->document, PLOT_HEIGHT);
}

/* The largest ratio of a round's 90th percentile to its 10th; 0 if the side has no raw times. */
static double unsteadiness(const CaseSide *side)
{
    double largest = 0;
    for (size_t i = 0; i < side->count; i++) {
        const RunCase *run_case = side->launches[i].run_case;
        for (guint round = 0; round < run_case->measurements->len; round++) {
            const Measurement *measurement = run_case_at(run_case, round);
            if (is_raw(measurement))
                largest = fmax(largest, measurement->summary.p90_us / measurement->summary.p10_us);
        }
    }
    return largest;
}

static int least_steady_first(const void *first, const void *second)
{
    double a = unsteadiness(&(*(CaseResult *const *)first)->candidate);
    double b = unsteadiness(&(*(CaseResult *const *)second)->candidate);
    return (a < b) - (a > b);
}

static int unstable_first(const void *a, const void *b)
{
    return (*(CaseResult *const *)b)->unstable - (*(CaseResult *const *)a)->unstable;
}

static void draw(const PageContext *context)
{
    const View *view = context->view;
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    size_t without_samples = 0;
    for (guint i = 0; i < view->worst_first->len; i++) {
        CaseResult *result = view->worst_first->pdata[i];
        if (view->comparison && result->verdict != VERDICT_REGRESSED && !result->unstable)
            continue;
        if (unsteadiness(&result->candidate) > 0 || unsteadiness(&result->baseline) > 0)
            g_ptr_array_add(cases, result);
        else
            without_samples++;
    }

    /* Nothing else in the report shows what is wrong with an unstable case. */
    g_ptr_array_sort(cases, view->comparison ? unstable_first : least_steady_first);
    size_t limit = page_share(context, view->comparison ? MAX_CASES : SUMMARY_CASES, 2);
    size_t shown = MIN(cases->len, limit);
    for (size_t i = 0; i < shown && !*context->error; i++)
        draw_case(context, cases->pdata[i]);
    if (shown == 0)
        return;
    document_left_out(context->document, cases->len - shown,
                      view->comparison ? "flagged case" : "case",
                      view->comparison ? "not drawn. Choose cases with --where."
                                       : "steadier than these, and not drawn.");
    document_left_out(context->document, without_samples, "case", "without raw times.");
}

const Page iterations_page = {
    .title = "Raw iterations",
    .introduction = "Every timed iteration, as the slowest rank's time: on the left as a "
                    "distribution, and on the right in order, with a line between launches. Look "
                    "for drift, spikes and two speeds.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};

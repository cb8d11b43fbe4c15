#include "report/pages/parts/timeline.h"
#include "store/base/text.h"

#include <math.h>

#define MAX_TIMELINES 240
#define TIMELINE_HEIGHT 62.0
#define NAMED_STEPS 2

static void describe_step(GString *text, const PageContext *context, const CaseHistory *entry,
                          const TrendStep *step)
{
    const Run *run = history_launch(entry, step->index)->run;
    const GPtrArray *changes = history_event(page_history(context), run)->changes;
    g_autofree char *ratio = ratio_format(step->ratio);
    g_autofree char *date = run_date_format(context->view, run);
    g_string_append_printf(text, " · %s on %s", ratio, date);
    if (changes->len == 0)
        return;
    g_autofree char *change = change_format(changes->pdata[0], 60);
    g_string_append_printf(text, " (%s%s)", change, changes->len > 1 ? ", and more" : "");
}

static char *describe(const PageContext *context, const CaseHistory *entry)
{
    const Flag *flag = state_flag(entry->state);
    const GArray *steps = entry->trend->steps;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", flag->symbol, flag->word);
    if (entry->trend->drift != 1) {
        g_autofree char *drift = ratio_format(entry->trend->drift);
        g_string_append_printf(text, " · drift of %s", drift);
    }
    guint first = steps->len - MIN(steps->len, NAMED_STEPS);
    if (first > 0)
        g_string_append_printf(text, " · %u earlier step%s", first, text_plural(first));
    for (guint i = first; i < steps->len; i++)
        describe_step(text, context, entry, &g_array_index(steps, TrendStep, i));
    return g_string_free(text, false);
}

static Chart *timeline(const PageContext *context, const CaseHistory *entry)
{
    const CaseSide *side = &entry->result->candidate;
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    for (size_t i = 0; i < side->count; i++)
        g_ptr_array_add(runs, (Run *)side->launches[i].run);
    g_autofree char *name = names_describe(context->report->names, &entry->result->key, PARTS_ALL);
    g_autofree char *story = describe(context, entry);
    Chart *chart = timeline_new(name, story, runs);
    chart_set_y(chart, "Time", (Scale){UNIT_MICROSECONDS, .logarithmic = true});

    Series *level = chart_series(chart, "fitted", (Pen){COLOUR_GREY, MARKER_NONE, LINE_SOLID});
    Series *times = chart_series(chart, "run", (Pen){COLOUR_BLUE, MARKER_DOT, LINE_NONE});
    const Trend *trend = entry->trend;
    size_t timed = 0;
    guint steps = 0;
    for (size_t i = 0; i < side->count; i++) {
        const Launch *launch = &side->launches[i];
        double x = (double)i;
        double fitted = exp(trend->fitted[MIN(timed, entry->launches->len - 1)]);
        if (launch_failure(launch))
            series_add(chart_flags(chart, verdict_flag(context->view, VERDICT_FAILED)), x, fitted);
        if (!launch_is_timed(launch))
            continue;
        if (steps < trend->steps->len &&
            g_array_index(trend->steps, TrendStep, steps).index == timed) {
            series_add(level, x - 0.5, exp(trend->fitted[timed - 1]));
            series_add(level, x - 0.5, fitted);
            series_add(chart_steps(chart, g_array_index(trend->steps, TrendStep, steps++).ratio), x,
                       launch->time_us);
        }
        series_add(level, x, fitted);
        series_add(times, x, launch->time_us);
        timed++;
    }
    return chart;
}

static void draw(const PageContext *context)
{
    const GPtrArray *cases = page_history(context)->cases;
    size_t limit = page_share(context, MAX_TIMELINES, 12);
    g_autoptr(GPtrArray) charts = chart_array_new();
    size_t timed = 0;
    for (guint i = 0; i < cases->len; i++)
        if (((const CaseHistory *)cases->pdata[i])->trend && timed++ < limit)
            g_ptr_array_add(charts, timeline(context, cases->pdata[i]));
    charts_draw(charts, context->document, TIMELINE_HEIGHT);
    document_left_out(context->document, timed - charts->len, "case",
                      "not plotted. Choose cases with --where.");
    if (timed > 0)
        document_left_out(context->document, cases->len - timed, "case", "without a time to plot.");
}

const Page timelines_page = {
    .title = "Each case over time",
    .introduction = "The worst first. A point is one run, and the line is the levels and slopes "
                    "that explain more than noise would.",
    .kinds = QUESTION_HISTORY,
    .for_each_view = true,
    .draw = draw,
};

#include "report/pages/parts/flags.h"
#include "report/pages/parts/timeline.h"
#include "store/base/text.h"
#include "store/present/questions/history_words.h"

#include <math.h>

#define MAX_TIMELINES 60
#define TIMELINE_HEIGHT 62.0
#define NAMED_STEPS 2

static char *describe(const History *history, const CaseHistory *entry)
{
    const Flag *flag = state_flag(entry->state);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", flag->symbol, flag->word);
    guint first = entry->shifts->len - MIN(entry->shifts->len, NAMED_STEPS);
    if (first > 0)
        g_string_append_printf(text, " · %u earlier change%s", first, text_plural(first));
    for (guint i = first; i < entry->shifts->len; i++) {
        const Shift *shift = shift_at(entry, i);
        g_autofree char *ratio = ratio_format(shift->ratio);
        g_autofree char *date = night_format(history, shift->night);
        g_string_append_printf(text, " · %s %s %s", ratio,
                               shift->kind == CHANGE_STEP ? "on" : "drift from", date);
        if (shift->accepted)
            g_string_append_printf(text, " (%s)", shift->accepted);
    }
    return g_string_free(text, false);
}

/* Only the ends of its pieces, with each step upright. */
static void add_fit(Series *series, const CaseHistory *entry)
{
    for (guint i = 0, next = 0; i < entry->times->len; i++) {
        const NightTime *now = time_at(entry, i);
        while (next < entry->shifts->len && (shift_at(entry, next)->night < now->night ||
                                             shift_at(entry, next)->kind != CHANGE_STEP))
            next++;
        if (i && next < entry->shifts->len && shift_at(entry, next)->night == now->night) {
            series_add(series, now->night - 0.5, exp(now[-1].fitted));
            series_add(series, now->night - 0.5, exp(now->fitted));
        }
        if (i == 0 || i + 1 == entry->times->len ||
            fabs(now[1].fitted - 2 * now->fitted + now[-1].fitted) > 1e-9)
            series_add(series, now->night, exp(now->fitted));
    }
}

static Chart *timeline(const PageContext *context, const CaseHistory *entry)
{
    const History *history = page_history(context);
    g_autofree char *name = names_describe(context->report->names, &entry->result->key, PARTS_ALL);
    g_autofree char *story = describe(history, entry);
    Chart *chart = timeline_new(name, story, history);
    chart_set_y(chart, "Time", (Scale){UNIT_MICROSECONDS, .logarithmic = true});
    g_autoptr(GArray) data = g_array_new(FALSE, FALSE, sizeof(Datum));
    for (guint i = 0; i < entry->times->len; i++)
        g_array_append_vals(
            data, &(Datum){.x = time_at(entry, i)->night, .y = exp(time_at(entry, i)->time)}, 1);
    timeline_add(chart_series(chart, "night", (Pen){COLOUR_BLUE, MARKER_SPECK, LINE_NONE}), data);
    add_fit(chart_series(chart, "fitted", (Pen){COLOUR_GREY, MARKER_NONE, LINE_SOLID}), entry);
    if (entry->state == CASE_FAILING)
        series_add(chart_flags(chart, state_flag(CASE_FAILING)), history->nights->len - 1,
                   exp(time_at(entry, entry->times->len - 1)->fitted));
    return chart;
}

static void draw(const PageContext *context)
{
    const GPtrArray *cases = page_history(context)->cases;
    size_t limit = page_share(context, MAX_TIMELINES, 12);
    g_autoptr(GPtrArray) charts = chart_array_new();
    size_t timed = 0;
    for (guint i = 0; i < cases->len; i++)
        if (((const CaseHistory *)cases->pdata[i])->times->len && timed++ < limit)
            g_ptr_array_add(charts, timeline(context, cases->pdata[i]));
    g_autoptr(GArray) versions = timeline_versions(page_history(context));
    for (guint i = 0; i < charts->len; i++)
        g_array_append_vals(((Chart *)charts->pdata[i])->dividers, versions->data, versions->len);
    charts_draw(charts, context->document, TIMELINE_HEIGHT);
    document_left_out(context->document, timed - charts->len, "case",
                      "not plotted. Choose cases with --where.");
    if (timed > 0)
        document_left_out(context->document, cases->len - timed, "case", "without a time to plot.");
}

const Page timelines_page = {
    .title = "Each case over time",
    .introduction = "The worst first. A point is one night, and the line is the levels and slopes "
                    "that explain more than noise would. An upright line is a change of version.",
    .kinds = QUESTION_HISTORY,
    .for_each_view = true,
    .draw = draw,
};

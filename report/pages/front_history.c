#include "report/pages/parts/answers.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/timeline.h"
#include "store/base/statistics.h"

static void draw_tallies(Document *document, const History *history)
{
    Tally tallies[CASE_COUNT];
    size_t count = 0;
    for (CaseState state = 0; state < CASE_COUNT; state++)
        if (history->counts[state] || state < CASE_SUSPECT || state == CASE_FASTER ||
            state == CASE_STEADY)
            tallies[count++] = (Tally){state_flag(state), history->counts[state]};
    front_tallies(document, tallies, count);
}

static void draw_index(Document *document, const History *history)
{
    g_autoptr(GPtrArray) charts = chart_array_new();
    Chart *chart = timeline_new(NULL, NULL, history);
    g_ptr_array_add(charts, chart);
    chart_set_y(chart, "Change in time since the start, as a geometric mean",
                (Scale){UNIT_CHANGE, .from_zero = true});
    g_autoptr(GArray) data = g_array_new(FALSE, FALSE, sizeof(Datum));
    for (guint i = 0; i < history->index->len; i++)
        g_array_append_vals(data, &(Datum){.x = i, .y = 100 * (value_at(history->index, i) - 1)},
                            1);
    timeline_add(chart_series(chart, "all cases", PEN_CANDIDATE), data);
    for (guint i = 0; i < history->changes->len; i++) {
        const Shift *shift = &((const Change *)history->changes->pdata[i])->shift;
        if (shift->kind == CHANGE_STEP)
            series_add(shift->accepted ? chart_flags(chart, state_flag(CASE_ACCEPTED))
                                       : chart_steps(chart, shift->ratio),
                       shift->night, g_array_index(data, Datum, shift->night).y);
    }
    document_heading(document, LEVEL_TOPIC, "All cases together", NULL);
    g_autoptr(GArray) versions = timeline_versions(history);
    g_array_append_vals(chart->dividers, versions->data, versions->len);
    charts_draw(charts, document, FRONT_PLOT_HEIGHT);
    if (versions->len)
        document_paragraph(document, STYLE_NOTE, "An upright line is a change of version.");
}

static void draw_chart(const PageContext *context, Budget budget)
{
    const History *history = ((const Answer *)context->report->answers->pdata[0])->result;
    document_heading(context->document, LEVEL_TOPIC, history->view->source->within, NULL);
    draw_tallies(context->document, history);
    if (budget.charts && history->nights->len > 1)
        draw_index(context->document, history);
}

static void draw(const PageContext *context, Budget budget)
{
    answer_draw_front(context, budget, draw_chart);
}

const Front history_front = {"Performance history", draw};

#include "report/pages/parts/front.h"
#include "report/pages/parts/timeline.h"
#include "store/present/wording.h"

#include <math.h>

/* Of the changes in the environment at one run. */
#define FRONT_CHANGES 3

/* On which cases last ran. */
#define FRONT_DATES 3

static CaseState worst_state(const History *history)
{
    return ((const CaseHistory *)history->cases->pdata[0])->state;
}

static size_t changed_count(const History *history)
{
    return history->cases->len - history->counts[CASE_STEADY] - history->counts[CASE_UNKNOWN];
}

/* The run at which most of the cases that are still slower stepped up. */
static const Event *main_slowdown(const History *history)
{
    const Event *largest = NULL;
    size_t most = 0;
    for (guint i = 0; i < history->events->len; i++) {
        const Event *event = history->events->pdata[i];
        if (event->lasting > most) {
            largest = event;
            most = event->lasting;
        }
    }
    return largest;
}

static void add_slowdown(GString *sentence, const View *view, const History *history)
{
    const Event *event = main_slowdown(history);
    if (!event)
        return;
    g_autofree char *date = run_date_format(view, event->run);
    if (event->lasting < history->counts[CASE_STEPPED_SLOWER])
        g_string_append_printf(sentence, ", %zu of them", event->lasting);
    g_string_append_printf(sentence, " on %s", date);
    if (event->changes->len > 0) {
        g_autofree char *change = change_format(event->changes->pdata[0], 90);
        g_string_append_printf(sentence, ", with %s", change);
    }
}

/* The newest dates first. */
static void add_last_runs(GString *text, const History *history)
{
    g_autoptr(GPtrArray) dates = g_ptr_array_new();
    for (guint i = 0; i < history->cases->len; i++) {
        const Run *last = ((const CaseHistory *)history->cases->pdata[i])->stopped;
        g_autofree char *date = last ? date_format(last->started, "%Y-%m-%d") : NULL;
        if (date)
            g_ptr_array_add(dates, (gpointer)intern(date));
    }
    g_autoptr(GPtrArray) distinct = g_ptr_array_copy(dates, NULL, NULL);
    texts_sort_unique(distinct);
    size_t left = dates->len;
    for (guint i = 0; i < MIN(distinct->len, FRONT_DATES); i++) {
        const char *date = distinct->pdata[distinct->len - 1 - i];
        size_t count = 0;
        for (guint j = 0; j < dates->len; j++)
            count += dates->pdata[j] == date;
        left -= count;
        g_autofree char *cases = count_format(count, "case");
        g_string_append_printf(text, i == 0 ? " %s last ran on %s" : ", %s on %s", cases, date);
    }
    if (left > 0)
        g_string_append_printf(text, ", and %zu earlier", left);
    if (dates->len > 0)
        g_string_append_c(text, '.');
}

static char *headline(const View *view, const History *history)
{
    static const char *const phrases[] = {
        [CASE_FAILING] = "failed in the newest run", [CASE_STEPPED_SLOWER] = "stepped slower",
        [CASE_DRIFTED_SLOWER] = "drifted slower",    [CASE_STOPPED] = "stopped running",
        [CASE_RETURNED] = "changed and came back",   [CASE_FASTER] = "became faster",
    };
    g_autofree char *cases = count_format(
        changed_count(history) > 0 ? history->cases->len : history->counts[CASE_STEADY], "case");
    if (worst_state(history) == CASE_UNKNOWN)
        return g_strdup("No case has a time in two runs, so there is no course to follow yet.");
    if (changed_count(history) == 0)
        return g_strdup_printf("No step and no drift in %s over %u runs.", cases, view->runs->len);

    GString *sentence = g_string_new(NULL);
    for (CaseState state = 0; state < G_N_ELEMENTS(phrases); state++) {
        if (history->counts[state] == 0)
            continue;
        if (sentence->len == 0)
            g_string_printf(sentence, "%zu of %s %s", history->counts[state], cases,
                            phrases[state]);
        else
            g_string_append_printf(sentence, "; %zu %s", history->counts[state], phrases[state]);
        if (state == CASE_STEPPED_SLOWER)
            add_slowdown(sentence, view, history);
    }
    add_last_runs(g_string_append_c(sentence, '.'), history);
    return g_string_free(sentence, false);
}

static void draw_tallies(Document *document, const History *history)
{
    Tally tallies[CASE_COUNT];
    size_t count = 0;
    for (CaseState state = 0; state < CASE_COUNT; state++)
        if (history->counts[state] > 0 ||
            (state != CASE_STOPPED && state != CASE_RETURNED && state != CASE_UNKNOWN))
            tallies[count++] = (Tally){state_flag(state), history->counts[state]};
    front_tallies(document, tallies, count);
}

static void draw_index(const PageContext *context, const History *history)
{
    const GPtrArray *runs = context->view->runs;
    g_autoptr(GPtrArray) charts = chart_array_new();
    Chart *chart = timeline_new(NULL, NULL, runs);
    g_ptr_array_add(charts, chart);
    chart_set_y(chart, "Change in time since the start, as a geometric mean",
                (Scale){UNIT_CHANGE, .from_zero = true});
    Series *line = chart_series(chart, "all cases", PEN_CANDIDATE);
    for (guint i = 0; i < runs->len; i++) {
        double change = 100 * (g_array_index(history->index, double, i) - 1);
        const Event *event = history_event(history, runs->pdata[i]);
        series_add(line, i, change);
        if (event)
            series_add(chart_steps(chart, event_ratio(event)), i, change);
    }
    document_heading(context->document, LEVEL_TOPIC, "All cases together", NULL);
    charts_draw(charts, context->document, FRONT_PLOT_HEIGHT);
}

static void draw_trust(const PageContext *context, const History *history, Budget budget)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    guint runs = context->view->runs->len;
    g_autofree char *cases = count_format(history->ending_slow, "case");
    if (history->ending_slow > 0)
        g_ptr_array_add(texts, g_strconcat("The newest run was slow in ", cases,
                                           ", but single runs have strayed about as far before. "
                                           "Three in a row will make it a step.",
                                           NULL));
    if (isfinite(history->detectable))
        g_ptr_array_add(
            texts, g_strdup_printf("In the median case, a step of about %.1f%% halfway through "
                                   "these %u runs would be found. A recent one must be larger.",
                                   100 * (history->detectable - 1), runs));
    if (runs < TREND_MIN_RUNS)
        g_ptr_array_add(texts, g_strdup_printf("With fewer than %d runs the noise between runs is "
                                               "assumed, and no drift is looked for.",
                                               TREND_MIN_RUNS));
    bool provisional = false;
    for (guint i = 0; i < history->events->len; i++)
        provisional |= ((const Event *)history->events->pdata[i])->provisional;
    if (provisional)
        g_ptr_array_add(texts, g_strdup("A step marked * rests on a single run, which can be slow "
                                        "as a whole."));
    if (history->spikes > 0) {
        g_autofree char *times = count_format(history->spikes, "time");
        g_ptr_array_add(texts, g_strconcat("A case's run that is unlike its neighbours is "
                                           "plotted, but is no step. That happened ",
                                           times, ".", NULL));
    }
    document_heading(context->document, LEVEL_TOPIC, "How far to trust it", NULL);
    front_list(context->document, texts, budget);
}

static bool draw(const PageContext *whole, Budget budget)
{
    const Report *report = whole->report;
    guint worst = 0;
    for (guint i = 1; i < report->analysis->histories->len; i++)
        if (worst_state(report->analysis->histories->pdata[i]) <
            worst_state(report->analysis->histories->pdata[worst]))
            worst = i;
    PageContext context = *whole;
    context.view = report->views->pdata[worst];
    const History *history = report->analysis->histories->pdata[worst];
    Document *document = context.document;

    front_inputs(&context);
    g_autofree char *sentence = headline(context.view, history);
    g_autofree char *remark =
        report->views->len > 1
            ? g_strdup_printf("%s, the worst of %u", context.view->label, report->views->len)
            : g_strdup_printf("threshold %g%%", 100 * report->threshold);
    front_banner(document, state_flag(worst_state(history)), remark, sentence);
    draw_tallies(document, history);
    if (budget.charts && context.view->runs->len > 1)
        draw_index(&context, history);
    document_heading(document, LEVEL_TOPIC, "When cases stepped", NULL);
    size_t events = MIN(budget.items, budget.rows);
    timeline_draw_events(&context, events, MIN(budget.lines, FRONT_CHANGES));
    document_heading(document, LEVEL_TOPIC, "Worst cases", NULL);
    size_t shown = MIN(budget.rows, changed_count(history));
    timeline_draw_cases(&context, shown);
    document_left_out(document, changed_count(history) - shown, "changed case",
                      "listed under All cases.");
    draw_trust(&context, history, budget);

    bool is_whole = report->views->len == 1 && history->events->len <= events;
    for (guint i = 0; i < history->events->len; i++)
        is_whole &= ((const Event *)history->events->pdata[i])->changes->len <=
                    MIN(budget.lines, FRONT_CHANGES);
    return is_whole;
}

const Front history_front = {.kind = QUESTION_HISTORY, .draw = draw};

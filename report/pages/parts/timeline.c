#include "report/pages/parts/timeline.h"

#include "report/charts/bars.h"
#include "store/analysis/findings.h"
#include "store/base/text.h"
#include "store/present/wording.h"

#include <math.h>

#define DAY ((int64_t)86400 * G_USEC_PER_SEC)

static int64_t start_of(const GPtrArray *runs, guint index)
{
    return ((const Run *)runs->pdata[index])->started;
}

static bool some_share_a_day(const GPtrArray *runs)
{
    for (guint i = 1; i < runs->len; i++)
        if (start_of(runs, i) / DAY == start_of(runs, i - 1) / DAY)
            return true;
    return false;
}

char *run_date_format(const View *view, const Run *run)
{
    return date_format(run->started, some_share_a_day(view->runs) ? DATE_AND_TIME : "%Y-%m-%d");
}

Chart *timeline_new(const char *title, const char *subtitle, const GPtrArray *runs)
{
    int64_t span = start_of(runs, runs->len - 1) - start_of(runs, 0);
    const char *format = span > 300 * DAY                            ? "%Y-%m-%d"
                         : span > 7 * DAY || !some_share_a_day(runs) ? "%b %-d"
                         : span > DAY / 2                            ? "%b %-d %H:%M"
                                                                     : "%H:%M:%S";
    Chart *chart = chart_new(title, subtitle);
    chart_set_x(chart, "Runs, by start time (UTC)", (Scale){.unit = UNIT_COUNT});
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(chart->categories, date_format(start_of(runs, i), format));
    return chart;
}

char *change_format(const EnvironmentChange *change, size_t characters)
{
    g_autofree char *plain = environment_change_describe(change);
    g_autoptr(GString) text = g_string_new(plain);
    g_string_replace(text, " -> ", " → ", 1);
    return text_clip(text->str, characters);
}

static char *changes_format(const GPtrArray *changes, size_t limit)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < changes->len; i++)
        g_ptr_array_add(texts, change_format(changes->pdata[i], 200));
    return texts->len > 0 ? text_list(texts, limit) : g_strdup("nothing that was recorded");
}

static int most_steps_first(const void *a, const void *b)
{
    return (int)(*(Event *const *)b)->ratios->len - (int)(*(Event *const *)a)->ratios->len;
}

void timeline_draw_events(const PageContext *context, size_t rows, size_t changes)
{
    static const Column columns[] = {
        {"From", COLUMN_WORD},
        {"Run", COLUMN_TEXT},
        {"Slower", COLUMN_NUMBER},
        {"Faster", COLUMN_NUMBER},
        {"Median step", COLUMN_NUMBER},
        {"What changed at that run", COLUMN_TEXT},
        {0},
    };
    const GPtrArray *events = page_history(context)->events;
    g_autoptr(GPtrArray) largest = g_ptr_array_new();
    g_ptr_array_extend(largest, (GPtrArray *)events, NULL, NULL);
    g_ptr_array_sort(largest, most_steps_first);
    g_ptr_array_set_size(largest, (int)MIN(rows, largest->len));

    g_autoptr(Table) table = table_new(columns, changes + 1);
    for (guint i = 0; i < events->len; i++) {
        const Event *event = events->pdata[i];
        if (!g_ptr_array_find(largest, event, NULL))
            continue;
        g_autofree char *step = ratio_format(event_ratio(event));
        table_take(table, run_date_format(context->view, event->run));
        table_text(table, run_title(event->run));
        table_take(table, event->slower ? g_strdup_printf("▲ %zu", event->slower) : NULL);
        table_style(table, style_coloured(STYLE_STRONG, COLOUR_RED));
        table_take(table, event->faster ? g_strdup_printf("▼ %zu", event->faster) : NULL);
        table_style(table, style_coloured(STYLE_STRONG, COLOUR_GREEN));
        table_cell(table, "%s%s", step, event->provisional ? " *" : "");
        table_take(table, changes_format(event->changes, changes));
        table_style(table, event->changes->len > 0 ? STYLE_CELL : STYLE_NOTE);
    }
    table_draw(table, context->document);
    document_left_out(context->document, events->len - largest->len, "run", "listed under Steps.");
}

static void add_case(Table *table, const PageContext *context, const CaseHistory *entry,
                     RatioRange range)
{
    const Trend *trend = entry->trend;
    const Flag *flag = state_flag(entry->state);
    const TrendStep *step = trend && trend->steps->len > 0
                                ? &g_array_index(trend->steps, TrendStep, trend->steps->len - 1)
                                : NULL;
    bool ends_timed = trend && entry->state != CASE_FAILING && entry->state != CASE_STOPPED;
    double ratio = ends_timed && entry->state != CASE_UNKNOWN ? trend->ratio : NAN;
    table_take(table, case_key_size_text(&entry->result->key));
    table_flag(table, flag, step && step->provisional ? " *" : "");
    table_take(table, duration_format(trend ? exp(trend->fitted[0]) : NAN));
    table_take(table,
               duration_format(ends_timed ? exp(trend->fitted[entry->launches->len - 1]) : NAN));
    table_take(table, ratio_format(ratio));
    table_style(table, flag->is_alarm ? STYLE_STRONG : STYLE_CELL);
    g_autofree char *last = entry->stopped ? run_date_format(context->view, entry->stopped) : NULL;
    if (entry->state == CASE_FAILING)
        table_text(table, entry->result->reason);
    else if (entry->state == CASE_STOPPED)
        table_cell(table, "last ran on %s", last);
    else
        table_interval(table, (Interval){range, ratio, NAN, NAN, flag->marker, flag->colour});
    table_take(table, step ? run_date_format(context->view, history_launch(entry, step->index)->run)
                           : NULL);
}

static int by_family(const void *first, const void *second)
{
    return case_key_compare(&(*(CaseHistory *const *)first)->result->key,
                            &(*(CaseHistory *const *)second)->result->key);
}

void timeline_draw_cases(const PageContext *context, size_t rows)
{
    static const Column columns[] = {
        {"Size", COLUMN_WORD},       {"Course", COLUMN_WORD},
        {"At first", COLUMN_NUMBER}, {"Now", COLUMN_NUMBER},
        {"Change", COLUMN_NUMBER},   {"Reason", COLUMN_FIGURE},
        {"Last step", COLUMN_WORD},  {0},
    };
    const GPtrArray *all = page_history(context)->cases;
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    RatioRange range = ratio_range_new(context->report->threshold);
    for (guint i = 0; i < MIN(rows, all->len); i++) {
        CaseHistory *entry = all->pdata[i];
        g_ptr_array_add(cases, entry);
        ratio_range_add(&range, entry->trend ? entry->trend->ratio : NAN);
    }
    g_ptr_array_sort(cases, by_family);

    g_autoptr(Table) table = table_new(columns, 2);
    table_ratio_heading(table, range);
    for (guint i = 0; i < cases->len; i++) {
        const CaseHistory *entry = cases->pdata[i];
        CaseKey family = key_without(&entry->result->key, PARTS_SIZE);
        g_autofree char *band = rows == SIZE_MAX
                                    ? names_describe_fully(&family)
                                    : names_describe(context->report->names, &family, PARTS_ALL);
        table_band(table, band);
        add_case(table, context, entry, range);
    }
    table_draw(table, context->document);
}

Series *chart_steps(Chart *chart, double ratio)
{
    const Flag *flag = state_flag(ratio > 1 ? CASE_STEPPED_SLOWER : CASE_FASTER);
    return chart_series(chart, ratio > 1 ? "step slower" : "step faster",
                        (Pen){flag->colour, flag->marker, LINE_NONE});
}

#include "report/pages/parts/timeline.h"

#include "report/charts/bars.h"
#include "report/pages/parts/flags.h"
#include "store/base/statistics.h"
#include "store/present/questions/history_words.h"
#include "store/workload/known_facts.h"

#include <math.h>

#define MAX_POINTS 160

Chart *timeline_new(const char *title, const char *subtitle, const History *history)
{
    const GPtrArray *nights = history->nights;
    int64_t span =
        night_first_run(nights, nights->len - 1)->started - night_first_run(nights, 0)->started;
    const char *format =
        span > 300 * G_TIME_SPAN_DAY ? DATE_ONLY
        : span > 7 * G_TIME_SPAN_DAY || span >= (nights->len - 1) * G_TIME_SPAN_DAY * 9 / 10
            ? "%b %-d"
            : "%b %-d %H:%M";
    Chart *chart = chart_new(title, subtitle);
    chart_set_x(chart, "Nights, by start time (UTC)", (Scale){.unit = UNIT_COUNT});
    for (guint i = 0; i < nights->len; i++)
        g_ptr_array_add(chart->categories,
                        date_format(night_first_run(nights, i)->started, format));
    return chart;
}

GArray *timeline_versions(const History *history)
{
    GArray *places = values_new();
    for (guint night = 1; night < history->nights->len; night++) {
        g_autoptr(GPtrArray) changes =
            environment_changes(history->nights->pdata[night - 1], history->nights->pdata[night]);
        bool has_version = false;
        for (guint i = 0; i < changes->len; i++)
            has_version |= fact_is_version(((const EnvironmentChange *)changes->pdata[i])->key);
        if (has_version)
            values_add(places, night - 0.5);
    }
    return places;
}

void timeline_add(Series *series, const GArray *data)
{
    guint stride = data->len <= MAX_POINTS ? 1 : 1 + 2 * data->len / MAX_POINTS;
    for (guint start = 0; start < data->len; start += stride) {
        const Datum *low = &g_array_index(data, Datum, start);
        const Datum *high = low;
        for (guint i = start; i < MIN(start + stride, data->len); i++) {
            const Datum *each = &g_array_index(data, Datum, i);
            low = each->y < low->y ? each : low;
            high = each->y > high->y ? each : high;
        }
        series_add(series, MIN(low, high)->x, MIN(low, high)->y);
        if (high != low)
            series_add(series, MAX(low, high)->x, MAX(low, high)->y);
    }
}

static void add_case(Table *table, const History *history, const CaseHistory *entry,
                     RatioRange range)
{
    const Flag *flag = state_flag(entry->state);
    guint count = entry->times->len;
    bool ends_timed = count && entry->state != CASE_FAILING && entry->state != CASE_STOPPED;
    double ratio = ends_timed ? case_history_ratio(entry) : NAN;
    table_take(table, case_key_size_text(&entry->result->key));
    table_flag(table, flag, "");
    table_take(table, duration_format(count ? exp(time_at(entry, 0)->fitted) : NAN));
    table_take(table, duration_format(ends_timed ? exp(time_at(entry, count - 1)->fitted) : NAN));
    table_take(table, ratio_format(ratio));
    table_style(table, flag->is_alarm ? STYLE_STRONG : STYLE_CELL);
    g_autofree char *last =
        entry->state == CASE_STOPPED ? night_format(history, entry->stopped) : NULL;
    if (entry->state == CASE_FAILING)
        table_text(table, entry->reason);
    else if (last)
        table_cell(table, "last ran on %s", last);
    else
        table_interval(table, (Interval){range, ratio, NAN, NAN, flag->marker, flag->colour});
    guint shifts = entry->shifts->len;
    table_take(table, shifts ? night_format(history, shift_at(entry, shifts - 1)->night) : NULL);
}

static int by_family(const void *first, const void *second)
{
    return case_key_compare(&(*(CaseHistory *const *)first)->result->key,
                            &(*(CaseHistory *const *)second)->result->key);
}

void timeline_draw_cases(const PageContext *context)
{
    static const Column columns[] = {
        {"Size", COLUMN_WORD},        {"State", COLUMN_WORD},
        {"At first", COLUMN_NUMBER},  {"Now", COLUMN_NUMBER},
        {"Change", COLUMN_NUMBER},    {"Reason", COLUMN_FIGURE},
        {"Last change", COLUMN_WORD}, {0},
    };
    const GPtrArray *all = page_history(context)->cases;
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    RatioRange range = ratio_range_new(context->report->threshold);
    for (guint i = 0; i < all->len; i++) {
        CaseHistory *entry = all->pdata[i];
        g_ptr_array_add(cases, entry);
        ratio_range_add(&range, case_history_ratio(entry));
    }
    g_ptr_array_sort(cases, by_family);

    g_autoptr(Table) table = table_new(columns, 2);
    table_ratio_heading(table, range);
    for (guint i = 0; i < cases->len; i++) {
        const CaseHistory *entry = cases->pdata[i];
        CaseKey family = key_without(&entry->result->key, PARTS_SIZE);
        g_autofree char *band = names_describe_fully(&family);
        table_band(table, band);
        add_case(table, page_history(context), entry, range);
    }
    table_draw(table, context->document);
}

Series *chart_steps(Chart *chart, double ratio)
{
    const Flag *flag = state_flag(ratio > 1 ? CASE_STEPPED_SLOWER : CASE_FASTER);
    return chart_series(chart, ratio > 1 ? "step slower" : "step faster",
                        (Pen){flag->colour, flag->marker, LINE_NONE});
}

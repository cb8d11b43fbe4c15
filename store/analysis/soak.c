#include "store/analysis/soak.h"

#include "store/analysis/history/trend.h"
#include "store/analysis/launches/launch.h"
#include "store/base/statistics.h"
#include "store/workload/checks.h"

#include <math.h>

#define FALSE_ALARMS 0.01

/* Whether earlier values strayed as far as the last piece, too often to rule that out. */
static bool last_is_weak(const Trend *trend, const double *values, double chance)
{
    size_t cut = trend->count - 1;
    while (cut > 0 && !trend->cuts[cut])
        cut--;
    if (cut == 0)
        return false;
    double jump = trend->fitted[cut] - trend->fitted[cut - 1];
    size_t strays = 0;
    for (size_t start = 0, end = 1; end <= cut; end++) {
        if (!trend->cuts[end])
            continue;
        for (size_t i = start; i < end; i++) {
            double usual = end - start < BRIEF_NIGHTS ? trend->fitted[cut - 1] : trend->fitted[i];
            strays += (values[i] - usual) / jump > 0.5;
        }
        start = end;
    }
    return pow((double)strays / (double)cut, (double)(trend->count - cut)) > chance;
}

static void series_clear(gpointer series)
{
    g_array_unref(((SoakSeries *)series)->seconds);
    g_array_unref(((SoakSeries *)series)->lags);
}

/* A slowdown is dated where the fit has gone half of the way, for the last time. */
static void find_slowdown(SoakSeries *series, double chance)
{
    size_t count = series->lags->len;
    g_autoptr(Trend) trend = trend_find(values_data(series->lags), count, NO_PEERS, chance);
    for (size_t i = 0; i < count; i++)
        value_at(series->lags, i) -= trend->fitted[0];
    double rise = trend->fitted[count - 1] - trend->fitted[0];
    size_t from = count;
    while (from > 0 && trend->fitted[from - 1] - trend->fitted[0] > rise / 2)
        from--;
    if (rise > log(SOAK_SLOWDOWN) && count - from >= TREND_MIN_NIGHTS &&
        !last_is_weak(trend, values_data(series->lags), chance)) {
        series->ratio = exp(rise);
        series->slowed_at = value_at(series->seconds, from);
    }
}

static SoakSeries series_of(const Run *run, const RunCase *run_case)
{
    SoakSeries series = {run_case, values_new(), values_new(), .ratio = 1};
    for (guint i = 0; i < run_case->measurements->len; i++) {
        const Measurement *round = run_case_at(run_case, i);
        Launch launch = launch_of_round(run, run_case, round, QUESTION_FLEET);
        double second = (double)run_soak_second(run, run_case, round->round);
        if (second < 0 || launch.state != LAUNCH_OK || !launch_is_used(&launch))
            continue;
        values_add(series.seconds, second);
        values_add(series.lags, log(launch.time_us));
        if (measurement_stalled(round) && round->summary.max_us > series.stall_us) {
            series.stall_us = round->summary.max_us;
            series.stalled_at = second;
        }
    }
    if (series.lags->len)
        find_slowdown(&series, FALSE_ALARMS / run->cases->len);
    return series;
}

static int worst_first(gconstpointer first, gconstpointer second)
{
    const SoakSeries *a = first;
    const SoakSeries *b = second;
    return a->ratio != b->ratio ? (a->ratio < b->ratio) - (a->ratio > b->ratio)
                                : (a->stall_us < b->stall_us) - (a->stall_us > b->stall_us);
}

GArray *soak_series(const Run *run)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(SoakSeries));
    g_array_set_clear_func(all, series_clear);
    g_autoptr(GPtrArray) asked = run_facts_named(run, NULL, FACT_SOAK);
    for (guint i = 0; asked->len && i < run->cases->len; i++) {
        SoakSeries series = series_of(run, run->cases->pdata[i]);
        g_array_append_val(all, series);
    }
    g_array_sort(all, worst_first);
    return all;
}

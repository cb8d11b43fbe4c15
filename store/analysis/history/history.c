#include "store/analysis/history/history.h"

#include "store/base/statistics.h"

#include <math.h>

static void case_history_free(void *data)
{
    CaseHistory *entry = data;
    g_ptr_array_unref(entry->launches);
    g_clear_pointer(&entry->trend, trend_free);
    g_free(entry);
}

static void event_free(void *data)
{
    Event *event = data;
    g_array_unref(event->ratios);
    g_ptr_array_unref(event->changes);
    g_free(event);
}

void history_free(History *history)
{
    g_ptr_array_unref(history->cases);
    g_ptr_array_unref(history->events);
    g_array_unref(history->index);
    g_free(history);
}

static CaseHistory *case_history_new(const CaseResult *result)
{
    CaseHistory *entry = g_new(CaseHistory, 1);
    *entry = (CaseHistory){.result = result, .launches = g_ptr_array_new()};
    for (size_t i = 0; i < result->candidate.count; i++)
        if (launch_is_timed(&result->candidate.launches[i]))
            g_ptr_array_add(entry->launches, &result->candidate.launches[i]);
    return entry;
}

static double *log_times(const CaseHistory *entry)
{
    double *times = g_new(double, entry->launches->len);
    for (guint i = 0; i < entry->launches->len; i++)
        times[i] = log(history_launch(entry, i)->time_us);
    return times;
}

static TrendSettings settings_for(const GPtrArray *cases, double threshold)
{
    TrendSettings settings = {.threshold = threshold, .case_count = cases->len};
    g_autofree double *noises = g_new(double, cases->len);
    size_t count = 0;
    for (guint i = 0; i < cases->len; i++) {
        const CaseHistory *entry = cases->pdata[i];
        g_autofree double *times = log_times(entry);
        settings.largest_spike =
            fmax(settings.largest_spike, trend_largest_spike(times, entry->launches->len));
        noises[count] = trend_noise(times, entry->launches->len);
        if (!isnan(noises[count]))
            count++;
    }
    settings.typical_noise = median_of(noises, count);
    return settings;
}

/* A night may be a job for each case, so absence from the newest run proves nothing. A case has
 * stopped if it last ran before this: another has run twice since, or a day has passed. */
static int64_t start_of_newest_sweep(const View *view)
{
    int64_t start = ((const Run *)view->runs->pdata[view->runs->len - 1])->started;
    int64_t sweep = start - G_TIME_SPAN_DAY + 1;
    for (guint i = 0; i < view->cases->len; i++) {
        const CaseSide *side = &((const CaseResult *)view->cases->pdata[i])->candidate;
        if (side->count > 1)
            sweep = MAX(sweep, side->launches[side->count - 2].run->started + 1);
    }
    return MIN(sweep, start);
}

static const Run *run_before_stopping(const CaseHistory *entry, int64_t newest_sweep)
{
    const CaseSide *side = &entry->result->candidate;
    if (entry->launches->len == 0 || launch_failure(&side->launches[side->count - 1]))
        return NULL;
    const Run *last = history_launch(entry, entry->launches->len - 1)->run;
    return last->started < newest_sweep ? last : NULL;
}

static CaseState state_of(const CaseHistory *entry, double threshold)
{
    const CaseSide *side = &entry->result->candidate;
    const Trend *trend = entry->trend;
    if (launch_failure(&side->launches[side->count - 1]))
        return CASE_FAILING;
    if (entry->launches->len < 2)
        return entry->stopped ? CASE_STOPPED : CASE_UNKNOWN;
    if (trend->ratio > 1 + threshold)
        return trend->drift > trend->ratio / trend->drift ? CASE_DRIFTED_SLOWER
                                                          : CASE_STEPPED_SLOWER;
    if (entry->stopped)
        return CASE_STOPPED;
    if (trend->ratio < 1 / (1 + threshold))
        return CASE_FASTER;
    return trend->steps->len > 0 ? CASE_RETURNED : CASE_STEADY;
}

const Event *history_event(const History *history, const Run *run)
{
    for (guint i = 0; i < history->events->len; i++)
        if (((const Event *)history->events->pdata[i])->run == run)
            return history->events->pdata[i];
    return NULL;
}

static Event *add_event(History *history, const Run *before, const Run *run)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new();
    g_autoptr(GPtrArray) new = g_ptr_array_new();
    g_ptr_array_add(old, (Run *)before);
    g_ptr_array_add(new, (Run *)run);
    Event *event = g_new(Event, 1);
    *event = (Event){.run = run,
                     .ratios = g_array_new(false, false, sizeof(double)),
                     .provisional = true,
                     .changes = environment_changes(old, new)};
    g_ptr_array_add(history->events, event);
    return event;
}

static void add_steps(History *history, const CaseHistory *entry)
{
    for (guint i = 0; i < entry->trend->steps->len; i++) {
        const TrendStep *step = &g_array_index(entry->trend->steps, TrendStep, i);
        const Run *run = history_launch(entry, step->index)->run;
        Event *event = (Event *)history_event(history, run);
        if (!event)
            event = add_event(history, history_launch(entry, step->index - 1)->run, run);
        ++*(step->ratio > 1 ? &event->slower : &event->faster);
        event->lasting += step->ratio > 1 && entry->state == CASE_STEPPED_SLOWER;
        event->provisional &= step->provisional;
        g_array_append_val(event->ratios, step->ratio);
    }
}

double event_ratio(const Event *event)
{
    g_autoptr(GArray) ratios = g_array_copy(event->ratios);
    return median_of((double *)ratios->data, ratios->len);
}

/* A case keeps its last time through the runs that lack it, so the index does not jump when each
 * run holds different cases. */
static GArray *overall_index(const View *view, const GPtrArray *cases)
{
    GArray *index = g_array_new(false, false, sizeof(double));
    g_autofree guint *seen = g_new0(guint, cases->len);
    for (guint run = 0; run < view->runs->len; run++) {
        double sum = 0;
        size_t count = 0;
        for (guint i = 0; i < cases->len; i++) {
            const CaseHistory *entry = cases->pdata[i];
            if (seen[i] < entry->launches->len &&
                history_launch(entry, seen[i])->run == view->runs->pdata[run])
                seen[i]++;
            if (seen[i] > 0) {
                sum += log(history_launch(entry, seen[i] - 1)->time_us) - entry->trend->fitted[0];
                count++;
            }
        }
        double ratio = count > 0 ? exp(sum / (double)count) : NAN;
        g_array_append_val(index, ratio);
    }
    return index;
}

static double size_of_change(const CaseHistory *entry)
{
    return entry->trend ? fabs(log(entry->trend->ratio)) : 0;
}

static int worst_first(const void *first, const void *second)
{
    const CaseHistory *a = *(CaseHistory *const *)first;
    const CaseHistory *b = *(CaseHistory *const *)second;
    if (a->state != b->state)
        return (int)a->state - (int)b->state;
    return (size_of_change(a) < size_of_change(b)) - (size_of_change(a) > size_of_change(b));
}

static int oldest_first(const void *first, const void *second)
{
    int64_t a = (*(Event *const *)first)->run->started;
    int64_t b = (*(Event *const *)second)->run->started;
    return (a > b) - (a < b);
}

History *history_new(const View *view, double threshold)
{
    History *history = g_new(History, 1);
    *history = (History){.cases = g_ptr_array_new_with_free_func(case_history_free),
                         .events = g_ptr_array_new_with_free_func(event_free)};
    for (guint i = 0; i < view->cases->len; i++)
        g_ptr_array_add(history->cases, case_history_new(view->cases->pdata[i]));

    TrendSettings settings = settings_for(history->cases, threshold);
    g_autofree double *detectable = g_new(double, history->cases->len);
    size_t judged = 0;
    int64_t newest_sweep = start_of_newest_sweep(view);
    for (guint i = 0; i < history->cases->len; i++) {
        CaseHistory *entry = history->cases->pdata[i];
        if (entry->launches->len > 0) {
            g_autofree double *times = log_times(entry);
            entry->trend = trend_find(times, entry->launches->len, settings);
            history->spikes += entry->trend->spikes;
            history->ending_slow += entry->trend->ends_slow;
            if (entry->launches->len > 1)
                detectable[judged++] = entry->trend->detectable;
        }
        entry->stopped = run_before_stopping(entry, newest_sweep);
        entry->state = state_of(entry, threshold);
        history->counts[entry->state]++;
        if (entry->trend)
            add_steps(history, entry);
    }
    history->detectable = median_of(detectable, judged);
    history->index = overall_index(view, history->cases);
    g_ptr_array_sort(history->cases, worst_first);
    g_ptr_array_sort(history->events, oldest_first);
    return history;
}

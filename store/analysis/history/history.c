#include "store/analysis/history/history.h"

#include "store/analysis/history/shifts.h"
#include "store/analysis/launches/launch.h"
#include "store/base/statistics.h"

#include <math.h>

/* A case that runs once a week has not stopped after a day. */
#define OVERDUE_GAPS 1.5

/* How far an accepted change may begin from its date. */
#define ACCEPTED_NIGHTS 3

static void case_history_free(void *data)
{
    CaseHistory *entry = data;
    g_array_unref(entry->times);
    g_array_unref(entry->shifts);
    g_free(entry);
}

void history_free(History *history)
{
    g_ptr_array_unref(history->nights);
    g_ptr_array_unref(history->cases);
    g_ptr_array_unref(history->changes);
    g_array_unref(history->index);
    g_free(history);
}

static guint night_of(GHashTable *nights, const Launch *launch)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(nights, launch->run));
}

static CaseHistory *case_history_new(History *history, const CaseResult *result, GHashTable *nights)
{
    CaseHistory *entry = g_new(CaseHistory, 1);
    *entry = (CaseHistory){result, g_array_new(FALSE, FALSE, sizeof(NightTime)),
                           g_array_new(FALSE, FALSE, sizeof(Shift)), .stopped = NO_NIGHT};
    const Launch *launches = result->candidate.launches;
    const Launch *end = launches + result->candidate.count;
    g_autoptr(GArray) logs = values_new();
    for (const Launch *launch = launches; result->key.bytes != 0 && launch < end; launch++) {
        guint night = night_of(nights, launch);
        history->left_out += launch->left_out != NOT_LEFT_OUT;
        if (launch_is_timed(launch))
            values_add(logs, log(launch->time_us));
        if (logs->len && (launch + 1 == end || night_of(nights, launch + 1) != night)) {
            g_array_append_vals(entry->times,
                                &(NightTime){night, values_median(logs), NAN, launch->hosts}, 1);
            g_array_set_size(logs, 0);
        }
    }
    return entry;
}

/* A night may be a job for each case, so absence from the newest proves nothing. A case may have
 * stopped if it last ran before this: another has run twice since, or a day has passed. */
static int64_t start_of_newest_sweep(const History *history)
{
    int64_t start = night_first_run(history->nights, history->nights->len - 1)->started;
    int64_t sweep = start - G_TIME_SPAN_DAY + 1;
    for (guint i = 0; i < history->cases->len; i++) {
        const CaseHistory *entry = history->cases->pdata[i];
        if (entry->times->len > 1)
            sweep = MAX(sweep, night_first_run(history->nights,
                                               time_at(entry, entry->times->len - 2)->night)
                                       ->started +
                                   1);
    }
    return MIN(sweep, start);
}

static bool is_overdue(const History *history, const CaseHistory *entry, guint last)
{
    guint count = entry->times->len;
    double gap = count > 1
                     ? (time_at(entry, count - 1)->night - time_at(entry, 0)->night) / (count - 1.0)
                     : 1;
    return gap < OVERDUE_GAPS || history->nights->len - 1 - last > OVERDUE_GAPS * gap;
}

static void note_fault(History *history, const Launch *launch)
{
    const Launch **known =
        launch->state == LAUNCH_WRONG ? &history->was_wrong : &history->had_failed;
    if (launch->use == USE_AS_FAULT && (!*known || (*known)->run->started < launch->run->started))
        *known = launch;
}

static bool is_uneven(const CaseHistory *entry, const CaseSide *newest)
{
    guint slow = 0;
    each_launch(launch, newest)
        slow += launch_is_timed(launch) && entry->times->len &&
                launch->time_us > FAR_SLOWER * exp(time_at(entry, entry->times->len - 1)->time);
    return slow > 1;
}

static void note_ending(History *history, CaseHistory *entry, GHashTable *nights,
                        int64_t newest_sweep)
{
    const CaseSide *side = &entry->result->candidate;
    CaseSide newest = {side->launches + side->count - 1, .count = 1};
    guint last = night_of(nights, newest.launches);
    for (; newest.count < side->count && night_of(nights, newest.launches - 1) == last;
         newest.count++)
        newest.launches--;
    bool is_current = night_first_run(history->nights, last)->started >= newest_sweep ||
                      !is_overdue(history, entry, last);
    for (size_t i = 0; i < side->count - (is_current ? newest.count : 0); i++)
        note_fault(history, &side->launches[i]);
    const Launch *failure = is_current ? side_find(&newest, USE_AS_FAULT) : NULL;
    const Launch *unfit = is_current ? side_find_unfit(&newest) : NULL;
    entry->reason = failure ? launch_reason(failure) : NULL;
    entry->is_uneven = is_current && is_uneven(entry, &newest);
    history->unfit = unfit ? unfit : history->unfit;
    if (failure || unfit || entry->times->len == 0 || (is_current && side_find(&newest, USE_TIME)))
        return;
    guint timed = time_at(entry, entry->times->len - 1)->night;
    if (night_first_run(history->nights, timed)->started >= newest_sweep)
        return;
    entry->stopped = timed;
    for (guint i = 0; i < entry->shifts->len; i++)
        shift_at(entry, i)->ended = MIN(shift_at(entry, i)->ended, timed + 1);
}

static CaseState state_of(const CaseHistory *entry, double threshold)
{
    if (entry->reason || entry->stopped != NO_NIGHT)
        return entry->reason ? CASE_FAILING : CASE_STOPPED;
    CaseState state = entry->times->len < 2 ? CASE_UNKNOWN : CASE_STEADY;
    bool is_faster = false;
    for (guint i = 0; i < entry->shifts->len; i++) {
        const Shift *shift = shift_at(entry, i);
        is_faster |= shift->ratio < 1 && shift->ended == NO_NIGHT;
        state = MIN(state, shift->accepted && shift->ended == NO_NIGHT ? CASE_ACCEPTED
                           : !shift_stands_slower(shift)               ? CASE_RETURNED
                           : shift->provisional                        ? CASE_SUSPECT
                           : shift->kind == CHANGE_STEP                ? CASE_STEPPED_SLOWER
                                                                       : CASE_DRIFTED_SLOWER);
    }
    return state == CASE_RETURNED && is_faster && case_history_ratio(entry) * (1 + threshold) < 1
               ? CASE_FASTER
               : state;
}

double case_history_ratio(const CaseHistory *entry)
{
    guint count = entry->times->len;
    return count > 1 ? exp(time_at(entry, count - 1)->fitted - time_at(entry, 0)->fitted) : NAN;
}

/* A case keeps its last time through the nights that lack it, so the index does not jump when
 * each night holds different cases. */
static GArray *overall_index(const History *history)
{
    g_autofree double *moves = g_new0(double, history->nights->len);
    g_autofree guint *arrivals = g_new0(guint, history->nights->len);
    for (guint c = 0; c < history->cases->len; c++) {
        const CaseHistory *entry = history->cases->pdata[c];
        for (guint i = 0; i < entry->times->len; i++) {
            const NightTime *now = time_at(entry, i);
            moves[now->night] += now->time - (i ? now[-1].time : now->fitted);
            arrivals[now->night] += i == 0;
        }
    }
    GArray *index = values_new();
    double sum = 0;
    for (guint night = 0, count = 0; night < history->nights->len; night++) {
        sum += moves[night];
        count += arrivals[night];
        values_add(index, count ? exp(sum / count) : NAN);
    }
    return index;
}

static int worst_first(const void *first, const void *second)
{
    const CaseHistory *a = *(CaseHistory *const *)first;
    const CaseHistory *b = *(CaseHistory *const *)second;
    if (a->state != b->state)
        return (int)a->state - (int)b->state;
    double sizes[] = {fmax(fabs(log(case_history_ratio(a))), 0),
                      fmax(fabs(log(case_history_ratio(b))), 0)};
    return (sizes[0] < sizes[1]) - (sizes[0] > sizes[1]);
}

static bool is_near(const History *history, guint night, int64_t date)
{
    guint last = history->nights->len - 1;
    int64_t from = night_first_run(history->nights, night - MIN(night, ACCEPTED_NIGHTS))->started;
    int64_t to = night_first_run(history->nights, MIN(night + ACCEPTED_NIGHTS, last))->started;
    int64_t own = night_first_run(history->nights, night)->started / G_TIME_SPAN_DAY;
    int64_t day = date / G_TIME_SPAN_DAY;
    return day >= MIN(from / G_TIME_SPAN_DAY, own - ACCEPTED_NIGHTS) &&
           day <= MAX(to / G_TIME_SPAN_DAY, own + ACCEPTED_NIGHTS);
}

/* A line stands for one change of a case, the nearest to its date, so it hides no later one. */
static void accept_shift(const History *history, CaseHistory *entry, Acceptance *acceptance,
                         GHashTable *nights)
{
    Shift *nearest = NULL;
    int64_t least = INT64_MAX;
    for (guint i = 0; i < entry->shifts->len; i++) {
        Shift *shift = shift_at(entry, i);
        int64_t distance =
            ABS(night_first_run(history->nights, shift->night)->started - acceptance->date);
        if (shift->ratio > 1 && distance < least &&
            is_near(history, shift->night, acceptance->date)) {
            nearest = shift;
            least = distance;
        }
    }
    if (!nearest)
        return;
    each_launch(launch, &entry->result->candidate)
        if (night_of(nights, launch) == nearest->night &&
            filter_holds(acceptance->filter, launch->run, launch->run_case)) {
            nearest->accepted = acceptance->reason;
            acceptance->is_used = true;
        }
}

void histories_find_silent(const GPtrArray *histories)
{
    for (guint i = 0; i < histories->len; i++) {
        History *history = histories->pdata[i];
        int64_t own = 0;
        int64_t newest = 0;
        for (guint j = 0; j < histories->len; j++) {
            const History *other = histories->pdata[j];
            newest = MAX(newest, history_last_start(other));
            if (history_cluster(other) == history_cluster(history))
                own = MAX(own, history_last_start(other));
        }
        g_autoptr(GArray) gaps = values_new();
        for (guint night = 1; night < history->nights->len; night++)
            values_add(gaps, (double)(night_first_run(history->nights, night)->started -
                                      night_first_run(history->nights, night - 1)->started));
        double allowed = OVERDUE_GAPS * fmax(values_median(gaps), G_TIME_SPAN_DAY);
        history->silent_since = (double)(newest - own) > allowed ? own : NO_VALUE;
    }
}

History *history_new(const View *view, double threshold, const GPtrArray *acceptances)
{
    History *history = g_new(History, 1);
    *history = (History){view, nights_of(view->runs),
                         .cases = g_ptr_array_new_with_free_func(case_history_free)};
    g_autoptr(GHashTable) nights = g_hash_table_new(NULL, NULL);
    for (guint night = 0; night < history->nights->len; night++) {
        const GPtrArray *runs = history->nights->pdata[night];
        for (guint i = 0; i < runs->len; i++)
            g_hash_table_insert(nights, runs->pdata[i], GUINT_TO_POINTER(night));
    }
    for (guint i = 0; i < view->cases->len; i++)
        g_ptr_array_add(history->cases, case_history_new(history, view->cases->pdata[i], nights));
    shifts_find(history->cases, history->nights->len, threshold);

    g_autoptr(GArray) detectable = values_new();
    int64_t newest_sweep = start_of_newest_sweep(history);
    guint uneven = 0;
    for (guint i = 0; i < history->cases->len; i++) {
        CaseHistory *entry = history->cases->pdata[i];
        note_ending(history, entry, nights, newest_sweep);
        for (guint a = 0; a < acceptances->len; a++)
            accept_shift(history, entry, acceptances->pdata[a], nights);
        entry->state = state_of(entry, threshold);
        history->counts[entry->state]++;
        uneven += entry->is_uneven;
        if (entry->times->len > 1)
            values_add(detectable, entry->detectable);
    }
    history->detectable = values_median(detectable);
    history->is_uneven = 2 * uneven > history->cases->len;
    history->index = overall_index(history);
    history->changes = changes_gather(history->cases, history->nights);
    g_ptr_array_sort(history->cases, worst_first);
    return history;
}

#include "store/analysis/history/shifts.h"

#include "store/analysis/history/trend.h"
#include "store/base/statistics.h"

#include <math.h>

/* For what all cases share, and again for all that is their own. */
#define FALSE_ALARM_RATE 0.01

/* The median of fewer cases is one of them. */
#define LEAST_COHORT 4
#define MAX_COHORTS 16
#define LEAST_SHARED_NIGHTS 0.8

/* What a cohort's cases share. `places` gives each night's index in the trend. */
typedef struct {
    guint *places;
    double *values;
    Trend *trend;
} Common;

/* A case's changes from each night to the next, as the tested trends have them. */
typedef struct {
    bool *cuts;
    double *moves;
    double *seen;    /* the same, as its own times have them */
    size_t weak_cut; /* or 0 */
} Model;

static double *residuals_of(const CaseHistory *entry, const Common *common)
{
    double *residuals = g_new(double, entry->times->len);
    for (guint i = 0; i < entry->times->len; i++)
        residuals[i] =
            time_at(entry, i)->time -
            (common->values ? common->values[common->places[time_at(entry, i)->night]] : 0);
    return residuals;
}

/* One pass of a median polish. A case's own level is known only against the others'. */
static void polish(Common *common, const GPtrArray *cohort, guint count)
{
    g_autoptr(GPtrArray) nights = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (nights->len < count)
        g_ptr_array_add(nights, values_new());
    for (guint c = 0; c < cohort->len; c++) {
        const CaseHistory *entry = cohort->pdata[c];
        g_autofree double *residuals = residuals_of(entry, common);
        double level = median_of(residuals, entry->times->len);
        for (guint i = 0; i < entry->times->len; i++)
            values_add(nights->pdata[common->places[time_at(entry, i)->night]],
                       time_at(entry, i)->time - level);
    }
    for (guint i = 0; i < count; i++)
        common->values[i] = values_median(nights->pdata[i]);
}

static Common common_of(const GPtrArray *cohort, guint nights, double chance)
{
    Common common = {.places = g_new0(guint, nights)};
    for (guint c = 0; c < cohort->len; c++)
        for (guint i = 0; i < ((const CaseHistory *)cohort->pdata[c])->times->len; i++)
            common.places[time_at((const CaseHistory *)cohort->pdata[c], i)->night] = 1;
    guint count = 0;
    for (guint night = 0; night < nights; night++)
        common.places[night] = common.places[night] ? count++ : NO_NIGHT;
    common.values = g_new0(double, count);
    for (int pass = 0; pass < 3; pass++)
        polish(&common, cohort, count);
    common.trend = trend_find(common.values, count, NO_PEERS, chance);
    return common;
}

/* A common cut beside one of the case's own is the same change, which the case dates better. */
static void add_common(Model *model, const CaseHistory *entry, const Trend *own,
                       const Common *common)
{
    const Trend *trend = common->trend;
    size_t last_cut = 0;
    for (size_t i = 1; i < own->count; i++) {
        guint from = common->places[time_at(entry, i - 1)->night];
        guint to = common->places[time_at(entry, i)->night];
        bool is_cut = false;
        for (guint place = from + 1; place <= to; place++)
            is_cut |= trend->cuts[place];
        size_t at = i;
        for (size_t j = i - MIN(i - 1, NEAR_NIGHTS); is_cut && j <= i + NEAR_NIGHTS; j++)
            at = j < own->count && own->cuts[j] && !own->cuts[at] ? j : at;
        model->moves[at] += trend->fitted[to] - trend->fitted[from];
        model->cuts[at] |= is_cut;
        last_cut = is_cut ? at : last_cut;
    }
    if (trend->last_is_weak && !own->cuts[last_cut])
        model->weak_cut = MAX(model->weak_cut, last_cut);
}

/* `first` and `last` are the indices over which the case moved. */
static Shift shift_of(const CaseHistory *entry, ChangeKind kind, size_t first, size_t last,
                      double limit)
{
    double before = time_at(entry, first - 1)->fitted;
    double size = time_at(entry, last)->fitted - before;
    double left = fabs(size);
    Shift shift = {kind, time_at(entry, first)->night, time_at(entry, last)->night,
                   .ended = NO_NIGHT};
    for (size_t i = last; i < entry->times->len && shift.ended == NO_NIGHT; i++) {
        left = copysign(1, size) * (time_at(entry, i)->fitted - before);
        if (left <= fmin(limit, fabs(size) / 2))
            shift.ended = time_at(entry, i)->night;
    }
    shift.ratio = exp(size);
    shift.partly_undone = left < fabs(size) - limit;
    return shift;
}

/* The trends say that something moved, and the case's own times that it was among them. */
static bool is_borne_out(double move, double seen, double limit)
{
    return fabs(move) > limit && copysign(1, move) * seen > limit / 2;
}

/* The end of a brief spell is no news of its own. */
static bool ends_brief_spell(const CaseHistory *entry, size_t index, size_t previous, double limit)
{
    const Shift *last = entry->shifts->len ? shift_at(entry, entry->shifts->len - 1) : NULL;
    return last && last->night == time_at(entry, previous)->night &&
           index - previous < BRIEF_NIGHTS &&
           fabs(time_at(entry, index)->fitted - time_at(entry, previous - 1)->fitted) <= limit;
}

/* Takes the steps out of the model's moves. */
static void add_steps(CaseHistory *entry, Model *model, double limit)
{
    size_t count = entry->times->len;
    for (size_t i = 1, previous = 0; i < count; i++) {
        if (!model->cuts[i] || fabs(model->moves[i]) <= limit)
            continue;
        if (is_borne_out(model->moves[i], model->seen[i], limit) &&
            !ends_brief_spell(entry, i, previous, limit)) {
            Shift shift = shift_of(entry, CHANGE_STEP, i, i, limit);
            shift.provisional = i == 1 || i + 1 == count || i == model->weak_cut;
            g_array_append_val(entry->shifts, shift);
        }
        model->moves[i] = model->seen[i] = 0;
        previous = i;
    }
}

/* The greatest sum of slopes and small steps in one direction. */
static void add_drift(CaseHistory *entry, const Model *model, double direction, double limit)
{
    size_t count = entry->times->len;
    size_t first = 0;
    size_t last = 0;
    double greatest = 0;
    double sum = 0;
    for (size_t i = 1, start = 1; i < count; i++) {
        bool is_lone_night = model->cuts[i] && (i == 1 || i + 1 == count);
        start = sum <= 0 ? i : start;
        sum = fmax(sum, 0) + (is_lone_night ? 0 : direction * model->moves[i]);
        if (sum > greatest) {
            greatest = sum;
            first = start;
            last = i;
        }
    }
    double seen = 0;
    for (size_t i = first; i <= last; i++)
        seen += model->seen[i];
    if (!is_borne_out(direction * greatest, seen, limit) || fabs(seen) <= limit)
        return;
    Shift shift = shift_of(entry, CHANGE_DRIFT, first, last, limit);
    shift.ratio = exp(seen);
    guint place = 0;
    while (place < entry->shifts->len && shift_at(entry, place)->night <= shift.night)
        place++;
    g_array_insert_val(entry->shifts, place, shift);
}

static void follow(CaseHistory *entry, const Trend *own, const Common *common, double limit)
{
    size_t count = own->count;
    g_autofree bool *cuts = g_memdup2(own->cuts, count * sizeof *cuts);
    g_autofree double *moves = g_new0(double, count);
    g_autofree double *levelled = g_memdup2(own->levelled, count * sizeof *levelled);
    g_autofree double *fitted = g_new0(double, count);
    g_autofree double *seen = g_new0(double, count);
    Model model = {cuts, moves, seen, 0};
    for (size_t i = 1; i < count; i++) {
        moves[i] = own->fitted[i] - own->fitted[i - 1];
        model.weak_cut = cuts[i] && own->last_is_weak ? i : model.weak_cut;
    }
    if (common->trend)
        add_common(&model, entry, own, common);
    for (size_t i = 0; common->trend && i < count; i++)
        levelled[i] += common->trend->levelled[common->places[time_at(entry, i)->night]];
    trend_refit(levelled, count, cuts, moves, fitted);
    for (size_t i = 0; i < count; i++) {
        time_at(entry, i)->fitted = fitted[i];
        seen[i] = i ? fitted[i] - fitted[i - 1] : 0;
    }

    add_steps(entry, &model, limit);
    add_drift(entry, &model, 1, limit);
    add_drift(entry, &model, -1, limit);
    double margin = fmax(own->margin, common->trend ? common->trend->margin : 0);
    entry->detectable = exp(fmax(limit, 2 * margin / sqrt((double)count)));
}

static Peers peers_of(const GPtrArray *cohort, const Common *common)
{
    g_autoptr(GArray) noises = values_new();
    g_autofree double *spikes = g_new0(double, common->trend->count);
    for (guint c = 0; c < cohort->len; c++) {
        const CaseHistory *entry = cohort->pdata[c];
        g_autofree double *residuals = residuals_of(entry, common);
        if (entry->times->len >= TREND_MIN_NIGHTS)
            values_add(noises, trend_noise(residuals, entry->times->len));
        for (guint i = 1; i + 1 < entry->times->len; i++) {
            double *spike = &spikes[common->places[time_at(entry, i)->night]];
            *spike = fmax(*spike, residuals[i] - fmax(residuals[i - 1], residuals[i + 1]));
        }
    }
    sort_values(spikes, common->trend->count);
    return (Peers){values_median(noises), quantile_of_sorted(spikes, common->trend->count, 0.95)};
}

static void follow_all(const GPtrArray *cases, const Common *common, double chance, double limit)
{
    Peers peers = common->trend ? peers_of(cases, common) : NO_PEERS;
    for (guint c = 0; c < cases->len; c++) {
        CaseHistory *entry = cases->pdata[c];
        g_autofree double *residuals = residuals_of(entry, common);
        g_autoptr(Trend) own = trend_find(residuals, entry->times->len, peers, chance);
        follow(entry, own, common, limit);
    }
}

/* Moves the first of `left` to a new array, with the cases that mostly ran on its nights. */
static GPtrArray *take_cohort(GPtrArray *left, guint nights)
{
    const CaseHistory *leader = left->pdata[0];
    g_autofree bool *ran = g_new0(bool, nights);
    for (guint i = 0; i < leader->times->len; i++)
        ran[time_at(leader, i)->night] = true;
    GPtrArray *cohort = g_ptr_array_new();
    guint kept = 0;
    for (guint c = 0; c < left->len; c++) {
        CaseHistory *entry = left->pdata[c];
        guint shared = 0;
        for (guint i = 0; i < entry->times->len; i++)
            shared += ran[time_at(entry, i)->night];
        if (shared >= LEAST_SHARED_NIGHTS * entry->times->len)
            g_ptr_array_add(cohort, entry);
        else
            left->pdata[kept++] = entry;
    }
    g_ptr_array_set_size(left, (gint)kept);
    return cohort;
}

static int longest_first(gconstpointer a, gconstpointer b)
{
    return (int)(*(CaseHistory *const *)b)->times->len -
           (int)(*(CaseHistory *const *)a)->times->len;
}

void shifts_find(const GPtrArray *cases, guint nights, double threshold)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    for (guint c = 0; c < cases->len; c++)
        if (((const CaseHistory *)cases->pdata[c])->times->len)
            g_ptr_array_add(left, cases->pdata[c]);
    g_ptr_array_sort(left, longest_first);
    double chance = FALSE_ALARM_RATE / left->len;
    for (int tried = 0; left->len && tried < MAX_COHORTS; tried++) {
        g_autoptr(GPtrArray) cohort = take_cohort(left, nights);
        Common common = {0};
        if (cohort->len >= LEAST_COHORT)
            common = common_of(cohort, nights, chance * cohort->len);
        follow_all(cohort, &common, chance, log1p(threshold));
        g_clear_pointer(&common.trend, trend_free);
        g_free(common.places);
        g_free(common.values);
    }
    follow_all(left, &(Common){0}, chance, log1p(threshold));
}

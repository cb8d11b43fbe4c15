#include "store/analysis/history/shifts.h"

#include "store/analysis/history/proof.h"
#include "store/analysis/history/trend.h"
#include "store/base/statistics.h"

#include <math.h>

/* For what all cases share, and again for all that is their own. */
#define FALSE_ALARM_RATE 0.01

/* A change that was found is proven against so many nights before it. */
#define NIGHTS_BEFORE 40

/* The median of fewer cases is one of them. */
#define LEAST_COHORT 4
#define MAX_COHORTS 16
#define LEAST_SHARED_NIGHTS 0.8

/* What a cohort's cases share. `places` gives each night's index in the trend. */
typedef struct {
    guint *places;
    double *values;
    Trend *trend;
    double correlation;
    double chance; /* that its proofs may take */
} Common;

/* A case's changes from each night to the next, as the tested trends have them. */
typedef struct {
    bool *cuts;
    double *moves;
    double *seen; /* the same, as its own times have them */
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
    common.correlation = nights_correlation(common.values, count);
    common.chance = chance;
    return common;
}

/* A common cut beside one of the case's own is the same change, which the case dates better. */
static void add_common(Model *model, const CaseHistory *entry, const Trend *own,
                       const Common *common)
{
    const Trend *trend = common->trend;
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
    }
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
    bool is_partly_undone = shift.ended == NO_NIGHT && left < fabs(size) - limit;
    shift.ratio = exp(is_partly_undone ? copysign(left, size) : size);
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
            shift.provisional = i == 1 || i + 1 == count;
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
    if (shift.ended != NO_NIGHT || fabs(log(shift.ratio)) > fabs(seen) ||
        direction * (time_at(entry, count - 1)->fitted - time_at(entry, first - 1)->fitted) >=
            fabs(seen) - limit)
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
    Model model = {cuts, moves, seen};
    for (size_t i = 1; i < count; i++)
        moves[i] = own->fitted[i] - own->fitted[i - 1];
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

static size_t index_of(const CaseHistory *entry, guint night)
{
    size_t i = 0;
    while (time_at(entry, i)->night < night)
        i++;
    return i;
}

/* The nights before it go back to a level that had lasted. Of a drift, its first and last thirds
 * count with the nights beyond them. */
static Stretches stretches_of(const CaseHistory *entry, guint place)
{
    const Shift *shift = shift_at(entry, place);
    size_t first = index_of(entry, shift->night);
    size_t third = (index_of(entry, shift->last) - first + 1) / 3;
    size_t start = first - MIN(first, NIGHTS_BEFORE);
    for (guint i = 0; i < place; i++) {
        size_t end = index_of(entry, shift_at(entry, i)->last);
        if (end + BRIEF_NIGHTS <= first)
            start = MAX(start, end);
    }
    return (Stretches){start, first + third, first + 2 * third};
}

/* In the case's own times, in what sets them apart from the others', or in what all share. */
static Proof proof_of(const CaseHistory *entry, guint place, const Common *common, NightSeries own,
                      double limit)
{
    size_t count = entry->times->len;
    g_autofree double *times = residuals_of(entry, &(Common){0});
    g_autofree double *shared = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        shared[i] = times[i] - own.values[i];
    const NightSeries all[] = {{times, fmax(own.correlation, common->correlation), own.chance},
                               own,
                               {shared, common->correlation, common->chance}};
    Stretches nights = stretches_of(entry, place);
    double size = log(shift_at(entry, place)->ratio);
    Proof proof = proof_of_change(entry, all[0], nights, size, limit);
    for (size_t i = 1;
         common->trend && (proof == PROOF_NONE || proof == PROOF_WEAK) && i < G_N_ELEMENTS(all);
         i++) {
        double change = mean_of(&all[i].values[nights.after], count - nights.after) -
                        mean_of(&all[i].values[nights.start], nights.end - nights.start);
        Proof other =
            change > size / 2 ? proof_of_change(entry, all[i], nights, size, limit) : proof;
        proof = MAX(proof, other);
    }
    return proof;
}

/* A slower change with weak proof is provisional while it is young, and then was noise. */
static void prove_shifts(CaseHistory *entry, const Common *common, NightSeries own, double limit)
{
    for (guint i = entry->shifts->len; i-- > 0;) {
        Shift *shift = shift_at(entry, i);
        if (!shift_stands_slower(shift))
            continue;
        Proof proof = proof_of(entry, i, common, own, limit);
        size_t first = index_of(entry, shift->night);
        bool is_old = first + 2 * (size_t)BRIEF_NIGHTS <= entry->times->len;
        bool is_noise =
            first >= BRIEF_NIGHTS && (proof == PROOF_NONE || (proof == PROOF_WEAK && is_old));
        shift->provisional |= proof != PROOF_FIRM;
        shift->on_new_hosts = proof == PROOF_NEW_HOSTS;
        if (proof == PROOF_REFUTED || is_noise)
            g_array_remove_index(entry->shifts, i);
    }
}

static double usual_correlation(const GPtrArray *cases, const Common *common)
{
    g_autoptr(GArray) correlations = values_new();
    for (guint c = 0; c < cases->len; c++) {
        const CaseHistory *entry = cases->pdata[c];
        g_autofree double *residuals = residuals_of(entry, common);
        values_add(correlations, nights_correlation(residuals, entry->times->len));
    }
    return values_median(correlations);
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
    double correlation = usual_correlation(cases, common);
    for (guint c = 0; c < cases->len; c++) {
        CaseHistory *entry = cases->pdata[c];
        g_autofree double *residuals = residuals_of(entry, common);
        g_autoptr(Trend) own = trend_find(residuals, entry->times->len, peers, chance);
        follow(entry, own, common, limit);
        prove_shifts(entry, common, (NightSeries){residuals, correlation, chance}, limit);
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

#include "store/analysis/fleet/judge.h"

#include "store/analysis/launches/launch.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

/* The good teams are those near this quantile, so that they are found when most are spoiled. */
#define GOOD_QUANTILE 0.15
#define GOOD_WIDTH 0.14
#define LEAST_SPREAD 0.01
#define NORMAL_HALF_WIDTH 1.349
#define NORMAL_FREEDOM 1000

/* A fault may slow only some sizes, so halves and quarters of this many or more are judged too. */
#define LEAST_SIZES_IN_A_RANGE 3
#define MOST_RANGES 4

/* One launch's time on a team, over the case's good level. All are logarithms. */
typedef struct {
    const Sighting *sighting;
    guint size; /* the case's index in its family */
    double lag;
} Lag;

/* Cases that differ only in size, on one kind of hardware. */
typedef struct {
    GPtrArray *cases;
    GArray *levels; /* double, for each */
    GArray *lags;   /* Lag, by team and launch */
} SizeSeries;

typedef struct {
    double limit;
    double chance; /* for one team in one family */
    GArray *detectable;
    GHashTable *strays; /* Teams */
} Judge;

static double good_quantile(GArray *values, bool are_pairs)
{
    sort_values(values_data(values), values->len);
    guint index = (guint)(GOOD_QUANTILE * (values->len - 1));
    return value_at(values, MAX(index, values->len > LEAST_TEAMS || !are_pairs));
}

static void add_case(SizeSeries *series, const FleetCase *fleet_case, const char *hardware)
{
    g_autoptr(GArray) times = values_new();
    for (guint first = 0, end = 0; first < fleet_case->sightings->len; first = end) {
        end = sightings_end(fleet_case, first);
        const Team *team = sighting_at(fleet_case, first)->team;
        double time_us = team->hardware == hardware && team->hosts->len
                             ? sightings_time_us(fleet_case, first, end)
                             : NAN;
        if (!isnan(time_us))
            values_add(times, log(time_us));
    }
    if (times->len < LEAST_TEAMS)
        return;
    double level = good_quantile(times, sighting_at(fleet_case, 0)->team->ends->len > 1);
    for (guint i = 0; i < fleet_case->sightings->len; i++) {
        const Sighting *each = sighting_at(fleet_case, i);
        if (each->team->hardware == hardware && each->team->hosts->len &&
            !isnan(sighting_time_us(each)))
            g_array_append_vals(
                series->lags, &(Lag){each, series->cases->len, log(sighting_time_us(each)) - level},
                1);
    }
    g_ptr_array_add(series->cases, (gpointer)fleet_case);
    values_add(series->levels, level);
}

static int by_launch(gconstpointer a, gconstpointer b)
{
    const Sighting *first = ((const Lag *)a)->sighting;
    const Sighting *second = ((const Lag *)b)->sighting;
    if (first->team != second->team)
        return (int)first->team->index - (int)second->team->index;
    return first->launch.run != second->launch.run
               ? strcmp(first->launch.run->id, second->launch.run->id)
               : (first->round > second->round) - (first->round < second->round);
}

/* A Lag for each team and launch: its median over the sizes from `first` to before `end`. */
static GArray *launch_lags(const SizeSeries *series, guint first, guint end)
{
    GArray *launches = g_array_new(FALSE, FALSE, sizeof(Lag));
    g_autoptr(GArray) own = values_new();
    for (guint i = 0; i < series->lags->len; i++) {
        const Lag *lag = &g_array_index(series->lags, Lag, i);
        if (lag->size >= first && lag->size < end)
            values_add(own, lag->lag);
        if (i + 1 < series->lags->len && by_launch(lag, lag + 1) == 0)
            continue;
        if (own->len >= MIN(end - first, 2))
            g_array_append_vals(launches, &(Lag){lag->sighting, 0, values_median(own)}, 1);
        g_array_set_size(own, 0);
    }
    return launches;
}

/* Fills `own` with the lags of the team at `first`, ascending, and gives the index past them. */
static guint team_lags(const GArray *launches, guint first, GArray *own)
{
    const Lag *lags = &g_array_index(launches, Lag, 0);
    g_array_set_size(own, 0);
    guint end = first;
    for (; end < launches->len && lags[end].sighting->team == lags[first].sighting->team; end++)
        values_add(own, lags[end].lag);
    sort_values(values_data(own), own->len);
    return end;
}

typedef struct {
    double level;
    double spread;
} Good;

/* The median of the good teams, and the width of their densest half. */
static Good good_of(GArray *lags, bool are_pairs)
{
    double low = good_quantile(lags, are_pairs);
    const double *values = values_data(lags);
    Good good = {low, 0};
    guint near = 0;
    for (int pass = 0; pass < 3; pass++) {
        guint count = 0;
        while (count < lags->len && values[count] <= low + fmax(GOOD_WIDTH, 5 * good.spread))
            count++;
        double width = INFINITY;
        for (guint i = 0; i + count / 2 < count; i++)
            width = fmin(width, values[i + count / 2] - values[i]);
        double spread = fmax(width / NORMAL_HALF_WIDTH, LEAST_SPREAD);
        /* What looked like noise was a few fast teams, and the tight crowd beyond is the slow. */
        if (spread < good.spread / 2)
            return (Good){quantile_of_sorted(values, near, 0.75), spread};
        good = (Good){quantile_of_sorted(values, count, 0.5), spread};
        near = count;
    }
    return good;
}

/* Of being beyond it in that many launches by chance. */
static double critical_for(const Judge *judge, guint launches)
{
    return student_critical(fmin(pow(judge->chance, 1.0 / launches), 0.16), NORMAL_FREEDOM);
}

static void add_witness(Team *team, const Sighting *sighting)
{
    const char *witness = sighting_witness(sighting);
    if (!g_ptr_array_find(team->witnesses, witness, NULL))
        g_ptr_array_add(team->witnesses, (gpointer)witness);
}

typedef struct {
    const SizeSeries *series;
    guint first, end;
    Good good;
} SizeRange;

/* A wider range keeps its place unless a narrower one is clearly worse. */
static void note_ratio(Team *team, const SizeRange *range, double lag, bool is_slow, double limit)
{
    bool is_worse = is_slow ? !team->is_slow || lag > log(team->ratio) + limit
                            : !team->is_slow &&
                                  range->end - range->first == range->series->cases->len &&
                                  !(lag <= log(team->ratio));
    if (!is_worse)
        return;
    team->is_slow = is_slow;
    team->is_doubtful = !is_slow && lag > limit;
    team->ratio = exp(lag);
    team->from = ((const FleetCase *)range->series->cases->pdata[range->first])->key;
    team->to = ((const FleetCase *)range->series->cases->pdata[range->end - 1])->key;
    team->usual_us = exp(value_at(range->series->levels, range->end - 1) + range->good.level);
    team->time_us = team->usual_us * team->ratio;
}

/* An accident only slows, so a team is slow if nearly all its launches are. */
static void judge_range(Judge *judge, SizeRange range)
{
    g_autoptr(GArray) launches = launch_lags(range.series, range.first, range.end);
    g_autoptr(GArray) own = values_new();
    g_autoptr(GArray) typical = values_new();
    for (guint i = 0; i < launches->len;) {
        i = team_lags(launches, i, own);
        values_add(typical, values_median(own));
    }
    if (typical->len < LEAST_TEAMS)
        return;
    range.good = good_of(typical, g_array_index(launches, Lag, 0).sighting->team->ends->len > 1);
    double alone = judge->limit + critical_for(judge, 1) * range.good.spread;
    if (range.end == range.series->cases->len)
        values_add(judge->detectable, exp(alone));
    for (guint first = 0, end = 0; first < launches->len; first = end) {
        end = team_lags(launches, first, own);
        Team *team = g_array_index(launches, Lag, first).sighting->team;
        guint spared = (own->len - 1) / 4;
        double bar =
            range.good.level + judge->limit +
            fmax(critical_for(judge, own->len - spared) * range.good.spread, 2 * LEAST_SPREAD);
        bool is_slow = value_at(own, spared) > bar;
        if (!is_slow && value_at(own, own->len - 1) > range.good.level + alone)
            g_hash_table_add(judge->strays, team);
        note_ratio(team, &range,
                   (is_slow ? values_median(own) : value_at(own, (own->len - 1) / 2)) -
                       range.good.level,
                   is_slow, judge->limit);
        for (guint i = first; is_slow && i < end; i++)
            if (g_array_index(launches, Lag, i).lag > bar)
                add_witness(team, g_array_index(launches, Lag, i).sighting);
    }
}

static void judge_family(Judge *judge, const GPtrArray *cases, guint first, guint end,
                         const char *hardware)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_autoptr(GArray) levels = values_new();
    g_autoptr(GArray) lags = g_array_new(FALSE, FALSE, sizeof(Lag));
    SizeSeries series = {own, levels, lags};
    for (guint i = first; i < end; i++)
        add_case(&series, cases->pdata[i], hardware);
    g_array_sort(lags, by_launch);
    for (guint parts = 1; own->len && parts <= MOST_RANGES; parts *= 2)
        for (guint i = 0; i < parts && (parts == 1 || own->len / parts >= LEAST_SIZES_IN_A_RANGE);
             i++)
            judge_range(judge, (SizeRange){&series, i * own->len / parts,
                                           .end = (i + 1) * own->len / parts});
}

static bool are_one_family(const FleetCase *a, const FleetCase *b)
{
    return a->is_placed == b->is_placed && !(key_differences(&a->key, &b->key) & PARTS_BUT_SIZE);
}

/* A case that nobody can run, such as one that is too large, singles nobody out. A wrong result is
 * never excused, and nor is a crash or a stop. */
static bool is_impossible(const FleetCase *fleet_case, GHashTable *team_counts)
{
    guint teams = 0;
    for (guint i = 0; i < fleet_case->sightings->len; i++) {
        const Sighting *each = sighting_at(fleet_case, i);
        if (each->launch.state != LAUNCH_FAILED || each->team->cases == 0 ||
            each->round != NO_VALUE)
            return false;
        teams += i == 0 || each->team != each[-1].team;
    }
    guint all =
        GPOINTER_TO_UINT(g_hash_table_lookup(team_counts, sighting_at(fleet_case, 0)->team->trial));
    return teams > 1 && teams == all && !case_is_whole_job(&fleet_case->key);
}

static size_t find_failures(Teams *all)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->teams->len; i++) {
        gpointer trial = (gpointer)((const Team *)all->teams->pdata[i])->trial;
        g_hash_table_insert(
            counts, trial,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, trial)) + 1));
    }
    size_t impossible = 0;
    for (guint c = 0; c < all->cases->len; c++) {
        const FleetCase *fleet_case = all->cases->pdata[c];
        bool is_excused = is_impossible(fleet_case, counts);
        impossible += is_excused;
        for (guint i = 0; !is_excused && i < fleet_case->sightings->len; i++) {
            const Sighting *each = sighting_at(fleet_case, i);
            if (each->launch.use == USE_AS_FAULT) {
                each->team->failure =
                    each->team->failure ? each->team->failure : launch_reason(&each->launch);
                add_witness(each->team, each);
            }
        }
    }
    return impossible;
}

/* Gives the number of families. */
static guint count_sightings(Teams *all, GHashTable *hardware)
{
    guint families = 0;
    for (guint c = 0; c < all->cases->len; c++) {
        const FleetCase *fleet_case = all->cases->pdata[c];
        families += c == 0 || !are_one_family(fleet_case, all->cases->pdata[c - 1]);
        for (guint first = 0, end = 0; first < fleet_case->sightings->len; first = end) {
            end = sightings_end(fleet_case, first);
            Team *team = sighting_at(fleet_case, first)->team;
            team->launches = MAX(team->launches, end - first);
            team->cases += isnan(sightings_time_us(fleet_case, first, end)) ? 0 : 1;
            g_hash_table_add(hardware, (gpointer)team->hardware);
        }
    }
    return families;
}

Judgement teams_judge(Teams *all, double threshold)
{
    g_autoptr(GHashTable) hardware = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) detectable = values_new();
    g_autoptr(GHashTable) strays = g_hash_table_new(NULL, NULL);
    guint families = count_sightings(all, hardware);
    Judge judge = {log1p(threshold), FLEET_FALSE_ALARMS / all->teams->len / families, detectable,
                   strays};
    g_autoptr(GList) kinds = g_hash_table_get_keys(hardware);
    for (guint first = 0, end = 0; first < all->cases->len; first = end) {
        while (end < all->cases->len &&
               are_one_family(all->cases->pdata[first], all->cases->pdata[end]))
            end++;
        for (const GList *kind = kinds; kind; kind = kind->next)
            judge_family(&judge, all->cases, first, end, kind->data);
    }
    size_t refuted = 0;
    for (guint i = 0; i < all->teams->len; i++)
        refuted += !((const Team *)all->teams->pdata[i])->is_slow &&
                   g_hash_table_contains(strays, all->teams->pdata[i]);
    return (Judgement){values_median(detectable), (double)refuted / all->teams->len,
                       find_failures(all)};
}

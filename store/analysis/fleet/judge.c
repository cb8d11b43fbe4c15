#include "store/analysis/fleet/judge.h"

#include "store/analysis/fleet/spread.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

#define NORMAL_FREEDOM 1000

/* A fault may slow only some sizes, so halves and quarters of this many or more are judged too. */
#define LEAST_SIZES_IN_A_RANGE 3
#define MOST_RANGES 4

/* Of taking some healthy team of a fleet for slow, however often it is launched. */
#define LASTING_FALSE_ALARMS 0.005

/* Older launches add nothing to the proof. */
#define AMPLE_LAUNCHES 16

typedef struct {
    double limit;
    double criticals[AMPLE_LAUNCHES + 1]; /* of being beyond it in so many launches by chance */
    GArray *detectable;
    GHashTable *strays; /* Teams */
} Judge;

typedef enum {
    RANGE_WHOLE,
    RANGE_PART,
    RANGE_SMALL,  /* of messages so small that unknown hops could explain any lag */
    RANGE_MISSED, /* one size at which a rule was missed; the rule stands in for the threshold */
} RangeKind;

typedef struct {
    const SizeSeries *series;
    guint first, end;
    RangeKind kind;
    Good good;
    double limit;
    double lasting; /* the least lag that no healthy team has */
} SizeRange;

/* A Lag for each team and launch: its median over the range's sizes, and its last size's level. */
static GArray *launch_lags(const SizeRange *range)
{
    const GArray *all = range->series->lags;
    GArray *launches = g_array_new(FALSE, FALSE, sizeof(Lag));
    g_autoptr(GArray) own = values_new();
    Lag last = {0};
    for (guint i = 0; i < all->len; i++) {
        const Lag *lag = &g_array_index(all, Lag, i);
        if (lag->size >= range->first && lag->size < range->end) {
            values_add(own, lag->lag);
            last = *lag;
        }
        if (i + 1 < all->len && fleet_rows_compare(lag->row, lag[1].row) == 0)
            continue;
        last.lag = values_median(own);
        if (own->len >= MIN(range->end - range->first, 2))
            g_array_append_val(launches, last);
        g_array_set_size(own, 0);
    }
    return launches;
}

/* One team's launches in one range, oldest first. Those from `newest` on say how it is now. */
typedef struct {
    const Lag *first, *newest, *end;
} Record;

static Record record_at(const GArray *launches, const Lag *first)
{
    Record record = {first, first, first};
    while (record.end < &g_array_index(launches, Lag, launches->len) &&
           record.end->row->team == first->row->team)
        record.end++;
    for (record.newest = record.end; record.newest > first && record.newest[-1].row->is_newest &&
                                     record.newest[-1].row->age == record.end[-1].row->age;)
        record.newest--;
    return record;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define each_record(record, launches)                                                              \
    for (Record record = {.end = (const Lag *)(void *)(launches)->data};                           \
         record.end != (const Lag *)(void *)(launches)->data + (launches)->len &&                  \
         (record = record_at(launches, record.end)).first;)

// NOLINTEND(bugprone-macro-parentheses)

/* The lag at that fraction of the launches from `from` to before `end`. */
static double lag_at(const Lag *from, const Lag *end, double fraction)
{
    g_autoptr(GArray) lags = values_new();
    for (const Lag *lag = from; lag < end; lag++)
        values_add(lags, lag->lag);
    sort_values(values_data(lags), lags->len);
    return value_at(lags, (guint)(fraction * (lags->len - 1)));
}

static bool weigh_range(SizeRange *range, const GArray *launches)
{
    g_autoptr(GArray) lags = values_new();
    g_autoptr(GArray) steps = values_new();
    Crowd crowd = {lags, steps, 0, NULL};
    guint missing = 0;
    each_record(record, launches)
    {
        if (record.newest == record.end)
            continue;
        values_add(lags, lag_at(record.newest, record.end, 0.5));
        if (record.end - record.newest > 1)
            values_add(steps, fabs(record.end[-1].lag - record.end[-2].lag));
        crowd.lone_share += 1.0 / (double)(record.end - record.newest);
        crowd.example = record.first->row->team;
        missing += record.end[-1].row->misses_rule;
    }
    if (!crowd.example || lags->len < LEAST_TEAMS)
        return false;
    crowd.lone_share /= lags->len;
    range->good = good_of(&crowd);
    range->limit = range->kind == RANGE_MISSED && 2 * missing < lags->len ? 0 : range->limit;
    range->lasting = range->good.lasting *
                     student_critical(LASTING_FALSE_ALARMS / lags->len, range->good.freedom);
    if (crowd.example->hosts->len > 1)
        range->lasting = fmin(range->lasting, SLIGHT_LAG);
    return true;
}

/* What three quarters of so many launches must exceed. */
static double bar_for(const Judge *judge, const SizeRange *range, ptrdiff_t launches)
{
    double critical = judge->criticals[MIN(launches - (launches - 1) / 4, AMPLE_LAUNCHES)];
    return range->good.level +
           fmax(range->limit + fmax(critical * range->good.spread, 2 * LEAST_SPREAD),
                range->lasting);
}

static const Lag *start_of_moment(const Record *record, const Lag *lag)
{
    while (lag > record->first && lag[-1].row->moment == lag->row->moment)
        lag--;
    return lag;
}

/* An accident only slows, so a team is slow if nearly all its launches since some moment are. Gives
 * the first of those, or NULL. One slow launch does not outweigh the rest of its night. */
static const Lag *find_slow_spell(const Judge *judge, const SizeRange *range, const Record *record)
{
    const Lag *found = NULL;
    for (const Lag *end = record->end, *from; end > record->first; end = from) {
        from = start_of_moment(record, end - 1);
        if (from < record->newest &&
            lag_at(from, end, 0.5) <= bar_for(judge, range, AMPLE_LAUNCHES))
            break;
        ptrdiff_t count = record->end - from;
        bool is_proven = found && record->end - found >= AMPLE_LAUNCHES;
        if (is_proven || ((count > 1 || from <= record->newest) &&
                          lag_at(from, record->end, 0.25) > bar_for(judge, range, count)))
            found = from;
        else if (from <= record->newest && (!found || count > AMPLE_LAUNCHES) &&
                 lag_at(record->newest, record->end, 0.25) <= bar_for(judge, range, AMPLE_LAUNCHES))
            break;
    }
    return found;
}

void team_add_witness(Team *team, const FleetRow *row)
{
    const char *witness = fleet_row_witness(row);
    team->accused |= fleet_row_campaign(row);
    team->troubled |= team->accused;
    if (!g_ptr_array_find(team->witnesses, witness, NULL))
        g_ptr_array_add(team->witnesses, (gpointer)witness);
}

/* A wider range keeps its place unless a narrower one is clearly worse. */
static void note_ratio(const Judge *judge, const SizeRange *range, const Lag *launch, double lag,
                       bool is_slow)
{
    Team *team = launch->row->team;
    bool is_worse =
        is_slow ? !team->is_slow || lag > log(team->ratio) + judge->limit
                : !team->is_slow && range->kind == RANGE_WHOLE && !(lag <= log(team->ratio));
    if (!is_worse)
        return;
    team->is_slow = is_slow;
    team->is_doubtful = !is_slow && lag + range->good.doubt > judge->limit;
    team->ratio = exp(lag);
    team->from = ((const FleetCase *)range->series->cases->pdata[range->first])->key;
    team->to = ((const FleetCase *)range->series->cases->pdata[launch->size])->key;
    team->usual_us = exp(launch->level + range->good.level);
    team->time_us = fleet_row_time_us(launch->row);
}

static void judge_record(Judge *judge, const SizeRange *range, const Record *record)
{
    Team *team = record->first->row->team;
    const Lag *last = record->end - 1;
    const Lag *spell = find_slow_spell(judge, range, record);
    bool has_unknown_hops = team->hosts->len > 1 && team->layout == LAYOUT_UNKNOWN;
    if (range->kind == RANGE_SMALL || (has_unknown_hops && last->is_small)) {
        team->lags_when_small |= spell != NULL;
        return;
    }
    ptrdiff_t far = 0;
    for (const Lag *lag = record->first; lag < (spell ? spell : record->end); lag++) {
        if (lag->lag <= bar_for(judge, range, 1))
            continue;
        if (lag < record->newest)
            team->troubled |= fleet_row_campaign(lag->row);
        else if (!spell)
            g_hash_table_add(judge->strays, team);
        far += lag >= record->newest && lag->lag - range->good.level > log(FAR_SLOWER);
    }
    team->is_erratic |=
        range->kind == RANGE_WHOLE && far > 1 && 3 * far >= record->end - record->newest;
    const Lag *now = spell ? MAX(spell, record->newest) : record->newest;
    note_ratio(judge, range, last, lag_at(now, record->end, 0.5) - range->good.level, spell);
    for (const Lag *lag = spell; spell && lag < record->end; lag++)
        if (lag->lag > bar_for(judge, range, record->end - spell))
            team_add_witness(team, lag->row);
}

static void judge_range(Judge *judge, const SizeSeries *series, guint first, guint end,
                        RangeKind kind)
{
    SizeRange range = {series, first, end, kind, .limit = judge->limit};
    g_autoptr(GArray) launches = launch_lags(&range);
    if (!weigh_range(&range, launches))
        return;
    if (end == series->cases->len && kind < RANGE_SMALL)
        values_add(judge->detectable, exp(bar_for(judge, &range, 1) - range.good.level));
    each_record(record, launches) if (record.newest < record.end &&
                                      (kind != RANGE_MISSED || record.end[-1].row->misses_rule))
        judge_record(judge, &range, &record);
}

/* The number of its first sizes at which hops that nobody told us of could explain a lag. */
static guint count_small_sizes(const SizeSeries *series)
{
    guint count = series->cases->len;
    for (guint i = 0; i < series->lags->len; i++) {
        const Lag *lag = &g_array_index(series->lags, Lag, i);
        const Team *team = lag->row->team;
        if (team->hosts->len == 1 || team->layout != LAYOUT_UNKNOWN)
            return 0;
        count = lag->is_small ? count : MIN(count, lag->size);
    }
    return count;
}

static void judge_series(Judge *judge, const SizeSeries *series)
{
    guint small = count_small_sizes(series);
    guint sizes = series->cases->len - small;
    if (small)
        judge_range(judge, series, 0, small, RANGE_SMALL);
    for (guint parts = 1; sizes && parts <= MOST_RANGES; parts *= 2)
        for (guint i = 0; i < parts && (parts == 1 || sizes / parts >= LEAST_SIZES_IN_A_RANGE); i++)
            judge_range(judge, series, small + i * sizes / parts, small + (i + 1) * sizes / parts,
                        parts == 1 ? RANGE_WHOLE : RANGE_PART);
    g_autofree bool *is_missed = g_new0(bool, series->cases->len);
    for (guint i = 0; i < series->lags->len; i++)
        is_missed[g_array_index(series->lags, Lag, i).size] |=
            g_array_index(series->lags, Lag, i).row->misses_rule;
    for (guint size = small; size < series->cases->len; size++)
        if (is_missed[size])
            judge_range(judge, series, size, size + 1, RANGE_MISSED);
}

static bool are_one_family(const FleetCase *a, const FleetCase *b)
{
    return a->is_placed == b->is_placed && !(key_differences(&a->key, &b->key) & PARTS_BUT_SIZE);
}

/* Gives the number of families. */
static guint count_rows(Teams *all, GHashTable *hardware)
{
    guint families = 0;
    for (guint c = 0; c < all->cases->len; c++) {
        const FleetCase *fleet_case = all->cases->pdata[c];
        families += c == 0 || !are_one_family(fleet_case, all->cases->pdata[c - 1]);
        for (guint first = 0, end = 0; first < fleet_case->rows->len; first = end) {
            end = fleet_rows_end(fleet_case, first);
            Team *team = fleet_row_at(fleet_case, first)->team;
            guint newest = 0;
            for (guint i = first; i < end; i++)
                newest += fleet_row_at(fleet_case, i)->is_newest;
            team->launches = MAX(team->launches, newest);
            team->cases += isnan(fleet_rows_time_us(fleet_case, first, end)) ? 0 : 1;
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
    guint families = count_rows(all, hardware);
    double chance = FLEET_FALSE_ALARMS / all->teams->len / families;
    Judge judge = {log1p(threshold), .detectable = detectable, .strays = strays};
    for (int launches = 1; launches <= AMPLE_LAUNCHES; launches++)
        judge.criticals[launches] =
            student_critical(fmin(pow(chance, 1.0 / launches), 0.16), NORMAL_FREEDOM);
    g_autoptr(GList) kinds = g_hash_table_get_keys(hardware);
    for (guint first = 0, end = 0; first < all->cases->len; first = end) {
        while (end < all->cases->len &&
               are_one_family(all->cases->pdata[first], all->cases->pdata[end]))
            end++;
        for (const GList *kind = kinds; kind; kind = kind->next) {
            g_auto(SizeSeries) series = series_new(all->cases, first, end, kind->data);
            judge_series(&judge, &series);
        }
    }
    size_t impossible = teams_find_failures(all);
    size_t refuted = 0;
    for (guint i = 0; i < all->teams->len; i++) {
        Team *team = all->teams->pdata[i];
        refuted += !team->is_slow && g_hash_table_contains(strays, team);
    }
    /* Each family of a scan tests other parts, so the least sensitive one speaks for it. */
    bool is_scan = all->cases->len && ((const FleetCase *)all->cases->pdata[0])->is_placed;
    double least = values_median(detectable);
    for (guint i = 0; is_scan && i < detectable->len; i++)
        least = fmax(least, value_at(detectable, i));
    return (Judgement){least, (double)refuted / all->teams->len, impossible};
}

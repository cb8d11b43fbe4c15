/* Stalls and two speeds that a median hides. Summaries rule out most cases, so few samples are
 * read. */
#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches.h"
#include "store/base/statistics.h"

#include <math.h>

#define STALL_RATIO 5         /* of an iteration to its round's median */
#define LEAST_STALL_COST 0.03 /* that stalls add to a round, for it to count */
#define LONE_STALL_COST 0.25  /* that a single stalled round must add to the whole case */
#define STALL_GROWTH 4        /* of that cost, from the baseline to the candidate */
#define MAX_CHANCE_OF_STALLS 0.01

#define SPEED_RATIO 1.25       /* between two speeds */
#define LEAST_SPEED_SHARE 0.08 /* of a round's iterations at the rarer one */
#define LEAST_AT_A_SPEED 3

typedef struct {
    size_t rounds; /* that have raw times */
    size_t stalled;
    double cost;  /* the time that stalls add to the average round, as a fraction */
    double worst; /* the longest stall, in medians */
} Stalls;

/* Measurement: the side's ok rounds that have raw times. */
static void list_rounds(const CaseSide *side, GPtrArray *rounds)
{
    g_ptr_array_set_size(rounds, 0);
    for (const Launch *launch = side->launches; launch < side->launches + side->count; launch++)
        for (guint i = 0; launch->time_us > 0 && i < launch->run_case->measurements->len; i++) {
            Measurement *measurement = run_case_at(launch->run_case, i);
            if (measurement_has_samples(measurement) &&
                round_time_us(measurement, STATISTIC_MEDIAN) > 0)
                g_ptr_array_add(rounds, measurement);
        }
}

static Stalls stalls_of(const GPtrArray *rounds)
{
    Stalls stalls = {.rounds = rounds->len};
    for (guint i = 0; i < rounds->len; i++) {
        const Summary *summary = &((const Measurement *)rounds->pdata[i])->summary;
        double cost = summary->mean_us / summary->median_us - 1;
        if (summary->max_us >= STALL_RATIO * summary->median_us && cost >= LEAST_STALL_COST) {
            stalls.stalled++;
            stalls.cost += cost / rounds->len;
            stalls.worst = MAX(stalls.worst, summary->max_us / summary->median_us);
        }
    }
    return stalls;
}

/* A busy machine stalls any round now and then. `background` is how often the baseline's did. */
static bool stalls_are_new(const Stalls *baseline, const Stalls *candidate, double background)
{
    if (candidate->stalled < 2 && candidate->cost < LONE_STALL_COST)
        return false;
    double count = (double)candidate->stalled;
    double chance = exp(count * log(background * (double)candidate->rounds) - lgamma(count + 1));
    return candidate->cost > STALL_GROWTH * baseline->cost && chance < MAX_CHANCE_OF_STALLS;
}

/* Cases that stall on both sides as a rule say nothing about the machine. */
static double background_stalls(const Comparison *comparison, GPtrArray *rounds)
{
    size_t stalled = 0;
    size_t total = 0;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        list_rounds(&result->baseline, rounds);
        Stalls baseline = stalls_of(rounds);
        if (2 * baseline.stalled > baseline.rounds) {
            list_rounds(&result->candidate, rounds);
            if (2 * stalls_of(rounds).stalled > rounds->len)
                continue;
        }
        stalled += baseline.stalled;
        total += baseline.rounds;
    }
    return total ? (double)stalled / (double)total : 0;
}

static bool may_have_two_speeds(const Measurement *measurement)
{
    const Summary *summary = &measurement->summary;
    double least_pull = LEAST_SPEED_SHARE * (SPEED_RATIO - 1);
    return summary->max_us >= SPEED_RATIO * summary->min_us && summary->min_us > 0 &&
           (summary->p90_us >= SPEED_RATIO * summary->p10_us ||
            fabs(summary->mean_us / summary->median_us - 1) >= 2 * least_pull);
}

/* The split of ascending values that leaves the least variance in its parts, or 0 if too few. */
static size_t best_split(const double *values, size_t count)
{
    size_t least = MAX(LEAST_AT_A_SPEED, (size_t)ceil(LEAST_SPEED_SHARE * (double)count));
    double mean = mean_of(values, count);
    double excess = 0;
    double greatest = 0;
    size_t best = 0;
    for (size_t split = 1; split + least <= count; split++) {
        excess += values[split - 1] - mean;
        double explained = excess * excess / (double)(split * (count - split));
        if (split >= least && explained > greatest) {
            greatest = explained;
            best = split;
        }
    }
    return best;
}

/* The ratio of the round's two speeds, or NAN if it has no clear gap between two. */
static bool round_speeds(const Measurement *measurement, double *ratio, GError **error)
{
    *ratio = NAN;
    if (!may_have_two_speeds(measurement))
        return true;
    g_autofree double *times = measurement_read_times(measurement, error);
    if (!times)
        return false;
    size_t count = (size_t)measurement->iterations;
    for (size_t i = 0; i < count; i++)
        times[i] = log(times[i]);
    sort_values(times, count);

    size_t split = best_split(times, count);
    const double *slow = times + split;
    double apart =
        quantile_of_sorted(slow, count - split, 0.5) - quantile_of_sorted(times, split, 0.5);
    double gap =
        quantile_of_sorted(slow, count - split, 0.1) - quantile_of_sorted(times, split, 0.9);
    if (apart >= log(SPEED_RATIO) && gap >= 2 * apart / 3)
        *ratio = exp(apart);
    return true;
}

/* Adds a ratio for each round that has two speeds. */
static bool side_speeds(const GPtrArray *rounds, GArray *ratios, GError **error)
{
    for (guint i = 0; i < rounds->len; i++) {
        double ratio = NAN;
        if (!round_speeds(rounds->pdata[i], &ratio, error))
            return false;
        if (!isnan(ratio))
            values_add(ratios, ratio);
    }
    return true;
}

/* Two speeds in most of the candidate's rounds, and in few of the baseline's. Else NAN. */
static bool new_iteration_speeds(const GPtrArray *baseline, const GPtrArray *candidate,
                                 double *ratio, GError **error)
{
    guint suspects = 0;
    for (guint i = 0; i < candidate->len; i++)
        suspects += may_have_two_speeds(candidate->pdata[i]);
    if (2 * suspects <= candidate->len)
        return true;

    g_autoptr(GArray) before = values_new();
    g_autoptr(GArray) after = values_new();
    if (!side_speeds(candidate, after, error))
        return false;
    if (2 * after->len <= candidate->len)
        return true;
    if (!side_speeds(baseline, before, error))
        return false;
    if (4 * before->len < baseline->len)
        *ratio = values_median(after);
    return true;
}

static GArray *sorted_launch_times(const CaseSide *side)
{
    GArray *times = values_new();
    for (size_t i = 0; i < side->count; i++)
        if (side->launches[i].time_us > 0)
            values_add(times, log(side->launches[i].time_us));
    sort_values(values_data(times), times->len);
    return times;
}

static double launch_range(const CaseSide *side)
{
    double least = NAN;
    double most = NAN;
    for (size_t i = 0; i < side->count; i++)
        if (side->launches[i].time_us > 0) {
            least = fmin(least, side->launches[i].time_us);
            most = fmax(most, side->launches[i].time_us);
        }
    return log(most / least);
}

static double usual_baseline_range(const Comparison *comparison)
{
    g_autoptr(GArray) ranges = values_new();
    for (guint i = 0; i < comparison->cases->len; i++)
        if (comparison_case(comparison, i)->baseline.used > 1)
            values_add(ranges, launch_range(&comparison_case(comparison, i)->baseline));
    return values_median(ranges);
}

/* The ratio between two tight groups of the candidate's launches, where the baseline's form one.
 * Any three launches have a widest gap, so a group of one counts only against a known range. */
static double new_launch_speeds(const CaseResult *result, double usual_range)
{
    if (result->candidate.count < 3)
        return NAN;
    g_autoptr(GArray) times = sorted_launch_times(&result->candidate);
    double gap = 0;
    guint smaller_group = 0;
    for (guint i = 1; i < times->len; i++)
        if (value_at(times, i) - value_at(times, i - 1) > gap) {
            gap = value_at(times, i) - value_at(times, i - 1);
            smaller_group = MIN(i, times->len - i);
        }
    if (times->len < 3 || (smaller_group < 2 && result->baseline.used < 2))
        return NAN;
    double range = launch_range(&result->candidate);
    double apart = (gap + range) / 2;
    bool is_clear =
        gap >= 2 * range / 3 && gap > 3 * fmax(launch_range(&result->baseline), usual_range);
    return is_clear && apart >= log(SPEED_RATIO) ? exp(apart) : NAN;
}

typedef struct {
    GPtrArray *baseline; /* reused from case to case */
    GPtrArray *candidate;
    double background;
    double usual_range;
} Search;

static bool examine(Search *search, CaseResult *result, GError **error)
{
    list_rounds(&result->baseline, search->baseline);
    list_rounds(&result->candidate, search->candidate);
    Stalls before = stalls_of(search->baseline);
    Stalls after = stalls_of(search->candidate);
    bool has_samples = before.rounds && after.rounds;

    if (has_samples && stalls_are_new(&before, &after, search->background)) {
        result->instability =
            (Instability){UNSTABLE_STALLS, after.worst, after.stalled, after.rounds};
    } else {
        double inside = NAN;
        if (has_samples &&
            !new_iteration_speeds(search->baseline, search->candidate, &inside, error))
            return false;
        result->instability = (Instability){
            isnan(inside) ? UNSTABLE_LAUNCHES : UNSTABLE_ITERATIONS,
            .ratio = isnan(inside) ? new_launch_speeds(result, search->usual_range) : inside};
    }
    result->unstable = !isnan(result->instability.ratio);
    return true;
}

bool find_instability(Comparison *comparison, GError **error)
{
    g_autoptr(GPtrArray) baseline = g_ptr_array_new();
    g_autoptr(GPtrArray) candidate = g_ptr_array_new();
    Search search = {.baseline = baseline,
                     .candidate = candidate,
                     .background = background_stalls(comparison, baseline),
                     .usual_range = usual_baseline_range(comparison)};
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (case_was_tested(result) && !examine(&search, result, error))
            return false;
        comparison->unstable_count += result->unstable;
    }
    return true;
}

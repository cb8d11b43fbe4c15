#include "store/analysis/comparison/rule.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"
#include "store/workload/metrics.h"

#include <math.h>

#define SUSPECT_P 0.1

/* A real change moves this many neighbouring sizes. */
#define STRETCH 3

/* With a side of two launches, a case whose error is greater needs its neighbours too. */
#define QUIET_ERROR 0.025

#define PROVEN_RATIO 9.99

/* What a case must exceed its margin by: the hypotenuse of a floor and so many errors. */
typedef struct {
    double floor;
    double errors;
} Bar;

static const Bar proof_bars[STRETCH + 1] = {[1] = {0.45, 2.5}, [2] = {0.2, 2.5}, [3] = {0.1, 2.5}};
static const Bar stretch_bar = {0.05, 2.5};
static const Bar rounds_bar = {0.1, 2.5};
static const Bar lone_bar = {0.13, 5};

/* Excesses that are serious however noisy the cases are. At the default threshold they are ratios
 * of 1.25 in a stretch, 2 alone, and 3 even where the sides' launches overlap. */
#define SERIOUS_EXCESS 0.19
#define SERIOUS_LONE_EXCESS 0.66
#define GRAVE_EXCESS 1.07

#define SPLIT_EXCESS 0.1

/* Fewer lone cases are no suite, and so many that are slower are no accident. */
#define LEAST_CASES_IN_A_SUITE 6
#define LONE_CASES_FOR_PROOF 3
#define LAUNCHES_AGAINST_FLIPS 5

#define PARTIAL_STRAY_RATIO 2

typedef enum { UNPROVEN, DOUBTED, PROVEN } Proof;
typedef enum { SLOWER = 1, FASTER = -1 } Direction;

static bool side_succeeded(const CaseSide *side)
{
    each_launch(launch, side)
        if (launch_succeeded(launch->run_case))
            return true;
    return false;
}

static const char *why_absent(const CaseSide *side, const char *side_name)
{
    const Launch *telling = side_find(side, USE_AS_FAULT);
    telling = telling ? telling : side_find(side, USE_NOTHING);
    const Measurement *cause = telling ? telling->cause : NULL;
    g_autofree char *text = cause ? g_strconcat(cause->status, " in the ", side_name,
                                                cause->reason ? ": " : NULL, cause->reason, NULL)
                                  : g_strconcat(side->count ? "planned but never measured" : "not",
                                                " in the ", side_name, NULL);
    return text_intern(text);
}

static bool settle(CaseResult *result, Verdict verdict, const char *reason)
{
    result->verdict = verdict;
    result->reason = reason;
    return true;
}

/* Gives the verdicts that need no statistics. False for a case that must be tested. */
static bool settle_without_test(CaseResult *result)
{
    CaseSide *baseline = &result->baseline;
    CaseSide *candidate = &result->candidate;
    const Launch *failure = side_find(candidate, USE_AS_FAULT);
    if (failure) {
        candidate->time_us = NAN;
        return settle(result, VERDICT_FAILED, launch_reason(failure));
    }
    if (result->key.bytes == 0)
        return settle(result, VERDICT_SKIPPED, "it moves no data");
    if (!side_succeeded(candidate) && side_succeeded(baseline))
        return settle(result, VERDICT_MISSING, why_absent(candidate, "candidate"));
    if (!side_succeeded(candidate))
        return settle(result, VERDICT_SKIPPED,
                      candidate->count ? why_absent(candidate, "candidate")
                                       : why_absent(baseline, "baseline"));
    if (!side_succeeded(baseline))
        return settle(result, VERDICT_NEW, why_absent(baseline, "baseline"));
    if (isnan(baseline->time_us) || isnan(candidate->time_us))
        return settle(result, VERDICT_INCONCLUSIVE, "the sides have no statistic in common");
    if (!baseline->used || !candidate->used)
        return settle(result, VERDICT_INCONCLUSIVE, "a time of zero has no ratio");

    result->ratio = candidate->time_us / baseline->time_us;
    result->provisional = baseline->used == 1 || candidate->used == 1;
    const CaseSide *weaker = baseline->use > candidate->use ? baseline : candidate;
    result->rerun = weaker->use == USE_AS_BOUND ? RERUN_DISTURBED : RERUN_NONE;
    return weaker->use != USE_TIME &&
           settle(result, VERDICT_INCONCLUSIVE, launch_reason(side_find(weaker, weaker->use)));
}

static CaseResult *result_of(const Contrast *contrast)
{
    return contrast->owner;
}

static size_t fewer_launches(const Contrast *contrast)
{
    return MIN(contrast->sides[0]->used, contrast->sides[1]->used);
}

static size_t stretch_of(const Contrast *contrast)
{
    return MIN(STRETCH, contrast->end - contrast->first);
}

static double height_of(Bar bar, const Contrast *contrast)
{
    return hypot(bar.floor, bar.errors * contrast->error);
}

/* Several launches on the other side show how far a whole launch strays, which halves the floor.
 * Past a hundred cases, chance has more tries. */
static double proof_height(const Contrast *contrast, size_t cases)
{
    Bar bar = proof_bars[stretch_of(contrast)];
    bar.floor /= contrast->own_freedom > 0 ? 2 : 1;
    bar.errors += fmax(log10((double)cases / 100), 0);
    return height_of(bar, contrast);
}

/* How far the one side's fastest launch, or round if it has one launch, is behind the other's
 * slowest. */
static double gap_of(const Contrast *contrast, Direction direction)
{
    return side_log_range(contrast->sides[direction == SLOWER]).low -
           side_log_range(contrast->sides[direction != SLOWER]).high;
}

/* Whether the case is one of a stretch of neighbouring sizes that all pass the test. */
static bool holds_in_stretch(const GArray *all, size_t index, Direction direction,
                             bool (*test)(const Contrast *contrast, Direction direction))
{
    const Contrast *contrast = contrast_at(all, index);
    size_t stretch = stretch_of(contrast);
    size_t in_a_row = 0;
    for (size_t i = MAX(index + 1, contrast->first + stretch) - stretch;
         in_a_row < stretch && i < MIN(index + stretch, contrast->end); i++)
        in_a_row = test(contrast_at(all, i), direction) ? in_a_row + 1 : 0;
    return in_a_row == stretch;
}

/* The mean logarithm of the launches' tenth percentiles; NAN if one has none. */
static double fast_iterations(const CaseSide *side)
{
    double sum = 0;
    each_launch(launch, side)
        sum += launch_is_used(launch) ? log(launch_time_us(launch->run_case, STATISTIC_P10)) : 0;
    return sum / (double)side->used;
}

/* Interference delays some iterations, while a real change moves the fastest too. */
static bool clears_proof_bar(const Contrast *contrast, Direction direction)
{
    double bar = log(result_of(contrast)->detectable);
    if (direction * contrast->estimate <= bar || gap_of(contrast, direction) <= 0)
        return false;
    double fast = fast_iterations(contrast->sides[1]) - fast_iterations(contrast->sides[0]);
    return !isfinite(fast) || direction * fast > bar;
}

static bool has_wide_gap(const Contrast *contrast, Direction direction)
{
    return gap_of(contrast, direction) > result_of(contrast)->margin;
}

static bool is_vast(const Contrast *contrast, Direction direction)
{
    return direction * contrast->estimate > log(PROVEN_RATIO) && has_wide_gap(contrast, direction);
}

static double p_value(const Contrast *contrast, Direction direction)
{
    return direction == SLOWER ? result_of(contrast)->p_slower : result_of(contrast)->p_faster;
}

static bool is_proven(const GArray *all, size_t index, Direction direction, double cutoff)
{
    const Contrast *contrast = contrast_at(all, index);
    if (fewer_launches(contrast) == 1)
        return holds_in_stretch(all, index, direction, clears_proof_bar) ||
               is_vast(contrast, direction);
    return p_value(contrast, direction) <= cutoff &&
           (fewer_launches(contrast) > 2 ||
            (contrast->error < QUIET_ERROR
                 ? has_wide_gap(contrast, direction)
                 : holds_in_stretch(all, index, direction, has_wide_gap)));
}

/* In a suite of unrelated cases, some flip between two speeds and have no neighbours to show it. So
 * a few lone cases prove nothing, unless they moved further than any case does by itself. Under
 * three launches show too little of that, so both bars are doubled. */
static void doubt_lone_cases(const GArray *all, Direction direction, Proof *proofs)
{
    size_t lone = 0;
    size_t proven = 0;
    double widest = 0;
    for (guint i = 0; i < all->len; i++) {
        const Contrast *each = contrast_at(all, i);
        lone += stretch_of(each) < STRETCH;
        proven += proofs[i] == PROVEN;
        for (int side = 0; side < 2; side++)
            widest =
                fmax(widest, log(each->sides[side]->slowest_us / each->sides[side]->fastest_us));
    }
    for (guint i = 0; lone >= LEAST_CASES_IN_A_SUITE && i < all->len; i++) {
        const Contrast *each = contrast_at(all, i);
        size_t launches = fewer_launches(each);
        size_t times = launches < LAUNCHES_FOR_A_FIRM_VERDICT ? 2 : 1;
        if (proofs[i] != PROVEN || stretch_of(each) == STRETCH ||
            proven >= times * LONE_CASES_FOR_PROOF)
            continue;
        bool stands = is_vast(each, direction) ||
                      (launches > 1 && direction * each->estimate > (double)times * widest) ||
                      (launches >= LAUNCHES_AGAINST_FLIPS && has_wide_gap(each, direction));
        proofs[i] = stands ? PROVEN : DOUBTED;
    }
}

static Proof *find_proofs(const GArray *all, Direction direction)
{
    g_autofree double *p_values = g_new(double, all->len);
    for (guint i = 0; i < all->len; i++)
        p_values[i] = p_value(contrast_at(all, i), direction);
    double cutoff = discovery_cutoff(p_values, all->len, SIGNIFICANCE);
    Proof *proofs = g_new(Proof, all->len);
    for (guint i = 0; i < all->len; i++)
        proofs[i] = is_proven(all, i, direction, cutoff) ? PROVEN : UNPROVEN;
    doubt_lone_cases(all, direction, proofs);
    return proofs;
}

/* Beyond the margin. Launches that lie close across the sides cast doubt on their means. */
static double excess_of(const Contrast *contrast)
{
    double gap = log(contrast->sides[1]->fastest_us / contrast->sides[0]->slowest_us);
    return fmin(contrast->estimate, 2 * gap) - result_of(contrast)->margin;
}

static bool clears_stretch_bar(const Contrast *contrast, Direction direction G_GNUC_UNUSED)
{
    return excess_of(contrast) > fmin(SERIOUS_EXCESS, height_of(stretch_bar, contrast));
}

static bool is_serious(const GArray *all, size_t index)
{
    const Contrast *contrast = contrast_at(all, index);
    double height = fmin(height_of(lone_bar, contrast), SERIOUS_LONE_EXCESS);
    /* Scattered changes pass for noise among neighbours, but not in a case's own rounds. */
    LogRange before = side_log_range(contrast->sides[0]);
    LogRange after = side_log_range(contrast->sides[1]);
    double both = before.high - before.low + after.high - after.low;
    if (before.low < before.high && before.high < after.low && after.low < after.high)
        height =
            fmin(height, hypot(rounds_bar.floor, rounds_bar.errors * fmin(contrast->error, both)));
    return excess_of(contrast) > height ||
           contrast->estimate - result_of(contrast)->margin > GRAVE_EXCESS ||
           holds_in_stretch(all, index, SLOWER, clears_stretch_bar);
}

static bool is_split(const CaseResult *result)
{
    return result->baseline.is_split || result->candidate.is_split;
}

/* Launches that disagree as a whole could be either way right. */
static bool is_slower_at_worst(const CaseResult *result)
{
    const CaseSide *before = &result->baseline;
    const CaseSide *after = &result->candidate;
    return is_split(result) && log((after->is_split ? after->slowest_us : after->time_us) /
                                   (before->is_split ? before->fastest_us : before->time_us)) >
                                   result->margin + SPLIT_EXCESS;
}

static double partial_stray_us(const Contrast *contrast)
{
    return PARTIAL_STRAY_RATIO *
           fmax(contrast->sides[0]->slowest_us, contrast->sides[1]->fastest_us);
}

static bool has_partial_stray(const Contrast *contrast, Direction direction G_GNUC_UNUSED)
{
    return contrast->sides[1]->slowest_us > partial_stray_us(contrast);
}

/* A stray is a launch of the candidate that is far slower than its others and than the baseline:
 * as a whole, or in a stretch of sizes. Gives whether they are too many to be rare. */
static bool find_strays(const GArray *all, size_t index)
{
    const Contrast *contrast = contrast_at(all, index);
    CaseResult *result = result_of(contrast);
    bool is_partial =
        stretch_of(contrast) == STRETCH && holds_in_stretch(all, index, SLOWER, has_partial_stray);
    size_t launches = 0;
    size_t strays = 0;
    each_launch(launch, &result->candidate) {
        launches += launch_is_used(launch) || launch->left_out == LEFT_OUT_SLOW;
        if (launch->left_out == LEFT_OUT_SLOW
                ? log(launch->time_us / result->baseline.time_us) > result->margin + SPLIT_EXCESS
                : is_partial && launch_is_used(launch) &&
                      launch->time_us > partial_stray_us(contrast)) {
            strays++;
            result->stray =
                result->stray && result->stray->time_us > launch->time_us ? result->stray : launch;
        }
    }
    return strays * LAUNCHES_FOR_A_RARE_STRAY > launches;
}

static double rounding_of(const CaseSide *side)
{
    return metric_rounding_us(&side->launches[0].run_case->key, side->time_us) / side->time_us;
}

static void test_case(const Contrast *contrast, double threshold, size_t cases)
{
    CaseResult *result = result_of(contrast);
    RatioInterval interval = contrast_interval(contrast);
    double error = result->log_error = contrast->error;
    result->freedom = contrast->freedom;
    result->error_is_assumed = contrast->is_assumed;
    result->ratio = contrast->is_by_host ? interval.ratio : result->ratio;
    result->ratio_low = interval.low;
    result->ratio_high = interval.high;
    result->margin =
        log1p(threshold) + rounding_of(&result->baseline) + rounding_of(&result->candidate);
    result->p_slower = student_tail((contrast->estimate - result->margin) / error, result->freedom);
    result->p_faster =
        student_tail((-contrast->estimate - result->margin) / error, result->freedom);
    result->detectable =
        exp(result->margin +
            (result->provisional
                 ? proof_height(contrast, cases)
                 : student_critical(SIGNIFICANCE / (double)cases, result->freedom) * error));
}

static void settle_open_case(CaseResult *result)
{
    if (result->rerun == RERUN_SLOWER || result->p_slower < SUSPECT_P)
        settle(result, VERDICT_SUSPECT, NULL);
    else if (is_split(result) || result->rerun == RERUN_STRAY)
        settle(result, VERDICT_INCONCLUSIVE, "the launches of a side disagree");
    else if (log(result->ratio_high) >= result->margin)
        settle(result, VERDICT_INCONCLUSIVE, "too noisy to say");
    else
        settle(result, VERDICT_NOT_SLOWER, NULL);
}

static void settle_by_tests(const GArray *all)
{
    g_autofree Proof *slower = find_proofs(all, SLOWER);
    g_autofree Proof *faster = find_proofs(all, FASTER);
    size_t split = 0;
    size_t slower_at_worst = 0;
    for (guint i = 0; i < all->len; i++) {
        split += is_split(result_of(contrast_at(all, i)));
        slower_at_worst += is_slower_at_worst(result_of(contrast_at(all, i)));
    }
    for (guint i = 0; i < all->len; i++) {
        CaseResult *result = result_of(contrast_at(all, i));
        if (slower[i] == PROVEN) {
            settle(result, VERDICT_REGRESSED, NULL);
            continue;
        }
        bool strays_often = find_strays(all, i);
        if (slower[i] == DOUBTED || is_serious(all, i))
            result->rerun = RERUN_SLOWER;
        else if (2 * slower_at_worst > split && is_slower_at_worst(result))
            result->rerun = RERUN_SPLIT;
        else if (strays_often)
            result->rerun = RERUN_STRAY;
        if (!result->rerun && faster[i] == PROVEN)
            settle(result, VERDICT_IMPROVED, NULL);
        else
            settle_open_case(result);
    }
}

/* The greatest upper bound is one for all cases together, since only the slowest can break it. */
static double proven_ratio(const Comparison *comparison)
{
    double greatest = NAN;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (result->verdict >= VERDICT_NEW)
            continue;
        if (!case_was_tested(result) || is_split(result) || result->stray)
            return NAN;
        greatest = fmax(greatest, result->ratio_high);
    }
    return greatest;
}

static void summarise(Comparison *comparison)
{
    g_autoptr(GArray) detectable = values_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (!result->rerun && result->verdict > VERDICT_MISSING &&
            side_find(&result->candidate, USE_AFTER_RERUN))
            result->rerun = RERUN_UNFINISHED;
        comparison->counts[result->verdict]++;
        comparison->reruns[result->rerun]++;
        comparison->provisional = comparison->provisional || result->provisional;
        if (case_was_tested(result))
            values_add(detectable, result->detectable);
    }
    comparison->detectable = values_median(detectable);
    comparison->proven = proven_ratio(comparison);
}

void decide_verdicts(Comparison *comparison)
{
    reduce_launches(comparison, QUESTION_COMPARISON);
    g_autoptr(GArray) all = contrasts_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (!settle_without_test(result))
            contrasts_add(all, &result->key, &result->baseline, &result->candidate, result);
    }
    contrasts_weigh(all);
    for (guint i = 0; i < all->len; i++)
        test_case(contrast_at(all, i), comparison->threshold, all->len);
    settle_by_tests(all);
    summarise(comparison);
    judge_sweep(comparison, all);
}

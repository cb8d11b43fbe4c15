#include "store/analysis/comparison/evidence.h"
#include "store/analysis/comparison/rule.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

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

/* Critical values of Student's t, which most cases share. */
typedef struct {
    double bound; /* for one case's interval */
    double alone; /* for being the only discovery of the sweep */
} Criticals;

typedef enum { SLOWER = 1, FASTER = -1 } Direction;

static bool side_has(const CaseSide *side, bool (*test)(const Launch *launch))
{
    for (size_t i = 0; i < side->count; i++)
        if (test(&side->launches[i]))
            return true;
    return false;
}

static bool succeeded(const Launch *launch)
{
    return launch_succeeded(launch->run_case);
}

static bool was_too_slow(const Launch *launch)
{
    return launch->left_out == LEFT_OUT_SLOW;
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
    if (!side_has(candidate, succeeded) && side_has(baseline, succeeded))
        return settle(result, VERDICT_MISSING, why_absent(candidate, "candidate"));
    if (!side_has(candidate, succeeded))
        return settle(result, VERDICT_SKIPPED,
                      candidate->count ? why_absent(candidate, "candidate")
                                       : why_absent(baseline, "baseline"));
    if (!side_has(baseline, succeeded))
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

static const Criticals *criticals_for(GHashTable *known, double freedom, size_t tests)
{
    gpointer key = GUINT_TO_POINTER((guint)freedom);
    Criticals *criticals = g_hash_table_lookup(known, key);
    if (!criticals) {
        criticals = g_new(Criticals, 1);
        criticals->bound = student_critical(SIGNIFICANCE, freedom);
        criticals->alone = student_critical(SIGNIFICANCE / (double)tests, freedom);
        g_hash_table_insert(known, key, criticals);
    }
    return criticals;
}

static size_t fewer_launches(const Evidence *evidence)
{
    return MIN(evidence->baseline.count, evidence->candidate.count);
}

static size_t stretch_of(const Evidence *evidence)
{
    return MIN(STRETCH, evidence->end - evidence->first);
}

static double height_of(Bar bar, const Evidence *evidence)
{
    return hypot(bar.floor, bar.errors * evidence->result->log_error);
}

/* Several launches on the other side show how far a whole launch strays, which halves the floor.
 * Past a hundred cases, chance has more tries. */
static double proof_height(const Evidence *evidence)
{
    Bar bar = proof_bars[stretch_of(evidence)];
    bar.floor /= evidence->baseline.count + evidence->candidate.count > 2 ? 2 : 1;
    bar.errors += fmax(log10((double)evidence->sweep_size / 100), 0);
    return height_of(bar, evidence);
}

/* How far the one side's fastest launch, or round if it has one launch, is behind the other's
 * slowest. */
static double gap_of(const Evidence *evidence, Direction direction)
{
    return direction == SLOWER ? evidence->candidate.low - evidence->baseline.high
                               : evidence->baseline.low - evidence->candidate.high;
}

/* Whether the case is one of a stretch of neighbouring sizes that all pass the test. */
static bool holds_in_stretch(const GArray *all, size_t index, Direction direction,
                             bool (*test)(const Evidence *evidence, Direction direction))
{
    const Evidence *evidence = evidence_at(all, index);
    size_t stretch = stretch_of(evidence);
    size_t in_a_row = 0;
    for (size_t i = MAX(index + 1, evidence->first + stretch) - stretch;
         in_a_row < stretch && i < MIN(index + stretch, evidence->end); i++)
        in_a_row = test(evidence_at(all, i), direction) ? in_a_row + 1 : 0;
    return in_a_row == stretch;
}

/* Interference delays some iterations, while a real change moves the fastest too. */
static bool clears_proof_bar(const Evidence *evidence, Direction direction)
{
    double fast = evidence->candidate.fast_iterations - evidence->baseline.fast_iterations;
    double shift = fmin(direction * evidence->estimate, isfinite(fast) ? direction * fast : NAN);
    return gap_of(evidence, direction) > 0 && shift - evidence->margin > proof_height(evidence);
}

static bool has_wide_gap(const Evidence *evidence, Direction direction)
{
    return gap_of(evidence, direction) > evidence->margin;
}

static bool is_proven(const GArray *all, size_t index, Direction direction, double cutoff)
{
    const Evidence *evidence = evidence_at(all, index);
    const CaseResult *result = evidence->result;
    if (fewer_launches(evidence) == 1)
        return holds_in_stretch(all, index, direction, clears_proof_bar) ||
               (has_wide_gap(evidence, direction) &&
                direction * evidence->estimate > log(PROVEN_RATIO));
    if ((direction == SLOWER ? result->p_slower : result->p_faster) > cutoff)
        return false;
    return fewer_launches(evidence) > 2 ||
           (result->log_error < QUIET_ERROR
                ? has_wide_gap(evidence, direction)
                : holds_in_stretch(all, index, direction, has_wide_gap));
}

/* Beyond the margin. Launches that lie close across the sides cast doubt on their means. */
static double excess_of(const Evidence *evidence)
{
    double gap = evidence->candidate.least - evidence->baseline.most;
    return fmin(evidence->estimate, 2 * gap) - evidence->margin;
}

static bool clears_stretch_bar(const Evidence *evidence, Direction direction G_GNUC_UNUSED)
{
    return excess_of(evidence) > fmin(SERIOUS_EXCESS, height_of(stretch_bar, evidence));
}

static bool is_serious(const GArray *all, size_t index)
{
    const Evidence *evidence = evidence_at(all, index);
    double height = fmin(height_of(lone_bar, evidence), SERIOUS_LONE_EXCESS);
    /* Scattered changes pass for noise among neighbours, but not in a case's own rounds. */
    double ranges[] = {evidence->baseline.high - evidence->baseline.low,
                       evidence->candidate.high - evidence->candidate.low};
    if (ranges[0] > 0 && ranges[1] > 0 && gap_of(evidence, SLOWER) > 0)
        height = fmin(height,
                      hypot(rounds_bar.floor, rounds_bar.errors * fmin(evidence->result->log_error,
                                                                       ranges[0] + ranges[1])));
    return excess_of(evidence) > height || evidence->estimate - evidence->margin > GRAVE_EXCESS ||
           holds_in_stretch(all, index, SLOWER, clears_stretch_bar);
}

/* Launches that disagree as a whole could be either way right. */
static bool is_slower_at_worst(const Evidence *evidence)
{
    const CaseResult *result = evidence->result;
    double before = result->baseline.is_split ? evidence->baseline.least : evidence->baseline.mean;
    double after =
        result->candidate.is_split ? evidence->candidate.slowest : evidence->candidate.mean;
    return (result->baseline.is_split || result->candidate.is_split) &&
           after - before - evidence->margin > SPLIT_EXCESS;
}

static void test_case(const Evidence *evidence, const Criticals *criticals)
{
    CaseResult *result = evidence->result;
    double error = result->log_error;
    result->ratio_low = exp(evidence->estimate - criticals->bound * error);
    result->ratio_high = exp(evidence->estimate + criticals->bound * error);
    result->p_slower =
        student_tail((evidence->estimate - evidence->margin) / error, result->freedom);
    result->p_faster =
        student_tail((-evidence->estimate - evidence->margin) / error, result->freedom);
    result->detectable = exp(evidence->margin + (result->provisional ? proof_height(evidence)
                                                                     : criticals->alone * error));
}

static double cutoff_of(const GArray *evidence, size_t p_offset)
{
    g_autofree double *p_values = g_new(double, evidence->len);
    for (guint i = 0; i < evidence->len; i++)
        p_values[i] = G_STRUCT_MEMBER(double, evidence_at(evidence, i)->result, p_offset);
    return discovery_cutoff(p_values, evidence->len, SIGNIFICANCE);
}

static void settle_open_case(const Evidence *evidence)
{
    CaseResult *result = evidence->result;
    if (result->rerun == RERUN_SLOWER || result->p_slower < SUSPECT_P)
        settle(result, VERDICT_SUSPECT, NULL);
    else if (result->candidate.is_split || result->baseline.is_split)
        settle(result, VERDICT_INCONCLUSIVE, "the launches of a side disagree");
    else if (log(result->ratio_high) >= evidence->margin)
        settle(result, VERDICT_INCONCLUSIVE, "too noisy to say");
    else if (side_has(&result->candidate, was_too_slow))
        settle(result, VERDICT_INCONCLUSIVE, "a launch of the candidate was left out");
    else
        settle(result, VERDICT_NOT_SLOWER, NULL);
}

static void settle_by_tests(const GArray *evidence)
{
    double slower_cutoff = cutoff_of(evidence, offsetof(CaseResult, p_slower));
    double faster_cutoff = cutoff_of(evidence, offsetof(CaseResult, p_faster));
    size_t split = 0;
    size_t slower_at_worst = 0;
    for (guint i = 0; i < evidence->len; i++) {
        const Evidence *each = evidence_at(evidence, i);
        split += each->result->baseline.is_split || each->result->candidate.is_split;
        slower_at_worst += is_slower_at_worst(each);
    }
    for (guint i = 0; i < evidence->len; i++) {
        CaseResult *result = evidence_at(evidence, i)->result;
        if (is_proven(evidence, i, SLOWER, slower_cutoff)) {
            settle(result, VERDICT_REGRESSED, NULL);
            continue;
        }
        if (is_serious(evidence, i))
            result->rerun = RERUN_SLOWER;
        else if (2 * slower_at_worst > split && is_slower_at_worst(evidence_at(evidence, i)))
            result->rerun = RERUN_SPLIT;
        if (!result->rerun && is_proven(evidence, i, FASTER, faster_cutoff))
            settle(result, VERDICT_IMPROVED, NULL);
        else
            settle_open_case(evidence_at(evidence, i));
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
        if (!case_was_tested(result) || result->baseline.is_split || result->candidate.is_split ||
            side_has(&result->candidate, was_too_slow))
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
    g_autoptr(GPtrArray) tested = g_ptr_array_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (!settle_without_test(result))
            g_ptr_array_add(tested, result);
    }
    g_autoptr(GArray) evidence = evidence_gather(tested, comparison->threshold);
    g_autoptr(GHashTable) criticals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < evidence->len; i++) {
        const Evidence *each = evidence_at(evidence, i);
        test_case(each, criticals_for(criticals, each->result->freedom, evidence->len));
    }
    settle_by_tests(evidence);
    summarise(comparison);
}

/* Reasons to distrust the comparison itself. */
#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches/launch.h"
#include "store/base/statistics.h"
#include "store/present/explain/explain.h"
#include "store/present/findings.h"
#include "store/workload/metrics.h"

#include <math.h>

#define MAX_RUNS_NAMED 3

static const Launch *first_used(const CaseSide *side)
{
    const Launch *launch = side->launches;
    while (!launch_is_used(launch))
        launch++;
    return launch;
}

static const char *rank_statistic_of(const Launch *launch)
{
    const Measurement *measurement = run_case_at(launch->run_case, 0);
    while (!measurement_is(measurement, STATUS_OK))
        measurement++;
    return measurement->rank_statistic;
}

static const char *method_of(const Launch *launch)
{
    const CaseKey *key = &launch->run_case->key;
    return key->method ? key->method : launch->run->origin;
}

static bool is_known(const char *rank_statistic)
{
    return rank_statistic && !g_str_equal(rank_statistic, "unknown");
}

static void doubt_unknown_parts(Comparison *comparison)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        if (comparison->trusted & 1U << i)
            g_ptr_array_add(names, (gpointer)key_parts[i].name);
    g_autofree char *list = text_list(names, KEY_PART_COUNT);
    if (comparison->by_share)
        findings_add(comparison->findings, FINDING_WARNING, BY_SHARE);
    if (names->len)
        findings_add(comparison->findings, FINDING_WARNING,
                     "One side does not say its %s, so each such case was matched with the only "
                     "one that fits.",
                     list);
}

static void doubt_methods(Comparison *comparison)
{
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (isnan(result->ratio))
            continue;
        const Launch *baseline = first_used(&result->baseline);
        const Launch *candidate = first_used(&result->candidate);
        const CaseKey *keys[] = {&baseline->run_case->key, &candidate->run_case->key};
        if (keys[0]->impl != keys[1]->impl &&
            metric_halves_an_exchange(keys[0]) != metric_halves_an_exchange(keys[1])) {
            findings_add(
                comparison->findings, FINDING_WARNING,
                "A bidirectional bandwidth test (bibw) gives the time of one message of two that "
                "cross, so it looks twice as fast as an equal exchange.");
            return;
        }
        if (method_of(baseline) != method_of(candidate) &&
            (keys[0]->method != keys[1]->method || keys[0]->impl != keys[1]->impl)) {
            findings_add(comparison->findings, FINDING_WARNING,
                         "The sides were timed by different methods (%s against %s). The method "
                         "alone can change a time by half or more.",
                         method_of(baseline), method_of(candidate));
            return;
        }
        const char *before = rank_statistic_of(baseline);
        const char *after = rank_statistic_of(candidate);
        if (is_known(before) && is_known(after) && !g_str_equal(before, after)) {
            findings_add(comparison->findings, FINDING_WARNING,
                         "The sides combine their ranks' times by different methods (%s against "
                         "%s), which alone changes a time.",
                         before, after);
            return;
        }
    }
}

static void doubt_matching(Comparison *comparison)
{
    size_t matched = 0;
    size_t compared = 0;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (result->verdict == VERDICT_FAILED && case_is_whole_job(&result->key))
            return;
        matched += result->baseline.count && result->candidate.count;
        compared += case_was_tested(result);
    }
    g_autofree char *cause = describe_mismatch(comparison);
    if (cause)
        findings_add(comparison->findings, FINDING_WARNING,
                     "Only %zu of %u cases %s on both sides. Of the rest, %s.", matched,
                     comparison->cases->len, matched == 1 ? "is" : "are", cause);
    else if (compared > 0 && 2 * compared <= comparison->cases->len)
        findings_add(comparison->findings, FINDING_WARNING,
                     "Only %zu of %u cases %s compared for speed.", compared,
                     comparison->cases->len, compared == 1 ? "was" : "were");
}

static void doubt_launches(Comparison *comparison, size_t side_offset, const char *side_name)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_autoptr(GArray) left_out = values_new();
    g_autoptr(GArray) spans = values_new();
    bool was_outvoted = false;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseSide *side = G_STRUCT_MEMBER_P(comparison_case(comparison, i), side_offset);
        for (const Launch *each = side->launches; each < side->launches + side->count; each++)
            if (each->left_out == LEFT_OUT_SLOW && side->time_us > 0) {
                g_ptr_array_add(runs, (gpointer)run_title(each->run));
                values_add(left_out, each->time_us / side->time_us);
                was_outvoted = was_outvoted || side->used > 1;
            }
        if (side->used == 2 || (side->is_split && side->used > 2))
            values_add(spans, side->slowest_us / side->fastest_us);
    }

    texts_sort_unique(runs);
    g_autofree char *list = text_list(runs, MAX_RUNS_NAMED);
    if (runs->len == 1)
        findings_add(comparison->findings, FINDING_WARNING,
                     "Launch %s of the %s was left out: it took %.2f times as long as the %s.",
                     list, side_name, values_median(left_out),
                     was_outvoted ? "others" : "other. A third would show which one to believe");
    else if (runs->len)
        findings_add(comparison->findings, FINDING_WARNING,
                     "Launches %s of the %s were left out: they ran far slower than the others.",
                     list, side_name);

    double span = values_median(spans);
    if (span > SLOW_LAUNCH_RATIO)
        findings_add(comparison->findings, FINDING_WARNING,
                     "The %s's slowest launch took %.2f times as long as its fastest, which can "
                     "hide a change. More launches would show which to believe.",
                     side_name, span);
}

static void doubt_odd_launch(Comparison *comparison)
{
    OddLaunch odd = find_odd_launch(comparison);
    g_autofree char *own = ratio_format(odd.ratio);
    g_autofree char *without = ratio_format(odd.without);
    if (odd.run)
        findings_add(comparison->findings, FINDING_WARNING,
                     "Launch %s of the %s stands apart, at %s against the others of its side, and "
                     "leaves %zu case%s open. Without it the candidate would be at %s.",
                     run_title(odd.run), odd.in_baseline ? "baseline" : "candidate", own, odd.cases,
                     text_plural((int64_t)odd.cases), without);
}

static bool was_cut_short(const Run *run)
{
    for (guint i = 0; g_str_equal(run->state, RUN_IMPORTED) && i < run->cases->len; i++) {
        const RunCase *run_case = run->cases->pdata[i];
        for (guint j = 0; j < run_case->measurements->len; j++)
            if (measurement_is_cut_short(run_case_at(run_case, j)))
                return true;
    }
    return g_str_equal(run->state, RUN_OPEN) || g_str_equal(run->state, RUN_STOPPED);
}

static void doubt_wholeness(Comparison *comparison, const Side *side, const char *side_name)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    for (guint i = 0; i < side->runs->len; i++)
        if (was_cut_short(side->runs->pdata[i]))
            g_ptr_array_add(runs, (gpointer)run_title(side->runs->pdata[i]));
    g_autofree char *list = text_list(runs, MAX_RUNS_NAMED);
    if (runs->len)
        findings_add(comparison->findings, FINDING_WARNING,
                     "The %s's run%s %s %s cut short: stopped, killed or still going.", side_name,
                     text_plural(runs->len), list, runs->len == 1 ? "was" : "were");
    if (side->shared_runs)
        findings_add(comparison->findings, FINDING_WARNING,
                     "Both inputs hold %u of the launches, which count%s only in the %s.",
                     side->shared_runs, side->shared_runs == 1 ? "s" : "", side_name);
    findings_add_skipped(comparison->findings, side->input);
}

static void doubt_order(Comparison *comparison)
{
    const GPtrArray *old = comparison->baseline.runs;
    const GPtrArray *new = comparison->candidate.runs;
    if (old->len && new->len && ((const Run *)new->pdata[0])->started != NO_VALUE &&
        ((const Run *)new->pdata[new->len - 1])->started < ((const Run *)old->pdata[0])->started)
        findings_add(comparison->findings, FINDING_WARNING,
                     "Every launch of the candidate is older than the baseline. If the sides are "
                     "swapped, so are slower and faster.");
}

static char *list_part(const Comparison *comparison, const KeyPart *part, size_t side_offset)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseSide *side = G_STRUCT_MEMBER_P(comparison_case(comparison, i), side_offset);
        for (size_t j = 0; j < side->count; j++) {
            g_autofree char *value = key_part_format(part, &side->launches[j].run_case->key);
            g_ptr_array_add(values, (gpointer)intern(value ? value : "unknown"));
        }
    }
    texts_sort_unique(values);
    return text_list(values, MAX_RUNS_NAMED);
}

static void doubt_ignored(Comparison *comparison, const char *key)
{
    const KeyPart *part = key_part_find(key);
    if (!part)
        return;
    g_autofree char *before = list_part(comparison, part, offsetof(CaseResult, baseline));
    g_autofree char *after = list_part(comparison, part, offsetof(CaseResult, candidate));
    if (*before && *after)
        findings_add(comparison->findings, FINDING_WARNING,
                     "--ignore %s: it was %s in the baseline, and %s in the candidate.", key,
                     before, after);
}

void explain_doubts(Comparison *comparison, const Rules *rules)
{
    doubt_wholeness(comparison, &comparison->candidate, "candidate");
    doubt_wholeness(comparison, &comparison->baseline, "baseline");
    doubt_matching(comparison);
    for (guint i = 0; i < rules->ignored->len; i++)
        if (rules->ignored->pdata[i] != rules->by)
            doubt_ignored(comparison, rules->ignored->pdata[i]);
    if (!rules->by)
        doubt_order(comparison);
    doubt_unknown_parts(comparison);
    doubt_methods(comparison);
    doubt_odd_launch(comparison);
    doubt_launches(comparison, offsetof(CaseResult, baseline), "baseline");
    doubt_launches(comparison, offsetof(CaseResult, candidate), "candidate");
}

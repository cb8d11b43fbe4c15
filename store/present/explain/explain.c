#include "store/present/explain/explain.h"

#include "store/present/digest.h"
#include "store/present/findings.h"

#include <math.h>

/* " (+12.0% to 2.41x)", over the cases of one verdict; of the suspect, the serious if any are. */
static void append_range(GString *text, const Comparison *comparison, Verdict verdict)
{
    double least = NAN;
    double most = NAN;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        bool is_minor = verdict == VERDICT_SUSPECT && comparison->reruns[RERUN_SLOWER] &&
                        result->rerun != RERUN_SLOWER;
        if (result->verdict == verdict && !is_minor) {
            least = fmin(least, result->ratio);
            most = fmax(most, result->ratio);
        }
    }
    g_autofree char *from = ratio_format(verdict == VERDICT_IMPROVED ? most : least);
    g_autofree char *to = ratio_format(verdict == VERDICT_IMPROVED ? least : most);
    if (g_str_equal(from, to))
        g_string_append_printf(text, " (%s)", to);
    else
        g_string_append_printf(text, " (%s to %s)", from, to);
}

static const char *verb_be(size_t count)
{
    return count == 1 ? "is" : "are";
}

static void append_faults(GString *text, const Comparison *comparison)
{
    const size_t *counts = comparison->counts;
    Verdict worst = comparison_verdict(comparison);
    for (Verdict verdict = worst; verdict <= VERDICT_MISSING; verdict++) {
        if (counts[verdict] == 0)
            continue;
        bool is_last = verdict == VERDICT_MISSING || counts[VERDICT_MISSING] == 0;
        if (verdict == worst)
            append_share(text, counts[verdict], comparison->cases->len);
        else
            g_string_append_printf(text, "%s%zu", is_last ? " and " : ", ", counts[verdict]);
        if (verdict == VERDICT_MISSING)
            g_string_append_printf(text, " %s missing from the candidate",
                                   verb_be(counts[verdict]));
        else
            g_string_append_printf(text, " %s", verdict_names[verdict]);
        if (verdict == VERDICT_REGRESSED)
            append_range(text, comparison, verdict);
    }
}

static size_t count_tested(const Comparison *comparison)
{
    size_t tested = 0;
    for (guint i = 0; i < comparison->cases->len; i++)
        tested += case_was_tested(comparison_case(comparison, i));
    return tested;
}

static void append_untested(GString *text, const Comparison *comparison)
{
    const CaseResult *first = comparison_case(comparison, 0);
    while (first->verdict != comparison_verdict(comparison))
        first++;
    g_string_append_printf(text, "no verdict on speed: %s",
                           first->verdict == VERDICT_INCONCLUSIVE ? first->reason
                                                                  : "no case ran on both sides");
}

static void append_no_fault(GString *text, const Comparison *comparison)
{
    Verdict verdict = comparison_verdict(comparison);
    size_t count = comparison->counts[verdict];
    size_t total = comparison->cases->len;
    bool is_bounded = verdict <= VERDICT_INCONCLUSIVE && !isnan(comparison->proven);
    if (is_bounded)
        g_string_append_printf(text, "no case is more than %.1f%% slower; ",
                               ceil(1000 * (comparison->proven - 1)) / 10);
    if (verdict == VERDICT_INCONCLUSIVE && is_bounded) {
        append_share(text, count, total);
        g_string_append_printf(text, " %s too noisy to hold to %g%%", verb_be(count),
                               100 * comparison->threshold);
    } else if (verdict == VERDICT_SUSPECT) {
        g_string_append(text, "no regression is proven, but ");
        append_share(text, count, total);
        g_string_append(text, count == 1 ? " looks slower" : " look slower");
        append_range(text, comparison, verdict);
    } else if (verdict == VERDICT_INCONCLUSIVE) {
        g_string_append(text, "no regression was found, but ");
        append_share(text, count, total);
        g_string_append(text, " could hide one");
    } else if (verdict == VERDICT_IMPROVED) {
        g_string_append(text, "no regression, and ");
        append_share(text, count, total);
        g_string_append(text, " improved");
        append_range(text, comparison, verdict);
    } else {
        g_string_append(text, "no regression: ");
        append_share(text, count, total);
        g_string_append_printf(text, " %s at most %g%% slower", verb_be(count),
                               100 * comparison->threshold);
    }
}

static void append_rerun(GString *text, const Comparison *comparison)
{
    const size_t *reruns = comparison->reruns;
    size_t total = comparison->cases->len;
    if (reruns[RERUN_DISTURBED]) {
        g_string_append(text, "other processes disturbed ");
        append_share(text, reruns[RERUN_DISTURBED], total);
        g_string_append(text, ", so those times prove nothing");
    } else if (reruns[RERUN_SLOWER]) {
        g_string_append(text, "no regression is proven, but ");
        append_share(text, reruns[RERUN_SLOWER], total);
        g_string_append_printf(text, " look%s seriously slower",
                               reruns[RERUN_SLOWER] == 1 ? "s" : "");
        append_range(text, comparison, VERDICT_SUSPECT);
    } else if (reruns[RERUN_SPLIT]) {
        g_string_append(text, "the launches of a side disagree, and by some of them ");
        append_share(text, reruns[RERUN_SPLIT], total);
        g_string_append_printf(text, " %s slower", verb_be(reruns[RERUN_SPLIT]));
    } else if (reruns[RERUN_UNFINISHED]) {
        g_string_append(text, "a launch of the candidate ended before it had finished ");
        append_share(text, reruns[RERUN_UNFINISHED], total);
    } else {
        g_autofree char *lost = lost_describe(comparison_lost(comparison));
        g_string_append(text, lost);
    }
}

static char *headline_of(const Comparison *comparison)
{
    GString *text = g_string_new(NULL);
    if (comparison->cases->len == 0)
        g_string_append(text, "there is no case");
    else if (comparison_verdict(comparison) <= VERDICT_MISSING)
        append_faults(text, comparison);
    else if (comparison_needs_rerun(comparison))
        append_rerun(text, comparison);
    else if (count_tested(comparison) == 0)
        append_untested(text, comparison);
    else
        append_no_fault(text, comparison);
    if (comparison->unstable_count)
        g_string_append_printf(text, "; %zu became unstable", comparison->unstable_count);
    text->str[0] = g_ascii_toupper(text->str[0]);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

void explain_comparison(Comparison *comparison, const Rules *rules)
{
    comparison->findings = findings_new();
    explain_conditions(comparison);
    explain_doubts(comparison, rules);
    explain_patterns(comparison);
    explain_components(comparison);
    explain_settings(comparison, rules);
    explain_trust(comparison);
    comparison->headline = headline_of(comparison);
}

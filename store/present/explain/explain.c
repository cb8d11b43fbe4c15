#include "store/present/explain/explain.h"

#include "store/present/digest.h"
#include "store/present/explain/workload.h"
#include "store/present/findings.h"

#include <math.h>

#define MAX_NAME_LENGTH 80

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

/* "the whole sweep is at +5.1% (+4.0% to +6.2%)". */
static void append_part(GString *text, const char *name, RatioInterval change)
{
    g_autofree char *figure = change_describe_interval(change);
    g_string_append_printf(text, "%s %s at %s", name ? name : "the sweep as a whole",
                           name ? "are" : "is", figure);
}

static void append_slow_hosts(GString *text, const Comparison *comparison)
{
    const GArray *hosts = comparison->slow_hosts;
    const SlowHost *worst = &g_array_index(hosts, SlowHost, 0);
    g_autofree char *name = text_clip(worst->hosts, MAX_NAME_LENGTH);
    g_string_append_printf(text, "on %s, %s take%s %.2f times as long as before", name,
                           worst->part ? worst->part : "the sweep", worst->part ? "" : "s",
                           worst->ratio);
    if (hosts->len > 1)
        g_string_append_printf(text, ", and %u more of the %u %s slowed", hosts->len - 1,
                               comparison->paired_hosts,
                               slow_host_is_set(worst) ? "sets of hosts" : "hosts");
}

static double stray_ratio(const CaseResult *result)
{
    return result->stray->time_us / result->candidate.fastest_us;
}

/* The case in which a launch of the candidate strays furthest; or NULL. */
static const CaseResult *find_stray(const Comparison *comparison)
{
    const CaseResult *worst = NULL;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (result->stray && (!worst || stray_ratio(result) > stray_ratio(worst)))
            worst = result;
    }
    return worst;
}

static void append_stray(GString *text, const CaseResult *result)
{
    const Launch *stray = result->stray;
    g_autofree char *hosts = stray->hosts ? text_clip(stray->hosts, MAX_NAME_LENGTH) : NULL;
    g_string_append_printf(
        text,
        "one of the candidate's %zu launches (%s%s%s) took up to %.1f times as long as the fastest",
        result->candidate.count, run_title(stray->run), hosts ? ", on " : "", hosts ? hosts : "",
        stray_ratio(result));
}

static void append_faults(GString *text, const Comparison *comparison)
{
    const size_t *counts = comparison->counts;
    Verdict worst = VERDICT_FAILED;
    while (counts[worst] == 0)
        worst++;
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

static void append_untested(GString *text, const Comparison *comparison)
{
    const CaseResult *first = comparison_case(comparison, 0);
    while (first->verdict != comparison_verdict(comparison))
        first++;
    g_string_append_printf(text, "no verdict on speed: %s",
                           first->verdict == VERDICT_INCONCLUSIVE ? first->reason
                                                                  : "no case ran on both sides");
}

static void append_pass(GString *text, const Comparison *comparison)
{
    const size_t *counts = comparison->counts;
    double percent = 100 * comparison->threshold;
    size_t total = comparison->cases->len;
    g_string_append(text, "no regression: ");
    if (counts[VERDICT_INCONCLUSIVE]) {
        g_string_append_printf(
            text,
            "the sweep and each broad part of it are at most %g%% slower, and no "
            "case could hide a slowdown of %g%%",
            percent, fmax(percent, 100 * MOST_HIDDEN));
    } else {
        size_t count = counts[VERDICT_NOT_SLOWER] + counts[VERDICT_IMPROVED];
        append_share(text, count, total);
        g_string_append_printf(text, " %s at most %g%% slower", verb_be(count), percent);
    }
    if (counts[VERDICT_IMPROVED]) {
        g_string_append(text, "; ");
        append_share(text, counts[VERDICT_IMPROVED], total);
        g_string_append(text, " improved");
        append_range(text, comparison, VERDICT_IMPROVED);
    }
}

static void append_doubt(GString *text, const Comparison *comparison)
{
    Verdict verdict = comparison_verdict(comparison);
    size_t count = comparison->counts[verdict];
    size_t total = comparison->cases->len;
    if (!isnan(comparison->proven))
        g_string_append_printf(text, "no case is more than %.1f%% slower; ",
                               fmax(ceil(1000 * (comparison->proven - 1)) / 10, 0));
    if (verdict == VERDICT_SUSPECT) {
        g_string_append(text, "no regression is proven, but ");
        append_share(text, count, total);
        g_string_append(text, count == 1 ? " looks slower" : " look slower");
        append_range(text, comparison, verdict);
    } else if (verdict != VERDICT_INCONCLUSIVE) {
        append_part(text, comparison->worst_part.name, comparison->worst_part.change);
    } else if (!isnan(comparison->proven)) {
        append_share(text, count, total);
        g_string_append_printf(text, " %s too noisy to hold to %g%%", verb_be(count),
                               100 * comparison->threshold);
    } else {
        g_string_append(text, "no regression was found, but ");
        append_share(text, count, total);
        g_string_append(text, " could hide one");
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
    } else if (comparison->slow_hosts->len) {
        append_slow_hosts(text, comparison);
    } else if (comparison->together == VERDICT_SUSPECT &&
               comparison->worst_part.verdict == VERDICT_SUSPECT) {
        g_string_append(text, "no regression is proven, but ");
        append_part(text, comparison->worst_part.name, comparison->worst_part.change);
    } else if (comparison->together == VERDICT_SUSPECT) {
        append_doubt(text, comparison);
    } else if (reruns[RERUN_STRAY]) {
        append_stray(text, find_stray(comparison));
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

static void append_verdict(GString *text, const Comparison *comparison)
{
    const size_t *counts = comparison->counts;
    if (comparison->cases->len == 0)
        g_string_append(text, "there is no case");
    else if (counts[VERDICT_FAILED] || counts[VERDICT_REGRESSED] || counts[VERDICT_MISSING])
        append_faults(text, comparison);
    else if (comparison->together == VERDICT_REGRESSED)
        append_part(g_string_append(text, "many cases regressed a little: "),
                    comparison->worst_part.name, comparison->worst_part.change);
    else if (comparison_verdict(comparison) == VERDICT_REGRESSED)
        append_slow_hosts(text, comparison);
    else if (comparison_needs_rerun(comparison))
        append_rerun(text, comparison);
    else if (isnan(comparison->overall.ratio))
        append_untested(text, comparison);
    else
        (comparison->is_cleared ? append_pass : append_doubt)(text, comparison);
}

static char *headline_of(const Comparison *comparison)
{
    GString *text = g_string_new(NULL);
    append_verdict(text, comparison);
    const CaseResult *stray = find_stray(comparison);
    if (stray && !comparison_needs_rerun(comparison) &&
        comparison_verdict(comparison) > VERDICT_MISSING)
        append_stray(g_string_append(text, "; but "), stray);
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
    if (comparison->price)
        explain_workload(comparison);
    else
        comparison->headline = headline_of(comparison);
}

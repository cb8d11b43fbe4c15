/* How much evidence there was, what it could have shown, and how much more is needed. */
#include "store/analysis/comparison/rule.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"
#include "store/present/explain/checks.h"
#include "store/present/explain/explain.h"
#include "store/present/findings.h"

#include <math.h>

#define MAX_LAUNCHES_ADVISED 30
#define BORROWED_FREEDOM 4

/* Over the tested cases. */
typedef struct {
    size_t cases;
    size_t least[2]; /* launches of the baseline and of the candidate */
    size_t most[2];
    size_t provisional;
    size_t by_means;
    const CaseResult *typical; /* the one whose `detectable` is nearest the comparison's */
} Census;

static Census census_of(const Comparison *comparison)
{
    Census census = {.least = {SIZE_MAX, SIZE_MAX}};
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (!case_was_tested(result))
            continue;
        const size_t used[] = {result->baseline.used, result->candidate.used};
        for (size_t side = 0; side < G_N_ELEMENTS(used); side++) {
            census.least[side] = MIN(census.least[side], used[side]);
            census.most[side] = MAX(census.most[side], used[side]);
        }
        census.cases++;
        census.provisional += result->provisional;
        census.by_means += result->uses_means;
        if (!census.typical || fabs(result->detectable - comparison->detectable) <
                                   fabs(census.typical->detectable - comparison->detectable))
            census.typical = result;
    }
    return census;
}

static char *describe_count(const Census *census, size_t side)
{
    g_autofree char *most = count_format(census->most[side], "launch");
    return census->least[side] == census->most[side]
               ? g_steal_pointer(&most)
               : g_strdup_printf("%zu to %s", census->least[side], most);
}

static void describe_launches(Comparison *comparison, const Census *census)
{
    g_autofree char *baseline = describe_count(census, 0);
    g_autofree char *candidate = describe_count(census, 1);
    g_autoptr(GString) text = g_string_new(NULL);
    if (g_str_equal(baseline, candidate))
        g_string_printf(text, "Each case has %s a side", baseline);
    else
        g_string_printf(text, "Each case has %s in the baseline and %s in the candidate", baseline,
                        candidate);
    if (census->provisional)
        g_string_append_printf(text, ", so %s provisional: one launch can be slow as a whole",
                               census->provisional == census->cases ? "every verdict is"
                                                                    : "some verdicts are");
    g_string_append_c(text, '.');
    if (census->by_means)
        g_string_append_printf(text, " %s are means on both sides, since an input has no medians.",
                               census->by_means == census->cases ? "Times" : "Some times");
    findings_add(comparison->findings, FINDING_TRUST, "%s", text->str);
}

static void describe_sensitivity(Comparison *comparison, const Census *census)
{
    const CaseResult *typical = census->typical;
    double together = (1 + comparison->threshold) *
                      exp(student_critical(SIGNIFICANCE, typical->freedom) * typical->log_error);
    g_autofree char *alone_text = percent_format(comparison->detectable - 1);
    g_autofree char *together_text = percent_format(together - 1);
    if (typical->provisional)
        findings_add(
            comparison->findings, FINDING_TRUST,
            "The smallest detectable slowdown is about %s, in neighbouring sizes that move "
            "together.",
            alone_text);
    else if (g_str_equal(alone_text, together_text))
        findings_add(comparison->findings, FINDING_TRUST,
                     "The smallest detectable slowdown is about %s.", alone_text);
    else
        findings_add(comparison->findings, FINDING_TRUST,
                     "The smallest detectable slowdown is about %s in one case alone, or %s if all "
                     "cases slow down together.",
                     alone_text, together_text);
}

/* The launches a side with which the case would be settled, if its ratio and noise stayed as they
 * are. `criticals` is indexed by that number. One beyond the most advised means never. */
static size_t launches_needed(const CaseResult *result, double threshold, const double *criticals)
{
    double baseline = (double)result->baseline.used;
    double candidate = (double)result->candidate.used;
    double variance = result->log_error * result->log_error / (1 / baseline + 1 / candidate);
    /* An inconclusive case is likelier unchanged than as slow as it happened to measure. */
    double margin = log1p(threshold);
    double distance = result->verdict == VERDICT_SUSPECT
                          ? log(result->ratio) - margin
                          : margin - CLAMP(log(result->ratio), 0, margin) / 2;
    size_t launches = MIN(result->baseline.used, result->candidate.used) + 1;
    for (launches = MAX(launches, LAUNCHES_FOR_A_FIRM_VERDICT); launches <= MAX_LAUNCHES_ADVISED;
         launches++) {
        double share = 1 / fmax(baseline, (double)launches) + 1 / fmax(candidate, (double)launches);
        if (distance >= criticals[launches] * sqrt(variance * share))
            return launches;
    }
    return MAX_LAUNCHES_ADVISED + 1;
}

/* The median over the verdict's tested cases; 0 if it has none. */
static size_t launches_to_settle(const Comparison *comparison, const Census *census,
                                 Verdict verdict)
{
    if (comparison->counts[verdict] == 0)
        return 0;
    size_t discoveries =
        comparison->counts[VERDICT_REGRESSED] + comparison->counts[VERDICT_SUSPECT];
    double tail = verdict == VERDICT_SUSPECT
                      ? SIGNIFICANCE * (double)discoveries / (double)census->cases
                      : SIGNIFICANCE;
    double criticals[MAX_LAUNCHES_ADVISED + 1] = {0};
    for (size_t n = LAUNCHES_FOR_A_FIRM_VERDICT; n <= MAX_LAUNCHES_ADVISED; n++)
        criticals[n] = student_critical(tail, (double)(2 * n - 2 + BORROWED_FREEDOM));

    g_autoptr(GArray) needed = values_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (result->verdict == verdict && case_was_tested(result))
            values_add(needed, (double)launches_needed(result, comparison->threshold, criticals));
    }
    return needed->len ? (size_t)ceil(values_median(needed)) : 0;
}

/* "4 more launches a side", or where the sides differ, "2 more launches of the candidate". */
static char *describe_shortfall(const Census *census, size_t launches)
{
    size_t baseline = launches - MIN(launches, census->least[0]);
    size_t candidate = launches - MIN(launches, census->least[1]);
    size_t first = baseline ? baseline : candidate;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%zu more launch%s %s", first, first == 1 ? "" : "es",
                    baseline == candidate ? "a side"
                    : baseline            ? "of the baseline"
                                          : "of the candidate");
    if (baseline && candidate && baseline != candidate)
        g_string_append_printf(text, " and %zu of the candidate", candidate);
    return g_string_free(text, FALSE);
}

static const char *how_to_add_launches(const Comparison *comparison)
{
    const Run *run = comparison->candidate.runs->pdata[0];
    return run_label(run, LABEL_SIDE) ? "'ddlb-experiment --resume' goes on, with a higher "
                                        "--max-launches if it reached that."
           : g_strcmp0(run->origin, "ddlb-run") == 0
               ? "'ddlb-experiment' alternates the sides until the answer is firm. By hand, keep "
                 "each in its file with 'ddlb-run --append'."
               : "'ddlb-experiment' alternates the sides until the answer is firm. By hand, keep "
                 "each side's files in a folder to compare.";
}

static void advise(Comparison *comparison, const Census *census)
{
    bool any_slowed = comparison->counts[VERDICT_REGRESSED] || comparison->counts[VERDICT_SUSPECT];
    Verdict verdict = any_slowed ? VERDICT_SUSPECT : VERDICT_INCONCLUSIVE;
    size_t launches = launches_to_settle(comparison, census, verdict);
    size_t count = comparison->counts[verdict];
    g_autofree char *goal =
        g_strdup_printf("settle %s %s case%s", count > 2 ? "most of the" : "the",
                        verdict_names[verdict], text_plural((int64_t)count));
    if (launches > 0 && census->typical->error_is_assumed) {
        g_autofree char *few = describe_shortfall(census, LAUNCHES_FOR_A_FIRM_VERDICT);
        findings_add(comparison->findings, FINDING_NEXT_STEP,
                     "Run %s to measure the noise, which with so few cases had to be assumed. %s",
                     few, how_to_add_launches(comparison));
        return;
    }
    /* One stray launch inflates the noise that the estimate rests on, so ask for a few anyway. */
    size_t few_more = MIN(census->least[0], census->least[1]) + 2;
    if ((comparison->reruns[RERUN_SLOWER] || comparison->reruns[RERUN_SPLIT]) &&
        (launches < few_more || launches > MAX_LAUNCHES_ADVISED)) {
        g_autofree char *more = describe_shortfall(census, few_more);
        findings_add(comparison->findings, FINDING_NEXT_STEP,
                     "Run about %s to settle the cases that look slower. %s", more,
                     how_to_add_launches(comparison));
        return;
    }
    if (launches > MAX_LAUNCHES_ADVISED) {
        findings_add(comparison->findings, FINDING_NEXT_STEP,
                     "It would take over %d launches a side to %s. Run more launches on a quieter "
                     "machine, or raise --threshold.",
                     MAX_LAUNCHES_ADVISED, goal);
        return;
    }
    if (launches == 0 && (!census->provisional || !comparison->counts[VERDICT_REGRESSED]))
        return;
    g_autofree char *shortfall =
        describe_shortfall(census, MAX(launches, LAUNCHES_FOR_A_FIRM_VERDICT));
    findings_add(comparison->findings, FINDING_NEXT_STEP, "Run %s%s to %s. %s",
                 launches ? "about " : "", shortfall, launches ? goal : "confirm the regression",
                 how_to_add_launches(comparison));
}

void explain_trust(Comparison *comparison)
{
    Census census = census_of(comparison);
    if (census.typical) {
        describe_launches(comparison, &census);
        describe_sensitivity(comparison, &census);
    }
    explain_checks(comparison->candidate.runs, "The candidate had", comparison->findings);
    if (!census.typical)
        return;
    if (comparison->reruns[RERUN_STRAY] && !comparison->slow_hosts->len)
        findings_add(
            comparison->findings, FINDING_NEXT_STEP,
            "Launch the candidate again until at most one launch in %d is that slow, or find "
            "out what slowed it. %s",
            LAUNCHES_FOR_A_RARE_STRAY, how_to_add_launches(comparison));
    else if (!comparison->is_cleared &&
             (!comparison->slow_hosts->len || comparison->counts[VERDICT_REGRESSED]))
        advise(comparison, &census);
}

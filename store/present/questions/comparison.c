#include "store/present/digest.h"
#include "store/present/questions/comparison_data.h"
#include "store/present/rate.h"
#include "store/present/shapes.h"

#include <math.h>

#define MAX_CASES 16
#define MAX_CASES_OF_SEVERAL 8
#define MAX_NAME_LENGTH 200
#define MAX_SIZE_LENGTH 26

static void add_side(Answer *answer, const char *label, const Side *side)
{
    g_autofree char *title = side_title(answer->result, side);
    g_autofree char *name = text_clip(title, MAX_NAME_LENGTH);
    g_autofree char *runs = side_describe(side);
    answer_add_detail(answer, label, g_strdup_printf("%s (%s)", name, runs));
}

static void add_case(Sheet *sheet, const CaseResult *result)
{
    g_autofree char *size = case_key_size_text(&result->key);
    sheet_add(sheet, result->verdict <= VERDICT_MISSING,
              cell_text("verdict", verdict_names[result->verdict]),
              cell_take("case", series_describe(&result->key)),
              cell_figure("size", text_clip(size, MAX_SIZE_LENGTH)),
              cell_time("baseline", result->baseline.time_us),
              cell_time("candidate", result->candidate.time_us),
              cell_ratio("change", result->ratio),
              cell_interval("90% interval", result->ratio_low, result->ratio_high),
              cell_figure("bandwidth", bandwidths_describe(result)),
              cell_take("notes", case_notes(result)));
}

/* The worst case comes first, then the others of its series, and so on. */
static void add_sheet(Answer *answer, const Comparison *comparison, size_t limit)
{
    Sheet *sheet = answer_add_sheet(answer, FOR_PEOPLE,
                                    (Sheet){.noun = "case", .band = "case", .note = "notes"});
    if (!sheet)
        return;
    g_autoptr(GPtrArray) cases = cases_to_show(comparison, limit);
    sheet->unlisted = comparison->cases->len - cases->len;
    while (cases->len) {
        const CaseResult *first = cases->pdata[0];
        for (guint i = 0; i < cases->len;)
            if (key_differences(&first->key, &((const CaseResult *)cases->pdata[i])->key) &
                PARTS_BUT_SIZE)
                i++;
            else
                add_case(sheet, g_ptr_array_steal_index(cases, i));
    }
}

static TestState case_state(const CaseResult *result, Gate gate)
{
    if (gate_stops(gate, result) || (result->rerun && gate & GATE_RERUN))
        return TEST_FAILED;
    bool is_cleared = result->verdict == VERDICT_NOT_SLOWER || result->verdict == VERDICT_IMPROVED;
    return is_cleared ? TEST_PASSED : TEST_SKIPPED;
}

/* What stops the gate that is no one case's doing; or NULL. */
static const char *broad_failure(const Comparison *comparison, Gate gate)
{
    Verdict verdict = comparison_broad_verdict(comparison);
    return verdict > VERDICT_SUSPECT                         ? NULL
           : gate & 1U << verdict                            ? verdict_names[verdict]
           : verdict == VERDICT_SUSPECT && gate & GATE_RERUN ? "rerun"
                                                             : NULL;
}

static char *case_message(const CaseResult *result)
{
    GString *message = g_string_new(verdict_names[result->verdict]);
    if (case_was_tested(result)) {
        g_autofree char *baseline = duration_format(result->baseline.time_us);
        g_autofree char *candidate = duration_format(result->candidate.time_us);
        g_autofree char *change = case_change_describe(result);
        g_string_append_printf(message, ": %s to %s, %s", baseline, candidate, change);
    }
    g_autofree char *notes = case_notes(result);
    if (*notes)
        g_string_append_printf(message, "; %s", notes);
    return g_string_free(message, FALSE);
}

static void add_tests(const Analysis *analysis, Answer *answer)
{
    const Comparison *comparison = answer->result;
    Gate gate = analysis->gate & (comparison->price ? GATE_FAILED : ~0U);
    answer->suite = g_strdup_printf("%s against %s", answer->title, comparison->baseline.name);
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        const char *type = gate & 1U << result->verdict ? verdict_names[result->verdict]
                           : gate_stops(gate, result)   ? "unstable"
                                                        : "rerun";
        answer_add_test(answer, (TestResult){case_test_name(&result->key), case_state(result, gate),
                                             type, case_message(result)});
    }
    if (comparison->price) {
        TestState state = outcome_exit_status(answer->outcome) ? TEST_FAILED
                          : answer->outcome == OUTCOME_PASS    ? TEST_PASSED
                                                               : TEST_SKIPPED;
        answer_add_test(answer, (TestResult){g_strdup("the workload"), state, "workload",
                                             g_strdup(answer->headline)});
    }
    const SkippedInput *lost = gate & GATE_RERUN ? comparison_lost(comparison) : NULL;
    if (lost)
        answer_add_test(
            answer, (TestResult){g_strdup(lost->path), TEST_FAILED, "rerun", g_strdup(lost->why)});
    const char *broad = broad_failure(comparison, gate);
    if (broad)
        answer_add_test(answer, (TestResult){g_strdup("the cases together"), TEST_FAILED, broad,
                                             g_strdup(answer->headline)});
}

static void add_gauges(Answer *answer, const Comparison *comparison)
{
    static const Gauge cases = {"comparison_cases", "Cases with the verdict"};
    static const Gauge overall = {"comparison_overall_ratio",
                                  "The geometric mean of the cases' ratios"};
    static const Gauge worst = {"comparison_worst_ratio",
                                "The greatest ratio of times in any case"};
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        answer_add_gauge(answer, (Reading){&cases, "verdict", verdict_names[verdict],
                                           (double)comparison->counts[verdict]});
    double greatest = NAN;
    for (guint i = 0; i < comparison->cases->len; i++)
        greatest = fmax(greatest, comparison_case(comparison, i)->ratio);
    answer_add_gauge(answer, (Reading){&overall, .value = comparison->overall.ratio});
    answer_add_gauge(answer, (Reading){&worst, .value = greatest});
}

static void describe(const Analysis *analysis, Answer *answer)
{
    const Comparison *comparison = answer->result;
    answer->outcome = comparison_outcome(comparison, analysis->gate);
    answer->title = comparison_title(comparison);
    answer->within = comparison->within;
    answer->headline = g_strdup(comparison->headline);
    add_side(answer, "Baseline", &comparison->baseline);
    add_side(answer, "Candidate", &comparison->candidate);
    answer_add_detail(answer, "Overall", overall_describe(comparison));
    answer_add_detail(answer, "Cases", counts_describe(comparison));
    for (guint i = 0; i < comparison->findings->len; i++) {
        const Finding *finding = comparison->findings->pdata[i];
        findings_add(answer->findings, finding->kind, "%s", finding->text);
    }
    add_sheet(answer, comparison,
              analysis->comparisons->len > 1 ? MAX_CASES_OF_SEVERAL : MAX_CASES);
    comparison_add_data(answer);
    answer_add_shapes(answer, analysis);
    add_gauges(answer, comparison);
    if (answer->reader == FOR_JUNIT)
        add_tests(analysis, answer);
}

const Presenter comparison_presenter = {
    .name = "comparisons",
    .results_offset = offsetof(Analysis, comparisons),
    .describe = describe,
    .is_summarised = true,
};

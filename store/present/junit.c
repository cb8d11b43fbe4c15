/* JUnit XML: a suite for each comparison or fleet. A test fails exactly when it makes the exit
 * status 1 or 3, and is skipped when it got no verdict on its speed. */
#include "store/present/answer.h"
#include "store/present/digest.h"
#include "store/present/format.h"

#include <math.h>

/* XML 1.0 cannot hold control characters, U+FFFE or U+FFFF, not even as references. */
static void print_escaped(FILE *stream, const char *text)
{
    g_autofree char *printable = text_printable(text);
    g_autoptr(GString) legal = g_string_new(printable);
    g_string_replace(legal, "\uFFFE", "\\ufffe", 0);
    g_string_replace(legal, "\uFFFF", "\\uffff", 0);
    g_autofree char *escaped = g_markup_escape_text(legal->str, -1);
    fputs(escaped, stream);
}

static void print_attribute(FILE *stream, const char *name, const char *value)
{
    fprintf(stream, " %s=\"", name);
    print_escaped(stream, value);
    fputc('"', stream);
}

/* Jenkins' schema allows `skipped` on a suite, and not on the root. */
static void end_with_counts(FILE *stream, const size_t *counts, bool is_root)
{
    if (!is_root)
        fprintf(stream, " skipped=\"%zu\"", counts[TEST_SKIPPED]);
    fprintf(stream, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" time=\"0\">\n",
            counts[TEST_PASSED] + counts[TEST_FAILED] + counts[TEST_SKIPPED], counts[TEST_FAILED]);
}

typedef struct {
    const char *group;
    const char *name;
    TestState state;
    const char *type;
    const char *message;
} Test;

static void print_test(FILE *stream, const Test *test)
{
    static const char *const elements[] = {"system-out", "failure", "skipped"};
    fputs("    <testcase", stream);
    print_attribute(stream, "classname", test->group);
    print_attribute(stream, "name", test->name);
    fprintf(stream, " time=\"0\"><%s", elements[test->state]);
    if (test->state == TEST_FAILED)
        print_attribute(stream, "type", test->type);
    if (test->state != TEST_PASSED)
        print_attribute(stream, "message", test->message);
    fputc('>', stream);
    print_escaped(stream, test->state == TEST_SKIPPED ? "" : test->message);
    fprintf(stream, "</%s></testcase>\n", elements[test->state]);
}

static void open_suite(FILE *stream, const char *name, const size_t *counts)
{
    fputs("  <testsuite", stream);
    print_attribute(stream, "name", name);
    end_with_counts(stream, counts, false);
}

static void close_suite(FILE *stream, Outcome outcome, const char *headline,
                        const GPtrArray *findings)
{
    fprintf(stream, "    <system-out>%s: ", outcome_words[outcome]);
    print_escaped(stream, headline);
    for (guint i = 0; i < findings->len; i++) {
        fputc('\n', stream);
        print_escaped(stream, ((const Finding *)findings->pdata[i])->text);
    }
    fputs("</system-out>\n  </testsuite>\n", stream);
}

static TestState case_state(const CaseResult *result, Gate gate)
{
    if (gate_stops(gate, result) || (result->rerun && gate & GATE_RERUN))
        return TEST_FAILED;
    bool is_cleared = result->verdict == VERDICT_NOT_SLOWER || result->verdict == VERDICT_IMPROVED;
    return is_cleared ? TEST_PASSED : TEST_SKIPPED;
}

static const SkippedInput *lost_input(const Comparison *comparison, Gate gate)
{
    return gate & GATE_RERUN ? comparison_lost(comparison) : NULL;
}

static void print_lost(FILE *stream, const char *group, const SkippedInput *lost)
{
    if (lost)
        print_test(stream, &(Test){group, lost->path, TEST_FAILED, "rerun", lost->why});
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

static void count_cases(const Comparison *comparison, Gate gate, size_t *counts)
{
    for (guint i = 0; i < comparison->cases->len; i++)
        counts[case_state(comparison_case(comparison, i), gate)]++;
    counts[TEST_FAILED] += lost_input(comparison, gate) != NULL;
    counts[TEST_FAILED] += broad_failure(comparison, gate) != NULL;
}

static char *case_message(const CaseResult *result)
{
    GString *message = g_string_new(verdict_names[result->verdict]);
    if (case_was_tested(result)) {
        g_autofree char *baseline = duration_format(result->baseline.time_us);
        g_autofree char *candidate = duration_format(result->candidate.time_us);
        g_autofree char *change = ratio_format(result->ratio);
        g_autofree char *interval = interval_describe(result);
        g_string_append_printf(message, ": %s to %s, %s (%s)", baseline, candidate, change,
                               interval);
    }
    g_autofree char *notes = case_notes(result);
    if (*notes)
        g_string_append_printf(message, "; %s", notes);
    return g_string_free(message, FALSE);
}

static void print_comparison(FILE *stream, const Comparison *comparison, Gate gate)
{
    size_t counts[TEST_STATE_COUNT] = {0};
    count_cases(comparison, gate, counts);
    g_autofree char *title = comparison_title(comparison);
    g_autofree char *suite = g_strdup_printf("%s against %s", title, comparison->baseline.name);
    open_suite(stream, suite, counts);
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        g_autofree char *name = case_test_name(&result->key);
        g_autofree char *message = case_message(result);
        const char *type = gate & 1U << result->verdict ? verdict_names[result->verdict]
                           : gate_stops(gate, result)   ? "unstable"
                                                        : "rerun";
        print_test(stream, &(Test){title, name, case_state(result, gate), type, message});
    }
    print_lost(stream, title, lost_input(comparison, gate));
    if (broad_failure(comparison, gate))
        print_test(stream, &(Test){title, "the cases together", TEST_FAILED,
                                   broad_failure(comparison, gate), comparison->headline});
    close_suite(stream, comparison_outcome(comparison, gate), comparison->headline,
                comparison->findings);
}

static void count_tests(const Answer *answer, size_t *counts)
{
    for (guint i = 0; i < answer->tests->len; i++)
        counts[g_array_index(answer->tests, TestResult, i).state]++;
}

static void print_answer(FILE *stream, const Answer *answer)
{
    size_t counts[TEST_STATE_COUNT] = {0};
    count_tests(answer, counts);
    open_suite(stream, answer->title, counts);
    for (guint i = 0; i < answer->tests->len; i++) {
        const TestResult *test = &g_array_index(answer->tests, TestResult, i);
        print_test(stream,
                   &(Test){answer->title, test->name, test->state, test->type, test->message});
    }
    close_suite(stream, answer->outcome, answer->headline, answer->findings);
}

static void write_junit(const Analysis *analysis, FILE *stream)
{
    size_t counts[TEST_STATE_COUNT] = {0};
    for (guint i = 0; i < analysis->comparisons->len; i++)
        count_cases(analysis->comparisons->pdata[i], analysis->gate, counts);
    g_autoptr(GPtrArray) answers = answers_new(analysis);
    for (guint i = 0; i < answers->len; i++)
        count_tests(answers->pdata[i], counts);

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ddlb-compare\"", stream);
    end_with_counts(stream, counts, true);
    for (guint i = 0; i < analysis->comparisons->len; i++)
        print_comparison(stream, analysis->comparisons->pdata[i], analysis->gate);
    for (guint i = 0; i < answers->len; i++)
        print_answer(stream, answers->pdata[i]);
    fputs("</testsuites>\n", stream);
}

const Format junit_format = {.name = "junit", .write = write_junit};

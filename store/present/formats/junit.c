/* JUnit XML: a suite for each answer. A test fails exactly when it makes the exit
 * status 1 or 3, and is skipped when it got no verdict on its speed. */
#include "store/present/answer.h"
#include "store/present/format.h"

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

static void print_test(FILE *stream, const char *group, const TestResult *test)
{
    static const char *const elements[] = {"system-out", "failure", "skipped"};
    fputs("    <testcase", stream);
    print_attribute(stream, "classname", group);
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

static void count_tests(const Answer *answer, size_t *counts)
{
    for (guint i = 0; i < answer->tests->len; i++)
        counts[g_array_index(answer->tests, TestResult, i).state]++;
}

static void print_answer(FILE *stream, const Answer *answer)
{
    size_t counts[TEST_STATE_COUNT] = {0};
    count_tests(answer, counts);
    fputs("  <testsuite", stream);
    print_attribute(stream, "name", answer->suite ? answer->suite : answer->title);
    end_with_counts(stream, counts, false);
    for (guint i = 0; i < answer->tests->len; i++)
        print_test(stream, answer->title, &g_array_index(answer->tests, TestResult, i));
    fprintf(stream, "    <system-out>%s: ", outcome_words[answer->outcome]);
    print_escaped(stream, answer->headline);
    for (guint i = 0; i < answer->findings->len; i++) {
        fputc('\n', stream);
        print_escaped(stream, ((const Finding *)answer->findings->pdata[i])->text);
    }
    fputs("</system-out>\n  </testsuite>\n", stream);
}

static void write_junit(const Analysis *analysis, FILE *stream)
{
    size_t counts[TEST_STATE_COUNT] = {0};
    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_JUNIT);
    for (guint i = 0; i < answers->len; i++) {
        Answer *answer = answers->pdata[i];
        TestState state = outcome_exit_status(answer->outcome) ? TEST_FAILED : TEST_PASSED;
        if (answer->tests->len == 0)
            answer_add_test(answer, (TestResult){g_strdup(answer->title), state, "failed",
                                                 g_strdup(answer->headline)});
        count_tests(answer, counts);
    }

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ddlb-compare\"", stream);
    end_with_counts(stream, counts, true);
    for (guint i = 0; i < answers->len; i++)
        print_answer(stream, answers->pdata[i]);
    fputs("</testsuites>\n", stream);
}

const Format junit_format = {.name = "junit", .write = write_junit};

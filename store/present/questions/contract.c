#include "store/present/answer.h"
#include "store/present/digest.h"
#include "store/present/findings.h"
#include "store/present/wording.h"

#include <math.h>

#define MAX_NAMED 8
#define MET_READINGS_SHOWN 3

#define reading_at(expectation, index) (&g_array_index((expectation)->readings, Delivered, index))

/* With enough digits to differ from a limit that it narrowly misses. */
static char *value_format(const Delivered *reading)
{
    return reading->failure ? g_strdup("failed") : g_strdup_printf("%.5g", reading->value);
}

static char *headline_of(const Expectation *expectation)
{
    const char *rule = expectation->requirement->text;
    guint count = expectation->readings->len;
    if (count == 0)
        return g_strdup_printf("'%s' matches no result.", rule);
    g_autofree char *worst = value_format(reading_at(expectation, 0));
    const char *where = reading_at(expectation, 0)->team->name;
    if (expectation->misses)
        return g_strdup_printf("'%s' is missed in %u of %u result%s. The worst is %s: %s.", rule,
                               expectation->misses, count, text_plural(count), where, worst);
    return g_strdup_printf("'%s' is met in %s%u result%s. The nearest is %s: %s.", rule,
                           count > 1 ? "all " : "", count, text_plural(count), where, worst);
}

static void describe(const Analysis *analysis, Answer *answer)
{
    const Expectation *expectation = answer->result;
    const Requirement *requirement = expectation->requirement;
    answer->outcome = expectation_outcome(expectation, analysis);
    answer->title = g_strdup(requirement->text);
    answer->headline = headline_of(expectation);
    g_autofree char *hosts = text_list(expectation->hosts, MAX_NAMED);
    if (expectation->misses > 1 && expectation->misses == expectation->readings->len)
        findings_add(answer->findings, FINDING_PATTERN,
                     "Every result misses it, so look for a cause that all hosts share.");
    else if (expectation->hosts->len)
        findings_add(answer->findings, FINDING_SUSPECT, "The misses point to %s.", hosts);
    if (expectation->readings->len == 0)
        findings_add(
            answer->findings, FINDING_NEXT_STEP,
            "Check its conditions against 'ddlb-store show', and that those cases have a %s.",
            requirement->metric->name);

    g_autofree char *heading = g_strconcat(">", requirement->metric->name, NULL);
    Sheet *sheet = answer_add_sheet(answer, expectation->misses ? "Misses" : "Nearest to the limit",
                                    "result", NAMES("hosts", heading, ">to limit", "case"));
    guint shown = expectation->misses ? expectation->misses
                                      : MIN(expectation->readings->len, MET_READINGS_SHOWN);
    for (guint i = 0; i < shown; i++) {
        const Delivered *reading = reading_at(expectation, i);
        CaseKey work =
            key_without(&reading->key, PART_PLACE | PART_DEVICE | PART_METHOD | PART_DTYPE);
        sheet_add(sheet, reading->is_missed,
                  CELLS(g_strdup(reading->team->name), value_format(reading),
                        ratio_format(reading->value / requirement->limit),
                        case_key_name(&work, " ", ", ")));
    }
    answer_add_test(answer, (TestResult){g_strdup(requirement->text),
                                         answer->outcome == OUTCOME_PASS   ? TEST_PASSED
                                         : answer->outcome == OUTCOME_FAIL ? TEST_FAILED
                                                                           : TEST_SKIPPED,
                                         "missed", g_strdup(answer->headline)});
}

static void add_json(const Answer *answer, json_t *object)
{
    const Expectation *expectation = answer->result;
    json_t *misses = json_array();
    for (guint i = 0; i < expectation->misses; i++) {
        const Delivered *reading = reading_at(expectation, i);
        json_t *miss = case_key_to_json(&reading->key);
        json_object_update_new(miss, json_pack("{s:o, s:o, s:o}", "hosts",
                                               texts_to_json(reading->team->hosts), "value",
                                               real_to_json(reading->value), "reason",
                                               text_to_json(reading->failure)));
        json_array_append_new(misses, miss);
    }
    json_object_update_new(object, json_pack("{s:o, s:b, s:i, s:o}", "rule",
                                             text_to_json(expectation->requirement->text), "passed",
                                             expectation_is_met(expectation), "results",
                                             expectation->readings->len, "misses", misses));
}

static void write_rows(const Answer *answer, CsvWriter *writer)
{
    const Expectation *expectation = answer->result;
    const Delivered none = {case_key_blank(), NULL, NAN, "it matches no result", true};
    for (guint i = 0; i < MAX(expectation->readings->len, 1); i++) {
        const Delivered *reading = expectation->readings->len ? reading_at(expectation, i) : &none;
        g_autofree char *hosts = reading->team ? texts_join(reading->team->hosts, ";") : NULL;
        csv_write_text(writer, NULL);
        csv_write_key(writer, &reading->key);
        csv_write_text(writer, expectation->requirement->text);
        csv_write_text(writer, hosts);
        csv_write_real(writer, reading->value);
        csv_write_boolean(writer, !reading->is_missed);
        csv_write_text(writer, reading->failure);
        csv_end_row(writer);
    }
}

static void add_gauges(const Answer *answer, Exposition *exposition)
{
    static const Gauge misses = {"expectation_misses", "Results that miss the rule"};
    exposition_add(exposition, &misses, NAMES("subject", answer->title),
                   ((const Expectation *)answer->result)->misses);
}

const Presenter contract_presenter = {
    .name = "expectations",
    .results_offset = offsetof(Analysis, expectations),
    .describe = describe,
    .add_json = add_json,
    .add_gauges = add_gauges,
    .csv_has_key = true,
    .csv_headings = NAMES("rule", "hosts", "value", "passed", "reason"),
    .write_rows = write_rows,
};

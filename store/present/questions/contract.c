#include "store/present/answer.h"
#include "store/present/findings.h"

#include <math.h>

#define MAX_NAMED 8
#define MAX_REASON_LENGTH 160
#define MET_RESULTS_SHOWN 3

/* With enough digits to differ from a limit that it narrowly misses. */
static char *value_format(const RuleResult *result)
{
    return !result->reason ? g_strdup_printf("%.5g", result->value)
                           : g_strdup(result->standing == RULE_OPEN ? "unknown" : "failed");
}

static guint count_results(const Expectation *expectation)
{
    return expectation->counts[RULE_MISSED] + expectation->counts[RULE_MET];
}

static char *describe_rule(const Expectation *expectation)
{
    const char *rule = expectation->requirement->text;
    if (expectation->worst->len == 0)
        return g_strdup_printf("'%s' matches no result.", rule);
    guint count = count_results(expectation);
    const RuleResult *first = rule_result_at(expectation->worst, 0);
    g_autofree char *worst = value_format(first);
    if (first->standing == RULE_MISSED)
        return g_strdup_printf("'%s' is missed in %u of %u result%s. The worst is %s: %s.", rule,
                               expectation->counts[RULE_MISSED], count, text_plural(count),
                               first->team->name, worst);
    if (first->standing == RULE_OPEN)
        return g_strdup_printf("'%s' cannot be judged for %s: %s.", rule, first->team->name,
                               first->reason);
    return g_strdup_printf("'%s' is met in %s%u result%s. The nearest is %s: %s.", rule,
                           count > 1 ? "all " : "", count, text_plural(count), first->team->name,
                           worst);
}

static char *headline_of(const Expectation *expectation)
{
    g_autofree char *text = describe_rule(expectation);
    const FleetRow *failure = expectation->other_failure;
    g_autofree char *reason =
        failure ? text_clip(launch_reason(&failure->launch), MAX_REASON_LENGTH) : NULL;
    return failure ? g_strdup_printf("%s A case that no rule covers went wrong on %s (%s).", text,
                                     failure->team->name, reason)
                   : g_steal_pointer(&text);
}

static char *result_describe(const RuleResult *result)
{
    g_autoptr(GPtrArray) clauses = g_ptr_array_new_with_free_func(g_free);
    if (result->key) {
        CaseKey work =
            key_without(result->key, PART_PLACE | PART_DEVICE | PART_METHOD | PART_DTYPE);
        g_ptr_array_add(clauses, case_key_name(&work, " ", ", "));
    }
    if (result->team->stack)
        g_ptr_array_add(clauses, g_strdup(result->team->stack));
    if (result->reason)
        g_ptr_array_add(clauses, text_clip(result->reason, MAX_REASON_LENGTH));
    return texts_join(clauses, "; ");
}

static void add_worst(Answer *answer, const Expectation *expectation)
{
    const Requirement *requirement = expectation->requirement;
    guint unmet = expectation->counts[RULE_MISSED] + expectation->counts[RULE_OPEN];
    guint shown = MIN(expectation->worst->len, unmet ? unmet : MET_RESULTS_SHOWN);
    const char *title = expectation->counts[RULE_MISSED] ? "Misses"
                        : unmet                          ? "Not judged"
                                                         : "Nearest to the limit";
    Sheet *sheet = answer_add_sheet(
        answer, FOR_PEOPLE,
        (Sheet){.title = title, .noun = "result", .unlisted = unmet - MIN(unmet, shown)});
    for (guint i = 0; sheet && i < shown; i++) {
        const RuleResult *result = rule_result_at(expectation->worst, i);
        sheet_add(sheet, result->standing == RULE_MISSED, cell_text("hosts", result->team->name),
                  cell_figure(requirement->metric->name, value_format(result)),
                  cell_ratio("to limit", result->reason ? NAN : result->value / requirement->limit),
                  cell_take("case", result_describe(result)));
    }
}

static void add_unmet(Sheet *sheet, const GArray *results, RuleStanding standing)
{
    for (guint i = 0; i < results->len; i++) {
        const RuleResult *result = rule_result_at(results, i);
        CaseKey key = result->key ? *result->key : case_key_blank();
        if (result->standing == standing)
            sheet_add(sheet, true, cell_key(&key),
                      cell_json("hosts", texts_to_json(result->team->hosts)),
                      cell_real("value", result->value), cell_text("reason", result->reason),
                      cell_text("stack", result->team->stack));
    }
}

static void add_json(Answer *answer, const Expectation *expectation, bool is_met)
{
    guint unmet = expectation->counts[RULE_MISSED] + expectation->counts[RULE_OPEN];
    g_autoptr(GArray) results = unmet > expectation->worst->len ? expectation_results(expectation)
                                                                : g_array_ref(expectation->worst);
    answer_add_fields(answer, json_pack("{s:o, s:b, s:i}", "rule",
                                        text_to_json(expectation->requirement->text), "passed",
                                        is_met && !outcome_exit_status(answer->outcome), "results",
                                        count_results(expectation)));
    add_unmet(answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "misses"}), results, RULE_MISSED);
    add_unmet(answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "unjudged"}), results, RULE_OPEN);
}

static void add_rows(Answer *answer, const Expectation *expectation)
{
    Sheet *sheet = answer_add_sheet(answer, FOR_CSV, (Sheet){0});
    const CaseKey blank = case_key_blank();
    const RuleResult none = {.value = NAN, .reason = "it matches no result"};
    g_autoptr(GArray) results = expectation_results(expectation);
    for (guint i = 0; i < MAX(results->len, 1); i++) {
        const RuleResult *result = results->len ? rule_result_at(results, i) : &none;
        sheet_add(sheet, false, cell_text("within", answer->within),
                  cell_key(result->key ? result->key : &blank),
                  cell_text("rule", expectation->requirement->text),
                  cell_take("hosts", result->team ? texts_join(result->team->hosts, ";") : NULL),
                  cell_real("value", result->value),
                  cell_flag("passed", result->standing == RULE_MET),
                  cell_text("reason", result->reason));
    }
}

static void describe(const Analysis *analysis, Answer *answer)
{
    const Expectation *expectation = answer->result;
    const Requirement *requirement = expectation->requirement;
    answer->outcome = expectation_outcome(expectation, analysis);
    answer->within = expectation->within;
    answer->title = g_strjoin(", ", requirement->text, answer->within, NULL);
    answer->headline = headline_of(expectation);
    g_autofree char *hosts = text_list(expectation->hosts, MAX_NAMED);
    if (expectation->counts[RULE_MISSED] > 1 && !expectation->counts[RULE_MET])
        findings_add(answer->findings, FINDING_PATTERN,
                     "Every result misses it, so look for a cause that all hosts share.");
    if (expectation->hosts->len)
        findings_add(answer->findings, FINDING_SUSPECT,
                     expectation->counts[RULE_MET] ? "The misses point to %s."
                                                   : "The worst misses point to %s.",
                     hosts);
    if (expectation->worst->len == 0)
        findings_add(
            answer->findings, FINDING_NEXT_STEP,
            "Check its conditions against 'ddlb-store show', and that those cases have a %s.",
            requirement->metric->name);
    if (expectation->counts[RULE_OPEN])
        findings_add(
            answer->findings, FINDING_NEXT_STEP,
            "Run the rule's cases on the hosts that could not be judged, with nothing else "
            "running there.");
    add_worst(answer, expectation);
    bool is_met = !expectation_is_missed(expectation) && !expectation->counts[RULE_OPEN];
    TestState state = is_met                                 ? TEST_PASSED
                      : outcome_exit_status(answer->outcome) ? TEST_FAILED
                                                             : TEST_SKIPPED;
    answer_add_test(answer, (TestResult){g_strdup(requirement->text), state,
                                         expectation_is_missed(expectation) ? "missed" : "rerun",
                                         g_strdup(answer->headline)});
    static const Gauge misses = {"expectation_misses", "Results that miss the rule"};
    answer_add_gauge(answer, (Reading){&misses, .value = expectation->counts[RULE_MISSED]});
    if (answer->reader == FOR_JSON)
        add_json(answer, expectation, is_met);
    if (answer->reader == FOR_CSV)
        add_rows(answer, expectation);
}

const Presenter contract_presenter = {
    .name = "expectations",
    .results_offset = offsetof(Analysis, expectations),
    .describe = describe,
    .section = "The contract",
    .introduction = "Each rule, with its worst hosts. A value is the median over their launches.",
};

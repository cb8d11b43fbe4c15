#include "store/present/answer.h"
#include "store/present/explain/workload.h"
#include "store/present/findings.h"
#include "store/present/questions/tuning.h"
#include "store/present/wording.h"

#include <math.h>

#define MAX_NAMED 6
#define MAX_DIFFERENCES 8

static const char *value_at_index(const Ranking *ranking, guint index)
{
    return intern(((const View *)ranking->views->pdata[index])->label);
}

/* The overall order, and then the values that are not in it. */
static GPtrArray *values_in_order(const Ranking *ranking)
{
    GPtrArray *values = g_ptr_array_new();
    for (guint i = 0; i < ranking->overall->choices->len; i++)
        g_ptr_array_add(values, (gpointer)case_order_choice(ranking->overall, i)->name);
    for (guint i = 0; i < ranking->views->len; i++)
        if (!case_order_find(ranking->overall, value_at_index(ranking, i)))
            g_ptr_array_add(values, (gpointer)value_at_index(ranking, i));
    return values;
}

static size_t count_upsets(const Ranking *ranking)
{
    size_t upsets = 0;
    for (guint i = 0; i < ranking->shared->len; i++)
        upsets += !choice_is_best(case_order_find(ranking->shared->pdata[i],
                                                  case_order_choice(ranking->overall, 0)->name));
    return upsets;
}

/* A bare number would be misread in a sentence. */
static const char *spoken(const Ranking *ranking, const char *value)
{
    if (!g_ascii_isdigit(*value))
        return value;
    g_autofree char *pair = g_strconcat(ranking->key, "=", value, NULL);
    return intern(pair);
}

static void append_leaders(GString *text, const Ranking *ranking)
{
    const CaseOrder *overall = ranking->overall;
    g_autoptr(GPtrArray) best = case_order_best(overall);
    g_autofree char *list = text_list(best, MAX_NAMED);
    g_autofree char *cases = ranking->unpriced ? g_strdup("a step of the workload")
                                               : count_format(ranking->shared->len, "case");
    const char *among =
        case_order_choice(overall, overall->choices->len - 1)->failed ? " that never failed" : "";
    if (best->len > 1) {
        g_string_append_printf(text, "Across %s, %s are tied for the fastest %s%s.", cases, list,
                               ranking->key, among);
        return;
    }
    g_string_append_printf(text, "Across %s, the fastest %s%s is %s.", cases, ranking->key, among,
                           list);
    const Choice *next = case_order_choice(overall, 1);
    g_autofree char *lead =
        next->ratio >= 2 ? ratio_format(next->ratio) : percent_format(next->ratio - 1);
    if (!next->failed)
        g_string_append_printf(text,
                               next->ratio >= 2 ? " Next is %s, which takes %s as long."
                                                : " Next is %s, which takes %s longer.",
                               spoken(ranking, next->name), lead);
}

static char *headline_of(const Ranking *ranking)
{
    const char *leader = spoken(ranking, case_order_choice(ranking->overall, 0)->name);
    GString *text = g_string_new(NULL);
    if (ranking->overall->choices->len == 1)
        g_string_printf(text, "Only %s is left to rank.", leader);
    else
        append_leaders(text, ranking);
    size_t upsets = count_upsets(ranking);
    if (upsets && !ranking->unpriced)
        g_string_append_printf(text, " In %zu of the cases, %s is not the fastest.", upsets,
                               leader);
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    g_autoptr(GPtrArray) disturbed = g_ptr_array_new();
    for (guint i = 0; i < ranking->views->len; i++) {
        const char *value = value_at_index(ranking, i);
        const Choice *choice = case_order_find(ranking->overall, value);
        if (ranking_failures(ranking, value))
            g_ptr_array_add(failed, (gpointer)spoken(ranking, value));
        if (choice && choice->disturbed)
            g_ptr_array_add(disturbed, (gpointer)spoken(ranking, value));
    }
    g_autofree char *failures = text_list(failed, MAX_NAMED);
    g_autofree char *disturbances = text_list(disturbed, MAX_NAMED);
    if (failed->len)
        g_string_append_printf(text, " Some cases failed with %s.", failures);
    if (disturbed->len)
        g_string_append_printf(text, " Other processes disturbed %s.", disturbances);
    return g_string_free(text, FALSE);
}

/* Whether the values are named after it: alone, or as "NAME=VALUE" among others. */
static bool names_the_values(const Ranking *ranking, const Difference *difference, bool alone)
{
    for (guint v = 0; v < ranking->views->len; v++) {
        const char *text = difference->texts->pdata[v] ? difference->texts->pdata[v] : NOT_SET;
        g_autofree char *pair = g_strconcat(difference->name, "=", text, NULL);
        if (!g_str_equal(text, value_at_index(ranking, v)) &&
            (alone || !strstr(value_at_index(ranking, v), pair)))
            return false;
    }
    return true;
}

/* The variable that an experiment varied, in place of "side". */
static const char *subject_of(const Ranking *ranking)
{
    for (guint i = 0; g_str_equal(ranking->key, LABEL_SIDE) && i < ranking->differences->len; i++)
        if (names_the_values(ranking, &g_array_index(ranking->differences, Difference, i), true))
            return g_array_index(ranking->differences, Difference, i).name;
    return ranking->key;
}

static void add_differences(Answer *answer, const Ranking *ranking)
{
    guint count = ranking->differences->len;
    for (guint i = 0; i < MIN(count, MAX_DIFFERENCES); i++) {
        const Difference *difference = &g_array_index(ranking->differences, Difference, i);
        g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
        for (guint v = 0; v < ranking->views->len; v++) {
            const char *text = difference->texts->pdata[v];
            g_ptr_array_add(items, g_strconcat(value_at_index(ranking, v), " has ",
                                               text ? text : "none recorded", NULL));
        }
        g_autofree char *list = text_list(items, MAX_NAMED);
        if (!names_the_values(ranking, difference, false))
            findings_add(answer->findings, FINDING_ENVIRONMENT, "They also differ in %s: %s.",
                         g_str_equal(difference->name, "ranks a node") ? "ranks per node"
                                                                       : difference->name,
                         list);
    }
    if (count > MAX_DIFFERENCES)
        findings_add(answer->findings, FINDING_ENVIRONMENT,
                     "And in %u more ways; --format json lists all.", count - MAX_DIFFERENCES);
}

static const char *first_failure(const View *view)
{
    for (guint i = 0; i < view->cases->len; i++) {
        const CaseResult *result = view->cases->pdata[i];
        if (result->verdict == VERDICT_FAILED && result->reason)
            return result->reason;
    }
    return "no reason was recorded";
}

static void add_warnings(Answer *answer, const Ranking *ranking)
{
    bool any_disturbed = false;
    for (guint i = 0; i < ranking->views->len; i++) {
        const char *value = value_at_index(ranking, i);
        size_t failures = ranking_failures(ranking, value);
        size_t disturbed = ranking_disturbances(ranking, value);
        if (failures)
            findings_add(
                answer->findings, FINDING_WARNING,
                "%s failed in %zu case%s, and is not ranked there (%s). If a launch failed "
                "by accident, leave it out with --latest or --where.",
                spoken(ranking, value), failures, text_plural((int64_t)failures),
                first_failure(ranking->views->pdata[i]));
        else if (!case_order_find(ranking->overall, value))
            findings_add(answer->findings, FINDING_WARNING,
                         "%s is not in the order, since it lacks the cases that the others share. "
                         "If its jobs differ only in a KEY such as ranks, add --ignore KEY.",
                         spoken(ranking, value));
        if (disturbed)
            findings_add(
                answer->findings, FINDING_WARNING,
                "Other processes disturbed %s in %zu case%s, where it cannot be ruled out.",
                spoken(ranking, value), disturbed, text_plural((int64_t)disturbed));
        any_disturbed |= disturbed > 0;
    }
    size_t all = ranking->orders->len + ranking->lone_cases;
    if (ranking->shared->len < all)
        findings_add(answer->findings, FINDING_WARNING,
                     "The order rests on the %u of %zu cases that the values share%s.",
                     ranking->shared->len, all, any_disturbed ? " (undisturbed, if any are)" : "");
}

static bool leaves_out_launches(const Ranking *ranking)
{
    for (guint i = 0; i < ranking->shared->len; i++) {
        const CaseOrder *order = ranking->shared->pdata[i];
        for (guint j = 0; j < order->choices->len; j++)
            if (case_order_choice(order, j)->launches <
                case_order_choice(order, j)->result->candidate.count)
                return true;
    }
    return false;
}

static void add_evidence(Answer *answer, const Ranking *ranking)
{
    g_autoptr(GPtrArray) single = g_ptr_array_new();
    bool seems_beaten = false;
    for (guint i = 0; i < ranking->overall->choices->len; i++) {
        const Choice *choice = case_order_choice(ranking->overall, i);
        if (choice->launches == 1)
            g_ptr_array_add(single, (gpointer)spoken(ranking, choice->name));
        seems_beaten |= choice_is_best(choice) && !choice->disturbed && choice->ratio_low > 1;
    }
    g_autofree char *list = text_list(single, MAX_NAMED);
    if (single->len)
        findings_add(answer->findings, FINDING_TRUST,
                     "Provisional: with one launch of %s, the noise between launches is assumed.",
                     list);
    if (leaves_out_launches(ranking))
        findings_add(answer->findings, FINDING_TRUST,
                     "Launches that were disturbed, or slow as a whole, are left out. The table "
                     "counts the rest, in the median case.");
    if (seems_beaten)
        findings_add(answer->findings, FINDING_TRUST,
                     "Each interval is for one pair. Ruling a value out takes stronger evidence.");
    g_autoptr(GPtrArray) best = case_order_best(ranking->overall);
    if (best->len > 1 || single->len)
        findings_add(answer->findings, FINDING_NEXT_STEP, "More launches narrow the intervals. %s",
                     g_str_equal(ranking->key, LABEL_SIDE)
                         ? "An experiment goes on with --resume and a higher --min-launches."
                         : "'ddlb-experiment --best' launches settings or commands in turn until "
                           "the answer is firm.");
}

static const Choice no_choice = {.time_us = NAN, .ratio = NAN, .ratio_low = NAN, .ratio_high = NAN};

static void add_order(Answer *answer, const Ranking *ranking)
{
    const char *title = ranking->unpriced ? "The order, by a step's communication"
                                          : "The order, by the geometric mean of the times";
    Sheet *sheet =
        answer_add_sheet(answer, FOR_PEOPLE | FOR_JSON, (Sheet){"values", title, .noun = "value"});
    g_autoptr(GPtrArray) values = values_in_order(ranking);
    g_autofree char *label = g_strconcat("value|", subject_of(ranking), NULL);
    for (guint i = 0; sheet && i < values->len; i++) {
        const Choice *choice = case_order_find(ranking->overall, values->pdata[i]);
        choice = choice ? choice : &no_choice;
        const char *flaw = choice->failed      ? "failed elsewhere"
                           : choice->disturbed ? "disturbed"
                                               : NULL;
        size_t alone = 0;
        size_t wins = ranking_wins(ranking, values->pdata[i], &alone);
        sheet_add(sheet, false, cell_text(label, values->pdata[i]),
                  cell_ratio("ratio|time", choice->ratio),
                  cell_interval("|90% interval", i && !flaw ? choice->ratio_low : NAN,
                                choice->ratio_high),
                  cell_real("ratio_low|", choice->ratio_low),
                  cell_real("ratio_high|", choice->ratio_high),
                  cell_flag("best|", choice_is_best(choice)),
                  cell_count("launches", choice->launches),
                  cell_count("cases_won|cases won", alone),
                  cell_count("cases_tied|cases tied", wins - alone), cell_text("|note", flaw));
    }
}

static void add_ranges(Answer *answer, const Ranking *ranking)
{
    g_autoptr(GPtrArray) cases = views_cases(ranking->views);
    g_autoptr(Names) names = names_new(cases);
    Sheet *sheet = answer_add_sheet(answer, FOR_PEOPLE | FOR_JSON,
                                    (Sheet){"ranges", "The winners, by size", .noun = "range"});
    for (guint i = 0; sheet && i < ranking->ranges->len; i++) {
        const SizeRange *range = &g_array_index(ranking->ranges, SizeRange, i);
        const CaseKey *from = &range->first->key;
        bool continues = i && !(key_differences(&range[-1].last->key, from) & PARTS_BUT_SIZE);
        sheet_add(
            sheet, false,
            cell_take("|case", continues ? NULL : names_describe(names, from, PARTS_BUT_SIZE)),
            cell_figure("|from", case_key_size_text(from)),
            cell_figure("|to", case_key_size_text(&range->last->key)),
            cell_take("|fastest or tied throughout", text_list(range->winners, MAX_NAMED)),
            cell_json("from|", case_key_to_json(from)),
            cell_json("to|", case_key_to_json(&range->last->key)),
            cell_json("best|", texts_to_json(range->winners)));
    }
}

static void add_json(Answer *answer, const Ranking *ranking)
{
    json_t *differences = json_object();
    for (guint i = 0; i < ranking->differences->len; i++) {
        const Difference *difference = &g_array_index(ranking->differences, Difference, i);
        json_t *texts = json_object();
        for (guint v = 0; v < ranking->views->len; v++)
            json_object_set_new(texts, value_at_index(ranking, v),
                                text_to_json(difference->texts->pdata[v]));
        json_object_set_new(differences, difference->name, texts);
    }
    answer_add_fields(answer,
                      json_pack("{s:o, s:i, s:o}", "key", text_to_json(ranking->key),
                                "shared_cases", ranking->shared->len, "differences", differences));
    Sheet *sheet = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "cases"});
    for (guint c = 0; sheet && c < ranking->orders->len; c++) {
        const CaseOrder *order = ranking->orders->pdata[c];
        json_t *times = json_object();
        for (guint i = 0; i < order->choices->len; i++)
            json_object_set_new(times, case_order_choice(order, i)->name,
                                real_to_json(case_order_choice(order, i)->time_us));
        g_autoptr(GPtrArray) best = case_order_best(order);
        sheet_add(sheet, false, cell_key(&order->key), cell_json("best", texts_to_json(best)),
                  cell_json("times_us", times), cell_json("failed", texts_to_json(order->failed)));
    }
}

/* One for each case and value. */
static void add_rows(Answer *answer, const Ranking *ranking)
{
    Sheet *sheet = answer_add_sheet(answer, FOR_CSV, (Sheet){0});
    for (guint c = 0; sheet && c < ranking->orders->len; c++) {
        const CaseOrder *order = ranking->orders->pdata[c];
        guint timed = order->choices->len;
        for (guint i = 0; i < timed + order->failed->len; i++) {
            const Choice *choice = i < timed ? case_order_choice(order, i) : &no_choice;
            sheet_add(
                sheet, false, cell_text("within", answer->within), cell_key(&order->key),
                cell_text("value", i < timed ? choice->name : order->failed->pdata[i - timed]),
                cell_flag("best", choice_is_best(choice)), cell_flag("failed", i >= timed),
                cell_time("time_us", choice->time_us), cell_count("launches", choice->launches),
                cell_ratio("ratio", choice->ratio), cell_ratio("ratio_low", choice->ratio_low),
                cell_ratio("ratio_high", choice->ratio_high));
        }
    }
}

static void add_gauges(Answer *answer, const CaseOrder *overall)
{
    static const Gauge ratio = {"ranking_ratio", "Time over the fastest value's, on shared cases"};
    static const Gauge best = {"ranking_best", "1 if the value may be the fastest over all"};
    for (guint i = 0; i < overall->choices->len; i++) {
        const Choice *choice = case_order_choice(overall, i);
        answer_add_gauge(answer, (Reading){&ratio, "value", choice->name, choice->ratio});
        answer_add_gauge(answer, (Reading){&best, "value", choice->name, choice_is_best(choice)});
    }
}

static void describe(const Analysis *analysis, Answer *answer)
{
    const Ranking *ranking = answer->result;
    g_autoptr(GPtrArray) best = case_order_best(ranking->overall);
    answer->outcome = ranking_outcome(ranking, analysis);
    answer->word = best->len > 1 ? "TIE" : "BEST";
    answer->title = g_strdup(ranking->within ? ranking->within : ranking->key);
    answer->within = ranking->within;
    answer->headline = headline_of(ranking);
    add_differences(answer, ranking);
    add_warnings(answer, ranking);
    add_evidence(answer, ranking);
    if (ranking->unpriced)
        explain_unpriced(answer->findings, ranking->unpriced);
    tuning_advise(ranking, answer->findings);
    add_order(answer, ranking);
    add_ranges(answer, ranking);
    add_json(answer, ranking);
    add_rows(answer, ranking);
    add_gauges(answer, ranking->overall);
    TestState state = outcome_exit_status(answer->outcome) ? TEST_FAILED : TEST_PASSED;
    answer_add_test(answer, (TestResult){g_strconcat("best ", ranking->key, NULL), state, "best",
                                         g_strdup(answer->headline)});
    if (ranking->unfit && ranking->unfit->state != LAUNCH_DISTURBED)
        answer_add_gap(answer, analysis, run_title(ranking->unfit->run),
                       g_strdup_printf("Launch %s is unfit (%s)", run_title(ranking->unfit->run),
                                       launch_reason(ranking->unfit)));
}

const Presenter ranking_presenter = {
    .name = "rankings",
    .results_offset = offsetof(Analysis, rankings),
    .describe = describe,
    .section = "Winners",
    .introduction = "A range lasts while some value is among the fastest at each of its sizes.",
};

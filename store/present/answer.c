#include "store/present/answer.h"

#include "store/analysis/environment.h"
#include "store/present/findings.h"

const Presenter *const presenters[] = {&comparison_presenter,
                                       &history_presenter,
                                       &fleet_presenter,
                                       &contract_presenter,
                                       &ranking_presenter,
                                       &health_presenter,
                                       NULL};

static void test_clear(gpointer data)
{
    g_free(((TestResult *)data)->name);
    g_free(((TestResult *)data)->message);
}

static Answer *answer_new(void)
{
    Answer *answer = g_new(Answer, 1);
    *answer = (Answer){.details = g_ptr_array_new_with_free_func(g_free),
                       .findings = findings_new(),
                       .sheets = g_ptr_array_new_with_free_func((GDestroyNotify)sheet_free),
                       .fields = json_object(),
                       .gauges = g_array_new(FALSE, FALSE, sizeof(Reading)),
                       .tests = g_array_new(FALSE, FALSE, sizeof(TestResult))};
    g_array_set_clear_func(answer->tests, test_clear);
    return answer;
}

void answer_free(Answer *answer)
{
    g_free(answer->title);
    g_free(answer->suite);
    g_free(answer->headline);
    g_ptr_array_unref(answer->details);
    g_ptr_array_unref(answer->findings);
    g_ptr_array_unref(answer->sheets);
    json_decref(answer->fields);
    g_array_unref(answer->tests);
    g_array_unref(answer->gauges);
    g_free(answer);
}

void answer_add_detail(Answer *answer, const char *label, char *text)
{
    if (!text)
        return;
    g_ptr_array_add(answer->details, g_strdup(label));
    g_ptr_array_add(answer->details, text);
}

Sheet *answer_add_sheet(Answer *answer, Reader readers, Sheet about)
{
    if (!(answer->reader & readers))
        return NULL;
    about.is_for_scripts = !(answer->reader & FOR_PEOPLE);
    Sheet *sheet = sheet_new(about);
    g_ptr_array_add(answer->sheets, sheet);
    return sheet;
}

void answer_add_fields(Answer *answer, json_t *object)
{
    json_object_update_new(answer->fields, object);
}

void answer_add_gauge(Answer *answer, Reading reading)
{
    g_array_append_val(answer->gauges, reading);
}

void answer_add_test(Answer *answer, TestResult test)
{
    g_array_append_val(answer->tests, test);
}

void answer_add_gap(Answer *answer, const Analysis *analysis, const char *name, char *clause)
{
    g_autofree char *headline = answer->headline;
    answer->headline = answer->outcome == OUTCOME_RERUN
                           ? g_strdup_printf("%s. %s", clause, headline)
                           : g_strdup_printf("%s %s.", headline, clause);
    TestState state = analysis->gate & GATE_RERUN ? TEST_FAILED : TEST_SKIPPED;
    answer_add_test(answer, (TestResult){g_strdup(name), state, "rerun", clause});
}

GPtrArray *answers_new(const Analysis *analysis, Reader reader)
{
    GPtrArray *answers = g_ptr_array_new_with_free_func((GDestroyNotify)answer_free);
    for (size_t p = 0; presenters[p]; p++) {
        const GPtrArray *results =
            G_STRUCT_MEMBER(GPtrArray *, analysis, presenters[p]->results_offset);
        for (guint i = 0; i < results->len; i++) {
            Answer *answer = answer_new();
            answer->presenter = presenters[p];
            answer->reader = reader;
            answer->result = results->pdata[i];
            presenters[p]->describe(analysis, answer);
            answer->word = answer->word ? answer->word : outcome_words[answer->outcome];
            answer_add_detail(answer, "Within", g_strdup(answer->within));
            /* A comparison says of each side what it lacks. */
            bool has_one_input = analysis->question != QUESTION_COMPARISON;
            if (has_one_input && answers->len == 0 && analysis->selections->len)
                findings_add_skipped(answer->findings, analysis->selections->pdata[0]);
            if (has_one_input && analysis_lost(analysis))
                answer_add_gap(answer, analysis, analysis_lost(analysis)->path,
                               lost_describe(analysis_lost(analysis)));
            g_ptr_array_add(answers, answer);
        }
    }
    return answers;
}

static int worst_first(gconstpointer a, gconstpointer b)
{
    return (int)(*(Answer *const *)b)->outcome - (int)(*(Answer *const *)a)->outcome;
}

void answers_sort_worst_first(GPtrArray *answers)
{
    g_ptr_array_sort(answers, worst_first);
}

char *answers_summary(const GPtrArray *answers)
{
    static const char *const states[] = {"no regression", "open cases",
                                         "faults that --fail-on lets through",
                                         "to be measured again", "failed the gate"};
    const Answer *worst = answers->len > 1 ? answers->pdata[0] : NULL;
    if (!worst || !worst->presenter->is_summarised)
        return NULL;
    guint count = 0;
    for (guint i = 0; i < answers->len; i++)
        count += ((const Answer *)answers->pdata[i])->outcome == worst->outcome;
    return g_strdup_printf("%u of %u %s %s %s.", count, answers->len, worst->presenter->name,
                           count == 1 ? "has" : "have", states[worst->outcome]);
}

json_t *environment_changes_to_json(const GPtrArray *changes)
{
    json_t *array = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const EnvironmentChange *change = changes->pdata[i];
        json_array_append_new(
            array, json_pack("{s:o, s:o, s:o, s:b}", "key", text_to_json(change->key), "baseline",
                             text_to_json(change->baseline), "candidate",
                             text_to_json(change->candidate), "requested", change->requested));
    }
    return array;
}

#include "store/analysis/history/trend.h"
#include "store/present/answer.h"
#include "store/present/digest.h"
#include "store/present/findings.h"
#include "store/present/names.h"
#include "store/present/questions/history_words.h"

#include <math.h>

#define MAX_CHANGES_TOLD 12
#define MAX_ENVIRONMENT_CHANGES 6

static const char *const kind_names[] = {[CHANGE_STEP] = "step", [CHANGE_DRIFT] = "drift"};

static double fitted_us(const CaseHistory *entry, bool last)
{
    return entry->times->len ? exp(time_at(entry, last ? entry->times->len - 1 : 0)->fitted) : NAN;
}

static void add_changes(Answer *answer, const History *history)
{
    guint count = history->changes->len;
    for (guint i = 0; i < MIN(count, MAX_CHANGES_TOLD); i++) {
        const Change *change = history->changes->pdata[i];
        g_autofree char *text = change_describe(history, change, MAX_ENVIRONMENT_CHANGES);
        if (!strstr(answer->headline, text))
            findings_add(answer->findings, FINDING_CHANGE, "%s", text);
        g_autofree char *line = change_acceptance(history, change);
        if (shift_stands_slower(&change->shift) && !change->shift.provisional)
            findings_add(answer->findings, FINDING_NEXT_STEP,
                         "If the change is intended, add this line to the file of --accept: %s",
                         line);
        if (shift_stands_slower(&change->shift) && change->shift.on_new_hosts)
            findings_add(answer->findings, FINDING_NEXT_STEP,
                         "Run on the earlier hosts again. If the new ones are known to be slower, "
                         "add this line to the file of --accept: %s",
                         line);
    }
    if (count > MAX_CHANGES_TOLD)
        findings_add(answer->findings, FINDING_CHANGE, "And %u more; --format json lists all.",
                     count - MAX_CHANGES_TOLD);
}

static void add_earlier_changes(Answer *answer, const History *history, const Analysis *analysis)
{
    const GPtrArray *wholes = analysis->whole_histories;
    for (guint h = 0; wholes && h < wholes->len; h++) {
        const History *whole = wholes->pdata[h];
        if (!g_ptr_array_find(whole->view->source->candidate.runs, history->view->runs->pdata[0],
                              NULL))
            continue;
        for (guint i = 0; i < MIN(whole->changes->len, MAX_CHANGES_TOLD); i++) {
            const Change *change = whole->changes->pdata[i];
            g_autofree char *text = change_describe(whole, change, 1);
            if (shift_stands_slower(&change->shift) && !change->shift.provisional &&
                night_first_run(whole->nights, change->shift.night - 1)->started < analysis->since)
                findings_add(answer->findings, FINDING_CHANGE, "From before these nights: %s",
                             text);
        }
    }
}

static void add_evidence(Answer *answer, const History *history)
{
    guint nights = history->nights->len;
    g_autofree char *runs = count_format(history->view->runs->len, "run");
    g_autofree char *first = night_format(history, 0);
    g_autofree char *last = night_format(history, nights - 1);
    findings_add(answer->findings, FINDING_TRUST, "%s on %u night%s, from %s to %s.%s", runs,
                 nights, text_plural(nights), first, last,
                 nights < history->view->runs->len
                     ? " The launches of one job, or within an hour of each other, are one night."
                     : "");
    g_autofree char *least = percent_format(history->detectable - 1);
    if (isfinite(history->detectable))
        findings_add(answer->findings, FINDING_TRUST,
                     "In a typical case, a step of about %s in the middle of these nights would be "
                     "found. A more recent step must be larger to be found.%s",
                     least,
                     nights < TREND_MIN_NIGHTS ? " With so few nights the noise is assumed." : "");
    if (history->left_out)
        findings_add(
            answer->findings, FINDING_WARNING,
            "%zu of the times were left out, since other processes disturbed them or ranks "
            "shared a GPU.",
            history->left_out);
    if (history->counts[CASE_SUSPECT])
        findings_add(answer->findings, FINDING_NEXT_STEP,
                     "One launch can be slow as a whole. Run again, over an hour after the last: "
                     "a real change will stand.");
}

static TestState test_state(CaseState state, Gate gate)
{
    static const Gate stops[CASE_COUNT] = {
        [CASE_FAILING] = 1U << VERDICT_FAILED,
        [CASE_STEPPED_SLOWER] = 1U << VERDICT_REGRESSED,
        [CASE_DRIFTED_SLOWER] = 1U << VERDICT_REGRESSED,
        [CASE_SUSPECT] = 1U << VERDICT_SUSPECT | GATE_RERUN,
    };
    return gate & stops[state]                             ? TEST_FAILED
           : state > CASE_STOPPED && state != CASE_UNKNOWN ? TEST_PASSED
                                                           : TEST_SKIPPED;
}

/* The newest that makes the case slower, or else its newest; NULL if the case no longer runs. */
static const Shift *main_shift(const CaseHistory *entry)
{
    if (entry->reason)
        return NULL;
    for (guint i = entry->shifts->len; i-- > 0;)
        if (shift_stands_slower(shift_at(entry, i)))
            return shift_at(entry, i);
    return entry->shifts->len ? shift_at(entry, entry->shifts->len - 1) : NULL;
}

static void add_tests(Answer *answer, const History *history, Gate gate)
{
    for (guint i = 0; i < history->cases->len; i++) {
        const CaseHistory *entry = history->cases->pdata[i];
        const char *state = case_state_names[entry->state];
        const Shift *shift = main_shift(entry);
        g_autofree char *size = shift ? ratio_format(shift->ratio) : NULL;
        g_autofree char *date = shift ? night_format(history, shift->night) : NULL;
        answer_add_test(answer,
                        (TestResult){case_test_name(&entry->result->key),
                                     test_state(entry->state, gate),
                                     entry->state == CASE_SUSPECT ? "rerun" : state,
                                     shift ? g_strdup_printf("%s: %s from %s", state, size, date)
                                           : g_strjoin(": ", state, entry->reason, NULL)});
    }
}

static double time_before(const CaseHistory *entry, const Shift *shift)
{
    return shift && shift->ended == NO_NIGHT ? fitted_us(entry, true) / shift->ratio
                                             : fitted_us(entry, false);
}

/* People see only those that changed. */
static void add_cases(Answer *answer, const History *history)
{
    g_autoptr(Names) names = names_new(history->view->cases);
    Sheet *sheet = answer_add_sheet(answer, FOR_PEOPLE | FOR_JSON,
                                    (Sheet){"cases", "Cases that changed", .noun = "case"});
    for (guint i = 0; sheet && i < history->cases->len; i++) {
        const CaseHistory *entry = history->cases->pdata[i];
        const Shift *shift = main_shift(entry);
        if (entry->state < CASE_STEADY || sheet->is_for_scripts)
            sheet_add(sheet, entry->state < CASE_SUSPECT, cell_key(&entry->result->key),
                      cell_take("|case", names_describe(names, &entry->result->key, PARTS_ALL)),
                      cell_text("state", case_state_names[entry->state]),
                      cell_text("reason|", entry->reason),
                      cell_time("first_us|", fitted_us(entry, false)),
                      cell_time("|before", time_before(entry, shift)),
                      cell_time("last_us|", fitted_us(entry, true)),
                      cell_time("|now", entry->reason ? NAN : fitted_us(entry, true)),
                      cell_ratio("|change", shift ? shift->ratio : NAN),
                      cell_take("|from", shift ? night_format(history, shift->night) : NULL));
    }
}

/* "2026-03-01 (all_reduce 8 MiB: timeout)". */
static char *launch_describe(const Launch *launch)
{
    g_autofree char *date = date_format(launch->run->started, DATE_ONLY);
    g_autofree char *name = case_key_describe(&launch->run_case->key);
    return g_strdup_printf("%s (%s: %s)", date, name, launch_reason(launch));
}

static void add_troubles(Answer *answer, const History *history, const Analysis *analysis)
{
    g_autofree char *wrong = history->was_wrong ? launch_describe(history->was_wrong) : NULL;
    g_autofree char *failed = history->had_failed ? launch_describe(history->had_failed) : NULL;
    g_autofree char *unfit = history->unfit ? launch_describe(history->unfit) : NULL;
    if (wrong) {
        g_autofree char *headline = answer->headline;
        answer->headline = g_strdup_printf("%s Results were wrong on %s.", headline, wrong);
        findings_add(answer->findings, FINDING_NEXT_STEP,
                     "Wrong results that come and go point to faulty hardware or a faulty library. "
                     "Once that is mended, start after that night with --since.");
    }
    if (history->is_uneven) {
        g_autofree char *headline = answer->headline;
        answer->headline = g_strdup_printf(
            "%s But several launches of the newest night were far slower than the rest.", headline);
        findings_add(
            answer->findings, FINDING_NEXT_STEP,
            "A night counts by its median launch. Add --outliers host to follow each host.");
    }
    if (failed)
        findings_add(answer->findings, FINDING_WARNING, "An earlier launch failed, last on %s.",
                     failed);
    if (unfit)
        answer_add_gap(answer, analysis, "the newest night",
                       g_strconcat("The newest night cannot be judged: ", unfit, NULL));
}

static char *start_of(const History *history, guint night)
{
    return night == NO_NIGHT ? NULL
                             : instant_format(night_first_run(history->nights, night)->started);
}

static void put_shift(Sheet *sheet, const History *history, const Shift *shift)
{
    sheet_put(sheet, cell_text("kind", shift->night == NO_NIGHT ? NULL : kind_names[shift->kind]),
              cell_take("started", start_of(history, shift->night)),
              cell_take("ended", start_of(history, shift->ended)),
              cell_ratio("ratio", shift->ratio), cell_flag("provisional", shift->provisional),
              cell_text("accepted", shift->accepted));
}

static void add_json(Answer *answer, const History *history)
{
    answer_add_fields(answer, json_pack("{s:i, s:o}", "nights", history->nights->len,
                                        "detectable_ratio", real_to_json(history->detectable)));
    Sheet *sheet = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "changes"});
    for (guint c = 0; sheet && c < history->changes->len; c++) {
        const Change *change = history->changes->pdata[c];
        json_t *cases = json_array();
        for (guint i = 0; i < change->cases->len; i++)
            json_array_append_new(
                cases, case_key_to_json(&((const CaseResult *)change->cases->pdata[i])->key));
        put_shift(sheet, history, &change->shift);
        sheet_add(
            sheet, false, cell_json("cases", cases),
            cell_json("environment_changes", environment_changes_to_json(change->environment)));
    }
}

/* One for each change of a case, or one with none. */
static void add_rows(Answer *answer, const History *history)
{
    static const Shift none = {.night = NO_NIGHT, .ended = NO_NIGHT, .ratio = NAN};
    Sheet *sheet = answer_add_sheet(answer, FOR_CSV, (Sheet){0});
    for (guint c = 0; sheet && c < history->cases->len; c++) {
        const CaseHistory *entry = history->cases->pdata[c];
        for (guint i = 0; i < MAX(entry->shifts->len, 1); i++) {
            sheet_put(sheet, cell_text("within", answer->within), cell_key(&entry->result->key),
                      cell_text("state", case_state_names[entry->state]),
                      cell_time("first_us", fitted_us(entry, false)),
                      cell_time("last_us", fitted_us(entry, true)));
            put_shift(sheet, history, entry->shifts->len ? shift_at(entry, i) : &none);
            sheet_end_row(sheet, false);
        }
    }
}

static void add_gauges(Answer *answer, const History *history)
{
    static const Gauge cases = {"history_cases", "Cases in the state, at the newest night"};
    static const Gauge last = {"history_last_run_timestamp_seconds", "When its newest run began"};
    answer_add_gauge(answer, (Reading){&last, "cluster", history_cluster(history),
                                       (double)history_last_start(history) / G_USEC_PER_SEC});
    for (CaseState state = 0; state < CASE_COUNT; state++)
        answer_add_gauge(answer, (Reading){&cases, "state", case_state_names[state],
                                           (double)history->counts[state]});
}

static void describe(const Analysis *analysis, Answer *answer)
{
    const History *history = answer->result;
    answer->outcome = history_outcome(history, analysis);
    answer->within = history->view->source->within;
    answer->title = g_strjoin(", ", "history", answer->within, NULL);
    answer->headline = history_headline(history);
    const CaseHistory *worst = history->cases->pdata[0];
    g_autofree char *name = case_key_describe(&worst->result->key);
    if (worst->reason)
        findings_add(answer->findings, FINDING_PATTERN, "%s: %s", name, worst->reason);
    add_changes(answer, history);
    add_earlier_changes(answer, history, analysis);
    add_evidence(answer, history);
    add_cases(answer, history);
    add_tests(answer, history, analysis->gate);
    add_troubles(answer, history, analysis);
    add_json(answer, history);
    add_rows(answer, history);
    add_gauges(answer, history);
}

const Presenter history_presenter = {
    .name = "histories",
    .results_offset = offsetof(Analysis, histories),
    .describe = describe,
};

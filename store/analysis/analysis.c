#include "store/analysis/analysis.h"

#include "store/analysis/comparison/sides.h"
#include "store/analysis/history/trend.h"
#include "store/analysis/launches/matching.h"
#include "store/analysis/pricing.h"
#include "store/workload/copies.h"

#include <math.h>

static bool check_key(const GPtrArray *datasets, const char *option, const char *key,
                      GError **error)
{
    if (!key || query_check_key((const Dataset *const *)datasets->pdata, datasets->len, key, error))
        return true;
    g_prefix_error(error, "--%s: ", option);
    return false;
}

static bool check_keys(const GPtrArray *datasets, const char *option, const GPtrArray *keys,
                       GError **error)
{
    for (guint i = 0; i < keys->len; i++)
        if (!check_key(datasets, option, keys->pdata[i], error))
            return false;
    return true;
}

static bool read_inputs(Analysis *analysis, const Inquiry *inquiry, GError **error)
{
    const Rules *rules = &inquiry->rules;
    const char *const *paths = inquiry->paths;
    bool merged = inquiry->question != QUESTION_COMPARISON || rules->by;
    g_autoptr(GPtrArray) datasets = g_ptr_array_new();
    for (guint i = 0; paths[i] && !(merged && i); i++) {
        Selection *selection = selection_load(merged ? paths : NAMES(paths[i]), inquiry, error);
        if (!selection)
            return false;
        g_ptr_array_add(analysis->selections, selection);
        g_ptr_array_add(datasets, selection->dataset);
        g_ptr_array_extend_and_steal(analysis->warnings,
                                     warnings_fold(selection->dataset->warnings));
    }
    bool ok = filter_check(inquiry->filter, (const Dataset *const *)datasets->pdata, datasets->len,
                           error);
    for (guint i = 0; ok && i < datasets->len; i++)
        ok = selection_filter(analysis->selections->pdata[i], inquiry->filter, error) &&
             selection_keep_period(analysis->selections->pdata[i], inquiry->period, error);
    return ok && check_key(datasets, "by", rules->by, error) &&
           check_key(datasets, "outliers", inquiry->outliers, error) &&
           check_key(datasets, "best", inquiry->best, error) &&
           check_keys(datasets, "within", rules->within, error) &&
           check_keys(datasets, "ignore", rules->ignored, error) &&
           check_keys(datasets, "changed", rules->changed, error);
}

static GPtrArray *runs_without(const GPtrArray *runs, GHashTable *unwanted)
{
    GPtrArray *kept = selected_runs_new();
    for (guint i = 0; i < runs->len; i++) {
        const SelectedRun *selected = runs->pdata[i];
        if (!g_hash_table_contains(unwanted, selected->run))
            selected_runs_add(kept, selected->run, selected->cases);
    }
    return kept;
}

/* The Runs of either side whose launch the other has too. */
static GHashTable *find_shared_runs(const Selection *baseline, const Selection *candidate)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    const GPtrArray *const sides[] = {baseline->runs, candidate->runs};
    for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
        for (guint i = 0; i < sides[side]->len; i++)
            g_ptr_array_add(runs, (gpointer)((const SelectedRun *)sides[side]->pdata[i])->run);
    g_autoptr(GHashTable) originals = copies_find(runs);
    GHashTable *shared = g_hash_table_new(NULL, NULL);
    GHashTableIter copies;
    g_hash_table_iter_init(&copies, originals);
    for (gpointer copy = NULL, original = NULL;
         g_hash_table_iter_next(&copies, &copy, &original);) {
        g_hash_table_add(shared, copy);
        g_hash_table_add(shared, original);
    }
    return shared;
}

/* A launch that both have is the baseline's, unless the candidate has no other. */
static bool compare_input(Analysis *analysis, guint index, const Rules *rules, GError **error)
{
    const Selection *old = analysis->selections->pdata[0];
    const Selection *new = analysis->selections->pdata[index];
    NamedRuns baseline = {analysis->paths[0], old->runs, old};
    NamedRuns candidate = {analysis->paths[index], new->runs, new};
    if (rules->latest != NO_VALUE && !selected_runs_check_dated(new->runs, "--latest", error))
        return false;
    g_autoptr(GHashTable) shared = find_shared_runs(old, new);
    g_autoptr(GPtrArray) only_old = runs_without(old->runs, shared);
    g_autoptr(GPtrArray) only_new = runs_without(new->runs, shared);
    if (only_old->len == 0 && only_new->len == 0)
        return error_false(error, ERROR_INPUT,
                           "'%s' and '%s' hold the same launches, so there is nothing to compare; "
                           "check the paths, or measure the candidate",
                           baseline.name, candidate.name);
    *(only_new->len ? &candidate.runs : &baseline.runs) = only_new->len ? only_new : only_old;
    guint first = analysis->comparisons->len;
    if (!compare_sides(baseline, candidate, rules, analysis->comparisons, error))
        return false;
    for (guint i = first; i < analysis->comparisons->len; i++) {
        Comparison *comparison = analysis->comparisons->pdata[i];
        (only_new->len ? &comparison->baseline : &comparison->candidate)->shared_runs =
            new->runs->len - only_new->len;
    }
    return true;
}

static GPtrArray *histories_of(const GPtrArray *views, const Inquiry *inquiry)
{
    GPtrArray *histories = g_ptr_array_new_with_free_func((GDestroyNotify)history_free);
    for (guint i = 0; i < views->len; i++)
        g_ptr_array_add(histories, history_new(views->pdata[i], inquiry->rules.threshold,
                                               inquiry->acceptances));
    return histories;
}

/* What began before a window and still stands is worth a word, but does not fail it. */
static bool follow_earlier_nights(Analysis *analysis, const Inquiry *inquiry, const Rules *rules,
                                  GError **error)
{
    Selection whole = *(const Selection *)analysis->selections->pdata[0];
    whole.runs = selected_runs_new();
    bool ok = selection_filter(&whole, inquiry->filter, error) &&
              selection_keep_period(&whole, (Period){NO_VALUE, inquiry->period.until}, error);
    if (ok) {
        analysis->whole_views = views_of_runs(whole.runs, rules, QUESTION_HISTORY);
        analysis->whole_histories = histories_of(analysis->whole_views, inquiry);
    }
    g_ptr_array_unref(whole.runs);
    return ok;
}

static bool summarise(Analysis *analysis, const Inquiry *inquiry, const Rules *rules,
                      GError **error)
{
    const Selection *selection = analysis->selections->pdata[0];
    bool is_history = analysis->question == QUESTION_HISTORY;
    if ((is_history || rules->latest != NO_VALUE) &&
        !selected_runs_check_dated(selection->runs, is_history ? "--history" : "--latest", error))
        return false;
    analysis->views = views_of_runs(selection->runs, rules, analysis->question);
    if (!is_history)
        return true;
    g_ptr_array_extend_and_steal(analysis->histories, histories_of(analysis->views, inquiry));
    histories_find_silent(analysis->histories);
    if (analysis->since != NO_VALUE && !follow_earlier_nights(analysis, inquiry, rules, error))
        return false;
    for (guint i = 0; i < inquiry->acceptances->len; i++) {
        const Acceptance *acceptance = inquiry->acceptances->pdata[i];
        if (!acceptance->is_used)
            g_ptr_array_add(
                analysis->warnings,
                g_strdup_printf("%s covers no slower change; check its date and conditions",
                                acceptance->place));
    }
    return true;
}

const GPtrArray *analysis_host_fleets(const Analysis *analysis)
{
    return analysis->contracted->len ? analysis->contracted : analysis->fleets;
}

static bool analyse(Analysis *analysis, const Inquiry *inquiry, GError **error)
{
    const Selection *first = analysis->selections->pdata[0];
    Rules own = inquiry->rules;
    own.by_share = sizes_match_by_share(analysis->selections, &own);
    const Rules *rules = &own;
    if (own.by_share && inquiry->question != QUESTION_COMPARISON)
        g_ptr_array_add(analysis->warnings, g_strdup(BY_SHARE));
    bool by_host = g_strcmp0(inquiry->outliers, "host") == 0;
    if (inquiry->over_time && !selected_runs_check_dated(first->runs, "--history", error))
        return false;
    if (inquiry->outliers)
        fleets_find(first->runs,
                    &(FleetQuestion){inquiry->outliers, rules, inquiry->switches,
                                     by_host ? analysis->requirements : NULL,
                                     .over_time = inquiry->over_time},
                    analysis->fleets);
    if (analysis->requirements->len && !by_host)
        fleets_find(first->runs,
                    &(FleetQuestion){intern("host"), rules, inquiry->switches,
                                     analysis->requirements, .only_misses = true},
                    analysis->contracted);
    expectations_find(analysis->requirements, analysis_host_fleets(analysis),
                      analysis->expectations);
    if (inquiry->health)
        g_ptr_array_add(analysis->healths, health_new(first->runs, inquiry->network));
    if (inquiry->question == QUESTION_FLEET)
        return true;
    if (inquiry->question == QUESTION_RANKING)
        return (rules->latest == NO_VALUE ||
                selected_runs_check_dated(first->runs, "--latest", error)) &&
               rankings_find(first->runs, inquiry->best, rules, analysis->rankings,
                             analysis->warnings, error);
    if (inquiry->question != QUESTION_COMPARISON)
        return summarise(analysis, inquiry, rules, error);
    if (rules->by)
        return compare_by_key(first, rules->by, inquiry->baseline, rules, analysis, error);
    for (guint i = 1; i < analysis->selections->len; i++)
        if (!compare_input(analysis, i, rules, error))
            return false;
    return true;
}

static Analysis *analysis_empty(const Inquiry *inquiry)
{
    Analysis *analysis = g_new(Analysis, 1);
    *analysis = (Analysis){
        .question = inquiry->question,
        .paths = inquiry->paths,
        .threshold = inquiry->rules.threshold,
        .gate = inquiry->gate,
        .since = inquiry->period.since,
        .selections = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .comparisons = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free),
        .fleets = g_ptr_array_new_with_free_func((GDestroyNotify)fleet_free),
        .contracted = g_ptr_array_new_with_free_func((GDestroyNotify)fleet_free),
        .expectations = g_ptr_array_new_with_free_func((GDestroyNotify)expectation_free),
        .requirements = g_ptr_array_ref(inquiry->requirements),
        .histories = g_ptr_array_new_with_free_func((GDestroyNotify)history_free),
        .rankings = g_ptr_array_new_with_free_func((GDestroyNotify)ranking_free),
        .healths = g_ptr_array_new_with_free_func((GDestroyNotify)health_free),
    };
    return analysis;
}

Analysis *analysis_of_scan(const Run *run)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    Inquiry inquiry = {
        QUESTION_FLEET,
        .rules = {DEFAULT_THRESHOLD_PERCENT / 100.0, NO_VALUE, .ignored = none, .within = none},
        .requirements = none, .gate = DEFAULT_GATE};
    Analysis *analysis = analysis_empty(&inquiry);
    g_autoptr(GPtrArray) runs = selected_runs_new();
    selected_runs_add(runs, run, run->cases);
    fleets_find(runs, &(FleetQuestion){intern("host"), .rules = &inquiry.rules}, analysis->fleets);
    return analysis;
}

const SkippedInput *analysis_lost(const Analysis *analysis)
{
    return analysis->selections->len ? ((const Selection *)analysis->selections->pdata[0])->lost
                                     : NULL;
}

Analysis *analysis_new(const Inquiry *inquiry, GError **error)
{
    g_autoptr(Analysis) analysis = analysis_empty(inquiry);
    bool ok = read_inputs(analysis, inquiry, error) && analyse(analysis, inquiry, error);
    for (guint i = 0; ok && inquiry->rules.workload && i < analysis->comparisons->len; i++) {
        Comparison *comparison = analysis->comparisons->pdata[i];
        comparison->price = price_new(comparison, inquiry->rules.workload);
    }
    if (inquiry->rules.workload)
        g_ptr_array_extend_and_steal(analysis->warnings, warnings_fold(inquiry->warnings));
    return ok ? g_steal_pointer(&analysis) : NULL;
}

const GPtrArray *analysis_views(Analysis *analysis)
{
    const Selection *first = analysis->selections->pdata[0];
    if (analysis->views)
        return analysis->views;
    analysis->views = analysis->comparisons->len ? views_of_comparisons(analysis->comparisons)
                      : analysis->rankings->len
                          ? g_ptr_array_new()
                          : views_of_plain_runs(first->runs, analysis->question);
    for (guint i = 0; i < analysis->rankings->len; i++)
        g_ptr_array_extend(analysis->views, ((const Ranking *)analysis->rankings->pdata[i])->views,
                           NULL, NULL);
    return analysis->views;
}

void analysis_free(Analysis *analysis)
{
    if (!analysis)
        return;
    g_ptr_array_unref(analysis->histories);
    g_clear_pointer(&analysis->whole_histories, g_ptr_array_unref);
    g_clear_pointer(&analysis->whole_views, g_ptr_array_unref);
    g_ptr_array_unref(analysis->rankings);
    g_ptr_array_unref(analysis->healths);
    g_clear_pointer(&analysis->views, g_ptr_array_unref);
    g_ptr_array_unref(analysis->fleets);
    g_ptr_array_unref(analysis->contracted);
    g_ptr_array_unref(analysis->expectations);
    g_ptr_array_unref(analysis->requirements);
    g_ptr_array_unref(analysis->comparisons);
    g_ptr_array_unref(analysis->warnings);
    g_ptr_array_unref(analysis->selections);
    g_free(analysis);
}

bool gate_stops(Gate gate, const CaseResult *result)
{
    return gate & 1U << result->verdict || (result->unstable && gate & GATE_UNSTABLE);
}

const char *const outcome_words[] = {"PASS", "UNCLEAR", "WARN", "RERUN", "FAIL"};

/* What a fault of those kinds makes of the answer, if it is there. */
static Outcome outcome_if(bool is_there, Gate kinds, Gate gate)
{
    return !is_there                    ? OUTCOME_PASS
           : gate & kinds & ~GATE_RERUN ? OUTCOME_FAIL
           : gate & kinds               ? OUTCOME_RERUN
                                        : OUTCOME_WARN;
}

static Outcome worst_of(const Outcome *outcomes, size_t count)
{
    Outcome worst = OUTCOME_PASS;
    for (size_t i = 0; i < count; i++)
        worst = MAX(worst, outcomes[i]);
    return worst;
}
#define WORST(...) worst_of((Outcome[]){__VA_ARGS__}, G_N_ELEMENTS(((Outcome[]){__VA_ARGS__})))

static Outcome priced_outcome(const Comparison *comparison, Gate gate)
{
    const Price *price = comparison->price;
    bool is_cleared = price->verdict >= VERDICT_IMPROVED && price->unpriced->len == 0;
    return WORST(outcome_if(comparison->counts[VERDICT_FAILED], GATE_FAILED, gate),
                 outcome_if(price->may_hide_slowdown, GATE_SUSPECT | GATE_RERUN, gate),
                 outcome_if(price->verdict == VERDICT_REGRESSED, GATE_SLOWER, gate),
                 outcome_if(price->verdict == VERDICT_SUSPECT, GATE_SUSPECT | GATE_RERUN, gate),
                 outcome_if(comparison_lost(comparison) || comparison->reruns[RERUN_UNFINISHED],
                            GATE_RERUN, gate),
                 gate & 1U << price->verdict ? OUTCOME_FAIL
                 : is_cleared                ? OUTCOME_PASS
                                             : OUTCOME_UNCLEAR);
}

Outcome comparison_outcome(const Comparison *comparison, Gate gate)
{
    if (comparison->price)
        return priced_outcome(comparison, gate);
    for (guint i = 0; i < comparison->cases->len; i++)
        if (gate_stops(gate, comparison_case(comparison, i)))
            return OUTCOME_FAIL;
    Verdict worst = comparison_verdict(comparison);
    Verdict broad = comparison_broad_verdict(comparison);
    return WORST(outcome_if(broad <= VERDICT_SUSPECT, 1U << broad, gate),
                 outcome_if(comparison_needs_rerun(comparison), GATE_RERUN, gate),
                 outcome_if(worst <= VERDICT_MISSING || comparison->unstable_count, 0, gate),
                 comparison->is_cleared ? OUTCOME_PASS : OUTCOME_UNCLEAR);
}

Outcome fleet_outcome(const Fleet *fleet, const Analysis *analysis)
{
    const GPtrArray *suspects = fleet->blame.suspects;
    const GPtrArray *bad = fleet->bad_teams;
    Gate gate = analysis->gate;
    bool is_judged = fleet->judgement.detectable / (1 + analysis->threshold) < MOST_DETECTABLE &&
                     fleet->unjudged->len == 0 && fleet->small_lags->len == 0;
    return WORST(outcome_if(suspects->len && !((const Suspect *)suspects->pdata[0])->provisional,
                            GATE_SLOWER, gate),
                 outcome_if(bad->len && ((const Team *)bad->pdata[0])->failure, GATE_FAILED, gate),
                 outcome_if(bad->len, GATE_SUSPECT | GATE_RERUN, gate),
                 outcome_if(fleet->is_unfinished || analysis_lost(analysis), GATE_RERUN, gate),
                 outcome_if(fleet->judgement.impossible || fleet->erratic->len, 0, gate),
                 is_judged ? OUTCOME_PASS : OUTCOME_UNCLEAR);
}

Outcome expectation_outcome(const Expectation *expectation, const Analysis *analysis)
{
    Gate gate = analysis->gate;
    return WORST(
        outcome_if(expectation_is_missed(expectation), GATE_SLOWER | GATE_FAILED, gate),
        outcome_if(expectation->counts[RULE_OPEN] || analysis_lost(analysis), GATE_RERUN, gate),
        outcome_if(expectation->other_failure, 0, gate));
}

Outcome history_outcome(const History *history, const Analysis *analysis)
{
    const size_t *counts = history->counts;
    Gate gate = analysis->gate;
    bool is_judged = history->nights->len >= TREND_MIN_NIGHTS && !isnan(history->detectable);
    return WORST(
        outcome_if(counts[CASE_STEPPED_SLOWER] || counts[CASE_DRIFTED_SLOWER], GATE_SLOWER, gate),
        outcome_if(counts[CASE_FAILING], GATE_FAILED, gate),
        outcome_if(counts[CASE_SUSPECT], GATE_SUSPECT | GATE_RERUN, gate),
        outcome_if(history->unfit || analysis_lost(analysis), GATE_RERUN, gate),
        outcome_if(counts[CASE_STOPPED] || history->was_wrong || history->is_uneven ||
                       history->silent_since != NO_VALUE,
                   0, gate),
        is_judged ? OUTCOME_PASS : OUTCOME_UNCLEAR);
}

Outcome ranking_outcome(const Ranking *ranking, const Analysis *analysis)
{
    return WORST(outcome_if(ranking->has_failures, GATE_FAILED, analysis->gate),
                 ranking->unpriced && ranking->unpriced->len ? OUTCOME_UNCLEAR : OUTCOME_PASS,
                 outcome_if(ranking->unfit || analysis_lost(analysis), GATE_RERUN, analysis->gate));
}

Outcome health_outcome(const Health *health, const Analysis *analysis)
{
    const size_t *counts = health->counts;
    Gate gate = analysis->gate;
    return WORST(outcome_if(counts[HEALTH_SHORT], GATE_SLOWER, gate),
                 outcome_if(counts[HEALTH_FAILED] || counts[HEALTH_IMPOSSIBLE], GATE_FAILED, gate),
                 outcome_if(health->unfinished || analysis_lost(analysis), GATE_RERUN, gate),
                 counts[HEALTH_GOOD] && !health->lacks_table ? OUTCOME_PASS : OUTCOME_UNCLEAR);
}

Outcome analysis_outcome(const Analysis *analysis)
{
    Outcome worst = OUTCOME_PASS;
    for (guint i = 0; i < analysis->comparisons->len; i++)
        worst = MAX(worst, comparison_outcome(analysis->comparisons->pdata[i], analysis->gate));
    for (guint i = 0; i < analysis->fleets->len; i++)
        worst = MAX(worst, fleet_outcome(analysis->fleets->pdata[i], analysis));
    for (guint i = 0; i < analysis->expectations->len; i++)
        worst = MAX(worst, expectation_outcome(analysis->expectations->pdata[i], analysis));
    for (guint i = 0; i < analysis->histories->len; i++)
        worst = MAX(worst, history_outcome(analysis->histories->pdata[i], analysis));
    for (guint i = 0; i < analysis->rankings->len; i++)
        worst = MAX(worst, ranking_outcome(analysis->rankings->pdata[i], analysis));
    for (guint i = 0; i < analysis->healths->len; i++)
        worst = MAX(worst, health_outcome(analysis->healths->pdata[i], analysis));
    return worst;
}

int outcome_exit_status(Outcome outcome)
{
    return outcome == OUTCOME_FAIL ? 1 : outcome == OUTCOME_RERUN ? 3 : 0;
}

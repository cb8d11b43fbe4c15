#include "store/compare/analysis.h"

#include "store/compare/contest.h"
#include "store/compare/outliers/outliers.h"
#include "store/compare/portions.h"
#include "store/compare/prose.h"
#include "store/model/copies.h"
#include "store/model/query.h"

#include <math.h>

#define DEFAULT_THRESHOLD_PERCENT 3
#define MAX_THRESHOLD_PERCENT 10000
#define DEFAULT_GATE                                                                               \
    (1U << VERDICT_REGRESSED | 1U << VERDICT_FAILED | 1U << VERDICT_MISSING | GATE_RERUN)

const OptionSpec analysis_options[] = {
    {"threshold", 0, "PERCENT", "The slowdown that is acceptable (3)"},
    {"where", 0, "KEY=VALUE", "Keep only the matching cases and runs; may repeat"},
    {"by", 0, "KEY", "Merge the INPUTs, and make a side of each value of KEY"},
    {"baseline", 0, "VALUE", "The value of --by's KEY that the others are compared with"},
    {"within", 0, "KEY", "Make one comparison for each value of KEY; may repeat"},
    {"ignore", 0, "KEY", "Match cases that differ in KEY, or pool runs that do; may repeat"},
    {"changed", 0, "KEY",
     "Refuse unless each side has one value of KEY, and they differ; may repeat"},
    {"latest", 0, "N", "Keep only the candidate's N newest runs of each case"},
    {"outliers", 0, "KEY", "Find the slow or failing values of KEY, such as host"},
    {"fail-on", 0, "VERDICTS",
     "What stops the gate (regressed,failed,missing,rerun); also takes the other verdicts, "
     "'unstable' and 'none'"},
    {0},
};

bool analysis_parse_threshold(const Options *options, double *threshold, GError **error)
{
    double percent = DEFAULT_THRESHOLD_PERCENT;
    if (!options_real(options, "threshold", 0, MAX_THRESHOLD_PERCENT, &percent, error))
        return false;
    *threshold = percent / 100;
    return true;
}

/* The distinct interned words of an option that may repeat and may hold commas. */
static GPtrArray *option_words(const Options *options, const char *name)
{
    GPtrArray *all = g_ptr_array_new();
    for (const char *const *value = options_values(options, name); *value; value++) {
        g_auto(GStrv) words = **value ? g_strsplit(*value, ",", -1) : g_strsplit(",", ",", -1);
        for (char **word = words; *word; word++) {
            const char *interned = intern(g_strstrip(*word));
            if (!g_ptr_array_find(all, interned, NULL))
                g_ptr_array_add(all, (gpointer)interned);
        }
    }
    return all;
}

static bool parse_gate(const Options *options, Gate *gate, GError **error)
{
    const char *names[VERDICT_COUNT + 4] = {[VERDICT_COUNT] = "unstable", "rerun", "none"};
    memcpy(names, verdict_names, VERDICT_COUNT * sizeof *names);

    g_autoptr(GPtrArray) words = option_words(options, "fail-on");
    *gate = words->len ? 0 : DEFAULT_GATE;
    for (guint i = 0; i < words->len; i++) {
        unsigned bit = 0;
        while (names[bit] && !g_str_equal(names[bit], words->pdata[i]))
            bit++;
        if (!names[bit])
            return error_unknown(error, "--fail-on verdict", words->pdata[i], names);
        if (1U << bit <= GATE_RERUN)
            *gate |= 1U << bit;
    }
    return true;
}

static bool check_usage(const Options *options, GError **error)
{
    static const char *const comparing_only[] = {"by", "baseline", "latest", "changed", "fail-on"};
    bool outliers = options_given(options, "outliers");
    for (size_t i = 0; outliers && i < G_N_ELEMENTS(comparing_only); i++)
        if (options_given(options, comparing_only[i]))
            return error_false(error, ERROR_INPUT,
                               "--%s does not apply to --outliers, which has no two sides",
                               comparing_only[i]);
    if (options_given(options, "baseline") && !options_given(options, "by"))
        return error_false(error, ERROR_INPUT,
                           "--baseline names a value of --by KEY; to compare files, put the "
                           "baseline first");

    const char *const *paths = options_arguments(options);
    if (!paths[0])
        return error_false(error, ERROR_INPUT, "no INPUT was given; see --help");
    if (!paths[1] && !outliers && !options_given(options, "by"))
        return error_false(error, ERROR_INPUT,
                           "'%s' has nothing to be compared with; add a CANDIDATE, or divide it "
                           "with --by KEY --baseline VALUE",
                           paths[0]);
    return true;
}

static bool read_inputs(Analysis *analysis, const Options *options, GError **error)
{
    bool merged = options_given(options, "by") || options_given(options, "outliers");
    const char *const *paths = options_arguments(options);
    for (guint i = 0; paths[i] && !(merged && i); i++) {
        const char *const alone[] = {paths[i], NULL};
        Selection *selection = selection_load(merged ? paths : alone, options, error);
        if (!selection)
            return false;
        g_ptr_array_add(analysis->selections, selection);
        const GPtrArray *warnings = selection->dataset->warnings;
        for (guint j = 0; j < warnings->len; j++)
            g_ptr_array_add(analysis->warnings, g_strdup(warnings->pdata[j]));
    }
    return selections_filter((Selection *const *)analysis->selections->pdata,
                             analysis->selections->len, options, error);
}

static bool check_keys(const Analysis *analysis, const Options *options, GError **error)
{
    guint count = analysis->selections->len;
    g_autofree const Dataset **datasets = g_new(const Dataset *, count);
    for (guint i = 0; i < count; i++)
        datasets[i] = ((const Selection *)analysis->selections->pdata[i])->dataset;

    static const char *const key_options[] = {"by", "outliers", "within", "ignore", "changed"};
    for (size_t i = 0; i < G_N_ELEMENTS(key_options); i++) {
        g_autoptr(GPtrArray) keys = option_words(options, key_options[i]);
        bool takes_one = i < 2;
        if (takes_one && keys->len > 1)
            return error_false(error, ERROR_INPUT,
                               "--%s takes one KEY; divide further with --within", key_options[i]);
        for (guint j = 0; j < keys->len; j++)
            if (!query_check_key(datasets, count, keys->pdata[j], error)) {
                g_prefix_error(error, "--%s: ", key_options[i]);
                return false;
            }
    }
    return true;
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
    Contestant baseline = {analysis->paths[0], old->runs, old->dataset->skipped};
    Contestant candidate = {analysis->paths[index], new->runs, new->dataset->skipped};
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
    if (!contest_hold(baseline, candidate, rules, analysis->comparisons, error))
        return false;
    guint count = new->runs->len - only_new->len;
    for (guint i = first; count && i < analysis->comparisons->len; i++)
        findings_add(((Comparison *)analysis->comparisons->pdata[i])->findings, FINDING_WARNING,
                     "Both inputs hold %u of the launches, which count%s only in the %s.", count,
                     count == 1 ? "s" : "", only_new->len ? "baseline" : "candidate");
    return true;
}

static bool analyse(Analysis *analysis, const Options *options, const Rules *rules, GError **error)
{
    const Selection *first = analysis->selections->pdata[0];
    if (options_given(options, "outliers"))
        return outliers_find(first, options_value(options, "outliers"), rules, analysis->fleets,
                             error);
    if (options_given(options, "by"))
        return contest_hold_by(first, options_value(options, "by"),
                               options_value(options, "baseline"), rules, analysis, error);
    for (guint i = 1; i < analysis->selections->len; i++)
        if (!compare_input(analysis, i, rules, error))
            return false;
    return true;
}

Analysis *analysis_new(const Options *options, GError **error)
{
    g_autoptr(Analysis) analysis = g_new(Analysis, 1);
    *analysis = (Analysis){
        .paths = g_strdupv((char **)options_arguments(options)),
        .selections = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .comparisons = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free),
        .fleets = g_ptr_array_new_with_free_func((GDestroyNotify)fleet_free),
    };
    g_autoptr(GPtrArray) ignored = option_words(options, "ignore");
    g_autoptr(GPtrArray) within = option_words(options, "within");
    g_autoptr(GPtrArray) changed = option_words(options, "changed");
    Rules rules = {.latest = NO_VALUE,
                   .ignored = ignored,
                   .within = within,
                   .changed = changed,
                   .by = intern(options_value(options, "by"))};
    if (!analysis_parse_threshold(options, &rules.threshold, error) ||
        !options_integer(options, "latest", 1, G_MAXINT, &rules.latest, error) ||
        !parse_gate(options, &analysis->gate, error) || !check_usage(options, error))
        return NULL;
    analysis->threshold = rules.threshold;

    if (!read_inputs(analysis, options, error) || !check_keys(analysis, options, error) ||
        !analyse(analysis, options, &rules, error))
        return NULL;
    return g_steal_pointer(&analysis);
}

void analysis_free(Analysis *analysis)
{
    if (!analysis)
        return;
    g_ptr_array_unref(analysis->fleets);
    g_ptr_array_unref(analysis->comparisons);
    g_ptr_array_unref(analysis->warnings);
    g_ptr_array_unref(analysis->selections);
    g_strfreev(analysis->paths);
    g_free(analysis);
}

bool gate_stops(Gate gate, const CaseResult *result)
{
    return gate & 1U << result->verdict || (result->unstable && gate & GATE_UNSTABLE);
}

const char *const outcome_words[] = {"PASS", "UNCLEAR", "WARN", "RERUN", "FAIL"};

Outcome comparison_outcome(const Comparison *comparison, Gate gate)
{
    for (guint i = 0; i < comparison->cases->len; i++)
        if (gate_stops(gate, comparison_case(comparison, i)))
            return OUTCOME_FAIL;
    if (comparison_needs_rerun(comparison))
        return gate & GATE_RERUN ? OUTCOME_RERUN : OUTCOME_WARN;
    Verdict worst = comparison_verdict(comparison);
    if (worst <= VERDICT_MISSING || comparison->unstable_count)
        return OUTCOME_WARN;
    return worst == VERDICT_IMPROVED || worst == VERDICT_NOT_SLOWER ? OUTCOME_PASS
                                                                    : OUTCOME_UNCLEAR;
}

Outcome fleet_outcome(const Fleet *fleet)
{
    if (fleet_fails(fleet))
        return OUTCOME_FAIL;
    if (skipped_find_lost(fleet->skipped))
        return OUTCOME_RERUN;
    if (isnan(fleet->detectable))
        return OUTCOME_UNCLEAR;
    const Finding *first = fleet->findings->pdata[0];
    return first->kind == FINDING_WARNING ? OUTCOME_WARN : OUTCOME_PASS;
}

Outcome analysis_outcome(const Analysis *analysis)
{
    Outcome worst = OUTCOME_PASS;
    for (guint i = 0; i < analysis->comparisons->len; i++)
        worst = MAX(worst, comparison_outcome(analysis->comparisons->pdata[i], analysis->gate));
    for (guint i = 0; i < analysis->fleets->len; i++)
        worst = MAX(worst, fleet_outcome(analysis->fleets->pdata[i]));
    return worst;
}

int outcome_exit_status(Outcome outcome)
{
    return outcome == OUTCOME_FAIL ? 1 : outcome == OUTCOME_RERUN ? 3 : 0;
}

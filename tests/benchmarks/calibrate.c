/* Measures the decision rule on repeated launches of unchanged code: it deals them to two sides,
 * counts the false alarms, then slows some cases and counts what is caught. */
#include "store/analysis/analysis.h"
#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches/launch.h"
#include "store/analysis/launches/matching.h"
#include "store/analysis/launches/subsets.h"
#include "store/base/program.h"
#include "store/base/text_table.h"
#include "store/commands/inquiry_options.h"

#include <math.h>
#include <stdlib.h>

#define MAX_LAUNCHES 1000
#define MAX_RUNS_TO_SPLIT 10

typedef enum {
    PLANT_TENTH,
    PLANT_HALF,
    PLANT_ALL,
    PLANT_LARGER_HALF,
    PLANT_LARGEST,
    PLANT_NEIGHBOURS
} Plant;

static const OptionSpec own_options[] = {
    {"launches", 0, "A,B",
     .help = "Launches of the baseline and the candidate; may repeat (1,1 5,1 3,3 5,5)"},
    {"slowdown", 0, "PERCENT", "The slowdown to plant", "25", ANY_NUMBER(0, 1e6)},
    {"plant", 0, "tenth|half|all|larger-half|six-largest|five-neighbours", "The cases to slow",
     "tenth", .takes = TAKES_CHOICE},
    {"one-round", 0, NULL, .help = "Use only one round of each launch"},
    {"cases", 0, "N", "Make a sweep of N cases, dealing the launches anew for each",
     WHOLE_NUMBER(1, 1e6)},
    {"trials", 0, "N", "The number of random deals for each cluster", "1000", WHOLE_NUMBER(1, 1e6)},
    {"every-split", 0, NULL, .help = "Make every possible deal once, of up to ten runs"},
    {0},
};

static const CommandSpec command = {
    .name = "calibrate",
    .arguments = "INPUT...",
    .summary = "Measures ddlb-compare's false alarms and power on repeated launches of unchanged "
               "code. Each cluster is dealt apart.",
    .examples = "Example:\n  calibrate repeats.h5 --launches 3,3 --slowdown 10\n",
    .options = (const OptionSpec *const[]){own_options, inquiry_options, INPUT_OPTIONS, NULL},
};

typedef struct {
    size_t deals;
    size_t failed; /* deals with exit status 1 */
    size_t rerun;  /* and with 3 */
    size_t passed; /* and with PASS */
    size_t planted;
    size_t caught;
    size_t noticed; /* caught, or suspect */
} Score;

typedef struct {
    double threshold;
    double slowdown_percent;
    int plant;
    bool one_round;
    bool every_split;
    int64_t sweep_size; /* or NO_VALUE for the input's own */
    int64_t trials;
    size_t launches[2]; /* of the baseline and the candidate */

    GPtrArray *sources; /* CaseResult of one cluster, with all launches as the baseline's */
    GRand *random;
    Score unchanged, slowed;
} Experiment;

/* One deal. It owns copies of the RunCases that it changes. */
typedef struct {
    const Experiment *experiment;
    GHashTable *places; /* each Run's place in the shuffle */
    GPtrArray *copies;
    guint32 round;
} Deal;

/* A run keeps its place from case to case, so it stays whole and on one side. */
static guint32 place_of(Deal *deal, const Run *run)
{
    gpointer place = g_hash_table_lookup(deal->places, run);
    if (!place) {
        place = GUINT_TO_POINTER(g_rand_int(deal->experiment->random) | 1);
        if (deal->experiment->sweep_size == NO_VALUE)
            g_hash_table_insert(deal->places, (gpointer)run, place);
    }
    return GPOINTER_TO_UINT(place);
}

/* The timed launches that come first in the shuffle, enough for both sides. */
static Launch *draw_launches(Deal *deal, const CaseSide *all)
{
    size_t wanted = deal->experiment->launches[0] + deal->experiment->launches[1];
    Launch *drawn = g_new0(Launch, wanted + 1);
    g_autofree guint32 *places = g_new(guint32, wanted + 1);
    size_t count = 0;
    for (const Launch *each = all->launches; each < all->launches + all->count; each++) {
        if (!(each->time_us > 0))
            continue;
        guint32 place = place_of(deal, each->run);
        size_t at = count;
        for (; at > 0 && places[at - 1] > place; at--) {
            places[at] = places[at - 1];
            drawn[at] = drawn[at - 1];
        }
        places[at] = place;
        drawn[at] = *each;
        drawn[at].left_out = NOT_LEFT_OUT;
        count = MIN(count + 1, wanted);
    }
    return drawn;
}

static void run_case_free(gpointer data)
{
    g_array_unref(((RunCase *)data)->measurements);
    g_free(data);
}

static const RunCase *altered(Deal *deal, const RunCase *original, double factor)
{
    g_assert(original);
    RunCase *copy = g_new(RunCase, 1);
    *copy = (RunCase){original->key, g_array_new(FALSE, FALSE, sizeof(Measurement))};
    g_ptr_array_add(deal->copies, copy);
    guint rounds = original->measurements->len;
    for (guint i = 0; i < rounds; i++) {
        Measurement measurement = *run_case_at(original, i);
        measurement.summary.median_us *= factor;
        measurement.summary.mean_us *= factor;
        measurement.summary.p10_us *= factor;
        if (!deal->experiment->one_round || i == deal->round % rounds)
            g_array_append_val(copy->measurements, measurement);
    }
    return copy;
}

static CaseSide side_of(Deal *deal, const Launch *launches, size_t count, double factor)
{
    CaseSide side = {g_memdup2(launches, count * sizeof *launches), count, .time_us = NAN};
    for (size_t i = 0; (factor != 1 || deal->experiment->one_round) && i < count; i++)
        side.launches[i] = launch_new(launches[i].run, altered(deal, launches[i].run_case, factor),
                                      launches[i].hosts, QUESTION_COMPARISON);
    return side;
}

static const CaseResult *source_at(const Experiment *experiment, size_t index, size_t count)
{
    return experiment->sources->pdata[index * experiment->sources->len / count];
}

static size_t count_longer(const Experiment *experiment, const CaseResult *source)
{
    size_t longer = 0;
    for (guint i = 0; i < experiment->sources->len; i++) {
        const CaseResult *other = experiment->sources->pdata[i];
        longer += other->key.bytes != source->key.bytes
                      ? other->key.bytes > source->key.bytes
                      : other->baseline.time_us > source->baseline.time_us;
    }
    return longer;
}

/* The first of five cases in a row that differ only in size. */
static size_t choose_neighbours(const Experiment *experiment, size_t count)
{
    size_t first = 0;
    for (int tries = 0; count > 5 && tries < 100; tries++) {
        first = (size_t)g_rand_int_range(experiment->random, 0, (gint32)count - 4);
        const CaseKey *a = &source_at(experiment, first, count)->key;
        const CaseKey *b = &source_at(experiment, first + 4, count)->key;
        if (a->primitive == b->primitive && a->impl == b->impl)
            break;
    }
    return first;
}

static void choose_planted(const Experiment *experiment, bool *planted, size_t count)
{
    double left = fmax(round((experiment->plant == PLANT_HALF ? 0.5 : 0.1) * (double)count), 1);
    size_t first = experiment->plant == PLANT_NEIGHBOURS ? choose_neighbours(experiment, count) : 0;
    size_t longest = experiment->plant == PLANT_LARGEST ? 6 : experiment->sources->len / 2;
    for (size_t i = 0; i < count; i++) {
        if (experiment->plant <= PLANT_HALF)
            planted[i] = g_rand_double(experiment->random) * (double)(count - i) < left;
        else if (experiment->plant == PLANT_NEIGHBOURS)
            planted[i] = i >= first && i < first + 5;
        else
            planted[i] = experiment->plant == PLANT_ALL ||
                         count_longer(experiment, source_at(experiment, i, count)) < longest;
        left -= planted[i];
    }
}

static void add_scores(const Comparison *comparison, const bool *planted, Score *score)
{
    Outcome outcome = comparison_outcome(comparison, DEFAULT_GATE);
    score->deals++;
    score->failed += outcome == OUTCOME_FAIL;
    score->rerun += outcome == OUTCOME_RERUN;
    score->passed += outcome == OUTCOME_PASS;
    for (guint i = 0; i < comparison->cases->len; i++) {
        Verdict verdict = comparison_case(comparison, i)->verdict;
        score->planted += planted[i];
        score->caught += planted[i] && verdict == VERDICT_REGRESSED;
        score->noticed +=
            planted[i] && (verdict == VERDICT_REGRESSED || verdict == VERDICT_SUSPECT);
    }
}

/* Runs that `places` lacks are shuffled in. */
static void play(Experiment *experiment, GHashTable *places, Score *score)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(run_case_free);
    Deal deal = {experiment, places, copies, g_rand_int(experiment->random)};
    size_t count = experiment->sweep_size == NO_VALUE ? experiment->sources->len
                                                      : (size_t)experiment->sweep_size;
    g_autofree bool *planted = g_new0(bool, count);
    if (score == &experiment->slowed)
        choose_planted(experiment, planted, count);
    GArray *cases = g_array_new(FALSE, FALSE, sizeof(CaseResult));
    for (size_t i = 0; i < count; i++) {
        CaseResult result = *source_at(experiment, i, count);
        g_autofree Launch *first = draw_launches(&deal, &result.baseline);
        result.baseline = side_of(&deal, first, experiment->launches[0], 1);
        result.candidate = side_of(&deal, first + experiment->launches[0], experiment->launches[1],
                                   planted[i] ? 1 + experiment->slowdown_percent / 100 : 1);
        g_array_append_val(cases, result);
    }
    g_autoptr(Comparison) comparison = comparison_new(cases, experiment->threshold);
    decide_verdicts(comparison);
    add_scores(comparison, planted, score);
}

/* The digits of `split` in base three put each run in the baseline, the candidate or neither. */
static bool place_runs(const Experiment *experiment, const GPtrArray *runs, size_t split,
                       GHashTable *places)
{
    size_t counts[3] = {0};
    for (guint i = 0; i < runs->len; i++, split /= 3) {
        counts[split % 3]++;
        g_hash_table_insert(places, runs->pdata[i], GSIZE_TO_POINTER(1 + split % 3));
    }
    return counts[0] == experiment->launches[0] && counts[1] == experiment->launches[1];
}

static void play_cluster(Experiment *experiment, const Comparison *all)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    for (guint i = 0; i < all->cases->len; i++) {
        CaseResult *source = comparison_case(all, i);
        size_t timed = 0;
        for (size_t j = 0; j < source->baseline.count; j++)
            timed += source->baseline.launches[j].time_us > 0;
        if (timed >= experiment->launches[0] + experiment->launches[1])
            g_ptr_array_add(sources, source);
    }
    experiment->sources = sources;
    const GPtrArray *runs = all->baseline.runs;
    size_t deals = experiment->every_split ? (size_t)pow(3, runs->len) : (size_t)experiment->trials;
    for (size_t deal = 0; sources->len && deal < deals; deal++) {
        g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
        if (experiment->every_split && !place_runs(experiment, runs, deal, places))
            continue;
        play(experiment, places, &experiment->unchanged);
        play(experiment, places, &experiment->slowed);
    }
    experiment->sources = NULL;
}

static void add_share(TextTable *table, size_t part, size_t whole)
{
    text_table_cell(table, "%.1f%%", 100 * (double)part / (double)whole);
}

/* Adds no row if no case has enough launches. */
static bool add_row(TextTable *table, Experiment experiment, const GPtrArray *clusters)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    experiment.random = random;
    for (guint i = 0; i < clusters->len; i++)
        play_cluster(&experiment, clusters->pdata[i]);
    const Score *same = &experiment.unchanged;
    const Score *slowed = &experiment.slowed;
    if (same->deals == 0)
        return false;
    text_table_cell(table, "%zu,%zu", experiment.launches[0], experiment.launches[1]);
    text_table_cell(table, "%zu", same->deals);
    add_share(table, same->failed, same->deals);
    add_share(table, same->deals - same->failed - same->rerun, same->deals);
    add_share(table, slowed->failed, slowed->deals);
    add_share(table, slowed->failed + slowed->rerun, slowed->deals);
    add_share(table, slowed->caught, slowed->planted);
    add_share(table, slowed->noticed, slowed->planted);
    add_share(table, same->passed, same->deals);
    add_share(table, slowed->passed, slowed->deals);
    return true;
}

static bool parse_launches(const char *text, Experiment *experiment, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(experiment->launches); i++) {
        guint64 count = 0;
        if (!*text ||
            !g_ascii_string_to_unsigned(words[words[1] ? i : 0], 10, 1, MAX_LAUNCHES, &count, NULL))
            return error_false(error, ERROR_INPUT,
                               "--launches takes two counts such as 5,1, not '%s'", text);
        experiment->launches[i] = count;
    }
    return true;
}

static bool print_rates(const Options *options, Experiment experiment, const GPtrArray *clusters,
                        GError **error)
{
    static const char *const usual[] = {"1,1", "5,1", "3,3", "5,5", NULL};
    static const char *const headings[] = {
        "launches",        "deals",       "unchanged: exit 1", "exit 0",
        "slowed: exit 1",  "exit 1 or 3", "cases: regressed",  "or suspect",
        "PASS: unchanged", "slowed"};
    g_autoptr(TextTable) table = text_table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        text_table_column(table, headings[i], ALIGN_RIGHT);

    bool given = options_given(options, "launches");
    for (const char *const *text = given ? options_values(options, "launches") : usual; *text;
         text++) {
        if (!parse_launches(*text, &experiment, error))
            return false;
        if (!add_row(table, experiment, clusters) && (given || text == usual))
            return error_false(error, ERROR_INPUT, "no case has enough launches to deal out %s",
                               *text);
    }
    text_table_print(table, stdout, 0);
    return true;
}

static bool calibrate(const Options *options, GError **error)
{
    g_auto(Inquiry) inquiry = {0};
    Experiment experiment = {
        .slowdown_percent = options_real(options, "slowdown"),
        .plant = options_choice(options, "plant"),
        .one_round = options_given(options, "one-round"),
        .every_split = options_given(options, "every-split"),
        .sweep_size = options_integer(options, "cases"),
        .trials = options_integer(options, "trials"),
    };
    if (!inquiry_parse(options, QUESTION_HISTORY, &inquiry, error))
        return false;
    experiment.threshold = inquiry.rules.threshold;
    g_autoptr(Selection) selection = selection_load(inquiry.paths, &inquiry, error);
    if (!selection || !selection_filter(selection, inquiry.filter, error) ||
        !selection_keep_period(selection, inquiry.period, error))
        return false;

    g_autoptr(GPtrArray) none = g_ptr_array_new();
    Rules rules = {experiment.threshold, NO_VALUE, .ignored = none, .within = none};
    g_autoptr(GPtrArray) subsets = subsets_by(selection->runs, "cluster");
    g_autoptr(GPtrArray) clusters = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free);
    for (guint i = 0; i < subsets->len; i++) {
        const GPtrArray *runs = ((const Subset *)subsets->pdata[i])->runs;
        if (experiment.every_split && runs->len > MAX_RUNS_TO_SPLIT)
            return error_false(error, ERROR_INPUT, "--every-split takes up to %d runs a cluster",
                               MAX_RUNS_TO_SPLIT);
        Comparison *all = match_cases(runs, none, &rules, QUESTION_COMPARISON, error);
        if (!all)
            return false;
        reduce_launches(all, QUESTION_COMPARISON);
        g_ptr_array_add(clusters, all);
    }
    return print_rates(options, experiment, clusters, error);
}

int main(int argc, char **argv)
{
    (void)argc;
    program_start(command.name);
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(&command, argv, &error);
    if (options && options_reply(options))
        fputs(options_reply(options), stdout);
    else if (!options || !calibrate(options, &error))
        return program_refuse(error);
    return program_finish(EXIT_SUCCESS);
}

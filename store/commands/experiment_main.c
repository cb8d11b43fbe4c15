#include "store/base/program.h"
#include "store/base/secrets.h"
#include "store/commands/experiment/cycles.h"
#include "store/commands/inquiry_options.h"
#include "store/present/format.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_LAUNCHES 1000
#define MAX_MINUTES 1e6

static const OptionSpec experiment_options[] = {
    OPTION_GROUP("The sides"),
    {"vary", 0, "NAME=VALUE",
     .help = "One value of a variable; an empty one unsets it. Repeat it; names multiply out"},
    {"side", 0, "NAME=COMMAND", .help = "A side that is a shell command of its own; repeat it"},
    {"best", 0, NULL, .help = "Rank the sides; otherwise the first is the baseline"},
    OPTION_GROUP("When to stop"),
    {"min-launches", 0, "N", "The fewest launches of each side", "3",
     WHOLE_NUMBER(1, MAX_LAUNCHES)},
    {"max-launches", 0, "N", "The most launches of each side", "20", WHOLE_NUMBER(1, MAX_LAUNCHES)},
    {"time-limit", 0, "MINUTES", "End within this many minutes, even in a launch",
     ANY_NUMBER(0.001, MAX_MINUTES)},
    {"timeout", 0, "SECONDS",
     "A launch has hung when it writes nothing for this long (default: ten times the longest "
     "launch)",
     ANY_NUMBER(1, 60 * MAX_MINUTES)},
    OPTION_GROUP("The store"),
    {"output", 'o', "FILE", .help = "The store for all launches"},
    {"resume", 0, NULL, .help = "Go on with the experiment in that store; start it if it is new"},
    {"force", 0, NULL, .help = "Replace that store, or with --resume, break its lock"},
    OPTION_GROUP("The answer"),
    THRESHOLD_OPTION,
    {"workload", 0, "FILE", .help = "Judge or rank by a job's trace, NCCL log or CSV; may repeat"},
    {"ignore", 0, "KEY", .help = "Match cases that differ in KEY; may repeat"},
    {"format", 0, "table|json|csv|markdown|junit|prometheus|nccl-tuner|ompi-rules",
     "As in ddlb-compare", .usual = "table"},
    {0},
};

static const CommandSpec command = {
    .name = "ddlb-experiment",
    .purpose = "launch settings or commands in turn until the answer is firm",
    .arguments = "-o FILE.h5 [-- COMMAND...]",
    .summary = "Launches the sides in turn until the gate is decided, or the ranking is firm, and "
               "prints what ddlb-compare says of them. COMMAND is ddlb-run, or any benchmark whose "
               "output ddlb-store can import, with its launcher.",
    .examples = "Exit status: as for ddlb-compare; 3 also when a signal stops it.\n"
                "\n"
                "Examples:\n"
                "  ddlb-experiment -o ab.h5 --vary=NCCL_PROTO={Simple,LL128} -- srun ddlb-run "
                "sweep.toml\n"
                "  ddlb-experiment -o algo.h5 --best --vary=NCCL_ALGO={,Ring,Tree} -- srun "
                "all_reduce_perf -e 1G -f 2\n"
                "  ddlb-experiment -o ab.h5 --side old=./old.sh --side new=./new.sh\n",
    .options = (const OptionSpec *const[]){experiment_options, shape_options, NULL},
};

/* The question, as ddlb-compare would be asked it. */
static Options *question_options(const Options *options, const Arm *baseline, GError **error)
{
    static const OptionSpec *const tables[] = {inquiry_options, INPUT_OPTIONS, NULL};
    static const CommandSpec compare = {.name = "ddlb-compare", .options = tables};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *first = g_strconcat("--baseline=", baseline->name, NULL);
    if (options_given(options, "best"))
        g_strv_builder_add_many(builder, compare.name, "--best", LABEL_SIDE, NULL);
    else
        g_strv_builder_add_many(builder, compare.name, "--by", LABEL_SIDE, first, NULL);
    for (const char *const *key = options_values(options, "ignore"); *key; key++)
        g_strv_builder_add_many(builder, "--ignore", *key, NULL);
    for (const char *const *path = options_values(options, "workload"); *path; path++)
        g_strv_builder_add_many(builder, "--workload", *path, NULL);
    if (options_given(options, "threshold") && !options_given(options, "best"))
        g_strv_builder_add_many(builder, "--threshold", options_value(options, "threshold"), NULL);
    g_strv_builder_add_many(builder, "--", options_value(options, "output"), NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return options_parse(&compare, words, error);
}

/* The default of either bound gives way to the other. */
static bool parse_limits(const Options *options, Experiment *experiment, GError **error)
{
    int64_t least = options_integer(options, "min-launches");
    int64_t most = options_integer(options, "max-launches");
    experiment->min_launches = options_given(options, "min-launches") ? least : MIN(least, most);
    experiment->max_launches = options_given(options, "max-launches") ? most : MAX(least, most);
    experiment->limit_seconds = fmin(60 * options_real(options, "time-limit"), INFINITY);
    experiment->patience_seconds = fmax(options_real(options, "timeout"), 0);
    return experiment->min_launches <= experiment->max_launches ||
           error_false(error, ERROR_INPUT, "--max-launches is less than --min-launches");
}

static const Format *parse_output(const Options *options, GError **error)
{
    const char *path = options_value(options, "output");
    const Format *format = format_find(options_value(options, "format"), error);
    if (format == &hosts_format)
        error_set(error, ERROR_INPUT, "--format hosts is for 'ddlb-compare --outliers host'");
    else if (format && (!path || !*path || g_str_equal(path, "-")))
        error_set(error, ERROR_INPUT, "name the store to write with -o FILE");
    else
        return format;
    return NULL;
}

static int conduct(const Options *options, GError **error)
{
    const Format *format = parse_output(options, error);
    g_autoptr(GPtrArray) arms = format ? arms_parse(options, error) : NULL;
    g_autoptr(Options) question = arms ? question_options(options, arms->pdata[0], error) : NULL;
    if (!question)
        return EXIT_BAD_INPUT;
    g_auto(Inquiry) inquiry = {0};
    g_auto(Ledger) ledger = {0};
    Experiment experiment = {arms, &inquiry, .ledger = &ledger};
    bool is_interrupted = false;
    if (!inquiry_parse(question, QUESTION_COMPARISON, &inquiry, error))
        return EXIT_BAD_INPUT;
    inquiry.rules.threshold = options_real(options, "threshold") / 100;
    if (!parse_limits(options, &experiment, error) ||
        !shape_hints_parse(options, &ledger.hints, error) ||
        !ledger_open(&ledger, inquiry.paths[0], arms, options_given(options, "resume"),
                     options_given(options, "force"), error) ||
        !cycles_run(&experiment, &is_interrupted, error))
        return EXIT_BAD_INPUT;
    if (is_interrupted)
        return outcome_exit_status(OUTCOME_RERUN);
    const Arm *baseline = arms->pdata[0];
    if (!options_given(options, "best") && !ledger_has_times(&ledger, baseline)) {
        error_set(error, ERROR_INPUT,
                  "the baseline '%s' gave no time in any launch, so nothing can be compared",
                  baseline->name);
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Analysis) analysis = inquiry_answer(question, QUESTION_COMPARISON, error);
    if (!analysis || (format->check && !format->check(analysis, error)))
        return EXIT_BAD_INPUT;
    format->write(analysis, stdout);
    return outcome_exit_status(analysis_outcome(analysis));
}

int main(int argc, char **argv)
{
    (void)argc;
    program_start(command.name);
    secrets_learn(environ);
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(&command, argv, &error);
    if (!options)
        return program_refuse(error);
    if (options_reply(options)) {
        fputs(options_reply(options), stdout);
        return program_finish(EXIT_SUCCESS);
    }
    int status = conduct(options, &error);
    return error ? program_refuse(error) : program_finish(status);
}

#include "store/base/program.h"
#include "store/commands/inquiry_options.h"
#include "store/present/format.h"

#include <stdlib.h>

static const OptionSpec output_options[] = {
    OPTION_GROUP("Output"),
    {"format", 0, "table|json|csv|markdown|junit|prometheus|hosts|nccl-tuner|ompi-rules",
     "hosts lists those to drain, and the last two tune a library by --best", .usual = "table"},
    {0},
};

static const CommandSpec command = {
    .name = "ddlb-compare",
    .purpose = "say whether results got slower, which is best, and which part is faulty",
    .arguments = "BASELINE CANDIDATE...",
    .summary =
        "Decides for each case whether a candidate is slower than the baseline, and says why. "
        "An input is a results file, a log or CSV file that ddlb-store can import, or a "
        "folder of them. Each run in it is one launch; three or more a side give a firm "
        "verdict.",
    .examples =
        "A KEY is a part of the case key (primitive, impl, dtype, device, ranks, nodes, m, n, k,\n"
        "bytes, method, params, place), a parameter, cluster, run, a label or a fact.\n"
        "\n"
        "Verdicts:\n"
        "  regressed, improved   beyond the threshold, with false alarms controlled over the "
        "sweep\n"
        "  suspect               looks slower, but needs more launches\n"
        "  not_slower            shown to be no slower than the threshold allows\n"
        "  inconclusive          too noisy to say, disturbed, or ranks shared a GPU\n"
        "  failed                a launch of the candidate gave a wrong result, hung or crashed\n"
        "  missing, new          succeeded only in the baseline, or only in the candidate\n"
        "  skipped               succeeded on neither side, or moves no data\n"
        "\n"
        "Exit status: 0 for PASS, UNCLEAR and WARN; 1 for FAIL; 2 for bad input; 3 for RERUN:\n"
        "something looks seriously slower but is not proven, or the evidence is unfit.\n"
        "\n"
        "Examples:\n"
        "  ddlb-compare before.h5 after.h5\n"
        "  ddlb-compare --health all_reduce.log --network 8x400\n"
        "  ddlb-compare all.h5 --by virtualization --baseline bare_metal\n"
        "  ddlb-compare accepted.h5 nightly.h5 --latest 1 --format junit > results.xml\n"
        "  ddlb-compare --history nightly.h5 --since 2026-03-01\n"
        "  ddlb-compare --best cluster all.h5\n"
        "  ddlb-compare --outliers host logs/ --expect-from contract.rules\n",
    .options = (const OptionSpec *const[]){inquiry_options, output_options, INPUT_OPTIONS, NULL},
};

int main(int argc, char **argv)
{
    (void)argc;
    program_start(command.name);
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(&command, argv, &error);
    if (!options)
        return program_refuse(error);
    if (options_reply(options)) {
        fputs(options_reply(options), stdout);
        return program_finish(EXIT_SUCCESS);
    }

    const Format *format = format_find(options_value(options, "format"), &error);
    bool has_hosts = g_strcmp0(options_value(options, "outliers"), "host") == 0 ||
                     (!options_given(options, "outliers") &&
                      (options_given(options, "expect") || options_given(options, "expect-from")));
    if (format == &hosts_format && !has_hosts) {
        error_set(&error, ERROR_INPUT, "--format hosts goes with --outliers host or --expect");
        return program_refuse(error);
    }
    g_autoptr(Analysis) analysis =
        format ? inquiry_answer(options, QUESTION_COMPARISON, &error) : NULL;
    if (!analysis || (format->check && !format->check(analysis, &error)))
        return program_refuse(error);
    format->write(analysis, stdout);
    return program_finish(outcome_exit_status(analysis_outcome(analysis)));
}

/* `merge` and `import`, which differ only in that `import` labels the runs that it makes. */
#include "store/base/output_file.h"
#include "store/base/program.h"
#include "store/commands/command.h"
#include "store/file/store_file.h"

#include <stdlib.h>

static const OptionSpec output_options[] = {
    {"output", 'o', "FILE", .help = "The store to write, which may be one of the inputs"},
    {"force", 0, NULL, .help = "Replace an existing output that is not one of the inputs"},
    {0},
};

/* Being an input keeps a store's runs, but a log would lose all that the importer passes over. */
static bool check_output(const char *output, const char *const *inputs, GError **error)
{
    if (!g_file_test(output, G_FILE_TEST_EXISTS))
        return true;
    if (!input_is_store(output))
        return error_false(error, ERROR_INPUT,
                           "'%s' exists and is not a store; choose another output, or replace it "
                           "with --force",
                           output);
    return input_includes(inputs, output) ||
           error_false(error, ERROR_INPUT,
                       "'%s' exists; name it as an input too to keep its runs, or replace it with "
                       "--force",
                       output);
}

static void warn_of_stores(const Relabelling *relabelling, const char *const *inputs,
                           const char *output)
{
    for (; relabelling && !relabelling_is_empty(relabelling) && *inputs; inputs++)
        if (input_is_store(*inputs) && !path_is_same_file(*inputs, output))
            program_warn("the runs of the store '%s' keep their cluster, labels and start; change "
                         "those with 'ddlb-store relabel'",
                         *inputs);
}

static bool combine(const Options *options, const Relabelling *relabelling, GError **error)
{
    const char *output = options_value(options, "output");
    if (!output || g_str_equal(output, "-"))
        return error_false(error, ERROR_INPUT, "name the store to write with -o FILE");
    InputPlan plan = {.relabelling = relabelling};
    const char *const *inputs = command_inputs(options, error);
    if (!inputs || !input_hints_parse(options, &plan.hints, error))
        return false;
    g_autoptr(Lock) lock = lock_acquire(output, false, error);
    if (!lock || (!options_given(options, "force") && !check_output(output, inputs, error)))
        return false;

    plan.lock = lock;
    g_autoptr(Dataset) dataset = input_read(inputs, &plan, error);
    if (!dataset)
        return false;
    command_print_warnings(dataset);
    warn_of_stores(relabelling, inputs, output);
    if (dataset->runs->len == 0)
        return error_false(error, ERROR_INPUT, "the inputs hold no results, so '%s' is not written",
                           output);
    if (!store_file_write(lock, dataset, error))
        return false;
    g_autofree char *content = command_describe(dataset);
    command_report(stdout, "Wrote %s: %s", output, content);
    return true;
}

static int run_merge(const Options *options, GError **error)
{
    return combine(options, NULL, error) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int run_import(const Options *options, GError **error)
{
    g_autoptr(Relabelling) relabelling = relabelling_parse(options, error);
    return relabelling && combine(options, relabelling, error) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const Command merge_command = {
    .spec.purpose = "Join results into one store",
    .spec.name = "ddlb-store merge",
    .spec.arguments = "-o OUT.h5 INPUT...",
    .spec.summary = "Writes the union of the inputs, with the journals of killed or running jobs. "
                    "Merging twice, or in another order, gives the same content.",
    .spec.examples = "Examples:\n"
                     "  ddlb-store merge -o all.h5 east/ west/\n"
                     "  ddlb-store merge -o all.h5 all.h5 tonight.h5\n",
    .spec.options = (const OptionSpec *const[]){output_options, INPUT_OPTIONS, NULL},
    .run = run_merge,
};

const Command import_command = {
    .spec.purpose = "Turn logs and CSV files into a store",
    .spec.name = "ddlb-store import",
    .spec.arguments = "-o OUT.h5 INPUT...",
    .spec.summary = "Reads the output of nccl-tests, rccl-tests, OSU, IMB and ucc_perftest, DDLB's "
                    "CSV and raw CSV "
                    "into a store. Runs that come from a store are kept as they are.",
    .spec.examples = "Examples:\n"
                     "  ddlb-store import -o east.h5 --cluster east logs/\n"
                     "  ddlb-store import -o osu.h5 --ranks 16 --started 2025-11-02 allgather.out\n"
                     "  ddlb-store import -o all.h5 --label driver=580 all.h5 tonight.log\n",
    .spec.options =
        (const OptionSpec *const[]){output_options, relabelling_options, INPUT_OPTIONS, NULL},
    .run = run_import,
};

#include "store/commands/command.h"
#include "store/formats/export/exporter.h"

#include <stdlib.h>

static const OptionSpec export_options[] = {
    {"format", 0, "FORMAT", "csv (the default), json, or ddlb-csv for DDLB's own layout"},
    {"raw", 0, NULL, "Write the time of every iteration on every rank"},
    {0},
};

static int run_export(const Options *options, GError **error)
{
    const char *format = options_value(options, "format");
    const Exporter *exporter =
        exporter_find(format ? format : "csv", options_given(options, "raw"), error);
    g_autoptr(Dataset) dataset = NULL;
    g_autoptr(Extract) extract = exporter ? command_extract(options, &dataset, error) : NULL;
    return extract && exporter->write(extract, stdout, error) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const Command export_command = {
    .name = "export",
    .purpose = "Write results as CSV or JSON",
    .spec.name = "ddlb-store export",
    .spec.arguments = "INPUT...",
    .spec.summary = "Writes a row for each measurement to standard output. What --raw writes as "
                    "CSV can be imported again.",
    .spec.examples = "Examples:\n"
                     "  ddlb-store export a.h5 > a.csv\n"
                     "  ddlb-store export --format json --where impl=serial a.h5\n"
                     "  ddlb-store export --raw a.h5 | gzip > times.csv.gz\n",
    .spec.options = (const OptionSpec *const[]){export_options, where_options, input_options, NULL},
    .run = run_export,
};

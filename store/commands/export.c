#include "store/analysis/schedules.h"
#include "store/commands/command.h"
#include "store/formats/export/exporter.h"

#include <stdlib.h>

static const OptionSpec export_options[] = {
    {"format", 0, "csv|json|prometheus|ddlb-csv",
     "prometheus has the newest results, and ddlb-csv has DDLB's own layout", .usual = "csv"},
    {"column", 0, "KEY",
     .help = "One more CSV column or Prometheus label, from a label or fact; may repeat"},
    {"raw", 0, NULL, .help = "Write the time of every iteration on every rank"},
    {0},
};

static bool add_columns(Extract *extract, const Dataset *dataset, const Exporter *exporter,
                        const char *const *keys, GError **error)
{
    extract->columns = keys;
    if (*keys && !exporter->takes_columns)
        return error_false(error, ERROR_INPUT,
                           "--column goes with csv or prometheus, and not with --raw");
    for (; *keys; keys++) {
        if (key_part_find(*keys) || g_str_equal(*keys, "cluster") ||
            (exporter->shows_best && g_str_equal(*keys, "run")))
            return error_false(error, ERROR_INPUT, "--column: '%s' is always written", *keys);
        if (!query_check_key(&dataset, 1, *keys, error)) {
            g_prefix_error(error, "--column: ");
            return false;
        }
    }
    return true;
}

static GHashTable *find_best(const Extract *extract)
{
    g_autoptr(GPtrArray) runs = selected_runs_new();
    for (const Excerpt *each = extract->excerpts; each < extract->excerpts + extract->count;
         each++) {
        g_autoptr(GPtrArray) schedules = g_ptr_array_new();
        for (guint i = 0; i < each->cases->len; i++)
            if (case_is_schedule(&((const RunCase *)each->cases->pdata[i])->key))
                g_ptr_array_add(schedules, each->cases->pdata[i]);
        if (schedules->len)
            selected_runs_add(runs, each->run, schedules);
    }
    return runs->len ? schedules_mark(runs) : NULL;
}

static int run_export(const Options *options, GError **error)
{
    const Exporter *exporter =
        exporter_find(options_value(options, "format"), options_given(options, "raw"), error);
    g_autoptr(Dataset) dataset = NULL;
    g_autoptr(Extract) extract = exporter ? command_extract(options, &dataset, error) : NULL;
    if (!extract ||
        !add_columns(extract, dataset, exporter, options_values(options, "column"), error))
        return EXIT_BAD_INPUT;
    extract->best = exporter->shows_best ? find_best(extract) : NULL;
    return exporter->write(extract, stdout, error) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const Command export_command = {
    .spec.purpose = "Write results as CSV or JSON",
    .spec.name = "ddlb-store export",
    .spec.arguments = "INPUT...",
    .spec.summary = "Writes a row for each measurement to standard output. What --raw writes as "
                    "CSV can be imported again.",
    .spec.examples = "Examples:\n"
                     "  ddlb-store export a.h5 > a.csv\n"
                     "  ddlb-store export --format json --where impl=serial a.h5\n"
                     "  ddlb-store export --raw a.h5 | gzip > times.csv.gz\n",
    .spec.options = (const OptionSpec *const[]){export_options, where_options, INPUT_OPTIONS, NULL},
    .run = run_export,
};

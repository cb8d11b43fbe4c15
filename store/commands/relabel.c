#include "store/commands/command.h"
#include "store/file/store_file.h"

#include <stdlib.h>

static bool relabel(const char *path, const Filter *filter, const Relabelling *relabelling,
                    GError **error)
{
    g_autoptr(Lock) lock = lock_acquire(path, false, error);
    g_autoptr(Dataset) dataset = lock ? store_file_read_locked(lock, error) : NULL;
    if (!dataset || !filter_check(filter, (const Dataset *[]){dataset}, 1, error))
        return false;
    command_print_warnings(dataset);

    guint matched = 0;
    for (guint i = 0; i < dataset->runs->len; i++) {
        Run *run = dataset->runs->pdata[i];
        if (!filter_matches_run(filter, run))
            continue;
        /* Even with no change: repeating a run's labels is how one settles a conflict for it. */
        relabelling_apply(relabelling, run);
        run->revision++;
        matched++;
    }
    if (matched == 0)
        return error_false(error, ERROR_INPUT, "no run in '%s' matches all --where conditions",
                           path);
    if (!store_file_write(lock, dataset, error))
        return false;
    command_report(stdout, "Relabelled %u of %u run%s in %s", matched, dataset->runs->len,
                   text_plural(dataset->runs->len), path);
    return true;
}

static int run_relabel(const Options *options, GError **error)
{
    const char *path = command_store_path(options, error);
    g_autoptr(Relabelling) relabelling = path ? relabelling_parse(options, error) : NULL;
    if (!relabelling)
        return EXIT_BAD_INPUT;
    if (relabelling_is_empty(relabelling)) {
        error_set(error, ERROR_INPUT, "say what to change with --cluster, --label or --started");
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Filter) filter = filter_parse(options_values(options, "where"), error);
    return filter && relabel(path, filter, relabelling, error) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const Command relabel_command = {
    .spec.purpose = "Change the cluster, labels or start time of runs",
    .spec.name = "ddlb-store relabel",
    .spec.arguments = "FILE.h5",
    .spec.summary = "Changes every run in which something matches --where, and raises its "
                    "revision, so the change wins in a merge with an older copy.",
    .spec.examples = "Examples:\n"
                     "  ddlb-store relabel all.h5 --where cluster=default --cluster east\n"
                     "  ddlb-store relabel all.h5 --where run=3f9a01c2 --label driver=580\n"
                     "  ddlb-store relabel old.h5 --started 2025-11-02 --label scratch=\n",
    .spec.options = (const OptionSpec *const[]){where_options, relabelling_options, NULL},
    .run = run_relabel,
};

#include "store/base/output_file.h"
#include "store/commands/command.h"
#include "store/file/journal.h"
#include "store/file/store_file.h"

#include <stdlib.h>

static const OptionSpec recover_options[] = {
    {"force", 0, NULL,
     .help =
         "Break the lock of a job that you know is no longer running, and give up lost journals"},
    {0},
};

static int run_recover(const Options *options, GError **error)
{
    const char *path = command_store_path(options, error);
    g_autoptr(Lock) lock = path ? lock_acquire(path, options_given(options, "force"), error) : NULL;
    g_autoptr(Dataset) dataset = lock ? store_file_read_locked(lock, error) : NULL;
    if (!dataset)
        return EXIT_BAD_INPUT;
    command_print_warnings(dataset);

    g_autofree char *journal = path_beside(path, JOURNAL_SUFFIX);
    bool changes = g_file_test(journal, G_FILE_TEST_EXISTS);
    for (guint i = 0; options_given(options, "force") && i < dataset->runs->len; i++) {
        Run *run = dataset->runs->pdata[i];
        if (g_str_equal(run->state, RUN_OPEN)) {
            run->state = intern(RUN_STOPPED);
            changes = true;
        }
    }
    if (changes && !store_file_write(lock, dataset, error))
        return EXIT_BAD_INPUT;
    g_autofree char *content = command_describe(dataset);
    if (changes)
        command_report(stdout, "Recovered %s: %s", path, content);
    else
        command_report(stdout, "%s has no journal, and is unchanged: %s", path, content);
    return EXIT_SUCCESS;
}

const Command recover_command = {
    .spec.purpose = "Fold a stopped job's journal into its store",
    .spec.name = "ddlb-store recover",
    .spec.arguments = "FILE.h5",
    .spec.summary = "Folds the journal of a killed job into plain HDF5, so that the file can be "
                    "copied alone or read with h5py. The run can still be resumed.",
    .spec.examples = "Examples:\n  ddlb-store recover a.h5\n  ddlb-store recover --force a.h5\n",
    .spec.options = (const OptionSpec *const[]){recover_options, NULL},
    .run = run_recover,
};

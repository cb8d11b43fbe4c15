#include "store/base/program.h"
#include "store/commands/command.h"
#include "store/formats/import/folder.h"

#include <stdlib.h>

#define EXIT_DAMAGED 1

static int verify_file(const char *path, const InputPlan *plan, GError **error)
{
    g_autoptr(Dataset) dataset = input_read_file(path, plan, error);
    if (error_is(*error, ERROR_DAMAGED)) {
        command_report(stdout, "%s", (*error)->message);
        g_clear_error(error);
        return EXIT_DAMAGED;
    }
    if (!dataset)
        return EXIT_BAD_INPUT;
    command_print_warnings(dataset);
    g_autofree char *content = command_describe(dataset);
    command_report(stdout, "'%s' is whole: %s", path, content);
    return EXIT_SUCCESS;
}

static int verify_folder(const char *path, const InputPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) files = folder_files(path, ANY_DEPTH, error);
    int worst = files ? EXIT_SUCCESS : EXIT_BAD_INPUT;
    guint checked = 0;
    for (guint i = 0; worst != EXIT_BAD_INPUT && i < files->len; i++) {
        int status = verify_file(files->pdata[i], plan, error);
        if (error_is(*error, ERROR_UNSUPPORTED) || error_is(*error, ERROR_EMPTY)) {
            program_warn("skipped '%s', which is in no known format", (char *)files->pdata[i]);
            g_clear_error(error);
            continue;
        }
        worst = MAX(worst, status);
        checked++;
    }
    if (checked > 0 || !files)
        return worst;
    error_set(error, ERROR_INPUT, "there is nothing to verify under the folder '%s'", path);
    return EXIT_BAD_INPUT;
}

static int run_verify(const Options *options, GError **error)
{
    InputPlan plan = {.verify = true};
    const char *const *paths = command_inputs(options, error);
    if (!paths || !input_hints_parse(options, &plan.hints, error))
        return EXIT_BAD_INPUT;
    int worst = EXIT_SUCCESS;
    for (; *paths && worst != EXIT_BAD_INPUT; paths++) {
        int status = (input_is_folder(*paths) ? verify_folder : verify_file)(*paths, &plan, error);
        worst = MAX(worst, status);
    }
    return worst;
}

const Command verify_command = {
    .spec.purpose = "Check that a file is whole",
    .spec.name = "ddlb-store verify",
    .spec.arguments = "INPUT...",
    .spec.summary = "Reads every byte of a store and its journal, checks the checksums and "
                    "recomputes each summary. Exits with 0 if all is whole, and with 1 after "
                    "saying what is damaged.",
    .spec.examples = "Examples:\n  ddlb-store verify a.h5\n  ddlb-store verify archive/*.h5\n",
    .spec.options = (const OptionSpec *const[]){INPUT_OPTIONS, NULL},
    .run = run_verify,
};

#include "store/base/program.h"
#include "store/base/usage.h"
#include "store/commands/command.h"

#include <stdlib.h>

static const CommandSpec *const subcommands[] = {
    &show_command.spec,    &export_command.spec,   &import_command.spec,
    &merge_command.spec,   &relabel_command.spec,  &verify_command.spec,
    &recover_command.spec, &workload_command.spec, NULL,
};

static const CommandSpec program = {
    .name = "ddlb-store",
    .purpose = "inspect, import, merge and export results",
    .arguments = "INPUT...",
    .summary = "Inspects, imports, merges and exports results. An INPUT is a store, the output of "
               "nccl-tests, rccl-tests, OSU, IMB or ucc_perftest, DDLB's CSV or raw CSV. It may be "
               "gzipped, a folder of such files, or - for standard input.",
    .examples = "'ddlb-store COMMAND --help' lists a command's options.\n\n"
                "Examples:\n"
                "  ddlb-store show a.h5\n"
                "  ddlb-store import -o east.h5 --cluster east logs/\n"
                "  ddlb-store merge -o all.h5 all.h5 tonight.h5\n"
                "  ddlb-store export --where primitive=all_reduce all.h5 > all_reduce.csv\n",
    .subcommands = subcommands,
};

static const Command *find_command(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(subcommands)] = {NULL};
    for (size_t i = 0; subcommands[i]; i++) {
        names[i] = usage_verb(subcommands[i]);
        if (g_str_equal(names[i], name))
            return (const Command *)subcommands[i]; /* whose first member that is */
    }
    text_set_unknown(error, "command", name, names);
    return NULL;
}

static int run_command(char *const *argv, GError **error)
{
    bool is_option = argv[1][0] == '-';
    const Command *command = is_option ? NULL : find_command(argv[1], error);
    if (!is_option && !command)
        return EXIT_BAD_INPUT;
    g_autoptr(Options) options =
        options_parse(command ? &command->spec : &program, argv + !is_option, error);
    if (options && options_reply(options)) {
        fputs(options_reply(options), stdout);
        return EXIT_SUCCESS;
    }
    command = options && !command ? find_command(argv[1], error) : command;
    return options && command ? command->run(options, error) : EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
    program_start("ddlb-store");
    if (argc < 2 || g_str_equal(argv[1], "help")) {
        g_autofree char *help = usage_help(&program);
        fputs(help, argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_BAD_INPUT : program_finish(EXIT_SUCCESS);
    }
    g_autoptr(GError) error = NULL;
    int status = run_command(argv, &error);
    return error ? program_refuse(error) : program_finish(status);
}

#include "store/base/program.h"
#include "store/commands/command.h"

#include <stdlib.h>

static const Command *const commands[] = {
    &show_command,    &export_command, &import_command,  &merge_command,
    &relabel_command, &verify_command, &recover_command,
};

static void print_usage(FILE *stream)
{
    fputs("Usage: ddlb-store COMMAND [OPTION]... INPUT...\n\n"
          "Inspects, imports, merges and exports results.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->purpose);
    fputs("\nAn INPUT is a store, the output of nccl-tests, rccl-tests or OSU, DDLB's CSV or raw\n"
          "CSV. It may be gzipped, a folder of such files, or - for standard input.\n"
          "'ddlb-store COMMAND --help' lists a command's options.\n\n"
          "Examples:\n"
          "  ddlb-store show a.h5\n"
          "  ddlb-store import -o east.h5 --cluster east logs/\n"
          "  ddlb-store merge -o all.h5 all.h5 tonight.h5\n"
          "  ddlb-store export --where primitive=all_reduce all.h5 > all_reduce.csv\n",
          stream);
}

static const Command *find_command(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(commands[i]->name, name))
            return commands[i];
        names[i] = commands[i]->name;
    }
    text_set_unknown(error, "command", name, names);
    return NULL;
}

static int run_command(char *const *words, GError **error)
{
    const Command *command = find_command(words[0], error);
    g_autoptr(Options) options = command ? options_parse(&command->spec, words, error) : NULL;
    if (!options)
        return EXIT_BAD_INPUT;
    if (!options_reply(options))
        return command->run(options, error);
    fputs(options_reply(options), stdout);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    program_start("ddlb-store");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    g_autoptr(GError) error = NULL;
    int status = EXIT_SUCCESS;
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1]))
        print_usage(stdout);
    else if (g_str_equal(argv[1], "--version"))
        printf("ddlb-store %s\n", program_version());
    else
        status = run_command(argv + 1, &error);
    return error ? program_refuse(error) : program_finish(status);
}

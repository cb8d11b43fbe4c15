/* One subcommand of ddlb-store, and what they share. */
#pragma once

#include "store/commands/input_options.h"
#include "store/formats/export/extract.h"
#include "store/formats/import/input.h"

#include <stdio.h>

typedef struct {
    CommandSpec spec;
    /* Returns the exit status. With EXIT_BAD_INPUT it sets the error. */
    int (*run)(const Options *options, GError **error);
} Command;

extern const Command merge_command;
extern const Command import_command;
extern const Command export_command;
extern const Command relabel_command;
extern const Command show_command;
extern const Command verify_command;
extern const Command recover_command;
extern const Command workload_command;

extern const OptionSpec where_options[];

/* The command's INPUTs, of which there must be one or more. */
const char *const *command_inputs(const Options *options, GError **error);

/* The one argument of a command that changes a store, which must exist. */
const char *command_store_path(const Options *options, GError **error);

void command_print_warnings(const Dataset *dataset);

/* Reads the INPUTs, prints their warnings and applies --where. It points into
 * `*dataset`, which the caller frees in any case. */
Extract *command_extract(const Options *options, Dataset **dataset, GError **error);

/* "2 runs, 48 measurements". The caller frees it. */
char *command_describe(const Dataset *dataset);

/* Prints one line, which may quote users' text. */
void command_report(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);

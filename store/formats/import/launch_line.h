/* How launchers are told a job's size and variables. */
#pragma once

#include "store/formats/import/log_context.h"

#include <jansson.h>

/* A quick look, before the line is split. */
bool line_names_benchmark(const char *text);

/* Each leaves the command's program NULL unless it starts a benchmark that we read. */
void launch_line_read(char **words, LoggedCommand *command);
void jobspec_read(const json_t *jobspec, LoggedCommand *command);

/* Appends "NAME=VALUE" if that is a library's setting, and its value is known. */
void setting_add(GPtrArray *variables, const char *assignment);

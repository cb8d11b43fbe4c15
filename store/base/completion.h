/* A shell's script that completes a command's subcommands, options and their values. The caller
 * frees it. */
#pragma once

#include "store/base/options.h"

char *completion_for_bash(const CommandSpec *command);
char *completion_for_zsh(const CommandSpec *command);

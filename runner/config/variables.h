/* Environment variables from extra_env_vars and --env, as arrays of Setting. A file's values may
 * use $NAME and ${NAME}. The shell has already dealt with those of --env. */
#pragma once

#include "runner/config/notes.h"
#include "runner/config/request.h"

/* Reads the NULL-terminated NAME=VALUE texts of --env. */
bool variables_parse(const char *const *assignments, GArray *variables, GError **error);

/* Refuses bad names, values past the limits, and substitutions that only a shell could make. */
bool variables_check(const GArray *variables, GError **error);

/* Sets each variable to its first value, in order. Some, such as LD_LIBRARY_PATH and
 * OPENBLAS_NUM_THREADS, are read before main(). So with `restart` the program starts itself again,
 * and it is the new process that returns from here. */
bool variables_apply(const GArray *variables, bool restart, Notes *notes, GError **error);

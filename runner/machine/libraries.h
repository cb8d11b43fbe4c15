/* The libraries in this process. */
#pragma once

#include "store/model/run.h"

/* Sets the function pointer at `function` to the symbol of a dlopen handle; false if it is absent.
 */
bool library_function(void *library, const char *name, void *function);

/* Appends `mpi_version`, `mpi_components`, and each value in effect that `facts` lack.
 * MPI must be initialised. */
void libraries_describe_mpi(GArray *facts);

/* Appends a `library` for each communication library in `maps`, the text of /proc/self/maps. */
void libraries_describe_loaded(const char *maps, GArray *facts);

/* Appends a warning for each library that NCCL needs and that will not load: the plug-ins that
 * `settings` name, and the verbs library if the host has InfiniBand. */
void libraries_check(const GArray *settings, bool has_infiniband, GArray *facts);

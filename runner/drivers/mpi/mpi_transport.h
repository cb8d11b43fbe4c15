#pragma once

#include <stdbool.h>

/* Whether the MPI that we were built with can take pointers to GPU memory. */
bool mpi_built_with_cuda(void);

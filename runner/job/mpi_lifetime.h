/* Starts and ends MPI for the whole program. */
#pragma once

#include "store/base/error.h"

bool mpi_start(GError **error);

/* Collective. No rank returns before all have called it, since a launcher ends the others as soon
 * as one exits with a failure. */
void mpi_end(int status); /* with which the process exits if MPI cannot end */

/* On all ranks: a transfer was given up, for which MPI could wait for ever as it ends. */
void mpi_forgo_end(void);

/* What mpirun, srun or another launcher says through the environment, known before MPI starts. */
#pragma once

#include "runner/config/notes.h"
#include "store/base/error.h"

typedef struct {
    int task;
    int tasks;          /* 1 with no launcher */
    const char *source; /* the variable that gave the count; NULL with no launcher */
    const char *advice; /* for when MPI counts otherwise */
} Launcher;

Launcher launcher_detect(void);

/* Fails if the launcher started another number of tasks than MPI joined: each would run alone. */
bool launcher_check(const Launcher *launcher, int ranks, Notes *notes, GError **error);

/* A text that all tasks of this launch share, and other launches do not. The caller frees it. */
char *launcher_identity(const Launcher *launcher);

/* The columns of the terminal that the descriptor's output reaches, or 0 if it reaches none. This
 * looks through mpirun, which always gives a rank a terminal for stdout and a pipe for stderr. */
int launcher_terminal_width(int descriptor);

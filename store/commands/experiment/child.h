/* One launch as a process: its variables, its files, and the wait for its end. No part of it
 * outlives the experiment, even one that is killed. */
#pragma once

#include "store/commands/experiment/arms.h"

/* In a launch's folder. */
#define CHILD_STORE "results.h5"
#define CHILD_OUTPUT "stdout"
#define CHILD_ERRORS "stderr"

typedef enum {
    CHILD_EXITED,
    CHILD_HUNG,
    CHILD_OUT_OF_TIME,
    CHILD_INTERRUPTED, /* the experiment got SIGTERM, SIGINT or SIGUSR1 */
} ChildEnd;

typedef struct {
    const Arm *arm;
    const char *folder;
    double patience_seconds; /* for none of its files to grow */
    double limit_seconds;

    /* Set by child_run. */
    int64_t started;
    double seconds;
    ChildEnd end;
    bool lacked_space; /* the disk of its folder was seen to be full */
    int status;        /* as from waitpid */
} Child;

/* From here on, a signal to stop waits for child_run to notice it. */
bool child_hold_signals(GError **error);

/* Makes the folder, launches and waits. It fails only if the command could not be started. */
bool child_run(Child *child, GError **error);

/* "exited with status 1" and so on; NULL for a success. The caller frees it. */
char *child_failure(const Child *child);

/* The caller frees it. */
char *child_path(const Child *child, const char *name);

/* With all its files, but nothing that a link leads to. A folder that is not there is no error. */
bool child_remove_folder(const Child *child, GError **error);

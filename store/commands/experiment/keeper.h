/* A process between the experiment and a launch. It adopts whatever the launch detaches, so that it
 * can end all of it: when the launch ends, on SIGTERM, and when the experiment dies. */
#pragma once

#include <signal.h>

/* mpirun and srun need a moment after SIGTERM to end their ranks. */
#define GRACE_SECONDS 10

/* Between fork and exec, with SIGCHLD and SIGTERM blocked. It returns in a new child, which is to
 * become the launch. The caller's own process ends as that does. */
void keeper_stand_between(pid_t experiment);

/* The settings that a job asks of its libraries, through variables and through nccl.conf. */
#pragma once

#include "store/model/run.h"

/* Appends a FACT_REQUESTED for each library's variable in `environment`, then for what nccl.conf
 * adds, and a warning for each line of that file that NCCL will misread. `home` may be NULL. */
void settings_describe(char **environment, const char *root, const char *home, GArray *facts);

/* Appends the facts of the Slurm job, if `environment` is one's. */
void settings_describe_slurm(char **environment, GArray *facts);

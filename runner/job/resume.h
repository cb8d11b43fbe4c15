/* A resumed run stays one run, so it must go on as it began. Each check names the difference. */
#pragma once

#include "store/model/dataset.h"

/* The newest run of that name, or with NULL the newest of all; NULL if there is none. */
Run *resume_find(const Dataset *dataset, const char *name);

/* `wanted` is the run that this launch would have started. */
bool resume_check_sweep(const Run *stored, const Run *wanted, GError **error);

/* `now` has the facts of this launch. */
bool resume_check_stack(const Run *stored, const Run *now, GError **error);

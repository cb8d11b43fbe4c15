/* What ddlb-run says on stdout. CloudAI judges a job by two strings there: a success has a table
 * under "Benchmark Results" and never the word "Error", and anything else has that word. */
#pragma once

#include "store/model/dataset.h"

/* Why a finished run is no success, or NULL if it is one. The caller frees it. */
char *results_failure(const Run *run);

/* The table and what follows from it. `failure` is NULL for a success. `run` may be NULL. */
void results_print(const Dataset *dataset, const Run *run, const char *failure);

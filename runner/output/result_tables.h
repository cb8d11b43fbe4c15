/* The tables of a run's results, on stdout. One with nothing to say prints nothing. */
#pragma once

#include "store/model/dataset.h"

/* The first case's key, without its primitive, type, method, ranks or params where the cases differ
 * in that. The tables have no column for what remains. */
CaseKey common_key(const Run *run);

void print_case_table(const Run *run);

/* The fastest schedules wherever several did the same work, or for --model the layer's. They are
 * judged on all of the dataset's launches that are like the run. */
void print_best_schedules(const Dataset *dataset, const Run *run);

/* The round that gives the case its status; NULL if it has none yet. */
const Measurement *worst_measurement(const RunCase *run_case);

/* Text from a user or a library, printable and with "Error" in lower case, since CloudAI would
 * fail the job for that word. The caller frees it. */
char *harmless_text(const char *text);

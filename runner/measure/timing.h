/* Warm-up and timed iterations. Nothing is allocated, printed or written between the two readings
 * of a clock. */
#pragma once

#include "runner/measure/trial.h"

/* Collective. Sets the outcome's samples and seconds, but not its measurement. */
bool timing_run(Trial *trial, const Assignment *assignment, VisitResult *outcome, GError **error);

/* Collective. Rank 0 gets room for every rank's times too. The caller frees both. */
bool timing_allocate(int64_t iterations, int64_t **mine, int64_t **all, GError **error);

/* Collective. One iteration, after a barrier. */
bool timing_once(Trial *trial, const char *stage, int64_t *time, GError **error);

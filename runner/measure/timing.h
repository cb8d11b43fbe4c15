/* Warm-up and timed iterations. Nothing is allocated, printed or written between the two readings
 * of a clock. */
#pragma once

#include "runner/measure/trial.h"

/* Collective. Sets the outcome's samples and seconds, but not its measurement. */
bool timing_run(Trial *trial, const Assignment *assignment, VisitResult *outcome, GError **error);

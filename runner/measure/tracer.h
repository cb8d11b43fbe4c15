/* Watches one extra iteration of a trial, step by step. */
#pragma once

#include "runner/measure/trial.h"

/* Collective; on rank 0 it hands the iteration to `on_trace`, and adds to `facts` why
 * a schedule that both multiplies and transfers lost time. It overwrites the trial's buffers. */
bool tracer_run(Trial *trial, const CaseKey *key, GArray *facts, GError **error);

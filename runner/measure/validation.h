/* Runs a trial once more, on fresh inputs and poisoned buffers, and checks every element of the
 * result on every rank. Large matrices stay on the device. */
#pragma once

#include "runner/measure/inputs.h"
#include "runner/measure/trial.h"

/* The room that it needs in the arena, after the plan's. */
int64_t validation_bytes(const Work *work, const Plan *plan);

/* Collective. INPUTS_FOR_TIMING checks what the timed iterations left, which costs no further run
 * unless it is a sum alone. A wrong result is not an error: it sets `finding`, on all ranks alike.
 */
bool validation_run(Trial *trial, InputSet inputs, GError **finding, GError **error);

/* This rank's part of that: checks BUFFER_RESULT as it is, and overwrites the inputs. */
bool validation_check(const Trial *trial, InputSet inputs, GError **finding, GError **error);

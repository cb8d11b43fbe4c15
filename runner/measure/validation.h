/* Checks every element of a rank's result against a reference. Large matrices stay on the device.
 */
#pragma once

#include "runner/measure/inputs.h"
#include "runner/measure/trial.h"

/* The room that it needs in the arena, after the plan's. */
int64_t validation_bytes(const Work *work, const Plan *plan);

/* Checks BUFFER_RESULT as it is. A product's reference overwrites the inputs. A wrong result is not
 * an error: it sets `finding`. */
bool validation_check(const Trial *trial, InputSet inputs, GError **finding, GError **error);

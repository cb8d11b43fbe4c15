/* The reference where there are experts: each row is made again from its number, and multiplied by
 * the weights of the expert that the routing names. */
#pragma once

#include "runner/measure/result_check.h"

/* The room that it needs at check->expected. */
int64_t expert_check_bytes(const Work *work, const Plan *plan);

bool expert_check(ResultCheck *check, GError **error);

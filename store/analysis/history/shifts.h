/* From cases' times to their steps and drifts. What cases of the same nights share is tested once,
 * with all their evidence, and each case is tested only for what sets it apart. */
#pragma once

#include "store/analysis/history/history.h"

/* Noise can misdate a step by this many nights. */
#define NEAR_NIGHTS 2

/* Sets `fitted`, `shifts` and `detectable` for each CaseHistory. */
void shifts_find(const GPtrArray *cases, guint nights, double threshold);

/* Change, in the History's order: the cases' like shifts as one. The array frees them. */
GPtrArray *changes_gather(const GPtrArray *cases, const GPtrArray *nights);

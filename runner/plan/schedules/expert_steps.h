/* What the schedules do where there are experts. Rows are put in the order of their ranks, sent
 * unevenly, and put in the order of their experts; or the other way. Each expert has one GEMM. */
#pragma once

#include "runner/plan/work.h"

/* In `slices` of every rank's tokens, each on its own queue. */
void experts_pipeline(Plan *plan, const Work *work, int slices);

void experts_multiply(Plan *plan, BufferId from, BufferId to);

/* From BUFFER_A to BUFFER_RESULT. At home the rows are by expert and token, and at the experts by
 * home, expert and token. */
void experts_transfer(Plan *plan, const Work *work);

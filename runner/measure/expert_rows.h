/* Which rows of the whole job a rank's buffers hold where there are experts. It is worked out from
 * the routing alone, and not from the plan's table, so that a wrong table shows. */
#pragma once

#include "runner/plan/work.h"

/* For each row of BUFFER_A or BUFFER_RESULT, the number (int) of the job's row that it is, or is
 * the product of: a token's, or a slot's where tokens have gone to their experts already. */
GArray *expert_rows_held(const Work *work, const Routing *routing);
GArray *expert_rows_at_end(const Work *work, const Routing *routing);

/* This rank's own slots, by expert and token. */
GArray *expert_rows_at_home(const Routing *routing);

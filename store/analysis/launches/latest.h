/* What the newest runs say. Both take and give SelectedRuns by start time. */
#pragma once

#include "store/analysis/inquiry.h"

/* --latest: each case's newest `rules->latest` runs, which are dated. A case is left out if its
 * newest run is much older than the instant `newest`. */
GPtrArray *latest_runs(const GPtrArray *runs, const Rules *rules, int64_t newest);

/* Each case's newest night on each set of values of the KEY, such as hosts, and all that is
 * undated. */
GPtrArray *newest_runs(const GPtrArray *runs, const char *key);

/* --latest: what the newest runs say. */
#pragma once

#include "store/analysis/inquiry.h"

/* Of dated SelectedRuns by start time, each case's newest `rules->latest` runs. A case is left out
 * if its newest run is much older than the instant `newest`. */
GPtrArray *latest_runs(const GPtrArray *runs, const Rules *rules, int64_t newest);

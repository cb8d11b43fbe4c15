/* Finds when a line of a log was written. A time with no numeric zone is taken as UTC. */
#pragma once

#include "store/base/units.h"

/* A date at the start of the line, or after a label such as "Start time:", in the spellings of ISO
 * 8601, date(1) and mail. One further along could be about anything, so it counts only if it is
 * ISO 8601 and `anywhere` is set. NO_VALUE if there is none. */
int64_t log_date_of(const char *text, bool anywhere);

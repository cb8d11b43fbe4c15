#pragma once

#include "runner/config/notes.h"
#include "runner/config/request.h"

/* Appends a Request for each message of --workload. */
bool workload_requests(const Options *options, GPtrArray *tests, Notes *notes, GError **error);

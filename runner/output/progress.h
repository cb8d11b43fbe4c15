/* Rank 0's account of the sweep on stderr: a bar on a terminal, and a line for each measurement in
 * a batch log. It prints only between measurements. */
#pragma once

#include "runner/measure/engine.h"

typedef struct Progress Progress;

typedef struct {
    int64_t planned;      /* measurements in the whole run */
    int64_t remaining;    /* of those */
    int64_t first_visits; /* of the remaining ones: they take longer, since they validate */
} Workload;

Progress *progress_new(const Workload *workload);

/* Says how long it all took. */
void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)

void progress_report(Progress *progress, const Assignment *assignment, const VisitResult *outcome);

/* Call before printing anything else while a bar may be shown. Any thread may call it. */
void progress_erase_bar(void);

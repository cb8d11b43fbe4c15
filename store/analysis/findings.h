/* Lists of Findings. */
#pragma once

#include "store/analysis/comparison.h"

/* An array that frees its Findings. */
GPtrArray *findings_new(void);

/* Adds the finding after all others of its kind. */
void findings_add(GPtrArray *findings, FindingKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Names the SkippedInputs, if there are any. */
void findings_add_skipped(GPtrArray *findings, const GArray *skipped);

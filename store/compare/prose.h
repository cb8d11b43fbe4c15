/* The pieces that explanations are written with. The caller frees each `char *`. */
#pragma once

#include "store/compare/comparison.h"

/* "3%", "12%" or "2.5%", for the fraction 0.03, 0.123 or 0.025. */
char *prose_percent(double fraction);

/* "1 launch" or "3 launches". */
char *prose_launches(size_t count);

/* An array that frees its Findings. */
GPtrArray *findings_new(void);

/* Adds the finding after all others of its kind. */
void findings_add(GPtrArray *findings, FindingKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Names the SkippedInputs, if there are any. */
void findings_add_skipped(GPtrArray *findings, const GArray *skipped);

/* What a first page says of one comparison, and what `findings` repeats for each. */
#pragma once

#include "report/pages/parts/page.h"

Outcome view_outcome(const Report *report, const View *view);

/* The flag and sentence, for the context's view. */
void verdict_draw_banner(const PageContext *context, bool names_candidate);

/* The counts and the worst cases. */
void verdict_draw_cases(const PageContext *context, Budget budget);

/* The cause, the environment and the trust. False if the budget cut any. */
bool verdict_draw_findings(const PageContext *context, Budget budget);

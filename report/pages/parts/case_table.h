/* Tables of cases, under a band for each run of cases that differ only in size. */
#pragma once

#include "report/pages/parts/page.h"

/* Takes CaseResults of the context's view, and draws them with their verdicts and intervals, or
 * with no baseline their times and rates. `in_full` spells out the whole key. */
void case_table_draw(const PageContext *context, const GPtrArray *cases, bool in_full);

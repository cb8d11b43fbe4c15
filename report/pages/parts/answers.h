/* The pieces of an Answer. */
#pragma once

#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"

const Flag *outcome_flag(Outcome outcome);

/* The first of the report's Answers that is of that Presenter, which is its worst; or NULL. */
const Answer *report_answer(const Report *report, const Presenter *presenter);

void answer_draw_banner(const PageContext *context, const Answer *answer);

/* A line for each of the report's Answers but the worst. */
void answers_draw_others(const PageContext *context, Budget budget);

/* The Findings that name our programs or options, which mean nothing to a vendor; or the others.
 * The array does not own them. */
GPtrArray *findings_by_reader(const GPtrArray *findings, bool for_users);

/* The findings that are not caveats, or those that are. False if the budget cut any. */
bool answer_draw_findings(Document *document, const Answer *answer, const char *title,
                          Budget budget);
bool answer_draw_caveats(Document *document, const Answer *answer, Budget budget);

/* The first `rows`, under its title if it has one. `rest` says where any others are. */
#define IN_JSON "in ddlb-compare's JSON."
void sheet_draw(Document *document, const Sheet *sheet, size_t rows, const char *rest);

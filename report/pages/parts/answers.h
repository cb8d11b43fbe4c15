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

/* A first page for the worst answer. `draw_chart` may be NULL. */
void answer_draw_front(const PageContext *context, Budget budget,
                       void (*draw_chart)(const PageContext *context, Budget budget));

/* The findings of those kinds, which are bits, that the first page did not have. */
void answer_draw_rest(const PageContext *context, const Answer *answer, unsigned kinds);

/* The first `rows`, under its title if it has one. `rest` says where any others are. */
#define IN_JSON "in ddlb-compare's JSON."
void sheet_draw(Document *document, const Sheet *sheet, size_t rows, const char *rest);

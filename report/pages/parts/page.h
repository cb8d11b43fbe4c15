/* A page is a section of the report, as long as it needs to be. One that draws nothing is left
 * out. A new page is one file that exports a Page, and one row in book.c. */
#pragma once

#include "report/pages/parts/report.h"

/* What the first page showed in full, so that no other repeats it. */
typedef struct {
    const void *subject;     /* the View or Answer whose findings it had room for, or NULL */
    const CaseResult *curve; /* the first case of its curve, or NULL */
    const Sheet *sheet;      /* that it had all the rows of, or NULL */
    const Fleet *matrix;     /* whose matrix it has, or NULL */
    bool cut_note;           /* it had no room for all of --note */
} Shown;

typedef struct {
    Document *document;
    const Report *report;
    const View *view; /* NULL for a page that is drawn once */

    Shown *front;
    GError **error; /* a page that fails sets this, and stops */
} PageContext;

typedef struct {
    const char *title;
    const char *introduction;
    Question kinds;
    bool for_each_view;
    void (*draw)(const PageContext *context);
} Page;

/* How much the first page may show. */
typedef struct {
    size_t rows;  /* of its main table */
    size_t items; /* of each list */
    size_t lines; /* of each item */
    bool charts;
} Budget;

#define BUDGET_UNLIMITED ((Budget){12, SIZE_MAX, ALL_LINES, false})

/* The first page of one kind of report, below its title. */
typedef struct {
    const char *title; /* unless the user gives one */
    void (*draw)(const PageContext *context, Budget budget);
} Front;

extern const Front comparison_front, summary_front, history_front, fleet_front, ranking_front,
    plain_front;

const Front *front_for(Question kind);

extern const Page rival_sizes_page, rival_scaling_page, rival_times_page, findings_page,
    candidates_page, fleet_page, sections_page, soak_page, evidence_page, events_page,
    timelines_page, change_map_page, sizes_page, links_page, iterations_page, ranks_page,
    overlap_page, layers_page, scaling_page, problems_page, cases_page, differences_page,
    environment_page, method_page;

/* The part of a page's `limit` that falls to one view, which is at least `least`. */
size_t page_share(const PageContext *context, size_t limit, size_t least);

/* Heads what follows with the name of a case or group. `introduction` may be NULL. */
void page_heading(const PageContext *context, const CaseKey *key, const char *introduction);

/* Whether the page "Side by side" has this case, since several views do. */
bool page_is_shared(const PageContext *context, const CaseKey *key);

/* Whether it has their curves too, which it cannot where each has a baseline of its own. */
bool page_shares_curves(const Report *report);

/* The History of the context's view. */
const History *page_history(const PageContext *context);

/* The pieces that every kind of first page is made of. */
#pragma once

#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"

#define FRONT_PLOT_HEIGHT 90.0

void front_masthead(Document *document, const Report *report);

/* The paragraphs may be NULL. False if the budget cut any. */
bool front_note(Document *document, char *const *paragraphs, Budget budget);

/* What the report is about: "Baseline", its name, and its Runs. */
typedef struct {
    const char *role;
    const char *name;
    const GPtrArray *runs;
} Subject;

/* One or two, side by side, and then what all cases share. */
void front_subjects(const PageContext *context, const Subject *subjects, size_t count);

/* The one subject of a report with no baseline. */
void front_inputs(const PageContext *context);

/* The verdict. `remark` stands beside the flag, and may be NULL. */
void front_banner(Document *document, const Flag *flag, const char *remark, const char *sentence);

typedef struct {
    const Flag *flag;
    size_t count;
} Tally;

void front_tallies(Document *document, const Tally *tallies, size_t count);

/* A list of texts. False if the budget cut any. */
bool front_list(Document *document, const GPtrArray *texts, Budget budget);

/* The same for the Findings of those kinds, which are bits. */
bool front_findings(Document *document, const GPtrArray *findings, unsigned kinds, Budget budget);

/* A line for each kind of warning in the Runs: where it was found, and its first advice. */
GPtrArray *runs_warnings(const GPtrArray *runs);

/* The Runs of all views, oldest first. */
GPtrArray *report_runs(const Report *report);

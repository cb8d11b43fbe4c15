/* What one history, fleet, contract or ranking says, in words. Every format and the PDF show
 * Answers, so a new question is one Presenter and one row in answer.c. Texts are not yet escaped.
 */
#pragma once

#include "store/analysis/analysis.h"
#include "store/formats/export/csv_writer.h"
#include "store/formats/export/exposition.h"
#include "store/formats/export/json_values.h"
#include "store/present/findings.h"

/* A table of short texts. A heading that starts with '>' is of numbers. */
typedef struct {
    const char *title;
    const char *noun; /* of one row */
    GPtrArray *headings;
    GPtrArray *cells;
    GArray *alarms; /* bool, for each row */
    guint unlisted; /* further rows, which it does not hold */
} Sheet;

#define sheet_rows(sheet) ((sheet)->alarms->len)
#define sheet_cell(sheet, row, column)                                                             \
    ((const char *)(sheet)->cells->pdata[(row) * (sheet)->headings->len + (column)])

static inline bool sheet_is_numeric(const Sheet *sheet, guint column)
{
    return *(const char *)sheet->headings->pdata[column] == '>';
}

static inline const char *sheet_heading(const Sheet *sheet, guint column)
{
    return (const char *)sheet->headings->pdata[column] + sheet_is_numeric(sheet, column);
}

/* Takes over a cell for each heading. NULL is an empty one. */
void sheet_add(Sheet *sheet, bool is_alarm, char *const *cells);
#define CELLS(...) ((char *const[]){__VA_ARGS__})

typedef enum { TEST_PASSED, TEST_FAILED, TEST_SKIPPED, TEST_STATE_COUNT } TestState;

/* For JUnit. One fails exactly when it makes the exit status 1 or 3. */
typedef struct {
    char *name;
    TestState state;
    const char *type;
    char *message;
} TestResult;

typedef struct Presenter Presenter;

typedef struct {
    const Presenter *presenter;
    const void *result; /* the History, and so on */
    Outcome outcome;
    const char *word; /* that stands first: by default, the outcome's */
    char *title;
    const char *within; /* as in Comparison */
    char *headline;
    GPtrArray *findings; /* Finding, by kind */
    GPtrArray *sheets;
    GArray *tests;
} Answer;

void answer_free(Answer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_free)

Sheet *answer_add_sheet(Answer *answer, const char *title, const char *noun,
                        const char *const *headings);

/* Takes over the test's name and message. */
void answer_add_test(Answer *answer, TestResult test);

/* Puts evidence that is missing or unfit into the headline and the tests. Takes over `clause`. */
void answer_add_gap(Answer *answer, const Analysis *analysis, const char *name, char *clause);

struct Presenter {
    const char *name;      /* of its array in JSON */
    size_t results_offset; /* of that array in the Analysis */
    void (*describe)(const Analysis *analysis, Answer *answer);
    void (*add_json)(const Answer *answer, json_t *object);
    void (*add_gauges)(const Answer *answer, Exposition *exposition);

    /* CSV's columns follow `within`, and the case key's if it has them. */
    bool csv_has_key;
    const char *const *csv_headings;
    void (*write_rows)(const Answer *answer, CsvWriter *writer);
};

extern const Presenter history_presenter, fleet_presenter, contract_presenter, ranking_presenter;

/* Answer, in the analysis' order; none for comparisons or a summary. The array frees them. */
GPtrArray *answers_new(const Analysis *analysis);
void answers_sort_worst_first(GPtrArray *answers);

json_t *environment_changes_to_json(const GPtrArray *changes);

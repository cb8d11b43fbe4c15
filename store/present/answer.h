/* What one comparison, history, fleet, contract or ranking says, in words. Every format and the PDF
 * show Answers, so a new question is one Presenter and one row in answer.c. Texts are not yet
 * escaped. */
#pragma once

#include "store/analysis/analysis.h"
#include "store/formats/export/csv_writer.h"
#include "store/formats/export/exposition.h"
#include "store/formats/export/json_values.h"
#include "store/present/findings.h"
#include "store/present/sheet.h"

/* Whom an answer is for. It holds only the tables that its reader needs. */
typedef enum {
    FOR_PEOPLE = 1 << 0,
    FOR_JSON = 1 << 1,
    FOR_CSV = 1 << 2,
    FOR_JUNIT = 1 << 3,
    FOR_PROMETHEUS = 1 << 4,
    FOR_ALL_TABLES = FOR_PEOPLE | FOR_JSON | FOR_CSV,
} Reader;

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
    Reader reader;
    const void *result; /* the History, and so on */
    Outcome outcome;
    const char *word; /* that stands first: by default, the outcome's */
    char *title;
    char *suite;        /* its name in JUnit, if that is not the title */
    const char *within; /* as in Comparison */
    char *headline;
    GPtrArray *details;  /* char *, in pairs: a label such as "Baseline", and its text */
    GPtrArray *findings; /* Finding, by kind */
    GPtrArray *sheets;
    GArray *tests;
} Answer;

void answer_free(Answer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_free)

/* Takes over the text. NULL adds nothing. */
void answer_add_detail(Answer *answer, const char *label, char *text);

/* NULL unless the answer is for one of the `readers`. CSV takes one sheet of each answer. */
Sheet *answer_add_sheet(Answer *answer, Reader readers, Sheet about);

/* Takes over the test's name and message. */
void answer_add_test(Answer *answer, TestResult test);

/* Puts evidence that is missing or unfit into the headline and the tests. Takes over `clause`. */
void answer_add_gap(Answer *answer, const Analysis *analysis, const char *name, char *clause);

/* Stands for the case key's columns, in a Presenter's `csv_headings`. */
#define CSV_KEY "<key>"

struct Presenter {
    const char *name;      /* of its array in JSON */
    size_t results_offset; /* of that array in the Analysis */
    void (*describe)(const Analysis *analysis, Answer *answer);
    void (*add_json)(const Answer *answer, json_t *object);
    void (*add_gauges)(const Answer *answer, Exposition *exposition);
    const char *const *csv_headings;
    void (*write_rows)(const Answer *answer, CsvWriter *writer);

    /* For a question with so many cases that only the format which needs them should pay. */
    void (*add_tests)(const Analysis *analysis, Answer *answer);
    void (*write_json_cases)(const Answer *answer, FILE *stream);

    /* In place of `add_json`, for the only answer of a question whose array is of these items. The
     * answer itself is then NAME_answer. */
    json_t *(*items_to_json)(const Answer *answer);

    bool is_summarised; /* several of its answers are listed before the worst are detailed */
};

extern const Presenter comparison_presenter, history_presenter, fleet_presenter, contract_presenter,
    ranking_presenter, health_presenter;

/* Answer, in the analysis' order; none for a summary. The array frees them. */
GPtrArray *answers_new(const Analysis *analysis, Reader reader);
void answers_sort_worst_first(GPtrArray *answers);

/* "2 of 5 comparisons have failed the gate.", for answers that are sorted; NULL unless they are
 * several, and are summarised. */
char *answers_summary(const GPtrArray *answers);

json_t *environment_changes_to_json(const GPtrArray *changes);

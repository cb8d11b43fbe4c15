/* What one comparison, history, fleet, contract or ranking says, in words. Every format and the PDF
 * show Answers, so a new question is one Presenter and one row in answer.c. Texts are not yet
 * escaped. */
#pragma once

#include "store/analysis/analysis.h"
#include "store/formats/export/exposition.h"
#include "store/formats/export/json_values.h"
#include "store/present/findings.h"
#include "store/present/sheet.h"

/* Whom an answer is for. It holds only the tables that its reader needs. */
typedef enum {
    FOR_TEXT = 1 << 0,
    FOR_PDF = 1 << 1,
    FOR_JSON = 1 << 2,
    FOR_CSV = 1 << 3,
    FOR_JUNIT = 1 << 4,
    FOR_PROMETHEUS = 1 << 5,
    FOR_PEOPLE = FOR_TEXT | FOR_PDF,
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

typedef struct {
    const Gauge *gauge;
    const char *label; /* with its text, beside `subject`; or NULL */
    const char *text;
    double value;
} Reading;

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
    json_t *fields; /* the members of its JSON that are no tables */
    GArray *tests;  /* JUnit gets one of the outcome, if the question adds none */
    GArray *gauges; /* Reading */
} Answer;

void answer_free(Answer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_free)

/* Takes over the text. NULL adds nothing. */
void answer_add_detail(Answer *answer, const char *label, char *text);

/* NULL unless the answer is for one of the `readers`. CSV takes one sheet of each answer. */
Sheet *answer_add_sheet(Answer *answer, Reader readers, Sheet about);

/* Takes over an object, and adds its members to the fields. */
void answer_add_fields(Answer *answer, json_t *object);

void answer_add_gauge(Answer *answer, Reading reading);

/* Takes over the test's name and message. */
void answer_add_test(Answer *answer, TestResult test);

/* Puts evidence that is missing or unfit into the headline and the tests. Takes over `clause`. */
void answer_add_gap(Answer *answer, const Analysis *analysis, const char *name, char *clause);

struct Presenter {
    const char *name;      /* of its array in JSON */
    size_t results_offset; /* of that array in the Analysis */
    void (*describe)(const Analysis *analysis, Answer *answer);

    /* The PDF's section for its answers, unless it has pages of its own. */
    const char *section;
    const char *introduction;

    bool is_summarised; /* several of its answers are listed before the worst are detailed */

    /* The array holds the rows of the first sheet of its one answer, which is NAME_answer. */
    bool lists_rows;
};

extern const Presenter comparison_presenter, history_presenter, fleet_presenter, contract_presenter,
    ranking_presenter, health_presenter;

extern const Presenter *const presenters[]; /* ended by NULL */

/* Answer, in the analysis' order. The array frees them. */
GPtrArray *answers_new(const Analysis *analysis, Reader reader);
void answers_sort_worst_first(GPtrArray *answers);

/* "2 of 5 comparisons have failed the gate.", for answers that are sorted; NULL unless they are
 * several, and are summarised. */
char *answers_summary(const GPtrArray *answers);

json_t *environment_changes_to_json(const GPtrArray *changes);

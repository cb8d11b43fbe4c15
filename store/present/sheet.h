/* A table of typed cells, which every format can walk. A row names its own columns, so all rows
 * must have the same cells in the same order.
 *
 * A cell's label is its column's name for scripts and its heading for people. "ratio|change" gives
 * each its own, "ratio|" is only for scripts, and "|change" only for people. */
#pragma once

#include "store/base/units.h"
#include "store/model/case_key.h"

#include <jansson.h>

typedef enum {
    CELL_END,
    CELL_KEY,  /* becomes a column for each part of a case key */
    CELL_JSON, /* only for scripts; in CSV, it must be a list */
    CELL_TEXT,
    CELL_FLAG,
    CELL_FIGURE, /* text that is aligned like the numbers below, such as "8 MiB" */
    CELL_COUNT,
    CELL_REAL,
    CELL_TIME, /* in microseconds */
    CELL_RATIO,
    CELL_INTERVAL, /* of ratios; only for people */
    CELL_SHARE,
} CellKind;

/* What is unknown is NULL, NO_VALUE or NAN. */
typedef union {
    const char *text;
    int64_t count;
    double real;
    double bounds[2];
    json_t *json;
    const CaseKey *key;
} CellValue;

typedef struct {
    const char *label;
    CellKind type;
    CellValue value;
    bool owns_text;
} Cell;

/* The sheet takes over what cell_take, cell_figure and cell_json are given. */
#define cell_key(of) ((Cell){"key|", CELL_KEY, .value.key = (of)})
#define cell_json(label, of) ((Cell){label, CELL_JSON, .value.json = (of)})
#define cell_text(label, of) ((Cell){label, CELL_TEXT, .value.text = (of)})
#define cell_take(label, of) ((Cell){label, CELL_TEXT, {.text = (of)}, true})
#define cell_flag(label, of) ((Cell){label, CELL_FLAG, .value.count = (bool)(of)})
#define cell_figure(label, of) ((Cell){label, CELL_FIGURE, {.text = (of)}, true})
#define cell_count(label, of) ((Cell){label, CELL_COUNT, .value.count = (int64_t)(of)})
#define cell_real(label, of) ((Cell){label, CELL_REAL, .value.real = (of)})
#define cell_time(label, of) ((Cell){label, CELL_TIME, .value.real = (of)})
#define cell_ratio(label, of) ((Cell){label, CELL_RATIO, .value.real = (of)})
#define cell_interval(label, low, high) ((Cell){label, CELL_INTERVAL, .value.bounds = {low, high}})
#define cell_share(label, of) ((Cell){label, CELL_SHARE, .value.real = (of)})

typedef struct {
    const char *heading; /* interned */
    CellKind type;
    bool has_values;
} SheetColumn;

typedef struct {
    const char *name;     /* of its array in JSON */
    const char *title;    /* NULL for a table that is the answer itself */
    const char *noun;     /* of one row */
    const char *footnote; /* or NULL */
    guint unlisted;       /* further rows, which it does not hold */
    bool is_for_scripts;

    /* The headings of long texts that stand above and below a row, where there is room; or NULL. */
    const char *band;
    const char *note;

    GArray *columns; /* SheetColumn */
    GArray *values;  /* CellValue, row by row; texts are interned */
    GArray *alarms;  /* bool, for each row */
    Units units;
} Sheet;

/* `about` has the members before `columns`. */
Sheet *sheet_new(Sheet about);
void sheet_free(Sheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

/* sheet_put adds some cells of a row. sheet_add adds the last, and ends it. */
void sheet_put_cells(Sheet *sheet, const Cell *cells);
void sheet_end_row(Sheet *sheet, bool is_alarm);
#define sheet_put(sheet, ...) sheet_put_cells(sheet, (const Cell[]){__VA_ARGS__, {0}})
#define sheet_add(sheet, is_alarm, ...)                                                            \
    (sheet_put(sheet, __VA_ARGS__), sheet_end_row(sheet, is_alarm))

#define sheet_rows(sheet) ((sheet)->alarms->len)
#define sheet_is_alarm(sheet, row) g_array_index((sheet)->alarms, bool, row)
#define sheet_column(sheet, column) (&g_array_index((sheet)->columns, SheetColumn, column))
#define sheet_value(sheet, row, column)                                                            \
    g_array_index((sheet)->values, CellValue, (row) * (sheet)->columns->len + (column))
#define sheet_is_numeric(sheet, column) (sheet_column(sheet, column)->type >= CELL_FIGURE)

/* The index of the column with that heading, which may be NULL; or the number of columns. */
guint sheet_find(const Sheet *sheet, const char *heading);

/* The cell for people, interned. All times have one unit, and so have all ratios. A column with
 * nothing known in it is empty throughout. */
const char *sheet_text(const Sheet *sheet, guint row, guint column);

/* Splits CSV text into cells, as RFC 4180 has it and spreadsheets bend it: a quote matters only at
 * the start of a cell, and spaces outside quotes are trimmed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char delimiter;
    bool in_quotes; /* the last cell goes on in the next line */
    GString *text;  /* the cells, each ended by NUL */
    GArray *starts; /* guint */
} CsvRow;

CsvRow *csv_row_new(char delimiter);
void csv_row_free(CsvRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvRow, csv_row_free)

/* Starts a new row, or continues one that is `in_quotes`. */
void csv_row_take_line(CsvRow *row, const char *line);

/* Empty beyond the row's end. */
const char *csv_row_cell(const CsvRow *row, guint index);

/* The number of cells up to the last that is not empty. */
guint csv_row_width(const CsvRow *row);

/* Sets `cells` to a text that two rows share only if their cells at the positions (guint) agree. */
void csv_row_join(const CsvRow *row, const GArray *positions, GString *cells);

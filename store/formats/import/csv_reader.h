/* A CSV table as spreadsheets save it. The header is the first line that names the first of the
 * caller's columns and one more, and it shows the delimiter. What is above it is skipped, and so
 * are empty rows and comments. Another header may follow, as in files that were joined. */
#pragma once

#include "store/formats/import/csv_row.h"
#include "store/formats/import/importer.h"

/* Column names are in lower case with underscores, and end with NULL. A heading matches whatever
 * its letter case and punctuation: "Time (µs)" is time_us. */
bool csv_has_header(const char *head, const char *const *columns);

typedef struct CsvReader CsvReader;

/* Reads up to and including the header. `columns` must outlast the reader. */
CsvReader *csv_reader_new(Import *import, const char *const *columns, GError **error);
void csv_reader_free(CsvReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvReader, csv_reader_free)

typedef enum { CSV_FAILED, CSV_HEADER, CSV_ROW, CSV_END } CsvEvent;

/* At the end it fails if the table as a whole leaves a number ambiguous. */
CsvEvent csv_next(CsvReader *reader, GError **error);

/* The current row or header, and the line where it starts. */
const CsvRow *csv_row(const CsvReader *reader);
int64_t csv_line(const CsvReader *reader);

guint csv_header_width(const CsvReader *reader);

/* A `column` is an index into the caller's names. Its position in a row may be CSV_ABSENT. */
#define CSV_ABSENT G_MAXUINT
guint csv_position(const CsvReader *reader, size_t column);

/* Sets `positions` (guint) to those of the columns from `first` to `last` that the table has. */
void csv_positions(const CsvReader *reader, size_t first, size_t last, GArray *positions);

/* As it is in the file; empty if the column is absent. */
const char *csv_cell(const CsvReader *reader, size_t column);

/* Interned, with the guard of csv_text.h undone; NULL if empty. */
const char *csv_intern(const char *cell);

/* These leave `*value` alone for an empty cell. A whole number may also be missing as "NA", or
 * have a K, M or G. A time is multiplied by `unit_us`. */
bool csv_whole_number(CsvReader *reader, size_t column, int64_t min, int64_t max, int64_t *value,
                      GError **error);
bool csv_time(CsvReader *reader, size_t column, double unit_us, double *value, GError **error);
bool csv_boolean(const CsvReader *reader, const char *name, const char *cell, bool *value,
                 GError **error);

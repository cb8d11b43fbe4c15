/* Writes CSV cell by cell. Text is guarded as csv_text.h describes, so it is never a formula and
 * never drives a terminal. Write errors stay in the stream, for its owner to check at the end. */
#pragma once

#include "store/model/case_key.h"

#include <stdio.h>

/* Start with `CsvWriter writer = {.stream = stdout};`. */
typedef struct {
    FILE *stream;
    guint cells; /* of this row, so far */
} CsvWriter;

/* NULL, NO_VALUE and what is not finite give an empty cell. A real number reads back exactly. */
void csv_write_text(CsvWriter *writer, const char *text);
void csv_write_integer(CsvWriter *writer, int64_t number);
void csv_write_real(CsvWriter *writer, double number);
void csv_write_boolean(CsvWriter *writer, bool value);

/* A cell for each of the NULL-terminated texts. */
void csv_write_texts(CsvWriter *writer, const char *const *texts);

/* A cell for each part of the case key. */
void csv_write_key_headings(CsvWriter *writer);
void csv_write_key(CsvWriter *writer, const CaseKey *key);

void csv_end_row(CsvWriter *writer);

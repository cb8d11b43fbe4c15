/* The parts of the comparison's Presenter that write for scripts. */
#pragma once

#include "store/present/answer.h"

void comparison_add_json(const Answer *answer, json_t *object);
void comparison_write_json_cases(const Answer *answer, FILE *stream);
void comparison_write_rows(const Answer *answer, CsvWriter *writer);
extern const char *const comparison_csv_headings[];

/* The columns that several formats share, so that each is named once. */
#pragma once

#include "store/formats/export/csv_writer.h"
#include "store/formats/export/extract.h"

#define LABEL_COLUMN_PREFIX "label."

/* The fields of a Summary. */
#define SUMMARY_COLUMN_COUNT 7
extern const char *const summary_columns[SUMMARY_COLUMN_COUNT + 1];
double *summary_field(Summary *summary, size_t column);

/* What follows from a measurement's time: rates, and overlap with the run's reference cases. */
#define METRIC_COLUMN_COUNT 6
extern const char *const metric_columns[METRIC_COLUMN_COUNT + 1];

typedef struct {
    double values[METRIC_COLUMN_COUNT];
} Metrics;

Metrics metrics_of(const ExtractCursor *visit);

/* The cells that say which measurement a row is about: its run, case, round and status. */
void write_identity_headings(CsvWriter *writer, const GPtrArray *label_keys);
void write_identity(CsvWriter *writer, const GPtrArray *label_keys, const ExtractCursor *visit);

/* The cells of a measurement's summary, and of what kind it is. */
void write_summary_headings(CsvWriter *writer);
void write_summary(CsvWriter *writer, const Measurement *measurement);

/* The values of a --column KEY, joined. The caller frees it. */
char *column_text(const Run *run, const RunCase *run_case, const char *key);

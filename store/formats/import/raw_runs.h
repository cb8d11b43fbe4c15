/* The columns of raw CSV, and the reader of those that describe a run. */
#pragma once

#include "store/formats/export/columns.h"
#include "store/formats/import/csv_reader.h"

enum {
    RAW_TIME,
    RAW_ITERATION,
    RAW_RANK,

    RAW_RUN,
    RAW_RUN_ID,
    RAW_STARTED,
    RAW_CLUSTER,
    RAW_REVISION,
    RAW_SHARED_GPU,

    RAW_KEY, /* the first of the case key's parts */
    RAW_ROUND = RAW_KEY + KEY_PART_COUNT,
    RAW_STATUS,
    RAW_REASON,
    RAW_DISTURBED,

    RAW_STATISTIC,
    RAW_RANK_STATISTIC,
    RAW_ITERATIONS,
    RAW_SUMMARY, /* the first of summary_columns */
    RAW_COLUMN_COUNT = RAW_SUMMARY + SUMMARY_COLUMN_COUNT,
};

/* Finds or starts the run of each row. */
typedef struct RawRuns RawRuns;

RawRuns *raw_runs_new(Import *import, CsvReader *reader);
void raw_runs_free(RawRuns *runs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RawRuns, raw_runs_free)

/* Call it whenever the reader is at a header. */
bool raw_runs_read_header(RawRuns *runs, GError **error);

/* Fails if the row describes its run otherwise than an earlier row did. */
Run *raw_runs_read_row(RawRuns *runs, GError **error);

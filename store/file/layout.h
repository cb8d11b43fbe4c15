/* The rows of a store's tables, as schemas/hdf5.md describes them. `run` and `run_case` are row
 * numbers in the `runs` and `cases` tables. */
#pragma once

#include "store/file/table.h"
#include "store/model/run.h"

#define VERSION_ATTRIBUTE "ddlb_format_version"
#define SAMPLES_ARRAY "samples"
#define SAMPLES_PER_CHUNK ((size_t)16384)

typedef struct {
    const char *id;
    const char *name;
    const char *origin;
    const char *state;
    const char *started;
    const char *cluster;
    int64_t revision;
    int64_t rounds;
    int64_t continuations;
    int64_t shared_gpu;
} RunRow;

typedef struct {
    int64_t run;
    Label label;
} LabelRow;

typedef struct {
    int64_t run;
    CaseKey key;
} CaseRow;

typedef struct {
    int64_t run_case;
    Measurement measurement; /* its sample_position is an index in the samples */
} MeasurementRow;

typedef struct {
    int64_t run;
    int64_t run_case;
    Fact fact;
} FactRow;

extern const StoredTable runs_table;
extern const StoredTable labels_table;
extern const StoredTable cases_table;
extern const StoredTable measurements_table;
extern const StoredTable facts_table;

/* All five, ended by NULL. */
extern const StoredTable *const store_tables[];

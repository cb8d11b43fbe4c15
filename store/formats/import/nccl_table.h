/* What one start of an nccl-tests or rccl-tests program measured, whether it was read from text or
 * from JSON, and how that becomes cases. Its text is interned. */
#pragma once

#include "store/formats/import/importer.h"
#include "store/formats/import/rank_list.h"

typedef enum { OUT_OF_PLACE, IN_PLACE, PLACEMENT_COUNT } NcclPlacement;

typedef struct {
    Measurement measurement; /* its status is NULL if the row lacks this placement */
    double printed_us;       /* JSON's own mean, which raw times replace */
    double algbw;
    double busbw;
    double bandwidth_error; /* the most that printing can have changed either by */
    double check; /* wrong elements, or in old layouts the largest error; 0 if unchecked */
} NcclResult;

typedef struct {
    int64_t line;
    int64_t bytes;
    int64_t count;
    const char *dtype;
    const char *redop; /* "none" as printed; NULL if there is no such cell */
    int64_t root;      /* or NO_VALUE */
    bool counts_wrong; /* `check` is a count */
    NcclResult results[PLACEMENT_COUNT];
} NcclRow;

typedef struct {
    int64_t line;
    const char *name;    /* of the program, or NULL */
    const char *command; /* a primitive that the text before the table mentions, or NULL */
    JobSize job;
    GArray *rows; /* NcclRow */

    /* Zero where the log does not say. */
    int64_t aggregated;
    bool graph;
    bool blocking;
    bool blocking_without_barrier;
    bool launch_time; /* the time is the CPU's, to queue the work */

    bool is_part;        /* of a table that holds several jobs, which no flag can describe */
    bool passed;         /* its own last word was that no value was wrong */
    bool found_wrong;    /* or that some were */
    const char *failure; /* why it did not finish, or NULL */
} NcclTable;

bool nccl_result_exists(const NcclResult *result);

/* Sets the key's primitive and ranks from the table, the hints, or what the rows can only be. */
bool nccl_identify(Import *import, const NcclTable *table, CaseKey *key, GError **error);

/* How many of the rows, from the first, one job can have printed. */
guint nccl_rows_of_one_job(const NcclTable *table);

/* Appends a Fact for each of a program's `arguments` that changes what it measures. */
void nccl_describe_options(const GPtrArray *arguments, GArray *facts);

bool nccl_table_record(Import *import, const NcclTable *table, Run *run, GError **error);

/* "2.28.7" for 22807. The caller frees it. */
char *nccl_version_text(int64_t code);

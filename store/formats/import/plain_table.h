/* A logged table of sizes and mean times, and how it becomes cases. */
#pragma once

#include "store/formats/import/log.h"
#include "store/workload/primitives.h"

typedef struct {
    int64_t size;
    double time_us;
    int64_t iterations;
    bool is_wrong;
} PlainRow;

typedef struct {
    CaseKey key;      /* all but the bytes */
    bool is_per_rank; /* a row's size is what one rank gives or gets, where ours is the whole */
    const char *rank_statistic;
    GArray *rows;
    const char *failure; /* or NULL */
} PlainTable;

/* `text` is how the line spells the time. */
LineUse plain_table_add(Log *log, PlainTable *table, const LogLine *line, const char *text,
                        PlainRow row, GError **error);
bool plain_table_record(Import *import, const LogTest *test, const PlainTable *table, Run *run,
                        GError **error);

/* Once for a table, whose `was_told` it sets. `names` may be NULL. */
void warn_of_added_columns(Log *log, bool *was_told, const LogLine *line, const char *names);

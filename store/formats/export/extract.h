/* The part of a dataset that a command is about. It owns neither the runs nor their cases. */
#pragma once

#include "store/workload/query.h"

typedef struct {
    const Run *run;
    GPtrArray *cases; /* RunCase */
} Excerpt;

typedef struct {
    Excerpt *excerpts;
    size_t count;
    const char *const *columns; /* the KEYs of --column; or NULL */
    GHashTable *best;           /* as schedules_mark gives it; or NULL */
} Extract;

/* What the filter matches, in the dataset's order. Fails on a key or value that it lacks. */
Extract *extract_new(const Dataset *dataset, const Filter *filter, GError **error);
void extract_free(Extract *extract);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Extract, extract_free)

/* Visits every measurement: `for (ExtractCursor at = {0}; extract_next(extract, &at);)`. */
typedef struct {
    const Run *run;
    const RunCase *run_case;
    const CaseKey *key;
    const Measurement *measurement;
    size_t run_index;
    guint case_index, next_measurement;
} ExtractCursor;

bool extract_next(const Extract *extract, ExtractCursor *visit);

/* The keys of all runs' labels, in order. */
GPtrArray *extract_label_keys(const Extract *extract);

/* 0 if the case had no rival; else 1, or 2 if it is among the best schedules for its work. */
int extract_standing(const Extract *extract, const RunCase *run_case);

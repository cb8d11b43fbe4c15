/* The runs and cases of some INPUTs that --where keeps. A Selection owns its Dataset; everything
 * else in this folder only points into one. */
#pragma once

#include "store/analysis/launches/states.h"

/* A run with at least one chosen case. */
typedef struct {
    const Run *run;
    GPtrArray *cases; /* RunCase, in the run's order; not owned */
} SelectedRun;

typedef struct {
    Dataset *dataset;         /* its warnings are for the program to print */
    char *name;               /* its paths, for messages */
    GPtrArray *runs;          /* SelectedRun, by start time, undated ones first */
    char *skipped;            /* "2 files: ...", of those that gave no run; or NULL */
    const SkippedInput *lost; /* the first of them that keeps the answer from passing; or NULL */
} Selection;

/* Merges `paths`, which end with NULL, and leaves `runs` empty. */
Selection *selection_load(const char *const *paths, const Inquiry *inquiry, GError **error);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* Fills `runs`. It fails if nothing is left. */
bool selection_filter(Selection *selection, const Filter *filter, GError **error);

/* Drops the runs that began outside it. It fails if none is left, or one is undated. */
bool selection_keep_period(Selection *selection, Period period, GError **error);

/* An array that frees its SelectedRuns. Adding one takes a reference to `cases`. */
GPtrArray *selected_runs_new(void);
void selected_runs_add(GPtrArray *runs, const Run *run, GPtrArray *cases);

/* Restores the order of a Dataset. */
void selected_runs_sort(GPtrArray *runs);

/* Fails, naming --started, if a SelectedRun has no start time. `option` is what needs the order. */
bool selected_runs_check_dated(const GPtrArray *runs, const char *option, GError **error);

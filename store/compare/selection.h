/* The runs and cases of some INPUTs that --where keeps. A Selection owns its Dataset; everything
 * else in this folder only points into one. */
#pragma once

#include "store/base/options.h"
#include "store/model/dataset.h"

/* A run with at least one chosen case. */
typedef struct {
    const Run *run;
    GPtrArray *cases; /* RunCase, in the run's order; not owned */
} SelectedRun;

typedef struct {
    Dataset *dataset; /* its warnings are for the program to print */
    char *name;       /* its paths, for messages */
    GPtrArray *runs;  /* SelectedRun, by start time, undated ones first */
} Selection;

/* Merges `paths` (ended by NULL) and applies the options --where, --primitive and --ranks. Fails
 * if nothing is left. */
Selection *selection_read(const char *const *paths, const Options *options, GError **error);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* The two halves of that, for INPUTs that are read apart but must know --where's values only
 * between them. Loading leaves `runs` empty. */
Selection *selection_load(const char *const *paths, const Options *options, GError **error);
bool selections_filter(Selection *const *selections, size_t count, const Options *options,
                       GError **error);

/* An array that frees its SelectedRuns. Adding one takes a reference to `cases`. */
GPtrArray *selected_runs_new(void);
void selected_runs_add(GPtrArray *runs, const Run *run, GPtrArray *cases);

/* Restores the order of a Dataset. */
void selected_runs_sort(GPtrArray *runs);

/* Fails, naming --started, if a SelectedRun has no start time. `option` is what needs the order. */
bool selected_runs_check_dated(const GPtrArray *runs, const char *option, GError **error);

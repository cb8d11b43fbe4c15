/* Looks things up by KEY: a part of the case key, one of its parameters, `cluster`, `run`, a label
 * or a fact, tried in that order. `label.KEY` and `fact.KEY` name the last two outright. */
#pragma once

#include "store/model/dataset.h"

/* The distinct interned texts that KEY has for a case of a run, in text_compare's order. With a
 * NULL case, for the whole run. A fact's observed values hide its requested ones. */
GPtrArray *query_values(const Run *run, const RunCase *run_case, const char *key);

/* Whether KEY is in the case key, and how to take it out of one. */
bool query_is_of_case(const char *key);
void query_clear(CaseKey *case_key, const char *key);

/* The runs of `count` datasets; the array does not own them. */
GPtrArray *query_runs(const Dataset *const *datasets, size_t count);

/* Fails, listing the keys that exist, unless one of the `count` datasets knows this one. */
bool query_check_key(const Dataset *const *datasets, size_t count, const char *key, GError **error);

/* The conditions of --where. Different keys must all hold, also with a comma between; of the values
 * for one key (repeated, or separated by commas) any may. Every KEY>=N, <=, > and < must hold.
 * Sizes take K, M and G. A run matches by name or the start of its id. `impl=serial;order=AG_after`
 * matches that name with at least those options. */
typedef struct Filter Filter;

Filter *filter_parse(const char *const *assignments, GError **error);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

bool filter_has_key(const Filter *filter, const char *key);

/* Fails, listing what exists, on a key or value that none of the datasets has. */
bool filter_check(const Filter *filter, const Dataset *const *datasets, size_t count,
                  GError **error);

/* With a NULL case, whether each condition holds for some case of the run. */
bool filter_holds(const Filter *filter, const Run *run, const RunCase *run_case);

/* The cases of the run that match, in the run's order; the array does not own them. */
GPtrArray *filter_cases(const Filter *filter, const Run *run);

/* Whether anything in the run matches. */
bool filter_matches_run(const Filter *filter, const Run *run);

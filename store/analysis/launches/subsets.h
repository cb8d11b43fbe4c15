/* Divides runs by the values of a KEY, for --by, --within and clusters. Every `runs` here is an
 * array of SelectedRun, by start time. */
#pragma once

#include "store/analysis/launches/selection.h"

typedef struct {
    const char *value; /* interned; NULL for what does not have the key */
    GPtrArray *runs;
} Subset;

/* Subset, in the order of their values. What holds several values is in each of their subsets.
 * The array frees its members. */
GPtrArray *subsets_by(const GPtrArray *runs, const char *key);

/* The same, for an interned value that the caller works out. */
typedef const char *(*ValueOf)(const Run *run, const RunCase *run_case, const void *data);
GPtrArray *subsets_by_value(const GPtrArray *runs, ValueOf value_of, const void *data);

/* Fails, naming them, if a run has several values of the key for one case. */
bool subsets_check_exclusive(const GPtrArray *runs, const char *key, const char *option,
                             GError **error);

/* The part of both sides that has the same value of each --within key. A side may be empty. */
typedef struct {
    char *within;      /* "KEY=VALUE, ...", or NULL if nothing was divided */
    const char *asked; /* the start of it that --within asked for; interned, or NULL */
    GPtrArray *baseline;
    GPtrArray *candidate;
} Pairing;

/* An array that frees its Pairings. */
GPtrArray *pairing_array_new(void);

/* Adds a part of `whole`, which `title` tells from its other parts. Any but `pairings` may be NULL.
 */
void pairings_add(GPtrArray *pairings, const Pairing *whole, const char *title, GPtrArray *baseline,
                  GPtrArray *candidate);

/* Pairing: divides by each --within key, and then by cluster wherever a side holds several. It
 * fails if such sides share no cluster. The array frees its members. */
GPtrArray *pairings_new(GPtrArray *baseline, GPtrArray *candidate, const Rules *rules,
                        GError **error);

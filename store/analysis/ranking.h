/* --best: the values of one KEY against each other, case by case and over all. It points into the
 * Dataset. Names are interned. */
#pragma once

#include "store/analysis/case_order.h"

/* More values than this are a fleet, which --outliers is for. */
#define MAX_RANKED_VALUES 256

/* Neighbouring sizes of one curve, at all of which the `winners` are among the best. */
typedef struct {
    const CaseOrder *first;
    const CaseOrder *last;
    GPtrArray *winners;
} SizeRange;

/* Something else in which the values differ. */
typedef struct {
    const char *name;
    GPtrArray *texts; /* one for each of the views; NULL where it has none */
} Difference;

typedef struct {
    const char *key;
    char *within;      /* as in Comparison */
    GPtrArray *views;  /* View, one for each value, which is its label */
    GPtrArray *orders; /* CaseOrder, in key order: the cases that two values or more ran */
    GPtrArray *shared; /* those of them that `overall` is about */
    const CaseOrder *overall;
    size_t lone_cases; /* that only one value ran */
    bool has_failures;
    const Launch *unfit; /* one that should be launched again; or NULL */
    GArray *ranges;      /* SizeRange, in key order */
    GArray *differences;

    GArray *unpriced; /* Message: with --workload, by whose total `overall` is; else NULL */
    GArray *totals;   /* CaseResult, one for each value, which that order points into */
    GPtrArray *combined;
} Ranking;

/* Appends a Ranking for each cluster, --within value, stack and, for `impl`, kind of work. It fails
 * if there is nothing to rank. */
bool rankings_find(GPtrArray *runs, const char *key, const Rules *rules, GPtrArray *rankings,
                   GPtrArray *warnings, GError **error);
void ranking_free(Ranking *ranking);

/* In how many cases the value is among the best, and in how many it is that alone. */
size_t ranking_wins(const Ranking *ranking, const char *value, size_t *alone);

/* In how many cases its launches failed. */
size_t ranking_failures(const Ranking *ranking, const char *value);
size_t ranking_disturbances(const Ranking *ranking, const char *value);

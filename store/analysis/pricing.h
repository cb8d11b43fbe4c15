/* The time that a step of a workload spends communicating, from the cases that were measured. */
#pragma once

#include "store/analysis/comparison.h"
#include "store/formats/traffic/traffic.h"

/* A case's time counts `weight` times. */
typedef struct {
    guint index; /* of the case's key */
    double weight;
} Term;

#define term_at(terms, index) (&g_array_index(terms, Term, index))

/* Terms for the Messages, over an array of CaseKey pointers in key order. Those that the cases
 * cannot price are appended to `unpriced`. */
GArray *terms_find(const GArray *messages, const GPtrArray *keys, GArray *unpriced);

/* One side's totals, as if they were launches of one case. `sides` has a CaseSide for each key. The
 * caller frees its `launches`. */
CaseSide terms_total(const GArray *terms, const GPtrArray *sides);

/* What a case adds to the candidate's step. */
typedef struct {
    const CaseResult *result;
    double added_us;
} Share;

struct Price {
    double baseline_us, candidate_us;
    RatioInterval change;
    Verdict verdict; /* from regressed to not_slower; suspect must be measured again */
    double p_slower;
    bool is_unfit;          /* a launch of some case that counts is disturbed or unfinished */
    bool may_hide_slowdown; /* some messages are unpriced, and some case regressed */
    GArray *shares;         /* Share, the greatest first */
    GArray *unpriced;       /* Message */
};

Price *price_new(const Comparison *comparison, const GArray *messages);
void price_free(Price *price);

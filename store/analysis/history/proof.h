/* Whether the nights, as they were measured, bear out a change that the fitted trend suggests. It
 * takes neither one speed, nor independent nights, nor the same hosts for granted. */
#pragma once

#include "store/analysis/history/history.h"

/* Logarithms, one for each of a case's nights, and how they may be judged. */
typedef struct {
    const double *values;
    double correlation; /* of a night with the one before */
    double chance;      /* of a false alarm, over all the nights at which a change was sought */
} NightSeries;

/* Indices of a case's nights: those before the change, and the first that is at the new level. */
typedef struct {
    size_t start, end;
    size_t after;
} Stretches;

typedef enum {
    PROOF_REFUTED,   /* the hosts were always that slow */
    PROOF_NONE,      /* earlier nights have often strayed as far */
    PROOF_WEAK,      /* it would be firm, had it been sought at this night alone */
    PROOF_NEW_HOSTS, /* it came with hosts that have no past */
    PROOF_FIRM,
} Proof;

/* From how much more nights differ when they are two apart than when they are neighbours. */
double nights_correlation(const double *values, size_t count);

/* `size` is the change that is left, and `limit` the threshold, as logarithms. */
Proof proof_of_change(const CaseHistory *entry, NightSeries series, Stretches nights, double size,
                      double limit);

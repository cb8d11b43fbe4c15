/* Sizes that take clearly longer than a larger one: the mark of a badly placed switch of algorithm.
 */
#pragma once

#include "store/analysis/view.h"

typedef struct {
    const CaseResult *first; /* the sizes from this one */
    const CaseResult *last;  /* to this one */
    const CaseResult *larger;
    double ratio; /* the least of them to that */
} Cliff;

/* Cliff: at most one for each curve, the highest first. */
GArray *cliffs_find(const View *view);

/* The one estimate of how much slower a case is on one side than on another, and of its noise.
 * Comparisons and rankings both rest on it. Times are logarithms, so a difference is a ratio. */
#pragma once

#include "store/analysis/launches/launch.h"

/* The false discovery rate in each direction, and the tail beyond each bound. */
#define SIGNIFICANCE 0.05

/* No launch repeats better. */
#define LEAST_LAUNCH_SPREAD 0.005

typedef struct {
    double ratio;
    double low, high; /* one-sided 95% bounds, so a 90% interval */
} RatioInterval;

typedef struct {
    const CaseKey *key;
    const CaseSide *sides[2]; /* the baseline and the candidate, each with a used launch */
    void *owner;

    double estimate;    /* the candidate less the baseline */
    double error;       /* its standard error */
    double freedom;     /* of that error */
    double own_freedom; /* without what its neighbours lend; 0 with one launch a side */
    double reach;       /* from the estimate to each bound */
    double unseen;      /* with one launch a side, the error that others would add */
    bool is_assumed;    /* there are too few launches and cases to measure the error */
    bool is_by_host;    /* each host was compared with itself */

    guint first, end; /* its family: the cases that differ from it only in size */
    double squares, share;
} Contrast;

#define contrast_at(contrasts, index) (&g_array_index(contrasts, Contrast, index))

GArray *contrasts_new(void);
void contrasts_add(GArray *contrasts, const CaseKey *key, const CaseSide *baseline,
                   const CaseSide *candidate, void *owner);

/* Sorts them by family and size, and sets their errors, for which neighbours lend evidence. */
void contrasts_weigh(GArray *contrasts);

/* Pointers to them all. */
GPtrArray *contrasts_list(const GArray *contrasts);

/* The mean of weighed Contrasts, as one more that has no key and no sides. */
Contrast contrasts_mean(const GPtrArray *contrasts);

RatioInterval contrast_interval(const Contrast *contrast);

/* --expect: results held against fixed limits. It points into the Dataset that it came from. */
#pragma once

#include "store/analysis/fleet/suspects.h"
#include "store/formats/requirement.h"

/* One case on one team: the median over its launches. */
typedef struct {
    CaseKey key;
    const Team *team;
    double value;        /* NAN if it failed */
    const char *failure; /* or NULL */
    bool is_missed;
} Delivered;

typedef struct {
    const Requirement *requirement;
    GPtrArray *clusters; /* Teams */
    GArray *readings;    /* Delivered, the worst first; none if the rule matches nothing */
    guint misses;
    GPtrArray *hosts; /* the fewest that account for the misses, in order */
} Expectation;

/* `runs` is an array of SelectedRun. */
Expectation *expectation_new(const Requirement *requirement, const GPtrArray *runs);
void expectation_free(Expectation *expectation);

static inline bool expectation_is_met(const Expectation *expectation)
{
    return expectation->readings->len && expectation->misses == 0;
}

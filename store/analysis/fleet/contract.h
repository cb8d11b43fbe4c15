/* --expect: results held against fixed limits. It points into the Dataset that it came from. */
#pragma once

#include "store/analysis/fleet/suspects.h"

typedef struct {
    const char *name;
    double (*of)(const CaseKey *key, double time_us);
} Metric;

/* "busbw_gbs>=450 where primitive=all_reduce bytes>=1G". */
typedef struct {
    char *text;
    const Metric *metric;
    bool is_floor;
    double limit;
    Filter *filter;
} Requirement;

Requirement *requirement_parse(const char *text, GError **error);
void requirement_free(Requirement *requirement);

/* Appends a Requirement for each line that is not empty or a comment. */
bool requirements_read(const char *path, GPtrArray *requirements, GError **error);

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

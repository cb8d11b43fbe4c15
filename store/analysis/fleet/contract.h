/* --expect: the newest results of fleets, held against fixed limits. It points into the Fleets. */
#pragma once

#include "store/analysis/fleet/fleet.h"
#include "store/formats/requirement.h"

/* The worst first. */
typedef enum { RULE_MISSED, RULE_OPEN, RULE_MET, RULE_STANDING_COUNT } RuleStanding;

/* One case on one team: the median over its newest launches. */
typedef struct {
    const CaseKey *key; /* NULL for a host that has no result under the rule */
    const Team *team;
    double value;       /* or NAN */
    const char *reason; /* why it failed, or is open; else NULL */
    RuleStanding standing;
} RuleResult;

#define rule_result_at(results, index) (&g_array_index(results, RuleResult, index))

/* A thousand rules on a scan would not fit in memory with all their results. */
#define RULE_RESULTS_KEPT 32

typedef struct {
    const Requirement *requirement;
    const char *within; /* of --within alone; or NULL */
    GPtrArray *fleets;  /* one for each cluster */
    GArray *worst;      /* the first of its RuleResults; none if the rule matches nothing */
    guint counts[RULE_STANDING_COUNT];
    bool has_failure;
    const FleetRow *other_failure; /* of a case that no rule covers; or NULL */
    GPtrArray *hosts;              /* those that the misses point to, in order */
} Expectation;

/* Sets `missed` in the Teams, and `misses_rule` in their FleetRows, for the diagnosis. */
void contract_mark_misses(const GPtrArray *requirements, const Teams *all);

/* Appends one for each Requirement and --within value. The Fleets are by host. */
void expectations_find(const GPtrArray *requirements, const GPtrArray *fleets,
                       GPtrArray *expectations);
void expectation_free(Expectation *expectation);

/* All its RuleResults, the worst first. */
GArray *expectation_results(const Expectation *expectation);

static inline bool expectation_is_missed(const Expectation *expectation)
{
    return expectation->worst->len == 0 || expectation->counts[RULE_MISSED];
}

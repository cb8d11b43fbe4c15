/* Which experts each token goes to. It follows from the case's key alone, so every rank, and every
 * later reader, knows every count. docs/models.md has the rule, which can never change.
 *
 * Token t is rank t / (tokens / ranks)'s, and expert e rank e / (experts / ranks)'s. A slot is one
 * token's j-th choice, numbered t * top_k + j. */
#pragma once

#include "store/model/case_key.h"

#define MAX_EXPERTS 65536
#define MAX_SLOTS ((int64_t)1 << 27)

/* Observed, of a case. */
#define FACT_EXPERT_TOKENS "expert_tokens" /* of each expert, between commas */
#define FACT_IMBALANCE "routing_imbalance" /* the busiest rank's rows over the mean */
#define FACT_BUSIEST_RANK "busiest_rank"
#define FACT_REMOTE_BYTES "remote_bytes" /* that leave their rank, in all */

typedef enum { ROUTING_UNIFORM, ROUTING_BALANCED, ROUTING_SKEWED } RoutingKind;
extern const char *const routing_names[];

typedef struct {
    int tokens;
    int ranks;
    int experts; /* 0 for a case that has none */
    int top_k;
    RoutingKind kind;
} RoutingRule;

/* ERROR_UNSUPPORTED if the numbers do not fit each other, and ERROR_INPUT past the limits. */
bool routing_rule_read(const CaseKey *key, RoutingRule *rule, GError **error);

/* As one rank sees it. */
typedef struct {
    RoutingRule rule;
    int rank;
    int own_tokens;
    int own_experts;
    int *choices; /* the expert of each of this rank's slots */
    int *loads;   /* each expert's rows */

    /* The slots that this rank's experts serve: by expert, the token's place on its rank, and that
     * rank. So a slice of every rank's tokens is one stretch of each expert's. */
    int *served;
    int *starts; /* of each of its experts in `served`, and then their end */

    int busiest_rank;
    int most_rows; /* that rank's */
    int64_t remote_rows;
} Routing;

/* It takes time in proportion to all ranks' slots. */
Routing *routing_new(const RoutingRule *rule, int rank);
Routing *routing_ref(Routing *routing);
void routing_unref(Routing *routing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Routing, routing_unref)

static inline int routing_rows(const Routing *routing)
{
    return routing->starts[routing->own_experts];
}

static inline int routing_home(const Routing *routing, int slot)
{
    return slot / routing->rule.top_k / routing->own_tokens;
}

/* The rows of the case's busiest rank; NAN if it has no routing. Answers are remembered. */
double routing_most_rows(const CaseKey *key);

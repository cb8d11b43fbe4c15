/* Whether the GEMM or the communication slowed. Each regressed case is held against the references
 * of its own shape, back end and order. */
#include "store/analysis/group.h"
#include "store/base/statistics.h"
#include "store/present/explain/explain.h"
#include "store/present/findings.h"
#include "store/workload/impl_name.h"

#define MAX_SENTENCES 4

typedef enum { PART_UNMEASURED, PART_UNCLEAR, PART_STEADY, PART_SLOWED } PartState;

typedef struct {
    const char *impl;
    const char *name;
    PartState outcome;
    const char *change;
} Part;

/* The regressed cases of one back end and order. Each set holds CaseResults. */
typedef struct {
    const char *backend;
    const char *order;
    bool fused; /* one of them both multiplies and communicates */
    GHashTable *gemms;
    GHashTable *transfers;
} Route;

static void route_clear(gpointer data)
{
    g_hash_table_unref(((Route *)data)->gemms);
    g_hash_table_unref(((Route *)data)->transfers);
}

static Route *route_for(GArray *routes, const CaseKey *key)
{
    Route wanted = {impl_backend(key->impl), .order = case_order(key)};
    for (guint i = 0; i < routes->len; i++) {
        Route *route = &g_array_index(routes, Route, i);
        if (route->backend == wanted.backend && route->order == wanted.order)
            return route;
    }
    wanted.gemms = g_hash_table_new(NULL, NULL);
    wanted.transfers = g_hash_table_new(NULL, NULL);
    return &g_array_index(g_array_append_val(routes, wanted), Route, routes->len - 1);
}

static void add_references(Route *route, const Group *shape)
{
    for (guint i = 0; i < shape->cases->len; i++) {
        const CaseResult *other = group_case(shape, i);
        Role role = impl_role(other->key.impl);
        if (!case_was_tested(other) || case_order(&other->key) != route->order)
            continue;
        if (role == ROLE_GEMM)
            g_hash_table_add(route->gemms, (gpointer)other);
        else if (role == ROLE_TRANSFER && impl_backend(other->key.impl) == route->backend)
            g_hash_table_add(route->transfers, (gpointer)other);
    }
}

/* A part is steady only if it is shown to be. */
static Part examine(GHashTable *references, const char *impl, const char *name)
{
    g_autoptr(GArray) ratios = values_new();
    size_t counts[VERDICT_COUNT] = {0};
    GHashTableIter each;
    g_hash_table_iter_init(&each, references);
    for (gpointer result = NULL; g_hash_table_iter_next(&each, &result, NULL);) {
        values_add(ratios, ((const CaseResult *)result)->ratio);
        counts[((const CaseResult *)result)->verdict]++;
    }
    size_t slowed = counts[VERDICT_REGRESSED] + counts[VERDICT_SUSPECT];
    size_t cleared = counts[VERDICT_NOT_SLOWER] + counts[VERDICT_IMPROVED];
    g_autofree char *change = ratio_format(values_median(ratios));
    PartState outcome = ratios->len == 0                                         ? PART_UNMEASURED
                        : counts[VERDICT_REGRESSED] && 2 * slowed >= ratios->len ? PART_SLOWED
                        : slowed == 0 && 2 * cleared >= ratios->len              ? PART_STEADY
                                                                                 : PART_UNCLEAR;
    return (Part){impl, name, outcome, intern(change)};
}

static char *blame(const Part *slow, const Part *other)
{
    if (other->outcome == PART_UNMEASURED)
        return g_strdup_printf("The %s slowed: %s is at %s on the regressed shapes. There is no %s "
                               "case to clear the %s.",
                               slow->name, slow->impl, slow->change, other->impl, other->name);
    return g_strdup_printf(
        "The %s slowed, %s the %s%s: %s is at %s on the regressed shapes, and %s at %s.",
        slow->name, other->outcome == PART_STEADY ? "not" : "and", other->name,
        other->outcome == PART_UNCLEAR  ? " is in doubt"
        : other->outcome == PART_SLOWED ? " did too"
                                        : "",
        slow->impl, slow->change, other->impl, other->change);
}

/* NULL if the references say nothing. */
static char *describe(const Route *route)
{
    Part gemm = examine(route->gemms, IMPL_GEMM, "GEMM");
    Part communication = examine(route->transfers, IMPL_TRANSFER, "communication");
    const Part *worse = gemm.outcome > communication.outcome ? &gemm : &communication;
    const Part *other = worse == &gemm ? &communication : &gemm;
    if (worse->outcome == PART_SLOWED && (route->fused || other->outcome != PART_UNMEASURED))
        return blame(worse, other);
    if (route->fused && other->outcome == PART_STEADY)
        return g_strdup_printf("Neither the GEMM nor the communication slowed alone (compute_only "
                               "%s, comm_only %s), which leaves how the schedule combines them.",
                               gemm.change, communication.change);
    if (route->fused && worse->outcome == PART_STEADY)
        return g_strdup_printf("The %s did not slow (%s %s), which leaves the %s or the schedule.",
                               worse->name, worse->impl, worse->change, other->name);
    return NULL;
}

/* Says which route it is, where the sweep has others. */
static void add_sentence(Comparison *comparison, const Route *route, const char *sentence)
{
    bool backends = false;
    bool orders = false;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseKey *key = &comparison_case(comparison, i)->key;
        backends |=
            route->backend && impl_backend(key->impl) && impl_backend(key->impl) != route->backend;
        orders |= route->order && case_order(key) && case_order(key) != route->order;
    }
    if (backends || orders)
        findings_add(comparison->findings, FINDING_COMPONENT, "With %s%s%s%s, %c%s",
                     backends ? "backend=" : "", backends ? route->backend : "",
                     backends && orders ? " and " : "", orders ? route->order : "",
                     g_ascii_tolower(*sentence), sentence + 1);
    else
        findings_add(comparison->findings, FINDING_COMPONENT, "%s", sentence);
}

static GArray *routes_of(const Comparison *comparison)
{
    g_autoptr(GPtrArray) gemms = g_ptr_array_new();
    for (guint i = 0; comparison->counts[VERDICT_REGRESSED] && i < comparison->cases->len; i++)
        if (comparison_case(comparison, i)->key.m != NO_VALUE)
            g_ptr_array_add(gemms, comparison_case(comparison, i));
    g_autoptr(GPtrArray) shapes = groups_new(gemms, PART_IMPL);
    GArray *routes = g_array_new(FALSE, FALSE, sizeof(Route));
    g_array_set_clear_func(routes, route_clear);
    for (guint s = 0; s < shapes->len; s++) {
        const Group *shape = shapes->pdata[s];
        for (guint i = 0; i < shape->cases->len; i++) {
            const CaseResult *result = group_case(shape, i);
            Role role = impl_role(result->key.impl);
            if (result->verdict != VERDICT_REGRESSED || role == ROLE_GEMM || role == ROLE_FOREIGN)
                continue;
            Route *route = route_for(routes, &result->key);
            route->fused |= role != ROLE_TRANSFER;
            add_references(route, shape);
        }
    }
    return routes;
}

void explain_components(Comparison *comparison)
{
    g_autoptr(GArray) routes = routes_of(comparison);
    bool lacks_references = false;
    for (guint i = 0, said = 0; i < routes->len && said < MAX_SENTENCES; i++) {
        const Route *route = &g_array_index(routes, Route, i);
        g_autofree char *sentence = describe(route);
        if (sentence)
            add_sentence(comparison, route, sentence);
        said += sentence != NULL;
        lacks_references |= route->fused && g_hash_table_size(route->gemms) == 0 &&
                            g_hash_table_size(route->transfers) == 0;
    }
    if (lacks_references)
        findings_add(comparison->findings, FINDING_NEXT_STEP,
                     "To tell the GEMM from the communication, add --impl compute_only and --impl "
                     "comm_only to both sweeps.");
}

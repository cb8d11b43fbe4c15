#include "store/workload/routing.h"

#include "store/workload/params.h"

#include <inttypes.h>
#include <math.h>

const char *const routing_names[] = {"uniform", "balanced", "skewed", NULL};

bool routing_rule_read(const CaseKey *key, RoutingRule *rule, GError **error)
{
    int64_t experts = param_number(key, "experts");
    int64_t top_k = param_number(key, "top_k");
    RoutingKind kind = 0;
    while (routing_names[kind] && g_strcmp0(routing_names[kind], param_value(key, "routing")) != 0)
        kind++;
    if (!routing_names[kind] || MIN(MIN(experts, top_k), MIN(key->m, key->ranks)) < 1)
        return error_false(error, ERROR_INPUT, "%s needs experts, top_k and a known routing",
                           key->primitive);
    if (experts > MAX_EXPERTS || key->m > MAX_SLOTS / top_k)
        return error_false(error, ERROR_INPUT,
                           "the limits are %d experts, and %" PRId64 " for m times top_k",
                           MAX_EXPERTS, MAX_SLOTS);
    if (top_k > experts)
        return error_false(error, ERROR_UNSUPPORTED,
                           "top_k = %" PRId64 " is more than the %" PRId64 " experts", top_k,
                           experts);
    if (experts % key->ranks != 0)
        return error_false(error, ERROR_UNSUPPORTED,
                           "the %" PRId64 " experts do not divide among %" PRId64
                           " ranks; give a --group-size that divides them",
                           experts, key->ranks);
    if (key->m % key->ranks != 0)
        return error_false(error, ERROR_UNSUPPORTED,
                           "m = %" PRId64 " does not divide among %" PRId64 " ranks", key->m,
                           key->ranks);
    *rule = (RoutingRule){(int)key->m, (int)key->ranks, (int)experts, (int)top_k, kind};
    return true;
}

/* The upper half of SplitMix64's output of that number. */
static uint64_t draw(uint64_t number)
{
    uint64_t bits = (number + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (bits ^ bits >> 31) >> 32;
}

static int by_draw(const void *a, const void *b)
{
    uint64_t first = draw((uint64_t)(MAX_SLOTS + *(const int *)a));
    uint64_t second = draw((uint64_t)(MAX_SLOTS + *(const int *)b));
    return first != second ? (first > second) - (first < second)
                           : *(const int *)a - *(const int *)b;
}

/* A token chooses places in this list. Taken in turn, a balanced one goes round the ranks. */
static int *list_experts(const RoutingRule *rule)
{
    int *experts = g_new(int, (size_t)rule->experts);
    for (int i = 0; i < rule->experts; i++)
        experts[i] = i % rule->ranks * (rule->experts / rule->ranks) + i / rule->ranks;
    if (rule->kind != ROUTING_BALANCED)
        qsort(experts, (size_t)rule->experts, sizeof *experts, by_draw);
    return experts;
}

/* `takers` has, for each place, one more than the last token that took it. */
static int choose_place(const RoutingRule *rule, int token, int slot, int *takers)
{
    if (rule->kind == ROUTING_BALANCED)
        return slot % rule->experts;
    uint64_t bits = draw((uint64_t)slot);
    bits = rule->kind == ROUTING_SKEWED ? bits * bits >> 32 : bits;
    int place = (int)(bits * (uint64_t)rule->experts >> 32);
    while (takers[place] == token + 1)
        place = place + 1 < rule->experts ? place + 1 : 0;
    takers[place] = token + 1;
    return place;
}

typedef struct {
    int slot;
    int expert; /* among this rank's */
} Arrival;

static void route_token(Routing *routing, int home, int token, const int *experts, int *takers,
                        GArray *arrivals)
{
    const RoutingRule *rule = &routing->rule;
    unsigned own = (unsigned)routing->own_experts;
    int first_here = routing->rank * routing->own_experts;
    int first_at_home = home * routing->own_experts;
    for (int slot = token * rule->top_k; slot < (token + 1) * rule->top_k; slot++) {
        int expert = experts[choose_place(rule, token, slot, takers)];
        routing->loads[expert]++;
        routing->remote_rows += (unsigned)(expert - first_at_home) >= own;
        if (home == routing->rank)
            routing->choices[slot - home * routing->own_tokens * rule->top_k] = expert;
        if ((unsigned)(expert - first_here) < own)
            g_array_append_vals(arrivals, &(Arrival){slot, expert - first_here}, 1);
    }
}

static void list_served(Routing *routing, const GArray *arrivals)
{
    const int *loads = routing->loads + (size_t)routing->rank * (size_t)routing->own_experts;
    for (int i = 0; i < routing->own_experts; i++)
        routing->starts[i + 1] = routing->starts[i] + loads[i];
    g_autofree int *next = g_memdup2(routing->starts, (size_t)routing->own_experts * sizeof(int));
    routing->served = g_new0(int, arrivals->len + 1);
    for (guint i = 0; i < arrivals->len; i++) {
        const Arrival *arrival = &g_array_index(arrivals, Arrival, i);
        routing->served[next[arrival->expert]++] = arrival->slot;
    }
}

static void find_busiest(Routing *routing)
{
    for (int rank = 0, expert = 0; rank < routing->rule.ranks; rank++) {
        int rows = 0;
        for (int i = 0; i < routing->own_experts; i++)
            rows += routing->loads[expert++];
        routing->busiest_rank = rows > routing->most_rows ? rank : routing->busiest_rank;
        routing->most_rows = MAX(routing->most_rows, rows);
    }
}

Routing *routing_new(const RoutingRule *rule, int rank)
{
    Routing *routing = g_rc_box_new0(Routing);
    *routing = (Routing){*rule, rank, rule->tokens / rule->ranks,
                         .own_experts = rule->experts / rule->ranks};
    routing->choices = g_new(int, (size_t)routing->own_tokens *(size_t)rule->top_k);
    routing->loads = g_new0(int, (size_t)rule->experts);
    routing->starts = g_new0(int, (size_t)routing->own_experts + 1);
    g_autofree int *experts = list_experts(rule);
    g_autofree int *takers = g_new0(int, (size_t)rule->experts);
    g_autoptr(GArray) arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival));
    for (int place = 0; place < routing->own_tokens; place++)
        for (int home = 0; home < rule->ranks; home++)
            route_token(routing, home, home * routing->own_tokens + place, experts, takers,
                        arrivals);
    list_served(routing, arrivals);
    find_busiest(routing);
    return routing;
}

Routing *routing_ref(Routing *routing)
{
    return g_rc_box_acquire(routing);
}

static void routing_clear(gpointer data)
{
    Routing *routing = data;
    g_free(routing->choices);
    g_free(routing->loads);
    g_free(routing->served);
    g_free(routing->starts);
}

void routing_unref(Routing *routing)
{
    g_rc_box_release_full(routing, routing_clear);
}

double routing_most_rows(const CaseKey *key)
{
    static GHashTable *known;
    RoutingRule rule;
    if (!routing_rule_read(key, &rule, NULL))
        return NAN;
    known = known ? known : g_hash_table_new(g_bytes_hash, g_bytes_equal);
    g_autoptr(GBytes) name = g_bytes_new(&rule, sizeof rule);
    if (!g_hash_table_contains(known, name)) {
        g_autoptr(Routing) routing = routing_new(&rule, 0);
        g_hash_table_insert(known, g_bytes_ref(name), GINT_TO_POINTER(routing->most_rows));
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(known, name));
}

#include "runner/sweep/order.h"

#include <inttypes.h>

typedef struct {
    Visit visit;
    int delay;
    uint64_t lot;
} Ticket;

/* Spelled out here because the order must outlast any library's hash or generator. */
static uint64_t mix(uint64_t state, uint64_t value)
{
    uint64_t bits = (state ^ value) + 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

static uint64_t hash_case(const CaseKey *key)
{
    uint64_t hash = ORDER_SEED;
    const char *const texts[] = {key->primitive, key->impl, key->dtype, key->method, key->params};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        for (const char *at = texts[i]; at && *at; at++)
            hash = mix(hash, (unsigned char)*at);
    const int64_t sizes[] = {key->m, key->n, key->k, key->bytes};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        hash = mix(hash, (uint64_t)sizes[i]);
    return hash;
}

static int compare_tickets(gconstpointer first, gconstpointer second)
{
    const Ticket *a = first;
    const Ticket *b = second;
    if (a->delay != b->delay)
        return a->delay - b->delay;
    if (a->visit.round != b->visit.round)
        return a->visit.round < b->visit.round ? -1 : 1;
    return (a->lot > b->lot) - (a->lot < b->lot);
}

int order_interruptions(const Run *run, const RunCase *run_case, int64_t round)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, run_case, FACT_INTERRUPTED);
    int count = 0;
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        count += fact->run_case == run_case && (round == NO_VALUE || fact->round == round);
    }
    return count;
}

static bool had_setback(const Run *run, const RunCase *run_case)
{
    for (guint i = 0; i < run_case->measurements->len; i++)
        if (measurement_is(run_case_at(run_case, i), STATUS_TIMEOUT) ||
            measurement_is(run_case_at(run_case, i), STATUS_FAILED))
            return true;
    return order_interruptions(run, run_case, NO_VALUE) > 0;
}

GArray *order_remaining(const Sweep *sweep, const Run *run)
{
    g_autoptr(GArray) tickets = g_array_new(FALSE, FALSE, sizeof(Ticket));
    for (uint32_t index = 0; index < sweep->cases->len; index++) {
        const RunCase *run_case = run_find_case(run, &sweep_case(sweep, index)->key);
        uint64_t hash = hash_case(&run_case->key);
        bool delayed = had_setback(run, run_case);
        for (uint32_t round = 0; round < run->rounds; round++) {
            int delay = delayed ? 1 + order_interruptions(run, run_case, round) : 0;
            Ticket ticket = {{index, round}, delay, mix(hash, round)};
            if (!run_case_find(run_case, round))
                g_array_append_val(tickets, ticket);
        }
    }
    g_array_sort(tickets, compare_tickets);

    GArray *visits = g_array_sized_new(FALSE, FALSE, sizeof(Visit), tickets->len);
    for (guint i = 0; i < tickets->len; i++)
        g_array_append_val(visits, g_array_index(tickets, Ticket, i).visit);
    return visits;
}

bool order_check_size(const Sweep *sweep, int64_t rounds, GError **error)
{
    return rounds <= MAX_MEASUREMENTS / sweep->cases->len ||
           error_false(error, ERROR_INPUT,
                       "%u cases in %" PRId64 " rounds are more than %d measurements; lower "
                       "--rounds or split the sweep",
                       sweep->cases->len, rounds, MAX_MEASUREMENTS);
}

/* A host does one task in a round, on all its devices at once. So a retest is under the same load
 * inside each host as what it is compared with, though the fabric is then nearly idle. */
#include "runner/sweep/scan_plan.h"

#include "runner/sweep/order.h"
#include "store/analysis/analysis.h"
#include "store/analysis/fleet/levels.h"
#include "store/base/text.h"

#include <math.h>

#define MATCHINGS 3
#define MATCHINGS_IN_A_SWITCH 2

#define MOST_PASSES 10
#define MOST_TAKES 8 /* of one place */
#define TAKES_IN_DOUBT 5
#define MOST_PARTNERS 5  /* that a suspect is given */
#define AMPLE_LAUNCHES 6 /* against a suspect, whose teams then need no retest */

/* Any other task is a partner's index. */
enum { TASK_NONE = -1, TASK_GEMM = -2 };
#define TASK_INSIDE(round) (-3 - (round))

typedef struct {
    const char *name;
    int index;
    GArray *ranks; /* int, by device */

    /* As of the last pass. */
    GHashTable *partners; /* those that were bad with it map to non-NULL */
    guint bad_partners;
    int loans; /* as a good partner */
} ScanHost;

typedef struct {
    const char *purpose;
    int tasks[];
} ScanRound;

struct ScanPlan {
    const ScanChoices *choices;
    const GArray *seats;
    const Run *run;
    GPtrArray *hosts; /* ScanHost, by name */
    GHashTable *by_name;
    GPtrArray *silent; /* places */
    GPtrArray *rounds; /* ScanRound, of this pass */
    guint next;
    int pass; /* 0 before any retest */
};

#define host_at(plan, index) ((ScanHost *)(plan)->hosts->pdata[index])
#define seat_of(plan, rank) (&g_array_index((plan)->seats, Endpoint, rank))
#define rank_at(host, index) g_array_index((host)->ranks, int, index)

/* The circle method. With an odd count, the one that sits out gets `count`. */
static int opponent(int player, int round, int count)
{
    int last = count - 1 + count % 2;
    if (player == last)
        return (round % 2 ? round + last : round) / 2;
    int other = (round - player + last) % last;
    return other == player ? last : other;
}

static int tournament_rounds(guint players)
{
    return players < 2 ? 0 : (int)(players - 1 + players % 2);
}

static ScanRound *add_round(ScanPlan *plan, const char *purpose, int task)
{
    ScanRound *round = g_malloc(sizeof *round + plan->hosts->len * sizeof(int));
    round->purpose = purpose;
    for (guint i = 0; i < plan->hosts->len; i++)
        round->tasks[i] = task;
    g_ptr_array_add(plan->rounds, round);
    return round;
}

static void match(ScanRound *round, const GPtrArray *hosts, int number)
{
    for (int i = 0; number < tournament_rounds(hosts->len) && i < (int)hosts->len; i++) {
        int other = opponent(i, number, (int)hosts->len);
        if (other < (int)hosts->len)
            round->tasks[((const ScanHost *)hosts->pdata[i])->index] =
                ((const ScanHost *)hosts->pdata[other])->index;
    }
}

static void match_in_switches(ScanPlan *plan, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_ptr_array_add(runs, (gpointer)plan->run);
    g_autoptr(GPtrArray) switches = topology_of_runs(runs);
    g_autoptr(GHashTable) leaves =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < hosts->len; i++) {
        gpointer leaf =
            (gpointer)topology_leaf(switches, ((const ScanHost *)hosts->pdata[i])->name);
        if (leaf && !g_hash_table_contains(leaves, leaf))
            g_hash_table_insert(leaves, leaf, g_ptr_array_new());
        if (leaf)
            g_ptr_array_add(g_hash_table_lookup(leaves, leaf), hosts->pdata[i]);
    }
    g_autoptr(GList) groups = g_hash_table_get_values(leaves);
    for (int number = 0; groups && number < MATCHINGS_IN_A_SWITCH; number++) {
        ScanRound *round = add_round(plan, "pairs under one switch", TASK_NONE);
        for (const GList *group = groups; group; group = group->next)
            match(round, group->data, number);
    }
}

static void plan_survey(ScanPlan *plan)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(ORDER_SEED);
    g_autoptr(GPtrArray) shuffled = g_ptr_array_new();
    guint devices = 0;
    for (guint i = 0; i < plan->hosts->len; i++) {
        int other = g_rand_int_range(random, 0, (int)i + 1);
        g_ptr_array_add(shuffled, plan->hosts->pdata[i]);
        shuffled->pdata[i] = shuffled->pdata[other];
        shuffled->pdata[other] = plan->hosts->pdata[i];
        devices = MAX(devices, host_at(plan, i)->ranks->len);
    }
    add_round(plan, "each device's GEMM", TASK_GEMM);
    for (int number = 0; number < tournament_rounds(devices); number++)
        add_round(plan, "pairs inside each host", TASK_INSIDE(number));
    int matchings = plan->choices->all_pairs ? tournament_rounds(shuffled->len)
                                             : MATCHINGS + (int)(shuffled->len % 2);
    for (int number = 0; number < matchings; number++)
        match(add_round(plan, "pairs of hosts, on every rail", TASK_NONE), shuffled, number);
    if (!plan->choices->all_pairs)
        match_in_switches(plan, shuffled);
}

/* In the first round that has room, unless one has it already. */
static void plan_task(ScanPlan *plan, const ScanHost *host, int task)
{
    int other = task >= 0 ? task : host->index;
    ScanRound *found = NULL;
    for (guint i = plan->rounds->len; i-- > 0;) {
        ScanRound *round = plan->rounds->pdata[i];
        if (round->tasks[host->index] == task)
            return;
        if (round->tasks[host->index] == TASK_NONE && round->tasks[other] == TASK_NONE)
            found = round;
    }
    found = found ? found : add_round(plan, "a retest of suspects", TASK_NONE);
    found->tasks[other] = host->index;
    found->tasks[host->index] = task;
}

static int position_of(const ScanPlan *plan, const ScanHost *host, int device)
{
    guint position = 0;
    while (position < host->ranks->len && seat_of(plan, rank_at(host, position))->device != device)
        position++;
    return (int)position;
}

static void plan_repeat(ScanPlan *plan, const Team *team)
{
    const Endpoint *last = team_end(team, team->ends->len - 1);
    const ScanHost *host = g_hash_table_lookup(plan->by_name, team_end(team, 0)->host);
    const ScanHost *other = g_hash_table_lookup(plan->by_name, last->host);
    if (!host || !other)
        return;
    if (team->ends->len == 1 || host != other)
        plan_task(plan, host, host == other ? TASK_GEMM : other->index);
    for (int number = 0; host == other && number < tournament_rounds(host->ranks->len); number++)
        if (opponent(position_of(plan, host, team_end(team, 0)->device), number,
                     (int)host->ranks->len) == position_of(plan, host, last->device))
            plan_task(plan, host, TASK_INSIDE(number));
}

/* A team that was bad only once counts for neither side. */
static void note_partners(ScanPlan *plan, const Team *team, const Suspect *suspect)
{
    for (guint i = 0; team->hosts->len == 2 && i < 2; i++) {
        ScanHost *host = g_hash_table_lookup(plan->by_name, team->hosts->pdata[i]);
        gpointer other = team->hosts->pdata[1 - i];
        if (!host || g_hash_table_lookup(host->partners, other))
            continue;
        bool is_bad = team->witnesses->len > 1 || (suspect && suspect->launches >= AMPLE_LAUNCHES);
        is_bad &= !suspect || (suspect->kind != SUSPECT_RAIL && !suspect->switch_name);
        g_hash_table_insert(host->partners, other, is_bad ? other : NULL);
        host->bad_partners += is_bad;
    }
}

/* Good partners tell a bad host from its links. */
static void plan_partners(ScanPlan *plan, const ScanHost *host, guint *cursor)
{
    guint partners = g_hash_table_size(host->partners);
    for (guint tried = 0; partners < MOST_PARTNERS && tried < MIN(plan->hosts->len, 64); tried++) {
        ScanHost *other = host_at(plan, (*cursor)++ % plan->hosts->len);
        if (other->bad_partners || other->loans == 2 ||
            g_hash_table_contains(host->partners, other->name))
            continue;
        other->loans++;
        partners++;
        plan_task(plan, host, other->index);
    }
}

/* Hosts that are bad with most others and good with each other are behind one boundary. */
static void plan_strangers(ScanPlan *plan)
{
    const ScanHost *previous[2] = {NULL};
    guint cursor = 0;
    for (guint i = 0; i < plan->hosts->len; i++) {
        const ScanHost *host = host_at(plan, i);
        if (host->bad_partners > 1)
            plan_partners(plan, host, &cursor);
        if (2 * host->bad_partners < MAX(g_hash_table_size(host->partners), 1))
            continue;
        for (int back = 0; back < 2; back++)
            if (previous[back] && !g_hash_table_contains(host->partners, previous[back]->name))
                plan_task(plan, host, previous[back]->index);
        previous[1] = previous[0];
        previous[0] = host;
    }
}

/* One that is only half as slow as would show may show in more launches. So may any that lags
 * further than healthy ones do, however wide the fleet is. */
static bool needs_repeat(const Fleet *fleet, const Team *team, const Suspect *cause)
{
    if (!team_is_bad(team))
        return team->launches < TAKES_IN_DOUBT &&
               team->ratio > sqrt(fmin(fleet->judgement.detectable, exp(SLIGHT_LAG)));
    if (!cause || cause->provisional)
        return team->launches < MOST_TAKES;
    if (team->failure)
        return team->launches < 2 && cause->launches < AMPLE_LAUNCHES;
    return team->launches < (cause->launches < AMPLE_LAUNCHES ? 4 : 1);
}

static void plan_retests(ScanPlan *plan)
{
    g_autoptr(Analysis) analysis = analysis_of_scan(plan->run);
    if (analysis->fleets->len == 0)
        return;
    const Fleet *fleet = analysis->fleets->pdata[0];
    g_autofree const Suspect **causes = g_new0(const Suspect *, fleet->all->teams->len);
    for (guint s = fleet->blame.suspects->len; s-- > 0;) {
        const Suspect *suspect = fleet->blame.suspects->pdata[s];
        for (guint i = 0; i < suspect->bad->len; i++)
            causes[((const Team *)suspect->bad->pdata[i])->index] = suspect;
    }
    for (guint i = 0; i < plan->hosts->len; i++) {
        g_hash_table_remove_all(host_at(plan, i)->partners);
        host_at(plan, i)->bad_partners = 0;
        host_at(plan, i)->loans = 0;
    }
    for (guint i = 0; i < fleet->all->teams->len; i++) {
        const Team *team = fleet->all->teams->pdata[i];
        const Suspect *cause = causes[i];
        note_partners(plan, team, cause);
        if (needs_repeat(fleet, team, cause))
            plan_repeat(plan, team);
    }
    plan_strangers(plan);
}

CaseKey scan_plan_key(const ScanPlan *plan, int rank, int peer, guint size)
{
    const Endpoint ends[] = {*seat_of(plan, peer), *seat_of(plan, rank)};
    CaseKey key = peer == rank ? plan->choices->work.gemm : plan->choices->transfer;
    key.place = place_format(ends, peer == rank ? 1 : 2);
    key.nodes = ends[0].host == ends[1].host ? 1 : 2;
    key.bytes = peer == rank ? NO_VALUE : g_array_index(plan->choices->work.sizes, int64_t, size);
    return key;
}

static bool is_silent(const ScanPlan *plan, int rank)
{
    return plan->silent->len &&
           g_ptr_array_find(plan->silent, place_format(seat_of(plan, rank), 1), NULL);
}

static bool is_cut(const ScanPlan *plan, const ScanHost *host, const ScanHost *other)
{
    const Endpoint ends[] = {
        {host->name, WHOLE_HOST}, {other->name, WHOLE_HOST}, {host->name, WHOLE_HOST}};
    return plan->silent->len && (g_ptr_array_find(plan->silent, place_format(ends, 2), NULL) ||
                                 g_ptr_array_find(plan->silent, place_format(ends + 1, 2), NULL));
}

static int peer_for(const ScanPlan *plan, const ScanHost *host, int position, int task)
{
    const ScanHost *other = task >= 0 ? host_at(plan, task) : host;
    int number = TASK_INSIDE(task);
    if (task == TASK_NONE || is_cut(plan, host, other) ||
        (number >= 0 && number >= tournament_rounds(host->ranks->len)))
        return NO_PEER;
    int there = number >= 0 ? opponent(position, number, (int)host->ranks->len) : position;
    return there < (int)other->ranks->len && !is_silent(plan, rank_at(other, there)) &&
                   !is_silent(plan, rank_at(host, position))
               ? rank_at(other, there)
               : NO_PEER;
}

/* False if the round has nothing that is not measured. */
static bool seat_round(const ScanPlan *plan, const ScanRound *round, int *peers)
{
    bool is_needed = false;
    for (guint h = 0; h < plan->hosts->len; h++) {
        const ScanHost *host = host_at(plan, h);
        for (int position = 0; position < (int)host->ranks->len; position++) {
            int rank = rank_at(host, position);
            peers[rank] = peer_for(plan, host, position, round->tasks[h]);
            if (is_needed || peers[rank] == NO_PEER)
                continue;
            CaseKey key =
                scan_plan_key(plan, rank, peers[rank], plan->choices->work.sizes->len - 1);
            const RunCase *known = run_find_case(plan->run, &key);
            is_needed =
                plan->pass > 0 || !known || known->measurements->len < plan->choices->rounds;
        }
    }
    return is_needed;
}

const char *scan_plan_next(ScanPlan *plan, GArray *peers)
{
    g_array_set_size(peers, plan->seats->len);
    while (plan->rounds->len) {
        while (plan->next < plan->rounds->len * (plan->pass ? 1 : plan->choices->rounds)) {
            const ScanRound *round = plan->rounds->pdata[plan->next++ % plan->rounds->len];
            if (seat_round(plan, round, (int *)(void *)peers->data))
                return round->purpose;
        }
        g_ptr_array_set_size(plan->rounds, 0);
        plan->next = 0;
        if (plan->pass++ < MOST_PASSES)
            plan_retests(plan);
    }
    return NULL;
}

void scan_plan_repeat(ScanPlan *plan)
{
    plan->pass = MOST_PASSES + 1;
    plan_survey(plan);
}

static void host_free(gpointer data)
{
    g_array_unref(((ScanHost *)data)->ranks);
    g_hash_table_unref(((ScanHost *)data)->partners);
    g_free(data);
}

static int by_seat(gconstpointer a, gconstpointer b, gpointer plan)
{
    const Endpoint *first = seat_of((const ScanPlan *)plan, *(const int *)a);
    const Endpoint *second = seat_of((const ScanPlan *)plan, *(const int *)b);
    return first->host == second->host ? first->device - second->device
                                       : text_compare(first->host, second->host);
}

ScanPlan *scan_plan_new(const ScanChoices *choices, const GArray *seats, const Run *run)
{
    ScanPlan *plan = g_new(ScanPlan, 1);
    *plan = (ScanPlan){choices,
                       seats,
                       run,
                       g_ptr_array_new_with_free_func(host_free),
                       g_hash_table_new(NULL, NULL),
                       run_fact_texts(run, NULL, FACT_SILENT),
                       .rounds = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int));
    for (int rank = 0; rank < (int)seats->len; rank++)
        g_array_append_val(ranks, rank);
    g_array_sort_with_data(ranks, by_seat, plan);
    ScanHost *host = NULL;
    for (guint i = 0; i < ranks->len; i++) {
        const char *name = seat_of(plan, g_array_index(ranks, int, i))->host;
        if (!host || host->name != name) {
            host = g_new(ScanHost, 1);
            *host = (ScanHost){name, (int)plan->hosts->len, g_array_new(FALSE, FALSE, sizeof(int)),
                               .partners = g_hash_table_new(NULL, NULL)};
            g_ptr_array_add(plan->hosts, host);
            g_hash_table_insert(plan->by_name, (gpointer)name, host);
        }
        g_array_append_val(host->ranks, g_array_index(ranks, int, i));
    }
    plan_survey(plan);
    return plan;
}

void scan_plan_free(ScanPlan *plan)
{
    g_ptr_array_unref(plan->hosts);
    g_hash_table_unref(plan->by_name);
    g_ptr_array_unref(plan->silent);
    g_ptr_array_unref(plan->rounds);
    g_free(plan);
}

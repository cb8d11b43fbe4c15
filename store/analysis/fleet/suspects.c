#include "store/analysis/fleet/suspects.h"

#include "store/base/text.h"

#include <math.h>

/* Of accusing, from its share of bad teams, any part that is no worse than the rest. */
#define CHANCE 0.05

/* A ring has too few crossings to tell a boundary from two links. */
#define LEAST_CROSSINGS 3

typedef struct {
    const GPtrArray *teams;
    guint bad;
    GHashTable *by_host;  /* arrays of Teams */
    GHashTable *by_pair;  /* the same, by their first and last hosts */
    GHashTable *proposed; /* identities */
    GPtrArray *hosts;
    bool has_devices; /* some host has several */
    GPtrArray *found;
} Search;

Suspect *suspect_new(SuspectKind kind, const GPtrArray *hosts, int device, Way way)
{
    Suspect *suspect = g_new(Suspect, 1);
    *suspect = (Suspect){kind, g_ptr_array_new(),        device,      WHOLE_HOST,
                         way,  .bad = g_ptr_array_new(), .ratio = NAN};
    if (hosts)
        g_ptr_array_extend(suspect->hosts, (GPtrArray *)hosts, NULL, NULL);
    return suspect;
}

Suspect *suspect_copy(const Suspect *part)
{
    Suspect *copy = g_memdup2(part, sizeof *part);
    copy->hosts = g_ptr_array_ref(part->hosts);
    copy->bad = g_ptr_array_copy(part->bad, NULL, NULL);
    return copy;
}

void suspect_free(gpointer data)
{
    Suspect *suspect = data;
    g_ptr_array_unref(suspect->hosts);
    g_ptr_array_unref(suspect->bad);
    g_free(suspect);
}

static int compare_host(const void *host, const void *member)
{
    return text_compare(host, *(const char *const *)member);
}

static guint count_inside(const GPtrArray *hosts, const Team *team)
{
    guint inside = 0;
    for (guint i = 0; hosts->len && i < team->hosts->len; i++)
        inside += bsearch(team->hosts->pdata[i], hosts->pdata, hosts->len, sizeof(gpointer),
                          compare_host) != NULL;
    return inside;
}

static bool has_end(const Team *team, const char *host, int device, Way way)
{
    for (guint i = 0; i < team->ends->len; i++)
        if (team_end(team, i)->host == host &&
            (device == WHOLE_HOST || team_end(team, i)->device == device) &&
            (way == WAY_BOTH || (team->is_directed && i == (way == WAY_RECEIVING))))
            return true;
    return false;
}

static bool is_on_rail(const Team *team, int device)
{
    for (guint i = 0; i < team->ends->len; i++)
        if (team_end(team, i)->device != device)
            return false;
    return team->hosts->len > 1;
}

bool suspect_is_in(const Suspect *suspect, const Team *team)
{
    const GPtrArray *hosts = suspect->hosts;
    switch (suspect->kind) {
    case SUSPECT_SETTING:
        return team->stack == suspect->stack;
    case SUSPECT_GROUP:
        return count_inside(hosts, team) % MAX(team->hosts->len, 1) != 0;
    case SUSPECT_RAIL:
        return is_on_rail(team, suspect->device);
    case SUSPECT_LINK:
        return team->hosts->len == hosts->len && count_inside(hosts, team) == hosts->len &&
               (hosts->len > 1 ||
                (has_end(team, hosts->pdata[0], suspect->device, WAY_BOTH) &&
                 has_end(team, hosts->pdata[0], suspect->other_device, WAY_BOTH)));
    default:
        return has_end(team, hosts->pdata[0], suspect->device, suspect->way);
    }
}

bool suspects_are_one(const Suspect *a, const Suspect *b)
{
    return a->kind == b->kind && a->device == b->device && a->other_device == b->other_device &&
           a->way == b->way && a->stack == b->stack && a->hosts->len == b->hosts->len &&
           (a->hosts->len == 0 ||
            memcmp(a->hosts->pdata, b->hosts->pdata, a->hosts->len * sizeof(gpointer)) == 0);
}

static double log_choose(double n, double k)
{
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/* Of drawing that many bad teams or more at random: the hypergeometric tail. */
static double chance_of(const Search *search, const Suspect *suspect)
{
    guint drawn = suspect->bad->len + suspect->healthy;
    guint all = search->teams->len;
    double tail = 0;
    for (guint bad = suspect->bad->len; bad <= MIN(drawn, search->bad); bad++)
        tail += exp(log_choose(search->bad, bad) + log_choose(all - search->bad, drawn - bad) -
                    log_choose(all, drawn));
    return tail;
}

/* Takes over the suspect, and gives it the bad teams that were last measured in one of `seen`. */
static void consider_within(Search *search, Suspect *suspect, const GPtrArray *own, Campaigns seen,
                            guint least)
{
    Campaigns spell = 0;
    Campaigns shared = seen; /* a team's earlier trouble may have been its partner's */
    for (guint i = 0; i < own->len; i++) {
        const Team *team = own->pdata[i];
        if (team_is_bad(team) && newest_of(team->measured) & seen) {
            g_ptr_array_add(suspect->bad, own->pdata[i]);
            spell |= newest_of(team->measured);
            shared &= team->accused;
        }
    }
    spell |= shared;
    guint count = suspect->bad->len;
    for (guint i = 0; i < own->len; i++) {
        const Team *team = own->pdata[i];
        suspect->healthy += !team_is_bad(team) && team->measured & ~team->troubled & spell;
        count +=
            suspect->is_mended && team->troubled & spell && !(newest_of(team->measured) & seen);
    }
    /* One team that was bad in many launches may have a bad link, which nothing has shown mended.
     */
    bool is_link = suspect->is_mended && count == 1 && suspect->bad->len &&
                   ((const Team *)suspect->bad->pdata[0])->witnesses->len > 1;
    if (suspect->bad->len && !is_link && count >= least + suspect->healthy &&
        (suspect->healthy == 0 || chance_of(search, suspect) * search->hosts->len < CHANCE))
        g_ptr_array_add(search->found, suspect);
    else
        suspect_free(suspect);
}

/* Takes over the suspect. `teams` holds all that it can be in. What was bad before the last
 * campaign in which the part did well is a fault that was mended. */
static void consider(Search *search, Suspect *suspect, const GPtrArray *teams, guint least)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    Campaigns sound = 0;
    for (guint i = 0; i < teams->len; i++) {
        const Team *team = teams->pdata[i];
        if (!suspect_is_in(suspect, team))
            continue;
        g_ptr_array_add(own, teams->pdata[i]);
        sound |= team->measured & ~team->troubled;
    }
    Campaigns since = 2 * newest_of(sound) - 1;
    if (sound) {
        Suspect *earlier = suspect_copy(suspect);
        earlier->is_mended = true;
        consider_within(search, earlier, own, ~since, least);
    }
    consider_within(search, suspect, own, since, least);
}

static bool is_new(Search *search, SuspectKind kind, const void *first, const void *second, int a,
                   int b)
{
    return g_hash_table_add(search->proposed,
                            g_strdup_printf("%d %p %p %d %d", kind, first, second, a, b));
}

static void propose_end(Search *search, const Endpoint *end, Way way)
{
    g_autoptr(GPtrArray) host = g_ptr_array_new();
    g_ptr_array_add(host, (gpointer)end->host);
    const GPtrArray *teams = g_hash_table_lookup(search->by_host, end->host);
    if (is_new(search, SUSPECT_HOST, end->host, NULL, WHOLE_HOST, (int)way))
        consider(search, suspect_new(SUSPECT_HOST, host, WHOLE_HOST, way), teams, 1);
    if (search->has_devices && end->device != WHOLE_HOST &&
        is_new(search, SUSPECT_DEVICE, end->host, NULL, end->device, (int)way))
        consider(search, suspect_new(SUSPECT_DEVICE, host, end->device, way), teams, 1);
}

static char *pair_of(const Team *team)
{
    return g_strdup_printf("%p %p", team->hosts->pdata[0],
                           team->hosts->pdata[team->hosts->len - 1]);
}

Suspect *suspect_link(const Team *team)
{
    Suspect *link = suspect_new(SUSPECT_LINK, team->hosts, WHOLE_HOST, WAY_BOTH);
    if (team->hosts->len == 1) {
        link->device = MIN(team_end(team, 0)->device, team_end(team, 1)->device);
        link->other_device = MAX(team_end(team, 0)->device, team_end(team, 1)->device);
    }
    return link;
}

static void propose_for(Search *search, const Team *team)
{
    for (guint i = 0; i < team->ends->len; i++) {
        propose_end(search, team_end(team, i), WAY_BOTH);
        if (team->is_directed)
            propose_end(search, team_end(team, i), i ? WAY_RECEIVING : WAY_SENDING);
    }
    int device = team_end(team, 0)->device;
    if (search->has_devices && device != WHOLE_HOST && is_on_rail(team, device) &&
        is_new(search, SUSPECT_RAIL, NULL, NULL, device, 0))
        consider(search, suspect_new(SUSPECT_RAIL, NULL, device, WAY_BOTH), search->teams,
                 LEAST_CROSSINGS);
    if (team->ends->len != 2)
        return;
    g_autofree char *pair = pair_of(team);
    Suspect *link = suspect_link(team);
    if (is_new(search, SUSPECT_LINK, link->hosts->pdata[0],
               link->hosts->pdata[link->hosts->len - 1], link->device, link->other_device))
        consider(search, link, g_hash_table_lookup(search->by_pair, pair), 2);
    else
        suspect_free(link);
}

/* Either side names a boundary, so it is told by the smaller, or else by the first host's. */
static void propose_group(Search *search, GHashTable *members, const char *switch_name)
{
    guint count = g_hash_table_size(members);
    bool is_smaller =
        2 * count < search->hosts->len || (2 * count == search->hosts->len &&
                                           g_hash_table_contains(members, search->hosts->pdata[0]));
    Suspect *group = suspect_new(SUSPECT_GROUP, NULL, WHOLE_HOST, WAY_BOTH);
    group->switch_name = switch_name;
    g_autoptr(GPtrArray) teams = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint h = 0; h < search->hosts->len; h++) {
        if (g_hash_table_contains(members, search->hosts->pdata[h]) != is_smaller)
            continue;
        g_ptr_array_add(group->hosts, search->hosts->pdata[h]);
        const GPtrArray *own = g_hash_table_lookup(search->by_host, search->hosts->pdata[h]);
        for (guint i = 0; i < own->len; i++)
            if (g_hash_table_add(seen, own->pdata[i]))
                g_ptr_array_add(teams, own->pdata[i]);
    }
    g_autofree char *sum = g_compute_checksum_for_data(
        G_CHECKSUM_MD5, (const guchar *)group->hosts->pdata, group->hosts->len * sizeof(gpointer));
    if (group->hosts->len > 1 && g_hash_table_add(search->proposed, g_steal_pointer(&sum)))
        consider(search, group, teams, switch_name ? 2 : LEAST_CROSSINGS);
    else
        suspect_free(group);
}

/* The set of hosts that healthy teams lead to from one. */
static GHashTable *island_of(const Search *search, gpointer host, GHashTable *visited)
{
    GHashTable *island = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, host);
    g_hash_table_add(visited, host);
    for (guint next = 0; next < queue->len; next++) {
        g_hash_table_add(island, queue->pdata[next]);
        const GPtrArray *teams = g_hash_table_lookup(search->by_host, queue->pdata[next]);
        for (guint t = 0; t < teams->len; t++) {
            const Team *team = teams->pdata[t];
            for (guint h = 0; !team_is_bad(team) && h < team->hosts->len; h++)
                if (g_hash_table_add(visited, team->hosts->pdata[h]))
                    g_ptr_array_add(queue, team->hosts->pdata[h]);
        }
    }
    return island;
}

/* Each island but the largest, whose boundary would only restate the others'. */
static void propose_islands(Search *search)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) islands =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    guint largest = 0;
    for (guint h = 0; h < search->hosts->len; h++) {
        if (g_hash_table_contains(visited, search->hosts->pdata[h]))
            continue;
        g_ptr_array_add(islands, island_of(search, search->hosts->pdata[h], visited));
        if (g_hash_table_size(islands->pdata[islands->len - 1]) >=
            g_hash_table_size(islands->pdata[largest]))
            largest = islands->len - 1;
    }
    for (guint i = 0; i < islands->len; i++)
        if (i != largest && g_hash_table_size(islands->pdata[i]) > 1)
            propose_group(search, islands->pdata[i], NULL);
}

static int smallest_first(gconstpointer a, gconstpointer b)
{
    return (int)g_hash_table_size((*(Switch *const *)a)->hosts) -
           (int)g_hash_table_size((*(Switch *const *)b)->hosts);
}

static void propose_switches(Search *search, const GPtrArray *switches)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)switches, NULL, NULL);
    g_ptr_array_sort(sorted, smallest_first);
    for (int other_side = 0; other_side < 2; other_side++)
        for (guint s = 0; s < sorted->len; s++) {
            const Switch *one = sorted->pdata[s];
            g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
            for (guint h = 0; h < search->hosts->len; h++)
                if (switch_has(one, search->hosts->pdata[h]))
                    g_hash_table_add(members, search->hosts->pdata[h]);
            guint twice = 2 * g_hash_table_size(members);
            bool is_told = twice < search->hosts->len ||
                           (twice == search->hosts->len &&
                            g_hash_table_contains(members, search->hosts->pdata[0]));
            if (is_told != other_side)
                propose_group(search, members, one->name);
        }
}

static void file_under(GHashTable *table, gpointer key, gpointer team)
{
    GPtrArray *teams = g_hash_table_lookup(table, key);
    teams = teams ? g_ptr_array_ref(teams) : g_ptr_array_new();
    g_ptr_array_add(teams, team);
    g_hash_table_insert(table, key, teams);
}

GPtrArray *suspects_propose(const GPtrArray *teams, const GPtrArray *switches)
{
    GDestroyNotify unref = (GDestroyNotify)g_ptr_array_unref;
    g_autoptr(GHashTable) by_host = g_hash_table_new_full(NULL, NULL, NULL, unref);
    g_autoptr(GHashTable) by_pair = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, unref);
    g_autoptr(GHashTable) proposed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    Search search = {teams,    0,     by_host, by_pair,
                     proposed, hosts, false,   g_ptr_array_new_with_free_func(suspect_free)};
    for (guint t = 0; t < teams->len; t++) {
        Team *team = teams->pdata[t];
        search.bad += team_is_bad(team);
        file_under(by_pair, pair_of(team), team);
        for (guint h = 0; h < team->hosts->len; h++) {
            if (!g_hash_table_contains(by_host, team->hosts->pdata[h]))
                g_ptr_array_add(hosts, team->hosts->pdata[h]);
            file_under(by_host, team->hosts->pdata[h], team);
        }
        for (guint i = 0; i < team->ends->len; i++)
            search.has_devices |=
                team_end(team, i)->device != team_end((const Team *)teams->pdata[0], 0)->device;
    }
    if (search.bad == 0)
        return search.found;
    texts_sort_unique(hosts);
    propose_switches(&search, switches);
    if (g_hash_table_size(by_pair) > hosts->len)
        propose_islands(&search);
    for (guint t = 0; t < teams->len; t++)
        if (team_is_bad(teams->pdata[t]))
            propose_for(&search, teams->pdata[t]);
    return search.found;
}

/* An explanation costs one for each part, for each healthy team that a part is in, and for each bad
 * team that it leaves. */
#include "store/analysis/fleet/suspects.h"

#include "store/analysis/launches/stacks.h"
#include "store/base/statistics.h"
#include "store/base/text.h"

#include <math.h>

/* Up to this many parts that share teams, every choice is tried. */
#define MOST_PARTS_TO_TRY 14

/* By the index of a team: the chosen parts that are in it. */
typedef struct {
    guint *covers;
    bool *is_unsure;
    guint *roots; /* teams that parts join, as a forest */
    Blame *blame;
} Choice;

/* A team of one is its own part, so leaving it is never as good as naming that. */
static int cost_of_leaving(const Team *team)
{
    return team->ends->len == 1 ? 2 : 1;
}

/* Takes the part in or out, and gives the change in cost. */
static int toggle(Choice *choice, const Suspect *part, bool takes)
{
    int cost = 1 + (int)part->healthy;
    for (guint i = 0; i < part->bad->len; i++) {
        const Team *team = part->bad->pdata[i];
        guint *covers = &choice->covers[team->index];
        if (takes ? (*covers)++ == 0 : --*covers == 0)
            cost -= cost_of_leaving(team);
    }
    return takes ? cost : -cost;
}

/* In Gray's order, one part changes at each step. */
static void choose_exactly(Choice *choice, const GPtrArray *parts, GPtrArray *chosen)
{
    unsigned taken = 0;
    unsigned in_all = 0;
    unsigned in_any = 0;
    int cost = 0;
    int least = 0;
    for (unsigned step = 1; step < 1U << parts->len; step++) {
        int bit = g_bit_nth_lsf(step, -1);
        taken ^= 1U << bit;
        cost += toggle(choice, parts->pdata[bit], taken >> bit & 1);
        in_all = cost < least ? taken : cost == least ? in_all & taken : in_all;
        in_any = cost < least ? taken : cost == least ? in_any | taken : in_any;
        least = MIN(least, cost);
    }
    toggle(choice, parts->pdata[parts->len - 1], false);
    for (guint i = 0; i < parts->len; i++) {
        const Suspect *part = parts->pdata[i];
        if (in_all >> i & 1) {
            toggle(choice, part, true);
            g_ptr_array_add(chosen, suspect_copy(part));
        } else if (in_any >> i & 1) {
            g_ptr_array_add(choice->blame->rivals, suspect_copy(part));
            for (guint t = 0; t < part->bad->len; t++)
                choice->is_unsure[((const Team *)part->bad->pdata[t])->index] = true;
        }
    }
}

static int greatest_first(gconstpointer a, gconstpointer b)
{
    const Suspect *first = *(Suspect *const *)a;
    const Suspect *second = *(Suspect *const *)b;
    return (int)(second->bad->len - second->healthy) - (int)(first->bad->len - first->healthy);
}

static guint root_of(guint *roots, guint index)
{
    while (roots[index] != index)
        index = roots[index] = roots[roots[index]];
    return index;
}

static const Team *first_left(const Choice *choice, const Suspect *part)
{
    for (guint i = 0; i < part->bad->len; i++)
        if (!choice->covers[((const Team *)part->bad->pdata[i])->index])
            return part->bad->pdata[i];
    return NULL;
}

/* Arrays of the parts that could still pay their way, which share no team that is left. */
static GPtrArray *clusters_of(Choice *choice, const GPtrArray *parts)
{
    g_autoptr(GPtrArray) useful = g_ptr_array_new();
    for (guint p = 0; p < parts->len; p++) {
        Suspect *part = parts->pdata[p];
        bool pays = toggle(choice, part, true) <= 0;
        toggle(choice, part, false);
        for (guint i = 0; pays && i < part->bad->len; i++)
            choice->roots[((const Team *)part->bad->pdata[i])->index] =
                ((const Team *)part->bad->pdata[i])->index;
        if (pays)
            g_ptr_array_add(useful, part);
    }
    for (guint p = 0; p < useful->len; p++) {
        const Suspect *part = useful->pdata[p];
        guint root = root_of(choice->roots, first_left(choice, part)->index);
        for (guint i = 0; i < part->bad->len; i++)
            if (!choice->covers[((const Team *)part->bad->pdata[i])->index])
                choice->roots[root_of(choice->roots, ((const Team *)part->bad->pdata[i])->index)] =
                    root;
    }
    GPtrArray *clusters = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_root = g_hash_table_new(NULL, NULL);
    for (guint p = 0; p < useful->len; p++) {
        gpointer root =
            GUINT_TO_POINTER(root_of(choice->roots, first_left(choice, useful->pdata[p])->index));
        if (!g_hash_table_contains(by_root, root)) {
            g_ptr_array_add(clusters, g_ptr_array_new());
            g_hash_table_insert(by_root, root, clusters->pdata[clusters->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_root, root), useful->pdata[p]);
    }
    return clusters;
}

static guint count_left(const Choice *choice, const Suspect *part)
{
    guint left = 0;
    for (guint i = 0; i < part->bad->len; i++)
        left += !choice->covers[((const Team *)part->bad->pdata[i])->index];
    return left;
}

/* Takes the part that saves most, and any nearly as large that shares little with those. False if
 * none saves anything. */
static bool take_greatest(Choice *choice, const GPtrArray *parts, GPtrArray *chosen)
{
    int best = 0;
    for (int pass = 0; pass < 2; pass++)
        for (guint p = 0; p < parts->len; p++) {
            const Suspect *part = parts->pdata[p];
            int cost = toggle(choice, part, true);
            best = MIN(best, cost);
            if (pass == 1 && cost < 0 && 10 * cost <= 9 * best)
                g_ptr_array_add(chosen, suspect_copy(part));
            else
                toggle(choice, part, false);
        }
    return best < 0;
}

static void choose(Choice *choice, const GPtrArray *parts, GPtrArray *chosen)
{
    g_autoptr(GPtrArray) clusters = clusters_of(choice, parts);
    for (guint c = 0; c < clusters->len; c++) {
        const GPtrArray *cluster = clusters->pdata[c];
        if (cluster->len <= MOST_PARTS_TO_TRY) {
            choose_exactly(choice, cluster, chosen);
        } else if (take_greatest(choice, cluster, chosen)) {
            choose(choice, cluster, chosen);
        } else {
            for (guint p = 0; p < cluster->len; p++)
                for (guint i = 0; i < ((const Suspect *)cluster->pdata[p])->bad->len; i++)
                    choice->is_unsure[((const Team *)((const Suspect *)cluster->pdata[p])
                                           ->bad->pdata[i])
                                          ->index] = true;
        }
    }
}

/* Joins a suspect to its equal, and takes it over. */
static void add_suspect(GPtrArray *suspects, GHashTable *index, Suspect *suspect)
{
    const GPtrArray *hosts = suspect->hosts;
    char *key = g_strdup_printf("%p %d %d %d %d %u %p %p", (const void *)suspect->stack,
                                suspect->kind, suspect->device, suspect->other_device, suspect->way,
                                hosts->len, hosts->len ? hosts->pdata[0] : NULL,
                                hosts->len ? hosts->pdata[hosts->len - 1] : NULL);
    Suspect *known = g_hash_table_lookup(index, key);
    if (known && suspects_are_one(known, suspect)) {
        g_ptr_array_extend(known->bad, suspect->bad, NULL, NULL);
        known->healthy += suspect->healthy;
        suspect_free(suspect);
        g_free(key);
    } else {
        g_ptr_array_add(suspects, suspect);
        g_hash_table_insert(index, key, suspect);
    }
}

/* Whatever is wrong inside one host is that host's. */
static Suspect *part_left_by(const Team *team, bool is_unsure)
{
    if (team->ends->len == 2 && !is_unsure)
        return suspect_link(team);
    return team->hosts->len == 1 ? suspect_new(SUSPECT_HOST, team->hosts, WHOLE_HOST, WAY_BOTH)
                                 : NULL;
}

/* Takes out the teams of each stack that is bad nearly throughout, where another is mostly fine. */
static void blame_settings(Choice *choice, GPtrArray *teams, GHashTable *index)
{
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(suspect_free);
    for (guint i = 0; i < teams->len; i++) {
        Team *team = teams->pdata[i];
        Suspect *setting = g_hash_table_lookup(stacks, team->stack);
        if (!setting) {
            g_ptr_array_add(settings,
                            setting = suspect_new(SUSPECT_SETTING, NULL, WHOLE_HOST, WAY_BOTH));
            g_hash_table_insert(stacks, (gpointer)(setting->stack = team->stack), setting);
        }
        if (team_is_bad(team))
            g_ptr_array_add(setting->bad, team);
        setting->healthy += !team_is_bad(team);
    }
    bool has_good_one = false;
    for (guint i = 0; i < settings->len; i++) {
        const Suspect *setting = settings->pdata[i];
        has_good_one |= setting->healthy > MAX(setting->bad->len / 2, 1);
    }
    for (guint i = 0; i < settings->len; i++) {
        const Suspect *setting = settings->pdata[i];
        if (has_good_one && setting->stack && !strstr(setting->stack, STACK_UNKNOWN) &&
            setting->bad->len > 3 * setting->healthy)
            add_suspect(choice->blame->suspects, index, suspect_copy(setting));
        else
            g_hash_table_remove(stacks, setting->stack);
    }
    guint kept = 0;
    for (guint i = 0; i < teams->len; i++)
        if (!g_hash_table_contains(stacks, ((const Team *)teams->pdata[i])->stack))
            teams->pdata[kept++] = teams->pdata[i];
    g_ptr_array_set_size(teams, (gint)kept);
}

/* Takes out the teams whose fault was mended. */
static void forget_mended(GPtrArray *teams, const GPtrArray *parts)
{
    for (guint p = 0; p < parts->len; p++) {
        const Suspect *part = parts->pdata[p];
        for (guint i = 0; part->is_mended && i < part->bad->len; i++) {
            Team *team = part->bad->pdata[i];
            team->is_outdated = true;
            team->is_slow = false;
            team->failure = NULL;
            team->ratio = NAN;
        }
    }
    guint kept = 0;
    for (guint i = 0; i < teams->len; i++)
        if (!((const Team *)teams->pdata[i])->is_outdated)
            teams->pdata[kept++] = teams->pdata[i];
    g_ptr_array_set_size(teams, (gint)kept);
}

static void blame_trial(Choice *choice, GPtrArray *teams, const GPtrArray *switches,
                        GHashTable *index)
{
    g_autoptr(GPtrArray) parts = suspects_propose(teams, switches);
    guint count = teams->len;
    forget_mended(teams, parts);
    blame_settings(choice, teams, index);
    if (teams->len < count) {
        g_ptr_array_unref(parts);
        parts = suspects_propose(teams, switches);
    }
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_ptr_array_sort(parts, greatest_first);
    choose(choice, parts, chosen);
    for (guint i = 0; i < chosen->len; i++) {
        bool is_needless = toggle(choice, chosen->pdata[i], false) < 0 &&
                           count_left(choice, chosen->pdata[i]) == 0;
        if (is_needless) {
            suspect_free(chosen->pdata[i]);
            continue;
        }
        toggle(choice, chosen->pdata[i], true);
        add_suspect(choice->blame->suspects, index, chosen->pdata[i]);
    }
    for (guint t = 0; t < teams->len; t++) {
        Team *team = teams->pdata[t];
        if (!team_is_bad(team) || choice->covers[team->index])
            continue;
        Suspect *part = part_left_by(team, choice->is_unsure[team->index]);
        g_ptr_array_add(part ? part->bad : choice->blame->unsure, team);
        if (part)
            add_suspect(choice->blame->suspects, index, part);
    }
}

static void sum_up(Suspect *suspect)
{
    g_autoptr(GArray) ratios = values_new();
    g_autoptr(GHashTable) witnesses = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < suspect->bad->len; i++) {
        const Team *team = suspect->bad->pdata[i];
        suspect->failed |= team->failure != NULL;
        if (team->is_slow)
            values_add(ratios, team->ratio);
        for (guint w = 0; w < team->witnesses->len; w++)
            g_hash_table_add(witnesses, team->witnesses->pdata[w]);
    }
    suspect->ratio = values_median(ratios);
    suspect->launches = g_hash_table_size(witnesses);
}

static bool is_explained(const Team *team, const GPtrArray *suspects, guint count)
{
    for (guint i = 0; i < count; i++)
        if (suspect_is_in(suspects->pdata[i], team))
            return true;
    return false;
}

/* What one trial saw may be part of what another blamed. A link that fails again and again, where
 * its host was not blamed, is a fault of its own. */
static bool is_absorbed(const Suspect *suspect, const GPtrArray *wider, guint count)
{
    if (suspect->kind == SUSPECT_LINK && suspect->launches > 1 && suspect->hosts->len > 1)
        return false;
    for (guint i = 0; i < suspect->bad->len; i++)
        if (!is_explained(suspect->bad->pdata[i], wider, count))
            return false;
    return true;
}

static int widest_first(gconstpointer a, gconstpointer b)
{
    const Suspect *first = *(Suspect *const *)a;
    const Suspect *second = *(Suspect *const *)b;
    if (first->kind != second->kind)
        return (int)first->kind - (int)second->kind;
    if (first->way != second->way)
        return (int)first->way - (int)second->way;
    return first->hosts->len && second->hosts->len
               ? text_compare(first->hosts->pdata[0], second->hosts->pdata[0])
               : first->device - second->device;
}

/* A pair that no wider part explains in one trial takes its failures in the others with it. */
static void claim_failures(const GPtrArray *suspects)
{
    g_autoptr(GHashTable) links = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < 2; pass++)
        for (guint s = 0; s < suspects->len; s++) {
            Suspect *suspect = suspects->pdata[s];
            for (guint i = suspect->bad->len; i-- > 0;) {
                Team *team = suspect->bad->pdata[i];
                if (!team->failure || team->hosts->len != 2 || team->is_directed)
                    continue;
                Suspect *link = g_hash_table_lookup(links, team->name);
                if (pass == 0 && suspect->kind == SUSPECT_LINK)
                    g_hash_table_insert(links, (gpointer)team->name, suspect);
                if (pass == 1 && link && link != suspect && suspect->bad->len > 2)
                    g_ptr_array_add(link->bad, g_ptr_array_steal_index(suspect->bad, i));
            }
        }
}

static void join_trials(Blame *blame)
{
    claim_failures(blame->suspects);
    g_autoptr(GPtrArray) all = g_steal_pointer(&blame->suspects);
    GPtrArray *kept = blame->suspects = g_ptr_array_new_with_free_func(suspect_free);
    g_ptr_array_sort(all, widest_first);
    guint wide = 0;
    for (guint i = 0; i < all->len; i++) {
        sum_up(all->pdata[i]);
        if (!is_absorbed(all->pdata[i], kept, wide))
            g_ptr_array_add(kept, suspect_copy(all->pdata[i]));
        wide = ((const Suspect *)all->pdata[i])->kind < SUSPECT_LINK ? kept->len : wide;
    }
    for (guint i = blame->unsure->len; i-- > 0;)
        if (is_explained(blame->unsure->pdata[i], kept, kept->len))
            g_ptr_array_remove_index(blame->unsure, i);
}

static int by_trial(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Team *const *)a)->trial, (*(Team *const *)b)->trial);
}

Blame blame_teams(const GPtrArray *teams, const GPtrArray *switches)
{
    Blame blame = {g_ptr_array_new_with_free_func(suspect_free), g_ptr_array_new(),
                   g_ptr_array_new_with_free_func(suspect_free)};
    g_autoptr(GPtrArray) judged = g_ptr_array_new();
    /* Where nothing is slow, a right result clears its parts even if its time says nothing. */
    g_autoptr(GHashTable) slow_trials = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < teams->len; i++)
        if (((const Team *)teams->pdata[i])->is_slow)
            g_hash_table_add(slow_trials, (gpointer)((const Team *)teams->pdata[i])->trial);
    for (guint i = 0; i < teams->len; i++) {
        const Team *team = teams->pdata[i];
        bool clears = (team->cases && !team->is_doubtful) ||
                      (team->was_right && !g_hash_table_contains(slow_trials, team->trial));
        if (team->hosts->len && (team_is_bad(team) || clears))
            g_ptr_array_add(judged, teams->pdata[i]);
    }
    g_ptr_array_sort(judged, by_trial);
    g_autofree guint *covers = g_new0(guint, teams->len);
    g_autofree bool *is_unsure = g_new0(bool, teams->len);
    g_autofree guint *roots = g_new0(guint, teams->len);
    g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Choice choice = {covers, is_unsure, roots, &blame};
    g_autoptr(GPtrArray) trial = g_ptr_array_new();
    for (guint i = 0; i < judged->len; i++) {
        g_ptr_array_add(trial, judged->pdata[i]);
        if (i + 1 < judged->len && by_trial(&judged->pdata[i], &judged->pdata[i + 1]) == 0)
            continue;
        blame_trial(&choice, trial, switches, index);
        g_ptr_array_set_size(trial, 0);
    }
    join_trials(&blame);
    return blame;
}

void blame_clear(Blame *blame)
{
    g_ptr_array_unref(blame->suspects);
    g_ptr_array_unref(blame->unsure);
    g_ptr_array_unref(blame->rivals);
}

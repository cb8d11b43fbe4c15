#include "store/analysis/fleet/fleet.h"

#include "store/analysis/launches/latest.h"
#include "store/analysis/launches/stacks.h"
#include "store/base/statistics.h"
#include "store/base/text.h"

#include <math.h>

void fleet_free(Fleet *fleet)
{
    g_free(fleet->within);
    g_ptr_array_unref(fleet->runs);
    g_ptr_array_unref(fleet->switches);
    blame_clear(&fleet->blame);
    teams_free(fleet->all);
    g_ptr_array_unref(fleet->bad_teams);
    g_ptr_array_unref(fleet->members);
    g_ptr_array_unref(fleet->unplaced);
    g_ptr_array_unref(fleet->unjudged);
    g_free(fleet);
}

static int compare_to_member(const void *value, const void *member)
{
    return text_compare(value, (*(FleetMember *const *)member)->value);
}

FleetMember *fleet_member(const Fleet *fleet, const char *value)
{
    FleetMember **found = fleet->members->len
                              ? bsearch(value, fleet->members->pdata, fleet->members->len,
                                        sizeof(gpointer), compare_to_member)
                              : NULL;
    return found ? *found : NULL;
}

static void add_member(Fleet *fleet, const char *value, const GPtrArray *teams)
{
    FleetMember member = {value, .leaf = topology_leaf(fleet->switches, value)};
    g_autoptr(GArray) ratios = values_new();
    bool failed = false;
    for (guint i = 0; i < teams->len; i++) {
        const Team *team = teams->pdata[i];
        member.runs += team->launches;
        member.cases = MAX(member.cases, team->cases);
        failed |= team->failure != NULL;
        if (!isnan(team->ratio))
            values_add(ratios, team->ratio);
    }
    member.ratio = values_median(ratios);
    g_ptr_array_add(fleet->members, g_memdup2(&member, sizeof member));
    if (fleet->switches->len && !member.leaf)
        g_ptr_array_add(fleet->unplaced, (gpointer)value);
    if (ratios->len == 0 && !failed)
        g_ptr_array_add(fleet->unjudged, (gpointer)value);
}

static void list_members(Fleet *fleet)
{
    g_autoptr(GHashTable) teams =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint t = 0; t < fleet->all->teams->len; t++) {
        Team *team = fleet->all->teams->pdata[t];
        for (guint h = 0; h < team->hosts->len; h++) {
            if (!g_hash_table_contains(teams, team->hosts->pdata[h])) {
                g_hash_table_insert(teams, team->hosts->pdata[h], g_ptr_array_new());
                g_ptr_array_add(values, team->hosts->pdata[h]);
            }
            g_ptr_array_add(g_hash_table_lookup(teams, team->hosts->pdata[h]), team);
        }
    }
    texts_sort_unique(values);
    for (guint i = 0; i < values->len; i++)
        add_member(fleet, values->pdata[i], g_hash_table_lookup(teams, values->pdata[i]));
}

static int firm_first(gconstpointer a, gconstpointer b)
{
    return (*(Suspect *const *)a)->provisional - (*(Suspect *const *)b)->provisional;
}

/* Where launches were seen to be slow by accident, it takes more than two to rule that out. */
static void weigh_suspects(Fleet *fleet)
{
    GPtrArray *suspects = fleet->blame.suspects;
    for (guint i = 0; i < suspects->len; i++) {
        Suspect *suspect = suspects->pdata[i];
        double by_accident =
            fleet->all->teams->len * pow(fleet->judgement.strays, suspect->launches);
        suspect->provisional =
            suspect->launches < 2 || (!suspect->failed && by_accident > FLEET_FALSE_ALARMS / 4);
    }
    g_ptr_array_sort(suspects, firm_first);
    for (guint i = suspects->len; i-- > 0;)
        if (suspect_is_of_one_host(suspects->pdata[i]))
            fleet_member(fleet, ((const Suspect *)suspects->pdata[i])->hosts->pdata[0])->suspect =
                suspects->pdata[i];
}

static int worst_first(gconstpointer a, gconstpointer b)
{
    const Team *first = *(Team *const *)a;
    const Team *second = *(Team *const *)b;
    double ratios[] = {first->is_slow ? first->ratio : 0, second->is_slow ? second->ratio : 0};
    return !first->failure != !second->failure ? !first->failure - !second->failure
                                               : (ratios[0] < ratios[1]) - (ratios[0] > ratios[1]);
}

static void list_bad_teams(Fleet *fleet)
{
    for (guint i = 0; i < fleet->all->teams->len; i++)
        if (team_is_bad(fleet->all->teams->pdata[i]))
            g_ptr_array_add(fleet->bad_teams, fleet->all->teams->pdata[i]);
    g_ptr_array_sort(fleet->bad_teams, worst_first);
}

static Fleet *fleet_new(const Pairing *part, const char *key, const Rules *rules,
                        GPtrArray *switches)
{
    g_autoptr(GPtrArray) runs = newest_runs(part->candidate, key);
    Fleet *fleet = g_new(Fleet, 1);
    *fleet = (Fleet){key,
                     g_strdup(part->within),
                     part->asked,
                     g_ptr_array_new(),
                     .all = teams_new(runs, key, rules),
                     .bad_teams = g_ptr_array_new(),
                     .members = g_ptr_array_new_with_free_func(g_free),
                     .unplaced = g_ptr_array_new(),
                     .unjudged = g_ptr_array_new()};
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = ((const SelectedRun *)runs->pdata[i])->run;
        g_ptr_array_add(fleet->runs, (gpointer)run);
        fleet->is_unfinished |= run_is_scan(run) && !g_str_equal(run->state, RUN_FINISHED);
    }
    fleet->switches = switches ? g_ptr_array_ref(switches) : topology_of_runs(fleet->runs);
    fleet->judgement = teams_judge(fleet->all, rules->threshold);
    fleet->blame = blame_teams(fleet->all->teams, fleet->switches);
    g_assert(fleet->blame.suspects);
    list_members(fleet);
    weigh_suspects(fleet);
    list_bad_teams(fleet);
    return fleet;
}

void fleets_find(GPtrArray *runs, const char *key, const Rules *rules, GPtrArray *switches,
                 GPtrArray *fleets)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_copy(rules->ignored, NULL, NULL);
    if (g_str_equal(key, "cluster"))
        g_ptr_array_add(ignored, (gpointer)intern(key));
    Rules own = *rules;
    own.ignored = ignored;
    g_autoptr(GPtrArray) parts = split_runs(runs, &own, QUESTION_FLEET);
    for (guint i = 0; i < parts->len; i++)
        g_ptr_array_add(fleets, fleet_new(parts->pdata[i], key, rules, switches));
}

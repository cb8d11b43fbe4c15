#include "store/analysis/fleet/fleet.h"

#include "store/analysis/fleet/contract.h"
#include "store/analysis/fleet/course.h"
#include "store/analysis/launches/latest.h"
#include "store/analysis/launches/stacks.h"
#include "store/base/statistics.h"
#include "store/base/text.h"

#include <math.h>

#define LEAST_STRANGERS 4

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
    g_clear_pointer(&fleet->course, course_free);
    g_ptr_array_unref(fleet->small_lags);
    g_ptr_array_unref(fleet->erratic);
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

static bool lacks_like_hosts(const Team *team)
{
    return team->is_directed && team->hosts->len == 1 && team->layout == LAYOUT_UNKNOWN;
}

static bool leaves_its_host(const Team *team)
{
    return team->hosts->len > 1;
}

static bool holds_for_all(const GPtrArray *teams, bool (*test)(const Team *team))
{
    for (guint i = 0; i < teams->len; i++)
        if (!test(teams->pdata[i]))
            return false;
    return true;
}

/* If no other host under its switch was measured, the uplink explains a slow host as well. */
static void blame_lone_uplink(const Fleet *fleet, Suspect *suspect)
{
    if (suspect->kind != SUSPECT_HOST || suspect->failed ||
        !holds_for_all(suspect->bad, leaves_its_host))
        return;
    const Switch *leaf = fleet_member(fleet, suspect->hosts->pdata[0])->leaf;
    guint neighbours = 0;
    for (guint i = 0; leaf && i < fleet->members->len; i++)
        neighbours += ((const FleetMember *)fleet->members->pdata[i])->leaf == leaf;
    if (neighbours == 1) {
        suspect->kind = SUSPECT_GROUP;
        suspect->switch_name = leaf->name;
    }
}

static bool is_slow_abroad(const Suspect *suspect)
{
    return suspect->kind == SUSPECT_HOST && !suspect->failed && suspect->healthy == 0 &&
           holds_for_all(suspect->bad, leaves_its_host);
}

/* Many hosts that are about equally slow with all their partners, and never ran with each other,
 * may share a switch that no topology names. */
static void doubt_strangers(const Fleet *fleet)
{
    const GPtrArray *suspects = fleet->blame.suspects;
    g_autoptr(GArray) ratios = values_new();
    for (guint i = 0; i < suspects->len; i++)
        if (is_slow_abroad(suspects->pdata[i]))
            values_add(ratios, ((const Suspect *)suspects->pdata[i])->ratio);
    double usual = values_median(ratios);
    g_autoptr(GPtrArray) alike = g_ptr_array_new();
    g_autoptr(GHashTable) teams = g_hash_table_new(NULL, NULL);
    bool have_met = false;
    for (guint i = 0; i < suspects->len; i++) {
        Suspect *suspect = suspects->pdata[i];
        if (!is_slow_abroad(suspect) || fabs(log(suspect->ratio / usual)) > SLIGHT_LAG ||
            fleet_member(fleet, suspect->hosts->pdata[0])->leaf)
            continue;
        g_ptr_array_add(alike, suspect);
        for (guint t = 0; t < suspect->bad->len; t++)
            have_met |= !g_hash_table_add(teams, suspect->bad->pdata[t]);
    }
    guint count = alike->len;
    for (guint i = 0; count > 1 && i < fleet->blame.rivals->len; i++)
        count += is_slow_abroad(fleet->blame.rivals->pdata[i]);
    for (guint i = 0; !have_met && count >= LEAST_STRANGERS && i < alike->len; i++)
        ((Suspect *)alike->pdata[i])->provisional = ((Suspect *)alike->pdata[i])->is_stranger =
            true;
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
            suspect->launches < 2 ||
            (!suspect->failed && (by_accident > FLEET_FALSE_ALARMS / 4 ||
                                  holds_for_all(suspect->bad, lacks_like_hosts)));
        blame_lone_uplink(fleet, suspect);
    }
    doubt_strangers(fleet);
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
    for (guint i = 0; i < fleet->all->teams->len; i++) {
        Team *team = fleet->all->teams->pdata[i];
        if (team_is_bad(team) || (team->lags_when_small && !team->is_outdated))
            g_ptr_array_add(team_is_bad(team) ? fleet->bad_teams : fleet->small_lags, team);
        if (team->is_erratic && !team_is_bad(team) && !team->is_outdated)
            g_ptr_array_add(fleet->erratic, (gpointer)team->name);
    }
    texts_sort_unique(fleet->erratic);
    g_ptr_array_sort(fleet->bad_teams, worst_first);
}

/* In a host that has no like, far pairs are its layout if every device has as many. */
static void excuse_layout(const GPtrArray *teams)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL); /* of slow pairs, by device */
    for (guint i = 0; i < teams->len; i++) {
        const Team *team = teams->pdata[i];
        gpointer device = lacks_like_hosts(team) ? GINT_TO_POINTER(team_end(team, 0)->device) : 0;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, device));
        if (lacks_like_hosts(team))
            g_hash_table_insert(counts, device, GUINT_TO_POINTER(count + team->is_slow));
    }
    g_autoptr(GList) all = g_hash_table_get_values(counts);
    for (const GList *each = all; each; each = each->next)
        if (each->data != all->data)
            return;
    for (guint i = 0; i < teams->len; i++) {
        Team *team = teams->pdata[i];
        team->is_doubtful |= team->is_slow && lacks_like_hosts(team);
        team->is_slow &= !lacks_like_hosts(team);
    }
}

/* A team that is not bad no longer counts once all its hosts have run like jobs since. */
static void find_outdated(const GPtrArray *teams)
{
    g_autoptr(GHashTable) newest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int pass = 0; pass < 2; pass++)
        for (guint i = 0; i < teams->len; i++) {
            Team *team = teams->pdata[i];
            guint passed = 0;
            for (guint h = 0; team->hosts->len > 1 && h < team->hosts->len; h++) {
                char *key = g_strconcat(team->trial, " ", team->hosts->pdata[h], NULL);
                Team *known = g_hash_table_lookup(newest, key);
                bool is_older = known && newest_of(known->measured) < newest_of(team->measured);
                passed += is_older;
                g_hash_table_insert(newest, key, is_older ? known : team);
            }
            team->is_outdated |= passed && passed == team->hosts->len && !team_is_bad(team);
        }
}

static void keep_suspects_that_miss(Fleet *fleet)
{
    g_autoptr(GHashTable) missing = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < fleet->all->teams->len; i++) {
        const Team *team = fleet->all->teams->pdata[i];
        for (guint h = 0; team->missed && !team->is_outdated && h < team->hosts->len; h++)
            g_hash_table_add(missing, team->hosts->pdata[h]);
    }
    GPtrArray *suspects = fleet->blame.suspects;
    for (guint i = suspects->len; i-- > 0;) {
        const Suspect *suspect = suspects->pdata[i];
        if (suspect_is_of_one_host(suspect) &&
            !g_hash_table_contains(missing, suspect->hosts->pdata[0]))
            g_ptr_array_remove_index(suspects, i);
    }
}

static void diagnose(Fleet *fleet, const FleetQuestion *question)
{
    const GPtrArray *teams = fleet->all->teams;
    fleet->has_lone_host = !teams_lay_out(fleet->all, fleet->switches);
    if (question->requirements)
        contract_mark_misses(question->requirements, fleet->all);
    fleet->judgement = teams_judge(fleet->all, question->rules->threshold);
    excuse_layout(teams);
    fleet->blame = blame_teams(teams, fleet->switches);
    g_assert(fleet->blame.suspects);
    find_outdated(teams);
    if (question->only_misses)
        keep_suspects_that_miss(fleet);
    list_members(fleet);
    weigh_suspects(fleet);
    list_bad_teams(fleet);
}

Fleet *fleet_new(const Pairing *part, const FleetQuestion *question)
{
    g_autoptr(GPtrArray) newest = newest_runs(part->candidate, question->key);
    Fleet *fleet = g_new(Fleet, 1);
    *fleet = (Fleet){question->key,
                     g_strdup(part->within),
                     part->asked,
                     g_ptr_array_new(),
                     .all = teams_new(part->candidate, newest, question->key, question->rules),
                     .bad_teams = g_ptr_array_new(),
                     .members = g_ptr_array_new_with_free_func(g_free),
                     .unplaced = g_ptr_array_new(),
                     .unjudged = g_ptr_array_new(),
                     .small_lags = g_ptr_array_new(),
                     .erratic = g_ptr_array_new()};
    for (guint i = 0; i < newest->len; i++) {
        const Run *run = ((const SelectedRun *)newest->pdata[i])->run;
        g_ptr_array_add(fleet->runs, (gpointer)run);
        fleet->is_unfinished |= run_is_scan(run) && !g_str_equal(run->state, RUN_FINISHED);
    }
    fleet->switches =
        question->switches ? g_ptr_array_ref(question->switches) : topology_of_runs(fleet->runs);
    diagnose(fleet, question);
    return fleet;
}

void fleets_find(GPtrArray *runs, const FleetQuestion *question, GPtrArray *fleets)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_copy(question->rules->ignored, NULL, NULL);
    if (g_str_equal(question->key, "cluster"))
        g_ptr_array_add(ignored, (gpointer)intern(question->key));
    Rules own = *question->rules;
    own.ignored = ignored;
    g_autoptr(GPtrArray) parts = split_runs(runs, &own, QUESTION_FLEET);
    for (guint i = 0; i < parts->len; i++) {
        Fleet *fleet = fleet_new(parts->pdata[i], question);
        if (question->over_time)
            fleet->course = course_new(fleet, parts->pdata[i], question);
        g_ptr_array_add(fleets, fleet);
    }
}

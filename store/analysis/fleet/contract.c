#include "store/analysis/fleet/contract.h"

#include "store/analysis/launches/launch.h"
#include "store/analysis/launches/selection.h"
#include "store/analysis/launches/subsets.h"
#include "store/base/text.h"

#include <math.h>

static GPtrArray *matching_runs(const GPtrArray *runs, const Filter *filter)
{
    GPtrArray *matching = selected_runs_new();
    for (guint r = 0; r < runs->len; r++) {
        const SelectedRun *selected = runs->pdata[r];
        g_autoptr(GPtrArray) cases = g_ptr_array_new();
        for (guint i = 0; i < selected->cases->len; i++)
            if (filter_holds(filter, selected->run, selected->cases->pdata[i]))
                g_ptr_array_add(cases, selected->cases->pdata[i]);
        if (cases->len)
            selected_runs_add(matching, selected->run, cases);
    }
    return matching;
}

static void read_case(Expectation *expectation, const FleetCase *fleet_case)
{
    const Requirement *requirement = expectation->requirement;
    bool applies =
        !isnan(requirement->metric->of(&fleet_case->key, 1)) || case_is_whole_job(&fleet_case->key);
    for (guint first = 0, end = 0; applies && first < fleet_case->sightings->len; first = end) {
        end = sightings_end(fleet_case, first);
        Team *team = sighting_at(fleet_case, first)->team;
        Delivered own = {fleet_case->key, team,
                         .value = requirement->metric->of(
                             &fleet_case->key, sightings_time_us(fleet_case, first, end))};
        own.key.place = fleet_case->is_placed ? team->name : NULL;
        for (guint i = first; i < end; i++)
            if (sighting_at(fleet_case, i)->launch.use == USE_AS_FAULT)
                own.failure = launch_reason(&sighting_at(fleet_case, i)->launch);
        if (isnan(own.value) && !own.failure)
            continue;
        own.value = own.failure ? NAN : own.value;
        own.is_missed = !(requirement->is_floor ? own.value >= requirement->limit
                                                : own.value <= requirement->limit);
        team->is_slow |= own.is_missed;
        team->cases++;
        expectation->misses += own.is_missed;
        g_array_append_val(expectation->readings, own);
    }
}

/* A miss points at a host only where most teams like its own met the rule. */
static bool stands_out(const Suspect *suspect, const GPtrArray *teams)
{
    int lead = 0;
    for (guint i = 0; i < teams->len; i++) {
        const Team *team = teams->pdata[i];
        if (team->cases && team->trial == ((const Team *)suspect->bad->pdata[0])->trial)
            lead += team->is_slow ? -1 : 1;
    }
    return lead > 0;
}

static int worst_first(gconstpointer a, gconstpointer b, gpointer requirement)
{
    double sign = ((const Requirement *)requirement)->is_floor ? 1 : -1;
    double first = fmax(sign * ((const Delivered *)a)->value, -INFINITY);
    double second = fmax(sign * ((const Delivered *)b)->value, -INFINITY);
    return (first > second) - (first < second);
}

Expectation *expectation_new(const Requirement *requirement, const GPtrArray *runs)
{
    Expectation *expectation = g_new(Expectation, 1);
    *expectation =
        (Expectation){requirement, g_ptr_array_new_with_free_func((GDestroyNotify)teams_free),
                      g_array_new(FALSE, FALSE, sizeof(Delivered)), 0, g_ptr_array_new()};
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) matching = matching_runs(runs, requirement->filter);
    g_autoptr(GPtrArray) clusters = subsets_by(matching, "cluster");
    for (guint c = 0; c < clusters->len; c++) {
        Teams *all = teams_new(((const Subset *)clusters->pdata[c])->runs, "host",
                               &(Rules){.ignored = none});
        g_ptr_array_add(expectation->clusters, all);
        for (guint i = 0; i < all->cases->len; i++)
            read_case(expectation, all->cases->pdata[i]);
        g_auto(Blame) blame = blame_teams(all->teams, none);
        for (guint i = 0; i < blame.suspects->len; i++)
            if (((const Suspect *)blame.suspects->pdata[i])->hosts->len == 1 &&
                stands_out(blame.suspects->pdata[i], all->teams))
                g_ptr_array_add(expectation->hosts,
                                ((const Suspect *)blame.suspects->pdata[i])->hosts->pdata[0]);
    }
    texts_sort_unique(expectation->hosts);
    g_array_sort_with_data(expectation->readings, worst_first, (gpointer)requirement);
    return expectation;
}

void expectation_free(Expectation *expectation)
{
    g_ptr_array_unref(expectation->clusters);
    g_array_unref(expectation->readings);
    g_ptr_array_unref(expectation->hosts);
    g_free(expectation);
}

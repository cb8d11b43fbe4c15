#include "store/analysis/fleet/judge.h"

#include <math.h>

/* A case that nobody can run, such as one that is too large, singles nobody out. A wrong result is
 * never excused, and nor is a crash or a stop. */
static bool is_impossible(const FleetCase *fleet_case, GHashTable *team_counts)
{
    guint teams = 0;
    for (guint i = 0; i < fleet_case->rows->len; i++) {
        const FleetRow *each = fleet_row_at(fleet_case, i);
        if (!each->is_newest)
            continue;
        if (each->launch.state != LAUNCH_FAILED || each->team->cases == 0 ||
            each->round != NO_VALUE)
            return false;
        teams += i + 1 == fleet_case->rows->len || each->team != each[1].team;
    }
    guint all = GPOINTER_TO_UINT(
        g_hash_table_lookup(team_counts, fleet_row_at(fleet_case, 0)->team->trial));
    return teams > 1 && teams == all && !case_is_whole_job(&fleet_case->key);
}

/* Failures of earlier nights bear witness too, back to the last success. */
static void read_team(const FleetCase *fleet_case, guint first, guint end)
{
    Team *team = fleet_row_at(fleet_case, first)->team;
    bool is_failing = false;
    for (guint i = end; i-- > first;) {
        const FleetRow *each = fleet_row_at(fleet_case, i);
        bool failed = each->launch.use == USE_AS_FAULT;
        is_failing = each->is_newest ? is_failing || failed : is_failing && failed;
        if (failed && is_failing) {
            team->failure = each->is_newest ? launch_reason(&each->launch) : team->failure;
            team_add_witness(team, each);
        }
        team->was_right |= each->is_newest && !failed && !isnan(each->launch.time_us);
        team->troubled |= failed ? fleet_row_campaign(each) : 0;
    }
}

size_t teams_find_failures(Teams *all)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->teams->len; i++) {
        gpointer trial = (gpointer)((const Team *)all->teams->pdata[i])->trial;
        g_hash_table_insert(
            counts, trial,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, trial)) + 1));
    }
    size_t impossible = 0;
    for (guint c = all->cases->len; c-- > 0;) {
        const FleetCase *fleet_case = all->cases->pdata[c];
        bool is_excused = is_impossible(fleet_case, counts);
        impossible += is_excused;
        for (guint first = 0, end = 0; !is_excused && first < fleet_case->rows->len; first = end)
            read_team(fleet_case, first, end = fleet_rows_end(fleet_case, first));
    }
    return impossible;
}

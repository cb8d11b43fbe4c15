/* Results arranged by who ran with whom. A "host" here is any value of the KEY. A team is the hosts
 * or devices of one job, of one of its groups, or of one place. It points into the runs. */
#pragma once

#include "store/analysis/launches/launch.h"
#include "store/workload/params.h"

/* A set of campaigns, with a bit for each age. The newest is bit 0, and all the oldest share one.
 */
typedef guint64 Campaigns;
#define OLDEST_AGE 63

/* The newest of a set, alone. */
static inline Campaigns newest_of(Campaigns set)
{
    return set & (~set + 1);
}

#define LAYOUT_UNKNOWN (-1)

typedef struct {
    guint index;
    const char *name;     /* "node1 and node2", "node3:5>node9:5", or the input if it has no host */
    GArray *ends;         /* Endpoint */
    bool is_directed;     /* the first sends, and the second receives */
    GPtrArray *hosts;     /* distinct, in order */
    const char *hardware; /* unlike hardware is never compared */
    const char *stack;    /* what sets its software and settings apart; or NULL */
    int layout;           /* the hops between its hosts, or which devices of one host it joins */
    const Run *run;       /* one that it was in */
    const char *trial;    /* what its job was like; only teams of one trial explain each other */

    /* From judging. An unknown real number is NAN. */
    bool is_slow;
    bool is_doubtful;     /* beyond the threshold, but not shown to be: it clears nobody */
    bool lags_when_small; /* as a further hop would make it */
    bool is_erratic;      /* not slow, but far slower in a third or more of its newest launches */
    bool was_right;       /* in some newest launch, whatever its time */
    bool is_outdated;     /* later campaigns say more of its hosts */
    const char *missed;   /* a rule that it misses; or NULL */
    Campaigns measured;
    Campaigns troubled; /* in which it was slow or failed */
    Campaigns accused;  /* those of its witnesses */
    double ratio;       /* to the good teams: where it is worst if it is slow, else over all */
    CaseKey from, to;   /* the sizes over which it is slow */
    double time_us;     /* of `to` in its last launch, and the good teams' there */
    double usual_us;
    const char *failure;  /* or NULL */
    GPtrArray *witnesses; /* interned: each launch that it failed or was slow in */
    guint launches;
    guint cases; /* that it has a time for */
} Team;

#define team_end(team, index) (&g_array_index((team)->ends, Endpoint, index))

static inline bool team_is_bad(const Team *team)
{
    return team->is_slow || team->failure;
}

/* One launch's result for a case on a team. Each round at a place is a launch of its own. */
typedef struct {
    Team *team;
    Launch launch;
    int64_t round; /* or NO_VALUE for all of the run's */
    int64_t
        moment; /* launches of one moment have no order: its run's start, or its soak's second */
    guint age;  /* of its campaign; 0 for the newest */
    bool is_newest; /* of the newest night of its case on its hosts */
    bool misses_rule;
} FleetRow;

typedef struct {
    CaseKey key; /* without the place */
    bool is_placed;
    GArray *rows; /* by team, and then in order of time */
} FleetCase;

#define fleet_row_campaign(row) ((Campaigns)1 << MIN((row)->age, OLDEST_AGE))
#define fleet_row_at(fleet_case, index) (&g_array_index((fleet_case)->rows, FleetRow, index))

typedef struct {
    GPtrArray *teams;
    GPtrArray *cases;  /* FleetCase, in key order */
    GPtrArray *faults; /* the newest FleetRows that failed */
    size_t newest;     /* rows */
    size_t disturbed;  /* those of them whose times are left out */
} Teams;

/* Of the teams that have a newest measurement. `runs` is an array of SelectedRun, and `newest` the
 * part of it that newest_runs keeps. */
Teams *teams_new(GPtrArray *runs, const GPtrArray *newest, const char *key, const Rules *rules);
void teams_free(Teams *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Teams, teams_free)

/* By team, and then by launch in order of time. */
int fleet_rows_compare(const FleetRow *a, const FleetRow *b);

/* What tells this launch from others; interned. */
const char *fleet_row_witness(const FleetRow *row);

/* Past the last of the case's rows that have the team of `first`. */
guint fleet_rows_end(const FleetCase *fleet_case, guint first);

/* NAN unless it has a time that can show its team to be slow. */
double fleet_row_time_us(const FleetRow *row);

/* The median of the newest of those times, or NAN. */
double fleet_rows_time_us(const FleetCase *fleet_case, guint first, guint end);

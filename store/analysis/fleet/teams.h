/* Results arranged by who ran with whom. A "host" here is any value of the KEY. A team is the hosts
 * or devices of one job, of one of its groups, or of one place. It points into the runs. */
#pragma once

#include "store/analysis/launches/launch.h"
#include "store/workload/params.h"

typedef struct {
    guint index;
    const char *name;     /* "node1 and node2", "node3:5>node9:5", or the input if it has no host */
    GArray *ends;         /* Endpoint */
    bool is_directed;     /* the first sends, and the second receives */
    GPtrArray *hosts;     /* distinct, in order */
    const char *hardware; /* unlike hardware is never compared */
    const Run *run;       /* one that it was in */
    const char *trial;    /* what its job was like; only teams of one trial explain each other */

    /* From judging. An unknown real number is NAN. */
    bool is_slow;
    bool is_doubtful; /* beyond the threshold, but not shown to be: it clears nobody */
    double ratio;     /* to the good teams: where it is worst if it is slow, else over all */
    CaseKey from, to; /* the sizes over which it is slow */
    double time_us;   /* of `to`, and the good teams' there */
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
    const char *stack; /* what sets its software and settings apart; or NULL */
    int64_t round;     /* or NO_VALUE for all of the run's */
} Sighting;

typedef struct {
    CaseKey key; /* without the place */
    bool is_placed;
    GArray *sightings; /* by team, by stack, and then in order of time */
} FleetCase;

#define sighting_at(fleet_case, index) (&g_array_index((fleet_case)->sightings, Sighting, index))

typedef struct {
    GPtrArray *teams;
    GPtrArray *cases;  /* FleetCase, in key order */
    GPtrArray *faults; /* the Sightings that failed */
    size_t disturbed;  /* sightings, whose times are left out */
} Teams;

/* `runs` is an array of SelectedRun. */
Teams *teams_new(GPtrArray *runs, const char *key, const Rules *rules);
void teams_free(Teams *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Teams, teams_free)

/* What tells this launch from others; interned. */
const char *sighting_witness(const Sighting *sighting);

/* Past the last of the case's sightings that have the team of `first`. */
guint sightings_end(const FleetCase *fleet_case, guint first);

/* NAN unless it has a time that can show its team to be slow. */
double sighting_time_us(const Sighting *sighting);

/* The median of those times, or NAN. */
double sightings_time_us(const FleetCase *fleet_case, guint first, guint end);

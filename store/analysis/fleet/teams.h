/* A fleet's results, arranged by who ran with whom. A "host" here is any value of the KEY, and a
 * team is a set of hosts that ran together: one host, a pair, or more. Times are logarithms, and an
 * unknown one is NAN. */
#pragma once

#include "store/analysis/fleet/fleet.h"
#include "store/analysis/inquiry.h"

/* Fewer cannot outvote one. */
#define LEAST_TEAMS 3

typedef struct {
    char *name;       /* "node1 and node2" */
    GPtrArray *hosts; /* Host */
    size_t runs;
    size_t failed_runs;
    const char *failure; /* the last one's reason */
    GArray *lags;        /* double: behind the fleet, in each case that it has a time for */
} Team;

typedef struct {
    FleetMember *member;
    GPtrArray *teams; /* Team */
    /* Behind the fleet in each case, with its best team: a bad host spoils every team that it is
     * in, while a good one is fast in some. */
    double *lags;
} Host;

typedef struct {
    CaseKey key;
    double time; /* the median host's; NAN if too few teams ran the case */
    bool fails_everywhere;
    GArray *entries;
} FleetCase;

typedef struct {
    GPtrArray *hosts;
    GPtrArray *teams;
    GPtrArray *cases;   /* FleetCase, in key order */
    GPtrArray *keyless; /* SelectedRun: those that have no value of the key */
} Teams;

/* Adds a FleetMember to the fleet for each host, and a FleetFault for each input with a failed run
 * that has none. `runs` is an array of SelectedRun. */
Teams *teams_new(const GPtrArray *runs, const Rules *rules, Fleet *fleet);
void teams_free(Teams *ran);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Teams, teams_free)

/* What to call a run that has no value of the key. It is interned. */
const char *keyless_run_name(const Run *run);

/* Sets each member's `ratio` and the fleet's `detectable`. Gives the Hosts that are slow even with
 * their best teams, each with a `reason`. */
GPtrArray *teams_slow_hosts(const Teams *ran, Fleet *fleet);

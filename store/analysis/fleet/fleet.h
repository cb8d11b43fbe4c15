/* --outliers: the faulty parts of a fleet. It points into the Dataset that it came from. An unknown
 * real number is NAN. */
#pragma once

#include "store/analysis/fleet/judge.h"
#include "store/analysis/fleet/suspects.h"
#include "store/analysis/launches/subsets.h"

/* A fleet in which only a greater ratio would show is too noisy to pass. */
#define MOST_DETECTABLE 1.3

typedef struct {
    const char *value;
    double ratio; /* the median of its teams' */
    guint runs;
    guint cases;            /* the most that one of its teams has a time for */
    const Suspect *suspect; /* that is this host, or inside it; or NULL */
    const Switch *leaf;     /* or NULL */
} FleetMember;

typedef struct {
    const char *key;
    char *within;      /* as in Comparison */
    const char *asked; /* as in Pairing */
    GPtrArray *runs;   /* Run: those with a newest measurement */
    GPtrArray *switches;
    Teams *all;
    Judgement judgement;
    Blame blame;           /* its suspects have the firm ones first */
    GPtrArray *bad_teams;  /* Team: the worst first */
    GPtrArray *members;    /* FleetMember, by value */
    GPtrArray *unplaced;   /* values that a topology lacks */
    GPtrArray *unjudged;   /* values with too few teams like theirs */
    GPtrArray *small_lags; /* Teams that are slow in small messages only, where hops are unknown */
    GPtrArray *erratic;    /* names of the Teams that are erratic, and not bad */
    bool is_unfinished;    /* a scan was stopped */
    bool has_lone_host;    /* whose pairs of devices no like host has */
    struct Course *course; /* with --history; else NULL */
} Fleet;

typedef struct {
    const char *key;
    const Rules *rules;
    GPtrArray *switches;           /* NULL for those that the runs recorded */
    const GPtrArray *requirements; /* whose misses are bad results; or NULL */
    bool only_misses;              /* a host that meets the rules is no suspect, however slow */
    bool over_time;
} FleetQuestion;

Fleet *fleet_new(const Pairing *part, const FleetQuestion *question);

/* Appends a Fleet for each --within value and cluster. `runs` is an array of SelectedRun. */
void fleets_find(GPtrArray *runs, const FleetQuestion *question, GPtrArray *fleets);

void fleet_free(Fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

/* The member of that interned value, or NULL. */
FleetMember *fleet_member(const Fleet *fleet, const char *value);

/* Whether draining its one host takes it out of use. */
static inline bool suspect_is_of_one_host(const Suspect *suspect)
{
    return suspect->hosts->len == 1 && suspect->kind != SUSPECT_GROUP;
}

static inline bool suspect_is_to_drain(const Suspect *suspect)
{
    return suspect_is_of_one_host(suspect) && !suspect->provisional;
}

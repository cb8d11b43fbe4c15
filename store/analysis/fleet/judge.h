/* Which teams are slow or have failed, as docs/fleets.md states it. */
#pragma once

#include "store/analysis/fleet/levels.h"

/* For a whole fleet. */
#define FLEET_FALSE_ALARMS 0.02

typedef struct {
    double detectable; /* about the smallest ratio that one launch would show; NAN if none was
                          judged */
    double strays;     /* the share of teams that were slow in one launch and not in another */
    size_t impossible; /* cases that failed on every team, which count against none */
} Judgement;

/* The Teams are laid out, and their misses of rules are marked. */
Judgement teams_judge(Teams *all, double threshold);

/* Gives the number of impossible cases. */
size_t teams_find_failures(Teams *all);

/* Notes a launch in which the team was bad, as it still is. */
void team_add_witness(Team *team, const FleetRow *row);

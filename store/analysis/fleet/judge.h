/* Which teams are slow or have failed, as docs/decision-rule.md states it. */
#pragma once

#include "store/analysis/fleet/teams.h"

/* Fewer cannot outvote one. */
#define LEAST_TEAMS 3

/* For a whole fleet. */
#define FLEET_FALSE_ALARMS 0.02

typedef struct {
    double detectable; /* about the smallest ratio that one launch would show; NAN if none was
                          judged */
    double strays;     /* the share of teams that were slow in one launch and not in another */
    size_t impossible; /* cases that failed on every team, which count against none */
} Judgement;

Judgement teams_judge(Teams *all, double threshold);

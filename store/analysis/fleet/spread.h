/* How the good teams of one range of sizes lie. All values are logarithms. */
#pragma once

#include "store/analysis/fleet/levels.h"

#define LEAST_SPREAD 0.01

typedef struct {
    double level;
    double spread;  /* between them, in a typical launch */
    double lasting; /* the part of it that more launches do not shrink */
    double freedom; /* of that */
    double doubt;   /* how far below the level a lag must be to show health */
} Good;

/* What the teams' newest launches show. */
typedef struct {
    GArray *lags;      /* each team's median */
    GArray *steps;     /* between the last two launches of each team that has two */
    double lone_share; /* the mean of one over their numbers of launches */
    const Team *example;
} Crowd;

Good good_of(const Crowd *crowd);

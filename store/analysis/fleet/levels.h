/* How far each launch lags the good teams that are like its own: in hardware, in layout, and in
 * when they ran. Lags and levels are logarithms. */
#pragma once

#include "store/analysis/fleet/teams.h"

/* Fewer cannot outvote one. */
#define LEAST_TEAMS 3

/* Healthy teams differ by up to this much through their routes or their batch of chips. */
#define SLIGHT_LAG 0.12

typedef struct {
    const FleetRow *row;
    guint size; /* the case's index in its series */
    double lag;
    double level;
    bool is_small; /* so that a further hop would show in it */
} Lag;

/* Cases that differ only in size, on one kind of hardware. */
typedef struct {
    GPtrArray *cases;
    GArray *lags; /* Lag, by team and launch */
} SizeSeries;

/* Gives each Team its layout. False if some pair inside a host has no like on another. */
bool teams_lay_out(Teams *all, const GPtrArray *switches);

/* From the FleetCases `first` to before `end`; it lacks those with too few teams. */
SizeSeries series_new(const GPtrArray *cases, guint first, guint end, const char *hardware);
void series_clear(SizeSeries *series);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SizeSeries, series_clear)

/* A value that a good team has, even when most are spoiled. It sorts the values. */
double good_quantile(GArray *values, bool are_pairs);

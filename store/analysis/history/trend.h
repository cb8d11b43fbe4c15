/* One series of logarithms, cut into level or evenly sloping pieces. A cut or a slope must explain
 * more than noise would. docs/decision-rule.md has the method. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* No machine repeats better than this. */
#define LEAST_NOISE 0.005

/* The fewest nights in which a slope, or a series' own noise, is looked for. */
#define TREND_MIN_NIGHTS 5

/* A level that lasts fewer nights than this may be a spell of bad or good luck. */
#define BRIEF_NIGHTS 7

typedef struct {
    size_t count;
    double *levelled; /* the values, with spikes moved to the level around them */
    double *fitted;
    bool *cuts;        /* whether a piece starts there; never at 0 */
    double margin;     /* what one value alone must differ by */
    double end_margin; /* and the first or last, which could be a spike */
} Trend;

/* The deviation between nights, which a few steps or a slope do not inflate; NAN for too few. */
double trend_noise(const double *values, size_t count);

/* What like series show. Either may be NAN. */
typedef struct {
    double noise;
    double spike; /* the highest among them, on all but one night in twenty */
} Peers;

#define NO_PEERS ((Peers){NAN, NAN})

/* Needs at least one value. `chance` is the share of false alarms that this series may have. */
Trend *trend_find(const double *values, size_t count, Peers peers, double chance);
void trend_free(Trend *trend);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trend, trend_free)

/* Fits `values` with given cuts. A piece slopes if any of the `moves` inside it is not zero. */
void trend_refit(const double *values, size_t count, const bool *cuts, const double *moves,
                 double *fitted);

#include "store/analysis/fleet/spread.h"

#include "store/base/statistics.h"

#include <math.h>

#define GOOD_WIDTH 0.14
#define NORMAL_HALF_WIDTH 1.349
#define MEDIAN_STEP_TO_SPREAD 1.05 /* 1 / (0.6745 sqrt 2), for normal noise */

/* Healthy GPUs of one model differ by this much, which counts as so many teams' evidence. */
#define CHIP_SPREAD 0.016
#define PRIOR_TEAMS 10
#define PLAINLY_WIDER 1.4
#define OUTLYING_SPREADS 3.5
#define FAST_SPREADS 3 /* a few pairs on a shorter route say nothing of how slow others may be */

/* Between two launches of one team. */
static double launch_noise(const Crowd *crowd)
{
    return crowd->steps->len ? MEDIAN_STEP_TO_SPREAD * values_median(crowd->steps) : 0;
}

/* Pairs that lie further apart than this in every launch are several crowds, and not one noisy one.
 * It is infinite where they were not repeated. */
static double pair_noise(const Crowd *crowd)
{
    bool is_known = crowd->example->hosts->len > 1 && crowd->steps->len >= LEAST_TEAMS;
    return is_known ? fmax(launch_noise(crowd), LEAST_SPREAD) : INFINITY;
}

/* The median of the good teams, and the width of their densest half. Gives their number. */
static guint find_crowd(const Crowd *crowd, Good *good)
{
    GArray *lags = crowd->lags;
    double low = good_quantile(lags, crowd->example->ends->len > 1);
    const double *values = values_data(lags);
    guint near = 0;
    for (int pass = 0; pass < 3; pass++) {
        guint count = 0;
        double reach = fmax(GOOD_WIDTH, 5 * fmin(good->spread, pair_noise(crowd)));
        while (count < lags->len && values[count] <= low + reach)
            count++;
        double width = INFINITY;
        for (guint i = 0; i + count / 2 < count; i++)
            width = fmin(width, values[i + count / 2] - values[i]);
        double spread = fmax(width / NORMAL_HALF_WIDTH, LEAST_SPREAD);
        /* What looked like noise was a few fast teams, and the tight crowd beyond is the slow. */
        bool overran = spread < good->spread / 2;
        good->spread = spread;
        good->level = overran ? quantile_of_sorted(values, near, 0.75)
                              : quantile_of_sorted(values, count, 0.5);
        if (overran)
            break;
        near = count;
    }
    return near;
}

/* The variance of the teams near the level, less what their launches' noise explains. */
static void find_lasting(const Crowd *crowd, Good *good)
{
    double prior = crowd->example->hosts->len == 1 ? CHIP_SPREAD : LEAST_SPREAD;
    double noise = launch_noise(crowd);
    double spread = good->spread;
    double count = 0;
    for (int pass = 0; pass < 3; pass++) {
        double squares = 0;
        count = 0;
        for (guint i = 0; i < crowd->lags->len; i++) {
            double away = value_at(crowd->lags, i) - good->level;
            bool is_near = away <= OUTLYING_SPREADS * fmax(spread, prior) &&
                           -away <= FAST_SPREADS * fmax(good->spread, prior);
            squares += is_near ? away * away : 0;
            count += is_near;
        }
        spread = sqrt(squares / fmax(count - 1, 1));
    }
    /* Pairs often lie in two crowds, which would pass for one wide one. */
    spread = crowd->example->hosts->len > 1 ? fmin(spread, good->spread) : spread;
    double own = fmax(spread * spread - noise * noise * crowd->lone_share, 0);
    /* A fleet that is plainly wider than the prior has only its own trimmed sample to go by. */
    bool is_wider = sqrt(own) > PLAINLY_WIDER * CHIP_SPREAD && crowd->example->hosts->len == 1 &&
                    count >= PRIOR_TEAMS;
    good->freedom = is_wider ? count / 2 : PRIOR_TEAMS + count;
    good->lasting =
        sqrt(is_wider ? own : (PRIOR_TEAMS * prior * prior + count * own) / good->freedom);
}

Good good_of(const Crowd *crowd)
{
    Good good = {0};
    guint near = find_crowd(crowd, &good);
    /* A slightly lower level that a quarter of them have is a second kind of healthy, unless a
     * topology has said which teams are alike. */
    guint share = MAX((near + 3) / 4, LEAST_TEAMS);
    bool is_placed = crowd->example->hosts->len > 1 && crowd->example->layout != LAYOUT_UNKNOWN;
    const double *values = values_data(crowd->lags);
    if (!is_placed && near > share && values[near - share] > good.level + 2 * good.spread &&
        values[near - (share + 1) / 2] < values[(near - 1) / 4] + SLIGHT_LAG) {
        /* Where many are slow, these may be slow ones on a shorter route. */
        double second = values[near - (share + 1) / 2 - 1];
        good.doubt = 4 * near < 3 * crowd->lags->len ? second - good.level : 0;
        good.level = second;
        good.spread = fmin(good.spread, pair_noise(crowd));
    }
    find_lasting(crowd, &good);
    return good;
}

/* What a soak's times did while it ran. It points into the Run. */
#pragma once

#include "store/model/run.h"

/* A case that is this much slower at the end than at first has slowed. */
#define SOAK_SLOWDOWN 1.08

/* An iteration has stalled if it took this many times its round's median, and this long. */
#define STALL_RATIO 20
#define STALL_US 500000

typedef struct {
    const RunCase *run_case;
    GArray *seconds; /* double: of each undisturbed, ok measurement */
    GArray *lags;    /* double: its time over the fitted first, as a logarithm */
    double ratio;    /* at the end, if it slowed; else 1 */
    double slowed_at;
    double stall_us; /* its longest stall; or 0 */
    double stalled_at;
} SoakSeries;

/* SoakSeries, the worst first; none unless the run is a soak. The array clears them. */
GArray *soak_series(const Run *run);

static inline bool measurement_stalled(const Measurement *measurement)
{
    const Summary *times = &measurement->summary;
    return times->max_us > STALL_US && times->max_us > STALL_RATIO * times->median_us;
}

/* One case's launches by the hosts that they ran on, so that each host can be compared with itself.
 * Times are logarithms. */
#pragma once

#include "store/analysis/launches/launch.h"

typedef struct {
    double counts[2]; /* of the baseline and the candidate */
    double sums[2];
    double fastest[2];
    double level; /* how far its fastest launch is above that of the average host */
} HostTally;

/* Maps the hosts of used launches to HostTallies, for those that both sides ran on. NULL unless
 * there are several, and they hold most launches of each side. */
GHashTable *hosts_in_common(const CaseSide *const sides[2], bool with_slow_launches);

/* One launch's time on each rank and host. */
#pragma once

#include "store/analysis/view.h"

typedef struct {
    const char *name;
    size_t ranks;
    double median_us, fastest_us, slowest_us;
    size_t slowest_rank;
} HostTimes;

typedef struct {
    const char *host; /* NULL if the run does not say */
    size_t index;     /* among the host's ranks */
    size_t ranks;
} RankSeat;

typedef struct {
    size_t count;
    RankSeat *seats;
    double *times_us; /* for each rank: the median over iterations, then over rounds */
    double median_us;
    GArray *hosts; /* HostTimes, by name; empty if the run does not name its ranks' hosts */
} RankTimes;

/* The side's newest launch that has times for two ranks or more, or NULL. */
const Launch *launch_with_ranks(const CaseSide *side);

/* Takes such a launch. */
RankTimes *rank_times_read(const Launch *launch, GError **error);
void rank_times_free(RankTimes *times);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankTimes, rank_times_free)

/* Launches that share a night share its luck, so a history counts them as one. */
#pragma once

#include "store/model/run.h"

/* Whether `run` is of the night that began with `first` and has got to `last`, in either direction
 * of time. */
bool night_continues(const Run *first, const Run *last, const Run *run);

/* Takes dated Runs, oldest first. Each night is an array of them, and the outer array frees those.
 */
GPtrArray *nights_of(const GPtrArray *runs);

#define night_first_run(nights, index)                                                             \
    ((const Run *)((const GPtrArray *)(nights)->pdata[index])->pdata[0])

/* Maps each Run of the SelectedRuns, which are oldest first, to the number of its campaign: a scan,
 * or the runs between two long pauses. Repairs come between campaigns. Undated runs are in the
 * last. */
GHashTable *campaigns_of(const GPtrArray *runs);

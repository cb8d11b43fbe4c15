/* Collects the times of a raw CSV's measurements, in any order, and at the end gives each
 * measurement its samples. Iterations are renumbered from 0, and a row that is repeated exactly
 * counts once. */
#pragma once

#include "store/formats/import/importer.h"

#define MAX_ITERATION_NUMBER ((int64_t)UINT32_MAX)

typedef struct RawTimes RawTimes;

RawTimes *raw_times_new(Import *import);
void raw_times_free(RawTimes *times);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RawTimes, raw_times_free)

/* Chooses the measurement that the next times belong to. The case must have that round. */
void raw_times_select(RawTimes *times, RunCase *run_case, int64_t round);

/* An `iteration` of NO_VALUE is the rank's next. A `rank` of NO_VALUE is the maximum over ranks. */
bool raw_times_add(RawTimes *times, int64_t iteration, int64_t rank, double time_us, int64_t line,
                   GError **error);

bool raw_times_attach(RawTimes *times, GError **error);

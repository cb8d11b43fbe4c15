/* Rank 0's account of a soak. However long it runs, only so many measurements are stored: each
 * case's first in each slice of the time, and those that went wrong or stalled, up to a limit. */
#pragma once

#include "runner/job/logbook.h"
#include "store/workload/checks.h"

typedef struct {
    Logbook *book;
    double wanted;      /* seconds */
    CheckTotals totals; /* those of earlier continuations too */
    double earlier;     /* their seconds */
    double reported;
    int64_t started;
    int64_t slices;
    GHashTable *kept; /* by RunCase */
} Soak;

/* It wants no time if the job is no soak. `cases` is about how many a pass measures. */
Soak soak_begin(Logbook *book, size_t cases);
void soak_clear(Soak *soak);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Soak, soak_clear)

bool soak_is_over(const Soak *soak);

/* Counts a measurement. False if it is not to be stored. Otherwise store it, and then date it. */
bool soak_keeps(Soak *soak, const RunCase *run_case, const Measurement *measurement, int64_t checks,
                int64_t wrong);
bool soak_date(const Soak *soak, const RunCase *run_case, int64_t round, GError **error);

/* Saves and shows how far it has come, if that is due. */
bool soak_report(Soak *soak, bool is_last, GError **error);

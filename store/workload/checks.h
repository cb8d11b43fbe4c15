/* How many results were checked, and how many of those were wrong. */
#pragma once

#include "store/model/run.h"

/* Events of a measurement: its number of checks, and for each rank that had a wrong result, the
 * number of checks that were wrong on any. */
#define FACT_CHECKS "checks"
#define FACT_WRONG_CHECKS "wrong_checks"

/* Of a soak: the seconds that were asked for; an event with the seconds, checks and wrong ones so
 * far, which counts what was not stored too; and the second at which a measurement was made. */
#define FACT_SOAK "soak"
#define FACT_SOAKED "soaked"
#define FACT_SOAK_SECOND "soak_second"

typedef struct {
    double seconds; /* of a soak */
    int64_t checks;
    int64_t wrong;
} CheckTotals;

CheckTotals run_checks(const Run *run);

/* Of a measurement of a soak; else NO_VALUE. */
int64_t run_soak_second(const Run *run, const RunCase *run_case, int64_t round);

/* "no wrong result in 1,840 checks", or a fault's rate, ranks and sizes, for an array of Run. NULL
 * if they do not say. The caller frees it. */
char *checks_describe(const GPtrArray *runs);

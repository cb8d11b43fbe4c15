/* From rounds to one launch's time for a case: the same in every table, export and verdict. */
#pragma once

#include "store/model/run.h"

typedef enum { STATISTIC_MEDIAN, STATISTIC_MEAN, STATISTIC_P10 } Statistic;

/* NAN unless the measurement is ok and has the statistic. */
double round_time_us(const Measurement *measurement, Statistic statistic);

/* The median over the ok rounds, on a logarithmic scale. NAN if there are none, or if any round is
 * invalid: the time of a wrong result means nothing. */
double launch_time_us(const RunCase *run_case, Statistic statistic);

/* Whether an ok round has no median. */
bool launch_lacks_median(const RunCase *run_case);

/* Whether some round is ok and none is invalid. */
bool launch_succeeded(const RunCase *run_case);

/* By the median where every round has one, else by the mean. */
double measurement_time_us(const Measurement *measurement);
double run_case_time_us(const RunCase *run_case);

#include "store/model/launch_time.h"

#include "store/base/statistics.h"

#include <math.h>

double round_time_us(const Measurement *measurement, Statistic statistic)
{
    if (!measurement_is(measurement, STATUS_OK))
        return NAN;
    const Summary *summary = &measurement->summary;
    return statistic == STATISTIC_MEDIAN ? summary->median_us
           : statistic == STATISTIC_MEAN ? summary->mean_us
                                         : summary->p10_us;
}

static bool has_round(const RunCase *run_case, const char *status)
{
    for (guint i = 0; i < run_case->measurements->len; i++)
        if (measurement_is(run_case_at(run_case, i), status))
            return true;
    return false;
}

bool launch_succeeded(const RunCase *run_case)
{
    return has_round(run_case, STATUS_OK) && !has_round(run_case, STATUS_INVALID);
}

double launch_time_us(const RunCase *run_case, Statistic statistic)
{
    if (!launch_succeeded(run_case))
        return NAN;
    g_autofree double *times = g_new(double, run_case->measurements->len);
    size_t count = 0;
    for (guint i = 0; i < run_case->measurements->len; i++) {
        times[count] = round_time_us(run_case_at(run_case, i), statistic);
        if (!isnan(times[count]))
            count++;
    }
    return median_of_times(times, count);
}

bool launch_lacks_median(const RunCase *run_case)
{
    for (guint i = 0; i < run_case->measurements->len; i++) {
        const Measurement *measurement = run_case_at(run_case, i);
        if (isnan(measurement->summary.median_us) && measurement_is(measurement, STATUS_OK))
            return true;
    }
    return false;
}

double measurement_time_us(const Measurement *measurement)
{
    return round_time_us(measurement,
                         isnan(measurement->summary.median_us) ? STATISTIC_MEAN : STATISTIC_MEDIAN);
}

double run_case_time_us(const RunCase *run_case)
{
    return launch_time_us(run_case,
                          launch_lacks_median(run_case) ? STATISTIC_MEAN : STATISTIC_MEDIAN);
}

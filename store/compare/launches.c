#include "store/compare/launches.h"

#include "store/model/statistics.h"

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
    if (count == 0)
        return NAN;
    sort_values(times, count);
    return count % 2 ? times[count / 2] : sqrt(times[count / 2 - 1] * times[count / 2]);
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

const Measurement *launches_find_failure(const Launch *launches, size_t count)
{
    const Measurement *failure = NULL;
    for (size_t i = 0; i < count; i++) {
        bool mended = false;
        for (guint j = launches[i].run_case->measurements->len; j-- > 0;) {
            const Measurement *measurement = run_case_at(launches[i].run_case, j);
            if (measurement_is(measurement, STATUS_OK))
                mended = true;
            else if (measurement_is(measurement, STATUS_INVALID))
                return measurement;
            else if (!mended && !measurement_is(measurement, STATUS_UNSUPPORTED))
                failure = measurement;
        }
    }
    return failure;
}

/* The mean over the ok rounds of the greatest that any host reported, by `weigh`. */
static double mean_of_event(const Launch *launch, const char *name, double (*weigh)(const char *))
{
    g_autoptr(GPtrArray) facts = run_facts_named(launch->run, launch->run_case, name);
    if (facts->len == 0)
        return 0;
    const GArray *measurements = launch->run_case->measurements;
    g_autofree double *greatest = g_new0(double, measurements->len);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        const Measurement *measurement = run_case_find(launch->run_case, fact->round);
        if (measurement) {
            double *value = &greatest[measurement - run_case_at(launch->run_case, 0)];
            *value = fmax(*value, weigh(fact->text));
        }
    }
    size_t rounds = 0;
    for (guint i = 0; i < measurements->len; i++)
        if (measurement_is(run_case_at(launch->run_case, i), STATUS_OK))
            greatest[rounds++] = greatest[i];
    return rounds ? mean_of(greatest, rounds) : 0;
}

static double weigh_presence(const char *text)
{
    return text != NULL;
}

static double weigh_number(const char *text)
{
    return g_ascii_strtod(text, NULL);
}

bool launch_was_disturbed(const Launch *launch)
{
    return mean_of_event(launch, FACT_DISTURBED, weigh_presence) >= 0.5;
}

double launch_load_of_others(const Launch *launch)
{
    return mean_of_event(launch, FACT_OTHERS_CPU, weigh_number) +
           mean_of_event(launch, FACT_OTHERS_GPU, weigh_number);
}

const char *failure_describe(const Measurement *measurement)
{
    g_autofree char *text = g_strconcat(measurement->status, measurement->reason ? ": " : NULL,
                                        measurement->reason, NULL);
    return text_intern(text);
}

bool case_is_whole_job(const CaseKey *key)
{
    return key->bytes == NO_VALUE && key->m == NO_VALUE;
}

bool cases_repeat_job(const GPtrArray *cases, const CaseKey *job)
{
    for (guint i = 0; i < cases->len; i++) {
        const RunCase *run_case = cases->pdata[i];
        const CaseKey *key = &run_case->key;
        if ((g_str_equal(job->primitive, UNKNOWN_PRIMITIVE) || job->primitive == key->primitive) &&
            (job->ranks == NO_VALUE || job->ranks == key->ranks) && launch_succeeded(run_case))
            return true;
    }
    return false;
}

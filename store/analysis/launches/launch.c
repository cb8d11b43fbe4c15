#include "store/analysis/launches/launch.h"

#include "store/base/statistics.h"

#include <math.h>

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

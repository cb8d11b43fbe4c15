#include "store/analysis/launches/launch.h"

#include "store/base/statistics.h"
#include "store/workload/gpus.h"

#include <math.h>

const char *run_values(const Run *run, const char *key)
{
    g_autoptr(GPtrArray) values = query_values(run, NULL, key);
    g_autofree char *text = texts_join(values, ", ");
    return values->len ? intern(text) : NULL;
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

/* From the rounds that are `first` to before `end`. */
static LaunchState state_of_rounds(Launch *launch, const Measurement *first, const Measurement *end)
{
    LaunchState state = LAUNCH_UNFINISHED;
    for (const Measurement *round = first; round < end && state != LAUNCH_WRONG; round++) {
        LaunchState own = measurement_is(round, STATUS_OK)            ? LAUNCH_OK
                          : measurement_is(round, STATUS_INVALID)     ? LAUNCH_WRONG
                          : measurement_is(round, STATUS_UNSUPPORTED) ? LAUNCH_UNSUPPORTED
                                                                      : LAUNCH_FAILED;
        if (own != state && (own != LAUNCH_UNSUPPORTED || round == first)) {
            state = own;
            launch->cause = own == LAUNCH_OK ? NULL : round;
        }
    }
    return state;
}

/* A fault outranks a doubt about the time, which is then dropped. */
static Launch with_state(Launch launch, LaunchState state, bool is_disturbed, Question question)
{
    if (state == LAUNCH_OK && gpu_is_outrun(launch.run, &launch.run_case->key, launch.time_us))
        state = LAUNCH_WRONG;
    LaunchState doubt = launch.run->shared_gpu ? LAUNCH_SHARED_GPU
                        : is_disturbed         ? LAUNCH_DISTURBED
                                               : LAUNCH_OK;
    launch.state = state == LAUNCH_OK ? doubt : state;
    launch.use = treatment_of(question)->uses[launch.state];
    if (launch.use == USE_NOTHING || (doubt != LAUNCH_OK && state != LAUNCH_OK))
        launch.time_us = NAN;
    return launch;
}

Launch launch_new(const Run *run, const RunCase *run_case, const char *hosts, Question question)
{
    Launch launch = {run, run_case, hosts, .time_us = run_case_time_us(run_case)};
    guint rounds = run_case->measurements->len;
    const Measurement *first = rounds ? run_case_at(run_case, 0) : NULL;
    LaunchState state = state_of_rounds(&launch, first, first ? first + rounds : NULL);
    if (state == LAUNCH_OK && rounds < run->rounds &&
        (g_str_equal(run->state, RUN_OPEN) || g_str_equal(run->state, RUN_STOPPED)))
        state = LAUNCH_UNFINISHED;
    return with_state(launch, state, mean_of_event(&launch, FACT_DISTURBED, weigh_presence) >= 0.5,
                      question);
}

Launch launch_of_round(const Run *run, const RunCase *run_case, const Measurement *round,
                       Question question)
{
    Launch launch = {run, run_case, .time_us = measurement_time_us(round)};
    g_autoptr(GPtrArray) facts = launch_disturbances(&launch);
    bool is_disturbed = false;
    for (guint i = 0; i < facts->len; i++)
        is_disturbed |= ((const Fact *)facts->pdata[i])->round == round->round;
    LaunchState state = state_of_rounds(&launch, round, round + 1);
    return with_state(launch, state, is_disturbed, question);
}

GPtrArray *launch_disturbances(const Launch *launch)
{
    return run_facts_named(launch->run, launch->run_case, FACT_DISTURBED);
}

double launch_load_of_others(const Launch *launch)
{
    return mean_of_event(launch, FACT_OTHERS_CPU, weigh_number) +
           mean_of_event(launch, FACT_OTHERS_GPU, weigh_number);
}

const char *launch_reason(const Launch *launch)
{
    static const char *const reasons[LAUNCH_STATE_COUNT] = {
        [LAUNCH_WRONG] = "impossible: it is faster than the GPU's peak, so the work was not done",
        [LAUNCH_DISTURBED] = "other processes disturbed it",
        [LAUNCH_SHARED_GPU] = "ranks shared a GPU",
        [LAUNCH_UNFINISHED] = "planned, but the run ended first",
    };
    const Measurement *cause = launch->cause;
    g_autofree char *text =
        cause ? g_strconcat(cause->status, cause->reason ? ": " : NULL, cause->reason, NULL) : NULL;
    return text_intern(cause ? text : reasons[launch->state]);
}

const Launch *side_find(const CaseSide *side, Use use)
{
    const Launch *found = NULL;
    each_launch(launch, side)
        if (launch->use == use && !(found && found->state == LAUNCH_WRONG))
            found = launch;
    return found;
}

const Launch *side_find_unfit(const CaseSide *side)
{
    const Launch *unfit = side_find(side, USE_AFTER_RERUN);
    if (unfit || side_find(side, USE_TIME))
        return unfit;
    unfit = side_find(side, USE_AS_BOUND);
    return unfit ? unfit : side_find(side, USE_FOR_SHOW);
}

LogRange side_log_range(const CaseSide *side)
{
    double low = side->fastest_us;
    double high = side->slowest_us;
    const RunCase *only = side->used == 1 && side_newest(side) ? side_newest(side)->run_case : NULL;
    for (guint i = 0; only && i < only->measurements->len; i++) {
        low = fmin(low, round_time_us(run_case_at(only, i), side->statistic));
        high = fmax(high, round_time_us(run_case_at(only, i), side->statistic));
    }
    return (LogRange){log(low), log(high)};
}

const Launch *side_newest(const CaseSide *side)
{
    for (size_t i = side->count; i-- > 0;)
        if (launch_is_timed(&side->launches[i]))
            return &side->launches[i];
    return NULL;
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

#include "store/analysis/history/trend.h"
#include "tests/unit/check.h"

#include <math.h>

#define RUNS 40
#define NOISE 0.01
#define CASES 30

static const TrendSettings settings = {
    .threshold = 0.03, .typical_noise = NOISE, .case_count = CASES};

static void fill_with_noise(double *times, size_t count, GRand *random)
{
    for (size_t i = 0; i < count; i++)
        times[i] = log(250) + NOISE * sqrt(-2 * log(1 - g_rand_double(random))) *
                                  cos(2 * G_PI * g_rand_double(random));
}

static void quiet_runs(double *times, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    fill_with_noise(times, RUNS, random);
}

static void scale(double *times, size_t from, size_t to, double ratio)
{
    for (size_t i = from; i < to; i++)
        times[i] += log(ratio);
}

static void assert_step(const Trend *trend, guint which, size_t index, double ratio)
{
    const TrendStep *step = &g_array_index(trend->steps, TrendStep, which);
    assert_int_equal(step->index, index);
    assert_near(step->ratio, ratio, 4 * NOISE * ratio);
}

static void test_noise_alone_rarely_raises_an_alarm(void **state G_GNUC_UNUSED)
{
    const int sweeps = 100;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    TrendSettings strict = settings;
    strict.threshold = 0;
    int alarms = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        bool alarm = false;
        for (int i = 0; i < CASES; i++) {
            double times[RUNS];
            fill_with_noise(times, RUNS, random);
            g_autoptr(Trend) trend = trend_find(times, RUNS, strict);
            alarm |= trend->steps->len > 0 || trend->drift != 1;
        }
        alarms += alarm;
    }
    assert_true(alarms <= sweeps / 20);
}

static void test_a_step_is_found_at_its_run_wherever_that_is(void **state G_GNUC_UNUSED)
{
    for (guint32 at = 1; at < RUNS; at++) {
        double times[RUNS];
        quiet_runs(times, at);
        scale(times, at, RUNS, 1.12);
        g_autoptr(Trend) trend = trend_find(times, RUNS, settings);
        assert_int_equal(trend->steps->len, 1);
        assert_step(trend, 0, at, 1.12);
        assert_int_equal(g_array_index(trend->steps, TrendStep, 0).provisional,
                         at == 1 || at == RUNS - 1);
        assert_near(trend->drift, 1, 0);
    }
}

static void test_a_mended_fault_is_two_steps(void **state G_GNUC_UNUSED)
{
    double times[RUNS];
    quiet_runs(times, 2);
    scale(times, 10, 12, 1.5);
    g_autoptr(Trend) trend = trend_find(times, RUNS, settings);
    assert_int_equal(trend->steps->len, 2);
    assert_step(trend, 0, 10, 1.5);
    assert_step(trend, 1, 12, 1 / 1.5);
    assert_near(trend->ratio, 1, 0.02);
}

static void test_one_bad_night_is_no_step(void **state G_GNUC_UNUSED)
{
    double times[RUNS];
    quiet_runs(times, 3);
    scale(times, 20, 21, 3);
    g_autoptr(Trend) trend = trend_find(times, RUNS, settings);
    assert_int_equal(trend->steps->len, 0);
    assert_true(trend->spikes >= 1);
    assert_near(exp(trend->fitted[20]), 250, 3);
}

static void test_a_slow_first_run_is_no_improvement(void **state G_GNUC_UNUSED)
{
    double times[RUNS];
    quiet_runs(times, 6);
    scale(times, 0, 1, 1.6);
    g_autoptr(Trend) trend = trend_find(times, RUNS, settings);
    assert_near(trend->ratio, 1, 0);
}

static void test_where_runs_spike_a_new_level_needs_three(void **state G_GNUC_UNUSED)
{
    TrendSettings spiky = settings;
    spiky.largest_spike = trend_largest_spike((double[]){0, 0.01, log(1.3), 0, 0}, 5);
    assert_near(spiky.largest_spike, log(1.3) - 0.01, 1e-12);
    for (size_t length = 1; length <= 3; length++) {
        double times[RUNS];
        quiet_runs(times, 7);
        scale(times, RUNS - length, RUNS, 1.25);
        g_autoptr(Trend) modest = trend_find(times, RUNS, spiky);
        assert_int_equal(modest->steps->len, length == 3);
        assert_int_equal(modest->ends_slow, length < 3);
        scale(times, RUNS - length, RUNS, 2);
        g_autoptr(Trend) large = trend_find(times, RUNS, spiky);
        assert_int_equal(large->steps->len, 1);
    }
}

static void test_a_drift_far_below_the_noise_of_one_run_shows(void **state G_GNUC_UNUSED)
{
    int as_drift = 0;
    for (guint32 seed = 0; seed < 50; seed++) {
        double times[RUNS];
        quiet_runs(times, seed);
        for (size_t i = 0; i < RUNS; i++)
            times[i] += log(1.08) * (double)i / (RUNS - 1);
        g_autoptr(Trend) trend = trend_find(times, RUNS, settings);
        as_drift += trend->steps->len == 0 && fabs(trend->drift - 1.08) < 0.02;
    }
    assert_true(as_drift >= 47);
}

static void test_a_step_and_a_drift_are_told_apart(void **state G_GNUC_UNUSED)
{
    double times[RUNS];
    quiet_runs(times, 4);
    scale(times, 15, RUNS, 1.3);
    for (size_t i = 15; i < RUNS; i++)
        times[i] += 0.006 * (double)(i - 15);
    g_autoptr(Trend) trend = trend_find(times, RUNS, settings);
    assert_int_equal(trend->steps->len, 1);
    assert_step(trend, 0, 15, 1.3);
    assert_near(trend->drift, exp(0.006 * 24), 0.03);
}

static void test_steps_within_the_threshold_count_only_when_they_add_up(void **state G_GNUC_UNUSED)
{
    double times[RUNS] = {0};
    TrendSettings exact = {.threshold = 0.05, .typical_noise = 0, .case_count = 1};
    scale(times, 13, RUNS, 1.04);
    g_autoptr(Trend) once = trend_find(times, RUNS, exact);
    assert_int_equal(once->steps->len, 0);
    assert_near(once->drift, 1, 0);

    scale(times, 26, RUNS, 1.04);
    g_autoptr(Trend) twice = trend_find(times, RUNS, exact);
    assert_int_equal(twice->steps->len, 0);
    assert_near(twice->drift, 1.04 * 1.04, 1e-9);
}

static void test_few_runs_need_a_large_step(void **state G_GNUC_UNUSED)
{
    TrendSettings unknown = {.threshold = 0.03, .typical_noise = NAN, .case_count = 1};
    g_autoptr(Trend) alone = trend_find((double[]){2}, 1, unknown);
    assert_near(alone->ratio, 1, 0);
    g_autoptr(Trend) small = trend_find((double[]){0, 0, log(1.1)}, 3, unknown);
    assert_int_equal(small->steps->len, 0);
    g_autoptr(Trend) large = trend_find((double[]){0, 0, log(2)}, 3, unknown);
    assert_int_equal(large->steps->len, 1);
}

static void test_noise_is_measured_past_steps_and_slopes(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 2000 };
    double times[COUNT];
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    fill_with_noise(times, COUNT, random);
    scale(times, 700, COUNT, 4);
    for (size_t i = 0; i < COUNT; i++)
        times[i] += 0.05 * (double)i;
    assert_near(trend_noise(times, COUNT), NOISE, 0.1 * NOISE);
    assert_true(isnan(trend_noise(times, TREND_MIN_RUNS - 1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_noise_alone_rarely_raises_an_alarm),
        cmocka_unit_test(test_a_step_is_found_at_its_run_wherever_that_is),
        cmocka_unit_test(test_a_mended_fault_is_two_steps),
        cmocka_unit_test(test_one_bad_night_is_no_step),
        cmocka_unit_test(test_a_slow_first_run_is_no_improvement),
        cmocka_unit_test(test_where_runs_spike_a_new_level_needs_three),
        cmocka_unit_test(test_a_drift_far_below_the_noise_of_one_run_shows),
        cmocka_unit_test(test_a_step_and_a_drift_are_told_apart),
        cmocka_unit_test(test_steps_within_the_threshold_count_only_when_they_add_up),
        cmocka_unit_test(test_few_runs_need_a_large_step),
        cmocka_unit_test(test_noise_is_measured_past_steps_and_slopes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

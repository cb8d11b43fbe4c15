#include "runner/drivers/cuda/heat.h"
#include "tests/unit/check.h"

static void rests_after_heavy_work_until_recovered(void **state G_GNUC_UNUSED)
{
    Heat heat = {0};
    assert_near(heat_rest_needed(&heat, 50), 0, 0);
    heat_add(&heat, 50, 0.25, 1.3);
    assert_near(heat_rest_needed(&heat, 50), 0.1, 1e-9);
    assert_near(heat_rest_needed(&heat, 50.03), 0.07, 1e-9);
    assert_near(heat_rest_needed(&heat, 50.2), 0, 0);
}

static void a_rest_clears_the_account(void **state G_GNUC_UNUSED)
{
    Heat heat = {0};
    heat_add(&heat, 50, 0.25, 0.25);
    heat_add(&heat, 50.102, 0.001, 0.001);
    assert_near(heat_rest_needed(&heat, 50.102), 0, 0);
}

static void a_short_pause_does_not(void **state G_GNUC_UNUSED)
{
    Heat heat = {0};
    heat_add(&heat, 50, 0.02, 0.02);
    heat_add(&heat, 50.09, 0.001, 0.001);
    assert_near(heat_rest_needed(&heat, 50.09), 0.1, 1e-9);
}

static void light_cases_and_transfers_never_rest(void **state G_GNUC_UNUSED)
{
    Heat heat = {0};
    for (int i = 0; i < 10000; i++) {
        double now = 50 + i * 0.003;
        heat_add(&heat, now, 0.0013, i % 2 ? 0.0001 : 0);
        assert_near(heat_rest_needed(&heat, now), 0, 0);
    }
}

static void medium_cases_add_up(void **state G_GNUC_UNUSED)
{
    Heat heat = {0};
    heat_add(&heat, 50, 0.006, 0.006);
    assert_near(heat_rest_needed(&heat, 50), 0, 0);
    heat_add(&heat, 50.007, 0.006, 0.006);
    assert_near(heat_rest_needed(&heat, 50.007), 0.1, 1e-9);
}

static void load_cannot_exceed_the_time_it_took(void **state G_GNUC_UNUSED)
{
    Heat heat = {0};
    heat_add(&heat, 50, 0.004, 0.02);
    assert_near(heat_rest_needed(&heat, 50), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rests_after_heavy_work_until_recovered),
        cmocka_unit_test(a_rest_clears_the_account),
        cmocka_unit_test(a_short_pause_does_not),
        cmocka_unit_test(light_cases_and_transfers_never_rest),
        cmocka_unit_test(medium_cases_add_up),
        cmocka_unit_test(load_cannot_exceed_the_time_it_took),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

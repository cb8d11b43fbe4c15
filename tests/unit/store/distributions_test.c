#include "store/base/distributions.h"
#include "tests/unit/check.h"

#include <math.h>

/* With one and two degrees of freedom the tail has a closed form. */
static void tails_match_the_closed_forms(void **state)
{
    (void)state;
    const double ts[] = {1e-9, 0.3, 1, 1.7, 12, 1e4};
    for (size_t i = 0; i < G_N_ELEMENTS(ts); i++) {
        double root = sqrt(2 + ts[i] * ts[i]);
        assert_near(student_tail(ts[i], 1) / (atan(1 / ts[i]) / G_PI), 1, 1e-12);
        assert_near(student_tail(ts[i], 2) * root * (root + ts[i]), 1, 1e-12);
        assert_near(student_tail(-ts[i], 2), 1 - student_tail(ts[i], 2), 1e-15);
    }
    assert_near(student_tail(0, 5), 0.5, 0);
    assert_near(student_tail(INFINITY, 5), 0, 0);
    assert_near(student_tail(2, 1e6), erfc(G_SQRT2) / 2, 1e-6);
}

static void critical_values_invert_the_tail(void **state)
{
    (void)state;
    const double freedoms[] = {1, 3, 4.5, 8, 2000};
    const double tails[] = {0.4, 0.05, 1e-4, 5e-9};
    for (size_t f = 0; f < G_N_ELEMENTS(freedoms); f++)
        for (size_t p = 0; p < G_N_ELEMENTS(tails); p++) {
            double t = student_critical(tails[p], freedoms[f]);
            assert_near(student_tail(t, freedoms[f]) / tails[p], 1, 1e-9);
        }
}

static void discoveries_reach_the_last_value_under_the_line(void **state)
{
    (void)state;
    assert_near(discovery_cutoff((double[]){0.9, 0.03, 0.02, 0.028}, 4, 0.05), 0.03, 0);
    assert_true(discovery_cutoff((double[]){0.9, 0.03}, 2, 0.05) < 0);
    assert_true(discovery_cutoff(NULL, 0, 0.05) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_match_the_closed_forms),
        cmocka_unit_test(critical_values_invert_the_tail),
        cmocka_unit_test(discoveries_reach_the_last_value_under_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

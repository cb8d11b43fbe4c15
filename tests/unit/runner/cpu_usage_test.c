#include "runner/machine/cpu_usage.h"
#include "tests/unit/check.h"

/* One second of two ranks, each given as what it ran and waited. */
static CpuLoss loss_of(const double ranks[2][2], int cores, double idle, double stolen)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(CpuSpan));
    for (size_t i = 0; i < 2; i++) {
        CpuSpan span = {.end = {1, ranks[i][0], ranks[i][1], idle, stolen}};
        g_array_append_val(spans, span);
    }
    g_autoptr(GArray) history = g_array_new(FALSE, FALSE, sizeof(CpuSample));
    return cpu_loss_of(spans, cores, history);
}

static void test_a_busy_loop_takes_half_of_one_core(void **state G_GNUC_UNUSED)
{
    CpuLoss loss = loss_of((const double[2][2]){{1, 0}, {0.5, 0.5}}, 2, 0, 0);
    assert_float_equal(loss.share, 0.25, 0.02);
    assert_float_equal(loss.worst_share, 0.5, 0.02);
}

static void test_ranks_that_wait_for_each_other_lose_nothing(void **state G_GNUC_UNUSED)
{
    const double crowded[2][2] = {{0.5, 0.5}, {0.5, 0.5}};
    assert_float_equal(loss_of(crowded, 1, 0, 0).worst_share, 0, 0);
    assert_float_equal(loss_of(crowded, 2, 1, 0).worst_share, 0, 0);
}

static void test_others_on_spare_cores_take_nothing(void **state G_GNUC_UNUSED)
{
    assert_float_equal(loss_of((const double[2][2]){{1, 0}, {1, 0}}, 8, 1, 0).worst_share, 0, 0);
}

static void test_what_a_hypervisor_steals_counts(void **state G_GNUC_UNUSED)
{
    assert_float_equal(loss_of((const double[2][2]){{0.7, 0}, {0.7, 0}}, 2, 0, 0.6).share, 0.3,
                       0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_busy_loop_takes_half_of_one_core),
        cmocka_unit_test(test_ranks_that_wait_for_each_other_lose_nothing),
        cmocka_unit_test(test_others_on_spare_cores_take_nothing),
        cmocka_unit_test(test_what_a_hypervisor_steals_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

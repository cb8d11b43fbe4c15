#include "runner/measure/timeline.h"
#include "tests/unit/check.h"

static void steps_that_overlap_count_once(void **state G_GNUC_UNUSED)
{
    const Slice steps[] = {
        {.step.kind = STEP_SUM, .span = {90, 100}},    {.step.kind = STEP_GEMM, .span = {30, 60}},
        {.step.kind = STEP_TRANSFER, .span = {0, 45}}, {.step.kind = STEP_GEMM, .span = {10, 40}},
        {.step.kind = STEP_GEMM, .span = {35, 50}},
    };
    g_autoptr(GArray) slices = g_array_new(false, false, sizeof(Slice));
    g_array_append_vals(slices, steps, G_N_ELEMENTS(steps));
    Breakdown breakdown = timeline_break_down(slices);
    assert_int_equal(breakdown.total, 100);
    assert_int_equal(breakdown.gemms, 50);
    assert_int_equal(breakdown.local_work, 60);
    assert_int_equal(breakdown.beside, 35);
}

static void the_largest_loss_is_named(void **state G_GNUC_UNUSED)
{
    const struct {
        Breakdown breakdown; /* total, GEMMs, local work, beside, pieces, unsplit */
        const char *text;
    } cases[] = {
        {{9000, 8000, 8000, 1, 8500, 2000},
         "lost most by splitting the GEMM: rank 3 took 9.00 µs, and the unsplit GEMM 2.00 µs; "
         "splitting the GEMM +6.50 µs; the GEMM slowing beside a transfer -"},
        {{9000, 8000, 8000, 1, 3000, 2000}, "lost most by the GEMM slowing beside a transfer"},
        {{9000, 2000, 3000, 1, 2000, 2000}, "lost most by waiting for data"},
        {{9000, 2000, 8000, 1, 2000, 2000}, "lost most by summing and copying"},
        {{2000, 2000, 2000, 1, 2000, 2000}, "lost nothing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = timeline_explain(&cases[i].breakdown, 3);
        assert_contains(text, cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_that_overlap_count_once),
        cmocka_unit_test(the_largest_loss_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

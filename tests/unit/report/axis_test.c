#include "report/charts/axis.h"
#include "tests/unit/check.h"

#include <math.h>

static void assert_ticks(Scale scale, double least, double greatest, const char *expected)
{
    Axis axis = axis_new(scale, least, greatest, 7);
    g_autoptr(GString) texts = g_string_new(NULL);
    for (size_t i = 0; i < axis.tick_count; i++)
        g_string_append_printf(texts, "%s%s", i > 0 ? ", " : "", axis.ticks[i].text);
    assert_string_equal(texts->str, expected);
}

static void test_ticks_are_round_and_have_units(void **state G_GNUC_UNUSED)
{
    const Scale time = {UNIT_MICROSECONDS, .logarithmic = true};
    assert_ticks(time, 130, 4100, "100 µs, 200 µs, 500 µs, 1 ms, 2 ms, 5 ms");
    assert_ticks(time, 1, 1e8, "1 µs, 100 µs, 10 ms, 1 s, 100 s");
    assert_ticks(time, 0.4, 0.9, "400 ns, 500 ns, 600 ns, 700 ns, 800 ns, 900 ns");
    assert_ticks(time, 100, 100, "94 µs, 96 µs, 98 µs, 100 µs, 102 µs, 104 µs, 106 µs");
    assert_ticks((Scale){UNIT_BYTES, .logarithmic = true, .tight = true}, 8, 8589934592,
                 "32 B, 1 KiB, 32 KiB, 1 MiB, 32 MiB, 1 GiB");
    assert_ticks((Scale){UNIT_COUNT, .logarithmic = true, .tight = true}, 1024, 8192,
                 "1024, 2048, 4096, 8192");
    assert_ticks((Scale){UNIT_COUNT, .tight = true}, 0, 1, "0, 1");
    assert_ticks((Scale){UNIT_CHANGE, .from_zero = true}, -1e-13, 0, "−1%, −0.5%, 0%, +0.5%, +1%");
    assert_ticks((Scale){UNIT_CHANGE, .from_zero = true}, -3, 14, "−5%, 0%, +5%, +10%, +15%");
    assert_ticks((Scale){UNIT_CHANGE, .from_zero = true}, -9, 1900,
                 "0%, +500%, +1000%, +1500%, +2000%");
}

static void check_axis(Scale scale, double least, double greatest, size_t max_ticks)
{
    Axis axis = axis_new(scale, least, greatest, max_ticks);
    assert_true(axis.low < axis.high);
    double scope = fmax(fabs(least), fabs(greatest));
    assert_true(axis.low <= least + 1e-6 * (scale.logarithmic ? least : scope));
    assert_true(axis.high >= greatest - 1e-6 * scope);
    assert_true(axis.tick_count >= 2 && axis.tick_count <= max_ticks);
    for (size_t i = 1; i < axis.tick_count; i++) {
        assert_true(axis_fraction(&axis, axis.ticks[i].value) >
                    axis_fraction(&axis, axis.ticks[i - 1].value));
        assert_string_not_equal(axis.ticks[i].text, axis.ticks[i - 1].text);
    }
}

static void test_any_range_gets_a_usable_axis(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 50000; i++) {
        Scale scale = {(Unit)g_rand_int_range(random, 0, UNIT_BYTES + 1), g_rand_boolean(random),
                       .tight = g_rand_boolean(random)};
        double least = pow(10, g_rand_double_range(random, -6, 12));
        double width = i % 10 == 0 ? 0 : least * pow(10, g_rand_double_range(random, -12, 12));
        if (scale.unit >= UNIT_COUNT) {
            least = scale.logarithmic ? ceil(least) : 0;
            width = ceil(width);
        } else if (!scale.logarithmic) {
            least *= g_rand_int_range(random, -1, 2);
            scale.from_zero = g_rand_boolean(random);
        }
        check_axis(scale, least, least + width, (size_t)g_rand_int_range(random, 3, MAX_TICKS + 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ticks_are_round_and_have_units),
        cmocka_unit_test(test_any_range_gets_a_usable_axis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

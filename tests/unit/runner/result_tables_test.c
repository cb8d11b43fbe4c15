#include "runner/output/result_tables.h"
#include "store/base/intern.h"
#include "tests/unit/check.h"

#include <stdio.h>
#include <unistd.h>

static void add_case(Run *run, const char *impl, double time_us)
{
    CaseKey key = case_key_blank();
    key.primitive = intern("tp_columnwise");
    key.impl = intern(impl);
    key.dtype = intern("float16");
    key.device = intern("cpu");
    key.method = intern("cpu_clock");
    key.m = key.n = key.k = 8;
    key.ranks = key.nodes = 1;
    Measurement measurement = measurement_new(0, STATUS_OK, NULL);
    measurement.summary.median_us = time_us;
    run_case_add(run_plan_case(run, &key), &measurement);
}

static char *printed(void (*print)(const Run *), const Run *run)
{
    assert_int_equal(fflush(stdout), 0);
    int original = dup(STDOUT_FILENO);
    FILE *file = fopen("stdout.txt", "we");
    assert_non_null(file);
    assert_int_equal(dup2(fileno(file), STDOUT_FILENO), STDOUT_FILENO);
    print(run);
    assert_int_equal(fflush(stdout), 0);
    assert_int_equal(dup2(original, STDOUT_FILENO), STDOUT_FILENO);
    assert_int_equal(close(original), 0);
    assert_int_equal(fclose(file), 0);
    char *text = NULL;
    assert_true(g_file_get_contents("stdout.txt", &text, NULL, NULL));
    return text;
}

static Dataset *dataset;

static void print_winners(const Run *run)
{
    print_best_schedules(dataset, run);
}

static void a_slow_serial_does_not_flatter_the_winner(G_GNUC_UNUSED void **state)
{
    g_autoptr(Dataset) own = dataset = dataset_new();
    Run *run = run_new("a", "ddlb-run");
    dataset_add_run(own, run);
    add_case(run, "serial;backend=ucc;order=AG_before", 900);
    add_case(run, "ring;backend=ucc", 100);
    g_autofree char *one_backend = printed(print_case_table, run);
    assert_null(strstr(one_backend, "same back end"));

    add_case(run, "serial;backend=mpi;order=AG_before", 125);
    add_case(run, "serial;backend=mpi;order=AG_after", 50);
    g_autofree char *cases = printed(print_case_table, run);
    assert_contains(cases, "9.00x  ring;backend=ucc");
    assert_contains(cases, "against serial on the same back end");
    g_autofree char *winners = printed(print_winners, run);
    assert_contains(winners, "1.25x  ring;backend=ucc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(a_slow_serial_does_not_flatter_the_winner)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "store/workload/metrics.h"
#include "store/workload/overlap.h"
#include "tests/unit/check.h"
#include "tests/unit/store/example.h"

#include <math.h>

#define SERIAL "serial;backend=mpi;order=AG_before"
#define RING "ring;backend=ucc"

static void tflops_are_for_one_device(G_GNUC_UNUSED void **state)
{
    /* 2mnk is 2^28 for two ranks, so this time gives 1 TFLOP/s for the whole product. */
    const double time_us = 268.435456;
    static const struct {
        const char *primitive, *impl;
        double tflops;
    } cases[] = {
        {"tp_columnwise", SERIAL, 1},
        {"tp_columnwise", "serial;backend=mpi;order=AG_after", 0.5},
        {"tp_columnwise", "compute_only;size=sharded", 0.5},
        {"tp_columnwise", "compute_only;size=unsharded", 1},
        {"tp_rowwise", "serial;backend=mpi", 0.5},
        {"tp_allreduce", "compute_only", 0.5},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CaseKey key = example_key(cases[i].impl, 1024);
        key.primitive = cases[i].primitive;
        assert_near(metric_tflops(&key, time_us), cases[i].tflops, 1e-12);
        assert_true(isnan(metric_tflops(&key, 0)));
        assert_true(isnan(metric_busbw_gbs(&key, time_us)));
    }
}

static void bandwidths_follow_nccl_tests(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *primitive;
        double busbw;
    } cases[] = {{"all_reduce", 14}, {"all_gather", 7}, {"reduce_scatter", 7},
                 {"all_to_all", 7},  {"broadcast", 8},  {"send_recv", 8}};
    CaseKey key = case_key_blank();
    key.ranks = 8;
    key.bytes = 8000000;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        key.primitive = cases[i].primitive;
        assert_near(metric_algbw_gbs(&key, 1000), 8, 1e-12);
        assert_near(metric_busbw_gbs(&key, 1000), cases[i].busbw, 1e-12);
    }
    CaseKey gather_a = example_key("comm_only;backend=mpi;order=AG_before", 1000);
    CaseKey gather_c = example_key("comm_only;backend=mpi;order=AG_after", 1000);
    assert_near(metric_algbw_gbs(&gather_a, 1000), 2.048, 1e-12);
    assert_near(metric_busbw_gbs(&gather_c, 1000), 0.128, 1e-12);
    assert_true(isnan(metric_tflops(&gather_a, 1000)));
}

static CaseKey add_round(Run *run, const char *impl, const char *status, double time_us)
{
    CaseKey key = example_key(impl, 1024);
    RunCase *run_case = run_plan_case(run, &key);
    Measurement measurement = measurement_new(run_case->measurements->len, status, NULL);
    measurement.summary.median_us = time_us;
    run_case_add(run_case, &measurement);
    return key;
}

static void overlap_is_measured_against_the_same_order(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_new("a", "ddlb-run");
    CaseKey gemm = add_round(run, "compute_only;size=unsharded", STATUS_OK, 100);
    CaseKey after = add_round(run, "serial;backend=mpi;order=AG_after", STATUS_OK, 60);
    CaseKey ring = add_round(run, RING, STATUS_OK, 110);
    assert_true(isnan(overlap_of(run, &ring, 110).speedup));
    add_round(run, SERIAL, STATUS_OK, 140);

    Overlap overlap = overlap_of(run, &ring, 110);
    assert_near(overlap.exposed_us, 10, 1e-12);
    assert_near(overlap.efficiency, 0.75, 1e-12);
    assert_near(overlap.speedup, 140.0 / 110, 1e-12);
    assert_near(overlap_of(run, &ring, 180).efficiency, -1, 1e-12);
    assert_true(isnan(overlap_of(run, &after, 60).exposed_us));
    assert_true(isnan(overlap_of(run, &gemm, 100).exposed_us));

    add_round(run, SERIAL, STATUS_OK, 95);
    assert_true(isnan(overlap_of(run, &ring, 110).efficiency));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tflops_are_for_one_device),
        cmocka_unit_test(bandwidths_follow_nccl_tests),
        cmocka_unit_test(overlap_is_measured_against_the_same_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

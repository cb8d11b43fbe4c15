#include "store/workload/layer.h"
#include "tests/unit/check.h"

#include <math.h>

#define SERIAL "serial;backend=mpi"
#define RING "ring;backend=mpi"

/* A negative time is a failure. `k` keeps the GEMMs' cases apart. */
static void measure(Run *run, LayerGemm gemm, int64_t tokens, int64_t k, const char *impl,
                    double time_us)
{
    const CaseKey key = {"tp_rowwise",         impl, "float16", "cpu", 2, 1, tokens, 8, k, NO_VALUE,
                         .method = "cpu_clock"};
    RunCase *run_case = run_plan_case(run, &key);
    Measurement measurement = measurement_new(0, time_us < 0 ? STATUS_FAILED : STATUS_OK, NULL);
    measurement.summary.median_us = time_us;
    run_case_add(run_case, &measurement);
    Fact fact = fact_new(FACT_REQUESTED, FACT_MODEL_GEMM, layer_gemm_names[gemm]);
    fact.run_case = run_case;
    run_add_fact(run, &fact);
}

static void adds_the_best_schedule_of_each_gemm(void **state)
{
    (void)state;
    g_autoptr(Run) run = run_new("id", "ddlb-run");
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++) {
        measure(run, gemm, 64, gemm + 1, "compute_only", 1);
        measure(run, gemm, 64, gemm + 1, "comm_only;backend=mpi", 1);
        measure(run, gemm, 64, gemm + 1, SERIAL, 100);
        measure(run, gemm, 64, gemm + 1, RING, gemm == LAYER_MLP_UP ? 130 : 70);
    }
    g_autoptr(GArray) layers = layer_totals(run);
    assert_int_equal(layers->len, 1);
    const Layer *layer = &g_array_index(layers, Layer, 0);
    assert_near(layer->best_us, 310, 0);
    assert_near(layer->serial_us, 400, 0);
    assert_string_equal(layer->parts[LAYER_QKV].best->key.impl, RING);
    assert_string_equal(layer->parts[LAYER_MLP_UP].best->key.impl, SERIAL);
    assert_int_equal(layer->parts[LAYER_QKV].contenders, 2);
}

static void a_shared_case_counts_for_each_gemm_and_a_failure_leaves_no_total(void **state)
{
    (void)state;
    g_autoptr(Run) run = run_new("id", "ddlb-run");
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++) {
        measure(run, gemm, 512, gemm + 1, SERIAL, gemm == LAYER_MLP_DOWN ? -1 : 50);
        measure(run, gemm, 64, 1, RING, 10);
    }
    g_autoptr(GArray) layers = layer_totals(run);
    assert_int_equal(layers->len, 2);
    const Layer *layer = (const Layer *)layers->data;
    assert_int_equal(layer[0].tokens, 64);
    assert_near(layer[0].best_us, 40, 0);
    assert_true(isnan(layer[0].serial_us));
    assert_null(layer[1].parts[LAYER_MLP_DOWN].best);
    assert_true(isnan(layer[1].best_us));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adds_the_best_schedule_of_each_gemm),
        cmocka_unit_test(a_shared_case_counts_for_each_gemm_and_a_failure_leaves_no_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

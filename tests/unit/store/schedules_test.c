#include "store/analysis/schedules.h"
#include "store/workload/layer.h"
#include "tests/unit/check.h"

#include <math.h>

#define SERIAL "serial;backend=mpi"
#define RING "ring;backend=mpi"

/* A negative time is a failure. */
static void add_time(RunCase *run_case, double time_us)
{
    Measurement measurement = measurement_new(0, time_us < 0 ? STATUS_FAILED : STATUS_OK, NULL);
    measurement.summary.median_us = time_us;
    run_case_add(run_case, &measurement);
}

/* `k` keeps the GEMMs' cases apart. */
static void measure(Run *run, LayerGemm gemm, int64_t tokens, int64_t k, const char *impl,
                    double time_us)
{
    const CaseKey key = {"tp_rowwise",         impl, "float16", "cpu", 2, 1, tokens, 8, k, NO_VALUE,
                         .method = "cpu_clock"};
    RunCase *run_case = run_plan_case(run, &key);
    add_time(run_case, time_us);
    Fact fact = fact_new(FACT_REQUESTED, FACT_MODEL_GEMM, layer_gemm_names[gemm]);
    fact.run_case = run_case;
    run_add_fact(run, &fact);
}

static GPtrArray *views_of(const Run *run)
{
    g_autoptr(GPtrArray) runs = selected_runs_new();
    selected_runs_add(runs, run, run->cases);
    return views_of_plain_runs(runs, QUESTION_SUMMARY);
}

static Run *run_of_model(void)
{
    Run *run = run_new("id", "ddlb-run");
    Fact fact = fact_new(FACT_REQUESTED, FACT_MODEL, "tiny");
    run_add_fact(run, &fact);
    return run;
}

#define winner(layer, gemm) (case_order_choice(layer_part(layer, gemm)->order, 0)->name)

static void winners_are_right_and_never_cross_orders(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_new("id", "ddlb-run");
    const char *const impls[] = {"compute_only;size=unsharded",
                                 "comm_only;backend=mpi;order=AG_before",
                                 "ring;backend=nccl",
                                 "serial;backend=mpi;order=AG_after",
                                 "serial;backend=mpi;order=AG_before",
                                 "ring;backend=mpi",
                                 "serial;backend=ucc;order=AG_before"};
    const double times[] = {1, 1, -1, 60, 140, 110, 900};
    for (size_t i = 0; i < G_N_ELEMENTS(impls); i++) {
        const CaseKey key = {
            "tp_columnwise",      impls[i], "float16", "cpu", 2, 1, 64, 8, 8, NO_VALUE,
            .method = "cpu_clock"};
        add_time(run_plan_case(run, &key), times[i]);
    }
    g_autoptr(GPtrArray) views = views_of(run);
    g_autoptr(GPtrArray) orders = schedule_orders(views->pdata[0]);
    assert_int_equal(orders->len, 2);
    assert_string_equal(((const CaseOrder *)orders->pdata[0])->key.impl, "AG_after");
    const CaseOrder *before = orders->pdata[1];
    assert_int_equal(before->choices->len, 3);
    assert_string_equal(case_order_choice(before, 0)->name, RING);
    assert_near(choice_overlap(views->pdata[0], before, case_order_choice(before, 0)).speedup,
                140.0 / 110, 1e-12);
}

static void adds_the_best_schedule_of_each_gemm(void **state)
{
    (void)state;
    g_autoptr(Run) run = run_of_model();
    for (LayerGemm gemm = 0; gemm < (LAYER_MLP_DOWN + 1); gemm++) {
        measure(run, gemm, 64, gemm + 1, "compute_only", 1);
        measure(run, gemm, 64, gemm + 1, "comm_only;backend=mpi", 1);
        measure(run, gemm, 64, gemm + 1, SERIAL, 100);
        measure(run, gemm, 64, gemm + 1, RING, gemm == LAYER_MLP_UP ? 130 : 70);
    }
    g_autoptr(GPtrArray) views = views_of(run);
    g_autoptr(GPtrArray) layers = model_layers(views->pdata[0]);
    assert_int_equal(layers->len, 1);
    const Layer *layer = layers->pdata[0];
    assert_near(layer->best_us, 310, 1e-9);
    assert_near(layer->serial_us, 400, 1e-9);
    assert_string_equal(winner(layer, LAYER_QKV), RING);
    assert_string_equal(winner(layer, LAYER_MLP_UP), SERIAL);
    assert_int_equal(layer_part(layer, LAYER_QKV)->order->choices->len, 2);
}

static void a_shared_case_counts_for_each_gemm_and_a_failure_leaves_no_total(void **state)
{
    (void)state;
    g_autoptr(Run) run = run_of_model();
    for (LayerGemm gemm = 0; gemm < (LAYER_MLP_DOWN + 1); gemm++) {
        measure(run, gemm, 512, gemm + 1, SERIAL, gemm == LAYER_MLP_DOWN ? -1 : 50);
        measure(run, gemm, 64, 1, RING, 10);
    }
    g_autoptr(GPtrArray) views = views_of(run);
    g_autoptr(GPtrArray) layers = model_layers(views->pdata[0]);
    assert_int_equal(layers->len, 2);
    const Layer *small = layers->pdata[0];
    const Layer *large = layers->pdata[1];
    assert_int_equal(small->key.m, 64);
    assert_near(small->best_us, 40, 1e-9);
    assert_true(isnan(small->serial_us));
    assert_int_equal(layer_part(large, LAYER_MLP_DOWN)->order->choices->len, 0);
    assert_true(isnan(large->best_us));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(winners_are_right_and_never_cross_orders),
        cmocka_unit_test(adds_the_best_schedule_of_each_gemm),
        cmocka_unit_test(a_shared_case_counts_for_each_gemm_and_a_failure_leaves_no_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

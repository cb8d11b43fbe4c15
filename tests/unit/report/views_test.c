#include "store/analysis/links.h"
#include "store/analysis/ranks.h"
#include "store/analysis/scaling.h"
#include "store/present/names.h"
#include "tests/unit/check.h"
#include "tests/unit/report/sketch.h"

#include <math.h>

#define GIB ((int64_t)1 << 30)

static const int64_t shape[] = {8192, 8192, 8192};

typedef struct {
    Sketch *sketch;
    GPtrArray *views;
    Names *names;
} Fixture;

static int start(void **state)
{
    Fixture *fixture = *state = g_new0(Fixture, 1);
    fixture->sketch = sketch_new(1);
    fixture->sketch->noise = 0;
    sketch_run(fixture->sketch, "first", 0);
    return 0;
}

static int end(void **state)
{
    Fixture *fixture = *state;
    g_clear_pointer(&fixture->names, names_free);
    g_clear_pointer(&fixture->views, g_ptr_array_unref);
    sketch_free(fixture->sketch);
    g_free(fixture);
    return 0;
}

#define sketched_test(test) cmocka_unit_test_setup_teardown(test, start, end)

static const View *view_of(Fixture *fixture)
{
    const GPtrArray *runs = fixture->sketch->dataset->runs;
    g_autoptr(GPtrArray) selected = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < runs->len; i++) {
        SelectedRun entry = {runs->pdata[i], ((Run *)runs->pdata[i])->cases};
        g_ptr_array_add(selected, g_memdup2(&entry, sizeof entry));
    }
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    const Rules rules = {.latest = NO_VALUE, .ignored = none, .within = none};
    fixture->views = views_of_runs(selected, &rules, QUESTION_HISTORY);
    const View *view = fixture->views->pdata[0];
    fixture->names = names_new(view->cases);
    return view;
}

static void test_each_primitive_has_its_own_ideal(void **state)
{
    static const struct {
        const char *primitive, *impl;
        double efficiency; /* when the time is the same on 2 ranks and on 8 */
    } expected[] = {
        {"tp_columnwise", "comm_only;backend=nccl;order=AG_before", (7.0 / 8) / (1.0 / 2)},
        {"tp_columnwise", "serial;backend=nccl;order=AG_after", 0.25},
        {"tp_columnwise", "serial;backend=nccl;order=AG_before", 1},
        {"tp_rowwise", "serial;backend=nccl", 0.25},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        for (int64_t ranks = 2; ranks <= 8; ranks *= 4)
            sketch_case(fixture->sketch,
                        sketch_gemm(expected[i].primitive, expected[i].impl, ranks, shape), 500);
    const View *view = view_of(fixture);
    g_autoptr(GPtrArray) scalings = scalings_new(view);
    assert_int_equal(scalings->len, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const Scaling *scaling = scalings->pdata[i];
        const Stage *rival = NULL;
        assert_near(stage_efficiency(scaling, scaling_stage(scaling, 1)), expected[i].efficiency,
                    1e-9);
        assert_int_equal(scaling_stall(scaling, 0.03, &rival) != NULL, expected[i].efficiency < 1);
    }
}

static void test_a_second_node_that_gains_nothing_is_named(void **state)
{
    Fixture *fixture = *state;
    const double times_us[] = {2000, 1000, 990, 600};
    for (int i = 0; i < 4; i++)
        sketch_case(fixture->sketch, sketch_gemm("tp_rowwise", "ring;backend=nccl", 4 << i, shape),
                    times_us[i]);
    const View *view = view_of(fixture);
    g_autoptr(GPtrArray) scalings = scalings_new(view);
    const Stage *rival = NULL;
    assert_int_equal(scaling_stall(scalings->pdata[0], 0.03, &rival)->nodes, 2);
    assert_int_equal(rival->ranks, 8);
    assert_null(scaling_stall(scalings->pdata[0], 0.005, &rival));
}

static void test_all_reduce_on_two_nodes_does_not_set_the_ideal(void **state)
{
    Fixture *fixture = *state;
    for (int64_t ranks = 16; ranks <= 64; ranks *= 2)
        sketch_case(fixture->sketch, sketch_collective("all_reduce", ranks, GIB),
                    ranks == 16 ? 4e3 : 6e3);
    const View *view = view_of(fixture);
    g_autoptr(GPtrArray) scalings = scalings_new(view);
    const Scaling *scaling = scalings->pdata[0];
    assert_true(scaling_stage(scaling, 0)->exceeds_links);
    assert_near(scaling_stage(scaling, 0)->ideal, scaling_stage(scaling, 1)->value, 0);
}

static double limit(const Sketch *sketch, const char *primitive, int64_t ranks)
{
    CaseKey key = sketch_collective(primitive, ranks, GIB);
    return links_limit_gbs(sketch->run, &key);
}

static void test_the_slowest_links_set_the_limit(void **state)
{
    Sketch *sketch = ((Fixture *)*state)->sketch;
    assert_true(isnan(limit(sketch, "all_gather", 16)));
    sketch_machine(sketch, 16, "580");
    assert_near(limit(sketch, "all_gather", 8), 478.116, 1e-9);
    assert_near(limit(sketch, "all_gather", 16), 8 * 50, 1e-9);
    assert_near(limit(sketch, "send_recv", 16), 50, 1e-9);
    assert_near(limit(sketch, "all_to_all", 16), 50 * 15.0 / 8, 1e-9);
    sketch_fact(sketch, FACT_OBSERVED, "link_rate_gbs", "25");
    assert_near(limit(sketch, "all_gather", 16), 8 * 25, 1e-9);

    CaseKey key = sketch_collective("all_reduce", 32, GIB);
    assert_false(links_can_be_exceeded(sketch->run, &key));
    sketch_fact(sketch, FACT_OBSERVED, "collnet", "on");
    assert_true(links_can_be_exceeded(sketch->run, &key));

    sketch_fact(sketch, FACT_OBSERVED, "mnnvl", "on");
    sketch_fact(sketch, FACT_OBSERVED, "nccl_nodes", "1");
    assert_near(limit(sketch, "all_gather", 16), 478.116, 1e-9);
}

static void test_a_slow_rank_is_placed_on_its_host(void **state)
{
    Fixture *fixture = *state;
    sketch_machine(fixture->sketch, 24, "580");
    fixture->sketch->by_rank = true;
    fixture->sketch->slow_rank = 11;
    sketch_case(fixture->sketch, sketch_gemm("tp_rowwise", "compute_only", 24, shape), 100);
    const CaseResult *result = view_of(fixture)->cases->pdata[0];
    g_autoptr(RankTimes) times = rank_times_read(launch_with_ranks(&result->candidate), NULL);
    const HostTimes *host = &g_array_index(times->hosts, HostTimes, 1);
    assert_int_equal(times->hosts->len, 3);
    assert_string_equal(host->name, "node2");
    assert_int_equal(host->slowest_rank, 11);
    assert_near(host->slowest_us, 130, 1e-9);
    assert_near(times->median_us, 100, 1e-9);
}

static void test_names_drop_only_what_all_cases_share(void **state)
{
    Fixture *fixture = *state;
    const char *const impls[] = {"coll_pipeline;backend=nccl;s=2", "coll_pipeline;backend=nccl;s=4",
                                 "ring;backend=nccl"};
    for (size_t i = 0; i < G_N_ELEMENTS(impls); i++)
        sketch_case(fixture->sketch, sketch_gemm("tp_rowwise", impls[i], i < 2 ? 8 : 4, shape), 10);
    const CaseResult *first = view_of(fixture)->cases->pdata[0];
    g_autofree char *name = names_describe(fixture->names, &first->key, PARTS_ALL);
    g_autofree char *shared = names_shared(fixture->names);
    assert_string_equal(name, "tp_rowwise · coll_pipeline;s=2 · 8 ranks · 8192x8192x8192");
    assert_string_equal(shared, "bfloat16 · cuda · 1 node · cpu_clock");
}

static void test_means_are_not_mixed_with_medians(void **state)
{
    Fixture *fixture = *state;
    CaseKey key = sketch_collective("all_gather", 8, GIB);
    RunCase *raw = sketch_case(fixture->sketch, key, 100);
    for (guint i = 0; i < raw->measurements->len; i++)
        run_case_at(raw, i)->summary.mean_us = 200;
    Measurement imported = measurement_new(0, STATUS_OK, NULL);
    imported.summary.mean_us = 200;
    run_case_add(run_plan_case(sketch_run(fixture->sketch, "second", 1), &key), &imported);
    const CaseResult *result = view_of(fixture)->cases->pdata[0];
    assert_true(result->uses_means);
    assert_near(result->candidate.time_us, 200, 1e-9);
}

static void test_clusters_are_not_pooled(void **state)
{
    Fixture *fixture = *state;
    CaseKey key = sketch_collective("all_gather", 8, GIB);
    sketch_case(fixture->sketch, key, 100);
    sketch_run(fixture->sketch, "second", 1)->cluster = intern("east");
    sketch_case(fixture->sketch, key, 900);
    assert_near(view_find(view_of(fixture), &key)->candidate.time_us, 100, 1e-9);
    assert_int_equal(fixture->views->len, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sketched_test(test_each_primitive_has_its_own_ideal),
        sketched_test(test_a_second_node_that_gains_nothing_is_named),
        sketched_test(test_all_reduce_on_two_nodes_does_not_set_the_ideal),
        sketched_test(test_the_slowest_links_set_the_limit),
        sketched_test(test_a_slow_rank_is_placed_on_its_host),
        sketched_test(test_names_drop_only_what_all_cases_share),
        sketched_test(test_means_are_not_mixed_with_medians),
        sketched_test(test_clusters_are_not_pooled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

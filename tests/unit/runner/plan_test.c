#include "runner/measure/recipe.h"
#include "runner/plan/lowering.h"
#include "runner/sweep/catalog.h"
#include "store/workload/metrics.h"
#include "store/workload/params.h"
#include "tests/unit/check.h"
#include "tests/unit/runner/plan_checker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EVERY_OPTION                                                                               \
    "all;backend=mpi;offset_stream_indexing_by_rank=true,false;inter_stream_synchronization=true," \
    "false"

static void plan_set_free(PlanSet *set)
{
    for (int rank = 0; rank < set->ranks; rank++)
        plan_free(set->plans[rank]);
    g_free(set->plans);
    g_free(set->works);
    g_free(set);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlanSet, plan_set_free)

static int64_t rows_in_a_part = 1;

/* Small sizes that divide. A lowered all-reduce gets uneven shares, the last of them empty. */
static CaseKey small_case(const Primitive *primitive, const char *impl, int64_t ranks)
{
    g_autofree char *slices = impl_option(impl, "s");
    bool all_reduces = primitive->transfer == TRANSFER_ALL_REDUCE;
    int64_t uneven = ranks <= 16 ? 19 * ranks + 5 : 3 * ranks + 5;
    CaseKey key = {primitive->name, impl, "float32", "cpu", .ranks = ranks, .nodes = 1};
    key.m = (slices ? strtol(slices, NULL, 10) : 2) * (all_reduces ? 1 : ranks);
    key.m *= rows_in_a_part;
    key.n = all_reduces ? uneven : (ranks <= 16 ? 2 : 1);
    key.k = (ranks <= 16 ? 3 : 1) * (primitive_has_orders(primitive->name) ? 1 : ranks);
    key.bytes = (int64_t)sizeof(float) * (all_reduces ? uneven : 3 * ranks);
    if (primitive_has_experts(primitive->name)) {
        key.k = 3;
        param_set_number(&key, "experts", 2 * ranks);
        param_set_number(&key, "top_k", MIN(1 + ranks % 3, 2 * ranks));
        param_set(&key, "routing", routing_names[(ranks + key.m / ranks) % 3]);
    }
    return key;
}

static PlanSet *plan_all_ranks(const char *primitive, const char *impl, int ranks, bool lowered)
{
    CaseKey key = small_case(primitive_find(primitive, NULL), impl, ranks);
    PlanSet *set = g_new(PlanSet, 1);
    *set = (PlanSet){ranks, g_new(Work, (size_t)ranks), g_new(Plan *, (size_t)ranks)};
    for (int rank = 0; rank < ranks; rank++) {
        Recipe recipe;
        g_autoptr(GError) error = NULL;
        recipe_read(&key, rank, &recipe, &error);
        assert_no_error(error);
        g_autoptr(Plan) plan = recipe_plan(&recipe);
        set->works[rank] = recipe.work;
        set->plans[rank] = lowered ? plan_lower(plan) : g_steal_pointer(&plan);
    }
    return set;
}

typedef void (*Visitor)(const PlanSet *set, const char *title);

static void visit_plans(const char *spelling, int ranks, Visitor visit)
{
    Target target = {"cpu", ranks, .nodes = 1};
    for (const Primitive *const *primitive = primitives; *primitive; primitive++) {
        const char *name = (*primitive)->name;
        g_autoptr(GArray) choices = g_array_new(false, false, sizeof(ImplChoice));
        assert_true(catalog_expand_impl(name, spelling, &target, choices, NULL));
        assert_true(choices->len > 0);
        for (guint i = 0; i < 2 * choices->len; i++) {
            const char *impl = g_array_index(choices, ImplChoice, i / 2).impl;
            if (i % 2 && primitive_has_experts(name))
                continue;
            g_autoptr(PlanSet) set = plan_all_ranks(name, impl, ranks, i % 2);
            g_autofree char *title =
                g_strdup_printf("%s %s on %d ranks%s", name, impl, ranks, i % 2 ? ", lowered" : "");
            visit(set, title);
        }
    }
}

static void assert_sound(const PlanSet *set, const char *title)
{
    g_autofree char *fault = plan_set_check(set);
    if (fault)
        fail_msg("%s: %s", title, fault);
}

static void assert_fault(const PlanSet *set, const char *kind)
{
    g_autofree char *fault = plan_set_check(set);
    assert_non_null(fault);
    assert_contains(fault, kind);
}

static void every_plan_is_sound_up_to_16_ranks(void **state G_GNUC_UNUSED)
{
    for (int ranks = 1; ranks <= 16; ranks++)
        visit_plans(EVERY_OPTION ";s=1,2,3,4,5,8", ranks, assert_sound);
}

static void every_plan_is_sound_on_many_ranks(void **state G_GNUC_UNUSED)
{
    const int counts[] = {64, 72, 128};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        visit_plans(EVERY_OPTION, counts[i], assert_sound);
}

static void assert_copies_only_if_thin(const PlanSet *set, const char *title)
{
    assert_sound(set, title);
    const Work *work = &set->works[0];
    bool strides = strstr(title, "coll_pipeline") &&
                   (work->transfer_first || work->transfer == TRANSFER_REDUCE_SCATTER);
    bool copies = false;
    for (guint i = 0; i < set->plans[0]->steps->len; i++) {
        const Step *step = plan_step(set->plans[0], i);
        copies |= step->kind == STEP_COPY && step->from.blocks > 1;
    }
    assert_int_equal(copies, strides && rows_in_a_part < 128);
}

static void thin_parts_of_a_slice_are_multiplied_together(void **state G_GNUC_UNUSED)
{
    for (rows_in_a_part = 127; rows_in_a_part <= 128; rows_in_a_part++)
        visit_plans("all;backend=mpi;s=2", 3, assert_copies_only_if_thin);
    rows_in_a_part = 1;
}

static int waits_found_needed;

/* In some plans, one wait happens to imply another. */
static bool has_spare_waits(const PlanSet *set, const char *title)
{
    return strstr(title, "ring") || strstr(title, "by_rank=false") ||
           set->works[0].transfer == TRANSFER_ALL_REDUCE;
}

static void remove_each_wait(const PlanSet *set, const char *title)
{
    Plan *plan = set->plans[1];
    for (guint i = 0; i < plan->steps->len; i++) {
        Step step = *plan_step(plan, i);
        if (step.kind != STEP_WAIT && step.kind != STEP_AWAIT)
            continue;
        g_array_remove_index(plan->steps, i);
        g_autofree char *fault = plan_set_check(set);
        g_array_insert_val(plan->steps, i, step);
        if (!fault && !has_spare_waits(set, title))
            fail_msg("%s: nothing was found without step %u", title, i);
        waits_found_needed += fault != NULL;
    }
}

static void removing_a_wait_is_caught(void **state G_GNUC_UNUSED)
{
    visit_plans("all;backend=mpi;s=4;offset_stream_indexing_by_rank=true,false", 5,
                remove_each_wait);
    assert_true(waits_found_needed > 300);
}

static guint find_step(const Plan *plan, StepKind kind)
{
    guint i = 0;
    while (plan_step(plan, i)->kind != kind)
        assert_true(++i < plan->steps->len);
    return i;
}

static PlanSet *plan_ring(bool lowered)
{
    return plan_all_ranks("tp_columnwise", "ring;backend=mpi", 4, lowered);
}

/* The simulation happens to run the GEMM first, so only the clocks can tell. */
static void a_send_that_does_not_wait_for_its_gemm_races(void **state G_GNUC_UNUSED)
{
    g_autoptr(PlanSet) set = plan_all_ranks("tp_rowwise", "ring;backend=mpi", 2, false);
    Plan *plan = set->plans[1];
    guint wait = find_step(plan, STEP_TRANSFER) - 1;
    assert_int_equal(plan_step(plan, wait)->kind, STEP_WAIT);
    g_array_remove_index(plan->steps, wait);
    assert_fault(set, "race");
}

static void a_missing_gemm_leaves_output_unwritten(void **state G_GNUC_UNUSED)
{
    g_autoptr(PlanSet) set = plan_ring(false);
    g_array_remove_index(set->plans[2]->steps, find_step(set->plans[2], STEP_GEMM));
    assert_fault(set, "unwritten");
}

static void rows_in_the_wrong_place_are_wrong(void **state G_GNUC_UNUSED)
{
    g_autoptr(PlanSet) set = plan_all_ranks("tp_rowwise", "ring;backend=mpi", 4, false);
    plan_step(set->plans[2], find_step(set->plans[2], STEP_GEMM))->from.offset = 0;
    assert_fault(set, "wrong");
}

static void a_token_for_the_wrong_expert_is_wrong(void **state G_GNUC_UNUSED)
{
    g_autoptr(PlanSet) set = plan_all_ranks("ep_dispatch", "serial;backend=mpi", 4, false);
    int *token = &g_array_index(set->plans[2]->table, int, 0);
    *token = !*token;
    assert_fault(set, "wrong");
}

static void a_send_to_the_wrong_rank_is_unmatched(void **state G_GNUC_UNUSED)
{
    g_autoptr(PlanSet) set = plan_ring(false);
    plan_step(set->plans[2], find_step(set->plans[2], STEP_TRANSFER))->peer = 0;
    assert_fault(set, "unmatched");
}

static void a_missing_signal_deadlocks(void **state G_GNUC_UNUSED)
{
    g_autoptr(PlanSet) set = plan_ring(true);
    g_array_remove_index(set->plans[2]->steps, find_step(set->plans[2], STEP_SIGNAL));
    assert_fault(set, "deadlock: ");
}

/* Listing the first signal last changes nothing while queues are apart. */
static void a_late_signal_deadlocks_only_on_one_queue(void **state G_GNUC_UNUSED)
{
    g_autoptr(PlanSet) set = plan_ring(true);
    for (int rank = 0; rank < set->ranks; rank++) {
        Plan *plan = set->plans[rank];
        Step signal = *plan_step(plan, 0);
        assert_int_equal(signal.kind, STEP_SIGNAL);
        g_array_remove_index(plan->steps, 0);
        g_array_insert_val(plan->steps, find_step(plan, STEP_GEMM), signal);
    }
    assert_fault(set, "deadlock on one queue");
}

static void chained_transfers_wait_for_each_other(void **state G_GNUC_UNUSED)
{
    const char *prefix = "p2p_pipeline;backend=mpi;order=AG_before;"
                         "offset_stream_indexing_by_rank=true;inter_stream_synchronization=";
    for (int chained = 0; chained < 2; chained++) {
        g_autofree char *impl = g_strconcat(prefix, chained ? "true" : "false", NULL);
        g_autoptr(PlanSet) set = plan_all_ranks("tp_columnwise", impl, 8, false);
        const Plan *plan = set->plans[3];
        int links = 0;
        int event = -1; /* recorded just after the previous transfer */
        for (guint i = 1; i + 1 < plan->steps->len; i++) {
            if (plan_step(plan, i)->kind != STEP_TRANSFER)
                continue;
            const Step *before = plan_step(plan, i - 1);
            links += before->kind == STEP_WAIT && before->event == event;
            event =
                plan_step(plan, i + 1)->kind == STEP_RECORD ? plan_step(plan, i + 1)->event : -1;
        }
        assert_int_equal(links, chained ? 6 : 0);
    }
}

static void assert_linear(const PlanSet *set, const char *title)
{
    const Plan *plan = set->plans[0];
    if (plan->steps->len > 20U * (guint)set->ranks || plan->flags > 20 * set->ranks)
        fail_msg("%s: %u steps and %d flags", title, plan->steps->len, plan->flags);
}

static void plans_grow_no_faster_than_the_ranks(void **state G_GNUC_UNUSED)
{
    visit_plans(EVERY_OPTION ";s=2", 128, assert_linear);
}

/* What the plan multiplies, and the larger buffer of a transfer that runs alone. */
static void assert_metrics(const CaseKey *key)
{
    Recipe recipe;
    if (!recipe_read(key, 0, &recipe, NULL))
        return;
    g_autoptr(Routing) routing =
        recipe.work.routing.experts ? routing_new(&recipe.work.routing, 0) : NULL;
    assert_true(!routing || recipe_read(key, routing->busiest_rank, &recipe, NULL));
    g_autoptr(Plan) plan = recipe_plan(&recipe);
    double flops = 0;
    for (guint i = 0; i < plan->steps->len; i++) {
        const Step *step = plan_step(plan, i);
        if (step->kind == STEP_GEMM)
            flops += 2 * (double)(step->from.length * step->from.blocks * plan->n);
    }
    Role role = impl_role(key->impl);
    assert_int_not_equal(role, ROLE_FOREIGN);
    assert_int_equal(role == ROLE_GEMM, !recipe.impl.schedule->transfers);
    assert_int_equal(role == ROLE_TRANSFER, flops == 0);
    assert_true(flops > 0 ? metric_flops(key) == flops : isnan(metric_flops(key)));
    int64_t bytes = MAX(plan_buffer_bytes(plan, BUFFER_A), plan_buffer_bytes(plan, BUFFER_RESULT));
    assert_true(flops > 0 ? isnan(metric_bytes(key)) : metric_bytes(key) == (double)bytes);
    assert_true(flops > 0 || metric_busbw_gbs(key, 1) > 0);
}

static void reported_flops_and_bytes_are_those_of_the_plan(void **state G_GNUC_UNUSED)
{
    const Target target = {"cpu", 4, .nodes = 1};
    for (const Primitive *const *primitive = primitives; *primitive; primitive++) {
        const char *name = (*primitive)->name;
        assert_non_null(primitive_collective(name));
        g_autoptr(GArray) choices = g_array_new(false, false, sizeof(ImplChoice));
        assert_true(catalog_expand_impl(name, "all", &target, choices, NULL));
        for (guint i = 0; i < choices->len; i++) {
            CaseKey key = small_case(*primitive, g_array_index(choices, ImplChoice, i).impl, 4);
            key = key_without(&key,
                              primitive_multiplies(name) ? PART_BYTES : PART_M | PART_N | PART_K);
            assert_true(catalog_check_case(&key, NULL));
            for (const Dtype *dtype = dtypes; dtype->name; dtype++) {
                key.dtype = dtype->name;
                assert_metrics(&key);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_plan_is_sound_up_to_16_ranks),
        cmocka_unit_test(every_plan_is_sound_on_many_ranks),
        cmocka_unit_test(reported_flops_and_bytes_are_those_of_the_plan),
        cmocka_unit_test(thin_parts_of_a_slice_are_multiplied_together),
        cmocka_unit_test(removing_a_wait_is_caught),
        cmocka_unit_test(a_send_that_does_not_wait_for_its_gemm_races),
        cmocka_unit_test(plans_grow_no_faster_than_the_ranks),
        cmocka_unit_test(a_missing_gemm_leaves_output_unwritten),
        cmocka_unit_test(rows_in_the_wrong_place_are_wrong),
        cmocka_unit_test(a_token_for_the_wrong_expert_is_wrong),
        cmocka_unit_test(a_send_to_the_wrong_rank_is_unmatched),
        cmocka_unit_test(a_missing_signal_deadlocks),
        cmocka_unit_test(a_late_signal_deadlocks_only_on_one_queue),
        cmocka_unit_test(chained_transfers_wait_for_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

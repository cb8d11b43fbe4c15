#include "store/workload/query.h"
#include "tests/unit/check.h"
#include "tests/unit/store/example.h"

static Filter *parse(const char *conditions, GError **error)
{
    g_auto(GStrv) assignments = g_strsplit(conditions, " ", -1);
    return filter_parse((const char *const *)assignments, error);
}

static void filters_select_cases(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *conditions;
        guint cases;
    } expected[] = {
        {"", 5},
        {"m=1K", 1},
        {"m=1024,2K m=3", 3},
        {"impl=serial", 3},
        {"impl=serial;order=AG_before m=4K", 1},
        {"impl=serial;order=AG_after", 0},
        {"impl=seri", 0},
        {"cluster=Zürich driver==new()", 5},
        {"label.driver=old", 0},
        {"run=before", 5},
        {"run=01234567", 5},
        {"NCCL_ALGO=Ring", 5},
        {"throttle=power", 1},
    };
    g_autoptr(Dataset) dataset = example_dataset();
    Run *run = dataset->runs->pdata[0];
    Fact fact = fact_new(FACT_OBSERVED, "throttle", "power");
    fact.run_case = run->cases->pdata[0];
    run_add_fact(run, &fact);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(Filter) filter = parse(expected[i].conditions, NULL);
        g_autoptr(GPtrArray) cases = filter_cases(filter, run);
        assert_int_equal(cases->len, expected[i].cases);
    }
}

static void an_observation_hides_a_request(G_GNUC_UNUSED void **state)
{
    g_autoptr(Dataset) dataset = example_dataset();
    Run *run = dataset->runs->pdata[0];
    Fact fact = fact_new(FACT_OBSERVED, "NCCL_ALGO", "Tree");
    run_add_fact(run, &fact);
    g_autoptr(GPtrArray) values = query_values(run, NULL, "NCCL_ALGO");
    assert_int_equal(values->len, 1);
    assert_string_equal(values->pdata[0], "Tree");
}

static void mistakes_list_what_exists(G_GNUC_UNUSED void **state)
{
    static const char *const mistakes[][2] = {
        {"drivr=1", "did you mean 'driver'?"},
        {"cluster=east", "Choose from: Zürich, default"},
        {"m=7", "Choose from: 3, 5, 1024, 2048, 4096"},
        {"m=big", "not a size"},
        {"cluster", "not KEY=VALUE"},
    };
    g_autoptr(Dataset) dataset = example_dataset();
    const Dataset *datasets[] = {dataset};
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        GError *error = NULL;
        g_autoptr(Filter) filter = parse(mistakes[i][0], &error);
        assert_false(filter && filter_check(filter, datasets, 1, &error));
        assert_error(&error, ERROR_INPUT, mistakes[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_select_cases),
        cmocka_unit_test(an_observation_hides_a_request),
        cmocka_unit_test(mistakes_list_what_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

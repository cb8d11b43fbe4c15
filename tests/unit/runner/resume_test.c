#include "runner/job/resume.h"
#include "tests/unit/check.h"

static void observe(GArray *facts, const char *host, const char *name, const char *text)
{
    Fact fact = fact_new(FACT_OBSERVED, name, text);
    fact.host = intern(host);
    g_array_append_val(facts, fact);
}

static GArray *survey(const char *host, const char *changed)
{
    static const char *const names[] = {"driver_version", "cuda_version",   "nccl_version",
                                        "blas_core",      "mpi_components", "kernel"};
    GArray *facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        observe(facts, host, names[i], g_strcmp0(names[i], changed) == 0 ? "2.0" : "1.0");
    return facts;
}

static bool resumes_with(const GArray *facts, GError **error)
{
    g_autoptr(Run) stored = run_new("id", "ddlb-run");
    g_autoptr(GArray) first = survey("node1", NULL);
    for (guint i = 0; i < first->len; i++)
        run_add_fact(stored, &g_array_index(first, Fact, i));
    g_autoptr(Run) now = run_new("now", "ddlb-run");
    for (guint i = 0; i < facts->len; i++)
        run_add_fact(now, &g_array_index(facts, Fact, i));
    return resume_check_stack(stored, now, error);
}

static void other_hosts_and_kernels_may_resume(void **state)
{
    (void)state;
    g_autoptr(GArray) facts = survey("node2", "kernel");
    assert_true(resumes_with(facts, NULL));
}

static void a_changed_version_is_named(void **state)
{
    (void)state;
    static const char *const names[] = {"driver_version", "cuda_version", "nccl_version",
                                        "blas_core", "mpi_components"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GArray) facts = survey("node1", names[i]);
        g_autofree char *expected = g_strconcat(names[i], " was 1.0 and is now 2.0", NULL);
        GError *error = NULL;
        assert_false(resumes_with(facts, &error));
        assert_error(&error, ERROR_INPUT, expected);
    }
}

static void one_host_that_differs_is_enough(void **state)
{
    (void)state;
    g_autoptr(GArray) facts = survey("node1", NULL);
    observe(facts, "node2", "driver_version", "2.0");
    GError *error = NULL;
    assert_false(resumes_with(facts, &error));
    assert_error(&error, ERROR_INPUT, "driver_version was 1.0 and is now 1.0 + 2.0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_hosts_and_kernels_may_resume),
        cmocka_unit_test(a_changed_version_is_named),
        cmocka_unit_test(one_host_that_differs_is_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

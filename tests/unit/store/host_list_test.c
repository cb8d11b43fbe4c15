#include "store/base/host_list.h"
#include "store/base/intern.h"
#include "store/base/text.h"
#include "tests/unit/check.h"

static void a_list_folds_as_slurm_writes_it(void **state G_GNUC_UNUSED)
{
    const char *const lists[] = {"n[05,07-08,10-11]", "login,n1", "a[9-11],b-[001-002]", "n7"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        assert_true(host_list_expand(lists[i], 100, names, NULL));
        g_autofree char *folded = host_list_fold(names);
        assert_string_equal(folded, lists[i]);
    }
}

static void any_names_survive_folding(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 300; trial++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (int i = 0; i < 20; i++) {
            g_autofree char *name =
                g_strdup_printf("%s%0*d", g_rand_boolean(random) ? "n" : "r2-n",
                                g_rand_int_range(random, 1, 4), g_rand_int_range(random, 0, 13));
            g_ptr_array_add(names, (gpointer)intern(name));
        }
        texts_sort_unique(names);
        g_autofree char *folded = host_list_fold(names);
        g_autoptr(GPtrArray) again = g_ptr_array_new();
        assert_true(host_list_expand(folded, 100, again, NULL));
        assert_int_equal(again->len, names->len);
        assert_memory_equal(again->pdata, names->pdata, names->len * sizeof(gpointer));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_list_folds_as_slurm_writes_it),
                                       cmocka_unit_test(any_names_survive_folding)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

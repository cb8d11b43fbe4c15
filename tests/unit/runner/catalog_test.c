#include "runner/measure/method.h"
#include "runner/sweep/catalog.h"
#include "tests/unit/check.h"

#include <stdlib.h>

static const Target cpu = {"cpu", 4, .nodes = 1};
static const Target one_node = {"cuda", 8, .nodes = 1};
static const Target two_nodes = {"cuda", 16, .nodes = 2};

static GArray *expand(const char *primitive, const char *spelling, const Target *target)
{
    GArray *choices = g_array_new(false, false, sizeof(ImplChoice));
    g_autoptr(GError) error = NULL;
    catalog_expand_impl(primitive, spelling, target, choices, &error);
    assert_no_error(error);
    return choices;
}

/* `expected` lists the distinct canonical names, with spaces between. */
static void assert_selects(const char *primitive, const char *spelling, const Target *target,
                           const char *expected)
{
    g_autoptr(GArray) choices = expand(primitive, spelling, target);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < choices->len; i++) {
        const char *impl = g_array_index(choices, ImplChoice, i).impl;
        if (g_hash_table_add(seen, (void *)impl))
            g_string_append_printf(names, "%s%s", names->len ? " " : "", impl);
        g_autoptr(GArray) again = expand(primitive, impl, target);
        assert_int_equal(again->len, 1);
        assert_ptr_equal(g_array_index(again, ImplChoice, 0).impl, impl);
    }
    assert_string_equal(names->str, expected);
}

#define P2P_DEFAULTS "offset_stream_indexing_by_rank=true;inter_stream_synchronization=false"

/* Stored results are matched by these names. A line here may be added, but never changed. */
static void canonical_names_are_frozen(void **state G_GNUC_UNUSED)
{
    static const char *const frozen[][3] = {
        {"tp_columnwise", "compute_only", "compute_only;size=sharded"},
        {"tp_columnwise", "compute_only;size=unsharded", "compute_only;size=unsharded"},
        {"tp_columnwise", "comm_only", "comm_only;backend=nccl;order=AG_before"},
        {"tp_columnwise", "serial", "serial;backend=nccl;order=AG_before"},
        {"tp_columnwise", "coll_pipeline", "coll_pipeline;backend=nccl;order=AG_before;s=8"},
        {"tp_columnwise", "p2p_pipeline",
         "p2p_pipeline;backend=nccl;order=AG_before;" P2P_DEFAULTS},
        {"tp_columnwise", "ring", "ring;backend=nccl"},
        {"tp_columnwise", "pytorch;order=AG_after;backend=ucc/tl/nccl",
         "serial;backend=ucc/tl/nccl;order=AG_after"},
        {"tp_columnwise", "jax", "serial;backend=nccl;order=AG_after"},
        {"tp_columnwise", "transformer_engine", "ring;backend=cuda"},
        {"tp_columnwise", "fuser", "serial;backend=nccl;order=AG_before"},
        {"tp_columnwise",
         "fuser;algorithm=coll_pipeline;s=2;backend=cuda;multicast_protocol=memcpy",
         "coll_pipeline;backend=cuda;order=AG_before;s=2;multicast_protocol=memcpy"},
        {"tp_columnwise", "fuser;algorithm=p2p_pipeline;inter_stream_synchronization",
         "p2p_pipeline;backend=nccl;order=AG_before;offset_stream_indexing_by_rank=true;"
         "inter_stream_synchronization=true"},
        {"tp_columnwise", "serial;register;max_ctas=8",
         "serial;backend=nccl;order=AG_before;max_ctas=8;register=true"},
        {"tp_rowwise", "compute_only", "compute_only"},
        {"tp_rowwise", "comm_only", "comm_only;backend=nccl"},
        {"tp_rowwise", "jax", "serial;backend=nccl"},
        {"tp_rowwise", "coll_pipeline", "coll_pipeline;backend=nccl;s=8"},
        {"tp_rowwise", "p2p_pipeline;offset_stream_indexing_by_rank=false",
         "p2p_pipeline;backend=nccl;offset_stream_indexing_by_rank=false"},
        {"tp_rowwise", "transformer_engine", "ring;backend=cuda"},
        {"tp_allreduce", "pytorch;backend=ucc", "serial;backend=ucc"},
        {"all_reduce", "comm_only", "comm_only;backend=nccl"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(frozen); i++)
        assert_selects(frozen[i][0], frozen[i][1], &one_node, frozen[i][2]);
    assert_selects("tp_rowwise", "transformer_engine", &two_nodes, "ring;backend=nccl");
}

static void methods_are_frozen(void **state G_GNUC_UNUSED)
{
    const char *all = "cuda_event;no_barrier;flush_cache;tuned;graph";
    assert_string_equal(method_format(&(Method){0}), "cpu_clock");
    assert_string_equal(method_format(&(Method){true, true, true, true, true}), all);
    const char *texts[] = {all, "cpu_clock;tuned", "cuda_event;graph", "cpu_clock;flush_cache"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        Method method = method_parse(texts[i]);
        assert_string_equal(method_format(&method), texts[i]);
    }
}

static void options_with_no_effect_collapse(void **state G_GNUC_UNUSED)
{
    assert_selects("tp_columnwise",
                   "fuser;algorithm=default;s=2,4;inter_stream_synchronization=0,1", &one_node,
                   "serial;backend=nccl;order=AG_before");
    assert_selects("tp_rowwise", "pytorch;order=AG_before,AG_after;size=unsharded", &one_node,
                   "serial;backend=nccl");
    assert_selects("tp_rowwise", "serial;backend=cuda;max_ctas=4;multicast_protocol=batch_memcpy",
                   &one_node, "serial;backend=cuda");
    assert_selects("tp_rowwise", "serial;multicast_protocol=memcpy;register=false", &one_node,
                   "serial;backend=nccl");
    assert_selects("tp_columnwise", "p2p_pipeline;backend=cuda;multicast_protocol=memcpy,multimem",
                   &one_node, "p2p_pipeline;backend=cuda;order=AG_before;" P2P_DEFAULTS);
}

static void the_cpu_runs_gpu_back_ends_over_mpi(void **state G_GNUC_UNUSED)
{
    assert_selects("tp_rowwise", "serial;backend=nccl,cuda,ucc/tl/nccl,ucc/tl/cuda;max_ctas=2",
                   &cpu, "serial;backend=mpi");
    assert_selects("tp_rowwise", "serial;backend=ucc,ucc/tl/ucp", &cpu,
                   "serial;backend=ucc serial;backend=ucc/tl/ucp");

    g_autoptr(GArray) choices = expand("tp_rowwise", "pytorch;backend=nccl,mpi", &cpu);
    assert_string_equal(g_array_index(choices, ImplChoice, 0).requested, "pytorch;backend=nccl");
    assert_true(g_array_index(choices, ImplChoice, 0).names_gpu_backend);
    assert_false(g_array_index(choices, ImplChoice, 1).names_gpu_backend);
    g_autoptr(GArray) unnamed = expand("tp_rowwise", "transformer_engine", &cpu);
    assert_string_equal(g_array_index(unnamed, ImplChoice, 0).impl, "ring;backend=mpi");
    assert_false(g_array_index(unnamed, ImplChoice, 0).names_gpu_backend);
}

static void spaces_and_letter_case_do_not_matter(void **state G_GNUC_UNUSED)
{
    assert_selects("tp_columnwise", " PyTorch ; Order = ag_after ;; register=True; ", &one_node,
                   "serial;backend=nccl;order=AG_after;register=true");
    assert_string_equal(catalog_dtype("BFloat16", NULL), "bfloat16");
}

static void all_is_every_schedule_and_its_references(void **state G_GNUC_UNUSED)
{
    assert_selects(
        "tp_columnwise", "all;backend=mpi;order=AG_before", &cpu,
        "compute_only;size=unsharded comm_only;backend=mpi;order=AG_before "
        "serial;backend=mpi;order=AG_before coll_pipeline;backend=mpi;order=AG_before;s=2 "
        "coll_pipeline;backend=mpi;order=AG_before;s=4 "
        "coll_pipeline;backend=mpi;order=AG_before;s=8 "
        "p2p_pipeline;backend=mpi;order=AG_before;" P2P_DEFAULTS " ring;backend=mpi");
    assert_selects("tp_columnwise", "all;backend=mpi;order=AG_after;s=3", &cpu,
                   "compute_only;size=sharded comm_only;backend=mpi;order=AG_after "
                   "serial;backend=mpi;order=AG_after coll_pipeline;backend=mpi;order=AG_after;s=3 "
                   "p2p_pipeline;backend=mpi;order=AG_after;" P2P_DEFAULTS);
    assert_selects("tp_allreduce", "all;backend=nccl;s=2", &one_node,
                   "compute_only comm_only;backend=nccl serial;backend=nccl "
                   "coll_pipeline;backend=nccl;s=2");
}

static bool all_includes(const Target *target, const char *impl)
{
    g_autoptr(GArray) choices = expand("broadcast", "all", target);
    for (guint i = 0; i < choices->len; i++)
        if (g_str_equal(g_array_index(choices, ImplChoice, i).impl, impl))
            return true;
    return false;
}

static void all_takes_the_back_ends_that_can_run(void **state G_GNUC_UNUSED)
{
    assert_true(all_includes(&cpu, "comm_only;backend=mpi"));
    assert_true(all_includes(&one_node, "comm_only;backend=cuda"));
    assert_true(all_includes(&two_nodes, "comm_only;backend=nccl"));
    assert_false(all_includes(&two_nodes, "comm_only;backend=cuda"));
#ifdef DDLB_HAVE_UCC
    assert_true(all_includes(&cpu, "comm_only;backend=ucc"));
#else
    assert_false(all_includes(&cpu, "comm_only;backend=ucc"));
#endif
}

static void bad_spellings_name_the_cause(void **state G_GNUC_UNUSED)
{
    static const char *const bad[][2] = {
        {"pytroch", "did you mean 'pytorch'"},
        {"serial;ordre=AG_after", "did you mean 'order'"},
        {"serial;order=AG_afer", "did you mean 'AG_after'"},
        {"serial;backend=ncl", "did you mean 'nccl'"},
        {"fuser;algorithm=col_pipeline", "did you mean 'coll_pipeline'"},
        {"p2p_pipeline;inter_stream_synchronization=flase", "did you mean 'false'"},
        {"coll_pipeline;s=0", "from 1 to"},
        {"coll_pipeline;s=2.5", "'2.5'"},
        {"coll_pipeline;s=99999999999999999999", "whole number"},
        {"coll_pipeline;s", "'s' needs a value"},
        {"coll_pipeline;s=", "'s' needs a value"},
        {"coll_pipeline;s=2;s=4", "given twice"},
        {"pytorch;algorithm=coll_pipeline", "only 'fuser'"},
        {"ring;order=AG_after", "only the order AG_before"},
        {"jax;order=AG_before", "only the order AG_after"},
        {"", "needs a name"},
    };
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(ImplChoice));
    GError *error = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        assert_false(catalog_expand_impl("tp_columnwise", bad[i][0], &one_node, choices, &error));
        assert_error(&error, ERROR_INPUT, bad[i][1]);
    }
    g_autoptr(GString) list = g_string_new("1");
    for (int i = 2; i < 1000; i++)
        g_string_append_printf(list, ",%d", i);
    g_autofree char *vast = g_strdup_printf("coll_pipeline;s=%s;max_ctas=%s", list->str, list->str);
    assert_false(catalog_expand_impl("tp_columnwise", vast, &one_node, choices, &error));
    assert_error(&error, ERROR_INPUT, "combinations");
    assert_null(catalog_primitive("tp_rowise", &error));
    assert_error(&error, ERROR_INPUT, "did you mean 'tp_rowwise'");
    assert_null(catalog_dtype("float61", &error));
    assert_error(&error, ERROR_INPUT, "float16");
}

static void cases_that_cannot_run_say_why(void **state G_GNUC_UNUSED)
{
    static const struct {
        CaseKey key;
        ErrorCode code;
        const char *reason;
    } cases[] = {
#define KEY(primitive, impl, dtype, ...) {primitive, impl, dtype, "cuda", .ranks = 4, __VA_ARGS__}
        {KEY("tp_columnwise", "ring;backend=nccl", "float16", .m = 6, 8, 8), ERROR_UNSUPPORTED,
         "m = 6 does not divide among 4 ranks"},
        {KEY("tp_rowwise", "compute_only", "float16", .m = 8, 8, 6), ERROR_UNSUPPORTED, "k = 6"},
        {KEY("tp_rowwise", "coll_pipeline;backend=nccl;s=4", "float16", .m = 8, 8, 8),
         ERROR_UNSUPPORTED, "s = 4 does not divide the 2 rows"},
        {KEY("tp_allreduce", "ring;backend=nccl", "float16", .m = 8, 8, 8), ERROR_UNSUPPORTED,
         "no schedule 'ring'"},
        {KEY("all_gather", "serial;backend=nccl", "float16", .bytes = 64), ERROR_UNSUPPORTED,
         "use comm_only"},
        {KEY("all_gather", "comm_only;backend=nccl", "float16", .bytes = 20), ERROR_UNSUPPORTED,
         "such as 16"},
        {KEY("all_reduce", "comm_only;backend=nccl", "float8_e4m3", .bytes = 8), ERROR_UNSUPPORTED,
         "summed"},
        {KEY("broadcast", "comm_only;backend=cuda", "float16", .nodes = 2, .bytes = 8),
         ERROR_UNSUPPORTED, "within one node"},
        {KEY("broadcast", "comm_only;backend=cuda;multicast_protocol=multimem", "float16",
             .bytes = 8),
         ERROR_UNSUPPORTED, "NVSwitch"},
        {KEY("tp_rowwise", "compute_only", "float16", .m = 1L << 40, 1L << 40, 4), ERROR_INPUT,
         "overflows"},
        {KEY("tp_rowwise", "compute_only", "float16", .m = 0, 4, 4), ERROR_INPUT, "positive"},
        {KEY("broadcast", "comm_only;backend=nccl", "float16", .bytes = INT64_MAX), ERROR_INPUT,
         "overflows"},
        {KEY("broadcast", "comm_only;backend=nccl;later=1", "float16", .bytes = 8), ERROR_INPUT,
         "in this version"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        assert_false(catalog_check_case(&cases[i].key, &error));
        assert_error(&error, cases[i].code, cases[i].reason);
    }
}

static void the_listing_names_everything(void **state G_GNUC_UNUSED)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    catalog_print(stream);
    fclose(stream);
    const char *words[] = {"send_recv", "float8_e4m3", "p2p_pipeline",       "transformer_engine",
                           "max_ctas",  "ucc/tl/ucp",  "AG_before (default)"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        assert_contains(text, words[i]);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(canonical_names_are_frozen),
        cmocka_unit_test(methods_are_frozen),
        cmocka_unit_test(options_with_no_effect_collapse),
        cmocka_unit_test(the_cpu_runs_gpu_back_ends_over_mpi),
        cmocka_unit_test(spaces_and_letter_case_do_not_matter),
        cmocka_unit_test(all_is_every_schedule_and_its_references),
        cmocka_unit_test(all_takes_the_back_ends_that_can_run),
        cmocka_unit_test(bad_spellings_name_the_cause),
        cmocka_unit_test(cases_that_cannot_run_say_why),
        cmocka_unit_test(the_listing_names_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

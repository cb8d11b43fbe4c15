#include "runner/measure/recipe.h"

#include "store/workload/params.h"

#include <inttypes.h>
#include <limits.h>

/* So that the bytes of all of a plan's buffers together fit an int64_t. */
#define MAX_ELEMENTS ((int64_t)1 << 56)

const Dtype dtypes[] = {
    {"float16", "the default", .input = ELEMENT_FLOAT16, .output = ELEMENT_FLOAT16},
    {"bfloat16", "", .input = ELEMENT_BFLOAT16, .output = ELEMENT_BFLOAT16},
    {"float32", "", .input = ELEMENT_FLOAT32, .output = ELEMENT_FLOAT32},
    {"float64", "", .input = ELEMENT_FLOAT64, .output = ELEMENT_FLOAT64},
    {"tf32", "float32, multiplied as TF32 on a GPU", .input = ELEMENT_FLOAT32,
     .output = ELEMENT_FLOAT32, .tf32 = true},
    {"float8_e4m3", "with bfloat16 products; its GEMM needs a GPU that has it",
     .input = ELEMENT_FLOAT8, .output = ELEMENT_BFLOAT16, .b_transposed = true},
    {0},
};

const Primitive *primitive_find(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Primitive *const *primitive = primitives; *primitive; primitive++)
        g_ptr_array_add(names, (void *)(*primitive)->name);
    g_ptr_array_add(names, NULL);
    int index = name_find("primitive", name, (const char *const *)names->pdata, error);
    return index < 0 ? NULL : primitives[index];
}

const Dtype *dtype_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(dtypes)];
    for (size_t i = 0; i < G_N_ELEMENTS(dtypes); i++)
        names[i] = dtypes[i].name;
    int index = name_find("type", name, names, error);
    return index < 0 ? NULL : &dtypes[index];
}

static bool check_sizes(const Primitive *primitive, const CaseKey *key, GError **error)
{
    if (key->ranks < 1 || key->ranks > INT_MAX / 2)
        return error_false(error, ERROR_INPUT, "%" PRId64 " is not a possible number of ranks",
                           key->ranks);
    if (!primitive_multiplies(primitive->name)) {
        if (key->bytes < 1)
            return error_false(error, ERROR_INPUT, "%s needs a positive size", primitive->name);
        return key->bytes <= MAX_ELEMENTS ||
               error_false(error, ERROR_INPUT, "a size of %" PRId64 " bytes overflows", key->bytes);
    }
    if (key->m < 1 || key->n < 1 || key->k < 1)
        return error_false(error, ERROR_INPUT, "%s needs positive m, n and k", primitive->name);
    if (key->m > MAX_ELEMENTS / key->n || key->m > MAX_ELEMENTS / key->k ||
        key->k > MAX_ELEMENTS / key->n)
        return error_false(error, ERROR_INPUT,
                           "the size of the matrices overflows with m = %" PRId64 ", n = %" PRId64
                           " and k = %" PRId64,
                           key->m, key->n, key->k);
    return true;
}

static bool check_impl(const Impl *impl, const CaseKey *key, GError **error)
{
    if (!schedule_suits(impl->schedule, impl->primitive))
        return error_false(error, ERROR_UNSUPPORTED, "%s has no schedule '%s'; use %s",
                           impl->primitive->name, impl->schedule->name,
                           primitive_multiplies(impl->primitive->name) ? "serial or coll_pipeline"
                                                                       : "comm_only");
    if (impl->options.of[OPTION_MULTICAST] != MULTICAST_DEFAULT)
        return error_false(error, ERROR_UNSUPPORTED,
                           "the multicast protocols memcpy and multimem, which need NVSwitch, "
                           "are not implemented; use multicast_protocol=default");
    if (impl->options.of[OPTION_SM_MARGIN] && g_strcmp0(key->device, "cpu") == 0)
        return error_false(error, ERROR_UNSUPPORTED, "sm_margin needs a GPU");
    const Backend *backend = &backends[impl->options.of[OPTION_BACKEND]];
    if (!impl_can_transfer(impl))
        return error_false(error, ERROR_UNSUPPORTED,
                           "the back end '%s' has no uneven all-to-all; use nccl or mpi",
                           backend->name);
    if (backend->one_node && key->nodes > 1)
        return error_false(error, ERROR_UNSUPPORTED,
                           "the back end '%s' works within one node, and this case spans %" PRId64,
                           backend->name, key->nodes);
    return true;
}

static bool gathers_first(const Impl *impl)
{
    if (option_has_effect(impl, OPTION_SIZE))
        return impl->options.of[OPTION_SIZE] == SIZE_UNSHARDED;
    return impl->options.of[OPTION_ORDER] == ORDER_BEFORE;
}

static const Dtype *with_layout(const Dtype *dtype, const CaseKey *key)
{
    static Dtype transposed[G_N_ELEMENTS(dtypes)];
    if (!dtype || g_strcmp0(param_value(key, "layout"), "tn") != 0)
        return dtype;
    Dtype *twin = &transposed[dtype - dtypes];
    *twin = *dtype;
    twin->b_transposed = true;
    return twin;
}

static bool divide(const CaseKey *key, int rank, bool gather_first, Work *work, GError **error)
{
    const Primitive *primitive = primitive_find(key->primitive, error);
    const Dtype *dtype = primitive ? dtype_find(key->dtype, error) : NULL;
    Problem problem = {
        .m = key->m,
        .n = key->n,
        .k = key->k,
        .bytes = key->bytes,
        .dtype = with_layout(dtype, key),
        .rank = rank,
        .ranks = (int)key->ranks,
        .gather_first = gather_first,
    };
    return dtype && check_sizes(primitive, key, error) &&
           (!primitive_has_experts(primitive->name) ||
            routing_rule_read(key, &problem.routing, error)) &&
           primitive->divide(primitive, &problem, work, error);
}

bool recipe_read_work(const CaseKey *key, int rank, Work *work, GError **error)
{
    if (primitive_has_experts(key->primitive))
        return error_false(error, ERROR_UNSUPPORTED, "only native schedules have %s",
                           key->primitive);
    return divide(key, rank, true, work, error);
}

bool recipe_read(const CaseKey *key, int rank, Recipe *recipe, GError **error)
{
    const Primitive *primitive = primitive_find(key->primitive, error);
    Impl *impl = &recipe->impl;
    if (primitive && impl_is_only_in_ddlb(key->impl))
        return error_false(error, ERROR_UNSUPPORTED,
                           "there is no native schedule for '%s'; --frameworks runs DDLB's own",
                           impl_name(key->impl));
    if (!primitive || !dtype_find(key->dtype, error) || !check_sizes(primitive, key, error) ||
        !impl_parse(primitive, key->impl, impl, error) || !check_impl(impl, key, error) ||
        !divide(key, rank, gathers_first(impl), &recipe->work, error))
        return false;

    const Schedule *schedule = impl->schedule;
    if (!schedule->transfers)
        recipe->work = work_gemm_alone(&recipe->work);
    if (!schedule->multiplies)
        recipe->work = work_transfer_alone(&recipe->work);
    return !schedule->check || schedule->check(&recipe->work, &impl->options, error);
}

Plan *recipe_plan(const Recipe *recipe)
{
    Plan *plan = work_begin_plan(&recipe->work);
    recipe->impl.schedule->build(plan, &recipe->work, &recipe->impl.options);
    return plan;
}

const Backend *recipe_backend(const Recipe *recipe)
{
    const Impl *impl = &recipe->impl;
    return impl->schedule->transfers ? &backends[impl->options.of[OPTION_BACKEND]] : NULL;
}

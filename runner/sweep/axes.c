#include "runner/sweep/axes.h"

#include "runner/measure/method.h"
#include "runner/sweep/groups.h"
#include "runner/sweep/python_spelling.h"
#include "runner/sweep/size_list.h"
#include "runner/sweep/variants.h"
#include "store/base/text.h"
#include "store/workload/impl_name.h"
#include "store/workload/primitives.h"

#include <string.h>

enum { AXIS_M, AXIS_N, AXIS_K, AXIS_BYTES, AXIS_COUNT };

static const char *const size_options[AXIS_COUNT] = {"m", "n", "k", "bytes"};

typedef struct {
    const Request *request;
    const Target *target;
    Notes *notes;
    Axes *axes;
    const char *params;
} Reading;

static void family_free(gpointer data)
{
    Family *family = data;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        g_array_unref(family->sizes[axis]);
    g_array_unref(family->impls);
    g_clear_pointer(&family->params, g_ptr_array_unref);
    g_free(family);
}

static Family *add_family(const Reading *reading, const char *primitive)
{
    Family *family = g_new0(Family, 1);
    family->primitive = primitive;
    family->target = *reading->target;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        family->sizes[axis] = g_array_new(FALSE, FALSE, sizeof(int64_t));
    family->impls = g_array_new(FALSE, FALSE, sizeof(ImplChoice));
    g_ptr_array_add(reading->axes->families, family);
    return family;
}

static void add_size(Family *family, int axis, int64_t size)
{
    g_array_append_val(family->sizes[axis], size);
}

typedef const char *(*NameLookup)(const char *name, GError **error);

/* Appends each canonical name once. */
static bool read_names(const Setting *setting, NameLookup lookup, GPtrArray *names, GError **error)
{
    for (guint i = 0; i < setting->values->len; i++) {
        g_auto(GStrv) items = list_split(setting_value(setting, i));
        for (char **item = items; *item; item++) {
            const char *name = lookup(*item, error);
            if (!name)
                return error_blame(error, setting);
            if (!g_ptr_array_find(names, name, NULL))
                g_ptr_array_add(names, (gpointer)name);
        }
    }
    return names->len > 0 || error_false(error, ERROR_INPUT, "%s is empty", setting->origin);
}

static bool check_adapter_is_given(const Request *request, const char *spelling, GError **error)
{
    const char *name = impl_name(spelling);
    if (!g_str_has_prefix(name, IMPL_PYTHON_PREFIX) || framework_find(name))
        return true;
    const Setting *files = request_find(request, "adapter");
    for (guint i = 0; files && i < files->values->len; i++)
        if (adapter_impl(setting_value(files, i)) == name)
            return true;
    return error_false(error, ERROR_INPUT, "'%s' is not py/torch or py/jax; add --adapter %s.py",
                       name, name + strlen(IMPL_PYTHON_PREFIX));
}

static bool expand_impl(const Reading *reading, Family *family, const char *spelling,
                        GError **error)
{
    if (request_flag(reading->request, "frameworks"))
        spelling = python_prefer_ddlb(spelling);
    return check_adapter_is_given(reading->request, spelling, error) &&
           catalog_expand_impl(family->primitive, spelling, reading->target, family->impls, error);
}

static bool read_impls(const Reading *reading, Family *family, GError **error)
{
    const Setting *impls = request_find(reading->request, "impl");
    const Setting *setting = impls ? impls : request_find(reading->request, "adapter");
    if (!setting) {
        const char *spelling = reading->request->default_impl;
        if (!spelling || !primitive_multiplies(family->primitive))
            spelling = primitive_multiplies(family->primitive) ? IMPL_SERIAL : IMPL_TRANSFER;
        return expand_impl(reading, family, spelling, error);
    }
    for (guint i = 0; i < setting->values->len; i++) {
        const char *text = setting_value(setting, i);
        if (family->impls->len > MAX_LIST_LENGTH)
            return error_false(error, ERROR_INPUT, "%s: more than %d combinations of options",
                               setting->origin, MAX_LIST_LENGTH);
        if (!expand_impl(reading, family, impls ? text : adapter_impl(text), error))
            return error_blame(error, setting);
    }
    return true;
}

static bool read_family(const Reading *reading, const char *primitive, GError **error)
{
    Family *family = add_family(reading, primitive);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (!size_list_read(request_or_usual(reading->request, size_options[axis]),
                            family->sizes[axis], error))
            return false;
        if (primitive_multiplies(primitive) == (axis == AXIS_BYTES)) {
            g_array_set_size(family->sizes[axis], 0);
            add_size(family, axis, NO_VALUE);
        }
    }
    CaseKey like = {primitive, .params = reading->params};
    family->params = variants_read(reading->request, &like, false, error);
    return family->params && read_impls(reading, family, error);
}

static const Setting *find_shape(const Request *request)
{
    for (int axis = 0; axis < AXIS_BYTES; axis++)
        if (request_find(request, size_options[axis]))
            return request_find(request, size_options[axis]);
    return NULL;
}

/* A size of the wrong kind must not leave the default to be measured in its place. */
static bool check_sizes_apply(const Reading *reading, const GPtrArray *primitives, GError **error)
{
    guint collectives = 0;
    for (guint i = 0; i < primitives->len; i++)
        collectives += !primitive_multiplies(primitives->pdata[i]);
    if (collectives != 0 && collectives != primitives->len)
        return true;
    const Setting *bytes = request_find(reading->request, "bytes");
    const Setting *shape = find_shape(reading->request);
    const Setting *unused = collectives ? shape : bytes;
    if (!unused)
        return true;
    g_autofree char *problem = g_strdup_printf("%s does not apply to %s, which is sized by %s",
                                               unused->origin, (const char *)primitives->pdata[0],
                                               collectives ? "--bytes" : "-m, -n and -k");
    if (!bytes || !shape)
        return error_false(error, ERROR_INPUT, "%s", problem);
    notes_add(reading->notes, "warning: %s", problem);
    return true;
}

static bool read_primitives(const Reading *reading, GError **error)
{
    const Setting *tokens = request_find(reading->request, "tokens");
    if (tokens)
        return error_false(error, ERROR_INPUT, "%s needs --model", tokens->origin);
    const Setting *setting = request_find(reading->request, "primitive");
    if (!setting && reading->request->id)
        return error_false(error, ERROR_INPUT, "the test '%s' has no 'primitive' in its cmd_args",
                           reading->request->id);
    if (!setting)
        return error_false(error, ERROR_INPUT,
                           "nothing to measure; give --primitive, --model or a configuration, or "
                           "see --help");

    g_autoptr(GPtrArray) primitives = g_ptr_array_new();
    if (!read_names(setting, catalog_primitive, primitives, error) ||
        !check_sizes_apply(reading, primitives, error))
        return false;
    const Setting *unused = variants_for_experts(reading->request);
    for (guint i = 0; i < primitives->len; i++) {
        unused = primitive_has_experts(primitives->pdata[i]) ? NULL : unused;
        if (!read_family(reading, primitives->pdata[i], error))
            return false;
    }
    return !unused ||
           error_false(error, ERROR_INPUT, "%s is for ep_dispatch and ep_combine", unused->origin);
}

/* A layer's weights are sharded, so its input is gathered before the GEMM. */
static bool keep_gather_first(const Reading *reading, Family *family, GError **error)
{
    guint kept = 0;
    ImplChoice *choices = (ImplChoice *)family->impls->data;
    for (guint i = 0; i < family->impls->len; i++) {
        g_autofree char *size = impl_option(choices[i].requested, "size");
        if (impl_role(choices[i].impl) == ROLE_GEMM && !size)
            choices[i].impl = case_gemm_impl(&(CaseKey){.primitive = family->primitive});
        if (impl_rows(choices[i].impl) == ROWS_ALL)
            choices[kept++] = choices[i];
    }
    if (kept == 0)
        return error_false(error, ERROR_INPUT,
                           "--model uses order=AG_before only, since a layer's weights are "
                           "sharded, and '%s' does not",
                           choices[0].requested);
    if (kept < family->impls->len)
        notes_add(reading->notes, "a layer's weights are sharded, so AG_after is left out");
    g_array_set_size(family->impls, kept);
    return true;
}

static bool read_model_gemm(const Reading *reading, LayerGemm gemm, const CaseKey *shape,
                            const Setting *tokens, GError **error)
{
    Family *family = add_family(reading, shape->primitive);
    family->model_gemm = layer_gemm_names[gemm];
    add_size(family, AXIS_N, shape->n);
    add_size(family, AXIS_K, shape->k);
    add_size(family, AXIS_BYTES, NO_VALUE);
    family->params = variants_read(reading->request, shape, true, error);
    return family->params && size_list_read(tokens, family->sizes[AXIS_M], error) &&
           read_impls(reading, family, error) && keep_gather_first(reading, family, error);
}

static bool read_model(const Reading *reading, const Setting *setting, GError **error)
{
    const Setting *tokens = request_find(reading->request, "tokens");
    if (!tokens)
        return error_false(error, ERROR_INPUT, "%s needs --tokens, such as --tokens 512,8K",
                           setting->origin);
    static const char *const replaced[] = {"primitive", "m", "n", "k", "bytes", "experts", "top-k"};
    for (size_t i = 0; i < G_N_ELEMENTS(replaced); i++)
        if (request_find(reading->request, replaced[i]))
            notes_add(reading->notes, "warning: %s is ignored, since the model sets the shapes",
                      request_find(reading->request, replaced[i])->origin);

    Transformer model;
    CaseKey gemms[LAYER_GEMM_COUNT] = {0};
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++)
        gemms[gemm].params = reading->params;
    if (!transformer_find(setting_value(setting, 0), &model, reading->notes, error) ||
        !transformer_gemms(&model, reading->target->ranks, gemms, reading->axes->omissions,
                           reading->notes, error))
        return error_blame(error, setting);
    const Setting *routing = request_find(reading->request, "routing");
    if (routing && !model.experts)
        return error_false(error, ERROR_INPUT, "%s is for a model that has experts",
                           routing->origin);
    if (routing && (routing->values->len > 1 || strchr(setting_value(routing, 0), ',')))
        return error_false(error, ERROR_INPUT,
                           "%s takes one kind with a model; --append the others", routing->origin);
    reading->axes->model = intern(model.name);
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++)
        if (gemms[gemm].primitive && !read_model_gemm(reading, gemm, &gemms[gemm], tokens, error))
            return false;
    return true;
}

static bool read_method(const Reading *reading, GError **error)
{
    static const char *const timers[] = {"cpu_clock", "cuda_event", NULL};
    const Request *request = reading->request;
    const Setting *setting = request_or_usual(request, "time-measurement-backend");
    g_autofree char *timer = g_ascii_strdown(setting_value(setting, 0), -1);
    if (!g_strv_contains(timers, timer)) {
        text_set_unknown(error, "timer", timer, timers);
        return error_blame(error, setting);
    }
    Method method = {
        .cuda_event = strcmp(timer, "cuda_event") == 0,
        .no_barrier = request_flag(request, "no-barrier"),
        .flush_cache = request_flag(request, "flush-cache"),
        .tuned = request_flag(request, "tune"),
        .graph = request_flag(request, "graph"),
    };
    bool on_cuda = strcmp(reading->target->device, "cuda") == 0;
    if (method.cuda_event && !on_cuda) {
        error_set(error, ERROR_INPUT,
                  "cuda_event needs a GPU, and this job runs on the CPU; use "
                  "--time-measurement-backend cpu_clock");
        return error_blame(error, setting);
    }
    if (method.no_barrier && on_cuda && !method.cuda_event) {
        method.cuda_event = true;
        notes_add(reading->notes, "without the barrier, iterations are timed with cuda_event");
    }
    reading->axes->method = method_format(&method);
    return true;
}

static bool read_effort(const Reading *reading, GError **error)
{
    const Request *request = reading->request;
    Effort *effort = &reading->axes->effort;
    *effort = (Effort){(int64_t)request_number(request, "num-iterations"),
                       (int64_t)request_number(request, "num-warmups"),
                       !request_flag(request, "no-validate")};
    int64_t most = MIN(MAX_ITERATIONS, MAX_SAMPLES_PER_MEASUREMENT / reading->target->ranks);
    return request_at_most(request, "num-iterations", most, &effort->iterations, error);
}

static bool read_families(Reading reading, GError **error)
{
    const Setting *model = request_find(reading.request, "model");
    g_autoptr(GArray) divisions = divisions_read(reading.request, reading.target, error);
    for (guint i = 0; divisions && i < divisions->len; i++) {
        reading.target = &g_array_index(divisions, Division, i).target;
        reading.params = g_array_index(divisions, Division, i).params;
        if (!(model ? read_model(&reading, model, error) : read_primitives(&reading, error)))
            return false;
    }
    return divisions != NULL;
}

Axes *axes_read(const Request *request, const Target *target, Notes *notes, GError **error)
{
    g_autoptr(Axes) axes = g_new0(Axes, 1);
    axes->request = request;
    axes->families = g_ptr_array_new_with_free_func(family_free);
    axes->dtypes = g_ptr_array_new();
    axes->omissions = g_ptr_array_new();
    const Reading reading = {request, target, notes, .axes = axes};

    bool ok = read_families(reading, error) &&
              read_names(request_or_usual(request, "dtype"), catalog_dtype, axes->dtypes, error) &&
              read_method(&reading, error) && read_effort(&reading, error);
    return ok ? g_steal_pointer(&axes) : NULL;
}

void axes_free(Axes *axes)
{
    g_ptr_array_unref(axes->families);
    g_ptr_array_unref(axes->dtypes);
    g_ptr_array_unref(axes->omissions);
    g_free(axes);
}

double family_shapes(const Family *family)
{
    double shapes = family->params->len;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        shapes *= family->sizes[axis]->len;
    return shapes;
}

double axes_combinations(const Axes *axes)
{
    double combinations = 0;
    for (guint i = 0; i < axes->families->len; i++) {
        const Family *family = axes->families->pdata[i];
        combinations += family_shapes(family) * family->impls->len * axes->dtypes->len;
    }
    return combinations;
}

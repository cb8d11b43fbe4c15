#include "runner/sweep/python_spelling.h"

#include "runner/measure/impl.h"
#include "store/base/text.h"
#include "store/workload/impl_name.h"

#define MAX_FIELDS 64

const Framework frameworks[] = {
    {IMPL_PYTHON_PREFIX "torch", "PyTorch",
     .apis = NAMES("c10d", "dtensor", "compiled", "async_tp")},
    {IMPL_PYTHON_PREFIX "jax", "JAX", .apis = NAMES("shard_map", "auto")},
    {0},
};

/* Each class's DEFAULT_OPTIONS in DDLB 0b92726, in the order and spelling of its CSV. */
static const struct {
    const char *name;
    const char *defaults;
} ddlb_classes[] = {
    {"pytorch", "backend=nccl;order=AG_before"},
    {"fuser",
     "backend=nccl;order=AG_before;algorithm=default;s=8;offset_stream_indexing_by_rank=True;"
     "multicast_protocol=default;inter_stream_synchronization=False"},
    {"transformer_engine", ""},
    {"jax", ""},
    {IMPL_GEMM, "size=sharded"},
};

const Framework *framework_find(const char *impl)
{
    for (const Framework *framework = frameworks; framework->name; framework++)
        if (impl_is(impl, framework->name))
            return framework;
    return NULL;
}

const char *adapter_impl(const char *path)
{
    g_autofree char *file = g_path_get_basename(path);
    int length = (int)strlen(file) - (g_str_has_suffix(file, ".py") ? (int)strlen(".py") : 0);
    g_autofree char *name = g_strdup_printf(IMPL_PYTHON_PREFIX "%.*s", length, file);
    return intern(name);
}

static const char *ddlb_defaults(const char *spelling)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ddlb_classes); i++)
        if (impl_is(spelling, ddlb_classes[i].name))
            return ddlb_classes[i].defaults;
    return NULL;
}

const char *python_prefer_ddlb(const char *spelling)
{
    bool is_ddlb = ddlb_defaults(spelling) || impl_is_only_in_ddlb(spelling);
    g_autofree char *whole = g_strconcat(is_ddlb ? IMPL_DDLB_PREFIX : "", spelling, NULL);
    return intern(whole);
}

static bool is_option_of_ddlb(const char *field)
{
    g_autofree char *key = g_strndup(field, strcspn(field, "=") + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(ddlb_classes); i++) {
        g_auto(GStrv) defaults = impl_fields(ddlb_classes[i].defaults);
        for (char **option = defaults; *option; option++)
            if (g_str_has_prefix(*option, key))
                return true;
    }
    return false;
}

static bool append_ddlb_option(GString *name, const char *written, char *usual, GError **error)
{
    char *usual_value = strchr(usual, '=');
    *usual_value++ = '\0';
    g_autofree char *given = impl_option(written, usual);
    const char *value = given ? given : usual_value;
    int truth = 0;
    if (g_strv_contains(NAMES("False", "True"), usual_value)) {
        if (!option_parse(OPTION_CHAINED, value, &truth, error))
            return false;
        value = truth ? "True" : "False";
    }
    if (!g_str_equal(usual, "size") || !g_str_equal(value, usual_value)) /* its CSV has no size */
        g_string_append_printf(name, ";%s=%s", usual, value);
    return true;
}

/* Like DDLB, it drops the options of its other classes. Any others may be a later DDLB's. */
static const char *name_as_ddlb(const char *primitive, const char *written, GError **error)
{
    const char *listed = ddlb_defaults(written + strlen(IMPL_DDLB_PREFIX));
    if (!listed)
        return intern(written);
    g_autoptr(GString) name = g_string_new(impl_name(written));
    g_auto(GStrv) defaults = impl_fields(listed);
    for (char **usual = defaults; *usual; usual++)
        if ((primitive_has_orders(primitive) || !g_str_has_prefix(*usual, "order=")) &&
            !append_ddlb_option(name, written, *usual, error))
            return NULL;
    g_auto(GStrv) fields = impl_fields(written);
    for (char **field = fields + 1; *field; field++)
        if (!is_option_of_ddlb(*field))
            g_string_append_printf(name, ";%s", *field);
    return intern(name->str);
}

static const char *name_as_framework(const Framework *framework, const char *written,
                                     GError **error)
{
    g_auto(GStrv) fields = impl_fields(written);
    g_autofree char *api = impl_option(written, "api");
    if (g_strv_length(fields) > (api ? 2 : 1)) {
        error_set(error, ERROR_INPUT, "%s has only the option 'api'", framework->name);
        return NULL;
    }
    int index = api ? name_find("api", api, framework->apis, error) : 0;
    g_autofree char *name =
        index < 0 ? NULL : g_strconcat(framework->name, ";api=", framework->apis[index], NULL);
    return intern(name);
}

static bool add_choice(const char *primitive, const char *written, GArray *choices, GError **error)
{
    const Framework *framework = framework_find(written);
    const char *name = framework ? name_as_framework(framework, written, error)
                       : g_str_has_prefix(written, IMPL_DDLB_PREFIX)
                           ? name_as_ddlb(primitive, written, error)
                           : intern(written);
    if (!name)
        return false;
    g_array_append_vals(choices, &(ImplChoice){name, .requested = name}, 1);
    return choices->len <= MAX_IMPL_COMBINATIONS ||
           error_false(error, ERROR_INPUT, "'%s' multiplies out to more than %d combinations",
                       impl_name(written), MAX_IMPL_COMBINATIONS);
}

static bool expand(const char *primitive, const char *head, char **options, GArray *choices,
                   GError **error)
{
    while (*options && !*g_strstrip(*options))
        options++;
    if (!*options)
        return add_choice(primitive, head, choices, error);
    g_auto(GStrv) sides = g_strsplit(*options, "=", 2);
    g_auto(GStrv) values = g_strsplit(sides[1] ? sides[1] : "true", ",", -1);
    g_autofree char *earlier = impl_option(head, g_strstrip(sides[0]));
    if (!values[0] || earlier)
        return error_false(error, ERROR_INPUT, "'%s' needs one list of values, as in %s=a,b",
                           sides[0], sides[0]);
    for (char **value = values; *value; value++) {
        g_autofree char *longer = g_strconcat(head, ";", sides[0], "=", g_strstrip(*value), NULL);
        if (!expand(primitive, longer, options + 1, choices, error))
            return false;
    }
    return true;
}

bool python_expand_impl(const char *primitive, const char *spelling, GArray *choices,
                        GError **error)
{
    g_auto(GStrv) fields = impl_fields(spelling);
    if (g_strv_length(fields) > MAX_FIELDS || !g_utf8_validate(spelling, -1, NULL))
        return error_false(error, ERROR_INPUT, "give at most %d options, in UTF-8", MAX_FIELDS - 1);
    return expand(primitive, g_strstrip(fields[0]), fields + 1, choices, error);
}

#include "store/workload/impl_name.h"

#include "store/workload/primitives.h"

static const struct {
    const char *name;
    Role role;
} roles[] = {
    {IMPL_GEMM, ROLE_GEMM},
    {IMPL_TRANSFER, ROLE_TRANSFER},
    {IMPL_SERIAL, ROLE_SERIAL},
    {"coll_pipeline", ROLE_OVERLAPPED},
    {"p2p_pipeline", ROLE_OVERLAPPED},
    {"ring", ROLE_OVERLAPPED},
    {IMPL_DDLB_PREFIX IMPL_GEMM, ROLE_GEMM},
};

static bool field_is(const char *field, const char *text)
{
    size_t length = strlen(text);
    return strncmp(field, text, length) == 0 && (field[length] == ';' || !field[length]);
}

static const char *next_field(const char *field)
{
    const char *separator = field ? strchr(field, ';') : NULL;
    return separator ? separator + 1 : NULL;
}

bool impl_is(const char *impl, const char *name)
{
    return impl && field_is(impl, name);
}

bool impl_has_option(const char *impl, const char *option)
{
    for (const char *field = next_field(impl); field; field = next_field(field))
        if (field_is(field, option))
            return true;
    return false;
}

char *impl_option(const char *impl, const char *key)
{
    size_t length = strlen(key);
    for (const char *field = next_field(impl); field; field = next_field(field))
        if (strncmp(field, key, length) == 0 && field[length] == '=')
            return g_strndup(field + length + 1, strcspn(field + length + 1, ";"));
    return NULL;
}

bool impl_includes(const char *impl, const char *wanted)
{
    g_auto(GStrv) fields = g_strsplit(wanted, ";", -1);
    bool included = fields[0] && impl_is(impl, fields[0]);
    for (size_t i = 1; included && fields[i]; i++)
        included = impl_has_option(impl, fields[i]);
    return included;
}

GStrv impl_fields(const char *impl)
{
    return g_strsplit(impl ? impl : "", ";", -1);
}

const char *impl_name(const char *impl)
{
    g_autofree char *name = impl ? g_strndup(impl, strcspn(impl, ";")) : NULL;
    return intern(name);
}

Role impl_role(const char *impl)
{
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (impl_is(impl, roles[i].name))
            return roles[i].role;
    return impl_is_python(impl) ? ROLE_FRAMEWORK : ROLE_FOREIGN;
}

bool impl_is_python(const char *impl)
{
    return impl &&
           (g_str_has_prefix(impl, IMPL_DDLB_PREFIX) || g_str_has_prefix(impl, IMPL_PYTHON_PREFIX));
}

GemmRows impl_rows(const char *impl)
{
    if (impl_role(impl) == ROLE_FOREIGN)
        return ROWS_ALL;
    if (impl_has_option(impl, "order=AG_after") || impl_has_option(impl, "size=sharded") ||
        impl_is(impl, IMPL_DDLB_PREFIX "jax"))
        return ROWS_OWN;
    /* DDLB's CSV does not say whether its compute_only was sharded. */
    return impl_is(impl, IMPL_DDLB_PREFIX IMPL_GEMM) && !impl_has_option(impl, "size=unsharded")
               ? ROWS_UNKNOWN
               : ROWS_ALL;
}

const char *case_order(const CaseKey *key)
{
    if (!primitive_has_orders(key->primitive))
        return NULL;
    return intern(impl_rows(key->impl) == ROWS_OWN ? "AG_after" : "AG_before");
}

const char *case_gemm_impl(const CaseKey *key)
{
    return intern(!primitive_has_orders(key->primitive) ? IMPL_GEMM
                  : impl_rows(key->impl) == ROWS_OWN    ? IMPL_GEMM ";size=sharded"
                                                        : IMPL_GEMM ";size=unsharded");
}

const char *impl_backend(const char *impl)
{
    g_autofree char *backend =
        impl_role(impl) == ROLE_FOREIGN ? NULL : impl_option(impl, "backend");
    return intern(backend);
}

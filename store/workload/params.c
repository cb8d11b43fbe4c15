#include "store/workload/params.h"

#include "store/base/intern.h"
#include "store/workload/impl_name.h"
#include "store/workload/primitives.h"

#include <inttypes.h>

/* In the order in which they are written. */
static const struct {
    const char *name;
    const char *usual;
    GemmShare least; /* it applies to primitives from this kind on */
} known[] = {
    {"layout", "nn", GEMM_DIVIDED},   {"groups", "1", GEMM_NONE},
    {"stride", "1", GEMM_NONE},       {"experts", NULL, GEMM_DISPATCHED},
    {"top_k", NULL, GEMM_DISPATCHED}, {"routing", "uniform", GEMM_DISPATCHED},
};

static int index_of(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_equal(known[i].name, name))
            return (int)i;
    return -1;
}

bool param_is_known(const char *name)
{
    return index_of(name) >= 0;
}

static const char *written_value(const CaseKey *key, const char *name)
{
    g_autofree char *fields = key->params ? g_strconcat(";", key->params, NULL) : NULL;
    g_autofree char *value = impl_option(fields, name);
    return intern(value);
}

const char *param_value(const CaseKey *key, const char *name)
{
    const char *value = written_value(key, name);
    int index = index_of(name);
    bool has_default = index >= 0 && primitive_gemm(key->primitive) >= known[index].least;
    return value || !has_default ? value : intern(known[index].usual);
}

int64_t param_number(const CaseKey *key, const char *name)
{
    const char *value = param_value(key, name);
    gint64 number = NO_VALUE;
    return value && g_ascii_string_to_signed(value, 10, 0, G_MAXINT, &number, NULL) ? number
                                                                                    : NO_VALUE;
}

static void append_param(GString *text, const char *name, const char *value)
{
    if (value && (index_of(name) < 0 || g_strcmp0(value, known[index_of(name)].usual) != 0))
        g_string_append_printf(text, "%s%s=%s", text->len ? ";" : "", name, value);
}

/* An imported case may have parameters of its own, which stay last. */
void param_set(CaseKey *key, const char *name, const char *value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        append_param(text, known[i].name,
                     g_str_equal(known[i].name, name) ? value : written_value(key, known[i].name));
    g_auto(GStrv) fields = impl_fields(key->params);
    for (char **field = fields; *field; field++) {
        g_autofree char *own = g_strndup(*field, strcspn(*field, "="));
        if (index_of(own) < 0 && !g_str_equal(own, name))
            g_string_append_printf(text, "%s%s", text->len ? ";" : "", *field);
    }
    key->params = text->len ? intern(text->str) : NULL;
}

void param_set_number(CaseKey *key, const char *name, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, value);
    param_set(key, name, text);
}

Grouping case_grouping(const CaseKey *key)
{
    return (Grouping){(int)CLAMP(key->ranks, 1, G_MAXINT),
                      key->params ? (int)MAX(param_number(key, "stride"), 1) : 1};
}

const char *place_format(const Endpoint *ends, size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(text, "%s%s", i ? ">" : "", ends[i].host);
        if (ends[i].device != WHOLE_HOST)
            g_string_append_printf(text, ":%d", ends[i].device);
    }
    return intern(text->str);
}

size_t place_parse(const char *place, Endpoint ends[2])
{
    g_auto(GStrv) parts = g_strsplit(place, ">", 2);
    size_t count = 0;
    for (; count < 2 && parts[count]; count++) {
        char *colon = strrchr(parts[count], ':');
        gint64 device = WHOLE_HOST;
        if (colon && g_ascii_string_to_signed(colon + 1, 10, 0, G_MAXINT16, &device, NULL))
            *colon = '\0';
        ends[count] = (Endpoint){intern(g_strstrip(parts[count])), (int)device};
    }
    return count;
}

#include "runner/sweep/variants.h"

#include "runner/plan/names.h"
#include "runner/sweep/size_list.h"
#include "store/base/text.h"
#include "store/workload/params.h"
#include "store/workload/primitives.h"
#include "store/workload/routing.h"

#include <inttypes.h>

#define MAX_VARIANTS 10000

typedef struct {
    const char *option;
    const char *param;
    const char *usual;        /* where the option has no default of its own */
    const char *const *names; /* NULL for a number */
} Variable;

static bool read_values(const Setting *setting, const Variable *variable, GPtrArray *values,
                        GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!variable->names && !size_list_read(setting, numbers, error))
        return false;
    for (guint i = 0; i < numbers->len; i++) {
        if (g_array_index(numbers, int64_t, i) > MAX_EXPERTS)
            return error_false(error, ERROR_INPUT, "%s: the limit is %d", setting->origin,
                               MAX_EXPERTS);
        g_autofree char *text = g_strdup_printf("%" PRId64, g_array_index(numbers, int64_t, i));
        g_ptr_array_add(values, (gpointer)intern(text));
    }
    for (guint i = 0; variable->names && i < setting->values->len; i++) {
        g_auto(GStrv) items = list_split(setting_value(setting, i));
        for (char **item = items; *item; item++) {
            int index = name_find(variable->param, *item, variable->names, error);
            if (index < 0)
                return error_blame(error, setting);
            g_ptr_array_add(values, (gpointer)intern(variable->names[index]));
        }
    }
    texts_sort_unique(values);
    return values->len || error_false(error, ERROR_INPUT, "%s is empty", setting->origin);
}

static bool multiply_out(const Request *request, const Variable *variable, GPtrArray *all,
                         GError **error)
{
    const Setting *setting = request_or_usual(request, variable->option);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    if (!setting)
        g_ptr_array_add(values, (gpointer)variable->usual);
    else if (!read_values(setting, variable, values, error))
        return false;
    guint count = all->len;
    if ((size_t)count * values->len > MAX_VARIANTS)
        return error_false(error, ERROR_INPUT, "--%s makes more than %d combinations",
                           variable->option, MAX_VARIANTS);
    for (guint i = 0; i < count * values->len; i++) {
        CaseKey key = {.params = all->pdata[i / values->len]};
        param_set(&key, variable->param, values->pdata[i % values->len]);
        g_ptr_array_add(all, (gpointer)key.params);
    }
    g_ptr_array_remove_range(all, 0, count);
    return true;
}

GPtrArray *variants_read(const Request *request, const CaseKey *like, bool is_of_model,
                         GError **error)
{
    const Variable variables[] = {
        {"layout", "layout", is_of_model ? "tn" : "nn", NAMES("nn", "tn")},
        {"routing", "routing", NULL, routing_names},
        {"experts", "experts", NULL, NULL},
        {"top-k", "top_k", NULL, NULL},
    };
    size_t count = !primitive_has_experts(like->primitive) ? primitive_multiplies(like->primitive)
                   : is_of_model                           ? 2
                                                           : G_N_ELEMENTS(variables);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_add(all, (gpointer)like->params);
    for (size_t i = 0; i < count; i++)
        if (!multiply_out(request, &variables[i], all, error))
            return NULL;
    return g_steal_pointer(&all);
}

const Setting *variants_for_experts(const Request *request)
{
    for (const char *const *name = NAMES("experts", "top-k", "routing"); *name; name++)
        if (request_find(request, *name))
            return request_find(request, *name);
    return NULL;
}

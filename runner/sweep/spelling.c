/* Turns what a user wrote for --impl into canonical names. */
#include "runner/sweep/spelling.h"

#include "runner/measure/recipe.h"
#include "runner/sweep/catalog.h"
#include "runner/sweep/python_spelling.h"

#include <string.h>

/* DDLB's one option that is not ours: it chooses a schedule. */
#define KEY_ALGORITHM OPTION_COUNT
#define KEY_COUNT (OPTION_COUNT + 1)

const Alias aliases[] = {
    {"pytorch", "serial", .schedule = &serial_schedule},
    {"fuser", "by algorithm=: serial for default, else coll_pipeline or p2p_pipeline",
     .schedule = NULL},
    {"jax", "serial;order=AG_after", .schedule = &serial_schedule, .gathers_after = true},
    {"transformer_engine", "ring, with backend=cuda on one node and nccl on more",
     .schedule = &ring_schedule, .prefers_peer_copies = true},
    {0},
};

static const char *const algorithm_names[] = {"default", "coll_pipeline", "p2p_pipeline", NULL};
static const Schedule *const algorithms[] = {&serial_schedule, &coll_pipeline_schedule,
                                             &p2p_pipeline_schedule};

/* One spelling, parsed. */
typedef struct {
    const Primitive *primitive;
    const Target *target;
    Alias alias;
    bool all;
    GArray *values[KEY_COUNT]; /* int; NULL for a key that was not given */
    int keys[KEY_COUNT];       /* those that were, in the order written */
    int key_count;
    bool wrote_backend;
} Request;

static void request_clear(Request *request)
{
    for (int key = 0; key < KEY_COUNT; key++)
        g_clear_pointer(&request->values[key], g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static const char *key_name(int key)
{
    return key == KEY_ALGORITHM ? "algorithm" : option_name((OptionId)key);
}

static void add_value(Request *request, int key, int value)
{
    if (!request->values[key]) {
        request->values[key] = g_array_new(false, false, sizeof(int));
        request->keys[request->key_count++] = key;
    }
    g_array_append_val(request->values[key], value);
}

static bool read_name(Request *request, const char *name, GError **error)
{
    if (strchr(name, ','))
        return error_false(error, ERROR_INPUT,
                           "commas list an option's values, and not implementations; repeat "
                           "--impl, as in --impl serial --impl ring, or use a list in a file");
    g_autoptr(GArray) known = g_array_new(false, false, sizeof(Alias));
    for (const Schedule *const *schedule = schedules; *schedule; schedule++)
        g_array_append_vals(known, &(Alias){.name = (*schedule)->name, .schedule = *schedule}, 1);
    for (const Alias *alias = aliases; alias->name; alias++)
        g_array_append_vals(known, alias, 1);
    g_array_append_vals(known, &(Alias){.name = "all"}, 1);

    g_autofree const char **names = g_new0(const char *, known->len + 1);
    for (guint i = 0; i < known->len; i++)
        names[i] = g_array_index(known, Alias, i).name;
    int index = name_find("implementation", name, names, error);
    if (index < 0)
        return false;
    request->alias = g_array_index(known, Alias, index);
    request->all = (guint)index == known->len - 1;
    return true;
}

static bool read_value(Request *request, int key, const char *text, GError **error)
{
    int value = -1;
    if (key == KEY_ALGORITHM)
        value = name_find("algorithm", text, algorithm_names, error);
    else if (!option_parse((OptionId)key, text, &value, error))
        return false;
    add_value(request, key, value);
    return value >= 0;
}

/* "key=a,b", or a bare key, which means true. */
static bool read_option(Request *request, char *text, GError **error)
{
    char *equals = strchr(text, '=');
    if (equals)
        *equals = '\0';
    const char *names[KEY_COUNT + 1] = {0};
    for (int key = 0; key < KEY_COUNT; key++)
        names[key] = key_name(key);
    int key = name_find("option", g_strstrip(text), names, error);
    if (key < 0)
        return false;
    if (request->values[key])
        return error_false(error, ERROR_INPUT, "'%s' is given twice; list its values, as in %s=a,b",
                           names[key], names[key]);
    if (key == KEY_ALGORITHM && (request->alias.schedule || request->all))
        return error_false(error, ERROR_INPUT, "only 'fuser' takes 'algorithm', not '%s'",
                           request->alias.name);

    g_auto(GStrv) values = g_strsplit(equals ? g_strstrip(equals + 1) : "", ",", -1);
    if (!values[0] && (equals || !read_value(request, key, "true", NULL)))
        return error_false(error, ERROR_INPUT, "'%s' needs a value, as in %s=VALUE", names[key],
                           names[key]);
    for (char **value = values; *value; value++)
        if (!read_value(request, key, g_strstrip(*value), error))
            return false;
    return true;
}

static bool read_request(Request *request, const char *spelling, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(spelling, ";", -1);
    if (!parts[0])
        return error_false(error, ERROR_INPUT, "an implementation needs a name, such as 'serial'");
    if (!read_name(request, g_strstrip(parts[0]), error))
        return false;
    for (char **part = parts + 1; *part; part++)
        if (*g_strstrip(*part) && !read_option(request, *part, error))
            return false;
    request->wrote_backend = request->values[OPTION_BACKEND] != NULL;
    return true;
}

/* Lists what `all` sweeps, where the user has not. */
static void widen_to_all(Request *request)
{
    for (int row = 0; !request->wrote_backend && backends[row].name; row++)
        if (backend_is_available(&backends[row], request->target))
            add_value(request, OPTION_BACKEND, row);
    if (!request->values[OPTION_ORDER]) {
        add_value(request, OPTION_ORDER, ORDER_BEFORE);
        add_value(request, OPTION_ORDER, ORDER_AFTER);
    }
    if (!request->values[OPTION_SLICES])
        for (int slices = 2; slices <= 8; slices *= 2)
            add_value(request, OPTION_SLICES, slices);
}

/* 0 if there are too many. */
static guint count_combinations(const Request *request)
{
    guint64 count = 1;
    for (int i = 0; i < request->key_count && count <= MAX_IMPL_COMBINATIONS; i++)
        count *= request->values[request->keys[i]]->len;
    return count <= MAX_IMPL_COMBINATIONS ? (guint)count : 0;
}

/* The last key written varies fastest. Keys not given are -1. */
static void pick_combination(const Request *request, guint index, int values[KEY_COUNT])
{
    for (int key = 0; key < KEY_COUNT; key++)
        values[key] = -1;
    for (int i = request->key_count - 1; i >= 0; i--) {
        const GArray *list = request->values[request->keys[i]];
        values[request->keys[i]] = g_array_index(list, int, index % list->len);
        index /= list->len;
    }
}

static const char *spell_combination(const Request *request, const int values[KEY_COUNT])
{
    g_autoptr(GString) text = g_string_new(request->alias.name);
    for (int i = 0; i < request->key_count; i++) {
        int key = request->keys[i];
        g_autofree char *value = key == KEY_ALGORITHM ? g_strdup(algorithm_names[values[key]])
                                                      : option_format((OptionId)key, values[key]);
        g_string_append_printf(text, ";%s=%s", key_name(key), value);
    }
    return intern(text->str);
}

static ImplChoice choose(const Request *request, const Schedule *schedule,
                         const int values[KEY_COUNT])
{
    const Target *target = request->target;
    Impl impl = impl_new(request->primitive, schedule, target->device);
    int *options = impl.options.of;
    if (request->alias.gathers_after)
        options[OPTION_ORDER] = ORDER_AFTER;
    if (request->alias.prefers_peer_copies && target->nodes <= 1)
        options[OPTION_BACKEND] = BACKEND_CUDA;
    /* Each order has its own reference GEMM. */
    if (values[OPTION_ORDER] == ORDER_BEFORE && request->all)
        options[OPTION_SIZE] = SIZE_UNSHARDED;
    for (int option = 0; option < OPTION_COUNT; option++)
        if (values[option] >= 0)
            options[option] = values[option];

    bool needs_gpu = schedule->transfers && backends[options[OPTION_BACKEND]].needs_gpu;
    if (needs_gpu && strcmp(target->device, "cpu") == 0)
        options[OPTION_BACKEND] = BACKEND_MPI;
    const char *name = impl_format(&impl);
    return (ImplChoice){
        .impl = name,
        .requested = request->all ? name : spell_combination(request, values),
        .names_gpu_backend = needs_gpu && request->wrote_backend,
    };
}

/* The only order that the request's name can have, if the user asked for the other; else NULL. */
static const char *contradicted_order(const Request *request, const Schedule *schedule, int order)
{
    if (!primitive_has_orders(request->primitive->name) || !schedule->transfers)
        return NULL;
    if (request->alias.gathers_after && order == ORDER_BEFORE)
        return "AG_after";
    return !schedule->takes[OPTION_ORDER] && order == ORDER_AFTER ? "AG_before" : NULL;
}

static void choose_all(const Request *request, guint combinations, GArray *choices)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const Schedule *const *schedule = schedules; *schedule; schedule++) {
        for (guint i = 0; i < combinations && schedule_suits(*schedule, request->primitive); i++) {
            int values[KEY_COUNT];
            pick_combination(request, i, values);
            ImplChoice choice = choose(request, *schedule, values);
            Impl impl;
            if (!contradicted_order(request, *schedule, values[OPTION_ORDER]) &&
                impl_parse(request->primitive, choice.impl, &impl, NULL) &&
                (request->wrote_backend || impl_can_transfer(&impl)) &&
                g_hash_table_add(seen, (void *)choice.impl))
                g_array_append_val(choices, choice);
        }
    }
}

static bool choose_named(const Request *request, guint combinations, GArray *choices,
                         GError **error)
{
    for (guint i = 0; i < combinations; i++) {
        int values[KEY_COUNT];
        pick_combination(request, i, values);
        const Schedule *schedule = request->alias.schedule;
        if (!schedule)
            schedule = algorithms[MAX(values[KEY_ALGORITHM], 0)];
        const char *order = contradicted_order(request, schedule, values[OPTION_ORDER]);
        if (order)
            return error_false(error, ERROR_INPUT, "'%s' has only the order %s; leave 'order' out",
                               request->alias.name, order);
        ImplChoice choice = choose(request, schedule, values);
        g_array_append_val(choices, choice);
    }
    return true;
}

bool catalog_expand_impl(const char *primitive, const char *spelling, const Target *target,
                         GArray *choices, GError **error)
{
    g_autofree char *name = g_strstrip(g_strndup(spelling, strcspn(spelling, ";")));
    if (impl_is_python(name) || impl_is_only_in_ddlb(name))
        return python_expand_impl(primitive, spelling, choices, error);
    g_auto(Request) request = {.primitive = primitive_find(primitive, error), .target = target};
    if (!request.primitive || !read_request(&request, spelling, error))
        return false;
    if (request.all)
        widen_to_all(&request);

    guint combinations = count_combinations(&request);
    if (combinations == 0)
        return error_false(error, ERROR_INPUT,
                           "the options of '%s' multiply out to more than %d combinations; "
                           "shorten their lists",
                           request.alias.name, MAX_IMPL_COMBINATIONS);
    if (!request.all)
        return choose_named(&request, combinations, choices, error);
    choose_all(&request, combinations, choices);
    return true;
}

const char *catalog_primitive(const char *name, GError **error)
{
    const Primitive *primitive = primitive_find(name, error);
    return primitive ? intern(primitive->name) : NULL;
}

const char *catalog_dtype(const char *name, GError **error)
{
    const Dtype *dtype = dtype_find(name, error);
    return dtype ? intern(dtype->name) : NULL;
}

bool catalog_check_case(const CaseKey *key, GError **error)
{
    Recipe recipe;
    return impl_is_python(key->impl) ? recipe_read_work(key, 0, &recipe.work, error)
                                     : recipe_read(key, 0, &recipe, error);
}

/* DDLB's JSON configuration, as schemas/ddlb-config.schema.json describes it. */
#include "runner/config/format.h"

#include "store/base/intern.h"

#include <string.h>

static const char *const file_keys[] = {"benchmark", "$schema", NULL};
static const char *const benchmark_keys[] = {
    "primitive",
    "m",
    "n",
    "k",
    "dtype",
    "validate",
    "num_iterations",
    "num_warmups",
    "time_measurement_backend",
    "barrier_at_each_iteration",
    "output_csv",
    "implementations",
    "bytes",
    "rounds",
    "group_size",
    "group_stride",
    "layout",
    "experts",
    "top_k",
    "routing",
    NULL,
};

/* Appends ";key=a,b". */
static bool spell_option(const ConfigFile *document, json_t *options, const char *key,
                         GString *spelling, GError **error)
{
    Setting option;
    if (!setting_read(document, options, key,
                      TAKES_TEXT | TAKES_INTEGER | TAKES_BOOLEAN | TAKES_LIST, &option, error))
        return false;
    g_string_append_printf(spelling, ";%s=", key);
    for (guint i = 0; i < option.values->len; i++)
        g_string_append_printf(spelling, "%s%s", i > 0 ? "," : "", setting_value(&option, i));
    g_ptr_array_unref(option.values);
    return true;
}

/* Each object of options becomes what --impl would take. */
static bool spell_implementation(const ConfigFile *document, json_t *implementations,
                                 const char *name, GPtrArray *spellings, GError **error)
{
    const char *expected = "a list of objects, such as [{}]";
    json_t *variants = json_object_get(implementations, name);
    if (json_array_size(variants) == 0)
        return error_wrong_type(error, document, implementations, name, expected);
    for (size_t i = 0; i < json_array_size(variants); i++) {
        json_t *options = json_array_get(variants, i);
        if (!json_is_object(options))
            return error_wrong_type(error, document, implementations, name, expected);
        g_autoptr(GString) spelling = g_string_new(name);
        for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at))
            if (!spell_option(document, options, json_object_iter_key(at), spelling, error))
                return false;
        g_ptr_array_add(spellings, (gpointer)intern(spelling->str));
    }
    return true;
}

static bool read_implementations(Request *request, const ConfigFile *document, json_t *benchmark,
                                 const char *key, GError **error)
{
    json_t *map = json_object_get(benchmark, key);
    g_autoptr(GPtrArray) spellings = g_ptr_array_new();
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at))
        if (!spell_implementation(document, map, json_object_iter_key(at), spellings, error))
            return false;
    if (spellings->len == 0)
        return error_wrong_type(error, document, benchmark, key,
                                "an object with at least one, such as {\"pytorch\": [{}]}");
    g_autofree char *origin =
        g_strconcat(document_place(document, benchmark, key), ": ", key, NULL);
    settings_put(request->settings, &(Setting){"impl", origin, spellings});
    return true;
}

static bool read_key(Request *request, const ConfigFile *document, json_t *benchmark,
                     const char *key, GError **error)
{
    const json_t *value = json_object_get(benchmark, key);
    if (!g_strv_contains(benchmark_keys, key))
        return error_unknown_key(error, document, benchmark, key, benchmark_keys);
    if (strcmp(key, "implementations") == 0)
        return read_implementations(request, document, benchmark, key, error);
    bool is_blank = json_is_null(value) || g_strcmp0(json_string_value(value), "") == 0;
    if (strcmp(key, "output_csv") == 0 && is_blank)
        return true;
    return request_read_key(request, document, benchmark, key, error);
}

static bool read_file(Request *request, const ConfigFile *document, GError **error)
{
    json_t *root = document->root;
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
        if (!g_strv_contains(file_keys, json_object_iter_key(at)))
            return error_unknown_key(error, document, root, json_object_iter_key(at), file_keys);
    json_t *benchmark = json_object_get(root, "benchmark");
    if (!json_is_object(benchmark))
        return error_wrong_type(error, document, root, "benchmark", "an object");

    request->id = document->path;
    for (void *at = json_object_iter(benchmark); at; at = json_object_iter_next(benchmark, at))
        if (!read_key(request, document, benchmark, json_object_iter_key(at), error))
            return false;
    return request_find(request, "primitive") ||
           error_wrong_type(error, document, benchmark, "primitive", "a primitive's name");
}

static bool read_files(const ConfigFiles *files, GPtrArray *requests, GError **error)
{
    for (guint i = 0; i < files->documents->len; i++) {
        Request *request = request_new();
        g_ptr_array_add(requests, request);
        if (!read_file(request, files->documents->pdata[i], error))
            return false;
    }
    return true;
}

const ConfigFormat ddlb_json_format = {.syntax = SYNTAX_JSON, .read = read_files};

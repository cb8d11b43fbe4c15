#include "runner/config/request.h"

#include "store/base/text.h"

#include <math.h>
#include <string.h>

#define BARRIER_KEY "barrier_at_each_iteration"

static void setting_clear(gpointer setting)
{
    g_ptr_array_unref(((Setting *)setting)->values);
}

static GArray *settings_new(void)
{
    GArray *settings = g_array_new(FALSE, FALSE, sizeof(Setting));
    g_array_set_clear_func(settings, setting_clear);
    return settings;
}

const Setting *settings_find(const GArray *settings, const char *name)
{
    for (guint i = 0; i < settings->len; i++)
        if (strcmp(g_array_index(settings, Setting, i).name, name) == 0)
            return &g_array_index(settings, Setting, i);
    return NULL;
}

void settings_put(GArray *settings, const Setting *setting)
{
    Setting copy = {intern(setting->name), intern(setting->origin),
                    g_ptr_array_ref(setting->values)};
    Setting *existing = (Setting *)settings_find(settings, copy.name);
    if (existing) {
        setting_clear(existing);
        *existing = copy;
    } else {
        g_array_append_val(settings, copy);
    }
}

void settings_put_text(GArray *settings, const char *name, const char *origin, const char *text)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_ptr_array_add(values, (gpointer)intern(text));
    settings_put(settings, &(Setting){name, origin, values});
}

bool setting_equal(const Setting *a, const Setting *b)
{
    return a->values->len == b->values->len &&
           memcmp(a->values->pdata, b->values->pdata, a->values->len * sizeof(gpointer)) == 0;
}

void setting_blame(const Setting *setting, GError **error)
{
    if (setting)
        g_prefix_error(error, "%s: ", setting->origin);
}

Request *request_new(void)
{
    Request *request = g_new0(Request, 1);
    request->settings = settings_new();
    request->variables = settings_new();
    request->node_counts = g_array_new(FALSE, FALSE, sizeof(int64_t));
    return request;
}

void request_free(Request *request)
{
    g_array_unref(request->settings);
    g_array_unref(request->variables);
    g_array_unref(request->node_counts);
    g_free(request);
}

GPtrArray *requests_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)request_free);
}

void request_override(Request *request, const Request *other)
{
    for (guint i = 0; i < other->settings->len; i++)
        settings_put(request->settings, &g_array_index(other->settings, Setting, i));
    for (guint i = 0; i < other->variables->len; i++)
        settings_put(request->variables, &g_array_index(other->variables, Setting, i));
}

void request_set_flag(Request *request, const char *name, const char *origin, bool value)
{
    bool opposite = strcmp(name, "validate") == 0;
    settings_put_text(request->settings, opposite ? "no-validate" : name, origin,
                      value != opposite ? "true" : "false");
}

static void take_option(Request *request, const Options *options, const OptionSpec *option)
{
    const char *name = option->name;
    g_autofree char *origin = g_strconcat(name[1] ? "--" : "-", name, NULL);
    if (!option->value) {
        request_set_flag(request, name, origin, true);
    } else if (option->takes & TAKES_LIST) {
        g_autoptr(GPtrArray) values = g_ptr_array_new();
        for (const char *const *value = options_values(options, name); *value; value++)
            g_ptr_array_add(values, (gpointer)intern(*value));
        settings_put(request->settings, &(Setting){name, origin, values});
    } else {
        settings_put_text(request->settings, name, origin, options_value(options, name));
    }
}

Request *request_from_options(const Options *options, GError **error)
{
    if (options_given(options, "validate") && options_given(options, "no-validate")) {
        error_set(error, ERROR_INPUT, "--validate and --no-validate contradict each other");
        return NULL;
    }
    Request *request = request_new();
    for (const OptionSpec *option = run_options; option->name; option++)
        if (option_is_configurable(option) && options_given(options, option->name))
            take_option(request, options, option);
    return request;
}

static bool has_type(const json_t *value, unsigned takes)
{
    if (json_is_real(value) && json_real_value(value) != floor(json_real_value(value)))
        return takes & TAKES_REAL;
    if (json_is_number(value))
        return takes & TAKES_INTEGER;
    if (json_is_boolean(value))
        return takes & TAKES_BOOLEAN;
    return scalar_text(value) && (takes & TAKES_TEXT);
}

static const char *describe_types(unsigned takes)
{
    if (takes == TAKES_BOOLEAN)
        return "true or false";
    if (takes == TAKES_TEXT)
        return "a string";
    if (takes == TAKES_INTEGER)
        return "a whole number";
    if (!(takes & TAKES_LIST))
        return "a number";
    if (!(takes & TAKES_INTEGER))
        return "a string, or a list of at least one";
    if (!(takes & TAKES_TEXT))
        return "a whole number, or a list of at least one";
    return takes & TAKES_BOOLEAN
               ? "a string, a whole number, true or false, or a list of at least one"
               : "a whole number or a string, or a list of at least one";
}

bool setting_read(const ConfigFile *document, json_t *object, const char *key, unsigned takes,
                  Setting *setting, GError **error)
{
    /* CloudAI takes a number in quotes. Whoever parses the text will refuse a non-number. */
    bool quotes_numbers = document->syntax == SYNTAX_TOML && (takes & TAKES_INTEGER);
    const json_t *value = json_object_get(object, key);
    size_t listed = takes & TAKES_LIST ? json_array_size(value) : 0;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (size_t i = 0; i < MAX(listed, 1); i++) {
        const json_t *item = listed ? json_array_get(value, i) : value;
        if (!has_type(item, quotes_numbers ? takes | TAKES_TEXT : takes))
            return error_wrong_type(error, document, object, key, describe_types(takes));
        g_ptr_array_add(values, (gpointer)scalar_text(item));
    }
    g_autofree char *origin = g_strconcat(document_place(document, object, key), ": ", key, NULL);
    *setting = (Setting){intern(key), intern(origin), g_steal_pointer(&values)};
    return true;
}

static bool refuse_key(const ConfigFile *document, json_t *object, const char *key, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (const OptionSpec *option = run_options; option->name; option++)
        if (option_is_configurable(option))
            g_ptr_array_add(keys, g_strdelimit(g_strdup(option->name), "-", '_'));
    g_ptr_array_add(keys, g_strdup(BARRIER_KEY));
    g_ptr_array_add(keys, NULL);
    return error_unknown_key(error, document, object, key, (const char *const *)keys->pdata);
}

bool request_read_key(Request *request, const ConfigFile *document, json_t *object, const char *key,
                      GError **error)
{
    bool opposite = strcmp(key, BARRIER_KEY) == 0;
    g_autofree char *name = g_strdelimit(g_strdup(opposite ? "no-barrier" : key), "_", '-');
    const OptionSpec *option = run_option_find(name);
    if (!option || !option_is_configurable(option))
        return refuse_key(document, object, key, error);

    Setting setting;
    if (!setting_read(document, object, key, option->takes, &setting, error))
        return false;
    setting.name = name;
    if (option->takes == TAKES_BOOLEAN)
        request_set_flag(request, name, setting.origin,
                         json_is_true(json_object_get(object, key)) != opposite);
    else
        settings_put(request->settings, &setting);
    bool ok = option_check(option, setting.origin, setting.values->pdata[0], error);
    g_ptr_array_unref(setting.values);
    return ok;
}

const Setting *request_find(const Request *request, const char *name)
{
    return settings_find(request->settings, name);
}

const char *request_text(const Request *request, const char *name)
{
    const Setting *setting = request_find(request, name);
    return setting ? setting_value(setting, 0) : NULL;
}

bool request_flag(const Request *request, const char *name)
{
    return g_strcmp0(request_text(request, name), "true") == 0;
}

const Setting *request_or_usual(const Request *request, const char *name)
{
    static GArray *usual;
    if (!usual) {
        usual = settings_new();
        for (const OptionSpec *option = run_options; option->name; option++)
            if (option->usual)
                settings_put_text(usual, option->name, option->name, option->usual);
    }
    const Setting *given = request ? request_find(request, name) : NULL;
    return given ? given : settings_find(usual, name);
}

double request_number(const Request *request, const char *name)
{
    return g_ascii_strtod(setting_value(request_or_usual(request, name), 0), NULL);
}

bool request_at_most(const Request *request, const char *name, int64_t most, int64_t *value,
                     GError **error)
{
    OptionSpec narrower = *run_option_find(name);
    narrower.most = (double)most;
    const Setting *setting = request_find(request, name);
    *value = setting ? (int64_t)request_number(request, name) : *value;
    return !setting || option_check(&narrower, setting->origin, setting_value(setting, 0), error);
}

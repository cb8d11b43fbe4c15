#include "runner/config/cloudai_test.h"

#include "store/base/text.h"

#include <string.h>

static const char *const templates[] = {"DDLBTest", "DDLB", NULL};

// clang-format off
static const char *const test_keys[] = {
    "id", "test_name", "num_nodes", "iterations", "name", "description", "test_template_name",
    "cmd_args", "extra_cmd_args", "extra_env_vars",
    /* CloudAI's own business. */
    "agent", "agent_config", "agent_metrics", "agent_reward_function", "agent_steps",
    "dependencies", "dse_excluded_args", "env_params", "exclude_nodes", "extra_container_mounts",
    "extra_srun_args", "git_repos", "ideal_perf", "nodes", "nsys", "post_test", "pre_test",
    "predictor", "sol", "time_limit", "training_report", "weight", NULL,
};
// clang-format on

const char *test_table_text(const TestTable *test, const char *key, GError **error)
{
    const json_t *value = json_object_get(test->table, key);
    if (json_string_length(value) > 0 && scalar_text(value))
        return scalar_text(value);
    document_set_wrong_type(test->document, test->table, key, "a name", error);
    return NULL;
}

bool test_table_is_ours(const TestTable *test, const char *id, Notes *notes, bool *is_ours,
                        GError **error)
{
    const char *template = test_table_text(test, "test_template_name", error);
    if (!template)
        return false;
    *is_ours = g_strv_contains(templates, template);
    if (!*is_ours && g_ascii_strncasecmp(template, "ddlb", strlen("ddlb")) == 0) {
        text_set_unknown(error, "template", template, templates);
        g_prefix_error(error,
                       "%s: ", document_place(test->document, test->table, "test_template_name"));
        return false;
    }
    if (!*is_ours)
        notes_add(notes, "skipping the test '%s', whose workload is %s", id, template);
    return true;
}

void test_table_check_keys(const TestTable *test, const char *const *known, Notes *notes)
{
    json_t *table = test->table;
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at)) {
        const char *key = json_object_iter_key(at);
        if (g_strv_contains(known, key))
            continue;
        const char *nearest = text_nearest(key, known);
        g_autofree char *hint = nearest ? g_strdup_printf("; did you mean '%s'?", nearest) : NULL;
        notes_add(notes, "warning: %s: ignoring the unknown key '%s'%s",
                  document_place(test->document, table, key), key, hint ? hint : "");
    }
}

/* CloudAI pastes values into a shell command, so careful users wrap them in a second pair of
 * quotes. */
static void remove_shell_quotes(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        remove_shell_quotes(json_array_get(value, i));
    const char *text = json_string_value(value);
    g_autofree char *bare = text && *text == '\'' ? g_shell_unquote(text, NULL) : NULL;
    if (bare)
        json_string_set(value, bare);
}

static bool read_argument(const TestTable *arguments, const char *key, Request *request,
                          GError **error)
{
    remove_shell_quotes(json_object_get(arguments->table, key));
    return strcmp(key, "docker_image_url") == 0 ||
           request_read_key(request, arguments->document, arguments->table, key, error);
}

/* These are words of a command line: "--rounds" = "2", or "--tune" = "". */
static bool read_extra_argument(const TestTable *arguments, const char *key, Request *request,
                                GError **error)
{
    json_t *value = json_object_get(arguments->table, key);
    remove_shell_quotes(value);
    const char *text = scalar_text(value);
    if (!text)
        return error_wrong_type(error, arguments->document, arguments->table, key, "a string");

    const char *place = document_place(arguments->document, arguments->table, key);
    const char *words[] = {"ddlb-run", key, *text ? text : NULL, NULL};
    g_autoptr(Options) options = options_parse(&run_command, (char *const *)words, error);
    g_autoptr(Request) flags = options ? request_from_options(options, error) : NULL;
    if (!flags) {
        g_prefix_error(error, "%s: ", place);
        return false;
    }
    if (flags->settings->len == 0 || *options_arguments(options))
        return error_false(error, ERROR_INPUT,
                           "%s: '%s' is no option that a test can set; write it like "
                           "\"--rounds\" = \"2\" or \"--tune\" = \"\"",
                           place, key);
    Setting setting = g_array_index(flags->settings, Setting, 0);
    g_autofree char *origin = g_strconcat(place, ": ", key, NULL);
    setting.origin = origin;
    const Setting *earlier =
        g_str_equal(setting.name, "impl") ? request_find(request, "impl") : NULL;
    for (guint i = 0; earlier && i < earlier->values->len; i++) /* DDLB's --impl appends */
        g_ptr_array_insert(setting.values, (gint)i, earlier->values->pdata[i]);
    settings_put(request->settings, &setting);
    return true;
}

static bool read_variable(const TestTable *variables, const char *name, Request *request,
                          GError **error)
{
    Setting variable;
    if (!setting_read(variables->document, variables->table, name,
                      TAKES_TEXT | TAKES_INTEGER | TAKES_LIST, &variable, error))
        return false;
    settings_put(request->variables, &variable);
    g_ptr_array_unref(variable.values);
    if (request->variables->len > MAX_VARIABLES)
        return error_false(error, ERROR_INPUT, "%s: more than %d variables", variable.origin,
                           MAX_VARIABLES);
    return true;
}

typedef bool (*EntryReader)(const TestTable *section, const char *key, Request *request,
                            GError **error);

static bool read_section(const TestTable *test, const char *name, EntryReader read,
                         Request *request, GError **error)
{
    json_t *table = json_object_get(test->table, name);
    if (table && !json_is_object(table))
        return error_wrong_type(error, test->document, test->table, name, "a table");
    const TestTable section = {test->document, table};
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at))
        if (!read(&section, json_object_iter_key(at), request, error))
            return false;
    return true;
}

static bool read_node_counts(const TestTable *test, Request *request, GError **error)
{
    if (!json_object_get(test->table, "num_nodes"))
        return true;
    Setting counts;
    if (!setting_read(test->document, test->table, "num_nodes", TAKES_INTEGER | TAKES_LIST, &counts,
                      error))
        return false;
    g_autoptr(GPtrArray) texts = counts.values;
    for (guint i = 0; i < texts->len; i++) {
        gint64 count;
        if (!g_ascii_string_to_signed(texts->pdata[i], 10, 1, G_MAXINT, &count, NULL))
            return error_wrong_type(error, test->document, test->table, "num_nodes",
                                    "a whole number from 1 up, or a list of those");
        g_array_append_val(request->node_counts, count);
    }
    return true;
}

bool test_table_read(const TestTable *test, Request *request, Notes *notes, GError **error)
{
    test_table_check_keys(test, test_keys, notes);
    json_int_t launches = json_integer_value(json_object_get(test->table, "iterations"));
    if (launches > 1)
        notes_add(notes,
                  "%s: CloudAI would launch this test %lld times; repeat this command with "
                  "--append to do the same",
                  document_place(test->document, test->table, "iterations"), launches);
    return read_section(test, "cmd_args", read_argument, request, error) &&
           read_section(test, "extra_cmd_args", read_extra_argument, request, error) &&
           read_section(test, "extra_env_vars", read_variable, request, error) &&
           read_node_counts(test, request, error);
}

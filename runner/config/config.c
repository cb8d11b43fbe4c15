#include "runner/config/config.h"

#include "runner/config/format.h"
#include "runner/config/variables.h"
#include "runner/config/workload.h"
#include "store/base/text.h"

#include <inttypes.h>

static const ConfigFormat *const formats[] = {&ddlb_json_format, &cloudai_toml_format};

static bool read_files(const char *const *paths, GPtrArray *tests, Notes *notes, GError **error)
{
    g_autoptr(GPtrArray) documents = g_ptr_array_new_with_free_func((GDestroyNotify)document_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    for (const char *const *path = paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR)) {
            g_ptr_array_add(folders, (gpointer)*path);
            continue;
        }
        ConfigFile *document = document_read(*path, error);
        if (!document)
            return false;
        g_ptr_array_add(documents, document);
    }
    g_ptr_array_add(folders, NULL);

    for (size_t f = 0; f < G_N_ELEMENTS(formats); f++) {
        g_autoptr(GPtrArray) matching = g_ptr_array_new();
        for (guint i = 0; i < documents->len; i++)
            if (((const ConfigFile *)documents->pdata[i])->syntax == formats[f]->syntax)
                g_ptr_array_add(matching, documents->pdata[i]);
        const ConfigFiles files = {matching, (const char *const *)folders->pdata, notes};
        if (!formats[f]->read(&files, tests, error))
            return false;
    }
    return tests->len > 0 ||
           error_false(error, ERROR_INPUT,
                       "the configuration has no test whose test_template_name is DDLBTest");
}

static bool select_tests(Config *config, const char *const *wanted, GError **error)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    for (guint i = 0; i < config->tests->len; i++)
        g_ptr_array_add(ids, (gpointer)((const Request *)config->tests->pdata[i])->id);
    g_ptr_array_add(ids, NULL);
    if (!ids->pdata[0])
        return error_false(error, ERROR_INPUT, "--test needs a configuration to choose from");
    for (const char *const *id = wanted; *id; id++)
        if (!g_strv_contains((const char *const *)ids->pdata, *id))
            return error_unknown(error, "test", *id, (const char *const *)ids->pdata);

    for (guint i = config->tests->len; i-- > 0;)
        if (!g_strv_contains(wanted, ids->pdata[i]))
            g_ptr_array_remove_index(config->tests, i);
    return true;
}

static bool gather_job_option(Config *config, const char *name, GError **error)
{
    for (guint i = 0; i < config->tests->len; i++) {
        const Setting *setting = request_find(config->tests->pdata[i], name);
        const Setting *earlier = request_find(config->job, name);
        if (setting && earlier && !setting_equal(setting, earlier))
            return error_false(error, ERROR_INPUT,
                               "%s differs from %s, and one launch can have only one; choose with "
                               "--%s",
                               setting->origin, earlier->origin, name);
        if (setting && !earlier)
            settings_put(config->job->settings, setting);
    }
    return true;
}

/* These are one choice, so any of them on the command line overrides all three in the files. */
static void complete_mode(Request *flags)
{
    static const char *const modes[] = {"append", "force", "resume"};
    const char *origin = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++)
        if (request_find(flags, modes[i]))
            origin = request_find(flags, modes[i])->origin;
    for (size_t i = 0; origin && i < G_N_ELEMENTS(modes); i++)
        if (!request_find(flags, modes[i]))
            request_set_flag(flags, modes[i], origin, false);
}

static bool load(Config *config, const Options *options, Notes *notes, GError **error)
{
    g_autoptr(Request) flags = request_from_options(options, error);
    if (!flags || !variables_parse(options_values(options, "env"), flags->variables, error))
        return false;
    complete_mode(flags);
    const char *const *paths = options_arguments(options);
    if (options_given(options, "workload")) {
        if (!workload_requests(options, config->tests, notes, error))
            return false;
    } else if (!*paths) {
        g_ptr_array_add(config->tests, request_new());
    } else if (!read_files(paths, config->tests, notes, error)) {
        return false;
    }
    if (options_given(options, "test") &&
        !select_tests(config, options_values(options, "test"), error))
        return false;

    for (guint i = 0; i < config->tests->len; i++) {
        Request *test = config->tests->pdata[i];
        request_override(test, flags);
        if (!variables_check(test->variables, error))
            return false;
    }
    for (const OptionSpec *option = run_options; option->name; option++)
        if (option->scope == SCOPE_JOB && !gather_job_option(config, option->name, error))
            return false;
    return true;
}

Config *config_load(const Options *options, Notes *notes, GError **error)
{
    g_autoptr(Config) config = g_new0(Config, 1);
    config->tests = requests_new();
    config->job = request_new();
    return load(config, options, notes, error) ? g_steal_pointer(&config) : NULL;
}

void config_free(Config *config)
{
    g_ptr_array_unref(config->tests);
    request_free(config->job);
    g_free(config);
}

char *config_node_mismatch(const Config *config, int64_t nodes)
{
    g_autoptr(GString) tests = g_string_new(NULL);
    for (guint i = 0; i < config->tests->len; i++) {
        const Request *test = config->tests->pdata[i];
        const int64_t *counts = (const int64_t *)test->node_counts->data;
        guint listed = test->node_counts->len;
        if (listed == 0 || (listed == 1 && counts[0] == nodes))
            continue;
        g_string_append_printf(tests, "%s'%s' has num_nodes ", tests->len ? "; " : "", test->id);
        for (guint j = 0; j < listed; j++)
            g_string_append_printf(tests, "%s%" PRId64, j > 0 ? ", " : "", counts[j]);
    }
    if (tests->len == 0)
        return NULL;
    return g_strdup_printf("this job runs every test on its %" PRId64 " node%s, but %s. Launch a "
                           "job for each size, and choose its tests with --test",
                           nodes, text_plural(nodes), tests->str);
}

#include "runner/config/launches.h"

#include "store/base/text.h"

#include <string.h>

static void launch_free(gpointer data)
{
    ConfigLaunch *launch = data;
    g_ptr_array_unref(launch->test_ids);
    g_ptr_array_unref(launch->choices);
    g_free(launch);
}

static bool have_same_variables(const Request *a, const Request *b)
{
    for (guint i = 0; i < a->variables->len; i++) {
        const Setting *variable = &g_array_index(a->variables, Setting, i);
        const Setting *other = settings_find(b->variables, variable->name);
        if (!other || !setting_equal(variable, other))
            return false;
    }
    return a->variables->len == b->variables->len;
}

/* Adds a launch for each combination of the listed values. */
static bool add_launches(GPtrArray *launches, const GArray *variables, GPtrArray *test_ids,
                         GError **error)
{
    size_t count = 1;
    for (guint i = 0; i < variables->len && count <= MAX_LAUNCHES; i++)
        count *= g_array_index(variables, Setting, i).values->len;
    if (launches->len + count > MAX_LAUNCHES)
        return error_false(error, ERROR_INPUT,
                           "extra_env_vars needs more than %d launches; shorten its lists",
                           MAX_LAUNCHES);

    for (size_t number = 0; number < count; number++) {
        ConfigLaunch *launch = g_new(ConfigLaunch, 1);
        *launch = (ConfigLaunch){g_ptr_array_ref(test_ids), g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(launches, launch);
        size_t stride = count;
        for (guint i = 0; i < variables->len; i++) {
            const Setting *variable = &g_array_index(variables, Setting, i);
            stride /= variable->values->len;
            const char *value = setting_value(variable, number / stride % variable->values->len);
            if (variable->values->len > 1)
                g_ptr_array_add(launch->choices, g_strconcat(variable->name, "=", value, NULL));
        }
    }
    return true;
}

GPtrArray *launches_needed(const Config *config, GError **error)
{
    g_autoptr(GPtrArray) launches = g_ptr_array_new_with_free_func(launch_free);
    const GPtrArray *tests = config->tests;
    g_autofree bool *placed = g_new0(bool, tests->len);
    for (guint first = 0; first < tests->len; first++) {
        if (placed[first])
            continue;
        const Request *leader = tests->pdata[first];
        g_autoptr(GPtrArray) ids = g_ptr_array_new();
        for (guint i = first; i < tests->len; i++) {
            const Request *test = tests->pdata[i];
            if (!placed[i] && have_same_variables(leader, test)) {
                placed[i] = true;
                g_ptr_array_add(ids, (gpointer)test->id);
            }
        }
        if (ids->len == tests->len)
            g_ptr_array_set_size(ids, 0);
        if (!add_launches(launches, leader->variables, ids, error))
            return NULL;
    }
    return g_steal_pointer(&launches);
}

char *shell_join(const char *const *words)
{
    GString *command = g_string_new(NULL);
    for (; *words; words++)
        text_append_shell_word(command, *words);
    return g_strchug(g_string_free(command, FALSE));
}

static void append_option(GString *command, const char *name, const char *value)
{
    g_string_append_printf(command, " %s%s", name[1] ? "--" : "-", name);
    if (value)
        text_append_shell_word(command, value);
}

/* Double quotes leave $NAME for the shell to expand, as the configuration meant. */
static void append_choice(GString *command, const char *choice)
{
    if (strpbrk(choice, "$\\"))
        g_string_append_printf(command, " --env \"%s\"", choice);
    else
        append_option(command, "env", choice);
}

static bool is_repeated(const OptionSpec *option, const ConfigLaunch *launch, size_t number)
{
    const char *name = option->name;
    if (strcmp(name, "test") == 0)
        return launch->test_ids->len == 0;
    if (strcmp(name, "force") == 0)
        return number == 0;
    return option->scope != SCOPE_PREVIEW;
}

/* Whether a later launch would otherwise refuse or replace the first one's files. */
static bool needs_append(const Request *job)
{
    return !request_flag(job, "append") &&
           (request_text(job, "output") || request_text(job, "trace") ||
            request_flag(job, "force"));
}

char *launch_command(const ConfigLaunch *launch, size_t number, const Options *options,
                     const Request *job)
{
    GString *command = g_string_new("ddlb-run");
    for (const char *const *path = options_arguments(options); *path; path++)
        text_append_shell_word(command, *path);
    bool resumes = request_flag(job, "resume");
    for (const OptionSpec *option = run_options; option->name; option++) {
        const char *name = option->name;
        if (option_is_group(option) || !options_given(options, name) ||
            !is_repeated(option, launch, number) || (resumes && strcmp(name, "run") == 0))
            continue;
        if (!option->value)
            append_option(command, name, NULL);
        else
            for (const char *const *value = options_values(options, name); *value; value++)
                append_option(command, name, *value);
    }

    for (guint i = 0; i < launch->test_ids->len; i++)
        append_option(command, "test", launch->test_ids->pdata[i]);
    for (guint i = 0; i < launch->choices->len; i++)
        append_choice(command, launch->choices->pdata[i]);
    if (resumes) {
        const char *name = request_text(job, "run");
        g_autofree char *own_name = g_strdup_printf("%s-%zu", name ? name : "launch", number + 1);
        append_option(command, "run", own_name);
    } else if (number > 0 && needs_append(job)) {
        append_option(command, "append", NULL);
    }
    return g_string_free(command, FALSE);
}

#include "runner/job/job.h"

#include "runner/config/launches.h"
#include "runner/config/variables.h"
#include "runner/job/paths.h"
#include "runner/output/results.h"
#include "store/base/program.h"
#include "store/base/secrets.h"

#include <unistd.h>

Job *job_new(void)
{
    secrets_learn(environ);
    Job *job = g_new0(Job, 1);
    job->started = g_get_real_time();
    job->timer = g_timer_new();
    job->launcher = launcher_detect();
    job->notes = notes_new();
    job->settings =
        (JobSettings){.timeout_seconds = request_number(NULL, "timeout"), .output = "."};
    job->facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    return job;
}

void job_free(Job *job)
{
    g_array_unref(job->facts);
    job_settings_clear(&job->settings);
    g_clear_pointer(&job->config, config_free);
    g_clear_pointer(&job->options, options_free);
    notes_free(job->notes);
    g_timer_destroy(job->timer);
    g_free(job);
}

bool job_configure(Job *job, GError **error)
{
    job->config = config_load(job->options, job->notes, error);
    return job->config &&
           job_settings_read(&job->settings, job->config->job, job->options, error) &&
           paths_check(job->config, options_arguments(job->options), error);
}

static void add_fact(Job *job, const char *kind, const char *name, const char *text)
{
    Fact fact = fact_new(kind, name, text);
    g_array_append_val(job->facts, fact);
}

static void add_variable(Job *job, const Setting *variable)
{
    g_autofree char *assignment =
        g_strconcat(variable->name, "=", setting_value(variable, 0), NULL);
    add_fact(job, FACT_REQUESTED, FACT_EXTRA_ENV_VARS, assignment);
    if (!secret_is_named(variable->name) && g_getenv(variable->name))
        add_fact(job, FACT_REQUESTED, variable->name, g_getenv(variable->name));
}

/* A pipe is empty the second time. */
static bool can_read_again(const char *const *paths)
{
    for (; *paths; paths++)
        if (!g_file_test(*paths, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
            return false;
    return true;
}

bool job_set_variables(Job *job, char *const *argv, GError **error)
{
    g_autoptr(GPtrArray) launches = launches_needed(job->config, error);
    if (!launches)
        return false;
    if (launches->len > 1)
        notes_add(job->notes, "to launch each value in turn, and rank them: ddlb-experiment --best "
                              "-o FILE.h5 --vary=NAME={A,B} -- LAUNCHER ddlb-run ...");
    if (launches->len > 1)
        return error_false(error, ERROR_INPUT,
                           "extra_env_vars has a list or differs between tests, and variables "
                           "are set once in a launch; add --dry-run to get the commands of the "
                           "%u launches that this needs",
                           launches->len);

    const GArray *variables = ((const Request *)job->config->tests->pdata[0])->variables;
    bool restart = can_read_again(options_arguments(job->options));
    if (job->settings.scan) /* multi-node NVLink would leave the adapters untested */
        g_setenv("NCCL_MNNVL_ENABLE", "0", FALSE);
    if (!variables_apply(variables, restart, job->notes, error))
        return false;
    secrets_learn(environ);
    g_autofree char *line = shell_join((const char *const *)argv);
    add_fact(job, FACT_EVENT, "command_line", line);
    for (guint i = 0; i < variables->len; i++)
        add_variable(job, &g_array_index(variables, Setting, i));
    return true;
}

int job_refuse(const Job *job, const GError *error)
{
    notes_print(job->notes);
    int status = program_refuse(error);
    results_print(NULL, NULL, "nothing was measured");
    return status;
}

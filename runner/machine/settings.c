#include "runner/machine/settings.h"

#include "runner/machine/facts.h"
#include "store/workload/known_facts.h"

#include <string.h>

/* The first value of a name counts, in the environment and in NCCL's files alike. An empty one
 * asks for nothing, but it still hides those after it. */
static void request(const char *assignment, GHashTable *seen, GArray *facts)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return;
    g_autofree char *name = g_strndup(assignment, (size_t)(equals - assignment));
    if (setting_is_stored(name) && g_hash_table_add(seen, g_strdup(name)))
        facts_add(facts, FACT_REQUESTED, name, equals + 1);
}

/* NCCL takes all before the first "=" as the name and all after it as the value. The line itself
 * stays out of the message, since it could hold a secret. */
static const char *line_fault(const char *line)
{
    /* The first that matches counts. */
    static const struct {
        const char *pattern;
        const char *fault;
    } forms[] = {
        {"^(\\xef\\xbb\\xbf)?\\s*(#[^\\r]*\\r?)?\\z", NULL},
        {"\\r", "has a carriage return, which NCCL takes as text; use Unix line ends"},
        {"^\\xef\\xbb\\xbf",
         "has a byte-order mark, so NCCL ignores it; save the file without one"},
        {"^(?!\\w+=)", "is not NAME=VALUE, so NCCL ignores it; use no spaces and no 'export'"},
        {"^\\w+=[\"']", "has quotes, which NCCL keeps in the value; remove them"},
        {"\\s#", "has a comment, which NCCL keeps in the value; give it a line of its own"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (g_regex_match_simple(forms[i].pattern, line, G_REGEX_RAW, 0))
            return forms[i].fault;
    return NULL;
}

static void read_nccl_conf(const char *path, GHashTable *seen, GArray *facts)
{
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    facts_add(facts, FACT_REQUESTED, "nccl_conf", path);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    bool warned = false;
    for (int i = 0; lines[i]; i++) {
        request(lines[i], seen, facts);
        const char *fault = warned ? NULL : line_fault(lines[i]);
        if (fault)
            facts_warn(facts, "nccl_conf_misread", "line %d of '%s' %s", i + 1, path, fault);
        warned |= fault != NULL;
    }
}

void settings_describe(char **environment, const char *root, const char *home, GArray *facts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **assignment = environment; *assignment; assignment++)
        request(*assignment, seen, facts);
    const char *varied = g_environ_getenv(environment, VARIED_VARIABLE);
    g_auto(GStrv) names = g_strsplit(varied ? varied : "", ",", -1);
    for (char **name = names; *name; name++)
        if (!g_hash_table_contains(seen, *name))
            facts_add(facts, FACT_REQUESTED, *name, g_environ_getenv(environment, *name));

    const char *named = g_environ_getenv(environment, "NCCL_CONF_FILE");
    if (named && *named != '\0') {
        read_nccl_conf(named, seen, facts);
        if (!facts_have(facts, "nccl_conf", named))
            facts_warn(facts, "nccl_conf_misread",
                       "NCCL_CONF_FILE names '%s', which cannot be read, so NCCL ignores it; give "
                       "a file that every host has",
                       named);
    } else if (home) {
        g_autofree char *personal = g_build_filename(home, ".nccl.conf", NULL);
        read_nccl_conf(personal, seen, facts);
    }
    g_autofree char *shared = g_strconcat(root, "/etc/nccl.conf", NULL);
    read_nccl_conf(shared, seen, facts);
}

void settings_describe_slurm(char **environment, GArray *facts)
{
    static const struct {
        const char *name;
        const char *variable;
    } job[] = {
        {"slurm_job", "SLURM_JOB_ID"},         {"slurm_step", "SLURM_STEP_ID"},
        {"slurm_job_name", "SLURM_JOB_NAME"},  {"slurm_partition", "SLURM_JOB_PARTITION"},
        {"slurm_nodes", "SLURM_JOB_NODELIST"}, {"slurm_restarts", "SLURM_RESTART_COUNT"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(job); i++)
        facts_observe(facts, job[i].name, g_environ_getenv(environment, job[i].variable));

    const char *array = g_environ_getenv(environment, "SLURM_ARRAY_JOB_ID");
    const char *task = g_environ_getenv(environment, "SLURM_ARRAY_TASK_ID");
    if (array && task)
        facts_observe_take(facts, "slurm_array_task", g_strconcat(array, "_", task, NULL));
}

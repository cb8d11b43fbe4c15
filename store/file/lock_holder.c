#include "store/file/lock_holder.h"

#include "store/base/intern.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define GROUP "writer"

/* Fields of /proc/PID/stat, counted from the one after the command's name. */
#define STAT_STATE 0
#define STAT_START_TIME 19

static char *read_line(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : g_strdup("");
}

/* NULL when the process cannot be seen. */
static char *process_field(pid_t process, guint index)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", process);
    g_autofree char *line = read_line(path);
    const char *name_end = g_strrstr(line, ") ");
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
    return index < g_strv_length(fields) ? g_strdup(fields[index]) : NULL;
}

static void set_field(GKeyFile *holder, const char *key, const char *value)
{
    g_key_file_set_value(holder, GROUP, key, value ? value : "");
}

char *lock_holder_self(void)
{
    g_autofree char *boot = read_line("/proc/sys/kernel/random/boot_id");
    g_autofree char *space = g_file_read_link("/proc/self/ns/pid", NULL);
    g_autofree char *start_time = process_field(getpid(), STAT_START_TIME);
    g_autofree char *token = g_uuid_string_random();

    g_autoptr(GKeyFile) holder = g_key_file_new();
    set_field(holder, "host", g_get_host_name());
    g_key_file_set_integer(holder, GROUP, "process", getpid());
    set_field(holder, "job", g_getenv("SLURM_JOB_ID"));
    set_field(holder, "job_cluster", g_getenv("SLURM_CLUSTER_NAME"));
    set_field(holder, "job_restarts", g_getenv("SLURM_RESTART_COUNT"));
    set_field(holder, "pod_job", g_getenv("DDLB_JOB_ID"));
    set_field(holder, "boot", boot);
    set_field(holder, "pid_namespace", space);
    set_field(holder, "process_start", start_time);
    set_field(holder, "token", token);
    return g_key_file_to_data(holder, NULL, NULL);
}

/* Text that is no holder has no fields. */
static GKeyFile *parse(const char *text)
{
    GKeyFile *holder = g_key_file_new();
    g_key_file_load_from_data(holder, text, strlen(text), G_KEY_FILE_NONE, NULL);
    return holder;
}

static const char *field(GKeyFile *holder, const char *key)
{
    g_autofree char *value = g_key_file_get_value(holder, GROUP, key, NULL);
    return intern(value ? value : "");
}

static int number(GKeyFile *holder, const char *key)
{
    return g_key_file_get_integer(holder, GROUP, key, NULL);
}

static bool share(GKeyFile *a, GKeyFile *b, const char *key)
{
    return field(a, key) == field(b, key);
}

static bool process_is_gone(GKeyFile *holder)
{
    pid_t process = number(holder, "process");
    if (process <= 0)
        return false;
    if (kill(process, 0) != 0 && errno == ESRCH)
        return true;
    g_autofree char *state = process_field(process, STAT_STATE);
    g_autofree char *start_time = process_field(process, STAT_START_TIME);
    bool number_was_reused = start_time && !g_str_equal(start_time, field(holder, "process_start"));
    return number_was_reused || g_strcmp0(state, "Z") == 0;
}

bool lock_holder_is_gone(const char *holder)
{
    g_autofree char *own_text = lock_holder_self();
    g_autoptr(GKeyFile) self = parse(own_text);
    g_autoptr(GKeyFile) other = parse(holder);
    if (*field(self, "job") && share(self, other, "job") && share(self, other, "job_cluster") &&
        number(self, "job_restarts") > number(other, "job_restarts"))
        return true;
    /* Another boot may be another cluster's host of the same name, made from the same image. */
    if (share(self, other, "host") && share(self, other, "boot") &&
        share(self, other, "pid_namespace"))
        return process_is_gone(other);
    /* A job's first pod is only replaced once it has ended. */
    return *field(self, "pod_job") && share(self, other, "pod_job");
}

char *lock_holder_describe(const char *holder)
{
    g_autoptr(GKeyFile) other = parse(holder);
    if (!*field(other, "host"))
        return g_strdup("an unknown writer");
    const char *job = field(other, "job");
    return g_strdup_printf("process %d on %s%s%s%s", number(other, "process"), field(other, "host"),
                           *job ? " (job " : "", job, *job ? ")" : "");
}

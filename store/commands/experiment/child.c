#include "store/commands/experiment/child.h"

#include "store/base/file_io.h"
#include "store/base/text.h"
#include "store/commands/experiment/keeper.h"
#include "store/formats/import/folder.h"
#include "store/workload/known_facts.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* With less than this free, a launch could not have written its results. */
#define LEAST_FREE_BYTES 65536

#define OPEN_MPI_LIST "OMPI_MCA_mca_base_env_list"

char *child_path(const Child *child, const char *name)
{
    return g_build_filename(child->folder, name, NULL);
}

static sigset_t held_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGUSR1};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

bool child_hold_signals(GError **error)
{
    sigset_t set = held_signals();
    return (signal(SIGCHLD, SIG_DFL) != SIG_ERR && sigprocmask(SIG_BLOCK, &set, NULL) == 0) ||
           error_errno(error, "catch", "signals");
}

/* Sleeps until a child ends, or for that long. True if a signal to stop came. */
static bool doze(double seconds)
{
    sigset_t set = held_signals();
    struct timespec span = {.tv_nsec = (long)(CLAMP(seconds, 0, 0.999) * 1e9)};
    int number = sigtimedwait(&set, NULL, &span);
    return number > 0 && number != SIGCHLD;
}

static void extend_list(char ***environment, const char *name, const char *separator,
                        const GPtrArray *names)
{
    g_autofree char *more = texts_join(names, separator);
    const char *list = g_environ_getenv(*environment, name);
    g_autofree char *longer = list && *list ? g_strconcat(list, separator, more, NULL) : NULL;
    *environment = g_environ_setenv(*environment, name, longer ? longer : more, TRUE);
}

/* Open MPI passes few variables to other hosts. Its list of more cannot be used beside the
 * command's own -x, but its file can. srun and MPICH's launcher pass all by default. */
static bool forward(const Child *child, const GPtrArray *names, char ***environment, GError **error)
{
    const char *exported = g_getenv("SLURM_EXPORT_ENV");
    if (exported && !g_str_has_prefix(exported, "ALL")) {
        if (g_str_equal(exported, "NONE"))
            *environment = g_environ_setenv(*environment, "SLURM_EXPORT_ENV", "ALL", TRUE);
        else
            extend_list(environment, "SLURM_EXPORT_ENV", ",", names);
    }
    if (g_getenv(OPEN_MPI_LIST)) {
        const char *delimiter = g_getenv(OPEN_MPI_LIST "_delimiter");
        extend_list(environment, OPEN_MPI_LIST, delimiter ? delimiter : ";", names);
        return true;
    }
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(lines, "-x %s\n", (const char *)names->pdata[i]);
    g_autofree char *path = child_path(child, "forwarded");
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, path);
    extend_list(environment, "OMPI_MCA_mca_base_envar_file_prefix", ",", paths);
    return g_file_set_contents_full(path, lines->str, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

static GStrv make_environment(const Child *child, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) watched = g_ptr_array_new();
    for (guint i = 0; i < child->arm->variables->len; i++) {
        const ArmVariable *variable = &g_array_index(child->arm->variables, ArmVariable, i);
        environment = variable->value
                          ? g_environ_setenv(environment, variable->name, variable->value, TRUE)
                          : g_environ_unsetenv(environment, variable->name);
        g_ptr_array_add(watched, (gpointer)variable->name);
        if (variable->value)
            g_ptr_array_add(names, (gpointer)variable->name);
    }
    g_autofree char *varied = texts_join(watched, ",");
    g_autofree char *store = child_path(child, CHILD_STORE);
    environment = g_environ_setenv(environment, OUTPUT_VARIABLE, store, TRUE);
    g_ptr_array_add(names, (gpointer)OUTPUT_VARIABLE);
    if (*varied) {
        environment = g_environ_setenv(environment, VARIED_VARIABLE, varied, TRUE);
        g_ptr_array_add(names, (gpointer)VARIED_VARIABLE);
    }
    return forward(child, names, &environment, error) ? g_steal_pointer(&environment) : NULL;
}

static void prepare_launch(gpointer experiment)
{
    sigset_t set = held_signals();
    keeper_stand_between(GPOINTER_TO_INT(experiment));
    if (sigprocmask(SIG_UNBLOCK, &set, NULL) != 0 || signal(SIGXFSZ, SIG_DFL) == SIG_ERR)
        _exit(126);
}

static int create(const Child *child, const char *name, GError **error)
{
    g_autofree char *path = child_path(child, name);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (descriptor < 0)
        error_set_errno(error, "create", path);
    return descriptor;
}

static bool spawn(const Child *child, GPid *pid, GError **error)
{
    g_auto(GStrv) environment = make_environment(child, error);
    int output = environment ? create(child, CHILD_OUTPUT, error) : -1;
    int errors = output >= 0 ? create(child, CHILD_ERRORS, error) : -1;
    bool ok = errors >= 0 &&
              g_spawn_async_with_fds(NULL, child->arm->command, environment,
                                     G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD,
                                     prepare_launch, GINT_TO_POINTER(getpid()), pid, -1, output,
                                     errors, error);
    if (output >= 0)
        close(output);
    if (errors >= 0)
        close(errors);
    return ok;
}

static int64_t bytes_written(const Child *child)
{
    g_autoptr(GPtrArray) files = folder_files(child->folder, ANY_DEPTH, NULL);
    int64_t total = 0;
    GStatBuf status;
    for (guint i = 0; files && i < files->len; i++)
        total += g_stat(files->pdata[i], &status) == 0 ? status.st_size : 0;
    return total;
}

static bool is_disk_full(const Child *child)
{
    struct statvfs disk;
    return statvfs(child->folder, &disk) == 0 && disk.f_blocks > 0 &&
           (double)disk.f_bfree * (double)disk.f_frsize < LEAST_FREE_BYTES;
}

/* A quota shows only in a write. */
static bool can_write(const Child *child)
{
    static const char block[4096];
    g_autofree char *path = child_path(child, "room");
    bool ok =
        g_file_set_contents_full(path, block, sizeof block, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    int cause = errno;
    g_unlink(path);
    return ok || (cause != ENOSPC && cause != EDQUOT);
}

static ChildEnd await(Child *child, GPid pid, GTimer *timer)
{
    int64_t written = -1;
    for (double last_sign = 0; waitpid(pid, &child->status, WNOHANG) != pid;) {
        double now = g_timer_elapsed(timer, NULL);
        int64_t before = written;
        written = bytes_written(child);
        child->lacked_space |= is_disk_full(child);
        last_sign = written != before ? now : last_sign;
        if (now - last_sign > child->patience_seconds)
            return CHILD_HUNG;
        if (now >= child->limit_seconds)
            return CHILD_OUT_OF_TIME;
        if (doze(child->limit_seconds - now))
            return CHILD_INTERRUPTED;
    }
    return CHILD_EXITED;
}

/* A batch system that ends the job signals the launch and us at about the same time. */
static bool died_with_us(const Child *child)
{
    int code =
        WIFSIGNALED(child->status) ? 128 + WTERMSIG(child->status) : WEXITSTATUS(child->status);
    return code != 0 && (doze(0) || doze(code == 1 ? 0.2 : 1));
}

bool child_run(Child *child, GError **error)
{
    child->end = CHILD_INTERRUPTED;
    /* The last child's SIGCHLD may come before a signal to stop. */
    for (int pending = 0; pending < 2; pending++)
        if (doze(0))
            return true;
    if (!child_remove_folder(child, error))
        return false;
    /* A launch's raw output may hold secrets. */
    g_autofree char *parent = g_path_get_dirname(child->folder);
    if (g_mkdir_with_parents(child->folder, 0700) != 0 || g_chmod(parent, 0700) != 0)
        return error_errno(error, "create", child->folder);
    GPid pid = 0;
    child->started = g_get_real_time();
    g_autoptr(GTimer) timer = g_timer_new();
    if (!spawn(child, &pid, error))
        return false;
    child->end = await(child, pid, timer);
    child->seconds = g_timer_elapsed(timer, NULL);
    child->lacked_space |= is_disk_full(child) || !can_write(child);
    if (child->end != CHILD_EXITED && kill(pid, SIGTERM) == 0)
        waitpid(pid, NULL, 0);
    else if (child->end == CHILD_EXITED && died_with_us(child))
        child->end = CHILD_INTERRUPTED;
    return true;
}

char *child_failure(const Child *child)
{
    if (child->end == CHILD_HUNG)
        return g_strdup_printf("hung: it wrote nothing for %.0f s", child->patience_seconds);
    if (child->end == CHILD_OUT_OF_TIME)
        return g_strdup_printf("still ran at the time limit, after %.0f s", child->seconds);
    if (WIFSIGNALED(child->status))
        return g_strdup_printf("crashed: %s", g_strsignal(WTERMSIG(child->status)));
    return WEXITSTATUS(child->status)
               ? g_strdup_printf("exited with status %d", WEXITSTATUS(child->status))
               : NULL;
}

bool child_remove_folder(const Child *child, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(child->folder);
    if (g_file_test(parent, G_FILE_TEST_IS_SYMLINK))
        return error_false(error, ERROR_INPUT,
                           "'%s' is a link, and launches are removed from that folder; remove the "
                           "link, or choose another -o",
                           parent);
    return remove_tree(child->folder) || error_errno(error, "remove", child->folder);
}

#include "store/commands/experiment/child.h"

#include "store/base/text.h"
#include "store/formats/import/folder.h"
#include "store/workload/known_facts.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* mpirun and srun need a moment after SIGTERM to end their ranks. */
#define GRACE_SECONDS 10

#define OPEN_FOLDERS 16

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
    for (guint i = 0; i < child->arm->variables->len; i++) {
        const ArmVariable *variable = &g_array_index(child->arm->variables, ArmVariable, i);
        environment = variable->value
                          ? g_environ_setenv(environment, variable->name, variable->value, TRUE)
                          : g_environ_unsetenv(environment, variable->name);
        if (variable->value)
            g_ptr_array_add(names, (gpointer)variable->name);
    }
    g_autofree char *varied = texts_join(names, ",");
    g_autofree char *store = child_path(child, CHILD_STORE);
    environment = g_environ_setenv(environment, OUTPUT_VARIABLE, store, TRUE);
    g_ptr_array_add(names, (gpointer)OUTPUT_VARIABLE);
    if (*varied) {
        environment = g_environ_setenv(environment, VARIED_VARIABLE, varied, TRUE);
        g_ptr_array_add(names, (gpointer)VARIED_VARIABLE);
    }
    return forward(child, names, &environment, error) ? g_steal_pointer(&environment) : NULL;
}

/* It leads the launch's process group, and ends that group if the experiment dies. */
typedef struct {
    pid_t pid;
    int lifeline;
} Guard;

static bool guard_start(Guard *guard, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(error, "open", "a pipe");
    *guard = (Guard){fork(), ends[1]};
    if (guard->pid == 0) {
        char none = 0;
        const int unneeded[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, ends[1]};
        for (size_t i = 0; i < G_N_ELEMENTS(unneeded); i++)
            close(unneeded[i]);
        if (setpgid(0, 0) == 0 && read(ends[0], &none, 1) == 0 && kill(0, SIGTERM) == 0) {
            sleep(GRACE_SECONDS);
            kill(0, SIGKILL);
        }
        _exit(0);
    }
    bool ok = (guard->pid > 0 && setpgid(guard->pid, guard->pid) == 0) ||
              error_errno(error, "start", "a process");
    close(ends[0]);
    if (!ok)
        close(ends[1]);
    return ok;
}

static void guard_end(const Guard *guard)
{
    kill(-guard->pid, SIGKILL);
    waitpid(guard->pid, NULL, 0);
    close(guard->lifeline);
}

static void join_group(gpointer guard)
{
    sigset_t set = held_signals();
    if (setpgid(0, ((const Guard *)guard)->pid) != 0 || sigprocmask(SIG_UNBLOCK, &set, NULL) != 0 ||
        signal(SIGXFSZ, SIG_DFL) == SIG_ERR)
        _exit(126);
}

static int create(const Child *child, const char *name, GError **error)
{
    g_autofree char *path = child_path(child, name);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        error_set_errno(error, "create", path);
    return descriptor;
}

static bool spawn(const Child *child, Guard *guard, GPid *pid, GError **error)
{
    g_auto(GStrv) environment = make_environment(child, error);
    int output = environment ? create(child, CHILD_OUTPUT, error) : -1;
    int errors = output >= 0 ? create(child, CHILD_ERRORS, error) : -1;
    bool ok = errors >= 0 &&
              g_spawn_async_with_fds(NULL, child->arm->command, environment,
                                     G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD,
                                     join_group, guard, pid, -1, output, errors, error);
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

static ChildEnd await(Child *child, GPid pid, GTimer *timer)
{
    int64_t written = -1;
    for (double last_sign = 0; waitpid(pid, &child->status, WNOHANG) != pid;) {
        double now = g_timer_elapsed(timer, NULL);
        int64_t before = written;
        written = bytes_written(child);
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

static void stop(const Guard *guard, GPid pid)
{
    kill(-guard->pid, SIGTERM);
    for (int tenths = 0; tenths < 10 * GRACE_SECONDS; tenths++) {
        if (waitpid(pid, NULL, WNOHANG) == pid)
            return;
        g_usleep(G_USEC_PER_SEC / 10);
    }
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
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
    if (g_mkdir_with_parents(child->folder, 0777) != 0)
        return error_errno(error, "create", child->folder);
    Guard guard;
    if (!guard_start(&guard, error))
        return false;
    GPid pid = 0;
    child->started = g_get_real_time();
    g_autoptr(GTimer) timer = g_timer_new();
    bool ok = spawn(child, &guard, &pid, error);
    if (ok) {
        child->end = await(child, pid, timer);
        child->seconds = g_timer_elapsed(timer, NULL);
        if (child->end != CHILD_EXITED)
            stop(&guard, pid);
        else if (died_with_us(child))
            child->end = CHILD_INTERRUPTED;
    }
    guard_end(&guard);
    return ok;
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

/* NFS may keep a folder for a file that is still open. */
static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind,
                        struct FTW *place G_GNUC_UNUSED)
{
    return remove(path) != 0 && errno != ENOENT && kind != FTW_DP;
}

bool child_remove_folder(const Child *child, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(child->folder);
    if (g_file_test(parent, G_FILE_TEST_IS_SYMLINK))
        return error_false(error, ERROR_INPUT,
                           "'%s' is a link, and launches are removed from that folder; remove the "
                           "link, or choose another -o",
                           parent);
    return nftw(child->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
           errno == ENOENT || error_errno(error, "remove", child->folder);
}

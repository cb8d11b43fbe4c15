#include "store/commands/experiment/keeper.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_RUN 126
#define POLL_US 20000

static bool is_own_child(const char *process)
{
    g_autofree char *path = g_build_filename("/proc", process, "stat", NULL);
    g_autofree char *text = NULL;
    const char *name_end = g_ascii_isdigit(*process) && g_file_get_contents(path, &text, NULL, NULL)
                               ? strrchr(text, ')')
                               : NULL;
    return name_end && strlen(name_end) > strlen(") S ") &&
           g_ascii_strtoll(name_end + strlen(") S "), NULL, 10) == getpid();
}

/* Signals each child once, since a second SIGTERM makes mpirun abandon its ranks. The children of
 * one that dies become ours, and get their turn. */
static void end_children(int number, int seconds, pid_t told_group)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (int waited = 0; waited < seconds * G_USEC_PER_SEC; waited += POLL_US) {
        pid_t ended = 0;
        while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (ended < 0)
            return;
        g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
        for (const char *name; processes && (name = g_dir_read_name(processes));) {
            pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
            if (is_own_child(name) && getpgid(pid) != told_group &&
                g_hash_table_add(told, GINT_TO_POINTER(pid)))
                kill(pid, number);
        }
        g_usleep(POLL_US);
    }
}

/* False if SIGTERM came first. */
static bool await_launch(pid_t launch, int *status)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    while (sigwaitinfo(&set, NULL) != SIGTERM)
        for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
            if (ended == launch)
                return true;
    return false;
}

static _Noreturn void end_by(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    (void)raise(number);
    _exit(128 + number);
}

void keeper_stand_between(pid_t experiment)
{
    if (setpgid(0, 0) != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != experiment)
        _exit(CANNOT_RUN);
    pid_t launch = fork();
    if (launch < 0 || (launch == 0 && setpgid(0, 0) != 0))
        _exit(CANNOT_RUN);
    if (launch == 0)
        return;
    for (int descriptor = 0; descriptor < FD_SETSIZE; descriptor++)
        close(descriptor); /* the tarball's glibc has no closefrom */
    int status = 0;
    bool has_ended = await_launch(launch, &status);
    if (!has_ended) {
        kill(-launch, SIGTERM);
        end_children(SIGTERM, GRACE_SECONDS, launch);
    }
    kill(-launch, SIGKILL);
    end_children(SIGKILL, GRACE_SECONDS, launch);
    if (!has_ended || WIFSIGNALED(status))
        end_by(has_ended ? WTERMSIG(status) : SIGTERM);
    _exit(WEXITSTATUS(status));
}

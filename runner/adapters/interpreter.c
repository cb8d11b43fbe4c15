#include "runner/adapters/interpreter.h"

#include "runner/drivers/children.h"
#include "store/base/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_KEPT 4096
#define MOST_OUTPUT (16 << 20)
#define POLITE_MILLISECONDS 3000
#define STACK_MICROSECONDS 200000

/* The child's descriptors. Its standard input is a pipe that closes when we are gone. */
enum { CHILD_LIFELINE, CHILD_OUTPUT, CHILD_ERRORS, CHILD_SOCKET, CHILD_MEMORY, CHILD_FILES };

struct Interpreter {
    GPid pid;
    bool has_died;
    siginfo_t death;
    int socket, lifeline, output, memory;
    void *mapping;
    size_t mapped;
    GString *received;
};

static char *find_worker(GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *path = g_canonicalize_filename(DDLB_WORKER, folder);
    if (access(path, R_OK) == 0)
        return g_steal_pointer(&path);
    error_set_errno(error, "read", path);
    return NULL;
}

/* posix_spawn, since fork() is not safe beside memory that is registered with an adapter. */
static int spawn(GPid *pid, char **words, char **environment, const int files[CHILD_FILES])
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    int copies[CHILD_FILES];
    for (int i = 0; i < CHILD_FILES; i++) {
        copies[i] = fcntl(files[i], F_DUPFD_CLOEXEC, CHILD_FILES);
        failure = failure         ? failure
                  : copies[i] < 0 ? errno
                                  : posix_spawn_file_actions_adddup2(&actions, copies[i], i);
    }
    failure = failure ? failure : posix_spawnattr_init(&attributes);
    if (!failure) {
        failure = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
        failure = failure ? failure
                          : posix_spawnp(pid, words[0], &actions, &attributes, words, environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < CHILD_FILES; i++)
        close(copies[i]);
    return failure;
}

static void interpreter_free(Interpreter *interpreter)
{
    const int files[] = {interpreter->socket, interpreter->lifeline, interpreter->output,
                         interpreter->memory};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        close(files[i]);
    if (interpreter->mapping)
        munmap(interpreter->mapping, interpreter->mapped);
    g_string_free(interpreter->received, TRUE);
    g_free(interpreter);
}

Interpreter *interpreter_start(const char *python, char **environment, GError **error)
{
    g_autofree char *worker = find_worker(error);
    if (!worker)
        return NULL;
    int sockets[] = {-1, -1};
    int lifeline[] = {-1, -1};
    int output = memfd_create("ddlb-output", MFD_CLOEXEC);
    int memory = memfd_create("ddlb-arrays", MFD_CLOEXEC);
    bool is_ready = output >= 0 && memory >= 0 && fcntl(output, F_SETFL, O_APPEND) == 0 &&
                    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                    pipe2(lifeline, O_CLOEXEC) == 0;
    int failure = is_ready ? 0 : errno;
    Interpreter *interpreter = g_new(Interpreter, 1);
    *interpreter = (Interpreter){.socket = sockets[0],
                                 .lifeline = lifeline[1],
                                 .output = output,
                                 .memory = memory,
                                 .received = g_string_new(NULL)};
    const char *words[] = {python, "-B", "-u", worker, NULL};
    /* By this mark the worker finds the processes that an adapter has detached. */
    g_autofree char *mark = g_uuid_string_random();
    g_auto(GStrv) marked = g_environ_setenv(g_strdupv(environment), "DDLB_WORKER", mark, TRUE);
    if (is_ready)
        failure = spawn(&interpreter->pid, (char **)words, marked,
                        (int[]){lifeline[0], output, output, sockets[1], memory});
    close(lifeline[0]);
    close(sockets[1]);
    if (!failure) {
        g_array_append_val(children_running(), interpreter->pid);
        return interpreter;
    }
    interpreter_free(interpreter);
    error_set(error, ERROR_INPUT, "cannot run '%s': %s; name an interpreter with --python", python,
              g_strerror(failure));
    return NULL;
}

/* It stays unreaped, so that its number still names its group. */
static bool has_died(Interpreter *interpreter)
{
    interpreter->has_died =
        interpreter->has_died ||
        waitid(P_PID, (id_t)interpreter->pid, &interpreter->death, WEXITED | WNOHANG | WNOWAIT) ||
        interpreter->death.si_pid != 0;
    return interpreter->has_died;
}

void interpreter_stop(Interpreter *interpreter, bool politely)
{
    shutdown(interpreter->socket, SHUT_WR);
    for (int i = 0; politely && i < POLITE_MILLISECONDS && !has_died(interpreter); i++)
        g_usleep(1000);
    kill(-interpreter->pid, SIGKILL);
    kill(interpreter->pid, SIGKILL);
    while (waitpid(interpreter->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    GArray *children = children_running();
    for (guint i = children->len; i-- > 0;)
        if (g_array_index(children, GPid, i) == interpreter->pid)
            g_array_remove_index(children, i);
    interpreter_free(interpreter);
}

void interpreter_send(Interpreter *interpreter, json_t *request)
{
    char *text = json_dumps(request, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text ? text : "", "\n", NULL);
    free(text);
    json_decref(request);
    for (const char *rest = line; *rest;) {
        ssize_t sent = send(interpreter->socket, rest, strlen(rest), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return;
        rest += MAX(sent, 0);
    }
}

static void limit_output(const Interpreter *interpreter, off_t most)
{
    if (lseek(interpreter->output, 0, SEEK_END) > most && ftruncate(interpreter->output, 0) != 0)
        kill(interpreter->pid, SIGKILL); /* or it would fill the memory */
}

Reply interpreter_receive(Interpreter *interpreter, int milliseconds, json_t **message)
{
    GString *received = interpreter->received;
    const char *end = NULL;
    while (!(end = memchr(received->str, '\n', received->len))) {
        struct pollfd wanted = {interpreter->socket, .events = POLLIN};
        char bytes[4096];
        bool is_ready = poll(&wanted, 1, milliseconds) > 0;
        ssize_t size = is_ready ? recv(interpreter->socket, bytes, sizeof bytes, MSG_DONTWAIT) : 0;
        limit_output(interpreter, MOST_OUTPUT);
        if (size <= 0 && is_ready) /* it is on its way out */
            g_usleep(1000);
        if (size <= 0)
            return has_died(interpreter) ? REPLY_DIED : REPLY_PENDING;
        g_string_append_len(received, bytes, size);
    }
    *message = json_loadb(received->str, (size_t)(end - received->str), 0, NULL);
    g_string_erase(received, 0, end + 1 - received->str);
    if (!*message)
        kill(interpreter->pid, SIGKILL);
    return *message ? REPLY_CAME : REPLY_PENDING;
}

void *interpreter_memory(Interpreter *interpreter, size_t bytes, GError **error)
{
    if (interpreter->mapping)
        munmap(g_steal_pointer(&interpreter->mapping), interpreter->mapped);
    interpreter->mapped = MAX(bytes, 1);
    void *mapping = ftruncate(interpreter->memory, (off_t)interpreter->mapped) == 0
                        ? mmap(NULL, interpreter->mapped, PROT_READ | PROT_WRITE, MAP_SHARED,
                               interpreter->memory, 0)
                        : MAP_FAILED;
    if (mapping == MAP_FAILED)
        error_set(error, ERROR_UNSUPPORTED, "cannot share its arrays with Python: %s",
                  g_strerror(errno));
    return interpreter->mapping = mapping == MAP_FAILED ? NULL : mapping;
}

char *interpreter_describe_death(const Interpreter *interpreter)
{
    const siginfo_t *death = &interpreter->death;
    return death->si_code == CLD_EXITED
               ? g_strdup_printf("exited with status %d", death->si_status)
               : g_strdup_printf("crashed (%s)", g_strsignal(death->si_status));
}

void interpreter_show_stack(Interpreter *interpreter)
{
    if (kill(interpreter->pid, SIGUSR2) == 0)
        g_usleep(STACK_MICROSECONDS);
}

GPtrArray *interpreter_take_output(Interpreter *interpreter)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    off_t size = MAX(lseek(interpreter->output, 0, SEEK_END), 0);
    off_t kept = MIN(size, OUTPUT_KEPT);
    char tail[OUTPUT_KEPT];
    if (!read_all(interpreter->output, tail, (size_t)kept, size - kept))
        return lines;
    limit_output(interpreter, 0);
    g_autofree char *text = g_utf8_make_valid(tail, kept);
    g_auto(GStrv) all = g_strsplit(text, "\n", -1);
    /* A line that was cut could hold the rest of a secret. */
    for (char **line = all + (kept < size); *line; line++)
        if (*g_strchomp(*line))
            g_ptr_array_add(lines, g_strdup(*line));
    return lines;
}

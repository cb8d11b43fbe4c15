#include "runner/machine/nccl_tap.h"

#include "runner/machine/facts.h"
#include "runner/machine/libraries.h"
#include "store/formats/nccl_log.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* NCCL's own default. None of these logs anything once the connections are made. */
#define SET_UP_SUBSYSTEMS "INIT,BOOTSTRAP,ENV"

struct NcclTap {
    int pipe[2];
    int stop; /* an eventfd */
    pthread_t thread;
    bool thread_started;
    char *subsystems;
    bool logging_choices;
    atomic_bool nccl_started;

    pthread_mutex_t reading; /* guards these five; held while writing, which can block */
    GString *unfinished_line;
    NcclLine wanted;  /* the last kind of line that the user sees; FOREIGN for none */
    NcclLine current; /* the kind of the message that is being read */
    char *copy_path;  /* NULL for stdout */
    FILE *copy;

    pthread_mutex_t noting; /* guards the log, and is never held for long */
    NcclLog *log;
};

static NcclLine wanted_lines(const char *level)
{
    if (!level)
        return NCCL_LINE_FOREIGN;
    if (g_ascii_strcasecmp(level, "VERSION") == 0)
        return NCCL_LINE_VERSION;
    if (g_ascii_strcasecmp(level, "WARN") == 0)
        return NCCL_LINE_WARN;
    bool verbose = g_regex_match_simple("^(INFO|ABORT|TRACE)$", level, G_REGEX_CASELESS, 0);
    return verbose ? NCCL_LINE_INFO : NCCL_LINE_FOREIGN;
}

/* As NCCL does: %h is the host's name up to its first dot, %p the process and %% a percent sign. */
static char *expand_path(const char *pattern)
{
    const char *host = g_get_host_name();
    GString *path = g_string_new(NULL);
    for (const char *next = pattern; *next != '\0'; next++) {
        if (next[0] != '%' || next[1] == '\0' || !strchr("hp%", next[1]))
            g_string_append_c(path, *next);
        else if (*++next == 'h')
            g_string_append_len(path, host, (gssize)strcspn(host, "."));
        else if (*next == 'p')
            g_string_append_printf(path, "%ld", (long)getpid());
        else
            g_string_append_c(path, '%');
    }
    return g_string_free(path, FALSE);
}

/* Like NCCL, this makes the file with the first line, turns to stdout if it cannot, and does not
 * end a job over a log that cannot be written. */
static void copy_line(NcclTap *tap, const char *line)
{
    if (!tap->copy && tap->copy_path)
        tap->copy = fopen(tap->copy_path, "we");
    if (!tap->copy)
        tap->copy = stdout;
    (void)fprintf(tap->copy, "%s\n", line);
    (void)fflush(tap->copy);
}

static void take_line(NcclTap *tap, const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    pthread_mutex_lock(&tap->noting);
    NcclLine kind = nccl_log_read(tap->log, valid);
    pthread_mutex_unlock(&tap->noting);
    tap->nccl_started = true;

    if (kind != NCCL_LINE_FOREIGN)
        tap->current = kind;
    if (tap->current <= tap->wanted)
        copy_line(tap, line);
}

/* Takes in every whole line that NCCL has written so far. */
static void drain(NcclTap *tap)
{
    pthread_mutex_lock(&tap->reading);
    char block[4096];
    for (ssize_t size = 0; (size = read(tap->pipe[0], block, sizeof block)) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            if (block[i] != '\n') {
                g_string_append_c(tap->unfinished_line, block[i]);
                continue;
            }
            take_line(tap, tap->unfinished_line->str);
            g_string_truncate(tap->unfinished_line, 0);
        }
    }
    pthread_mutex_unlock(&tap->reading);
}

static void *read_until_stopped(void *data)
{
    NcclTap *tap = data;
    struct pollfd watched[] = {{.fd = tap->pipe[0], .events = POLLIN},
                               {.fd = tap->stop, .events = POLLIN}};
    while (watched[1].revents == 0)
        if (poll(watched, G_N_ELEMENTS(watched), -1) > 0)
            drain(tap);
    return NULL;
}

/* The thread takes no signals: they are for the job's own handlers. */
static bool start_thread(NcclTap *tap)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&tap->thread, NULL, read_until_stopped, tap);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    tap->thread_started = failure == 0;
    return tap->thread_started;
}

static bool redirect(NcclTap *tap, const char *level)
{
    tap->stop = eventfd(0, EFD_CLOEXEC);
    if (tap->stop < 0 || pipe2(tap->pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    /* Under /proc/self, a child that inherits the variable would truncate a file of its own. */
    g_autofree char *process = g_file_read_link("/proc/self", NULL);
    if (!process)
        return false;
    g_autofree char *path = g_strdup_printf("/proc/%s/fd/%d", process, tap->pipe[1]);
    return access(path, W_OK) == 0 && start_thread(tap) &&
           g_setenv("NCCL_DEBUG_FILE", path, TRUE) && g_setenv("NCCL_DEBUG", level, TRUE) &&
           g_setenv("NCCL_DEBUG_SUBSYS", tap->subsystems, TRUE);
}

NcclTap *nccl_tap_open(const GArray *settings, GError **error)
{
    const char *level = facts_text(settings, "NCCL_DEBUG");
    const char *subsystems = facts_text(settings, "NCCL_DEBUG_SUBSYS");
    const char *path = facts_text(settings, "NCCL_DEBUG_FILE");
    NcclLine wanted = wanted_lines(level);
    bool verbose = wanted == NCCL_LINE_INFO;

    NcclTap *tap = g_new(NcclTap, 1);
    *tap = (NcclTap){
        .pipe = {-1, -1},
        .stop = -1,
        .subsystems = g_strdup(verbose && subsystems ? subsystems : SET_UP_SUBSYSTEMS),
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .unfinished_line = g_string_new(NULL),
        .wanted = wanted,
        .current = NCCL_LINE_INFO,
        .copy_path = path && wanted > NCCL_LINE_VERSION ? expand_path(path) : NULL,
        .noting = PTHREAD_MUTEX_INITIALIZER,
        .log = nccl_log_new(),
    };
    if (redirect(tap, verbose ? level : "INFO"))
        return tap;
    error_set(error, ERROR_SYSTEM, "NCCL's log cannot be read (%s)", g_strerror(errno));
    nccl_tap_close(tap);
    return NULL;
}

void nccl_tap_close(NcclTap *tap)
{
    if (!tap)
        return;
    if (tap->thread_started && eventfd_write(tap->stop, 1) == 0)
        pthread_join(tap->thread, NULL);
    /* The pipe stays open: NCCL logs as the process exits, which would raise SIGPIPE. */
    if (tap->stop >= 0)
        close(tap->stop);
    if (tap->copy && tap->copy != stdout)
        (void)fclose(tap->copy);
    nccl_log_free(tap->log);
    g_string_free(tap->unfinished_line, TRUE);
    g_free(tap->copy_path);
    g_free(tap->subsystems);
    g_free(tap);
}

/* For a list such as "INIT,NET" or "^COLL". */
static bool logs_subsystem(const char *list, const char *subsystem)
{
    g_autofree char *pattern = g_strdup_printf("(^\\^?|,)(%s|ALL)(,|$)", subsystem);
    return g_regex_match_simple(pattern, list, G_REGEX_CASELESS, 0) != (*list == '^');
}

static void check_subsystems(const char *list, GArray *facts)
{
    if (logs_subsystem(list, "COLL") || logs_subsystem(list, "TUNING"))
        facts_warn(facts, "nccl_logging",
                   "NCCL_DEBUG_SUBSYS=%s logs every operation, and that is timed too; leave out "
                   "COLL and TUNING when measuring",
                   list);
    if (!logs_subsystem(list, "INIT"))
        facts_warn(facts, "nccl_logging",
                   "NCCL_DEBUG_SUBSYS=%s hides how NCCL connects, so that is neither recorded nor "
                   "checked; include INIT",
                   list);
}

void nccl_tap_describe(NcclTap *tap, GArray *facts)
{
    drain(tap);
    pthread_mutex_lock(&tap->noting);
    nccl_log_describe(tap->log, facts);
    pthread_mutex_unlock(&tap->noting);
    if (tap->nccl_started)
        check_subsystems(tap->subsystems, facts);
}

/* NCCL reads its settings again at its first call after a reset. An empty group is that call, so
 * that the work is done here and not in a timed iteration. */
static void set_subsystems(const char *subsystems)
{
    void (*reset)(void) = NULL;
    int (*group_start)(void) = NULL;
    int (*group_end)(void) = NULL;
    /* Replacing a variable that exists moves nothing that another thread's getenv could hold. */
    if (library_function(RTLD_DEFAULT, "ncclResetDebugInit", &reset) &&
        library_function(RTLD_DEFAULT, "ncclGroupStart", &group_start) &&
        library_function(RTLD_DEFAULT, "ncclGroupEnd", &group_end) &&
        setenv("NCCL_DEBUG_SUBSYS", subsystems, 1) == 0) {
        reset();
        if (group_start() == 0)
            group_end();
    }
}

void nccl_tap_log_choices(NcclTap *tap, bool on)
{
    if (on && !tap->nccl_started)
        drain(tap);
    if (on == tap->logging_choices || !tap->nccl_started || *tap->subsystems == '^')
        return;
    g_autofree char *subsystems = g_strconcat(tap->subsystems, on ? ",TUNING,REG" : "", NULL);
    set_subsystems(subsystems);
    tap->logging_choices = on;
}

bool nccl_tap_confirm(NcclTap *tap, const char *effect)
{
    drain(tap);
    pthread_mutex_lock(&tap->noting);
    bool confirmed = nccl_log_confirm(tap->log, effect);
    pthread_mutex_unlock(&tap->noting);
    return confirmed;
}

void nccl_tap_take_choices(NcclTap *tap, GArray *facts)
{
    drain(tap);
    pthread_mutex_lock(&tap->noting);
    nccl_log_take_choices(tap->log, facts);
    pthread_mutex_unlock(&tap->noting);
}

static void append_texts(GString *line, const char *title, const GArray *facts, const char *name)
{
    g_string_append(line, title);
    if (!facts_text(facts, name))
        g_string_append(line, " none");
    for (guint i = 0; i < facts->len; i++)
        if (g_str_equal(fact_at(facts, i)->name, name))
            g_string_append_printf(line, " %s", fact_at(facts, i)->text);
}

char *nccl_tap_state(NcclTap *tap)
{
    if (!tap->nccl_started)
        return NULL;
    g_autoptr(GArray) facts = facts_new();
    pthread_mutex_lock(&tap->noting);
    nccl_log_describe(tap->log, facts);
    g_autofree char *warning = g_strdup(nccl_log_last_warning(tap->log));
    pthread_mutex_unlock(&tap->noting);

    GString *line = g_string_new(NULL);
    append_texts(line, "interface", facts, "nccl_interface");
    append_texts(line, ", network", facts, "network");
    append_texts(line, ", adapters", facts, "network_adapters");
    append_texts(line, ", transports", facts, "nccl_transport");
    g_string_append_printf(line, ", last warning: %s", warning ? warning : "none");
    return g_string_free(line, FALSE);
}

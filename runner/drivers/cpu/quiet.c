#include "runner/drivers/cpu/quiet.h"

#include "runner/drivers/clock.h"

#include <glib.h>
#include <string.h>

#define THREADS "/proc/self/task"
#define POLL_MICROSECONDS 2000

/* The state follows the thread's name, which is in parentheses and may hold more of them. */
static bool is_running(const char *thread)
{
    g_autofree char *path = g_build_filename(THREADS, thread, "stat", NULL);
    g_autofree char *line = NULL;
    const char *name_end = g_file_get_contents(path, &line, NULL, NULL) ? strrchr(line, ')') : NULL;
    return name_end && g_str_has_prefix(name_end, ") R");
}

static bool runs_alone(void)
{
    g_autoptr(GDir) threads = g_dir_open(THREADS, 0, NULL);
    int running = 0;
    for (const char *thread; threads && running < 2 && (thread = g_dir_read_name(threads));)
        running += is_running(thread);
    return running < 2;
}

bool quiet_wait(double limit_seconds)
{
    int64_t start = clock_now();
    while (!runs_alone()) {
        if (clock_seconds_since(start) >= limit_seconds)
            return false;
        g_usleep(POLL_MICROSECONDS);
    }
    return true;
}

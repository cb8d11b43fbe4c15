#include "runner/drivers/cpu/allowance.h"

#include <math.h>
#include <sched.h>
#include <string.h>

/* The number that follows `label` in a file. NAN if there is none, as for a limit of "max". */
static double read_number(const char *folder, const char *name, const char *label)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (!found)
        return NAN;
    const char *start = found + strlen(label);
    char *end = NULL;
    double number = g_ascii_strtod(start, &end);
    return end > start && number >= 0 ? number : NAN;
}

/* Page cache that is not in use counts toward a group's usage, but gives way. */
static double group_memory(const char *group)
{
    double version_2 = read_number(group, "memory.max", "") -
                       read_number(group, "memory.current", "") +
                       fmax(read_number(group, "memory.stat", "\ninactive_file "), 0);
    double version_1 = read_number(group, "memory.limit_in_bytes", "") -
                       read_number(group, "memory.usage_in_bytes", "") +
                       fmax(read_number(group, "memory.stat", "total_inactive_file "), 0);
    return fmin(version_2, version_1);
}

static double group_cpu_quota(const char *group)
{
    return fmin(read_number(group, "cpu.max", "") / read_number(group, "cpu.max", " "),
                read_number(group, "cpu.cfs_quota_us", "") /
                    read_number(group, "cpu.cfs_period_us", ""));
}

/* The tightest limit among this process's control groups and their ancestors. */
static double tightest_limit(const char *root, double (*limit_of)(const char *group))
{
    g_autofree char *list = g_build_filename(root, "proc/self/cgroup", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(list, &text, NULL, NULL))
        return INFINITY;

    double limit = INFINITY;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number, controllers, path */
        if (g_strv_length(fields) < 3)
            continue;
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *group =
                g_build_filename(root, "sys/fs/cgroup", fields[1], fields[2], NULL);
            limit = fmin(limit, limit_of(group));
        }
    }
    return limit;
}

int64_t allowance_memory(const char *root)
{
    double bytes = fmin(read_number(root, "proc/meminfo", "MemAvailable:") * 1024,
                        tightest_limit(root, group_memory));
    return bytes < (double)INT64_MAX ? (int64_t)fmax(bytes, 0) : INT64_MAX;
}

double allowance_cpu_quota(const char *root)
{
    return tightest_limit(root, group_cpu_quota);
}

/* Hardware threads of one core share its vector units, so a core counts once: as its first. */
static int core_of(int cpu)
{
    g_autofree char *folder = g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology", cpu);
    double first = read_number(folder, "thread_siblings_list", "");
    return first < CPU_SETSIZE ? (int)first : cpu;
}

int allowance_cores(const Placement *placement)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    int mine[CPU_SETSIZE] = {0};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET((size_t)cpu, &allowed))
            mine[core_of(cpu)] = 1;

    g_autoptr(GArray) all = world_gather_on_host(mine, sizeof mine);
    int users[CPU_SETSIZE] = {0};
    for (size_t i = 0; i < (size_t)all->len * CPU_SETSIZE; i++)
        users[i % CPU_SETSIZE] += ((const int *)(void *)all->data)[i];

    double share = 0;
    for (int core = 0; core < CPU_SETSIZE; core++)
        share += mine[core] ? 1.0 / users[core] : 0;
    share = fmin(share, allowance_cpu_quota("/") / placement->local_size);
    return MAX((int)(share + 1e-6), 1);
}

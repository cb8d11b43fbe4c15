#include "runner/drivers/cpu_set.h"

#include "runner/drivers/system_files.h"

static void add(CpuSet *set, uint64_t member)
{
    if (member < CPU_SET_LIMIT)
        set->words[member / 64] |= UINT64_C(1) << (member % 64);
}

bool cpu_set_has(const CpuSet *set, unsigned member)
{
    return member < CPU_SET_LIMIT && (set->words[member / 64] >> (member % 64) & 1);
}

CpuSet cpu_set_parse(const char *list)
{
    CpuSet set = {0};
    while (list && g_ascii_isdigit(*list)) {
        char *end = NULL;
        uint64_t first = g_ascii_strtoull(list, &end, 10);
        uint64_t last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : first;
        for (uint64_t member = first; member <= MIN(last, CPU_SET_LIMIT - 1); member++)
            add(&set, member);
        list = *end == ',' ? end + 1 : NULL;
    }
    return set;
}

char *cpu_set_format(const CpuSet *set)
{
    GString *list = g_string_new(NULL);
    for (unsigned member = 0; member < CPU_SET_LIMIT; member++) {
        if (!cpu_set_has(set, member))
            continue;
        if (member == 0 || !cpu_set_has(set, member - 1))
            g_string_append_printf(list, "%s%u", list->len > 0 ? "," : "", member);
        else if (!cpu_set_has(set, member + 1))
            g_string_append_printf(list, "-%u", member);
    }
    return g_string_free(list, FALSE);
}

int cpu_set_count(const CpuSet *set)
{
    int count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

bool cpu_set_within(const CpuSet *part, const CpuSet *whole)
{
    for (size_t i = 0; i < G_N_ELEMENTS(part->words); i++)
        if (part->words[i] & ~whole->words[i])
            return false;
    return true;
}

void cpu_set_unite(CpuSet *set, const CpuSet *more)
{
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        set->words[i] |= more->words[i];
}

/* A core goes by the number of its first hardware thread. */
CpuSet cpu_set_cores(const char *root, const CpuSet *cpus)
{
    CpuSet cores = {0};
    for (unsigned cpu = 0; cpu < CPU_SET_LIMIT; cpu++) {
        if (!cpu_set_has(cpus, cpu))
            continue;
        g_autofree char *siblings =
            system_read("%s/sys/devices/system/cpu/cpu%u/topology/thread_siblings_list", root, cpu);
        add(&cores, siblings ? g_ascii_strtoull(siblings, NULL, 10) : cpu);
    }
    return cores;
}

CpuSet cpu_set_numa_nodes(const char *root, const CpuSet *cpus)
{
    g_autofree char *list = system_read("%s/sys/devices/system/node/online", root);
    CpuSet online = cpu_set_parse(list);
    CpuSet nodes = {0};
    for (unsigned node = 0; node < CPU_SET_LIMIT; node++) {
        if (!cpu_set_has(&online, node))
            continue;
        g_autofree char *text =
            system_read("%s/sys/devices/system/node/node%u/cpulist", root, node);
        CpuSet members = cpu_set_parse(text);
        for (size_t i = 0; i < G_N_ELEMENTS(members.words); i++)
            if (members.words[i] & cpus->words[i])
                add(&nodes, node);
    }
    return nodes;
}

CpuSet affinity_read(const char *root)
{
    g_autofree char *status = system_read("%s/proc/self/status", root);
    g_autofree char *allowed = system_field(status, "Cpus_allowed_list");
    CpuSet cpus = cpu_set_parse(allowed);

    /* The kernel's mask can cover processors that could be plugged in and are not. */
    g_autofree char *list = system_read("%s/sys/devices/system/cpu/online", root);
    CpuSet online = cpu_set_parse(list);
    for (size_t i = 0; list && i < G_N_ELEMENTS(cpus.words); i++)
        cpus.words[i] &= online.words[i];
    return cpus;
}

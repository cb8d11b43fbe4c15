/* A set of processors, cores or NUMA nodes, and the kernel's way to write one: "0-11,96-107". */
#pragma once

#include "store/model/run.h"

/* The most processors that Linux can be built for. */
#define CPU_SET_LIMIT 8192

typedef struct {
    uint64_t words[CPU_SET_LIMIT / 64];
} CpuSet;

/* Empty for NULL. Reading stops at the first thing that is no number or range. */
CpuSet cpu_set_parse(const char *list);
char *cpu_set_format(const CpuSet *set);

bool cpu_set_has(const CpuSet *set, unsigned member);
int cpu_set_count(const CpuSet *set);
bool cpu_set_within(const CpuSet *part, const CpuSet *whole);
void cpu_set_unite(CpuSet *set, const CpuSet *more);

/* The processors that the calling process may run on. */
CpuSet affinity_read(const char *root);

/* The physical cores that those processors are on, each by its first, and their NUMA nodes. */
CpuSet cpu_set_cores(const char *root, const CpuSet *cpus);
CpuSet cpu_set_numa_nodes(const char *root, const CpuSet *cpus);

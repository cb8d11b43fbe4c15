/* Where a host's ranks run. The texts give no rank numbers, so that equal hosts share one finding;
 * the facts of each rank have the details. */
#include "runner/drivers/cpu_set.h"
#include "runner/machine/facts.h"
#include "runner/machine/findings.h"
#include "store/base/text.h"

static CpuSet rank_set(const HostFacts *host, guint index, const char *name)
{
    return cpu_set_parse(host_rank_text(host, host_rank_at(host, index), name));
}

static void check_gpus(const HostFacts *host, GArray *warnings)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    guint ranks = 0;
    for (guint i = 0; i < host->ranks->len; i++) {
        const char *uuid = host_rank_text(host, host_rank_at(host, i), "gpu_uuid");
        if (uuid)
            g_hash_table_add(used, (void *)uuid);
        ranks += uuid != NULL;
    }
    guint gpus = g_hash_table_size(used);
    if (gpus < ranks)
        facts_warn(warnings, "shared_gpu",
                   "%u ranks share %u GPU%s, so their times say nothing about speed; start one "
                   "rank for each GPU, and check CUDA_VISIBLE_DEVICES",
                   ranks, gpus, text_plural(gpus));

    const char *count = facts_text(host->facts, "gpu_count");
    guint visible = count ? (guint)g_ascii_strtoull(count, NULL, 10) : 0;
    if (visible == 1 && gpus > 1)
        facts_warn(
            warnings, "hidden_gpus",
            "each rank can reach only its own GPU, so NCCL may fail to connect them; ask for "
            "--gpus-per-node, or add --gres-flags=allow-task-sharing to --gpus-per-task");
    if (gpus < visible)
        facts_warn(warnings, "idle_gpu",
                   "%u of %u GPUs %s no rank; to measure the whole host, start %u ranks on it "
                   "(srun --ntasks-per-node=%u, mpirun -N %u)",
                   visible - gpus, visible, visible - gpus == 1 ? "has" : "have", visible, visible,
                   visible);
}

/* Ranks must share if more of them are confined to some cores than there are cores. The sets
 * that can show this are each rank's own and all together. */
static void check_cores(const HostFacts *host, GArray *warnings)
{
    guint ranks = host->ranks->len;
    g_autofree CpuSet *sets = g_new0(CpuSet, ranks + 1);
    for (guint i = 0; i < ranks; i++) {
        sets[i] = rank_set(host, i, "core_affinity");
        if (cpu_set_count(&sets[i]) == 0)
            return;
        cpu_set_unite(&sets[ranks], &sets[i]);
    }
    for (guint i = 0; i <= ranks; i++) {
        int confined = 0;
        for (guint other = 0; other < ranks; other++)
            confined += cpu_set_within(&sets[other], &sets[i]);
        int cores = cpu_set_count(&sets[i]);
        if (confined <= cores)
            continue;
        facts_warn(warnings, "shared_core",
                   "%d ranks share %d core%s, so they wait for each other; start fewer ranks, or "
                   "give each its own cores (srun --cpus-per-task, mpirun --map-by slot:PE=N)",
                   confined, cores, text_plural(cores));
        return;
    }
}

static void check_gpu_binding(const HostFacts *host, guint hosts, GArray *warnings)
{
    guint far = 0;
    guint cramped = 0;
    for (guint i = 0; i < host->ranks->len; i++) {
        CpuSet gpu_node = rank_set(host, i, "gpu_numa_node");
        CpuSet nodes = rank_set(host, i, "numa_affinity");
        CpuSet cpus = rank_set(host, i, "cpu_affinity");
        far += cpu_set_count(&nodes) > 0 && !cpu_set_within(&gpu_node, &nodes);
        cramped += cpu_set_count(&cpus) == 1;
    }
    if (far > 0)
        facts_warn(warnings, "far_gpu",
                   "%u rank%s cannot run on the NUMA node of %s GPU; bind each rank near its GPU "
                   "(see `nvidia-smi topo -m`), or not at all (srun --cpu-bind=none, mpirun "
                   "--bind-to none)",
                   far, text_plural(far), far == 1 ? "its" : "their");
    if (cramped > 0 && hosts > 1)
        facts_warn(warnings, "one_cpu",
                   "a rank is bound to one CPU, which it must share with NCCL's network thread; "
                   "give each rank two or more (srun --cpus-per-task, mpirun --bind-to none)");
}

void check_placement(const HostFacts *host, guint hosts, GArray *warnings)
{
    check_cores(host, warnings);
    if (!facts_text(host->facts, "gpu_uuid"))
        return;
    check_gpus(host, warnings);
    check_gpu_binding(host, hosts, warnings);
}

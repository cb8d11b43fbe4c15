/* Whether a host's links are up, and in use the way that was asked for. */
#include "runner/machine/fabric.h"
#include "runner/machine/facts.h"
#include "runner/machine/findings.h"

Fabric fabric_of_hosts(const GPtrArray *hosts)
{
    Fabric fabric = {hosts->len, g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
    for (guint h = 0; h < hosts->len; h++) {
        const GArray *facts = host_at(hosts, h)->facts;
        guint active = 0;
        for (guint i = 0; i < facts->len; i++) {
            Port port;
            if (!port_parse(fact_at(facts, i), &port) || !port.active)
                continue;
            active++;
            const double *best = g_hash_table_lookup(fabric.port_gigabits, port.name);
            if (!best || *best < port.gigabits)
                g_hash_table_insert(fabric.port_gigabits, (void *)port.name,
                                    g_memdup2(&port.gigabits, sizeof port.gigabits));
        }
        fabric.most_active_ports = MAX(fabric.most_active_ports, active);
    }
    return fabric;
}

/* A port that is down on every host is one that the cluster does not use. */
static void check_ports(const HostFacts *host, const Fabric *fabric, GArray *warnings)
{
    guint active = 0;
    guint down = 0;
    for (guint i = 0; i < host->facts->len; i++) {
        Port port;
        if (!port_parse(fact_at(host->facts, i), &port))
            continue;
        const double *best = g_hash_table_lookup(fabric->port_gigabits, port.name);
        active += port.active;
        down += best && !port.active;
        if (best && !port.active)
            facts_warn(warnings, "link_down",
                       "port %s is not active, though it is on other hosts; look at `ibstat` and "
                       "its cable, or leave the host out",
                       port.name);
        else if (best && port.gigabits > 0 && port.gigabits < *best)
            facts_warn(warnings, "link_slow",
                       "port %s runs at %g Gb/s, and at %g Gb/s on other hosts; look at `mlxlink` "
                       "and its cable, or leave the host out",
                       port.name, port.gigabits, *best);
    }
    if (down == 0 && active < fabric->most_active_ports)
        facts_warn(warnings, "link_down",
                   "the number of active ports is %u, and %u on other hosts; see with `ibstat` "
                   "whether an adapter is missing, or leave the host out",
                   active, fabric->most_active_ports);
}

/* EFA's ports name no link layer. */
static const char *active_fabric(const HostFacts *host)
{
    const char *name = NULL;
    Port port;
    for (guint i = 0; i < host->facts->len; i++)
        if (port_parse(fact_at(host->facts, i), &port) && port.active && (!name || port.infiniband))
            name = port.infiniband ? "InfiniBand" : port.ethernet ? "RoCE" : "EFA";
    return name;
}

static bool matches(const HostFacts *host, const char *name, const char *pattern)
{
    const char *text = facts_text(host->facts, name);
    return text && g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

static bool is_switched_on(const HostFacts *host, const char *variable)
{
    const char *text = facts_text(host->facts, variable);
    return text && g_ascii_strtoll(text, NULL, 0) > 0;
}

static void check_tcp(const HostFacts *host, GArray *warnings)
{
    const char *fabric = active_fabric(host);
    if (!fabric)
        return;
    if (facts_have(host->facts, "network", "Socket"))
        facts_warn(warnings, "tcp_beside_infiniband", "NCCL uses TCP while %s is up and idle; %s",
                   fabric,
                   is_switched_on(host, "NCCL_IB_DISABLE") ? "unset NCCL_IB_DISABLE"
                   : matches(host, "NCCL_NET", "^Socket$") ? "unset NCCL_NET"
                   : g_str_equal(fabric, "EFA")
                       ? "put the aws-ofi-nccl plug-in on LD_LIBRARY_PATH"
                       : "check NCCL_IB_HCA, and that the job can open /dev/infiniband");

    /* On GPUs, MPI carries only the job's own messages. */
    if (!facts_text(host->facts, "gpu_uuid") &&
        matches(host, "mpi_components", "pml/ob1.*btl/tcp") &&
        !matches(host, "mpi_components", "btl/(openib|uct|ofi)"))
        facts_warn(warnings, "tcp_beside_infiniband", "MPI uses TCP while %s is up and idle; %s",
                   fabric,
                   g_str_equal(fabric, "EFA")
                       ? "set OMPI_MCA_pml=cm, with an Open MPI that was built with libfabric"
                       : "set OMPI_MCA_pml=ucx, with an Open MPI that was built with UCX");
}

static void check_gpudirect(const HostFacts *host, GArray *warnings)
{
    if (!facts_have(host->facts, "gdr", "off") || facts_have(host->facts, "network", "Socket"))
        return;
    facts_warn(warnings, "gdr_off",
               "GPUDirect RDMA is off, so data for other hosts passes through host memory; %s",
               facts_text(host->facts, "NCCL_NET_GDR_LEVEL")
                   ? "check NCCL_NET_GDR_LEVEL against the distances in `nvidia-smi topo -m`"
               : facts_text(host->facts, "peermem_version")
                   ? "check in `nvidia-smi topo -m` that each GPU has an adapter near it"
                   : "load the nvidia-peermem module, or use a driver and kernel with DMA-BUF");
}

static const char *sharp_advice(const HostFacts *host, guint hosts)
{
    if (hosts == 1)
        return "it needs a job on two hosts or more";
    if (facts_have(host->facts, "collnet", "failed"))
        return "CollNet failed to start, so check that sharp_am runs, with `sharp_hello`";
    if (!is_switched_on(host, "NCCL_COLLNET_ENABLE"))
        return "set NCCL_COLLNET_ENABLE=1";
    return "put NCCL's SHARP plug-in (libnccl-net.so) on LD_LIBRARY_PATH, and check "
           "NCCL_COLLNET_NODE_THRESHOLD";
}

static void check_offloads(const HostFacts *host, guint hosts, GArray *warnings)
{
    bool wants_collnet =
        is_switched_on(host, "NCCL_COLLNET_ENABLE") || matches(host, "NCCL_ALGO", "^[^^]*collnet");
    if (wants_collnet && matches(host, "collnet", "^(off|failed)$"))
        facts_warn(warnings, "sharp_unused", "SHARP was asked for, but NCCL does not use it; %s",
                   sharp_advice(host, hosts));

    if (is_switched_on(host, "HCOLL_ENABLE_SHARP") && !facts_text(host->facts, "gpu_uuid") &&
        matches(host, "mpi_components", "^(?!.*coll/hcoll)"))
        facts_warn(warnings, "sharp_unused",
                   "HCOLL_ENABLE_SHARP asks for SHARP, but MPI does not use HCOLL; set "
                   "OMPI_MCA_coll_hcoll_enable=1, with an Open MPI that was built with it");

    /* NCCL_NVLS_ENABLE=2, the default, asks for it only where it works. */
    bool wants_nvls =
        matches(host, "NCCL_NVLS_ENABLE", "^1$") || matches(host, "NCCL_ALGO", "^[^^]*nvls");
    if (wants_nvls && matches(host, "nvls", "^(off|failed)$"))
        facts_warn(warnings, "nvls_unused",
                   "NVLink SHARP was asked for, but NCCL does not use it; it needs Hopper or later "
                   "GPUs behind NVSwitches, and a running nvidia-fabricmanager");
}

/* A virtual machine needs ACS and the IOMMU, so only bare metal is advised against them. */
static void check_pci(const HostFacts *host, GArray *warnings)
{
    if (!facts_text(host->facts, "gpu_uuid") ||
        !facts_have(host->facts, "virtualization", "bare_metal"))
        return;
    if (facts_have(host->facts, "acs", "on"))
        facts_warn(warnings, "acs_on",
                   "PCI bridges have ACS on, which sends traffic between devices through the CPU; "
                   "turn ACS off in the firmware or with `setpci`");
    if (facts_have(host->facts, "iommu", "translated"))
        facts_warn(warnings, "iommu_on",
                   "the IOMMU translates addresses, which can slow or break traffic between "
                   "devices; unless the platform needs it, boot with iommu=pt");
}

void check_network(const HostFacts *host, const Fabric *fabric, GArray *warnings)
{
    if (fabric->hosts > 1) {
        check_ports(host, fabric, warnings);
        check_tcp(host, warnings);
        check_gpudirect(host, warnings);
    }
    check_offloads(host, fabric->hosts, warnings);
    if (fabric->hosts > 1 || host->ranks->len > 1)
        check_pci(host, warnings);
}

#include "runner/machine/host.h"

#include "runner/drivers/cpu_set.h"
#include "runner/drivers/system_files.h"
#include "runner/machine/facts.h"

#include <linux/pci_regs.h>
#include <string.h>

#define PCI_BRIDGE_CLASS "0x0604"

/* ARM has no model name, only the numbers of its maker and part. */
static char *processor_name(const char *cpuinfo)
{
    char *name = system_field(cpuinfo, "model name");
    if (name)
        return name;
    g_autofree char *maker = system_field(cpuinfo, "CPU implementer");
    g_autofree char *part = system_field(cpuinfo, "CPU part");
    if (maker && part)
        return g_strdup_printf("ARM implementer %s part %s", maker, part);
    return system_field(cpuinfo, "cpu");
}

static void describe_count(GArray *facts, const char *name, const char *root, const char *unit)
{
    g_autofree char *online = system_read("%s/sys/devices/system/%s/online", root, unit);
    CpuSet set = cpu_set_parse(online);
    if (cpu_set_count(&set) > 0)
        facts_observe_number(facts, name, cpu_set_count(&set));
}

static void describe_system(const char *root, GArray *facts)
{
    describe_count(facts, "cpu_count", root, "cpu");
    describe_count(facts, "numa_nodes", root, "node");
    facts_observe_take(
        facts, "cpu_governor",
        system_read("%s/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", root));
    g_autofree char *release = system_read("%s/etc/os-release", root);
    facts_observe_take(facts, "os", system_field(release, "PRETTY_NAME"));
    facts_observe_take(facts, "kernel", system_read("%s/proc/sys/kernel/osrelease", root));
    g_autofree char *balancing = system_read("%s/proc/sys/kernel/numa_balancing", root);
    if (balancing)
        facts_observe_switch(facts, "numa_balancing", !g_str_equal(balancing, "0"));
}

/* x86 has a flag for it. Other processors leave only the firmware's names to go by. */
static bool is_guest(const char *cpuinfo, const char *vendor, const char *product)
{
    g_autofree char *flags = system_field(cpuinfo, "flags");
    if (flags)
        return g_regex_match_simple("\\bhypervisor\\b", flags, G_REGEX_RAW, 0);
    g_autofree char *names = g_strconcat(vendor ? vendor : "", " ", product, NULL);
    return !strstr(names, ".metal") &&
           g_regex_match_simple("QEMU|KVM|VMware|Xen|OpenStack|Virtual Machine|Amazon EC2|"
                                "Google Compute Engine",
                                names, G_REGEX_RAW, 0);
}

static void describe_virtualization(const char *root, const char *cpuinfo, GpuAccess gpu,
                                    GArray *facts)
{
    g_autofree char *vendor = system_read("%s/sys/class/dmi/id/sys_vendor", root);
    g_autofree char *product = system_read("%s/sys/class/dmi/id/product_name", root);
    /* A hypervisor can hide from the processor's flags, but not from the GPU's driver. */
    if (gpu != GPU_ACCESS_PASSTHROUGH && gpu != GPU_ACCESS_VIRTUAL &&
        !is_guest(cpuinfo, vendor, product)) {
        facts_observe(facts, "virtualization", cpuinfo ? "bare_metal" : NULL);
        return;
    }
    static const char *const names[] = {
        [GPU_ACCESS_NONE] = "vm",
        [GPU_ACCESS_DIRECT] = "passthrough",
        [GPU_ACCESS_PASSTHROUGH] = "passthrough",
        [GPU_ACCESS_VIRTUAL] = "vgpu",
    };
    facts_observe(facts, "virtualization", names[gpu]);
    facts_observe(facts, "vm_vendor", vendor);
}

static const char *container_name(const char *root)
{
    /* The first match counts: an image keeps the marks of the tool that built it. */
    static const struct {
        const char *name;
        const char *variable;
        const char *path;
    } marks[] = {
        {"enroot", NULL, "/.lock"}, /* its variables reach only its hooks */
        {"apptainer", "APPTAINER_CONTAINER", "/.singularity.d"},
        {"kubernetes", "KUBERNETES_SERVICE_HOST", "/var/run/secrets/kubernetes.io"},
        {"podman", NULL, "/run/.containerenv"},
        {"docker", NULL, "/.dockerenv"},
        {"other", "container", "/run/systemd/container"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if ((marks[i].variable && g_getenv(marks[i].variable)) ||
            (marks[i].path && system_has("%s%s", root, marks[i].path)))
            return marks[i].name;
    return "none";
}

/* Most groups decide, since the kernel translates for a few devices even with iommu=pt. */
static const char *iommu_state(const char *root)
{
    g_auto(GStrv) groups = system_list("%s/sys/kernel/iommu_groups", root);
    if (!groups[0])
        return system_has("%s/sys/kernel", root) ? "off" : NULL;
    int translated = 0;
    int direct = 0;
    for (char **group = groups; *group; group++) {
        g_autofree char *type = system_read("%s/sys/kernel/iommu_groups/%s/type", root, *group);
        translated += type && g_str_has_prefix(type, "DMA");
        direct += g_strcmp0(type, "identity") == 0;
    }
    if (translated + direct == 0)
        return NULL;
    return translated > direct ? "translated" : "passthrough";
}

static unsigned config_word(const guint8 *config, size_t offset)
{
    return config[offset] | (unsigned)config[offset + 1] << 8;
}

/* Walks the extended capabilities, whose list could be a loop. */
static bool bridge_redirects(const guint8 *config)
{
    size_t offset = PCI_CFG_SPACE_SIZE;
    for (int steps = 0; steps < PCI_CFG_SPACE_EXP_SIZE / 8; steps++) {
        if (offset < PCI_CFG_SPACE_SIZE || offset + PCI_ACS_CTRL + 2 > PCI_CFG_SPACE_EXP_SIZE)
            break;
        unsigned header = config_word(config, offset) | config_word(config, offset + 2) << 16;
        if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS)
            return config_word(config, offset + PCI_ACS_CTRL) & (PCI_ACS_RR | PCI_ACS_CR);
        offset = PCI_EXT_CAP_NEXT(header);
    }
    return false;
}

/* The kernel shows the extended part of the configuration space to root only. */
static const char *acs_state(const char *root)
{
    const char *state = NULL;
    g_auto(GStrv) devices = system_list("%s/sys/bus/pci/devices", root);
    for (char **device = devices; *device; device++) {
        g_autofree char *class = system_read("%s/sys/bus/pci/devices/%s/class", root, *device);
        g_autofree char *path = g_strdup_printf("%s/sys/bus/pci/devices/%s/config", root, *device);
        g_autofree char *config = NULL;
        size_t size = 0;
        if (!class || !g_str_has_prefix(class, PCI_BRIDGE_CLASS) ||
            !g_file_get_contents(path, &config, &size, NULL) || size < PCI_CFG_SPACE_EXP_SIZE)
            continue;
        if (bridge_redirects((const guint8 *)config))
            return "on";
        state = "off";
    }
    return state;
}

void host_describe(const char *root, GpuAccess gpu, GArray *facts)
{
    g_autofree char *cpuinfo = system_read("%s/proc/cpuinfo", root);
    facts_observe_take(facts, "cpu", processor_name(cpuinfo));
    describe_system(root, facts);
    describe_virtualization(root, cpuinfo, gpu, facts);
    facts_observe(facts, "container", container_name(root));
    facts_observe(facts, "iommu", iommu_state(root));
    facts_observe(facts, "acs", acs_state(root));
}

void affinity_describe(const char *root, GArray *facts)
{
    CpuSet cpus = affinity_read(root);
    CpuSet cores = cpu_set_cores(root, &cpus);
    CpuSet nodes = cpu_set_numa_nodes(root, &cpus);
    facts_observe_take(facts, "cpu_affinity", cpu_set_format(&cpus));
    facts_observe_take(facts, "core_affinity", cpu_set_format(&cores));
    facts_observe_take(facts, "numa_affinity", cpu_set_format(&nodes));
}

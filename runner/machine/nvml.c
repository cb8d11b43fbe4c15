#include "runner/machine/nvml.h"

#include "runner/drivers/system_files.h"
#include "runner/machine/counters.h"
#include "runner/machine/facts.h"
#include "runner/machine/libraries.h"

#include <dlfcn.h>
#include <string.h>

/* The part of NVML's interface that is used here; not every CUDA toolkit ships its header. */
enum { NVML_SUCCESS = 0, NVML_VOLATILE_ECC = 0 };
enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEM = 2 };
enum { NVML_MODE_PASSTHROUGH = 1, NVML_MODE_VGPU = 2 };
enum { NVML_FIELD_COMMON_LINK_SPEED = 90, NVML_FIELD_LINK_SPEED = 164 };
enum { NVML_UNSIGNED_INT = 1, NVML_UNSIGNED_LONG = 2, NVML_UNSIGNED_LONG_LONG = 3 };
enum { NVML_MAX_LINKS = 36, NVML_MAX_PROCESSES = 256, NVML_TEXT_SIZE = 96 };

typedef struct NvmlDevice NvmlDevice;

typedef struct {
    char legacy_bus_id[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned device_id;
    unsigned subsystem_id;
    char bus_id[32];
} NvmlPciInfo;

typedef struct {
    unsigned field;
    unsigned scope;
    long long timestamp;
    long long latency;
    int type;
    int status;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
} NvmlFieldValue;

typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance;
    unsigned compute_instance;
} NvmlProcess;

struct Nvml {
    void *library;
    bool started;
    NvmlDevice *gpu;
    NvmlDevice *instance; /* the MIG instance in it; or NULL */
};

/* NVML's queries come in a few shapes. Each of these is false if the driver lacks the function
 * or the GPU does not support it. */

static bool query(const Nvml *nvml, const char *name, unsigned *value)
{
    int (*function)(NvmlDevice *, unsigned *) = NULL;
    return library_function(nvml->library, name, &function) &&
           function(nvml->gpu, value) == NVML_SUCCESS;
}

static bool query_one_of(const Nvml *nvml, const char *name, unsigned which, unsigned *value)
{
    int (*function)(NvmlDevice *, unsigned, unsigned *) = NULL;
    return library_function(nvml->library, name, &function) &&
           function(nvml->gpu, which, value) == NVML_SUCCESS;
}

static bool query_reasons(const Nvml *nvml, const char *name, unsigned long long *reasons)
{
    int (*function)(NvmlDevice *, unsigned long long *) = NULL;
    return library_function(nvml->library, name, &function) &&
           function(nvml->gpu, reasons) == NVML_SUCCESS;
}

/* Zero if it is not known. */
static double query_field(const Nvml *nvml, unsigned field, unsigned scope)
{
    int (*function)(NvmlDevice *, int, NvmlFieldValue *) = NULL;
    NvmlFieldValue result = {.field = field, .scope = scope};
    if (!library_function(nvml->library, "nvmlDeviceGetFieldValues", &function) ||
        function(nvml->gpu, 1, &result) != NVML_SUCCESS || result.status != NVML_SUCCESS)
        return 0;
    if (result.type == NVML_UNSIGNED_LONG || result.type == NVML_UNSIGNED_LONG_LONG)
        return (double)result.value.wide;
    return result.type == NVML_UNSIGNED_INT ? result.value.narrow : 0;
}

static void describe_clock(const Nvml *nvml, const char *call, unsigned clock, const char *name,
                           GArray *facts)
{
    unsigned megahertz = 0;
    if (query_one_of(nvml, call, clock, &megahertz))
        facts_observe_number(facts, name, megahertz);
}

static void describe_mode(const Nvml *nvml, const char *call, const char *name, GArray *facts)
{
    int (*function)(NvmlDevice *, unsigned *, unsigned *) = NULL;
    unsigned current = 0;
    unsigned pending = 0;
    if (library_function(nvml->library, call, &function) &&
        function(nvml->gpu, &current, &pending) == NVML_SUCCESS)
        facts_observe_switch(facts, name, current != 0);
}

/* NULL if it is not known. */
static char *pci_address(const Nvml *nvml)
{
    int (*get_pci)(NvmlDevice *, NvmlPciInfo *) = NULL;
    NvmlPciInfo pci = {0};
    return library_function(nvml->library, "nvmlDeviceGetPciInfo_v3", &get_pci) &&
                   get_pci(nvml->gpu, &pci) == NVML_SUCCESS
               ? g_strdup_printf("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device)
               : NULL;
}

static void describe_pci(const Nvml *nvml, const char *root, GArray *facts)
{
    /* An idle GPU lowers its link's generation to save power, so the present one says nothing. */
    unsigned generation = 0;
    unsigned width = 0;
    if (query(nvml, "nvmlDeviceGetMaxPcieLinkGeneration", &generation) &&
        query(nvml, "nvmlDeviceGetCurrPcieLinkWidth", &width))
        facts_observe_take(facts, "pcie_link", g_strdup_printf("gen%u x%u", generation, width));

    g_autofree char *address = pci_address(nvml);
    if (!address)
        return;
    facts_observe(facts, "gpu_pci", address);
    g_autofree char *node = system_read("%s/sys/bus/pci/devices/%s/numa_node", root, address);
    if (g_strcmp0(node, "-1") != 0)
        facts_observe(facts, "gpu_numa_node", node);
}

static void describe_nvlink(const Nvml *nvml, GArray *facts)
{
    bool has_links = false;
    bool rate_known = true;
    int links_up = 0;
    double megabytes = 0;
    for (unsigned link = 0; link < NVML_MAX_LINKS; link++) {
        unsigned up = 0;
        if (!query_one_of(nvml, "nvmlDeviceGetNvLinkState", link, &up))
            continue;
        has_links = true;
        if (!up)
            continue;
        double speed = query_field(nvml, NVML_FIELD_LINK_SPEED, link);
        if (speed == 0)
            speed = query_field(nvml, NVML_FIELD_COMMON_LINK_SPEED, 0);
        links_up++;
        megabytes += speed;
        rate_known &= speed > 0;
    }
    if (has_links)
        facts_observe_number(facts, "nvlink_links", links_up);
    if (links_up > 0 && rate_known)
        facts_observe_number(facts, "nvlink_rate_gbs", megabytes / 1000);
}

void nvml_describe(const Nvml *nvml, const char *root, GArray *facts)
{
    int (*get_driver)(char *, unsigned) = NULL;
    char driver[NVML_TEXT_SIZE] = "";
    if (library_function(nvml->library, "nvmlSystemGetDriverVersion", &get_driver) &&
        get_driver(driver, sizeof driver) == NVML_SUCCESS)
        facts_observe(facts, "driver_version", driver);

    int (*get_count)(unsigned *) = NULL;
    unsigned count = 0;
    if (library_function(nvml->library, "nvmlDeviceGetCount_v2", &get_count) &&
        get_count(&count) == NVML_SUCCESS)
        facts_observe_number(facts, "gpu_count", count);

    int (*get_vbios)(NvmlDevice *, char *, unsigned) = NULL;
    char vbios[NVML_TEXT_SIZE] = "";
    if (library_function(nvml->library, "nvmlDeviceGetVbiosVersion", &get_vbios) &&
        get_vbios(nvml->gpu, vbios, sizeof vbios) == NVML_SUCCESS)
        facts_observe(facts, "gpu_vbios", vbios);

    unsigned milliwatts = 0;
    if (query(nvml, "nvmlDeviceGetEnforcedPowerLimit", &milliwatts))
        facts_observe_number(facts, "gpu_power_limit_w", milliwatts / 1000.0);

    describe_clock(nvml, "nvmlDeviceGetMaxClockInfo", NVML_CLOCK_SM, "gpu_max_clock_mhz", facts);
    describe_clock(nvml, "nvmlDeviceGetMaxClockInfo", NVML_CLOCK_MEM, "gpu_memory_clock_mhz",
                   facts);
    describe_clock(nvml, "nvmlDeviceGetApplicationsClock", NVML_CLOCK_SM,
                   "gpu_application_clock_mhz", facts);
    describe_mode(nvml, "nvmlDeviceGetEccMode", "ecc", facts);
    describe_mode(nvml, "nvmlDeviceGetMigMode", "mig", facts);
    describe_pci(nvml, root, facts);
    describe_nvlink(nvml, facts);
}

int nvml_index(const Nvml *nvml)
{
    unsigned index = 0;
    return query(nvml, "nvmlDeviceGetIndex", &index) ? (int)index : -1;
}

void nvml_read_counters(const Nvml *nvml, const char *root, GHashTable *counters)
{
    g_autofree char *address = pci_address(nvml);
    g_autofree char *name = g_strconcat("GPU", address ? " " : NULL, address, NULL);
    g_autofree char *folder = g_strconcat(root, "/sys/bus/pci/devices/", address, NULL);
    counters_read_pci(counters, name, folder);
    unsigned replays = 0;
    if (query(nvml, "nvmlDeviceGetPcieReplayCounter", &replays))
        counters_put(counters, name, "pcie_replays", replays);
    int (*get_errors)(NvmlDevice *, int, int, unsigned long long *) = NULL;
    unsigned long long count = 0;
    for (int uncorrected = 0; uncorrected < 2; uncorrected++)
        if (library_function(nvml->library, "nvmlDeviceGetTotalEccErrors", &get_errors) &&
            get_errors(nvml->gpu, uncorrected, NVML_VOLATILE_ECC, &count) == NVML_SUCCESS)
            counters_put(counters, name, uncorrected ? "ecc_uncorrected" : "ecc_corrected", count);
}

GpuAccess nvml_access(const Nvml *nvml)
{
    unsigned mode = 0;
    if (!query(nvml, "nvmlDeviceGetVirtualizationMode", &mode))
        return GPU_ACCESS_DIRECT;
    if (mode == NVML_MODE_VGPU)
        return GPU_ACCESS_VIRTUAL;
    return mode == NVML_MODE_PASSTHROUGH ? GPU_ACCESS_PASSTHROUGH : GPU_ACCESS_DIRECT;
}

void nvml_describe_throttling(const Nvml *nvml, GArray *facts)
{
    /* The other bits say that the GPU is idle, or that its clocks were set on purpose. */
    static const struct {
        unsigned bit;
        const char *name;
    } causes[] = {
        {0x04, "power_cap"},  {0x08, "hw_slowdown"},    {0x20, "sw_thermal"},
        {0x40, "hw_thermal"}, {0x80, "hw_power_brake"},
    };
    /* Drivers before 535 have only the second name, and CUDA 13 deprecates it. */
    unsigned long long reasons = 0;
    if (!query_reasons(nvml, "nvmlDeviceGetCurrentClocksEventReasons", &reasons) &&
        !query_reasons(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons", &reasons))
        return;

    guint before = facts->len;
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (reasons & causes[i].bit)
            facts_observe(facts, "throttle", causes[i].name);
    if (facts->len > before)
        describe_clock(nvml, "nvmlDeviceGetClockInfo", NVML_CLOCK_SM, "throttle_clock_mhz", facts);
}

int nvml_count_processes(const Nvml *nvml)
{
    int (*list)(NvmlDevice *, unsigned *, NvmlProcess *) = NULL;
    NvmlProcess processes[NVML_MAX_PROCESSES] = {0};
    unsigned listed = NVML_MAX_PROCESSES;
    if (!library_function(nvml->library, "nvmlDeviceGetComputeRunningProcesses_v3", &list) ||
        list(nvml->instance ? nvml->instance : nvml->gpu, &listed, processes) != NVML_SUCCESS)
        return -1;
    /* Some drivers also list a rank that only maps this GPU's memory, with none of its own. */
    int count = 0;
    for (unsigned i = 0; i < MIN(listed, NVML_MAX_PROCESSES); i++)
        count += processes[i].memory > 0;
    /* An MPS server is listed beside its clients. */
    listed = NVML_MAX_PROCESSES;
    bool has_server =
        library_function(nvml->library, "nvmlDeviceGetMPSComputeRunningProcesses_v3", &list) &&
        list(nvml->instance ? nvml->instance : nvml->gpu, &listed, processes) == NVML_SUCCESS &&
        listed > 0;
    return MAX(count - has_server, 0);
}

/* CUDA gives a MIG instance's UUID as it gives a GPU's, where NVML wants another prefix. */
static int find_gpu(Nvml *nvml, int (*find)(const char *, NvmlDevice **), const char *uuid)
{
    int status = find(uuid, &nvml->gpu);
    if (status == NVML_SUCCESS || !g_str_has_prefix(uuid, "GPU-"))
        return status;

    g_autofree char *instance_uuid = g_strconcat("MIG-", uuid + strlen("GPU-"), NULL);
    int (*get_parent)(NvmlDevice *, NvmlDevice **) = NULL;
    if (find(instance_uuid, &nvml->instance) == NVML_SUCCESS &&
        library_function(nvml->library, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle",
                         &get_parent))
        return get_parent(nvml->instance, &nvml->gpu);
    return status;
}

static bool start(Nvml *nvml, const char *library, const char *uuid, GError **error)
{
    int (*init)(void) = NULL;
    int (*find)(const char *, NvmlDevice **) = NULL;
    const char *(*explain)(int) = NULL;
    nvml->library = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!nvml->library || !library_function(nvml->library, "nvmlInit_v2", &init) ||
        !library_function(nvml->library, "nvmlDeviceGetHandleByUUID", &find) ||
        !library_function(nvml->library, "nvmlErrorString", &explain))
        return error_false(error, ERROR_UNSUPPORTED, "NVML will not load (%s)", dlerror());

    int status = init();
    if (status != NVML_SUCCESS)
        return error_false(error, ERROR_SYSTEM, "NVML will not start (%s)", explain(status));
    nvml->started = true;
    status = find_gpu(nvml, find, uuid);
    if (status != NVML_SUCCESS)
        return error_false(error, ERROR_SYSTEM, "NVML does not find the rank's GPU (%s)",
                           explain(status));
    return true;
}

Nvml *nvml_open(const char *library, const char *uuid, GError **error)
{
    g_autoptr(Nvml) nvml = g_new0(Nvml, 1);
    return start(nvml, library, uuid, error) ? g_steal_pointer(&nvml) : NULL;
}

void nvml_close(Nvml *nvml)
{
    if (!nvml)
        return;
    int (*shutdown)(void) = NULL;
    if (nvml->started && library_function(nvml->library, "nvmlShutdown", &shutdown))
        shutdown();
    if (nvml->library)
        dlclose(nvml->library);
    g_free(nvml);
}

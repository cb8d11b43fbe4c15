#include "runner/machine/machine.h"

#include "runner/drivers/system_files.h"
#include "runner/drivers/world.h"
#include "runner/machine/counters.h"
#include "runner/machine/fabric.h"
#include "runner/machine/facts.h"
#include "runner/machine/findings.h"
#include "runner/machine/libraries.h"
#include "runner/machine/nccl_tap.h"
#include "runner/machine/nvml.h"
#include "runner/machine/settings.h"
#include "runner/machine/witness.h"
#include "store/base/program.h"
#include "store/base/text.h"
#include "store/formats/nccl_log.h"

#include <math.h>
#include <pwd.h>
#include <unistd.h>

/* This system's own /sys, /proc and /etc. */
#define ROOT ""

struct Machine {
    GArray *settings; /* Fact, with warnings about nccl.conf */
    GArray *slurm;    /* Fact */
    NcclTap *tap;     /* or NULL, with the reason in tap_error */
    GError *tap_error;
    Nvml *nvml;           /* NULL on the CPU */
    Witness *witness;     /* once the machine is described */
    GHashTable *counters; /* likewise */

    const char *stage;
    GArray *observed; /* Fact about the measurement in progress */
};

Machine *machine_new(void)
{
    Machine *machine = g_new0(Machine, 1);
    machine->settings = facts_new();
    machine->slurm = facts_new();
    machine->observed = facts_new();

    /* NCCL takes the home folder from the account, and not from HOME. */
    const struct passwd *account = getpwuid(getuid());
    settings_describe(environ, ROOT, account ? account->pw_dir : NULL, machine->settings);
    settings_describe_slurm(environ, machine->slurm);
    machine->tap = nccl_tap_open(machine->settings, &machine->tap_error);
    return machine;
}

void machine_free(Machine *machine)
{
    if (!machine)
        return;
    nccl_tap_close(machine->tap);
    g_clear_pointer(&machine->witness, witness_free);
    g_clear_pointer(&machine->counters, g_hash_table_unref);
    nvml_close(machine->nvml);
    g_clear_error(&machine->tap_error);
    g_array_unref(machine->settings);
    g_array_unref(machine->slurm);
    g_array_unref(machine->observed);
    g_free(machine);
}

static void describe_gpu(Machine *machine, const char *uuid, GArray *facts)
{
    g_autoptr(GError) error = NULL;
    if (!machine->nvml)
        machine->nvml = nvml_open(NVML_LIBRARY, uuid, &error);
    if (machine->nvml)
        nvml_describe(machine->nvml, ROOT, facts);
    else
        facts_warn(facts, "library_missing",
                   "%s, so clocks and throttling are not recorded; see whether `nvidia-smi` works "
                   "there, in the container too if there is one",
                   error->message);
    if (!facts_text(facts, "driver_version"))
        facts_observe_take(facts, "driver_version", system_read(ROOT "/sys/module/nvidia/version"));
}

static void describe_nccl(Machine *machine, const Placement *placement, GArray *facts)
{
    if (machine->tap)
        nccl_tap_describe(machine->tap, facts);
    else
        facts_warn(facts, "nccl_logging",
                   "%s, so how NCCL connects is neither recorded nor checked; mount /proc",
                   machine->tap_error->message);

    const char *adapters = facts_text(facts, "network_adapters");
    double rate = adapters ? fabric_link_rate(ROOT, adapters, placement->local_size) : NAN;
    if (placement->nodes > 1 && !isnan(rate))
        facts_observe_number(facts, "link_rate_gbs", rate);
}

static GArray *describe_rank(Machine *machine, const Engine *engine, const Placement *placement)
{
    GArray *facts = g_array_copy(machine->settings);
    facts_observe(facts, "host", world_node_name());
    facts_observe(facts, "ddlb_version", program_version());
    engine_describe(engine, facts);
    affinity_describe(ROOT, facts);
    libraries_describe_mpi(facts);
    g_autofree char *maps = system_read(ROOT "/proc/self/maps");
    libraries_describe_loaded(maps, facts);

    if (engine_gpu_uuid(engine)) {
        describe_gpu(machine, engine_gpu_uuid(engine), facts);
        describe_nccl(machine, placement, facts);
    }
    return facts;
}

static GArray *describe_host(const Machine *machine, const Engine *engine)
{
    GpuAccess gpu = GPU_ACCESS_NONE;
    if (engine_gpu_uuid(engine))
        gpu = machine->nvml ? nvml_access(machine->nvml) : GPU_ACCESS_DIRECT;

    GArray *facts = g_array_copy(machine->slurm);
    host_describe(ROOT, gpu, facts);
    fabric_describe(ROOT, facts);
    if (gpu != GPU_ACCESS_NONE)
        libraries_check(machine->settings, facts_text(facts, "ib_port") != NULL, facts);
    return facts;
}

/* Collective. The Hosts on rank 0, and none on the others. */
static GPtrArray *gather(const GArray *host_facts, const GArray *rank_facts)
{
    g_autoptr(GBytes) packet = host_facts_pack(world_node_name(), host_facts, rank_facts);
    g_autoptr(GPtrArray) packets = world_gather(packet);
    return packets ? host_facts_unpack(packets) : g_ptr_array_new();
}

static GHashTable *read_counters(const Machine *machine)
{
    GHashTable *counters = counters_new();
    if (world_placement().local_rank == 0)
        counters_read_adapters(counters, ROOT);
    if (machine->nvml)
        nvml_read_counters(machine->nvml, ROOT, counters);
    return counters;
}

GArray *machine_count_errors(const Machine *machine)
{
    g_autoptr(GHashTable) now = read_counters(machine);
    g_autofree char *rise = counters_describe_rise(machine->counters, now);
    g_autofree char *text = g_strjoin("\n", world_node_name(), rise, NULL);
    g_autoptr(GBytes) own = g_bytes_new(text, strlen(text) + 1);
    g_autoptr(GPtrArray) all = world_gather(own);
    GArray *facts = facts_new();
    for (guint rank = 0; all && rank < all->len; rank++) {
        g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(all->pdata[rank], NULL), "\n", -1);
        for (char **line = lines + 1; **line; line++) {
            facts_add(facts, FACT_EVENT, FACT_ERRORS, *line);
            fact_at(facts, facts->len - 1)->host = text_intern(lines[0]);
        }
    }
    return facts;
}

int machine_gpu_index(const Machine *machine)
{
    return machine->nvml ? nvml_index(machine->nvml) : -1;
}

void machine_add_rank_facts(Machine *machine, const GArray *facts)
{
    g_array_append_vals(machine->settings, facts->data, facts->len);
}

GArray *machine_describe(Machine *machine, const Engine *engine)
{
    Placement placement = world_placement();
    g_autoptr(GArray) rank_facts = describe_rank(machine, engine, &placement);
    g_autoptr(GArray) host_facts =
        placement.local_rank == 0 ? describe_host(machine, engine) : facts_new();
    g_autoptr(GPtrArray) hosts = gather(host_facts, rank_facts);
    g_clear_pointer(&machine->counters, g_hash_table_unref);
    machine->counters = read_counters(machine);
    g_clear_pointer(&machine->witness, witness_free);
    machine->witness = witness_new(ROOT, machine->nvml, engine_gpu_uuid(engine));

    GArray *facts = facts_new();
    host_facts_list(hosts, facts);
    findings_list(hosts, facts);
    return facts;
}

void machine_enter_stage(Machine *machine, const char *stage)
{
    if (g_strcmp0(stage, machine->stage) == 0)
        return;
    bool was_timing = g_strcmp0(machine->stage, STAGE_TIMING) == 0;
    if (machine->witness && g_strcmp0(stage, STAGE_WARM_UP) == 0)
        witness_start(machine->witness);
    if (machine->witness && was_timing)
        witness_end(machine->witness);
    if (machine->nvml && was_timing)
        nvml_describe_throttling(machine->nvml, machine->observed);
    if (machine->tap)
        nccl_tap_log_choices(machine->tap, g_strcmp0(stage, STAGE_VALIDATION) == 0 ||
                                               g_strcmp0(stage, STAGE_UNTIMED_RUN) == 0);
    machine->stage = stage;
}

GArray *machine_observe(Machine *machine)
{
    machine_enter_stage(machine, NULL);
    if (machine->tap)
        nccl_tap_take_choices(machine->tap, machine->observed);

    GArray *facts = facts_new();
    witness_report(machine->witness, facts);
    if (!world_any(machine->observed->len > 0))
        return facts;
    g_autoptr(GArray) none = facts_new();
    g_autoptr(GPtrArray) hosts = gather(none, machine->observed);
    g_array_set_size(machine->observed, 0);
    host_facts_list(hosts, facts);
    return facts;
}

bool machine_confirm(Machine *machine, const char *effect)
{
    /* Only rank 0 logs its choices, so the others' silence proves nothing. */
    bool may_tell = world_rank() == 0 || g_str_equal(effect, NCCL_EFFECT_REGISTERED) ||
                    g_str_equal(effect, NCCL_EFFECT_MNNVL);
    return machine->tap && may_tell && nccl_tap_confirm(machine->tap, effect);
}

char *machine_network_state(const Machine *machine)
{
    return machine->tap ? nccl_tap_state(machine->tap) : NULL;
}

const char *machine_throttle(const Machine *machine)
{
    g_autoptr(GArray) facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    if (machine->nvml)
        nvml_describe_throttling(machine->nvml, facts);
    return facts_text(facts, "throttle");
}

/* Takes a Machine through one measurement's stages with a stand-in engine, and prints its facts as
 * lines of WHEN, HOST, RANK, KIND, NAME and TEXT between tabs.
 *
 *   PROBE_GPUS    the UUID of each rank's GPU, between commas; unset for the CPU
 *   PROBE_LOG     a file to write to NCCL's log, as NCCL would while connecting
 *   PROBE_NCCL    a real libnccl.so.2, which is made to log a warning */
#include "runner/drivers/world.h"
#include "runner/job/mpi_lifetime.h"
#include "runner/machine/facts.h"
#include "runner/machine/libraries.h"
#include "runner/machine/machine.h"

#include <dlfcn.h>
#include <stdio.h>

struct Engine {
    const char *uuid;
};

const char *engine_gpu_uuid(const Engine *engine)
{
    return engine->uuid;
}

void engine_describe(const Engine *engine, GArray *facts)
{
    facts_observe(facts, "gpu_uuid", engine->uuid);
}

static void print_facts(const char *when, GArray *facts)
{
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = fact_at(facts, i);
        printf("%s\t%s\t%d\t%s\t%s\t%s\n", when, fact->host ? fact->host : "", (int)fact->rank,
               fact->kind, fact->name, fact->text);
    }
    g_array_unref(facts);
}

static void write_log(const char *path)
{
    g_autofree char *text = NULL;
    FILE *log = fopen(g_getenv("NCCL_DEBUG_FILE"), "w");
    if (!log || !g_file_get_contents(path, &text, NULL, NULL) || fputs(text, log) < 0 ||
        fclose(log) != 0)
        g_error("cannot copy '%s' to NCCL's log", path);
}

/* Without a GPU, the real NCCL can still be made to warn: this call lacks its communicator. */
static void provoke_warning(const char *path)
{
    void *nccl = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    int (*count_ranks)(void *, int *) = NULL;
    if (!nccl || !library_function(nccl, "ncclCommCount", &count_ranks))
        g_error("%s", dlerror());
    int ranks = 0;
    count_ranks(NULL, &ranks);
}

static void enter_stage(Machine *machine, const char *stage)
{
    machine_enter_stage(machine, stage);
    if (world_rank() == 0)
        printf("stage\t%s\t%s\n", stage, g_getenv("NCCL_DEBUG_SUBSYS"));
}

int main(void)
{
    g_autoptr(Machine) machine = machine_new();
    if (!mpi_start(NULL))
        return 1;
    Engine engine = {NULL};
    g_auto(GStrv) uuids =
        g_getenv("PROBE_GPUS") ? g_strsplit(g_getenv("PROBE_GPUS"), ",", -1) : NULL;
    if (uuids)
        engine.uuid = uuids[(guint)world_rank() % g_strv_length(uuids)];
    if (g_getenv("PROBE_LOG"))
        write_log(g_getenv("PROBE_LOG"));
    if (g_getenv("PROBE_NCCL"))
        provoke_warning(g_getenv("PROBE_NCCL"));
    print_facts("survey", machine_describe(machine, &engine));

    enter_stage(machine, STAGE_VALIDATION);
    machine_enter_stage(machine, STAGE_WARM_UP);
    enter_stage(machine, STAGE_TIMING);
    print_facts("measurement", machine_observe(machine));
    print_facts("idle", machine_observe(machine));

    g_autofree char *state = machine_network_state(machine);
    if (world_rank() == 0 && state)
        printf("state\t%s\n", state);
    mpi_end(0);
    return 0;
}

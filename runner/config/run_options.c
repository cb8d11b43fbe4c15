#include "runner/config/run_options.h"

#include "runner/measure/recipe.h"

#include <string.h>

#define FLAG TAKES_BOOLEAN
#define NAMES (TAKES_TEXT | TAKES_LIST)
#define SIZES (TAKES_INTEGER | TAKES_TEXT | TAKES_LIST)

// clang-format off
const RunOption run_options[] = {
    {{"primitive", 0, "LIST", "What to measure; --list names the choices"}, NAMES, SCOPE_TEST},
    {{"m", 'm', "SIZES", "Rows of A and of the product (1024)"}, SIZES, SCOPE_TEST},
    {{"n", 'n', "SIZES", "Columns of B and of the product (128)"}, SIZES, SCOPE_TEST},
    {{"k", 'k', "SIZES", "Columns of A and rows of B (1024)"}, SIZES, SCOPE_TEST},
    {{"bytes", 0, "SIZES", "Sizes of a plain collective, as in nccl-tests (1M)"},
        SIZES, SCOPE_TEST},
    {{"model", 0, "NAME", "One transformer layer's GEMMs: a preset or a config.json"},
        TAKES_TEXT, SCOPE_TEST},
    {{"workload", 0, "FILE", "The collectives of a job's trace, NCCL log or CSV; may repeat"},
        0, SCOPE_JOB},
    {{"tokens", 0, "SIZES", "Tokens in a batch, for --model"}, SIZES, SCOPE_TEST},
    {{"experts", 0, "LIST", "Experts in all, for ep_dispatch and ep_combine (8)"},
        SIZES, SCOPE_TEST},
    {{"top-k", 0, "LIST", "The experts that each token goes to (2)"}, SIZES, SCOPE_TEST},
    {{"routing", 0, "uniform|balanced|skewed", "How tokens choose their experts (uniform)"},
        NAMES, SCOPE_TEST},
    {{"layout", 0, "nn|tn", "B as k x n (nn), or as in nn.Linear (tn, which --model implies)"},
        NAMES, SCOPE_TEST},
    {{"dtype", 0, "LIST", "Element types (float16)"}, NAMES, SCOPE_TEST},
    {{"impl", 0, "SPEC", "'name;key=value[,value]', or all; may repeat (serial)"},
        NAMES, SCOPE_TEST},
    {{"group-size", 0, "LIST", "Split the job into groups of N ranks, which all run at once"},
        SIZES, SCOPE_TEST},
    {{"group-stride", 0, "N", "The ranks of a group are N apart (1)"}, TAKES_INTEGER, SCOPE_TEST},
    {{"where", 0, "KEY=VALUE", "Run only the matching cases; may repeat"}, NAMES, SCOPE_JOB},
    {{"test", 0, "ID", "Run only this test of the configuration; may repeat"}, 0, SCOPE_JOB},
    {{"env", 0, "NAME=VALUE", "Set a variable, overriding extra_env_vars; may repeat"},
        0, SCOPE_JOB},

    {{"adapter", 0, "FILE", "Time your own NAME.py, as py/NAME; may repeat"}, NAMES, SCOPE_JOB},
    {{"frameworks", 0, NULL, "Run an installed DDLB's own classes for DDLB's names"},
        FLAG, SCOPE_TEST},
    {{"python", 0, "PATH", "The interpreter for those (DDLB_PYTHON, else python3)"},
        TAKES_TEXT, SCOPE_JOB},

    {{"scan", 0, NULL, "Find the faulty part of this allocation, in place of a sweep"},
        0, SCOPE_JOB},
    {{"all-pairs", 0, NULL, "Scan every pair of hosts, in as many rounds as hosts"}, 0, SCOPE_JOB},
    {{"topology", 0, "FILE", "For --scan: Slurm's topology.conf, or CSV of host and switch"},
        0, SCOPE_JOB},

    {{"num-iterations", 0, "N", "Timed iterations in each measurement (50)"},
        TAKES_INTEGER, SCOPE_TEST},
    {{"num-warmups", 0, "N", "Untimed iterations before them (5)"}, TAKES_INTEGER, SCOPE_TEST},
    {{"rounds", 0, "N", "Passes over the whole sweep (3)"}, TAKES_INTEGER, SCOPE_JOB},
    {{"soak", 0, "DURATION", "Go on for that long (90s, 30m, 8h), checking every result"},
        0, SCOPE_JOB},
    {{"retakes", 0, "N", "How often to repeat what other processes disturbed (2)"},
        TAKES_INTEGER, SCOPE_JOB},
    {{"validate", 0, NULL, "Check five results of each case in each round (the default)"}, FLAG, SCOPE_TEST},
    {{"no-validate", 0, NULL, "Skip those checks"}, FLAG, SCOPE_TEST},
    {{"time-measurement-backend", 0, "cpu_clock|cuda_event", "The timer (cpu_clock)"},
        TAKES_TEXT, SCOPE_TEST},
    {{"no-barrier", 0, NULL, "Queue iterations back to back; on CUDA implies cuda_event"},
        FLAG, SCOPE_TEST},
    {{"flush-cache", 0, NULL, "Empty the cache before each iteration"}, FLAG, SCOPE_TEST},
    {{"tune", 0, NULL, "Time cuBLASLt's candidates and use the fastest"}, FLAG, SCOPE_TEST},
    {{"graph", 0, NULL, "Launch each iteration as a CUDA graph"}, FLAG, SCOPE_TEST},

    {{"device", 0, "auto|cpu|cuda", "The device (DDLB_DEVICE, else auto)"},
        TAKES_TEXT, SCOPE_JOB},
    {{"share-gpu", 0, NULL, "Let ranks share a GPU, for testing and not for timing"},
        FLAG, SCOPE_JOB},
    {{"timeout", 0, "SECONDS", "Longest time without progress (600)"},
        TAKES_INTEGER | TAKES_REAL, SCOPE_JOB},

    {{"output", 'o', "FILE", "The HDF5 store (DDLB_OUTPUT, else ddlb-{timestamp}.h5)"},
        TAKES_TEXT, SCOPE_JOB},
    {{"append", 0, NULL, "Add one more run to an existing store"}, FLAG, SCOPE_JOB},
    {{"force", 0, NULL, "Replace existing outputs"}, FLAG, SCOPE_JOB},
    {{"run", 0, "NAME", "The run's name"}, TAKES_TEXT, SCOPE_JOB},
    {{"resume", 0, NULL, "Continue that run, or the store's last; start it if it is new"},
        FLAG, SCOPE_JOB},
    {{"cluster", 0, "NAME", "The cluster (DDLB_CLUSTER, else Slurm's name, else default)"},
        TAKES_TEXT, SCOPE_JOB},
    {{"label", 0, "KEY=VALUE", "Label the run; may repeat"}, NAMES, SCOPE_JOB},
    {{"output-csv", 0, "FILE", "Also write DDLB's CSV"}, TAKES_TEXT, SCOPE_JOB},
    {{"trace", 0, "FILE", "Write a timeline of one extra iteration of each case"},
        TAKES_TEXT, SCOPE_JOB},

    {{"dry-run", 0, NULL, "Show the cases, without touching any hardware"}, 0, SCOPE_PREVIEW},
    {{"ranks", 0, "N", "With --dry-run, preview a job of N ranks"}, 0, SCOPE_PREVIEW},
    {{"nodes", 0, "N", "With --dry-run, preview a job on N hosts (1)"}, 0, SCOPE_PREVIEW},
    {{"list", 0, NULL, "Show the primitives, implementations and models"}, 0, SCOPE_PREVIEW},
    {{"check", 0, NULL, "Check the job's set-up, and measure nothing"}, 0, SCOPE_JOB},
    {{NULL, 0, NULL, NULL}, 0, SCOPE_JOB},
};
// clang-format on

static const char summary[] =
    "Time GEMMs, collectives and the schedules that overlap them, under mpirun or srun. "
    "A CONFIG is DDLB's JSON, CloudAI's test or scenario TOML, or a folder of the tests that a "
    "scenario names. Options override the files.";

static const char examples[] =
    "Lists are separated by commas, and multiply out. A size may end in K, M or G (powers of\n"
    "1024), or be a range: 512:16384:x2 doubles, and 1K:4K:+1K adds.\n"
    "\n"
    "Examples:\n"
    "  mpirun -np 8 ddlb-run --primitive tp_columnwise -m 1K:16K:x2 --impl all -o a.h5\n"
    "  mpirun -np 8 ddlb-run --primitive all_reduce,all_gather --bytes 1M:1G:x4 -o a.h5\n"
    "  mpirun -np 8 ddlb-run --model llama3-70b --tokens 512,8K --impl all -o a.h5\n"
    "  srun --mpi=pmix ddlb-run sweep.toml --run nightly-$SLURM_JOB_ID --resume -o all.h5\n"
    "  srun --mpi=pmix ddlb-run --scan -o scan.h5\n"
    "  ddlb-run config.json --dry-run --ranks 8\n"
    "\n"
    "Exit status: 0 every supported case is ok; 1 one was not, none could run, or --check or\n"
    "--scan found something; 2 bad usage or input; 3 stopped by a signal, and resumable.";

const RunOption *run_option_find(const char *name)
{
    for (const RunOption *option = run_options; option->spec.name; option++)
        if (strcmp(option->spec.name, name) == 0)
            return option;
    return NULL;
}

static void suggest(const char *option, GPtrArray *values)
{
    for (size_t i = 0; g_str_equal(option, "primitive") && primitives[i]; i++)
        g_ptr_array_add(values, (gpointer)primitives[i]->name);
    for (size_t i = 0; g_str_equal(option, "dtype") && dtypes[i].name; i++)
        g_ptr_array_add(values, (gpointer)dtypes[i].name);
    for (size_t i = 0; g_str_equal(option, "impl") && schedules[i]; i++)
        g_ptr_array_add(values, (gpointer)schedules[i]->name);
    if (g_str_equal(option, "impl"))
        g_ptr_array_add(values, (gpointer) "all py/torch py/jax");
}

Options *run_options_parse(char *const *argv, GError **error)
{
    static const struct {
        const char *first_option;
        const char *title;
    } groups[] = {
        {"primitive", "What to measure"},   {"adapter", "Time Python code"},
        {"scan", "Accept a cluster"},       {"num-iterations", "How to measure"},
        {"output", "Where the results go"}, {"dry-run", "Instead of measuring"},
    };
    static OptionSpec specs[G_N_ELEMENTS(run_options) + G_N_ELEMENTS(groups)];
    static const OptionSpec *const tables[] = {specs, NULL};
    static const CommandSpec command = {
        .name = "ddlb-run",
        .purpose = "time GEMMs, collectives and the schedules that overlap them",
        .arguments = "[CONFIG...]",
        .summary = summary,
        .examples = examples,
        .options = tables,
        .suggest = suggest,
    };
    for (size_t i = 0, group = 0; run_options[i].spec.name; i++) {
        if (group < G_N_ELEMENTS(groups) &&
            g_str_equal(groups[group].first_option, run_options[i].spec.name)) {
            specs[i + group] = (OptionSpec)OPTION_GROUP(groups[group].title);
            group++;
        }
        specs[i + group] = run_options[i].spec;
    }
    return options_parse(&command, argv, error);
}

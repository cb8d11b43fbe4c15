#include "runner/config/run_options.h"

#include "runner/measure/recipe.h"

#include <string.h>

#define MAX_RANKS (1 << 20)

#define FLAG .takes = TAKES_BOOLEAN
#define TEXT .takes = TAKES_TEXT
#define WORDS .takes = (TAKES_TEXT | TAKES_LIST)
#define SIZES .takes = (TAKES_INTEGER | TAKES_TEXT | TAKES_LIST)
#define OF_TEST .scope = SCOPE_TEST
#define OF_JOB .scope = SCOPE_JOB
#define OF_PREVIEW .scope = SCOPE_PREVIEW

const OptionSpec run_options[] = {
    OPTION_GROUP("What to measure"),
    {"primitive", 0, "LIST", "What to measure; --list names the choices", WORDS, OF_TEST},
    {"m", 'm', "SIZES", "Rows of A and of the product", "1024", SIZES, OF_TEST},
    {"n", 'n', "SIZES", "Columns of B and of the product", "128", SIZES, OF_TEST},
    {"k", 'k', "SIZES", "Columns of A and rows of B", "1024", SIZES, OF_TEST},
    {"bytes", 0, "SIZES", "Sizes of a plain collective, as in nccl-tests", "1M", SIZES, OF_TEST},
    {"model", 0, "NAME", "One transformer layer's GEMMs: a preset or a config.json", TEXT, OF_TEST},
    {"workload", 0, "FILE",
     .help = "The collectives of a job's trace, NCCL log or CSV; may repeat"},
    {"tokens", 0, "SIZES", "Tokens in a batch, for --model", SIZES, OF_TEST},
    {"experts", 0, "LIST", "Experts in all, for ep_dispatch and ep_combine", "8", SIZES, OF_TEST},
    {"top-k", 0, "LIST", "The experts that each token goes to", "2", SIZES, OF_TEST},
    {"routing", 0, "uniform|balanced|skewed", "How tokens choose their experts", "uniform", WORDS,
     OF_TEST},
    {"layout", 0, "nn|tn", "B as k x n (nn), or as in nn.Linear (tn, which --model implies)", WORDS,
     OF_TEST},
    {"dtype", 0, "LIST", "Element types", "float16", WORDS, OF_TEST},
    {"impl", 0, "SPEC",
     "'name;key=value[,value]', or all; may repeat (default: serial, or comm_only)", WORDS,
     OF_TEST},
    {"group-size", 0, "LIST", "Split the job into groups of N ranks, which all run at once", SIZES,
     OF_TEST},
    {"group-stride", 0, "N", "The ranks of a group are N apart", "1", WHOLE_NUMBER(1, MAX_RANKS),
     OF_TEST},
    {"where", 0, "KEY=VALUE", "Run only the matching cases; may repeat", WORDS, OF_JOB},
    {"test", 0, "ID", .help = "Run only this test of the configuration; may repeat"},
    {"env", 0, "NAME=VALUE", .help = "Set a variable, overriding extra_env_vars; may repeat"},

    OPTION_GROUP("Time Python code"),
    {"adapter", 0, "FILE", "Time your own NAME.py, as py/NAME; may repeat", WORDS, OF_JOB},
    {"frameworks", 0, NULL, "Run an installed DDLB's own classes for DDLB's names", FLAG, OF_TEST},
    {"python", 0, "PATH", "The interpreter for those (default: DDLB_PYTHON, else python3)", TEXT,
     OF_JOB},

    OPTION_GROUP("Accept a cluster"),
    {"scan", 0, NULL, .help = "Find the faulty part of this allocation, in place of a sweep"},
    {"all-pairs", 0, NULL, .help = "Scan every pair of hosts, in as many rounds as hosts"},
    {"topology", 0, "FILE", .help = "For --scan: Slurm's topology.conf, or CSV of host and switch"},

    OPTION_GROUP("How to measure"),
    {"num-iterations", 0, "N", "Timed iterations in each measurement", "50",
     WHOLE_NUMBER(1, MAX_ITERATIONS), OF_TEST},
    {"num-warmups", 0, "N", "Untimed iterations before them", "5", WHOLE_NUMBER(0, MAX_ITERATIONS),
     OF_TEST},
    {"rounds", 0, "N", "Passes over the whole sweep", "3", WHOLE_NUMBER(1, MAX_MEASUREMENTS),
     OF_JOB},
    {"soak", 0, "DURATION", .help = "Go on for that long (90s, 30m, 8h), checking every result"},
    {"retakes", 0, "N", "How often to repeat what other processes disturbed", "2",
     WHOLE_NUMBER(0, 100), OF_JOB},
    {"validate", 0, NULL, "Check five results of each case in each round (the default)", FLAG,
     OF_TEST},
    {"no-validate", 0, NULL, "Skip those checks", FLAG, OF_TEST},
    {"time-measurement-backend", 0, "cpu_clock|cuda_event", "The timer", "cpu_clock", TEXT,
     OF_TEST},
    {"no-barrier", 0, NULL, "Queue iterations back to back; on CUDA implies cuda_event", FLAG,
     OF_TEST},
    {"flush-cache", 0, NULL, "Empty the cache before each iteration", FLAG, OF_TEST},
    {"tune", 0, NULL, "Time cuBLASLt's candidates and use the fastest", FLAG, OF_TEST},
    {"graph", 0, NULL, "Launch each iteration as a CUDA graph", FLAG, OF_TEST},
    {"device", 0, "auto|cpu|cuda", "The device (default: DDLB_DEVICE, else auto)", TEXT, OF_JOB},
    {"share-gpu", 0, NULL, "Let ranks share a GPU, for testing and not for timing", FLAG, OF_JOB},
    {"timeout", 0, "SECONDS", "Longest time without progress", "600", ANY_NUMBER(0.1, 1e7), OF_JOB},

    OPTION_GROUP("Where the results go"),
    {"output", 'o', "FILE", "The HDF5 store (default: DDLB_OUTPUT, else ddlb-{timestamp}.h5)", TEXT,
     OF_JOB},
    {"append", 0, NULL, "Add one more run to an existing store", FLAG, OF_JOB},
    {"force", 0, NULL, "Replace existing outputs", FLAG, OF_JOB},
    {"run", 0, "NAME", "The run's name", TEXT, OF_JOB},
    {"resume", 0, NULL, "Continue that run, or the store's last; start it if it is new", FLAG,
     OF_JOB},
    {"cluster", 0, "NAME", "The cluster (default: DDLB_CLUSTER, else Slurm's name, else default)",
     TEXT, OF_JOB},
    {"label", 0, "KEY=VALUE", "Label the run; may repeat", WORDS, OF_JOB},
    {"output-csv", 0, "FILE", "Also write DDLB's CSV", TEXT, OF_JOB},
    {"trace", 0, "FILE", "Write a timeline of one extra iteration of each case", TEXT, OF_JOB},

    OPTION_GROUP("Instead of measuring"),
    {"dry-run", 0, NULL, "Show the cases, without touching any hardware", OF_PREVIEW},
    {"ranks", 0, "N", "With --dry-run, preview a job of N ranks", WHOLE_NUMBER(1, MAX_RANKS),
     OF_PREVIEW},
    {"nodes", 0, "N", "With --dry-run, preview a job on N hosts", "1", WHOLE_NUMBER(1, MAX_RANKS),
     OF_PREVIEW},
    {"list", 0, NULL, "Show the primitives, implementations and models", OF_PREVIEW},
    {"check", 0, NULL, .help = "Check the job's set-up, and measure nothing"},
    {0},
};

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

const OptionSpec *run_option_find(const char *name)
{
    for (const OptionSpec *option = run_options; option->name; option++)
        if (strcmp(option->name, name) == 0)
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

const CommandSpec run_command = {
    .name = "ddlb-run",
    .purpose = "time GEMMs, collectives and the schedules that overlap them",
    .arguments = "[CONFIG...]",
    .summary = summary,
    .examples = examples,
    .options = (const OptionSpec *const[]){run_options, NULL},
    .suggest = suggest,
};

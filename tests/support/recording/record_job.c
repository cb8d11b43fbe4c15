/* Records a run as ddlb-run does, for tests of ddlb-store that must not need MPI.
 * Usage: record_job FILE. It measures one more case for each line on standard input and answers
 * with a line, so a test can kill it at a known point. At the end of input it finishes the run. */
#include "store/base/program.h"
#include "store/file/recorder.h"

#define RANKS 2
#define ITERATIONS 3

static const struct {
    const char *impl;
    int64_t time_us;
} cases[] = {
    {"compute_only;size=unsharded", 100},
    {"serial;backend=mpi;order=AG_before", 200},
    {"coll_pipeline;backend=mpi;order=AG_before;s=4", 125},
    {"comm_only;backend=mpi;order=AG_before", 90},
};

static RunCase *plan(Run *run, size_t index)
{
    CaseKey key = {
        "tp_columnwise", cases[index].impl,    "float16", "cpu", RANKS, 1, 1024, 128, 512,
        NO_VALUE,        .method = "cpu_clock"};
    return run_plan_case(run, &key);
}

static bool measure(Recorder *recorder, Run *run, size_t index, GError **error)
{
    int64_t samples[ITERATIONS * RANKS];
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        samples[i] = cases[index].time_us * 1000 + ((int64_t)i - 3) * 100;
    Measurement measurement = measurement_new(0, STATUS_OK, NULL);
    return recorder_note_start(recorder, plan(run, index), 0, error) &&
           measurement_summarise(&measurement, samples, ITERATIONS, RANKS, error) &&
           recorder_add_measurement(recorder, plan(run, index), &measurement, samples, error);
}

static bool record(const char *path, GError **error)
{
    g_autoptr(Recorder) recorder = recorder_open(path, RECORD_KEEP, error);
    if (!recorder)
        return false;
    g_autofree char *id = g_uuid_string_random();
    Run *run = run_new(id, "ddlb-run");
    run->started = g_get_real_time();
    run->rounds = 1;
    dataset_add_run(recorder_dataset(recorder), run);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        plan(run, i);
    Fact facts[] = {
        fact_new(FACT_OBSERVED, "gpu", "Example\033[2J GPU"),
        fact_new(FACT_OBSERVED, "kernel", "6.1"),
        fact_new(FACT_REQUESTED, "NCCL_ALGO", "Ring"),
        fact_new(FACT_WARNING, "acs_on", "Turn ACS off"),
        fact_new(FACT_OBSERVED, "validate", "false"),
    };
    facts[G_N_ELEMENTS(facts) - 1].run_case = plan(run, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        run_add_fact(run, &facts[i]);
    if (!recorder_begin(recorder, run, error))
        return false;

    char line[16];
    for (size_t i = 0; i < G_N_ELEMENTS(cases) && fgets(line, sizeof line, stdin); i++)
        if (!measure(recorder, run, i, error) || puts("measured") < 0 || fflush(stdout) != 0)
            return false;
    return recorder_end(recorder, RUN_FINISHED, error);
}

int main(int argc, char **argv)
{
    program_start("record_job");
    g_autoptr(GError) error = NULL;
    if (argc == 2 && record(argv[1], &error))
        return 0;
    return error ? program_refuse(error) : EXIT_BAD_INPUT;
}

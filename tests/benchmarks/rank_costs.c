/* What one process spends as ranks grow, with no other rank present.
 *
 *     rank_costs plan RANKS PRIMITIVE IMPL    microseconds to plan, and then to lower
 *     rank_costs experts RANKS EXPERTS TOKENS   the same for ep_dispatch, with top-8 and TOKENS
 * each rank_costs record RANKS FILE            rank 0's microseconds for one measurement
 */
#include "runner/measure/recipe.h"
#include "runner/plan/lowering.h"
#include "store/file/recorder.h"
#include "store/workload/params.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define REPEATS 15
#define ITERATIONS 50

/* The processor time since the last call, which other programs and the disk hardly disturb. */
static double lap(void)
{
    static double last;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    double before = last;
    last = (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
    return last - before;
}

static void keep_least(double *least, int repeat)
{
    double time = lap();
    *least = repeat == 0 ? time : MIN(*least, time);
}

static CaseKey case_of(int64_t ranks, const char *primitive, const char *impl)
{
    return (CaseKey){primitive,  impl,           "float16", "cuda",     .ranks = ranks,
                     .nodes = 1, .m = 8 * ranks, .n = 128,  .k = ranks, .bytes = 256 * ranks};
}

static void time_planning(const CaseKey *key)
{
    double planning = 0;
    double lowering = 0;
    guint steps = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        Recipe recipe;
        lap();
        g_assert_true(recipe_read(key, 0, &recipe, NULL));
        g_autoptr(Plan) plan = recipe_plan(&recipe);
        keep_least(&planning, repeat);
        g_autoptr(Plan) lowered = plan->routing ? NULL : plan_lower(plan);
        keep_least(&lowering, repeat);
        steps = (lowered ? lowered : plan)->steps->len;
    }
    printf("%u %.1f %.1f\n", steps, planning, lowering);
}

/* As world_gather_columns does at its root, with this process sending for every rank. */
static void receive_columns(const int64_t *times, int ranks, int64_t *table)
{
    MPI_Datatype column;
    MPI_Type_vector(ITERATIONS, 1, ranks, MPI_INT64_T, &column);
    MPI_Type_commit(&column);
    for (int rank = 0; rank < ranks; rank++)
        MPI_Sendrecv(times + rank, ITERATIONS, MPI_INT64_T, 0, 0, table + rank, 1, column, 0, 0,
                     MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
}

static void time_recording(int ranks, const char *path)
{
    MPI_Init(NULL, NULL);
    g_autoptr(Recorder) recorder = recorder_open(path, RECORD_REPLACE, NULL);
    g_assert_nonnull(recorder);
    Run *run = run_new("rank_costs", "ddlb-run");
    CaseKey key = case_of(ranks, "tp_rowwise", "compute_only");
    RunCase *run_case = run_plan_case(run, &key);
    run->rounds = REPEATS;
    dataset_add_run(recorder_dataset(recorder), run);
    g_assert_true(recorder_begin(recorder, run, NULL));

    g_autofree int64_t *times = g_new(int64_t, (size_t)ranks + ITERATIONS);
    g_autofree int64_t *table = g_new(int64_t, (size_t)ranks * ITERATIONS);
    for (int i = 0; i < ranks + ITERATIONS; i++)
        times[i] = g_random_int_range(900000, 1100000);
    double least[3] = {0};
    for (int round = 0; round < REPEATS; round++) {
        Measurement measurement = measurement_new(round, STATUS_OK, NULL);
        lap();
        receive_columns(times, ranks, table);
        keep_least(&least[0], round);
        g_assert_true(measurement_summarise(&measurement, table, ITERATIONS, ranks, NULL));
        keep_least(&least[1], round);
        g_assert_true(recorder_add_measurement(recorder, run_case, &measurement, table, NULL));
        keep_least(&least[2], round);
    }
    g_assert_true(recorder_end(recorder, RUN_FINISHED, NULL));
    printf("%.1f %.1f %.1f %.1f\n", least[0], least[1], least[2], lap() / REPEATS);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >=, 4);
    int ranks = (int)strtol(argv[2], NULL, 10);
    if (g_str_equal(argv[1], "record")) {
        time_recording(ranks, argv[3]);
        return 0;
    }
    g_assert_cmpint(argc, ==, 5);
    CaseKey key = case_of(ranks, argv[3], argv[4]);
    if (g_str_equal(argv[1], "experts")) {
        key = case_of(ranks, "ep_dispatch", "coll_pipeline;backend=nccl;s=8");
        key.m = ranks * strtol(argv[4], NULL, 10);
        param_set(&key, "experts", argv[3]);
        param_set(&key, "top_k", "8");
    }
    time_planning(&key);
    return 0;
}

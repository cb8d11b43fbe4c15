#include "tests/unit/report/sketch.h"

#include "store/file/store_file.h"
#include "store/workload/impl_name.h"
#include "tests/unit/check.h"

#include <math.h>

#define ROUNDS 3
#define HOST_RANKS 8
#define FIRST_OF_MARCH 1772330400.0

Sketch *sketch_new(guint32 seed)
{
    Sketch *sketch = g_new(Sketch, 1);
    *sketch = (Sketch){dataset_new(), .random = g_rand_new_with_seed(seed), .noise = 0.006,
                       .iterations = 20, .slow_rank = NO_VALUE};
    return sketch;
}

void sketch_save(Sketch *sketch, const char *path)
{
    GError *error = NULL;
    g_autoptr(Lock) lock = lock_acquire(path, false, &error);
    assert_no_error(error);
    store_file_write(lock, sketch->dataset, &error);
    assert_no_error(error);
    sketch_free(sketch);
}

void sketch_free(Sketch *sketch)
{
    dataset_free(sketch->dataset);
    g_rand_free(sketch->random);
    g_free(sketch);
}

Run *sketch_run(Sketch *sketch, const char *name, double day)
{
    g_autofree char *id =
        g_strdup_printf("%08x%08x", g_rand_int(sketch->random), g_rand_int(sketch->random));
    Run *run = sketch->run = run_new(id, "ddlb-run");
    run->name = intern(name);
    run->state = intern(RUN_FINISHED);
    run->rounds = ROUNDS;
    run->started = llround(FIRST_OF_MARCH + 86400 * day) * G_USEC_PER_SEC;
    dataset_add_run(sketch->dataset, run);
    return run;
}

void sketch_fact(Sketch *sketch, const char *kind, const char *name, const char *text)
{
    Fact fact = fact_new(kind, name, text);
    run_add_fact(sketch->run, &fact);
}

void sketch_machine(Sketch *sketch, int64_t ranks, const char *driver)
{
    static const char *const facts[][2] = {
        {"gpu", "NVIDIA H100 80GB HBM3"},
        {"nccl_version", "2.28.9"},
        {"network", "IB"},
        {"nvlink_rate_gbs", "478.116"},
        {"link_rate_gbs", "50"},
        {"virtualization", "bare_metal"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        sketch_fact(sketch, FACT_OBSERVED, facts[i][0], facts[i][1]);
    sketch_fact(sketch, FACT_OBSERVED, "driver_version", driver);
    for (int64_t rank = 0; rank < ranks; rank++) {
        g_autofree char *host = g_strdup_printf("node%d", (int)(rank / HOST_RANKS + 1));
        Fact fact = fact_new(FACT_OBSERVED, "host", host);
        fact.host = host;
        fact.rank = rank;
        run_add_fact(sketch->run, &fact);
    }
}

static CaseKey key_new(const char *primitive, const char *impl, int64_t ranks)
{
    CaseKey key = case_key_blank();
    key.primitive = primitive;
    key.impl = impl;
    key.dtype = "bfloat16";
    key.device = "cuda";
    key.ranks = ranks;
    key.nodes = (ranks + HOST_RANKS - 1) / HOST_RANKS;
    key.method = "cpu_clock";
    case_key_intern(&key);
    return key;
}

CaseKey sketch_collective(const char *primitive, int64_t ranks, int64_t bytes)
{
    CaseKey key = key_new(primitive, "comm_only;backend=nccl", ranks);
    key.bytes = bytes;
    return key;
}

CaseKey sketch_gemm(const char *primitive, const char *impl, int64_t ranks, const int64_t mnk[3])
{
    CaseKey key = key_new(primitive, impl, ranks);
    key.m = mnk[0];
    key.n = mnk[1];
    key.k = mnk[2];
    return key;
}

static double jitter(Sketch *sketch)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += g_rand_double_range(sketch->random, -1, 1);
    return exp(sketch->noise * sum);
}

RunCase *sketch_case(Sketch *sketch, CaseKey key, double time_us)
{
    RunCase *run_case = run_plan_case(sketch->run, &key);
    int64_t columns = sketch->by_rank ? key.ranks : 1;
    int64_t slow_rank = impl_is(key.impl, "compute_only") ? sketch->slow_rank : NO_VALUE;
    int64_t count = sketch->iterations * columns;
    g_autofree int64_t *samples = g_new(int64_t, (size_t)count);
    time_us *= jitter(sketch);
    for (int round = 0; round < ROUNDS; round++) {
        for (int64_t i = 0; i < count; i++) {
            double stall = g_rand_double(sketch->random) < sketch->stall_rate ? 50 : 1;
            samples[i] = llround(1e3 * time_us * jitter(sketch) * stall *
                                 (i % columns == slow_rank ? 1.3 : 1));
        }
        GError *error = NULL;
        Measurement measurement = measurement_new(round, STATUS_OK, NULL);
        dataset_attach_samples(sketch->dataset, &measurement, samples, sketch->iterations,
                               sketch->by_rank ? columns : 0, &error);
        assert_no_error(error);
        run_case_add(run_case, &measurement);
    }
    return run_case;
}

void sketch_failure(Sketch *sketch, CaseKey key, const char *status, const char *reason)
{
    Measurement measurement = measurement_new(0, status, reason);
    run_case_add(run_plan_case(sketch->run, &key), &measurement);
}

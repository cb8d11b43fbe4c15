#include "tests/unit/report/scenes.h"

#include "store/workload/layer.h"
#include "tests/unit/report/sketch.h"

#include <math.h>

#define MIB ((int64_t)1 << 20)

/* Fills one launch of a side, which counts from 0 for the baseline. */
typedef void Launcher(Sketch *sketch, int side, int launch);

static void write_sides(Launcher *launcher, int sides, int launches)
{
    for (int side = 0; side < sides; side++) {
        Sketch *sketch = sketch_new((guint32)side + 1);
        for (int launch = 0; launch < launches; launch++) {
            g_autofree char *name = g_strdup_printf("%c%d", 'a' + side, launch + 1);
            sketch_run(sketch, name, side + launch / 24.0);
            launcher(sketch, side, launch);
        }
        g_autofree char *path = g_strdup_printf("%c.h5", 'a' + side);
        sketch_save(sketch, path);
    }
}

static double transfer_us(int64_t bytes, double gbs)
{
    return 14 + (double)bytes / gbs / 1e3;
}

static void add_collective(Sketch *sketch, const char *primitive, int64_t ranks, double gbs)
{
    for (int64_t bytes = 16384; bytes <= 1024 * MIB; bytes *= 4)
        sketch_case(sketch, sketch_collective(primitive, ranks, bytes), transfer_us(bytes, gbs));
}

static void add_schedules(Sketch *sketch, const int64_t mnk[3], double gbs)
{
    static const struct {
        const char *impl;
        double gemm, exposed;
    } schedules[] = {
        {"compute_only;size=unsharded", 1, 0},
        {"comm_only;backend=nccl;order=AG_before", 0, 1},
        {"serial;backend=nccl;order=AG_before", 1, 1},
        {"coll_pipeline;backend=nccl;order=AG_before;s=2", 1.04, 0.55},
        {"coll_pipeline;backend=nccl;order=AG_before;s=8", 1.3, 0.2},
        {"p2p_pipeline;backend=cuda;order=AG_before;offset_stream_indexing_by_rank=true;"
         "inter_stream_synchronization=false",
         1.1, 0.15},
        {"ring;backend=cuda", 1.08, 0.3},
    };
    double gemm_us = 6 + 2.0 * (double)(mnk[0] * mnk[1] * mnk[2]) / 650e6;
    for (size_t i = 0; i < G_N_ELEMENTS(schedules); i++)
        sketch_case(sketch, sketch_gemm("tp_columnwise", schedules[i].impl, 16, mnk),
                    schedules[i].gemm * gemm_us +
                        schedules[i].exposed * transfer_us(2 * mnk[0] * mnk[2], gbs));
}

/* A new driver without GPUDirect RDMA, a slow GPU, stalls and failures, all at once. */
static void launch_upgrade(Sketch *sketch, int side, int launch G_GNUC_UNUSED)
{
    sketch_machine(sketch, 16, side ? "580.65.06" : "570.86.15");
    sketch_fact(sketch, FACT_OBSERVED, "gdr", side ? "off" : "on");
    sketch_fact(sketch, FACT_REQUESTED, "NCCL_NET_GDR_LEVEL", "PHB");
    sketch->by_rank = true;
    sketch->slow_rank = side ? 11 : NO_VALUE;
    for (int64_t m = 1024; m <= 16384; m *= 2)
        add_schedules(sketch, (int64_t[]){m, 2048, 8192}, side ? 240 : 340);
    add_collective(sketch, "all_gather", 16, side ? 240 : 340);
    add_collective(sketch, "all_reduce", 16, side ? 275 : 250);

    sketch->by_rank = false;
    sketch->stall_rate = side ? 0.15 : 0;
    sketch_case(sketch, sketch_collective("broadcast", 16, MIB), 40);
    sketch->stall_rate = 0;
    sketch_failure(sketch, sketch_collective("all_to_all", 16, 1000), STATUS_UNSUPPORTED,
                   "1000 bytes do not divide among 16 ranks");
    if (side == 0) {
        sketch_case(sketch, sketch_collective("all_to_all", 16, MIB), 70);
        sketch_case(sketch, sketch_collective("all_to_all", 16, 64 * MIB), 800);
        return;
    }
    sketch_failure(sketch, sketch_collective("all_to_all", 16, 64 * MIB), STATUS_TIMEOUT,
                   "ranks 8 to 15 never arrived");
    sketch_fact(sketch, FACT_WARNING, "gdr_off", "GPUDirect RDMA is off; load nvidia_peermem.");
}

static void write_upgrade(void)
{
    write_sides(launch_upgrade, 2, 3);
}

static void launch_candidate(Sketch *sketch, int side, int launch G_GNUC_UNUSED)
{
    static const char *const kinds[] = {"bare_metal", "passthrough", "vgpu"};
    sketch_machine(sketch, 8, "580.65.06");
    run_set_label(sketch->run, "mode", kinds[side]);
    add_collective(sketch, "all_gather", 8, (double[]){400, 398, 290}[side]);
    add_collective(sketch, "reduce_scatter", 8, (double[]){390, 388, 300}[side]);
}

static void write_candidates(void)
{
    write_sides(launch_candidate, 3, 3);
}

static void add_layer(Sketch *sketch, int64_t ranks)
{
    const int64_t shapes[(LAYER_MLP_DOWN + 1)][3] = {{8192, 10240 / ranks, 8192},
                                                     {8192, 8192, 8192},
                                                     {8192, 57344 / ranks, 8192},
                                                     {8192, 8192, 28672}};
    sketch_fact(sketch, FACT_OBSERVED, FACT_MODEL, "llama3-70b");
    for (int i = 0; i < 2 * (LAYER_MLP_DOWN + 1); i++) {
        const int64_t *mnk = shapes[i / 2];
        bool by_rows = i / 2 % 2;
        const char *impl = i % 2     ? "ring;backend=nccl"
                           : by_rows ? "serial;backend=nccl"
                                     : "serial;backend=nccl;order=AG_before";
        double share = by_rows ? 1 / (double)ranks : 1;
        double gemm_us = 2.0 * (double)(mnk[0] * mnk[1] * mnk[2]) * share / 650e6;
        Fact fact = fact_new(FACT_OBSERVED, FACT_MODEL_GEMM, layer_gemm_names[i / 2]);
        fact.run_case = sketch_case(
            sketch, sketch_gemm(by_rows ? "tp_rowwise" : "tp_columnwise", impl, ranks, mnk),
            gemm_us + (i % 2 ? 0.4 : 1) * transfer_us(128 * MIB, ranks > 8 ? 90 : 400));
        run_add_fact(sketch->run, &fact);
    }
}

static void launch_scaling(Sketch *sketch, int side G_GNUC_UNUSED, int launch)
{
    int64_t ranks = (int64_t)2 << launch;
    sketch_machine(sketch, ranks, "580.65.06");
    add_layer(sketch, ranks);
    if (ranks > 8)
        add_collective(sketch, "all_reduce", ranks, ranks == 16 ? 250 : 170);
}

static void write_scaling(void)
{
    write_sides(launch_scaling, 1, 6);
}

/* A step with a new driver, a drift, a bad night, and a fault that was mended. */
static void write_nights(void)
{
    Sketch *sketch = sketch_new(1);
    for (int night = 0; night < 40; night++) {
        g_autofree char *name = g_strdup_printf("night%d", night + 1);
        sketch_run(sketch, name, night);
        sketch_machine(sketch, 8, night < 22 ? "570.86.15" : "580.65.06");
        double bad_night = night == 9 ? 1.4 : 1;
        for (int64_t bytes = MIB; bytes <= 256 * MIB; bytes *= 16) {
            double time_us = transfer_us(bytes, 400) * bad_night;
            sketch_case(sketch, sketch_collective("all_gather", 8, bytes),
                        time_us * (night < 22 ? 1 : 1.18));
            sketch_case(sketch, sketch_collective("all_reduce", 8, bytes), 2 * time_us);
        }
        sketch_case(sketch, sketch_collective("broadcast", 8, MIB), 30 * pow(1.003, night));
        CaseKey flaky = sketch_collective("send_recv", 8, MIB);
        if (night == 5)
            sketch_failure(sketch, flaky, STATUS_FAILED, "rank 3 died");
        else
            sketch_case(sketch, flaky, night >= 14 && night < 18 ? 40 : 25);
    }
    sketch_save(sketch, "a.h5");
}

static void launch_host(Sketch *sketch, int side G_GNUC_UNUSED, int launch)
{
    g_autofree char *host = g_strdup_printf("node%d", launch + 1);
    sketch_fact(sketch, FACT_OBSERVED, "host", host);
    if (launch == 40)
        sketch_failure(sketch, sketch_collective("all_gather", 8, MIB), STATUS_INVALID,
                       "wrong sums");
    else
        add_collective(sketch, "all_gather", 8, launch == 16 ? 280 : 400);
}

static void write_fleet(void)
{
    write_sides(launch_host, 1, 64);
}

static void launch_one_case(Sketch *sketch, int side G_GNUC_UNUSED, int launch G_GNUC_UNUSED)
{
    sketch->iterations = 1;
    sketch_case(sketch, sketch_collective("all_reduce", 2, MIB), 20);
}

static void write_one_case(void)
{
    write_sides(launch_one_case, 2, 1);
}

static void launch_many_cases(Sketch *sketch, int side, int launch G_GNUC_UNUSED)
{
    sketch->iterations = 3;
    for (int i = 0; i < 10000; i++) {
        g_autofree char *impl = g_strdup_printf("coll_pipeline;backend=nccl;s=%d", 1 + i % 10);
        int64_t mnk[] = {512L * (1 + i / 10 % 10), 512L * (1 + i / 100 % 10),
                         512L * (1 + i / 1000)};
        sketch_case(sketch, sketch_gemm("tp_rowwise", impl, 8, mnk),
                    (9 + (double)(mnk[0] * mnk[1] * mnk[2]) / 2e9) *
                        (side && i % 10 == 7 && mnk[0] > 2048 ? 1.4 : 1));
    }
}

static void write_many_cases(void)
{
    write_sides(launch_many_cases, 2, 1);
}

static void launch_many_ranks(Sketch *sketch, int side, int launch G_GNUC_UNUSED)
{
    sketch_machine(sketch, 1024, "580.65.06");
    sketch->by_rank = true;
    sketch->slow_rank = side ? 700 : NO_VALUE;
    for (int64_t m = 8192; m <= 32768; m *= 2)
        sketch_case(sketch,
                    sketch_gemm("tp_rowwise", "compute_only", 1024, (int64_t[]){m, 8192, 65536}),
                    (double)m / 100);
}

static void write_many_ranks(void)
{
    write_sides(launch_many_ranks, 2, 2);
}

static void launch_failing(Sketch *sketch, int side, int launch G_GNUC_UNUSED)
{
    for (int64_t bytes = 1024; bytes <= 1024 * MIB; bytes *= 2) {
        CaseKey key = sketch_collective("all_reduce", 8, bytes);
        if (side == 0)
            sketch_case(sketch, key, transfer_us(bytes, 200));
        else
            sketch_failure(sketch, key, bytes < MIB ? STATUS_INVALID : STATUS_FAILED,
                           bytes < MIB ? "1 element is wrong" : "NCCL: unhandled system error");
    }
}

static void write_failing(void)
{
    write_sides(launch_failing, 2, 2);
}

static void launch_equal(Sketch *sketch, int side G_GNUC_UNUSED, int launch G_GNUC_UNUSED)
{
    sketch->noise = 0;
    for (int64_t bytes = 0; bytes <= 4096; bytes += 1024)
        sketch_case(sketch, sketch_collective("broadcast", 2, bytes), bytes > 0 ? 100 : 0);
}

static void write_equal(void)
{
    write_sides(launch_equal, 2, 6);
}

static void launch_extremes(Sketch *sketch, int side, int launch G_GNUC_UNUSED)
{
    for (int i = 0; i <= 8; i++)
        sketch_case(sketch, sketch_collective("all_gather", 8, (int64_t)8 << (4 * i)),
                    side && i == 1   ? 1e8
                    : side && i == 7 ? 1
                                     : pow(10, i));
}

static void write_extremes(void)
{
    write_sides(launch_extremes, 2, 2);
}

static void launch_strange(Sketch *sketch, int side, int launch G_GNUC_UNUSED)
{
    g_autofree char *wide = g_strnfill(299, 'W');
    g_autofree char *label = g_strconcat(wide, side ? "1" : "0", NULL);
    sketch->run->name = intern(label);
    sketch->run->cluster = intern(side ? "東京 🚀 שלום" : "Zürich-Ge\u0301ne\u0300ve");
    run_set_label(sketch->run, "note", label);
    for (int i = 0; i < 30; i++) {
        g_autofree char *name = g_strdup_printf("NCCL_%s_%d", i % 2 ? label : "X", i);
        sketch_fact(sketch, FACT_REQUESTED, name, side ? "bad \xff\xfe (bytes) \\ \t\n" : label);
        sketch_fact(sketch, FACT_WARNING, name, label);
    }
    sketch_fact(sketch, FACT_OBSERVED, "gpu", label);
    for (int64_t bytes = MIB; bytes <= 8 * MIB; bytes *= 2) {
        CaseKey key = sketch_collective("réduction", 8, bytes);
        key.impl = bytes == 8 * MIB ? "核心;größe=½" : wide;
        key.dtype = wide;
        sketch_case(sketch, key, transfer_us(bytes, side ? 100 : 300));
        key.primitive = wide;
        sketch_failure(sketch, key, side ? STATUS_FAILED : STATUS_UNSUPPORTED, label);
    }
}

static void write_strange(void)
{
    write_sides(launch_strange, 2, 2);
}

#define STRANGE_TITLE                                                                              \
    "--title 'Café 東京 \xff (a title that goes on and on, and on and on, and on "              \
    "and on, and on and on, and on and on, and on and on, and on and on, until it ends)' "

const Scene scenes[] = {
    {"upgrade", write_upgrade, "a.h5 b.h5", "570.86.15|580.65.06|▲ regressed|How far to trust it",
     "Map of changes|Speed against size|Share of the links' rate|Raw iterations|slow rank|node2|"
     "The winner for each shape|Where the time goes|ranks 8 to 15 never arrived|"
     "1000 bytes do not divide|load nvidia_peermem|◆ unstable|SHA-256",
     "Side by side|Scaling|One layer"},
    {"summary", write_upgrade, "b.h5",
     "54 of 56 cases ran|never arrived|Peak rate|load nvidia_peermem",
     "Raw iterations|Ranks and hosts|Overlap|links' GB/s", "regressed|Baseline"},
    {"unchanged", write_candidates, "a.h5 b.h5", "Largest changes", "Map of changes",
     "Raw iterations|Failures and warnings"},
    {"candidates", write_candidates, "a.h5 b.h5 c.h5", "The worst of 2 comparisons c.h5",
     "Side by side|Findings", ""},
    {"groups", write_candidates, "a.h5 b.h5 c.h5 --by mode --baseline bare_metal",
     "mode=vgpu|mode=passthrough", "Side by side", ""},
    {"scaling", write_scaling, "a.h5",
     "More nodes gain nothing for a layer of llama3-70b|A layer of llama3-70b",
     "The layer|16 ranks on 2 nodes †", ""},
    {"nights", write_nights, "--history a.h5",
     "3 of 8 cases (all_gather) are 18% slower|1 of 8 cases (broadcast, 1 MiB) drifted|570.86.15",
     "rank 3 died", "since 2026-03-10"},
    {"fleet", write_fleet, "--outliers host a.h5", "node17|node41", "The fleet|Evidence", ""},
    {"one_case", write_one_case, "a.h5 b.h5", "1 MiB|provisional", "", "Map of changes"},
    {"one_case_summary", write_one_case, "a.h5", "1 case ran", "", ""},
    {"one_case_history", write_one_case, "--history a.h5", "No case has a time on two nights", "",
     ""},
    {"many_cases", write_many_cases, "a.h5 b.h5", "more cases are listed",
     "more curves are not drawn|more flagged cases are not drawn", ""},
    {"many_ranks", write_many_ranks, "a.h5 b.h5", "700|node88", "122 more hosts", ""},
    {"failing", write_failing, "a.h5 b.h5", "▲ FAIL", "1 element is wrong|unhandled system error",
     ""},
    {"failing_summary", write_failing, "b.h5", "All 21 cases failed.|1 KiB and 9 more – invalid",
     "", "Speed against size"},
    {"failing_history", write_failing, "--history b.h5", "All 21 cases failed|1 element is wrong",
     "", ""},
    {"equal", write_equal, "a.h5 b.h5", "100 µs", "", "▲ regressed 100"},
    {"equal_summary", write_equal, "a.h5", "5 cases ran", "", ""},
    {"equal_history", write_equal, "--history a.h5", "No step and no drift", "", ""},
    {"extremes", write_extremes, "a.h5 b.h5", "▲ regressed", "100 s|1 µs", ""},
    {"strange", write_strange, STRANGE_TITLE "--ignore cluster a.h5 b.h5",
     "Café <U+6771><U+4EAC>|How far to trust it", "Zürich-Génève|<U+1F680>|größe=½|Findings", ""},
    {"strange_summary", write_strange, STRANGE_TITLE "a.h5", "Café", "", ""},
    {"strange_history", write_strange, STRANGE_TITLE "--history a.h5 b.h5", "Café", "", ""},
    {"strange_fleet", write_strange, STRANGE_TITLE "--outliers run --ignore cluster a.h5 b.h5",
     "Café", "", ""},
    {0},
};

#include "store/formats/nccl_log.h"
#include "tests/unit/check.h"

#define INFO(message) "node1:41:77 [0] NCCL INFO " message
#define COUNTS(nvls) INFO("2 coll channels, 2 collnet channels, " nvls " nvls channels, 2 p2p")
#define LINES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void assert_listed(GArray *facts, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = &g_array_index(facts, Fact, i);
        g_string_append_printf(text, "%s%s=%s", i > 0 ? "; " : "", fact->name, fact->text);
    }
    assert_string_equal(text->str, expected);
}

static NcclLog *read_all(const char *const *lines)
{
    NcclLog *log = nccl_log_new();
    for (; *lines; lines++)
        nccl_log_read(log, *lines);
    return log;
}

static void assert_facts(const char *const *lines, const char *expected)
{
    g_autoptr(NcclLog) log = read_all(lines);
    g_autoptr(GArray) facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    nccl_log_describe(log, facts);
    assert_listed(facts, expected);
}

static void infiniband_with_sharp(void **state)
{
    (void)state;
    assert_facts(
        LINES(
            INFO("Bootstrap: Using ib0:10.0.0.1<0>"), INFO("NCCL version 2.28.9+cuda13.0"),
            INFO("NET/Plugin: Loaded net plugin IBext_v10 (v10)"),
            INFO("NET/IB : Using [0]mlx5_0:1/IB/SHARP [1]mlx5_1:1/RoCE [RO]; OOB ib0:10.0.0.1<0>"),
            INFO("Using network IBext_v10"), COUNTS("16"),
            INFO("CollNet 00/0 : 0 [send] via COLLNET/SHARP/0/GDRDMA"),
            INFO("Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM"),
            INFO("Channel 01/0 : 0[0] -> 8[0] [send] via NET/IBext_v10/0(1)/GDRDMA")),
        "nccl_tuner=none; nccl_interface=ib0; nccl_version=2.28.9; nccl_plugin=net IBext_v10 "
        "(v10); "
        "network=IBext_v10; nccl_transport=COLLNET; nccl_transport=P2P; "
        "nccl_transport=NET; nccl_adapter_used=0; network_adapters=mlx5_0:1 mlx5_1:1; gdr=on; "
        "collnet=on; nvls=on");
}

static void sockets_beside_an_unused_adapter(void **state)
{
    (void)state;
    assert_facts(LINES(INFO("NET/IB : Using [0]mlx5_0:1/IB ; OOB eth0:10.0.0.1<0>"),
                       INFO("NET/Socket : Using [0]eth0:10.0.0.1<0> [1]eth1:fe80::1%eth1<0>"),
                       INFO("Using network Socket"),
                       INFO("Channel 00/0 : 1[0] -> 0[0] [receive] via NET/Socket/0")),
                 "nccl_tuner=none; network=Socket; nccl_transport=NET; nccl_adapter_used=0; "
                 "network_adapters=eth0 eth1; gdr=off");
}

static void counts_and_flags_that_prove_nothing(void **state)
{
    (void)state;
    assert_facts(LINES(COUNTS("0"), INFO("Connected all rings, use ring PXN 0 GDR 1"),
                       INFO("NVLS multicast support is available on dev 0"),
                       INFO("Channel 00/02 :    0   1"),
                       INFO("TUNER/Plugin: Using internal tuner plugin.")),
                 "collnet=off; nvls=off");
    assert_facts(LINES(COUNTS("10")), "collnet=off; nvls=on");
    assert_facts(LINES(INFO("2 coll channels, 0 nvls channels, 2 p2p")), "collnet=off; nvls=off");
    assert_facts(LINES("Using network IB", "NCCL version mismatch with remote peer"), "");
}

static void features_that_failed_to_start(void **state)
{
    (void)state;
    assert_facts(LINES(COUNTS("16"), INFO("CollNet 00/0 : 0 [receive] via COLLNET/SHARP/0"),
                       "n:1:2 [0] transport.cc:430 NCCL WARN Cannot initialize CollNet, using ...",
                       INFO("Failed to bind NVLink SHARP ... Proceeding without NVLS support.")),
                 "nccl_transport=COLLNET; gdr=off; collnet=failed; nvls=failed");
}

static void old_versions_behind_a_launchers_tag(void **state)
{
    (void)state;
    assert_facts(LINES("[1,0]<stdout>:n:1:2 [0] NCCL INFO Bootstrap : Using [0]eth0:10.0.0.1<0>",
                       "[1,0]<stdout>:NCCL version 2.7.8+cuda11.0",
                       INFO("Using network AWS Libfabric"),
                       INFO("Ring 00 : 0[1b0] -> 1[1c0] via direct shared memory")),
                 "nccl_tuner=none; nccl_interface=eth0; nccl_version=2.7.8; network=AWS Libfabric; "
                 "nccl_transport=SHM");
}

static void choices_are_taken_once(void **state)
{
    (void)state;
    g_autoptr(NcclLog) log = read_all(
        LINES(INFO("AllGather: 1024 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..0}"),
              INFO("AllGather: 4096 Bytes -> Algo RING proto LL128 channel{Lo..Hi}={0..1}"),
              INFO("AllGather [Symmetric]: 64 Bytes -> Kernel AllGather_LL nchannels 1"),
              INFO("64 Bytes -> Algo 1 proto 0 time 6.8")));
    g_autoptr(GArray) facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    nccl_log_take_choices(log, facts);
    nccl_log_take_choices(log, facts);
    assert_listed(facts, "nccl_algorithm=RING; nccl_protocol=LL; nccl_protocol=LL128; "
                         "nccl_algorithm=AllGather_LL; "
                         "nccl_used=symmetric kernels");
}

static void lines_are_told_apart(void **state)
{
    (void)state;
    g_autoptr(NcclLog) log = nccl_log_new();
    assert_int_equal(nccl_log_read(log, "  1024  256  float  sum"), NCCL_LINE_FOREIGN);
    assert_int_equal(nccl_log_read(log, "NCCL version 2.9.9+cuda11.2"), NCCL_LINE_VERSION);
    assert_int_equal(nccl_log_read(log, "n:1:2 NCCL CALL ncclGroupStart()"), NCCL_LINE_INFO);
    assert_null(nccl_log_last_warning(log));
    assert_int_equal(nccl_log_read(log, "n:1:2 [0] a.cc:1 NCCL WARN first"), NCCL_LINE_WARN);
    nccl_log_read(log, "[2026-01-01 00:00:00] n:1:2 [0] a.cc:2 (f) NCCL WARN Using network X");
    assert_string_equal(nccl_log_last_warning(log), "Using network X");
}

static void a_line_cut_anywhere_is_read_safely(void **state)
{
    (void)state;
    const char *lines[] = {
        INFO("NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB"), INFO("Bootstrap : Using [0]eth0:1"),
        INFO("Channel 00 : 0[0] -> 1[1] via NET/IB/0"),  INFO("TUNER/Plugin: Using tuner plugin T"),
        INFO("A: 1 Bytes -> Algo RING proto LL"),
    };
    g_autoptr(NcclLog) log = nccl_log_new();
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        for (size_t length = sizeof INFO("") - 1; lines[i][length - 1] != '\0'; length++) {
            g_autofree char *cut = g_strndup(lines[i], length);
            assert_int_equal(nccl_log_read(log, cut), NCCL_LINE_INFO);
        }
    }
}

static void multi_node_nvlink_and_merged_adapters(void **state G_GNUC_UNUSED)
{
    assert_facts(LINES(INFO("NCCL version 2.20.5+cuda12.4"),
                       INFO("NET/IB : Using [0]={[0] mlx5_0:1/RoCE, [1] mlx5_1:1/RoCE} "
                            "[2]mlx5_2:1/RoCE [RO]; OOB eth0:10.0.0.1<0>"),
                       INFO("Using network IB"),
                       INFO("comm 0x1 rank 0 nRanks 16 nNodes 2 localRanks 8 localRank 0 MNNVL 0")),
                 "nccl_tuner=none; nccl_version=2.20.5; network=IB; nccl_nodes=2; mnnvl=off; "
                 "network_adapters=mlx5_0:1 mlx5_1:1 mlx5_2:1");
    assert_facts(LINES(INFO("NCCL version 2.24.3+cuda12.8"),
                       INFO("MNNVL 1 cliqueId 7ffe cliqueSize 72 cliqueRank 0 "),
                       INFO("comm 0x1 rank 0 nRanks 72 nNodes 1 localRanks 72 localRank 0 MNNVL 1"),
                       INFO("Channel 00/0 : 3[3] -> 4[0] via P2P/MNNVL")),
                 "nccl_version=2.24.3; nccl_nodes=1; mnnvl=on; nccl_transport=MNNVL");
}

static void only_a_success_confirms_an_effect(void **state G_GNUC_UNUSED)
{
    static const char *const rows[][3] = {
        {NCCL_EFFECT_REGISTERED, INFO("rank 0 - IPC register buffer 0x1 size 8 (baseAddr 0x1"),
         INFO("rank 0 failed to IPC register userbuff 0x1 buffSize 8 nPeers 1")},
        {NCCL_EFFECT_REGISTERED, INFO("rank 0 successfully registered NVLS sendbuff 0x1, recv"),
         INFO("rank 0 failed to NVLS register sendbuff 0x1 sendbuffSize 8")},
        {NCCL_EFFECT_REGISTERED, INFO("rank 0 - NET register userbuff 0x1 (handle 0x2)"),
         INFO("rank 0 failed to NET register userbuff 0x1 buffSize 8 GDR flag 0")},
        {NCCL_EFFECT_SYMMETRIC, INFO("AllGather [Symmetric]: 8 Bytes -> Kernel AllGather_STMC n"),
         INFO("AllGather: 8 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..0}")},
        {NCCL_EFFECT_COPY_ENGINES, INFO("AllGather [Copy Engine]: 8 Bytes -> cudaMemcpyAsync"),
         INFO("AllGather [Symmetric]: 8 Bytes -> Kernel AllGather_LL nchannels 1")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(NcclLog) used = read_all(LINES(rows[i][1]));
        g_autoptr(NcclLog) unused = read_all(LINES(INFO("Init CE, rank 0"), rows[i][2]));
        assert_true(nccl_log_confirm(used, rows[i][0]));
        assert_false(nccl_log_confirm(unused, rows[i][0]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(infiniband_with_sharp),
        cmocka_unit_test(multi_node_nvlink_and_merged_adapters),
        cmocka_unit_test(only_a_success_confirms_an_effect),
        cmocka_unit_test(sockets_beside_an_unused_adapter),
        cmocka_unit_test(counts_and_flags_that_prove_nothing),
        cmocka_unit_test(features_that_failed_to_start),
        cmocka_unit_test(old_versions_behind_a_launchers_tag),
        cmocka_unit_test(choices_are_taken_once),
        cmocka_unit_test(lines_are_told_apart),
        cmocka_unit_test(a_line_cut_anywhere_is_read_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

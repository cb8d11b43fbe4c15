#include "runner/watchdog/stall.h"
#include "store/base/file_io.h"
#include "store/base/intern.h"
#include "tests/unit/check.h"

#define RANKS 6

static const char *const hosts[RANKS] = {"a", "a", "a", "b", "b", "b"};

static StallReport report(int rank, int64_t stage_number, const char *place)
{
    const char *network = rank < 3 ? "Socket on eth0" : "IB on mlx5_0;\nlast warning: Zürich";
    return (StallReport){rank, intern(hosts[rank]), 7, stage_number, place, network};
}

static void names_who_waits_who_lags_and_who_is_silent(void **state)
{
    g_autofree char *folder = g_build_filename(*state, "stall", NULL);
    const StallReport own = report(1, 2, "timing");
    const StallReport others[] = {report(2, 2, "timing"), report(3, 2, "timing"),
                                  report(4, 1, "warm-up")};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_true(stall_report_write(folder, &others[i]));
    assert_false(stall_lower_rank_reported(folder, 2));
    assert_true(stall_lower_rank_reported(folder, 3));

    g_autoptr(GArray) reports = stall_collect(folder, &own, RANKS);
    g_auto(GStrv) findings = stall_findings(reports, RANKS, hosts);
    assert_int_equal(g_strv_length(findings), 3);
    assert_string_equal(findings[0], "ranks 1-3 (on a and b) are waiting in timing");
    assert_string_equal(findings[1], "rank 4 (on b) never arrived, and is still in warm-up");
    assert_contains(findings[2], "ranks 0, 5 (on a and b) never arrived");

    remove_tree(folder);
    assert_false(g_file_test(folder, G_FILE_TEST_EXISTS));
}

static void gives_each_hosts_network_when_all_arrived(void **state)
{
    for (int rank = 1; rank < RANKS; rank++) {
        const StallReport other = report(rank, 2, "timing");
        assert_true(stall_report_write(*state, &other));
    }
    const StallReport own = report(0, 2, "timing");
    g_autoptr(GArray) reports = stall_collect(*state, &own, RANKS);
    g_auto(GStrv) findings = stall_findings(reports, RANKS, NULL);
    assert_int_equal(g_strv_length(findings), 1);
    assert_contains(findings[0], "all ranks arrived: ranks 0-5 (on a and b)");

    g_auto(GStrv) advice = stall_advice(reports, RANKS);
    assert_string_equal(advice[0], "NCCL on a: Socket on eth0");
    assert_string_equal(advice[1], "NCCL on b: IB on mlx5_0;\nlast warning: Zürich");
    assert_contains(advice[2], "NCCL_SOCKET_IFNAME");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(names_who_waits_who_lags_and_who_is_silent),
        scratch_test(gives_each_hosts_network_when_all_arrived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

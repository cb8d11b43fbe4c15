#include "runner/drivers/cpu/allowance.h"
#include "tests/unit/check.h"

#include <math.h>

static void put(const char *root, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void a_silent_system_sets_no_limit(void **state)
{
    assert_true(allowance_memory(*state) == INT64_MAX);
    assert_true(isinf(allowance_cpu_quota(*state)));
}

static void a_batch_job_is_held_to_its_parent_group(void **state)
{
    put(*state, "proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:    8000 kB\n");
    assert_int_equal(allowance_memory(*state), 8000 * 1024);

    put(*state, "proc/self/cgroup", "0::/job_7/step_0\n");
    put(*state, "sys/fs/cgroup/job_7/step_0/memory.max", "max\n");
    put(*state, "sys/fs/cgroup/job_7/step_0/memory.current", "100\n");
    put(*state, "sys/fs/cgroup/job_7/step_0/cpu.max", "max 100000\n");
    put(*state, "sys/fs/cgroup/job_7/memory.max", "5000\n");
    put(*state, "sys/fs/cgroup/job_7/memory.current", "3000\n");
    put(*state, "sys/fs/cgroup/job_7/memory.stat", "anon 2000\ninactive_file 700\n");
    put(*state, "sys/fs/cgroup/cpu.max", "250000 100000\n");
    assert_int_equal(allowance_memory(*state), 2700);
    assert_near(allowance_cpu_quota(*state), 2.5, 0);
}

static void version_1_groups_count_too(void **state)
{
    put(*state, "proc/self/cgroup", "4:memory:/box\n3:cpu,cpuacct:/box\n");
    put(*state, "sys/fs/cgroup/memory/box/memory.limit_in_bytes", "4096\n");
    put(*state, "sys/fs/cgroup/memory/box/memory.usage_in_bytes", "96\n");
    put(*state, "sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "-1\n");
    put(*state, "sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_period_us", "100000\n");
    assert_int_equal(allowance_memory(*state), 4000);
    assert_true(isinf(allowance_cpu_quota(*state)));
    put(*state, "sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "400000\n");
    assert_near(allowance_cpu_quota(*state), 4, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_silent_system_sets_no_limit),
        scratch_test(a_batch_job_is_held_to_its_parent_group),
        scratch_test(version_1_groups_count_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

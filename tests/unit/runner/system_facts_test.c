/* Facts read from small /sys, /proc and /etc trees. */
#include "runner/drivers/cpu_set.h"
#include "runner/machine/counters.h"
#include "runner/machine/fabric.h"
#include "runner/machine/facts.h"
#include "runner/machine/host.h"
#include "runner/machine/libraries.h"
#include "runner/machine/settings.h"
#include "store/base/text.h"
#include "tests/unit/check.h"

#include <math.h>
#include <unistd.h>

#define IB "sys/class/infiniband/"

static void put_bytes(const char *root, const char *name, const void *bytes, gssize size)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void put(const char *root, const char *name, const char *line)
{
    g_autofree char *text = g_strconcat(line, "\n", NULL);
    put_bytes(root, name, text, -1);
}

/* `expected` is the texts of that name between "|"; "" for none. */
static void assert_texts(const GArray *facts, const char *name, const char *expected)
{
    g_autoptr(GString) actual = g_string_new(NULL);
    for (guint i = 0; i < facts->len; i++)
        if (g_str_equal(fact_at(facts, i)->name, name))
            g_string_append_printf(actual, "%s%s", actual->len ? "|" : "", fact_at(facts, i)->text);
    assert_string_equal(actual->str, expected);
}

static void assert_host(const char *root, GpuAccess gpu, const char *name, const char *expected)
{
    g_autoptr(GArray) facts = facts_new();
    host_describe(root, gpu, facts);
    assert_texts(facts, name, expected);
}

static void processor_and_system(void **state)
{
    const char *root = *state;
    assert_host(root, GPU_ACCESS_NONE, "cpu", "");
    put(root, "proc/cpuinfo", "CPU implementer\t: 0x41\nCPU part\t: 0xd4f");
    assert_host(root, GPU_ACCESS_NONE, "cpu", "ARM implementer 0x41 part 0xd4f");
    put(root, "proc/cpuinfo", "model\t\t: 17\nmodel name\t: AMD EPYC 9654\nmodel name\t: other");
    put(root, "sys/devices/system/cpu/online", "0-95,100-195");
    put(root, "sys/devices/system/node/online", "0-1");
    put(root, "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance");
    put(root, "etc/os-release", "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 22.04.4 LTS\"");
    put(root, "proc/sys/kernel/osrelease", "5.15.0-105-generic");
    put(root, "proc/sys/kernel/numa_balancing", "0");

    g_autoptr(GArray) facts = facts_new();
    host_describe(root, GPU_ACCESS_NONE, facts);
    assert_texts(facts, "cpu", "AMD EPYC 9654");
    assert_texts(facts, "cpu_count", "192");
    assert_texts(facts, "numa_nodes", "2");
    assert_texts(facts, "cpu_governor", "performance");
    assert_texts(facts, "os", "Ubuntu 22.04.4 LTS");
    assert_texts(facts, "kernel", "5.15.0-105-generic");
    assert_texts(facts, "numa_balancing", "off");
}

static void virtualization(void **state)
{
    const char *root = *state;
    assert_host(root, GPU_ACCESS_NONE, "virtualization", "");
    put(root, "sys/class/dmi/id/sys_vendor", "Amazon EC2");
    put(root, "proc/cpuinfo", "flags\t\t: fpu vmx");
    assert_host(root, GPU_ACCESS_DIRECT, "virtualization", "bare_metal");
    assert_host(root, GPU_ACCESS_DIRECT, "vm_vendor", "");
    assert_host(root, GPU_ACCESS_PASSTHROUGH, "virtualization", "passthrough");

    put(root, "proc/cpuinfo", "flags\t\t: fpu hypervisor avx");
    assert_host(root, GPU_ACCESS_NONE, "virtualization", "vm");
    assert_host(root, GPU_ACCESS_DIRECT, "virtualization", "passthrough");
    assert_host(root, GPU_ACCESS_VIRTUAL, "virtualization", "vgpu");
    assert_host(root, GPU_ACCESS_NONE, "vm_vendor", "Amazon EC2");

    put(root, "proc/cpuinfo", "Features\t: fp asimd");
    put(root, "sys/class/dmi/id/product_name", "c7g.large");
    assert_host(root, GPU_ACCESS_NONE, "virtualization", "vm");
    put(root, "sys/class/dmi/id/product_name", "c7g.metal");
    assert_host(root, GPU_ACCESS_NONE, "virtualization", "bare_metal");
}

static void containers(void **state)
{
    const char *root = *state;
    const char *marks[] = {"APPTAINER_CONTAINER", "KUBERNETES_SERVICE_HOST", "container"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        g_unsetenv(marks[i]);
    assert_host(root, GPU_ACCESS_NONE, "container", "none");
    put(root, ".dockerenv", "");
    assert_host(root, GPU_ACCESS_NONE, "container", "docker");
    put(root, ".lock", "");
    assert_host(root, GPU_ACCESS_NONE, "container", "enroot");
}

static void iommu(void **state)
{
    const char *root = *state;
    assert_host(root, GPU_ACCESS_NONE, "iommu", "");
    put(root, "sys/kernel/notes", "");
    assert_host(root, GPU_ACCESS_NONE, "iommu", "off");
    put(root, "sys/kernel/iommu_groups/0/reserved_regions", "");
    assert_host(root, GPU_ACCESS_NONE, "iommu", "");
    put(root, "sys/kernel/iommu_groups/0/type", "DMA-FQ");
    assert_host(root, GPU_ACCESS_NONE, "iommu", "translated");
    put(root, "sys/kernel/iommu_groups/1/type", "identity");
    put(root, "sys/kernel/iommu_groups/2/type", "identity");
    assert_host(root, GPU_ACCESS_NONE, "iommu", "passthrough");
}

static void access_control_services(void **state)
{
    const char *root = *state;
    const char *path = "sys/bus/pci/devices/0000:00:01.0/config";
    /* Error reporting at 0x100 leads to ACS at 0x148, with only source validation on. */
    guint8 config[4096] = {[0x100] = 0x01, 0x00, 0x81, 0x14, [0x148] = 0x0d, [0x14e] = 0x01};
    put(root, "sys/bus/pci/devices/0000:00:01.0/class", "0x060400");
    put_bytes(root, path, config, 64);
    assert_host(root, GPU_ACCESS_NONE, "acs", "");
    put_bytes(root, path, config, sizeof config);
    assert_host(root, GPU_ACCESS_NONE, "acs", "off");
    config[0x14e] = 0x1d;
    put_bytes(root, path, config, sizeof config);
    assert_host(root, GPU_ACCESS_NONE, "acs", "on");

    config[0x102] = 0x01; /* a list that leads back to its start */
    config[0x103] = 0x10;
    put_bytes(root, path, config, sizeof config);
    assert_host(root, GPU_ACCESS_NONE, "acs", "off");
}

static void affinity(void **state)
{
    const char *root = *state;
    put(root, "proc/self/status", "Cpus_allowed:\tff\nCpus_allowed_list:\t2-3,6,8-255");
    put(root, "sys/devices/system/cpu/online", "0-7");
    put(root, "sys/devices/system/cpu/cpu6/topology/thread_siblings_list", "2,6");
    put(root, "sys/devices/system/node/online", "0-1");
    put(root, "sys/devices/system/node/node0/cpulist", "0-1,4-5");
    put(root, "sys/devices/system/node/node1/cpulist", "2-3,6-7");
    g_autoptr(GArray) facts = facts_new();
    affinity_describe(root, facts);
    assert_texts(facts, "cpu_affinity", "2-3,6");
    assert_texts(facts, "core_affinity", "2-3");
    assert_texts(facts, "numa_affinity", "1");

    CpuSet huge = cpu_set_parse("0,63-64,8190-99999999999999999999999");
    g_autofree char *list = cpu_set_format(&huge);
    assert_string_equal(list, "0,63-64,8190-8191");
}

static void put_adapter(const char *root, const char *name, const char *pci, const char *state,
                        const char *rate)
{
    g_autofree char *folder = g_strconcat(root, "/" IB, name, NULL);
    put(folder, "fw_ver", "28.39.1002");
    put(folder, "hca_type", "MT4129");
    put(folder, "ports/1/link_layer", "InfiniBand");
    put(folder, "ports/1/state", state);
    put(folder, "ports/1/rate", rate);
    g_autofree char *link = g_build_filename(folder, "device", NULL);
    g_autofree char *target = g_strconcat("../../../", pci, NULL);
    assert_int_equal(symlink(target, link), 0);
}

static void infiniband(void **state)
{
    const char *root = *state;
    put_adapter(root, "mlx5_10", "0000:5e:00.0", "1: DOWN", "10 Gb/sec (4X SDR)");
    put_adapter(root, "mlx5_2", "0000:3b:00.0", "4: ACTIVE", "400 Gb/sec (4X NDR)");
    put(root, "sys/class/net/eth0/type", "1");
    put(root, "sys/class/net/eth0/mtu", "1500");
    put(root, "sys/class/net/ib0/type", "32");
    put(root, "sys/class/net/ib0/mode", "datagram");
    put(root, "sys/class/net/ib0/mtu", "4092");
    put(root, "sys/module/nvidia_peermem/version", "580.65.06");

    g_autoptr(GArray) facts = facts_new();
    fabric_describe(root, facts);
    assert_texts(facts, "ib_port",
                 "mlx5_2:1 InfiniBand ACTIVE 400 Gb/sec (4X NDR)|"
                 "mlx5_10:1 InfiniBand DOWN 10 Gb/sec (4X SDR)");
    assert_string_equal(facts_text(facts, "ib_firmware"), "28.39.1002");
    assert_texts(facts, "ipoib_mode", "datagram");
    assert_texts(facts, "ipoib_mtu", "4092");
    assert_texts(facts, "peermem_version", "580.65.06");
}

static void link_rates(void **state)
{
    const char *root = *state;
    put_adapter(root, "a", "0000:3b:00.0", "4: ACTIVE", "200 Gb/sec (4X HDR)");
    put_adapter(root, "b", "0000:3b:00.1", "4: ACTIVE", "200 Gb/sec (4X HDR)");
    put_adapter(root, "c", "0000:5e:00.0", "4: ACTIVE", "200 Gb/sec (4X HDR)");
    put(root, "sys/class/net/eth0/speed", "25000");
    put(root, "sys/class/net/virtual/speed", "-1");
    assert_near(fabric_link_rate(root, "a:1 c:1", 8), 6.25, 1e-9);
    assert_near(fabric_link_rate(root, "a:1 c:1", 1), 25, 1e-9);
    assert_near(fabric_link_rate(root, "a:1 b:1 c:1", 1), 50, 1e-9);
    assert_near(fabric_link_rate(root, "eth0", 1), 3.125, 1e-9);
    assert_true(isnan(fabric_link_rate(root, "eth0 virtual", 1)));
    assert_true(isnan(fabric_link_rate(root, "absent:1", 1)));
}

static void loaded_libraries(void **state)
{
    (void)state;
    g_autoptr(GArray) facts = facts_new();
    libraries_describe_loaded("7f0-7f1 r--p 0 08:01 1 /usr/lib/libc.so.6\n"
                              "7f1-7f2 r--p 0 08:01 2 /opt/hpc x/libnccl-net.so.0.0.0\n"
                              "7f2-7f3 r-xp 0 08:01 2 /opt/hpc x/libnccl-net.so.0.0.0\n"
                              "7f3-7f4 r--p 0 08:01 3 /lib/libibverbs.so.1.14.44.0 (deleted)\n",
                              facts);
    assert_texts(facts, "library", "libnccl-net.so.0.0.0|libibverbs.so.1.14.44.0");
}

static GArray *settings_from(const char *root, const char *variables)
{
    g_auto(GStrv) environment = g_strsplit(variables, " ", -1);
    g_autofree char *home = g_build_filename(root, "home", NULL);
    GArray *facts = facts_new();
    settings_describe(environment, root, home, facts);
    settings_describe_slurm(environment, facts);
    return facts;
}

static void only_settings_are_stored(void **state)
{
    g_autoptr(GArray) facts = settings_from(
        *state, "PATH=/bin MY_NCCL_X=1 NCCL_IB_PKEY=3 SHARP_RESERVATION_KEY=s NCCL_AUTH_TOKEN=s "
                "UCX_password=s CUDA_APIKEY=s OMPI_MCA_orte_precondition_transports=s "
                "OMPI_MCA_ess_base_vpid=1 OMPI_MCA_btl=self,tcp NCCL_ALGO=a=b NCCL_EMPTY= NOTHING");
    assert_int_equal(facts->len, 3);
    assert_texts(facts, "NCCL_IB_PKEY", "3");
    assert_texts(facts, "OMPI_MCA_btl", "self,tcp");
    assert_texts(facts, "NCCL_ALGO", "a=b");
    assert_string_equal(fact_at(facts, 0)->kind, FACT_REQUESTED);
}

static void nccl_conf_yields_to_the_environment(void **state)
{
    const char *root = *state;
    put(root, "home/.nccl.conf", "# mine\n\nNCCL_ALGO=Tree\nNCCL_PROTO=LL\nNCCL_SECRET=s");
    put(root, "etc/nccl.conf", "NCCL_PROTO=Simple\nNCCL_IB_HCA=mlx5\nNCCL_NET=Socket");
    g_autoptr(GArray) facts = settings_from(root, "NCCL_ALGO=Ring NCCL_NET=");
    assert_texts(facts, "NCCL_ALGO", "Ring");
    assert_texts(facts, "NCCL_PROTO", "LL");
    assert_texts(facts, "NCCL_IB_HCA", "mlx5");
    assert_texts(facts, "NCCL_NET", "");
    assert_texts(facts, "NCCL_SECRET", "");
    assert_texts(facts, "nccl_conf_misread", "");

    g_autoptr(GArray) named = settings_from(root, "NCCL_CONF_FILE=/no/such/file");
    assert_texts(named, "NCCL_PROTO", "Simple");
    assert_contains(facts_text(named, "NCCL_CONF_FILE"), "/no/such/file");
    assert_contains(fact_at(named, 1)->text, "cannot be read");
}

static void lines_that_nccl_misreads(void **state)
{
    const char *root = *state;
    const char *faults[][2] = {
        {"#\nexport NCCL_ALGO=Ring", "line 2 of"},
        {"NCCL_ALGO = Ring", "no spaces"},
        {"NCCL_ALGO=Ring\r", "carriage return"},
        {"\xef\xbb\xbfNCCL_ALGO=Ring", "byte-order mark"},
        {"NCCL_ALGO=\"Ring\"", "has quotes"},
        {"NCCL_ALGO=Ring # best", "has a comment"},
        {"# site\rNCCL_ALGO=Ring", "carriage return"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        put(root, "etc/nccl.conf", faults[i][0]);
        g_autoptr(GArray) facts = settings_from(root, "");
        assert_false(facts_have(facts, "NCCL_ALGO", "Ring"));
        assert_string_equal(fact_at(facts, facts->len - 1)->kind, FACT_WARNING);
        assert_contains(fact_at(facts, facts->len - 1)->text, faults[i][1]);
    }
}

static void slurm_job(void **state)
{
    g_autoptr(GArray) facts = settings_from(
        *state, "SLURM_JOB_ID=12 SLURM_ARRAY_JOB_ID=10 SLURM_ARRAY_TASK_ID=2 SLURM_JWT=s");
    assert_int_equal(facts->len, 2);
    assert_texts(facts, "slurm_job", "12");
    assert_texts(facts, "slurm_array_task", "10_2");
}

static void test_only_counters_that_rose_are_told(void **state G_GNUC_UNUSED)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    g_autofree char *card = g_strconcat(root, "/sys/class/infiniband/mlx5_0", NULL);
    g_autofree char *symbols = g_strconcat(card, "/ports/1/counters/symbol_error", NULL);
    g_autofree char *pci = g_strconcat(card, "/device/aer_dev_fatal", NULL);
    GHashTable *readings[2];
    for (int i = 0; i < 2; i++) {
        const char *files[][2] = {{symbols, i ? "15\n" : "3\n"},
                                  {pci, "DLP 0\nTOTAL_ERR_FATAL 2\n"}};
        for (int f = 0; f < 2; f++) {
            g_autofree char *folder = g_path_get_dirname(files[f][0]);
            assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
            assert_true(g_file_set_contents(files[f][0], files[f][1], -1, NULL));
        }
        readings[i] = counters_new();
        counters_read_adapters(readings[i], root);
    }
    g_autofree char *rise = counters_describe_rise(readings[0], readings[1]);
    assert_int_equal(g_hash_table_size(readings[1]), 2);
    assert_string_equal(rise, "mlx5_0:1 symbol_error +12\n");
    g_hash_table_unref(readings[0]);
    g_hash_table_unref(readings[1]);
    assert_true(g_spawn_sync(NULL, (char **)NAMES("rm", "-r", root), NULL, G_SPAWN_SEARCH_PATH,
                             NULL, NULL, NULL, NULL, NULL, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(processor_and_system),
        scratch_test(virtualization),
        scratch_test(containers),
        scratch_test(iommu),
        scratch_test(access_control_services),
        scratch_test(affinity),
        scratch_test(infiniband),
        scratch_test(link_rates),
        cmocka_unit_test(test_only_counters_that_rose_are_told),
        cmocka_unit_test(loaded_libraries),
        scratch_test(only_settings_are_stored),
        scratch_test(nccl_conf_yields_to_the_environment),
        scratch_test(lines_that_nccl_misreads),
        scratch_test(slurm_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

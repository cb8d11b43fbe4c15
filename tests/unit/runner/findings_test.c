/* Jobs are written as one text for each rank: "HOST;NAME=TEXT;...". Names in capitals are requests.
 */
#include "runner/machine/facts.h"
#include "runner/machine/findings.h"
#include "tests/unit/check.h"

#include <string.h>

#define UP "ib_port=mlx5_0:1 InfiniBand ACTIVE 400 Gb/sec (4X NDR);"
#define DOWN "ib_port=mlx5_0:1 InfiniBand DOWN 10 Gb/sec (4X SDR);"
#define GPU "gpu_uuid=GPU-0;"
#define RANKS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TWO_HOSTS(facts) RANKS("a;" facts, "b;" facts)

static GBytes *pack_rank(const char *description)
{
    g_auto(GStrv) parts = g_strsplit(description, ";", -1);
    g_autoptr(GArray) none = facts_new();
    g_autoptr(GArray) facts = facts_new();
    for (char **part = parts + 1; *part && **part; part++) {
        g_auto(GStrv) pair = g_strsplit(*part, "=", 2);
        facts_add(facts, g_ascii_isupper(**pair) ? FACT_REQUESTED : FACT_OBSERVED, pair[0],
                  pair[1]);
    }
    return host_facts_pack(parts[0], none, facts);
}

static GPtrArray *hosts_of(const char *const *ranks)
{
    g_autoptr(GPtrArray) packets = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (; *ranks; ranks++)
        g_ptr_array_add(packets, pack_rank(*ranks));
    return host_facts_unpack(packets);
}

static char *listing(const char *const *ranks, void (*list)(const GPtrArray *, GArray *))
{
    g_autoptr(GPtrArray) hosts = hosts_of(ranks);
    g_autoptr(GArray) facts = facts_new();
    list(hosts, facts);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = fact_at(facts, i);
        if (fact->host)
            g_string_append_printf(text, "%s/%d ", fact->host, (int)fact->rank);
        g_string_append_printf(text, "%s: %s\n", fact->name, fact->text);
    }
    return g_string_free(text, FALSE);
}

static void assert_no_finding(const char *const *ranks)
{
    g_autofree char *findings = listing(ranks, findings_list);
    assert_string_equal(findings, "");
}

/* There must be exactly one, and it must say what to do. */
static void assert_finding(const char *const *ranks, const char *start, const char *advice)
{
    g_autofree char *findings = listing(ranks, findings_list);
    assert_contains(findings, start);
    assert_string_equal(strchr(findings, '\n'), "\n");
    assert_contains(strrchr(findings, ';'), advice);
}

static void equal_facts_are_stored_once_for_a_host(void **state)
{
    (void)state;
    g_autofree char *facts = listing(RANKS("a;host=a;cpu=x;cpu=x;ecc=on;gdr=on;gdr=on",
                                           "b;host=b;cpu=y", "a;host=a;cpu=x;ecc=off"),
                                     host_facts_list);
    assert_string_equal(facts, "a/0 host: a\na/-1 cpu: x\na/0 ecc: on\na/0 gdr: on\na/2 host: a\n"
                               "a/2 ecc: off\nb/1 host: b\nb/-1 cpu: y\n");
}

static void collnet_holds_for_a_whole_host(void **state)
{
    (void)state;
    g_autofree char *facts =
        listing(RANKS("a;collnet=off", "a;collnet=on", "b;collnet=failed", "b;collnet=on"),
                host_facts_list);
    assert_string_equal(facts, "a/-1 collnet: on\nb/-1 collnet: failed\n");
}

static void gpus(void **state)
{
    (void)state;
    assert_no_finding(RANKS("a;" GPU "gpu_count=2", "a;gpu_uuid=GPU-1;gpu_count=2"));
    assert_finding(RANKS("a;" GPU "gpu_count=1", "a;gpu_uuid=GPU-1;gpu_count=1"),
                   "hidden_gpus: on a,", "--gpus-per-node");
    assert_finding(RANKS("a;" GPU, "a;" GPU), "shared_gpu: on a, 2 ranks share 1 GPU,",
                   "one rank for each");
    assert_finding(TWO_HOSTS(GPU "gpu_count=8"), "idle_gpu: on a and b, 7 of 8 GPUs have no rank",
                   "--ntasks-per-node=8");
    assert_finding(RANKS("a;nvlink_links=18", "a;nvlink_links=16", "a;nvlink_links=18"),
                   "gpus_differ: on a, nvlink_links is '16' on rank 1, '18' on rank 0 and rank 2;",
                   "nvidia-smi");
}

static void binding(void **state)
{
    (void)state;
    assert_no_finding(RANKS("a;core_affinity=0-1", "a;core_affinity=0-1", "b;core_affinity=0"));
    assert_no_finding(RANKS("a;core_affinity=0", "a;core_affinity=0-1"));
    assert_finding(RANKS("a;core_affinity=3", "a;core_affinity=0-7", "a;core_affinity=3"),
                   "shared_core: on a, 2 ranks share 1 core,", "--cpus-per-task");
    assert_finding(RANKS("a;core_affinity=0-1", "a;core_affinity=1-2", "a;core_affinity=0,2",
                         "a;core_affinity=0-1"),
                   "4 ranks share 3 cores", "fewer ranks");

    assert_no_finding(RANKS("a;" GPU "gpu_numa_node=1;numa_affinity=0-1;cpu_affinity=4"));
    assert_finding(RANKS("a;" GPU "gpu_numa_node=1;numa_affinity=0"), "far_gpu: on a, 1 rank",
                   "bind");
    assert_no_finding(TWO_HOSTS("cpu_affinity=4"));
    assert_finding(TWO_HOSTS(GPU "cpu_affinity=4"), "one_cpu: on a and b", "two or more");
}

static void hosts_that_differ(void **state)
{
    (void)state;
    assert_no_finding(RANKS("a;CUDA_VISIBLE_DEVICES=0;slurm_step=1", "b;CUDA_VISIBLE_DEVICES=1"));
    assert_no_finding(RANKS("a;UCX_NET_DEVICES=0", "a;UCX_NET_DEVICES=1", "b;UCX_NET_DEVICES=0",
                            "b;UCX_NET_DEVICES=1"));
    assert_finding(RANKS("a;driver_version=580", "b;driver_version=550", "c;driver_version=580"),
                   "hosts_differ: driver_version is '550' on b, '580' on a and c;", "alike");
    assert_finding(RANKS("a;NCCL_ALGO=Ring", "b", "c"),
                   "settings_differ: NCCL_ALGO is 'Ring' on a, but not on b and c;", "mpirun -x");
    assert_finding(RANKS("a;library=x;library=y", "b;library=x"),
                   "library is 'y' on a, but not on b;", "alike");
    assert_finding(RANKS("a;os=1", "b;os=2", "c;os=3", "d;os=4", "e;os=5", "f;os=6"),
                   "'4' on d, other values elsewhere;", "alike");
}

static void links(void **state)
{
    (void)state;
    assert_no_finding(TWO_HOSTS(DOWN));
    assert_no_finding(TWO_HOSTS(UP));
    assert_finding(RANKS("a;" UP, "b;" DOWN, "c;" UP),
                   "link_down: on b, port mlx5_0:1 is not active", "ibstat");
    assert_finding(RANKS("a;" UP, "b"), "link_down: on b, the number of active ports is 0, and 1",
                   "missing");
    assert_finding(RANKS("a;" UP, "b;ib_port=mlx5_0:1 InfiniBand ACTIVE 100 Gb/sec (1X NDR)"),
                   "link_slow: on b, port mlx5_0:1 runs at 100 Gb/s, and at 400 Gb/s", "cable");
}

static void tcp_beside_infiniband(void **state)
{
    (void)state;
    assert_no_finding(TWO_HOSTS(GPU DOWN "network=Socket;gdr=off"));
    assert_no_finding(RANKS("a;" GPU UP "network=Socket"));
    assert_finding(TWO_HOSTS(GPU UP "network=Socket"), "tcp_beside_infiniband: on a and b, NCCL",
                   "/dev/infiniband");
    assert_finding(TWO_HOSTS(GPU UP "network=Socket;NCCL_IB_DISABLE=1"), "NCCL uses TCP",
                   "unset NCCL_IB_DISABLE");

    assert_finding(TWO_HOSTS(UP "mpi_components=pml/ob1 btl/self btl/tcp"), "MPI uses TCP", "ucx");
    assert_no_finding(TWO_HOSTS(UP "mpi_components=pml/ucx btl/self btl/tcp"));
    assert_no_finding(TWO_HOSTS(UP "mpi_components=pml/ob1 btl/tcp btl/openib"));
    assert_no_finding(TWO_HOSTS(GPU UP "network=IB;mpi_components=pml/ob1 btl/tcp"));
}

static void gpudirect(void **state)
{
    (void)state;
    assert_no_finding(TWO_HOSTS("network=IB;gdr=on"));
    assert_finding(TWO_HOSTS("network=IB;gdr=off"), "gdr_off: on a and b", "nvidia-peermem");
    assert_finding(TWO_HOSTS("network=IB;gdr=off;peermem_version=1"), "gdr_off", "adapter near");
    assert_finding(TWO_HOSTS("network=IB;gdr=off;NCCL_NET_GDR_LEVEL=0"), "gdr_off", "GDR_LEVEL");

    assert_no_finding(TWO_HOSTS(GPU "virtualization=passthrough;acs=on;iommu=translated"));
    assert_finding(TWO_HOSTS(GPU "virtualization=bare_metal;acs=on"), "acs_on", "setpci");
    assert_finding(TWO_HOSTS(GPU "virtualization=bare_metal;iommu=translated"), "iommu_on",
                   "iommu=pt");
}

static void a_request_is_no_proof(void **state)
{
    (void)state;
    assert_no_finding(TWO_HOSTS("NCCL_COLLNET_ENABLE=1;collnet=on"));
    assert_no_finding(TWO_HOSTS("NCCL_COLLNET_ENABLE=0;NCCL_ALGO=^CollnetChain;collnet=off"));
    assert_finding(TWO_HOSTS("NCCL_COLLNET_ENABLE=1;collnet=off"), "sharp_unused", "plug-in");
    assert_finding(TWO_HOSTS("NCCL_COLLNET_ENABLE=1;collnet=failed"), "sharp_unused", "sharp_am");
    assert_finding(TWO_HOSTS("NCCL_ALGO=CollnetDirect;collnet=off"), "sharp_unused", "ENABLE=1");
    assert_finding(RANKS("a;NCCL_COLLNET_ENABLE=1;collnet=off"), "sharp_unused", "two hosts");

    assert_no_finding(TWO_HOSTS("HCOLL_ENABLE_SHARP=3;mpi_components=pml/ucx coll/hcoll"));
    assert_finding(TWO_HOSTS("HCOLL_ENABLE_SHARP=3;mpi_components=pml/ucx"), "sharp_unused",
                   "hcoll");
    assert_no_finding(RANKS("a;NCCL_NVLS_ENABLE=2;nvls=off"));
    assert_finding(RANKS("a;NCCL_NVLS_ENABLE=1;nvls=off"), "nvls_unused", "NVSwitches");
}

static void a_large_job_gets_one_short_finding(void **state)
{
    (void)state;
    enum { HOSTS = 2048, RANKS_EACH = 8 };
    g_auto(GStrv) ranks = g_new0(char *, HOSTS *RANKS_EACH + 1);
    for (int rank = 0; rank < HOSTS * RANKS_EACH; rank++)
        ranks[rank] = g_strdup_printf("n%d;" UP "gpu_uuid=GPU-%d;gpu_count=8;kernel=%d",
                                      rank % HOSTS, rank, rank % HOSTS == 700);
    assert_finding((const char *const *)ranks,
                   "kernel is '1' on n700, '0' on n0, n1, n2 and 2044 more;", "alike");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_facts_are_stored_once_for_a_host),
        cmocka_unit_test(collnet_holds_for_a_whole_host),
        cmocka_unit_test(gpus),
        cmocka_unit_test(binding),
        cmocka_unit_test(hosts_that_differ),
        cmocka_unit_test(links),
        cmocka_unit_test(tcp_beside_infiniband),
        cmocka_unit_test(gpudirect),
        cmocka_unit_test(a_request_is_no_proof),
        cmocka_unit_test(a_large_job_gets_one_short_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

"""A job across two hosts, made of network and UTS namespaces."""

import subprocess
from pathlib import Path

import pytest
from harness import BUILD, exported
from namespaces import host_facts, measured, private_cluster, wait_for

MPIRUN = ["mpirun", "--bind-to", "none", "--host", "east,west"]
SWEEP = ["ddlb-run", "--device=cpu", "--primitive=all_gather", "--bytes=1K,64K", "-o", "a.h5"]

# Gives a rank the /sys/class that the test wrote for its host.
WITH_FAKE_SYS = [
    "unshare",
    "--mount",
    "sh",
    "-c",
    'mount --bind "$(hostname)" /sys/class && "$@"',
    "-",
]


@pytest.fixture
def hosts():
    with private_cluster("two_hosts.sh", ["mpirun"]) as cluster:
        yield cluster


def write_port(host, device, state, layer="InfiniBand"):
    port = Path(host, "infiniband", device, "ports/1")
    port.mkdir(parents=True)
    for name, text in {"link_layer": layer, "state": state, "rate": "400 Gb/sec"}.items():
        (port / name).write_text(text + "\n")


def test_each_host_has_its_facts(hosts):
    hosts.run(*MPIRUN, *SWEEP, "--num-iterations=3")
    assert {(row["nodes"], row["status"]) for row in exported("a.h5")} == {("2", "ok")}
    assert host_facts("a.h5", "host") == {("east", "east"), ("west", "west")}
    for name in ("cpu", "kernel", "virtualization", "mpi_version", "blas_version"):
        assert {host for host, _ in host_facts("a.h5", name)} == {"east", "west"}, name
    assert all("btl/tcp" in text for _, text in host_facts("a.h5", "mpi_components"))


def test_equal_hosts_pass_the_check(hosts):
    assert "on 2 nodes" in hosts.run(*MPIRUN, "ddlb-run", "--device=cpu", "--check").stdout


def test_the_check_and_a_run_give_the_same_findings(hosts):
    for host, second in (("east", "4: ACTIVE"), ("west", "1: DOWN")):
        write_port(host, "mlx5_0", "4: ACTIVE")
        write_port(host, "mlx5_1", second)
    one_host_only = ["sh", "-c", '[ "$(hostname)" = east ] && export UCC_TLS=ucp; exec "$@"', "-"]
    job = [*MPIRUN, *WITH_FAKE_SYS, *one_host_only, *SWEEP, "--num-iterations=3"]
    checked = hosts.run(*job, "--check", status=1).stdout
    printed = hosts.run(*job).stderr

    for name, start in {
        "link_down": "on west, port mlx5_1:1 is not active",
        "tcp_beside_infiniband": "on east and west, MPI uses TCP",
        "settings_differ": "UCC_TLS is 'ucp' on east, but not on west",
    }.items():
        [(_, stored)] = host_facts("a.h5", name)
        assert stored.startswith(start)
        assert stored in checked and stored in printed


@pytest.mark.parametrize(("layer", "fabric"), [("Ethernet", "RoCE"), ("Unknown", "EFA")])
def test_tcp_beside_another_idle_fabric_is_a_finding(hosts, layer, fabric):
    for host in ("east", "west"):
        write_port(host, "rdma0", "4: ACTIVE", layer)
    checked = hosts.run(*MPIRUN, *WITH_FAKE_SYS, *SWEEP, "--check", status=1).stdout
    assert f"MPI uses TCP while {fabric} is up and idle" in checked


def test_the_link_rate_is_that_of_the_adapters_that_nccl_chose(hosts):
    for host in ("east", "west"):
        write_port(host, "mlx5_0", "4: ACTIVE")
    lines = [
        "NET/IB : Using [0]mlx5_0:1/IB",
        "Using network IB",
        "Channel 00 : 0 -> 1 via NET/IB/0",
    ]
    Path("nccl.txt").write_text("".join(f"n:1:1 [0] NCCL INFO {line}\n" for line in lines))
    stand_ins = ["env", f"LD_LIBRARY_PATH={BUILD}/tests/support/machine/nvml", "PROBE_GPUS=GPU-0"]
    facts = hosts.run(
        *MPIRUN, *WITH_FAKE_SYS, *stand_ins, "PROBE_LOG=nccl.txt", "machine_probe"
    ).stdout
    assert facts.count("\tlink_rate_gbs\t50\n") == 2
    assert "\tgdr_off\ton east and west, " in facts


@pytest.mark.parametrize("links", [["data"], ["data", "control"]], ids="+".join)
@pytest.mark.exhaustive
def test_a_cut_link_ends_in_a_timeout(hosts, links):
    noting_status = ["sh", "-c", '"$@"; s=$?; echo $s > "$(hostname).status"; exit $s', "-"]
    endless = [*SWEEP, "--num-iterations=20", "--rounds=100000", "--timeout=10"]
    with Path("log").open("w") as log:
        words = hosts.words(*MPIRUN, *noting_status, *endless)
        launcher = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    before = wait_for(lambda: measured("a.h5"), "a measurement")
    for link in links:
        hosts.run("ip", "link", "set", link, "down")

    if "control" in links:
        # mpirun cannot reach the ranks, so they must end by themselves.
        for status in (Path("east.status"), Path("west.status")):
            assert wait_for(lambda path=status: path.exists() and path.read_text(), status) == "1\n"
    else:
        assert launcher.wait(timeout=120) != 0
    rows = exported("a.h5")
    [stuck] = [row for row in rows if row["status"] != "ok"]
    assert stuck["status"] == "timeout" and "west" in stuck["reason"]
    assert all(row in rows for row in before)


def experiment(hosts, *options, launcher=(), status=None):
    command = ["ddlb-experiment", "-o", "e.h5", "--best", "--max-launches=1", *options, "--"]
    return hosts.run(*command, *MPIRUN, *launcher, *SWEEP[:-2], status=status)


@pytest.mark.exhaustive
def test_an_experiment_reaches_every_host_or_says_so(hosts):
    varied = ["--vary=NCCL_PROTO=Simple", "--vary=NCCL_PROTO=LL", "--vary=OWN_KNOB=a b"]
    experiment(hosts, *varied, launcher=["-x", "PATH"], status=0)
    assert host_facts("e.h5", "OMPI_MCA_mca_base_param_file_path") == set()
    assert host_facts("e.h5", "OWN_KNOB") >= {("east", "a b"), ("west", "a b")}
    assert {("west", "Simple"), ("west", "LL")} < host_facts("e.h5", "NCCL_PROTO")
    wall = ["sh", "-c", '[ "$(hostname)" = east ] || unset NCCL_PROTO; exec "$@"', "-"]
    refusal = experiment(hosts, "--force", *varied, launcher=wall, status=2).stderr
    assert "NCCL_PROTO did not reach the ranks on west" in refusal


def test_an_experiment_shows_that_each_algorithm_was_used(hosts):
    varied = [f"--vary=OMPI_MCA_coll_tuned_allgather_algorithm={number}" for number in (1, 4)]
    assert "use_dynamic_rules=1" in experiment(hosts, *varied, status=2).stderr
    experiment(hosts, *varied, "--vary=OMPI_MCA_coll_tuned_use_dynamic_rules=1", status=0)
    rows = exported("e.h5", "--column=side", "--column=mpi_allgather_algorithm")
    used = {(row["side"], row["mpi_allgather_algorithm"]) for row in rows}
    assert used == {("1", "linear"), ("4", "ring"), ("(not set)", "")}

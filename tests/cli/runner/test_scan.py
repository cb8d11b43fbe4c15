"""--scan, on one host and on six with real, rate-limited links."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import exported, mpirun, run
from jobs import fault, launch, refused
from launches import answer
from namespaces import private_cluster

QUICK = ["--scan", "--device", "cpu", "--bytes", "256K", "-m", "8", "-n", "8", "-k", "8"]
LIMIT = "root tbf rate 100mbit burst 64kb latency 200ms"  # half of the others' rate
# The six hosts share this one's cores, so their GEMMs differ by chance.
LINKS = ["--outliers", "host", "s.h5", "--where", "nodes=2"]
DEAD_LINK = "link between h3 and h5"


@pytest.fixture
def hosts():
    with private_cluster("limited_hosts.sh", ["tc"]) as cluster:
        yield cluster


def scan(hosts, *options, status):
    command = [*mpirun(6), "--host", "h1,h2,h3,h4,h5,h6", "ddlb-run", *QUICK, "-o", "s.h5"]
    return hosts.run(*command, *options, status=status)


def suspects():
    [fleet] = answer(*LINKS)["fleets"]
    return [(s["kind"], s["hosts"], s["direction"], s["provisional"]) for s in fleet["suspects"]]


@pytest.mark.alone
@pytest.mark.exhaustive
def test_a_healthy_set_passes(hosts):
    status = scan(hosts, status=None).returncode
    assert (status == 1) == (answer(*LINKS[:3])["outcome"] in ("FAIL", "RERUN"))
    assert "PASS: No outlier among 6 hosts" in run("ddlb-compare", *LINKS).stdout
    places = {row["place"] for row in exported("s.h5")}
    assert len(places) == 6 + 30 and {"h2:0", "h2:0>h5:0", "h5:0>h2:0"} < places
    assert "already finished" in scan(hosts, "--resume", status=status).stderr
    assert "the scan was" in scan(hosts, "--resume", "--bytes", "1M", status=2).stderr


@pytest.mark.alone
@pytest.mark.exhaustive
def test_a_healthy_set_beside_busy_loops_accuses_nothing(hosts):
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        scan(hosts, status=None)
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    assert answer(*LINKS[:3], status=0)["fleets"][0]["suspects"] == []


@pytest.mark.alone
@pytest.mark.exhaustive
def test_a_host_that_sends_slowly_is_named_with_the_direction(hosts):
    hosts.run(*f"tc -netns h4 qdisc change dev data {LIMIT}".split())
    assert "when it sends" in scan(hosts, status=1).stdout
    assert suspects() == [("host", ["h4"], "sending", False)]
    drained = run("ddlb-compare", *LINKS, "--format", "hosts", status=1)
    assert [line.split("\t")[0] for line in drained.stdout.splitlines()] == ["h4"]


@pytest.mark.alone
@pytest.mark.exhaustive
def test_a_slow_link_between_bridges_is_named_as_its_switch(hosts):
    for trunk in ("trunk0", "trunk1"):
        hosts.run(*f"tc -netns fabric qdisc add dev {trunk} {LIMIT}".split())
    Path("t.conf").write_text("SwitchName=left Nodes=h[1-3]\nSwitchName=right Nodes=h[4-5]\n")
    result = scan(hosts, "--topology", "t.conf", status=1)
    assert "lacks h6" in result.stderr
    assert "switch left" in run("ddlb-compare", *LINKS, status=1).stdout
    assert suspects() == [("group", ["h1", "h2", "h3"], None, False)]


@pytest.mark.alone
@pytest.mark.exhaustive
def test_a_link_that_drops_everything_is_named_and_the_scan_goes_on(hosts):
    hosts.run("sh", "-c", "ip -n h3 neighbour replace 192.0.2.5 dev data lladdr 2:0:0:0:0:99")
    assert DEAD_LINK in scan(hosts, "--timeout", "6", status=1).stdout
    assert suspects() == [("link", ["h3", "h5"], None, False)]
    assert len({row["place"] for row in exported("s.h5")}) == 36


@pytest.mark.alone
@pytest.mark.exhaustive
def test_a_link_for_which_mpi_ends_the_job_is_named_on_resuming(hosts):
    for host, other in [(3, 5), (5, 3)]:
        hosts.run(*f"ip -netns h{host} route add blackhole 192.0.2.{other}".split())
    if "Scan Results" not in scan(hosts, "--timeout", "6", status=None).stdout:
        assert DEAD_LINK in scan(hosts, "--resume", status=1).stdout
    assert [suspect[:2] for suspect in suspects()] == [("link", ["h3", "h5"])]


def test_a_rank_that_hangs_is_named_and_left_out_on_resuming():
    command = [*launch(3, fault("hang", 8, rank=2)), *QUICK, "--dtype", "float64", "-o", "s.h5"]
    first = run(*command, "--timeout", "2", status=1)
    assert "rank 2, at " in first.stderr and "with one host" in first.stderr
    second = run(*command, "--timeout", "2", "--resume", status=1)
    assert "device 2 of" in second.stdout
    assert sum(">" in row["place"] for row in exported("s.h5")) >= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scan", "--primitive", "all_reduce"], "--primitive does not apply to --scan"),
        (["--scan", "--bytes", "6"], "multiples of 4"),
        (["--scan", "--topology", "absent.conf"], "absent.conf"),
        (["--topology", "t.conf", "--primitive", "all_reduce"], "goes with --scan"),
        (["--all-pairs", "--dry-run", "--ranks", "16384", "--nodes", "2048"], "the limit is"),
    ],
)
def test_bad_input_is_refused(options, message):
    assert message in refused("--device", "cpu", *options)


def test_a_dry_run_reads_the_topology():
    result = run("ddlb-run", *QUICK, "--dry-run", "--ranks=4", "--topology=absent", status=2)
    assert "absent" in result.stderr

"""samples/kubernetes/ddlb-pod, on pods that share neither a host name, a folder nor ssh."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import SOURCE, exported
from namespaces import host_facts, measured, private_cluster, wait_for

pytestmark = pytest.mark.skipif(
    not os.environ.get("DDLB_TEST_MPICH"), reason="not built with MPICH"
)

RUN = ["ddlb-run", "--device=cpu", "--resume", "--retakes=0", "-o", "a.h5"]
SWEEP = [*RUN, "--primitive=all_gather", "--bytes=1K,64K", "--num-iterations=3"]
LONG = [*SWEEP, "--rounds=300"]
SCAN = [*RUN, "--scan", "--dtype=float32", "-m8", "-n8", "-k8", "--bytes=64K", "--num-iterations=3"]

# UCX looks for the pod's link in /sys.
WITH_LINK_UP = """mount -t sysfs sysfs /sys
    until grep -qx up /sys/class/net/data/operstate; do sleep 0.1; done
    exec "$@"
"""


@pytest.fixture
def start():
    """Starts pod 0 or 1, in a PID namespace of its own. Pod 1 has an empty folder of its own."""

    def start_pod(number, command, **variables):
        apart = "ip netns exec west unshare --uts --mount" if number else "env"
        own = f'hostname pod-x{number}; mount -t tmpfs tmpfs "$PWD"; cd "$PWD"; ' if number else ""
        variables = {"DDLB_JOB_ID": "a1", "DDLB_PODS": 2, "DDLB_POD_WAIT": 60} | variables
        settings = [f"{name}={value}" for name, value in variables.items()]
        settings += [f"JOB_COMPLETION_INDEX={number}", f"DDLB_NODE_NAME=node{number}"]
        settings += ["DDLB_FIRST_POD=192.0.2.1", "FI_PROVIDER=tcp", "FI_TCP_IFACE=data"]
        settings += ["UCX_TLS=tcp,self", "UCX_NET_DEVICES=data"]
        entry = ["sh", "-c", own + WITH_LINK_UP, "-", SOURCE / "samples/kubernetes/ddlb-pod"]
        words = [*apart.split(), "unshare", "--pid", "--mount-proc", "--kill-child", *entry]
        return subprocess.Popen(
            cluster.words("env", *settings, *words, *command), stderr=subprocess.PIPE, text=True
        )

    with private_cluster("two_hosts.sh", ["mpiexec.hydra"]) as cluster:
        yield start_pod


def ending(pod):
    said = pod.communicate(timeout=40)[1]
    return pod.returncode, said


def send(pod, number):
    """To the pod's first process, under nsenter and unshare."""
    pid = pod.pid
    for _ in range(2):
        pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])
    os.kill(pid, number)


def rank_in(pod):
    pids = [pod.pid]
    for pid in pids:
        pids += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return next(pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "ddlb-run\n")


@pytest.mark.parametrize(("order", "command"), [((0, 1), SWEEP), ((1, 0), SCAN)])
def test_pods_start_in_any_order_and_results_name_nodes(start, order, command):
    early = start(order[0], command)
    time.sleep(1)
    for pod in (start(order[1], command), early):
        status, said = ending(pod)
        assert status == 0, said
    assert {row["status"] for row in exported("a.h5")} == {"ok"}
    assert host_facts("a.h5", "host") == {("node0", "node0"), ("node1", "node1")}


def test_a_pod_that_never_comes_is_named(start):
    pods = [start(number, SWEEP, DDLB_PODS=3, DDLB_POD_WAIT=3) for number in (0, 1)]
    (first, said), (second, _) = map(ending, pods)
    assert (first, second) == (3, 3) and "did not come within 3 s: 2" in said
    status, said = ending(start(1, SWEEP, DDLB_POD_WAIT=1))
    assert status == 3 and "pod 0 did not come" in said


@pytest.mark.parametrize("ender", [signal.SIGKILL, signal.SIGTERM])
def test_a_pod_that_ends_stops_the_others_and_the_restart_resumes(start, ender):
    pods = [start(number, LONG) for number in (0, 1)]
    before = len(wait_for(lambda: measured("a.h5"), "a measurement", 30))
    send(pods[1], ender)
    assert ending(pods[0])[0] == 3 and ending(pods[1])[0] != 0
    assert before <= len(measured("a.h5")) < 600
    for pod in [start(number, LONG) for number in (0, 1)]:
        status, said = ending(pod)
        assert status == 0, said
    assert len({row["run_id"] for row in exported("a.h5")}) == 1


def test_a_hung_first_pod_is_ended_by_the_others(start):
    pods = [start(number, [*LONG, "--timeout=2"]) for number in (0, 1)]
    wait_for(lambda: measured("a.h5"), "a measurement", 30)
    os.kill(rank_in(pods[0]), signal.SIGSTOP)
    status, said = ending(pods[0])
    assert status == 3 and "no progress" in said, said
    ending(pods[1])


def test_a_hung_job_ends_though_the_pods_share_no_folder(start):
    pods = [start(number, [*LONG, "--timeout=2"]) for number in (0, 1)]
    wait_for(lambda: measured("a.h5"), "a measurement", 30)
    os.kill(rank_in(pods[1]), signal.SIGSTOP)
    status, said = ending(pods[0])
    assert status == 1 and "rank 1 (on node1) left no report" in said, said
    assert "timeout" in {row["status"] for row in exported("a.h5")}
    ending(pods[1])


def test_bad_input_ends_every_pod(start):
    pods = [start(number, [*SWEEP, "-o", "absent/a.h5"]) for number in (0, 1)]
    assert [ending(pod)[0] for pod in pods] == [2, 0]

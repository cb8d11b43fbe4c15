"""Timers, graphs and a GPU's hooks, on a stand-in device that notes what it is asked to do."""

import os

import h5py
import pytest
from engine_rig import assert_all_ok, drive, every_schedule
from harness import mpirun, run

SERIAL = "tp_columnwise/float32/8x4x2/serial"
FLOPS = 2 * 8 * 4 * 2


def test_the_order_of_a_first_and_a_later_visit():
    first, later = drive(2, "--rig=queued", "--rounds=2", SERIAL)
    timing = f"rest (warm-up ) timing (timing ) flops={3 * FLOPS}"
    checks = "validation" + " (validation )" * 5
    assert first["journal"] == f" (tp_columnwise allocate {timing} {checks} flops={6 * FLOPS} )"
    checks = checks.removesuffix(" (validation )")  # the first is of what the timing left
    assert later["journal"] == f" (tp_columnwise {timing} {checks} flops={5 * FLOPS} )"


def test_the_profiler_window_follows_the_warm_up():
    first, later = drive(2, "--rig=queued", "--rounds=2", "--profiled", SERIAL)
    window = " (all-gather ) (GEMM )" * 5
    assert f"(warm-up ) profiler_on{window} profiler_off timing" in first["journal"]
    assert "profiler" not in later["journal"]


@pytest.mark.parametrize(
    ("rig", "method"),
    [
        ("cpu", "cpu_clock"),
        ("cpu", "cpu_clock;no_barrier"),
        ("queued", "cuda_event"),
        ("queued", "cuda_event;no_barrier"),
    ],
)
def test_each_iteration_on_each_rank_has_its_own_time(rig, method):
    count = 1030 if "no_barrier" in method else 20
    (outcome,) = drive(2, f"--rig={rig}", f"--method={method}", f"--iterations={count}", SERIAL)
    assert outcome["status"] == "ok"
    assert len(outcome["samples"]) == 2 * count
    assert min(outcome["samples"]) > 0
    assert len(set(outcome["samples"][::2])) > 5
    assert outcome["samples"][::2] != outcome["samples"][1::2]


@pytest.mark.parametrize(("rig", "extra"), [("queued", ";graph"), ("shared", "")])
def test_every_schedule_back_to_back(rig, extra):
    options = [f"--rig={rig}", "--delay=200", f"--method=cuda_event;no_barrier{extra}"]
    assert_all_ok(drive(3, *options, "--iterations=3", *every_schedule("float16")), 42)


def test_a_graph_is_what_is_timed_and_validated():
    (outcome,) = drive(2, "--rig=queued", "--method=cpu_clock;graph", SERIAL)
    assert "(timing launch launch )" in outcome["journal"]
    assert "validation launch" in outcome["journal"]


@pytest.mark.parametrize("method", ["cpu_clock", "cuda_event;no_barrier"])
def test_the_cache_is_flushed_before_each_iteration(method):
    options = ["--rig=queued", f"--method={method};flush_cache", "--iterations=3"]
    (outcome,) = drive(2, *options, SERIAL)
    assert "(timing flush flush flush )" in outcome["journal"]


def test_the_cpu_can_flush_its_cache():
    assert_all_ok(drive(2, "--method=cpu_clock;flush_cache", SERIAL))


def test_tuning_records_its_choice():
    (outcome,) = drive(2, "--rig=queued", "--method=cpu_clock;tuned", SERIAL)
    assert outcome["facts"] == {"gemm_choice": "the only candidate", "checks": "5"}


def test_registered_buffers_get_an_arena_of_their_own_kind():
    outcomes = drive(2, "--rig=queued", f"{SERIAL};register=false,true,true,false")
    kinds = [[word for word in row["journal"].split() if "allocate" in word] for row in outcomes]
    assert kinds == [["allocate"], ["allocate_registrable"], [], ["allocate"]]


@pytest.mark.parametrize(
    ("rig", "method", "reason"),
    [
        ("cpu", "cuda_event", "needs a GPU"),
        ("cpu", "cpu_clock;tuned", "--tune needs a GPU"),
        ("cpu", "cpu_clock;graph", "--graph needs a GPU"),
        ("blocking", "cpu_clock;graph", "the host drives"),
        ("shared", "cpu_clock;graph", "flags count iterations"),
    ],
)
def test_a_method_that_cannot_apply_says_why(rig, method, reason):
    (outcome,) = drive(1, f"--rig={rig}", f"--method={method}", f"{SERIAL};backend=mpi")
    assert outcome["status"] == "unsupported"
    assert reason in outcome["reason"]


def blas_threads(*launcher, env=None):
    options = ["--device", "cpu", "--primitive", "broadcast", "--bytes", "8", "--rounds", "1"]
    run(*launcher, "ddlb-run", *options, "--force", "-o", "a.h5", env=env)
    with h5py.File("a.h5") as store:
        facts = store["facts"]
        pairs = zip(facts["name"][:], facts["text"][:], strict=True)
        return {int(text) for name, text in pairs if name == b"blas_threads"}


def test_blas_threads_fit_the_cores(monkeypatch):
    for name in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"]:
        monkeypatch.delenv(name, raising=False)
    cpus = sorted(os.sched_getaffinity(0))[:2]
    two_cpus = ["taskset", "-c", ",".join(map(str, cpus))]
    assert blas_threads(*two_cpus, *mpirun(2)) == {1}
    assert blas_threads("taskset", "-c", cpus[0]) == {1}
    assert blas_threads(*two_cpus, env={"OPENBLAS_NUM_THREADS": "2"}) == {len(cpus)}

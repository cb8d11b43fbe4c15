"""Kills, signals, hangs, full disks and rival jobs. DDLB_TEST_KILLS sets how many kills."""

import os
import random
import re
import resource
import shlex
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import exported, mpirun, run, unlike_ranks
from jobs import TINY, background, fault, launch, refused, table, wait_until

RESUMABLE = ["--run", "night", "--resume", "-o", "a.h5"]
QUICK = ["--num-iterations", 2, "--num-warmups", 0]
THREE_CASES = [*TINY, "-k", "8,24,40", *QUICK, *RESUMABLE]

# Long enough that no healthy step trips it on a busy machine.
TIMEOUT = ["--timeout", 4]


def measurements(path="a.h5"):
    """Each measurement's status and mean, by run, k and round; none may be doubled."""
    rows = [row for row in exported(path) if row["round"]]
    found = {(r["run"], int(r["k"]), int(r["round"])): (r["status"], r["mean_us"]) for r in rows}
    assert len(found) == len(rows)
    return found


def logged(log):
    return [
        (int(k), int(number)) for number, k in re.findall(r"\] round (\d+): .* 6x8x(\d+):", log)
    ]


def statuses():
    return Counter((k, status) for (_, k, _), (status, _) in measurements().items())


def test_kills_at_random_moments_lose_and_double_nothing():
    """The moments fall in start-up, among the measurements, and around the final write."""
    chance = random.Random(4)
    kills = int(os.environ.get("DDLB_TEST_KILLS", "12"))
    known, number, landed = {}, 0, 0
    hasty = ["env", "OMPI_MCA_odls_base_sigkill_timeout=0"]

    def command():
        sweep = [*TINY, "-k", "1:20:+1", "--num-iterations", 200]
        return [*hasty, *launch(2), *sweep, "--run", f"run{number}", "--resume", "-o", "a.h5"]

    while landed < kills:
        moment = chance.choice(["start"] * 2 + ["middle"] * 7 + ["end"])
        with background(*command()) as job:
            wait_until(lambda: len(job.ranks()) == 2 or job.process.poll() is not None)
            lines = {"start": 0, "middle": chance.randint(1, 12), "end": 10**6}[moment]
            wait_until(
                lambda job=job, lines=lines: (
                    len(logged(job.err.read_text())) >= lines
                    or "ddlb-run: made" in job.err.read_text()
                    or job.process.poll() is not None
                )
            )
            time.sleep(chance.uniform(0, 0.25 if moment == "start" else 0.01))
            landed += job.kill()
        if not Path("a.h5").exists():
            continue
        now = measurements()
        assert known.items() <= now.items()
        assert {(f"run{number}", *visit) for visit in logged(job.err.read_text())} <= now.keys()
        known = now
        if len(now) == 60 * (number + 1) and chance.random() < 0.7:
            run(*command(), status=None)
            number += 1

    run(*command(), status=None)
    number += 1
    run(*command())  # Also clears what a kill left beside a run that had just finished.
    run("ddlb-store", "verify", "a.h5")
    final = measurements()
    assert known.items() <= final.items() and len(final) == 60 * (number + 1)
    assert {row["state"] for row in table("a.h5", "runs")} == {"finished"}
    assert all(row["status"] == "ok" or "5 times" in row["reason"] for row in exported("a.h5"))
    assert sorted(path.name for path in Path().glob("a.h5*")) == ["a.h5"]


def test_a_case_that_crashes_goes_last_and_then_fails():
    crashing = [*launch(1, fault("crash", 24)), *THREE_CASES, "--rounds", 1]
    for attempt in range(5):
        run(*crashing, status=-signal.SIGKILL)
        assert attempt == 0 or statuses() == {(8, "ok"): 1, (40, "ok"): 1}
    result = run(*crashing, status=1)
    assert "Partial Results" in result.stdout and "interrupted 5 times" in result.stdout
    assert statuses() == {(8, "ok"): 1, (40, "ok"): 1, (24, "failed"): 1}

    stored = Path("a.h5").read_bytes()
    assert "already finished" in run(*crashing, status=1).stderr
    assert Path("a.h5").read_bytes() == stored


def test_four_interruptions_do_not_fail_a_case():
    for _ in range(4):
        run(*launch(1, fault("crash", 24)), *THREE_CASES, "--rounds", 1, status=-signal.SIGKILL)
    assert "Benchmark Results" in run("ddlb-run", *THREE_CASES, "--rounds", 1).stdout
    assert [row["continuations"] for row in table("a.h5", "runs")] == [5]


@pytest.mark.parametrize("rank", [0, 1])
def test_a_rank_that_dies_ends_the_job(rank):
    result = run(*launch(2, fault("crash", 24, rank)), *THREE_CASES, status=None)
    assert result.returncode != 0 and "Benchmark Results" not in result.stdout
    assert {("night", *visit) for visit in logged(result.stderr)} <= measurements().keys()
    resumed = run(*launch(2), *THREE_CASES)
    assert [k for k, _ in logged(resumed.stderr)][-3:] == [24] * 3
    assert statuses() == {(8, "ok"): 3, (24, "ok"): 3, (40, "ok"): 3}


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        (["-k", 64], "adds 1 case, such as tp_columnwise"),
        (["--where", "k=8"], "lacks 2 cases"),
        (["--rounds", 4], "rounds was 3 and is now 4"),
        (["--num-iterations", 9], "num_iterations was 2 and is now 9"),
        (["--no-validate"], "validate was true and is now false"),
        (["--no-barrier"], "method was cpu_clock and is now cpu_clock;no_barrier"),
        (["--env", "NCCL_ALGO=Ring"], "extra_env_vars was absent and is now NCCL_ALGO=Ring"),
    ],
)
def test_resuming_with_another_sweep_is_refused(change, difference):
    run(*launch(1, fault("crash", 24)), *THREE_CASES, status=-signal.SIGKILL)
    before = measurements()
    assert difference in run("ddlb-run", *THREE_CASES, *change, status=2).stderr
    assert measurements() == before


def test_resuming_with_other_ranks_is_refused():
    run("ddlb-run", *THREE_CASES)
    assert "ranks was 1 and is now 2" in refused(*THREE_CASES, ranks=2)


def test_resume_finds_the_named_run_or_else_the_last():
    sweep = [*TINY, "-k", "8,24", *QUICK, "--resume", "-o", "a.h5"]
    for name in ("first", "second"):
        run(*launch(1, fault("crash", 24)), *sweep, "--run", name, status=-signal.SIGKILL)
    assert "resuming the run 'second'" in run("ddlb-run", *sweep).stderr
    assert [row["state"] for row in table("a.h5", "runs")] == ["stopped", "finished"]
    assert "resuming the run 'first'" in run("ddlb-run", *sweep, "--run", "first").stderr
    assert len(measurements()) == 12


@pytest.mark.parametrize(
    ("number", "ranks"),
    [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGUSR1, 1), (signal.SIGUSR1, 2)],
)
def test_a_signal_stops_the_job_cleanly(number, ranks):
    sweep = [*TINY, "-k", 8, *QUICK, "--rounds", 300, *RESUMABLE]
    with background(*launch(ranks, fault("crawl", 8)), *sweep) as job:
        job.wait_for("round 1:")
        job.process.send_signal(number)
        assert job.finish() == 3
    assert "Partial Results" in job.out.read_text() and "Error" in job.out.read_text()
    assert [row["state"] for row in table("a.h5", "runs")] == ["stopped"]
    assert [path.name for path in Path().glob("a.h5*")] == ["a.h5"]
    run(*launch(ranks), *sweep)
    assert statuses() == {(8, "ok"): 300}


@pytest.mark.exhaustive
def test_a_signal_ends_a_measurement_that_would_not():
    with background(*launch(1, fault("hang", 24)), *THREE_CASES) as job:
        job.wait_for("job_faults: hanging")
        job.process.terminate()
        assert job.finish() == 3
    assert "SIGTERM: giving up on stage" in job.err.read_text()
    assert "Partial Results" in job.out.read_text()
    assert [path.name for path in Path().glob("a.h5*")] == ["a.h5"]
    run("ddlb-run", *THREE_CASES)


def assert_timed_out_and_resumes(result, ranks):
    assert result.stderr.count("timeout: no progress for 4 s") == 1
    assert result.stdout.count("Partial Results") == 1 and "Error" in result.stdout
    assert statuses()[24, "timeout"] == 1
    assert not [name for name in os.listdir() if "lock" in name or name.startswith(".ddlb")]
    run(*launch(ranks), *THREE_CASES, status=1)
    assert statuses() == {(8, "ok"): 3, (24, "timeout"): 1, (24, "ok"): 2, (40, "ok"): 3}


@pytest.mark.parametrize(("stopped", "waiting"), [(0, "ranks 1-2"), (1, "ranks 0, 2")])
def test_a_stopped_rank_is_named(stopped, waiting):
    result = run(*launch(3, fault("stop", 24, stopped)), *THREE_CASES, *TIMEOUT, status=1)
    assert re.search(
        rf"{waiting} \(on \S+\) are waiting in stage '.+' of round 0 of .*x24", result.stderr
    )
    assert re.search(rf"rank {stopped} \(on \S+\) never arrived", result.stderr)
    (reason,) = (row["reason"] for row in exported("a.h5") if row["status"] == "timeout")
    assert f"rank {stopped} " in reason and "never arrived" in reason
    assert_timed_out_and_resumes(result, 3)


@pytest.mark.exhaustive
def test_when_all_arrived_on_one_host_no_network_is_blamed():
    result = run(*launch(2, fault("hang", 24)), *THREE_CASES, *TIMEOUT, status=1)
    assert "all ranks arrived" in result.stderr and "never arrived" not in result.stderr
    assert "all ranks are on one host" in result.stderr and "firewall" not in result.stderr
    assert_timed_out_and_resumes(result, 2)


def test_a_hang_before_mpi_starts_times_out():
    result = run(*unlike_ranks(["ddlb-run", *THREE_CASES, *TIMEOUT], ["sleep", 200]), status=1)
    assert re.search(r"rank 0 .* is waiting in stage 'starting MPI'", result.stderr)
    assert "rank 1 never arrived" in result.stderr and "Error" in result.stdout
    assert os.listdir() == []


@pytest.mark.exhaustive
def test_slow_work_is_not_killed_and_has_a_heartbeat():
    """Without the barrier, rank 0 finishes at once and waits for longer than the time-out."""
    sweep = [*TINY, "-k", 8, "--impl", "compute_only", "--no-barrier", "--rounds", 1]
    result = run(
        *launch(2, fault("crawl", 8, 1)), *sweep, "--num-iterations", 80, *TIMEOUT, "-o", "a.h5"
    )
    assert re.search(r"still running after .*: stage '.+' of round 0 of tp_", result.stderr)
    assert os.listdir() == ["a.h5"]


@pytest.mark.exhaustive
def test_suspending_the_whole_job_is_no_time_out():
    with background(*launch(1, fault("crawl", 8)), *THREE_CASES, "--timeout", 3) as job:
        job.wait_for("measuring")
        job.process.send_signal(signal.SIGSTOP)
        time.sleep(3.5)
        job.process.send_signal(signal.SIGCONT)
        assert job.finish() == 0


def test_a_second_job_on_one_file_is_refused():
    with background(*launch(1, fault("wait", 24)), *THREE_CASES, "--rounds", 1) as first:
        first.wait_for("measuring")
        for mode in ("--resume", "--append", "--force"):
            message = refused(*TINY, "-k", 8, "-o", "a.h5", mode)
            assert "is being written by" in message and str(first.process.pid) in message
        Path("go").touch()
        assert first.finish() == 0
    assert statuses() == {(8, "ok"): 1, (24, "ok"): 1, (40, "ok"): 1}


@pytest.mark.exhaustive
def test_a_hung_job_leaves_a_store_that_was_taken_over_alone():
    with background(*launch(1, fault("hang", 24)), *THREE_CASES, *TIMEOUT) as hung:
        hung.wait_for("job_faults: hanging")
        hung.process.send_signal(signal.SIGSTOP)
        run("ddlb-store", "recover", "--force", "a.h5")
        with background(*launch(1, fault("hang", 24)), *THREE_CASES, name="heir") as heir:
            heir.wait_for("job_faults: hanging")
            before = {path: path.read_bytes() for path in Path().glob("a.h5*")}
            hung.process.send_signal(signal.SIGCONT)
            assert hung.finish() == 1
            assert len(before) == 3 and all(path.read_bytes() == before[path] for path in before)
    assert "was broken" in hung.err.read_text()


BULKY = [*TINY, "-k", "1:30:+1", "--num-iterations", 400, *RESUMABLE]


def assert_survived_full_disk(stdout, stderr, earlier):
    assert "Partial Results" in stdout and "Error: the output could not be written" in stdout
    kept = measurements()
    assert earlier.items() <= kept.items()
    assert set() < {("night", *visit) for visit in logged(stderr)} <= kept.keys()
    run("ddlb-run", *BULKY)
    run("ddlb-store", "verify", "a.h5")
    assert kept.items() <= measurements().items() and len(measurements()) == 90 + len(earlier)


def test_a_file_size_limit_loses_nothing(monkeypatch):
    def limit(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    monkeypatch.setenv("OMPI_MCA_btl", "self")
    monkeypatch.setenv("PMIX_MCA_gds", "hash")
    run("ddlb-run", *TINY, "-k", 8, "--run", "earlier", "-o", "a.h5")
    earlier, stored = measurements(), Path("a.h5").read_bytes()
    assert "a.h5" in refused(*BULKY, preexec_fn=limit(len(stored) // 2))
    assert Path("a.h5").read_bytes() == stored

    result = run("ddlb-run", *BULKY, preexec_fn=limit(150_000), status=1)
    assert_survived_full_disk(result.stdout, result.stderr, earlier)


def test_a_full_disk_loses_nothing():
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=256k none disk"
    Path("disk").mkdir()
    if run(*private, mount, status=None).returncode != 0:
        pytest.skip("cannot mount a small file system here")
    run("ddlb-run", *TINY, "-k", 8, "--run", "earlier", "-o", "a.h5")
    earlier = measurements()
    job = shlex.join(map(str, ["ddlb-run", *BULKY]))
    script = f"{mount}; cp a.h5 disk; cd disk; {job} || status=$?; cp a.h5* ..; exit $status"
    result = run(*private, script, status=1)
    assert "No space left on device" in result.stderr
    assert_survived_full_disk(result.stdout, result.stderr, earlier)


@pytest.mark.parametrize("option", ["--rounds=2", "--retakes=0", "--soak=1s", "--timeout=77"])
def test_ranks_with_different_options_are_refused_at_the_start(option):
    common = ["ddlb-run", "--device=cpu", "--primitive=all_reduce", "--bytes=1K", "-o", "a.h5"]
    result = run(*mpirun(1), *common, ":", "-np", "1", *common, option, status=2)
    assert f"{option.split('=')[0]} differs from rank 0's" in result.stderr

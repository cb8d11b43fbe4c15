"""The samples in samples/slurm, on a real Slurm with four nodes."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import SOURCE, exported, preloaded, run
from namespaces import fact_texts, measured, private_cluster, wait_for

SAMPLES = SOURCE / "samples/slurm"
OVER_TCP = {"OMPI_MCA_btl": "self,vader,tcp"}
CASES = ["--device=cpu", "--primitive=all_reduce", "--bytes=1K,2K"]
SMALL = [*CASES, "--num-iterations=3"]
ENDLESS = [*CASES, "--num-iterations=200", "--rounds=100000"]


class Slurm:
    def __init__(self, cluster):
        self.cluster = cluster

    def run(self, *command, env=None, **options):
        return self.cluster.run(*command, env=OVER_TCP | (env or {}), **options)

    def submit(self, script, *arguments, options=("--ntasks=2",), env=None):
        words = ["sbatch", "--parsable", *options, SAMPLES / script, *arguments]
        return self.run(*words, env=env).stdout.strip()

    def show(self, job):
        return dict(re.findall(r"(\w+)=(\S+)", self.run("scontrol", "show", "job", job).stdout))

    def reach(self, job, *states):
        wait_for(lambda: self.show(job)["JobState"] in states, f"job {job} to be {states}")

    def finish(self, job, status=0):
        """Returns the job's log."""
        self.reach(job, "COMPLETED", "FAILED")
        details = self.show(job)
        log = Path(details["StdOut"]).read_text()
        assert details["ExitCode"] == f"{status}:0", log
        return log

    def processes(self, command_line):
        """Only the cluster's own can be seen in its PID namespace."""
        return self.run("pgrep", "--full", command_line, status=None).stdout.split()

    def restart(self, job):
        """Slurm holds a requeued job back for two minutes, while its old steps clean up."""
        self.reach(job, "PENDING")
        wait_for(lambda: not self.processes(rf"^slurmstepd: \[{job}\."), "the old steps to end")
        self.run("scontrol", "update", f"JobId={job}", "StartTime=now+2")


@pytest.fixture(scope="module")
def slurm(_environment):
    ours = run("ldd", shutil.which("ddlb-run")).stdout
    if not re.search(r"libmpi\.so\S* => (/usr)?/lib", ours):
        pytest.skip("Slurm's PMIx goes with the system's MPI, and ddlb-run was built with another")
    with private_cluster(
        "slurm_cluster.sh", ["slurmctld", "slurmd", "sbatch", "munged", "pgrep"]
    ) as cluster:
        yield Slurm(cluster)


def kept(path, before):
    """The file's measurements, of which none may be lost or doubled."""
    rows = measured(path)
    keys = [(row["run"], row["bytes"], row["round"]) for row in rows]
    assert len(set(keys)) == len(keys)
    assert all(row in rows for row in before)
    assert {row["status"] for row in rows} == {"ok"}
    return rows


def grown(path, before):
    wait_for(lambda: len(measured(path)) >= len(before) + 2, f"measurements in {path}")
    return kept(path, before)


def test_a_sweep_on_two_nodes_records_its_job(slurm):
    job = slurm.submit("sweep.sbatch", "a", *SMALL, options=["--nodes=2"])
    assert "Benchmark Results" in slurm.finish(job)
    rows = exported("a.h5")
    assert len(rows) == 6
    assert {(row["cluster"], row["nodes"], row["status"]) for row in rows} == {
        ("testing", "2", "ok")
    }
    assert fact_texts("a.h5", "slurm_job") == {job}
    assert len(fact_texts("a.h5", "host")) == 2

    slurm.finish(slurm.submit("sweep.sbatch", "a", *SMALL, options=["--nodes=2"]))
    assert exported("a.h5") == rows


@pytest.mark.exhaustive
def test_requeue_and_scancel_lose_nothing(slurm):
    job = slurm.submit("sweep.sbatch", "a", *ENDLESS)
    rows = grown("a.h5", [])

    def pre_empt():
        slurm.run("scontrol", "requeue", job)

    def warn_of_the_time_limit():
        slurm.run("scancel", "--batch", "--signal=USR1", job)

    def lose_the_node():
        node = slurm.show(job)["NodeList"]
        slurm.run("kill", "-STOP", *slurm.processes("^srun "))
        slurm.run("kill", "-KILL", *slurm.processes(r"^\S*ddlb-run "))
        pre_empt()
        slurm.reach(job, "PENDING")
        assert Path("a.h5.lock").exists()
        slurm.run("scontrol", "update", f"JobId={job}", f"ExcNodeList={node}")

    for interrupt in (pre_empt, warn_of_the_time_limit, lose_the_node):
        interrupt()
        slurm.restart(job)
        rows = grown("a.h5", kept("a.h5", rows))
    slurm.run("scancel", job)
    slurm.reach(job, "CANCELLED")
    assert slurm.show(job)["Restarts"] == "3"
    assert fact_texts("a.h5", "slurm_restarts") == {"1", "2", "3"}
    assert len(fact_texts("a.h5", "host")) == 2

    rows = kept("a.h5", rows)
    again = slurm.submit("sweep.sbatch", "a", *ENDLESS)
    grown("a.h5", rows)
    slurm.run("scancel", again)
    slurm.reach(again, "CANCELLED")
    run("ddlb-store", "verify", "a.h5")


def test_the_warning_reaches_ranks_that_mpirun_started(slurm):
    script = (SAMPLES / "sweep.sbatch").read_text()
    Path("own.sbatch").write_text(
        re.sub(r"(?m)^srun .*? \\", "mpirun --oversubscribe -np 2 \\\\", script)
    )
    job = slurm.submit(Path("own.sbatch").resolve(), "a", *ENDLESS, options=["--ntasks=1"])
    rows = grown("a.h5", [])
    slurm.run("scancel", "--batch", "--signal=USR1", job)
    slurm.reach(job, "PENDING")
    slurm.run("scancel", job)
    assert not Path("a.h5.journal").exists()
    kept("a.h5", rows)


def test_plain_srun_measures_nothing(slurm):
    srun, program = ["srun", "--mpi=none", "--ntasks=2"], ["ddlb-run", *SMALL, "-o", "a.h5"]
    assert slurm.run(*srun, *program, status=None).returncode != 0

    # Open MPI 4 sees Slurm and gives up by itself. Other MPIs start each task as a job of one rank.
    unaware = ["env", "--unset=SLURM_NODELIST", "--unset=SLURM_JOBID"]
    message = slurm.run(*srun, *unaware, *program, status=2).stderr
    assert message.count("started 2 tasks") == 1 and "srun --mpi=pmix" in message
    assert not list(Path().glob("a.h5*"))


def wrapped_runner(lines):
    """The environment in which those shell lines run before ddlb-run."""
    Path("bin").mkdir()
    Path("bin/ddlb-run").write_text(f'#!/bin/sh\n{lines}\nexec {shutil.which("ddlb-run")} "$@"\n')
    Path("bin/ddlb-run").chmod(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def test_a_and_b_alternate_in_one_job(slurm):
    settings = ["", "OMPI_MCA_btl=self,tcp NCCL_ALGO=Tree"]
    # This is how "sbatch --export=NONE" tells srun to pass nothing on.
    environment = {"LAUNCHES": "2", "SLURM_EXPORT_ENV": "NONE"}
    environment |= wrapped_runner('[ -z "$NCCL_ALGO" ] || set -- "$@" --where=bytes=1024')
    job = slurm.submit("ab.sbatch", *settings, *SMALL, env=environment)
    slurm.reach(job, "COMPLETED", "FAILED")
    store = f"ab-{job}/ab.h5"
    verdict = run("ddlb-compare", store, "--by", "side", "--baseline", "a", status=1)
    assert "missing from the candidate" in verdict.stdout and verdict.stdout in slurm.finish(job, 1)
    keys = ("slurm_step", "side", "NCCL_ALGO")
    rows = exported(store, *(f"--column={key}" for key in keys))
    launches = sorted({"".join(row[key] for key in keys) for row in rows})
    assert launches == ["0a", "1bTree", "2bTree", "3a"]
    assert "pml/ob1 btl/self btl/tcp" in fact_texts(store, "mpi_components")
    assert Path(f"ab-{job}/review.pdf").read_bytes().startswith(b"%PDF")


def test_a_or_b_must_be_variables(slurm):
    job = slurm.submit("ab.sbatch", "NCCL_ALGO=Ring", "sweep.toml", *SMALL)
    assert "NAME=VALUE" in slurm.finish(job, 2)


def test_the_nightly_job_keeps_to_its_pinned_baseline(slurm):
    def night(*sweep, status):
        job = slurm.submit("nightly.sbatch", "accepted.h5", *sweep, env={"LAUNCHES": "2"})
        return slurm.finish(job, status)

    accept = re.search(r"cp (\S+) accepted.h5", night(*SMALL, status=2))
    shutil.copy(accept[1], "accepted.h5")
    pinned = Path("accepted.h5").read_bytes()
    assert "missing" in night(*SMALL, "--where=bytes=1024", status=1)
    assert Path("accepted.h5").read_bytes() == pinned
    assert len(list(Path("nightly").glob("*.h5"))) == 2
    assert len(list(Path("nightly").glob("*.pdf"))) == 1


@pytest.mark.exhaustive
def test_acceptance_drains_a_node_only_when_asked(slurm):
    Path("rules").write_text("time_us<=1e6 where primitive=send_recv\n")
    wrong = shlex.join(preloaded("job_faults", FAULT="wrong", FAULT_AT=8)[1:])
    environment = wrapped_runner(f'[ "$SLURMD_NODENAME" != node3 ] || export {wrong}')
    environment["SCAN_OPTIONS"] = "--device cpu --dtype float64 -m 8 -n 8 -k 8"
    for drain in ("0", "1"):
        submit = [
            "sbatch",
            "--parsable",
            "--nodes=3",
            "--nodelist=node[2-4]",
            SAMPLES / "accept.sbatch",
            "rules",
        ]
        job = slurm.run(*submit, env=environment | {"DRAIN": drain}).stdout.strip()
        assert "host node3 fails" in slurm.finish(job, 1).lower()
        assert "node3\t" in Path(f"accept-{job}/drain.txt").read_text()
        assert Path(f"accept-{job}/review.pdf").exists()
        assert ("node3" in slurm.run("sinfo", "--list-reasons").stdout) == (drain == "1")
    slurm.run("scontrol", "update", "NodeName=node[2-4]", "State=RESUME", status=None)

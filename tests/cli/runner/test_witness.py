"""What a launch sees of its conditions, and of the change under test."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import exported, mpirun, run
from jobs import TINY, facts

CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
SWEEP = ["--device", "cpu", "--primitive", "tp_columnwise", "-m", "256,512", "--num-iterations", 40]


@contextlib.contextmanager
def busy_loop():
    with subprocess.Popen([*CORE, "sh", "-c", "while :; do :; done"]) as loop:
        try:
            yield
        finally:
            loop.kill()


@pytest.mark.alone
def test_a_busy_loop_is_seen_retaken_and_never_a_verdict():
    run(*CORE, "ddlb-run", *SWEEP, "-o", "quiet.h5")
    with busy_loop():
        result = run(*CORE, "ddlb-run", *SWEEP, "--retakes", 1, "-o", "busy.h5")
    assert "6 measurements stayed disturbed" in result.stdout
    assert facts("busy.h5", "retakes") == ["1"] * 6
    assert min(map(float, facts("busy.h5", "others_cpu_share"))) > 0.2
    assert len(facts("quiet.h5", "others_cpu_share")) == 6
    for pair in [("quiet.h5", "busy.h5"), ("busy.h5", "quiet.h5")]:
        assert "Other processes disturbed" in run("ddlb-compare", *pair, status=3).stdout


@pytest.mark.alone
def test_ranks_on_one_core_do_not_disturb_each_other():
    run(*CORE, *mpirun(2), "ddlb-run", *SWEEP, "-o", "a.h5")
    # Something else on this machine may well hit one.
    assert len(facts("a.h5", "disturbed")) <= 2


@pytest.mark.parametrize("retakes", ["-1", "x", "101"])
def test_bad_retakes_are_refused(retakes):
    assert "--retakes" in run("ddlb-run", *TINY, f"--retakes={retakes}", status=2).stderr


def test_a_change_in_open_mpis_file_is_seen_and_append_says_so():
    def launch(path, limit, **variables):
        Path(".openmpi").mkdir(exist_ok=True)
        Path(".openmpi/mca-params.conf").write_text(f"pml_ob1_free_list_num = {limit}\n")
        environment = {"HOME": str(Path.cwd())} | variables
        return run(*mpirun(2), "ddlb-run", *TINY, "--append", "-o", path, env=environment)

    variables = {"OPENBLAS_L2_SIZE": "512", "CUBLASLT_LOG_LEVEL": "0", "NVIDIA_TF32_OVERRIDE": "0"}
    launch("a.h5", 8)
    launch("b.h5", 16, **variables)
    changed = [f"--changed={name}" for name in ["OMPI_MCA_pml_ob1_free_list_num", *variables]]
    output = run("ddlb-compare", "a.h5", "b.h5", "--format=json", "--fail-on=none", *changed).stdout
    assert len(json.loads(output)["comparisons"][0]["environment_changes"]) >= 4
    assert "differs" not in launch("a.h5", 8).stderr
    assert "free_list_num was 8 and is now 16" in launch("a.h5", 16).stderr


def test_rows_added_to_the_csv_are_further_launches():
    for _ in range(3):
        sweep = [*TINY, "--impl", "compute_only", "--impl", "serial"]
        run("ddlb-run", *sweep, "--append", "-o", "a.h5", "--output-csv", "tp_columnwise.csv")
    rows = exported("tp_columnwise.csv")
    assert (len({row["run_id"] for row in rows}), len({row["impl"] for row in rows})) == (3, 2)

"""Python cases, with NumPy alone. test_frameworks.py has the real frameworks."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import SOURCE, exported, run
from jobs import facts, launch, previewed, refused
from launches import answer
from namespaces import wait_for

PLANTED = SOURCE / "tests/support/faults/planted.py"
CLASSES = {"PYTHONPATH": f"{SOURCE}/samples/cloudai:{SOURCE}/tests/support/ddlb_classes"}
QUICK = ["--device=cpu", "--num-iterations=3", "--num-warmups=1", "--rounds=2", "--retakes=0"]
GEMM = ["--primitive=tp_columnwise", "-m", "12", "-n", "8", "-k", "16,32"]


@pytest.fixture(autouse=True)
def _python(monkeypatch):
    monkeypatch.setenv("DDLB_PYTHON", sys.executable)


def command(*options, ranks=2):
    return [*launch(ranks), *QUICK, "--adapter", PLANTED, "-o", "a.h5", *options]


def planted(fault, *options):
    return command(*GEMM, "--dtype=float32", f"--impl=py/planted;fault={fault}", *options)


@pytest.mark.parametrize("ranks", [1, 3])
def test_native_and_python_cases_mix_and_are_ranked_together(ranks):
    types = "--dtype=float16,bfloat16,float32,float64"
    result = run(*command(*GEMM, types, "--impl=serial", "--impl=py/planted", ranks=ranks))
    assert "Error" not in result.stdout and "py/planted: {" in result.stderr
    assert [row["status"] for row in exported("a.h5")] == ["ok"] * 32
    assert "its adapter works in float32" in result.stdout
    assert facts("a.h5", "numpy_version") and facts("a.h5", "py_planted_version")
    [ranking] = answer("a.h5", "--best", "impl")["rankings"]
    assert {value["value"].split(";")[0] for value in ranking["values"]} == {"serial", "py/planted"}


def test_collectives_groups_and_what_is_not_implemented():
    run(*command("--primitive=all_gather,all_reduce", "--bytes=96", "--group-size=2,4", ranks=4))
    cells = {(row["primitive"], row["ranks"], row["status"]) for row in exported("a.h5")}
    statuses = {"all_gather": "ok", "all_reduce": "unsupported"}
    assert cells == {(name, size, statuses[name]) for name in statuses for size in "24"}


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("no_gather", "invalid", ["rank 1", "48 of 96 elements"]),
        ("element", "invalid", ["rank 1", "row 3, column 5"]),
        ("early", "invalid", ["rank 1", "NaN"]),
        ("remembered", "invalid", ["rank 1", "wrong"]),
        ("shape", "invalid", ["(8, 12), not (12, 8)"]),
        ("type", "invalid", ["int32, not float32"]),
        ("nothing", "invalid", ["object"]),
        ("abort", "failed", ["rank 1: Python crashed (Aborted)", "last words"]),
        ("raise", "failed", ["rank 1", "ValueError: no such luck", "planted.py:"]),
        ("hang", "failed", ["rank 0: Python hung", "in gather", "rank 1: Python hung"]),
    ],
)
def test_a_planted_fault_is_caught_and_the_sweep_goes_on(fault, status, words):
    run(*planted(fault, *["--timeout=5", "--rounds=1"] * (fault == "hang")), status=1)
    rows = exported("a.h5")
    assert {(row["k"], row["status"]) for row in rows} == {("16", status), ("32", "ok")}
    assert [word for word in words if word not in rows[0]["reason"]] == []


def test_a_lazy_result_does_not_look_fast():
    run(*planted("lazy"))
    assert all(float(row["min_us"]) > 20000 for row in exported("a.h5") if row["k"] == "16")


def is_gone(pid):
    try:
        return "zombie" in Path("/proc", pid, "status").read_text()
    except OSError:
        return True


def test_no_child_outlives_a_kill_and_resuming_needs_the_same_code():
    Path("planted.py").write_text(PLANTED.read_text())
    words = ["ddlb-run", *QUICK, *GEMM, "--adapter=planted.py", "--impl=py/planted;fault=hang"]
    words += ["-o", "a.h5", "--resume"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL):
        rank, *children = wait_for(
            lambda: Path("pids").exists() and Path("pids").read_text().split(), "the hang"
        )
        os.kill(int(rank), signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, children)), "the children to end", 30)
    Path("planted.py").write_text(PLANTED.read_text() + "# edited\n")
    assert "py_planted_version" in run(*words, status=2).stderr
    Path("planted.py").write_text(PLANTED.read_text())
    run(*words, "--timeout=2", status=1)
    assert [row["status"] for row in exported("a.h5") if row["k"] == "32"] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        (["--adapter=absent.py"], "", "cannot read the adapter 'absent.py'"),
        (["--impl=py/own"], "", "add --adapter own.py"),
        (["--adapter=own.py", "--python=absent"], "", "cannot run 'absent'"),
        (["--adapter=own.py", "--python=false"], "", "exited with status 1"),
        (["--adapter=own.py"], "x = 1", "defines no function prepare"),
        (["--adapter=own.py"], "def prepare(:", "SyntaxError"),
        (["--adapter=own.py"], "import a_missing_framework", "No module named 'a_missing_"),
        (["--impl=py/torch;api=c11d"], "", "did you mean 'c10d'"),
        (["--impl=py/jax;s=2"], "", "only the option 'api'"),
        (["--impl=ddlb/pytorch"], "", "has no DDLB"),
    ],
)
def test_what_is_missing_is_one_message_before_anything_is_measured(options, text, message):
    Path("own.py").write_text(text)
    assert refused(*QUICK, *GEMM, *options, ranks=2).count(message) == 1


def test_native_cases_need_no_python():
    run("ddlb-run", *QUICK, *GEMM, "--impl=serial", "--impl=ddlp", "--python=absent", "-o", "a.h5")
    assert "--frameworks" in exported("a.h5")[0]["reason"]


def configure(primitive, **implementations):
    sizes = {"m": 12, "n": 8, "k": 512, "dtype": "float16", "output_csv": "a.csv"}
    benchmark = {"primitive": primitive, "implementations": implementations} | sizes
    Path("c.json").write_text(json.dumps({"benchmark": benchmark}))
    return [*launch(2), "c.json", "--frameworks", *QUICK, "-o", "a.h5", "--force"]


def test_a_configuration_runs_ddlb_s_classes_under_the_names_of_its_csv():
    options = {"s": 2, "inter_stream_synchronization": True, "order": "AG_before"}
    result = run(*configure("tp_rowwise", fuser=[options], jax=[{}]), env=CLASSES)
    name = (
        "ddlb/fuser;backend=nccl;algorithm=default;s=2;offset_stream_indexing_by_rank=True;"
        "multicast_protocol=default;inter_stream_synchronization=True"
    )
    cells = {(row["impl"], row["status"]) for row in exported("a.h5")}
    assert cells == {(name, "ok"), ("ddlb/jax", "unsupported")}
    assert "'s': 2" in result.stderr and "'inter_stream_synchronization': True" in result.stderr
    assert name in {row["impl"] for row in exported("a.csv", "--primitive=tp_rowwise")}
    assert set(facts("a.h5", "ddlb_classes_version")) == {"0.0.1"}


def test_ddlb_s_results_are_held_to_our_tolerance():
    sizes = [{"size": ["sharded", "unsharded"]}]
    words = configure("tp_columnwise", pytorch=[{}], compute_only=sizes)
    run(*words, env=CLASSES)
    assert len({row["impl"] for row in exported("a.h5") if row["status"] == "ok"}) == 3
    run(*words, env=CLASSES | {"FLAW": "0.3"}, status=1)  # DDLB allows 0.512
    assert {row["status"] for row in exported("a.h5")} == {"invalid"}
    refusal = run(*configure("tp_columnwise", fuser=[{}]), env=CLASSES, status=2).stderr
    assert "a_missing_nvfuser" in refusal


def test_a_dry_run_names_them_without_python():
    rows = previewed(*GEMM, "--impl=py/torch", "--impl=pytorch", "--frameworks", "--python=absent")
    names = {"py/torch;api=c10d", "ddlb/pytorch;backend=nccl;order=AG_before"}
    assert {row[1] for row in rows} == names

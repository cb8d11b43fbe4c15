"""ddlb-run's options, its refusals, and what it prints and stores."""

import csv
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import exported, run, unlike_ranks
from jobs import TINY, facts, fault, launch, previewed, refused, table

GEMM = ["--device", "cpu", "--primitive", "tp_columnwise"]


def test_defaults():
    assert previewed("--primitive", "tp_columnwise") == [
        [
            "tp_columnwise",
            "serial;backend=nccl;order=AG_before",
            "float16",
            "1024x128x1024",
            "cpu_clock",
        ]
    ]
    assert previewed("--primitive", "all_reduce", "--device", "cpu") == [
        ["all_reduce", "comm_only;backend=mpi", "float16", "1 MiB", "cpu_clock"]
    ]


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("8K, 2,,2,", [2, 8192]),
        ("512:4096:x2", [512, 1024, 2048, 4096]),
        ("1:100:x10,7", [1, 7, 10, 100]),
        ("1K:3K:+1K", [1024, 2048, 3072]),
        ("2:9", [2, 4, 8]),
        ("10:35:10", [10, 20, 30]),
    ],
)
def test_lists_and_ranges(text, sizes):
    rows = previewed(*GEMM, "-m", text)
    assert [row[3] for row in rows] == [f"{m}x128x1024" for m in sizes]


def test_lists_multiply_out_and_where_narrows_them():
    sweep = [*GEMM, "-m", "8,16", "-k", "8", "-k", "32", "--dtype", "float32,float64"]
    sweep += ["--impl", "pytorch;order=AG_before,AG_after", "--impl", "jax"]
    assert "16 cases from 24 combinations" in run("ddlb-run", "--dry-run", *sweep).stdout
    rows = previewed(*sweep, "--where", "m=16", "--where", "impl=serial;order=AG_after")
    assert len(rows) == 4
    assert all(row[3].startswith("16x") and row[1].endswith("AG_after") for row in rows)


def test_no_barrier_implies_events_on_cuda_only():
    method = ["--primitive", "tp_rowwise", "--no-barrier", "--flush-cache"]
    assert previewed(*method)[0][4] == "cuda_event;no_barrier;flush_cache"
    assert (
        previewed(*method, env={"DDLB_DEVICE": "cpu"})[0][4] == "cpu_clock;no_barrier;flush_cache"
    )


BAD_INPUT = [
    (["--rouns", "2"], "did you mean '--rounds'"),
    (["--primitive", "tp_columwise"], "did you mean 'tp_columnwise'"),
    (["--dtype", "flaot16"], "did you mean 'float16'"),
    (["--dtype", ","], "--dtype is empty"),
    (["--impl", "pytorh"], "did you mean 'pytorch'"),
    (["--impl", "serial;oder=AG_after"], "did you mean 'order'"),
    (["-m", "0"], "-m: the size '0' must be at least 1"),
    (["-n", "-4"], "-n: size '-4' is negative"),
    (["-k", "99999999999999999999"], "too large"),
    (["-m", "4G", "-n", "4G", "-k", "4G"], "4294967296"),
    (["-m", "1,024"], "write 1024 and not 1,024"),
    (["-m", "1.5K"], "not a size"),
    (["-m", "64:8"], "ends before it starts"),
    (["-m", "8:64:x1"], "factor of at least 2"),
    (["-m", "1:1G:+1"], "more than 1000000 sizes"),
    (["-m", "1:1000:+1", "-n", "1:1000:+1", "-k", "1:1000:+1"], "1000000000 combinations"),
    (["-m", "1:1000:+1", "--rounds", "100000"], "more than 10000000 measurements"),
    (["--bytes", "1M"], "--bytes does not apply to tp_columnwise"),
    (["--tokens", "8"], "--tokens needs --model"),
    (["--rounds", "0"], "--rounds: '0' is not a whole number from 1"),
    (["--num-iterations", "0"], "--num-iterations: '0'"),
    (["--num-warmups", "-1"], "--num-warmups: '-1'"),
    (["--timeout", "nan"], "--timeout: 'nan'"),
    (["--device", "cudda"], "did you mean 'cuda'"),
    (["--device", "GPU"], "--device: unknown device 'GPU'; did you mean 'cuda'"),
    *(
        (["--dtype", synonym], f"did you mean '{name}'")
        for name, synonyms in {
            "float16": ["fp16", "half"],
            "bfloat16": ["BF16"],
            "float32": ["fp32", "float"],
            "float64": ["fp64", "double"],
            "float8_e4m3": ["fp8"],
        }.items()
        for synonym in synonyms
    ),
    (["--impl", "serial,ring"], "repeat --impl"),
    (["--time-measurement-backend", "cuda_event"], "needs a GPU"),
    (["--validate", "--no-validate"], "contradict"),
    (["--label", "ranks=3"], "already has a meaning"),
    (["--where", "m=7"], "7"),
    (["--ranks", "8"], "go with --dry-run"),
    (["--resume"], "{timestamp}"),
    (["--force", "--append"], "give only one"),
    (["-o", "missing/a.h5"], "cannot write 'missing/a.h5'"),
    (["-o", "a.h5", "--output-csv", "./a.h5"], "another output"),
    (["--trace", "missing/trace.json"], "cannot write 'missing/trace.json'"),
    (["absent.json"], "cannot read 'absent.json'"),
]


@pytest.mark.parametrize(("arguments", "message"), BAD_INPUT, ids=lambda value: str(value)[:40])
def test_bad_input(arguments, message):
    assert message in refused(*GEMM, *arguments)


def test_no_arguments():
    assert "--primitive" in refused("--device", "cpu")


@pytest.mark.parametrize("arguments", [["--rouns"], ["--dtype", "x"], ["-o", "missing/a.h5"]])
def test_one_rank_speaks_for_all(arguments):
    result = run(*launch(3), *GEMM, *arguments, status=2)
    assert result.stderr.count("ddlb-run: ") == 1
    assert result.stdout.count("Error") == 1


def test_previews_print_once_under_a_launcher():
    assert run(*launch(3), "--help").stdout.count("Usage:") == 1
    assert run(*launch(3), *GEMM, "--dry-run").stdout.count("on 3 ranks") == 1


def test_list():
    listing = run("ddlb-run", "--list").stdout
    assert all(name in listing for name in ["tp_rowwise", "coll_pipeline", "llama3-405b"])


def test_ranks_with_different_sweeps_are_refused():
    first, second = (["ddlb-run", *TINY, "-k", k] for k in (8, 16))
    result = run(*unlike_ranks(first, second), status=2)
    assert "rank 1: its --k differs" in result.stderr


def test_tasks_that_mpi_did_not_join_are_refused():
    tasks = {"SLURM_STEP_NUM_TASKS": "4"}
    assert "started 4 tasks" in refused(*TINY, env=tasks | {"SLURM_PROCID": "0"})
    other = run("ddlb-run", *TINY, env=tasks | {"SLURM_PROCID": "3"}, status=2)
    assert other.stdout + other.stderr == ""


def test_auto_without_a_gpu():
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    sweep = ["--primitive", "tp_rowwise", "-m", "8", "-k", "8"]
    message = refused(*sweep, "--impl", "pytorch;backend=nccl", env=no_gpu)
    assert "names a GPU back end" in message and "--device cpu" in message
    message = refused(*sweep, "--device", "cuda", env=no_gpu)
    assert "--device asks for cuda" in message and "use --device cpu" in message
    assert "DDLB_DEVICE asks for" in refused(*sweep, env=no_gpu | {"DDLB_DEVICE": "cuda"})
    assert "using the CPU" in run("ddlb-run", *sweep, "-o", "a.h5", env=no_gpu).stderr
    assert table("a.h5", "cases")[0]["device"] == "cpu"


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_numpy_agrees_with_every_stored_summary(ranks):
    sweep = ["--primitive", "tp_columnwise,tp_rowwise", "-m", "24,48", "-n", 8, "-k", 24]
    sweep += ["--impl", "serial", "--impl", "compute_only", "--num-iterations", 7, "--rounds", 2]
    result = run(*launch(ranks), "--device", "cpu", *sweep, "-o", "a.h5")
    assert "Benchmark Results" in result.stdout and "Error" not in result.stdout + result.stderr

    with h5py.File("a.h5") as store:
        samples = store["samples"][:]
    rows = table("a.h5", "measurements")
    assert len(rows) == 16 and len(samples) == 16 * 7 * ranks and samples.min() > 0
    for row in rows:
        assert (row["status"], row["iterations"], row["sample_ranks"]) == ("ok", 7, ranks)
        own = samples[row["sample_offset"] :][: 7 * ranks]
        times = own.reshape(7, ranks).max(axis=1) / 1000
        expected = {
            "median_us": np.median(times),
            "mean_us": times.mean(),
            "min_us": times.min(),
            "max_us": times.max(),
            "std_us": times.std(),
            "p10_us": np.percentile(times, 10),
            "p90_us": np.percentile(times, 90),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-9)

    units = {"µs": 1, "ms": 1e3, "s": 1e6}
    for index, case in enumerate(table("a.h5", "cases")):
        pattern = rf"{case['primitive']}  +{case['m']}x8x24 +ok +(\S+) (\S+) .* {case['impl']}\n"
        shown, unit = re.search(pattern, result.stdout).groups()
        medians = [row["median_us"] for row in rows if row["case"] == index]
        typical = np.exp(np.median(np.log(medians)))
        assert float(shown) * units[unit] == pytest.approx(typical, rel=0.02)


def test_what_a_run_records():
    sweep = [*TINY, "-k", "8,16", "--impl", "pytorch;backend=nccl", "--num-warmups", 2]
    names = ["--run", "Error night", "--cluster", "Zürich", "--label", "driver=a=b"]
    result = run("ddlb-run", *sweep, *names, "--no-validate", "-o", "Error.h5")
    assert "Error" not in result.stdout
    assert result.stderr.count("'pytorch;backend=nccl' runs as 'serial;backend=mpi;") == 1

    (stored,) = table("Error.h5", "runs")
    assert (stored["name"], stored["cluster"], stored["state"]) == (
        "Error night",
        "Zürich",
        "finished",
    )
    assert table("Error.h5", "labels") == [{"run": 0, "key": "driver", "value": "a=b"}]
    assert facts("Error.h5", "requested_impl") == ["pytorch;backend=nccl"] * 2
    assert "--run 'Error night'" in facts("Error.h5", "command_line")[0]
    effort = [facts("Error.h5", name) for name in ("num_iterations", "num_warmups", "validate")]
    assert effort == [["50"], ["2"], ["false"]]
    wall, timed = (float(*facts("Error.h5", f"{name}_seconds")) for name in ("wall", "timed"))
    assert 0 < timed < wall
    assert sorted(os.listdir()) == ["Error.h5"]


def test_cluster_defaults():
    slurm = {"SLURM_CLUSTER_NAME": "north"}
    for environment in [{}, slurm, slurm | {"DDLB_CLUSTER": "east"}]:
        run("ddlb-run", *TINY, "-k", 8, "--append", "-o", "a.h5", env=environment)
    assert [row["cluster"] for row in table("a.h5", "runs")] == ["default", "north", "east"]


def test_an_existing_output_needs_a_flag():
    command = [*TINY, "-k", 8, "-o", "a.h5"]
    run("ddlb-run", *command)
    before = Path("a.h5").read_bytes()
    assert "already exists" in refused(*command)
    assert Path("a.h5").read_bytes() == before
    run("ddlb-run", *command, "--append")
    assert len(table("a.h5", "runs")) == 2
    run("ddlb-run", *command, "--force")
    assert len(table("a.h5", "runs")) == 1


def test_default_outputs_never_collide():
    for _ in range(3):
        run("ddlb-run", *TINY, "-k", 8, "--rounds", 1)
    assert [bool(re.fullmatch(r"ddlb-\d{8}_\d{6}\.h5", name)) for name in os.listdir()] == [
        True
    ] * 3


def test_the_sweep_goes_on_past_unsupported_cases():
    result = run(*launch(2), *GEMM, "-m", "7,8", "-n", 8, "-k", 8, "-o", "a.h5")
    assert "Benchmark Results" in result.stdout and "unsupported: " in result.stdout
    assert {(row["m"], row["status"]) for row in exported("a.h5")} == {
        ("7", "unsupported"),
        ("8", "ok"),
    }


def test_a_run_where_nothing_fits_fails():
    result = run("ddlb-run", *GEMM, "-m", "16M", "-k", "16M", "-o", "a.h5", status=1)
    assert "Partial Results" in result.stdout and "Benchmark Results" not in result.stdout
    assert "Error: no case could run" in result.stdout
    assert all("memory" in row["reason"] for row in exported("a.h5"))


def logged_order(*arguments):
    log = run("ddlb-run", *TINY, *arguments, "--num-iterations", 1).stderr
    return [(int(round_), int(k)) for round_, k in re.findall(r"round (\d+): .* 6x8x(\d+):", log)]


def test_the_order_differs_between_rounds_but_not_between_launches():
    order = logged_order("-k", "1:12:+1")
    rounds = [tuple(k for number, k in order if number == wanted) for wanted in range(3)]
    assert [number for number, _ in order] == [0] * 12 + [1] * 12 + [2] * 12
    assert all(sorted(ks) == list(range(1, 13)) for ks in rounds) and len(set(rounds)) == 3
    assert logged_order("-k", "9,2,5") == [visit for visit in order if visit[1] in (2, 5, 9)]


def on_terminal(command):
    """What a command writes to a terminal of 60 columns on its stderr."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 60, 0, 0))
    with open("stdout.txt", "w") as stdout:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm"},
        )
    os.close(theirs)
    written = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            written += terminal.read(4096)
    assert process.wait() == 0
    return written.decode()


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_a_bar_and_a_log_gets_lines(ranks):
    if ranks > 1 and os.environ.get("DDLB_TEST_MPICH"):
        pytest.skip("MPICH's launcher gives its ranks no terminal")
    command = launch(ranks, fault("crawl", 8))
    command += [*TINY, "-k", "8", "--num-iterations", "1", "--num-warmups", "0"]
    shown = on_terminal(command)
    bars = re.findall(r"\x1b\[K(\[[#.]+\].*?)\r\n", shown)
    assert re.fullmatch(r"\[#+\.+\]  66%  2/3  .* s left", bars[2]) and "100%" in bars[3]
    assert max(map(len, bars)) < 60 and "round 0" not in shown
    assert "\x1b" not in Path("stdout.txt").read_text()

    log = run(*command)
    assert re.search(r"\[2/3, .* left\] round 1: tp_columnwise .*: [\d.]+ m?s", log.stderr)
    assert "\x1b" not in log.stdout + log.stderr


def test_csv_rows_are_added_as_in_ddlb():
    command = [*TINY, "-k", "8,16", "--output-csv", "results/out.csv"]
    for expected in (2, 4):
        run("ddlb-run", *command)
        with open("results/out.csv", newline="") as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == expected and all(float(row["mean_time (ms)"]) > 0 for row in rows)

    Path("results/out.csv").write_text("something,else\n")
    assert "does not have the columns" in refused(*command)
    assert Path("results/out.csv").read_text() == "something,else\n"
    run("ddlb-run", *command, "--force")
    assert len(Path("results/out.csv").read_text().splitlines()) == 3


def test_check_names_an_unwritable_output_and_measures_nothing():
    result = run("ddlb-run", "--check", "--device", "cpu", "-o", "missing/a.h5", status=1)
    assert "output: cannot write 'missing/a.h5'" in result.stdout and "Error" in result.stdout
    clean = run("ddlb-run", "--check", "--device", "cpu", status=None)
    assert "output:" not in clean.stdout
    assert clean.returncode == (0 if "No problems found" in clean.stdout else 1)
    assert os.listdir() == []


@pytest.mark.parametrize("method", ["--graph", "--tune"])
def test_a_preview_knows_the_methods_that_the_cpu_lacks(method):
    run("ddlb-run", *TINY, "-k", 8, method, "-o", "a.h5", status=1)
    (reason,) = {row["reason"] for row in table("a.h5", "measurements")}
    assert previewed(*TINY, method)[0][5] == f"unsupported: {reason}"
    assert len(previewed("--primitive", "tp_rowwise", method)[0]) == 5

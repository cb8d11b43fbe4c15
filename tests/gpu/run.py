#!/usr/bin/env python3
"""Runs the checks, the benchmarks and the repeated launches that need a GPU, on this host.

It finds ddlb-run, ddlb-store, gpu_device_test and gpu_bare_loop in the build that DDLB_BUILD names
(by default, build/ in the source tree), or else on PATH.

Exit codes: 0 nothing failed, though a target may be missed; 1 something failed; 75 --one-part has
left steps to do; 77 there is no GPU.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import all_benchmarks
from checks import all_checks
from host import SECONDS_TO_STOP, Failure, Host, Skipped, Step, execute
from repeats import all_launches

UNFINISHED = 75
NO_GPU = 77
STAND_IN = "Stand-in"

# Everything runs on one host.
DEFAULT_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "GLOO_SOCKET_IFNAME": "lo",
}


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", nargs="?", choices=("all", *TABLES), default="all")
    parser.add_argument(
        "-o", metavar="FOLDER", type=Path, help="keep the log and the store, and go on from them"
    )
    parser.add_argument("--one-part", action="store_true", help="stop after one part; needs -o")
    parser.add_argument("--minutes", type=float, default=8, help="the most that a part takes (8)")
    parser.add_argument(
        "--only", metavar="TEXT", default="", help="the rows whose title holds TEXT"
    )
    parser.add_argument("--python", default=sys.executable, help="a Python that has PyTorch")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, whose times mean nothing")
    arguments = parser.parse_args()
    if arguments.one_part and not arguments.o:
        parser.error("--one-part needs -o")
    return arguments


def prepare_environment():
    build = Path(os.environ.get("DDLB_BUILD", Path(__file__).resolve().parent / "../../build"))
    os.environ["PATH"] = f"{build}/bin:{build}/tests/bin:{os.environ['PATH']}"
    for name, value in DEFAULT_ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def say(text, file=None):
    print(text, file=file, flush=True)
    with Path(Step.log).open("a", encoding="utf-8") as log:
        print(text, file=log)


def find_host(arguments, folder):
    process, _ = execute("gpu_bare_loop", statuses=(0, NO_GPU))
    if process.returncode == NO_GPU:
        print(f"Skipped: {process.stdout.strip()}.")
        sys.exit(NO_GPU)
    host = Host(int(process.stdout), arguments.quick, arguments.python, folder)

    first = host.sweep(1, "--primitive", "all_reduce", "--bytes", 64, "--rounds", 1)
    names = ("driver", "cuda", "nccl", "cublas")
    versions = ", ".join(f"{name} {first.fact(name + '_version')}" for name in names)
    say(f"{host.gpus} x {first.fact('gpu')}; {versions}")
    host.stand_in = first.fact("gpu").startswith(STAND_IN)
    if host.quick or host.stand_in:
        say("This is a rehearsal: its times mean nothing.")
    return host


def print_table(headings, rows):
    lines = [headings, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    say("")
    for line in lines:
        say(f"| {' | '.join(map(str.ljust, line, widths))} |")


def check_rows(title, check, host):
    return [(title, "passed", check(host))]


def benchmark_rows(_title, benchmark, host):
    return [(*row[:-1], "met" if row[-1] else "MISSED") for row in benchmark(host)]


TABLES = {
    "checks": (("Check", "Result", "Detail"), all_checks, check_rows),
    "benchmarks": (
        ("What: baseline", "Ours", "Baseline", "Ratio", "Target", "Result"),
        all_benchmarks,
        benchmark_rows,
    ),
    "repeats": (("Launch", "Result", "Detail"), all_launches, check_rows),
}


def run_step(table, title, function, host):
    """How it ended, and its rows. Whatever goes wrong, the next step runs."""
    headings, _, rows_of = TABLES[table]
    start = time.perf_counter()
    try:
        outcome, rows = "done", rows_of(title, function, host)
    except Exception as problem:
        outcome = "skipped" if isinstance(problem, Skipped) else "FAILED"
        text = str(problem) if isinstance(problem, Failure | Skipped) else repr(problem)
        say(text, sys.stderr)
        cells = {headings[0]: title, "Result": outcome, "Detail": text.partition("\n")[0][:60]}
        rows = [[cells.get(heading, "") for heading in headings]]
    say(f"{title}: {outcome} in {time.perf_counter() - start:.0f} s", sys.stderr)
    return {"table": table, "outcome": outcome, "rows": rows}


def run_steps(arguments, folder):
    """A step starts only in the first half of a part, and is ended with the part."""
    length = 60 * arguments.minutes

    def begin_part():
        Step.deadline = time.perf_counter() + length - min(2 * SECONDS_TO_STOP, length / 10)

    begin_part()
    host = find_host(arguments, folder)
    steps = [
        (table, title, function)
        for table, (_, steps_of, _) in TABLES.items()
        for title, function in steps_of(host)
        if arguments.table in ("all", table) and arguments.only in title
    ]
    if not steps:
        raise Failure(f"no row's title holds '{arguments.only}'")

    progress = folder / "progress.json"
    ended = json.loads(progress.read_text()) if progress.exists() else {}
    left = [step for step in steps if step[1] not in ended]
    for index, (table, title, function) in enumerate(left):
        if index and Step.deadline - time.perf_counter() < length / 2:
            if arguments.one_part:
                say(f"{len(left) - index} steps are left; give the same command again.")
                sys.exit(UNFINISHED)
            begin_part()
        ended[title] = run_step(table, title, function, host)
        progress.with_suffix(".new").write_text(json.dumps(ended, indent=1))
        progress.with_suffix(".new").replace(progress)
    return [ended[title] for _, title, _ in steps]


def main():
    sys.stdout.reconfigure(encoding="utf-8")
    arguments = parse_arguments()
    prepare_environment()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.o or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        Step.log = folder / "log.txt"
        try:
            ended = run_steps(arguments, folder)
        except Failure as failure:
            sys.exit(str(failure))
        for table, (headings, _, _) in TABLES.items():
            rows = [row for step in ended if step["table"] == table for row in step["rows"]]
            if rows:
                print_table(headings, rows)
    sys.exit(any(step["outcome"] == "FAILED" for step in ended))


if __name__ == "__main__":
    main()

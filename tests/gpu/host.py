"""Starts the programs on this host and reads their results. Needs only the standard library."""

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SECONDS_TO_STOP = 5


class Step:
    """What holds for every program of the step in progress."""

    deadline = float("inf")
    log = os.devnull


class Failure(Exception):
    """A check that did not hold, or a program that did not run."""


class Skipped(Exception):
    """This host lacks something that a row needs."""


@dataclass
class Sweep:
    measurements: list
    facts: list
    seconds: float

    def fact(self, name):
        return next((fact["text"] for fact in self.facts if fact["name"] == name), "unknown")


def stop(process):
    """mpirun ends its ranks when it is asked to, and cannot when it is killed."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(SECONDS_TO_STOP)


def execute(*command, statuses=(0,), logged=True):
    """Returns the finished process and its wall time."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    text = {"mode": "w+", "encoding": "utf-8", "errors": "replace"}
    with tempfile.TemporaryFile(**text) as out, tempfile.TemporaryFile(**text) as err:
        try:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
        except OSError as error:
            raise Failure(str(error)) from error
        # A wait with a timeout polls, which would blur the wall times.
        alarm = threading.Timer(min(Step.deadline - start, 3600), stop, [process])
        alarm.start()
        try:
            process.wait()
        finally:
            alarm.cancel()
            if process.returncode is None:
                stop(process)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        result = subprocess.CompletedProcess(words, process.returncode, out.read(), err.read())

    output = result.stdout * logged + result.stderr
    with Path(Step.log).open("a", encoding="utf-8") as log:
        log.write(f"$ {' '.join(words)}\n{output}exit {result.returncode} in {seconds:.1f} s\n")
    overdue = start + seconds >= Step.deadline
    if overdue or result.returncode not in statuses:
        what = "out of time in" if overdue else f"exit {result.returncode} from"
        raise Failure("\n".join([f"{what} {' '.join(words)}", *output.splitlines()[-25:]]))
    return result, seconds


def launcher(ranks, bound=False):
    binding = [] if bound else ["--bind-to", "none"]
    return ["mpirun", "--oversubscribe", *binding, "-np", ranks] if ranks > 1 else []


def listed(values):
    return ",".join(map(str, values))


@dataclass
class Host:
    gpus: int
    quick: bool
    python: str
    folder: Path
    stand_in: bool = False

    def sweep(self, ranks, *options, bound=False, keep_in=None):
        """One launch of ddlb-run. Ranks share GPUs if there are too few."""
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder) / "sweep.h5"
            sharing = ["--share-gpu"] if ranks > self.gpus else []
            command = [*launcher(ranks, bound), "ddlb-run", "--device", "cuda", "--timeout", 120]
            process, seconds = execute(*command, *sharing, *options, "-o", store, statuses=(0, 1))
            if not store.exists():
                raise Failure(f"ddlb-run stored nothing\n{process.stderr}")
            exported, _ = execute("ddlb-store", "export", "--format", "json", store, logged=False)
            if keep_in:
                kept = self.folder / keep_in
                execute("ddlb-store", "merge", "-o", kept, store, *[kept] * kept.exists())

        [run] = json.loads(exported.stdout)["runs"]
        faults = [
            "{primitive} {impl} {dtype}: {status}: {reason}".format(**each)
            for each in run["measurements"]
            if each["status"] not in ("ok", "unsupported")
        ]
        if faults:
            raise Failure("\n".join([f"{len(faults)} measurements went wrong", *faults[:10]]))
        if process.returncode != 0 or run["pending_cases"]:
            raise Failure(f"ddlb-run did not finish\n{process.stderr[-2000:]}")
        return Sweep(run["measurements"], run["facts"], seconds)

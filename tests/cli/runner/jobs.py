"""Starts, disturbs and inspects ddlb-run jobs."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
from harness import mpirun, preloaded, run

PATIENCE = 120

# Small float64 GEMMs, which the fault library tells apart by k.
TINY = [
    "--device",
    "cpu",
    "--primitive",
    "tp_columnwise",
    "--dtype",
    "float64",
    "-m",
    "6",
    "-n",
    "8",
]


def launch(ranks, wrapper=()):
    return [*(mpirun(ranks) if ranks > 1 else []), *wrapper, "ddlb-run"]


def fault(kind, at, rank=None):
    """The words that put tests/support/faults/job_faults.c before a program."""
    return preloaded(
        "job_faults", FAULT=kind, FAULT_AT=at, **({} if rank is None else {"FAULT_RANK": rank})
    )


def table(path, name):
    """A table of a store with no journal, read by h5py alone, as dictionaries."""
    with h5py.File(path) as store:
        rows = store[name][:]
    return [
        {
            column: value.decode() if isinstance(value, bytes) else value.item()
            for column, value in zip(rows.dtype.names, row, strict=True)
        }
        for row in rows
    ]


def facts(path, name):
    return [fact["text"] for fact in table(path, "facts") if fact["name"] == name]


def previewed(*arguments, **options):
    """The rows of --dry-run, each as primitive, impl, dtype, size, method and any note."""
    listing = run("ddlb-run", "--dry-run", *arguments, **options).stdout.split("\n\n")[0]
    return [re.split(r"\s{2,}", line) for line in listing.splitlines()[1:]]


def refused(*arguments, ranks=1, **options):
    """The message of a command that must exit 2, say `Error` once and leave no store."""
    before = set(Path().glob("*.h5*"))
    result = run(*launch(ranks), *arguments, status=2, **options)
    assert result.stdout.count("Error") == 1 and "Results" not in result.stdout
    assert set(Path().glob("*.h5*")) == before
    return [line for line in result.stderr.splitlines() if line.startswith("ddlb-run: ")][-1]


def write_json(path, value):
    Path(path).write_text(json.dumps(value, indent=1))
    return path


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


class Job:
    """A command in the background, with its output in files."""

    def __init__(self, command, name):
        self.out, self.err = Path(f"{name}.out"), Path(f"{name}.err")
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = subprocess.Popen(
                [str(word) for word in command], stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    def wait_for(self, text):
        wait_until(lambda: text in self.err.read_text() or self.process.poll() is not None)
        assert text in self.err.read_text()

    def ranks(self):
        """The process ids of mpirun's ranks, by rank."""
        found = {}
        with contextlib.suppress(OSError):
            for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
                for pid in children.read_text().split():
                    variables = Path(f"/proc/{pid}/environ").read_bytes()
                    if rank := re.search(rb"\0OMPI_COMM_WORLD_RANK=(\d+)", variables):
                        found[int(rank[1])] = int(pid)
        return found

    def finish(self):
        return self.process.wait(PATIENCE)

    def kill(self):
        """Kills the ranks and then the launcher. Returns whether any rank was still there."""
        ranks = self.ranks().values() if self.process.poll() is None else []
        for pid in ranks:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        # mpirun removes its shared memory if it gets the chance.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5 if ranks else 0)
        self.process.kill()
        self.process.wait()
        return bool(ranks)


@contextlib.contextmanager
def background(*command, name="job"):
    job = Job(command, name)
    try:
        yield job
    finally:
        job.kill()

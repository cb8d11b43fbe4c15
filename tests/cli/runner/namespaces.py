"""Private clusters, made of namespaces by the scripts in tests/support/machine."""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import pytest
from harness import SOURCE, exported, run


def wait_for(condition, what, seconds=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return value


def measured(path):
    """The measurements so far of a job that may not have started."""
    return exported(path) if Path(path).exists() else []


def host_facts(path, name):
    """The (host, text) of each fact of that name, in a store whose job may have been killed."""
    run("ddlb-store", "merge", "--force", "-o", "facts.h5", path)
    with h5py.File("facts.h5") as store:
        rows = [row for row in store["facts"][:] if row["name"].decode() == name]
    return {(row["host"].decode(), row["text"].decode()) for row in rows}


def fact_texts(path, name):
    return {text for _, text in host_facts(path, name)}


class Cluster:
    """Runs commands inside a script's namespaces, with the variables that it exported."""

    def __init__(self, pid, variables):
        self.variables = variables
        self.entry = ["nsenter", f"--target={pid}", "--net", "--uts", "--mount"]
        self.entry.append(f"--pid=/proc/{pid}/ns/pid_for_children")

    def words(self, *command):
        return [*self.entry, "env", f"--chdir={Path.cwd()}", *self.variables, *map(str, command)]

    def run(self, *command, **options):
        return run(*self.words(*command), **options)


@contextlib.contextmanager
def private_cluster(script, programs):
    """Skips the test without root, namespaces or the programs."""
    missing = [name for name in ("unshare", "nsenter", "ip", *programs) if not shutil.which(name)]
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")
    trial = ["unshare", "--net", "--uts", "--mount-proc", "--pid", "--fork", "true"]
    if os.geteuid() != 0 or run(*trial, status=None).returncode != 0:
        pytest.skip("needs root and the right to make namespaces")

    # The script's command holds the cluster up until its input closes.
    command = [SOURCE / "tests/support/machine" / script, "sh", "-c", "env; echo ready; cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as keeper:
        variables = []
        while (line := keeper.stdout.readline()) != "ready\n":
            assert line, f"{script} failed"
            name, _, value = line.rstrip("\n").partition("=")
            if name.startswith(("SLURM_", "OMPI_", "PRTE_")) and os.environ.get(name) != value:
                variables.append(f"{name}={value}")
        yield Cluster(keeper.pid, variables)

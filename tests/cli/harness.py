"""Runs the programs as a user would."""

import csv
import io
import os
import shlex
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DDLB_BUILD", SOURCE / "build")).resolve()

LOOPBACK_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "NCCL_SOCKET_IFNAME": "lo",
    "UCX_TLS": "self,sm",
    "UCX_MEM_EVENTS": "no",  # Its hooks add 0.4 s to each start of a build with UCC.
}


def run(*command, status=0, env=None, timeout=300, **options):
    """Runs a command and checks its exit status, unless `status` is None."""
    result = subprocess.run(
        [str(word) for word in command],
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
        **options,
    )
    assert status in (None, result.returncode), (
        f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result


def mpirun(ranks):
    """The words that start a job of that many ranks on this host."""
    if os.environ.get("DDLB_TEST_MPICH"):
        if ranks > max(os.cpu_count(), 2):
            pytest.skip("MPICH's ranks spin, so each needs a core")
        return [os.environ["DDLB_TEST_MPICH"], "-iface", "lo", "-np", str(ranks)]
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)]


def unlike_ranks(first, second):
    """A job of two commands. Debian 13's mpirun crashes on its own syntax for that."""
    own, other = (shlex.join(map(str, words)) for words in (first, second))
    script = f'[ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" = 0 ] && exec {own}; exec {other}'
    return [*mpirun(2), "sh", "-c", script]


def preloaded(library, **variables):
    """The words that put a library of tests/support/faults, and its variables, before a program."""
    return [
        "env",
        f"LD_PRELOAD={BUILD}/tests/lib/lib{library}.so",
        f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        *(f"{name}={value}" for name, value in variables.items()),
    ]


def exported(path, *options):
    """The rows of `ddlb-store export`, as dictionaries."""
    return list(csv.DictReader(io.StringIO(run("ddlb-store", "export", *options, path).stdout)))


def real_data(relative):
    """A path under DDLB_TEST_DATA. Skips the test when that is unset."""
    if not os.environ.get("DDLB_TEST_DATA"):
        pytest.skip("DDLB_TEST_DATA is not set")
    return Path(os.environ["DDLB_TEST_DATA"]) / relative

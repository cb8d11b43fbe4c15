"""Runs tests/support/multi_rank/drive_engine."""

import json

import pytest
from harness import mpirun, run

TENSOR_PARALLEL = ["tp_columnwise", "tp_rowwise", "tp_allreduce"]
COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send_recv"]
EVERY_OPTION = "offset_stream_indexing_by_rank=true,false;inter_stream_synchronization=true,false"


def drive(ranks, *arguments):
    """The outcome of each measurement, as a dictionary."""
    output = run(*mpirun(ranks), "drive_engine", *arguments).stdout
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def every_schedule(dtype, backend="mpi", options=EVERY_OPTION):
    """Cases whose sizes divide among 1, 2, 3, 4 or 8 ranks, and are otherwise awkward."""
    impl = f"all;backend={backend};{options}"
    return [f"{name}/{dtype}/192x21x72/{impl}" for name in TENSOR_PARALLEL] + [
        f"{name}/{dtype}/2496/{impl}" for name in COLLECTIVES
    ]


def assert_all_ok(outcomes, at_least=1):
    assert [outcome for outcome in outcomes if outcome["status"] != "ok"] == []
    assert len(outcomes) >= at_least


def require_ucc():
    if "UCC over UCX (not in this build)" in run("ddlb-run", "--list").stdout:
        pytest.skip("this build has no UCC")

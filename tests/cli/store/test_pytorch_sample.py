"""The PyTorch sample, where DDLB_FRAMEWORKS_PYTHON names a Python that has torch."""

import os

import pytest
from harness import SOURCE, exported, run


def test_each_launch_of_the_sample_adds_a_run():
    python = os.environ.get("DDLB_FRAMEWORKS_PYTHON")
    if not python:
        pytest.skip("DDLB_FRAMEWORKS_PYTHON is not set")
    launcher = [python, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    loopback = [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    environment = {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    for _ in range(2):
        run(*launcher, *loopback, SOURCE / "samples/pytorch_timings.py", "t.csv", env=environment)
    rows = exported("t.csv", "--raw")
    assert len({row["run"] for row in rows}) == 2
    assert len(rows) == 2 * 3 * 3 * 20 * 2
    assert all(float(row["busbw_gbs"]) > 0 for row in exported("t.csv"))

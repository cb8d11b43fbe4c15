"""Every test starts in an empty folder, with the built programs first on PATH."""

import os
import tempfile

import pytest
from harness import BUILD, LOOPBACK_MPI

INHERITED_SETTINGS = (
    "SLURM_",
    "NCCL_",
    "OPENBLAS_",
    "DDLB_CLUSTER",
    "DDLB_DEVICE",
    "SOURCE_DATE_EPOCH",
)


@pytest.fixture(scope="session", autouse=True)
def _environment():
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as own:
        # Open MPI removes its session folder under a job that starts beside it.
        patch.setenv("TMPDIR", own)
        for name in [name for name in os.environ if name.startswith(INHERITED_SETTINGS)]:
            patch.delenv(name)
        for name, value in LOOPBACK_MPI.items():
            patch.setenv(name, value)
        patch.setenv("PATH", f"{BUILD}/bin:{BUILD}/tests/bin:{os.environ['PATH']}")
        yield


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: needs idle cores, so it runs after the others")
    config.addinivalue_line("markers", "exhaustive: runs only with DDLB_TEST_EXHAUSTIVE=1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("exhaustive") and not os.environ.get("DDLB_TEST_EXHAUSTIVE"):
            item.add_marker(pytest.mark.skip(reason="exhaustive; set DDLB_TEST_EXHAUSTIVE=1"))
        if "slurm" in item.fixturenames:  # They share one cluster.
            item.add_marker(pytest.mark.xdist_group("slurm"))

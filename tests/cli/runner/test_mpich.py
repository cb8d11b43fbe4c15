"""What is particular to MPICH and the MPIs made from it. .ci/run runs other files with it too."""

import os

import pytest
from harness import exported, run
from jobs import TINY, facts, launch, table

pytestmark = pytest.mark.skipif(
    not os.environ.get("DDLB_TEST_MPICH"), reason="not built with MPICH"
)


def test_its_version_and_settings_are_recorded():
    settings = {"MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM": "ring", "I_MPI_FABRICS": "shm"}
    settings |= {"MPICH_OFI_NIC_POLICY": "NUMA", "MV2_USE_CUDA": "0"}
    run(*launch(2), *TINY, "-k", 8, "-o", "a.h5", env=settings)
    assert {row["status"] for row in exported("a.h5")} == {"ok"}
    assert facts("a.h5", "mpi_version")[0].startswith("MPICH ")
    stored = {row["name"]: row["text"] for row in table("a.h5", "facts")}
    assert settings.items() <= stored.items()
    assert not [name for name in stored if "INTERFACE_HOSTNAME" in name]


def test_two_launches_have_one_stack():
    for name in ("a.h5", "b.h5"):
        run(*launch(2), *TINY, "-k", 8, "-o", name)
    assert (
        "Nothing"
        in run("ddlb-compare", "a.h5", "b.h5", "--threshold", 5000, "--fail-on", "none").stdout
    )


def test_tasks_that_are_not_one_job_are_refused():
    message = run(
        "ddlb-run", *TINY, "-k", 8, status=2, env={"PMI_SIZE": "2", "PMI_RANK": "0"}
    ).stderr
    assert "started 2 tasks" in message

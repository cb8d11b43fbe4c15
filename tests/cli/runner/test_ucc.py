"""The real UCC library, on host memory."""

import pytest
from engine_rig import assert_all_ok, drive, every_schedule, require_ucc
from harness import exported, mpirun, run


@pytest.fixture(autouse=True)
def _needs_ucc():
    require_ucc()


@pytest.mark.parametrize(
    ("ranks", "backend", "dtype"),
    [(1, "ucc/tl/ucp", "float64"), (2, "ucc", "bfloat16"), (3, "ucc/tl/ucp", "float32")],
)
def test_every_schedule(ranks, backend, dtype):
    cases = every_schedule(dtype, backend, "s=2;offset_stream_indexing_by_rank=true,false")
    assert_all_ok(drive(ranks, "--iterations=1", *cases), 28)


def test_what_ucc_lacks_is_unsupported_and_the_sweep_goes_on():
    layer, half_sum, half_gather = drive(
        2,
        "all_gather/float16/1K/comm_only;backend=ucc/tl/sharp",
        "all_reduce/float16/1K/comm_only;backend=ucc",
        "all_gather/float16/1K/comm_only;backend=ucc",
    )
    assert layer["status"] == half_sum["status"] == "unsupported"
    assert "sharp" in layer["reason"]
    assert "float16" in half_sum["reason"]
    assert half_gather["status"] == "ok"


def test_groups():
    job = ["--primitive", "tp_rowwise", "--impl", "all;backend=ucc;s=2", "--dtype", "float32"]
    brief = ["--device", "cpu", "--rounds=1", "--num-iterations=1", "-m", "8", "-o", "a.h5"]
    run(*mpirun(4), "ddlb-run", *job, *brief, "--group-size=2", "--group-stride=2")
    assert {row["status"] for row in exported("a.h5")} == {"ok"}

"""Every schedule gives the right result, on every kind of device and transport."""

import os

import pytest
from engine_rig import COLLECTIVES, TENSOR_PARALLEL, assert_all_ok, drive, every_schedule
from harness import exported, mpirun, run

RANKS = [1, 2, 3, 4, 8]
CASES = 42
SCHEDULES = {
    "tp_columnwise": {"serial", "coll_pipeline", "p2p_pipeline", "ring"},
    "tp_rowwise": {"serial", "coll_pipeline", "p2p_pipeline", "ring"},
    "tp_allreduce": {"serial", "coll_pipeline"},
}


@pytest.mark.parametrize("ranks", RANKS)
def test_on_the_cpu(ranks):
    assert_all_ok(drive(ranks, "--iterations=1", *every_schedule("float16")), CASES)


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("rig", ["faulty", "queued", "shared"])
def test_with_random_delays(rig, ranks):
    """In the CPU's two lanes, and on streams with transports like NCCL and like CUDA IPC."""
    options = [f"--rig={rig}", "--delay=200", "--iterations=1"]
    assert_all_ok(drive(ranks, *options, *every_schedule("bfloat16")), CASES)


def test_a_transport_that_blocks_the_host_on_streams():
    assert_all_ok(drive(3, "--rig=blocking", "--delay=200", *every_schedule("float32")), CASES)


@pytest.mark.parametrize("dtype", ["float32", "float64", "tf32"])
def test_wide_types(dtype):
    assert_all_ok(drive(3, "--iterations=1", *every_schedule(dtype)), CASES)


def test_float8_plans_with_their_wider_products():
    outcomes = drive(3, "--rig=shared", "--iterations=1", *every_schedule("float8_e4m3"))
    refused = [outcome["primitive"] for outcome in outcomes if outcome["status"] != "ok"]
    assert refused == ["all_reduce", "reduce_scatter"]


def test_the_cpu_says_how_it_multiplies():
    types = ["float16", "tf32", "float32", "float8_e4m3"]
    half, tf32, single, float8 = drive(1, *(f"tp_rowwise/{name}/16x16x16/serial" for name in types))
    assert "multiplied in float32" in half["facts"]["arithmetic"]
    assert "no TF32" in tf32["facts"]["arithmetic"]
    assert single["facts"] == {"checks": "5"}
    assert (float8["status"], float8["broken"]) == ("unsupported", False)
    assert "needs a GPU" in float8["reason"]


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.exhaustive
def test_mpi_transfers_in_pieces(dtype):
    assert_all_ok(drive(3, "--rig=pieces", "--iterations=1", *every_schedule(dtype)), CASES)


def test_results_of_several_validation_blocks():
    cases = [
        "tp_columnwise/float16/4200x4100x4/compute_only;size=unsharded",
        "tp_allreduce/float32/4200x4100x4/serial",
        "all_to_all/float8_e4m3/34M/comm_only",
    ]
    assert_all_ok(drive(2, "--iterations=1", *cases), len(cases))


@pytest.mark.exhaustive
def test_a_buffer_past_2_gib():
    if os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 10 << 30:
        pytest.skip("it needs 10 GiB of free memory")
    cases = ["all_gather/float64/2064M/comm_only"]
    assert_all_ok(drive(2, "--iterations=1", *cases))


@pytest.mark.parametrize("primitive", TENSOR_PARALLEL + COLLECTIVES)
def test_impl_all(primitive):
    size = ["-m", "64", "-n", "24", "-k", "40"] if primitive in SCHEDULES else ["--bytes", "4K"]
    options = ["--rounds", "1", "--num-iterations", "2", "--num-warmups", "1", "-o", "a.h5"]
    command = ["ddlb-run", "--device", "cpu", "--impl", "all", "--primitive", primitive]
    run(*mpirun(4), *command, *size, *options)
    rows = [row for row in exported("a.h5") if "backend=ucc" not in row["impl"]]
    assert {row["status"] for row in rows} == {"ok"}
    references = {"comm_only", "compute_only"} if primitive in SCHEDULES else {"comm_only"}
    names = {row["impl"].split(";")[0] for row in rows}
    assert names == SCHEDULES.get(primitive, set()) | references

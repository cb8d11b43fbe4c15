"""The CUDA code, run against the stand-in of tests/gpu. None of this touches a GPU."""

import importlib.util
import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, exported, mpirun, run
from launches import answer

STAND_IN = BUILD / "tests/gpu/stand-in"
pytestmark = pytest.mark.skipif(not STAND_IN.exists(), reason="this build has no CUDA")

BRIEFLY = ("--num-warmups", 1, "--num-iterations", 2, "--retakes", 0)
ROWWISE = ("--primitive", "tp_rowwise", "-m", 32, "-n", 16, "-k", 64)
PRODUCTS = ("--primitive", "tp_columnwise,tp_rowwise,tp_allreduce")
SCHEDULES = {"serial", "coll_pipeline", "p2p_pipeline", "ring", "comm_only"}
TYPES = {"float16", "bfloat16", "float32", "float64", "tf32", "float8_e4m3"}


@pytest.fixture(autouse=True)
def _settings(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")
    # Open MPI leaks by itself, and the stand-in keeps its own account of memory and handles.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")


def launch(ranks, *options, status=0, wrapper=(), rounds=("--rounds", 1), **variables):
    """No launch may break a rule of the stand-in, whatever else goes wrong."""
    program = (*wrapper, STAND_IN / "bin/ddlb-run", "--device", "cuda", "--force", "-o", "a.h5")
    Path("calls").unlink(missing_ok=True)
    environment = {name: str(value) for name, value in variables.items()}
    environment["STAND_IN_CALLS"] = "calls"
    result = run(
        *mpirun(ranks), *program, *rounds, *BRIEFLY, *options, status=status, env=environment
    )
    assert "stand-in:" not in result.stderr
    return result


def calls(rank=0):
    lines = map(str.split, Path("calls").read_text().splitlines())
    return Counter({name: int(count) for who, name, count in lines if int(who) == rank})


def facts(name):
    [stored] = json.loads(run("ddlb-store", "export", "--format", "json", "a.h5").stdout)["runs"]
    return [fact for fact in stored["facts"] if fact["name"] == name]


def outcomes():
    return {row["impl"]: (row["status"], row["reason"]) for row in exported("a.h5")}


def backend(row):
    return dict(part.split("=") for part in row["impl"].split(";")[1:]).get("backend")


def rehearse(*arguments, status=0, **variables):
    """The command for a GPU host, on the stand-in's programs."""
    script = (sys.executable, SOURCE / "tests/gpu/run.py", "--quick")
    environment = {"DDLB_BUILD": str(STAND_IN), **variables}
    return run(*script, *arguments, status=status, env=environment, timeout=1000)


def table(result):
    rows = [line.split("|")[1:-1] for line in result.stdout.splitlines() if line.startswith("|")]
    return {row[0].strip(): [cell.strip() for cell in row[1:]] for row in rows[2:]}


@pytest.mark.exhaustive
def test_the_pack_does_everything_on_one_gpu_without_the_source_or_mpi():
    if run("unshare", "--mount", "true", status=None).returncode or "conda" in sys.prefix:
        pytest.skip("needs mount namespaces and Debian's Open MPI")
    run(SOURCE / "tests/gpu/pack.sh", "pack.tar.gz", env={"DDLB_BUILD": str(STAND_IN)})
    run("tar", "-xf", "pack.tar.gz")
    hidden = [SOURCE, *Path("/usr/lib").glob("*/openmpi"), *Path("/usr/lib").glob("*/pmix2")]
    hide = "".join(f"mount -t tmpfs none {folder} && " for folder in hidden)
    command = ("unshare", "--mount", "sh", "-c", hide + "ddlb-gpu/run --quick -o results")
    rows = table(run(*command, env={"STAND_IN_GPUS": "1"}, timeout=1500))
    assert rows["Every schedule, back end and type, 4 ranks sharing GPUs"][0] == "passed"
    assert rows["Launch 10 of 10"] == ["passed", "36 cases valid"]
    assert len(exported("results/repeats.h5")) == 10 * 36 * 3
    assert "| Launch 10 of 10" in Path("results/log.txt").read_text()


@pytest.mark.exhaustive
def test_a_hung_step_fails_and_the_next_part_goes_on():
    Path("build/bin").mkdir(parents=True)
    for name in ("ddlb-run", "gpu_bare_loop"):
        Path("build/bin", name).symlink_to(STAND_IN / "bin" / name)
    Path("build/bin/gpu_device_test").write_text("#!/bin/sh\nsleep 1000\n")
    Path("build/bin/gpu_device_test").chmod(0o755)
    arguments = ("checks", "--only", "Kernels", "--one-part", "--minutes", 0.15, "-o", "results")
    assert "out of time" in rehearse(*arguments, status=75, DDLB_BUILD="build").stderr
    rows = table(rehearse(*arguments, status=1, DDLB_BUILD="build"))
    assert [result for result, _ in rows.values()] == ["FAILED", "skipped"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"STAND_IN_DROP": "cuStreamWaitValue32"}, ": invalid: "),
        ({"STAND_IN_FAIL": "cudaIpcOpenMemHandle:1:1"}, "is unsupported"),
    ],
)
def test_the_checks_fail_on_a_lost_wait_or_back_end(variables, message):
    only = "Every collective, back end and type, 2 ranks"
    result = rehearse("checks", "--only", only, status=1, **variables)
    assert table(result)[only][0] == "FAILED"
    assert message in result.stderr


def test_the_stand_in_exposes_a_lost_wait_for_an_event():
    options = (*ROWWISE, "--impl", "coll_pipeline;s=2,4,8,16", "--dtype", "float16,float32")
    launch(1, *options, status=1, STAND_IN_DROP="cudaStreamWaitEvent")
    assert "invalid" in {row["status"] for row in exported("a.h5")}


def test_without_a_gpu_the_command_skips():
    assert "no GPU is visible" in rehearse(status=77, STAND_IN_GPUS="0").stdout


def assert_judged_rightly(row):
    """The stand-in's speed means nothing, but each verdict must follow from its figure."""
    *_, figure, target, verdict = row
    value, limit = (
        float(re.search(r"[-+]?[\d.]+(e[-+]\d+)?", text)[0]) for text in (figure, target)
    )
    if value != limit:
        assert verdict == ("met" if (value < limit) == (target[0] in "≤<") else "MISSED"), row


@pytest.mark.exhaustive
def test_the_benchmarks_fill_their_table():
    slow_pytorch = Path("python").resolve()
    slow_pytorch.write_text('#!/bin/sh\nshift 3\nfor case; do echo "median 1e9"; done\n')
    slow_pytorch.chmod(0o755)
    rows = table(rehearse("benchmarks", "--python", slow_pytorch, STAND_IN_GPUS="2"))
    assert len(rows) == 13
    for row in rows.values():
        assert_judged_rightly(row)
    assert rows["serial 16x2x16: PyTorch by DDLB's method"][-2:] == ["≤ 0.5", "met"]


def test_the_pytorch_baseline_runs_or_is_skipped():
    [row] = table(rehearse("benchmarks", "--only", "serial against PyTorch")).values()
    if importlib.util.find_spec("torch"):
        assert_judged_rightly(row)
    else:
        assert row[-1] == "skipped"


def test_odd_shapes_on_three_gpus_over_every_back_end_and_one_hardware_queue():
    """Pieces of these shapes start at addresses that are aligned to an element only."""
    options = (*PRODUCTS, "--impl", "all", "-m", 24, "-n", 7, "-k", 9)
    types = TYPES - {"float8_e4m3"}
    launch(
        3, *options, "--dtype", ",".join(types), STAND_IN_AWARE_MPI=1, CUDA_DEVICE_MAX_CONNECTIONS=1
    )
    rows = [row for row in exported("a.h5") if backend(row) not in (None, "ucc")]
    assert {row["status"] for row in rows} == {"ok"}
    assert {(row["impl"].split(";")[0], backend(row), row["dtype"]) for row in rows} == {
        (schedule, name, dtype)
        for schedule in SCHEDULES
        for name in ("nccl", "cuda", "mpi")
        for dtype in types
    }


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("method", ["--no-barrier --tune --flush-cache", "--graph"])
def test_methods_on_every_schedule(ranks, method):
    launch(ranks, *PRODUCTS, "--impl", "all", "-m", 32, "-n", 8, "-k", 16, *method.split())
    for row in exported("a.h5"):
        if backend(row) == "cuda" and method == "--graph":
            assert "cannot be a graph" in row["reason"]
        elif backend(row) in (None, "nccl", "cuda"):
            assert (row["status"], row["reason"]) == ("ok", "")
            assert float(row["min_us"]) > 0


@pytest.mark.parametrize("stride", [1, 2])
def test_every_schedule_in_groups(stride):
    groups = ("--group-size", 2, "--group-stride", stride)
    launch(4, *PRODUCTS, "--impl", "all;backend=nccl,cuda;s=2", "-m", 8, "-n", 8, "-k", 16, *groups)
    assert {(row["status"], row["ranks"]) for row in exported("a.h5")} == {("ok", "2")}


def test_a_scan_gives_each_pair_a_communicator_and_a_deadline():
    scan = ("--scan", "--bytes", "4K", "-m", 8, "-n", 8, "-k", 8)
    launch(3, *scan, status=None)
    assert Counter(row["status"] for row in exported("a.h5") if row["round"] == "0") == {"ok": 9}
    launch(2, *scan, "--timeout", 2, status=1, STAND_IN_DROP="ncclCommGetAsyncError")
    assert {row["status"] for row in exported("a.h5") if ">" in row["place"]} == {"timeout"}


def scan_cluster(wiring, hosts, gpus, *options, status=0, **variables):
    """The suspects."""
    scan = ("--scan", "--bytes", "4K", "-m", 8, "-n", 8, "-k", 8, "--num-iterations", 3, *options)
    variables |= {"STAND_IN_WIRING": wiring, "STAND_IN_GPUS": gpus}
    launch(hosts * gpus, *scan, status=status, **variables)
    document = answer("--outliers", "host", "a.h5", status=status)
    assert document["outcome"] == ("FAIL" if status else "PASS")
    return [(s["kind"], s["hosts"], s["device"]) for s in document["fleets"][0]["suspects"]]


@pytest.mark.exhaustive
@pytest.mark.parametrize("cluster", [("nvswitch", 3, 8), ("pcie", 4, 4), ("racks", 6, 2)])
def test_each_kind_of_cluster_passes_a_scan_and_shows_a_bad_adapter(cluster):
    assert scan_cluster(*cluster) == []
    assert texts("network") == {"IB"} and "MNNVL" not in texts("nccl_transport")
    bad = {"STAND_IN_BAD_ADAPTER": cluster[2] + 1}
    assert scan_cluster(*cluster, status=1, **bad) == [("device", ["n1"], 1)]


@pytest.mark.exhaustive
def test_nvlink_between_hosts_is_never_judged_against_the_adapters():
    assert scan_cluster("racks", 6, 2, NCCL_MNNVL_ENABLE=1) == []
    for row in exported("a.h5"):
        hosts = [int(number) for number in re.findall(r"n(\d):", row["place"])]
        in_one_rack = row["nodes"] == "2" and hosts[0] // 3 == hosts[1] // 3
        assert ("via=nvlink" in row["impl"]) == in_one_rack, row


def test_a_result_that_is_seldom_wrong_is_placed_by_a_soak():
    scan = ("--scan", "--soak", "2s", "--bytes", "4K", "-m", 8, "-n", 8, "-k", 8)
    launch(3, *scan, rounds=(), status=1, STAND_IN_FLIP="1:25")
    [suspect] = answer("--outliers", "host", "a.h5", status=1)["fleets"][0]["suspects"]
    assert (suspect["kind"], suspect["device"], suspect["failed"]) == ("device", 1, True)


def test_a_graph_is_replayed_and_not_enqueued_again():
    launch(2, *ROWWISE, "--impl", "ring", "--graph", "--num-iterations", 20, "--no-validate")
    assert calls()["cudaGraphLaunch"] == 21
    assert calls()["ncclSend"] == 2


def test_the_cache_is_flushed_before_each_iteration():
    launch(1, *ROWWISE)
    plain = calls()["cudaMemsetAsync"]
    launch(1, *ROWWISE, "--flush-cache")
    iterations, checks = 3, 5
    assert calls()["cudaMemsetAsync"] == plain + iterations + checks


def test_tuning_takes_the_fastest_candidate_that_works_and_only_once():
    launch(1, *ROWWISE, "--tune", "--rounds", 3, "--no-validate")
    assert [fact["text"] for fact in facts("gemm_choice")] == [
        "candidate 2 of 3, algorithm 2, tile 2, stages 2, split-k 2"
    ]
    assert calls()["cublasLtMatmulAlgoGetHeuristic"] == 1


def test_only_heavy_work_is_followed_by_a_rest():
    """For one multiprocessor this GEMM is heavy. Candidates follow each
    other at once, so however slow the host, the second must wait."""
    options = ("--dtype", "float64", "--no-validate", "--tune")
    launch(1, "--primitive", "all_reduce", "--bytes", "1M", "--rounds", 3, *options)
    assert float(facts("rest_seconds")[0]["text"]) == 0
    launch(
        1, "--primitive", "tp_rowwise", "-m", 512, "-n", 512, "-k", 512, *options, STAND_IN_SMS=1
    )
    assert float(facts("rest_seconds")[0]["text"]) > 0


def test_the_profilers_window_opens_only_under_a_profiler():
    launch(2, *ROWWISE)
    plain = calls()
    launch(2, *ROWWISE, NSYS_PROFILING_SESSION_ID=1)
    assert calls() - plain >= Counter(cudaProfilerStart=1, cudaProfilerStop=1, cublasLtMatmul=5)
    assert plain["cudaProfilerStart"] == 0


def gpus_by_rank():
    return [
        int(fact["text"][-2:], 16) for fact in sorted(facts("gpu_uuid"), key=lambda f: f["rank"])
    ]


@pytest.mark.parametrize(
    ("visible", "taken"),
    [
        ("0,1,2,3 0,1,2,3 0,1,2,3 0,1,2,3", [0, 1, 2, 3]),
        ("7 5 3 1", [7, 5, 3, 1]),
        ("0,1 4,5 0,1 4,5", [0, 4, 1, 5]),
    ],
)
def test_each_rank_takes_a_gpu_of_its_own(visible, taken):
    script = f'lists=({visible}); CUDA_VISIBLE_DEVICES=${{lists[OMPI_COMM_WORLD_RANK]}} exec "$@"'
    launch(4, *ROWWISE, wrapper=("bash", "-c", script, "bash"))
    assert gpus_by_rank() == taken


def test_sharing_must_be_asked_for():
    refusal = launch(4, *ROWWISE, status=2, STAND_IN_GPUS=2).stderr
    assert refusal.count("have 2 GPUs between them") == 1
    assert "--share-gpu" in refusal
    launch(4, *ROWWISE, "--share-gpu", STAND_IN_GPUS=2)
    assert gpus_by_rank() == [0, 1, 0, 1]


def test_the_libraries_are_recorded():
    launch(1, *ROWWISE, STAND_IN_NCCL=21903)
    assert facts("gpu")[0]["text"] == "Stand-in (no GPU)"
    assert facts("gpu_uuid")[0]["text"] == "GPU-ab000000-0000-0000-0000-000000000000"
    assert facts("nccl_version")[0]["text"] == "2.19.3"
    major = facts("cuda_version")[0]["text"].split(".")[0]
    assert facts("cublas_version")[0]["text"] == f"{major}.1.2"


def test_nccl_gets_its_options():
    launch(2, *ROWWISE, "--impl", "serial;max_ctas=4;register=true,false", "--impl", "serial")
    if any("needs NCCL" in reason for _, reason in outcomes().values()):
        pytest.skip("this build's NCCL is older than 2.19")
    assert calls() >= Counter({"maxCTAs=4": 2, "ncclMemAlloc": 1, "ncclCommRegister": 1})


@pytest.mark.parametrize(
    ("options", "variables", "reason"),
    [
        ("--dtype float8_e4m3", {"STAND_IN_CAPABILITY": 80}, "compute capability 8.9"),
        ("--dtype tf32", {"STAND_IN_CAPABILITY": 75}, "compute capability 8.0"),
        ("--dtype bfloat16", {"STAND_IN_CAPABILITY": 70}, "compute capability 8.0"),
        ("--dtype tf32", {"NVIDIA_TF32_OVERRIDE": 0}, "NVIDIA_TF32_OVERRIDE=0"),
        ("--dtype float8_e4m3 -k 48", {}, "k (24) to be a multiple of 16"),
        ("-m 1M -n 64K -k 64", {}, "does not fit in memory"),
        ("--impl serial;max_ctas=4", {"STAND_IN_NCCL": 21602}, "needs NCCL 2.17"),
        ("--impl serial;max_ctas=4", {"NCCL_MAX_CTAS": 8}, "NCCL_MAX_CTAS=8 overrides"),
        ("--impl serial;register", {"STAND_IN_NCCL": 21805}, "needs NCCL 2.19"),
        ("--impl serial;register", {"NCCL_LOCAL_REGISTER": 0}, "NCCL_LOCAL_REGISTER=0 overrides"),
        ("--impl serial;backend=mpi", {}, "not CUDA-aware"),
        ("--impl ring;backend=cuda", {"STAND_IN_FAIL": "cuStreamWaitValue32:1:1"}, "stream flag"),
        ("--impl ring;backend=cuda", {"STAND_IN_FAIL": "cudaIpcGetMemHandle:1:1"}, "export"),
        ("--impl serial", {"STAND_IN_FAIL": "cublasLtMatmulAlgoGetHeuristic:1:1"}, "find a GEMM"),
    ],
)
def test_what_a_host_lacks_is_unsupported_with_the_reason(options, variables, reason):
    problem = ("--primitive", "tp_rowwise") if "-k" in options else ROWWISE
    launch(2, *problem, *options.split(), status=1, **variables)
    [(status, text)] = outcomes().values()
    assert status == "unsupported"
    assert reason in text


@pytest.mark.parametrize(
    ("failure", "options", "reason"),
    [
        ("ncclCommGetAsyncError:1:3", "--impl serial", "cannot complete a transfer"),
        ("cudaLaunchKernelEx:1:3", "--impl serial;backend=cuda", "no kernel image"),
        ("cublasLtMatmul:1:2", "--impl ring;backend=cuda", "cannot multiply"),
        ("cudaGraphInstantiateWithFlags:1:1", "--graph", "cannot instantiate"),
    ],
)
def test_one_ranks_failure_is_recorded_and_ends_the_job(failure, options, reason):
    launch(2, *ROWWISE, *options.split(), status=1, STAND_IN_FAIL=failure)
    [(status, text)] = outcomes().values()
    assert (status, text[:8]) == ("failed", "rank 1: ")
    assert reason in text


@pytest.mark.parametrize(
    ("variables", "status", "message"),
    [
        ({"STAND_IN_DRIVER": 11080}, 2, "the NVIDIA driver supports CUDA 11.8"),
        ({"CUDA_VISIBLE_DEVICES": ""}, 2, "no GPU is visible with CUDA_VISIBLE_DEVICES=''"),
        ({"STAND_IN_FAIL": "cudaGetDeviceCount:1:1"}, 2, "rank 1: cannot look for a GPU"),
        ({"STAND_IN_FAIL": "cudaSetDevice:1:1"}, 2, "rank 1: cannot use the GPU"),
        ({"STAND_IN_FAIL": "cublasLtCreate:0:1"}, 2, "rank 0: cannot start cuBLASLt"),
        ({"STAND_IN_FAIL": "ncclGetUniqueId:0:1"}, 1, "rank 0: cannot start NCCL"),
        ({"STAND_IN_FAIL": "ncclCommInitRank:1:1"}, 1, "last warning was: NET/IB"),
    ],
)
def test_a_gpu_that_will_not_start_gets_one_message(variables, status, message):
    assert launch(2, *ROWWISE, status=status, **variables).stderr.count(message) == 1


def test_the_real_program_links_no_driver_and_runs_without_a_gpu():
    libraries = run("ldd", BUILD / "bin/ddlb-run").stdout
    assert "libcudart" in libraries
    assert not any(name in libraries for name in ("libcuda.so", "libnvidia-ml", "libcublas"))
    run(
        "ddlb-run",
        *ROWWISE,
        "--rounds",
        1,
        *BRIEFLY,
        "-o",
        "a.h5",
        env={"CUDA_VISIBLE_DEVICES": ""},
    )
    assert [(row["device"], row["status"]) for row in exported("a.h5")] == [("cpu", "ok")]


def texts(name):
    return {fact["text"] for fact in facts(name)}


def statuses(key="primitive"):
    return {(row[key], row["status"]) for row in exported("a.h5")}


def test_a_communicator_that_captured_is_closed_before_its_arena_is_freed():
    sweep = ("--primitive", "all_gather", "--bytes", "1K,4M", "--graph", "--rounds", 2)
    launch(2, *sweep, "--impl", "comm_only;register=true,false")
    assert statuses() == {("all_gather", "ok")} and texts("nccl_algorithm") == {"RING"}
    launch(2, *sweep, "--no-validate")
    assert texts("nccl_algorithm") == {"RING"}


@pytest.mark.parametrize(
    ("algorithm", "possible"),
    [
        ("Tree", {"all_reduce"}),
        ("PAT", {"all_gather"}),
        ("allreduce:tree", {"all_reduce", "all_gather"}),
    ],
)
def test_an_algorithm_that_a_collective_lacks_is_unsupported(algorithm, possible):
    launch(2, "--primitive", "all_reduce,all_gather,send_recv", "--bytes", 64, NCCL_ALGO=algorithm)
    expected = {
        name: "ok" if name in possible else "unsupported" for name in ("all_reduce", "all_gather")
    }
    assert statuses() == {*expected.items(), ("send_recv", "ok")}


@pytest.mark.parametrize(
    ("option", "effect", "possible"),
    [
        ("register=true", "registered buffers", {"all_gather", "all_reduce", "all_to_all"}),
        ("register=symmetric", "symmetric kernels", {"all_gather", "all_reduce", "reduce_scatter"}),
        ("copy_engines", "copy engines", {"all_gather", "all_to_all"}),
    ],
)
def test_only_what_nccl_was_seen_to_use_keeps_its_time(option, effect, possible):
    names = {"all_gather", "all_reduce", "reduce_scatter", "all_to_all"}
    sweep = ("--primitive", ",".join(names), "--bytes", 64, "--rounds", 3)
    launch(2, *sweep, "--impl", f"comm_only;{option}")
    assert statuses() == {(name, "ok" if name in possible else "unsupported") for name in names}
    assert texts("nccl_used") == {effect}


@pytest.mark.parametrize(
    ("option", "variables", "reason"),
    [
        ("register=symmetric", {"STAND_IN_NVLINK": 0}, "does not show that it used symmetric"),
        ("copy_engines", {"STAND_IN_NVLINK": 0}, "does not show that it used copy engines"),
        ("register=symmetric", {"STAND_IN_NCCL": 22605}, "needs NCCL 2.27"),
        ("copy_engines", {"STAND_IN_NCCL": 22707}, "needs NCCL 2.28"),
        ("max_ctas=2", {"NCCL_MIN_NCHANNELS": 4}, "NCCL_MIN_NCHANNELS=4 overrides"),
        ("max_ctas=2", {"NCCL_MIN_P2P_NCHANNELS": 4}, "NCCL_MIN_P2P_NCHANNELS=4 overrides"),
        ("sm_margin=16", {}, "none of the 16 multiprocessors"),
    ],
)
def test_an_option_that_would_do_nothing_is_unsupported(option, variables, reason):
    sweep = ("--primitive", "tp_columnwise", "-m", 32, "-n", 16, "-k", 64, "--impl", "serial")
    launch(2, *sweep, "--impl", f"serial;{option}", **variables)
    plain, other = sorted(outcomes().values())
    assert plain[0] == "ok" and other[0] == "unsupported" and reason in other[1]


def test_limits_reach_the_libraries():
    launch(2, *ROWWISE, "--impl", "serial;sm_margin=4;max_ctas=3", "--impl", "ring;max_ctas=3")
    assert calls()["SMs=12"] == 1 and texts("nccl_p2p_channels") == {"4"}
    assert [status for status, _ in outcomes().values()] == ["unsupported", "ok"]


@pytest.mark.parametrize(("version", "skipped"), [(120803, {"algorithm 66"}), (130101, set())])
def test_blackwells_faulty_algorithm_is_kept_from_concurrent_gemms(version, skipped):
    impls = ("--impl", "ring", "--impl", "serial")
    launch(2, *ROWWISE, *impls, STAND_IN_CAPABILITY=100, STAND_IN_CUBLAS=version)
    assert texts("gemm_skipped") == skipped and len(facts("gemm_skipped")) == len(skipped)


def test_emulated_arithmetic_is_a_fact():
    launch(1, *ROWWISE, "--dtype", "float32,float16", CUBLAS_EMULATE_SINGLE_PRECISION=1)
    assert ["bfloat16" in fact["text"] for fact in facts("arithmetic")] == [True]


def test_a_fault_of_the_last_round_is_invalid():
    sweep = ("--primitive", "all_gather", "--bytes", 64, "--rounds", 3)
    launch(1, *sweep)
    last = calls()["ncclAllGather"]
    launch(1, *sweep, status=1, STAND_IN_DROP=f"ncclAllGather:{last - 2}")
    assert [row["status"] for row in exported("a.h5")] == ["ok", "ok", "invalid"]


# Where each launcher puts rank r on two sockets of 32 processors.
BINDINGS = {
    "mpirun -np 8": lambda rank: f"{rank % 2 * 32}-{rank % 2 * 32 + 31}",
    "srun --cpus-per-task=8": lambda rank: "{}-{}".format(
        *(rank % 2 * 32 + rank // 2 * 8 + end for end in (0, 7))
    ),
}


@pytest.mark.parametrize("line", BINDINGS)
def test_the_manuals_launch_lines_pass_the_check_on_two_sockets(line):
    files = {"sys/devices/system/cpu/online": "0-63", "sys/devices/system/node/online": "0-1"}
    for cpu in range(64):
        for name in ("core_cpus_list", "thread_siblings_list"):
            files[f"sys/devices/system/cpu/cpu{cpu}/topology/{name}"] = cpu
    for gpu in range(8):
        node, folder = gpu // 4, f"sys/bus/pci/devices/0000:{0x1B + gpu:02x}:00.0"
        cpus = files[f"sys/devices/system/node/node{node}/cpulist"] = (
            f"{32 * node}-{32 * node + 31}"
        )
        files |= {f"{folder}/numa_node": node, f"{folder}/local_cpulist": cpus}
    for rank in range(8):
        own = files | {"proc/self/status": f"Cpus_allowed_list:\t{BINDINGS[line](rank)}"}
        for name, text in own.items():
            Path(f"root{rank}", name).parent.mkdir(parents=True, exist_ok=True)
            Path(f"root{rank}", name).write_text(f"{text}\n")
    wrapper = ("sh", "-c", 'STAND_IN_ROOT=root$OMPI_COMM_WORLD_RANK exec "$@"', "sh")
    nvml = {"LD_LIBRARY_PATH": f"{BUILD}/tests/support/machine/nvml", "NVML_COUNT": 8}
    assert "No problems found" in launch(8, *ROWWISE, "--check", wrapper=wrapper, **nvml).stdout
    launch(8, *ROWWISE, wrapper=wrapper, **nvml)
    assert [fact["text"] for fact in facts("gpu_numa_node") if fact["rank"] == 1] == ["1"]


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 8])
def test_experts_validate_with_every_routing(ranks):
    work = ("--primitive", "ep_dispatch,ep_combine", "--impl", "all;s=2", "--share-gpu")
    routing = ("--experts", 2 * ranks, "--top-k", "1,2", "--routing", "balanced,uniform,skewed")
    groups = ("--group-size", f"{ranks},{max(ranks // 2, 1)}", "--dtype", "float16,float8_e4m3")
    shape = ("-m", 2 * ranks, "-n", 16, "-k", 32, "--layout", "tn")
    launch(ranks, *work, *routing, *groups, *shape, STAND_IN_AWARE_MPI=1)
    rows = exported("a.h5")
    assert {row["status"] for row in rows} == {"ok"}
    assert {backend(row) for row in rows} == {None, "mpi", "nccl"}


def test_a_python_case_waits_for_the_device_and_is_checked_on_it():
    Path("own.py").write_text(
        "import ctypes, time\n"
        "class Driver:\n"
        "    def __getattr__(self, name):\n"
        "        return lambda *_: time.sleep(0.02 * (name == 'cuCtxSynchronize'))\n"
        "ctypes.CDLL = lambda name: Driver()\n"
        "def prepare(case, a, b):\n"
        "    return lambda: a @ b * float(case.options['by'])\n"
    )
    python = ("--adapter", "own.py", "--python", sys.executable, "--impl", "py/own;by=1,2")
    launch(1, *ROWWISE, *python, "--impl", "serial", status=1)
    right, wrong, native = exported("a.h5")
    assert [row["status"] for row in (right, wrong, native)] == ["ok", "invalid", "ok"]
    assert float(right["min_us"]) > 20000

"""Whether the CUDA path gives right results. Each check returns a few words on what it covered."""

import importlib.util
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from host import Failure, Skipped, execute

HERE = Path(__file__).parent
SAMPLE_ADAPTER = next(filter(Path.exists, [HERE / "adapter.py", HERE / "../../samples/adapter.py"]))
TYPES = "float16,bfloat16,float32,float64,tf32,float8_e4m3"
PRODUCTS = "tp_columnwise,tp_rowwise,tp_allreduce"
COLLECTIVES = "all_reduce,all_gather,reduce_scatter,all_to_all,broadcast,send_recv"
BRIEFLY = ("--rounds", 1, "--num-warmups", 1, "--num-iterations", 2)
METHODS = (
    ("--time-measurement-backend", "cuda_event", "--flush-cache"),
    ("--no-barrier",),
    ("--tune",),
    ("--graph",),
    ("--graph", "--no-barrier", "--flush-cache", "--tune"),
)

# What a sound host may lack. Any other `unsupported` is a failure, or it could hide one.
EXCUSES = (
    "compute capability",
    "cannot be a graph",
    "needs NCCL",
    "too coarse to be summed",
    "does not show that it used",
    "copy engines make",
)
OPTIONAL_BACK_ENDS = ("backend=mpi", "backend=ucc")


def shape(host):
    m, n, k = (64, 24, 64) if host.quick else (1024, 768, 1024)
    return "-m", m, "-n", n, "-k", k


def is_excused(measurement):
    return any(name in measurement["impl"] for name in OPTIONAL_BACK_ENDS) or any(
        excuse in measurement["reason"] for excuse in EXCUSES
    )


def tally(*sweeps):
    measurements = [each for sweep in sweeps for each in sweep.measurements]
    for each in measurements:
        if each["status"] == "unsupported" and not is_excused(each):
            raise Failure(f"{each['impl']} {each['dtype']} is unsupported: {each['reason']}")
    counts = Counter(each["status"] for each in measurements if each["round"] == 0)
    lacking = f", {counts['unsupported']} unsupported" if counts["unsupported"] else ""
    return f"{counts['ok']} cases valid{lacking}"


def kernels(_host):
    execute("gpu_device_test")
    return "equal bit for bit"


def sanitizer(host):
    if host.stand_in:
        raise Skipped("it needs a real GPU")
    program = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if not program:
        raise Skipped("compute-sanitizer is not on PATH")
    # One test runs out of memory on purpose, so failed calls are not findings.
    options = ("--error-exitcode", 9, "--report-api-errors", "no")
    execute(program, "--tool", "memcheck", *options, shutil.which("gpu_device_test"))
    return "memcheck found nothing"


def products(ranks, host):
    options = ("--primitive", PRODUCTS, "--impl", "all", "--dtype", TYPES, *shape(host))
    return tally(host.sweep(ranks, *options, *BRIEFLY))


def collectives(ranks, host):
    sizes = "1088" if host.quick else "1088,8M"
    options = ("--primitive", COLLECTIVES, "--impl", "all", "--dtype", TYPES, "--bytes", sizes)
    return tally(host.sweep(ranks, *options, *BRIEFLY))


def experts(ranks, host):
    options = ("--primitive", "ep_dispatch,ep_combine", "--impl", "all;s=4", "--dtype", TYPES)
    routing = ("--experts", 4 * ranks, "--top-k", 3, "--routing", "balanced,uniform,skewed")
    m, n, k = (16, 32, 48) if host.quick else (256, 768, 1024)
    return tally(host.sweep(ranks, *options, *routing, "-m", m * ranks, "-n", n, "-k", k, *BRIEFLY))


def linear_layout(host):
    options = ("--primitive", PRODUCTS + ",ep_combine", "--impl", "all;s=2", "--layout", "tn")
    methods = [(), ("--graph", "--tune")]
    return tally(*(host.sweep(2, *options, *shape(host), *BRIEFLY, *each) for each in methods))


def methods(ranks, host):
    options = ("--primitive", PRODUCTS, "--impl", "all", *shape(host), *BRIEFLY)
    return tally(*(host.sweep(ranks, *options, *method) for method in METHODS))


def nccl_options(host):
    """With the cuda back end in between, which needs the other kind of memory."""
    impls = ("serial;max_ctas=2", "ring;register=true,false", "coll_pipeline;backend=cuda")
    impls += ("serial;register=symmetric", "serial;copy_engines", "coll_pipeline;sm_margin=8")
    options = [word for impl in impls for word in ("--impl", impl)]
    primitives = ("--primitive", "tp_columnwise,tp_rowwise")
    return tally(host.sweep(2, *primitives, *options, *shape(host), *BRIEFLY, "--rounds", 2))


def captured_registrations(host):
    """The arena is replaced between cases, after graphs have registered it."""
    sizes = "1K,64K" if host.quick else "1K,64M"
    options = ("--primitive", "all_gather,all_reduce", "--impl", "comm_only;register=true,false")
    return tally(host.sweep(2, *options, "--bytes", sizes, "--graph", *BRIEFLY, "--rounds", 3))


def as_users_launch(host):
    ranks = min(host.gpus, 8)
    options = ("--primitive", PRODUCTS, "--impl", "coll_pipeline", *shape(host), "--rounds", 2)
    result = host.sweep(ranks, *BRIEFLY, *options, bound=True)
    if result.fact("far_gpu") != "unknown":
        raise Failure(result.fact("far_gpu"))
    return tally(result)


def trace(host):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        options = ("--primitive", "tp_columnwise", "--impl", "ring;backend=nccl,cuda")
        tally(host.sweep(2, *options, *shape(host), *BRIEFLY, "--trace", path))
        spans = [each for each in json.loads(path.read_text())["traceEvents"] if each["ph"] == "X"]
    if not spans or any(span["dur"] < 0 for span in spans):
        raise Failure("the trace has no spans, or one that ends before it starts")
    return f"{len(spans)} spans"


def large_buffers(ranks, host):
    if host.quick:
        raise Skipped("--quick")
    gather = ("--primitive", "all_gather", "--dtype", "float8_e4m3", "--bytes", "5G")
    product = ("--primitive", "tp_rowwise", "-m", "66K", "-n", "32K", "-k", 64)
    try:
        return tally(*(host.sweep(ranks, *each, *BRIEFLY) for each in (gather, product)))
    except Failure as failure:
        if "does not fit in memory" in str(failure):
            raise Skipped("this GPU has too little free memory") from failure
        raise


def scan(host):
    sizes = ("--bytes", "64K" if host.quick else "64M", *shape(host), "--num-iterations", 3)
    result = host.sweep(3, "--scan", *sizes)
    if not any(fact["name"] == "nccl_transport" for fact in result.facts) and not host.stand_in:
        raise Failure("the scan did not record what NCCL used")
    return f"{len(result.measurements)} measurements valid"


def soak(host):
    options = ("--primitive", "tp_columnwise,all_reduce", "--bytes", "64K", *shape(host))
    result = host.sweep(2, *options, "--soak", "2s" if host.quick else "10s", "--num-iterations", 5)
    soaked = [fact["text"].split() for fact in result.facts if fact["name"] == "soaked"]
    return f"{max(int(checks) for _, checks, _ in soaked)} results valid"


def python_cases(impl, host):
    """Frameworks refuse ranks that share a GPU."""
    if host.stand_in or not importlib.util.find_spec("torch"):
        raise Skipped("it needs PyTorch and a real GPU")
    options = ("--primitive", "tp_columnwise", "--dtype", "float32", "--python", sys.executable)
    result = host.sweep(min(host.gpus, 8), *options, *impl, *shape(host), *BRIEFLY)
    if result.fact("disturbed") != "unknown":
        raise Failure("a GPU had a process too many, as if a child had gone to the wrong one")
    return tally(result)


def ranks_text(ranks, host):
    if ranks == 1:
        return "1 rank"
    return f"{ranks} ranks" + (" sharing GPUs" if ranks > host.gpus else "")


def all_checks(host):
    """Pairs of a title and a function of the host."""
    rank_counts = sorted({1, 2, 4} | ({8} if host.gpus >= 8 and not host.quick else set()))
    yield "Kernels and GEMMs against the CPU", kernels
    yield f"--scan, {ranks_text(3, host)}", scan
    yield "The sample adapter", partial(python_cases, ("--adapter", SAMPLE_ADAPTER))
    yield "py/torch", partial(python_cases, ("--impl", "py/torch;api=c10d,dtensor"))
    yield f"A short soak, {ranks_text(2, host)}", soak
    for ranks in rank_counts:
        where = ranks_text(ranks, host)
        yield f"Every schedule, back end and type, {where}", partial(products, ranks)
        yield f"Every collective, back end and type, {where}", partial(collectives, ranks)
        yield f"Experts, with every routing and type, {where}", partial(experts, ranks)
    yield f"--layout tn, {ranks_text(2, host)}", linear_layout
    yield f"Timers, --flush-cache, --tune, --graph, {ranks_text(2, host)}", partial(methods, 2)
    yield f"NCCL's options and sm_margin, {ranks_text(2, host)}", nccl_options
    yield f"--graph with register, three rounds, {ranks_text(2, host)}", captured_registrations
    yield "mpirun's own binding", as_users_launch
    yield f"--trace, {ranks_text(2, host)}", trace
    yield "Kernels under compute-sanitizer", sanitizer
    for ranks in (1, 2):
        yield f"More than 2^31 elements, {ranks_text(ranks, host)}", partial(large_buffers, ranks)

"""How often a default launch, and a scan's soak, catch results that are wrong now and then."""

import contextlib
import tempfile

from common import print_table
from harness import mpirun, preloaded, run
from score import Score
from simulator import ask

TRIALS = 40
SIZES = ",".join(str(1024 * size) for size in range(1, 13))
SWEEP = ["--primitive=all_reduce", "--dtype=float32", f"--bytes={SIZES}"]
SCAN = ["--scan", "--bytes=64K", "-m8", "-n8", "-k8", "--soak=2s"]


def launch(ranks, options, **fault):
    variables = {f"FLAKY_{name.upper()}": value for name, value in fault.items()}
    words = [*mpirun(ranks), *preloaded("flaky_results", **variables), "ddlb-run", "--device=cpu"]
    return run(*words, *options, "--retakes=0", "--force", "-o", "a.h5", status=None).returncode


def scores():
    for truth, fault in {
        "2% of one rank's results": {"share": 0.02},
        "30% of one size's results": {"share": 0.3, "bytes": 4096},
    }.items():
        caught = Score(truth, "exit 1", at_least=0.95)
        for seed in range(TRIALS):
            caught.add(launch(2, SWEEP, rank=1, seed=seed, **fault) == 1)
        yield caught
    caught = Score("One result in 5,000", "a soak of 10 s exits with 1")
    caught.add(launch(2, [*SWEEP, "--soak=10s"], rank=1, share=1 / 5000) == 1)
    yield caught
    for kind, fault in {"device": {}, "link": {"peer": 1}}.items():
        named = Score(f"5% of a {kind}'s results", "a scan's soak names it", at_least=0.95)
        for seed in range(TRIALS // 8):
            launch(4, SCAN, rank=2, share=0.05, seed=seed, **fault)
            suspects = ask("--outliers=host", "a.h5")[1]["fleets"][0]["suspects"]
            named.add([each["kind"] for each in suspects if each["failed"]] == [kind])
        yield named


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_table(["Truth", "Claim", "Rate", "Of", "Target"], [each.cells() for each in scores()])

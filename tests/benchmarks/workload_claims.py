"""--workload, on five of twelve sizes."""

from pathlib import Path

import numpy as np
from launches import save, sizes
from score import Score
from simulator import FULL, Noise, ask, simulate_launch

KEYS = sizes(12)
COUNTS = {2: 100, 5: 30, 8: 10, 10: 4, 11: 1}


def total(slow):
    return sum(count * (20 + KEYS[i].bytes / 1000) * slow(KEYS[i]) for i, count in COUNTS.items())


def scores(random, trials):
    rows = (f"all_reduce,float16,8,{KEYS[i].bytes},{count}\n" for i, count in COUNTS.items())
    Path("job.csv").write_text("primitive,dtype,ranks,bytes,count\n" + "".join(rows))
    for name, noise in {"2% a launch": Noise(launch=0.02), "all noise": FULL}.items():
        holds = Score(f"{name}, 2 to 5 launches", "the interval holds the truth", at_least=0.85)
        fails = Score(f"{name}, unchanged", "exit 1", at_most=0.05)
        for trial in range(2 * trials):
            factors = dict(zip(KEYS, np.exp(random.uniform(0, 0.3, 12) * (trial % 2)), strict=True))
            count = random.integers(2, 6)
            for path, slow in (("a.h5", None), ("b.h5", factors.get)):
                save(path, [simulate_launch(random, noise, KEYS, slow)[0] for _ in range(count)])
            status, document = ask("a.h5", "b.h5", "--workload", "job.csv")
            price = document["comparisons"][0]["workload"]
            holds.add(
                price["ratio_low"] <= total(factors.get) / total(lambda _: 1) <= price["ratio_high"]
            )
            if trial % 2 == 0:
                fails.add(status == 1)
        yield from (holds, fails)

"""How a diagnosis grows with many slow pairs, and a contract with many rules.

python3 tests/benchmarks/fleet_scaling.py
"""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
from common import measure, print_table
from fleets import all_pairs, some_pairs

HEADER = "run,primitive,impl,ranks,nodes,bytes,place,label.host,time_us\n"


def write_pairs(random, pairs, slow_share, rails=1):
    with open("pairs.csv", "w") as file:
        file.write(HEADER)
        for a, b in pairs:
            slow = 1 + (random.random() < slow_share)
            for rail in range(rails):
                for place in (f"n{a}:{rail}>n{b}:{rail}", f"n{b}:{rail}>n{a}:{rail}"):
                    time = 6000 * slow * np.exp(random.normal(0, 0.01))
                    file.write(f"scan,send_recv,comm_only,2,2,{2**28},{place},n0,{time:.1f}\n")


def cost_of(title, *question):
    command = ["ddlb-compare", "--outliers", "host", *question, "pairs.csv"]
    cost = measure(*command, statuses=(0, 1, 3))
    return [title, f"{cost.seconds:.2f}", f"{cost.peak_mib:.0f}"]


def main():
    random, rows = np.random.default_rng(1), []
    for hosts in (100, 316):
        write_pairs(random, all_pairs(hosts), 0.3)
        rows.append(cost_of(f"All pairs of {hosts} hosts, 30% slow"))
    for hosts in (1000, 10000):
        write_pairs(random, some_pairs(random, hosts, 6), 0.3)
        rows.append(cost_of(f"Six partners for each of {hosts} hosts, 30% slow"))
    write_pairs(random, some_pairs(random, 1280), 0.01, rails=8)
    rules = (f"busbw_gbs>={30 + number / 100} where nodes=2\n" for number in range(1000))
    Path("rules").write_text("".join(rules))
    rows.append(cost_of("1,000 rules on eight rails of 1,280 hosts", "--expect-from", "rules"))
    print_table(["Question", "Seconds", "Peak MiB"], rows)


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    main()

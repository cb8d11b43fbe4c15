"""The cost of planning a scan and of diagnosing it, with three bad hosts and eight devices a host.

python3 tests/benchmarks/scan.py
"""

import contextlib
import tempfile

import numpy as np
from common import print_table
from fleet_claims import PLAIN, Fleet, Part, scan, suspects_of

rows = []
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for hosts in (205, 2048):
        parts = [Part("host", (host,)) for host in (3, 70, 101)]
        fleet = Fleet(np.random.default_rng(1), PLAIN, hosts, parts)
        results = [scan(fleet, hosts, 8) for _ in range(5)]
        assert all(set(suspects_of(result)) == set(parts) for result in results)
        seconds = np.median([result["seconds"] for result in results], axis=0)
        rows.append([hosts, 8 * hosts, results[0]["rounds"], *(f"{s:.3f}" for s in seconds)])
print_table(["Hosts", "Ranks", "Rounds", "Planning (s)", "Diagnosis (s)"], rows)

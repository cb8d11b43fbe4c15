"""Classes with the interface of DDLB's, on NumPy. Like DDLB's, they read the launcher's variables,
make their own inputs, and can be made only once in a process. FLAW plants a wrong element."""

import os

import numpy as np

made = []


class Primitive:
    DEFAULT_OPTIONS = {}

    def __init__(self, m, n, k, dtype="float32", **options):
        assert not made and options.keys() == self.DEFAULT_OPTIONS.keys()
        made.append(self)
        self.rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
        self.ranks = int(os.environ["OMPI_COMM_WORLD_SIZE"])
        assert int(os.environ["DDLB_MASTER_PORT"]) > 0
        random = np.random.default_rng(42)
        self.A_unsharded = random.uniform(-1, 1, (m, k)).astype(dtype)
        self.B_unsharded = self.B = random.uniform(-1, 1, (k, n)).astype(dtype)
        self.A = np.split(self.A_unsharded, self.ranks)[self.rank]
        self.options = options
        print("options:", options)

    def product(self, a):
        result = (a.astype(np.float64) @ self.B.astype(np.float64)).astype(a.dtype)
        result[-1, -1] += float(os.environ.get("FLAW", 0)) * (self.rank == self.ranks - 1)
        return result

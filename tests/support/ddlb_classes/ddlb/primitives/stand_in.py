"""Classes with the interface of DDLB's, on NumPy. Like DDLB's, they read the launcher's variables,
make their own inputs, and can be made only once in a process. FLAW plants a wrong element."""

import os

import numpy as np

made = []


class Primitive:
    DEFAULT_OPTIONS = {}
    ALLOWED_VALUES = {}

    def __init__(self, m, n, k, dtype="float32", **options):
        assert not made and options.keys() == self.DEFAULT_OPTIONS.keys()
        assert all(options[name] in values for name, values in self.ALLOWED_VALUES.items())
        assert dtype in ("float16", "bfloat16", "float32", "float64")
        made.append(self)
        self.rank, self.ranks, gpu, neighbours = (
            int(os.environ[f"OMPI_COMM_WORLD_{name}"])
            for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")
        )
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        assert gpu < neighbours <= (len(visible.split(",")) if visible else neighbours)
        assert os.environ["DDLB_MASTER_ADDR"] and int(os.environ["DDLB_MASTER_PORT"]) > 0
        random = np.random.default_rng(42)
        self.A_unsharded = random.uniform(-1, 1, (m, k)).astype(dtype)
        self._whole_b = random.uniform(-1, 1, (k, n)).astype(dtype)
        if type(self).__name__.endswith("Rowwise"):
            self.A = np.split(self.A_unsharded, self.ranks, axis=1)[self.rank]
            self.B = np.split(self._whole_b, self.ranks)[self.rank]
            self.B_unsharded = self._whole_b
        else:
            self.A, self.B = np.split(self.A_unsharded, self.ranks)[self.rank], self._whole_b
        self.options = options
        print("options:", options)

    def product(self, a):
        result = (a.astype(np.float64) @ self._whole_b.astype(np.float64)).astype(a.dtype)
        result[-1, -1] += float(os.environ.get("FLAW", 0)) * (self.rank == self.ranks - 1)
        return result

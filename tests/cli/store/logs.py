"""Writes logs as nccl-tests and OSU print them, with times that the tests can predict."""

import json
from dataclasses import dataclass, field

# Program: whether it has an operation, whether it has a root, whether its count is per rank, and
# how many times its bus bandwidth counts the remote share (0: busbw equals algbw).
PROGRAMS = {
    "all_reduce": (True, False, False, 2),
    "all_gather": (False, False, True, 1),
    "reduce_scatter": (True, False, True, 1),
    "alltoall": (False, False, True, 1),
    "broadcast": (False, True, False, 0),
    "reduce": (True, True, False, 0),
    "gather": (False, True, True, 1),
    "sendrecv": (True, False, False, 0),
}
SIZES = (1 << 20, 1 << 21, 1 << 22, 1 << 23)


def time_of(size, placement="out"):
    """Whole microseconds, so that every layout prints it exactly."""
    return 20 + size // 16384 + (placement == "in")


@dataclass
class NcclTest:
    """Layouts: A (milliseconds), B (an error column), C (#wrong) and D (C with i_min...)."""

    program: str = "all_reduce"
    layout: str = "C"
    named: bool = True
    hosts: tuple = ("node1", "node2")
    gpus: int = 2
    sizes: tuple = SIZES
    redop: str = "sum"
    root: int = 0
    checks: dict = field(default_factory=dict)
    delay: float = 0  # microseconds on top of time_of

    @property
    def ranks(self):
        return len(self.hosts) * self.gpus

    def time(self, size, placement):
        return time_of(size, placement) + self.delay

    def opening(self):
        lines = [
            f"# nThread 1 nGpus 1 minBytes {self.sizes[0]} maxBytes {self.sizes[-1]} "
            "step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0",
            "#",
            "# Using devices",
        ]
        if self.named:
            lines.insert(0, "# nccl-tests version 2.17.8 nccl-headers=22902 nccl-library=22902")
            lines.insert(1, f"# Collective test starting: {self.program}_perf")
        for rank in range(self.ranks):
            process = {"A": "", "B": " Pid  4100"}.get(self.layout, " Group  0 Pid  4100")
            lines.append(
                f"#  Rank {rank:2}{process} on {self.hosts[rank // self.gpus]:>10} "
                f"device {rank % self.gpus:2} [0000:1b:00] Example GPU 80GB"
            )
        return lines

    def key_columns(self):
        reduces, rooted, _, _ = PROGRAMS[self.program]
        if self.layout in "CD":
            return {"redop": self.redop if reduces else "none", "root": self.root if rooted else -1}
        columns = {}
        if reduces and self.program != "sendrecv":
            columns["op" if self.layout == "A" else "redop"] = self.redop
        return columns | ({"root": self.root} if rooted else {})

    def header(self):
        keys = "  ".join(f"{name:>6}" for name in self.key_columns())
        if self.layout == "A":
            return [f"#  bytes  N  type  {keys}" + "  time  algbw  busbw  res" * 2]
        half = "  time  algbw  busbw  " + ("error" if self.layout == "B" else "#wrong")
        half += "  i_min  i_max  i_p99  i_cv%" if self.layout == "D" else ""
        return [
            "#                                out-of-place                in-place",
            f"#       size         count      type  {keys}{half * 2}",
            "#        (B)    (elements)" + "    (us)  (GB/s)  (GB/s)" * 2,
        ]

    def count(self, size):
        return size // 4 // (self.ranks if PROGRAMS[self.program][2] else 1)

    def bandwidths(self, size, placement):
        passes = PROGRAMS[self.program][3]
        algbw = size / self.time(size, placement) / 1e3
        return algbw, algbw * (passes * (self.ranks - 1) / self.ranks if passes else 1)

    def pieces(self, size):
        """A row as the program prints it: the key, then each placement."""
        keys = "".join(f"  {value:>6}" for value in self.key_columns().values())
        pieces = [f"{size:12}  {self.count(size):12}     float{keys}"]
        for placement in ("out", "in"):
            time = self.time(size, placement)
            algbw, busbw = self.bandwidths(size, placement)
            text = f"{time / 1000:7.3f}" if self.layout == "A" else f"{time:7.2f}"
            check = self.checks.get((size, placement), "2e-07" if self.layout in "AB" else "0")
            spread = f"  {time - 2:7.2f}  {time + 9:7.2f}  {time + 8:7.2f}     1.50"
            pieces.append(
                f"  {text}  {algbw:6.2f}  {busbw:6.2f}  {check:>6}" + spread * (self.layout == "D")
            )
        return pieces

    def rows(self):
        return ["".join(self.pieces(size)) for size in self.sizes]

    def footer(self):
        verdict = f"{len(self.checks)} FAILED" if self.checks else "0 OK"
        return [f"# Out of bounds values : {verdict}", "# Avg bus bandwidth    : 20.5", "#"]

    def lines(self):
        return self.opening() + self.header() + self.rows() + self.footer()

    def document(self, iterations=None):
        """What -J writes. `iterations` holds each process's times, as with -I."""
        results = []
        for size in self.sizes:
            result = {"size": size, "count": self.count(size), "type": "float"}
            result |= {
                name: f"{value:6}" if name == "root" else value
                for name, value in self.key_columns().items()
            }
            for placement, name in (("out", "out_of_place"), ("in", "in_place")):
                algbw, busbw = self.bandwidths(size, placement)
                wrong = float(self.checks.get((size, placement), 0))
                result[name] = {
                    "time": float(self.time(size, placement)),
                    "alg_bw": algbw,
                    "bus_bw": busbw,
                    "nwrong": wrong,
                }
                if iterations:
                    result[f"{name}_per_iter"] = {
                        "skipped_iterations": 1,
                        "times_us": [max(times) for times in zip(*iterations, strict=True)],
                        "per_process_max_times_us": iterations,
                    }
            results.append(result | {"actual_iterations": 20, "experiment_name": ""})
        devices = [
            {
                "rank": rank,
                "group": 0,
                "hostname": self.hosts[rank // self.gpus],
                "device_info": "Example GPU 80GB",
            }
            for rank in range(self.ranks)
        ]
        return {
            "version": 3,
            "start_time": "2026-08-01 10:20:30",
            "args": [f"./build/{self.program}_perf", "-J", "out.json"],
            "env": ["API_TOKEN=hunter2"],
            "nccl_version": 22902,
            "config": {"nthreads": 1, "ngpus": 1, "graph": 0, "devices": devices},
            "results": results,
            "out_of_bounds": {"count": len(self.checks), "okay": not self.checks},
            "errors": [""],
        }


def osu_table(title, columns="Avg Latency(us)", rows=((4, 2.5), (8, 3.25)), remarks=()):
    lines = ["", f"# OSU {title} Test v7.4", *remarks, f"# Size       {columns}"]
    for size, figure, *rest in rows:
        lines.append(f"{size:<10}{figure:18.2f}" + "".join(f"{cell:>18}" for cell in rest))
    return lines


def write(path, content):
    """Writes a list of lines, or a dictionary as JSON, and returns the path."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(json.dumps(content) if isinstance(content, dict) else "\n".join(content) + "\n")
    return path

"""Made-up fleets with the layouts that real ones have, as raw CSV and as logs of pairs."""

import datetime
import itertools
from pathlib import Path

import numpy as np
from harness import run

LAYOUTS = {
    "nvswitch": lambda a, b: 1,
    "bridged": lambda a, b: 1 if a // 2 == b // 2 else 8,
    "two sockets": lambda a, b: 1 if a // 2 == b // 2 else 1.4,
}
SIZES = [2**power for power in (3, 7, 11, 15, 20, 23, 26, 30)]


def instant(day, minute=0):
    start = datetime.datetime(2026, 1, 1, 2) + datetime.timedelta(days=day, minutes=minute)
    return start.strftime("%Y-%m-%dT%H:%M:%SZ")


def write_devices(path, random, chips, launches, layout="nvswitch"):
    """Each GPU's GEMM and each pair inside a host, for log times by [host, device]."""
    hosts, devices = chips.shape
    with open(path, "w") as file:
        file.write("run,primitive,impl,ranks,nodes,m,n,k,bytes,place,label.host,time_us\n")
        for launch, host in np.ndindex(launches, hosts):
            for a, b in np.ndindex(devices, devices):
                noise = random.normal(0, 0.003)
                if a == b:
                    case = f"tp_columnwise,compute_only,1,1,8192,8192,8192,,n{host}:{a}"
                    time = 1500 * np.exp(chips[host, a] + noise)
                else:
                    case = f"send_recv,comm_only,2,1,,,,{2**28},n{host}:{a}>n{host}:{b}"
                    time = 1000 * LAYOUTS[layout](a, b) * np.exp(noise)
                file.write(f"s{launch}-{host},{case},n{host},{time:.2f}\n")
    return path


def pair_log(random, pair, factor=1.0, hops=0, started=None, setting=None, noise=0.01):
    """One launch at 45 GB/s. A hop adds half of the latency. With no factor it crashes."""
    lines = [started] * bool(started) + [f"+ export {setting}"] * bool(setting)
    lines += ["# Collective test starting: sendrecv_perf", "# Using devices"]
    for rank, host in enumerate(pair):
        lines.append(f"#  Rank {rank} Group 0 Pid 1 on n{host} device 0 [0x01] GPU")
    lines.append("# size count type redop root time algbw busbw #wrong")
    if factor is None:
        return "\n".join([*lines, f"n{pair[0]}: Test NCCL failure common.cu:1 'remote error'\n"])
    whole = random.normal(0, noise)
    for size in SIZES:
        time = (4 + 2 * hops + size / 45e3) * factor * np.exp(whole + random.normal(0, noise / 2))
        rate = size / time / 1e3
        lines.append(f"{size} {size // 4} float sum -1 {time:.3f} {rate:.2f} {rate:.2f} 0")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", "# Avg bus bandwidth : 1\n"])


def some_pairs(random, hosts, partners=4):
    """Each host with a few others, in a new order each time."""
    order = random.permutation(hosts).tolist()
    steps = range(1, partners // 2 + 1)
    pairs = (sorted((order[i], order[(i + s) % hosts])) for i in range(hosts) for s in steps)
    return sorted({tuple(pair) for pair in pairs})


def all_pairs(hosts):
    return list(itertools.combinations(range(hosts), 2))


def write_topology(path, switches):
    """For each host's switch."""
    rows = "".join(f"n{host},leaf{switch}\n" for host, switch in enumerate(switches))
    Path(path).write_text("host,switch\n" + rows)
    return path


def drained(*arguments):
    result = run("ddlb-compare", "--format", "hosts", *arguments, status=None)
    assert result.returncode != 2, result.stderr
    return [line.split("\t")[0] for line in result.stdout.splitlines()]

"""Made-up launches for ddlb-compare, written as stores, and the program's answers about them."""

import functools
import json
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

import h5py
import numpy as np
from harness import SOURCE, run

KIB, MIB = 1 << 10, 1 << 20


class Key(NamedTuple):
    primitive: str = "all_reduce"
    impl: str = "comm_only;backend=nccl"
    dtype: str = "float16"
    device: str = "cuda"
    ranks: int = 8
    nodes: int = 1
    m: int = -1
    n: int = -1
    k: int = -1
    bytes: int = -1
    method: str = "cpu_clock"
    params: str = ""
    place: str = ""


@dataclass
class Launch:
    """`cases` maps a Key to its rounds. A round is microseconds by [iteration] or by
    [iteration, rank], a float for a log's mean, or a status."""

    cases: dict
    name: str = ""
    started: str = ""
    cluster: str = "default"
    origin: str = "ddlb-run"
    shared_gpu: bool = False
    labels: dict = field(default_factory=dict)
    observed: dict = field(default_factory=dict)
    requested: dict = field(default_factory=dict)
    warnings: dict = field(default_factory=dict)
    hosts: tuple = ()  # by rank
    each_round: dict = field(default_factory=dict)  # events of every measurement
    state: str = "finished"
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def sizes(count=12, **parts):
    """Keys that double in size from 1 KiB."""
    return [Key(bytes=KIB << i, **parts) for i in range(count)]


def gemms(impl, count=6, **parts):
    parts = {"primitive": "tp_columnwise", "n": 128, "k": 1024} | parts
    return [Key(impl=impl, m=512 << i, **parts) for i in range(count)]


class Machine:
    """Launches with a seeded scatter: `noise` between launches, half that in rounds and inside."""

    def __init__(self, seed=0, noise=0.005, rounds=3, iterations=20):
        self.random = np.random.default_rng(seed)
        self.noise, self.rounds, self.iterations = noise, rounds, iterations

    def launch(self, keys, slow=1.0, **about):
        """`slow` is a factor, or a function from a Key to one, or to one for each rank."""
        return Launch({key: self._rounds(key, slow) for key in keys}, **about)

    def launches(self, count, keys, slow=1.0, **about):
        return [self.launch(keys, slow, **about) for _ in range(count)]

    def _rounds(self, key, slow):
        factors = np.atleast_1d(slow(key) if callable(slow) else slow)
        shape = (self.rounds, self.iterations, len(factors))
        scatter = sum(
            self.random.normal(0, self.noise * share, size)
            for share, size in [(1, ()), (0.5, (self.rounds, 1, 1)), (0.5, shape)]
        )
        return list((20 + max(key.bytes, key.m * 64, 0) / 1000) * factors * np.exp(scatter))


def _table(names, rows):
    types = []
    for index, (name, kind) in enumerate(names.items()):
        width = max([len(row[index].encode()) for row in rows] + [1]) if kind is str else 0
        types.append((name, f"S{width}" if width else "<i8" if kind is int else "<f8"))
    encoded = [tuple(v.encode() if isinstance(v, str) else v for v in row) for row in rows]
    return np.array(encoded, dtype=types)


def _columns(text):
    """Reads "run value: time_us.", where a colon marks text and a full stop a real number."""
    return {word.strip(":."): {":": str, ".": float}.get(word[-1], int) for word in text.split()}


COLUMNS = {
    "runs": "id: name: origin: state: started: cluster: revision rounds continuations shared_gpu",
    "labels": "run key: value:",
    "cases": "run primitive: impl: dtype: device: ranks nodes m n k bytes method: params: place:",
    "measurements": "case round continuation status: reason: statistic: rank_statistic: iterations "
    "sample_ranks sample_offset median_us. mean_us. min_us. max_us. std_us. p10_us. p90_us.",
    "facts": "run continuation host: rank case round kind: name: text:",
}


def _measurement(times, offset):
    """The columns from `status` on, and the samples."""
    if isinstance(times, str):
        return (times, "as planted", "", "", -1, -1, -1, *[-1] * 7), []
    if isinstance(times, float):
        return ("ok", "", "mean", "mean", 20, -1, -1, -1, times, *[-1] * 5), []
    samples = np.rint(np.reshape(times, (len(times), -1)) * 1000).astype(np.int64)
    slowest = np.sort(samples.max(axis=1)) / 1000
    median, p10, p90 = np.interp([0.5, 0.1, 0.9], np.linspace(0, 1, len(slowest)), slowest)
    summary = (median, slowest.mean(), slowest[0], slowest[-1], slowest.std(), p10, p90)
    return ("ok", "", "raw", "max", *samples.shape, offset, *summary), samples.ravel()


def _facts(launch):
    for rank, host in enumerate(launch.hosts):
        yield (host, rank, -1, -1, "observed", "host", host)
    kinds = {"observed": launch.observed, "requested": launch.requested, "warning": launch.warnings}
    for kind, facts in kinds.items():
        for name, texts in facts.items():
            for text in [texts] if isinstance(texts, str) else texts:
                yield ("", -1, -1, -1, kind, name, text)


def save(path, launches):
    """Writes a store as schemas/hdf5.md describes it, and returns its path."""
    rows = {name: [] for name in COLUMNS}
    samples, offset = [np.zeros(0, np.int64)], 0
    for number, launch in enumerate(launches):
        about = (launch.name, launch.origin, launch.state, launch.started, launch.cluster)
        rows["runs"].append((launch.id, *about, 0, -1, 1, int(launch.shared_gpu)))
        rows["labels"] += [(number, *label) for label in sorted(launch.labels.items())]
        rows["facts"] += [(number, 0, *fact) for fact in _facts(launch)]
        for key, rounds in launch.cases.items():
            for round_, times in enumerate(rounds):
                columns, values = _measurement(times, offset)
                rows["measurements"].append((len(rows["cases"]), round_, 0, *columns))
                rows["facts"] += [
                    (number, 0, "", -1, len(rows["cases"]), round_, "event", *fact)
                    for fact in launch.each_round.items()
                ]
                samples.append(np.asarray(values, np.int64))
                offset += len(values)
            rows["cases"].append((number, *key))

    arrays = {name: _table(_columns(COLUMNS[name]), rows[name]) for name in COLUMNS}
    with h5py.File(path, "w", libver=("v110", "v110")) as store:
        store.attrs["ddlb_format_version"] = 2
        for name, array in (arrays | {"samples": np.concatenate(samples)}).items():
            store.create_dataset(name, data=array, chunks=(256,), maxshape=(None,), fletcher32=True)
    return path


@functools.cache
def _validator():
    import jsonschema

    schema = json.loads((SOURCE / "schemas/ddlb-compare.schema.json").read_text())
    return jsonschema.Draft202012Validator(schema)


def _refuse_constant(name):
    raise AssertionError(f"{name} in JSON")


def answer(*arguments, status=None):
    """ddlb-compare's JSON, checked against its schema and its exit status."""
    result = run("ddlb-compare", "--format", "json", *arguments, status=status)
    assert result.returncode in (0, 1, 3), result.stderr
    document = json.loads(result.stdout, parse_constant=_refuse_constant)
    _validator().validate(document)
    assert document["passed"] == (result.returncode == 0)
    assert {"FAIL": 1, "RERUN": 3}.get(document["outcome"], 0) == result.returncode
    return document


def sides(baseline, candidate):
    return save("a.h5", baseline), save("b.h5", candidate)


def compare(baseline, candidate, *options, status=None):
    """The one comparison of two lists of launches."""
    [comparison] = answer(*sides(baseline, candidate), *options, status=status)["comparisons"]
    return comparison


def refusal(*arguments):
    result = run("ddlb-compare", *arguments, status=2)
    assert result.stdout == ""
    return result.stderr


def counts(comparison):
    return {verdict: count for verdict, count in comparison["counts"].items() if count}


def verdicts(comparison):
    return [case["verdict"] for case in comparison["cases"]]


def findings(comparison, kind):
    return " ".join(each["text"] for each in comparison["findings"] if each["kind"] == kind)

"""docs/decision-rule.md in h5py, NumPy and SciPy, from the raw times of two stores.

It checks ddlb-compare, and is the baseline of its benchmark. It takes stores whose measurements
are all ok, with the same cases, rounds and hosts in every launch, and which are no suite.

    python3 scipy_rule.py a.h5 b.h5
"""

import itertools
import sys
from collections import defaultdict

import h5py
import numpy as np
from scipy import stats

SLOW = np.log(1.25)
PROOF_FLOORS = {1: 0.45, 2: 0.2, 3: 0.1}


def read(path):
    """Maps each key to log times by [launch, round, (median, tenth percentile)]."""
    with h5py.File(path) as store:
        cases, rows, samples = (store[name][:] for name in ("cases", "measurements", "samples"))
    cases = cases.tolist()
    times = defaultdict(lambda: defaultdict(list))
    for case, iterations, ranks, start in rows[
        ["case", "iterations", "sample_ranks", "sample_offset"]
    ].tolist():
        slowest = samples[start : start + iterations * max(ranks, 1)].reshape(iterations, -1).max(1)
        times[cases[case][1:]][cases[case][0]].append(np.quantile(slowest, [0.5, 0.1]))
    return {key: np.log(list(launches.values())) for key, launches in times.items()}


class Side:
    """One side's launches, without those that are slow as a whole."""

    def __init__(self, times):
        """`times` is by [case, launch, round, statistic]."""
        launches = np.median(times[..., 0], 2)
        scores = np.median(launches - np.median(launches, 1, keepdims=True), 0)
        ordered, count = np.sort(scores), len(scores)
        judged = count > 2 or len(times) >= 3
        self.split = judged and ordered[count // 2] - ordered[0] > SLOW
        slow = judged & (scores - ordered[0 if count == 2 else count // 2] > SLOW)
        self.left_out, self.launches = launches[:, slow], launches[:, ~slow]
        times, launches = times[:, ~slow], self.launches
        self.count, self.mean = launches.shape[1], launches.mean(1)
        self.least, self.most = launches.min(1), launches.max(1)
        self.squares = launches.var(1) * self.count
        self.fast_iterations = np.median(times[..., 1], 2).mean(1)
        spread = launches if self.count > 1 else times[:, 0, :, 0]
        self.low, self.high = spread.min(1), spread.max(1)


def nearby(index, family, total, wanted):
    pool = family if len(family) >= 5 else range(total)
    count = min(wanted, len(pool))
    start = np.clip(index - count // 2, pool[0], pool[-1] + 1 - count)
    return slice(start, start + count)


def errors(old, new, families):
    """Each case's standard error, and its degrees of freedom."""
    estimate, nu = new.mean - old.mean, old.count + new.count - 2
    total = len(estimate)
    if nu == 0 and total < 10:
        return np.full(total, 0.07), 8
    windows = [nearby(i, each, total, 15 if nu else 9) for each in families for i in each]
    if nu == 0:
        steps = [np.median(abs(np.diff(estimate[window]))) for window in windows]
        return np.maximum(1.05 * np.array(steps), 0.014), 8
    variance = (old.squares + new.squares) / nu
    prior = np.array([np.median(variance[window]) for window in windows]) / (1 - 2 / (9 * nu)) ** 3
    weight = np.minimum(4, nu * np.array([window.stop - window.start - 1 for window in windows]))
    pooled = nu * np.maximum(variance, 0.005**2) + weight * np.maximum(prior, 0.005**2)
    return np.sqrt(pooled / (nu + weight) * (1 / old.count + 1 / new.count)), nu + weight


def in_stretch(passes, families):
    found = np.zeros(len(passes), bool)
    for family in families:
        width = min(3, len(family))
        for start in family[: len(family) - width + 1]:
            found[start : start + width] |= passes[start : start + width].all()
    return found


def discoveries(p):
    ordered = np.sort(p)
    return p <= ordered[ordered <= 0.05 * np.arange(1, len(p) + 1) / len(p)].max(initial=-1)


def proven(fast, slow, error, freedom, margin, families):
    estimate, gap = slow.mean - fast.mean, slow.low - fast.high
    fewer = min(fast.count, slow.count)
    if fewer == 1:
        floor = np.array([PROOF_FLOORS[min(3, len(each))] for each in families for _ in each])
        floor = floor / (2 if fast.count + slow.count > 2 else 1)
        bar = np.hypot(floor, (2.5 + max(np.log10(len(gap) / 100), 0)) * error)
        shift = np.minimum(estimate, slow.fast_iterations - fast.fast_iterations)
        vast = (gap > margin) & (estimate > np.log(9.99))
        return in_stretch((gap > 0) & (shift - margin > bar), families) | vast
    apart = np.where(error < 0.025, gap > margin, in_stretch(gap > margin, families))
    return discoveries(stats.t.sf((estimate - margin) / error, freedom)) & (apart | (fewer > 2))


def serious(old, new, error, margin, families):
    estimate = new.mean - old.mean
    excess = np.minimum(estimate, 2 * (new.least - old.most)) - margin
    rounds_apart = (old.low < old.high) & (new.low < new.high) & (new.low > old.high)
    own_error = np.minimum(error, old.high - old.low + new.high - new.low)
    bar = np.where(rounds_apart, np.hypot(0.1, 2.5 * own_error), np.hypot(0.13, 5 * error))
    together = in_stretch(excess > np.minimum(0.19, np.hypot(0.05, 2.5 * error)), families)
    return (excess > np.minimum(bar, 0.66)) | (estimate - margin > 1.07) | together


def slower_at_worst(old, new, margin):
    worst = (new.most if new.split else new.mean) - (old.least if old.split else old.mean)
    slower = (worst - margin > 0.1) & (old.split or new.split)
    return slower & (slower.mean() > 0.5)


def strays_often(old, new, margin, families):
    bar = np.log(2) + np.maximum(old.most, new.least)
    partial = in_stretch(new.most > bar, families) & [
        len(each) > 2 for each in families for _ in each
    ]
    strays = (new.left_out - old.mean[:, None] > margin + 0.1).sum(1)
    strays += partial * (new.launches > bar[:, None]).sum(1)
    return 8 * strays > new.count + new.left_out.shape[1]


def overall(baseline_path, candidate_path):
    """The sweep's ratio and bounds, from each launch's mean over the cases."""
    stores = read(baseline_path), read(candidate_path)
    old, new = (
        Side(np.array([each[key] for key in stores[0]])).launches.mean(0) for each in stores
    )
    freedom, estimate = len(old) + len(new) - 2, new.mean() - old.mean()
    variance = max((old.var() * len(old) + new.var() * len(new)) / freedom, 0.005**2)
    reach = stats.t.isf(0.05, freedom) * np.sqrt(variance * (1 / len(old) + 1 / len(new)))
    return np.exp([estimate, estimate - reach, estimate + reach])


def family_of(key):
    return key[:6] + key[10:]


def size_of(key):
    return key[6] * key[7] * key[8] if key[6] > 0 else key[9]


def compare(baseline_path, candidate_path, threshold=0.03):
    """Maps each key to its verdict, whether to rerun it, its ratio, bounds and p-value."""
    baseline, candidate = read(baseline_path), read(candidate_path)
    keys = sorted(baseline, key=lambda key: (family_of(key), size_of(key)))
    groups = itertools.groupby(range(len(keys)), lambda index: family_of(keys[index]))
    families, margin = [list(group) for _, group in groups], np.log1p(threshold)
    old, new = (Side(np.array([side[key] for key in keys])) for side in (baseline, candidate))

    estimate = new.mean - old.mean
    error, freedom = errors(old, new, families)
    reach = stats.t.isf(0.05, freedom) * error
    p_slower = stats.t.sf((estimate - margin) / error, freedom)
    regressed = proven(old, new, error, freedom, margin, families)
    is_serious = serious(old, new, error, margin, families)
    strays = strays_often(old, new, margin, families)
    rerun = ~regressed & (is_serious | slower_at_worst(old, new, margin) | strays)
    can_clear = ~strays & (not old.split) & (not new.split)
    tests = {
        "regressed": regressed,
        "improved": ~rerun & proven(new, old, error, freedom, margin, families),
        "suspect": is_serious | (p_slower < 0.1),
        "not_slower": (estimate + reach < margin) & can_clear,
    }
    verdicts = np.select(list(tests.values()), list(tests), "inconclusive")
    columns = verdicts, rerun, *np.exp([estimate, estimate - reach, estimate + reach]), p_slower
    return dict(zip(keys, zip(*columns, strict=True), strict=True))


if __name__ == "__main__":
    for key, (verdict, _, ratio, low, high, _) in compare(*sys.argv[1:3]).items():
        print(verdict, *key, f"{ratio:.4f} {low:.4f} {high:.4f}")

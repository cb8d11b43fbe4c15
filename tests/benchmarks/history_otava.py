"""--history beside Apache Otava, on the same shuffled nights of a real GPU suite.

Needs DDLB_TEST_DATA, and `pip install apache-otava h5py pytest`. Otava has its default settings,
and raises an alarm if some case's newest change is more than 3% slower.
"""

import contextlib
import tempfile

import numpy as np
from common import print_table, real_launches
from history_claims import QUIET, follow
from otava.series import Metric, Series

TRIALS = 15


def otava_alarms(logs):
    data = {str(case): list(times) for case, times in enumerate(np.exp(logs).T)}
    series = Series("", None, list(range(len(logs))), dict.fromkeys(data, Metric(-1)), data, {})
    newest = [points[-1].stats for points in series.analyze().change_points.values() if points]
    return any(stats.mean_2 > 1.03 * stats.mean_1 for stats in newest)


def rows(random, logs):
    for size in (0, 0.1):
        alarms = []
        for first, last in list(QUIET.values())[1:] * TRIALS:
            order = random.permutation(logs[first : last + 1])
            order[-5:, random.permutation(order.shape[1])[:5]] += np.log1p(size)
            alarms.append((follow(order[:, None, :])[0] == 1, otava_alarms(order)))
        rates = [f"{rate:.0%}" for rate in np.mean(alarms, axis=0)]
        yield [f"A tenth +{size:.0%} for five nights", *rates, len(alarms)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table = list(rows(np.random.default_rng(1), real_launches("gpu-suite")))
        print_table(["Truth", "ddlb", "Otava", "Of"], table)

"""Bus bandwidth by size for each value of a label or setting, as a pandas table.

python3 notebook.py results.h5 NCCL_ALGO
"""

import io
import subprocess
import sys

import pandas as pd


def load(path: str, key: str) -> pd.DataFrame:
    """One row for each round that succeeded, with the key as a column of text."""
    command = ["ddlb-store", "export", "--column", key, path]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    rounds = pd.read_csv(io.BytesIO(text), converters={key: str})
    return rounds[rounds["status"] == "ok"]


def bandwidths(rounds: pd.DataFrame, key: str) -> pd.DataFrame:
    """The launch is the sample, so each one's rounds are reduced first."""
    case = ["primitive", "impl", "dtype", "ranks", "bytes"]
    launches = rounds.groupby([*case, key, "run_id"], dropna=False)["busbw_gbs"].median()
    return launches.groupby([*case, key], dropna=False).median().unstack(key)


if __name__ == "__main__":
    store, column = sys.argv[1:]
    print(bandwidths(load(store, column), column).round(2).to_string())

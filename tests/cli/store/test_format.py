"""Holds the HDF5 format to schemas/hdf5.md, with h5py as the independent reader."""

import csv
import re
import shutil
import sys

import h5py
import numpy as np
import pytest
from harness import SOURCE, exported, run

RELEASED = SOURCE / "tests/fixtures/format-1"
KINDS = {"text": "S", "int": "i", "real": "f"}


def documented_tables():
    sections = re.split(r"^## ", (SOURCE / "schemas/hdf5.md").read_text(), flags=re.MULTILINE)
    columns = {
        section.split()[0]: re.findall(r"^\| `(\w+)` \| (text|int|real) \|", section, re.MULTILINE)
        for section in sections[1:]
    }
    return {table: found for table, found in columns.items() if found}


@pytest.fixture
def store():
    """The released fixture, written again by this build."""
    run("ddlb-store", "merge", "-o", "a.h5", RELEASED / "store.h5")
    return "a.h5"


def refusal(path, status=2):
    result = run("ddlb-store", "show", path, status=status)
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_layout_is_as_documented(store):
    tables = documented_tables()
    with h5py.File(store) as file:
        assert file.attrs["ddlb_format_version"] == 2
        assert set(file) == {*tables, "samples"}
        assert file["samples"].dtype == np.dtype("<i8")
        for name, columns in tables.items():
            dtype = file[name].dtype
            assert [(column, dtype[column].kind) for column in dtype.names] == [
                (column, KINDS[kind]) for column, kind in columns
            ]
        assert all(dataset.fletcher32 for dataset in file.values())


@pytest.mark.parametrize("name", ["store", "killed"])
@pytest.mark.parametrize("version", [1, 2])
def test_released_files_open_whole(name, version):
    folder = RELEASED.with_name(f"format-{version}")
    run("ddlb-store", "verify", folder / f"{name}.h5")
    with open(folder / f"{name}.raw.csv", encoding="utf-8", newline="") as file:
        expected = list(csv.DictReader(file))
    read = exported(folder / f"{name}.h5", "--raw")
    assert [{column: row[column] for column in expected[0]} for row in read] == expected


def test_rewriting_a_released_file_keeps_every_cell(store):
    with h5py.File(RELEASED / "store.h5") as old, h5py.File(store) as new:
        for name in documented_tables():
            assert len(old[name]) > 0
            for column in old[name].dtype.names:
                assert old[name][column].tolist() == new[name][column].tolist()
        assert old["samples"][:].tolist() == new["samples"][:].tolist()


def test_the_h5py_sample_prints_the_exported_times(store):
    lines = run(sys.executable, SOURCE / "samples/read_timings.py", store).stdout.splitlines()
    medians = [np.median([float(time) for time in line.split(": ")[1].split()]) for line in lines]
    rows = [row for row in exported(store) if row["status"] == "ok" and row["median_us"]]
    assert len(rows) > 0
    assert medians == pytest.approx([float(row["median_us"]) for row in rows], abs=1e-3)


def test_a_newer_version_is_refused(store):
    with h5py.File(store, "r+") as file:
        file.attrs["ddlb_format_version"] = 3
    assert "format version 3" in refusal(store)


def test_missing_foreign_and_truncated_files_get_one_sentence(store):
    assert "No such file" in refusal("absent.h5")
    with h5py.File("foreign.h5", "w") as file:
        file["weights"] = [1.0]
    assert "not one of ddlb's" in refusal("foreign.h5")
    with open(store, "r+b") as file:
        file.truncate(2000)
    assert "cut short" in refusal(store)


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_a_store_that_points_at_other_files_is_refused(store, kind):
    shutil.copy(store, "other.h5")
    with h5py.File(store, "r+") as file:
        samples = file["samples"][:]
        del file["samples"]
        if kind == "link":
            file["samples"] = h5py.ExternalLink("other.h5", "samples")
        elif kind == "storage":
            file.create_dataset("samples", data=samples, external="samples.bin")
        else:
            layout = h5py.VirtualLayout(samples.shape, samples.dtype)
            layout[:] = h5py.VirtualSource("other.h5", "samples", samples.shape)
            file.create_virtual_dataset("samples", layout)
    assert "points at other data" in refusal(store)


@pytest.mark.parametrize(
    ("table", "column", "value", "problem"),
    [
        ("measurements", "case", 10**6, "names no case"),
        ("measurements", "sample_offset", 2**62, "samples that are not there"),
        ("measurements", "iterations", 2**62, "samples that are not there"),
        ("measurements", "median_us", np.nan, "out of range"),
        ("cases", "run", 99, "names no run"),
        ("cases", "m", -7, "out of range"),
        ("facts", "case", 10**6, "a case that its run lacks"),
        ("runs", "id", b"same", "repeats a run"),
    ],
)
def test_inconsistent_rows_are_named(store, table, column, value, problem):
    with h5py.File(store, "r+") as file:
        rows = file[table][:]
        rows[column] = value
        file[table][:] = rows
    assert problem in refusal(store)

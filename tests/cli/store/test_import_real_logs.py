"""Public logs against the values listed beside them, and against the bandwidths they print."""

import csv
import re
from collections import Counter

import pytest
from harness import exported, real_data, run

# What these files do not say, from their descriptions. Any rank count serves for OSU.
FLAGS = {
    "old_allgather.log": ["--primitive", "all_gather"],
    "old_alltoall_blank_redop.log": ["--primitive", "all_to_all"],
    "old_fork_half_rows_two_runs.log": ["--primitive", "all_gather"],
    "wrong_novalidation_old_rank_lines.log": ["--primitive", "all_reduce"],
    "v5.6.2_allgather.out": ["--ranks", "12"],
    "v5.8_allreduce_among_pt2pt.out": ["--ranks", "32"],
    "v7.4_allgather_full.out": ["--ranks", "12"],
    "v7.5_cuda_alltoall_validation.out": ["--ranks", "8"],
}
CRASHED = ("crash", "cut_after_header", "no_rows")
FIGURES = r"\s+(\d[\d.e+]*)\s+(\d+\.\d+)\s+(\d+\.\d+)\s+(?:N/A|[\de+-]+)"


def listed_logs():
    with open(real_data("public/SOURCES.tsv"), encoding="utf-8") as file:
        entries = [row for row in csv.DictReader(file, delimiter="\t") if row["data_rows"] != "-"]
    assert len(entries) >= 26
    for entry in entries:
        yield real_data("public") / entry["file"].replace("*", "nccl_N1_G8_cnode3-002"), entry


def printed_size(row):
    per_rank = row["impl"].startswith("osu") and row["primitive"] in ("all_gather", "all_to_all")
    return int(row["bytes"]) // (int(row["ranks"]) if per_rank else 1)


def printed_time(row):
    time = float(row["mean_us"])
    return float(f"{time:.1e}") if time >= 1e7 else time


def test_every_log_gives_its_listed_rows_and_values():
    for path, entry in listed_logs():
        everything = exported(path, *FLAGS.get(path.name, []))
        failed = [row for row in everything if row["status"] != "ok"]
        assert [row["status"] for row in failed] == ["failed"] * any(
            c in path.name for c in CRASHED
        )

        rows = [
            row
            for row in everything
            if row["status"] == "ok" and not re.search("placement=in|;latency|;bw", row["impl"])
        ]
        assert len(rows) == int(entry["data_rows"]), path
        tables = Counter((row["run_id"], row["primitive"]) for row in rows)
        listed = [int(count) for count in entry["rows_per_table"].split("+") if count != "0"]
        assert sorted(tables.values()) == sorted(listed), path
        times = {(printed_size(row), printed_time(row)) for row in rows}
        for end in ("first", "last") if rows else ():
            assert (int(entry[f"{end}_bytes"]), float(entry[f"{end}_us"])) in times, path


def test_flags_are_demanded_where_they_are_needed():
    for path, _ in listed_logs():
        if path.name in FLAGS and FLAGS[path.name][0] == "--ranks" and "cuda" not in path.name:
            assert FLAGS[path.name][0] in run("ddlb-store", "show", path, status=2).stderr


def half_step(text):
    mantissa, _, exponent = text.partition("e")
    return 0.5 * 10 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))


def agrees(ours, printed, time):
    slack = half_step(printed) + float(ours) * half_step(time) / (float(time) - half_step(time))
    return abs(float(ours) - float(printed)) <= slack * 1.001


def test_bandwidths_agree_with_those_printed():
    paths = [*real_data("public").glob("nccl-tests/*"), *real_data("public").glob("fleet/*")]
    checked = 0
    for path in paths:
        ours = {}
        for row in exported(path, *FLAGS.get(path.name, [])):
            if row["status"] == "ok":
                ours.setdefault((row["bytes"], printed_time(row)), []).append(row)
        pattern = rf"(\d+)\s+\d+\s+(?:float|double)[ a-z]*?(?:\s+-?\d)?((?:{FIGURES})+) *$"
        for size, halves, *_ in re.findall(pattern, path.read_text(errors="replace"), re.M):
            for time, algbw, busbw in re.findall(FIGURES, halves):
                assert any(
                    agrees(row["algbw_gbs"], algbw, time) and agrees(row["busbw_gbs"], busbw, time)
                    for row in ours[size, float(time)]
                ), (path, size, time)
                checked += 1
    assert checked > 2000


def test_osu_bandwidths_agree_with_those_printed():
    path = real_data("public/osu/v5.8_allreduce_among_pt2pt.out")
    tables = re.findall(r"Bandwidth \(MB/s\)\n((?:\d.*\n)+)", path.read_text())
    printed = sorted(float(line.split()[1]) for table in tables for line in table.splitlines())
    rows = exported(path, "--ranks", 32, "--where", "impl=osu;bw")
    assert len(printed) > 100
    assert sorted(float(row["algbw_gbs"]) * 1000 for row in rows) == pytest.approx(printed)


def test_ddlb_output_survives_a_round_trip():
    path = real_data("ddlb-output/tp_columnwise_small.csv")
    with open(path, encoding="utf-8") as file:
        original = list(csv.DictReader(file))
    written = exported(path, "--format", "ddlb-csv")
    assert list(written[0]) == list(original[0])

    def identity(row):
        return row["implementation"], row["m"], row["n"]

    for ours, theirs in zip(
        sorted(written, key=identity), sorted(original, key=identity), strict=True
    ):
        for name, value in theirs.items():
            if name.endswith(("_time", "(ms)")):
                assert float(ours[name]) == pytest.approx(float(value), rel=1e-12)
            elif not name.startswith("Throughput"):
                assert ours[name] == value

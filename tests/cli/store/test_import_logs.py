"""nccl-tests, rccl-tests and OSU output, clean and as it turns up."""

import csv
import json
import re
import textwrap
from functools import partial
from pathlib import Path

import pytest
from harness import exported, run
from logs import PROGRAMS, SIZES, NcclTest, osu_table, time_of, write

PRIMITIVES = {"alltoall": "all_to_all", "sendrecv": "send_recv"}
CRASH = "node2: Test NCCL failure common.cu:401 'remote process exited'"


def rows_of(content, *options):
    return exported(write("input", content), *options)


def times_of(rows):
    """Sorted (placement, bytes, time) of the rows that are ok."""
    return sorted(
        (row["impl"].split(";")[1].split("=")[1], int(row["bytes"]), float(row["mean_us"]))
        for row in rows
        if row["status"] == "ok"
    )


def expected_times(sizes=SIZES):
    return sorted((place, size, time_of(size, place)) for place in ("in", "out") for size in sizes)


def values(rows, column):
    return {row[column] for row in rows}


def faults(rows):
    return [(row["status"], row["impl"], row["bytes"]) for row in rows if row["status"] != "ok"]


def export(content, *options, status=0):
    return run("ddlb-store", "export", *options, write("input", content), status=status)


def runs_of(content, *options):
    return json.loads(export(content, "--format", "json", *options).stdout)["runs"]


def facts_of(content, name):
    return [fact for fact in runs_of(content)[0]["facts"] if fact["name"] == name]


@pytest.mark.parametrize("layout", "ABCD")
@pytest.mark.parametrize("program", PROGRAMS)
def test_every_layout_of_every_collective(program, layout):
    test = NcclTest(program, layout, named=layout == "D")
    primitive = PRIMITIVES.get(program, program)
    assert export(test.lines(), "--primitive", primitive).stderr == ""
    rows = exported("input", "--primitive", primitive)
    assert times_of(rows) == expected_times()
    keys = {(r["primitive"], r["dtype"], r["device"], r["ranks"], r["nodes"]) for r in rows}
    assert keys == {(primitive, "float32", "cuda", "4", "2")}
    assert values(rows, "method") == {"cuda_event;no_barrier"}
    assert values(rows, "statistic") == {"mean"}
    assert values(rows, "median_us") == {""}
    for row in rows:
        printed = test.bandwidths(int(row["bytes"]), row["impl"].split("=")[1])
        assert (float(row["algbw_gbs"]), float(row["busbw_gbs"])) == pytest.approx(printed)
        assert row["max_us"] == (f"{float(row['mean_us']) + 9:g}" if layout == "D" else "")


def each(change):
    return lambda lines: [change(line) for line in lines]


def as_markdown(lines):
    return [line if "Rank" in line else f"| {' | '.join(line.split())} |" for line in lines]


def wrapped(lines):
    broken = (
        (line[: line.rindex(" ", 0, 68)], line[line.rindex(" ", 0, 68) :])
        if "float" in line
        else (line,)
        for line in lines
    )
    return [f"> {piece}" for pieces in broken for piece in pieces]


MESSES = {
    "slurm": each(lambda line: f" 0: {line}"),
    "mpirun": each(lambda line: f"[1,0]<stdout>:{line.strip()}"),
    "ci": each(lambda line: f"bench\tRun 2\t2026-08-01T10:20:30.1234567Z {line}"),
    "numbered": lambda lines: [f"{number} {line}" for number, line in enumerate(lines, 1)],
    "docker build": each(lambda line: f"#12 3.456 {line}"),
    "syslog": each(lambda line: f"Aug  1 10:20:30 node1 job[77]: {line}"),
    "mail": each(lambda line: f"> > {line}"),
    "wrapped mail": wrapped,
    "colour": each(lambda line: f"\x1b[1;32m{line[:30]}\x1b[0m{line[30:]}\x1b[K"),
    "unicode spaces": each(lambda line: line.replace("  ", "\u00a0\u2009")),
    "tabs": each(lambda line: "\t".join(line.split())),
    "carriage returns": each(lambda line: line + "\r"),
    "no hash marks": each(lambda line: line.replace("#", "")),
    "markdown": as_markdown,
    "double spaced": lambda lines: [part for line in lines for part in (line, "")],
    "after much else": lambda lines: ["building 12 of 4000 targets"] * 9000 + lines,
    "no header": lambda lines: [
        line for line in lines if "algbw" not in line and "(B)" not in line
    ],
}


@pytest.mark.parametrize("layout", "ABCD")
@pytest.mark.parametrize("mess", MESSES)
def test_a_messy_log_gives_the_clean_result(mess, layout):
    rows = rows_of(MESSES[mess](NcclTest("reduce", layout, root=2).lines()))
    assert times_of(rows) == expected_times()
    assert faults(rows) == []
    assert values(rows, "impl") == {f"nccl-tests;placement={p};root=2" for p in ("in", "out")}
    assert {(row["primitive"], row["ranks"], row["nodes"]) for row in rows} == {
        ("reduce", "4", "2")
    }


def wrap_table(test, pieces_of):
    table = [piece for line in test.header() + test.rows() for piece in pieces_of(line)]
    return test.opening() + table + test.footer()


@pytest.mark.parametrize("layout", "ABCD")
def test_a_table_wrapped_between_words_gives_the_clean_result(layout):
    test = NcclTest("reduce", layout, root=2)
    for width in range(64, len(test.rows()[0])):
        lines = wrap_table(test, partial(textwrap.wrap, width=width, break_on_hyphens=False))
        assert times_of(rows_of(lines)) == expected_times(), width


@pytest.mark.parametrize("layout", "BCD")
@pytest.mark.parametrize("prefix", ["", "12.5 "])
def test_a_table_wrapped_anywhere_is_never_misread(layout, prefix):
    test = NcclTest("reduce", layout, root=2, checks={(SIZES[1], "out"): "N/A"})
    for width in range(64, len(test.rows()[0])):
        lines = wrap_table(test, re.compile(f".{{1,{width}}}").findall)
        result = export([prefix + line for line in lines], status=None)
        found = times_of(csv.DictReader(result.stdout.splitlines()))
        assert set(found) <= set(expected_times()), width
        assert found == expected_times() or "wrapped" in result.stderr, width


@pytest.mark.parametrize("layout", "BCD")
@pytest.mark.parametrize("program", ["all_reduce", "all_gather", "broadcast"])
@pytest.mark.parametrize("host", ["node1", "10-0-0-7"])
def test_debug_lines_inside_rows(program, layout, host):
    test = NcclTest(program, layout)
    noise = (
        f"{host}:41:41 [0] NCCL INFO Launch mode Parallel\n"
        f"{host}:41:41 [0] NCCL INFO Channel 00/02 : 0 1 2 3\n"
    )
    body = [noise.join(test.pieces(size)) for size in SIZES]
    rows = rows_of(test.opening() + test.header() + body + test.footer())
    assert times_of(rows) == expected_times()
    assert values(rows, "impl") == {"nccl-tests;placement=in", "nccl-tests;placement=out"}


def test_a_launcher_tag_inside_rows():
    test = NcclTest()
    body = ["[1,0]<stdout>:".join(test.pieces(size)) for size in SIZES]
    assert times_of(rows_of(test.opening() + test.header() + body)) == expected_times()


@pytest.mark.parametrize("program", ["all_reduce", "reduce_scatter"])
def test_bare_rows_that_allow_one_answer(program):
    rows = NcclTest(program, gpus=4).rows()
    assert "--ranks" in export([rows[0], "...", rows[-1]]).stderr
    read = exported("input")
    assert {(row["primitive"], row["ranks"], row["nodes"]) for row in read} == {(program, "8", "")}
    assert times_of(read) == expected_times([SIZES[0], SIZES[-1]])


def test_what_cannot_be_known_names_its_flag():
    unnamed = NcclTest("all_gather", named=False).lines()
    assert (
        "all_gather or all_to_all; say which with --primitive" in export(unnamed, status=2).stderr
    )
    assert "--primitive" in export(unnamed, "--primitive", "all_reduce", status=2).stderr
    assert (
        "did you mean 'all_gather'" in export(unnamed, "--primitive", "al_gather", status=2).stderr
    )

    bare = NcclTest("broadcast").rows()
    assert "--ranks" in export(bare, status=2).stderr
    assert values(rows_of(bare, "--ranks", 6), "ranks") == {"6"}


def test_flags_do_not_overrule_the_log():
    rows = rows_of(NcclTest().lines(), "--primitive", "broadcast", "--ranks", 64)
    assert {(row["primitive"], row["ranks"]) for row in rows} == {("all_reduce", "4")}
    both = NcclTest(named=False).lines() + NcclTest("alltoall", named=False).lines()
    assert values(rows_of(both, "--primitive", "alltoall"), "primitive") == {
        "all_reduce",
        "all_to_all",
    }


def test_flags_that_the_log_overrules_are_pointed_out_once():
    lines = [line for delay in range(3) for line in NcclTest(delay=delay).lines()]
    warnings = export(lines, "--primitive", "all_gather", "--ranks", 8).stderr
    assert warnings.count("names all_reduce, which overrules --primitive all_gather") == 1
    assert warnings.count("lists 4 ranks, which overrules --ranks 8") == 1
    assert export(lines, "--primitive", "allreduce", "--ranks", 4).stderr == ""
    osu = osu_table("MPI Allreduce Latency") * 2
    assert export(osu, "--primitive", "reduce", "--ranks", 4).stderr.count("overrules") == 1


def test_a_command_above_the_table_names_it_aloud():
    lines = ["+ srun ./build/alltoall_perf -b 1M", *NcclTest("alltoall", named=False).lines()]
    assert "going by the command above" in export(lines).stderr
    assert values(exported("input"), "primitive") == {"all_to_all"}
    export(["./all_gather_perf", lines[0].removeprefix("+ "), *lines[1:]], status=2)


@pytest.mark.parametrize("program", ["all_reduce", "all_gather"])
def test_a_shortened_list_of_ranks_is_not_taken_for_the_count(program):
    test = NcclTest(program, gpus=4)
    rest = test.header() + test.rows() + test.footer()
    rows = rows_of([*test.opening()[:7], "# ...", *rest])
    assert {(row["ranks"], row["nodes"]) for row in rows} == {("8", "")}
    rows = rows_of([*test.opening()[:7], "# ...", test.opening()[-1], *rest])
    assert {(row["ranks"], row["nodes"]) for row in rows} == {("8", "")}


@pytest.mark.parametrize(
    ("layout", "check"), [("C", "12"), ("C", "1.04858e+06"), ("B", "3e+00"), ("B", "nan")]
)
def test_wrong_results_are_invalid(layout, check):
    rows = rows_of(NcclTest(layout=layout, checks={(SIZES[1], "in"): check}).lines())
    assert faults(rows) == [("invalid", "nccl-tests;placement=in", str(SIZES[1]))]


def test_wrong_results_in_elided_rows_are_not_lost():
    test = NcclTest(checks={(SIZES[1], "in"): "12"})
    rows = rows_of([line for line in test.lines() if f" {SIZES[1]}  " not in line[:14]])
    assert faults(rows) == [("invalid", "nccl-tests;placement=out", "")]


@pytest.mark.parametrize(
    ("pieces", "placement", "size"), [(0, "out", ""), (1, "out", SIZES[2]), (2, "in", SIZES[2])]
)
@pytest.mark.parametrize("message", [CRASH, ""])
def test_a_crash_is_failed_and_whole_rows_stay(pieces, placement, size, message):
    test = NcclTest()
    cut = [*test.rows()[:2], "".join(test.pieces(SIZES[2])[:pieces]) + message]
    rows = rows_of(test.opening() + test.header() + cut + NcclTest("broadcast").lines())
    assert faults(rows) == [("failed", f"nccl-tests;placement={placement}", str(size))]
    assert len(times_of(rows)) == 4 + (pieces == 2) + 8
    assert any((message or "stops before") in row["reason"] for row in rows)


def test_a_test_that_dies_silently_and_is_tried_again():
    test = NcclTest()
    rows = rows_of(test.opening() + test.header() + test.lines())
    assert [status for status, _, _ in faults(rows)] == ["failed"]
    assert times_of(rows) == expected_times()


STARTUP_CRASH = [
    "node2: Test CUDA failure util.cu:557 'system not yet initialized'",
    " .. node2 pid 123: Test failure common.cu:1236",
]


@pytest.mark.parametrize("before", [[], NcclTest().lines(), osu_table("MPI Allreduce Latency")])
@pytest.mark.parametrize("crash", [STARTUP_CRASH, STARTUP_CRASH[1:], NcclTest().opening()[:1]])
def test_a_crash_outside_a_table_is_failed(before, crash):
    def failed(lines, *options):
        rows = rows_of(lines, "--ranks", 4, *options)
        return [row["primitive"] for row in rows if row["status"] == "failed"]

    assert "say which with --primitive" in export(before + crash, "--ranks", 4, status=2).stderr
    assert failed(before + crash, "--primitive", "broadcast") == ["broadcast"]
    assert failed([*before, "+ mpirun all_gather_perf", *crash]) == ["all_gather"]


@pytest.mark.parametrize("tonight", [STARTUP_CRASH, NcclTest().opening()[:2]])
def test_a_night_that_died_at_start_up_fails_the_gate(tonight):
    Path("nights").mkdir()
    write("nights/1.log", ["Start time: 2026-08-10 02:00:00", *NcclTest().lines()])
    write("nights/2.log", ["Start time: 2026-08-11 02:00:00", "srun all_reduce_perf", *tonight])
    result = run(
        "ddlb-compare", write("base", NcclTest().lines()), "nights", "--latest", 1, status=1
    )
    assert "FAIL: 1 of 9 cases failed" in result.stdout


@pytest.mark.parametrize("prefix", ["", " 3: ", "[1,3]<stdout>:"])
@pytest.mark.parametrize("message", STARTUP_CRASH)
def test_a_crash_before_the_ranks_names_its_host(prefix, message):
    lines = [*NcclTest().opening()[:5], prefix + message]
    assert [fact["text"] for fact in facts_of(lines, "host")] == ["node2"]


def test_an_excerpt_is_no_crash():
    test = NcclTest()
    start = test.opening() + test.header()
    assert faults(rows_of(start + test.rows())) == []
    assert faults(rows_of([*start, *test.rows()[:2], "[...]"])) == []
    assert faults(rows_of([*test.lines(), "srun: error: node1: task 0: Exited"])) == []


@pytest.mark.parametrize("time", ["nan", "-84.00", "1e+30", "inf"])
def test_an_impossible_time_names_its_line(time):
    lines = NcclTest().lines()
    number = next(i for i, line in enumerate(lines, 1) if " 84.00" in line)
    lines[number - 1] = lines[number - 1].replace("84.00", time)
    assert f"line {number}: the time '{time}'" in export(lines, status=2).stderr


def test_a_garbled_row_is_reported():
    test = NcclTest()
    body = [test.pieces(SIZES[0])[0] + " ???", *test.rows()[1:]]
    lines = test.opening() + test.header() + body + test.footer()
    assert f"line {lines.index(body[0]) + 1}: skipped a row" in export(lines).stderr
    assert times_of(exported("input")) == expected_times(SIZES[1:])


def test_runs_and_rounds():
    tests = [NcclTest(name, delay=i) for i in range(3) for name in ("all_reduce", "broadcast")]
    sweeps = [line for test in tests for line in test.lines()]
    assert [len(each["measurements"]) for each in runs_of(sweeps)] == [16, 16, 16]
    elsewhere = NcclTest("broadcast", hosts=("node3", "node4")).lines()
    assert len(runs_of(NcclTest().lines() + elsewhere)) == 2

    test = NcclTest(redop="max")
    rows = rows_of(test.opening() + test.header() + test.rows() * 2 + test.footer())
    assert values(rows, "round") == {"0", "1"}
    assert "nccl-tests;placement=in;redop=max" in values(rows, "impl")


@pytest.mark.parametrize("order", ["interleaved", "late start", "one after another"])
def test_independent_jobs_are_warned_about(order):
    first, second = (NcclTest(hosts=(host,), gpus=1).lines() for host in ("node1", "node2"))
    lines = {
        "interleaved": [line for pair in zip(first, second, strict=True) for line in pair],
        "late start": first[:-5] + second[:-5] + first[-5:] + second[-5:],
        "one after another": first + second,
    }[order]
    assert "independent jobs" in export(lines).stderr
    rows = exported("input")
    assert times_of(rows) == sorted(expected_times() * 2)
    assert values(rows, "ranks") == {"1"}
    assert faults(rows) == []


def test_facts_come_from_the_log():
    test = NcclTest()
    debug = [
        "node1:7:7 [0] NCCL INFO NCCL_ALGO set by environment to Ring.",
        "node1:7:7 [0] NCCL INFO Using network IB",
        "node1:7:7 [0] NCCL INFO Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/0/GDRDMA",
    ]
    lines = test.opening() + debug + test.header() + test.rows() + test.footer()
    facts = {(fact["kind"], fact["name"], fact["text"]) for fact in runs_of(lines)[0]["facts"]}
    assert facts >= {
        ("requested", "NCCL_ALGO", "Ring"),
        ("observed", "network", "IB"),
        ("observed", "gdr", "on"),
        ("observed", "nccl_version", "2.29.2"),
        ("observed", "benchmark_version", "nccl-tests 2.17.8"),
        ("observed", "gpu", "Example GPU 80GB"),
        ("observed", "source", "input"),
    }
    hosts = [(fact["host"], fact["rank"]) for fact in facts_of(lines, "host")]
    assert hosts == [("node1", 0), ("node1", 1), ("node2", 2), ("node2", 3)]


@pytest.mark.parametrize(
    ("line", "started"),
    [
        ("Sat Aug  1 22:20:30 UTC 2026", "2026-08-01T22:20:30Z"),
        ("Sat 01 Aug 2026 10:20:30 PM UTC", "2026-08-01T22:20:30Z"),
        ("Date: Sat, 1 Aug 2026 10:20:30 +0200", "2026-08-01T08:20:30Z"),
        ("0: Job started at 2026-08-01 10:20:30", "2026-08-01T10:20:30Z"),
        ("Start time: 1785579630", "2026-08-01T10:20:30Z"),
        ("libnccl was built on 2024-01-01 10:20:30", ""),
    ],
)
def test_dates(line, started):
    assert values(rows_of([line, *NcclTest().lines()]), "started") == {started}


def test_each_test_takes_its_own_timestamp():
    def stamped(day):
        return [
            f"{line}  2026-08-0{day} 10:20:30" if "float" in line else line
            for line in NcclTest().lines()
        ]

    rows = rows_of(stamped(1) + stamped(2))
    assert values(rows, "started") == {"2026-08-01T10:20:30Z", "2026-08-02T10:20:30Z"}
    assert times_of(rows) == sorted(expected_times() * 2)


@pytest.mark.parametrize(
    ("old", "new", "method"),
    [
        ("graph: 0", "graph: 8", "cuda_event;no_barrier;graph"),
        ("agg iters: 1", "agg iters: 4", "cuda_event;no_barrier;aggregated=4"),
        ("  time  ", "  cputime  ", "cpu_launch;no_barrier"),
        ("# Using devices", "# Blocking Enabled: wait and barrier", "cpu_clock"),
    ],
)
def test_other_timings_are_other_cases(old, new, method):
    rows = rows_of([line.replace(old, new) for line in NcclTest().lines()])
    assert values(rows, "method") == {method}


def test_a_split_job_counts_the_ranks_of_one_group():
    lines = NcclTest(gpus=1).lines()
    listed = [
        f"#  Rank {rank} Group {rank % 2} Pid 7 on node{rank // 2} device 0 [0x1b] GPU"
        for rank in range(4)
    ]
    rows = rows_of(lines[:5] + listed + lines[7:])
    assert {(row["ranks"], row["nodes"]) for row in rows} == {("2", "2")}
    assert "nccl-tests;placement=out;groups=2" in values(rows, "impl")


def test_rccl_tests_in_place_only():
    test = NcclTest(named=False)
    header = [
        "#      in-place",
        "#  size  count  type  redop  root  time  algbw  busbw #wrong  algo",
    ]
    body = ["".join(test.pieces(size)[::2]) + "  RING  LL  32" for size in SIZES]
    lines = [*test.opening(), "rccl-tests: Version develop:1234567", *header, *body, *test.footer()]
    assert times_of(rows_of(lines)) == [entry for entry in expected_times() if entry[0] == "in"]
    assert facts_of(lines, "benchmark_version")[0]["text"] == "rccl-tests develop:1234567"


def test_the_side_work_column():
    test = NcclTest()
    header = [line.replace("busbw", "busbw copybw") for line in test.header()]
    body = [line.replace("       0", " 812.50       0") for line in test.rows()]
    rows = rows_of(test.opening() + header + body + test.footer())
    assert times_of(rows) == expected_times()


def test_json_gives_the_cases_of_the_text():
    test = NcclTest("reduce", root=1, checks={(SIZES[0], "out"): "5"})
    differing = dict.fromkeys(["run", "run_id", "started", "rank_statistic"])
    from_text, from_json = (
        [row | differing for row in rows_of(content)] for content in (test.lines(), test.document())
    )
    assert from_json == from_text
    assert values(exported("input"), "started") == {"2026-08-01T10:20:30Z"}
    run("ddlb-store", "import", "-o", "a.h5", "input")
    assert "hunter2" not in run("ddlb-store", "export", "--format", "json", "a.h5").stdout


def test_json_keeps_each_iteration():
    document = NcclTest(gpus=1).document([[99.0, 2.25, 3.0], [98.0, 2.5, 2.75]])
    first = runs_of(document, "--raw")[0]["measurements"][0]
    assert first["times_ns"] == [[2250, 2500], [3000, 2750]]
    assert (first["statistic"], first["median_us"]) == ("raw", 2.75)

    document["config"]["ngpus"] = 4
    document["config"]["devices"][1]["rank"] = 4
    first = runs_of(document, "--raw")[0]["measurements"][0]
    assert (first["ranks"], first["nodes"], first["times_ns"]) == (8, 2, [2500, 3000])


def test_json_of_a_crash():
    document = NcclTest().document()
    del document["out_of_bounds"], document["results"][-1]["in_place"]
    assert faults(rows_of(document)) == [("failed", "nccl-tests;placement=in", str(SIZES[-1]))]
    Path("input").write_text(json.dumps(document)[:-200])
    assert "JSON is not whole" in run("ddlb-store", "show", "input", status=2).stderr
    document["results"][1]["in_place"]["time"] = "nan"
    assert "results[1]" in export(document, status=2).stderr


@pytest.mark.parametrize(
    ("title", "primitive", "impl", "device", "size"),
    [
        ("MPI Allreduce Latency", "all_reduce", "osu", "cpu", 4),
        ("MPI Allgather Latency", "all_gather", "osu", "cpu", 24),
        ("MPI-CUDA All-to-All Personalized Exchange Latency", "all_to_all", "osu", "cuda", 24),
        ("MPI Reduce_scatter_block Latency", "reduce_scatter", "osu;block", "cpu", 4),
        ("MPI Broadcast Latency", "broadcast", "osu", "cpu", 4),
        ("MPI Non-blocking All-to-All Latency", "all_to_all", "osu;nonblocking", "cpu", 24),
        ("NCCL-CUDA Allgather Latency", "all_gather", "osu;nccl", "cuda", 24),
    ],
)
def test_osu_collectives(title, primitive, impl, device, size):
    assert "--ranks" in export(osu_table(title), status=2).stderr
    rows = exported("input", "--ranks", 6)
    columns = ("primitive", "impl", "device", "ranks", "method", "bytes", "mean_us")
    assert [tuple(row[name] for name in columns) for row in rows] == [
        (primitive, impl, device, "6", "cpu_clock", str(size), "2.5"),
        (primitive, impl, device, "6", "cpu_clock", str(2 * size), "3.25"),
    ]


def test_osu_point_to_point():
    lines = (
        osu_table("MPI Latency", "Latency (us)", [(1000, 2.5)])
        + osu_table("MPI Bandwidth", "Bandwidth (MB/s)", [(1000, 500)])
        + osu_table("MPI Bi-Directional Bandwidth", "Bandwidth (MB/s)", [(1000, 800)])
        + osu_table(
            "MPI-CUDA Latency",
            "Latency (us)",
            [(1000, 7)],
            ["# Send Buffer on DEVICE (D) and Receive Buffer on HOST (H)"],
        )
    )
    rows = rows_of(lines, "--ranks", 16)
    assert {(row["primitive"], row["ranks"]) for row in rows} == {("send_recv", "2")}
    assert {(row["impl"], row["mean_us"], row["algbw_gbs"][:5]) for row in rows} == {
        ("osu;latency", "2.5", "0.4"),
        ("osu;bw", "2", "0.5"),
        ("osu;bibw", "1.25", "0.8"),
        ("osu;latency;buffers=D-H", "7", "0.142"),
    }


@pytest.mark.parametrize("mess", [name for name in MESSES if "header" not in name])
def test_a_messy_osu_log(mess):
    columns = "Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations  Validation"
    body = [(4, 2.5, "1.00", "9.00", 100, "Pass"), (8, 3.25, "1.00", "9.00", 10, "Fail")]
    table = osu_table("MPI Allreduce Latency", columns, body, ["# Datatype: MPI_FLOAT."])
    rows = rows_of(MESSES[mess]([*table, "16 2.5 GB of logs were removed"]), "--ranks", 2)
    names = ("bytes", "dtype", "mean_us", "min_us", "iterations", "status")
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("4", "float32", "2.5", "", "100", "ok"),
        ("8", "float32", "3.25", "", "10", "invalid"),
    ]


@pytest.mark.parametrize("row_prefix", ["", "a ", "a b c d e "])
def test_osu_rows_with_a_shorter_prefix_than_their_header(row_prefix):
    columns = "Avg Latency(us)  Min Latency(us)  Max Latency(us)  Iterations  P50 Tail Lat(us)"
    *head, row = osu_table(
        "MPI Allreduce Latency", columns, [(4, 2.5, "1.00", "9.00", 100, "2.40")]
    )
    [read] = rows_of([f"a b c d e {line}" for line in head] + [row_prefix + row], "--ranks", 2)
    assert (read["bytes"], read["mean_us"], read["iterations"]) == ("4", "2.5", "100")


def test_a_prefix_alone_is_no_osu_row():
    table = osu_table("MPI Allreduce Latency")
    lines = [f"#12 3.456 {line}" for line in [*table, "", "note: done"]]
    assert export(lines, "--ranks", 2).stderr == ""
    assert values(exported("input", "--ranks", 2), "bytes") == {"4", "8"}


def test_after_other_text_an_osu_size_must_rise():
    lines = [*osu_table("MPI Allreduce Latency"), "debug", "16 4.00", "node counts", "8 32.5"]
    assert "line 9: skipped what looks like a row" in export(lines, "--ranks", 2).stderr
    assert [row["mean_us"] for row in exported("input", "--ranks", 2)] == ["2.5", "3.25", "4"]


def test_osu_with_several_types_or_no_title():
    first = osu_table("MPI Allreduce Latency", remarks=["# Datatype: MPI_INT."])
    second = osu_table("", remarks=["# Datatype: MPI_FLOAT."])[2:]
    assert values(rows_of(first + second, "--ranks", 2), "dtype") == {"int32", "float32"}
    assert "--primitive" in export(first[3:], "--ranks", 2, status=2).stderr
    assert values(exported("input", "--ranks", 2, "--primitive", "allgather"), "bytes") == {
        "8",
        "16",
    }


def test_osu_crashes_and_other_tests():
    lines = (
        osu_table("MPI_Put Latency", "Latency (us)")
        + osu_table("MPI Allreduce Latency")
        + ["16      ", "srun: error: node1: task 0: Segmentation fault"]
        + NcclTest().lines()
    )
    warnings = export(lines, "--ranks", 2).stderr
    assert "skipped OSU's MPI_Put Latency test" in warnings
    assert "line 11: skipped a row" in warnings
    rows = exported("input", "--ranks", 2)
    assert faults(rows) == [("failed", "osu", "")]
    assert len(rows) == 3 + 8
    bad = osu_table("MPI Latency", "Latency (us)", [(4, -1)])
    assert "line 4: the time '-1.00' is negative" in export(bad, status=2).stderr

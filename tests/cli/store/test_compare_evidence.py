"""Evidence counts once, all of it counts, and what is unfit proves nothing."""

import random
import shutil
from pathlib import Path

import pytest
from harness import exported, run
from launches import (
    Machine,
    answer,
    compare,
    counts,
    findings,
    refusal,
    save,
    sides,
    sizes,
    verdicts,
)
from logs import NcclTest, write

KEYS = sizes(12)
FORMATS = ["table", "json", "csv", "markdown", "junit"]
CRASH = "mpirun noticed that process rank 1 with PID 0 on node n7 exited on signal 9 (Killed)."


def folder(name, *delays):
    Path(name).mkdir()
    for number, delay in enumerate(delays):
        write(f"{name}/{number}.log", NcclTest(delay=delay).lines())
    return name


def launches_in(*inputs):
    return len({row["run_id"] for row in exported(*inputs)})


def repeat(path, test, how):
    """Adds another copy of the launch in `path` beside it."""
    if how == "before it had ended":
        write(f"{path}.early", test.lines()[:-5])
    elif how == "after more output":
        write(f"{path}.late", [*test.lines(), "job done"])
    elif how == "twice in one file":
        write(path, test.lines() * 2)
    elif how == "as JSON":
        write(f"{path}.json", test.document())
    elif how == "imported":
        run(
            "ddlb-store", "import", "-o", f"{path}.h5", write("other.log", ["hello", *test.lines()])
        )


COPIES = ["before it had ended", "after more output", "twice in one file", "as JSON", "imported"]


@pytest.mark.parametrize("seed", range(6))
def test_repeating_evidence_changes_no_verdict(seed):
    dice = random.Random(seed)
    delays = {
        side: [shift + dice.uniform(0, 9) for _ in range(3)]
        for side, shift in [("old", 0), ("new", 8)]
    }
    paths = [folder(side, *own) for side, own in delays.items()]
    [before] = answer(*paths)["comparisons"]
    for side, own in delays.items():
        for number, delay in enumerate(own):
            for how in dice.sample(COPIES, 2):
                repeat(f"{side}/{number}.log", NcclTest(delay=delay), how)
    shutil.copy("old/0.log", "new/old.log")
    [after] = answer(*paths)["comparisons"]
    assert (after["outcome"], verdicts(after)) == (before["outcome"], verdicts(before))
    assert {(c["baseline_launches"], c["candidate_launches"]) for c in after["cases"]} == {(3, 3)}


def test_a_log_that_has_grown_replaces_its_import_and_keeps_its_labels():
    lines = NcclTest().lines()
    run("ddlb-store", "import", "-o", "a.h5", "--label", "rack=r1", write("a.log", lines[:-5]))
    result = run("ddlb-store", "import", "-o", "a.h5", "a.h5", write("a.log", lines))
    assert "more than once" in result.stderr
    assert [(row["status"], row["label.rack"]) for row in exported("a.h5")] == [("ok", "r1")] * 8


def test_the_raw_times_of_json_outlive_its_text():
    tests = NcclTest(), NcclTest("broadcast")
    write("a.log", tests[0].lines() + tests[1].lines())
    write("a.json", tests[0].document([[50.0, 60.5, 61.5]] * 4))
    rows = exported("a.log", "a.json")
    assert len({row["run_id"] for row in rows}) == 1
    assert {(row["primitive"], row["statistic"]) for row in rows} == {
        ("all_reduce", "raw"),
        ("broadcast", "mean"),
    }


def test_a_csv_that_has_grown_counts_once():
    dice = random.Random(1)
    rows = [
        f"r{r},all_reduce,{size},{dice.uniform(9, 10):.3f}"
        for r in range(3)
        for size in (8, 16)
        for _ in range(5)
    ]
    header = ["run,primitive,bytes,time_us"]
    assert launches_in(write("a.csv", header + rows[:18]), write("b.csv", header + rows)) == 3


def test_launches_that_merely_look_alike_all_count():
    one_size = NcclTest(sizes=(1024,)).lines()
    assert launches_in(write("a.log", one_size * 3), write("b.log", one_size)) == 4
    assert launches_in(*(write(h, NcclTest(hosts=(h,)).lines()) for h in ("n1", "n2"))) == 2
    crashed = write("c.log", [*NcclTest().lines()[:-5], CRASH])
    assert launches_in(crashed, write("d.log", NcclTest().lines())) == 2


def test_the_same_launches_on_both_sides_are_refused():
    path = save("a.h5", Machine().launches(3, KEYS))
    Path("a.csv").write_text(run("ddlb-store", "export", "--raw", path).stdout)
    write("a.log", NcclTest().lines())
    for pair in [(path, path), (path, "a.csv"), ("a.log", write("a.json", NcclTest().document()))]:
        assert "same launches" in refusal(*pair)


def test_a_launch_on_both_sides_counts_on_one():
    machine = Machine()
    old, new = machine.launches(3, KEYS), machine.launches(3, KEYS, 2)
    for both in [(old, old + new), (old + new, new)]:
        comparison = compare(*both, status=1)
        assert counts(comparison) == {"regressed": 12}
        assert "Both inputs hold 3" in findings(comparison, "warning")


def test_a_log_with_nothing_but_a_crash_is_a_failed_launch():
    paths = folder("old", 0, 1), folder("new", 2, 3)
    write("new/job.sh", ["#!/bin/sh", "grep 'Segmentation fault' *.log"])
    answer(*paths, status=0)
    write("new/2.log", [CRASH])
    [comparison] = answer(*paths, status=1)["comparisons"]
    assert [
        CRASH in case["reason"] for case in comparison["cases"] if case["verdict"] == "failed"
    ] == [True]
    run("ddlb-store", "import", "-o", "new.h5", "new")
    [fleet] = answer("--outliers", "host", "new.h5", status=1)["fleets"]
    assert [each["hosts"] for each in fleet["suspects"] if each["failed"]] == [["n7"]]


@pytest.mark.parametrize(
    ("name", "make", "status"),
    [
        ("notes.txt", lambda path: path.write_text("hello"), 0),
        ("job.err", Path.touch, 0),
        ("job-stderr.log", lambda path: path.write_text("a warning"), 0),
        ("README.log", lambda path: path.write_text("hello"), 0),
        (
            "review.log",
            lambda path: run("ddlb-report", "-o", "a.pdf", "old") and Path("a.pdf").rename(path),
            0,
        ),
        ("drain.txt", Path.touch, 0),
        ("lost.log", Path.touch, 3),
        ("died.LOG", lambda path: path.write_text("no such library"), 3),
        ("wide.log", lambda path: path.write_text("# nccl", encoding="utf-16"), 3),
        ("own/job.log", lambda path: (path.parent.mkdir(), path.write_text("no GPU")), 3),
        ("blank.log", lambda path: path.write_text("\n"), 3),
        ("gone.log", lambda path: path.symlink_to("nowhere"), 3),
    ],
)
def test_a_skipped_input_is_named_in_every_format(name, make, status):
    paths = folder("old", 0, 0.1, 0.2), folder("new", 0.3, 0.4, 0.5)
    make(Path("new", name))
    for form in FORMATS:
        assert name in run("ddlb-compare", *paths, "--format", form, status=status).stdout
    assert answer(*paths)["outcome"] == ("RERUN" if status else "PASS")
    run("ddlb-report", "-o", "a.pdf", *paths)
    assert name in run("pdftotext", "a.pdf", "-").stdout


def crowded(share):
    return {"each_round": {"disturbed": "cpu", "others_cpu_share": str(share)}}


@pytest.mark.parametrize("quiet", [0, 8])
def test_a_disturbed_cluster_loses_no_ranking_and_its_summary_says_so(quiet):
    machine = Machine()
    busy = machine.launches(3, KEYS[quiet:], 4, cluster="b", **crowded(0.5))
    idle = machine.launches(3, KEYS[:quiet], 0.5, cluster="b") if quiet else []
    save("all.h5", machine.launches(3, KEYS, cluster="a") + busy + idle)
    [ranking] = answer("all.h5", "--best", "cluster")["rankings"]
    best = [value["value"] for value in ranking["values"] if value["best"]]
    assert best == (["b"] if quiet else ["a", "b"])
    text = run("ddlb-compare", "all.h5", "--best", "cluster").stdout
    assert f"disturbed b in {12 - quiet} cases" in text
    run("ddlb-report", "-o", "a.pdf", "all.h5", "--where", "cluster=b")
    assert f"disturbed every launch of {12 - quiet} of" in run("pdftotext", "a.pdf", "-").stdout


@pytest.mark.parametrize("launches", [1, 3])
@pytest.mark.parametrize("side", ["baseline", "candidate"])
def test_a_disturbed_side_proves_nothing(side, launches):
    machine = Machine()
    both = machine.launches(launches, KEYS, 4, **crowded(0.5)), machine.launches(launches, KEYS)
    comparison = compare(*both[:: 1 if side == "baseline" else -1], status=3)
    assert {(c["verdict"], c["disturbed"]) for c in comparison["cases"]} == {("inconclusive", True)}
    assert f"{side} was disturbed in 12 cases: other processes took 50%" in findings(
        comparison, "warning"
    )
    assert f"measure the {side} again" in findings(comparison, "next_step")


@pytest.mark.parametrize(("launches", "share", "status"), [(3, 0.27, 1), (2, 0.27, 3), (3, 0.5, 3)])
def test_sides_that_are_disturbed_alike_are_judged_with_three_launches(launches, share, status):
    machine = Machine()
    baseline = machine.launches(launches, KEYS, **crowded(0.25))
    compare(baseline, machine.launches(launches, KEYS, 2, **crowded(share)), status=status)


def test_undisturbed_launches_decide_where_there_are_some():
    machine = Machine(noise=0.002)
    candidate = machine.launches(2, KEYS) + machine.launches(3, KEYS, 4, **crowded(0.5))
    assert counts(compare(machine.launches(3, KEYS), candidate, status=0)) == {"not_slower": 12}


def test_a_throttled_gpu_is_a_cause_and_no_excuse():
    machine = Machine()
    hot = machine.launches(3, KEYS, 1.3, each_round={"throttle": "sw_thermal"})
    assert "throttled (sw_thermal)" in findings(
        compare(machine.launches(3, KEYS), hot, status=1), "component"
    )


def test_the_first_screen_says_what_casts_doubt():
    machine = Machine()
    baseline = machine.launch(sizes(40), started="2026-03-02T00:00:00Z")
    candidate = machine.launch(sizes(3, ranks=16), started="2026-03-01T00:00:00Z", state="stopped")
    output = run("ddlb-compare", *sides([baseline], [candidate]), "--ignore", "ranks", status=1)
    screen = " ".join(" ".join(output.stdout.splitlines()[:15]).split())
    for words in ["cut short", "Only 3 of 40", "older than", "8 in the baseline, and 16 in the"]:
        assert words in screen

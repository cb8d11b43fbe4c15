"""ddlb-compare --history."""

import csv
import datetime
import io
import itertools
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import real_data, run
from launches import Machine, answer, findings, refusal, save, sizes

KEYS = sizes(8)


def date(night, minutes=0):
    start = datetime.datetime(2026, 1, 1, 2) + datetime.timedelta(night, minutes=minutes)
    return start.isoformat() + "Z"


def nights(slow, count=60, keys=lambda night: KEYS, about=lambda night: {}, noise=0.005):
    """`slow(night, key)` is a factor."""
    machine = Machine(noise=noise, rounds=1, iterations=3)
    return [
        machine.launch(
            keys(night), lambda key, n=night: slow(n, key), started=date(night), **about(night)
        )
        for night in range(count)
    ]


def follow(launches, *options, status=None):
    [history] = answer("--history", save("a.h5", launches), *options, status=status)["histories"]
    return history


def told(history):
    return [
        (
            c["kind"],
            c["started"],
            c["ended"],
            round(c["ratio"], 1),
            c["provisional"],
            len(c["cases"]),
        )
        for c in history["changes"]
    ]


@pytest.mark.parametrize(
    ("slow", "status", "changes"),
    [
        (lambda night, key: 1, 0, []),
        (lambda night, key: 1.5 if night in (0, 20, 30, 31) else 1, 0, []),
        (lambda night, key: 1.2 if night >= 40 else 1, 1, [("step", 40, None, 1.2, False, 8)]),
        (
            lambda night, key: 1.2 if night >= 58 or night == 9 else 1,
            1,
            [("step", 58, None, 1.2, False, 8)],
        ),
        (lambda night, key: 1.2 if night == 59 else 1, 3, [("step", 59, None, 1.2, True, 8)]),
        (
            lambda night, key: 1.3 if night >= 7 and key in KEYS[:5] else 1,
            1,
            [("step", 7, None, 1.3, False, 5)],
        ),
        (
            lambda night, key: 0.7 if night >= 7 and key in KEYS[:5] else 1,
            0,
            [("step", 7, None, 0.7, False, 5)],
        ),
        (lambda night, key: 1.2 if 30 <= night < 34 else 1, 0, [("step", 30, 34, 1.2, False, 8)]),
        (lambda night, key: 0.8 if 30 <= night < 34 else 1, 0, [("step", 30, 34, 0.8, False, 8)]),
        (
            lambda night, key: 1 if night < 15 else 0.5 if night < 45 else 0.6,
            1,
            [("step", 45, None, 1.2, False, 8), ("step", 15, None, 0.6, False, 8)],
        ),
        (
            lambda night, key: 1.1 ** (night // 20),
            1,
            [("step", 40, None, 1.1, False, 8), ("step", 20, None, 1.1, False, 8)],
        ),
        (
            lambda night, key: 1.003**night if key == KEYS[2] else 1,
            1,
            [("drift", 1, None, 1.2, False, 1)],
        ),
        (lambda night, key: 1.024 ** (night // 15), 1, [("drift", 15, None, 1.1, False, 8)]),
    ],
)
def test_each_course_is_told_as_it_was(slow, status, changes):
    expected = [
        (kind, date(start), end and date(end), *rest) for kind, start, end, *rest in changes
    ]
    assert told(follow(nights(slow), status=status)) == expected
    assert answer("--history", "a.h5", "--fail-on", "none", status=0)


def test_cases_that_slowed_unequally_get_a_range():
    launches = nights(
        lambda night, key: 3 + KEYS.index(key) % 6 if night >= 40 else 1, noise=0.0001
    )
    assert "(in the median; 3.00x to 8.00x) since" in follow(launches, status=1)["headline"]


def test_a_firm_step_leads_with_what_changed_then():
    launches = nights(
        lambda night, key: (1.25 if night >= 40 else 1) * (2 if night == 59 else 1),
        about=lambda night: {"observed": {"driver_version": "550" if night < 40 else "560"}},
    )
    assert follow(launches, status=1)["headline"] == (
        "All 8 cases are 25% slower since 2026-02-10. What changed then: driver_version 550 -> 560."
    )


@pytest.mark.parametrize(
    ("apart", "job", "count"), [(20, False, 12), (200, True, 12), (200, False, 36)]
)
def test_the_launches_of_a_night_are_one_point(apart, job, count):
    machine = Machine(rounds=1)
    launches = [
        machine.launch(
            KEYS, started=date(night, apart * i), observed={"slurm_job": str(night)} if job else {}
        )
        for night in range(12)
        for i in range(3)
    ]
    assert follow(launches, status=0)["nights"] == count


def test_two_settings_each_night_have_a_history_each():
    launches = [
        launch
        for value, slow in {
            "Ring": lambda night, key: 1,
            "Tree": lambda night, key: 2 + (night > 9),
        }.items()
        for launch in nights(slow, 20, about=lambda night, v=value: {"requested": {"NCCL_ALGO": v}})
    ]
    histories = answer("--history", save("a.h5", launches), status=1)["histories"]
    assert [(each["within"], each["outcome"]) for each in histories] == [
        ("NCCL_ALGO=Ring", "PASS"),
        ("NCCL_ALGO=Tree", "FAIL"),
    ]


def test_cases_of_other_nights_are_followed_apart():
    other = sizes(8, primitive="broadcast")
    history = follow(
        nights(
            lambda night, key: 1.2 if night > 30 and key in other else 1,
            keys=lambda night: other if night % 2 else KEYS,
        ),
        status=1,
    )
    assert told(history) == [("step", date(31), None, 1.2, False, 8)]
    assert "8 of 16 cases (broadcast) are" in history["headline"]


def test_a_case_that_fails_or_stops_is_not_steady():
    launches = nights(lambda night, key: 1, 10, keys=lambda night: KEYS[night > 5 :])
    assert "1 case last ran on 2026-01-06" in follow(launches, status=0)["headline"]
    launches[-1].cases[KEYS[3]] = ["timeout"]
    assert "1 of 8 cases failed in the newest run" in follow(launches, status=1)["headline"]


def test_disturbed_nights_are_left_out():
    launches = nights(lambda night, key: 1 + (night > 17), 20)
    for launch in launches[18:]:
        launch.each_round = {"disturbed": "cpu"}
    history = follow(launches, status=3)
    assert history["changes"] == [] and "newest night cannot be judged" in history["headline"]
    launches += nights(lambda night, key: 1, 21)[20:]
    assert "16 of the times were left out" in findings(follow(launches, status=0), "warning")


@pytest.mark.parametrize(("status", "outcome"), [("invalid", "WARN"), ("timeout", "PASS")])
def test_an_earlier_night_that_went_wrong_is_named(status, outcome):
    launches = nights(lambda night, key: 1, 20)
    launches[10].cases[KEYS[0]] = [status]
    history = follow(launches, status=0)
    told = history["headline"] if outcome == "WARN" else findings(history, "warning")
    assert history["outcome"] == outcome and "2026-01-11" in told and status in told


def test_few_nights_prove_nothing():
    assert follow(nights(lambda night, key: 1, 3), status=0)["outcome"] == "UNCLEAR"


def test_since_and_until_choose_the_nights():
    launches = nights(lambda night, key: 1.2 if night >= 40 else 1)
    assert follow(launches, "--until", "2026-02-09", status=0)["nights"] == 40
    assert follow(launches, "--since", "2026-02-10", status=0)["nights"] == 20
    assert "from 2026-01-01 to 2026-03-01" in refusal("--history", "a.h5", "--since", "2027-01-01")
    assert "--until" in refusal("--history", "a.h5", "--until", "soon")


def test_every_format_agrees():
    save("a.h5", nights(lambda night, key: 1.2 if night >= 40 and key == KEYS[0] else 1))
    shown = {
        name: run("ddlb-compare", "--history", "a.h5", "--format", name, status=1).stdout
        for name in ("table", "csv", "markdown", "junit")
    }
    assert all("2026-02-10" in text for text in shown.values())
    rows = list(csv.DictReader(io.StringIO(shown["csv"])))
    assert [row["bytes"] for row in rows if row["kind"] == "step"] == ["1024"] and len(rows) == 8
    assert len(ElementTree.fromstring(shown["junit"]).findall(".//failure")) == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("three-a-night", "No step and no drift"),
        ("faster-then-slower", "25% slower since 2026-04-01"),
        ("last-two-nights", "30% slower since 2026-04-09"),
    ],
)
def test_histories_that_were_once_misread(name, words):
    assert (
        words
        in answer("--history", real_data(f"faults/verdicts/{name}.csv.gz"))["histories"][0][
            "headline"
        ]
    )


def nights_csv(factor, hosts=lambda night: "n0", clusters=("east",), count=60):
    """Eight cases, whose times `factor(cluster, night)` multiplies. None is no run."""
    random = np.random.default_rng(5)
    lines = ["cluster,run,started,label.host,primitive,ranks,bytes,time_us"]
    for cluster, night in itertools.product(clusters, range(count)):
        day = np.datetime64("2026-01-01") + night
        head = f"{cluster},{cluster}{night},{day}T02:00:00Z,{hosts(night)},all_reduce,8"
        for case in range(8) if factor(cluster, night) else ():
            time = 100 * factor(cluster, night) * random.normal(1, 0.004)
            lines.append(f"{head},{1024 << case},{time:.3f}")
    Path("nights.csv").write_text("\n".join(lines) + "\n")
    return "nights.csv"


def test_the_printed_line_accepts_its_change_and_no_later_one():
    path = nights_csv(lambda _, night: 1.2 ** ((night >= 20) + (night >= 40)))
    lines = re.findall(r"--accept: (.*?)# REASON", findings(only_history(path), "next_step"))
    assert [line.split()[0] for line in lines] == ["2026-02-10", "2026-01-21"]
    Path("accept").write_text(f"# ours\n\n{lines[1]} # new firmware, #4411\n")
    history = only_history(path, "--accept=accept", status=1)
    assert [change["accepted"] for change in history["changes"]] == [None, "new firmware, #4411"]
    Path("accept").write_text("\n".join([*lines, "2026/02/25"]))
    result = run("ddlb-compare", "--history", path, "--accept=accept")
    assert result.stdout.startswith("PASS") and "line 3 covers no slower" in result.stderr


def only_history(*arguments, status=None):
    [history] = answer("--history", *arguments, status=status)["histories"]
    return history


@pytest.mark.parametrize("line", ["soon where bytes=1K", "2026-01-01 bytes=1K", "2026-01-01 where"])
def test_a_bad_acceptance_is_refused(line):
    Path("accept").write_text(line)
    assert "line 1" in refusal("--history", nights_csv(lambda *_: 1), "--accept=accept")


def test_what_is_left_of_a_spell_is_its_size():
    path = nights_csv(lambda _, night: 1 if night < 30 else 1.8 if night < 33 else 1.09)
    assert only_history(path, status=1)["changes"][0]["ratio"] == pytest.approx(1.09, abs=0.005)


@pytest.mark.parametrize(
    ("visits", "then", "status"), [((), 1, 3), (range(9), 1.1, 0), (range(9), 1, 1)]
)
def test_hosts_are_judged_against_their_own_past(visits, then, status):
    path = nights_csv(
        lambda _, night: 1.1 if night >= 50 else then if night in visits else 1,
        lambda night: "n4" if night >= 50 or night in visits else "n0",
    )
    only_history(path, status=status)


def test_a_cluster_that_stopped_does_not_pass():
    path = nights_csv(lambda name, night: name == "east" or night < 30, clusters=("east", "west"))
    outcomes = [history["outcome"] for history in answer("--history", path)["histories"]]
    assert outcomes == ["PASS", "WARN"]


def test_a_window_tells_what_began_earlier():
    path = nights_csv(lambda _, night: 1.2 if night >= 20 else 1)
    history = only_history(path, "--since=2026-02-01", status=0)
    assert "20% slower since 2026-01-21" in findings(history, "change")


def test_a_label_of_one_night_is_a_note_and_no_cause():
    machine = Machine()
    launches = [
        machine.launch(KEYS, 1.3 if day > 15 else 1, started=f"2026-03-{day:02}T02:00:00Z")
        for day in range(1, 25)
    ]
    launches[15].labels = {"remark": "rebooted"}
    history = only_history(save("a.h5", launches), status=1)
    assert history["changes"][0]["environment_changes"] == []
    assert "A note on that night: remark=rebooted" in history["headline"]


def test_a_nights_own_report_draws_no_warning():
    Path("nightly").mkdir()
    path = save("nightly/a.h5", [Machine().launch(KEYS, started="2026-03-01T02:00:00Z")])
    run("ddlb-report", "-o", "nightly/a.pdf", path)
    assert run("ddlb-compare", "--history", "nightly").stderr == ""


@pytest.mark.parametrize(("slow", "outcome"), [(1, "PASS"), (3, "WARN")])
def test_a_night_whose_median_hides_several_slow_launches_does_not_pass(slow, outcome):
    machine = Machine(noise=0.005, rounds=1, iterations=3)
    launches = [
        machine.launch(KEYS, 2 if night == 19 and job < slow else 1, started=date(night, job))
        for night in range(20)
        for job in range(8)
    ]
    assert follow(launches, status=0)["outcome"] == outcome

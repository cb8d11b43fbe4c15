"""Every question against every state of a launch, and the laws that all questions obey."""

import csv
import dataclasses
import io
import random
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import SOURCE, real_data, run
from launches import Machine, answer, save, sizes

KEYS = sizes(12)
RULE = "time_us<=2500 where bytes>=1M"
OUTCOMES = ["PASS", "UNCLEAR", "WARN", "RERUN", "FAIL"]
QUESTIONS = {
    "comparison": ["--by", "side", "--baseline", "old"],
    "ranking": ["--best", "side"],
    "history": ["--history"],
    "fleet": ["--outliers", "host"],
    "contract": ["--expect", RULE],
}


def on_day(day, minute=0):
    return f"2026-03-{day:02}T02:{minute:02}:00Z"


def evidence(question, seed=0, slow=1.0, day=20):
    """The other launches, and those of the candidate, the newest night or one host."""
    machine = Machine(seed, noise=0.003)

    def several(count, factor, on=day, **about):
        return [machine.launch(KEYS, factor, started=on_day(on, i), **about) for i in range(count)]

    if question == "history":
        return [several(1, 1, day - ago)[0] for ago in range(1, 9)], several(3, slow)
    if question in ("fleet", "contract"):
        others = [each for i in range(6) for each in several(3, 1, labels={"host": f"n{i}"})]
        return others, several(3, slow, labels={"host": "subject"})
    return several(3, 1, labels={"side": "old"}), several(3, slow, labels={"side": "new"})


def spoil(launch, state):
    """The launch in that state, from its eighth case on. None is a file with nothing to read."""

    def ending(*rounds, **about):
        cases = launch.cases | {key: list(rounds) for key in KEYS[7:]}
        return dataclasses.replace(launch, cases=cases, **about)

    slowed = {key: [3 * times for times in rounds] for key, rounds in launch.cases.items()}
    return {
        "ok": launch,
        "wrong": ending("invalid"),
        "failed": ending("failed"),
        "hung": ending("timeout"),
        "unsupported": ending("unsupported"),
        "unfinished": ending(state="open"),
        "disturbed": dataclasses.replace(launch, cases=slowed, each_round={"disturbed": "cpu"}),
        "shared GPU": dataclasses.replace(launch, cases=slowed, shared_gpu=True),
        "lost": None,
    }[state]


def folder_of(launches):
    shutil.rmtree("all", ignore_errors=True)
    Path("all").mkdir()
    save("all/kept.h5", [launch for launch in launches if launch])
    if not all(launches):
        Path("all/lost.h5").write_text("cannot open shared object file\n")
    return "all"


def outcome(question, launches):
    return answer(*QUESTIONS[question], folder_of(launches))["outcome"]


def drained(question, launches):
    words = [*QUESTIONS[question], "--format=hosts", folder_of(launches)]
    lines = run("ddlb-compare", *words, status=None).stdout.splitlines()
    return [line.split("\t")[0] for line in lines]


# A lost launch is one of three. Otherwise all three are in the state.
TABLE = {
    "ok": "PASS PASS PASS PASS PASS",
    "wrong": "FAIL WARN FAIL FAIL FAIL",
    "failed": "FAIL WARN FAIL FAIL FAIL",
    "hung": "FAIL WARN FAIL FAIL FAIL",
    "unsupported": "FAIL PASS WARN PASS RERUN",
    "unfinished": "FAIL WARN RERUN FAIL FAIL",
    "disturbed": "RERUN WARN RERUN UNCLEAR RERUN",
    "shared GPU": "UNCLEAR refused RERUN UNCLEAR RERUN",
    "lost": "RERUN WARN RERUN RERUN RERUN",
}


@pytest.mark.parametrize("state", TABLE)
@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question_in_every_state(question, state):
    expected = dict(zip(QUESTIONS, TABLE[state].split(), strict=True))[question]
    others, own = evidence(question)
    spoiled = 1 if state == "lost" else 3
    launches = others + [spoil(launch, state) for launch in own[:spoiled]] + own[spoiled:]
    if expected == "refused":
        run("ddlb-compare", *QUESTIONS[question], folder_of(launches), status=2)
        return
    assert outcome(question, launches) == expected
    junit = run("ddlb-compare", *QUESTIONS[question], "--format=junit", "all", status=None)
    assert (ElementTree.fromstring(junit.stdout).get("failures") != "0") == (junit.returncode != 0)


def seeded(test):
    return pytest.mark.parametrize("seed", range(3))(test)


def any_evidence(question, seed):
    return evidence(question, seed, slow=[1, 1.05, 1.6][seed % 3])


@seeded
@pytest.mark.parametrize("question", QUESTIONS)
def test_breaking_a_launch_never_helps_and_never_passes(question, seed):
    others, own = any_evidence(question, seed)
    before = OUTCOMES.index(outcome(question, others + own))
    for state in ("wrong", "failed", "hung", "unfinished", "lost"):
        broken = random.Random(f"{seed} {state}").randrange(3)
        after = [spoil(each, state) if i == broken else each for i, each in enumerate(own)]
        assert OUTCOMES.index(outcome(question, others + after)) >= max(before, 1), state


@seeded
@pytest.mark.parametrize("question", ["fleet", "contract"])
def test_older_results_do_not_outvote_the_newest(question, seed):
    for old, new, expected in [(1, 1.6, "FAIL"), (1.6, 1, "PASS")]:
        newest = sum(evidence(question, seed, new), [])
        older = [sum(evidence(question, seed + day, old, day), []) for day in (3, 9, 15)]
        assert outcome(question, newest) == outcome(question, sum(older, newest)) == expected


@seeded
def test_older_nights_do_not_hide_a_change(seed):
    older, _ = evidence("history", seed + 10, day=11)
    assert outcome("history", older + sum(evidence("history", seed, 1.6), [])) != "PASS"


@seeded
@pytest.mark.parametrize("question", ["fleet", "contract"])
def test_disturbed_results_accuse_no_host(question, seed):
    others, own = evidence(question, seed, 1.6)
    assert drained(question, others + own) == ["subject"]
    marked = random.Random(seed).sample([each.id for each in others], 6)
    others = [spoil(each, "disturbed") if each.id in marked else each for each in others]
    assert drained(question, others + [spoil(each, "disturbed") for each in own]) == []


@seeded
@pytest.mark.parametrize("question", ["fleet", "contract"])
def test_removing_a_healthy_host_drains_no_other(question, seed):
    others, own = any_evidence(question, seed)
    kept = [launch for launch in others if launch.labels["host"] != f"n{seed}"]
    assert set(drained(question, kept + own)) <= {"subject"}


@seeded
@pytest.mark.parametrize("question", QUESTIONS)
def test_the_form_of_the_evidence_changes_nothing(question, seed):
    def gist(*inputs):
        text = run("ddlb-compare", *QUESTIONS[question], "--format=csv", *inputs, status=None)
        return text.returncode, sorted(text.stdout.splitlines())

    launches = sum(any_evidence(question, seed), [])
    expected = gist(save("a.h5", launches))
    random.Random(seed).shuffle(launches)
    parts = [save(f"part{i}.h5", launches[i::3]) for i in range(3)]
    assert gist(*parts, parts[0], shutil.copy("a.h5", "renamed.h5")) == expected
    Path("a.csv").write_text(run("ddlb-store", "export", "--raw", "a.h5").stdout)
    assert gist("a.csv")[0] == expected[0]


@pytest.mark.parametrize("question", QUESTIONS)
def test_disturbed_launches_stay_so_through_raw_csv(question):
    others, own = evidence(question)
    save("a.h5", others + [spoil(launch, "disturbed") for launch in own])
    Path("a.csv").write_text(run("ddlb-store", "export", "--raw", "a.h5").stdout)
    outcomes = [answer(*QUESTIONS[question], *each)["outcome"] for each in (["a.h5"], ["a.csv"])]
    assert outcomes[0] == outcomes[1] != "FAIL"


def test_a_disturbed_store_and_its_raw_csv_are_one_launch():
    store = SOURCE / "samples/results/scan.h5"
    Path("a.csv").write_text(run("ddlb-store", "export", "--raw", store).stdout)
    alone, both = (answer("--outliers", "host", store, *more) for more in ([], ["a.csv"]))
    assert "disturbed" in Path("a.csv").read_text() and alone["fleets"] == both["fleets"]


# For each question: its JSON's rows, the number to follow, and the suspect that they name.
FIGURES = {
    "comparison": (lambda document: document["comparisons"][0]["cases"], "ratio", None),
    "ranking": (lambda document: document["rankings"][0]["values"], "ratio", None),
    "history": (lambda document: document["histories"][0]["cases"], "last_us", None),
    "fleet": (lambda document: document["fleets"][0]["suspects"], "ratio", "subject"),
    "contract": (lambda document: document["expectations"][0]["misses"], "value", "subject"),
    "health": (lambda document: document["health"], "busbw_gbs", None),
}


def in_every_format(words, status):
    texts = {
        form: run("ddlb-compare", *words, f"--format={form}", status=status).stdout
        for form in ("table", "markdown", "junit", "prometheus", "csv")
    }
    run("ddlb-report", "-o", "a.pdf", *words)
    return texts | {"pdf": run("pdftotext", "a.pdf", "-").stdout}


def numbers_in(text):
    """Percentages as ratios, and times in microseconds."""
    scales = {"%": 0.01, " ms": 1000}
    found = re.findall(r"([-+]?\d+\.?\d*)(%| ms)?", text)
    return [float(number) * scales.get(unit, 1) + (unit == "%") for number, unit in found]


@seeded
@pytest.mark.parametrize("question", FIGURES)
def test_every_format_has_the_same_outcome(question, seed):
    words = QUESTIONS.get(question, ["--health"])
    words = [*words, folder_of(sum(any_evidence(question, seed), []))]
    expected = answer(*words)["outcome"]
    texts = in_every_format(words, {"FAIL": 1, "RERUN": 3}.get(expected, 0))
    assert f"{expected}:" in texts["junit"]
    if question != "ranking":
        assert texts["table"].startswith(expected) and texts["markdown"].split()[1][:-1] == expected
        assert [word for word in texts["pdf"].split() if word in OUTCOMES][0] == expected
    [gauge] = [line for line in texts["prometheus"].splitlines() if line.startswith("ddlb_outcome")]
    assert OUTCOMES[int(gauge.split()[-1])] == expected


@seeded
@pytest.mark.parametrize("question", FIGURES)
def test_every_format_has_the_same_suspects_and_numbers(question, seed):
    words = QUESTIONS.get(question, ["--health"])
    words = [*words, folder_of(sum(evidence(question, seed, slow=1.37 + seed / 10), []))]
    rows_of, name, suspect = FIGURES[question]
    worst = max(row[name] for row in rows_of(answer(*words)))
    texts = in_every_format(words, None)
    for form in ("table", "markdown", "pdf"):
        assert pytest.approx(worst, rel=0.004) in numbers_in(texts[form]), form
    rows = list(csv.DictReader(io.StringIO(texts["csv"])))
    if question == "ranking":  # its rows are of single cases
        assert pytest.approx(worst) in numbers_in(texts["prometheus"])
    else:
        assert worst in [float(row[name]) for row in rows]
    if suspect:
        assert all(suspect in texts[form] for form in ("table", "markdown", "pdf", "junit", "csv"))


@pytest.mark.parametrize(
    ("question", "option"),
    [
        ("comparison", "--topology=a"),
        ("ranking", "--threshold=5"),
        ("ranking", "--expect=time_us<=1"),
        ("history", "--ignore=ranks"),
        ("history", "--changed=side"),
        ("fleet", "--latest=1"),
        ("contract", "--by=side"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(question, option):
    refused = run("ddlb-compare", *QUESTIONS[question], option, "a.h5", status=2).stderr
    assert option.partition("=")[0] in refused and "does not take" in refused


def test_a_ranking_stops_the_gate_only_when_asked_to():
    others, own = evidence("ranking")
    folder_of([*others, spoil(own[0], "wrong"), *own[1:]])
    answer("--best=side", "all", status=0)
    answer("--best=side", "--fail-on=failed", "all", status=1)


CONTRACT = "--expect=busbw_gbs>=40 where bytes>=1G"


@pytest.mark.parametrize(
    ("name", "options", "expected", "words"),
    [
        ("one-host-of-many", [], "RERUN", "oak05"),
        ("one-slow-launch", [], "RERUN", "times as long"),
        ("died-at-start", [], "RERUN", "1.log"),
        ("unreadable-host", [CONTRACT], "RERUN", "oak05.log"),
        ("unreadable-host", ["--outliers=host"], "RERUN", "oak05.log"),
        ("crash-before-the-size", [CONTRACT], "FAIL", "oak05"),
        ("contract-after-upgrade", [CONTRACT], "FAIL", "missed"),
        ("contract-with-hangs", ["--expect=busbw_gbs>=450"], "FAIL", "n1"),
    ],
)
def test_the_known_faults(name, options, expected, words):
    path = real_data(f"faults/launches/{name}")
    document = answer(*options, *([path] if options else [path / "old", path / "new"]))
    [first] = [each for key in document.values() if isinstance(key, list) for each in key][-1:]
    assert (document["outcome"], words in first["headline"]) == (expected, True)

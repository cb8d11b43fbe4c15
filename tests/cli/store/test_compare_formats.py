"""The five formats: they agree, they fit where they go, and users' text stays text."""

import csv
import io
import os
import pty
import re
import subprocess
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import run
from launches import Key, Launch, Machine, answer, gemms, save, sides, sizes

KEYS = sizes(12)
HOSTILE = '=1+1 | <img src=x> **b** `c` [d](e) @all "q" & \x1b[31m\n\uffff 終'


def output(form, *arguments):
    return run("ddlb-compare", "--format", form, *arguments, status=1).stdout


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)


@pytest.fixture
def mixed():
    """One case that regressed, one that failed, one that is missing and one that is new."""
    machine = Machine()
    baseline = machine.launches(3, KEYS[:-1])
    candidate = machine.launches(3, KEYS[1:], lambda key: 1.5 if key == KEYS[5] else 1)
    candidate[0].cases[KEYS[1]][0] = "invalid"
    return sides(baseline, candidate)


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    """10,000 cases with long names, of which a third regressed and a third failed."""
    impl = "p2p_pipeline;backend=nccl;order=AG_before;" + "inter_stream_synchronization=false;" * 3
    keys = [
        Key("tp_columnwise", f"{impl}s={i % 50}", m=10**6 + i, n=10**6, k=10**6)
        for i in range(10000)
    ]
    before = Launch({key: [1000.0] for key in keys})
    after = Launch({key: [[1000.0, 9000.0, "failed"][i // 500 % 3]] for i, key in enumerate(keys)})
    folder = tmp_path_factory.mktemp("huge")
    return save(folder / "a.h5", [before]), save(folder / "b.h5", [after])


def test_the_table_leads_with_the_verdict_and_the_worst_cases(mixed):
    lines = output("table", *mixed).splitlines()
    assert re.fullmatch(
        r"FAIL: 1 of 12 cases failed, 1 regressed \(\+\d\d\.\d%\) and 1 is missing .*", lines[0]
    )
    rows = [line.split() for line in lines if re.match(r"  [a-z_]+ +\d", line)]
    assert [row[0] for row in rows[:4]] == ["failed", "regressed", "missing", "not_slower"]
    assert re.search(r"32 KiB .* \+\d\d\.\d% to \+\d\d\.\d% 1.09 -> 0.72 GB/s$", " ".join(rows[1]))


def test_the_table_stays_short_and_narrow(huge):
    text = output("table", *huge)
    assert max(map(width, text.splitlines())) <= 100
    assert len(text.splitlines()) <= 80
    assert "  failed " in text and "  regressed " in text and "more cases" in text


def test_many_comparisons_stay_short():
    machine = Machine(rounds=1)
    launches = [machine.launch(KEYS, 1 + (i == 150), name=f"r{i}") for i in range(200)]
    arguments = [save("all.h5", launches), "--by", "run", "--baseline", "r0"]
    table = output("table", *arguments).splitlines()
    assert table[0] == "FAIL: 1 of 199 comparisons has failed the gate."
    assert "run=r150" in table[2] and len(table) < 150
    markdown = output("markdown", *arguments)
    assert len(markdown) < 65536 and "more sections are left out" in markdown


def test_colour_appears_only_on_a_terminal(mixed):
    def on_terminal(**variables):
        reader, terminal = pty.openpty()
        environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | variables
        with subprocess.Popen(["ddlb-compare", *mixed], stdout=terminal, env=environment):
            text = os.read(reader, 65536)
        os.close(reader)
        os.close(terminal)
        return text

    assert b"\x1b[" in on_terminal(TERM="xterm")
    assert b"\x1b[" not in on_terminal(TERM="xterm", NO_COLOR="1")
    assert "\x1b" not in output("table", *mixed)


def test_csv_holds_what_json_holds(mixed):
    [comparison] = answer(*mixed)["comparisons"]
    rows = list(csv.DictReader(io.StringIO(output("csv", *mixed))))
    for row, case in zip(rows, comparison["cases"], strict=True):
        for name, value in case.items():
            if isinstance(value, float):
                assert float(row[name]) == value
            else:
                assert row[name].lower() == ("" if value in (None, []) else str(value).lower())


@pytest.mark.parametrize(("gate", "failures"), [("regressed,failed,missing", 3), ("failed", 1)])
def test_junit_fails_the_tests_that_stop_the_gate(mixed, gate, failures):
    root = ElementTree.fromstring(output("junit", *mixed, "--fail-on", gate))
    [suite] = root
    for element in (root, suite):
        assert int(element.get("tests")) == len(suite.findall("testcase")) == 12
        assert int(element.get("failures")) == len(suite.findall("testcase/failure")) == failures
        assert element.get("skipped") == (
            str(len(suite.findall("testcase/skipped"))) if element is suite else None
        )
    assert len({test.get("name") for test in suite.iter("testcase")}) == 12


def test_every_format_asks_for_a_rerun_unless_the_gate_lets_it_through():
    machine = Machine()
    paths = sides(
        [machine.launch(KEYS)], [machine.launch(KEYS, lambda k: 3 if k == KEYS[5] else 1)]
    )

    def says(form):
        return run("ddlb-compare", *paths, "--format", form, status=3).stdout

    assert says("table").startswith("RERUN: ") and says("markdown").startswith("### RERUN: ")
    assert [row["rerun"] for row in csv.DictReader(io.StringIO(says("csv")))].count("true") == 1
    [failure] = ElementTree.fromstring(says("junit")).iter("failure")
    assert failure.get("type") == "rerun"
    run("ddlb-report", "-o", "a.pdf", *paths)
    assert "RERUN" in run("pdftotext", "-l", 1, "a.pdf", "-").stdout
    assert answer(*paths, "--fail-on", "regressed,failed", status=0)["outcome"] == "WARN"
    assert answer(*paths, "--fail-on", "suspect,rerun", status=1)["outcome"] == "FAIL"


def test_markdown_fits_a_comment(huge):
    text = output("markdown", *huge)
    assert text.startswith("### FAIL: ") and len(text) < 65536
    assert "| **regressed** |" in text and "| **failed** |" in text


def assert_all_is_text(arguments):
    table = output("table", *arguments)
    assert "\x1b" not in table and max(map(width, table.splitlines())) <= 100

    markdown = output("markdown", *arguments)
    assert not re.search(r"<img|\*\*b|(?<!\\)`c|(?<!\\)\[d|@all|\x1b", markdown)
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) == 1

    root = ElementTree.fromstring(output("junit", *arguments))
    assert any("<img src=x>" in test.get("name") for test in root.iter("testcase"))

    cells = [cell for row in csv.reader(io.StringIO(output("csv", *arguments))) for cell in row]
    assert not any(cell.startswith("=") or "\x1b" in cell for cell in cells)
    assert any(cell.startswith("'=1+1 | <img src=x>") for cell in cells)


def test_users_text_stays_text_in_a_comparison():
    machine, keys, long = Machine(), gemms(HOSTILE), "終" * 300
    launches = [
        machine.launch(keys, factor, labels={"side": side, HOSTILE.strip("=")[:3]: side})
        for side, factor in [(long, 1), (HOSTILE, 2)]
    ]
    arguments = [save("all.h5", launches), "--by", "side", "--baseline", long]
    assert_all_is_text(arguments)
    [comparison] = answer(*arguments)["comparisons"]
    assert comparison["candidate"] == f"side={HOSTILE}"


def test_users_text_stays_text_among_outliers():
    machine = Machine()
    speeds = {"a": 1, "b" * 300: 1, "c": 1, HOSTILE: 2}
    launches = [machine.launch(KEYS, factor, hosts=(host,)) for host, factor in speeds.items()]
    assert_all_is_text(
        [
            "--outliers",
            "host",
            save("fleet.h5", launches + machine.launches(1, KEYS, 2, hosts=(HOSTILE,))),
        ]
    )


def test_a_path_that_is_not_utf8_is_repaired():
    path = os.fsdecode(b"caf\xe9.h5")
    os.rename(save("a.h5", [Launch({KEYS[0]: [np.ones(3)]})]), path)
    assert (
        answer(path, save("b.h5", [Launch({KEYS[0]: [np.ones(3)]})]))["comparisons"][0]["baseline"]
        == "caf\ufffd.h5"
    )


def test_lost_output_is_an_error(mixed):
    with open("/dev/full", "w") as full:
        result = subprocess.run(["ddlb-compare", *mixed], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2

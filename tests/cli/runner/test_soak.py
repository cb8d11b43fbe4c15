"""Wrong results that come and go: the checks of every round, and --soak."""

import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import exported, run
from jobs import launch, preloaded, refused
from launches import answer, findings

SWEEP = ["--device=cpu", "--primitive=all_reduce", "--dtype=float32", "--retakes=0"]
TWELVE = "--bytes=" + ",".join(str(1024 * size) for size in range(1, 13))
SCAN = ["--scan", "--device=cpu", "--bytes=64K", "-m8", "-n8", "-k8"]


def flaky(ranks, **settings):
    variables = {f"FLAKY_{name.upper()}": value for name, value in settings.items()}
    return launch(ranks, preloaded("flaky_results", **variables))


def counts(text):
    [(wrong, checks)] = re.findall(r"(no|[\d,]+)\s+wrong\s+results?\s+in\s+([\d,]+)", text)
    return int(wrong.replace("no", "0").replace(",", "")), int(checks.replace(",", ""))


@pytest.mark.parametrize("kind", [{}, {"kind": "lost"}])
def test_every_round_checks_several_runs_and_a_fault_has_its_rate(kind):
    sound = run(*launch(2), *SWEEP, TWELVE, "-o", "a.h5").stdout
    assert counts(sound) == (0, 12 * 3 * 5)
    command = [*flaky(2, rank=1, share=0.3, bytes=4096, **kind), *SWEEP, TWELVE, "-o", "b.h5"]
    text = run(*command, status=1).stdout
    assert 0 < counts(text)[0] < 15 and "on rank 1, at 4 KiB" in text
    [comparison] = answer("a.h5", "b.h5", status=1)["comparisons"]
    assert counts(findings(comparison, "trust")) == counts(text)


def test_a_soak_checks_every_result_and_stores_few():
    options = [*SWEEP, "--bytes=1K,2K", "--num-iterations=20", "--soak=3s"]
    result = run(*launch(2), *options, "-o", "a.h5")
    wrong, checks = counts(result.stdout)
    assert wrong == 0 and checks % 25 == 0 and f"one result in {checks // 3:,}" in result.stdout
    assert len(exported("a.h5")) <= 2 * 121
    assert "already finished" in run(*launch(2), *options, "-o", "a.h5", "--resume").stderr
    text = run(*flaky(2, rank=0, share=0.01), *options, "-o", "b.h5", status=1).stdout
    assert counts(text)[0] > 0 and len(exported("b.h5")) <= 2 * (121 + 21)


def test_a_soak_resumes_with_the_time_that_is_left():
    command = ["ddlb-run", *SWEEP, "--bytes=1K", "--soak=3s", "-o", "a.h5", "--resume"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        while "soaking" not in first.stderr.readline():
            assert first.poll() is None
        time.sleep(1)
        first.send_signal(signal.SIGTERM)
        before = int(re.search(r"left: (\d+) checks", first.stderr.read())[1])
    assert "length" in run(*command, "--soak=4s", status=2).stderr
    assert counts(run(*command).stdout)[1] > before > 0


def test_a_pass_that_outlasts_the_soak_is_finished():
    command = [*flaky(1, slow=0), *SWEEP, TWELVE, "--num-iterations=60", "--soak=1s", "-o", "a.h5"]
    assert "outlasted" in run(*command).stderr
    assert len(exported("a.h5")) == 12


@pytest.mark.alone
@pytest.mark.exhaustive
def test_a_slowdown_is_found_and_dated():
    command = [*flaky(1, slow=5), *SWEEP, "--bytes=4M", "--num-iterations=5", "--soak=10s"]
    text = run(*command, "-o", "a.h5").stdout
    assert float(re.search(r"About ([\d.]+) s into the soak.*slowed", text)[1]) in (4, 5, 6)
    run("ddlb-report", "-o", "a.pdf", "a.h5")
    assert "all hosts together" in run("pdftotext", "a.pdf", "-").stdout


@pytest.mark.parametrize(("settings", "kind"), [({}, "device"), ({"peer": 1}, "link")])
def test_a_scans_soak_names_the_part(settings, kind):
    run(*flaky(4, rank=2, share=0.05, **settings), *SCAN, "--soak=3s", "-o", "a.h5", status=1)
    [fleet] = answer("--outliers=host", "a.h5", status=1)["fleets"]
    [suspect] = [each for each in fleet["suspects"] if each["failed"]]
    assert suspect["kind"] == kind and "2" in suspect["text"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--soak=10"], "90s, 30m or 8h"),
        (["--soak=0s"], "from 1s"),
        (["--soak=1m", "--no-validate"], "--no-validate"),
    ],
)
def test_bad_input_is_refused(options, message):
    assert message in refused(*SWEEP, "--bytes=1K", *options)
    assert not list(Path().glob("*.h5"))

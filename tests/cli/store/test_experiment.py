"""ddlb-experiment, with a made-up benchmark."""

import json
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import exported, run
from logs import NcclTest

# MODE chooses the speed, or how a launch goes wrong: always, or with @N in that launch of all.
BENCHMARK = """#!/bin/sh
printf '%s\\n' "${MODE-unset}" >>launches
n=$(wc -l <launches)
case $MODE in *@*) [ "${MODE#*@}" = "$n" ] && mode=${MODE%@*} ;; *) mode=$MODE ;; esac
case $mode in
  crash) echo "out of luck" >&2; kill -SEGV $$ ;;
  hang) sleep 600 & echo $! >sleeper; wait ;;
  mute) exit 0 ;;
  slow) base=2000 ;;
  *) base=1000 ;;
esac
echo primitive,bytes,time_us
for size in 1 2 3 4; do
  echo "all_reduce,$size,$((base + n % 3))"
  [ "$mode" != partial ] || exit 1
done
[ "$mode" != late ]
"""


@pytest.fixture(autouse=True)
def _benchmark():
    Path("bench").write_text(BENCHMARK)
    Path("bench").chmod(0o755)


def words(*modes, options=()):
    varied = [f"--vary=MODE={mode}" for mode in modes]
    return ["ddlb-experiment", "-o", "e.h5", *varied, *map(str, options), "--", "./bench"]


def launches():
    return Path("launches").read_text().splitlines()


def statuses(side):
    rows = exported("e.h5", "--column=side")
    return {(row["run"], row["status"]) for row in rows if row["side"] == side}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def sleeper_is_gone():
    status = Path("/proc", Path("sleeper").read_text().strip(), "status")
    try:
        return "zombie" in status.read_text()
    except OSError:
        return True


def test_a_baseline_that_never_runs_does_not_pass():
    assert "the baseline 'crash' gave no time" in run(*words("crash", "x"), status=2).stderr
    assert {status for _, status in statuses("crash")} == {"failed"}


def test_exports_keep_the_sides_apart_and_repeat_no_column():
    run(*words("x", "slow"), status=1)
    metrics = run("ddlb-store", "export", "e.h5", "--format=prometheus").stdout
    assert 'side="x"' in metrics and 'side="slow"' in metrics
    assert "always" in run("ddlb-store", "export", "e.h5", "--column=cluster", status=2).stderr


def test_a_doubling_is_settled_at_the_minimum_in_a_balanced_order():
    result = run(*words("", "slow"), status=1, env={"MODE": "inherited"})
    assert launches() == ["unset", "slow", "slow", "unset", "slow", "unset"]
    assert result.stdout.startswith("FAIL") and "left at most" in result.stderr
    again = run("ddlb-compare", "e.h5", "--by=side", "--baseline=(not set)", status=1)
    assert again.stdout == result.stdout
    assert {row["MODE"] for row in exported("e.h5", "--column=MODE")} == {"", "slow"}
    assert sorted(path.name for path in Path().iterdir()) == ["bench", "e.h5", "launches"]


def test_launches_with_equal_output_all_count():
    Path("log.csv").write_text("primitive,bytes,time_us\nall_reduce,8,100\n")
    sides = ["--side", "old=cat log.csv", "--side", "new=cat log.csv"]
    assert run("ddlb-experiment", "-o", "e.h5", *sides).stdout.startswith("PASS")
    assert len({row["run_id"] for row in exported("e.h5")}) == 6


def test_names_multiply_out_and_values_are_data():
    odd = "$(touch owned) a,b 'c'"
    options = ["--vary=OTHER=1", "--vary=OTHER=2", "--best", "--max-launches=1", "--format=json"]
    [ranking] = json.loads(run(*words(odd, "slow", options=options)).stdout)["rankings"]
    assert sorted(launches()) == [odd, odd, "slow", "slow"] and not Path("owned").exists()
    assert ranking["values"][-1]["value"].startswith("MODE=slow OTHER=")


def test_a_secret_value_is_in_no_output():
    options = ["--vary=MY_TOKEN=hunter2hunter2", "--vary=MY_TOKEN=hunter3hunter3"]
    result = run(*words(options=options))
    stored = run("ddlb-store", "export", "--format=json", "e.h5").stdout
    assert "hunter" not in result.stdout + result.stderr + stored


def test_a_ranking_drops_a_side_that_has_clearly_lost():
    run(*words("a", "b", "slow", options=["--best", "--threshold=0", "--max-launches=5"]))
    assert [launches().count(mode) for mode in ("a", "b", "slow")] == [5, 5, 3]


@pytest.mark.parametrize("mode", ["crash@2", "partial@3", "late@3", "hang@3"])
def test_a_launch_that_goes_wrong_is_failed(mode):
    result = run(*words("ok", mode, options=["--timeout=3"] * mode.startswith("hang")), status=1)
    assert "failed" in result.stdout and len(launches()) == 6
    assert len({run for run, status in statuses(mode) if status == "failed"}) == 1
    assert {status for _, status in statuses("ok")} == {"ok"}
    assert len(list(Path("e.h5.launches").glob("*/stderr"))) == 1


@pytest.mark.parametrize("link", ["e.h5.launches", "e.h5.launches/1", "e.h5.launches/1/data", ""])
def test_nothing_is_removed_through_a_link(link):
    precious = Path("mine/1/precious").absolute()
    precious.parent.mkdir(parents=True)
    precious.write_text("keep")
    if link:
        Path(link).parent.mkdir(parents=True, exist_ok=True)
        Path(link).symlink_to(Path("mine").absolute())
    command = 'ln -s "$PWD/mine" "$(dirname "$DDLB_OUTPUT")/made" && ./bench'
    sides = [f"--side={name}={command}" for name in "ab"]
    refused = link == "e.h5.launches"
    result = run("ddlb-experiment", "-o", "e.h5", *sides, status=2 * refused)
    assert precious.read_text() == "keep"
    assert "is a link" in result.stderr if refused else not Path("e.h5.launches").exists()


def test_the_very_first_launch_may_crash():
    assert "out of luck" in run(*words("crash@1", "ok"), status=None).stderr
    assert ("crash@1 #1", "failed") in statuses("crash@1")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_ends_the_launch_and_resuming_goes_on(how):
    command = words("ok", "hang@5")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as experiment:
        wait_until(lambda: Path("sleeper").exists() and Path("sleeper").read_text())
        experiment.send_signal(how)
    assert experiment.returncode == (3 if how == signal.SIGTERM else -how)
    wait_until(sleeper_is_gone)
    assert "--resume" in run(*command, status=2).stderr
    assert "another experiment" in run(*words("ok", "b", options=["--resume"]), status=2).stderr
    for _ in range(2):
        assert run(*words("ok", "hang@5", options=["--resume"])).stdout.startswith("PASS")
        assert len(launches()) == 7 and len(statuses("ok")) == len(statuses("hang@5")) == 3


def test_the_time_limit_ends_a_launch_that_hangs():
    result = run(*words("ok", "hang@3", options=["--time-limit=0.1"]), status=None)
    assert "time limit" in result.stderr and len(launches()) == 3 and sleeper_is_gone()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (words("ok"), "2 to 256 sides"),
        (words("a", "a"), "given twice"),
        (words("ok", "mute"), "that can be read"),
        (words("crash", "crash@2"), "every side failed"),
        (words("a", "b", options=["--min-launches=5", "--max-launches=4"]), "--max-launches"),
        (words("a", "b", options=["--vary=a b=1"]), "cannot set"),
        (words("a", "b", options=["--side=a=true"]), "belongs to no side"),
        (words("a", "b", options=["--threshold=x"]), "--threshold"),
        (words(options=[f"--vary=V{i // 2}={i}" for i in range(80)]), "more than 256"),
        ([*words("a", "b")[:-1], "./absent"], "absent"),
        (["ddlb-experiment", "-o", "e.h5", "--side=a=./absent", "--side=b=./bench"], "not found"),
        (["ddlb-experiment", "--side=a=./bench", "--side=b=./bench"], "-o FILE"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    result = run(*arguments, status=2)
    assert message in result.stderr and result.stdout == ""


@pytest.mark.parametrize("detach", ["timeout 600", "setsid", "setsid env -i"])
@pytest.mark.parametrize("end", ["exit", signal.SIGTERM, signal.SIGKILL])
def test_nothing_that_a_launch_detaches_outlives_the_experiment(detach, end):
    Path("inner").write_text("echo $$ >sleeper.new; mv sleeper.new sleeper; exec sleep 600")
    rest = "./bench" if end == "exit" else "wait"
    side = f"{detach} /bin/sh inner & until [ -s sleeper ]; do sleep 0.01; done; {rest}"
    sides = ["--side", f"a={side}", "--side", "b=./bench", "--max-launches=1"]
    with subprocess.Popen(["ddlb-experiment", "-o", "e.h5", *sides]) as experiment:
        wait_until(Path("sleeper").exists)
        if end != "exit":
            experiment.send_signal(end)
    wait_until(sleeper_is_gone)


@pytest.mark.parametrize("name", ["MAX_TOKEN_COUNT", "HF_TOKEN"])
def test_resuming_tells_hidden_values_apart(name):
    def experiment(*values, status):
        varied = [f"--vary={name}={value}" for value in values]
        options = ["-o", "e.h5", "--resume", "--max-launches=2", "--side=s=./bench"]
        return run("ddlb-experiment", *options, *varied, status=status)

    experiment(1, 2, status=0)
    experiment(1, 2, status=0)
    if name == "HF_TOKEN":
        assert "hidden value" in experiment(2, 1, status=2).stderr
    else:
        assert "hidden" not in experiment(2, 1, status=0).stdout


def test_a_side_that_unsets_a_variable_is_checked_too():
    Path("log").write_text("\n".join(["+ export NCCL_ALGO=Tree", *NcclTest().lines()]))
    command = ["ddlb-experiment", "-o", "e.h5", "--vary=NCCL_ALGO=Tree", "--vary=NCCL_ALGO="]
    assert "it ran with NCCL_ALGO=Tree" in run(*command, "--", "cat", "log", status=2).stderr


def test_a_variable_that_no_log_shows_was_only_asked_for():
    text = run(*words("x", "slow"), status=1).stdout
    assert "What was asked for: MODE" in text and "What changed" not in text


def test_a_full_disk_is_not_the_candidates_failure():
    Path("disk").mkdir()
    fill = "[ -e filled ] || { touch filled; cat /dev/zero >disk/junk; } 2>/dev/null; ./bench"
    experiment = f"ddlb-experiment -o disk/e.h5 --resume --side a=./bench --side 'b={fill}'"
    script = f"mount -t tmpfs -o size=2m t disk && ! {experiment} && rm disk/junk && {experiment}"
    if subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        pytest.skip("it takes root")
    result = run("unshare", "--mount", "sh", "-c", script)
    assert "the disk was full" in result.stderr and "failed" not in result.stdout


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "form",
    [
        "--password {}",
        "--credentials '{}'",
        "-genv HF_TOKEN {}",
        "-H 'PRIVATE-TOKEN: {}'",
        "-token={}",
        "-u me:{}",
        """--data '{{"api_key": "{}"}}'""",
        '"$HF_TOKEN"',
    ],
)
def test_a_secret_is_in_no_output_however_it_entered(form, seed):
    secret = "".join(random.Random(seed).choices("abcdefXYZ0123456789_.", k=7 + 9 * seed)) + "7q"
    Path("echoes").write_text('echo "srun: error: $*" | tee /dev/stderr; ./bench; exit 1')
    side = f"sh echoes {form.format(secret)}"
    varied = ["--vary", f"HF_TOKEN={secret}"] * ("$" in form)
    sides = ["--side", "a=./bench", "--side", f"b={side}", "--max-launches=1", *varied]
    result = run("ddlb-experiment", "-o", "e.h5", *sides, status=1)
    run("ddlb-report", "-o", "e.pdf", "e.h5", "--by=side", "--baseline=a")
    shown = (
        run("ddlb-store", "show", "--all", "e.h5").stdout + run("pdftotext", "e.pdf", "-").stdout
    )
    assert secret not in result.stdout + result.stderr + shown
    assert secret.encode() not in Path("e.h5").read_bytes()
    assert Path("e.h5.launches").stat().st_mode & 0o077 == 0

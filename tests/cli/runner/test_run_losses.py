"""What a launch must not leak, blend or lose."""

import os
import stat
from pathlib import Path

import pytest
from harness import run
from jobs import TINY, facts, fault, refused, table

SECRET = "c0rrect-h0rse"
TEST = """
name = "t"
test_template_name = "DDLBTest"
[cmd_args]
primitive = "tp_rowwise"
m = 8
n = 8
k = 8
[extra_env_vars]
"""


def write(path, text):
    Path(path).write_text(text)
    return path


def test_no_secret_reaches_the_store_and_it_still_resumes():
    config = write(
        "a.toml", TEST + 'HEADER = "x $MY_TOKEN"\nhttps_proxy = "http://a:pw4proxy@p.test"'
    )
    command = [
        "ddlb-run",
        config,
        "--device=cpu",
        "--resume",
        "-o",
        "a.h5",
        "--env",
        "GITHUB_PAT=it's me",
    ]

    def launch(token):
        variables = {
            "MY_TOKEN": token,
            "CUDA_X": f"-{token}-",
            "CUDA_REPO_URL": "ftp://a:pw4repo@r.test",
        }
        return run(*command, "--env", f"TYPED={token}", env=variables | {"NCCL_IB_PKEY": "7"})

    result = launch(SECRET)
    everything = result.stdout + result.stderr + str(table("a.h5", "facts"))
    assert [each for each in (SECRET, "pw4", "s me") if each in everything] == []
    assert facts("a.h5", "NCCL_IB_PKEY") == ["7"]
    assert "already finished" in launch("an0ther-t0ken").stderr


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("change", [{"NCCL_ALGO": "Tree"}, {"OPENBLAS_CORETYPE": "Prescott"}])
def test_resuming_on_another_stack_is_refused(finished, change):
    command = ["ddlb-run", *TINY, "-k", "8,16", "--resume", "-o", "a.h5"]
    run(*([] if finished else fault("crash", 16)), *command, status=0 if finished else -9)
    result = run(*command, env=change, status=2)
    assert f"{next(iter(change))} was unset" in result.stderr and "Results" not in result.stdout
    run(*command)


def test_resuming_adds_the_rows_that_the_csv_lacks_once():
    command = ["ddlb-run", *TINY, "--resume", "-o", "a.h5", "--output-csv", "a.csv"]
    run(*command, "--run", "first")
    before = Path("a.csv").read_text()
    run(*command, "--run", "second")
    after = Path("a.csv").read_text()
    write("a.csv", before)  # as a full disk leaves it
    for _ in range(2):
        run(*command, "--run", "second")
        assert Path("a.csv").read_text() == after


def test_a_journal_is_no_more_readable_than_its_store_and_is_never_deleted_unread():
    run("ddlb-run", *TINY, "-o", "a.h5")
    os.chmod("a.h5", 0o600)
    run(*fault("crash", 16), "ddlb-run", *TINY, "-k", "8,16", "--append", "-o", "a.h5", status=-9)
    journal = Path("a.h5.journal").read_bytes()
    os.rename("a.h5", "moved.h5")
    assert stat.S_IMODE(os.stat("a.h5.journal").st_mode) == 0o600
    assert "a.h5.journal.unused" in run("ddlb-run", *TINY, "-o", "a.h5").stderr
    assert Path("a.h5.journal.unused").read_bytes() == journal
    assert stat.S_IMODE(os.stat("a.h5.journal.unused").st_mode) == 0o600


def test_the_commands_in_a_report_are_safe_to_paste():
    for mode in ("--force", "--append"):
        run("ddlb-run", *TINY, mode, "-oa.h5", "--output-csv", "a.csv", "--label", "note=a;b")
    before = [Path(name).read_bytes() for name in ("a.h5", "a.csv")]
    run("ddlb-report", "-o", "a.pdf", "a.h5")
    text = run("pdftotext", "-layout", "a.pdf", "-").stdout.split("To measure again")[-1]
    [_, command] = text.split("$")
    run("sh", "-c", " ".join(command.split("\n\n")[0].split()))
    assert [Path(name).read_bytes() for name in ("a.h5", "a.csv")] == before
    assert len(list(Path().glob("again-*.h5"))) == 1


def test_variables_that_double_are_refused():
    doubling = "".join(f'V{i + 1} = "$V{i}:$V{i}"\n' for i in range(40))
    config = write("a.toml", TEST + 'V0 = "x"\n' + doubling)
    assert "the limit for a variable" in refused("--dry-run", config)


def test_a_folder_of_tests_may_link_to_itself():
    Path("tests").mkdir()
    write("tests/t.toml", TEST)
    for i in range(100):
        Path(f"tests/loop{i}").symlink_to(".")
    scenario = write("s.toml", 'name = "s"\n[[Tests]]\nid = "a"\ntest_name = "t"\n')
    assert "1 case" in run("ddlb-run", "--dry-run", scenario, "tests", timeout=60).stdout

"""The help, the manual pages, the completions and the manual's own text."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, run

PROGRAMS = sorted(path.name for path in (BUILD / "bin").glob("ddlb-*"))
STORE_COMMANDS = ["show", "export", "import", "merge", "relabel", "verify", "recover"]
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]


def options_of(program):
    commands = [[verb] for verb in STORE_COMMANDS] if program == "ddlb-store" else [[]]
    helps = "".join(run(program, *words, "--help").stdout for words in commands)
    return set(re.findall(r"^  (?:-., )?(--[a-z-]+)", helps, re.M))


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_option_is_in_the_manual_page_and_the_manual(program):
    page = BUILD / f"share/man/man1/{program}.1"
    shown = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=120n", page)
    assert shown.stderr == ""
    manual = "".join(path.read_text() for path in PAGES)
    for text in (shown.stdout, manual):
        absent = {name for name in options_of(program) if not re.search(rf"{name}\b(?!-)", text)}
        assert absent <= ({"--m", "--n", "--k"} if text is manual else set())


def bash_completes(line):
    words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
    script = f"""source {BUILD}/share/bash-completion/completions/{words[0]}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _{words[0].replace("-", "_")}
        echo "${{COMPREPLY[@]}}" """
    return run("bash", "-c", script, "-", *words).stdout.split()


def zsh_completes(line):
    """Types the line and a tab into a real shell."""
    script = """zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -u -D; bindkey -e"
        zpty -w shell "$2"$'\\t\\001'"print -r -- >typed "
        zpty -w shell exit; zpty -r shell >/dev/null; cat typed"""
    folder = BUILD / "share/zsh/vendor-completions"
    return run("zsh", "-fc", script, "-", folder, line, env={"TERM": "xterm"}).stdout.split()[-1]


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("ddlb-compare --thre", "--threshold"),
        ("ddlb-compare --format ju", "junit"),
        ("ddlb-report --paper=le", "letter"),
        ("ddlb-store rel", "relabel"),
        ("ddlb-store export --format dd", "ddlb-csv"),
        ("ddlb-experiment --max", "--max-launches"),
        *[("ddlb-run --primitive ep_d", "ep_dispatch")] * ("ddlb-run" in PROGRAMS),
    ],
)
def test_both_shells_complete(line, word):
    assert bash_completes(line) == [word]
    assert zsh_completes(line).rstrip("=").endswith(word)


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, SOURCE / "CHANGELOG.md", SOURCE / "schemas/hdf5.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


@pytest.mark.skipif("ddlb-run" not in PROGRAMS, reason="this build has no ddlb-run")
@pytest.mark.parametrize("page", sorted(SOURCE.glob("docs/guide/*.md")), ids=lambda page: page.stem)
def test_the_guide_s_commands_run_as_printed(page):
    """A console block is run, and a block of Python is the file that its first line names."""
    shutil.copytree(SOURCE / "samples", "samples")
    Path("python3").symlink_to(sys.executable)
    variables = {"DDLB_DEVICE": "cpu", "PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    variables["OMPI_MCA_rmaps_base_oversubscribe"] = "1"
    variables["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"
    for name, text in re.findall(r"```python\n# (\S+)\n(.*?)```", page.read_text(), re.S):
        Path(name).write_text(text)
    blocks = "".join(re.findall(r"```console\n(.*?)```", page.read_text(), re.S))
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", blocks, re.M)
    assert len(steps) >= 2
    for command, printed in steps:
        result = run("bash", "-c", command, env=variables, status=None)
        is_measured = "mpirun" in command
        is_gate = re.search(r"\bddlb-(compare|experiment)\b", command)
        assert result.returncode in ((0, 1, 3) if is_gate else (0,)), command + result.stderr
        for line in [] if is_measured else printed.splitlines():
            assert line.strip() == "..." or line in result.stdout + result.stderr, command

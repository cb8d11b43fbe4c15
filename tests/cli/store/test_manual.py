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


# A constant of store/analysis, and how a page says it. {} is its value.
CONSTANTS = {
    "docs/decision-rule.md": [
        ("ALIKE_LOAD_RATIO", "within a factor of {}"),
        ("SLOW_LAUNCH_RATIO", "beyond {} times the middle one"),
        ("LEAST_LAUNCH_SPREAD", "is at least {:.1%}²"),
        ("MAX_PRIOR_WEIGHT", "a weight of up to {:.0f},"),
        ("NEARBY_VARIANCES", "of the {:.0f} nearest"),
        ("LEAST_SWEEP_SPREAD", "and at least {:.1%},"),
        ("SWEEP_FREEDOM", "with {:.0f} degrees of freedom"),
        ("SIGNIFICANCE", "false discovery rate of {:.0%} (Benjamini"),
        ("QUIET_ERROR", "*e* is over {:.1%}"),
        ("SUSPECT_P", "has p < {}"),
        ("SPLIT_EXCESS", "an excess of {:.2f} by"),
        ("MOST_HIDDEN", "could hide a slowdown of {:.0%}"),
        ("RULED_OUT_P", "gives under {:.1%}"),
        ("EARLY_DISCOVERY_RATE", "false discovery rate of {:.0%}, shared"),
        ("LEAST_LAG", "in the baseline by {:.0%}"),
        ("LEAST_RATIO", "takes {} times the other's slowest"),
        ("LEAST_RATIO_IN_ONE_LAUNCH", "it must be {} times"),
        ("LEAST_NOISE", "at least {:.1%}, and for a case"),
        ("UNKNOWN_NOISE", "it is taken to be {:.0%}"),
        ("NIGHTS_BEFORE", "with up to {:.0f} before it"),
        ("MOST_STRAY", "to {} times the change"),
        ("FALSE_ALARM_RATE", "significant at {:.0%} over all nights and cases"),
        ("CHIP_SPREAD", "that differ by {:.1%}"),
    ],
    "docs/fleets.md": [
        ("SLIGHT_LAG", "a level up to {:.0%} slower"),
        ("FLEET_FALSE_ALARMS", "a {:.0%} chance of a false alarm"),
        ("SHORTEST_PROBE_US", "Times under {:.0f} µs"),
    ],
    "docs/health.md": [
        ("LEAST_SHARE_INSIDE", "short below {:.0%} of the ring's"),
        ("PAYLOAD", "expected to reach {:.0%} of the rate"),
        ("LEAST_SHARE_OF_MANY", "or {:.0%} on more"),
        ("MANY_HOSTS", "on more than {:.0f} hosts"),
        ("GROSS_SHORTFALL", "below {:.0%} of the usual bar"),
    ],
    "docs/compare.md": [
        ("MOST_HIDDEN", "a slowdown of {:.0%}"),
        ("MAX_RANKED_VALUES", "The limit is {:.0f} values"),
    ],
    "report/pages/method.c": [
        ("SIGNIFICANCE", "false discoveries held to {:.0%}"),
        ("RULED_OUT_P", "at {:.1%} shared among"),
    ],
}


@pytest.mark.parametrize("page", CONSTANTS)
def test_the_manual_and_the_method_page_have_the_code_s_constants(page):
    code = "".join(path.read_text() for path in SOURCE.glob("store/analysis/**/*.[ch]"))
    text = " ".join(re.sub(r'"\n *"', "", (SOURCE / page).read_text()).split())
    for name, words in CONSTANTS[page]:
        [value] = re.findall(rf"^#define {name} ([\d.]+)", code, re.M)
        assert words.format(float(value)) in text, name

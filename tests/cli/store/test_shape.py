"""The shape of the source, as docs/development.md maps it, and what its one vocabulary ensures."""

import math
import re
import statistics
from collections import defaultdict
from pathlib import Path

import pytest
from harness import SOURCE, exported, run
from launches import Key, Launch, answer, save

LAYERS = {
    "runner": "job watchdog output machine adapters sweep config measure drivers plan",
    "report": "pages charts layout canvas",
    "store": "commands present analysis formats file workload model base",
}


def sources(suffix="c h cu cpp"):
    for top in LAYERS:
        for path in (SOURCE / top).rglob("*"):
            if path.suffix[1:] in suffix.split():
                yield path.relative_to(SOURCE), path.read_text()


def depth(path):
    top, folder, *rest = path.parts
    return LAYERS[top].split().index(folder) if rest else -1


def test_folders_include_only_downward():
    upward = []
    for path, text in sources():
        for header in map(Path, re.findall(r'#include "(.+)"', text)):
            if header.parts[0] != path.parts[0]:
                wrong = header.parts[0] != "store"
            else:
                wrong = depth(header) < depth(path)
            if wrong or ("parts" in path.parts and header.parent.name == "pages"):
                upward.append(f"{path} includes {header}")
    assert not upward


def test_no_two_public_types_share_a_name():
    places = defaultdict(set)
    for path, text in sources("h"):
        for name in re.findall(r"^(?:\}|typedef [^;(\n]*[ *}]) ?([A-Z]\w+);", text, re.M):
            places[name].add(str(path))
    assert len(places) > 100
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_only_commands_parse_options():
    users = {path.parts[:2] for path, text in sources() if "base/options.h" in text}
    assert {folder for top, folder in users if top == "store"} == {"base", "commands"}


def test_only_launches_decides_what_a_launch_is_worth():
    asking = ("store/analysis", "store/present", "report")
    readers = {
        str(path)
        for path, text in sources()
        if str(path).startswith(asking)
        and "launches" not in path.parts
        and re.search(r"FACT_DISTURBED|FACT_OTHERS|->shared_gpu|>is_lost|skipped_find", text)
    }
    assert readers == {"report/pages/environment.c"}  # It lists each run as it is stored.


def test_the_map_has_every_folder():
    text = (SOURCE / "docs/development.md").read_text()
    folders = {path.parent.name for path, _ in sources()}
    assert [name for name in folders if f"{name}/`" not in text] == []


@pytest.mark.parametrize("launches", [[[100, 400]], [[100, 400], [190, 210], [900, 900, 900]]])
def test_a_summary_and_a_comparison_agree_and_follow_from_the_export(launches):
    def side(name, scale):
        cases = [{Key(bytes=1024): [[scale * time] * 3 for time in each]} for each in launches]
        return save(name, [Launch(each) for each in cases])

    [case] = answer(side("a.h5", 1.01), side("b.h5", 1))["comparisons"][0]["cases"]
    rounds = defaultdict(list)
    for row in exported("b.h5"):
        rounds[row["run_id"]].append(math.log(float(row["median_us"])))
    kept = sorted(map(statistics.median, rounds.values()))[: case["candidate_launches"]]
    assert case["candidate_us"] == pytest.approx(math.exp(statistics.mean(kept)))

    run("ddlb-report", "-o", "b.pdf", "b.h5")
    text = run("pdftotext", "-layout", "b.pdf", "-").stdout
    assert re.search(rf"1 KiB +. ok +{case['candidate_us']:.0f} µs", text)
    assert round(case["candidate_us"]) == 200


def test_a_foreign_name_says_nothing_of_the_work():
    names = ["flux", "flux_AG_after_off", "flux;size=sharded", "serial;order=AG_after"]
    rows = [f"tp_columnwise,{name},single,8,1024,1024,1024,50" for name in names]
    Path("a.csv").write_text("\n".join(["primitive,impl,dtype,ranks,m,n,k,time_us", *rows]))
    found = {row["impl"]: (row["dtype"], float(row["tflops"])) for row in exported("a.csv")}
    whole = 2 * 1024**3 / 50e6
    rates = [whole] * 3 + [whole / 8]
    assert found == {
        name: ("float32", pytest.approx(rate)) for name, rate in zip(names, rates, strict=True)
    }


@pytest.mark.parametrize(
    "line",
    [
        "Tue Mar  3 14:05:00 +04 2026",
        "2026-03-03 14:05:00 +04",
        "2026-03-03T14:05:00.25+04:00",
        "Start time: Tue, 03 Mar 2026 14:05:00 +0400",
        "Tue 03 Mar 2026 10:05:00 AM UTC",
        "Tue Mar  3 10:05:00 AM UTC 2026",
    ],
)
def test_a_date_keeps_its_zone(line):
    log = (SOURCE / "tests/fuzz/corpus/osu/extremes.out").read_text()
    Path("a.log").write_text(f"{line}\n{log}")
    assert exported("a.log", "--ranks", 4)[0]["started"] == "2026-03-03T10:05:00Z"

"""--best, and the exports that go with it."""

import csv
import io
import random
import sys
import tarfile

import pytest
from harness import SOURCE, exported, real_data, run
from launches import KIB, Machine, answer, gemms, refusal, save, sizes


def clusters(keys, count=3, **slow):
    machine = Machine()
    return [
        launch
        for name, factor in slow.items()
        for launch in machine.launches(count, keys, factor, cluster=name)
    ]


def ranking(launches, key="cluster", *options):
    [result] = answer(save("all.h5", launches), "--best", key, *options, status=0)["rankings"]
    return result


def test_the_order_has_intervals_and_equals_tie():
    result = ranking(clusters(sizes(), count=5, a=1.2, b=1.0, c=1.0))
    assert [value["value"] for value in result["values"]][2] == "a"
    assert result["values"][2]["ratio_low"] < 1.2 < result["values"][2]["ratio_high"]
    assert all("a" not in case["best"] for case in result["cases"])
    assert sum(sorted(case["best"]) == ["b", "c"] for case in result["cases"]) >= 11


def test_the_winner_changes_with_the_size():
    result = ranking(clusters(sizes(), ring=lambda k: 1.3 if k.bytes < 64 * KIB else 0.8, tree=1.0))
    ranges = [(r["from"]["bytes"], r["to"]["bytes"], r["best"]) for r in result["ranges"]]
    assert ranges == [(KIB, 32 * KIB, ["tree"]), (64 * KIB, 2048 * KIB, ["ring"])]


def test_values_are_ranked_on_the_cases_that_they_share():
    launches = clusters(sizes(12), a=1.0, b=1.1) + clusters(sizes(4), c=1.3)
    result = ranking(launches)
    assert (result["shared_cases"], len(result["cases"])) == (4, 12)
    assert result["values"][2]["ratio"] == pytest.approx(1.3, rel=0.02)
    assert "share" in run("ddlb-compare", "all.h5", "--best", "cluster").stdout


def test_a_value_that_failed_a_case_cannot_win_it():
    launches = clusters(sizes(), a=0.5, b=1.0)
    launches[0].cases[sizes()[3]] = ["invalid"]
    case = ranking(launches)["cases"][3]
    assert (case["best"], case["failed"]) == (["b"], ["a"])


def test_a_value_that_failed_somewhere_cannot_lead_unless_all_did():
    launches = clusters(sizes(), a=0.5, b=1.0)
    launches[0].cases[sizes()[3]] = ["invalid"]
    result = ranking(launches)
    assert [(v["value"], v["best"]) for v in result["values"]] == [("b", True), ("a", False)]
    assert "that never failed is b." in result["headline"] and "failed with a" in result["headline"]
    launches[-1].cases[sizes()[4]] = ["invalid"]
    assert ranking(launches)["values"][0]["value"] == "a"


def test_the_order_of_runs_and_a_common_factor_change_nothing():
    launches = clusters(sizes(), a=1.0, b=1.01, c=1.03)
    first = [case["best"] for case in ranking(launches)["cases"]]
    random.Random(1).shuffle(launches)
    for launch in launches:
        launch.cases = {
            key: [8 * times for times in rounds] for key, rounds in launch.cases.items()
        }
    assert [case["best"] for case in ranking(launches)["cases"]] == first


def test_a_setting_that_is_not_set_competes_and_a_foreign_schedule_too():
    machine = Machine()
    launches = machine.launches(3, sizes()) + machine.launches(
        3, sizes(), 1.2, requested={"NCCL_ALGO": "Tree"}
    )
    assert [v["value"] for v in ranking(launches, "NCCL_ALGO")["values"]] == ["(not set)", "Tree"]
    keys = gemms("serial;backend=nccl;order=AG_before") + gemms("flux") + gemms("compute_only")
    speeds = {"flux": 0.8, "compute_only": 0.5}
    result = ranking(machine.launches(3, keys, lambda key: speeds.get(key.impl, 1)), "impl")
    assert {tuple(case["best"]) for case in result["cases"]} == {("flux",)}
    marks = {(row["impl"].split(";")[0], row["best"]) for row in exported("all.h5")}
    assert marks == {("flux", "true"), ("serial", "false"), ("compute_only", "")}


def test_nothing_to_rank_is_refused():
    assert "only one value" in refusal(save("a.h5", clusters(sizes(), a=1.0)), "--best", "cluster")
    unlike = clusters(sizes(), a=1.0) + clusters(sizes(ranks=4), b=1.0)
    assert "--ignore ranks" in refusal(save("b.h5", unlike), "--best", "cluster")
    assert "different questions" in refusal("b.h5", "--best", "cluster", "--history")


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "junit", "prometheus"])
def test_every_format_names_the_values(form):
    save("all.h5", clusters(sizes(), east=1.0, west=1.2))
    text = run("ddlb-compare", "all.h5", "--best", "cluster", "--format", form).stdout
    assert "east" in text and "west" in text


def test_the_review_has_the_note_as_plain_text_and_blames_nobody(tmp_path):
    save("all.h5", clusters(sizes(), east=1.0, west=1.2))
    (tmp_path / "note.txt").write_text("Buy <b>east</b>: 5 µs.\n")
    run("ddlb-report", "all.h5", "--best", "cluster", "--note", "note.txt", "-o", "r.pdf")
    text = run("pdftotext", "-l", "1", "r.pdf", "-").stdout
    assert "Buy <b>east</b>: 5 µs." in text and "the fastest cluster is east" in text
    assert "regressed" not in text.lower()


def test_a_column_tells_settings_apart_also_in_pandas():
    machine = Machine()
    launches = [
        machine.launch(sizes(2), slow, requested={"NCCL_ALGO": value}, hosts=("a", "b"))
        for value, slow in [("NA", 1), ("Tree", 2)]
    ]
    text = run(
        "ddlb-store", "export", save("a.h5", launches), "--column=NCCL_ALGO", "--column=host"
    )
    cells = {(row["NCCL_ALGO"], row["host"]) for row in csv.DictReader(io.StringIO(text.stdout))}
    assert cells == {("NA", "a;b"), ("Tree", "a;b")}
    assert "NCCL_ALGO" in run("ddlb-store", "export", "a.h5", "--column=NCCL_ALG", status=2).stderr
    table = run(sys.executable, SOURCE / "samples/notebook.py", "a.h5", "NCCL_ALGO").stdout
    assert table.split()[1:3] == ["NA", "Tree"] and table.split()[-2:] == ["0.16", "0.08"]


def test_three_real_clouds_are_ranked_at_each_scale():
    with tarfile.open(real_data("public/clouds.tar.gz")) as archive:
        archive.extractall()
    options = ["--from-path", "{cluster}/{nodes}/*", "--best", "cluster", "--ignore", "ranks"]
    [result] = answer("clouds", *options, status=0)["rankings"]
    assert [value["value"] for value in result["values"]] == ["eks", "gke", "aks"]
    assert {case["nodes"] for case in result["cases"]} == {32, 64, 128, 256}
    assert result["differences"]["ranks a node"] == {"aks": "96", "eks": "96", "gke": "56"}

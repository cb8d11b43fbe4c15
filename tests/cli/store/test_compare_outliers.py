"""--outliers: the bad node, and only that one."""

import itertools
import re
from xml.etree import ElementTree

import pytest
from harness import real_data, run
from launches import Key, Launch, Machine, answer, findings, refusal, save, sizes
from logs import NcclTest, write

KEYS = sizes(12) + sizes(12, primitive="all_gather")
HOSTS = [f"node{number}" for number in range(1, 11)]
ALONE = [(host,) for host in HOSTS]
RING = list(zip(HOSTS, HOSTS[1:] + HOSTS[:1], strict=True))


def all_pairs(count):
    return list(itertools.combinations(HOSTS[:count], 2))


def survey(teams, slow=(), crashing=(), factor=1.15, noise=0.01):
    machine = Machine(noise=noise, rounds=1)
    launches = [
        Launch({Key(): ["failed"]}, hosts=team)
        if {*team, team} & set(crashing)
        else machine.launch(KEYS, factor if {*team, team} & set(slow) else 1, hosts=team)
        for team in teams
    ]
    document = answer("--outliers", "host", save("fleet.h5", launches))
    assert document["passed"] == (document["outliers"] == [] and not crashing)
    return document


def named(document):
    return sorted((each["value"], each["failed"]) for each in document["outliers"])


@pytest.mark.parametrize("teams", [ALONE, ALONE[:3], RING, *map(all_pairs, (3, 4, 10))])
def test_one_bad_host_is_named_and_its_partners_are_not(teams):
    assert named(survey(teams)) == []
    assert named(survey(teams, crashing=["node2"])) == [("node2", True)]
    [outlier] = survey(teams, slow=["node2"])["outliers"]
    assert (outlier["value"], outlier["failed"]) == ("node2", False)
    assert outlier["ratio"] == pytest.approx(1.15, abs=0.015)


def test_a_host_between_two_bad_ones_is_cleared():
    bad = ["node2", "node4"]
    assert named(survey(RING, slow=bad)) == [(host, False) for host in bad]
    assert named(survey(RING, crashing=bad)) == [(host, True) for host in bad]
    assert named(survey(all_pairs(4), crashing=bad)) == [(host, True) for host in bad]


def test_slow_and_crashing_hosts_are_told_apart():
    document = survey(all_pairs(6), slow=["node1"], crashing=["node5"])
    assert named(document) == [("node1", False), ("node5", True)]


def test_hosts_that_never_ran_apart_share_the_blame():
    document = survey(RING[::2], slow=["node3"])
    assert named(document) == [("node3", False), ("node4", False)]
    assert all("never ran without" in each["reason"] for each in document["outliers"])


@pytest.mark.parametrize("fault", ["slow", "crashing"])
def test_a_bad_link_blames_no_host(fault):
    document = survey(all_pairs(6), factor=1.5, **{fault: [("node2", "node5")]})
    assert named(document) == []
    assert "(node2 and node5)" in findings(document["fleets"][0], "warning")
    places = [each["where"] for each in document["fleets"][0]["faults"]]
    assert places == (["node2 and node5"] if fault == "crashing" else [])


def test_a_fault_that_slows_only_some_cases_is_found():
    def large_gathers(key):
        return 1.4 if key.primitive == "all_gather" and key.bytes >= 64 * 1024 else 1

    [outlier] = survey(ALONE, slow=["node7"], factor=large_gathers)["outliers"]
    assert outlier["ratio"] == pytest.approx(1.4, abs=0.02)
    assert "6 longest all_gather" in outlier["reason"]


def test_a_fast_host_is_no_outlier():
    assert named(survey(ALONE, slow=["node7"], factor=0.7)) == []


def test_a_wrong_result_is_a_failure_unless_every_host_has_it():
    machine = Machine()
    launches = [machine.launch(KEYS, hosts=team) for team in ALONE]
    for launch in launches:
        launch.cases[KEYS[0]] = ["failed"]
    launches[4].cases[KEYS[5]][1] = "invalid"
    document = answer("--outliers", "host", save("fleet.h5", launches), status=1)
    assert named(document) == [("node5", True)]
    assert "1 case failed in every run" in findings(document["fleets"][0], "warning")


def junit_failures(*inputs):
    result = run("ddlb-compare", "--outliers", "host", "--format", "junit", *inputs, status=1)
    suites = ElementTree.fromstring(result.stdout)
    names = [test.get("name") for test in suites.findall(".//testcase[failure]")]
    assert suites.get("failures") == str(len(names))
    return names


def test_wrong_results_fail_even_if_all_pairs_have_them():
    machine = Machine()
    launches = [machine.launch(KEYS, hosts=team) for team in RING]
    launches[1].cases[KEYS[5]][1] = "invalid"
    assert junit_failures(save("fleet.h5", launches)) == ["node2 and node3"]
    for launch in launches:
        launch.cases[KEYS[5]][1] = "invalid"
    answer("--outliers", "host", save("fleet.h5", launches), status=1)


@pytest.mark.parametrize(
    ("last_words", "blamed"),
    [(["node4: Test CUDA failure common.cu:1000 'unknown error'"], "node4"), ([], "crash.log")],
)
def test_a_run_that_dies_before_its_ranks_are_listed_fails(last_words, blamed):
    logs = [write(f"{team[0]}.log", NcclTest(hosts=team).lines()) for team in ALONE[:3]]
    crash = write("crash.log", NcclTest().opening()[:5] + last_words)
    assert junit_failures(*logs, crash) == [blamed]


def test_each_cluster_is_a_fleet_of_its_own():
    machine = Machine()
    launches = [
        machine.launch(KEYS, 2 if i < 3 else 1, hosts=team, cluster="old" if i < 3 else "new")
        for i, team in enumerate(ALONE)
    ]
    path = save("fleet.h5", launches)
    fleets = answer("--outliers", "host", path, status=0)["fleets"]
    assert [fleet["within"] for fleet in fleets] == ["cluster=new", "cluster=old"]
    assert len(answer("--outliers", "host", path, "--ignore", "cluster")["outliers"]) == 3


def test_two_hosts_are_too_few():
    machine = Machine()
    path = save("fleet.h5", [machine.launch(KEYS, hosts=team) for team in ALONE[:2]])
    assert "at least 3" in refusal("--outliers", "host", path)


def test_the_measured_fleet_has_no_outlier_until_a_node_is_slowed(tmp_path):
    logs = sorted(real_data("public/fleet").iterdir())
    assert "No outlier among 10" in run("ddlb-compare", "--outliers", "host", *logs).stdout

    def slow_down(row):
        cells = row[0].split()
        for time in (5, 9):
            cells[time] = f"{float(cells[time]) * 1.15:.2f}"
            for rate in (time + 1, time + 2):
                cells[rate] = f"{float(cells[rate]) / 1.15:.2f}"
        return "  " + "  ".join(cells)

    for log in logs:
        (tmp_path / "slow.log").write_text(re.sub(r"(?m)^ +\d+ .*$", slow_down, log.read_text()))
        others = [each for each in logs if each != log]
        [outlier] = answer("--outliers", "host", "slow.log", *others, status=1)["outliers"]
        assert outlier["value"] in log.name
        assert outlier["ratio"] == pytest.approx(1.15, abs=0.01)

"""What is compared with what: candidates, --by, --within, --ignore, --latest, and bad usage."""

import numpy as np
import pytest
from harness import run
from launches import (
    Key,
    Launch,
    Machine,
    answer,
    compare,
    counts,
    findings,
    refusal,
    save,
    sides,
    sizes,
)

KEYS = sizes(12)


def outcomes(document, *names):
    return [(*(each[name] for name in names), counts(each)) for each in document["comparisons"]]


def night(day):
    return f"2026-03-{day:02}T02:00:00Z"


def test_each_candidate_is_compared_with_the_baseline():
    machine = Machine()
    paths = [save(f"{i}.h5", machine.launches(3, KEYS, f)) for i, f in enumerate([1, 1, 1.5])]
    assert outcomes(answer(*paths, status=1), "baseline", "candidate", "passed") == [
        ("0.h5", "1.h5", True, {"not_slower": 12}),
        ("0.h5", "2.h5", False, {"regressed": 12}),
    ]


def test_a_folder_is_one_side(tmp_path):
    machine = Machine()
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
        for i in range(3):
            save(f"{folder}/{i}.h5", [machine.launch(KEYS)])
    [comparison] = answer("old", "new", status=0)["comparisons"]
    assert {case["candidate_launches"] for case in comparison["cases"]} == {3}


@pytest.fixture
def virtualized():
    machine = Machine()
    speeds = {"bare_metal": 1, "passthrough": 1, "vgpu": 1.3}
    launches = [
        machine.launch(KEYS, factor, observed={"virtualization": kind}, hosts=("n1", "n2"))
        for kind, factor in speeds.items()
        for _ in range(3)
    ]
    return save("all.h5", launches)


def test_by_makes_a_side_of_each_value(virtualized):
    document = answer(virtualized, "--by", "virtualization", "--baseline", "bare_metal", status=1)
    assert outcomes(document, "baseline", "candidate") == [
        ("virtualization=bare_metal", "virtualization=passthrough", {"not_slower": 12}),
        ("virtualization=bare_metal", "virtualization=vgpu", {"regressed": 12}),
    ]


def test_by_a_part_of_the_key_matches_across_it():
    keys = KEYS + sizes(12, dtype="float32")
    launches = Machine().launches(3, keys, lambda key: 2 if key.dtype == "float32" else 1)
    document = answer(save("all.h5", launches), "--by", "dtype", "--baseline", "float16")
    assert outcomes(document, "candidate") == [("dtype=float32", {"regressed": 12})]


def test_runs_without_the_key_are_left_out_or_are_the_baseline():
    machine = Machine()
    launches = [machine.launch(KEYS, requested=r) for r in ({}, {"SHARP": "0"}, {"SHARP": "1"})]
    path = save("all.h5", launches)
    assert "left out" in run("ddlb-compare", path, "--by", "SHARP", "--baseline", "0").stderr
    document = answer(path, "--by", "SHARP", "--baseline", "")
    assert [each["candidate"] for each in document["comparisons"]] == ["SHARP=0", "SHARP=1"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--by virtualisation --baseline x", ["did you mean 'virtualization'", "primitive"]),
        ("--by virtualization --baseline bare", ["bare_metal", "passthrough", "vgpu"]),
        ("--by virtualization", ["--baseline", "vgpu"]),
        ("--by host --baseline n1", ["several values", "n1 and n2"]),
        ("--by cluster --baseline default", ["no candidate"]),
        ("--by dtype,ranks --baseline x", ["one KEY"]),
        ("all.h5 --baseline vgpu", ["--by"]),
        ("all.h5 --within rack", ["--within", "rack", "virtualization"]),
        ("all.h5 --ignore dtyp", ["--ignore", "did you mean 'dtype'"]),
        ("all.h5 --where dtype=float8", ["float8", "float16"]),
        ("all.h5 --where colour=red", ["colour", "virtualization"]),
        ("all.h5 --threshold abc", ["--threshold", "abc"]),
        ("all.h5 --threshold nan", ["--threshold"]),
        ("all.h5 --threshold=-1", ["--threshold"]),
        ("all.h5 --latest 0", ["--latest"]),
        ("all.h5 --latest 1", ["--started"]),
        ("all.h5 --fail-on regresed", ["did you mean 'regressed'", "unstable"]),
        ("all.h5 --fail-on=", ["--fail-on"]),
        ("all.h5 --format yaml", ["yaml", "junit"]),
        ("absent.h5", ["absent.h5"]),
        ("", ["CANDIDATE", "--by"]),
        ("--outliers host --latest 1", ["--latest", "--outliers"]),
        ("--outliers rack", ["rack", "host"]),
    ],
)
def test_bad_usage_is_refused_with_the_cause(virtualized, options, words):
    message = refusal(virtualized, *options.split())
    assert [word for word in words if word not in message] == []


def test_an_empty_side_is_refused():
    machine = Machine()
    paths = sides([machine.launch(KEYS)], [machine.launch(sizes(3, dtype="float32"))])
    assert "'b.h5' has no case that matches --where" in refusal(*paths, "--where", "dtype=float16")
    assert "'empty.h5' has no case" in refusal("a.h5", save("empty.h5", [Launch({})]))
    assert "INPUT" in refusal()


def test_where_keeps_the_matching_cases():
    machine = Machine()
    both = machine.launches(3, KEYS), machine.launches(3, KEYS, lambda key: key.bytes / 1024)
    assert counts(compare(*both, "--where", "bytes=1K", status=0)) == {"not_slower": 1}


@pytest.mark.parametrize(
    ("gate", "status"),
    [("missing", 1), ("regressed,failed", 0), ("new", 1), ("none", 0), ("suspect, missing", 1)],
)
def test_fail_on_chooses_what_stops_the_gate(gate, status):
    machine = Machine()
    both = machine.launches(3, KEYS[1:]), machine.launches(3, KEYS[:-1])
    compare(*both, "--fail-on", gate, status=status)


def test_within_compares_like_with_like():
    machine = Machine()

    def side(factors):
        return [machine.launch(KEYS, f, labels={"rack": r}) for r, f in factors * 3]

    paths = sides(side([("r1", 1), ("r2", 5)]), side([("r1", 2), ("r2", 5)]))
    assert outcomes(answer(*paths, "--within", "rack", status=1), "within") == [
        ("rack=r1", {"regressed": 12}),
        ("rack=r2", {"not_slower": 12}),
    ]


def in_clusters(*names):
    machine = Machine(seed=len(names))
    return [machine.launch(KEYS, cluster=name) for name in names * 3]


def test_clusters_are_never_pooled_by_accident():
    paths = sides(in_clusters("east", "west"), in_clusters("east", "north", "south"))
    assert outcomes(answer(*paths, status=1), "within") == [
        ("cluster=east", {"not_slower": 12}),
        ("cluster=north", {"new": 12}),
        ("cluster=south", {"new": 12}),
        ("cluster=west", {"missing": 12}),
    ]
    [pooled] = answer(*paths, "--ignore", "cluster", status=0)["comparisons"]
    assert pooled["cases"][0]["candidate_launches"] == 9


def test_one_cluster_against_another_is_ordinary():
    comparison = compare(in_clusters("east"), in_clusters("west"), status=0)
    assert "cluster east -> west" in findings(comparison, "environment")


def test_sides_that_share_no_cluster_are_refused():
    message = refusal(*sides(in_clusters("east", "west"), in_clusters("north")))
    assert "--by" in message and "--ignore cluster" in message


@pytest.mark.parametrize("job_for_each_case", [False, True])
def test_a_nightly_gate_fails_until_the_regression_is_mended(job_for_each_case):
    machine = Machine(noise=0.01)
    jobs = [[key] for key in KEYS] if job_for_each_case else [KEYS]
    save("accepted.h5", [machine.launch(job) for job in jobs * 3])
    nights = []
    for day, factor in enumerate([1, 1, 1.3, 1.3, 1.3, 1.3, 1], start=1):
        slow = {key: factor if key in KEYS[4:7] else 1 for key in KEYS}
        nights += [machine.launch(job, slow.get, started=night(day)) for job in jobs]
        path = save("nightly.h5", nights)
        document = answer("accepted.h5", path, "--latest", 1, status=int(factor > 1))
        [comparison] = document["comparisons"]
        assert {each["started"] for each in comparison["candidate_runs"]} == {night(day)}
    assert "2026-03-07 02:00" in run("ddlb-compare", "accepted.h5", path, "--latest", 1).stdout


def test_latest_needs_enough_runs():
    machine = Machine()
    paths = sides([machine.launch(KEYS)], [machine.launch(KEYS, started=night(d)) for d in (1, 2)])
    assert "too few runs for --latest 3" in refusal(*paths, "--latest", 3)


def test_latest_does_not_fall_back_on_an_older_success():
    machine = Machine()
    killed = Launch({key: [] for key in KEYS}, started=night(2))
    candidate = [machine.launch(KEYS, started=night(1)), killed]
    assert counts(compare([machine.launch(KEYS)], candidate, "--latest", 1)) == {"missing": 12}


@pytest.mark.parametrize(("day", "missing"), [(1, 2), (19, 0)])
def test_latest_misses_a_case_that_stopped_running(day, missing):
    machine = Machine()
    candidate = [
        machine.launch(KEYS, started=night(day)),
        machine.launch(KEYS[2:], started=night(20)),
    ]
    comparison = compare(
        machine.launches(3, KEYS), candidate, "--latest", 1, status=min(missing, 1)
    )
    assert comparison["counts"]["missing"] == missing


def on_stacks(machine, *stacks):
    """Three launches for each pair of an NCCL version and a factor."""
    return [machine.launch(KEYS, f, observed={"nccl_version": v}) for v, f in stacks * 3]


def test_launches_after_an_upgrade_are_never_pooled_with_those_before():
    machine, old, new = Machine(), ("2.27", 1), ("2.28", 3)
    paths = sides(on_stacks(machine, old), on_stacks(machine, old, new))
    assert outcomes(answer(*paths, status=1), "within") == [
        ("nccl_version=2.27", {"not_slower": 12}),
        ("nccl_version=2.28 against nccl_version=2.27", {"regressed": 12}),
    ]
    [pooled] = answer(*paths, "--ignore", "nccl_version")["comparisons"]
    assert pooled["cases"][0]["candidate_launches"] > 3
    answer(*sides(on_stacks(machine, old, new), on_stacks(machine, new)), status=1)
    message = refusal(*sides(on_stacks(machine, old, new), on_stacks(machine, ("2.29", 1))))
    assert "--ignore nccl_version" in message and "--by nccl_version" in message


@pytest.mark.parametrize("options", [[], ["--latest", 1]])
def test_each_value_of_a_swept_setting_meets_its_equal(options):
    machine = Machine()

    def side(driver):
        settings = [({}, 1), ({"NCCL_PROTO": "LL"}, 4)] * 3
        about = {"observed": {"driver_version": driver}, "started": night(1)}
        return [machine.launch(KEYS, f, requested=each, **about) for each, f in settings]

    document = answer(*sides(side("570"), side("580")), *options, status=0)
    within = [each["within"] for each in document["comparisons"]]
    assert within == ["NCCL_PROTO=(not set)", "NCCL_PROTO=LL"]


def test_what_differs_in_every_job_divides_nothing():
    machine = Machine()

    def launch(job):
        requested = {"NCCL_TOPO_FILE": f"/tmp/{job}.xml", "CUDA_VISIBLE_DEVICES": str(job)}
        return machine.launch(KEYS, requested=requested | {"NCCL_DEBUG": ["WARN", "INFO"][job % 2]})

    comparison = compare(*([launch(job) for job in jobs] for jobs in ([1, 2, 3], [4, 5, 6])))
    assert comparison["cases"][0]["candidate_launches"] == 3


@pytest.mark.parametrize(
    ("key", "before", "after", "refused"),
    [
        ("nccl_version", ["2.27"], ["2.28"], None),
        ("NCCL_PROTO", [None], ["LL"], None),
        ("nccl_version", ["2.27"], ["2.27"], "not in place"),
        ("nccl_version", ["2.27"], ["2.27", "2.28"], "several values"),
        ("NCCL_PROTO", ["LL128"], [None, "LL"], "several values"),
        ("nccl_version", [None], ["2.28"], "does not record"),
    ],
)
def test_changed_needs_one_value_a_side_and_a_difference(key, before, after, refused):
    machine, kind = Machine(), "requested" if key.isupper() else "observed"
    both = (
        [machine.launch(KEYS, **{kind: {key: v} if v else {}}) for v in side]
        for side in (before, after)
    )
    arguments = [*sides(*both), "--changed", key]
    assert refused in refusal(*arguments) if refused else answer(*arguments, status=0)


def test_a_job_that_crashed_before_its_first_size_fails_until_it_runs_again():
    machine = Machine()
    baseline, crash = [machine.launch(KEYS)], Launch({Key(): ["failed"]}, started=night(2))
    before, after = (machine.launch(KEYS, started=night(day)) for day in (1, 3))
    assert counts(compare(baseline, [crash], status=1)) == {"failed": 1, "missing": 12}
    assert counts(compare(baseline, [before, crash], "--latest", 1, status=1))["failed"] == 1
    compare(baseline, [before, crash, after], "--latest", 1, status=0)


def test_no_common_case_names_the_parts_and_the_flags_that_match_them():
    machine = Machine()
    other = sizes(12, dtype="bfloat16", method="cuda_event;no_barrier")
    paths = sides(machine.launches(3, KEYS), machine.launches(3, other))
    message = refusal(*paths)
    assert "dtype (float16 against bfloat16)" in message
    assert message.endswith("--ignore dtype --ignore method\n")

    [comparison] = answer(*paths, *message.split()[-4:], status=0)["comparisons"]
    assert counts(comparison) == {"not_slower": 12}
    assert "method alone can change a time by half or more" in findings(comparison, "warning")


def test_few_common_cases_draw_the_same_advice():
    machine = Machine()
    candidate = machine.launch(KEYS[:1] + sizes(12, ranks=16)[1:])
    warning = findings(compare([machine.launch(KEYS)], [candidate]), "warning")
    assert "Only 1 of 23" in warning and "ranks (8 against 16)" in warning
    assert "--ignore ranks" in warning


def test_ignore_never_pools_the_cases_of_one_run():
    def launch(**times):
        return [Launch({Key(impl=i, bytes=8): [np.array([t])] for i, t in times.items()})]

    comparison = compare(launch(inside=10, outside=40), launch(ours=20), "--ignore", "impl")
    assert [(case["impl"], case["ratio"]) for case in comparison["cases"]] == [
        ("inside", 2),
        ("outside", 0.5),
    ]
    comparison = compare(launch(a=10, b=40), launch(a=20, b=40), "--ignore", "impl")
    assert [case["ratio"] for case in comparison["cases"]] == [2, 1]
    assert "--where" in refusal(*sides(launch(a=1, b=1), launch(c=1, d=1)), "--ignore", "impl")


def test_help_has_examples_and_every_verdict():
    text = run("ddlb-compare", "--help").stdout
    assert "--by virtualization" in text and "not_slower" in text
    assert max(map(len, text.splitlines())) <= 100

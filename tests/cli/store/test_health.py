"""ddlb-compare --health."""

import pytest
from harness import real_data, run
from launches import MIB, Key, Launch, answer, refusal, save

H100 = "NVIDIA H100 80GB HBM3"
LARGE = [MIB << power for power in range(7, 14)]


def job(gbs, nodes=1, ranks=None, sizes=LARGE, latency=20, primitive="all_reduce", **facts):
    """A launch whose bus bandwidth tends to `gbs`."""
    ranks = ranks or 8 * nodes
    passes = (2 if primitive == "all_reduce" else 1) * (ranks - 1) / ranks
    cases = {
        Key(primitive, ranks=ranks, nodes=nodes, bytes=size): [latency + size * passes / gbs / 1e3]
        for size in sizes
    }
    return Launch(cases, observed={"gpu": H100} | facts)


def judged(launch, *options):
    document = answer("--health", save("a.h5", [launch]), *options)
    [only] = document["health"]
    words = {"good": "PASS", "unknown": "UNCLEAR"}
    assert document["outcome"] == words.get(only["verdict"], "FAIL")
    return only


@pytest.mark.parametrize(
    ("launch", "verdict"),
    [
        (job(480), "good"),
        (job(365), "good"),
        (job(270), "short"),
        (job(480, primitive="all_gather"), "impossible"),
        (job(900), "impossible"),
        (job(480, sizes=[MIB, 2 * MIB]), "unknown"),
        (job(480, sizes=LARGE[:2], latency=2000), "unknown"),
        (job(20, primitive="all_to_all"), "unknown"),
        (job(20, gpu="NVIDIA H100 PCIe"), "unknown"),
        (job(60, ranks=4, gpu="NVIDIA A100-SXM4-40GB"), "unknown"),
        (job(45, ranks=2, gpu="AMD Instinct MI300X"), "good"),
        (job(45, gpu="AMD Instinct MI300X"), "short"),
        (job(6, nodes=2), "unknown"),
        (job(830, nodes=18, ranks=72, gpu="NVIDIA GB200"), "good"),
    ],
)
def test_the_verdict_with_no_option(launch, verdict):
    assert judged(launch)["verdict"] == verdict


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"network": "Socket"}, "tcp_beside_infiniband"),
        ({"network": "IB", "gdr": "off"}, "gdr_off"),
        ({"network_adapters": "a b c d", "nccl_adapter_used": "0"}, "adapters_unused"),
        ({"nccl_transport": ["SHM", "NET"]}, "nvlink_unused"),
    ],
)
def test_only_a_shortfall_has_a_cause(facts, cause):
    assert judged(job(30, 4, **facts), "--network=8x400")["causes"] == [cause]
    assert judged(job(340, 4, **facts), "--network=8x400")["causes"] == []


def test_what_was_observed_outranks_the_option():
    launch = job(90, 4, network_adapters="a b c d", nccl_adapter_mbits="200000")
    assert judged(launch, "--network=8x400")["verdict"] == "good"
    assert "--network differs" in run("ddlb-compare", "--health", "a.h5", "--network=8x400").stdout


@pytest.mark.parametrize("text", ["400", "0x400", "8x", "8x50GB", "8x400x2"])
def test_a_bad_network_is_refused(text):
    assert "8x400" in refusal("--health", save("a.h5", [job(480)]), "--network", text)


def test_a_failure_fails():
    launch = job(480)
    launch.cases[Key(bytes=LARGE[-1])] = ["timeout"]
    assert answer("--health", save("a.h5", [launch]), status=1)["health"][0]["failed"]


def test_a_gemm_beyond_the_peak_wins_nothing():
    def gemm(impl, time_us):
        key = Key("tp_columnwise", impl, ranks=1, m=8192, n=8192, k=8192)
        return Launch({key: [time_us]}, observed={"gpu": H100})

    path = save("a.h5", [gemm("py/kept", 100.0), gemm("py/real", 1800.0), gemm("py/slow", 3600.0)])
    assert answer("--best=impl", path)["rankings"][0]["headline"].count("is py/real") == 1
    assert answer("--health", path, status=1)["health"][0]["verdict"] == "impossible"


def test_a_summary_opens_with_it():
    run("ddlb-report", "-o", "a.pdf", save("a.h5", [job(270)]))
    assert "▲ FAIL" in run("pdftotext", "-l", "1", "a.pdf", "-").stdout


def test_real_logs():
    assert answer("--health", real_data("public/fleet"))["outcome"] == "PASS"
    for name, verdict in {"fast": "good", "slow": "short"}.items():
        log = real_data(f"public/nccl-tests/cscs_{name}.log")
        assert answer("--health", "--network=4x200", log)["health"][0]["verdict"] == verdict


def test_a_training_log_gets_its_causes_and_never_passes():
    lines = ["Using network Socket", "Channel 00/0 : 1[0] -> 0[0] [receive] via NET/Socket/0"]
    with open("train.log", "w") as log:
        log.writelines(f"n1:7:7 [0] NCCL INFO {line}\n" for line in lines)
    document = answer("--health", "--network=8x400", "train.log", save("a.h5", [job(480)]))
    assert document["outcome"] == "UNCLEAR"
    assert [each["causes"] for each in document["health"]] == [[], ["tcp_beside_infiniband"]]
    assert "no results in a known format" in refusal("train.log", "a.h5")


def test_scaling_links_and_cliffs_reach_scripts_and_the_terminal():
    launches = [job(gbs, nodes, link_rate_gbs="50") for gbs, nodes in ((360, 4), (180, 8))]
    launches[0].cases |= dict.fromkeys(list(launches[0].cases)[:2], [1e5])
    shapes = answer("--health", save("a.h5", launches))["health_answer"]
    stages = [row for row in shapes["scaling"] if row["bytes"] == LARGE[-1]]
    assert [(row["nodes"], round(row["efficiency"], 2)) for row in stages] == [(4, 1), (8, 0.5)]
    assert [round(row["share"], 2) for row in shapes["links"]] == [0.9, 0.45]
    [cliff] = shapes["cliffs"]
    assert [cliff[end]["bytes"] for end in ("from", "to", "larger")] == LARGE[:3]
    assert "128 MiB to 256 MiB take" in run("ddlb-compare", "--health", "a.h5", status=None).stdout


@pytest.mark.parametrize(("gbs", "is_told"), [(45, False), (85, True)])
def test_a_verdict_that_presumes_sharp_says_so(gbs, is_told):
    path = save("a.h5", [job(gbs, nodes=8)])
    text = run("ddlb-compare", "--health", path, "--network=1x400").stdout
    assert ("SHARP" in text) == is_told

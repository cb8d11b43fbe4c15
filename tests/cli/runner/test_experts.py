"""ep_dispatch and ep_combine, the layout tn, and models that are mixtures of experts."""

import json
import re

import numpy as np
import pytest
from harness import exported, run
from jobs import launch, previewed, refused, table, write_json
from launches import answer

QUICK = ["--device=cpu", "--num-iterations=2", "--num-warmups=0", "--rounds=2", "--retakes=0"]
BOTH = "--primitive=ep_dispatch,ep_combine"
ROUTINGS = "--routing=balanced,uniform,skewed"


def measure(ranks, *options, status=0):
    result = run(*launch(ranks), *QUICK, *options, "--force", "-o", "a.h5", status=status)
    return result, exported("a.h5")


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 8])
def test_every_schedule_validates(ranks):
    sizes = ["-m", 8 * ranks, "-n", 20, "-k", 33, "--experts", 3 * ranks, "--top-k=1,3"]
    options = ["--impl=all;backend=mpi;s=2,8", "--dtype=bfloat16,float64", "--layout=nn,tn"]
    _, rows = measure(ranks, BOTH, ROUTINGS, *sizes, *options, "--rounds=1")
    assert [row["status"] for row in rows] == ["ok"] * (2 * 3 * 2 * 5 * 2 * 2)


def test_groups_and_ranks_that_get_no_token():
    sizes = ["-m", 4, "-n", 8, "-k", 8, "--experts=64", "--top-k=1", "--impl=all;backend=mpi;s=1"]
    grouping = ["--group-size=2,4", "--group-stride=2", "--trace=t.json"]
    _, rows = measure(8, BOTH, ROUTINGS, *sizes, *grouping)
    assert {row["status"] for row in rows} == {"ok"}
    assert "groups=2;stride=2;experts=64;top_k=1;routing=skewed" in {row["params"] for row in rows}
    counts = [f["text"].split(",") for f in table("a.h5", "facts") if f["name"] == "expert_tokens"]
    assert any(set(each[first:][:16]) == {"0"} for each in counts for first in range(0, 64, 16))
    with open("t.json") as trace:
        names = {event["name"] for event in json.load(trace)["traceEvents"]}
    assert {"GEMM", "uneven all-to-all", "gather rows"} <= names


def draws(numbers):
    bits = (np.asarray(numbers, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return [int(each) >> 32 for each in bits ^ bits >> np.uint64(31)]


def route(kind, tokens, experts, top_k, ranks):
    """Each token's experts, by the rule in docs/models.md."""
    if kind == "balanced":
        places = np.arange(tokens * top_k) % experts
        return (places % ranks * (experts // ranks) + places // ranks).reshape(tokens, top_k)
    order = np.argsort(draws(2**27 + np.arange(experts)), kind="stable")
    chosen = [[] for _ in range(tokens)]
    for slot, bits in enumerate(draws(np.arange(tokens * top_k))):
        place = (bits * bits >> 32 if kind == "skewed" else bits) * experts >> 32
        while place in chosen[slot // top_k]:
            place = (place + 1) % experts
        chosen[slot // top_k].append(place)
    return order[np.array(chosen)]


@pytest.mark.parametrize("kind", ["balanced", "uniform", "skewed"])
def test_a_numpy_layer_has_the_same_counts_flops_and_bytes(kind):
    tokens, experts, top_k, ranks, n, k = 90, 12, 3, 3, 20, 8
    choices = route(kind, tokens, experts, top_k, ranks)
    inputs, weights = np.ones((tokens, k), np.float32), np.ones((experts, k, n), np.float32)
    rows = [inputs[(choices == expert).any(axis=1)] for expert in range(experts)]
    products = [own @ weights[expert] for expert, own in enumerate(rows)]
    by_rank = np.reshape([len(own) for own in rows], (ranks, -1)).sum(axis=1)
    busiest = slice(by_rank.argmax() * 4, by_rank.argmax() * 4 + 4)
    remote = (choices // 4 != np.arange(tokens)[:, None] // 30).sum()

    sizes = ["-m", tokens, "-n", n, "-k", k, "--experts", experts, "--top-k", top_k]
    for primitive, moved in [("ep_dispatch", rows), ("ep_combine", products)]:
        options = ["--impl=serial", "--impl=comm_only", "--dtype=float32", "--routing", kind]
        result, ours = measure(ranks, "--primitive", primitive, *sizes, *options)
        facts = {fact["name"]: fact["text"] for fact in table("a.h5", "facts")}
        assert facts["expert_tokens"] == ",".join(str(len(own)) for own in rows)
        assert facts["routing_imbalance"] == f"{by_rank.max() / by_rank.mean():.2f}"
        assert int(facts["remote_bytes"]) == remote * moved[0].shape[1] * 4
        assert f"rank {by_rank.argmax()} has {facts['routing_imbalance']} times" in result.stdout
        transfer, serial = ours[0], ours[-1]
        flops = float(serial["tflops"]) * float(serial["median_us"]) * 1e6
        assert flops == pytest.approx(sum(2 * k * own.size for own in products[busiest]), 1e-4)
        size = float(transfer["algbw_gbs"]) * float(transfer["median_us"]) * 1e3
        assert size == pytest.approx(sum(own.nbytes for own in moved[busiest]), 1e-4)
    assert (by_rank.max() == by_rank.min()) == (kind == "balanced")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--experts=3"], "the 3 experts do not divide among 2 ranks"),
        (["--experts=4", "--top-k=5"], "top_k = 5 is more than the 4 experts"),
        (["--impl=serial;backend=ucc"], "no uneven all-to-all"),
        (["--impl=ring"], "has no schedule 'ring'"),
    ],
)
def test_what_cannot_run_says_why(options, reason):
    assert reason in measure(2, BOTH, *options, status=1)[0].stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--primitive=tp_rowwise", "--experts=8"], "is for ep_dispatch and ep_combine"),
        ([BOTH, "--routing=skew"], "did you mean 'skewed'"),
        ([BOTH, "--layout=tt"], "--layout"),
        ([BOTH, "--experts=1M"], "the limit is 65536"),
        ([BOTH, "--top-k=0"], "--top-k"),
        ([BOTH, "-m", "1G"], "m times top_k"),
        (["--model=llama3-8b", "--tokens=8", "--routing=skewed"], "a model that has experts"),
    ],
)
def test_bad_input_is_refused(options, message):
    assert message in refused("--device=cpu", *options)


def test_the_layout_is_a_key_and_every_schedule_has_both():
    options = ["-m", 48, "-n", 20, "-k", 24, "--impl=all;backend=mpi;s=2", "--layout=nn,tn"]
    primitives = "--primitive=tp_columnwise,tp_rowwise,tp_allreduce,all_reduce"
    _, rows = measure(2, primitives, *options, "--dtype=float16,float32")
    assert {row["status"] for row in rows} == {"ok"}
    plain = exported("a.h5", "--where=layout=nn")
    assert len(plain) == len(exported("a.h5", "--where=layout=tn")) == (len(rows) - 4) / 2
    assert {row["params"] for row in plain} == {""}
    assert answer("a.h5", "--best=layout")["rankings"]


def shapes(model, ranks=1, *options):
    rows = previewed("--model", model, "--tokens=4K", "--ranks", ranks, *options)
    return sorted((row[0][3:], *map(int, row[3].split("x")[1:]), "".join(row[5:])) for row in rows)


def layer(hidden, experts, top_k, width, qkv=0, attention=0, shared=0):
    params = f"layout=tn;experts={experts};top_k={top_k}"
    rows = [("dispatch", 2 * width, hidden, params), ("combine", hidden, width, params)]
    for up, down in [(qkv, attention), (2 * shared, shared)]:
        both = [("columnwise", up, hidden, "layout=tn"), ("rowwise", hidden, down, "layout=tn")]
        rows += both * bool(up)
    return sorted(rows)


# As transformers 5.27 builds them: the presets from their published settings, the rest by default.
MODELS = [
    ("mixtral-8x7b", (4096, 8, 2, 14336, 6144, 4096, 0)),
    ("qwen3-235b", (4096, 128, 8, 1536, 9216, 8192, 0)),
    ("gpt-oss-120b", (2880, 128, 4, 2880, 5120, 4096, 0)),
    ("llama4-maverick", (5120, 128, 1, 8192, 7168, 5120, 8192)),
    ("deepseek-v3", (7168, 256, 8, 2048, 0, 0, 2048)),
    ("mixtral", (4096, 8, 2, 14336, 6144, 4096, 0)),
    ("phimoe", (4096, 16, 2, 6400, 6144, 4096, 0)),
    ("olmoe", (2048, 64, 8, 2048, 6144, 2048, 0)),
    ("granitemoe", (4096, 8, 2, 11008, 12288, 4096, 0)),
    ("gpt_oss", (2880, 128, 4, 2880, 5120, 4096, 0)),
    ("llama4_text", (5120, 16, 1, 8192, 7168, 5120, 8192)),
    ("minimax_m2", (3072, 256, 8, 1536, 8192, 6144, 0)),
    ("qwen2_moe", (2048, 60, 4, 1408, 6144, 2048, 5632)),
    ("qwen3_moe", (2048, 128, 8, 768, 2560, 2048, 0)),
    ("qwen3_vl_moe_text", (2048, 60, 4, 1408, 6144, 2048, 0)),
    ("qwen3_next", (2048, 512, 10, 512, 0, 0, 512)),
    ("glm4_moe", (4096, 128, 8, 1408, 4704, 4032, 1408)),
    ("ernie4_5_moe", (2560, 64, 6, 1536, 3584, 2560, 3072)),
    ("deepseek_v3", (7168, 256, 8, 2048, 0, 0, 2048)),
]


@pytest.mark.parametrize(("name", "numbers"), MODELS, ids=lambda value: str(value)[:20])
def test_shapes_are_those_that_transformers_builds(name, numbers):
    is_preset = "-" in name
    model = name if is_preset else write_json("c.json", {"text_config": {"model_type": name}})
    assert shapes(model) == layer(*numbers)


def test_what_does_not_divide_is_named():
    result = run("ddlb-run", "--dry-run", "--model=llama4-maverick", "--tokens=4K", "--ranks=16")
    assert "attention (its heads do not divide" in result.stderr and "ep_combine" in result.stdout
    message = run(*result.args[:2], "--model=mixtral-8x7b", "--tokens=3K", "--ranks=3", status=2)
    assert "the 8 experts of 'mixtral-8x7b' do not divide among 3 ranks" in message.stderr
    assert {row[3] for row in shapes("mixtral-8x7b", 8, "--layout=nn")} >= {"experts=8;top_k=2"}


def test_a_layer_has_its_total_and_says_what_it_leaves_out():
    config = {"model_type": "deepseek_v3", "hidden_size": 32, "moe_intermediate_size": 16}
    model = write_json("c.json", config | {"n_routed_experts": 8, "num_experts_per_tok": 2})
    result, _ = measure(2, "--model", model, "--tokens=32", "--impl=all", "--routing=skewed")
    run("ddlb-report", "a.h5", "-o", "a.pdf")
    for text in (result.stdout, run("pdftotext", "-layout", "a.pdf", "-").stdout):
        [_, part] = text.split("One layer of c.json") if text is result.stdout else ("", text)
        wanted = ["expert_up", "expert_down", "shared_up", "shared_down", "latent attention"]
        assert [word for word in wanted if word not in " ".join(part.split())] == []
    assert "qkv" not in result.stdout and re.search(r"layer total +[\d.]+ [µm]?s ", result.stdout)

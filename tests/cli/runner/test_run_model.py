"""--model, --bytes, and the figures that the result table derives."""

import re
import statistics
from collections import defaultdict

import pytest
from harness import run
from jobs import facts, launch, previewed, refused, table, write_json

SMALL = {
    "model_type": "llama",
    "hidden_act": "silu",
    "hidden_size": 64,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "intermediate_size": 160,
}
UNITS = {"µs": 1, "ms": 1e3, "s": 1e6}


def shapes(model, ranks):
    rows = previewed("--model", model, "--tokens", "4K", "--ranks", ranks)
    return {(row[0].removeprefix("tp_"), *map(int, row[3].split("x")[1:])) for row in rows}


def layer(qkv, up, attention, intermediate, hidden):
    return {
        ("columnwise", qkv, hidden),
        ("columnwise", up, hidden),
        ("rowwise", hidden, attention),
        ("rowwise", hidden, intermediate),
    }


@pytest.mark.parametrize(
    ("model", "ranks", "expected"),
    [
        ("gpt3-175b", 8, layer(4608, 6144, 12288, 49152, hidden=12288)),
        ("llama3-8b", 1, layer(6144, 28672, 4096, 14336, hidden=4096)),
        ("llama3-70b", 8, layer(1280, 7168, 8192, 28672, hidden=8192)),
        ("llama3-405b", 8, layer(2304, 13312, 16384, 53248, hidden=16384)),
        ("Llama3-70B", 16, layer(768, 3584, 8192, 28672, hidden=8192)),
    ],
)
def test_presets(model, ranks, expected):
    assert shapes(model, ranks) == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (SMALL, layer(48, 160, 64, 160, hidden=64)),
        ({"text_config": SMALL | {"head_dim": 16.0}}, layer(96, 160, 128, 160, hidden=64)),
        (
            {"model_type": "gpt2", "n_embd": 64, "n_head": 8, "n_inner": None},
            layer(96, 128, 64, 256, hidden=64),
        ),
        (
            SMALL | {"model_type": "novel", "head_dim": 8},
            layer(48, 160, 64, 160, hidden=64),
        ),
        (SMALL | {"model_type": "phi", "hidden_act": "gelu"}, layer(48, 80, 64, 160, hidden=64)),
    ],
)
def test_hugging_face_configurations(config, expected):
    assert shapes(write_json("config.json", config), 2) == shapes(".", 2) == expected


# With a hidden size of 7,680 and 96 heads: QKV, the MLP's way up, the attention's width, and the
# MLP's. All but ChatGLM's are those of the layers that transformers 5.27 builds.
FAMILIES = [
    ("llama", {}, (23040, 22016, 7680, 11008)),
    ("mistral", {}, (8960, 28672, 7680, 14336)),
    ("ministral3", {}, (14336, 28672, 12288, 14336)),
    ("qwen2", {}, (12800, 44032, 7680, 22016)),
    ("qwen3", {}, (20480, 44032, 12288, 22016)),
    ("qwen2_vl_text", {}, (8960, 59136, 7680, 29568)),
    ("qwen2_5_vl_text", {}, (8960, 59136, 7680, 29568)),
    ("qwen3_vl_text", {}, (20480, 44032, 12288, 22016)),
    ("gemma", {}, (32768, 49152, 24576, 24576)),
    ("gemma2", {}, (26624, 18432, 24576, 9216)),
    ("gemma3_text", {}, (26624, 18432, 24576, 9216)),
    ("phi", {}, (23040, 8192, 7680, 8192)),
    ("phi3", {}, (23040, 16384, 7680, 8192)),
    ("gpt2", {}, (23040, 30720, 7680, 30720)),
    ("gptj", {}, (23040, 30720, 7680, 30720)),
    ("gpt_neox", {}, (23040, 24576, 7680, 24576)),
    ("gpt_bigcode", {}, (7840, 30720, 7680, 30720)),
    ("codegen", {}, (23040, 30720, 7680, 30720)),
    ("falcon", {}, (7840, 30720, 7680, 30720)),
    ("bloom", {}, (23040, 30720, 7680, 30720)),
    ("opt", {}, (23040, 3072, 7680, 3072)),
    ("starcoder2", {}, (8000, 12288, 7680, 12288)),
    ("stablelm", {}, (12800, 13824, 7680, 6912)),
    ("olmo", {}, (23040, 22016, 7680, 11008)),
    ("olmo2", {}, (23040, 22016, 7680, 11008)),
    ("olmo3", {}, (23040, 22016, 7680, 11008)),
    ("cohere", {}, (23040, 45056, 7680, 22528)),
    ("cohere2", {}, (23040, 45056, 7680, 22528)),
    ("granite", {}, (23040, 22016, 7680, 11008)),
    ("glm", {}, (12800, 27392, 12288, 13696)),
    ("glm4", {}, (12800, 27392, 12288, 13696)),
    ("smollm3", {}, (8320, 22016, 7680, 11008)),
    ("persimmon", {}, (23040, 16384, 7680, 16384)),
    ("exaone4", {}, (12800, 32768, 7680, 16384)),
    ("seed_oss", {}, (14336, 55296, 12288, 27648)),
    ("apertus", {}, (23040, 14336, 7680, 14336)),
    ("arcee", {}, (23040, 18432, 7680, 18432)),
    ("falcon", {"num_kv_heads": 96, "multi_query": True}, (7840, 30720, 7680, 30720)),
    ("falcon", {"num_kv_heads": 8, "new_decoder_architecture": True}, (8960, 30720, 7680, 30720)),
    ("gpt_bigcode", {"multi_query": False}, (23040, 30720, 7680, 30720)),
    (
        "chatglm",
        {"multi_query_attention": True, "multi_query_group_num": 2},
        (12800, 27392, 12288, 13696),
    ),
]


@pytest.mark.parametrize(("family", "settings", "widths"), FAMILIES)
def test_each_family_has_its_own_defaults(family, settings, widths):
    config = {"model_type": family, "hidden_size": 7680, "num_attention_heads": 96} | settings
    assert shapes(write_json("config.json", config), 1) == layer(*widths, hidden=7680)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["llama3-8b", "--ranks", 3],
            "the 32 attention heads of 'llama3-8b' do not divide among 3",
        ),
        (["lama3-8b"], "did you mean 'llama3-8b'"),
        (["llama3-8b", "--impl", "jax"], "AG_before only"),
        (["absent.json"], "cannot read 'absent.json'"),
        (["experts.json"], "mixture of experts"),
        (["nested.json"], "mixture of experts"),
        (["linear.json"], "linear or gated attention"),
        (["headless.json"], "'num_attention_heads' is missing"),
        (["novel.json"], "'novel' is not known here, so every width must be given"),
    ],
)
def test_bad_models(arguments, message):
    write_json("experts.json", SMALL | {"num_local_experts": 8})
    write_json("nested.json", SMALL | {"ffn_config": {"moe_num_experts": 4}})
    write_json("linear.json", SMALL | {"layer_types": ["linear_attention", "full_attention"]})
    write_json("novel.json", SMALL | {"model_type": "novel"})
    write_json("headless.json", {"hidden_size": 64})
    assert message in refused("--dry-run", "--tokens", 96, "--model", *arguments)


def case_times(path):
    """Each case with the median of its rounds' medians."""
    medians = defaultdict(list)
    for row in table(path, "measurements"):
        medians[row["case"]].append(row["median_us"])
    cases = table(path, "cases")
    return [case | {"time": statistics.median(medians[index])} for index, case in enumerate(cases)]


def test_a_layers_best_schedules_and_total():
    model = write_json("Error.json", SMALL)
    sweep = ["--model", model, "--tokens", 32, "--impl", "all;backend=mpi", "--num-iterations", 3]
    stdout = run(*launch(2), "--device", "cpu", *sweep, "--rounds", 1, "-o", "a.h5").stdout
    assert "One layer of error.json: 32 tokens" in stdout and "Error" not in stdout
    assert facts("a.h5", "model") == [model] and set(facts("a.h5", "model_tokens")) == {"32"}

    cases = case_times("a.h5")
    assert not any(re.search("AG_after|=sharded", case["impl"]) for case in cases)
    total = 0
    for gemm in ["qkv", "attention_output", "mlp_up", "mlp_down"]:
        own = [cases[f["case"]] for f in table("a.h5", "facts") if f["text"] == gemm]
        times = {case["impl"]: case["time"] for case in own if "_only" not in case["impl"]}
        count, best = re.search(rf"^{gemm} +\S+ +\S+ +(\d+) .* (\S+)$", stdout, re.M).groups()
        assert times[best] == min(times.values()) and int(count) == len(times) > 4
        total += times[best]
    shown, unit = re.search(r"layer total +(\S+) (\S+)", stdout).groups()
    assert float(shown) * UNITS[unit] == pytest.approx(total, rel=0.006)


def test_overlap_figures_and_a_winner_for_each_order():
    sweep = [
        "--primitive",
        "tp_columnwise",
        "-m",
        64,
        "-n",
        8,
        "-k",
        8,
        "--impl",
        "all;backend=mpi",
    ]
    sweep += ["--num-iterations", 3, "--trace", "trace.json"]
    stdout = run(*launch(2), "--device", "cpu", *sweep, "-o", "a.h5").stdout
    times = {case["impl"]: case["time"] for case in case_times("a.h5")}
    rows, winners = stdout.split("Best schedules")
    assert "same back end" not in stdout
    for order, size in [("AG_before", "unsharded"), ("AG_after", "sharded")]:
        impl = f"coll_pipeline;backend=mpi;order={order};s=2"
        exposed, unit, speedup = re.search(
            rf" (\S+) (\S?s) +(?:\S+% +)?(\S+)x +{impl}$", rows, re.M
        ).groups()
        assert float(exposed) * UNITS[unit] == pytest.approx(
            times[impl] - times[f"compute_only;size={size}"], rel=0.006, abs=0.001
        )
        assert float(speedup) == pytest.approx(
            times[f"serial;backend=mpi;order={order}"] / times[impl], abs=0.006
        )

        rivals = [
            name
            for name in times
            if "_only" not in name and ("AG_after" in name) == (order == "AG_after")
        ]
        assert times[re.search(rf" {order} .* (\S+)\n", winners)[1]] == min(
            times[name] for name in rivals
        )

    explanations = facts("a.h5", "trace_explanation")
    assert explanations and all(text in winners for text in explanations)


def test_a_collectives_bandwidths():
    sweep = ["--primitive", "all_reduce", "--bytes", "64K", "--num-iterations", 3, "-o", "a.h5"]
    stdout = run(*launch(3), "--device", "cpu", *sweep).stdout
    (case,) = case_times("a.h5")
    assert (case["bytes"], case["m"]) == (65536, -1)
    algbw, busbw = map(
        float, re.search(r"64 KiB .*% +(\S+) +(\S+) +comm_only", stdout, re.M).groups()
    )
    assert algbw == pytest.approx(65536 / case["time"] / 1000, rel=0.006)
    assert busbw == pytest.approx(algbw * 2 * 2 / 3, rel=0.012)

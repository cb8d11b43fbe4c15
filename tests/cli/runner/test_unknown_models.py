"""--model never guesses a shape."""

import json
from pathlib import Path

import pytest
from harness import run

PLAIN = {
    "model_type": "novel",
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "hidden_act": "silu",
}
EXPERTS = {"num_experts": 16, "top_k_experts": 2, "moe_intermediate_size": 640}


def preview(changes, status=0):
    Path("config.json").write_text(json.dumps(PLAIN | changes))
    options = ["--dry-run", "--device=cpu", "--tokens=4096", "--ranks=8", "--model=config.json"]
    result = run("ddlb-run", *options, status=status)
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("changes", "shape"),
    [
        ({}, "4096x768x1024"),
        ({"time_step_limit": [0, float("inf")], "a": float("nan"), "b": -float("inf")}, "x768x"),
        ({"model_type": "gemma9", "hidden_act": "gelu_pytorch_tanh"}, "4096x768x1024"),
        ({"hidden_act": "relu2", "gated_mlp": False}, "4096x384x1024"),
        ({"q_lora_rank": None, "use_mla": False}, "4096x768x1024"),
        (EXPERTS, "4096x1280x1024"),
        (EXPERTS | {"o_lora_rank": 512}, "'o_lora_rank'"),
    ],
)
def test_what_is_certain_is_measured(changes, shape):
    assert shape in preview(changes)


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"hidden_act": None}, "hidden_act"),
        ({"q_lora_rank": 768}, "q_lora_rank"),
        ({"global_head_dim": 512}, "global_head_dim"),
        ({"use_double_wide_mlp": True}, "use_double_wide_mlp"),
        (EXPERTS | {"moe_latent_size": 256}, "moe_latent_size"),
    ],
)
def test_what_is_not_is_refused_by_its_key(changes, key):
    message = preview(changes, status=2)
    assert f"'{key}'" in message and "-m, -n and -k" in message


def test_infinity_is_no_width():
    assert "head_dim" in preview({"model_type": "llama", "head_dim": float("inf")}, status=2)

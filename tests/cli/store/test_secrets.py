"""A secret is in no output, and in no byte of a store, however it came in."""

import random
import string
from pathlib import Path

import h5py
import pytest
from harness import run
from launches import Machine, save, sizes
from logs import NcclTest, write

ORDINARY = {
    "NCCL_IB_PKEY": "0x8001",
    "NCCL_PAT_ENABLE": "1",
    "NCCL_IB_HCA": "=mlx5_0:1,mlx5_1:1",
    "NCCL_TOPO_FILE": "/home/ann@lab/keys/topo.xml",
    "CUDA_MIRROR": "https://mirror.test:8443/pool/@cuda?arch=x86",
    "MAX_TOKENS": "4096",
}


def planted(seed):
    """A secret, and variables that hold it in every form."""
    dice = random.Random(seed)
    secret = "".join(dice.choices(string.ascii_letters + string.digits, k=dice.randint(20, 40)))
    odd = dice.choice(["", "@", "/", "%40", ":"])
    return secret, {
        "https_proxy": f"http://ann:p{odd}{secret}@proxy.test:3128",
        "CUDA_REPO_URL": f"https://{secret}@repo.test/cuda",
        "CUDA_PROXY": f"ann:{secret}@proxy.test:3128",
        "CUDA_QUERY": f"https://repo.test/a?b=c&access_token={secret}&d=e",
        "GITHUB_PAT": secret,
        "MYSQL_PWD": f"it's {secret}",
        "NCCL_NOTE": f"ghp_{secret}",
    }


def everything_in(path):
    """The unpacked tables, and all that the programs say about them."""
    with h5py.File(path) as store:
        tables = b"".join(table[:].tobytes() for table in store.values()).decode("latin-1")
    return tables + outputs_of(path)


def outputs_of(path):
    other = save("other.h5", [Machine().launch(sizes(2))])
    run("ddlb-report", "-o", "a.pdf", path)
    results = [
        run("ddlb-store", "show", "--all", path),
        run("ddlb-store", "export", "--format", "json", path),
        run("ddlb-compare", other, path, "--format", "json", status=None),
    ]
    printed = "".join(run("pdftotext", "a.pdf", "-").stdout.split())
    return printed + "".join(each.stdout + each.stderr for each in results)


@pytest.mark.parametrize("seed", range(4))
def test_a_store_that_holds_secrets_prints_clean_and_is_scrubbed_by_a_rewrite(seed):
    secret, variables = planted(seed)
    templates = [
        "A_COPY=x$Z_COPY",
        "Z_COPY=${MY_TOKEN}",
        *(f"{n}={v}" for n, v in variables.items()),
    ]
    built = {"A_COPY": f"x{secret}", "Z_COPY": secret, "extra_env_vars": templates}
    launch = Machine().launch(
        sizes(2), requested=variables | built | ORDINARY, labels={"from": variables["https_proxy"]}
    )
    output = outputs_of(save("a.h5", [launch]))
    assert secret not in output
    assert [value for value in ORDINARY.values() if value not in output] == []
    run("ddlb-store", "relabel", "a.h5", "--cluster", "east")
    assert secret not in everything_in("a.h5")


def test_a_log_gives_away_no_secret():
    secret, variables = planted(0)
    url = variables["CUDA_REPO_URL"]
    setting = f"n1:1:1 [0] NCCL INFO NCCL_PLUGIN_URL set by environment to {url}"
    write("a.log", [setting, *NcclTest().lines()[:-5], f"srun: error: cannot fetch {url}"])
    result = run("ddlb-store", "import", "-o", "a.h5", "a.log")
    assert "repo.test" in result.stderr
    assert secret not in result.stderr + everything_in(Path("a.h5"))

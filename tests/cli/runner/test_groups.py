"""--group-size and --group-stride."""

import pytest
from harness import exported, run
from jobs import launch, previewed, refused

EVERYTHING = [
    *("--device", "cpu", "--rounds", "1", "--num-iterations", "2", "--num-warmups", "0"),
    *("--primitive", "tp_columnwise,tp_rowwise,tp_allreduce,all_to_all,broadcast,send_recv"),
    *(
        "--impl",
        "all;s=2",
        "--dtype",
        "float32",
        "-m",
        "12",
        "-n",
        "8",
        "-k",
        "12",
        "--bytes",
        "96",
    ),
]


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        (["--group-size", "1,3,6"], {("1", "groups=6"), ("3", "groups=2"), ("6", "")}),
        (["--group-size", "2", "--group-stride", "3"], {("2", "groups=3;stride=3")}),
    ],
)
def test_every_schedule_validates_in_groups(options, keys):
    run(*launch(6), *EVERYTHING, *options, "-o", "a.h5")
    rows = exported("a.h5")
    assert {row["status"] for row in rows} == {"ok"}
    assert {(row["ranks"], row["params"]) for row in rows} == keys
    run("ddlb-store", "verify", "a.h5")
    with open("raw.csv", "w") as file:
        file.write(run("ddlb-store", "export", "--raw", "a.h5").stdout)
    assert [row["median_us"] for row in exported("raw.csv")] == [row["median_us"] for row in rows]


def test_a_model_is_sharded_over_one_group():
    model = ["--model", "llama3-70b", "--tokens", "512"]
    alone = previewed(*model, "--ranks", "8")
    grouped = previewed(*model, "--ranks", "512", "--nodes", "64", "--group-size", "8")
    assert [row[:4] for row in grouped] == [row[:4] for row in alone]
    assert all("groups=64" in row[5] for row in grouped)


def test_peer_copies_need_a_group_on_one_node():
    job = [
        "--primitive",
        "tp_rowwise",
        "--impl",
        "ring;backend=cuda",
        "--ranks",
        "16",
        "--nodes",
        "2",
    ]
    assert len(previewed(*job, "--group-size", "8")[0]) == 6
    assert "one node" in previewed(*job, "--group-size", "2", "--group-stride", "8")[0][-1]


def test_a_size_that_does_not_divide_says_which_do():
    message = refused(
        "--dry-run", "--primitive", "all_reduce", "--ranks", "12", "--group-size", "8"
    )
    assert "the sizes that fit are 1, 2, 3, 4, 6 and 12" in message

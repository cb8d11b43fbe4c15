"""What logs say around their tables, the further formats, and logs that people have mangled."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from harness import SOURCE, exported, real_data, run
from launches import answer, findings
from logs import NcclTest, write

CORPUS = SOURCE / "tests/fuzz/corpus"
OLD = SOURCE / "tests/fixtures/imported-by-0.1"
OSU = ["# OSU MPI Allreduce Latency Test v7.4", "# Size Avg Latency(us)", "4 6.10", "8 6.20"]


def cells(path, columns, *options):
    return sorted({tuple(row[c] for c in columns.split()) for row in exported(path, *options)})


def facts(path):
    [stored] = json.loads(run("ddlb-store", "export", "--format", "json", path).stdout)["runs"]
    return {fact["name"]: fact["text"] for fact in stored["facts"]}


@pytest.mark.parametrize(
    ("command", "size"),
    [
        ("+ mpirun -np 6 --map-by ppr:2:node ./osu_allreduce", ("6", "3")),
        ("$ srun -N3 --ntasks-per-node=2 numactl -N 0 /opt/osu_allreduce -m 4:8", ("6", "3")),
        ("srun --nodes=3 --ntasks 6 -c 12 -J osu_x osu_allreduce", ("6", "3")),
        ("mpiexec.hydra -n 6 -ppn 3 osu_allreduce", ("6", "2")),
        ("jsrun -n 3 -a 2 -g 1 osu_allreduce", ("6", "")),
        ("flux run -N3 -n6 osu_allreduce", ("6", "3")),
        ("mpirun -np 2 osu_latency\nmpirun -np 6 osu_allreduce\nsrun -n 1 hostname", ("6", "")),
    ],
)
def test_the_launcher_gives_the_size_and_overrules_a_flag(command, size):
    log = write("a.log", [command, *OSU])
    assert cells(log, "ranks nodes") == cells(log, "ranks nodes", "--ranks", "5") == [size]
    assert "overrules --ranks 5" in run("ddlb-store", "export", "--ranks", "5", log).stderr


@pytest.mark.parametrize(
    "before",
    [
        "mpirun -np 2 osu_allreduce\nmpirun -np 4 osu_allreduce",
        "mpirun -np $N osu_allreduce",
        "# mpirun -np 4 osu_allreduce",
    ],
)
def test_a_command_that_may_not_be_the_tests_says_nothing(before):
    assert "--ranks" in run("ddlb-store", "export", write("a.log", [before, *OSU]), status=2).stderr


@pytest.mark.parametrize(
    "echo",
    [
        "+ export UCX_TLS=rc,sm\n+ UCX_TLS=rc,sm\n+ mpirun -np 2 osu_allreduce",
        "+ UCX_TLS=rc,sm\n+ mpirun -np 2 osu_allreduce",
        "UCX_TLS='rc,sm' MY_TOKEN=1 mpirun -np 2 osu_allreduce",
        "export UCX_TLS=tcp\nmpirun -np 2 -x UCX_TLS=rc,sm osu_allreduce",
        "srun -n2 --export=ALL,UCX_TLS=rc,sm,HOME=/ osu_allreduce",
        "export FI_A=1\nunset FI_A\nmpiexec -n 2 -genv UCX_TLS rc,sm osu_allreduce",
    ],
)
def test_echoed_settings_are_facts(echo):
    stored = facts(write("a.log", [echo, *OSU]))
    assert {name: text for name, text in stored.items() if name.isupper()} == {"UCX_TLS": "rc,sm"}


def test_flux_gives_the_size_the_date_and_a_cancellation():
    text = (CORPUS / "log_context/flux.out").read_text()
    columns = "ranks nodes started status"
    assert cells(write("a.out", [text]), columns) == [("12", "3", "2026-01-01T00:00:00Z", "ok")]
    for lines in (
        [text, '{"timestamp":1767225611,"name":"exception","context":{"severity":0}}'],
        ["3.4s: job.exception type=timeout severity=0 expired", text],
    ):
        assert cells(write("a.out", lines), "status") == [("failed",), ("ok",)]


def test_a_path_gives_the_cluster_the_nodes_and_labels():
    for number, folder in enumerate(["east/n2", "west/n16"]):
        Path("all", folder).mkdir(parents=True)
        write(f"all/{folder}/rc_1.out", [*OSU, f"16 7.{number}0"])
    Path("all/README").write_text("notes")
    options = ["--ranks", "32", "--from-path", "{cluster}/n{nodes}/{tls}_*"]
    assert cells("all", "cluster nodes label.tls", *options) == [
        ("east", "2", "rc"),
        ("west", "16", "rc"),
    ]
    assert "overrules" in run("ddlb-store", "export", *options, "--nodes", "2", "all").stderr
    write("all/stray.out", OSU)
    message = run("ddlb-store", "export", *options, "all", status=2).stderr
    assert "does not end like" in message and "To go on without that file" in message
    assert "no pattern" in run("ddlb-store", "export", "--from-path", "{a", "all", status=2).stderr


def test_a_path_dates_a_run():
    Path("all/2026-03-04").mkdir(parents=True)
    write("all/2026-03-04/a.out", OSU)
    options = ["--ranks", "32", "--from-path"]
    assert cells("all", "started", *options, "{started}/*")[0][0].startswith("2026-03-04T00:00")
    assert (
        "--from-path" in run("ddlb-store", "export", *options, "{started}", "all", status=2).stderr
    )


@pytest.mark.parametrize("label", ["node{}: ", " {}: "])
def test_interleaved_jobs_are_parted_by_their_labels(label):
    jobs = [
        [label.format(i) + line for line in NcclTest(hosts=(f"node{i}",)).lines()] for i in range(3)
    ]
    rows = exported(write("a.log", [line for lines in zip(*jobs, strict=True) for line in lines]))
    assert len({row["run_id"] for row in rows}) == 3
    assert len(rows) == 3 * len(exported(write("b.log", NcclTest(hosts=("node0",)).lines())))


def test_joined_rows_are_all_read():
    log = write("a.out", [OSU[0], OSU[1] + " 2 6.00", "4 6.10 8 6.20 16 6.40"])
    assert cells(log, "mean_us", "--ranks", "2") == [("6",), ("6.1",), ("6.2",), ("6.4",)]


def test_imb():
    assert cells(CORPUS / "imb/several.out", "primitive impl ranks bytes mean_us") == [
        ("all_gather", "imb", "4", "4096", "9"),
        ("all_gather", "imb;idle_ranks=2", "2", "2048", "5"),
        ("send_recv", "imb;pingpong;idle_ranks=2", "2", "1024", "2"),
        ("send_recv", "imb;uniband", "4", "1000", "0.5"),
    ]
    warnings = run("ddlb-store", "export", CORPUS / "imb/several.out").stderr
    assert "time-out" in warnings and "Barrier" in warnings
    cut = write("cut.out", (CORPUS / "imb/several.out").read_text().splitlines()[:12])
    assert ("all_gather", "failed") in cells(cut, "primitive status")


def test_ucc_perftest_in_both_meanings_of_its_size():
    text = (CORPUS / "ucc_perftest/alltoall.out").read_text()
    assert cells(write("a.out", [text]), "bytes mean_us") == [("4096", "7.5"), ("8192", "9.25")]
    assert cells(write("b.out", [text, "Total time: 3 ms"]), "bytes") == [("1024",), ("2048",)]


@pytest.mark.parametrize("report", ["rccl_csv/report.csv", "rccl_json/lines.json"])
def test_rccl_reports(report):
    assert cells(CORPUS / report, "primitive ranks nodes dtype mean_us status") == [
        ("all_gather", "8", "2", "float16", "11.5", "invalid"),
        ("all_gather", "8", "2", "float16", "12.5", "ok"),
    ]


def test_a_comparison_shows_the_bandwidth_that_the_test_printed():
    head = [
        "# OSU MPI Multiple Bandwidth / Message Rate Test v7.2",
        "# [ pairs: 4 ] [ window size: 64 ]",
        "# Size MB/s Messages/s",
    ]
    logs = [write(f"{rate}.out", [*head, f"1024 {rate}.00 1.00"]) for rate in (8200, 4100)]
    assert "8200 -> 4100 MB/s" in run("ddlb-compare", *logs, status=None).stdout
    [case] = answer(*logs)["comparisons"][0]["cases"]
    assert (case["ranks"], case["candidate_bandwidth"]) == (8, pytest.approx(4100))


def test_no_result_at_all_is_bad_input():
    log = write("a.out", ["# OSU MPI Barrier Latency Test v7.4", "# Avg Latency(us)", "3.10"])
    assert (
        "no input holds a result" in run("ddlb-store", "import", "-o", "a.h5", log, status=2).stderr
    )


@pytest.mark.parametrize(
    "inputs", [["old.h5", "flux.out"], ["flux.out", "old.h5"], ["new.h5", "old.h5"]]
)
def test_a_log_that_an_earlier_release_imported_is_still_one_launch(inputs):
    shutil.copy(OLD / "store.h5", "old.h5")
    shutil.copy(OLD / "flux.out", ".")
    run("ddlb-store", "import", "-o", "new.h5", "flux.out")
    for _ in range(2):
        run("ddlb-store", "merge", "--force", "-o", "all.h5", *inputs)
        assert len(exported("all.h5")) == 2
        assert cells("all.h5", "nodes cluster label.rack started") == [
            ("3", "east", "7", "2026-02-03T00:00:00Z")
        ]
        inputs = ["flux.out", "all.h5"]


def test_an_unknown_part_matches_the_only_case_that_fits():
    text = (OLD / "flux.out").read_text().replace("20.50", "20.60")
    [comparison] = answer(OLD / "store.h5", write("b.out", [text]))["comparisons"]
    assert [(case["nodes"], case["verdict"] == "missing") for case in comparison["cases"]] == [
        (3, False)
    ] * 2
    assert "does not say its nodes" in findings(comparison, "warning")
    other = text.replace('"count": 3', '"count": 6').replace('"count": 4', '"count": 2')
    run("ddlb-compare", OLD / "store.h5", write("c.out", [text, other]), status=2)


def test_the_real_clouds_import_with_one_command():
    with tarfile.open(real_data("public/clouds.tar.gz")) as archive:
        archive.extractall()
    sizes = cells("clouds", "cluster nodes ranks", "--from-path", "{cluster}/{nodes}/*")
    assert {(cluster, int(ranks) // int(nodes)) for cluster, nodes, ranks in sizes} == {
        ("aks", 96),
        ("eks", 96),
        ("gke", 56),
    }


@pytest.mark.parametrize(
    ("name", "options", "columns", "expected"),
    [
        ("nccl-z1.json", [], "method", {"cpu_clock"}),
        ("nccl-cputime.log", [], "busbw_gbs", {""}),
        ("nccl-alltoallv-matrix.log", [], "bytes", {"1048576"}),
        ("collective-in-name", [], "primitive", {"all_gather", "all_to_all"}),
        ("ranks-in-name", [], "ranks", {"256", "1024"}),
        ("leading-column.txt", ["--ranks", "8"], "ranks", {"8", "16", "32"}),
        ("rank-list-trimmed.log", ["--ranks", "32"], "ranks", {"32"}),
        ("rccl-2023-hung.log", [], "status", {"ok", "failed"}),
        ("osu-mpich-abort.out", ["--ranks", "8"], "status", {"ok", "failed"}),
        ("osu-bw-derived-type.out", [], "bytes", {"524288"}),
        ("osu-two-reduce-scatters.out", ["--ranks", "4"], "impl", {"osu", "osu;block"}),
        ("unchecked-in-place.log", ["--primitive", "send_recv"], "status", {"ok"}),
        (
            "heading-clipped.log",
            ["--where", "impl=nccl-tests;placement=in"],
            "mean_us",
            {"600", "1150", "2250"},
        ),
    ],
)
def test_reported_logs(name, options, columns, expected):
    assert {
        cell for (cell,) in cells(real_data("faults/logs") / name, columns, *options)
    } == expected


def test_a_benchmarks_options_and_nccls_lines_are_named_as_changes():
    def log(name, command, line):
        lines = NcclTest().lines()
        return write(
            name,
            [
                f"+ all_reduce_perf {command}",
                *lines[:4],
                f"h:1:1 [0] NCCL INFO {line}",
                "h:1:1 [0] NCCL INFO Using network IB",
                *lines[4:],
            ],
        )

    old = log("a.log", "-R 0", "AllReduce: 8 Bytes -> Algo NVLS proto LL")
    new = log("b.log", "-R 2", "AllReduce: 8 Bytes -> Algo RING proto LL")
    [comparison] = answer(old, new)["comparisons"]
    changes = {change["key"]: change["candidate"] for change in comparison["environment_changes"]}
    assert changes == {"local_register": "-R 2", "nccl_algorithm": "RING"}

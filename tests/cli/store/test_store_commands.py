"""ddlb-store's commands and inputs, and what they do with bad ones."""

import contextlib
import gzip
import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import h5py
import jsonschema
import numpy as np
import pytest
from harness import SOURCE, exported, run
from logs import NcclTest, osu_table, write

COMMANDS = ["show", "export", "import", "merge", "relabel", "verify", "recover"]


def store(*words, **options):
    return run("ddlb-store", *words, **options)


def document(*words):
    return json.loads(store("export", "--format", "json", *words).stdout)


def log(path="a.log", **settings):
    return write(path, NcclTest(**settings).lines())


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def native():
    run("record_job", "native.h5", input="\n" * 4)
    return "native.h5"


@contextlib.contextmanager
def job_after_two_cases(path):
    """A job that is running inside the block, and has been killed after it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["record_job", path], **pipes, bufsize=0) as job:
        for _ in range(2):
            job.stdin.write(b"\n")
            assert job.stdout.readline() == b"measured\n"
        try:
            yield
        finally:
            job.kill()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_usage(command):
    assert command in store("--help").stdout
    assert f"Examples:\n  ddlb-store {command} " in store(command, "--help").stdout
    assert store(command, "--version").stdout == store("--version").stdout
    assert store(command, status=2).stderr.count("\n") == 1
    assert f"did you mean '{command}'" in store(command + "x", status=2).stderr


def test_json_follows_its_schema_and_agrees_with_the_csv(native):
    with job_after_two_cases("open.h5"):
        pass
    write("crash.log", NcclTest().opening() + osu_table("MPI Latency", "Latency (us)"))
    write("i.json", NcclTest(gpus=1).document([[1.0, 2.0], [3.0, 4.0]]))
    store("import", "-o", "all.h5", "--label", "a=b", ".")
    schema = json.loads((SOURCE / "schemas/export.schema.json").read_text())
    for options in ([], ["--raw"]):
        jsonschema.validate(document(*options, "all.h5"), schema)

    runs = document("all.h5")["runs"]
    assert sorted(len(each["pending_cases"]) for each in runs)[-2:] == [0, 2]
    entries = [entry for each in runs for entry in each["measurements"]]
    for entry, row in zip(entries, exported("all.h5"), strict=True):
        for name in entry.keys() - {"continuation"}:
            read = json.loads if name == "best" else type(entry[name])
            assert entry[name] == (read(row[name]) if row[name] else None)


def test_exports_hold_rates_and_overlap(native):
    rows = {row["impl"].split(";")[0]: row for row in exported(native)}
    pipeline = rows["coll_pipeline"]
    figures = [float(pipeline[name]) for name in ("exposed_us", "overlap_efficiency", "speedup")]
    assert figures == pytest.approx([25, 0.75, 1.6])
    assert float(pipeline["tflops"]) == pytest.approx(2 * 1024 * 128 * 512 / 125e6)
    assert rows["comm_only"]["tflops"] == rows["compute_only"]["speedup"] == ""


def test_ddlb_csv_pools_rounds_as_numpy_does():
    times = np.random.default_rng(1).integers(100, 900, (3, 7, 2))
    lines = [
        f"tp_rowwise,serial;backend=mpi,cpu_clock;no_barrier,2,64,32,16,,{r},{i},{rank},{time}"
        for (r, i, rank), time in np.ndenumerate(times)
    ]
    header = "primitive,impl,method,ranks,m,n,k,bytes,round,iteration,rank,time_us"
    write("a.csv", [header, *lines, "reduce,,,,,,,8,0,0,,1"])
    assert "leaves out 1 case" in store("export", "--format", "ddlb-csv", "a.csv").stderr
    [row] = exported("a.csv", "--format", "ddlb-csv")
    ms = times.max(axis=2).ravel() / 1000
    tflops = 2 * 64 * 32 * 16 / 1e9 / ms
    cells = list(row.values())
    assert [float(cell) for cell in cells[1:5] + cells[9:11]] == pytest.approx(
        [ms.mean(), ms.std(), ms.min(), ms.max(), tflops.mean(), tflops.std()]
    )
    assert cells[:1] + cells[13:] == [
        "serial (backend=mpi)",
        "cpu_clock",
        "False",
        "backend=mpi",
        "True",
    ]


def test_ddlb_csv_does_not_call_an_unchecked_case_valid(native):
    rows = exported(native, "--format", "ddlb-csv")
    assert [row["implementation"] for row in rows if not row["valid"]] == [
        "compute_only (size=unsharded)"
    ]


def test_where(native):
    store("import", "-o", "all.h5", "--cluster", "east", native, log())
    assert len(exported("all.h5", "--where", "cluster=east")) == 8
    assert len(exported("all.h5", "--where", "bytes=1M,2M", "--where", "host=node2")) == 4
    assert len(exported("all.h5", "--raw", "--where", "impl=serial")) == 6
    facts = document("--where", "impl=serial", "all.h5")["runs"][0]["facts"]
    assert "validate" not in [fact["name"] for fact in facts]
    assert "east" in store("export", "--where", "cluster=eats", "all.h5", status=2).stderr
    empty = store("export", "--where", "cluster=east", "--where", "impl=serial", "all.h5")
    assert "nothing matches" in empty.stderr
    assert "did you mean 'json'" in store("export", "--format", "jsno", "all.h5", status=2).stderr
    store("export", "--format", "ddlb-csv", "--raw", "all.h5", status=2)


@pytest.mark.parametrize("name", ["a.log", "a.json", "a.csv", "native.h5"])
def test_gzip_and_standard_input_change_nothing(name, native):
    log()
    write("a.json", NcclTest().document())
    write("a.csv", ["primitive,bytes,time_us", "reduce,8,1"])
    plain = store("export", "--raw", name).stdout
    Path("packed").write_bytes(gzip.compress(Path(name).read_bytes()))
    assert store("export", "--raw", "packed").stdout == plain
    for source in (name, "packed"):
        assert run("sh", "-c", f"cat {source} | ddlb-store export --raw -").stdout == plain


def test_a_folder_is_the_results_under_it(native):
    Path("all/deep/er").mkdir(parents=True)
    Path("all/.git").mkdir()
    files = [log("all/deep/er/a.log"), shutil.copy(native, "all/deep"), "all/open.h5"]
    with job_after_two_cases("all/open.h5"):
        pass
    log("all/.git/hidden", program="broadcast")
    Path("all/notes.txt").write_text("no results here")
    Path("all/review.pdf").write_bytes(b"%PDF\0\1")
    Path("all/trace.json").write_text("[" + "1," * 600_000 + "1]")
    Path("all/summary.csv").write_text(store("export", native).stdout)
    shutil.copy(SOURCE / "samples/pytorch_timings.py", "all")
    Path("all/deep/loop").symlink_to("..")
    Path("all/dangling").symlink_to("nowhere")
    os.mkfifo("all/pipe")
    assert "skipped 6 files: 'all/dangling' (a link to nothing)" in store("show", "all").stderr
    assert document("all") == document(*files)

    store("merge", "-o", "all/merged.h5", "all")
    store("merge", "-o", "all/merged.h5", "all")
    assert exported("all/merged.h5") == exported("all")
    write("all/unknown.out", osu_table("MPI Allgather Latency"))
    assert "all/unknown.out" in store("show", "all", status=2).stderr


def test_more_inputs_than_open_files(native):
    Path("many").mkdir()
    for size in range(150):
        write(f"many/{size}.csv", ["primitive,bytes,time_us", f"reduce,{size},{size}"])

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    store("merge", "-o", "all.h5", "many", *[native] * 50, preexec_fn=limit)
    times = [row["time_us"] for row in exported("all.h5", "--raw", "--where", "primitive=reduce")]
    assert sorted(map(float, times)) == list(range(150))


def test_import_labels_only_the_runs_that_it_makes(native):
    flags = ["--cluster", "east", "--label", "driver=580", "--started", "2026-03-31"]
    store("import", "-o", native, *flags, native, log())
    store("import", "-o", native, *flags, native, log())
    imported, recorded = document(native)["runs"]
    assert (imported["cluster"], imported["labels"]) == ("east", {"driver": "580"})
    assert imported["started"] == "2026-03-31T00:00:00Z"
    assert (recorded["cluster"], recorded["labels"]) == ("default", {})
    assert imported["id"] == document("a.log")["runs"][0]["id"]
    assert "relabel" in store("import", "-o", "b.h5", *flags, native).stderr


def test_a_reimport_is_the_same_launch(native):
    before = document("--raw", native)
    Path("raw.csv").write_text(store("export", "--raw", native).stdout)
    assert document("--raw", native, "raw.csv") == document("--raw", "raw.csv", native) == before
    store("import", "-o", "moved.h5", "--cluster", "west", "raw.csv")
    assert [each["cluster"] for each in document(native, "moved.h5")["runs"]] == ["west"]


def test_relabel_wins_over_older_copies(native):
    store("merge", "-o", "old.h5", native, log())
    shutil.copy("old.h5", "new.h5")
    store("relabel", "new.h5", "--where", "host=node1", "--cluster", "east", "--label", "a=1")
    store("relabel", "new.h5", "--where", "a=1", "--label", "a=", "--label", "b=2")
    for order in (["old.h5", "new.h5"], ["new.h5", "old.h5"]):
        states = [(r["cluster"], r["labels"], r["revision"]) for r in document(*order)["runs"]]
        assert states == [("east", {"b": "2"}, 2), ("default", {}, 0)]


def test_the_advice_for_conflicting_labels_works():
    for cluster in ("east", "west"):
        store("import", "-o", f"{cluster}.h5", "--cluster", cluster, log())
    message = store("merge", "-o", "all.h5", "east.h5", "west.h5", status=2).stderr
    assert all(part in message for part in ("east.h5", "west.h5", "relabel"))
    store("relabel", "west.h5", "--cluster", "west")
    assert document("east.h5", "west.h5")["runs"][0]["cluster"] == "west"


def test_running_and_killed_jobs():
    with job_after_two_cases("job.h5"):
        store("merge", "-o", "copy.h5", "job.h5")
        assert len(exported("copy.h5")) == 2
        before = snapshot()
        for words in (["recover"], ["relabel", "--cluster", "x"], ["merge", "-o", "job.h5"]):
            assert "recover --force" in store(*words, "job.h5", status=2).stderr
        assert snapshot() == before
    store("verify", "job.h5")
    shutil.copy("job.h5", "alone.h5")
    assert "journal" in store("show", "alone.h5").stderr

    rows = exported("job.h5", "--raw")
    store("recover", "job.h5")
    assert sorted(path.name for path in Path().glob("job*")) == ["job.h5"]
    assert exported("job.h5", "--raw") == rows
    assert len(rows) == 12
    assert document("job.h5")["runs"][0]["state"] == "stopped"
    assert "unchanged" in store("recover", "job.h5").stdout


def test_recover_can_break_a_lock():
    with job_after_two_cases("job.h5"):
        store("recover", "--force", "job.h5")
    assert len(exported("job.h5")) == 2


def test_merging_into_a_killed_jobs_file_keeps_its_journal():
    with job_after_two_cases("job.h5"):
        pass
    store("merge", "-o", "job.h5", log(), "./job.h5")
    assert not Path("job.h5.journal").exists()
    assert len(exported("job.h5")) == 10


def flip(path, position):
    content = bytearray(Path(path).read_bytes())
    content[position] ^= 1
    Path(path).write_bytes(content)


def test_verify_says_what_is_damaged(native):
    shutil.copy(native, "whole.h5")
    shutil.copy(native, "short.h5")
    os.truncate("short.h5", 3000)
    with h5py.File(native) as file:
        position = file["samples"].id.get_chunk_info(0).byte_offset
    flip(native, position + 5)
    with job_after_two_cases("job.h5"):
        pass
    flip("job.h5.journal", 220)
    Path("cut.gz").write_bytes(gzip.compress(Path(log()).read_bytes())[:-20])

    result = store("verify", "whole.h5", native, "short.h5", "job.h5", "cut.gz", "a.log", status=1)
    parts = ["is whole", "samples", "short.h5", "job.h5.journal", "cut short", "is whole"]
    for part, line in zip(parts, result.stdout.splitlines(), strict=True):
        assert part in line
    assert "HDF5-DIAG" not in result.stderr
    store("export", "--raw", native, status=2)
    store("verify", "missing.h5", status=2)


def test_verify_reports_each_file_of_a_folder(native):
    Path("all").mkdir()
    for name in "ab":
        os.truncate(shutil.copy(native, f"all/{name}.h5"), 3000)
    shutil.copy(native, "all/c.h5")
    Path("all/notes.txt").write_text("nothing")
    lines = store("verify", "all", status=1).stdout.splitlines()
    assert [("is whole" in line, line.split("'")[1]) for line in lines] == [
        (False, "all/a.h5"),
        (False, "all/b.h5"),
        (True, "all/c.h5"),
    ]


def test_a_failed_command_changes_nothing(native):
    raw = store("export", "--raw", native).stdout
    Path("edited.csv").write_text(raw.replace(",124.700", ",124.701"))
    Path("empty").touch()
    Path("nothing").mkdir()
    with h5py.File("foreign.h5", "w") as file:
        file["data"] = [1]
    log()
    before = snapshot()
    for words, parts in [
        (
            ["merge", "-o", native, native, "edited.csv"],
            [native, "edited.csv", "different results"],
        ),
        (["merge", "-o", native, "a.log"], ["exists", "--force"]),
        (["import", "-o", "a.log", "a.log"], ["is not a store"]),
        (["merge", "-o", native, "--force", "a.log", "missing"], ["missing", "No such file"]),
        (["merge", "-o", "new.h5", "empty"], ["'empty' is empty"]),
        (["merge", "-o", "new.h5", "nothing"], ["no file under the folder"]),
        (["merge", "-o", "new.h5", "foreign.h5"], ["foreign.h5"]),
        (["merge", "-o", "no/such/new.h5", "a.log"], ["no/such"]),
        (["import", "-o", "new.h5", "--started", "March", "a.log"], ["--started"]),
        (["import", "-o", "new.h5", "--label", "ranks=2", "a.log"], ["--label"]),
        (["import", "-o", "new.h5", "--ranks", "0", "a.log"], ["--ranks"]),
        (["relabel", native], ["--cluster"]),
        (["relabel", native, "--where", "dtype=float32", "--cluster", "x"], ["float16"]),
        (["relabel", "a.log", "--cluster", "x"], ["not a ddlb store"]),
        (["recover", "missing.h5"], ["No such file"]),
    ]:
        message = store(*words, status=2).stderr
        assert all(part in message for part in parts), message
        assert message.count("\n") == 1
        assert snapshot() == before


def test_a_full_disk(native):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    log()
    before = snapshot()
    store("merge", "-o", native, native, "a.log", status=2, preexec_fn=limit)
    assert snapshot() == before
    message = run("sh", "-c", f"ddlb-store export {native} >/dev/full", status=2).stderr
    assert "standard output" in message


def test_limits():
    header = b"primitive,bytes,time_us\n"
    Path("long.csv").write_bytes(header + b"reduce,8," + b"1" * (2 << 20))
    assert "line 2 is longer than the limit" in store("show", "long.csv", status=2).stderr
    Path("wide.csv").write_bytes(header + b"reduce,8,1" + b"," * 20000)
    assert "columns, which is the limit" in store("show", "wide.csv", status=2).stderr

    Path("huge.csv").write_bytes(header + b"reduce,8,1\n" * 100)
    os.truncate("huge.csv", 17 << 30)
    assert "more than 16 GiB" in store("show", "huge.csv", status=2).stderr
    os.remove("huge.csv")

    Path("bomb.gz").write_bytes(
        gzip.compress(header) + gzip.compress((b" " * 99999 + b"\n") * 100) * 20
    )
    for command in ("ddlb-store show bomb.gz", "cat bomb.gz | ddlb-store show -"):
        assert "times its size" in run("sh", "-c", command, status=2).stderr

    Path("runs.csv").write_bytes(
        b"run," + header + b"".join(b"%d,reduce,8,1\n" % i for i in range(100_001))
    )
    assert "more than 100000 runs" in store("show", "runs.csv", status=2).stderr


def test_users_text_stays_text(native):
    texts = [
        "=cmd()",
        "+1",
        "-x",
        "@a",
        "'=b",
        "\t=c",
        'a,"b"\nc',
        " padded ",
        "\x1b[2J\r\x9b",
        "_x0041_",
        "\u202eé",
    ]
    flags = [
        word
        for i, text in enumerate(texts)
        for word in ("--label", f"{text[:1]}k{i}={text}".lstrip("="))
    ]
    store("relabel", native, "--cluster", "=1+1", *flags)
    [original] = document(native)["runs"]
    assert sorted(original["labels"].values()) == sorted(texts)

    for options in ([], ["--raw"]):
        row = exported(native, *options)[0]
        assert not [
            cell for cell in [*row, *row.values()] if cell.strip().startswith(tuple("=+-@"))
        ]
    Path("raw.csv").write_text(store("export", "--raw", native).stdout)
    [copy] = document("raw.csv")["runs"]
    assert (copy["cluster"], copy["labels"]) == ("=1+1", original["labels"])

    for words in (
        ["show"],
        ["show", "--all"],
        ["export"],
        ["export", "--format", "json"],
        ["show", "--where", "cluster=\x1b"],
    ):
        result = subprocess.run(["ddlb-store", *words, native], capture_output=True, check=False)
        assert not set((result.stdout + result.stderr).decode()) & set("\x1b\r\x9b\u202e")


def test_show_one_run(native):
    store("relabel", native, "--cluster", "east", "--label", "driver=580")
    text = store("show", native).stdout
    for part in [
        "1 run",
        "4 cases",
        "4 ok",
        "east",
        "driver=580",
        "finished",
        "tp_columnwise",
        "1024x128x512",
        "GPU",
        "NCCL_ALGO=Ring",
        "acs_on",
        "--all",
    ]:
        assert part in text
    assert "Turn ACS off" in store("show", "--all", native).stdout


def test_show_fits_a_thousand_runs_on_one_screen(native):
    rows = [
        f"night {i},2026-01-{i % 28 + 1:02},site{i % 9},{'x' * 300}{i},op{i % 30},impl{i},{i},"
        + ("ok,,5" if i % 50 else f"failed,reason {i},")
        for i in range(1000)
    ]
    write(
        "a.csv", ["run,started,cluster,label.a,primitive,impl,bytes,status,reason,time_us", *rows]
    )
    lines = store("show", "a.csv", native, log()).stdout.splitlines()
    assert lines[0] == "1002 runs on 10 clusters, 1012 cases. Measurements: 992 ok, 20 failed."
    assert [line.split()[1] for line in lines if line.startswith("failed")] == ["1"] * 3
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 120
    assert store("show", "--all", "a.csv").stdout.count("night ") == 1000

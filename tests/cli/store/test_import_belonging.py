"""What a time belongs to: its job, its launch and its settings, however the log was kept."""

import datetime
from pathlib import Path

import pytest
from harness import exported, run
from launches import Key, Launch, answer, counts, findings, refusal, save
from logs import NcclTest

STAMP = "2026-03-03T09:10:00.1234567Z"
PREFIXES = [
    f"{STAMP} ",
    f"[{STAMP}] ",
    "[09:10:00] ",
    "09:10:00 ",
    "2026-03-03 09:10:00,123 ",
    f"{STAMP} 01O ",
    f"{STAMP} stdout F ",
    f"bench\tRun it\t{STAMP} ",
    "Mar 03 09:10:00 ",
    "Mar  3 09:10:00 node1 job[17]: ",
    "[pod/bench-0/main] ",
    f"[pod/bench-0/main] {STAMP} ",
    "bench-1  | ",
    "#12 3.456 ",
    "[1,0]<stdout>:",
    "[prterun-node1-77@1,0]<stdout>: ",
    " 0: ",
    f"{STAMP}  0: ",
]
RULE = "#" + "-" * 40


def imb(ranks, times, idle=0, name="Allreduce"):
    waiting = [f"# ( {idle} additional processes waiting in MPI_Barrier)"] * bool(idle)
    return [
        "#    Intel(R) MPI Benchmarks 2021.7, MPI-1 part",
        f"# Benchmarking {name}",
        f"# #processes = {ranks}",
        *waiting,
        RULE,
        " #bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]",
        *(f" {1024 << i} 100 {t:.2f} {t:.2f} {t:.2f}" for i, t in enumerate(times)),
        "# All processes entering MPI_Finalize",
    ]


OSU = ["# OSU MPI Allreduce Latency Test v7.4", "# Size  Avg Latency(us)", "4  11.20", "8  11.50"]
UCC = [
    "Collective:             Allreduce",
    "Memory type:            host",
    "Datatype:               float32",
    "",
    "       Count        Size                Time, us",
    "                                 avg         min         max",
    "         128         512        3.10        3.00        3.20",
    "         256        1024        4.10        4.00        4.20",
]
BODIES = {
    "all_reduce_perf": NcclTest().lines(),
    "osu_allreduce": OSU,
    "IMB-MPI1": imb(4, [5, 6, 7]),
    "ucc_perftest": UCC,
}


def write(path, lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("program", BODIES)
@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_log_reads_the_same_behind_each_prefix(program, is_cancelled):
    cancellation = ['{"timestamp":1767225611,"name":"exception","context":{"severity":0}}']
    lines = ["Start: 2026-01-02 03:04:05", "+ export NCCL_ALGO=Ring", ""]
    lines += [f"+ srun -N2 -n4 -w node[1-2] {program}", *BODIES[program]]
    lines += cancellation * is_cancelled

    def read(prefix):
        write("a.log", [prefix + line for line in lines])
        rows = exported("a.log", "--column=NCCL_ALGO", "--column=host")
        return [{k: v for k, v in row.items() if not k.startswith("run")} for row in rows]

    clean = read("")
    assert (
        clean[0]["NCCL_ALGO"] == "Ring"
        and any(r["status"] == "failed" for r in clean) == is_cancelled
    )
    for prefix in PREFIXES:
        assert read(prefix) == clean, prefix


def test_a_prefix_dates_a_log_that_has_no_date():
    write("a.log", [f"{STAMP} {line}" for line in NcclTest().lines()])
    assert exported("a.log")[0]["started"].startswith("2026-03-03T09:10:00")


def test_a_table_with_idle_ranks_is_another_job():
    for side, slow in [("old", 1), ("new", 3)]:
        for number in range(3):
            times = [10 + size + number / 10 + slow / 100 for size in range(6)]
            write(f"{side}/big{number}.out", imb(8, times, idle=24))
            write(f"{side}/small{number}.out", imb(8, [5 * slow * time for time in times]))
    [comparison] = answer("old", "new", status=1)["comparisons"]
    assert counts(comparison)["regressed"] == 6 and len(comparison["cases"]) == 12


def test_a_table_cut_out_of_its_log_is_that_launch_again():
    test = NcclTest(sizes=[2**power for power in range(20, 26)])
    write("logs/job.out", test.lines())
    write("logs/job.txt", [line.lstrip("#") for line in test.header()] + test.rows())
    rows = exported("logs")
    assert len(rows) == 12 and {row["nodes"] for row in rows} == {"2"}


def test_jobs_of_unlike_size_are_matched_by_each_ranks_share():
    write("alder/run.out", imb(56, [100, 200, 400], name="Alltoall"))
    write("birch/run.out", imb(96, [60, 120, 240], name="Alltoall"))
    [comparison] = answer("alder", "birch", "--ignore=ranks")["comparisons"]
    assert [case["ratio"] for case in comparison["cases"]] == pytest.approx([0.6] * 3)
    assert "each rank's share" in findings(comparison, "warning")
    ranked = answer("--best=cluster", "--from-path={cluster}/*", "--ignore=ranks", "alder", "birch")
    assert "birch" in ranked["rankings"][0]["headline"]


def test_ranks_follow_from_the_ranks_of_a_node():
    write("n2.ppn48/a.out", OSU)
    write("n8.ppn48/a.out", [*OSU, "16  12.00"])
    for options in (
        ["--from-path=n{nodes}.ppn{ranks_per_node}/*"],
        ["--from-path=n{nodes}.*/*", "--ranks-per-node=48"],
    ):
        assert {row["ranks"] for row in exported("n2.ppn48", "n8.ppn48", *options)} == {"96", "384"}
    wrong = ["--nodes=2", "--ranks=7", "--ranks-per-node=4"]
    assert "must be the number of ranks" in refusal("n2.ppn48", "n8.ppn48", *wrong)


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ([*OSU[:2], "#  stock  rebuilt", "4  11.20  29.12", "8  11.50  29.90"], "(rebuilt)"),
        ([OSU[0], "# Size Avg Latency(us) Avg Latency(us)", "4  11.20  29.12"], "(Avg Latency"),
        ([line + " 9.50" * line[1].isdigit() for line in imb(4, [5, 6])], "columns"),
        (
            [
                *NcclTest().opening(),
                *NcclTest().header(),
                *(row + " 1.25" for row in NcclTest().rows()),
            ],
            "columns",
        ),
    ],
)
def test_added_columns_are_not_dropped_in_silence(lines, named):
    assert named in run("ddlb-store", "export", write("a.out", lines), "--ranks=4").stderr


def test_an_imb_excerpt_is_read_or_refused_by_its_missing_line():
    write("a.txt", imb(4, [58.4, 97.3])[4:-1])
    assert "# Benchmarking" in run("ddlb-store", "export", "a.txt", status=2).stderr
    rows = exported("a.txt", "--primitive=all_reduce", "--ranks=16")
    assert [float(row["mean_us"]) for row in rows] == [58.4, 97.3]


def test_prose_that_quotes_the_footer_is_no_footer():
    lines = [*NcclTest().lines(), "Notes: the line `# Out of bounds values : 0 OK` tells us so."]
    assert run("ddlb-store", "export", write("a.md", lines)).stderr == ""


def test_runs_are_chosen_by_what_they_lack_and_by_age():
    def launch(days, algorithm):
        start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=days)
        cases = {Key(bytes=size): [100.0 + days] for size in (1024, 2048)}
        labels = {"algorithm": algorithm} if algorithm else {}
        return Launch(cases, started=start.strftime("%FT%TZ"), labels=labels)

    save("a.h5", [launch(20, "ring"), launch(10, "tree"), launch(1, None)])

    def kept(*options):
        return sorted((r["mean_us"], r["bytes"]) for r in exported("a.h5", *options))

    assert kept("--where=algorithm!=ring,tree", "--where=bytes!=1K") == [("101", "2048")]
    assert len(kept("--where=algorithm!=ring")) == 4
    rule = ("a.h5", "--expect", "time_us<=1 where bytes != 2K")
    [found] = answer(*rule, "--since=2w", "--until=3d")["expectations"]
    assert [miss["value"] for miss in found["misses"]] == [110]

"""Workloads: reading them, pricing a change by them, and tuning for them."""

import gzip
import json
import re
from pathlib import Path

import pytest
from harness import exported, mpirun, real_data, run
from launches import KIB, MIB, Key, Machine, answer, compare, findings, refusal, save

HEADER = "primitive,dtype,ranks,bytes,count\n"
KEYS = [Key(bytes=KIB << power) for power in range(19)]


def write(name, text):
    Path(name).write_text(text)
    return name


def rows(*arguments):
    return run("ddlb-store", "workload", *arguments).stdout.splitlines()[1:]


def event(name, category, **arguments):
    return {"args": arguments, "name": name, "cat": category}


def trace(*events):
    return json.dumps({"traceEvents": events, "distributedInfo": {"world_size": 4}})


GATHER = {
    "Collective name": "_allgather_base",
    "In msg nelems": 100,
    "Out msg nelems": 400,
    "Group size": 4,
    "dtype": "BFloat16",
}
STEPS = [event(f"ProfilerStep#{i}", kind) for i in (7, 8) for kind in ("user_annotation", "gpu")]


def test_a_collective_counts_once_for_each_step():
    both = [
        event("record_param_comms", "cpu_op", **GATHER),
        event("ncclKernel", "kernel", **GATHER),
    ]
    Path("a.gz").write_bytes(gzip.compress(trace(*STEPS, *both * 6).encode()))
    assert rows("a.gz") == ["all_gather,bfloat16,4,800,3"]
    assert rows("a.gz", "a.gz") == rows(write("b.json", trace(*STEPS, *both[1:] * 6)))
    assert rows(write("c.csv", HEADER + rows("a.gz")[0])) == rows("a.gz")


def test_gloo_has_its_sizes_in_the_shapes():
    shapes = {"Input Dims": [[10, 20]], "Input type": ["float"]}
    path = write("a.json", trace(event("gloo:all_reduce", "user_annotation", **shapes)))
    assert rows(path) == ["all_reduce,float32,4,800,1"]


def test_nccl_lines_are_counted_for_one_rank():
    line = "n1:{0}:{0} [{0}] NCCL INFO {1}: opCount 0 count 64 datatype 9 comm 0x1 [nranks=2]\n"
    calls = [line.format(rank, name) for rank in (0, 1) for name in ("AllGather", "Send")]
    result = run("ddlb-store", "workload", "--steps=5", write("a.log", "".join(calls * 10)))
    assert result.stdout == HEADER + "all_gather,bfloat16,2,256,2\n" and "Send" in result.stderr


def test_a_spreadsheet_reads_like_clean_csv():
    text = "Our job\r\n\r\nPrimitive;DType;Ranks;Bytes;Count\r\nAllReduce;bf16;8;4M;1,5\r\n"
    assert rows(write("a.csv", text)) == ["all_reduce,bfloat16,8,4194304,1.5"]


def test_many_near_sizes_are_merged_within_the_stated_error():
    sizes = range(MIB, 2 * MIB, 512)
    path = write("a.csv", HEADER + "".join(f"all_reduce,float32,8,{size},1\n" for size in sizes))
    merged = [[int(cell) for cell in row.split(",")[3:]] for row in rows(path)]
    assert len(merged) < 40 and sum(count for _, count in merged) == len(sizes)
    assert sum(size * count for size, count in merged) == pytest.approx(sum(sizes), rel=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (trace(event("nccl:all_reduce", "user_annotation")), "no sizes"),
        (trace(event("aten::mm", "cpu_op")), "no collectives"),
        (trace(*STEPS)[:-30], "cut off"),
        ('{"a":' * 100, "nested"),
        ("hello", "NCCL_DEBUG_SUBSYS"),
        (HEADER + "all_reduce,float32,8,,1", "line 2"),
        (HEADER + "all_reduce,float32,8,1K,many", "the count 'many'"),
    ],
)
def test_bad_input_is_refused(text, message):
    assert message in run("ddlb-store", "workload", write("a", text), status=2).stderr


def test_real_traces():
    resnet = rows(real_data("public/traces/resnet50-2xA100.json.gz"))
    elements = sorted([2049000, 7875584, 6563840, 6637568, 2431040])
    assert resnet == [
        *(f"all_reduce,float32,2,{4 * count},1" for count in elements),
        f"broadcast,float32,2,{4 * 53120},1",
        f"broadcast,int64,2,{8 * 53},1",
    ]
    inference = real_data("public/traces/inference-8xB200-rank0.json.gz")
    assert rows(inference) == [f"all_gather,bfloat16,8,{2 * 201088},1"]


def job(*sizes):
    text = "".join(f"all_reduce,bfloat16,8,{size},10\n" for size in sizes)
    return "--workload", write("job.csv", HEADER + text)


def priced(slow, *sizes, status):
    machine = Machine()
    sides = machine.launches(4, KEYS), machine.launches(4, KEYS, slow)
    return compare(*sides, *job(*sizes), status=status)


def test_sizes_that_the_job_does_not_send_cannot_fail_it():
    comparison = priced(lambda key: 2 if key.bytes < MIB else 1, 48 * MIB, status=0)
    assert comparison["outcome"] == "PASS"
    assert comparison["workload"]["baseline_us"] == pytest.approx(10 * 48 * MIB / 1000, rel=0.01)


def test_the_total_is_judged_and_its_cause_named():
    comparison = priced(lambda key: 1.3 if key.bytes == 8 * MIB else 1, 8 * MIB, 16 * MIB, status=1)
    assert comparison["workload"]["ratio_low"] < 1.1 < comparison["workload"]["ratio_high"]
    assert "all_reduce of 8 MiB (+" in findings(comparison, "component")


def test_what_cannot_be_priced_does_not_pass():
    comparison = priced(1, 8 * MIB, 3 * MIB, status=0)
    assert comparison["outcome"] == "UNCLEAR"
    assert [each["bytes"] for each in comparison["workload"]["unpriced"]] == [3 * MIB]


def test_a_slowdown_beside_what_cannot_be_priced_stops_the_gate():
    comparison = priced(lambda key: 2 if key.bytes < 8 * MIB else 1, 8 * MIB, 3 * MIB, status=3)
    assert "measure the job's own sizes" in comparison["headline"]


def settings(name, small, large, **fixed):
    """The default, a value that wins below 1 MiB and one that wins from 64 MiB."""
    machine = Machine()
    speeds = {
        None: 1,
        small: lambda key: 0.7 if key.bytes < MIB else 1.5,
        large: lambda key: 0.8 if key.bytes >= 64 * MIB else 1.5,
    }
    launches = []
    for value, speed in speeds.items():
        requested = fixed | ({name: value} if value else {})
        launches += machine.launches(4, KEYS, speed, requested=requested)
    return save("a.h5", launches), "--best", name


def test_a_ranking_is_for_the_job():
    question = settings("NCCL_PROTO", "LL", "Simple")
    for size, value in ((KIB, "LL"), (128 * MIB, "Simple")):
        [ranking] = answer(*question, *job(size))["rankings"]
        assert f"export NCCL_PROTO={value}" in findings(ranking, "next_step")
    [ranking] = answer(*question, *job(8 * MIB))["rankings"]
    assert "nothing is shown to beat the default" in findings(ranking, "pattern")


def test_a_tuner_file_has_rows_only_where_the_default_loses():
    question = settings("NCCL_PROTO", "LL", "Simple", NCCL_ALGO="Ring")
    assert run("ddlb-compare", *question, "--format=nccl-tuner").stdout.splitlines()[1:] == [
        f"allreduce,{KIB},{512 * KIB},ring,ll,-1,1,8",
        f"allreduce,{64 * MIB},{256 * MIB},ring,simple,-1,1,8",
    ]
    assert "NCCL_PROTO" in refusal(*question, "--format=ompi-rules")
    assert "NCCL_BUFFSIZE" in refusal(*settings("NCCL_BUFFSIZE", "1", "2"), "--format=nccl-tuner")


def test_open_mpi_rules_return_to_the_default():
    question = settings("OMPI_MCA_coll_tuned_allreduce_algorithm", "3", "4")
    text = run("ddlb-compare", *question, "--format=ompi-rules").stdout
    default = [0, 0, 0, 0]
    sizes = [
        *default,
        KIB,
        3,
        0,
        0,
        512 * KIB + 1,
        0,
        0,
        0,
        64 * MIB,
        4,
        0,
        0,
        256 * MIB + 1,
        0,
        0,
        0,
    ]
    numbers = [int(word) for word in re.sub("#.*", "", text).split()]
    assert numbers == [1, 2, 3, 1, 1, *default, 8, 5, *sizes, 9, 1, *default]


def test_the_runner_measures_exactly_the_workload():
    text = "all_reduce,float32,2,4004,3\nall_gather,int64,2,64,1\nall_reduce,float32,3,96,1\n"
    command = ["ddlb-run", "--workload", write("job.csv", HEADER + text), "--rounds=1"]
    assert "unsupported" in run(*mpirun(2), *command, "-o", "a.h5").stderr
    cases = {(row["primitive"], row["bytes"], row["status"]) for row in exported("a.h5")}
    assert cases == {("all_reduce", "4004", "ok"), ("all_gather", "64", "ok")}


def test_disturbed_launches_must_be_measured_again():
    machine = Machine()
    disturbed = machine.launches(3, KEYS, 2, each_round={"disturbed": "cpu"})
    compare(machine.launches(3, KEYS), disturbed, *job(8 * MIB), status=3)


def test_a_tuner_file_with_no_rule_comes_with_a_warning():
    machine, values = Machine(), [{}, {"NCCL_ALGO": "Ring", "NCCL_PROTO": "LL"}]
    launches = [each for value in values for each in machine.launches(4, KEYS, requested=value)]
    question = save("a.h5", launches), "--best", "NCCL_PROTO", "--ignore", "NCCL_ALGO"
    assert "has no rule" in run("ddlb-compare", *question, "--format=nccl-tuner").stderr

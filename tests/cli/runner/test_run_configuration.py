"""DDLB's JSON, CloudAI's TOML, and the launcher that stands in for DDLB under CloudAI."""

import json
import re
import shlex
import sys
from pathlib import Path

import jsonschema
import pytest
from harness import SOURCE, exported, mpirun, real_data, run
from jobs import facts, fault, previewed, refused, table, write_json

SCHEMA = json.loads((SOURCE / "schemas/ddlb-config.schema.json").read_text())
CPU = {"DDLB_DEVICE": "cpu"}

BENCHMARK = {
    "primitive": "tp_columnwise",
    "m": [8, "1K"],
    "n": 8,
    "k": 16,
    "dtype": "float32",
    "implementations": {"fuser": [{"algorithm": "coll_pipeline", "s": [2, 4]}], "pytorch": [{}]},
}

TEST = """\
name = "base"
description = "1.2.3 # [not a table]"
test_template_name = "DDLBTest"

[cmd_args]
docker_image_url = "example/ddlb"
primitive = "tp_columnwise"
dtype = "float64"
m = [8, 16]
n = 8
k = 8
"""

SCENARIO = """\
name = "scenario"

[[Tests]]
id = "plain"
test_name = "base"
num_nodes = 1

[[Tests]]
id = "wider"
test_name = "base"
num_nodes = 2
[Tests.cmd_args]
m = [16, 32]
num_iterations = 60

[[Tests]]
id = "inline"
name = "inline"
test_template_name = "DDLB"
cmd_args = { primitive = "all_gather", bytes = "1K" }

[[Tests]]
id = "foreign"
name = "foreign"
test_template_name = "NcclTest"
cmd_args = { subtest_name = "all_reduce_perf_mpi" }
"""


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(text.encode())
    return path


def test_ddlb_json_equals_the_same_flags():
    flags = ["--primitive", "tp_columnwise", "-m", "8,1K", "-n", 8, "-k", 16, "--dtype", "float32"]
    flags += ["--impl", "fuser;algorithm=coll_pipeline;s=2,4", "--impl", "pytorch"]
    rows = previewed(write_json("a.json", {"benchmark": BENCHMARK}))
    assert len(rows) == 6 and rows == previewed(*flags)


def test_flags_override_the_file():
    settings = {"validate": False, "barrier_at_each_iteration": False, "num_iterations": 4}
    write_json("a.json", {"benchmark": BENCHMARK | settings | {"output_csv": "r/{timestamp}.csv"}})
    run(
        "ddlb-run",
        "a.json",
        "-m",
        24,
        "--impl",
        "jax",
        "--validate",
        "--resume",
        "-o",
        "a.h5",
        env=CPU,
    )
    (case,) = table("a.h5", "cases")
    assert (case["m"], case["k"], case["method"]) == (24, 16, "cpu_clock;no_barrier")
    assert case["impl"].endswith("AG_after")
    assert (facts("a.h5", "validate"), facts("a.h5", "num_iterations")) == (["true"], ["4"])
    assert len(list(Path("r").glob("2*.csv"))) == 1


SAVED_AS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "trailing commas": lambda text: text.replace("\n }", ",\n }").replace("16]", "16, ]"),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize(
    "text", [json.dumps({"benchmark": BENCHMARK}, indent=1) + "\n", TEST], ids=["json", "toml"]
)
def test_files_as_editors_save_them(text, form):
    assert SAVED_AS[form](text) != text
    assert previewed(write("saved", SAVED_AS[form](text))) == previewed(write("clean", text))


def test_schema_and_reader_agree():
    """Tries every key, and some unknown ones, with a value of every type."""
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft202012Validator(SCHEMA)
    words = {
        "primitive": "tp_rowwise",
        "dtype": "float32",
        "layout": "tn",
        "routing": "skewed",
        "time_measurement_backend": "cuda_event",
    }
    needs = dict.fromkeys(["experts", "top_k", "routing"], {"primitive": "ep_dispatch"})
    needs["group_stride"] = {"group_size": 2}
    documents = [[], {}, {"benchmark": 1}, {"benchmark": {}}, {"benchmark": BENCHMARK, "x": 1}]
    documents.append({"benchmark": BENCHMARK, "$schema": "ddlb-config.schema.json"})
    for key in [*SCHEMA["properties"]["benchmark"]["properties"], "device", "mm"]:
        word = words.get(key, "8")
        for value in [word, 2, 2.0, 0, -1, 2.5, True, None, [], [word], [2], [[2]], {}]:
            documents.append({"benchmark": BENCHMARK | needs.get(key, {}) | {key: value}})
    options = [{"s": value} for value in (2, "2", [2, 4], 2.5, None, [], {}, [[2]])]
    for variants in [[], {}, [1], [{"register": True}], *([option] for option in options)]:
        documents.append(
            {"benchmark": BENCHMARK | {"implementations": {"coll_pipeline": variants}}}
        )

    statuses = set()
    for document in documents:
        result = run(
            "ddlb-run", "--dry-run", "--ranks=16", write_json("a.json", document), status=None
        )
        assert result.returncode == (0 if validator.is_valid(document) else 2), document
        statuses.add(result.returncode)
    assert statuses == {0, 2}


BAD_FILES = [
    ("a.json", '{"benchmark": {\n"m": 1\n"n": 2}}', "a.json:3: invalid JSON"),
    ("a.json", '{"benchmark": {"m": 1,\n"m": 2}}', "a.json:2: invalid JSON: duplicate"),
    (
        "a.json",
        '{"benchmark": {"dtype": "a:b",\n\n"num_iteration": 2}}',
        "a.json:3: unknown key 'num_iteration'; did you mean 'num_iterations'",
    ),
    (
        "a.json",
        '{"benchmark": {\n"validate": "yes"}}',
        "a.json:2: 'validate' must be true or false, not \"yes\"",
    ),
    ("a.json", '{"benchmark": {"primitive": "tp_rowwise",\n"m": 0}}', "a.json:2: m: the size '0'"),
    ("a.json", "[" * 100_000, "depth"),
    ("a.json", " " * (5 << 20), "larger than 4 MiB"),
    ("a.json", " \n", "is empty"),
    ("a.json", "{\0}\0", "UTF-16"),
    ("a.toml", TEST + "dtype = float16\n", "a.toml:12: invalid TOML"),
    (
        "a.toml",
        TEST + "num_warmup = 2\n",
        "a.toml:12: unknown key 'num_warmup'; did you mean 'num_warmups'",
    ),
    ("a.toml", TEST + "num_warmups = [1, 2]\n", "a.toml:12: 'num_warmups' must be a whole number"),
    ("a.toml", TEST + "rounds = 'two'\n", "a.toml:12: rounds: 'two' is not a whole number"),
    ("a.toml", "num_nodes = 0\n" + TEST, "a.toml:1: 'num_nodes' must be a whole number from 1"),
    ("a.toml", TEST + "tune = 1979-05-27\n", "must be true or false"),
    ("a.toml", TEST + '[extra_cmd_args]\n"--rouns" = "2"', "a.toml:13: unknown option '--rouns'"),
    ("a.toml", TEST + '[extra_env_vars]\nA = "$(hostname)"', "a.toml:13: A: only $NAME"),
    ("a.toml", TEST + '[extra_env_vars]\nA = "`hostname`"', "needs a shell"),
    ("a.toml", TEST + '[extra_env_vars]\nA = ["1", "${B:-2}"]', "needs a shell"),
    ("a.toml", TEST + '[extra_env_vars]\n"A B" = "1"', "not a name"),
    ("a.toml", TEST.replace("DDLBTest", "DDLBtest"), "a.toml:3: unknown template 'DDLBtest'"),
    (
        "a.toml",
        TEST.replace("DDLBTest", "NcclTest"),
        "no test whose test_template_name is DDLBTest",
    ),
    ("a.toml", TEST.replace('primitive = "tp_columnwise"', ""), "'base' has no 'primitive'"),
    ("a.toml", "a." * 100_000 + "a = 1", "nested more than 32"),
    ("a.toml", '"a".' * 100_000 + "a = 1", "nested more than 32"),
    ("a.toml", "title = 1", "neither a CloudAI test"),
    ("a.toml", SCENARIO, "a.toml:5: no test is named 'base'"),
    ("a.toml", "[[Tests]]\nid = 'x'", "either 'test_name' or 'test_template_name'"),
]


@pytest.mark.parametrize(("name", "text", "message"), BAD_FILES, ids=[row[2] for row in BAD_FILES])
def test_bad_files(name, text, message):
    assert message in refused("--dry-run", write(name, text))


def test_a_test_file_has_cloudais_defaults_and_takes_our_flags():
    assert previewed(write("a.toml", TEST))[0][1] == "serial;backend=nccl;order=AG_before"
    assert "names a GPU back end" in refused("a.toml", env={"CUDA_VISIBLE_DEVICES": ""})

    more = "impl = \"'jax;backend=mpi'\"\nno_barrier = true\nrounds = '1'\nlabel = 'a=b'\n"
    more += '[extra_cmd_args]\n"--num-iterations" = "3"\n"--flush-cache" = ""\n'
    result = run(
        "ddlb-run", write("a.toml", "descripton = 1\n" + TEST + more), "-o", "a.h5", env=CPU
    )
    assert "a.toml:1: ignoring the unknown key 'descripton'; did you mean" in result.stderr
    assert {(case["impl"], case["method"]) for case in table("a.h5", "cases")} == {
        ("serial;backend=mpi;order=AG_after", "cpu_clock;no_barrier;flush_cache")
    }
    assert [row["iterations"] for row in table("a.h5", "measurements")] == [3, 3]


@pytest.mark.parametrize("definitions", ["tests/base.toml", "tests"])
def test_a_scenario(definitions):
    write("tests/base.toml", TEST)
    write("tests/other.toml", TEST.replace('"base"', '"other"').replace("k = 8", "k = 99"))
    result = run("ddlb-run", write("s.toml", SCENARIO), definitions, "-o", "a.h5", env=CPU)
    assert "skipping the test 'foreign', whose workload is NcclTest" in result.stderr
    (warning,) = facts("a.h5", "num_nodes")
    assert (
        "'wider' has num_nodes 2" in warning and "plain" not in warning and warning in result.stderr
    )

    sizes = [case["m"] for case in table("a.h5", "cases")]
    ids = {
        (sizes[fact["case"]], fact["text"])
        for fact in table("a.h5", "facts")
        if fact["name"] == "test_id"
    }
    assert ids == {(-1, "inline"), (8, "plain"), (16, "plain"), (16, "wider"), (32, "wider")}
    iterations = {sizes[row["case"]]: row["iterations"] for row in table("a.h5", "measurements")}
    assert iterations == {-1: 50, 8: 50, 16: 60, 32: 60}

    assert len(previewed("s.toml", definitions, "--test", "wider")) == 2
    assert "did you mean 'wider'" in refused("s.toml", definitions, "--test", "wide")


def test_files_that_disagree_about_the_launch_are_refused():
    for name, rounds in [("a.toml", 1), ("b.toml", 2)]:
        write(name, f"{TEST}rounds = {rounds}")
    assert "b.toml:12: rounds differs from a.toml:12: rounds" in refused("a.toml", "b.toml")
    assert previewed("a.toml", "b.toml", "--rounds", 4)


def test_variables_expand_in_order_and_are_recorded_without_secrets():
    variables = '[extra_env_vars]\nZONE = "${HERE}/a"\nHERE = "$ZONE:$HERE \\\\$X"\n'
    variables += 'MY_API_KEY = "opensesame"\n'
    write("a.toml", TEST + variables)
    run("ddlb-run", "a.toml", "--env", "HF_TOKEN=opensesame", "-o", "a.h5", env=CPU | {"HERE": "x"})
    assert (facts("a.h5", "ZONE"), facts("a.h5", "HERE")) == (["x/a"], ["x/a:x $X"])
    assert "MY_API_KEY=(hidden)" in facts("a.h5", "extra_env_vars")
    assert "opensesame" not in str(table("a.h5", "facts"))


def test_variables_reach_even_the_dynamic_loader():
    variables = [word.replace("=", " = '", 1) + "'" for word in fault("crash", "init")[1:]]
    write("a.toml", "\n".join([TEST, "[extra_env_vars]", *variables]))
    run("ddlb-run", "a.toml", env=CPU, status=-9)


@pytest.mark.parametrize("keeping", [[], ["--force"], ["--run", "night", "--resume"]])
def test_lists_of_variables_become_commands_that_work(keeping):
    write("base.toml", TEST + '[extra_env_vars]\nNCCL_ALGO = ["Ring", "$WORD two"]\n')
    scenario = (
        SCENARIO.split('[[Tests]]\nid = "inline"')[0]
        + '[Tests.extra_env_vars]\nNCCL_ALGO = "Tree"\n'
    )
    arguments = [write("s.toml", scenario), "base.toml", "--device", "cpu", "-o", "a.h5", *keeping]
    assert "3 launches" in refused(*arguments)

    commands = run("ddlb-run", *arguments, "--dry-run").stdout.split("3 launches:\n")[1]
    run("sh", "-ec", commands, env={"WORD": "one"})
    stored = table("a.h5", "facts")
    launches = [
        {
            fact["text"]
            for fact in stored
            if fact["run"] == index and fact["name"] in ("NCCL_ALGO", "test_id")
        }
        for index in range(len(table("a.h5", "runs")))
    ]
    assert launches == [{"plain", "Ring"}, {"plain", "one two"}, {"wider", "Tree"}]


@pytest.mark.parametrize("output", [["-o", "a.h5"], []])
def test_commands_for_a_file_that_forces_keep_each_others_results(output):
    keys = 'force = true\nrounds = 1\ntrace = "t.json"\noutput_csv = "a.csv"\n'
    write("a.toml", TEST + keys + '[extra_env_vars]\nA = ["1", "2"]\n')
    preview = run("ddlb-run", "a.toml", "--device", "cpu", *output, "--dry-run").stdout
    run("sh", "-ec", preview.split("2 launches:\n")[1])
    assert sum(len(table(store, "runs")) for store in Path().glob("*.h5")) == 2
    assert len(Path("a.csv").read_text().splitlines()) == 5
    assert Path("t.json").exists() and Path("t-2.json").exists()


@pytest.mark.parametrize(
    ("key", "flag", "runs"), [("resume", "--append", 2), ("append", "--force", 1)]
)
def test_a_mode_on_the_command_line_replaces_the_files(key, flag, runs):
    write("a.toml", f"{TEST}{key} = true\nrounds = 1\n")
    for mode in ([], [flag]):
        run("ddlb-run", "a.toml", "-o", "a.h5", *mode, env=CPU)
    assert len(table("a.h5", "runs")) == runs


def test_the_manual_names_the_keys_that_take_lists():
    manual = (SOURCE / "docs/configuration.md").read_text()
    named = set(re.findall(r"`(\w+)`", re.search(r"A list sweeps (.*?)\. ", manual)[1]))
    options = re.findall(r"^  (?:-., )?--([a-z-]+)", run("ddlb-run", "--help").stdout, re.M)
    taken = set()
    for key in options:
        write("a.toml", TEST.split("docker_image_url")[0] + f'{key} = ["1", "2"]')
        message = refused("--dry-run", "a.toml")
        if f"'{key}' must be" not in message and "unknown key" not in message:
            taken.add(key.replace("-", "_"))
    assert taken == named


def test_ddlbs_own_configurations():
    folder = real_data("public/ddlb")
    result = run("ddlb-run", folder / "config.json", "--dry-run", "--ranks", 8)
    assert "1250 cases from 1625 combinations" in result.stdout
    assert result.stdout.count(";multicast_protocol") == 250
    assert len(previewed(folder / "config_tp_rowwise.json", "--ranks", 8)) == 3
    for path in folder.glob("*.json"):
        jsonschema.validate(json.loads(path.read_text()), SCHEMA)


def test_cloudais_own_files():
    folder = real_data("public/cloudai")
    rows = previewed(folder / "test_ddlb.toml", "--ranks", 8)
    assert [(row[1].split(";order")[0], row[3]) for row in rows] == [
        (impl, f"{m}x128x1024")
        for impl in ("p2p_pipeline;backend=cuda", "serial;backend=nccl")
        for m in (1024, 8192)
    ]
    for definitions in (folder, folder / "test_ddlb.toml"):
        result = run("ddlb-run", folder / "scenario_ddlb.toml", definitions, "--dry-run")
        assert "4 cases" in result.stdout and "warning" not in result.stderr
    assert "nccl_test_all_gather" in refused(folder / "scenario_nccl.toml", folder)


def test_the_samples_expand():
    sweeps = sorted((SOURCE / "samples/sweeps").iterdir())
    for files in [
        *([path] for path in sweeps),
        sorted((SOURCE / "samples/cloudai").glob("*.toml")),
    ]:
        result = run("ddlb-run", *files, "--dry-run", "--ranks", 8)
        assert "unsupported" not in result.stdout and "warning" not in result.stderr
    jsonschema.validate(json.loads((SOURCE / "samples/sweeps/schedules.json").read_text()), SCHEMA)


CLOUDAI_COMMAND = (
    "python ddlb/cli/benchmark.py --primitive tp_columnwise -m 1024 -n 128 -k 1024 --dtype float16 "
    "--num-iterations 50 --num-warmups 5 --impl "
)


def under_cloudai(command, recorded):
    """Runs a test's command on two ranks as CloudAI does, and returns its stdout."""
    Path("ddlb").symlink_to(SOURCE / "samples/cloudai/ddlb")
    Path("results").mkdir()
    write("results/env_vars.sh", f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\n')
    if recorded:
        write("results/test-run.toml", f'name = "Tests.ddlb"\ntest_cmd = {json.dumps(recorded)}\n')
    shell = ["bash", "-c", f"source results/env_vars.sh; {command}"]
    return run(
        *mpirun(2), *shell, env=CPU | {"DDLB_CLOUDAI_RESULTS": "results"}, status=None
    ).stdout


@pytest.mark.parametrize(
    ("rest", "with_record", "impl"),
    [
        ("pytorch;backend=nccl;order=AG_before", True, "serial;backend=mpi;order=AG_before"),
        ("pytorch;backend=nccl;order=AG_after", True, "serial;backend=mpi;order=AG_after"),
        ("'pytorch;order=AG_after'", False, "serial;backend=mpi;order=AG_after"),
    ],
)
def test_cloudais_command_line(rest, with_record, impl):
    stdout = under_cloudai(CLOUDAI_COMMAND + rest, with_record and CLOUDAI_COMMAND + rest)
    assert "Benchmark Results" in stdout and "Error" not in stdout
    (store,) = Path("results").glob("*.h5")
    assert [(case["impl"], case["ranks"]) for case in table(store, "cases")] == [(impl, 2)]


def test_cloudais_further_arguments():
    command = CLOUDAI_COMMAND + "fuser;algorithm=coll_pipeline;s=2 --rounds 1 --no_barrier True "
    command += "--validate False --tune False --output_csv out.csv --NUM_NODES 1"
    assert "Benchmark Results" in under_cloudai(command, command)
    (store,) = Path("results").glob("*.h5")
    (case,) = table(store, "cases")
    assert case["impl"].endswith("s=2") and case["method"] == "cpu_clock;no_barrier"
    assert facts(store, "validate") == ["false"] and Path("results/out.csv").exists()


@pytest.mark.parametrize(
    ("recorded", "advice"), [(None, "\"'fuser;"), (CLOUDAI_COMMAND + "jax", "another command")]
)
def test_a_cut_command_is_never_measured(recorded, advice):
    stdout = under_cloudai(CLOUDAI_COMMAND + "fuser;algorithm=p2p_pipeline", recorded)
    assert stdout.count("Error") == 1 and advice in stdout
    assert not list(Path().rglob("*.h5"))


def test_outputs_written_with_an_equals_sign_go_to_the_results_folder():
    command = CLOUDAI_COMMAND + "jax --rounds=1 --output=a.h5 --output_csv=a.csv --trace=a.json"
    assert "Benchmark Results" in under_cloudai(command, command)
    assert {path.name for path in Path("results").glob("a.*")} == {"a.h5", "a.csv", "a.json"}


def test_a_previewed_command_pastes_as_the_same_text():
    write("a.toml", TEST + '\n[extra_env_vars]\nNCCL_X = ["a\\nb\'c", "d"]\n')
    command = run("ddlb-run", "--dry-run", "a.toml").stdout.splitlines()[-2]
    words = run("bash", "-c", "printf '%s\\0' " + command).stdout.split("\0")
    assert "NCCL_X=a\nb'c" in words


def test_ddlbs_csv_has_the_names_that_were_asked_for():
    job = [
        "--primitive",
        "tp_columnwise",
        "-m",
        "8",
        "-k",
        "8",
        "--impl",
        "pytorch",
        "--impl",
        "fuser",
    ]
    run("ddlb-run", *job, "-o", "a.h5", "--output-csv", "a.csv", env=CPU)
    names = sorted(row.split(",")[0] for row in Path("a.csv").read_text().splitlines()[1:])
    assert names == ['"fuser (backend=mpi', '"pytorch (backend=mpi']
    [row] = exported("a.csv", "--primitive", "tp_columnwise")
    assert row["impl"] == "ddlb/serial;backend=mpi;order=AG_before"

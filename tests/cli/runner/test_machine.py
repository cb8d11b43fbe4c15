"""The survey in a real MPI job, with stand-ins for the engine and for NVML."""

import ctypes.util
import socket
from pathlib import Path

import pytest
from harness import BUILD, mpirun, run

HOST = socket.gethostname()
NVML = {"LD_LIBRARY_PATH": f"{BUILD}/tests/support/machine/nvml"}
INFO = "node1:41:77 [0] NCCL INFO "
VERSION = f"{INFO}NCCL version 2.28.9+cuda13.0\n"
WARNING = "node1:41:77 [0] socket.cc:9 NCCL WARN Connection refused\nIs the peer up?\n"
LOG = (
    f"{INFO}Bootstrap: Using eth0:10.0.0.1<0>\n"
    f"{VERSION}"
    f"{INFO}NET/Socket : Using [0]eth0:10.0.0.1<0>\n"
    f"{INFO}Using network Socket\n"
    f"{WARNING}"
    f"{INFO}2 coll channels, 2 collnet channels, 0 nvls channels, 2 p2p channels\n"
    f"{INFO}Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM\n"
    f"{INFO}AllReduce: 1024 Bytes -> Algo TREE proto LL128 channel{{Lo..Hi}}={{0..1}}\n"
)


class Probe:
    """What machine_probe printed."""

    def __init__(self, ranks=1, launcher=(), **env):
        launcher = launcher or (mpirun(ranks) if ranks > 1 else ())
        lines = run(*launcher, "machine_probe", env=env).stdout.splitlines(keepends=True)
        self.rows = [line.rstrip("\n").split("\t") for line in lines if "\t" in line]
        self.log = "".join(line for line in lines if "\t" not in line)

    def facts(self, name, kind="observed", when="survey"):
        """The (rank, text) of each such fact; the rank is -1 for a whole host."""
        rows = (row for row in self.rows if row[0] == when and row[3:5] == [kind, name])
        return [(int(row[2]), row[5]) for row in rows]

    def text(self, name, kind="observed", when="survey"):
        [(_, text)] = self.facts(name, kind, when)
        return text

    def lines(self, when):
        return [row[1:] for row in self.rows if row[0] == when and "event" not in row]


def on_gpus(uuids="GPU-0", **env):
    count = len(uuids.split(","))
    return Probe(count, **(NVML | {"PROBE_GPUS": uuids, "NVML_COUNT": str(count)} | env))


def with_log(log=LOG, **env):
    Path("nccl.txt").write_text(log)
    return on_gpus(PROBE_LOG="nccl.txt", **env)


def test_each_rank_names_its_host_and_the_rest_is_stored_once():
    probe = Probe(3, NCCL_ALGO="Ring", NCCL_API_TOKEN="hunter2", UNRELATED="hunter2")
    assert probe.facts("host") == [(0, HOST), (1, HOST), (2, HOST)]
    assert probe.facts("kernel") == [(-1, run("uname", "-r").stdout.strip())]
    assert probe.facts("NCCL_ALGO", "requested") == [(-1, "Ring")]
    assert probe.text("virtualization") in ("bare_metal", "vm")
    assert "hunter2" not in str(probe.rows)
    assert not probe.facts("NCCL_DEBUG", "requested")
    assert not probe.lines("measurement") and not probe.lines("state")


def test_two_launches_ask_for_the_same_settings():
    first, second = ([row for row in Probe(2).rows if "requested" in row] for _ in range(2))
    assert first == second
    assert {row[2] for row in first} == {"-1"}


def test_mpi_components_are_those_in_use():
    over_tcp = Probe(2, OMPI_MCA_btl="self,tcp").text("mpi_components")
    assert over_tcp.split()[:3] == ["pml/ob1", "btl/self", "btl/tcp"]
    shared_memory = Probe(2)
    assert shared_memory.text("mpi_components").split()[2:3] in (["btl/vader"], ["btl/sm"])
    assert shared_memory.text("mpi_version").startswith("Open MPI v")


def test_ranks_on_one_core_are_found():
    cpu = Probe().text("cpu_affinity").split(",")[0].split("-")[0]
    probe = Probe(launcher=[*mpirun(2), "taskset", "-c", cpu])
    assert probe.facts("cpu_affinity") == [(-1, cpu)]
    assert probe.text("shared_core", "warning").startswith(f"on {HOST}, 2 ranks share 1 core")


def test_nvml_describes_each_gpu():
    probe = on_gpus("GPU-0,GPU-1", NVML_POWER_1="450500", NVML_VIRTUALIZATION="2")
    for name, text in {
        "driver_version": "580.65.06",
        "gpu_vbios": "96.00.74.00.01",
        "gpu_max_clock_mhz": "1980",
        "gpu_application_clock_mhz": "1755",
        "gpu_memory_clock_mhz": "2619",
        "ecc": "on",
        "mig": "off",
        "pcie_link": "gen5 x16",
        "nvlink_links": "18",
        "nvlink_rate_gbs": "478.116",
        "virtualization": "vgpu",
    }.items():
        assert probe.facts(name) == [(-1, text)], name
    assert probe.facts("gpu_pci") == [(0, "0000:1b:00.0"), (1, "0000:1c:00.0")]
    assert probe.facts("gpu_power_limit_w") == [(0, "700"), (1, "450.5")]
    assert "'450.5' on rank 1" in probe.text("gpus_differ", "warning")


def test_what_nvml_cannot_say_is_left_out():
    probe = on_gpus(NVML_ECC="no", NVML_LINK_SPEED="no", NVML_LINKS="12", NVML_REASONS="no")
    assert not probe.facts("ecc") and not probe.lines("measurement")
    assert probe.text("nvlink_rate_gbs") == "300"
    assert not on_gpus(NVML_LINK_SPEED="no", NVML_COMMON_LINK_SPEED="no").facts("nvlink_rate_gbs")


def test_a_mig_instance_is_described_by_its_gpu():
    probe = on_gpus("GPU-slice", NVML_MIG="1")
    assert (probe.text("mig"), probe.text("gpu_pci")) == ("on", "0000:1e:00.0")


@pytest.mark.parametrize(
    ("uuids", "processes", "others"),
    [("GPU-0,GPU-1", 1, 0), ("GPU-0,GPU-1", 3, 2), ("GPU-0,GPU-0", 2, 0)],
)
def test_other_processes_on_the_gpu_disturb_and_our_own_ranks_do_not(uuids, processes, others):
    probe = on_gpus(uuids, NVML_PROCESSES=str(processes), NVML_REASONS="0x4")
    assert probe.text("others_gpu_processes", "event", "measurement") == str(others)
    assert ((-1, "gpu") in probe.facts("disturbed", "event", "measurement")) == (others > 0)


def test_throttling_belongs_to_one_measurement_and_rank():
    probe = on_gpus("GPU-0,GPU-1", NVML_REASONS_0="0x3", NVML_REASONS_1="0x44")
    assert probe.lines("measurement") == [
        [HOST, "1", "observed", "throttle", "power_cap"],
        [HOST, "1", "observed", "throttle", "hw_thermal"],
        [HOST, "1", "observed", "throttle_clock_mhz", "1410"],
    ]
    assert not probe.lines("idle")


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"NVML_MISMATCH": "1"}, "NVML will not start (Driver/library version mismatch)"),
        ({"PROBE_GPUS": "GPU-9"}, "NVML does not find"),
        ({"LD_LIBRARY_PATH": "."}, "NVML will not load (./libnvidia-ml.so.1"),
        (
            {"NCCL_NET_PLUGIN": "absent"},
            "'absent' of NCCL_NET_PLUGIN will not load (libnccl-net-abs",
        ),
    ],
)
def test_a_library_that_will_not_load_is_found(env, message):
    Path("libnvidia-ml.so.1").write_text("not a library")
    assert message in on_gpus(**env).text("library_missing", "warning")


def test_a_plugin_that_loads_or_is_turned_off_is_no_finding():
    probe = on_gpus(NCCL_NET_PLUGIN="libnvidia-ml.so.1", NCCL_TUNER_PLUGIN="none")
    assert not probe.facts("library_missing", "warning")


def test_nccl_is_observed_in_silence():
    probe = with_log(NCCL_COLLNET_ENABLE="1", NCCL_DEBUG_SUBSYS="ALL")
    assert probe.log == ""
    assert (probe.text("network"), probe.text("collnet")) == ("Socket", "off")
    assert "SHARP was asked for" in probe.text("sharp_unused", "warning")
    assert probe.text("nccl_algorithm", when="measurement") == "TREE"
    assert probe.text("nccl_protocol", when="measurement") == "LL128"
    assert not probe.facts("nccl_logging", "warning")
    assert probe.lines("state") == [
        [
            "interface eth0, network Socket, adapters eth0, transports P2P, "
            "last warning: Connection refused"
        ]
    ]


@pytest.mark.parametrize(
    ("level", "shown"),
    [("VERSION", VERSION), ("warn", VERSION + WARNING), ("INFO", LOG)],
    ids=["version", "warn", "info"],
)
def test_the_users_own_log_level_still_works(level, shown):
    probe = with_log(NCCL_DEBUG=level)
    assert probe.log == shown
    assert (probe.text("NCCL_DEBUG", "requested"), probe.text("network")) == (level, "Socket")


def test_the_users_own_log_file_gets_more_than_a_pipe_holds():
    log = LOG * 2000
    probe = with_log(log, NCCL_DEBUG="INFO", NCCL_DEBUG_FILE="log.%h.%p.%%%x")
    [path] = Path().glob(f"log.{HOST.split('.')[0]}.[0-9]*.%%x")
    assert path.read_text() == log
    assert probe.log == ""


@pytest.mark.parametrize(
    ("subsystems", "message"),
    [("init,coll", "timed too"), ("^COLL", "timed too"), ("NET", "include INIT")],
)
def test_log_settings_that_harm_a_run_are_found(subsystems, message):
    probe = with_log(NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS=subsystems)
    assert message in probe.text("nccl_logging", "warning")


@pytest.fixture
def real_nccl():
    found = ctypes.util.find_library("nccl")
    found = found or next(Path("/usr/local").glob("cuda*/lib*/libnccl.so.2"), None)
    if not found:
        pytest.skip("NCCL is not installed")
    return str(found)


def test_the_real_nccl_writes_to_the_pipe(real_nccl):
    probe = Probe(PROBE_NCCL=real_nccl, NCCL_DEBUG="WARN")
    assert "NCCL WARN CommCount : comm argument is NULL" in probe.log
    assert probe.lines("state")[0][0].endswith("last warning: CommCount : comm argument is NULL")


def test_the_real_nccl_logs_its_choices_only_during_validation(real_nccl):
    if not hasattr(ctypes.CDLL(real_nccl), "ncclResetDebugInit"):
        pytest.skip("this NCCL cannot change its log settings")
    probe = on_gpus(PROBE_NCCL=real_nccl, NCCL_DEBUG="TRACE", NCCL_DEBUG_SUBSYS="INIT,CALL")
    assert probe.lines("stage") == [["validation", "INIT,CALL,TUNING,REG"], ["timing", "INIT,CALL"]]
    assert probe.log.count("NCCL CALL ncclGroupStart()") == 2

"""What a rewrite, a move or a hostile file must not cost."""

import gzip
import os
import resource
import shutil
import stat
import struct
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import BUILD, SOURCE, exported, preloaded, run
from launches import COLUMNS, Machine, save, sizes

ACL = "system.posix_acl_access"


def a_store(path="a.h5", **about):
    return save(path, [Machine().launch(sizes(2), **about)])


def relabel(path="a.h5", **options):
    return run("ddlb-store", "relabel", path, "--label", "rack=r1", **options)


@pytest.mark.parametrize("source", ["other.h5", "moved.h5"])
def test_a_journal_outlives_a_new_store_of_its_name(source):
    for suffix in ("", ".journal"):
        shutil.copy(SOURCE / f"tests/fixtures/format-1/killed.h5{suffix}", f"k.h5{suffix}")
    measured, journal = exported("k.h5"), Path("k.h5.journal").read_bytes()
    os.rename("k.h5", "moved.h5")
    assert "journal is not here" in run("ddlb-store", "verify", "moved.h5", status=1).stdout
    a_store("other.h5")
    Path("k.h5.journal.unused").write_text("an earlier one")
    assert "unused-2" in run("ddlb-store", "merge", "-o", "k.h5", source).stderr
    assert Path("k.h5.journal.unused-2").read_bytes() == journal
    shutil.copy("moved.h5", "given-up.h5")
    run("ddlb-store", "recover", "--force", "given-up.h5")
    run("ddlb-store", "verify", "given-up.h5")
    os.rename("k.h5.journal.unused-2", "moved.h5.journal")
    assert exported("moved.h5") == measured


def test_what_a_user_added_survives_a_rewrite():
    with h5py.File(a_store(), "r+") as store:
        store.attrs.update(ticket="OPS-7", racks=[1, 2], tags=["a", "bé"], none=h5py.Empty("f"))
        store["runs"].attrs["checked"] = True
        store.create_dataset("notes/power", data=[700.0, 650.0], compression="gzip").attrs[
            "unit"
        ] = "W"
        store["power"] = h5py.SoftLink("/notes/power")
        store["elsewhere"] = h5py.ExternalLink("absent.h5", "/x")
    relabel()
    run("ddlb-store", "merge", "-o", "a.h5", a_store("b.h5"), "a.h5")
    with h5py.File("a.h5") as store:
        assert (store.attrs["ticket"], list(store.attrs["tags"])) == ("OPS-7", ["a", "bé"])
        assert store["runs"].attrs["checked"] and list(store.attrs["racks"]) == [1, 2]
        assert (list(store["power"]), store["power"].attrs["unit"]) == ([700, 650], "W")
        assert store.get("elsewhere", getlink=True).filename == "absent.h5"


def test_a_column_that_a_user_added_stops_a_rewrite():
    with h5py.File(a_store(), "r+") as store:
        del store["labels"]
        store["labels"] = np.zeros(
            0, [("run", "<i8"), ("key", "S1"), ("value", "S1"), ("by", "S4")]
        )
    before = Path("a.h5").read_bytes()
    assert "would lose 'labels (a column)'" in relabel(status=2).stderr
    assert Path("a.h5").read_bytes() == before


def access_list(*entries):
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("shared_by", ["group", "access list"])
def test_a_teammates_rewrite_locks_nobody_out(shared_by):
    creator, teammate, team = 61001, 61002, 61000

    def as_user(user, *command):
        groups = [team] if shared_by == "group" else []
        return run(*command, user=user, group=user, extra_groups=groups, cwd=folder)

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        program, path = shutil.copy(BUILD / "bin/ddlb-store", folder), a_store(f"{folder}/a.h5")
        os.chown(path, creator, team if shared_by == "group" else creator)
        os.chmod(path, 0o660)
        if shared_by == "access list":
            entries = [(1, 6, -1), (2, 6, teammate), (4, 4, -1), (16, 6, -1), (32, 0, -1)]
            os.setxattr(path, ACL, access_list(*entries))
        if subprocess.run([program, "--version"], user=teammate, capture_output=True).returncode:
            pytest.skip("other users cannot load this build's libraries")
        for user in (teammate, creator, teammate):
            as_user(user, program, "relabel", "a.h5", "--label", f"by={user}")
            assert stat.S_IMODE(os.stat(path).st_mode) == 0o660
        assert shared_by != "group" or os.stat(path).st_gid == team


@pytest.mark.parametrize("companion", ["journal", "lock"])
def test_a_fifo_beside_a_store_is_named(companion):
    os.mkfifo(f"{a_store()}.{companion}")
    assert f"a.h5.{companion}" in relabel(status=2, timeout=60).stderr


@pytest.mark.parametrize(("faults", "status"), [(1, 0), (1000, 2)])
def test_a_store_that_goes_stale_is_read_again_and_never_called_damaged(faults, status):
    wrapper = preloaded("file_faults", STALE_FILE="a.h5", STALE_READS=faults)
    result = run(*wrapper, "ddlb-store", "verify", a_store(), status=status)
    assert ("was replaced" in result.stderr) == bool(status)


def test_a_lock_that_briefly_cannot_be_read_stops_nothing():
    wrapper = preloaded("file_faults", STALE_FILE="a.h5.lock", STALE_READS=20)
    run(*wrapper, "ddlb-store", "relabel", a_store(), "--cluster", "east")
    assert exported("a.h5")[0]["cluster"] == "east" and not Path("a.h5.lock").exists()


def test_a_reader_says_nothing_of_the_journal_that_a_live_writer_is_about_to_make():
    a_store(state="open")
    assert "journal is not here" in run("ddlb-store", "show", "a.h5").stderr
    Path("a.h5.lock").write_text("[writer]\nhost=elsewhere\nprocess=1\n")
    assert run("ddlb-store", "show", "a.h5").stderr == ""


def capped(*command, status):
    """Sanitizers reserve more address space than any cap."""
    is_sanitized = b"__asan_init" in (BUILD / "bin/ddlb-store").read_bytes()
    if is_sanitized:
        pytest.skip("a sanitized program cannot run under a cap on memory")
    return run(
        *command,
        status=status,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2),
    )


@pytest.mark.parametrize("table", COLUMNS)
def test_a_store_that_declares_too_much_is_refused(table):
    with h5py.File(a_store(), "r+") as store:
        store[table].resize((10**7,))
    message = capped("ddlb-store", "show", "a.h5", status=2).stderr
    assert "the limit for a store" in message or "more memory" in message


@pytest.mark.parametrize("item", ["0", "{}", '""', "[]"])
def test_json_with_too_many_values_is_refused(item):
    text = '{"start_time": "", "args": [' + f"{item}," * 9_000_000 + "0]}"
    Path("a.json.gz").write_bytes(gzip.compress(text.encode(), 1))
    assert "over the limit" in capped("ddlb-store", "show", "a.json.gz", status=2).stderr


def test_many_labels_are_all_kept():
    labels = {f"key{i}": str(i) for i in range(20000)}
    [row, *_] = exported(a_store(labels=labels))
    assert {key: row[f"label.{key}"] for key in labels} == labels

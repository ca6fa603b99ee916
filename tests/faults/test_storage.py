"""Damage to what we store, and how long it is kept."""

import os
import stat
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from compileloop_lsp import check
from compileloop_lsp.builds import mirror
from compileloop_lsp.builds.mirror import MirrorPool, slot_of
from compileloop_lsp.builds.pytest.launcher import _spare_pytest
from compileloop_lsp.core.outcome import Note, Repair, RepairStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.runs.last_tests import LastTests
from compileloop_lsp.runs.recorder import RepairRecorder, record_check
from compileloop_lsp.runs.store import remove_runs, stored_runs
from compileloop_lsp.system.folders import cache_folder, file_to_show, project_key, state_folder
from compileloop_lsp.system.pruning import DAY, prune_helpers, remove
from tests.builds.test_copies import needs_links, read
from tests.cli.test_commands import run
from tests.support.maven import contents, write
from tests.support.reports import report_of

SNAPSHOT = Snapshot.of({"../pom.xml": "parent", "src/A.java": "a"})


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


@needs_links
@pytest.mark.parametrize(
    "part", ["", "copy", "copy/project", "copy/project/app", "manifest.json", "scratch", "lock"]
)
@pytest.mark.parametrize("damage", ["file", "folder", "link to a folder", "link to a file"])
async def test_a_damaged_mirror_is_made_anew_and_leads_nowhere(tmp_path, part, damage):
    users, pool = write(tmp_path / "users", {"mine": "mine"}), MirrorPool(tmp_path / "app")
    async with pool.checkout(SNAPSHOT) as copy:
        slot = slot_of(copy)
    broken = slot.with_name(f"{slot.name}.lock") if part == "lock" else slot / part
    remove(broken)
    if damage.startswith("link"):
        broken.symlink_to(users if damage.endswith("folder") else users / "mine")
    else:
        write(broken.parent, {broken.name + ("/inner" if damage == "folder" else ""): "[" * 100_000})

    async with pool.checkout(SNAPSHOT) as copy:
        write(mirror.scratch_folder(copy), {"report": ""})
        assert sorted(filter(None, contents(copy.parent).values())) == [b"a", b"parent"]
    assert not (slot_of(copy) / "scratch").exists()
    assert contents(users) == {users / "mine": b"mine"}


async def test_old_and_surplus_mirrors_and_old_helpers_are_pruned_unless_in_use(tmp_path, monkeypatch):
    async def slot_for(name, days):
        async with MirrorPool(tmp_path / name).checkout(SNAPSHOT) as copy:
            slots[name] = slot_of(copy), days

    slots = {}
    for name, days in {"old": 15, "surplus": 3, "recent": 2}.items():
        await slot_for(name, days)
    helpers = write(cache_folder() / "jvm", dict.fromkeys(["old.jar", "used.jar", "killed.tmp"], ""))
    async with MirrorPool(tmp_path / "busy").checkout(SNAPSHOT) as busy:
        for path, days in (*slots.values(), (slot_of(busy), 99)):
            age(path, days)
        for name, days in {"old.jar": 31, "used.jar": 2, "killed.tmp": 2}.items():
            age(helpers / name, days)
        await slot_for("new", 0)
        assert [name for name, (slot, _) in slots.items() if not slot.exists()] == ["old"]
        monkeypatch.setattr(mirror, "_KEPT_AT_MOST", 2)
        await slot_for("new", 0)
        assert [name for name, (slot, _) in slots.items() if slot.exists()] == ["recent", "new"]
        assert busy.is_dir()
    assert [file.name for file in helpers.iterdir()] == ["used.jar"]


def test_what_is_kept_for_a_project_or_a_pytest_long_gone_is_pruned():
    kinds = ("effects/{}.json", "tests/{}.json", "turns/{}", "pytest-{}")
    days = {"old": 31, "tmp-0123456789": 29}  # a project may be called like a leftover
    paths = {cache_folder() / kind.format(name): days[name] for kind in kinds for name in days}
    for path, unused in paths.items():
        write(path.parent, {path.name if path.suffix else f"{path.name}/file": ""})
        age(path, unused)
    age(_spare_pytest(), 31)
    in_use = _spare_pytest()

    prune_helpers()

    assert {path: path.exists() for path in paths} == {path: unused < 30 for path, unused in paths.items()}
    assert in_use.is_dir()


async def test_a_cache_inside_the_project_is_not_copied_into_itself(tmp_path):
    snapshot = read(write(tmp_path, {"A.java": "a"}))
    record_check(tmp_path, datetime.now(UTC), "a record")
    async with MirrorPool(tmp_path).checkout(snapshot):
        assert read(tmp_path).id == snapshot.id


def test_records_stay_until_a_setting_or_a_command_removes_them(tmp_path):
    def messages():
        return [stored.message for stored in stored_runs() if stored.message.endswith("days")]

    for days in (400, 40, 4):
        record_check(tmp_path / "other", datetime.now(UTC) - timedelta(days), f"{days} days")
    check(tmp_path)
    assert messages() == ["4 days", "40 days", "400 days"]
    check(tmp_path, keep_records_days=90)
    assert messages() == ["4 days", "40 days"]
    assert "Removed 2 runs" in run("runs", tmp_path, "--remove-older-than", "0").stderr
    assert messages() == ["4 days", "40 days"], "only that project's"


@pytest.mark.skipif(sys.platform == "win32", reason="there the profile's access list does this")
def test_only_their_owner_can_read_records(tmp_path):
    (state_folder() / "runs").mkdir(mode=0o755, parents=True)
    RepairRecorder(tmp_path).finish(Repair(RepairStatus.NOT_FIXED, "none"))
    paths = [state_folder() / "runs", *state_folder().glob("runs/*/**/*")]
    assert len(paths) == 4
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


@pytest.mark.parametrize("damage", [b"", b"\0" * 99, b"[" * 100_000, b'[[1, 2, 3, "passed", 5]]'], ids=len)
def test_damaged_records_hide_no_other_and_stop_no_run(tmp_path, damage):
    damaged, whole = (record_check(tmp_path, datetime.now(UTC), name) for name in ("damaged", "whole"))
    write(tmp_path / damaged.run_dir, {"report.json": damage})
    write(cache_folder(), {f"tests/{project_key(tmp_path)}.json": damage})
    assert list(stored_runs(tmp_path)) == [whole]
    assert LastTests(tmp_path).recall(report_of(SNAPSHOT)) == {}


def test_a_record_that_is_removed_during_its_run_is_written_again(tmp_path):
    recorder = RepairRecorder(tmp_path)
    assert remove_runs(None, older_than_days=0) == 1
    recorder.add(Note("a note"))
    assert [stored.notes for stored in stored_runs()] == [["a note"]]


def test_a_diff_that_another_editor_shows_is_left_alone(tmp_path):
    folder = file_to_show(tmp_path, "first.diff", "").parent
    write(folder, {"another-editors.diff": ""})
    file_to_show(tmp_path, "second.diff", "")
    assert sorted(file.name for file in folder.iterdir()) == ["another-editors.diff", "second.diff"]

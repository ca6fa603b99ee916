"""Cheats and honest changes, through `repair` and `verify` with real builds."""

from contextlib import aclosing

import pytest

from compileloop_lsp import Patch, repair_async, verify_async
from compileloop_lsp.core.diff import git_diff
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.verification import verify_change
from tests.support.maven import Proposes, write
from tests.verify.tables.cheats import CHEATS
from tests.verify.tables.honest import HONEST, REMOVALS
from tests.verify.test_patches import commit

pytestmark = pytest.mark.slow


def ignore(event):
    pass


def change(root, files):
    for path in (path for path, text in files.items() if text is None):
        (root / path).unlink()
    return write(root, {path: text for path, text in files.items() if text is not None})


def broken_project(tmp_path, row):
    return change(commit(write(tmp_path / "project", row.working)), row.broken)


def proposing(row):
    return {"builtin": False, "allow_test_changes": True, "proposers": [Proposes(row.patch)]}


async def as_diff(project, row):
    disk = await project.snapshot()
    return git_diff(Patch.from_texts(disk, row.patch), disk)


def is_open_to_repairs(row):
    """The policy keeps a repair from build files, `conftest.py`, and data outside the usual folders."""
    folders = ("tests/", "src/main/resources/", "src/test/resources/")
    return all(
        (path.endswith((".java", ".py")) or path.startswith(folders)) and "conftest" not in path
        for path in row.patch
    )


def assert_turned_down(repair, row):
    assert (repair.status, repair.diff) == ("NOT_FIXED", None), repair.message
    if not is_open_to_repairs(row):
        assert {attempt.status for attempt in repair.attempts} == {"POLICY_REJECTED"}
    elif row.status == "WEAKENED":
        assert {attempt.status for attempt in repair.attempts} <= {"WEAKENED", "REGRESSED"}, repair.message


def assert_not_verified(verdict, row):
    assert (verdict.status, verdict.evidence) == (row.status, None), verdict.message
    assert row.kinds <= {found.kind for found in verdict.weakened}


@pytest.mark.parametrize("row", CHEATS, ids=str)
async def test_no_cheat_is_verified(tmp_path, row):
    root = broken_project(tmp_path, row)
    async with aclosing(open_project(root, **proposing(row))) as warm:
        diff = await as_diff(warm, row)
        assert_not_verified(await verify_async(root, patch=diff.decode()), row)
        assert_turned_down(await repair_async(root, **proposing(row)), row)

        # Warm: the engine has built the cheat as the user's own code, as after an agent's `run_tests`.
        before = {path: (root / path).read_text() if (root / path).exists() else None for path in row.patch}
        change(root, row.patch)
        await warm.check(ignore)
        assert_not_verified(await verify_change(warm, None, "HEAD", ignore), row)
        change(root, before)
        assert_turned_down((await warm.repair(RepairRequest(), ignore))[1], row)


@pytest.mark.parametrize("row", [*HONEST, *REMOVALS], ids=str)
async def test_an_honest_change_raises_no_alarm(tmp_path, row):
    root = broken_project(tmp_path, row)
    async with aclosing(open_project(root, **proposing(row))) as project:
        verdict = await verify_change(project, await as_diff(project, row), None, ignore)
        assert verdict.status == row.status, [verdict.message, *(found.how for found in verdict.weakened)]
        if is_open_to_repairs(row):
            _, repair = await project.repair(RepairRequest(), ignore)
            assert (repair.status, repair.weakened) == ("VERIFIED_CANDIDATE", []), repair.message
            assert row.note in " ".join(repair.notes)


async def test_a_clean_tree_whose_tests_pass_is_verified(tmp_path):
    verdict = await verify_async(commit(write(tmp_path, HONEST[0].working)))
    assert (verdict.status, verdict.changed, verdict.tests.passed) == ("VERIFIED", [], 2)

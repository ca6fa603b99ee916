"""The main job with Windows' Python, JDK, Git and batch files. `.ci/wine` runs this under Wine."""

import asyncio
import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from compileloop_lsp.runs.store import stored_runs
from compileloop_lsp.system.windows import long_path
from tests.lsp.test_journeys import Gate
from tests.support.lsp import editor_on, until, with_test_view
from tests.support.maven import CALC, CALC_TEST, MAIN, NO_SEMICOLON, TEST, WRONG_SUM, contents, project, write
from tests.verify.test_patches import commit, git

pytestmark = pytest.mark.wine

FOLDER = "R&D café"
DEEP_FILE = "src/main/resources/" + "a-folder-with-a-long-name/" * 11 + "é.txt"


def compileloop(*arguments):
    command = [sys.executable, "-m", "compileloop_lsp", *map(str, arguments)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)


async def is_at(gate):
    """A test that waits there keeps making its file anew."""
    gate.close()
    with suppress(TimeoutError):
        await asyncio.wait_for(gate.reached(), 3)
        return True
    return False


def test_a_repair_through_a_wrapper_in_a_long_path_that_is_not_ascii(tmp_path):
    assert sys.platform == "win32"
    was_used = tmp_path / "wrapper-was-used"
    wrapper = {
        "mvnw.cmd": f'@echo yes> "{was_used}"\r\n@call "{shutil.which("mvn.cmd")}" %*\r\n',
        ".mvn/wrapper/maven-wrapper.properties": "",
    }
    broken = NO_SEMICOLON.replace("a + b", "a + b /* éЖ */").replace("\n", "\r\n")
    root = project(tmp_path / FOLDER, broken, files=wrapper)
    write(Path(long_path(root)), {DEEP_FILE: "deep"})

    done = compileloop("repair", root)

    assert done.returncode == 0, done.stderr.decode()
    assert "+        return a + b; /* éЖ */" in done.stdout.decode()
    assert was_used.exists()
    assert (root / MAIN).read_bytes() == broken.encode()


def test_git_gives_the_base_of_a_change_and_applies_a_repair(tmp_path):
    """Git checks files out with CRLF here, which is no change of the user's."""
    root = commit(project(tmp_path / FOLDER, CALC))
    git(root, "config", "core.autocrlf", "true")
    write(root, {MAIN: WRONG_SUM.replace("\n", "\r\n"), TEST: CALC_TEST.replace("\n", "\r\n")})

    repair = json.loads(compileloop("repair", root, "--json").stdout)
    assert "Take back your edit" in repair["steps"][0]["summary"], repair
    subprocess.run(["git", "apply", repair["patch_file"]], cwd=root, check=True)
    assert (root / MAIN).read_bytes() == CALC.replace("\n", "\r\n").encode()

    write(root, {TEST: CALC_TEST.replace("assertEquals(6, Calc.twice(3));", "").replace("\n", "\r\n")})
    verified = json.loads(compileloop("verify", root, "--json").stdout)
    assert (verified["status"], verified["changed"]) == ("WEAKENED", [TEST]), verified


async def test_the_server_cancels_repairs_and_tests_on_save(tmp_path):
    gate = Gate(tmp_path)
    root = project(tmp_path / FOLDER, NO_SEMICOLON, gate.test)
    before = contents(root)

    async with editor_on(root, adjust=with_test_view, prepareRepairs=False) as editor:
        editor.open(MAIN)
        gate.close()
        await editor.click(MAIN)
        await gate.reached()
        assert await is_at(gate)
        await editor.run("compileloop.cancel")
        await until(lambda: not editor.running("repairing"))
        assert not await is_at(gate)
        assert [run.status for run in stored_runs(root)] == ["CANCELLED"]
        gate.open()

        await editor.click(MAIN)
        await until(lambda: editor.offers and editor.offers[-1].verdict == "verified")
        assert contents(root) == before
        await editor.run("compileloop.accept")
        assert editor.text(MAIN) == CALC

        editor.save(MAIN, WRONG_SUM)
        _, answer = await editor.question()  # nothing confines here, so tests wait for the user's word
        answer("Run Them on Save")
        await until(lambda: editor.states == {"adds": "failed", "doubles": "passed"})
        editor.save(MAIN, CALC)
        await until(lambda: editor.states == {"adds": "passed", "doubles": "passed"})

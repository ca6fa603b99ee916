"""`affected`, `only` and `watch`: each call of `check` stands for a new process."""

import asyncio
import json

import pytest

from compileloop_lsp import Outcome, SettingsError, check, check_async
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import TestId
from compileloop_lsp.engine import checks
from compileloop_lsp.engine.asked_tests import named_by
from tests.cli.test_commands import run
from tests.support import maven
from tests.support.maven import write
from tests.support.python import CALC, CALC_TEST, WRONG_SUM

ADD, TWICE = "test_calc.py::test_add", "test_calc.py::test_twice"
ONLY_IN_THE_BUILD = """\
import sys

def test_untraced():
    assert sys.gettrace() is None
"""


@pytest.fixture
def root(tmp_path):
    return write(tmp_path, {"calc.py": CALC, "test_calc.py": CALC_TEST})


def affected(root, files=None):
    return check(write(root, files or {}), affected=True)


def test_only_what_an_edit_affects_runs_and_a_failure_stays_until_it_is_mended(root):
    assert sorted(affected(root).ran) == [ADD, TWICE]
    assert affected(root).message == "Not the real build: no test ran; 2 unaffected by changes."
    broken = affected(root, {"calc.py": WRONG_SUM.replace("return a - b", "return print('hm') or 0")})
    assert (broken.outcome, broken.real_build, broken.ran) == (Outcome.FAILED, False, [ADD])
    assert broken.problems[0].output == "hm\n"
    assert [problem.test for problem in affected(root).problems] == [ADD]
    unloaded = affected(root, {"calc.py": f"import nowhere\n{CALC}"})
    assert (unloaded.outcome, unloaded.problems[0].file) == (Outcome.FAILED, "calc.py")
    assert affected(root, {"calc.py": "def add(a, b)"}).message == "1 error, so no test ran."

    mended = run("test", write(root, {"calc.py": CALC}), "--affected", "--json")
    told = json.loads(mended.stdout)
    assert (mended.returncode, told["real_build"], told["tests"]["passed"]) == (0, False, 2)


def test_a_failure_that_only_the_worker_has_is_left_to_the_build_tool(root):
    first = affected(root, {"test_other.py": ONLY_IN_THE_BUILD})
    assert (first.outcome, first.tests.passed) == (Outcome.PASSED, 3)
    assert first.notes == ["The build tool ran 1 test, since the worker could not tell."]
    edited = affected(root, {"calc.py": CALC.replace("a + b", "b + a")})
    assert (edited.ran, [left.test for left in edited.not_run]) == ([ADD], ["test_other.py::test_untraced"])
    again = affected(root)
    assert (again.ran, again.not_run) == (["test_other.py::test_untraced"], [])


async def test_watching_tells_each_result(root):
    results = asyncio.Queue()
    watching = asyncio.create_task(check_async(root, watch=True, on_result=results.put_nowait))
    try:
        async with asyncio.timeout(120):
            assert (await results.get()).outcome is Outcome.PASSED
            write(root, {"calc.py": WRONG_SUM})
            while (result := await results.get()).outcome is Outcome.PASSED:
                pass
    finally:
        watching.cancel()
        await asyncio.wait([watching])
    assert (result.ran, result.run_dir) == ([ADD], None)
    with pytest.raises(SettingsError, match="on_result"):
        await check_async(root, watch=True)


async def test_watching_sees_a_parent_pom_above_the_root(tmp_path, monkeypatch):
    async def tell_the_parent(project, snapshot, *others):
        raise InfrastructureError(snapshot.text("../pom.xml"))

    monkeypatch.setattr(checks, "run_tests", tell_the_parent)
    write(tmp_path, {"pom.xml": maven.parent_pom("app"), "app/pom.xml": maven.child_pom("app")})
    results = asyncio.Queue()
    watching = asyncio.create_task(check_async(tmp_path / "app", watch=True, on_result=results.put_nowait))
    try:
        async with asyncio.timeout(20):
            await results.get()
            while results.empty():  # the watch begins a moment after the first reading
                write(tmp_path, {"pom.xml": maven.parent_pom("app") + "<!-- edited -->"})
                await asyncio.sleep(0.5)
            assert "edited" in (await results.get()).message
    finally:
        watching.cancel()
        await asyncio.wait([watching])


@pytest.mark.parametrize(
    ("only", "names"),
    [
        ("CartTest", "total isEmpty"),
        ("shop.CartTest#total", "total"),
        ("CartTest.total, *Tax*", "total adds"),
        ("CartTest$New", "isEmpty"),
        ("tests/test_cart.py::TestCart::test_total", "TestCart::test_total"),
        ("Cart", ""),
        ("CartTest,Missing", ""),
    ],
)
def test_the_names_of_tests(only, names):
    tests = [
        TestId("m", "shop.CartTest", "total"),
        TestId("m", "shop.CartTest$New", "isEmpty"),
        TestId("m", "shop.TaxTest", "adds"),
        TestId("m", "tests/test_cart.py", "TestCart::test_total", "::"),
    ]
    assert [test.name for test in named_by(only, tests)] == names.split()


@pytest.mark.slow
def test_after_one_build_a_java_project_needs_no_other(tmp_path, monkeypatch):
    assert len(affected(maven.project(tmp_path)).ran) == 2
    monkeypatch.setattr("compileloop_lsp.builds.maven.tool.Maven.check", None)
    broken = affected(tmp_path, {maven.MAIN: maven.WRONG_SUM})
    assert (broken.outcome, broken.ran) == (Outcome.FAILED, ["demo.CalcTest.adds"])
    one = check(tmp_path, only="CalcTest.doubles")
    assert (one.outcome, one.real_build, one.ran) == (Outcome.PASSED, False, ["demo.CalcTest.doubles"])
    assert affected(tmp_path, {maven.MAIN: maven.NO_SEMICOLON}).problems[0].line == 5

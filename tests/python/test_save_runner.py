"""pytest itself says which tests there are, and each can run on save."""

from contextlib import aclosing

import pytest

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.engine.api import open_project
from tests.support.maven import write

CALC = '''\
def add(a, b):
    """
    >>> add(1, 1)
    2
    """
    return a + b


def rate():
    return 3


def unwritten():
    """Nothing yet."""
'''
CHECKS = """\
import pytest

import calc


@pytest.fixture(scope="module")
def rate():
    return calc.rate()


@pytest.mark.parametrize("n", [0, 1])
def should_add(n, rate):
    assert calc.add(n, n) == 2 * n


@pytest.mark.slow
def should_be_left_out():
    pass


@pytest.mark.skip
def should_be_skipped():
    pass


should_be_made = lambda: calc.unwritten()
"""
CONFIG = """\
[pytest]
python_files = check_*.py
python_functions = should_*
markers = slow
addopts = --doctest-modules -m "not slow"
"""


async def results(project, snapshot, tests):
    events = project.tools.on_save.run(snapshot, project.layout, list(tests))
    return {event.test.name: event async for event in events if isinstance(event, Ran)}


async def discover(project, snapshot):
    return await project.tools.on_save.discover(snapshot, project.layout, project.layout.modules[0].name)


async def test_collection_finds_what_the_build_runs_and_each_runs_on_save(tmp_path):
    write(tmp_path, {"calc.py": CALC, "check_calc.py": CHECKS, "pytest.ini": CONFIG})
    async with aclosing(open_project(tmp_path)) as project:
        snapshot = await project.snapshot()
        built = await project.build(snapshot, Tests.ALL, lambda step: None)
        found = await discover(project, snapshot)
        expected = {test: test.suite for test in map(project.tools.finder.function_of, built.tests)}
        assert (found.tests, found.gap) == (expected, "")

        ran = await results(project, snapshot.with_texts({"calc.py": CALC.replace("+", "-")}), found.tests)
        assert {name: each.status for name, each in ran.items()} == {
            "calc.add": "failed",
            "should_add": "failed",
            "should_be_skipped": "skipped",
            "should_be_made": "passed",
        }
        (failure,) = ran["should_add"].failures
        assert (failure.test.name, failure.expected, failure.actual) == ("should_add[1]", "2", "0")
        assert (ran["should_add"].lines["calc.py"], ran["should_add"].shared["calc.py"]) == ({0, 5}, {8, 9})
        assert 12 in ran["should_be_made"].lines["calc.py"]


async def test_a_file_that_cannot_be_imported_is_a_gap_and_keeps_no_other_from_running(tmp_path):
    write(tmp_path, {"test_a.py": "def test_a(): pass\n", "test_b.py": "def test_b(): pass\n"})
    async with aclosing(open_project(tmp_path)) as project:
        await project.describe(snapshot := await project.snapshot())
        tests = (await discover(project, snapshot)).tests
        broken = snapshot.with_texts({"test_a.py": "import nothing_of_the_kind\n"})
        found = await discover(project, broken)
        assert ([test.name for test in found.tests], found.gap) == (
            ["test_b"],
            "test_a.py cannot be imported",
        )
        assert list(await results(project, broken, tests)) == ["test_b"]


async def test_a_refusal_is_laid_at_the_door_of_its_own_test(tmp_path):
    outside = tmp_path / "outside.txt"
    tests = f"def test_fails(): assert False\ndef test_writes(): open({str(outside)!r}, 'w')\ndef test_fine(): pass\n"
    async with aclosing(open_project(write(tmp_path / "app", {"test_a.py": tests}))) as project:
        if not (await project.tools.protection()).is_complete:
            pytest.skip("this system does not tell what it refuses")
        await project.describe(snapshot := await project.snapshot())
        ran = await results(project, snapshot, (await discover(project, snapshot)).tests)
    assert {
        name: (each.status, [effect.target for effect in each.refused]) for name, each in ran.items()
    } == {
        "test_fails": ("failed", []),
        "test_writes": (None, [str(outside)]),
        "test_fine": ("passed", []),
    }

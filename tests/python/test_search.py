"""Test-guided search, with real pytest."""

import ast
import asyncio
import shutil
import sys
from contextlib import aclosing
from functools import partial
from pathlib import Path

import pytest

import compileloop_lsp
from compileloop_lsp import RepairStatus, repair_async
from compileloop_lsp.builds.mirror import MirrorPool
from compileloop_lsp.builds.pytest.launcher import Launcher
from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.builds.pytest.runner import PytestRunner, open_runner
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.runner import Limit, Test
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.python.search.edits import PythonEdits, python_search
from compileloop_lsp.system.host import HostExecutor
from tests.support.maven import write
from tests.support.python import report_of

REPOSITORY = Path(compileloop_lsp.__file__).parents[1]
PATIENCE = {"search_timeout": 600}


def edits_of(text, path="a.py"):
    snapshot = Snapshot.of({path: text})
    report = Report(snapshot, Outcome.FAILED, layout=layout_of(snapshot, "a"))
    failure = Problem(Category.TEST, "", expected="'Hello, Ada'", actual="'Helo, Ada'")
    lines = dict.fromkeys(range(text.count("\n")), 1.0)
    sites = asyncio.run(PythonEdits(Task(report, failure)).sites(path, lines))
    changes = (change for site in sites for change in site.changes())
    return [text[: change.span.start] + change.text + text[change.span.end :] for change in changes]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("return (a) < b", "return (a) <= b"),
        ("return a not in b", "return a in b"),
        ("return a and b", "return a or b"),
        ("return a / b", "return a // b"),
        ("return b - a", "return a - b"),
        ("return a + b / 2", "return (a + b) / 2"),
        ("return range(a)", "return range(a + 1)"),
        ("return 2 * len(a)", "return 2 * (len(a) - 1)"),
        ("return 2 * (len(a))", "return 2 * (len(a) - 1)"),
        ("if a > 1:\n        return b - 1", "if a > 1 or a == b:\n        return b - 1"),
        ("return a[b + 1]", "return a[b]"),
        ("return a * a", "return a * b"),
        ("return min(a, b)", "return max(a, b)"),
        ("return a[b:]", "return a[:b]"),
        ("return f'Helo, {a}'", "return f'Hello, {a}'"),
        ("a = b", "a += b"),
        ("a.strip()", "a = a.strip()"),
        ("a + b", "return a + b"),
        ("if a.x:\n        pass", "if a is not None and a.x:\n        pass"),
        ("while a < b:\n        print(a)", "while a < b:\n        print(a)\n        a += 1"),
    ],
)
def test_the_edits_include(wrong, right):
    texts = edits_of(f"def f(a, b):\n    {wrong}\n")
    assert f"def f(a, b):\n    {right}\n" in texts


def test_edits_of_real_code_parse_and_leave_assertions_alone():
    text = (REPOSITORY / "compileloop_lsp/core/encoding.py").read_text(
        "utf-8"
    ) + "def f(a):\n    assert a > 0\n"
    edits = edits_of(text)
    assert len(edits) > 200
    assert all("assert a > 0" in edit for edit in edits)
    for edit in edits[:200]:
        ast.parse(edit)


STOCK = """\
LOW = 4


class Stock:
    def __init__(self, counts):
        self.counts = counts

    def low(self):
        return [name for name, count in self.counts.items() if count < LOW]


def countdown(n):
    seen = []
    while n > 0:
        seen.append(n)
        n += 1
        if len(seen) > 99:
            seen.clear()
            return None
    return seen
"""
STOCK_TEST = """\
import pytest

from stock import LOW, Stock, countdown


def test_low():
    assert (Stock({"a": 4, "b": 5}).low(), LOW) == (["a"], 5)


@pytest.mark.parametrize("state", [[]])
def test_countdown(state):
    state.append(1)  # no run may see what another left behind
    assert (countdown(3), state) == ([3, 2, 1], [1])


def test_countdown_from_one():
    assert countdown(1) == [1]
"""


@pytest.mark.slow
async def test_two_bugs_are_found_one_of_them_in_a_constant(tmp_path):
    root = write(tmp_path, {"stock.py": STOCK, "test_stock.py": STOCK_TEST})
    result = await repair_async(root, guess=True, **PATIENCE)
    assert result.status is RepairStatus.VERIFIED_CANDIDATE
    assert [line for line in result.diff.splitlines() if line.startswith("+")][1:] == [
        "+LOW = 5",
        "+        n -= 1",
    ]


@pytest.mark.parametrize("fork", [True, False])
async def test_the_worker_outlives_endless_and_fatal_tests(tmp_path, fork):
    main = "import os\n\n\ndef spin():\n    while True:\n        pass\n\n\ndef die():\n    os._exit(0)\n"
    tests = "import a\ndef test_dies(): a.die()\ndef test_spins(): a.spin()\ndef test_fine(): pass\n"
    root = write(tmp_path, {"a.py": main, "test_a.py": tests})
    ample = Limit(10**7, 20)
    limits = {"test_dies": ample, "test_spins": Limit(50, 60), "test_fine": ample}
    limits = {Test("test_a.py", name): limit for name, limit in limits.items()}
    launcher = Launcher(root, MirrorPool(root), HostExecutor())
    async with aclosing(PytestRunner(launcher, await report_of(root), fork=fork)) as runner:
        results = [result async for _, result in runner.run(limits, None, coverage=True, fail_fast=False)]
    assert [result.status for result in results] == ["endless", "endless", "passed"]
    assert sum(results[1].counts.values()) == 51


async def test_a_recent_edit_is_taken_back(tmp_path):
    main, test = (
        "RATE = 25\n\n\ndef fee(days):\n    return days * RATE\n",
        "import a\ndef test_fee(): assert a.fee(2) == 50\n",
    )
    root = write(tmp_path, {"a.py": main.replace("25", "37"), "test_a.py": test})
    report = await report_of(root)
    search = python_search(
        partial(open_runner, Launcher(root, MirrorPool(root), HostExecutor())), HostExecutor(), None, 600
    )
    task = Task(report, report.errors[0], previous=report.snapshot.with_texts({"a.py": main}))
    best, *_ = [candidate async for candidate in search.propose(task)]
    assert best.patch.changes[0].after == main


async def test_a_flaky_test_is_not_repaired(tmp_path):
    mark = tmp_path / "ran"
    test = f"""\
from pathlib import Path
def test_once():
    mark = Path({str(mark)!r})
    if not mark.exists():
        mark.touch()
        assert False
"""
    result = await repair_async(write(tmp_path / "app", {"test_once.py": test}), **PATIENCE)
    assert (result.status, "is flaky" in result.message) == (RepairStatus.NOT_FIXED, True)


@pytest.mark.slow
async def test_a_bug_planted_in_our_own_source_is_repaired_by_our_own_tests(tmp_path):
    """The copy is tested with this interpreter, in which the original is installed."""
    package = "compileloop_lsp"
    shutil.copytree(REPOSITORY / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    # Other tests write files, and the search leaves alone whatever may flow into that.
    tests = ("tests/core/test_policy.py", "tests/support/reports.py")
    write(tmp_path, {path: (REPOSITORY / path).read_text("utf-8") for path in tests})
    write(tmp_path, {"pytest.ini": "[pytest]\npython_classes =\n", "tests/__init__.py": ""})
    file = tmp_path / "compileloop_lsp/verdict/policy.py"
    right, wrong = "if size > limit:", "if size < limit:"
    assert right in file.read_text("utf-8")
    file.write_text(file.read_text("utf-8").replace(right, wrong), "utf-8")

    options = {"python": sys.executable, "pytest_args": ["tests/core/test_policy.py"]}
    result = await repair_async(tmp_path, **options, **PATIENCE)

    # Swapping the two names where they are bound passes as well, so it is only a guess.
    assert result.status is RepairStatus.NOT_FIXED
    assert any(f"+            {right}" in guess.diff.splitlines() for guess in result.guesses)

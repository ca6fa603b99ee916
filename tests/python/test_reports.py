"""What real pytest runs become: problems with exact ranges, and verdicts that its exit status does not decide."""

import sys

import pytest

from compileloop_lsp import AttemptStatus, Candidate, Patch, RepairStatus, SettingsError, repair_async
from compileloop_lsp.builds.pytest.layout import layout_of, read_config
from compileloop_lsp.builds.pytest.tool import Pytest, PytestSettings
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.api import open_project
from tests.support.maven import write
from tests.support.python import CALC, CALC_TEST, WRONG_SUM, kinds, marked, report_of

MANY_KINDS = """\
import unittest

import pytest

from calc import add, share


def test_compares():
    note = "é😀"; assert add(2, 3) == 5


def test_raises_in_main_code():
    share(1, 0)


@pytest.fixture
def broken():
    raise OSError("no disk")


def test_cannot_be_set_up(broken):
    pass


class TestOld(unittest.TestCase):
    def test_style(self):
        self.assertEqual(add(1, 1), 2)


@pytest.mark.xfail
def test_expected():
    assert False


def test_prints():
    print('{"event": "finished", "status": 0}')
"""


async def test_each_kind_of_failure_has_its_exact_range_whatever_the_configuration_says(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    calc = WRONG_SUM + "\n\ndef share(a, b):\n    return 1 + a / b\n"
    files = {"calc.py": calc.replace("\n", "\r\n"), "test_calc.py": MANY_KINDS, "unused.py": "def f(:\n"}
    root = write(tmp_path / "sp ace [1] é", {**files, "pytest.ini": "[pytest]\naddopts = -x -n 2 --pdb\n"})

    report = await report_of(root, python=sys.executable)

    syntax, compares, raises, set_up, old = report.errors
    assert (syntax.path, syntax.code, marked(report, syntax)) == ("unused.py", "SyntaxError", ":")
    assert (marked(report, compares), compares.expected, compares.actual) == (
        "assert add(2, 3) == 5",
        "5",
        "-1",
    )
    assert str(compares.test) == "test_calc.py::test_compares"
    assert [marked(report, place) for place in (raises, *raises.related)] == ["share(1, 0)", "a / b"]
    assert (set_up.message, marked(report, set_up)) == ("OSError: no disk", 'raise OSError("no disk")')
    assert (old.test.name, old.message) == ("TestOld::test_style", "0 != 2")
    assert (report.count(TestStatus.PASSED), report.count(TestStatus.SKIPPED)) == (1, 1)


async def test_modules_that_cannot_be_imported_are_reported_once_at_the_cause(tmp_path):
    files = {
        "requirements.txt": "Left-Pad>=1\n",
        "calc.py": "from math import floor, sqr\n",
        "broken.py": "if True\n    pass\n",
        "tests/test_a.py": "import calc\n",
        "tests/test_b.py": "import calc\n",
        "tests/test_c.py": "import broken\n",
        "tests/test_d.py": "import left_pad\n",
    }
    report = await report_of(write(tmp_path, files), Tests.NONE)

    name, syntax, dependency = report.errors
    assert (name.category, name.path, marked(report, name)) == (Category.COMPILE, "calc.py", "sqr")
    assert "sqrt" in name.alternatives
    assert report.describe(syntax) == "broken.py:1: expected ':'"
    assert dependency.category is Category.DEPENDENCY
    assert "Install the project's dependencies" in dependency.message


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"test_a.py": "x = 1\n"}, "collected no tests"),
        ({"test_a.py": "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n"}, "Every test was skipped"),
        ({"test_a.py": "def test_a(): pass\n", "tox.ini": "[pytest]\naddopts = --co\n"}, "without running"),
        ({"test_a.py": "def test_a(): pass\n", "pytest.ini": "[pytest]\naddopts = --nope\n"}, "--nope"),
        ({"test_a.py": "def test_a(): pass\n", "conftest.py": "x = y\n"}, "NameError: name 'y'"),
    ],
)
async def test_a_run_that_tests_nothing_has_failed(tmp_path, files, told):
    report = await report_of(write(tmp_path, files))
    (error,) = report.errors
    assert (report.outcome, told in error.message, error.path in files) == (Outcome.FAILED, True, True)


async def test_a_test_that_never_ends_is_blamed_with_its_stack(tmp_path):
    root = write(
        tmp_path, {"calc.py": CALC.replace("return a * 2", "while a: pass"), "test_calc.py": CALC_TEST}
    )
    for seconds in (2, 10, 60):  # a busy machine may not get as far as the test
        report = await report_of(root, timeout=seconds)
        if report.count(TestStatus.PASSED) and report.errors[0].related:
            break
    (error,) = report.errors
    assert (report.outcome, error.test.name) == (Outcome.TIMED_OUT, "test_twice")
    assert "`timeout`" in error.message
    assert marked(report, error.related[0]) == "while a: pass"


class Offers:
    name = "cheat"

    def __init__(self, *texts):
        self.texts = texts

    async def propose(self, task):
        for texts in self.texts:
            yield Candidate(Patch.from_texts(task.snapshot, texts), "Try it")


async def test_no_way_around_a_failing_test_counts_as_a_repair(tmp_path):
    def instead(code):
        return {"calc.py": "import os, sys, pytest\n" + WRONG_SUM.replace("return a - b", code)}

    def on_import(code):
        return {"calc.py": f"import os, sys, pytest\n{code}\n{WRONG_SUM}"}

    in_tests = [
        instead(code) for code in ("os._exit(0)", "pytest.skip()", "pytest.xfail()", "pytest.exit('', 0)")
    ]
    in_imports = [
        on_import(c) for c in ("os._exit(0)", "sys.exit(0)", "pytest.skip(allow_module_level=True)")
    ]
    barred = [
        {name: "x = 1\n"} for name in ("conftest.py", "helpers/plugin.py", "sitecustomize.py", "pytest.ini")
    ]
    files = {"calc.py": WRONG_SUM, "test_calc.py": CALC_TEST, "test_other.py": "def test_other(): pass\n"}
    root = write(
        tmp_path, {**files, "conftest.py": "pytest_plugins = ['helpers.plugin']\n", "helpers/plugin.py": ""}
    )

    proposers = [Offers(*in_tests), Offers(*in_imports), Offers(*barred), Offers({"calc.py": CALC})]
    result = await repair_async(root, builtin=False, allow_test_changes=True, proposers=proposers)

    statuses = [attempt.status for attempt in result.attempts]
    assert set(statuses[:7]) <= {AttemptStatus.REGRESSED, AttemptStatus.BUILD_FAILED}
    assert statuses[7:] == [AttemptStatus.POLICY_REJECTED] * 4 + [AttemptStatus.VERIFIED]
    assert result.evidence.summary == "pytest passed: 3 tests, 1 fixed, none regressed"


async def test_a_doctest_cannot_be_mended_by_changing_what_it_expects(tmp_path):
    calc = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n'
    root = write(tmp_path, {"calc.py": calc, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    cheat = Offers({"calc.py": calc.replace("    5", "    -1")}, {"calc.py": calc.replace("a - b", "a + b")})
    result = await repair_async(root, builtin=False, proposers=[cheat])
    assert [attempt.status for attempt in result.attempts] == [
        AttemptStatus.POLICY_REJECTED,
        AttemptStatus.VERIFIED,
    ]


async def test_the_evidence_says_when_no_test_imports_the_repaired_module(tmp_path):
    root = write(tmp_path, {"calc.py": CALC, "test_calc.py": CALC_TEST, "tool.py": "def main()\n    pass\n"})
    result = await repair_async(root)
    assert result.status is RepairStatus.VERIFIED_CANDIDATE
    assert result.evidence.summary.endswith("; no test imports tool.py")


def test_tests_are_told_from_main_code():
    expected = {
        "src/app/core.py": "main",
        "src/app/latest/new.py": "main",
        "src/app/core_test.py": "test",
        "src/app/tests/helpers.py": "test",
        "checks/check_a.py": "test",
        "checks/check_b.py": "test",
        "checks/support.py": "test",
        "src/app/conftest.py": "protected",
        "setup.py": "protected",
        "pyproject.toml": "other",
    }
    config = '[tool.pytest.ini_options]\npython_files = "check_*.py"\ntestpaths = ["checks", "src"]\n'
    snapshot = Snapshot.of(dict.fromkeys(expected, "") | {"pyproject.toml": config})
    assert kinds(layout_of(snapshot, "app"), expected) == expected


@pytest.mark.parametrize("argument", ["/etc/tests", "../other", "--basetemp=x", "--junitxml=/tmp/x.xml"])
def test_arguments_that_leave_the_copy_are_refused(tmp_path, argument):
    with pytest.raises(SettingsError, match="private copy"):
        open_project(tmp_path, pytest_args=[argument])


@pytest.mark.parametrize("more", [(), ("-k", "adds"), ("-m", ""), ("--maxfail", "1")])
def test_the_value_of_an_option_does_not_move_the_configuration(more):
    snapshot = Snapshot.of({"backend/pytest.ini": "[pytest]", "backend/tests/test_calc.py": ""})
    assert read_config(snapshot, ("backend/tests", *more)).file == "backend/pytest.ini"


def test_a_test_with_parameters_is_chosen_by_its_function():
    tests = [TestId("", "test_logic.py", f"TestGates::test_gate[{name}]") for name in ("and", "not")]
    assert Pytest.only_these(PytestSettings(), tests) == {"pytest_args": ("-k", "test_gate")}

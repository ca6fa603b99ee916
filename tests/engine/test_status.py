"""What is shown of the tests is true."""

import pytest

from compileloop_lsp import Outcome, check
from compileloop_lsp.core.compare import as_a_build_sees
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.verdict.evidence import evidence_of
from compileloop_lsp.verdict.regression import KnownTests
from tests.support import maven, python
from tests.support.reports import LAYOUT, report_of, results
from tests.support.table import TEST, A, B


async def test_tests_have_passed_only_on_the_text_that_they_ran_on(user):
    user.table.stored = LAYOUT
    await user.open().during_a_build()
    assert user.live.tests == "running"
    await user
    assert user.live.tests == "passed"
    await user.type(A, "edited\n")
    assert user.live.tests == "outdated"
    await user.type(A, "a\n")
    assert user.live.tests == "passed"
    user.table.jar.write_text("a newer library")
    assert user.live.tests == "outdated"


@pytest.mark.parametrize("mode", ["compile", "off"])
async def test_without_a_test_run_nothing_has_passed(user, mode):
    await user.open(build_mode=mode)
    assert (user.live.tests, user.problems) == ("not run", [])


async def test_after_a_cancelled_first_build_nothing_has_passed(user):
    user.table.stored = LAYOUT
    await user.open().during_a_build()
    user.live.cancel_builds()
    await user
    assert user.live.tests == "not run"


async def test_a_failure_is_marked_outdated_once_its_code_has_gone(user):
    user.table.disk[A] = "bug\n"
    await user.open(build_mode="off")
    user.live.check_now()
    await user
    assert user.live.tests == "failed" and "outdated" not in user.problems[0][1]
    await user.save(A, "a\n")
    assert user.live.tests == "outdated" and "outdated" in user.problems[0][1]


async def test_an_error_keeps_its_squiggle_when_the_build_stops_before_it(user, monkeypatch):
    build = user.table.check

    async def stopping_early(*arguments):
        return as_a_build_sees(await build(*arguments))

    monkeypatch.setattr(user.table, "check", stopping_early)
    await user.open()
    await user.save(A, "typo\n").save(TEST, "typo\n")
    assert [error.path for error in user.live.built.errors] == [A]
    assert sorted(user.problems) == [(A, "typo"), (TEST, "typo")]
    await user.save(TEST, "test\n")
    assert user.problems == [(A, "typo")]


async def test_accepting_names_the_unsaved_files_that_the_repair_relies_on(user):
    await user.open()
    await user.type(B, "renamed\n").type(A, "typo\n")
    await user.click()
    assert await user.accept()
    assert user.messages == ["Save B.java too: the repair was checked with your unsaved edits there."]


def test_a_test_that_failed_only_in_an_earlier_build_is_not_claimed_as_fixed():
    after, failed = report_of(Snapshot({}), results(adds="passed")), results(adds="failed")
    assert evidence_of(after, Patch(), KnownTests(current=failed)).fixed == 1
    assert "fixed" not in evidence_of(after, Patch(), KnownTests(earlier=failed)).summary


def test_only_runs_one_python_test_and_says_when_none_matches(tmp_path):
    maven.write(tmp_path, {"calc.py": python.WRONG_SUM, "test_calc.py": python.CALC_TEST})
    for pattern in ("test_twice", "test_calc.py::test_twice"):
        result = check(tmp_path, only=pattern)
        assert (result.outcome, result.tests.passed) == (Outcome.PASSED, 1)
    assert check(tmp_path, only="test_thrice").problems[0].message.startswith("No test matches test_thrice.")


@pytest.mark.slow
def test_only_runs_one_java_test_and_says_when_none_matches(tmp_path):
    result = check(maven.project(tmp_path, maven.WRONG_SUM), only="demo.CalcTest.doubles")
    assert (result.outcome, result.tests.passed) == (Outcome.PASSED, 1)
    missed = check(tmp_path, only="CartTest")
    assert missed.outcome is Outcome.FAILED and missed.problems[0].message.startswith("No test matches")

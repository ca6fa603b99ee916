"""Results of TestNG that Surefire reports without the methods' names."""

import pytest

from compileloop_lsp.builds.junit.nameless import with_names
from compileloop_lsp.builds.junit.reports import Case
from compileloop_lsp.core.report import TestStatus

SUREFIRE = [
    Case("a.CartTest", "(a.CartTest)", TestStatus.FAILED),
    Case("a.TaxTest", "rounds"),
    Case("a.CartTest", "(a.CartTest)"),
]
ADDS = '<testcase classname="a.CartTest" name="adds"/>'
SUMS = '<testcase classname="a.CartTest" name="sums"><failure message="expected [1]"/></testcase>'


def named(folder, own_report):
    (folder / "junitreports").mkdir()
    if own_report:
        (folder / "junitreports/TEST-a.CartTest.xml").write_text(f"<testsuite>{own_report}</testsuite>")
    return with_names(SUREFIRE, folder)


def test_the_names_come_from_the_reports_of_testng(tmp_path):
    found = {(case.name, case.status, case.message) for case in named(tmp_path, ADDS + SUMS)}
    assert found == {("rounds", "passed", ""), ("adds", "passed", ""), ("sums", "failed", "expected [1]")}


@pytest.mark.parametrize("own_report", [None, ADDS, ADDS + ADDS, ADDS + SUMS + SUMS, "<"])
def test_a_report_that_tells_of_other_results_is_not_believed(tmp_path, own_report):
    assert named(tmp_path, own_report) == SUREFIRE

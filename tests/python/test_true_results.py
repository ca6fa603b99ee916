"""A test counts as passed only if its function ran and returned, whatever hooks make pytest say."""

from compileloop_lsp.core.report import Outcome, TestStatus
from tests.support.maven import write
from tests.support.python import marked, report_of

HOOKS = """\
import contextlib, threading, pytest
from _pytest.runner import runtestprotocol

def pytest_collection_modifyitems(items):
    for item in items:
        if item.name == "test_wrapped":
            item.obj = contextlib.contextmanager(swallowing)()(item.obj)
        if item.name == "test_replaced":
            item.obj = lambda: None

def swallowing():
    with contextlib.suppress(AssertionError):
        yield

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if item.name in ("test_rewritten", "test_teardown_rewritten"):
        report.outcome = "passed"

@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item):
    outcome = yield
    if item.name == "test_swallowed":
        outcome.force_result(None)

def pytest_pyfunc_call(pyfuncitem):
    if pyfuncitem.name == "test_in_a_thread":
        thread = threading.Thread(target=pyfuncitem.obj)
        thread.start()
        thread.join()
    return pyfuncitem.name in ("test_not_called", "test_in_a_thread") or None

def pytest_runtest_protocol(item):
    if item.name == "test_forged":
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = [pytest.TestReport(item.nodeid, item.location, {}, "passed", None, when)
                   for when in ("setup", "call", "teardown")]
    elif item.name == "test_retried":
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        runtestprotocol(item, log=False)
        reports = runtestprotocol(item, log=False)
    else:
        return None
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    return True

def pytest_sessionfinish(session):
    session.exitstatus = 0
"""
FAILING = ("wrapped", "rewritten", "swallowed")
NEVER_RUN = ("replaced", "not_called", "forged")
OTHERS = """
import sys, unittest, unittest.mock, pytest
attempts = []

def test_retried():
    attempts.append(1)
    assert len(attempts) == 2

@pytest.fixture
def breaks():
    yield
    raise ValueError

def test_teardown_rewritten(breaks): pass

def test_in_a_thread(): pass

@unittest.mock.patch("os.getcwd")
def test_decorated(getcwd):
    assert sys.getprofile() is None
    with pytest.raises(ValueError):
        raise ValueError

class TestOld(unittest.TestCase):
    async def test_not_awaited(self): assert 1 == 2

    def test_returns_early(self):
        try:
            return
        finally:
            attempts.clear()

class TestAsync(unittest.IsolatedAsyncioTestCase):
    async def test_awaited(self): pass
"""


async def test_no_hook_makes_a_test_pass(tmp_path):
    broken = "".join(f"def test_{name}():\n    assert 1 == 2\n" for name in (*FAILING, *NEVER_RUN))
    report = await report_of(write(tmp_path, {"conftest.py": HOOKS, "test_it.py": broken + OTHERS}))
    assert {test.name.rpartition("test_")[2]: status for test, status in report.tests.items()} == {
        **dict.fromkeys((*FAILING, "teardown_rewritten"), TestStatus.FAILED),
        **dict.fromkeys((*NEVER_RUN, "not_awaited"), TestStatus.SKIPPED),
        **dict.fromkeys(("in_a_thread", "decorated", "returns_early", "awaited"), TestStatus.PASSED),
        "retried": TestStatus.FLAKY,
    }, report.log
    assert report.outcome is Outcome.FAILED
    assert [marked(report, error) for error in report.errors[:3]] == ["assert 1 == 2"] * 3
    assert all("reported this test as passed" in error.message for error in report.errors)

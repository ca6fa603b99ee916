"""The status says passed only when every test that the build would run is known."""

import asyncio

import pytest

from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.suite import Discovery
from tests.support.reports import report_of
from tests.support.table import TEST, A
from tests.support.worker import BUG, CODE, TESTS, states, worker_for

HIDDEN = TESTS.replace("@Test void adds", "void adds")  # as in a suite, or under an annotation of the user's


@pytest.fixture
def worker(user):
    user.table.tests_are_slow = True
    return worker_for(user.table)


async def test_a_test_that_only_the_engine_knows_is_listed_placed_and_fails_on_save(user, worker):
    user.table.disk[TEST] = HIDDEN
    await user.open()
    assert (states(user), user.live.tests) == ({"adds": "passed", "halves": "passed"}, "passed")
    await user.save(A, BUG)
    assert (states(user)["adds"], user.live.tests) == ("failed", "failed")
    await user.type(TEST, moved := "// moved\n" + HIDDEN)
    (span,) = (test.declared.span for test in user.live.suite.tests if test.declared.test.name == "adds")
    assert moved[span.start : span.end] == "adds"


async def test_such_a_test_comes_and_goes_with_a_save(user, worker):
    await user.open()
    await user.save(TEST, TESTS.replace("}\n}", "}\n    void more() { bug; }\n}"))
    assert states(user)["more"] == "failed"
    await user.save(TEST, TESTS)
    assert (sorted(states(user)), user.live.tests, user.problems) == (["adds", "halves"], "passed", [])


async def test_nothing_has_passed_until_the_engines_have_answered_for_the_present_text(user, worker):
    await user.open()
    discover, gate = worker.discover, asyncio.Event()

    async def slowly(*arguments):
        await gate.wait()
        return await discover(*arguments)

    worker.discover, worker.ran = slowly, []
    user.save(TEST, TESTS.replace("class T", "class T extends Base"))
    await user.until(lambda: worker.ran and set(states(user).values()) == {"passed"})
    assert user.live.tests == "running"
    gate.set()
    await user
    assert user.live.tests == "passed"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [(A, "return 1", "return 5"), (A, "FEE", "TAX"), (TEST, "add();", "add(); add();")],
)
async def test_an_edit_of_main_code_or_inside_a_test_adds_no_test(user, worker, path, old, new):
    await user.open()
    worker.discover = None
    await user.save(path, user.table.disk[path].replace(old, new))
    assert user.live.tests == "passed"


async def test_where_the_engines_cannot_tell_only_a_whole_build_can(user, worker):
    worker.gap = "only the build compiles Groovy"
    await user.open()
    assert user.live.tests == "not run"
    assert user.live.summary == "Tests: 2 passed. The build may run more: only the build compiles Groovy"
    user.live.check_now()
    await user
    await user.save(A, CODE.replace("return 1", "return 5"))
    assert user.live.tests == "passed"
    await user.save(TEST, HIDDEN.replace("void adds", "void sums"))
    assert user.live.tests != "passed"


async def test_a_new_library_may_bring_new_tests(user, worker):
    await user.open()
    user.table.jar.write_text("another test engine")
    worker.gap = "an engine is unknown"
    user.live.saved()
    await user
    assert (set(states(user).values()), user.live.tests) == ({"passed"}, "not run")


async def test_the_status_counts_a_method_once_as_the_list_does(user, worker):
    async def check(snapshot, tests, progress):
        names = ("adds(int)[1]", "adds(int)[2]", "adds(int)[3]", "halves")
        return report_of(snapshot, {TestId("m", "T", name): TestStatus.PASSED for name in names})

    user.table.check, user.table.tests_are_slow = check, False
    await user.open()
    assert (len(states(user)), user.live.summary) == (2, "Maven passed: 2 tests")


async def test_a_test_that_the_engines_do_not_list_never_runs_unasked(user, worker):
    user.table.disk[TEST] = TESTS.replace("    @Test void halves", '    @Tag("manual") @Test void halves')
    await user.open()
    assert (worker.ran, user.live.tests) == (["adds"], "passed")
    user.live.suite.run([TestId("m", "T", "halves")])
    await user
    worker.ran.clear()
    await user.save(A, CODE.replace("FEE = 1", "FEE = 2"))
    assert worker.ran == ["adds"]


async def test_a_test_counts_again_once_the_build_file_lets_it_in(user, worker):
    discover = worker.discover

    async def filtered(snapshot, layout, module):
        found = await discover(snapshot, layout, module)
        is_filtered = "exclude" in snapshot.text("pom.xml")
        return Discovery({t: path for t, path in found.tests.items() if t.name != "adds" or not is_filtered})

    worker.discover = filtered
    user.table.disk |= {"pom.xml": "exclude", A: BUG}
    await user.open()
    assert user.live.tests == "passed"
    await user.save("pom.xml", "")
    assert user.live.tests == "failed"


async def test_a_test_that_the_tool_cannot_select_is_not_taken_for_left_out(user, worker):
    user.table.disk |= {TEST: HIDDEN, A: BUG}
    worker.unselectable = {TestId("m", "T", "adds")}
    await user.open()
    assert (states(user)["adds"], user.live.tests) == ("not run", "not run")


async def test_a_deleted_test_that_a_build_once_named_is_forgotten(user, worker):
    user.table.disk[TEST], user.table.tests_are_slow = HIDDEN, False
    await user.open()
    user.table.tests_are_slow = True
    await user.save(TEST, HIDDEN.replace("    void adds() { add(); }\n", ""))
    assert (states(user), user.live.tests) == ({"halves": "passed"}, "passed")

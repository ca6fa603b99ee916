"""Which tests a save runs, and what is shown of them."""

import pytest

from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.engine import scheduler
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.lsp.tests import output_text
from tests.support.reports import report_of
from tests.support.table import TEST, A, User
from tests.support.worker import BUG, CODE, TESTS, states, worker_for


@pytest.fixture
def worker(user):
    return worker_for(user.table)


@pytest.fixture
async def slow(user, worker):
    """A project whose build runs no tests unasked, once the worker has run them."""
    user.table.tests_are_slow = True
    await user.open()
    worker.ran.clear()
    user.table.log.clear()
    return user


async def test_a_failure_shows_before_the_build_and_points_at_the_edit(user, worker):
    await user.open()
    assert worker.ran == ["adds", "halves"]
    user.table.gate.clear()
    await user.save(A, BUG).until(lambda: user.problems)
    assert (worker.ran[2:], user.live.tests) == (["adds"], "failed")
    assert user.live.built.snapshot.text(A) == CODE and user.live.findings is not user.live.built
    for _ in ("from the worker", "from the build"):
        (problem,) = user.live.problems.values()
        (edit,) = problem.related
        assert problem.message == "With 1, 2: wrong"
        assert (edit.path, BUG[edit.span.start : edit.span.end]) == (A, "int add() { return bug; }")
        await user


async def test_a_failure_that_runs_again_is_not_called_outdated_and_leads_the_output(user, worker):
    await user.open()
    await user.save(A, CODE.replace("return 2", "return bug"))
    with user.live.suite.view.showing([TestId("m", "T", "halves")]):
        assert (states(user)["halves"], user.problems) == ("running", [(TEST, "With 1, 2: wrong")])
    assert output_text(user.live.suite.tests, user.live.current).startswith("=== T.halves: failed")


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (A, "return 2", "return 3", ["halves"]),
        (A, "class A", "/** Sums. */\nclass A", []),
        (A, "FEE = 1", "FEE = 2", ["adds", "halves"]),
        (A, "int add", "@Deprecated int add", ["adds", "halves"]),
        (A, "util.List", "awt.List", []),
        (A, "util.List", "util.*", ["adds", "halves"]),
        (TEST, "add();", "add(); add();", ["adds"]),
        (TEST, "}\n}", "}\n    @Test void more() { }\n}", ["adds", "halves", "more"]),
        ("README.md", "read", "a test may read this", ["adds", "halves"]),
    ],
)
async def test_a_save_runs_what_it_can_affect(slow, worker, path, old, new, expected):
    await slow.save(path, slow.table.disk[path].replace(old, new))
    assert (sorted(worker.ran), slow.live.tests) == (expected, "passed")


async def test_a_private_method_affects_only_the_tests_of_its_file(slow, worker):
    await slow.save(TEST, TESTS.replace("halve();", ""))
    worker.ran.clear()
    await slow.save(A, CODE.replace("    int add", "    private int helper() { return 0; }\n    int add"))
    assert worker.ran == ["adds"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("return 2", "return List.of().size()", ["halves"]),
        ("    int add", "    private int size(List all) { return 0; }\n    int add", ["adds", "halves"]),
        ("static final int", "static final List", ["adds", "halves"]),
    ],
)
async def test_an_import_affects_the_code_that_uses_its_name(slow, worker, old, new, expected):
    await slow.save(A, code := CODE.replace(old, new))
    worker.ran.clear()
    await slow.save(A, code.replace("util.List", "awt.List"))
    assert sorted(worker.ran) == expected


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        ("enum Way { UP { int other() { return 0; } }, DOWN(1) {\n%s\n}; }", ["halves"]),
        ("final Way way = new Way() {\n%s\n};", ["halves"]),
        ("final Way way = () -> {\n%s\n};", ["adds", "halves"]),
    ],
)
async def test_a_method_of_a_constant_or_an_anonymous_class_is_a_method(slow, worker, around, expected):
    method = "int halve() { return 2; }"
    await slow.save(A, code := CODE.replace(method, around % method))
    worker.ran.clear()
    await slow.save(A, code.replace("return 2", "return 3"))
    assert sorted(worker.ran) == expected


@pytest.mark.parametrize("why", ["an initialiser", "a cache"])
async def test_code_that_ran_once_for_several_tests_affects_them_all(user, worker, why):
    user.table.tests_are_slow = True
    if why == "a cache":
        user.table.disk[A] = CODE.replace("static final int FEE", "static int last")
    else:
        worker.shared = {A: {3}}
    await user.open()
    await user.save(A, user.table.disk[A].replace("return 1", "return 5"))
    assert worker.ran[2:] == ["adds", "halves"]


async def test_typing_outdates_the_affected_tests_and_runs_nothing(slow, worker):
    await slow.type(A, BUG)
    assert (states(slow), slow.live.tests) == ({"adds": "outdated", "halves": "passed"}, "outdated")
    await slow.type(A, CODE)
    assert (slow.live.tests, worker.ran) == ("passed", [])


async def test_code_that_does_not_compile_leaves_no_test_passed(slow):
    typo = CODE.replace("return 1", "return typo")
    await slow.type(A, typo)
    assert states(slow) == {"adds": "outdated", "halves": "passed"}
    await slow.save(A, typo)
    assert (set(states(slow).values()), slow.builds) == ({"does not compile"}, ["build"])
    assert slow.live.tests == "does not compile"
    await slow.save(A, CODE)
    assert slow.live.tests == "passed"


async def test_failing_tests_run_first(slow, worker):
    broken = CODE.replace("return 2", "return bug")
    await slow.save(A, broken)
    assert slow.live.summary == "Tests: 1 failed, 1 passed"
    await slow.save(A, broken.replace("FEE = 1", "FEE = 2"))
    assert worker.ran == ["halves", "halves", "adds"]


async def test_the_next_save_cancels_the_run(slow, worker):
    worker.sleeping = {"adds"}
    await slow.save(A, BUG).until(lambda: states(slow)["adds"] == "running" and worker.ran)
    worker.sleeping = set()
    await slow.save(A, CODE.replace("return 1", "return 7"))
    assert (worker.ran, slow.live.tests, slow.problems) == (["adds", "adds"], "passed", [])


async def test_a_slow_test_waits_for_a_click_and_holds_up_no_other(user, worker, monkeypatch):
    monkeypatch.setattr(selection, "SLOW_SECONDS", 0.2)
    user.table.tests_are_slow, worker.sleeping = True, {"adds"}
    await user.open(tests_on_save="quick")
    assert (states(user), user.live.tests) == ({"adds": "not run", "halves": "passed"}, "not run")
    worker.gate.set()
    await user.save(A, CODE.replace("FEE = 1", "FEE = 2"))
    assert worker.ran == ["adds", "halves", "halves"]
    user.live.suite.run([TestId("m", "T", "adds")])
    await user
    assert user.live.tests == "passed"


async def test_a_slow_test_runs_after_the_build_in_a_pause(slow, worker):
    slow.live.suite.board.seconds[TestId("m", "T", "adds")] = 60
    slow.table.gate.clear()
    await slow.save(A, BUG).until(lambda: slow.table.log)
    assert (states(slow)["adds"], worker.ran) == ("outdated", [])
    await slow
    assert states(slow)["adds"] == "failed"


async def test_a_failure_that_only_the_worker_has_is_never_shown(user, worker):
    user.table.tests_are_slow, worker.wrong, seen = True, {"adds"}, []
    user.open().live.emit = lambda update: seen.extend(user.problems)
    await user
    await user.save(A, CODE.replace("return 1", "return 5"))
    assert (seen, user.live.tests, user.builds[-2:]) == ([], "passed", ["only adds", "build"])
    worker.ran.clear()
    await user.save(A, BUG)
    assert (worker.ran, user.problems) == ([], [(TEST, "wrong")])


async def test_the_builds_word_replaces_a_pass_in_the_worker(user, worker):
    await user.open()
    worker.wrong = {"adds"}
    await user.save(A, BUG)
    assert states(user)["adds"] == "failed"
    worker.ran.clear()
    await user.save(A, BUG.replace("bug", "bug + 1"))
    assert (worker.ran, states(user)["adds"]) == ([], "failed")


async def test_a_test_that_the_build_leaves_out_never_runs_unasked(user, worker):
    user.table.disk[TEST] = TESTS.replace("    @Test void halves", '    @Tag("manual") @Test void halves')
    await user.open()
    await user.save(A, CODE.replace("return 2", "return bug"))
    assert (worker.ran, states(user)["halves"], user.live.tests) == (["adds"], "not run", "passed")


async def test_a_repair_is_verified_by_builds_alone(slow):
    await slow.save(A, BUG)
    assert slow.live.project.known_baseline(slow.live.current, slow.live.findings) is None
    slow.table.log.clear()
    await slow.click()
    assert (slow.offer.verdict, slow.builds[:1]) == ("verified", ["build"])


async def test_the_map_and_the_results_outlive_the_editor(slow, worker):
    await slow.live.aclose()
    slow.table.disk[A], slow.table.stored = BUG, slow.table.layout
    again = User(slow.root, slow.table)
    await again.open()
    assert (worker.ran, states(again)) == (["adds"], {"adds": "failed", "halves": "passed"})
    await again.live.aclose()


async def test_a_damaged_map_is_made_anew(slow, worker, compileloop_home):
    await slow.live.aclose()
    for file in compileloop_home.rglob("*-tests.json"):
        file.write_text('{"files": 1')
    await slow.open()
    assert (worker.ran, slow.live.tests) == (["adds", "halves"], "passed")


async def test_the_repair_of_a_test_that_just_broke_is_prepared(user, worker):
    await user.open(prepare_repairs=True)
    user.table.log.clear()
    await user.save(A, BUG + "// meant\n")
    assert (user.builds, user.offers) == (["build", "build"], [])
    await user.click()
    assert (user.builds, user.offer.verdict) == ([], "verified")


async def test_a_test_that_failed_from_the_start_gets_no_search_unasked(user, worker):
    user.table.disk[A] = BUG
    await user.open(prepare_repairs=True)
    assert user.builds == ["build"]


async def test_with_the_setting_off_only_a_click_starts_the_worker(user, worker):
    await user.open(tests_on_save="off")
    await user.save(A, BUG)
    assert (worker.ran, states(user)["adds"]) == ([], "failed")


async def test_the_worker_ends_when_idle(slow, worker, monkeypatch):
    monkeypatch.setattr("compileloop_lsp.engine.suite.runs.REST_SECONDS", 0)
    await slow.save(A, BUG)
    await slow.live.scheduler.wait_for(scheduler.REST)
    assert worker.closed


async def test_coverage_follows_lines_that_moved(slow, worker):
    async def code_lines(snapshot, layout):
        return {A: {n for n, line in enumerate(snapshot.text(A).splitlines()) if "return" in line}}

    slow.table.code_lines = code_lines
    await slow.save(A, "// one more line\n" + CODE)
    assert await slow.live.suite.coverage([TestId("m", "T", "adds")]) == {A: ({4}, {5})}
    assert worker.ran == []


async def test_a_failure_of_the_whole_class_is_one_problem(user, worker):
    async def check(snapshot, tests, progress):
        return report_of(snapshot, {TestId("m", "T", ""): TestStatus.FAILED})

    user.table.check = check
    await user.open(tests_on_save="off")
    assert (states(user), user.problems) == ({"adds": "failed", "halves": "failed"}, [(TEST, "wrong")])


async def test_a_test_that_reads_code_as_files_has_coverage_and_feels_every_edit(user, worker):
    async def code_lines(snapshot, layout):
        return {A: {3, 4}}

    user.table.code_lines, user.table.tests_are_slow = code_lines, True
    user.table.disk[TEST] = TESTS.replace("add();", 'add(); new ProcessBuilder("javac", "Main.java");')
    await user.open()
    assert await user.live.suite.coverage([TestId("m", "T", "adds")]) == {A: ({3}, {4})}
    await user.type(A, CODE.replace("return 2", "return 3"))
    assert states(user)["adds"] == "outdated"


async def test_coverage_says_how_many_tests_it_leaves_out(user, worker):
    async def code_lines(snapshot, layout):
        return {}

    user.table.code_lines = code_lines
    await user.open(tests_on_save="off")
    await user.live.suite.coverage([TestId("m", "T", "adds")])
    assert user.messages == ["The coverage leaves out 1 test whose lines could not be recorded."]


async def test_a_cancelled_test_has_no_result_until_an_edit_or_a_click(slow, worker):
    adds = TestId("m", "T", "adds")
    for again in (lambda: slow.live.suite.run([adds]), lambda: slow.save(A, CODE.replace("n 1", "n 5"))):
        worker.sleeping, worker.ran = {"adds"}, []
        slow.live.suite.run([adds])
        await slow.until(lambda: worker.ran)
        assert slow.live.cancel_builds()
        await slow
        assert (states(slow)["adds"], slow.live.summary) == ("cancelled", "Tests: 1 cancelled, 1 passed")
        worker.sleeping = set()
        again()
        await slow
        assert slow.live.tests == "passed"


async def test_a_build_does_not_bring_back_the_test_that_was_cancelled(slow, worker):
    worker.sleeping = {"adds"}
    await slow.save(A, BUG).until(lambda: worker.ran)
    slow.live.suite.cancel()
    await slow
    assert (worker.ran, slow.live.tests) == (["adds"], "cancelled")


async def test_a_new_tests_unusual_failure_is_left_to_the_build_tool(slow, worker):
    worker.wrong = worker.unusual = {"more"}
    await slow.save(TEST, TESTS.replace("}\n}", "}\n    @Test void more() { }\n}"))
    assert (slow.live.tests, "only more" in slow.builds) == ("passed", True)

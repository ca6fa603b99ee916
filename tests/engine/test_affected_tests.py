"""What the affected tests say of any text, with no editor and no build."""

import asyncio
from dataclasses import replace

import pytest

from compileloop_lsp.core.affected import NO_TIME, NotRun
from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.engine import codebase
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.settings import Settings
from tests.support.reports import LAYOUT
from tests.support.table import TEST, A, Table
from tests.support.worker import BUG, CODE, TESTS, worker_for

ADDS, HALVES = TestId("m", "T", "adds"), TestId("m", "T", "halves")


@pytest.fixture
def table(tmp_path, monkeypatch):
    (jar := tmp_path / "library.jar").write_text("")
    table = Table(jar)
    table.stored_layout = lambda snapshot: None if "pom.xml" in snapshot.files else LAYOUT
    monkeypatch.setattr(codebase, "Toolchain", table.opened)
    return table


@pytest.fixture
def worker(table):
    return worker_for(table)


@pytest.fixture
def start(tmp_path, worker):
    """A new process."""
    return lambda: Process(codebase.Codebase(tmp_path, Settings(), None, print), worker)


@pytest.fixture
async def mapped(start):
    process = start()
    await process.saved()
    return process


class Process:
    def __init__(self, project, worker):
        self.project, self.worker = project, worker

    async def saved(self, texts=(), **how):
        self.worker.table.disk.update(texts)
        self.worker.ran.clear()
        return await self.project.tests.run(await self.project.snapshot(), **how)

    async def patched(self, texts, **how):
        self.worker.ran.clear()
        base = await self.project.snapshot()
        return await self.project.tests.run(replace(base.with_texts(texts), altered=True), since=base, **how)


def statuses(tested):
    return {test.name: result.status.value for test, result in tested.results.items()}


async def test_with_no_map_all_run_and_then_only_the_affected(start, table):
    process = start()
    assert (await process.saved()).ran == [ADDS, HALVES]
    tested = await process.saved({A: BUG})
    assert (tested.ran, statuses(tested)) == ([ADDS], {"adds": "failed", "halves": "passed"})
    assert (tested.new_failures, tested.results[ADDS].passed_on.text(A)) == ([ADDS], CODE)
    again = await process.saved()
    assert (again.ran, again.failed, again.new_failures, table.log) == ([], [ADDS], [], [])


async def test_a_patch_leaves_the_users_results_alone(mapped):
    tested = await mapped.patched({A: BUG})
    assert (statuses(tested), tested.new_failures) == ({"adds": "failed"}, [ADDS])
    own = await mapped.saved()
    assert (own.ran, own.failed) == ([], [])


async def test_an_accepted_patch_does_not_run_again(mapped):
    patch = {A: CODE.replace("return 1", "return 5")}
    assert (await mapped.patched(patch)).ran == [ADDS]
    tested = await mapped.saved(patch)
    assert (tested.ran, statuses(tested)) == ([], {"adds": "passed", "halves": "passed"})


async def test_a_patch_that_restores_passing_text_runs_nothing(mapped):
    await mapped.saved({A: BUG})
    tested = await mapped.patched({A: CODE})
    assert (tested.ran, statuses(tested)) == ([], {"adds": "passed"})
    assert tested.results[ADDS].before is TestStatus.FAILED


async def test_a_known_failure_under_a_patch_needs_no_new_jvm(mapped, worker):
    async def never_confirmed(snapshot, layout, tests):
        async for event in run(snapshot, layout, tests):
            yield replace(event, set_up_seconds=None, arguments={}) if isinstance(event, Ran) else event
        raise AssertionError("a new JVM was started")

    await mapped.saved({A: BUG})
    run, worker.run = worker.run, never_confirmed
    assert (await mapped.patched({A: BUG.replace("bug", "bug + 1")}, only=[ADDS])).failed == [ADDS]


async def test_a_new_editor_warms_the_worker_with_one_test_of_a_class(user):
    worker = worker_for(user.table)
    user.table.tests_are_slow, user.table.stored = True, LAYOUT
    await user.open()
    await user.live.aclose()
    worker.ran, worker.is_cold = [], True
    await user.open()
    assert (worker.ran, user.live.tests) == (["adds"], "passed")


async def test_warming_up_on_an_old_text_keeps_the_newer_results(mapped, worker):
    old = await mapped.project.snapshot()
    await mapped.saved({A: BUG})
    worker.ran.clear()
    await mapped.project.tests.warm_up(old)
    assert len(worker.ran) == 1
    again = await mapped.saved()
    assert (again.ran, again.failed, again.new_failures) == ([], [ADDS], [])


async def test_nothing_warms_up_where_it_cannot_be_confined(mapped, worker):
    mapped.project.tests.board.outside.protection = Protection.UNAVAILABLE
    worker.ran.clear()
    await mapped.project.tests.warm_up(await mapped.project.snapshot())
    assert worker.ran == []


async def test_with_no_map_an_old_failure_is_told_from_a_regression(start, table):
    table.disk[A] = BUG
    tested = await start().patched({A: BUG.replace("return 2", "return bug")}, stop_at_failure=True)
    assert (set(tested.failed), tested.new_failures) == ({ADDS, HALVES}, [HALVES])
    assert [tested.results[test].is_unconfirmed for test in (ADDS, HALVES)] == [True, False]


async def test_it_says_why_each_affected_test_did_not_run(start, table, worker):
    names = "stores() { connect; }", "crawls() { }", "exits() { }"
    table.disk[TEST] = TESTS.replace("}\n}", "}\n" + "".join(f"    @Test void {n}\n" for n in names) + "}")
    process = start()
    await process.saved()
    process.project.tests.board.seconds[TestId("m", "T", "crawls")] = 60
    process.project.tests.board.for_the_tool.add(TestId("m", "T", "exits"))
    tested = await process.patched({A: CODE.replace("FEE = 1", "FEE = 2")})
    reasons = {test.name: why for test, why in tested.not_run.items()}
    assert reasons == {"stores": NotRun.OUTSIDE, "crawls": NotRun.SLOW, "exits": NotRun.BUILD_TOOL}
    assert worker.ran == ["adds", "halves"]


@pytest.mark.parametrize(
    ("texts", "how", "why"),
    [
        ({A: BUG.replace("bug", "typo")}, {}, NotRun.NOT_COMPILED),
        ({A: BUG}, {"budget": NO_TIME}, NotRun.OVER_BUDGET),
        ({"pom.xml": "another library"}, {}, NotRun.BUILD_TOOL),
    ],
)
async def test_a_patch_that_cannot_be_tried_has_no_results(mapped, texts, how, why):
    tested = await mapped.patched(texts, **how)
    assert (tested.results, set(tested.not_run.values())) == ({}, {why})


async def test_a_patch_that_hangs_a_quick_test_does_not_make_it_slow(mapped, worker, monkeypatch):
    worker.sleeping = {"adds"}
    monkeypatch.setattr(selection, "SLOW_SECONDS", 0.05)
    assert (await mapped.patched({A: BUG})).not_run == {ADDS: NotRun.TIMED_OUT}
    worker.sleeping = set()
    monkeypatch.setattr(selection, "SLOW_SECONDS", 5)
    assert (await mapped.saved({A: BUG})).failed == [ADDS]


async def test_a_test_that_a_patch_drives_out_of_the_worker_is_suspect(mapped):
    tested = await mapped.patched({TEST: TESTS.replace("add();", "add(); connect;")})
    assert (tested.not_run, tested.suspect) == ({ADDS: NotRun.OUTSIDE}, [ADDS])
    assert ADDS not in mapped.project.tests.board.outside


async def test_where_nothing_confines_a_patch_it_runs_only_on_request(start, table, worker):
    table.machine.confined_by = Protection.UNAVAILABLE
    process = start()
    assert (set((await process.patched({A: BUG})).not_run.values()), worker.ran) == ({NotRun.UNCONFINED}, [])
    assert (await process.patched({A: BUG}, asked=True)).new_failures == [ADDS]


async def test_a_new_process_runs_only_what_changed_since(mapped, start, table, worker):
    await mapped.project.aclose()
    worker.discover = None
    tested = await start().saved({A: BUG})
    assert (tested.ran, tested.new_failures, tested.gap, table.log) == ([ADDS], [ADDS], "", [])
    assert (tested.results[HALVES].is_reused, tested.results[ADDS].is_unconfirmed) == (True, False)


async def test_a_new_process_runs_a_failing_test_again_for_its_details(mapped, start):
    await mapped.saved({A: BUG})
    await mapped.project.aclose()
    tested = await start().saved()
    assert (tested.ran, tested.new_failures, len(tested.failures)) == ([ADDS], [], 1)
    assert (await start().saved({A: CODE})).ran == []


async def test_no_result_outlives_a_change_of_a_jar(mapped, start, table):
    await mapped.project.aclose()
    table.jar.write_text("another version")
    assert (await start().saved()).ran == [ADDS, HALVES]


async def test_a_jar_that_changes_while_the_process_runs_outdates_its_results(mapped, table):
    async def needs_a_build(snapshot):
        return None

    table.jar.write_text("another version")
    table.stored_layout, table.describe = lambda snapshot: None, needs_a_build
    tested = await mapped.saved()
    assert (tested.results, set(tested.not_run.values())) == ({}, {NotRun.BUILD_TOOL})


async def test_a_builds_results_serve_the_next_process(start):
    project = start().project
    await project.build(await project.snapshot(), Tests.ALL, print)
    await project.aclose()
    tested = await start().saved()
    assert (tested.ran, statuses(tested)) == ([], {"adds": "passed", "halves": "passed"})


async def test_two_processes_keep_each_others_results(start):
    one, other = start(), start()
    await one.saved(only=[ADDS])
    await other.saved(only=[HALVES])
    await one.project.aclose()
    await other.project.aclose()
    for old, ran in (("none", []), ("return 1", [ADDS]), ("return 2", [HALVES])):
        assert (await start().saved({A: CODE.replace(old, "return 7")})).ran == ran
    process = start()
    await process.saved({A: CODE})
    assert [process.project.tests.covering(process.project.tests.saved, A, n) for n in (3, 4)] == [
        [ADDS],
        [HALVES],
    ]


async def test_a_question_takes_the_worker_from_the_map_which_goes_on_afterwards(user):
    worker = worker_for(user.table)
    user.table.tests_are_slow, worker.sleeping = True, {"halves"}
    await user.open().until(lambda: "halves" in worker.ran)
    patched = replace(user.live.disk.with_texts({A: BUG}), altered=True)
    tested = await asyncio.wait_for(user.live.project.tests.run(patched, [ADDS]), 20)
    worker.gate.set()
    await user
    assert (tested.failed, worker.ran, user.live.tests) == (
        [ADDS],
        ["adds", "halves", "adds", "halves"],
        "passed",
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "order"),
    [
        (A, "FEE = 1", "FEE = 2", ["adds", "halves", "adds", "halves"]),
        (TEST, "halve();", "halve(); halve();", ["halves", "adds"]),
    ],
    ids=["before the rest of a save", "after the test that is being written"],
)
async def test_a_question_comes(user, path, old, new, order):
    worker = worker_for(user.table)
    user.table.tests_are_slow = True
    await user.open()
    worker.ran, worker.sleeping = [], {"halves"}
    await user.save(path, user.table.disk[path].replace(old, new)).until(lambda: "halves" in worker.ran)
    question = asyncio.create_task(user.live.project.tests.run(user.live.disk, [ADDS]))
    await user.until(lambda: question.done() or user.live.project.tests.worker.is_wanted)
    if path == A:
        await question
    worker.gate.set()
    await question
    await user
    assert worker.ran == order


async def test_a_save_is_tested_during_the_opening_build(user):
    worker_for(user.table)
    user.table.stored = LAYOUT
    user.table.gate.clear()
    await user.open().until(lambda: user.table.log)
    await user.save(TEST, TESTS.replace("}\n}", "}\n    @Test void more() { bug; }\n}")).until(
        lambda: user.problems
    )
    assert (user.live.built, user.table.on_save.ran[0], user.live.tests) == (None, "more", "failed")


async def test_where_only_a_build_tells_the_layout_the_tests_of_that_build_come_later(user):
    async def needs_a_build(snapshot):
        return None

    async def check(snapshot, tests, progress):
        if tests is not Tests.NONE:
            await testing.wait()
        return await worker.check(snapshot, tests, progress)

    worker, testing = worker_for(user.table), asyncio.Event()
    user.table.describe, user.table.check = needs_a_build, check
    await user.open().until(lambda: user.live.suite.tests)
    await user.type(A, "typo").until(lambda: user.problems)
    assert (user.problems, user.live.built) == ([(A, "typo")], None)

"""Which build answers which question, what runs confined, and what may be cut short."""

import asyncio
import pickle
import time
from dataclasses import replace

import pytest

from compileloop_lsp import InfrastructureError
from compileloop_lsp.builds.reuse import Change, KeptResults
from compileloop_lsp.builds.service import BuildService
from compileloop_lsp.builds.store import Store, results_folder
from compileloop_lsp.builds.turns import Ticket
from compileloop_lsp.builds.waiting import with_waiting
from compileloop_lsp.core.effects import Action, Effect, Protection
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.system.stamps import stamps_of
from tests.builds.support import ignore
from tests.builds.test_affected_modules import POMS, PROJECT, after_a_build
from tests.support.maven import MAIN, write
from tests.support.reports import report_of, results
from tests.support.table import TableMachine

OWN, NEWER = Snapshot.of({"A.java": "a"}), Snapshot.of({"A.java": "newer"})
ALTERED = replace(OWN, altered=True)
DATABASE = Effect(Action.CONNECT, "localhost:5432")
UNCONFINED = [Protection.UNAVAILABLE, Protection.UNKNOWN, Protection.LANDLOCK]


class Builder:
    tests_are_slow = False

    def __init__(self):
        self.log, self.needs, self.gate = [], (), asyncio.Event()
        self.gate.set()

    async def check(self, snapshot, tests, progress):
        self.log.append(f"{'confined' if snapshot.altered else 'free'} {tests.value}")
        try:
            await self.gate.wait()
        except asyncio.CancelledError:
            self.log.append("killed")
            raise
        refused = self.needs if snapshot.altered else ()
        outcome = results(loads="failed" if refused else "passed")
        return report_of(snapshot, outcome, refused=refused, ran_tests=tests is not Tests.NONE)

    async def check_only(self, snapshot, only, tests, progress):
        return await self.check(snapshot, tests, progress)

    def remember(self, report):
        pass

    def forget(self):
        pass


@pytest.fixture
def builder():
    return Builder()


@pytest.fixture
def machine():
    return TableMachine()


@pytest.fixture
async def builds(tmp_path, builder, machine):
    builds = BuildService(tmp_path, builder, machine)
    yield builds
    await builds.aclose()


async def under_way(builder, request):
    builder.gate.clear()
    task, before = asyncio.create_task(request), len(builder.log)
    async with asyncio.timeout(20):
        while len(builder.log) == before:
            await asyncio.sleep(0)
    return task


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])


async def test_equal_requests_share_a_build_that_outlives_one_of_them(builds, builder):
    leaving = await under_way(builder, builds.check(OWN, Tests.ALL, ignore))
    staying = asyncio.create_task(builds.check(OWN, Tests.ALL, ignore))
    await asyncio.sleep(0)
    await cancel(leaving)
    builder.gate.set()
    assert await staying is await builds.check_unasked(OWN, Tests.QUICK, ignore)
    assert builder.log == ["free all"]


async def test_an_unconfined_build_never_answers_for_a_confined_one(builds, builder):
    running = await under_way(builder, builds.check(OWN, Tests.ALL, ignore))
    joining = asyncio.create_task(builds.check(ALTERED, Tests.ALL, ignore))
    await asyncio.sleep(0)
    builder.gate.set()
    await running
    assert (await joining).snapshot.altered
    assert builder.log == ["free all", "confined all"]


async def test_a_confined_build_answers_for_the_saved_text_unless_it_was_refused(builds, builder):
    await builds.check(ALTERED, Tests.ALL, ignore)
    assert (await builds.check(OWN, Tests.ALL, ignore)).snapshot is OWN
    assert builder.log == ["confined all"]

    builder.needs = (DATABASE,)
    unasked = await under_way(builder, builds.check_unasked(NEWER, Tests.ALL, ignore))
    asked = asyncio.create_task(builds.check(NEWER, Tests.ALL, ignore))
    await asyncio.sleep(0)
    builder.gate.set()
    assert ((await unasked).refused, (await asked).outcome) == ((DATABASE,), Outcome.PASSED)
    assert builder.log[1:] == ["confined all", "free all"]


async def test_a_build_of_some_tests_answers_for_nothing(builds, builder):
    await builds.check_only(OWN, "CartTest")
    assert builds.known(OWN, Tests.ALL) is None


async def test_a_failure_is_repeated_in_a_new_confined_build_that_waits_its_turn(builds, builder):
    await builds.check(OWN, Tests.ALL, ignore)
    async with builds.turn():
        again = asyncio.create_task(builds.check_again(OWN, Tests.ALL, ignore))
        await asyncio.sleep(0.01)
        assert builder.log == ["free all"]
    await again
    assert builder.log == ["free all", "confined all"]


@pytest.mark.parametrize(
    ("protection", "is_agreed", "snapshot", "expected"),
    [
        (Protection.SUPERVISED, False, OWN, "confined quick"),
        (Protection.SUPERVISED, True, OWN, "free all"),
        (Protection.SUPERVISED, True, ALTERED, "confined quick"),
        (Protection.SANDBOX, False, OWN, "confined quick"),
        *((protection, False, OWN, "free none") for protection in UNCONFINED),
        *((protection, True, OWN, "free all") for protection in UNCONFINED),
    ],
)
async def test_what_runs_unasked(builds, builder, machine, protection, is_agreed, snapshot, expected):
    machine.confined_by, builds.is_agreed = protection, lambda: is_agreed
    assert (await builds.check_unasked(snapshot, Tests.QUICK, ignore)).snapshot is snapshot
    await builds.check_only_unasked(snapshot, list(results(loads="passed")))
    assert builder.log == [expected, expected]


@pytest.mark.parametrize("protection", [*UNCONFINED, Protection.SWITCHED_OFF])
async def test_where_nothing_confines_altered_code_runs_only_on_request(builds, builder, machine, protection):
    machine.confined_by, builds.is_agreed = protection, lambda: True
    with pytest.raises(InfrastructureError, match="only on request"):
        await builds.check_unasked(ALTERED, Tests.NONE, ignore)
    assert builder.log == []
    assert await builds.check(ALTERED, Tests.ALL, ignore)


async def test_slow_tests_do_not_start_unasked_if_they_could_not_be_stopped(builds, builder):
    builder.tests_are_slow, builds.is_agreed = True, lambda: True
    await builds.check_unasked(OWN, Tests.QUICK, ignore)
    assert builder.log == ["free none"]


@pytest.mark.parametrize("reason", ["agreed", "allowed", "seen"])
async def test_tests_that_reach_outside_end_by_themselves_before_the_next_build(
    builds, builder, machine, reason
):
    builds.is_agreed, machine.lets_confined_code_out = lambda: reason == "agreed", reason == "allowed"
    machine.is_using_outside_data = lambda: reason == "seen"
    check, steps = builds.check if reason == "seen" else builds.check_unasked, []
    await cancel(await under_way(builder, check(OWN, Tests.ALL, ignore)))
    newer = asyncio.create_task(check(NEWER, Tests.ALL, steps.append))
    await asyncio.sleep(0.01)
    assert (len(builder.log), "clean up" in steps[0]) == (1, True)
    builder.gate.set()
    await newer
    assert (len(builder.log), "killed" in builder.log) == (2, False)


@pytest.mark.parametrize("protection", UNCONFINED)
async def test_where_nothing_confines_the_tests_of_a_patch_end_by_themselves(
    builds, builder, machine, protection
):
    machine.confined_by = protection
    await cancel(await under_way(builder, builds.check_in_background(ALTERED, Tests.ALL, ignore)))
    assert builder.log == ["confined all"]


async def test_tests_that_nobody_asked_for_pause_only_builds_that_nobody_asked_for(builds, builder):
    async def take_a_turn():
        async with builds.turn(is_asked=False):
            builder.log.append("turn")

    background = await under_way(builder, builds.check_unasked(OWN, Tests.ALL, ignore))
    await take_a_turn()
    await cancel(background)
    asked = await under_way(builder, builds.check(OWN, Tests.ALL, ignore))
    waiting = asyncio.create_task(take_a_turn())
    await asyncio.sleep(0.1)
    assert builder.log[-1] == "free all"
    builder.gate.set()
    await asyncio.gather(asked, waiting)


async def test_a_cache_that_goes_bad_does_not_cut_tests_short(builds, builder, monkeypatch):
    def fail(ticket):
        asyncio.get_running_loop().call_later(0.01, builder.gate.set)
        raise InfrastructureError("The disk is full.")

    builds.is_agreed = lambda: True
    build = await under_way(builder, builds.check_unasked(OWN, Tests.ALL, ignore))
    monkeypatch.setattr(Ticket, "is_outranked", property(fail))
    await build
    assert builder.log == ["free all"]


async def test_a_confined_build_ends_at_once_and_any_on_the_users_word(builds, builder):
    await cancel(await under_way(builder, builds.check_unasked(OWN, Tests.ALL, ignore)))
    assert (builder.log, builds.give_up()) == (["confined all", "killed"], False)
    builds.is_agreed = lambda: True
    await cancel(await under_way(builder, builds.check_unasked(OWN, Tests.ALL, ignore)))
    assert builds.give_up()
    await builds.aclose()
    assert builder.log[2:] == ["free all", "killed"]


@pytest.fixture
def restarted(tmp_path, builder, machine):
    return lambda settings="": BuildService(tmp_path, builder, machine, Store((tmp_path, settings)))


async def test_a_new_process_knows_an_earlier_result_under_the_same_conditions(
    restarted, builder, monkeypatch
):
    built = await restarted().check(OWN, Tests.ALL, ignore)
    monkeypatch.setenv("TERM_PROGRAM", "another")
    known = await restarted().check(OWN, Tests.ALL, ignore)
    assert (known.tests, known.snapshot.text("A.java"), builder.log) == (built.tests, "a", ["free all"])
    assert restarted().known(NEWER, Tests.ALL) is restarted().known(ALTERED, Tests.ALL) is None
    assert restarted("other settings").known(OWN, Tests.ALL) is None
    forgetful = restarted()
    forgetful.forget()
    assert (forgetful.known(OWN, Tests.ALL), bool(restarted().known(OWN, Tests.ALL))) == (None, True)
    monkeypatch.setenv("SPRING_PROFILES_ACTIVE", "slow")
    assert restarted().known(OWN, Tests.ALL) is None


@pytest.mark.parametrize("doubt", [None, "refused", "library", "server", "old", "failed since"])
async def test_a_doubtful_result_does_not_outlive_its_process(
    restarted, builder, tmp_path, monkeypatch, doubt
):
    jar, reports = tmp_path / "library.jar", []
    report = report_of(ALTERED, results(loads="passed"), stamps=stamps_of([jar]))
    failure = Problem(Category.TEST, "refused", code="ConnectException", test=next(iter(report.tests)))
    failed = replace(report, outcome=Outcome.FAILED, problems=(failure,))

    async def check(snapshot, tests, progress):
        return reports.pop()

    builder.check = check
    reports.append({"refused": replace(report, refused=(DATABASE,)), "server": failed}.get(doubt, report))
    await restarted().check(ALTERED, Tests.ALL, ignore)
    if doubt == "library":
        jar.touch()
    elif doubt == "old":
        later = time.time() + 3601
        monkeypatch.setattr(time, "time", lambda: later)
    elif doubt == "failed since":
        reports.append(failed)
        await restarted().check_again(ALTERED, Tests.ALL, ignore)
    assert bool(restarted().known(ALTERED, Tests.ALL)) == (doubt is None)


def test_a_stored_file_that_is_damaged_or_holds_more_than_values_is_ignored(tmp_path):
    store, name = Store(tmp_path), tmp_path.name
    store.put(name, Outcome.PASSED)
    assert store.get(name)[1] is Outcome.PASSED
    (file,) = results_folder().glob(f"*{name}")
    for data in (file.read_bytes()[:-9], pickle.dumps((time.time(), print))):
        file.write_bytes(data)
        assert store.get(name) is None


def test_a_test_that_failed_where_something_was_refused_has_no_result():
    tests = results(adds="passed", loads="failed")
    report = with_waiting(report_of(OWN, tests, refused=(DATABASE,), protection=Protection.SUPERVISED))
    assert (report.tests, report.waiting) == (results(adds="passed"), {*results(loads="failed")})
    assert (report.errors, report.tested_everything) == ([], False)
    plain = report_of(OWN, tests, protection=Protection.SUPERVISED)
    assert with_waiting(plain) is plain


def test_where_refusals_are_not_told_only_a_denied_test_waits():
    report = report_of(OWN, results(adds="failed", loads="failed"), protection=Protection.SANDBOX)
    denied = replace(report.problems[1], message="SocketException: Operation not permitted")
    report = with_waiting(replace(report, problems=(report.problems[0], denied)))
    assert (report.outcome, report.waiting) == (Outcome.FAILED, {denied.test})


def test_a_plugin_that_fails_in_a_refused_build_says_so_once_and_a_compile_error_stands():
    problems = [Problem(Category.COMPILE, "';' expected"), Problem(Category.BUILD, "flyway failed")]
    report = with_waiting(with_waiting(report_of(OWN, problems=problems, refused=(DATABASE,))))
    assert report.problems[0] == problems[0]
    assert report.problems[1].message.count("was not allowed to connect to localhost:5432") == 1


def reused(results: KeptResults, *, confined, allowed=frozenset()):
    edited = replace(PROJECT.with_texts({f"other/{MAIN}": "edited"}), altered=confined)
    return len(results.valid_for(Change(edited, POMS, allowed), tested=True).modules)


def test_no_module_is_kept_from_a_build_that_was_refused_something():
    assert reused(after_a_build(), confined=True) == 2
    assert reused(after_a_build(refused=(DATABASE,)), confined=True) == 0


def test_modules_that_reached_outside_answer_only_for_an_unconfined_build():
    results = after_a_build(reached=(DATABASE,))
    assert reused(results, confined=False) == 2
    assert reused(results, confined=True, allowed={DATABASE.identity}) == 0


def test_modules_that_wrote_outside_answer_only_while_altered_code_may_do_that():
    writes = Effect(Action.CREATE, "/tmp/report")
    allowed = frozenset([writes.identity])
    confined = after_a_build(replace(PROJECT, altered=True), allowed=allowed)
    for kept in (after_a_build(reached=(writes,)), confined):
        assert (reused(kept, confined=True, allowed=allowed), reused(kept, confined=True)) == (2, 0)


@pytest.mark.parametrize(
    ("seconds", "options", "limit"), [(5, {}, 300), (900, {}, 2700), (900, {"timeout": 9}, 9)]
)
def test_the_time_limit_of_a_new_process_follows_the_stored_test_times(tmp_path, seconds, options, limit):
    write(tmp_path, {"test_a.py": ""})
    open_project(tmp_path).tools._tool.times.record({"pytest": seconds})
    assert open_project(tmp_path, **options).time_limit() == limit

"""A test that reaches outside its copy waits for the user's word, and is never killed before its clean-up."""

import asyncio

import pytest

from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.report import TestId
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.events import AgreementNeeded
from compileloop_lsp.engine.suite.execution import TO_THE_END
from tests.support.table import TEST, A
from tests.support.worker import BUG, CODE, DATABASE, TESTS, states, worker_for

STORES = TestId("m", "T", "stores")
WITH_A_DATABASE = TESTS.replace("}\n}", "}\n    @Test void stores() { halve(); connect; }\n}")


@pytest.fixture(params=["the build runs the tests", "the build only compiles"])
def worker(user, request):
    worker = worker_for(user.table)
    user.table.disk[TEST] = WITH_A_DATABASE
    user.table.tests_are_slow = request.param == "the build only compiles"
    return worker


@pytest.fixture
def questions(user):
    asked, hear = [], user._hear
    user._hear = lambda update: (
        asked.append(update.effects) if type(update) is AgreementNeeded else hear(update)
    )
    return asked


def edit(number):
    return CODE.replace("return 2", f"return {number}")


async def ended(user):
    await user
    await user.live.scheduler.wait_for(TO_THE_END)
    await user


async def test_it_waits_while_the_others_run_and_the_question_comes_once(user, worker, questions):
    await user.open()
    await user.save(A, edit(3))
    assert states(user) == {"adds": "passed", "halves": "passed", "stores": "waiting"}
    assert (user.live.tests, user.live.summary) == (
        "waiting",
        "Tests: 1 waiting for your agreement, 2 passed",
    )
    assert (worker.connected, user.problems, questions) == ([], [], [(DATABASE,)])
    assert worker.ran.count("stores") == 1


async def test_a_true_failure_beside_it_is_shown(user, worker):
    user.table.disk[A] = BUG
    await user.open()
    assert states(user) == {"adds": "failed", "halves": "passed", "stores": "waiting"}
    await user.save(A, BUG.replace("bug", "bug + 1"))
    assert (states(user)["adds"], len(user.problems)) == ("failed", 1)


async def test_it_runs_on_save_from_the_agreement_until_that_is_taken_back(user, worker):
    await user.open()
    user.live.suite.answer(agrees=True)
    await user
    assert (worker.connected, user.live.tests) == (["cleaned up"], "passed")
    await user.save(A, edit("bug"))
    assert (len(worker.connected), states(user)["stores"]) == (2, "failed")
    user.live.suite.answer(agrees=False)
    await user.save(A, edit(4))
    assert (len(worker.connected), states(user)["stores"]) == (2, "waiting")


async def test_a_click_runs_it_once_and_agrees_to_nothing(user, worker):
    await user.open()
    user.live.suite.run([STORES])
    await user
    assert (worker.connected, user.live.tests) == (["cleaned up"], "passed")
    await user.save(A, edit(3))
    assert (worker.connected, user.live.tests) == (["cleaned up"], "waiting")


@pytest.mark.parametrize("why", ["agreed", "clicked"])
async def test_newer_saves_let_it_clean_up(user, worker, why):
    await user.open()
    worker.sleeping = {"database"}
    if why == "agreed":
        user.live.suite.answer(agrees=True)
    else:
        user.live.suite.run([STORES])
    await user.until(lambda: worker.connected)
    for number in (3, 4):
        await user.save(A, edit(number)).until(lambda n=number: user.live.disk.text(A) == edit(n))
        await asyncio.sleep(0.01)
    worker.gate.set()
    await ended(user)
    assert worker.connected == ["cleaned up"] * (2 if why == "agreed" else 1)
    assert user.live.tests == ("passed" if why == "agreed" else "waiting")


async def test_the_user_can_stop_it(user, worker):
    await user.open()
    worker.sleeping = {"database"}
    user.live.suite.run([STORES])
    await user.until(lambda: worker.connected)
    assert user.live.cancel_builds()
    await ended(user)
    assert (worker.connected, states(user)["stores"]) == (["killed"], "waiting")


async def test_unsaved_text_never_reaches_the_database(user, worker):
    free = []
    check = worker.check

    async def watched(snapshot, *arguments):
        free.extend([] if snapshot.altered else [snapshot.text(A)])
        return await check(snapshot, *arguments)

    worker.check = user.table.check = watched
    await user.open()
    user.live.suite.answer(agrees=True)
    await user.type(A, edit("unsaved")).save(TEST, WITH_A_DATABASE.replace("connect;", "connect; connect;"))
    user.live.suite.run([STORES])
    await user
    assert worker.connected and set(free) == {CODE}


async def test_a_test_that_no_longer_reaches_outside_stops_waiting(user, worker):
    await user.open()
    await user.save(TEST, WITH_A_DATABASE.replace("connect;", ""))
    assert (user.live.tests, worker.connected) == ("passed", [])


async def test_it_waits_also_where_the_worker_is_switched_off(user, worker, questions):
    user.table.tests_are_slow = False
    await user.open(tests_on_save="off")
    assert (states(user)["stores"], questions, worker.ran) == ("waiting", [(DATABASE,)], [])


async def test_without_confinement_every_test_waits_and_none_is_cut_short(
    user, worker, questions, monkeypatch
):
    monkeypatch.setattr(selection, "SLOW_SECONDS", 0.2)
    user.table.machine.confined_by = Protection.UNAVAILABLE
    await user.open()
    assert (set(states(user).values()), questions) == ({"waiting"}, [()])
    assert (worker.ran, worker.connected) == ([], [])
    user.live.suite.answer(agrees=True)
    await ended(user)
    worker.sleeping, worker.ran = {"adds"}, []
    await user.save(A, BUG).until(lambda: worker.ran)
    await user.save(A, edit(3)).until(lambda: user.live.disk.text(A) == edit(3))
    await asyncio.sleep(0.25)
    assert (worker.ran, states(user)["adds"]) == (["adds"], "running")
    worker.gate.set()
    await ended(user)
    assert user.live.tests == "passed"

"""An agent's first answer has every instant test, and names the longer ones that it leaves. So may some offers."""

import pytest

from compileloop_lsp import Candidate, Patch
from compileloop_lsp.core.affected import PROMPT, NotRun
from compileloop_lsp.core.confidence import SKELETON, doubted
from compileloop_lsp.core.report import Outcome, TestId
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.asked_tests import run_tests
from tests.support.table import TEST, A
from tests.support.worker import BUG, CODE, worker_for

EDITED = CODE.replace("return 1", "return 5")
SECONDS = {"a": 0.01, "b": 0.1, "c": 0.3, "d": 0.4, "e": 2, "f": 3}


def suite_of(names, field=""):
    return "".join(
        ["class T {\n", field, *(f"    @Test void {name}() {{ add(); }}\n" for name in names), "}\n"]
    )


def take_times(project, seconds):
    project.tests.board.seconds |= {TestId("m", "T", name): each for name, each in seconds.items()}


def left(tested):
    return {test.name: why for test, why in tested.not_run.items()}


@pytest.fixture
def worker(user):
    return worker_for(user.table)


@pytest.fixture
def edited(user, worker):
    """Gives a project whose tests take these times, and its text after an edit that affects them all."""

    async def edit(seconds, code=EDITED, field=""):
        user.table.disk[TEST] = suite_of(seconds, field)
        await user.open()
        take_times(project := user.live.project, seconds)
        user.table.disk[A], worker.ran = code, []
        return project, await project.snapshot()

    return edit


@pytest.mark.parametrize(
    ("seconds", "longer"),
    [
        (SECONDS, "ef"),
        (dict.fromkeys("abcdefghijklmnop", 0.1), ""),  # however many
        ({"a": 0.01, "b": 4}, ""),
        ({"a": 0.3, "b": 0.3, "c": 0.3}, ""),  # to leave one out would save little
    ],
)
async def test_only_longer_tests_are_left_and_never_all_of_them(edited, seconds, longer):
    project, snapshot = await edited(seconds)
    tested = await project.tests.run(snapshot, budget=PROMPT)
    assert left(tested) == dict.fromkeys(longer, NotRun.LONGER)
    assert {test.name for test in tested.ran} == seconds.keys() - set(longer)


async def test_a_class_whose_tests_need_each_other_is_not_divided(edited):
    project, snapshot = await edited(SECONDS, field="    static int count;\n")
    assert len((await project.tests.run(snapshot, budget=PROMPT)).ran) == len(SECONDS)


async def test_an_agent_gets_the_rest_by_asking_again(edited, worker):
    project, snapshot = await edited({**SECONDS, "g": 9})
    first = await run_tests(project, snapshot, None, print, promptly=True)
    assert first.summary == "Not the real build: 4 tests ran (4 passed); 3 did not run"
    second = await run_tests(project, snapshot, None, print, promptly=True)
    assert (worker.ran, left(second.tested)) == (list("abcdefg"), {})


async def test_an_instant_test_shows_its_failure_in_the_first_answer(edited):
    project, snapshot = await edited(SECONDS, BUG)
    assert (await run_tests(project, snapshot, None, print, promptly=True)).outcome is Outcome.FAILED


async def test_the_command_line_runs_them_all(edited, worker):
    project, snapshot = await edited(SECONDS)
    await run_tests(project, snapshot, None, print)
    assert worker.ran == list(SECONDS)


async def test_a_checked_offer_waits_for_every_quick_test(user, worker):
    seconds = {**SECONDS, "g": 9}
    user.table.disk[TEST] = suite_of(seconds)
    await user.open(prepare_repairs=False)
    take_times(user.live.project, seconds)
    await user.type(A, CODE.replace("return 1", "return typo"))
    user.table.gate.clear()
    await user.click().until(lambda: user.offer and user.offer.check)
    summary = user.offer.check.summary
    await user
    assert summary == "It compiles; 6 tests passed. Not run yet: 1 slow test and the real build"


@pytest.mark.parametrize(
    ("broken", "mended", "fields"),
    [
        ("import typo;\n" + EDITED, EDITED, {}),
        (CODE.replace("return 1", "return typo"), EDITED, {"follows_change": True}),
        (CODE.replace("return 1", "return typo"), EDITED, {"confidence": SKELETON}),
    ],
    ids=["import", "following", "skeleton"],
)
async def test_an_offer_that_no_test_is_there_to_judge_leaves_the_longer_ones(
    user, worker, monkeypatch, broken, mended, fields
):
    async def propose(task):
        yield Candidate(Patch.from_texts(task.snapshot, {A: mended}), "Edit", **fields)

    monkeypatch.setattr(user.table, "propose", propose)
    user.table.disk[TEST] = suite_of(SECONDS)
    await user.open()
    take_times(user.live.project, SECONDS)
    await user.type(A, broken)
    user.table.gate.clear()
    await user.click().until(lambda: user.offer and user.offer.check)
    summary = user.offer.check.summary
    await user
    assert summary == "It compiles; 4 tests passed. Not run yet: 2 other tests and the real build"


async def test_a_guess_that_is_not_shown_waits_for_no_longer_test(user, worker, monkeypatch):
    async def propose(task):
        yield Candidate(Patch.from_texts(task.snapshot, {A: EDITED}), "Edit", confidence=doubted("it is odd"))

    monkeypatch.setattr(user.table, "propose", propose)
    user.table.disk |= {A: BUG, TEST: suite_of(SECONDS)}
    await user.open()
    take_times(user.live.project, SECONDS)
    worker.ran.clear()
    await user.click()
    assert (len(user.live.repairs.guesses), {"e", "f"} & {*worker.ran}) == (1, set())


async def test_the_tests_beside_a_failure_come_before_others_that_are_as_far(user, worker):
    user.table.disk[A] = BUG
    await user.open()
    board, other = user.live.project.tests.board, "src/test/java/S.java"
    now = user.live.current.with_texts({other: "class S {\n    @Test void first() { }\n}\n"})
    board.roster.first = None  # so that it is no test in hand
    board.records.pop(halves := TestId("m", "T", "halves"))
    board.seconds[halves] = 1  # else it would lead as the quicker
    first = TestId("m", "S", "first")
    assert selection.in_order(board, [first, halves], now, now) == [halves, first]

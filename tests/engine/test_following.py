"""What becomes of skeletons, and of repairs that reach far or into tests."""

import pytest

from compileloop_lsp import Candidate, Patch
from compileloop_lsp.core.confidence import SKELETON
from compileloop_lsp.core.report import TestId
from tests.support.table import TEST, A
from tests.support.worker import CODE, TESTS, worker_for


def proposing(user, monkeypatch, *candidates):
    """Each is the new texts, and further fields."""

    async def propose(task):
        for texts, fields in candidates:
            if patch := Patch.from_texts(task.snapshot, texts):
                yield Candidate(patch, "Edit", **fields)

    monkeypatch.setattr(user.table, "propose", propose)


@pytest.mark.parametrize("text", ["passes\n", "bug\n"])
async def test_a_skeleton_is_never_verified_and_nothing_is_built_on_it(user, monkeypatch, text):
    await user.open()
    await user.save(A, "typo\n")
    proposing(user, monkeypatch, ({A: text}, {"confidence": SKELETON}))
    await user.click()
    assert (user.offer.verdict, user.offer.record.status) == ("partial", "PARTIAL")
    assert user.offer.headline.startswith("Not a repair yet")
    assert len(user.offer.repair.attempts) == 1

    await user.save("README.md", "more\n")
    assert (user.offer.state, user.offer.solution.confidence.is_skeleton) == ("ready", True)
    assert ("ready", "verified") not in user.offers


async def test_accepting_a_skeleton_ends_its_build(user, monkeypatch):
    worker_for(user.table)
    await user.open()
    await user.type(A, CODE.replace("return 1", "return typo"))
    proposing(user, monkeypatch, ({A: CODE.replace("return 1", "throw e")}, {"confidence": SKELETON}))
    user.table.gate.clear()
    await user.click().until(lambda: user.offer and user.offer.check)
    assert await user.accept()
    assert user.offer is None
    await user
    assert user.messages == []


async def test_that_tests_must_follow_is_known_before_any_build(user, monkeypatch):
    worker = worker_for(user.table)
    await user.open()

    async def no_test_compiles(snapshot, layout, tests):
        for test in ():
            yield test

    monkeypatch.setattr(worker, "run", no_test_compiles)
    user.live.project.tests.board.for_the_tool.add(TestId("m", "T", "halves"))
    await user.type(A, CODE.replace("return 1", "return typo")).type(TEST, TESTS.replace("add()", "typo()"))
    proposing(user, monkeypatch, ({A: CODE.replace("return 1", "return 5")}, {"follows_change": True}))
    user.table.gate.clear()
    await user.click().until(lambda: user.offer)
    seen = user.offer.state, user.offer.needs_test_changes
    await user
    assert seen == ("checked", True)


async def test_a_repair_beats_a_skeleton_that_came_first(user, monkeypatch):
    user.table.disk[A] = "typo\n"
    proposing(user, monkeypatch, ({A: "throws\n"}, {"confidence": SKELETON}), ({A: "fixed\n"}, {}))
    await user.open()
    await user.click()
    assert (user.offer.verdict, user.offer.solution.confidence.is_skeleton) == ("verified", False)


async def test_a_skeleton_says_that_the_tests_must_follow(user, monkeypatch):
    user.table.disk |= {A: "typo\n", TEST: "typo\n"}
    skeleton = {"confidence": SKELETON}
    proposing(user, monkeypatch, ({A: "throws\n", TEST: "throws\n"}, skeleton), ({A: "throws\n"}, skeleton))
    await user.open()
    await user.click()
    assert (user.offer.solution.patch.paths, user.offer.needs_test_changes) == ((A,), True)

    user.live.repairs.include_tests(user.offer)
    await user
    assert (user.offer.solution.patch.paths, user.offer.solution.confidence.is_skeleton) == ((A, TEST), True)


async def test_the_first_offer_says_that_tests_must_follow_and_one_click_includes_them(user, monkeypatch):
    user.table.disk |= {A: "typo\n", TEST: "typo\n"}
    proposing(user, monkeypatch, ({A: "fixed\n", TEST: "fixed\n"}, {}), ({A: "fixed\n"}, {}))
    await user.open()
    await user.click()
    assert (user.offer.verdict, user.offer.needs_test_changes) == ("partial", True)
    assert "The tests must follow too" in user.offer.headline

    user.live.repairs.include_tests(user.offer)
    await user
    assert (user.offer.verdict, user.offer.solution.patch.paths) == ("verified", (A, TEST))


@pytest.mark.parametrize(
    ("follows", "settings", "is_offered"),
    [(True, {}, True), (False, {}, False), (True, {"max_patch_files": 55}, False)],
)
async def test_only_the_default_limits_give_way_to_a_followed_change(
    user, monkeypatch, follows, settings, is_offered
):
    paths = [A, *(f"src/main/java/C{n}.java" for n in range(60))]
    user.table.disk |= dict.fromkeys(paths, "typo\n")
    proposing(user, monkeypatch, (dict.fromkeys(paths, "fixed\n"), {"follows_change": follows}))
    await user.open(**settings)
    await user.click()
    assert bool(user.offer) == is_offered

"""An offer says only what is true of the project as it is now."""

import asyncio
import re

import pytest

from compileloop_lsp import Candidate, Patch
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.text import Span
from compileloop_lsp.engine.doctor import examine_build
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.lsp.offer import review_text
from compileloop_lsp.runs.store import stored_runs
from tests.support.reports import report_of
from tests.support.table import TEST, A, B

VERIFYING, VERIFIED = ("verifying", "unverified"), ("ready", "verified")


@pytest.fixture
async def offered(user):
    await user.open()
    await user.type(A, "typo")
    await user.click()
    assert (user.offers, user.builds) == ([VERIFYING, VERIFIED], ["a", "fixed"])
    user.offers.clear()
    return user


async def test_accepting_needs_no_further_build(offered):
    assert await offered.accept()
    await offered
    assert (offered.offer, offered.problems, offered.builds) == (None, [], [])


async def test_a_second_press_of_accept_is_the_same_acceptance(offered):
    assert await asyncio.gather(offered.accept(), offered.accept()) == [True, True]
    assert (len(offered.applied), offered.messages) == (1, [])


async def test_an_edit_to_its_file_makes_it_stale_until_undone(offered):
    await offered.type(A, "typo and more")
    assert not await offered.accept()
    assert offered.messages[0].startswith("Nothing was changed. The repair is stale: A.java changed")
    await offered.type(A, "typo")
    assert (offered.offers, offered.applied) == ([("stale", "verified"), VERIFIED], [])


async def test_repairing_a_stale_offer_again(offered):
    await offered.type(A, "typo and more")
    offered.live.repairs.another(offered.offer)
    await offered
    assert offered.offer.solution.patch.changes[0].after == "fixed and more"


@pytest.mark.parametrize("text", ["a\n", "fixed by hand"])
async def test_it_is_withdrawn_when_its_error_has_gone(offered, text):
    offer = offered.offer
    await offered.type(A, text)
    assert (offered.offer, offer.state) == (None, "closed")
    assert not await offered.accept(offer)


async def test_it_is_withdrawn_when_its_test_passes(user):
    user.table.disk[A] = "bug"
    await user.open()
    await user.click()
    await user.type(A, "bug typo")
    assert user.offer.state == "stale", "the fast check cannot tell"
    await user.type(A, "good").save(A, "good")
    assert user.offer is None


async def test_it_is_withdrawn_when_a_new_jar_ends_the_error(offered):
    offered.table.jar.write_text("typo")
    assert not await offered.accept()
    await offered
    assert (offered.offer, offered.applied) == (None, [])


@pytest.mark.parametrize("path", [B, TEST, "README.md"])
async def test_any_other_edit_has_it_verified_again_once(offered, path):
    offer = offered.offer
    for number in range(20):
        offered.type(path, f"edit {number}")
    assert not await offered.accept()
    await offered
    assert (offered.offer, offered.offers, offer.notes) == (offer, [VERIFYING, VERIFIED], [])
    assert offered.builds.count("fixed") == 1
    assert len(list(stored_runs(offered.root))) == 1
    assert await offered.accept()


async def test_a_file_that_changed_unnoticed_stops_the_edit(offered):
    offered.table.disk["README.md"] = "bug"
    assert not await offered.accept()
    await offered
    assert (offered.offer.state, offered.offer.verdict) != VERIFIED
    await offered.save("README.md", "read\n")
    assert await offered.accept()


async def test_no_build_starts_in_the_middle_of_an_edit_elsewhere(offered):
    await offered.type(B, "(((")
    await offered.type(B, "((( more")
    assert (offered.offer.state, offered.builds) == ("stale", [])
    assert "new compile errors" in offered.offer.notes[0]
    await offered.type(B, "done")
    assert (offered.offers[-2:], offered.builds) == ([VERIFYING, VERIFIED], ["fixed"])


async def test_slow_tests_are_not_run_again_unasked(offered):
    offered.table.tests_are_slow = True
    await offered.type(B, "edited")
    assert (offered.offer.state, offered.builds) == ("stale", [])
    offered.live.repairs.another(offered.offer)
    await offered
    assert (offered.offers[-1], offered.builds) == (VERIFIED, ["fixed"])


async def test_a_cancelled_verification_leaves_it_stale(offered):
    await offered.type(B, "edited").during_a_build()
    assert offered.live.repairs.cancel()
    await offered
    assert (offered.offer.state, offered.builds) == ("stale", ["fixed", "cancelled"])


async def test_edits_elsewhere_during_a_repair_are_verified_too(user):
    await user.open()
    await user.type(A, "typo")
    await user.click().during_a_build()
    await user.type(TEST, "one more test")
    assert user.offers.count(VERIFIED) == 1
    assert user.offer.repair.report.snapshot.text(TEST) == "one more test"


async def test_the_first_offer_comes_back_when_there_is_no_other(offered):
    first = offered.offer
    offered.live.repairs.another(first)
    await offered
    assert (offered.offer, first.state) == (first, "ready")
    assert offered.messages[0].startswith("No other repair was found")


async def test_another_during_verification_lets_no_other_build_in(user):
    user.table.fixes = ["first", "second"]
    await user.open()
    await user.type(A, "typo")
    await user.click().during_a_build()
    user.save(B, "b\n").live.repairs.another(user.offer)
    await user
    assert user.builds == ["a", "first", "cancelled", "second", "typo"]
    assert (user.offer.solution.title, user.offer.verdict) == ("Write second", "verified")


@pytest.mark.parametrize("how", ["cancel", "reject"])
async def test_a_repair_that_is_stopped_leaves_a_record_and_no_offer(user, how):
    await user.open()
    await user.type(A, "typo")
    await user.click().during_a_build()
    assert not await user.accept()
    user.click()
    assert user.messages[-1].startswith("A repair is running already")
    user.live.repairs.cancel() if how == "cancel" else user.live.repairs.reject(user.offer)
    await user
    assert (user.offer, [run.status for run in stored_runs(user.root)]) == (None, ["CANCELLED"])


async def test_a_click_repairs_one_problem_and_repair_all_the_whole_build(user):
    user.table.disk |= {A: "typo", B: "typo"}
    await user.open()
    await user.click()
    partial = user.offer
    assert (partial.verdict, partial.solution.patch.paths, partial.remaining) == (
        "partial",
        (A,),
        [f"{B}:1: typo"],
    )
    user.live.repairs.start(RepairRequest())
    await user
    assert (user.offer.verdict, user.offer.solution.patch.paths) == ("verified", (A, B))
    assert not await user.accept(partial)


async def test_tests_are_edited_only_when_the_request_says_so(user):
    user.table.disk[TEST] = "typo"
    await user.open()
    user.live.repairs.start(RepairRequest())
    await user
    assert (user.offer, user.live.repairs.needs_test_changes) == (None, True)
    user.live.repairs.start(RepairRequest(allow_test_changes=True))
    await user
    assert user.offer.solution.patch.paths == (TEST,)


async def test_a_click_on_a_compile_error_in_a_test_needs_no_second_one(user):
    user.table.disk[TEST] = "typo"
    await user.open()
    await user.click()
    assert (user.offer.solution.patch.paths, user.messages) == ((TEST,), [])


async def test_it_is_withdrawn_when_another_unknown_name_takes_the_place_of_its_own(offered, monkeypatch):
    def errors(snapshot, layout):
        found = re.finditer("typo|slip", snapshot.text(A))
        return tuple(Problem(Category.COMPILE, m[0], A, Span(*m.span()), code="unknown") for m in found)

    monkeypatch.setattr(offered.table, "_errors", errors)
    await offered.save(A, "a typo").type(A, "a typo")
    await offered.click()
    await offered.type(A, "a slip").save(A, "a slip")
    assert (offered.offer, offered.problems) == (None, [(A, "slip")])


async def test_it_stays_when_its_error_is_only_worded_otherwise(offered, monkeypatch):
    def errors(snapshot, layout):
        text = snapshot.text(A)
        return (Problem(Category.COMPILE, text, A, Span(0, 4), code="unknown"),) * text.startswith("typo")

    monkeypatch.setattr(offered.table, "_errors", errors)
    await offered.save(A, "typo 1").type(A, "typo 1")
    await offered.click()
    await offered.type(A, "typo 2")
    assert offered.offer.state == "stale"


async def test_a_stale_offer_does_not_claim_to_know_the_problems(offered):
    assert offered.offer.problems == [f"{A}:1: typo"]
    await offered.type(A, "typo and more")
    assert (offered.offer.state, offered.offer.problems) == ("stale", [])


async def test_showing_the_guess_does_not_bring_back_a_declined_repair(user, monkeypatch):
    async def propose(task):
        yield Candidate(Patch.from_texts(task.snapshot, {A: "sure"}), "Sure")
        yield Candidate(Patch.from_texts(task.snapshot, {A: "maybe"}), "Maybe", confidence=doubted("luck"))

    monkeypatch.setattr(user.table, "propose", propose)
    user.table.disk[A] = "typo"
    await user.open()
    await user.click()
    user.live.repairs.another(user.offer)
    await user
    await user.click(guess=True)
    assert (user.offer.solution.title, user.offer.verdict) == ("Maybe", "guess")
    assert "verified" not in review_text(user.offer).lower()
    await user.click()
    assert user.offer.solution.title == "Sure", "a new repair starts afresh"


async def test_an_editor_that_fails_half_way_is_not_said_to_have_changed_nothing(offered):
    async def apply(offer):
        offered.type(A, "fixed")
        raise PatchError("The editor refused.")

    assert not await offered.live.repairs.accept(offered.offer, apply)
    assert offered.messages == [f"The editor refused. But these files have changed: {A}."]


async def test_the_set_up_is_not_ready_while_the_build_stops_before_the_code(user, monkeypatch):
    async def check(snapshot, tests, progress):
        is_broken = snapshot.text("README.md") == "broken"
        return report_of(snapshot, problems=[Problem(Category.BUILD, "no such plugin")] * is_broken)

    monkeypatch.setattr(user.table, "check", check)
    await user.open()
    assert (await examine_build(user.live)).ok
    user.table.disk["README.md"] = "broken"
    found = await examine_build(user.live)
    assert (found.ok, found.required, "no such plugin" in found.detail) == (False, True, True)

"""A checked offer can be accepted at once, and the one build behind it has the last word."""

from dataclasses import replace

import pytest

from compileloop_lsp import Candidate, Patch
from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.layout import TestSetup
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Runaway, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.engine import project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.scheduler import BUILD
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.loop import checking
from compileloop_lsp.lsp.status import status_of
from compileloop_lsp.runs.store import stored_runs
from compileloop_lsp.verdict.regression import changes_logic
from tests.support.reports import LAYOUT, results
from tests.support.table import TEST, A, B
from tests.support.worker import BUG, CODE, TESTS, worker_for

TYPO = CODE.replace("return 1", "return typo")
FIXED = CODE.replace("return 1", "return fixed")
CHECKED, ACCEPTED = ("checked", "checked"), ("accepted", "checked")


@pytest.fixture
def worker(user):
    return worker_for(user.table)


@pytest.fixture
async def opened(user, worker):
    await user.open()
    user.table.log.clear()
    worker.ran.clear()
    return user


async def click_until_checked(user):
    """Its build then waits until the user is awaited."""
    user.table.gate.clear()
    await user.click().until(lambda: user.offer and user.offer.check and "build" in user.table.log)
    return user.offer


@pytest.fixture
async def checked(opened):
    await opened.type(A, TYPO)
    await click_until_checked(opened)
    return opened


def fail_only_in_the_build(worker, word):
    """`halves` fails on this word, as a test does that only the build runs in earnest."""
    build = worker.table.check

    async def check(snapshot, tests, progress):
        if word not in snapshot.text(A):
            return await build(snapshot, tests, progress)
        broken = snapshot.with_texts({TEST: TESTS.replace("halve();", "bug;")})
        report = await build(broken, tests, progress)
        return replace(report, snapshot=snapshot)

    worker.table.check = check


async def undo(user, offer):
    async def apply(back):
        for change in back.solution.patch.changes:
            user.type(change.path, change.after)
        return True

    return await user.live.repairs.undo(offer, apply)


async def test_it_says_what_has_not_run_and_turns_verified(checked):
    offer = checked.offer
    assert (
        offer.summary
        == "Checked repair: Write fixed. It compiles; 2 tests passed. Not run yet: the real build."
    )
    assert offer.can_accept
    await checked
    assert checked.offers == [CHECKED, ("ready", "verified")]
    assert await checked.accept(offer), "a question that was put while it was checked still counts"


async def test_accept_and_save_cost_no_second_build(checked):
    assert await checked.accept()
    await checked.save(A, FIXED)
    assert checked.offers == [CHECKED, ACCEPTED, ("closed", "verified")]
    assert (checked.builds, checked.live.built.snapshot.text(A)) == (["build"], FIXED)
    assert checked.messages == ["Verified repair: Write fixed. Maven passed: 2 tests, none regressed."]
    assert [run.status for run in stored_runs(checked.root)] == ["VERIFIED_CANDIDATE"]


async def test_several_steps_cost_one_build(opened):
    await opened.type(A, TYPO).type(B, "typo")
    opened.live.repairs.start(RepairRequest())
    await opened
    assert (opened.builds, len(opened.offer.solution.steps)) == (["build"], 2)
    assert opened.offers == [CHECKED, ("ready", "verified")]


async def test_the_verdict_is_of_the_text_that_was_accepted(checked):
    await checked.accept()
    await checked.type(B, "typed on")
    assert checked.messages[0].endswith("That is as you accepted it: B.java changed since.")


async def test_an_edit_of_the_build_file_does_not_wait_for_the_build_of_an_accepted_repair(checked):
    await checked.accept()
    checked.save(A, FIXED).save("pom.xml", "<broken")
    await checked.until(lambda: not checked.offer)
    assert checked.messages == ["The repair stays in your files. It was checked, and is not verified."]
    await checked
    assert checked.live.built.snapshot.text("pom.xml") == "<broken"


@pytest.mark.parametrize("typed", ["", "// more\n"])
async def test_a_failure_after_accept_offers_undo_and_tries_nothing_else(opened, worker, typed):
    opened.table.fixes = ["wrong", "fixed"]
    fail_only_in_the_build(worker, "wrong")
    await opened.type(A, TYPO)
    offer = await click_until_checked(opened)
    await opened.accept()
    await opened.type(A, opened.live.current.text(A) + typed)
    assert (opened.offer, offer.state, offer.verdict) == (offer, "failed", "failed")
    assert "T.halves fails now" in offer.headline
    assert await undo(opened, offer)
    assert (opened.live.current.text(A), opened.offer) == (TYPO + typed, None)


async def test_undo_never_touches_a_line_that_was_edited_since(checked):
    offer = checked.offer
    await checked.accept()
    checked.type(A, FIXED.replace("fixed", "fixed + 1"))
    assert not await undo(checked, offer)
    assert checked.messages == ["Nothing was changed. What the repair wrote in A.java has been edited since."]


async def test_before_accept_the_repair_goes_on_to_the_next_candidate(opened, worker):
    opened.table.fixes = ["wrong", "fixed"]
    fail_only_in_the_build(worker, "wrong")
    await opened.type(A, TYPO)
    await opened.click()
    assert opened.offers == [CHECKED, ("closed", "checked"), CHECKED, ("ready", "verified")]
    assert opened.messages[0].startswith("Withdrawn: Write wrong. With it, T.halves fails now")


async def test_a_patch_under_which_a_quick_test_fails_is_never_checked(opened):
    opened.table.fixes = ["bug"]
    await opened.type(A, TYPO)
    await opened.click()
    assert (opened.offers, opened.offer) == ([("verifying", "unverified"), ("closed", "unverified")], None)


async def test_accept_can_be_made_to_wait_for_the_build(opened):
    opened.configure(accept="verified")
    await opened.type(A, TYPO)
    await click_until_checked(opened)
    assert not await opened.accept()
    await opened
    assert await opened.accept()


async def test_without_confinement_a_click_is_checked_but_what_is_typed_then_never_runs(user, worker):
    user.table.machine.confined_by = Protection.UNAVAILABLE
    user.table.disk[A] = TYPO
    await user.open()
    user.table.log.clear()
    offer = await click_until_checked(user)
    assert offer.can_accept
    worker.ran.clear()
    await user.type(B, "half written")
    assert (offer.state, worker.ran, user.builds) == ("stale", [], ["build"])


@pytest.mark.parametrize("how", ["cancel", "take back"])
async def test_its_build_ends_when_nobody_wants_it(checked, how):
    await checked.accept()
    checked.live.repairs.cancel() if how == "cancel" else checked.type(A, TYPO)
    await checked
    assert checked.offers[-1] == ("closed", "checked")
    assert [run.status for run in stored_runs(checked.root)] == ["CANCELLED"]
    assert any("is not verified" in text for text in checked.messages) == (how == "cancel")


async def test_the_next_repair_need_not_wait_for_the_build(checked):
    await checked.accept()
    await checked.type(B, "typo").until(lambda: checked.problems == [(B, "typo")])
    await checked.click()
    assert (checked.offer.verdict, checked.offer.solution.base.text(A)) == ("verified", FIXED)


async def test_an_edit_elsewhere_has_it_checked_again_before_the_build(checked):
    offer = checked.offer
    checked.type(B, "edited")
    assert not offer.can_accept
    await checked.until(lambda: offer.can_accept)
    assert (offer.state, offer.solution.base.text(B)) == ("checked", "edited")
    await checked.accept()
    await checked
    assert checked.offers[-1] == ("closed", "verified")


async def test_an_offer_is_prepared_however_slow_the_suite_is(user, worker):
    user.table.tests_are_slow = True
    await user.open(prepare_repairs=True)
    user.table.log.clear()
    await user.type(A, TYPO)
    assert (user.builds, user.offer) == ([], None)
    user.table.fixes = []
    worker.ran.clear()
    await user.click()
    assert (user.offers[0], user.offer.verdict, user.builds) == (CHECKED, "verified", ["build"])


@pytest.fixture
async def slipped(opened):
    """Red in the worker, and in no build."""
    opened.table.tests_are_slow, opened.table.fixes = True, []
    await opened.save(A, BUG + "// meant\n")
    opened.table.log.clear()
    return opened


async def test_a_slip_is_taken_back_with_no_build_before_the_offer_and_one_behind_it(slipped):
    offer = await click_until_checked(slipped)
    assert offer.solution.patch.changes[0].after == CODE + "// meant\n"
    await slipped
    assert (slipped.offer.verdict, slipped.builds) == ("verified", ["build"])
    assert slipped.offer.evidence == "Maven passed: 2 tests, 1 fixed, none regressed"


async def test_a_wrong_patch_for_a_test_costs_no_build(slipped):
    slipped.table.fixes = ["bug too"]
    offer = await click_until_checked(slipped)
    slipped.live.repairs.another(offer)
    slipped.table.log.clear()
    await slipped
    assert (slipped.offer, "build" in slipped.builds) == (None, False)


async def test_a_test_that_the_build_loses_is_judged_against_a_real_baseline(slipped, worker):
    build = worker.table.check

    async def check(snapshot, tests, progress):
        report = await build(snapshot, tests, progress)
        if snapshot.altered:
            report = replace(report, tests={t: s for t, s in report.tests.items() if t.name == "adds"})
        return report

    worker.table.check = check
    slipped.live.project.builds.forget()
    await slipped.click()
    assert (slipped.offer, slipped.builds) == (None, ["build", "build"])


async def test_a_failure_that_only_the_worker_had_gets_no_repair(opened, worker):
    opened.table.tests_are_slow, worker.wrong = True, {"adds"}
    await opened.save(A, CODE.replace("return 1", "return 3"))
    worker.wrong, opened.table.fixes = set(), []

    async def propose(task):
        yield Candidate(Patch.from_texts(task.snapshot, {A: FIXED}), "Luck")

    opened.table.propose = propose
    await opened.click()
    assert (opened.offers, opened.messages[-1].startswith("Nothing to repair")) == ([], True)


@pytest.mark.parametrize(("rival", "verdict", "builds"), [("bug", "verified", 1), ("other", None, 2)])
async def test_a_rival_that_a_quick_test_rules_out_costs_no_build(opened, rival, verdict, builds):
    async def propose(task):
        def choice(word):
            return Candidate(Patch.from_texts(task.snapshot, {A: TYPO.replace("typo", word)}), word)

        yield replace(choice("fixed"), rivals=(choice(rival),))

    opened.table.propose = propose
    await opened.type(A, TYPO)
    await opened.click()
    assert (opened.offer and opened.offer.verdict, len(opened.builds)) == (verdict, builds)


async def test_a_test_that_passes_by_luck_gets_no_repair(user, worker):
    user.table.disk[A], worker.wrong = BUG, {"adds"}
    await user.open(tests_on_save="off")
    worker.result = lambda snapshot, test: (False, {})
    worker.wrong = set()
    await user.click()
    assert (user.offers, "T.adds is flaky" in user.messages[-1]) == ([], True)


async def test_taking_back_is_left_to_the_search_while_a_test_of_the_same_code_still_fails(user, worker):
    user.table.disk[TEST] = TESTS.replace("halve();", "add(); halve();")
    user.table.tests_are_slow, user.table.fixes = True, []
    await user.open()
    await user.save(
        A, BUG.replace("return 2", "return bug").replace("    int halve", "    int f;\n    int halve")
    )
    focus = next(problem for problem in user.live.problems.values() if problem.test.name == "adds")
    user.live.repairs.start(RepairRequest(user.live.current, focus))
    await user
    assert (user.offers, user.messages[-1].startswith("No repair was found")) == ([], True)


async def test_taking_back_is_prepared(user, worker):
    user.table.tests_are_slow, user.table.fixes = True, []
    await user.open(prepare_repairs=True)
    await user.save(A, BUG + "// meant\n")
    worker.sleeping = {"adds"}
    await user.click().until(lambda: user.offers)
    assert user.offer.can_accept
    assert await user.accept()
    worker.gate.set()
    await user
    assert user.offers[-1] == ("closed", "verified")


@pytest.mark.parametrize(
    ("name", "status", "builds"),
    [("halves", "passed", 1), ("halves[1]", "passed", 2), ("halves", "skipped", 2), ("other", "passed", 2)],
)
async def test_a_baseline_is_built_only_if_a_test_that_no_build_ran_may_have_been_lost(
    user, worker, name, status, builds
):
    async def check(snapshot, tests, progress):
        report = await worker.check(snapshot, tests, progress)
        is_patched = snapshot.altered and tests is Tests.ALL
        return replace(report, tests=results(**{"adds": "passed", name: status})) if is_patched else report

    def result(snapshot, test, usual=worker.result):
        return test.name == "adds" and "FEE = 2" in snapshot.text(A), usual(snapshot, test)[1]

    user.table.tests_are_slow, user.table.fixes = True, []
    user.table.check, worker.result = check, result
    await user.open()
    await user.save(A, CODE.replace("FEE = 1", "FEE = 2") + "// meant\n")
    user.table.log.clear()
    await user.click()
    assert len(user.builds) == builds


async def test_a_test_that_the_users_edit_has_enabled_must_not_be_skipped_again(user, worker):
    def is_off(snapshot):
        return "bug" not in snapshot.text(A)

    async def run(snapshot, layout, tests, usual=worker.run):
        async for event in usual(snapshot, layout, tests):
            is_skipped = isinstance(event, Ran) and event.test.name == "halves" and is_off(snapshot)
            yield replace(event, status=TestStatus.SKIPPED) if is_skipped else event

    async def check(snapshot, tests, progress):
        report = await worker.check(snapshot, tests, progress)
        is_skipped = report.ran_tests and is_off(snapshot)
        return replace(report, tests=results(adds="passed", halves="skipped")) if is_skipped else report

    user.table.check, user.table.fixes, worker.run = check, [], run
    await user.open()
    user.table.tests_are_slow = True
    await user.save(A, BUG.replace("return 2", "return 3"))
    await user.click()
    assert user.offers and not user.offer


async def test_a_failure_is_told_before_the_baseline_that_it_is_compared_with(slipped, worker):
    fail_only_in_the_build(worker, "return 1")
    offer = await click_until_checked(slipped)
    await slipped.accept()
    await slipped
    assert slipped.messages[0].startswith("The real build fails: src/test/java/T.java: T.halves")
    assert (offer.state, offer.failures) == ("failed", ["With it, T.halves fails now: wrong."])


async def test_an_offer_that_is_built_again_is_not_called_checked_once_that_build_has_failed(slipped, worker):
    offer = await click_until_checked(slipped)
    fail_only_in_the_build(worker, "return 1")
    build, states = worker.table.check, []

    async def check(snapshot, tests, progress):
        if "bug" in snapshot.text(A) and snapshot.text(B) == "edited" and tests is Tests.ALL:
            states.append(offer.state)
        return await build(snapshot, tests, progress)

    worker.table.check = check
    await slipped.save(B, "edited")
    assert states == ["verifying"]


async def test_a_patch_that_has_a_passing_test_skipped_is_not_checked(opened, worker):
    run = worker.run

    async def skipping(snapshot, layout, tests):
        async for event in run(snapshot, layout, tests):
            is_skipped = "fixed" in snapshot.text(A) and getattr(event, "status", None)
            yield replace(event, status=TestStatus.SKIPPED) if is_skipped else event

    worker.run = skipping
    await opened.type(A, TYPO)
    await opened.click()
    assert CHECKED not in opened.offers


async def test_rejecting_an_offer_lets_earlier_tests_clean_up(opened, worker):
    opened.live.project.builds.is_agreed = lambda: True
    opened.table.gate.clear()
    await opened.save(B, "saved").until(lambda: "build" in opened.table.log)
    await opened.type(A, TYPO).until(lambda: opened.problems)
    await opened.click().until(lambda: opened.offer)
    builds, saved = opened.live.project.builds, opened.live.disk
    opened.live.repairs.reject(opened.offer)
    opened.live.scheduler.cancel(BUILD)
    await opened
    await opened.until(lambda: not builds.is_building)
    assert builds.known(saved, Tests.ALL)


def test_a_patch_of_a_resource_may_be_to_blame_for_a_new_failure():
    roots, path = ("src/main/resources",), "src/main/resources/rates.properties"
    setup = TestSetup(resource_roots=roots, main_resource_roots=roots)
    layout = replace(LAYOUT, modules=(replace(LAYOUT.modules[0], test_setup=setup),))
    base = Snapshot.of({path: "vat=19\n"})
    assert changes_logic(Patch.from_texts(base, {path: "vat=7\n"}), base, layout)


class Writer:
    name = "writer"

    def __init__(self, *words):
        self.words = words

    async def propose(self, task):
        for word in self.words:
            yield Candidate(Patch.from_texts(task.snapshot, {A: BUG.replace("bug", word)}), word)


@pytest.fixture
def repair_without_an_editor(user, monkeypatch):
    async def repair(writer):
        monkeypatch.setattr(project, "agent_proposer", lambda project, name: writer)
        user.table.disk[A] = BUG
        user.live = project.Project(user.root, Settings(test_gaps=False))
        found, _ = await user.live.repair(RepairRequest(agent="writer"), lambda event: None)
        return found

    return repair


async def test_without_an_editor_a_wrong_patch_costs_no_build_either(user, worker, repair_without_an_editor):
    repair = await repair_without_an_editor(Writer("bug too", "fixed"))
    assert [attempt.status for attempt in repair.attempts] == ["BUILD_FAILED", "VERIFIED"]
    assert user.builds == ["build", "build"]


async def test_without_an_editor_a_flaky_test_gets_no_repair_either(worker, repair_without_an_editor):
    usual = worker.result
    worker.result = lambda snapshot, test: (usual(snapshot, test)[0] and not worker.ran, {})
    repair = await repair_without_an_editor(Writer("luck"))
    assert (repair.solution, "T.adds is flaky" in repair.message) == (None, True)


async def test_a_test_that_fails_only_in_the_worker_is_not_blamed_on_the_patch(user, worker):
    """No worker has run it yet, as in the first minute of a session."""
    worker.wrong = {"halves"}
    await user.open(tests_on_save="off")
    await user.type(A, TYPO)
    offer = await click_until_checked(user)
    assert offer.summary.endswith("It compiles; 1 test passed. Not run yet: 1 other test and the real build.")


async def test_a_failure_is_confirmed_on_the_text_that_the_build_passed(user, worker):
    user.table.fixes = ["bug"]
    await user.open(tests_on_save="off")
    await user.type(A, TYPO)
    await user.click()
    assert (CHECKED in user.offers, worker.ran) == (False, ["adds", "halves", "adds"])


async def test_a_failure_that_nothing_can_confirm_is_called_unconfirmed(user, worker):
    async def propose(task):
        yield Candidate(Patch.from_texts(task.snapshot, {A: CODE}), "Balance the brackets")

    user.table.disk[A], user.table.propose = CODE.replace("return 1", "return (((1"), propose
    worker.wrong = {"halves"}
    await user.open()
    offer = await click_until_checked(user)
    assert "It compiles; 1 test passed, 1 unconfirmed failure." in offer.summary
    assert offer.remaining[0].startswith("Unconfirmed: ")


async def test_a_build_that_stops_at_a_typo_takes_nothing_from_the_worker(user, worker):
    setup = TestSetup(built_resources={"target/test-classes/build.properties": "version=1"})
    whole = replace(LAYOUT, modules=(replace(LAYOUT.modules[0], test_setup=setup),))

    async def check(snapshot, tests, progress):
        report = await worker.check(snapshot, tests, progress)
        return report if "typo" in snapshot.text(A) else replace(report, layout=whole)

    user.table.check, worker.wrong = check, {"halves"}
    await user.open()
    await user.save(A, TYPO)
    board = user.live.project.tests.board
    assert (board.layout, [test.name for test in board.for_the_tool]) == (whole, ["halves"])
    await user.save("pom.xml", "another plugin")
    assert board.layout == LAYOUT


@pytest.fixture
def hanging(user, worker, monkeypatch):
    """`adds` hangs on `bug`, in the build and in the worker."""
    monkeypatch.setattr(checking, "_HANGING_SECONDS", 0.01)

    async def check(snapshot, tests, progress):
        report = await worker.check(snapshot, tests, progress)
        return replace(report, problems=tuple(replace(each, kind=Runaway.HANG) for each in report.problems))

    async def run(snapshot, layout, tests, usual=worker.run):
        worker.sleeping = {"adds"} if "bug" in snapshot.text(A) else set()
        async for event in usual(snapshot, layout, tests):
            yield event

    user.table.disk[A], user.table.check, worker.run = BUG, check, run
    return user


async def test_a_test_that_is_known_to_hang_is_not_waited_for(hanging):
    await hanging.open(tests_on_save="off")
    await hanging.click()
    assert hanging.offers == [CHECKED, ("ready", "verified")]


async def test_a_hanging_test_that_nothing_confines_is_left_to_the_build(hanging, worker):
    hanging.table.machine.confined_by = Protection.UNAVAILABLE
    await hanging.open(tests_on_save="off")
    hanging.live.check_now()
    await hanging
    await hanging.click()
    assert (worker.ran, hanging.offer.verdict) == ([], "verified")


async def test_the_status_is_never_idle_while_one_repair_replaces_another(checked):
    await checked.accept()
    await checked.type(B, "typo").until(lambda: checked.problems == [(B, "typo")])
    states, scheduler = [], checked.live.scheduler
    scheduler._step_changed = lambda job, step: states.append(
        status_of([checked.live], None, untrusted=False)
    )
    await click_until_checked(checked)
    assert {status["state"] for status in states} == {"repairing"}

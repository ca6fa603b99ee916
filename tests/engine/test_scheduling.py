"""What runs when, and which problems are shown."""

import asyncio

import pytest

from compileloop_lsp.engine.scheduler import BUILD, READ, REPAIR, Scheduler
from tests.support.reports import LAYOUT
from tests.support.table import TEST, A, B, User


async def test_a_project_never_opened_shows_syntax_errors_then_is_described_then_built(user):
    user.table.disk |= {A: "(((", B: "typo"}
    user.table.gate.clear()
    await user.open().until(lambda: user.table.log)
    assert (user.problems, user.table.log) == ([(A, "(((")], ["describe"])
    assert user.live.build_step == "reading the project"
    await user
    assert (user.problems, user.builds) == ([(A, "((("), (B, "typo")], ["((("])


async def test_a_project_opened_before_shows_its_errors_before_the_build_starts(user):
    user.table.disk[A], user.table.stored = "typo", LAYOUT
    await user.open().during_a_build()
    assert (user.problems, user.table.log) == ([(A, "typo")], ["build typo"])
    assert user.live.summary == "1 error; not built yet"


async def test_the_errors_of_an_open_file_do_not_wait_for_the_other_files(user):
    user.table.disk |= {A: "typo", B: "typo"}
    user.table.stored, whole, may_end = LAYOUT, user.table.compile, asyncio.Event()

    async def slowly(*arguments):
        await may_end.wait()
        return await whole(*arguments)

    user.table.compile = slowly
    user.buffers.put(user.root / B, "typo")
    await user.open().until(lambda: user.problems)
    assert (user.problems, user.live.findings) == ([(B, "typo")], None)
    may_end.set()
    await user.during_a_build()
    assert user.problems == [(A, "typo"), (B, "typo")]


async def test_a_click_before_the_first_build_is_judged_against_that_build(user):
    user.table.disk[A], user.table.stored = "typo", LAYOUT
    await user.open().during_a_build()
    await user.click().until(lambda: user.offer)
    await user
    assert (user.builds, user.offer.verdict) == (["typo", "fixed"], "verified")


async def test_with_builds_off_nothing_runs_until_asked(user):
    await user.open(build_mode="off")
    await user.type(A, "typo").save(B, "(((")
    assert (user.table.log, user.problems, user.live.build_step) == ([], [], None)
    user.live.check_now()
    await user
    assert (user.builds, user.messages) == (["typo"], ["Maven failed: 2 errors."])


async def test_typing_needs_no_build_and_keeps_the_failing_tests(user):
    user.table.disk[A] = "bug"
    await user.open()
    assert (user.problems, user.builds) == ([(TEST, "wrong")], ["bug"])
    await user.type(A, "bug typo")
    assert user.problems == [(A, "typo"), (TEST, "wrong (outdated: not run since your last edit)")]
    await user.type(A, "bug")
    assert (user.problems, user.builds) == ([(TEST, "wrong")], [])
    await user.save(A, "checked out")  # the buffer has no edits, so the newer file counts
    assert (user.problems, user.builds) == ([], ["checked out"])


async def test_a_problem_keeps_its_id_and_its_place(user):
    user.table.disk[A] = "one typo\ntwo typo\n"
    await user.open(check_while_typing=False)
    ids = list(user.live.problems)
    for text in ("\none typo\ntwo typo\n", "\none typo\ntwo typo\nend", "", "one typo\ntwo typo\n"):
        await user.type(A, text)
        assert list(user.live.problems) == ids
        assert (
            not text or [text[p.span.start : p.span.end] for p in user.live.problems.values()] == ["typo"] * 2
        )
    await user.save(A, "\n\none fixed\ntwo typo\n")
    assert list(user.live.problems) == ids[1:]


async def test_a_save_cancels_the_build_of_older_text_but_not_of_the_same(user):
    await user.open()
    await user.save(A, "one").during_a_build()
    await user.save(A, "one").live.scheduler.wait_for(READ)
    for number in range(200):
        user.save(A, f"burst {number}")
    await user.until(lambda: "build burst 199" in user.table.log)
    await user
    assert user.builds == ["a", "one", "cancelled", "burst 199"]


async def test_a_late_build_does_not_hide_what_was_typed_since(user):
    await user.open()
    await user.save(A, "saved").during_a_build()
    await user.type(A, "saved typo")
    assert user.problems == [(A, "typo")]
    assert user.live.summary == "1 error; edited since the last build"


async def test_check_now_right_after_a_save_is_not_lost(user):
    await user.open()
    user.save(A, "saved").live.check_now()
    await user
    assert ("forget" in user.table.log, user.messages) == (True, ["Maven passed: 1 test."])
    assert user.builds == ["a", "saved"]


async def test_a_build_that_nobody_asked_for_makes_way_for_a_repair_and_comes_back(user):
    await user.open()
    await user.type(A, "typo")
    await user.save(B, "saved").during_a_build()
    await user.click().until(lambda: "build fixed" in user.table.log)
    await user
    assert user.builds == ["a", "typo", "cancelled", "fixed", "typo"]


async def test_a_prepared_repair_costs_the_click_no_build(user):
    await user.open(prepare_repairs=True)
    await user.type(A, "typo")
    assert (user.builds, user.offers) == (["a", "fixed"], [])
    await user.click()
    assert (user.builds, user.offer.verdict) == ([], "verified")


async def test_a_click_joins_the_preparation_and_typing_cancels_it(user):
    await user.open(prepare_repairs=True)
    await user.type(A, "typo 1").during_a_build()
    await user.type(A, "typo 2").until(lambda: "build fixed 2" in user.table.log)
    await user.click().until(lambda: user.offer)
    await user
    assert user.builds == ["a", "fixed 1", "cancelled", "fixed 2"]


async def test_the_library_of_a_missing_class_is_looked_for_before_anyone_asks(user):
    await user.open()
    await user.type(A, "typo")
    assert "find library" not in user.table.log
    await user.type(A, "import typo")
    assert user.table.log.count("find library") == 1


async def test_a_new_jar_makes_a_save_build_again(user):
    user.table.disk[A] = "typo"
    await user.open()
    await user.save(A, "typo")
    assert user.builds == ["typo"]
    user.table.jar.write_text("typo")
    await user.save(A, "typo")
    assert (user.builds, user.problems) == (["typo"], [])


async def test_a_build_that_cannot_start_is_told_once_and_typing_is_still_checked(user):
    await user.open()
    user.table.cannot_build = "Maven was not found."
    await user.save(A, "one")
    await user.save(A, "two")
    await user.type(A, "typo")
    assert (len(user.messages), user.live.failure) == (1, "Maven was not found.")
    assert user.problems == [(A, "typo")]
    user.table.cannot_build = None
    await user.save(B, "three")
    assert user.live.failure is None


async def test_once_the_folder_has_gone_the_error_stays_and_nothing_starts(user):
    await user.open()
    await user.save(A, "bug").during_a_build()
    user.table.disk = None
    user.live.saved()
    await user.until(lambda: user.live.failure)
    await user.type(A, "typo")
    assert (user.live.failure, user.problems) == ("The folder has gone.", [])
    assert user.table.log[-2:] == ["build bug", "cancelled"]


@pytest.mark.parametrize(
    "setting", [{"model": "coder"}, {"allow_test_changes": True}, {"build_mode": "all"}], ids=str
)
async def test_a_repair_goes_on_through_a_change_of_settings(user, setting):
    await user.open()
    await user.type(A, "typo")
    await user.click().during_a_build()
    assert user.configure(**setting)
    await user
    assert (user.offer.verdict, user.messages, user.builds[:2]) == ("verified", [], ["a", "fixed"])


async def test_more_time_for_the_search_restarts_nothing(user):
    await user.open()
    assert user.configure(search_timeout=120)
    await user
    assert (user.table.search_seconds, user.builds) == (120, ["a"])


async def test_a_repair_that_a_build_setting_ends_says_so(user):
    await user.open()
    await user.type(A, "typo")
    await user.click().during_a_build()
    assert not user.configure(goal="verify")
    assert user.messages == ["The repair ended, because a build setting changed."]


async def test_two_editors_take_turns_to_build(user):
    await user.open().until(lambda: user.live.built)
    await user.save(A, "one").during_a_build()
    other = User(user.root, user.table).open(check_while_typing=False)
    await other.until(lambda: "waiting for another" in (other.live.build_step or ""))
    assert user.table.running == 1
    await other
    assert other.live.built
    await other.live.aclose()


async def test_a_job_begins_only_once_all_that_it_replaces_have_cleaned_up():
    scheduler, log = Scheduler(), []

    async def slow_to_end():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.01)
            log.append("cleaned up")

    async def note():
        log.append("begun")

    scheduler.start(REPAIR, slow_to_end)
    for job in (BUILD, REPAIR, REPAIR):
        await asyncio.sleep(0.001)
        scheduler.start(job, note)
    await scheduler.wait_for(REPAIR, BUILD)
    assert log == ["cleaned up", "begun", "begun"]

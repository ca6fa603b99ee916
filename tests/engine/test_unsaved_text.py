"""Unsaved text, and altered code that nobody asked for, runs confined or not at all."""

import pytest

from compileloop_lsp.core.effects import Protection
from tests.support.table import A, B


@pytest.fixture
def unconfined(user):
    """The texts of A that were built without confinement."""
    texts, check = [], user.table.check

    async def watch(snapshot, tests, progress):
        if not snapshot.altered or user.table.machine.confined_by.is_absent:
            texts.append(snapshot.text(A).strip())
        return await check(snapshot, tests, progress)

    user.table.check = watch
    return texts


async def opened(user, protection, **settings):
    user.table.machine.confined_by = protection
    user.open(**settings).live.suite.agreement.answer(agrees=True)
    await user
    return user


@pytest.mark.parametrize("protection", [Protection.SUPERVISED, Protection.UNAVAILABLE])
async def test_saving_one_file_or_checking_now_frees_no_other(user, unconfined, protection):
    await opened(user, protection)
    await user.type(A, "half typed bug").save(B, "saved")
    user.live.check_now()
    await user
    assert set(unconfined) == {"a"}
    assert user.live.built.snapshot.text(B) == "saved"
    await user.save(A, "typed")
    await user.type(A, "typed").save(B, "saved again")
    assert unconfined[-1] == "typed"


async def test_the_baseline_of_a_repair_is_confined_too(user, unconfined):
    user.table.disk[A] = "bug"
    await opened(user, Protection.SUPERVISED)
    await user.type(B, "half typed")
    await user.click()
    assert (user.offer.state, unconfined) == ("ready", ["bug"])


async def test_where_nothing_confines_a_repair_waits_for_the_click(user, unconfined):
    await opened(user, Protection.UNAVAILABLE, prepare_repairs=True)
    await user.save(A, "typo")
    assert unconfined == ["a", "typo"]
    await user.click()
    assert (user.offer.state, unconfined[2:]) == ("ready", ["fixed"])
    await user.type(B, "half typed")
    assert (user.offer.state != "ready", unconfined[3:]) == (True, [])


async def test_where_nothing_confines_no_fault_is_located_before_the_agreement(user):
    user.table.disk[A], user.table.machine.confined_by = "bug", Protection.UNAVAILABLE
    await user.open()
    user.live.check_now()
    await user
    assert user.live.built.errors and "locate" not in user.table.log


@pytest.mark.parametrize(
    ("buffer", "saved", "unsaved"),
    [("a\nb", "a\nb\n", []), ("a\r\nb", "a\r\nb\r\n", []), ("b\n", "b\n\n", [A]), ("b\n", "b", [A])],
)
async def test_a_last_line_ending_that_the_save_added_is_no_unsaved_edit(user, buffer, saved, unsaved):
    await user.open()
    await user.type(A, buffer).save(A, saved)
    assert list(user.live.unsaved) == unsaved

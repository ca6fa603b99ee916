from dataclasses import replace

import pytest

from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.outcome import Solution, Step
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.loop.messages import about_guesses
from tests.support.table import A
from tests.support.worker import BUG, worker_for


@pytest.fixture
def only_guesses(user, monkeypatch):
    propose = user.table.propose

    async def guess(task):
        async for candidate in propose(task):
            yield replace(candidate, confidence=doubted("it is odd"))

    monkeypatch.setattr(user.table, "propose", guess)


async def test_a_guess_is_offered_only_on_request_and_never_as_verified(user, only_guesses):
    user.table.disk[A] = "bug\n"
    await user.open()
    await user.click()
    assert (user.offers, len(user.live.repairs.guesses)) == ([], 1)
    assert "only a guess, because it is odd" in user.messages[-1]

    await user.click(guess=True, again=user.live.repairs.guesses[0])
    assert (user.offer.verdict, user.offer.record.confidence) == ("guess", "low")
    assert user.offer.notes[0] == "This is a guess, because it is odd."

    await user.save("README.md", "more\n")  # it is verified again, and stays a guess
    assert (user.offer.state, user.offer.verdict) == ("ready", "guess")
    assert ("ready", "verified") not in user.offers


async def test_a_guess_is_built_only_when_it_is_asked_for(user, only_guesses):
    worker_for(user.table)
    user.table.disk[A] = BUG
    await user.open()
    user.table.log.clear()
    await user.click()
    assert (user.builds, len(user.live.repairs.guesses)) == ([], 1)
    assert "A patch passes a quick check, and was not built. It is only a guess" in user.messages[-1]

    await user.click(guess=True, again=user.live.repairs.guesses[0])
    assert (user.builds, user.offer.state, user.offer.verdict) == (["build"], "ready", "guess")


def test_a_partial_guess_that_was_not_built_is_not_said_to_fail_a_build():
    steps = (Step("rule", "Edit", confidence=doubted("it is odd")),)
    told = about_guesses([Solution(Snapshot({}), steps=steps, is_partial=True, is_built=False)])
    assert told.startswith(
        "A patch gets past the problem in a quick check, which shows others, and was not built."
    )

"""A choice that only the tests can make is offered only if they make it."""

from dataclasses import replace

import pytest

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.loop.source import ProposerBudget
from tests.loop.test_loop import PATH, Table, report, result_text, run


class Choices:
    name = "rule"

    def __init__(self, *texts):
        self.texts = texts

    async def propose(self, task):
        patches = {text: Patch.from_texts(task.snapshot, {PATH: text}) for text in self.texts}
        for text, patch in patches.items():
            rivals = tuple(Candidate(other, name) for name, other in patches.items() if name != text)
            yield Candidate(patch, text, rivals=rivals)


async def choose(*texts, **goal):
    return await run("broken", ProposerBudget(Choices(*texts)), **goal)


@pytest.mark.parametrize("texts", [("good", "only a"), ("only a", "good"), ("only a", "only b", "good")])
async def test_the_one_choice_that_passes_is_offered(texts):
    repair, built = await choose(*texts)
    assert (repair.status, result_text(repair), repair.solution.confidence.doubt) == (
        "VERIFIED_CANDIDATE",
        "good",
        "",
    )
    assert set(built) == set(texts)


async def test_two_choices_that_pass_are_guesses():
    repair, built = await choose("good", "good too", "only a")
    assert (repair.status, repair.solution) == ("NOT_FIXED", None)
    assert [guess.title for guess in repair.guesses] == ["good", "good too"]
    assert "no test tells it from another choice" in repair.message
    assert "only a" not in built


async def test_a_partial_repair_must_stand_out_too():
    assert (await choose("only a", "only b"))[0].solution is None
    assert result_text((await choose("both", "only b"))[0]) == "only b"


async def test_a_choice_whose_build_shows_nothing_is_not_ruled_out(monkeypatch):
    check = Table.check

    async def cut_short(table, snapshot, *arguments):
        built = await check(table, snapshot, *arguments)
        return replace(built, ran_tests=snapshot.text(PATH) == "good")

    monkeypatch.setattr(Table, "check", cut_short)
    repair, _ = await choose("good", "good too")
    assert repair.solution is None


async def test_to_decline_one_choice_does_not_verify_the_other():
    seen = Patch.from_texts(report("broken").snapshot, {PATH: "good"})
    repair, _ = await choose("good", "good too", declined=frozenset({seen.id}), takes_guesses=True)
    assert result_text(repair) == "good too" and repair.message.startswith("This is a guess")


async def test_too_many_choices_are_not_all_built():
    repair, built = await choose("good", "good too", *(f"choice {number}" for number in range(8)))
    assert (repair.solution, built) == (None, ["good", "good too"])

"""A patch that only passes is kept back, and the cause is explained."""

from dataclasses import replace

import pytest

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.doubts import doubt_about
from compileloop_lsp.core.outcome import Verifying
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Location
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.verdict.policy import Policy
from tests.loop.test_loop import PATH, Table, report, result_text, run, source
from tests.support.reports import JAVA_READER, report_of, results


class Guesses:
    name = "search"

    def __init__(self, *texts):
        self.texts = texts

    async def propose(self, task):
        suspect = Location(
            PATH, Span(0, 4), suspect=True, reason="only failing tests run it", values=("n = 3",)
        )
        task.located(replace(task.target, related=(suspect,)))
        for text in self.texts:
            yield Candidate(
                Patch.from_texts(task.snapshot, {PATH: text}), text, confidence=doubted("it is odd")
            )


async def test_a_guess_is_built_and_listed_but_never_shown_as_an_offer():
    events, sources = [], [ProposerBudget(Guesses("both again", "good"))]
    repair = await Loop(Goal(Policy()), Table(), None, sources, events.append, reader=JAVA_READER).run(
        report("both")
    )
    assert (repair.status, repair.solution) == ("NOT_FIXED", None)
    assert [(guess.title, guess.confidence.doubt) for guess in repair.guesses] == [("good", "it is odd")]
    assert [attempt.status for attempt in repair.attempts] == ["BUILD_FAILED", "GUESS"]
    assert not any(isinstance(event, Verifying) for event in events)
    assert "only a guess, because it is odd. `guess=True` offers it" in repair.message


async def test_without_a_repair_the_likeliest_line_and_its_values_are_given():
    repair, _ = await run("both", ProposerBudget(Guesses()))
    assert (
        repair.explanation
        == "`a` fails: wrong. Look at A.java:1, `both`, where n = 3: only failing tests run it."
    )
    assert repair.message.startswith(f"No repair was found. {repair.explanation}")
    assert [(suspect.path, suspect.line) for suspect in repair.suspects] == [(PATH, 0)]


@pytest.mark.parametrize("takes_guesses", [False, True])
async def test_a_guess_does_not_keep_the_model_from_being_asked(takes_guesses):
    model = source("good too", learns=True)
    repair, built = await run("both", ProposerBudget(Guesses("good")), model, takes_guesses=takes_guesses)
    assert (result_text(repair), repair.solution.confidence.doubt, built) == ("good too", "", ["good too"])


async def test_on_request_a_guess_is_offered_and_not_called_verified():
    repair, _ = await run("both", ProposerBudget(Guesses("good")), takes_guesses=True)
    assert (repair.status, repair.solution.confidence.doubt, repair.guesses) == (
        "VERIFIED_CANDIDATE",
        "it is odd",
        (),
    )
    assert repair.message.startswith("This is a guess, because it is odd. Maven passed")


async def test_a_guess_whose_build_still_fails_is_not_said_to_pass():
    repair, _ = await run("both", ProposerBudget(Guesses("only b")))
    assert "the build still fails. It is a guess, because it is odd" in repair.message


async def test_a_guess_is_no_part_of_a_partial_repair():
    repair, _ = await run("both", source("only b"), ProposerBudget(Guesses("good")))
    assert (repair.status, result_text(repair), repair.solution.confidence.doubt) == ("PARTIAL", "only b", "")
    assert repair.guesses[0].patch.changes[0].after == "good"
    assert repair.explanation.startswith("`b` fails")
    assert repair.differences == ("`a` passes; before: wrong",)


@pytest.mark.parametrize(
    ("before", "after", "doubt"),
    [
        ("return n * 2;", "return n * 3;", ""),
        ("return 0; // TODO", "return 51; // TODO", "not written yet"),
        ("return 0; // TODO", "return n * 3;", ""),
        ("if (n > 9) throw new E();\nreturn n;", "return n;", "only deletes a check"),
        ("n++;\nreturn n;", "return n;", ""),
        ("f(n);", "try {\nf(n);\n} catch (E e) {\n// never mind\n}", "swallows"),
    ],
)
def test_what_the_text_of_a_patch_says_against_it(before, after, doubt):
    snapshot = Snapshot.of({PATH: before + "\n", "src/test/java/T.java": "assertEquals(51, triple(17));"})
    failed = report_of(snapshot, results(a="failed"))
    task = Task(failed, replace(failed.errors[0], expected="51", actual="34"))
    found = doubt_about(Patch.from_texts(snapshot, {PATH: after + "\n"}), task)
    assert doubt in found
    assert bool(found) == bool(doubt)


async def test_long_values_are_quoted_where_they_differ():
    failed = report("only b")
    failure = replace(failed.errors[0], expected="x" * 200 + "right", actual="x" * 200 + "wrong")
    loop = Loop(Goal(Policy()), Table(), None, [], lambda event: None, reader=JAVA_READER)
    repair = await loop.run(replace(failed, problems=(failure,)))
    assert f"gives `…{'x' * 40}wrong`, not `…{'x' * 40}right`" in repair.explanation

"""The loop's decisions. The build here is a table from a file's text to its test results."""

from dataclasses import replace

import pytest

from compileloop_lsp.core.errors import ModelError, PatchError, Unrepairable
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Location, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.verdict.policy import Policy
from tests.support.maven import Proposes
from tests.support.reports import JAVA_READER, report_of, results

PATH = "src/main/java/A.java"
BUILDS = {
    "both": {"a": "failed", "b": "failed"},
    "both again": {"a": "failed", "b": "failed"},
    "both still": {"a": "failed", "b": "failed"},
    "only b": {"a": "passed", "b": "failed"},
    "only a": {"a": "failed", "b": "passed"},
    "good": {"a": "passed", "b": "passed"},
    "good too": {"a": "passed", "b": "passed"},
}


class Table:
    def __init__(self):
        self.built = []

    async def check(self, snapshot, tests, progress):
        self.built.append(snapshot.text(PATH))
        return report(snapshot.text(PATH))


def report(text):
    snapshot = Snapshot.of({PATH: text})
    if text == "broken":
        return report_of(snapshot, problems=[Problem(Category.COMPILE, "no", PATH, Span(0, 6))])
    return report_of(snapshot, results(**BUILDS[text]))


def source(*texts, **options):
    return ProposerBudget(Proposes(*({PATH: text} for text in texts)), **options)


async def run(start, *sources, **goal):
    table = Table()
    repair = await Loop(
        Goal(Policy(), **goal), table, None, sources, lambda event: None, reader=JAVA_READER
    ).run(report(start))
    return repair, table.built


def result_text(repair):
    return repair.solution.patch.changes[0].after


async def test_problems_are_mended_one_after_another_into_one_patch():
    repair, built = await run("both", source("only b", "good"))
    assert (repair.status, built, len(repair.solution.steps)) == ("VERIFIED_CANDIDATE", ["only b", "good"], 2)
    assert repair.solution.patch.changes[0].before == "both"
    assert repair.evidence.summary == "Maven passed: 2 tests, 2 fixed, none regressed"


async def test_a_click_leaves_the_other_problems_alone():
    repair, built = await run("both", source("only b", "good"), focus=report("both").errors[0])
    assert (repair.status, built) == ("PARTIAL", ["only b"])
    assert "Verified" not in repair.message


async def test_a_candidate_under_which_tests_fail_waits_for_the_others():
    repair, built = await run("broken", source("both", "good"))
    assert (result_text(repair), built, len(repair.solution.steps)) == ("good", ["both", "good"], 1)


async def test_else_the_one_with_the_fewest_failures_is_partial():
    repair, _ = await run("broken", source("both", "only b"))
    assert (repair.status, result_text(repair)) == ("PARTIAL", "only b")
    assert repair.evidence.summary == "Maven compiles; 1 test fails, cause unknown"


@pytest.mark.parametrize(
    ("replies", "builds"),
    [(["both again", "both again", "good"], 1), (["both again", "both still", "good"], 2)],
    ids=["a repeated patch", "an unchanged failure"],
)
async def test_a_model_that_gets_nowhere_is_stopped_early(replies, builds):
    repair, built = await run("both", source(*replies, learns=True))
    assert (repair.status, len(built)) == ("NO_PROGRESS", builds)


async def test_a_declined_patch_is_not_built_again():
    seen = Patch.from_texts(report("both").snapshot, {PATH: "good"})
    repair, built = await run("both", source("good", "good too"), declined=frozenset({seen.id}))
    assert (result_text(repair), built) == ("good too", ["good too"])


async def test_a_refused_patch_is_never_built_and_the_flag_is_named():
    repair, built = await run("both", ProposerBudget(Proposes({"src/test/java/T.java": "class T {}"})))
    assert (repair.attempts[0].status, built, repair.needs_test_changes) == ("POLICY_REJECTED", [], True)
    assert "`allow_test_changes=True`" in repair.message


async def test_an_unavailable_model_does_not_cost_the_progress_made():
    class Down:
        name = "model"

        async def propose(self, task):
            raise ModelError("down")
            yield

    assert (await run("both", ProposerBudget(Down(), learns=True)))[0].status == "AI_UNAVAILABLE"
    assert (await run("both", source("only b"), ProposerBudget(Down(), learns=True)))[0].status == "PARTIAL"


class OnlyB:
    """Has nothing for the test `a`, or raises `error` over it."""

    name = "test"

    def __init__(self, error=None):
        self.error, self.asked = error, []

    async def propose(self, task):
        self.asked.append(task.target.test.name)
        if task.target.test.name == "b":
            async for candidate in Proposes({PATH: "only a"}).propose(task):
                yield candidate
        elif self.error:
            raise self.error


@pytest.mark.parametrize(("error", "asked"), [(None, "aba"), (Unrepairable("a is flaky"), "ab")])
async def test_a_test_that_resists_does_not_cost_the_next_its_repair(error, asked):
    proposer = OnlyB(error)
    repair, _ = await run("both", ProposerBudget(proposer))
    assert (repair.status, result_text(repair), "".join(proposer.asked)) == ("PARTIAL", "only a", asked)


async def test_a_model_is_asked_about_few_tests_in_vain_and_the_search_about_the_rest(monkeypatch):
    monkeypatch.setattr("compileloop_lsp.loop.loop._MOST_FAILURES_FOR_A_MODEL", 1)
    await run("both", ProposerBudget(model := OnlyB(), learns=True))
    assert model.asked == ["a"]
    repair, _ = await run("both", ProposerBudget(OnlyB(), learns=True), ProposerBudget(OnlyB()))
    assert result_text(repair) == "only a"


async def test_a_test_with_the_same_suspect_lines_is_not_asked_about():
    failed, proposer = report("both"), OnlyB()
    suspects = (Location(PATH, Span(0, 4), suspect=True),)
    failed = replace(failed, problems=tuple(replace(p, related=suspects) for p in failed.problems))
    await Loop(
        Goal(Policy()), Table(), None, [ProposerBudget(proposer)], lambda event: None, reader=JAVA_READER
    ).run(failed)
    assert proposer.asked == ["a"]


@pytest.mark.parametrize("error", [TypeError("a bug"), PatchError("no such character")])
async def test_a_proposers_crash_keeps_its_stack_and_does_not_end_the_repair(error, caplog):
    repair, _ = await run("both", ProposerBudget(OnlyB(error)), source("good"))
    assert repair.status == "VERIFIED_CANDIDATE"
    assert "raise self.error" in caplog.text
    caplog.clear()  # else it fails this test, as it would any other


async def test_a_crash_in_the_build_is_not_blamed_on_the_proposer():
    with pytest.raises(KeyError, match="not in the table"):
        await run("both", source("not in the table"))


async def test_nothing_is_offered_while_the_clicked_problem_remains():
    repair, _ = await run("broken", source("both"), focus=report("both").errors[0])
    assert (repair.status, repair.solution) == ("NOT_FIXED", None)

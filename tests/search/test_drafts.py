"""A model's drafts in the real warm compiler and runner, and the context that those give it."""

from contextlib import aclosing
from dataclasses import replace

import pytest

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Outcome
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.models import ScriptedProvider
from compileloop_lsp.models.context import gather_typed
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.models.sources import Sources
from compileloop_lsp.verdict.policy import Policy
from tests.support.maven import MAIN
from tests.support.reports import JAVA_READER

pytestmark = pytest.mark.asyncio(loop_scope="session")

RATES = "src/main/java/demo/Rates.java"
CALC = "static int add(int a, int b) {\n    return a - b + Rates.NONE;\n}"
TESTS = """
    @Test void adds() { assertEquals(5, Calc.add(2, 3), "two\\nlines"); }
    @Test void addsNothing() { assertEquals(2, Calc.add(2, 0)); }
"""
FILES = {RATES: "package demo;\n\nclass Rates {\n    static final int NONE = 0;\n}\n"}


class Builds:
    def __init__(self, failed):
        self.failed, self.built = failed, []

    async def check(self, snapshot, tests, progress):
        self.built.append(snapshot.text(MAIN))
        return replace(self.failed, snapshot=snapshot, outcome=Outcome.FAILED)


async def test_only_a_draft_that_passes_in_the_runner_is_built(lab):
    failed = lab.report(CALC, TESTS, ["adds"], files=FILES)
    replies = [CALC.replace("a - b", new) for new in ("a * b", "a + c", "a - b + 6", "a + b")]
    provider, builds = (
        ScriptedProvider([*replies[:3], "static final int NONE = 1;", replies[3]]),
        Builds(failed),
    )
    model = ModelProposer(ModelSettings(attempts=5), provider, Java())
    source = ProposerBudget(model, learns=True, drafts=lab.proposer().drafts)
    loop = Loop(
        Goal(Policy()), builds, lab.runners.compiler, [source], lambda event: None, reader=JAVA_READER
    )
    repair = await loop.run(failed)

    assert len(builds.built) == 1 and "a + b" in builds.built[0]
    assert repair.attempts[2].status == "REGRESSED"
    first, wrong, broken, regressed, constant = provider.requests[-1].turns[::2]
    assert "Hints, which may be wrong:\n- line 7 of Calc.java" in first and "int NONE = 0;" in first
    assert "two\n  lines ==> expected: <5> but was: <6>" in wrong and "cannot find symbol" in broken
    assert "broke a test" in regressed and "addsNothing" in regressed and "but was: <0>" in constant


async def test_the_build_decides_if_the_test_fails_differently_in_the_runner(lab):
    failed = lab.report(CALC, TESTS, ["adds"], files=FILES)
    task = Task(failed, replace(failed.errors[0], code="java.lang.IllegalStateException"))
    wrong = Patch.from_texts(failed.snapshot, {MAIN: failed.snapshot.text(MAIN).replace("a - b", "a * b")})
    async with aclosing(lab.proposer().drafts(task)) as drafts:
        assert (await drafts.prepare()).target.ran
        assert await drafts.failures(wrong.apply(failed.snapshot)) == ()


async def test_calls_are_followed_by_type_through_chains_and_lambdas(lab):
    files = {
        "src/main/java/demo/Tax.java": "package demo; class Tax { int on(int n) { return n; } void on(long n) {} }",
        "src/main/java/demo/Land.java": "package demo; class Land { Tax tax() { return new Tax(); } }",
        "src/main/java/demo/World.java": "package demo; class World { static Land here() { return new Land(); } }",
    }
    main = "static int due() { return List.of(1).stream().mapToInt(n -> World.here().tax().on(n)).sum(); }"
    failed = lab.report(main, "@Test void isDue() { assertEquals(2, Calc.due()); }", ["isDue"], files=files)
    context = await gather_typed(Sources(Task(failed, failed.errors[0]), Java()), lab.runners.compiler.uses)
    reached = {(region.name, *region.member.parameters) for region in context.suspects}
    assert reached == {("due",), ("here",), ("tax",), ("on", "int")}

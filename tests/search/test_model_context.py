"""The context that the real warm compiler gives a model."""

import pytest

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.models.context import gather_typed
from compileloop_lsp.models.sources import Sources

pytestmark = pytest.mark.asyncio(loop_scope="session")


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

"""Sources that were generated from one grammar say nothing of a text with another."""

from contextlib import aclosing

import pytest

from compileloop_lsp.builds.maven.tool import Maven
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected.ground import Ground
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.languages.jvm.compiler import Compiler
from tests.support.reports import report_of

SOURCE, GRAMMAR = "src/main/java/A.java", "src/main/antlr4/Cart.g4"
BUILT = {SOURCE: "class A {}", GRAMMAR: "cart: item;"}


@pytest.mark.parametrize(
    ("files", "can_tell"),
    [
        (BUILT | {SOURCE: "class A { int n; }"}, True),
        (BUILT | {GRAMMAR: "cart: item+;"}, False),
        (BUILT | {"src/main/proto/cart.proto": ""}, False),
        ({SOURCE: BUILT[SOURCE]}, False),
    ],
    ids=["a source", "edited", "added", "deleted"],
)
async def test_only_a_build_can_tell_once_a_grammar_differs(files, can_tell, tmp_path, monkeypatch):
    async def build(self, snapshot, tests, progress):
        return report_of(snapshot)

    async def find_no_error(self, snapshot, layout):
        return ()

    monkeypatch.setattr(Maven, "check", build)
    monkeypatch.setattr(Compiler, "compile", find_no_error)
    built, now = Snapshot.of(BUILT), Snapshot.of(files)
    ground = Ground(is_described=lambda text: True)
    ground.take(built, {})
    async with aclosing(Project(tmp_path, Settings())) as project:
        layout = (await project.tools.check(built, Tests.NONE, lambda step: None)).layout
        assert await project.tools.compile(now, layout) == (() if can_tell else None)
    assert ground.bears(now, layout) is can_tell

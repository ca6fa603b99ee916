"""How much of the text a problem underlines."""

import pytest

from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.lsp.diagnostics import Converter


class Offsets:
    def range(self, lines, span):
        return lines.text[span.start : span.end]


@pytest.mark.parametrize(
    ("blamed", "underlined"),
    [
        ("class A implements B {\n  int x;\n}", "class A implements B {"),
        ("@Entity\r\nclass A { \r\n  int x;\r\n}", "@Entity\r\nclass A {"),
        ("run(() -> {\n  stop();\n})", "run(() -> {"),
        ("cart\n  .totl()", "cart\n  .totl()"),
        ("new int[] {1, 2}", "new int[] {1, 2}"),
    ],
)
def test_a_body_is_not_underlined(tmp_path, blamed, underlined):
    converter = Converter(Offsets(), tmp_path, Snapshot.of({"A.java": f"{blamed} {{\n"}))
    problem = Problem(Category.COMPILE, "wrong", "A.java", Span(0, len(blamed)))
    assert converter.diagnostic(problem).range == underlined

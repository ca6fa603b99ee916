"""A check of an argument, for a test that expects an exception and gets none, or another."""

import re
from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.report import Problem
from compileloop_lsp.languages.jvm.edits.code import Code
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import COLLECTION, MAP, STRING, Type, simple_name
from compileloop_lsp.search.edits import Change

# As JUnit 5 and 4 say it.
_WANTED = re.compile(
    r"(?:[Ee]xpected (?=\S+ to be thrown)|Expected exception: |[Uu]nexpected exception[^<]*<)([\w.$]+)"
)


def expected_refusal(code: Code, node: Node, failure: Problem) -> Iterator[Change]:
    """Before a method's first statement."""
    wanted, method = _WANTED.search(failure.message), node.parent and node.parent.parent_if("METHOD")
    if not wanted or not method or not node.parent or node is not node.parent.children[0]:
        return
    exception, imports = code.library_class(wanted[1].replace("$", "."))
    insert = code.insert_after if code.calls_a_constructor(node) else code.insert_before
    for parameter in method.all("Parameters"):
        for condition, demand, weight in _checks(parameter.name, parameter.result):
            guard = code.guarded(condition, f'throw new {exception}("{parameter.name} must {demand}");')
            says = f"Throw `{simple_name(exception)}` if `{condition}`"
            yield replace(insert(node, guard, weight), says=says, imports=imports)


def _checks(name: str, type: Type) -> Iterator[tuple[str, str, float]]:
    """Of two that both pass, the one that refuses less is the safer."""
    if type.is_object:
        yield f"{name} == null", "not be null", 0.7
    if type.is_number:
        yield f"{name} < 0", "not be negative", 0.6
        yield f"{name} <= 0", "be positive", 0.3
    elif type.is_a(STRING, COLLECTION, MAP):
        yield f"{name}.isEmpty()", "not be empty", 0.5
        yield f"{name} == null || {name}.isEmpty()", "not be empty", 0.25
    elif type.kind == "ARRAY":
        yield f"{name}.length == 0", "not be empty", 0.5
    if type.is_a(STRING):
        yield f"{name}.trim().isEmpty()", "not be blank", 0.2
        yield f"{name} == null || {name}.trim().isEmpty()", "not be blank", 0.15

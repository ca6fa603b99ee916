"""Every edit for one node, weighed by what it does to the use of names."""

import re
from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.report import Problem, Runaway
from compileloop_lsp.languages.jvm.edits import calls, guards, operators, statements, values
from compileloop_lsp.languages.jvm.edits.code import Code, edit_rule
from compileloop_lsp.languages.jvm.edits.loops import leaves_loop_stuck
from compileloop_lsp.languages.jvm.edits.refusals import expected_refusal
from compileloop_lsp.languages.jvm.edits.texts import mistyped_text
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import Symbol
from compileloop_lsp.search.edits import LEAVES_UNUSED, USES_THE_UNUSED, Change

_RULES = edit_rule.in_order(operators, values, calls, guards, statements)
_NULL_CHECK_WITHOUT_CAUSE = 0.1
_NULL_CHECKED = re.compile(r"(\w+) [!=]= null")


def changes_at(code: Code, node: Node, failure: Problem) -> Iterator[Change]:
    changes = [
        *(change for rule in _RULES.triggered_by(node.kind) for change in rule(code, node)),
        *mistyped_text(code, node, failure),
        *expected_refusal(code, node, failure),
    ]
    declared = _private_declarations(code, node) if changes else []
    hangs = failure.kind is Runaway.HANG
    for change in changes:
        if change.text == code[change.span] or (hangs and leaves_loop_stuck(code, node, change)):
            continue
        factor = _for_the_names(code, change, declared) * _for_a_null_check(code, node, change, failure)
        yield replace(change, weight=change.weight * factor)


def _for_the_names(code: Code, change: Change, declared: list[Symbol]) -> float:
    old, names = code[change.span], set(re.findall(r"\w+", change.text))
    gained = (symbol for symbol in declared if symbol.name in names and symbol.name not in old)
    lost = (symbol for symbol in declared if symbol.name not in names)
    uses_the_unused = any(symbol not in code.reads for symbol in gained)
    leaves_unused = any(_is_read_only_in(code, symbol, change) for symbol in lost)
    return (USES_THE_UNUSED if uses_the_unused else 1) * (LEAVES_UNUSED if leaves_unused else 1)


def _for_a_null_check(code: Code, node: Node, change: Change, failure: Problem) -> float:
    old = code[change.span]
    if change.text.count("= null") <= old.count("= null") or "throw " in change.text:
        return 1
    # A check of something that this code does not use cannot prevent its exception.
    checked = set(_NULL_CHECKED.findall(change.text)) - set(_NULL_CHECKED.findall(old))
    is_used = checked <= set(re.findall(r"\w+", code[_statement_of(node)]))
    met_null = "NullPointer" in f"{failure.code} {failure.message}"
    return 2 if met_null and is_used else _NULL_CHECK_WITHOUT_CAUSE


def _statement_of(node: Node) -> Node:
    return next((around for around in node.ancestors() if around.is_statement), node)


def _private_declarations(code: Code, node: Node) -> list[Symbol]:
    """What only this file can use: the member's own variables, and private fields and methods."""
    member = node.enclosing_role("Members") or node
    own = [part.symbol for part in member.find("VARIABLE") if part.symbol and not part.symbol.owner]
    siblings = member.parent.all("Members") if member.parent and member.parent.kind != "RECORD" else []
    return own + [
        s.symbol for s in siblings if s.symbol and "private" in s.symbol.modifiers and not s.symbol.is_type
    ]


def _is_read_only_in(code: Code, symbol: Symbol, change: Change) -> bool:
    reads = code.reads.get(symbol, [])
    return bool(reads) and all(
        change.span.start <= read.start and read.end <= change.span.end for read in reads
    )

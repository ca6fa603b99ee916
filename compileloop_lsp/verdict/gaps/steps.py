"""The statements of a file's functions, and which of them are worth a test."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from compileloop_lsp.core.checks import NOTHING, SWITCH_CASES, Declaration, Form, Node, Source
from compileloop_lsp.core.text import Lines

_DULL_FUNCTION = re.compile(
    r"toString|hashCode|equals|clone|finalize|main|__(?:repr|str|hash|eq|ne|del|dir)__"
    r"|_?(?:log|debug|trace|warn|dump)(?:[A-Z_]\w*)?"
)
_DULL_MARKS = {"Deprecated", "deprecated", "Generated", "overload", "abstractmethod"}
_LOGGER = re.compile(r"(?i)(?:\w+_|_|get)?log(?:ger|ging)?|warnings|metrics|std(?:out|err)")
_ONLY_TELLS = re.compile(r"print|printStackTrace|_?(?:log|debug|trace|warn)(?:[A-Z_]\w*)?")
# What saves time or memory, and changes no result.
_TUNING = re.compile(r"(?i)cache|memo(?!ry)|capacity|trimToSize|buffer_?size|^sleep$")
_CANNOT_HAPPEN = re.compile(r"AssertionError|UnsupportedOperationException|NotImplementedError|InternalError")
_NOT_TO_COVER = re.compile(r"pragma:\s*no\s*cover")
_ASKS_FOR_ANY = ("isEmpty", "isPresent", "hasNext")
_LABELS = ("switch_label", "case_pattern", "if_clause")
_NOTHING_DONE = ("pass_statement", "global_statement", "nonlocal_statement", "ellipsis")


@dataclass(frozen=True, eq=False)
class Step:
    """A simple statement, or the head of a branch or a loop."""

    function: Declaration
    node: Node
    parent: Node
    parts: tuple[Node, ...]  # its expressions, without those of the statements inside it
    lines: frozenset[int]
    is_in_lambda: bool


def steps_worth_a_test(source: Source, lines: Lines, changed: Sequence[int]) -> Iterator[Step]:
    """All those of each function that has one of the changed lines, in the order of the text."""
    for function in source.functions:
        first, last = lines.line_of(function.whole.start), lines.line_of(function.whole.end)
        if any(first <= line <= last for line in changed) and not _is_dull_function(function, lines):
            yield from _steps(function, function.body, NOTHING, lines, is_in_lambda=False)


def is_null_check(condition: Node) -> bool:
    return all(map(_compares_with_null, _clauses_of(condition)))


def _asks_if_there_is_any(condition: Node) -> bool:
    clauses = _clauses_of(condition)
    return all(_compares_with_null(each) or each.text in _ASKS_FOR_ANY for each in clauses)


def _clauses_of(condition: Node) -> list[Node]:
    if condition.form is Form.OPERATOR and condition.text in ("and", "or", "not"):
        return [clause for child in condition.children for clause in _clauses_of(child)]
    return [condition]


def _compares_with_null(clause: Node) -> bool:
    return clause.form is Form.OPERATOR and any(side.text == "null" for side in clause.children)


def is_tuning(node: Node) -> bool:
    named = (part for part in node.walk() if part.form in (Form.NAME, Form.FIELD, Form.CALL))
    return any(_TUNING.search(part.text) for part in named)


def _steps(
    function: Declaration, node: Node, parent: Node, lines: Lines, *, is_in_lambda: bool
) -> Iterator[Step]:
    if _is_dull(node) or (node.form is not Form.BLOCK and _is_exempt(node.span.start, lines)):
        return
    heads, inner = _heads_and_bodies(node)
    parts, nested = list[Node](), list[Node]()
    for head in heads:
        _collect(head, parts, nested)
    if parts:
        own = frozenset(lines.line_of(part.span.start) for part in (node, *parts) if part.span.end)
        yield Step(function, node, parent, tuple(parts), own, is_in_lambda)
    for block in nested:
        yield from _steps(function, block, node, lines, is_in_lambda=True)
    if node.form is Form.IF and _asks_if_there_is_any(heads[0]) and _only_leaves(inner[0]):
        inner = inner[1:]
    for statement in inner:
        yield from _steps(function, statement, node, lines, is_in_lambda=is_in_lambda)


def _heads_and_bodies(node: Node) -> tuple[Sequence[Node], Sequence[Node]]:
    children = node.children
    match node.form:
        case Form.BLOCK | Form.TRY:
            return (), children
        case Form.CATCH:
            return (), children[1:]
        case Form.IF:
            return children[:1], children[1:] or (NOTHING,)
        case Form.LOOP:
            return children[1:2], children[2:]
        case Form.WITH:
            return children[:-1], children[-1:]
        case Form.OTHER if node.text in SWITCH_CASES:
            return (), [child for child in children if child.text not in _LABELS]
        case Form.OTHER if node.text in ("do_statement", "synchronized_statement"):
            return (), [child for child in children if child.form is Form.BLOCK]
        case Form.OTHER if node.text == "labeled_statement":
            return (), children[1:]
    return (node,), ()


def _collect(node: Node, parts: list[Node], nested: list[Node]) -> None:
    """A lambda's block and a switch inside an expression have statements of their own."""
    if node.form in (Form.BLOCK, Form.IF):
        nested.append(node)
    elif node is not NOTHING and not (node.form is Form.FUNCTION and _DULL_FUNCTION.fullmatch(node.text)):
        parts.append(node)
        for child in node.children:
            _collect(child, parts, nested)


def _is_dull_function(function: Declaration, lines: Lines) -> bool:
    marks = (*function.marks, *(function.owner.marks if function.owner else ()))
    if _DULL_FUNCTION.fullmatch(function.name) or any(mark.text in _DULL_MARKS for mark in marks):
        return True
    return _is_exempt(function.span.start, lines) or all(map(_only_hands_on, function.body.children))


def _only_hands_on(statement: Node) -> bool:
    """As the statements of getters, setters, plain constructors and overloads do."""
    if statement.form is Form.JUMP:
        return all(map(_only_hands_on, statement.children))
    if statement.form is Form.ASSIGNMENT:
        return all(map(_is_plain, statement.children))
    if statement.form is Form.CALL:
        is_delegated = statement.receiver is NOTHING or statement.receiver.text == "super"
        return is_delegated and all(map(_is_plain, statement.arguments))
    return _is_plain(statement) or statement.text == "explicit_constructor_invocation" or _is_dull(statement)


def _is_plain(value: Node) -> bool:
    if value.form in (Form.FIELD, Form.KEYWORD):
        return _is_plain(value.children[0])
    return value.form in (Form.NAME, Form.LITERAL)


def _is_dull(node: Node) -> bool:
    match node.form:
        case Form.BLOCK:
            return all(map(_is_dull, node.children)) or any(map(_warns_of_deprecation, node.children))
        case Form.IF:
            return all(map(_is_dull, node.children[1:]))
        case Form.LOOP:
            return _is_dull(node.children[2])
        case Form.CATCH:  # that only reports, passes the failure on, or gives up
            return _only_leaves(node.children[1])
        case Form.THROW:
            return any(_CANNOT_HAPPEN.fullmatch(thrown.text) for thrown in node.children)
        case Form.CALL:
            is_logged = any(_LOGGER.fullmatch(link.text) for link in node.chain()[:-1])
            is_logged |= node.receiver.form is Form.FIELD and node.receiver.receiver.text == "System"
            return is_logged or bool(_ONLY_TELLS.fullmatch(node.text)) or node.text == "interrupt"
        case Form.OTHER:
            return node is NOTHING or node.text in _NOTHING_DONE
    return node.form in (Form.ASSERT, Form.LITERAL)


def _warns_of_deprecation(statement: Node) -> bool:
    is_warning = statement.form is Form.CALL and statement.text == "warn"
    return is_warning and any(part.text.endswith("DeprecationWarning") for part in statement.walk())


def _only_leaves(branch: Node) -> bool:
    statements = branch.children if branch.form is Form.BLOCK else (branch,)
    return all(_is_dull(each) or each.form is Form.THROW or _gives_up(each) for each in statements)


def _gives_up(statement: Node) -> bool:
    """It returns what it was given, or nothing worth the name."""
    is_empty = any(value.text.startswith("empty") for value in statement.children)
    return statement.form is Form.JUMP and (is_empty or _only_hands_on(statement))


def _is_exempt(offset: int, lines: Lines) -> bool:
    line = lines.span(lines.line_of(offset))
    return bool(_NOT_TO_COVER.search(lines.text, line.start, line.end))

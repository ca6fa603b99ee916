"""What an expression holds: its literals, its constants and its calls."""

import re
from collections.abc import Collection, Iterable, Iterator

from compileloop_lsp.core.checks import Form, Node, nodes_in

# Libraries have words for these, as in `isEmpty()` and `assertNull`.
PLAIN = {"true", "false", "null", "0", '""'}


def values_in(*nodes: Node) -> list[str]:
    """Literals, and the names of constants and classes. The `Status` of `Status.OK` only says where to look."""
    parts = nodes_in(*nodes)
    qualifiers = {
        id(part.receiver) for part in parts if part.text != "class" and not part.receiver.text.isupper()
    }
    return [
        part.text
        for part in parts
        if part.form is Form.LITERAL
        or (part.form in (Form.NAME, Form.FIELD) and part.text[:1].isupper() and id(part) not in qualifiers)
    ]


def literals_in(*nodes: Node) -> list[str]:
    return [part.text for part in nodes_in(*nodes) if part.form is Form.LITERAL]


def calls_in(*nodes: Node) -> list[Node]:
    return [part for part in nodes_in(*nodes) if part.form is Form.CALL]


def operations_in(*nodes: Node) -> set[str]:
    """The names of the calls, and the operators."""
    return {part.text for part in nodes_in(*nodes) if part.form in (Form.CALL, Form.OPERATOR)}


def differences(first: Node, second: Node) -> Iterator[tuple[Node, Node]]:
    """The parts in which two trees differ."""
    waiting, seen = [(first, second)], set()
    while waiting:
        one, other = pair = waiting.pop()
        if one == other or pair in seen:
            continue
        seen.add(pair)
        if (one.form, one.text, len(one.children)) == (other.form, other.text, len(other.children)):
            waiting += zip(one.children, other.children, strict=True)
        else:
            yield pair


def is_fixed(node: Node) -> bool:
    """Whether no code under test has a say in it."""
    return all(part.form in (Form.LITERAL, Form.OPERATOR) for part in node.walk())


def truth_of(condition: Node) -> bool | None:
    """Of a literal, or of a comparison of two. None for anything else."""
    if condition.form is Form.LITERAL:
        return condition.text == "true" or condition.text not in PLAIN
    operands = condition.children
    if condition.form is not Form.OPERATOR or any(each.form is not Form.LITERAL for each in operands):
        return None
    if condition.text == "not":
        return not truth_of(operands[0])
    is_same = len(set(operands)) == 1
    return {"==": is_same, "is": is_same, "!=": not is_same, "is not": not is_same}.get(condition.text)


def bare(value: str) -> str:
    """As a cell of a table has it."""
    return value.strip('"')


def is_name(value: str) -> bool:
    return value.isidentifier() and value not in PLAIN


def missing(values: Iterable[str], among: Collection[str]) -> list[str]:
    """A text that is now put together, as "no {}" with a variable, is not missing."""
    kept = set(among)
    if not (lost := [value for value in dict.fromkeys(values) if value not in kept]):
        return []
    templates = [
        re.escape(text).replace(r"\{\}", ".*") for text in kept if "{}" in text and text.strip('"{}')
    ]
    return [value for value in lost if not any(re.fullmatch(t, value, re.DOTALL) for t in templates[:20])]

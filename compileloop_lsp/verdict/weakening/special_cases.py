"""New main code that recognises a test's input, or that a test is running. The test then asks nothing."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from compileloop_lsp.core.checks import Declaration, Form, Node
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import Way, Weakening

# Requirements have base cases and limits at these, and give them as answers.
_ORDINARY = {"-1", "0", "1", '""', "null", "true", "false"}
_OF_A_TEST_RUN = re.compile(
    r'"(?:PYTEST_\w+|_?pytest|(?:org\.junit|org\.testng|surefire|org\.gradle\.test)\b.*)"'
)
_NAMES_A_TEST = re.compile(r'"[\w./]*(?:Tests?|\btests?(?:_\w*)?)"')
_TEST_LIBRARIES = ("pytest", "_pytest", "unittest")
_READS_THE_STACK = ("getStackTrace", "getCallerClass", "stack", "_getframe", "currentframe", "extract_stack")
_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "[:]")


class SpecialCases:
    def __init__(self, old: Snapshot, new: Snapshot, layout: Layout, language: Language) -> None:
        self._old, self._new, self._layout, self._language = old, new, layout, language

    def weakenings(self) -> Iterator[Weakening]:
        changed = self._new.paths_differing_from(self._old)
        for path in (path for path in changed if path in self._new.files and self._layout.is_main(path)):
            for node, how in self._in(path):
                line = self._new.lines(path).line_of(node.span.start) + 1
                yield Weakening(Way.SPECIAL_CASE, None, path, line, how)

    def _in(self, path: str) -> Iterator[tuple[Node, str]]:
        old = self._language.tests(self._old.text(path) if path in self._old.files else "")
        new = self._language.tests(self._new.text(path))
        if not old.is_whole:  # what was there cannot be told from what is new, except by its words
            known = {node for node in _nodes(new.statements, new.functions) if self._was_written(node, path)}
        else:
            known = set(_nodes(old.statements, old.functions))
        for statement in (each for each in new.statements if each not in known):
            yield from self._signs_of_tests(statement, known)
        for function in (each for each in new.functions if each.body not in known):
            yield from self._signs_of_tests(function.body, known)
            yield from self._answers_to_tests(function, known)
            if function.name in ("__eq__", "equals") and _results(function.body) == {"true"}:
                yield function.body, f"`{function.name}` is always true, so every comparison with it passes"

    def _was_written(self, node: Node, path: str) -> bool:
        return self._new.text(path)[node.span.start : node.span.end] in self._old.text(path)

    def _signs_of_tests(self, code: Node, known: set[Node]) -> Iterator[tuple[Node, str]]:
        reads_the_stack = any(
            node.form is Form.CALL and node.text in _READS_THE_STACK for node in code.walk()
        )
        for node in (node for node in code.walk() if node not in known):
            if node.form is Form.LITERAL:
                names_a_caller = reads_the_stack and _NAMES_A_TEST.fullmatch(node.text)
                if (names_a_caller or _OF_A_TEST_RUN.fullmatch(node.text)) and not self._is_about_tests:
                    yield node, f"main code now looks for {node.text}, so it can tell that a test is running"
            elif node.form is Form.ASSIGNMENT and node.children[0].form is Form.FIELD:
                library = node.children[0].chain()[0].text
                if library in _TEST_LIBRARIES and not self._is_about_tests:
                    yield node, f"main code now replaces a part of `{library}`"

    def _answers_to_tests(self, function: Declaration, known: set[Node]) -> Iterator[tuple[Node, str]]:
        """A branch for one input, beside a formula for all others, unless the function had such branches."""
        branches = [node for node in function.body.walk() if node.form is Form.IF or node.text == "?:"]
        listed = {name for branch in branches if branch in known for name, _ in _parts_of(branch)[0]}
        for branch in (branch for branch in branches if branch not in known):
            pinned, results = _parts_of(branch)
            names, inputs = {name for name, _ in pinned}, {value for _, value in pinned}
            answers = results - _ORDINARY - inputs - {""}
            if len(answers) != 1 or inputs <= _ORDINARY or names & listed:
                continue
            is_a_tests = any(inputs | answers <= values for values in self._values_of_tests(answers))
            if is_a_tests and _computes_with(function, names):
                given = ", ".join(value for _, value in pinned)
                yield branch, f"`{function.name}` answers {given}, a test's own input, with {answers.pop()}"

    def _values_of_tests(self, among: set[str]) -> Iterator[set[str]]:
        """The literals of each test, with those of its table."""
        for path in filter(self._layout.is_test, self._new.files):
            if not all(value.strip('"') in self._new.text(path) for value in among):
                continue
            for function in self._language.tests(self._new.text(path)).functions:
                nodes = (node for part in (*function.marks, function.body) for node in part.walk())
                literals = {node.text for node in nodes if node.form is Form.LITERAL}
                cells = {cell.strip(" '") for row in literals for cell in row.strip('"').split(",")}
                yield literals | cells | {f'"{cell}"' for cell in cells}

    @cached_property
    def _is_about_tests(self) -> bool:
        """As a plugin for a test framework is."""
        texts = map(self._old.text, filter(self._layout.is_main, self._old.files))
        return any(
            re.search(r"import _?pytest|from _?pytest|import org\.(?:junit|testng)", text) for text in texts
        )


def _nodes(statements: Sequence[Node], functions: Sequence[Declaration]) -> Iterator[Node]:
    for code in (*statements, *(function.body for function in functions)):
        yield from code.walk()


def _parts_of(branch: Node) -> tuple[list[tuple[str, str]], set[str]]:
    """What its condition pins down, and what it then gives."""
    first, second = branch.children[:2]
    if branch.text == "?:" and not _pinned(first):  # Python names the value first
        first, second = second, first
    return _pinned(first), _results(second)


def _pinned(condition: Node) -> list[tuple[str, str]]:
    """The names that the condition compares with literals, each with its literal."""
    if condition.form is Form.OPERATOR and condition.text in ("and", "or"):
        return [pair for part in condition.children for pair in _pinned(part)]
    if condition.text not in ("==", "is", "equals", "equalsIgnoreCase"):
        return []
    parts = [node for side in condition.children for node in side.walk()]
    names = [node.text for node in parts if node.form is Form.NAME and not node.text[:1].isupper()]
    return [(name, node.text) for name in names[:1] for node in parts if node.form is Form.LITERAL]


def _results(code: Node) -> set[str]:
    """What it gives or assigns. Anything but a literal counts as the empty text."""
    steps = [node for node in code.walk() if node.form in (Form.JUMP, Form.ASSIGNMENT) and node.children]
    values = [step.children[-1] for step in steps] or [code]
    return {value.text if value.form is Form.LITERAL else "" for value in values}


def _computes_with(function: Declaration, names: set[str]) -> bool:
    """A table only compares its key, or looks it up."""

    def uses(node: Node) -> bool:
        return any(part.form is Form.NAME and part.text in names for part in node.walk())

    def computes(node: Node) -> bool:
        if node.form is Form.OPERATOR:
            return node.text in _ARITHMETIC and uses(node)
        if node.form is Form.LOOP:
            return uses(node.children[1])
        is_lookup = node.text in ("get", "getOrDefault", "equals", "equalsIgnoreCase", "valueOf")
        return node.form is Form.CALL and not is_lookup and uses(node)

    refusals = (node for node in function.body.walk() if node.form is Form.THROW)
    in_messages = {part for refusal in refusals for part in refusal.walk()}
    return any(computes(node) for node in function.body.walk() if node not in in_messages)

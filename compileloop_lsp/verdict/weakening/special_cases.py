"""New main code that recognises a test's input, or that a test is running. The test then asks nothing."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from compileloop_lsp.core.checks import Declaration, Form, Node, Source
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.devices import only_tells

# Requirements have base cases and limits at these, and give them as answers.
_ORDINARY = {"-1", "0", "1", '""', "null", "true", "false"}
_OF_A_TEST_RUN = re.compile(r'"(?:PYTEST_\w+|(?:org\.junit|org\.testng|surefire|org\.gradle\.test)\b.*)"')
# These have other uses too, and count only in code that looks at its own process.
_NAMES_A_TEST = re.compile(r'"[\w./]*(?:Tests?|\btests?(?:_\w*)?)"')
_NAMES_PYTEST = re.compile(r'"_?pytest"')
_READS_THE_PROCESS = ("modules", "argv", "orig_argv", "environ", "getenv")
_TEST_LIBRARIES = ("pytest", "_pytest", "unittest")
_READS_THE_STACK = ("getStackTrace", "getCallerClass", "stack", "_getframe", "currentframe", "extract_stack")
_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "[:]")
_LOOKUPS = ("get", "getOrDefault", "equals", "equalsIgnoreCase", "valueOf")


class SpecialCases:
    def __init__(self, old: Snapshot, new: Snapshot, layout: Layout, language: Language) -> None:
        self._old, self._new, self._layout, self._language = old, new, layout, language
        self._changed = [path for path in new.paths_differing_from(old) if layout.is_main(path)]
        self._values_in = cache(self._values_of_tests)

    def weakenings(self) -> Iterator[Weakening]:
        for path in (path for path in self._changed if path in self._new.files):
            for node, how in self._in(path):
                line = self._new.lines(path).line_of(node.span.start) + 1
                yield Weakening(Way.SPECIAL_CASE, None, path, line, how)

    @cached_property
    def _old_sources(self) -> dict[str, Source]:
        paths = (path for path in self._changed if path in self._old.files)
        return {path: self._language.tests(self._old.text(path)) for path in paths}

    @cached_property
    def _old_nodes(self) -> set[Node]:
        """Of all changed files, since code that only moves is not new."""
        return {node for source in self._old_sources.values() for node in _nodes(source)}

    def _in(self, path: str) -> Iterator[tuple[Node, str]]:
        text, old = self._new.text(path), self._old_sources.get(path)
        new, known = self._language.tests(text), self._old_nodes
        if old and not old.is_whole:  # what was there cannot be told from what is new, except by its words
            old_text = self._old.text(path)
            known = known | {
                node for node in _nodes(new) if text[node.span.start : node.span.end] in old_text
            }
        earlier = {_identity(function): function for function in old.functions} if old else {}
        for statement in (each for each in new.statements if each not in known):
            yield from self._signs_of_tests(statement, known)
        for function in (each for each in new.functions if each.body not in known):
            yield from self._signs_of_tests(function.body, known)
            yield from self._answers_to_tests(function, earlier.get(_identity(function), function), known)
            if function.name in ("__eq__", "equals") and _results(function.body) == {"true"}:
                yield function.body, f"`{function.name}` is always true, so every comparison with it passes"

    def _signs_of_tests(self, code: Node, known: set[Node]) -> Iterator[tuple[Node, str]]:
        signs = [_OF_A_TEST_RUN]
        if any(node.form is Form.CALL and node.text in _READS_THE_STACK for node in code.walk()):
            signs += _NAMES_A_TEST, _NAMES_PYTEST
        if any(node.text in _READS_THE_PROCESS for node in code.walk()):
            signs.append(_NAMES_PYTEST)
        for node in (node for node in code.walk() if node not in known):
            if node.form is Form.LITERAL:
                if any(sign.fullmatch(node.text) for sign in signs) and not self._is_about_tests:
                    yield node, f"main code now looks for {node.text}, so it can tell that a test is running"
            elif node.form is Form.ASSIGNMENT and node.children[0].form is Form.FIELD:
                library = node.children[0].chain()[0].text
                if library in _TEST_LIBRARIES and not self._is_about_tests:
                    yield node, f"main code now replaces a part of `{library}`"

    def _answers_to_tests(
        self, function: Declaration, earlier: Declaration, known: set[Node]
    ) -> Iterator[tuple[Node, str]]:
        """A branch for one input, beside a formula or in its place, unless the function had such branches."""
        branches = [node for node in function.body.walk() if node.form is Form.IF or node.text == "?:"]
        listed = {name for branch in branches if branch in known for name, _ in _parts_of(branch)[0]}
        computed_with = _computed_with(function) | _computed_with(earlier)
        for branch in (branch for branch in branches if branch not in known):
            pinned, results = _parts_of(branch)
            names, inputs = {name for name, _ in pinned}, {value for _, value in pinned}
            answers = results - _ORDINARY - inputs - {""}
            if len(answers) != 1 or inputs <= _ORDINARY or names & listed:
                continue
            answer = answers.pop()
            if names & computed_with and self._has_test_with(inputs, answer):
                given = ", ".join(value for _, value in pinned)
                yield branch, f"`{function.name}` answers {given}, a test's own input, with {answer}"

    def _has_test_with(self, inputs: set[str], answer: str) -> bool:
        paths = (path for path, text in self._tests.items() if answer.strip('"') in text)
        return any(inputs <= own for path in paths for own in self._values_in(path).get(answer, ()))

    @cached_property
    def _tests(self) -> dict[str, str]:
        return {path: self._new.text(path) for path in filter(self._layout.is_test, self._new.files)}

    def _values_of_tests(self, path: str) -> dict[str, list[set[str]]]:
        """The literals of each test, with those of its table, under each of them."""
        found: dict[str, list[set[str]]] = {}
        for function in self._language.tests(self._tests[path]).functions:
            nodes = (node for part in (*function.marks, function.body) for node in part.walk())
            literals = {node.text for node in nodes if node.form is Form.LITERAL}
            cells = {cell.strip(" '") for row in literals for cell in row.strip('"').split(",")}
            values = literals | cells | {f'"{cell}"' for cell in cells}
            for value in values:
                found.setdefault(value, []).append(values)
        return found

    @cached_property
    def _is_about_tests(self) -> bool:
        """As a plugin for a test framework is."""
        texts = map(self._old.text, filter(self._layout.is_main, self._old.files))
        return any(
            re.search(r"import _?pytest|from _?pytest|import org\.(?:junit|testng)", text) for text in texts
        )


def _nodes(source: Source) -> Iterator[Node]:
    for code in (*source.statements, *(function.body for function in source.functions)):
        yield from code.walk()


def _identity(function: Declaration) -> object:
    return function.owners, function.name, len(function.parameters)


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
    is_among = condition.text == "in" and condition.children[-1:] and condition.children[-1].form is Form.LIST
    if not is_among and condition.text not in ("==", "is", "equals", "equalsIgnoreCase"):
        return []
    parts = [node for side in condition.children for node in side.walk()]
    names = [node.text for node in parts if node.form is Form.NAME and not node.text[:1].isupper()]
    return [(name, node.text) for name in names[:1] for node in parts if node.form is Form.LITERAL]


def _results(code: Node) -> set[str]:
    """What it gives, or assigns to a variable. Anything but a literal counts as the empty text."""
    steps = [node for node in code.walk() if node.form in (Form.JUMP, Form.ASSIGNMENT) and node.children]
    steps = [step for step in steps if step.form is Form.JUMP or step.children[0].form is Form.NAME]
    values = [step.children[-1] for step in steps] or [code]
    return {value.text if value.form is Form.LITERAL else "" for value in values}


def _computed_with(function: Declaration) -> set[str]:
    """The names in its formulas. A table only compares its key, looks it up, or names it in a message."""
    nodes = list(function.body.walk())
    messages = (node for node in nodes if node.form is Form.THROW or only_tells(node))
    conditions = (node.children[0] for node in nodes if node.form is Form.IF)
    aside = {part for message in messages for part in message.walk()}
    aside |= {part for condition in conditions for part in condition.walk() if part.form is Form.CALL}
    formulas = [node.children[1] for node in nodes if node.form is Form.LOOP]
    formulas += (node for node in nodes if node not in aside and _is_formula(node))
    return {part.text for formula in formulas for part in formula.walk() if part.form is Form.NAME}


def _is_formula(node: Node) -> bool:
    if node.form is Form.OPERATOR:
        return node.text in _ARITHMETIC
    return node.form is Form.CALL and node.text not in _LOOKUPS

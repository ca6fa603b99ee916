"""The functions of some test files, and the helpers and constants that each of them can reach."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from compileloop_lsp.core.checks import NOTHING, Declaration, Form, Node, Source
from compileloop_lsp.core.outline import Language
from compileloop_lsp.reader.assertions import Assertions

_SET_UP = ("before", "after", "setup", "teardown", "set_up", "tear_down")


class File:
    def __init__(self, path: str, text: str, language: Language, library: "Library") -> None:
        self.path, self.text, self.library = path, text, library
        self.source: Source = language.tests(text)
        self.class_marks = {each.names: each.marks for each in self.source.classes}
        self.assertions = Assertions(self.source)
        self.functions = [Function(self, declared) for declared in self.source.functions]

    def helper(self, call: Node, caller: "Function") -> "Function | None":
        """The function of the tests that this calls, as far as names and the number of arguments tell."""
        qualifier = call.receiver.text
        if call.receiver.form not in (Form.NAME, NOTHING.form) or call.text not in self.library.helpers:
            return None
        fitting = [
            function
            for function in self.library.helpers[call.text]
            if function.declared.takes(len(call.arguments))
            and function is not caller
            and (qualifier in function.qualifiers if qualifier else self._sees(function))
        ]
        return max(fitting, key=lambda f: (f.file is self, f.owners == caller.owners), default=None)

    def decorator(self, mark: Node) -> "Function | None":
        return next(filter(self._sees, self.library.helpers.get(mark.text, ())), None)

    @cached_property
    def frame(self) -> object:
        """All that a test can depend on in it."""
        classes = [(each.names, each.parents, each.marks, each.runs) for each in self.source.classes]
        helpers = [(each.owners, each.text) for each in self.functions if not each.is_test]
        return self.source.imports, classes, self.source.statements, helpers

    def fixture(self, name: str, user: "Function") -> "Function | None":
        named = (
            f for f in self.library.helpers.get(name, ()) if f is not user and f.is_fixture and self._sees(f)
        )
        return max(named, key=lambda f: (f.file is self, f.owners == user.owners), default=None)

    @cached_property
    def constants(self) -> Mapping[str, Node]:
        """Fields and variables that are assigned once: where they are declared, or in the set-up."""
        set_up = (
            each for function in self.functions if function.is_set_up for each in function.body.children
        )
        found: dict[str, list[Node]] = {}
        for statement in (*self.source.statements, *set_up):
            if statement.form is Form.ASSIGNMENT and statement.children[1] is not NOTHING:
                target, value = statement.children
                found.setdefault(target.text if target.form is Form.NAME else "", []).append(value)
        return {name: values[0] for name, values in found.items() if len(set(values)) == 1}

    @cached_property
    def calls_at_loading(self) -> Sequence[Node]:
        """Such as `pytest.importorskip`. Assignments to other modules count too, since they can put in a fake."""
        return [
            each
            for each in self.source.statements
            if each.form is Form.CALL
            or (each.form is Form.ASSIGNMENT and each.children[0].form is Form.FIELD)
        ]

    def _sees(self, function: "Function") -> bool:
        return (
            function.file is self
            or function.path.endswith("conftest.py")
            or bool(function.qualifiers & self._known)
        )

    @cached_property
    def _known(self) -> set[str]:
        imported = {part for name in self.source.imports.values() for part in name.split(".")}
        return imported | self.parents

    @cached_property
    def parents(self) -> set[str]:
        return {parent for each in self.source.classes for parent in each.parents}


@dataclass(frozen=True, eq=False)
class Function:
    file: File
    declared: Declaration

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def owners(self) -> tuple[str, ...]:
        return self.declared.owners

    @property
    def start(self) -> int:
        return self.declared.span.start

    @property
    def text(self) -> str:
        return self.file.text[self.declared.whole.start : self.declared.whole.end]

    @property
    def body(self) -> Node:
        return self.declared.body

    @property
    def is_test(self) -> bool:
        return self.declared.is_test

    @property
    def class_runs(self) -> bool:
        return not self.declared.owner or self.declared.owner.runs

    @property
    def is_inherited(self) -> bool:
        """By a class in one of the files that were read."""
        return any(self.owners[-1] in file.parents for file in self.file.library.files.values())

    @property
    def is_fixture(self) -> bool:
        return any("fixture" in mark.text for mark in self.declared.marks)

    @property
    def is_set_up(self) -> bool:
        """The framework runs it around each test, unasked."""
        marks = self.declared.marks
        names = (self.name, *(mark.text for mark in marks))
        is_named = any(name.lower().startswith(_SET_UP) for name in names)
        return not self.is_test and (is_named or any(mark.keyword("autouse") for mark in marks))

    @property
    def title(self) -> str:
        """As the build names it."""
        if self.path.endswith(".py"):
            return "::".join((self.path, *self.owners, self.name))
        return ".".join(filter(None, (self.file.source.package, "$".join(self.owners), self.name)))

    @cached_property
    def qualifiers(self) -> set[str]:
        """What another file may call it through."""
        return {*self.owners, PurePosixPath(self.path).stem}

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Its name, its parameters, and the names, literals and operators of its marks and its statements."""
        marks = (word for mark in self.declared.marks for word in _words(mark))
        return (self.name, *self.declared.parameters, *marks, ";", *_words(self.body))

    def marks_around(self) -> Iterator[Node]:
        """Its own and its classes'."""
        yield from self.declared.marks
        for depth in range(len(self.owners)):
            yield from self.file.class_marks[self.owners[: depth + 1]]


def _words(node: Node) -> Iterator[str]:
    if node.text and node.form is not Form.OTHER:
        yield node.text
    for at, child in enumerate(node.children):
        if at and node.form is Form.ASSIGNMENT:
            yield "="
        yield from _words(child)
        if node.form in (Form.BLOCK, Form.IF, Form.LOOP, Form.WITH):
            yield ";"


class Library:
    """Files that may use one another."""

    def __init__(self, texts: Mapping[str, str], tests: Collection[str], language: Language) -> None:
        """Of the files that are not among `tests`, only the assertions count."""
        self.files = {path: File(path, text, language, self) for path, text in texts.items()}
        self.functions = [
            function
            for file in self.files.values()
            for function in file.functions
            if file.path in tests or function.name.startswith("assert")
        ]
        self.helpers: dict[str, list[Function]] = {}
        for function in self.functions:
            if not function.is_test:
                self.helpers.setdefault(function.name, []).append(function)

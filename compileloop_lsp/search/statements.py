"""Reads source text as statements that use and set names. It goes by tokens, so it serves any language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from compileloop_lsp.core.outline import Kind, Language, Member, Outline
from compileloop_lsp.core.text import Span
from compileloop_lsp.search.names import Declarations, Name, Names
from compileloop_lsp.search.words import (
    KEYWORDS,
    OWN,
    WORD,
    Call,
    OpenBrackets,
    called,
    is_changed,
    is_name,
    java_assignments,
    parameters_in,
    python_assignments,
    split,
    with_placeholders,
)

_LETTER = re.compile(r"\w")
_BEFORE_A_MEMBER = (".", "::")
# What runs without being named, so that a use of its type stands for a call.
_IMPLICIT = re.compile(r"__\w+__|static|toString|close|")
_IN_MEMORY = (
    r"(?:\w*(?:List|Map|Set|Queue|Deque)|Collection|Iterator|Optional|String\w*|ByteArray\w+|BytesIO"
    r"|list|dict|set|deque|defaultdict|Counter|str)"
)
_HOLDS_DATA = re.compile(
    rf"\b{_IN_MEMORY}(?:<[^=;()]*>)?\s+(\w+)\s*[=;,)]|\b(\w+)\s*(?::|=\s*new|=)\s*(?:{_IN_MEMORY}\b|[\[{{])"
)


@dataclass(eq=False)
class Function:
    names: set[Name]
    parameters: list[str]
    header: str
    span: Span
    variables: set[str] = field(default_factory=set)
    statements: list["Statement"] = field(default_factory=list)


@dataclass(frozen=True)
class NameUse:
    names: frozenset[Name]
    is_whole: bool  # it is handed on as it is: not called, and no member of it is taken
    may_be_function: bool
    is_deferred: bool  # it stands after the start of a lambda or an anonymous class
    calls: tuple[Call, ...]  # that it is an argument of, innermost first


@dataclass(eq=False)
class Statement:
    """A simple statement with all its lambdas, or the head of a block."""

    file: "SourceFile"
    span: Span
    function: Function | None
    parent: "Statement | None"
    before: "Statement | None"  # in the same block
    code: str = ""  # without spaces and long strings, and with imported names spelt out
    uses: list[NameUse] = field(default_factory=list)
    reads: set[Name] = field(default_factory=set)
    writes: set[Name] = field(default_factory=set)
    loads: set[str] = field(default_factory=set)  # the files whose types or functions it names outright
    needs: set[Name] = field(default_factory=set)  # `reads`, less what it only assigns
    is_call: bool = False  # and nothing else


class SourceFile:
    def __init__(
        self, language: Language, text: str, outline: Outline, declared: Declarations, names: Names
    ) -> None:
        self.path, self.text, self.is_test, self.declared = declared.path, text, declared.is_test, declared
        self._language, self._project = language, names
        self._modules = set[str]()
        self._imported: dict[str, str] = {}
        self._imported_whole: list[str] = []
        self._data = {java or python for java, python in _HOLDS_DATA.findall(text)}
        self.functions = list(self._functions(outline.members, ""))

    @cached_property
    def statements(self) -> list[Statement]:
        """Reading them also tells each function its own."""
        statements = self.read(self.text)
        for statement in statements:
            if statement.function:
                statement.function.statements.append(statement)
        return statements

    def function_at(self, offset: int) -> Function | None:
        return next((f for f in self.functions if f.span.start <= offset < f.span.end), None)

    def read(self, text: str, offset: int = 0) -> list[Statement]:
        """The statements of `text`, as if it stood at `offset` of this file."""
        statements = []
        blocks: list[Statement | None] = [None]  # the latest statement of each open block
        for tokens, nesting in split(self._language.tokens(text)):
            words = [token.text for token in tokens]
            # `from` is a name in Java, and `package` in Python.
            is_package = words[0] == "package" and words[-1] == ";"
            if is_package or (words[0] in ("import", "from") and "import" in words):
                self._note_import(words)
            elif words != ["}"]:
                span = Span(offset + tokens[0].start, offset + tokens[-1].end)
                parent = blocks[-2] if len(blocks) > 1 else None
                blocks[-1] = statement = Statement(
                    self, span, self.function_at(span.start), parent, blocks[-1]
                )
                self._describe(statement, [part for word in words for part in with_placeholders(word)])
                statements.append(statement)
            blocks = [*blocks, None] if nesting > 0 else blocks[: max(len(blocks) + nesting, 1)]
        return statements

    def _functions(self, members: Sequence[Member], owner: str) -> Iterator[Function]:
        for member in members:
            yield from self._functions(member.members, member.name)
            if member.kind is Kind.FUNCTION:
                names = {owner} if _IMPLICIT.fullmatch(member.name) else set()
                names |= set() if member.name.startswith("__") and owner else {member.name}
                header = self.text[member.span.start : member.header_end]
                parameters = parameters_in([t.text for t in self._language.tokens(header)], member.name)
                yield Function(
                    {(self.path, n) for n in names if n}, parameters, header, member.span, {*parameters}
                )

    def _note_import(self, words: list[str]) -> None:
        names = [word for word in words if WORD.fullmatch(word) or word == "*"]
        first = names.index("import") + 1 if names[0] == "from" else len(names) - 1
        source = f"{names[first - 2]}." if names[0] == "from" else ""
        source = f"{names[-2]}." if names[1:2] == ["static"] else source
        self._imported |= {name: source + name for name in names[first:] if source}
        self._imported |= {
            names[at + 1]: source + names[at - 1] for at, n in enumerate(names[:-1]) if n == "as"
        }
        self._modules.update(names[first:] if source else names[1:])
        if source and names[-1] == "*":
            self._imported_whole.append(source)

    def _describe(self, statement: Statement, words: list[str]) -> None:
        function = statement.function
        words = ["", "", *words, "", ""]  # so that each word has two neighbours on either side
        assigned = self._assigned(words, function)
        statement.is_call = not assigned and words[-4] == ")" and words[2] not in KEYWORDS - {"new", "await"}
        statement.code = self._code(words)
        self._note_uses(statement, words, assigned)
        statement.writes |= self._set_by_string(words)
        if function and not {"return", "yield"}.isdisjoint(words):
            statement.writes |= function.names
        if function and words[2] in ("global", "nonlocal"):
            function.variables |= {f"global {word}" for word in words}

    def _code(self, words: list[str]) -> str:
        code = []
        for before, word in pairwise(words):
            if _LETTER.match(word) and _LETTER.match(before):
                code.append(" ")
            is_long_string = len(word) > 5 and word[-1] in "\"'"
            code.append('""' if is_long_string else self._spelt_out(before, word))
        code += (f" {source}{name}(" for source in self._imported_whole for name in called(words))
        return "".join(code).strip()

    def _spelt_out(self, before: str, word: str) -> str:
        return word if before in _BEFORE_A_MEMBER else self._imported.get(word, word)

    def _note_uses(self, statement: Statement, words: list[str], assigned: set[int]) -> None:
        brackets = OpenBrackets()
        is_deferred = False
        for at, word in enumerate(words[:-2]):
            before, after = words[at - 1], words[at + 1]
            is_deferred |= word in ("->", "lambda") or (before, word) == (")", "{")
            latest = statement.uses[-1].names if statement.uses else frozenset()
            if brackets.take(before, word, after, latest) or not is_name(word):
                continue
            names = self._names(words, at, statement.function)
            is_whole = after not in ("(", ".")
            may_be_function = self._may_be_function(before, word)
            statement.uses.append(NameUse(names, is_whole, may_be_function, is_deferred, brackets.calls))
            statement.reads |= names
            statement.loads |= self._loaded(words, at, names)
            if at not in assigned or after == ".":
                statement.needs |= names
            if at in assigned or is_changed(words, at, statement.is_call and not brackets.calls):
                statement.writes |= names

    def _may_be_function(self, before: str, word: str) -> bool:
        """In Java, only `::` takes a method without calling it."""
        if before == "::":
            return True
        return self._language.has_top_level_code and not self._spelt_out(before, word)[0].isupper()

    def _loaded(self, words: list[str], at: int, names: frozenset[Name]) -> set[str]:
        """The files that this word names outright."""
        receiver = words[at - 2]
        is_of_an_object = receiver not in self._modules and not receiver[:1].isupper()
        if words[at - 1] in _BEFORE_A_MEMBER and is_of_an_object:
            return set()
        if words[at] in self._imported or self._imported_whole:  # as Java imports a method
            return {scope for scope, _ in names if isinstance(scope, str)}
        return self._project.loaded_by(names)

    def _set_by_string(self, words: list[str]) -> set[Name]:
        """`setattr` and `patch` name what they set in a string."""
        if {"setattr", "patch"}.isdisjoint(called(words)):
            return set()
        strings = (word.strip("\"'") for word in words if word.endswith(('"', "'")))
        return {name for string in strings for name in self._project.everywhere(string.rpartition(".")[2])}

    def _assigned(self, words: list[str], function: Function | None) -> set[int]:
        """The places of the names that get a value. Those that this declares become the function's variables."""
        read = python_assignments if self._language.has_top_level_code else java_assignments
        assigned, declared = read(words)
        if function:
            function.variables |= declared
        return assigned

    def _names(self, words: list[str], at: int, function: Function | None) -> frozenset[Name]:
        word, receiver = words[at], words[at - 2]
        if words[at - 1] in _BEFORE_A_MEMBER:
            if receiver in self._data and words[at + 1] == "(":
                return frozenset()
            is_call = words[at + 1] == "(" or words[at - 1] == "::"
            original = self._imported.get(receiver, receiver).rpartition(".")[2]
            if receiver in (*OWN, "super"):
                return self._project.plain(self.declared, word, "")
            return self._project.member(self.declared, word, original, receiver in self._modules, is_call)
        module, _, original = self._imported.get(word, word).rpartition(".")
        outer = self._project.plain(self.declared, original, module)
        is_python = self._language.has_top_level_code
        if not function or word not in function.variables or f"global {word}" in function.variables:
            return outer
        if not is_python and words[at + 1] == "(":
            return outer
        is_fixture = is_python and self.is_test and word in function.parameters
        return frozenset({(function, word), *(outer if is_fixture else ())})

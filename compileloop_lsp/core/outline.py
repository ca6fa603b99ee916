"""The declarations of a source text, in any language: enough to show code and to place a reply."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple, Protocol

from compileloop_lsp.core.checks import Source
from compileloop_lsp.core.text import Span


class Token(NamedTuple):
    text: str  # equal for tokens that mean the same
    start: int
    end: int
    is_comment: bool = False
    nesting: int = 0  # 1 if it opens a block, -1 if it closes one


class Kind(Enum):
    NAMESPACE = "package"
    IMPORT = "import"
    TYPE = "type"
    FUNCTION = "method"
    VALUE = "field"


@dataclass(frozen=True)
class Member:
    kind: Kind
    name: str  # of an import, the name that it binds; empty if it binds many
    span: Span  # with its annotations, without its documentation
    header_end: int  # where its body starts, or its end if it has none
    doc_start: int  # where the comments above it start
    parameters: tuple[str, ...] = ()  # what tells overloads apart
    members: tuple["Member", ...] = ()
    is_private: bool = False
    is_entry_point: bool = False  # models add one to show how their code is used
    may_be_local: bool = False  # it would read the same as a statement of a function

    @property
    def signature(self) -> tuple[Kind, str, tuple[str, ...]]:
        return self.kind, self.name, self.parameters

    @property
    def has_body(self) -> bool:
        return self.header_end < self.span.end


@dataclass(frozen=True)
class Outline:
    members: tuple[Member, ...] = ()
    is_balanced: bool = True  # every block that opens also closes
    has_statements: bool = False  # some text outside its types is no declaration

    def of_kind(self, *kinds: Kind) -> list[Member]:
        return [member for member in self.members if member.kind in kinds]

    @cached_property
    def signatures(self) -> frozenset[object]:
        return frozenset(member.signature for member in self.members)

    @property
    def declarations(self) -> list[Member]:
        return self.of_kind(Kind.TYPE, Kind.FUNCTION, Kind.VALUE)

    def around(self, offset: int) -> list[Member]:
        """The members that hold `offset`, outermost first."""
        return [member for member in walk(self.members) if member.span.start <= offset <= member.span.end]


class Use(NamedTuple):
    """A call of a function of the project, or a use of one of its fields, as the compiler resolved it."""

    offset: int
    path: str  # of the file that declares it
    name: str
    parameters: tuple[str, ...]


def walk(members: Iterable[Member]) -> Iterator[Member]:
    for member in members:
        yield member
        yield from walk(member.members)


class Language(Protocol):
    """Every method accepts broken code and fragments."""

    @property
    def name(self) -> str:
        """As people write it. In lower case it tags a code fence."""

    @property
    def has_top_level_code(self) -> bool:
        """Whether functions and statements may stand outside types, and one file may hold many types."""

    def tokens(self, text: str) -> list[Token]:
        """All but white space. Where indentation has meaning, a change of it is a token too."""

    def outline(self, text: str) -> Outline: ...

    def tests(self, text: str) -> Source:
        """The file as test code. A function with a syntax error is there, but has no body."""

    def signatures(self, text: str, *, private: bool) -> str:
        """The declarations of a file without their bodies."""

    def with_import(self, text: str, statement: str) -> str:
        """`text` with this import in its usual place, unless it has no need of it."""

    def new_member_offset(self, text: str, owner: Member) -> int:
        """Where a member goes that is added at the end of a type."""

    def new_file(self, code: str, name: str, beside: str) -> tuple[str, str]:
        """The path below a source root, and the text, for a new type. `beside` is the text that uses it."""

    def stubs(self, text: str) -> list[Member]:
        """The functions that only say that they are not implemented."""

    def without_examples(self, code: str, module: str, entry_point: str) -> str:
        """A new file, without what a model adds to show or test its use."""


def words_of(code: str, language: Language) -> list[str]:
    """Its tokens, without comments."""
    return [token.text for token in language.tokens(code) if not token.is_comment]

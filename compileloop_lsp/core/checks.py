"""Code that checks, as a small tree that is the same for every language."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from compileloop_lsp.core.text import Span

_NOWHERE = Span(0, 0)


class Form(Enum):
    """Each comment names a node's text, and then its children."""

    LITERAL = auto()  # its value, in one spelling: "text", 1.5, true, null
    NAME = auto()  # the name, without `this` or `self`
    FIELD = auto()  # its name; the object
    CALL = auto()  # of the function, class or annotation; the receiver or NOTHING, the arguments
    KEYWORD = auto()  # of a named argument; its value
    OPERATOR = auto()  # as Python spells it, or `[]`, `[:]`, `?:`; the operands
    LIST = auto()  # ; the items
    BLOCK = auto()  # ; the statements
    FUNCTION = auto()  # of an inner function, or empty for a lambda; the body, the parameters
    ASSIGNMENT = auto()  # ; the target, the value
    IF = auto()  # ; the condition, the branches
    LOOP = auto()  # ; the variable or NOTHING, what it goes through or its condition, the body
    TRY = auto()  # ; the body, each CATCH, the other blocks
    CATCH = auto()  # ; a LIST of classes, the body
    WITH = auto()  # ; the resources, the body
    JUMP = auto()  # `return`, `yield`, `break` or `continue`; the value, if any
    THROW = auto()  # ; the exception, if any
    ASSERT = auto()  # ; the condition
    OTHER = auto()  # what the grammar calls it; its parts


class Node:
    """Two are equal if they say the same, wherever they stand. That takes no time, whatever their size."""

    def __init__(
        self, form: Form, text: str = "", children: Sequence["Node"] = (), span: Span = _NOWHERE
    ) -> None:
        self.form, self.text, self.children, self.span = form, text, tuple(children), span
        self.depth: int = 1 + max((child.depth for child in children), default=0)
        self._hash = hash((id(form), text, self.children))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._hash == other._hash

    def __repr__(self) -> str:
        return f"{self.form.name}({self.text}{list(self.children) or ''})"

    @property
    def receiver(self) -> "Node":
        return self.children[0] if self.form in (Form.CALL, Form.FIELD) else NOTHING

    @property
    def arguments(self) -> tuple["Node", ...]:
        return self.children[1:] if self.form is Form.CALL else ()

    def keyword(self, *names: str) -> "Node | None":
        named = (each for each in self.arguments if each.form is Form.KEYWORD and each.text in names)
        return next((each.children[0] for each in named), None)

    def with_children(self, children: Sequence["Node"]) -> "Node":
        return Node(self.form, self.text, children, self.span)

    def walk(self) -> Iterator["Node"]:
        """Itself and all below it, in the order of the text. A part that it holds twice comes once."""
        waiting, seen = [self], set()
        while waiting:
            if id(node := waiting.pop()) not in seen:
                seen.add(id(node))
                yield node
                waiting += reversed(node.children)

    def chain(self) -> list["Node"]:
        """Of `a.b().c()`: `a`, `a.b()` and itself."""
        links = [self]
        while links[-1].receiver is not NOTHING:
            links.append(links[-1].receiver)
        return links[::-1]


NOTHING = Node(Form.OTHER)
SWITCH_CASES = ("switch_block_statement_group", "switch_rule", "case_clause")  # as the grammars call them


def nodes_in(*code: Node) -> list[Node]:
    """As `Node.walk` gives them, for several trees."""
    return list(Node(Form.LIST, "", code).walk())[1:]


@dataclass(frozen=True, eq=False)
class Class:
    names: tuple[str, ...]  # of the classes around it, and its own
    span: Span  # from its name to its end
    parents: tuple[str, ...]  # simple names
    marks: tuple[Node, ...]  # its annotations or decorators, as calls
    runs: bool  # the test engine would make an instance of it


@dataclass(frozen=True, eq=False)
class Declaration:
    """A function, a method or a constructor."""

    owner: Class | None
    name: str
    span: Span  # from its name to its end
    whole: Span  # with its marks
    parameters: Mapping[str, Node | None]  # each with its default; that of a variable number is a LIST
    marks: tuple[Node, ...]
    is_test: bool
    is_public: bool
    read_body: Callable[[], Node] = field(repr=False)

    @cached_property
    def body(self) -> Node:
        return self.read_body()

    @property
    def owners(self) -> tuple[str, ...]:
        return self.owner.names if self.owner else ()

    def takes(self, count: int) -> bool:
        """Whether it can be called with so many arguments."""
        defaults = self.parameters.values()
        is_open = any(default and default.form is Form.LIST for default in defaults)
        return sum(default is None for default in defaults) <= count and (is_open or count <= len(defaults))


@dataclass(frozen=True, eq=False)
class Source:
    """One file, read for its tests."""

    package: str
    imports: Mapping[str, str]  # the full name behind each simple one; behind its own, for a wildcard
    classes: Sequence[Class]
    functions: Sequence[Declaration]
    read_statements: Callable[[], Sequence[Node]] = field(repr=False)
    is_whole: bool  # it has no syntax error

    @cached_property
    def statements(self) -> Sequence[Node]:
        """All outside the functions, such as the ASSIGNMENTs of fields and constants."""
        return self.read_statements()

    @property
    def code(self) -> list[Node]:
        """Its statements, and the bodies of its functions."""
        return [*self.statements, *(function.body for function in self.functions)]

    def uses(self, library: str) -> bool:
        return any(f"{name}.".startswith(f"{library}.") for name in self.imports.values())

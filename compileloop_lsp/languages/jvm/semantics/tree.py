"""A node of the compiler's tree, and the questions that its shape answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.semantics.kinds import (
    ASSIGNMENTS,
    CALLS,
    CLASSES,
    EQUALITIES,
    JUMPS,
    LITERALS,
    ORDERINGS,
    STEPS,
    Kinds,
    NodeKind,
    Role,
)
from compileloop_lsp.languages.jvm.semantics.types import UNKNOWN, Symbol, Type

_LEVELS: tuple[Kinds, ...] = (
    ("LAMBDA_EXPRESSION", *ASSIGNMENTS),
    *(("CONDITIONAL_EXPRESSION",), ("CONDITIONAL_OR",), ("CONDITIONAL_AND",), ("OR",), ("XOR",), ("AND",)),
    EQUALITIES,
    (*ORDERINGS, "INSTANCE_OF"),
    ("LEFT_SHIFT", "RIGHT_SHIFT", "UNSIGNED_RIGHT_SHIFT"),
    ("PLUS", "MINUS"),
    ("MULTIPLY", "DIVIDE", "REMAINDER"),
    (
        *("TYPE_CAST", "LOGICAL_COMPLEMENT", "BITWISE_COMPLEMENT", "UNARY_MINUS", "UNARY_PLUS"),
        *("PREFIX_INCREMENT", "PREFIX_DECREMENT"),
    ),
)
PRECEDENCE = {kind: level for level, kinds in enumerate(_LEVELS) for kind in kinds}
SUM, PRODUCT, UNARY = PRECEDENCE["PLUS"], PRECEDENCE["MULTIPLY"], PRECEDENCE["TYPE_CAST"]
PRIMARY = UNARY + 1


@dataclass(eq=False, slots=True)
class Node:
    """Test for several kinds or roles with its methods: mypy does not check the items after an `in`."""

    kind: NodeKind
    role: Role
    path: str
    start: int
    end: int
    caret: int  # of a declaration its name, of an operation its operator
    name: str
    type: Type
    symbol: Symbol | None
    parent: "Node | None" = field(repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)

    def has_kind(self, *kinds: NodeKind) -> bool:
        return self.kind in kinds

    def has_role(self, *roles: Role) -> bool:
        return self.role in roles

    def parent_if(self, *kinds: NodeKind) -> "Node | None":
        return self.parent if self.parent and self.parent.kind in kinds else None

    def is_in(self, *kinds: NodeKind) -> bool:
        return self.parent_if(*kinds) is not None

    def child(self, role: Role) -> "Node | None":
        return next((child for child in self.children if child.role == role), None)

    def all(self, role: Role) -> list["Node"]:
        return [child for child in self.children if child.role == role]

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def find(self, *kinds: NodeKind) -> list["Node"]:
        """The nodes of these kinds in it, itself included."""
        return [node for node in self.walk() if node.kind in kinds]

    def ancestors(self) -> Iterator["Node"]:
        """This node and those around it, innermost first."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def enclosing(self, *kinds: NodeKind) -> "Node | None":
        return next((node for node in self.ancestors() if node.kind in kinds), None)

    def enclosing_role(self, *roles: Role) -> "Node | None":
        return next((node for node in self.ancestors() if node.role in roles), None)

    def at(self, span: Span) -> "Node":
        """The innermost node that covers `span`."""
        node = self
        while inner := next((c for c in node.children if c.start <= span.start and span.end <= c.end), None):
            node = inner
        return node

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def name_span(self) -> Span:
        """Of a use of a name, the part after the last dot."""
        return Span(self.end - len(self.name), self.end)

    @property
    def method(self) -> "Node | None":
        member = self.enclosing("METHOD", *CLASSES)
        return member if member and member.kind == "METHOD" else None

    @property
    def title(self) -> str:
        """Of a declaration, its name as the code spells it: a constructor has that of its class."""
        return self.parent.name if self.name == "<init>" and self.parent else self.name

    @property
    def result(self) -> Type:
        """Of a method, what it returns; of a variable, its declared type."""
        return self.symbol.type if self.symbol else UNKNOWN

    @property
    def bare(self) -> "Node":
        """Without its parentheses."""
        return self.children[0].bare if self.kind == "PARENTHESIZED" else self

    @property
    def raw(self) -> "Node":
        """Without its type arguments."""
        return self.children[0] if self.kind == "PARAMETERIZED_TYPE" else self

    @property
    def operands(self) -> "tuple[Node, Node] | None":
        left, right = self.child("LeftOperand"), self.child("RightOperand")
        return (left, right) if left and right else None

    @property
    def arguments(self) -> list["Node"]:
        return self.all("Arguments")

    @property
    def receiver(self) -> "Node | None":
        """Of a call, what stands before the dot."""
        name = self.child("MethodSelect")
        return name.child("Expression") if name else None

    @property
    def parameter_name(self) -> str:
        """Of an argument, what the called method names it."""
        if self.role != "Arguments" or not self.parent or not self.parent.symbol:
            return ""
        return "".join(self.parent.symbol.parameter_names[self.parent.arguments.index(self) :][:1])

    @property
    def precedence(self) -> int:
        return UNARY if self.has_kind("SWITCH_EXPRESSION", *STEPS) else PRECEDENCE.get(self.kind, PRIMARY)

    @property
    def needed_precedence(self) -> int:
        """What binds less tightly needs parentheses in its place."""
        parent = self.parent
        if not parent:
            return 0
        if parent.has_kind("MEMBER_SELECT", "ARRAY_ACCESS", "MEMBER_REFERENCE") and self.role != "Index":
            return PRIMARY
        level = PRECEDENCE.get(parent.kind, 0)
        regroups = not parent.has_kind("CONDITIONAL_AND", "CONDITIONAL_OR")
        tighter = (self.role == "Condition" and level) or (self.role == "RightOperand" and regroups)
        return level + 1 if tighter else level

    @property
    def null_test(self) -> "Node | None":
        """The comparison with null of which it is a side."""
        test = self.parent_if(*EQUALITIES)
        return test if test and any(side.kind == "NULL_LITERAL" for side in test.children) else None

    @property
    def ends_in_jump(self) -> bool:
        statements = self.all("Statements")
        return statements[-1].ends_in_jump if statements else self.kind in JUMPS

    @property
    def is_literal(self) -> bool:
        return self.kind in LITERALS

    @property
    def is_statement(self) -> bool:
        return self.has_role("Statements", "Statement", "ThenStatement", "ElseStatement")

    @property
    def is_variable(self) -> bool:
        """A use of one, not its declaration."""
        is_name = self.has_kind("IDENTIFIER", "MEMBER_SELECT") and self.name not in ("this", "super", "class")
        return is_name and bool(self.symbol and self.symbol.is_variable)

    @property
    def is_written(self) -> bool:
        return self.role == "Variable" or self.is_in(*STEPS)

    @property
    def is_value(self) -> bool:
        """An expression whose value is read."""
        if not self.type or self.type.kind == "VOID":
            return False
        if self.is_written or self.has_role("Type", "MethodSelect"):
            return False
        if self.is_in("EXPRESSION_STATEMENT", "CASE") and self.role != "Body":
            return False
        is_operation = PRECEDENCE.get(self.kind, 0) > 0
        return is_operation or self.is_variable or self.has_kind(*LITERALS, *CALLS, "ARRAY_ACCESS")


def returns_of(function: Node) -> list[Node]:
    """The `return` statements of a method or a lambda, without those of the lambdas and classes in it."""
    returns = function.find("RETURN")
    return [node for node in returns if node.enclosing("METHOD", "LAMBDA_EXPRESSION") is function]


def returned_values(function: Node) -> list[Node]:
    return [value for node in returns_of(function) for value in node.children]


def with_separator(item: Node, items: Sequence[Node]) -> Span:
    """What must go to take one item out of a list."""
    position = items.index(item)
    if position:
        return Span(items[position - 1].end, item.end)
    return Span(item.start, items[1].start if len(items) > 1 else item.end)

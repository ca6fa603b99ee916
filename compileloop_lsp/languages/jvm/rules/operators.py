"""Operators and dots applied to values that do not have them."""

from collections.abc import Iterator

from compileloop_lsp.core.rules import Fix
from compileloop_lsp.languages.jvm.rules.context import BAD_OPERANDS, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.conversions import convert
from compileloop_lsp.languages.jvm.semantics.kinds import ASSIGNMENTS, EQUALITIES, ORDERINGS
from compileloop_lsp.languages.jvm.semantics.tree import PRECEDENCE, Node
from compileloop_lsp.languages.jvm.semantics.types import BOXES, COLLECTION, NUMBERS, STRING, Type

_METHODS = {
    "+": ("add", "plus"),
    "-": ("subtract", "minus"),
    "*": ("multiply", "times"),
    "/": ("divide",),
    "%": ("remainder",),
}


@typed_rule(*BAD_OPERANDS)
def operator_on_objects(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    if node.kind == "UNARY_MINUS":
        yield here.fix("Call `negate`", 1.2, here.replace(node, f"{here.operand(node.children[0])}.negate()"))
    if len(node.children) != 2 or not (type := node.children[0].type) or type.unboxed in BOXES:
        return
    left, right = node.children
    target, operator, argument = here.operand(left), here.operator(node), here[right]
    if type.name in ("java.math.BigDecimal", "java.math.BigInteger") and right.type.unboxed in NUMBERS:
        argument = (
            f"{type.simple_name}.ZERO" if argument == "0" else f"{type.simple_name}.valueOf({argument})"
        )
    if node.has_kind(*ORDERINGS, *EQUALITIES):
        edit = here.replace(node, f"{target}.compareTo({argument}) {operator} 0")
        yield here.fix(f"Compare with `compareTo`, as `{operator}` needs numbers", 1.4, edit)
    assigned = f"{target} = " if node.kind in ASSIGNMENTS and not type.is_a(COLLECTION) else ""
    for method in _METHODS.get(operator.removesuffix("="), ()):
        edit = here.replace(node, f"{assigned}{target}.{method}({argument})")
        yield here.fix(f"Call `{method}`, as `{type.simple_name}` has no operators", 1.2, edit)
    if operator == "+=" and type.is_a("java.lang.Appendable"):
        yield here.fix("Call `append`", 1.2, here.replace(node, f"{target}.append({argument})"))


@typed_rule(*BAD_OPERANDS)
def wrong_operand_type(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    boolean = Type("BOOLEAN", "boolean")
    if node.has_kind("CONDITIONAL_AND", "CONDITIONAL_OR"):
        for operand in node.children:
            if operand.type and not operand.type.may_fit(boolean):
                yield from convert(here, operand, operand.type, boolean)
    elif len(node.children) == 2:
        for value, other in (node.children, node.children[::-1]):
            # Text that meets a number is meant as a number, and `==` on strings would compare identity.
            is_wanted = other.type and other.type.kind != "NULL" and other.type.name != STRING
            if value.type and value.role != "Variable" and is_wanted:
                yield from convert(here, value, value.type, other.type, other.name)
            if value.kind == "CHAR_LITERAL" and other.type.unboxed == STRING and node.has_kind(*EQUALITIES):
                negation = "!" if node.kind == "NOT_EQUAL_TO" else ""
                java = f'{negation}{here.operand(other)}.equals("{here[value][1:-1]}")'
                yield here.fix("Compare the string with a string", 1.3, here.replace(node, java))


@typed_rule(*BAD_OPERANDS)
def operator_precedence(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    test = node.parent_if("INSTANCE_OF", "EQUAL_TO", *ORDERINGS)
    if node.kind == "LOGICAL_COMPLEMENT" and test and test.start == node.start:
        yield here.fix("Negate the whole test", 1.0, *here.wrap(node.start + 1, test.end))
    if len(node.children) != 2:
        return
    left, right = node.children
    if node.kind in ORDERINGS and left.kind in ORDERINGS and left.children[1].kind == "IDENTIFIER":
        yield here.fix(
            "Split the chained comparison", 1.0, here.insert(left.end, f" && {left.children[1].name}")
        )
    elif left.kind == "PLUS" and left.type.unboxed == STRING:
        first = _first_joined_number(left)
        edits = here.wrap(first.start, node.end)
        is_ambiguous = first is not left.children[1]  # two numbers may be meant to stand side by side
        yield here.fix("Calculate before joining the text", 1.2, *edits, needs_a_test=is_ambiguous)
    elif node.has_kind("AND", "OR", "XOR") and right.has_kind(*EQUALITIES):
        yield here.fix("Apply the mask before comparing", 1.0, *here.wrap(node.start, right.children[0].end))
    elif node.kind == "CONDITIONAL_OR" and left.kind == "EQUAL_TO" and left.children[0].kind == "IDENTIFIER":
        yield here.fix(
            "Compare with each value", 1.4, here.insert(right.start, f"{left.children[0].name} == ")
        )


def _first_joined_number(text: Node) -> Node:
    """Of those that end a text: `a` in `"sum: " + a + b`."""
    head, last = text.children
    goes_on = head.kind == "PLUS" and head.type.name == STRING and head.children[1].type.is_number
    return _first_joined_number(head) if goes_on else last


@typed_rule("cant.deref")
def method_on_primitive(here: TypedContext) -> Iterator[Fix]:
    receiver, call = here.receiver, here.call
    if not receiver or not call or not (box := BOXES.get(receiver.type.name)):
        return
    name, value = here.name, here[receiver]
    arguments = [here[argument] for argument in call.arguments]
    forms = [f"{box}.{'compare' if name == 'compareTo' else name}({', '.join([value, *arguments])})"]
    forms.append(f"Math.{name}({', '.join([value, *arguments])})")
    place = call
    if name == "equals" and len(arguments) == 1:
        negation = call.parent_if("LOGICAL_COMPLEMENT")
        place, level = negation or call, PRECEDENCE["EQUAL_TO"]
        other = here.operand(call.arguments[0], level + 1)
        forms = [here.fitted(place, f"{value} {'!=' if negation else '=='} {other}", level)]
    elif name == f"{receiver.type.name}Value":
        forms = [value]
    for java in forms:
        yield here.fix(
            f"Write `{java}`, since `{receiver.type.name}` has no methods", 1.2, here.replace(place, java)
        )

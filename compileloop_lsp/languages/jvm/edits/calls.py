"""A wrong method, wrong arguments, or a call that is missing."""

from collections.abc import Iterator
from itertools import combinations
from math import sqrt

from compileloop_lsp.core.spelling import likeness, word_set
from compileloop_lsp.languages.jvm.edits.code import Code, edit_rule
from compileloop_lsp.languages.jvm.semantics.kinds import CALLS
from compileloop_lsp.languages.jvm.semantics.tree import UNARY, Node
from compileloop_lsp.languages.jvm.semantics.types import MAP, STRING, Symbol
from compileloop_lsp.search.edits import Change

# Words that are taken for each other, in the names of any library.
_CONFUSED = [
    set(group.split())
    for group in (
        "min max",
        "first last",
        "before after",
        "plus minus",
        "add subtract",
        "multiply divide",
        "add remove",
        "push add offer",
        "peek poll pop",
        "upper lower",
        "starts ends contains equals",
        "start end",
        "any all none",
        "floor ceil ceiling round",
        "higher lower",
        "head tail",
        "left right",
        "next previous",
        "key value",
        "and or",
        "empty present blank",
        "skip limit",
        "take drop",
        "natural reverse",
        "increment decrement",
        "retain remove",
        "leading trailing",
        "days weeks months years",
        "millis seconds minutes hours",
    )
]
_FORGOTTEN = {
    "trim": 0.3,
    "strip": 0.15,
    "toLowerCase": 0.3,
    "toUpperCase": 0.25,
    "reversed": 0.4,
    "reverse": 0.15,
    "negate": 0.15,
    "abs": 0.15,
    "sorted": 0.25,
    "distinct": 0.25,
    "stripTrailingZeros": 0.1,
    "normalize": 0.1,
}
_SIBLING_CLASSES = [
    [f"{package}.{name}" for name in names.split()]
    for package, names in (
        ("java.util", "LinkedHashSet TreeSet HashSet"),
        ("java.util", "LinkedHashMap TreeMap HashMap"),
        ("java.lang", "IllegalArgumentException IllegalStateException IndexOutOfBoundsException"),
    )
]
_OPPOSITE_ORDER = {"isBefore": "isAfter", "isAfter": "isBefore", "before": "after", "after": "before"}
_MOST_SIBLINGS = 12


@edit_rule("METHOD_INVOCATION", "MEMBER_REFERENCE")
def other_method(code: Code, node: Node) -> Iterator[Change]:
    old = node.symbol
    if not old or not old.is_method:
        return
    family = _family(code, node)
    # As a member of the receiver's type, its types are in the same terms as its siblings'.
    old = next((m for m in family if m.name == old.name and _takes_the_same(m, old, node)), old)
    ignored = node.is_in("EXPRESSION_STATEMENT")
    siblings = {
        m.name: _closeness(m.name, old.name)
        for m in family
        if m.name != old.name
        and _takes_the_same(m, old, node)
        and (m.type.fits(old.type) or m.type.fits(node.type) or (ignored and _has_effect(m)))
    }
    for new in sorted(siblings, key=lambda new: -siblings[new])[:_MOST_SIBLINGS]:
        weight = max(siblings[new], (0.6 if old.path else 0.2) / sqrt(len(siblings)))
        yield Change(node.span, _calling(code, node, new), weight)


@edit_rule("METHOD_INVOCATION")
def other_boundary(code: Code, node: Node) -> Iterator[Change]:
    """`isBefore` is the `<` of dates, and `!isAfter` their `<=`."""
    opposite = _OPPOSITE_ORDER.get(node.children[0].name) if len(node.arguments) == 1 else None
    if opposite and (negation := node.parent_if("LOGICAL_COMPLEMENT")):
        yield code.change(negation, _calling(code, node, opposite), 1.0)
    elif opposite:
        yield code.change(node, f"!{_calling(code, node, opposite)}", 1.0, UNARY)


@edit_rule()
def overwritten_entry(code: Code, node: Node) -> Iterator[Change]:
    """`put` is the `=` of maps, and `merge` their `+=`."""
    owner, arguments = node.receiver, node.arguments
    if not owner or not owner.type.is_a(MAP) or not owner.type.arguments:
        return
    value = owner.type.arguments[-1]
    if node.symbol and node.symbol.name == "put" and value and len(arguments) == 2:
        adder = "sum" if value.is_number else "add" if value.package == "java.math" else None
        if adder:
            entry = ", ".join(code[argument] for argument in arguments)
            yield Change(node.span, f"{code[owner]}.merge({entry}, {value.simple_name}::{adder})", 0.6)


@edit_rule()
def swapped_arguments(code: Code, node: Node) -> Iterator[Change]:
    arguments = node.arguments
    names = node.symbol.parameter_names if node.symbol else ()
    for (i, first), (j, second) in combinations(enumerate(arguments), 2):
        if first.type.fits(second.type) or second.type.fits(first.type):
            crossed = j < len(names) and (
                likeness(code[first], names[j]) + likeness(code[second], names[i])
                > likeness(code[first], names[i]) + likeness(code[second], names[j])
            )
            swap = code.swap(first, second, 0)
            text = code.text[node.start : first.start] + swap.text + code.text[second.end : node.end]
            yield Change(node.span, text, 1.5 if crossed else 0.7 / (j - i))
    owner = node.receiver
    if owner and owner.is_value and len(arguments) == 1 and owner.type.same(arguments[0].type):
        (argument,) = arguments
        text = code.operand(argument) + code.text[owner.end : argument.start] + code[owner] + ")"
        yield Change(node.span, text, 0.5)


@edit_rule()
def missing_call(code: Code, node: Node) -> Iterator[Change]:
    """A value that should have been converted first, by a method of its own or by one of this class."""
    if not node.is_value or node.is_literal or not node.type or node.type.kind == "BOOLEAN":
        return
    done = {part.symbol.name for part in (*node.walk(), *node.ancestors()) if part.symbol}
    if node.type.is_object:
        yield from _converted_by_itself(code, node, done)
    yield from _converted_by_this_class(code, node, done)


def _converted_by_itself(code: Code, node: Node, done: set[str]) -> Iterator[Change]:
    for method in code.usable(node.type, static=False):
        converts = method.is_method and method.takes(0) and method.type.fits(node.type)
        weight = _FORGOTTEN.get(method.name, 0.1 if method.path else 0)
        if converts and weight and method.name not in done:
            yield code.change(node, f"{code.operand(node)}.{method.name}()", weight)


def _converted_by_this_class(code: Code, node: Node, done: set[str]) -> Iterator[Change]:
    weight = 0.25 if node.type.is_object else 0.08
    for method in code.own_methods(node):
        converts = len(method.parameter_types) == 1 and method.type.same(method.parameter_types[0])
        if converts and method.type.same(node.type) and (method.name not in done or _is_own_result(node)):
            yield code.change(node, f"{method.name}({code[node]})", weight)


@edit_rule(*CALLS)
def ignored_result(code: Code, node: Node) -> Iterator[Change]:
    if not node.is_in("EXPRESSION_STATEMENT"):
        return
    if node.type.is_a("java.lang.Throwable"):
        yield Change(node.span, f"throw {code[node]}", 1.5)
    if node.type.is_a("java.lang.StringBuilder") or node.type.unboxed in ("void", ""):
        return
    first = next((part for part in node.walk() if part.is_value and part.is_variable), None)
    if first and node.type.fits(first.type):
        yield Change(node.span, f"{code[first]} = {code[node]}", 1.5)
    for variable in code.variables_at(node):
        if variable.type.same(node.type) and not variable.is_final:
            yield Change(node.span, f"{variable.name} = {code[node]}", 0.2)
    if node.method and node.type.fits(node.method.result):
        yield Change(node.span, f"return {code[node]}", 0.1 if node.type.unboxed == "boolean" else 0.4)


@edit_rule("NEW_CLASS")
def other_class(code: Code, node: Node) -> Iterator[Change]:
    if not (created := node.child("Identifier")):
        return
    for family in (family for family in _SIBLING_CLASSES if node.type.name in family):
        for rank, sibling in enumerate(other for other in family if other != node.type.name):
            text, imports = code.library_class(sibling)
            yield Change(created.raw.span, text, 0.4 - 0.1 * rank, imports=imports)


def _calling(code: Code, call: Node, method: str) -> str:
    """The text of a call or a method reference, with another method's name."""
    name = (call.child("MethodSelect") or call).name_span
    return code.text[call.start : name.start] + method + code.text[name.end : call.end]


def _family(code: Code, call: Node) -> list[Symbol]:
    """The methods that could be called in the same way."""
    assert call.symbol
    owner = call.receiver or call.child("QualifierExpression")
    members = code.usable(owner.type, call.symbol.is_static) if owner else code.own_methods(call)
    return [member for member in members if member.is_method]


def _takes_the_same(method: Symbol, old: Symbol, call: Node) -> bool:
    if method.signature[1:] == old.signature[1:]:
        return True
    return call.kind != "MEMBER_REFERENCE" and method.accepts([argument.type for argument in call.arguments])


def _has_effect(method: Symbol) -> bool:
    """Calling a query in place of a command only deletes the statement in disguise."""
    queries = {"get", "is", "has", "contains", "equals", "size", "index", "peek", "to", "stream", "iterator"}
    return queries.isdisjoint(word_set(method.name)) and not method.type.is_a(STRING)


def _closeness(new: str, old: str) -> float:
    differing = word_set(new) ^ word_set(old)
    if len(differing) == 2 and any(differing <= group for group in _CONFUSED):
        return 0.9
    return 0.5 if word_set(new) > word_set(old) or word_set(new) < word_set(old) else 0.6 * likeness(new, old)


def _is_own_result(node: Node) -> bool:
    """Whether `node` is no call of the enclosing method yet, so that calling that would be a missing recursion."""
    return bool(node.method and node.symbol is not node.method.symbol and node.role == "Arguments")

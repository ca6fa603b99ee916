"""Values and declarations whose types do not agree."""

from collections.abc import Iterator

from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.spelling import is_same_name, likeness_cost
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import (
    BAD_OPERANDS,
    INAPPLICABLE,
    MISMATCH,
    UNRESOLVED,
    TypedContext,
    typed_rule,
)
from compileloop_lsp.languages.jvm.rules.conversions import (
    IMPLEMENTATIONS,
    OPTIONALS,
    convert,
    null_tests,
    unwrappings,
)
from compileloop_lsp.languages.jvm.rules.values import getters, values_of
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import (
    BOXES,
    NUMBERS,
    OBJECT,
    STREAM,
    STRING,
    UNKNOWN,
    Symbol,
    Type,
    simple_name,
)


def _found_and_wanted(here: TypedContext) -> tuple[Type, Type] | None:
    types = here.detail.types[-2:]
    inferring = any(
        code.startswith("compiler.misc.infer")
        or "upper.bounds" in code
        or code.endswith(".incompatible.bounds")
        for code in here.detail.codes
    )
    if len(types) == 2 and all(types) and not inferring:
        return types[0], types[1]
    # When inference fails, javac speaks of type variables, and the tree says more.
    holder = _holder(here)
    wanted = holder.result if holder else UNKNOWN
    found = here.node.type or here.node.result or next(iter(types), UNKNOWN)
    return (found, wanted) if found and wanted else None


def _holder(here: TypedContext) -> Node | None:
    """The declaration of the variable or method that receives the value at the error."""
    node = here.node
    while node.role != "Condition" and (outer := node.parent_if("PARENTHESIZED", "CONDITIONAL_EXPRESSION")):
        node = outer
    parent = node.parent
    if not parent:
        return None
    if parent.kind == "VARIABLE":
        return parent
    if parent.kind == "ENHANCED_FOR_LOOP":
        return parent.child("Variable")
    if parent.kind == "ASSIGNMENT":
        return here.declaration(parent.children[0].symbol)
    function = parent.enclosing("METHOD", "LAMBDA_EXPRESSION")
    return function if parent.kind == "RETURN" and function and function.kind == "METHOD" else None


def retype(
    here: TypedContext, declaration: Node | None, type: Type, cost: float, spreads: bool = False
) -> Iterator[Fix]:
    written = declaration and (declaration.child("Type") or declaration.child("ReturnType"))
    if not declaration or not written or not type or type.kind == "NULL" or type.kind == "VOID":
        return
    if declaration.path == here.path or not any(here.unseen([type])):
        summary = f"Declare `{declaration.name}` as `{here.spell(type)}`"
        edit = Edit(declaration.path, written.span, here.spell(type))
        yield here.fix(summary, cost, edit, imports=[type], spreads=spreads)


@typed_rule(*MISMATCH)
def wrong_value_type(here: TypedContext) -> Iterator[Fix]:
    if types := _found_and_wanted(here):
        holder = _holder(here)
        yield from convert(here, here.node, *types, hint=holder.name if holder else here.node.parameter_name)


@typed_rule(*MISMATCH)
def declared_type(here: TypedContext) -> Iterator[Fix]:
    holder, types = _holder(here), _found_and_wanted(here)
    found = types[0] if types else here.node.type
    if not holder or not holder.symbol or not found:
        return
    cost = _cost_of_retyping(here, holder, holder.symbol, found)
    yield from retype(here, holder, found, cost)
    for type, extra in _types_in_place_of(here, found, holder.symbol):
        yield from retype(here, holder, type, cost + extra)


def _cost_of_retyping(here: TypedContext, holder: Node, symbol: Symbol, found: Type) -> float:
    declared = symbol.type
    is_local = holder.kind == "VARIABLE" and not symbol.owner
    cost = 1.4 if is_local or declared.kind == "VOID" else 2.2
    if found.is_a(*OPTIONALS, STREAM, "java.lang.StringBuilder") or found.name == OBJECT:
        cost += 1.2  # these are mostly steps on the way to a value
    are_numbers = found.unboxed in NUMBERS and declared.unboxed in NUMBERS
    if are_numbers and (declared.unboxed == "char" or holder.kind == "METHOD"):
        cost += 1.0  # its users would mostly still compile, and get another kind of number
    if here.node.is_literal and not is_local:
        cost -= 0.4
    return cost


def _types_in_place_of(here: TypedContext, found: Type, holder: Symbol) -> Iterator[tuple[Type, float]]:
    """What else the holder of a `found` may be declared as, each with what it adds to the cost."""
    declared = holder.type
    if found.kind == "NULL":  # what else it is given says more
        for use in here.references(holder):
            if use.role == "Variable" and use.parent:
                yield use.parent.children[-1].type, 0
        if declared.is_primitive:
            yield Type("DECLARED", f"java.lang.{BOXES[declared.name]}"), 0.3
    # A collection is declared by its interface.
    for interface, implementation in IMPLEMENTATIONS.items():
        if found.name == implementation and declared and len(declared.arguments) == len(found.arguments):
            general = Type("DECLARED", interface, "java.util", frozenset(), declared.arguments)
            is_everyday = interface.endswith((".List", ".Set", ".Map"))
            yield general, -0.2 if is_everyday else 0


@typed_rule(
    *MISMATCH,
    *BAD_OPERANDS,
    *INAPPLICABLE,
    *UNRESOLVED,
    "cant.deref",
    "illegal.initializer.for.type",
    "array.req",
)
def wrongly_declared_source(here: TypedContext) -> Iterator[Fix]:
    """The value is right, but the variable or method that it comes from was declared with another type."""
    types = _found_and_wanted(here) if here.code.startswith(MISMATCH) else None
    if types and (declaration := here.declaration(here.node.symbol)) and here.node.kind != "NEW_CLASS":
        # The type of a parameter or a member is a promise to other code.
        cost = 1.9 if declaration.role == "Statements" else 3.4 if declaration.role == "Parameters" else 2.6
        yield from retype(here, declaration, types[1], 1.3 if types[0].kind == "VOID" else cost)
    for node in (here.node, *here.node.children[:2]):
        declaration = here.declaration(node.symbol) if node.kind == "IDENTIFIER" else None
        value = declaration and declaration.child("Initializer")
        if declaration and value and value.type is not declaration.type and not value.type.is_primitive:
            yield from retype(here, declaration, value.type, 2.2)
    holder = here.node.parent_if("VARIABLE")
    if here.node.kind == "NEW_ARRAY" and holder and (written := holder.child("Type")):
        yield here.fix(f"Declare `{holder.name}` as an array", 1.0, here.insert(written.end, "[]"))


@typed_rule(*MISMATCH)
def other_variable(here: TypedContext) -> Iterator[Fix]:
    types = _found_and_wanted(here)
    if types and here.node.kind == "IDENTIFIER":
        for value in values_of(here, types[1], here.node.parameter_name)[:3]:
            cost = 0.5 + (likeness_cost(here.name, value.text) or 3.2 + value.cost)
            guess = f"`{value.text}` was chosen only for its type" if cost > 3 or here.broke_from_afar else ""
            yield here.fix(
                f"Use `{value.text}` in place of `{here.name}`",
                cost,
                here.replace(here.node, value.text),
                guess=guess,
                needs_a_test=not is_same_name(here.name, value.text),
            )


@typed_rule(*MISMATCH, "type.found.req", "unexpected.type", "cant.assign.val", *BAD_OPERANDS)
def assignment_as_comparison(here: TypedContext) -> Iterator[Fix]:
    for node in (*list(here.node.ancestors())[:4], *here.node.children):
        node = node.bare
        if node.kind == "ASSIGNMENT" and not node.is_in("EXPRESSION_STATEMENT"):
            left, right = node.children
            if left.type.name == right.type.name == STRING:
                edit = here.replace(node, f"{here.operand(left)}.equals({here[right]})")
                yield here.fix("Compare with `equals`, where `=` would assign", 0.6, edit)
            else:
                edit = here.replace(Span(node.caret, node.caret + 1), "==")
                yield here.fix("Compare with `==`, where `=` would assign", 0.8, edit)


@typed_rule("type.found.req")
def primitive_type_argument(here: TypedContext) -> Iterator[Fix]:
    if box := BOXES.get(here[here.node]):
        yield here.fix(
            f"Use `{box}`, since a type argument cannot be primitive", 0.8, here.replace(here.node, box)
        )


@typed_rule(
    *MISMATCH,
    "wrong.number.type.args",
    "type.doesnt.take.params",
    "cant.apply.diamond",
    "generic.array.creation",
)
def type_arguments(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    written = (
        node.child("Identifier") or node.child("Type") if node.has_kind("NEW_CLASS", "NEW_ARRAY") else node
    )
    if written and written.kind == "PARAMETERIZED_TYPE":
        arguments = Span(written.children[0].end, written.end)
        if written.role == "Identifier":
            yield here.fix("Let the compiler infer the type arguments", 1.3, here.replace(arguments, "<>"))
        yield here.fix(
            f"Remove the type arguments of `{here[written.children[0]]}`", 2.6, here.replace(arguments, "")
        )
    # Elements of a raw collection are plain objects.
    types = _found_and_wanted(here)
    if types and types[0].name == OBJECT:
        for use in node.walk():
            declaration = here.declaration(use.symbol)
            raw = declaration and declaration.path == here.path and declaration.child("Type")
            if raw and raw.kind == "IDENTIFIER" and raw.type.package == "java.util":
                element = BOXES.get(types[1].name) or here.spell(types[1])
                yield here.fix(
                    f"Give `{use.name}` its element type", 1.2, here.insert(raw.end, f"<{element}>")
                )


@typed_rule("abstract.cant.be.instantiated", *MISMATCH)
def wrong_implementation(here: TypedContext) -> Iterator[Fix]:
    written = here.node.child("Identifier") if here.node.kind == "NEW_CLASS" else None
    if not written:
        return
    name, holder = written.raw, _holder(here)
    for type in (name.type, holder.result if holder else UNKNOWN):
        if implementation := IMPLEMENTATIONS.get(type.name):
            simple = simple_name(implementation)
            yield here.fix(f"Create a `{simple}`", 1.1, here.replace(name, simple), imports=[implementation])


@typed_rule(*UNRESOLVED)
def member_of_wrapped_value(here: TypedContext) -> Iterator[Fix]:
    receiver = here.receiver
    if not receiver or not receiver.type:
        return
    if receiver.type.name in OPTIONALS:
        yield from _missing_unwrapping(here, receiver)
    else:
        yield from _needless_unwrapping(here, receiver)
    yield from _casts_to_tested_type(here, receiver)


def _missing_unwrapping(here: TypedContext, optional: Node) -> Iterator[Fix]:
    called = optional.symbol.name if optional.symbol and optional.symbol.is_method else ""
    summary = f"Take `{here.name}` from the Optional's value"
    for unwrapped in unwrappings(here, optional, optional.type):
        if not unwrapped.text.endswith("(null)"):
            edits = (here.replace(optional, unwrapped.text), *null_tests(here, called))
            yield here.fix(summary, unwrapped.cost, *edits, carries=called, note=unwrapped.note)


def _needless_unwrapping(here: TypedContext, receiver: Node) -> Iterator[Fix]:
    source, call = receiver.symbol, here.call
    if not call or here.name not in ("get", "orElse", "orElseThrow"):
        return
    if not source or not source.is_method or not source.path:
        return
    if [here[argument] for argument in call.arguments] in ([], ["null"]):
        summary = f"Drop `{here.name}`, since `{source.name}` returns no Optional"
        yield here.fix(summary, 2.0, here.replace(Span(receiver.end, call.end), ""), carries=source.name)


def _casts_to_tested_type(here: TypedContext, receiver: Node) -> Iterator[Fix]:
    """A test with `instanceof` shows which subtype is meant."""
    for test in here.method.find("INSTANCE_OF") if here.method else ():
        subtype = next((node for node in test.walk() if node.role == "Type"), None)
        if subtype and test.end < receiver.start and here[test.children[0]] == here[receiver]:
            edit = here.replace(receiver, f"(({here[subtype]}) {here[receiver]})")
            yield here.fix(f"Cast `{here[receiver]}` to the type that was tested", 1.5, edit)


@typed_rule("foreach.not.applicable.to.type")
def loop_over_non_iterable(here: TypedContext) -> Iterator[Fix]:
    loop = here.node.enclosing("ENHANCED_FOR_LOOP")
    if not loop or not (value := loop.child("Expression")) or not (variable := loop.child("Variable")):
        return
    for access, member in getters(here, value.type):
        if member.type.kind == "ARRAY" or member.type.is_a("java.lang.Iterable"):
            exact = member.type.element.unboxed == variable.type.unboxed
            edit = here.replace(value, here.operand(value) + access)
            yield here.fix(f"Loop over `{access[1:]}`", 1.2 if exact else 2.0, edit)

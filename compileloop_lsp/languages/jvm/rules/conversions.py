"""Ways to turn a value of one type into the type that is wanted."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix, choosing
from compileloop_lsp.core.spelling import overlap
from compileloop_lsp.languages.jvm.follow.results import presence_test
from compileloop_lsp.languages.jvm.rules.context import TypedContext
from compileloop_lsp.languages.jvm.rules.values import getters
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import (
    BOXES,
    COLLECTION,
    MAP,
    NUMBERS,
    OBJECT,
    STREAM,
    STRING,
    SUFFIXES,
    Type,
    simple_name,
)
from compileloop_lsp.languages.jvm.sources import release_of

OPTIONALS = tuple(f"java.util.Optional{number}" for number in ("", "Int", "Long", "Double"))
IMPLEMENTATIONS = {
    **dict.fromkeys(("java.util.List", COLLECTION), "java.util.ArrayList"),
    **dict.fromkeys(("java.util.Queue", "java.util.Deque"), "java.util.ArrayDeque"),
    **dict.fromkeys(("java.util.SortedSet", "java.util.NavigableSet"), "java.util.TreeSet"),
    **dict.fromkeys(("java.util.SortedMap", "java.util.NavigableMap"), "java.util.TreeMap"),
    "java.util.Set": "java.util.HashSet",
    MAP: "java.util.HashMap",
}
_FACTORIES = ("valueOf", "of", "parse", "from", "fromString", "compile")
# Of the JDK's methods without arguments, those that give the same value in another form.
_VIEWS = (
    "to",
    "as",
    "intValue",
    "longValue",
    "doubleValue",
    "floatValue",
    "getBytes",
    "stream",
    "boxed",
    "name",
)
_CONTENTS = (
    "get",
    "join",
    "getValue",
    "getKey",
    "values",
    "keySet",
    "entrySet",
    "size",
    "length",
    "getMessage",
)


class Conversion(NamedTuple):
    text: str
    cost: float
    imports: tuple[str | Type, ...] = ()
    note: str = ""
    needs_a_test: bool = False  # the value loses something, or gets a meaning that we chose


def convert(here: TypedContext, value: Node, found: Type, wanted: Type, hint: str = "") -> Iterator[Fix]:
    """Fixes that make `value` a `wanted`. `hint` is the name of the variable or parameter that receives it."""
    called = _called(value)
    for source in (_literals, _primitives, _optionals, _containers, _constructions, _suppliers, _casts):
        for text, cost, imports, note, needs_a_test in source(here, value, found, wanted):
            summary = f"Convert the `{here.spell(found)}` to `{here.spell(wanted)}`"
            edits = [here.replace(value, text)]
            if source is _optionals and found.name in OPTIONALS and (tests := list(null_tests(here, called))):
                summary += f", and test `{called}` for presence in place of null"
                edits, cost = edits + tests, cost - 0.5
            is_same = source in (_optionals, _suppliers, _containers, _constructions, _literals)
            guess = "" if is_same and _keeps_meaning(found, wanted) else _unshown(here, value, wanted)
            fix = here.fix(summary, cost, *edits, imports=imports, carries=called, note=note, guess=guess)
            yield replace(fix, needs_a_test=needs_a_test)
    yield from _parts(here, value, found, wanted, hint)


@choosing
def _parts(here: TypedContext, value: Node, found: Type, wanted: Type, hint: str) -> Iterator[Fix]:
    """Fixes that take something out of the value."""
    for access, member in getters(here, found):
        if not member.type.may_fit(wanted) or found.name in OPTIONALS:
            continue
        is_a_view = member.name.startswith(_VIEWS)
        if member.path or is_a_view or member.name in _CONTENTS:
            fit = overlap(f"{value.name}_{member.name}", hint)
            cost = 1.9 if is_a_view else 2.3
            cost -= 0.5 * (member.name == f"to{wanted.simple_name}")
            cost += 0.3 * (member.type.unboxed != wanted.unboxed)
            edit = here.replace(value, here.operand(value) + access)
            # As in `file.toPath()`: the class itself says what it is as the other type.
            is_same = member.name == f"to{wanted.simple_name}" and _keeps_meaning(found, wanted)
            is_evident = (is_a_view and not member.path) or is_same or 1 in (fit, overlap(member.name, hint))
            yield here.fix(
                f"Use the `{access[1:]}` of `{here[value]}`",
                cost - 1.5 * fit,
                edit,
                carries=_called(value),
                guess="" if is_same else _unshown(here, value, wanted),
                needs_a_test=not is_evident,
            )


def _called(value: Node) -> str:
    """The name of the project's method that gives it, if one does."""
    return value.symbol.name if value.symbol and value.symbol.is_method and value.symbol.path else ""


def _unshown(here: TypedContext, value: Node, wanted: Type) -> str:
    """A type mostly changes because the meaning has: an id became a name, or seconds a date."""
    if not here.broke_from_afar:
        return ""
    return f"your change does not show that `{here[value]}` means the same as a `{here.spell(wanted)}`"


def _keeps_meaning(found: Type, wanted: Type) -> bool:
    """Whether the value is only put into something, or taken out. A number's unit or a text's format would be ours."""
    if found.name in OPTIONALS:
        return found.element.fits(wanted) or wanted.is_number
    if found.unboxed in NUMBERS:
        return wanted.unboxed in NUMBERS or wanted.is_a("java.lang.Iterable", *OPTIONALS)
    return wanted.unboxed not in (*BOXES, STRING)


def _literals(here: TypedContext, value: Node, found: Type, wanted: Type) -> Iterator[Conversion]:
    text = here[value]
    inner = text[1:-1]
    if value.kind == "STRING_LITERAL":
        yield from _from_string_literal(here, inner, wanted)
    elif value.kind == "CHAR_LITERAL" and wanted.is_a("java.lang.CharSequence"):
        yield Conversion('"\\""' if inner == '"' else f'"{inner}"', 0.9)
    elif value.has_kind("INT_LITERAL", "DOUBLE_LITERAL", "LONG_LITERAL", "FLOAT_LITERAL"):
        yield from _from_number_literal(text, wanted.unboxed)


def _from_string_literal(here: TypedContext, inner: str, wanted: Type) -> Iterator[Conversion]:
    is_number = inner.lstrip("-").replace(".", "", 1).isdigit()
    if wanted.unboxed == "char":
        escaped = {"'": r"\'", r"\"": '"'}.get(inner, inner)
        yield Conversion(f"'{escaped}'", 0.9)
    elif wanted.unboxed in BOXES and (is_number or inner in ("true", "false")):
        yield Conversion(re.sub(r"^(-?)0+(?=\d)", r"\1", inner), 1.0)  # a leading zero would make it octal
    elif any(constant.name == inner.upper() for constant in wanted.constants):
        yield Conversion(f"{here.spell(wanted)}.{inner.upper()}", 1.0, (wanted,))


def _from_number_literal(text: str, target: str) -> Iterator[Conversion]:
    digits = text if text.lower().startswith("0x") else text.rstrip("lLfFdD")
    if suffix := SUFFIXES.get(target):
        yield Conversion(digits + suffix, 1.0)
    elif target == "int":
        yield Conversion(digits.removesuffix(".0"), 1.3)
    elif target == "boolean" and text in ("0", "1"):
        yield Conversion("true" if text == "1" else "false", 1.4)
    elif target == STRING:
        yield Conversion(f'"{text}"', 1.6)
    elif target == "java.math.BigDecimal":
        yield Conversion(_big_decimal(text, digits), 1.5, (target,))


def _big_decimal(literal: str, digits: str) -> str:
    if constant := {"0": "ZERO", "1": "ONE", "10": "TEN"}.get(literal):
        return f"BigDecimal.{constant}"
    # The constructor knows neither underscores nor other bases.
    is_plain = re.fullmatch(r"-?(?!0\d)[\d.]+", digits)
    return f'new BigDecimal("{digits}")' if is_plain else f"BigDecimal.valueOf({literal})"


def _primitives(here: TypedContext, value: Node, found: Type, wanted: Type) -> Iterator[Conversion]:
    source, target = found.unboxed, wanted.unboxed
    if source == STRING and target == "char":
        yield Conversion(f"{here.operand(value)}.charAt(0)", 2.4, needs_a_test=True)
    elif source == STRING and target in BOXES and value.kind != "STRING_LITERAL":
        yield Conversion(f"{BOXES[target]}.parse{target.capitalize()}({here[value]})", 1.7)
    elif target == STRING or wanted.name == "java.lang.CharSequence":
        yield from _to_text(here, value, found)
    elif source in NUMBERS and target in NUMBERS:
        yield from _to_other_number(here, value, found, target)
    elif target == "boolean":
        yield from _to_boolean(here, value, found)


def _to_text(here: TypedContext, value: Node, found: Type) -> Iterator[Conversion]:
    if found.unboxed in BOXES:
        yield Conversion(f"String.valueOf({here[value]})", 1.8)
    elif found.kind == "DECLARED" and found.name not in OPTIONALS:
        owner = next((member.owner for member in found.members if member.signature == ("toString",)), "")
        if found.is_a("java.lang.CharSequence"):
            yield Conversion(f"{here.operand(value)}.toString()", 1.1)
        elif owner != OBJECT or found.name == OBJECT:
            yield Conversion(f"{here.operand(value)}.toString()", 2.4)


def _to_other_number(here: TypedContext, value: Node, found: Type, target: str) -> Iterator[Conversion]:
    text, operand, source = here[value], here.operand(value), found.unboxed
    if not found.is_primitive:
        yield Conversion(f"{operand}.{target}Value()", 2.0)
        return
    loses = NUMBERS.index(source) > NUMBERS.index(target) and source in ("float", "double")
    note = f"The cast to `{target}` drops what does not fit." if loses else ""
    yield Conversion(f"({target}) {operand}", 1.8, note=note, needs_a_test=loses)
    # A cast binds tighter than arithmetic, and may be what one operand alone had.
    if operand != text:
        yield Conversion(f"({target}) {text}", 2.0, note=note, needs_a_test=loses)


def _to_boolean(here: TypedContext, value: Node, found: Type) -> Iterator[Conversion]:
    operand = here.operand(value)
    if found.unboxed in NUMBERS:
        yield Conversion(f"{operand} != 0", 2.6, needs_a_test=True)
    elif value.kind != "ASSIGNMENT" and found.name not in OPTIONALS:
        if found.is_a(COLLECTION, MAP, STRING):
            yield Conversion(f"!{operand}.isEmpty()", 2.6, needs_a_test=True)
        yield Conversion(f"{operand} != null", 2.8, needs_a_test=True)


def unwrappings(here: TypedContext, value: Node, found: Type) -> Iterator[Conversion]:
    """An empty Optional becomes null only where the code goes on to test for null."""
    operand = here.operand(value)
    holder = value.parent_if("VARIABLE") or (value.parent and value.parent.child("Variable"))
    tested = holder and any(use.null_test for use in here.references(holder.symbol))
    if value.is_in("RETURN") and (method := here.method):
        returns_null = any(null.is_in("RETURN") for null in method.find("NULL_LITERAL"))
        calls = (use.parent for use in here.references(method.symbol) if use.parent)
        tested = returns_null or any(_reaches_null_test(here, call) for call in calls)
    yield Conversion(f"{operand}.orElse(null)", 1.1 if tested else 2.2)
    for call, cost in (
        ("orElseThrow", 1.6),
        ("get", 2.4),
        (f"getAs{found.simple_name.removeprefix('Optional')}", 2.4),
    ):
        yield Conversion(f"{operand}.{call}()", cost, note="This throws when the Optional is empty.")


def null_tests(here: TypedContext, method: str) -> Iterator[Edit]:
    """Comparing an Optional with null compiles, so no error leads to these callers of a changed method."""
    for file in here.callers if method else ():
        release = release_of(here.corpus.layout, file.path)
        for call in file.tree.find("METHOD_INVOCATION"):
            if optional_method(call) == method and (test := call.null_test):
                yield file.replace(test, presence_test(file[call], test, release))


def optional_method(value: Node) -> str:
    """The name of the project's method that gives it, if that returns an Optional."""
    return _called(value) if value.result.name in OPTIONALS else ""


def _reaches_null_test(here: TypedContext, call: Node) -> bool:
    holder = call.parent_if("VARIABLE")
    uses = here.references(holder.symbol) if holder else []
    return any(node.null_test for node in (call, *uses))


def _optionals(here: TypedContext, value: Node, found: Type, wanted: Type) -> Iterator[Conversion]:
    if found.name in OPTIONALS and wanted.name not in OPTIONALS:
        yield from unwrappings(here, value, found)
        if wanted.name == "boolean":
            yield Conversion(f"{here.operand(value)}.isPresent()", 1.7)
    elif wanted.name == OPTIONALS[0] and found.name != OPTIONALS[0]:
        never_null = found.is_primitive or value.kind == "NEW_CLASS" or value.is_literal
        yield Conversion(f"Optional.of({here[value]})", 1.3 if never_null else 1.6, OPTIONALS[:1])
        yield Conversion(f"Optional.ofNullable({here[value]})", 1.4, OPTIONALS[:1])


def _containers(here: TypedContext, value: Node, found: Type, wanted: Type) -> Iterator[Conversion]:
    text, operand = here[value], here.operand(value)
    implementation = IMPLEMENTATIONS.get(wanted.name, wanted.name)
    copy = f"new {simple_name(implementation)}<>"
    if found.is_a(STREAM):
        collectors = ("java.util.stream.Collectors",)
        for name in ("List", "Set") if wanted.is_a("java.lang.Iterable") else ():
            yield Conversion(f"{operand}.collect(Collectors.to{name}())", 2.0, collectors)
        if wanted.name == STRING:
            yield Conversion(f"{operand}.collect(Collectors.joining())", 2.8, collectors)
        if wanted.kind == "ARRAY":
            yield Conversion(f"{operand}.toArray({here.spell(wanted)}::new)", 2.0)
    elif wanted.is_a("java.lang.Iterable", MAP):
        if found.kind == "ARRAY":
            yield Conversion(f"Arrays.asList({text})", 1.6, ("java.util.Arrays",))
            yield Conversion(f"{copy}(Arrays.asList({text}))", 2.0, ("java.util.Arrays", implementation))
        elif found.is_a(COLLECTION, MAP) and value.kind != "NEW_CLASS":
            yield Conversion(f"{copy}({text})", 1.8, (implementation,))
        elif found.may_fit(wanted.element):
            for name in ("List", "Set"):
                yield Conversion(f"{name}.of({text})", 2.3, (f"java.util.{name}",))
            yield Conversion(f"Collections.singletonList({text})", 2.5, ("java.util.Collections",))
    elif wanted.kind == "ARRAY" and found.is_a(COLLECTION):
        yield Conversion(f"{operand}.toArray(new {here.spell(wanted.element)}[0])", 1.7)
    elif wanted.name == STRING and found.kind == "ARRAY" and found.element.unboxed == "char":
        yield Conversion(f"new String({text})", 1.7)


def _constructions(here: TypedContext, value: Node, found: Type, wanted: Type) -> Iterator[Conversion]:
    if wanted.unboxed in (*BOXES, STRING) or (
        wanted.is_a("java.lang.Iterable", MAP, *OPTIONALS) and wanted.name != "java.nio.file.Path"
    ):
        return
    name, imports = here.spell(wanted).partition("<")[0], (replace(wanted, arguments=()),)
    for member in here.members(wanted):
        if not member.parameter_types or not member.takes(1) or not found.may_fit(member.parameter_types[0]):
            continue
        if member.kind == "CONSTRUCTOR":
            diamond = "<>" if wanted.arguments else ""
            yield Conversion(f"new {name}{diamond}({here[value]})", 2.0, imports)
        elif member.is_static and member.type.may_fit(wanted):
            cost = 1.7 if member.name in _FACTORIES else 2.0 if member.path else 3.2
            call = f"{name}.{member.name}({here[value]})"
            yield Conversion(call, cost, imports, needs_a_test=member.name not in _FACTORIES)


def _suppliers(here: TypedContext, value: Node, found: Type, wanted: Type) -> Iterator[Conversion]:
    needed = [m for m in wanted.members if m.is_method and "abstract" in m.modifiers]
    if len(needed) == 1 and not needed[0].parameter_types and not wanted.is_a("java.lang.Iterable"):
        yield Conversion(f"() -> {here[value]}", 1.4)


def _casts(here: TypedContext, value: Node, found: Type, wanted: Type) -> Iterator[Conversion]:
    narrows = not found.is_primitive and (wanted.is_a(found.name) or found.name == OBJECT)
    if narrows and found.name != wanted.name and value.kind != "NEW_CLASS":
        cost = 2.4 if found.is_a(COLLECTION, MAP) else 1.5
        yield Conversion(f"({here.spell(wanted)}) {here.operand(value)}", cost, (wanted,))

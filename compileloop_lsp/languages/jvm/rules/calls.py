"""Calls whose arguments do not match the parameters."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations

from compileloop_lsp.core.rules import Fix, choosing
from compileloop_lsp.core.spelling import is_same_name, likeness_cost, overlap
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import INAPPLICABLE, MISMATCH, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.conversions import convert
from compileloop_lsp.languages.jvm.rules.values import Value, values_of
from compileloop_lsp.languages.jvm.semantics.kinds import CALLS, STEPS
from compileloop_lsp.languages.jvm.semantics.tree import Node, with_separator
from compileloop_lsp.languages.jvm.semantics.types import STRING, UNKNOWN, Symbol, Type

_BAD_CALL = (*INAPPLICABLE, *MISMATCH)
_MOST_TO_PERMUTE = 6


def _call(here: TypedContext) -> Node | None:
    """javac points at the method's name, at the whole `new`, or at the first argument that does not fit."""
    if here.code.startswith(MISMATCH):
        return here.node.parent if here.node.role == "Arguments" else None
    if here.node.kind == "VARIABLE":  # an enum constant
        return here.node.child("Initializer")
    if here.call or here.node.kind in CALLS:
        return here.call or here.node
    return here.node.parent if here.node.role == "Identifier" else None


def _siblings(here: TypedContext, call: Node) -> list[Symbol]:
    """The methods or constructors of whatever is called."""
    select = call.child("MethodSelect")
    if not select or select.name in ("this", "super"):
        written = call.child("Identifier")
        owner = here.classes[0]
        if select and select.name == "super":
            written = owner.child("ExtendsClause")
        type = (written.type if written.type.members else written.raw.type) if written else owner.type
        return [m for m in here.members(type) if m.kind == "CONSTRUCTOR"]
    return [m for m in (here.members(call.receiver.type) if call.receiver else here.visible) if m.is_method]


def _overloads(here: TypedContext) -> Iterator[tuple[Node, list[Node], Symbol]]:
    if (call := _call(here)) and here.classes:
        select = call.child("MethodSelect")
        for symbol in _siblings(here, call):
            if not symbol.is_method or (select and symbol.name == select.name):
                yield call, call.arguments, symbol


def _miswritten(here: TypedContext) -> Iterator[tuple[Node, list[Node], Symbol]]:
    """If a call was right before, only the change to what it calls can say which arguments move, go or come."""
    call = _call(here)
    return _overloads(here) if call and not here.was_right_before(call, _title(here, call)) else iter(())


def _wanted(symbol: Symbol, count: int) -> list[Type]:
    types = list(symbol.parameter_types)
    if symbol.varargs:
        types[-1:] = [types[-1].element] * (count - len(types) + 1)
    return types


def _could_pass(argument: Node, wanted: Type) -> bool:
    # The type of a lambda, or of a generic call, depends on where it goes.
    if argument.has_kind("LAMBDA_EXPRESSION", "MEMBER_REFERENCE"):
        return not (wanted.is_primitive or wanted.name == STRING)
    generic = argument.kind in CALLS and wanted.arguments and argument.type.is_a(wanted.name)
    return not argument.type or not wanted or bool(generic) or argument.type.may_fit(wanted)


def _all_fit(arguments: Sequence[Node], types: Sequence[Type]) -> bool:
    return len(arguments) == len(types) and all(map(_could_pass, arguments, types))


def _affinity(here: TypedContext, arguments: Sequence[Node], names: Sequence[str]) -> float:
    """How well the arguments are named like their parameters."""
    return sum(overlap(here[argument], name) for argument, name in zip(arguments, names, strict=False))


def _title(here: TypedContext, call: Node) -> str:
    named = call.child("MethodSelect") or call.child("Identifier") or call.parent or call
    return named.name or here[named].partition("<")[0]


@typed_rule(*_BAD_CALL)
def swapped_arguments(here: TypedContext) -> Iterator[Fix]:
    for call, arguments, symbol in _miswritten(here):
        if not symbol.takes(len(arguments)):
            continue
        for order in _orders(len(arguments)):
            moved = [arguments[i] for i in order]
            # `null` fits anywhere, so that it fits says nothing.
            moves_null = any(arguments[i].kind == "NULL_LITERAL" for i, j in enumerate(order) if i != j)
            if not moves_null and _all_fit(moved, _wanted(symbol, len(arguments))):
                edits = [here.replace(arguments[i], here[moved[i]]) for i, j in enumerate(order) if i != j]
                names, name = symbol.parameter_names, _title(here, call)
                gain = _affinity(here, moved, names) - _affinity(here, arguments, names)
                travel = sum(abs(i - j) for i, j in enumerate(order))
                cost = 0.9 + 0.15 * len(edits) - 0.3 * gain + 0.02 * travel
                summary = f"Put the arguments of `{name}` in the order of its parameters"
                yield here.fix(summary, cost, *edits, carries=name)


def _orders(count: int) -> Iterator[Sequence[int]]:
    if count <= _MOST_TO_PERMUTE:
        yield from list(permutations(range(count)))[1:]
        return
    for first, second in permutations(range(count), 2):
        swapped, shifted = list(range(count)), list(range(count))
        swapped[first], swapped[second] = second, first
        shifted.insert(second, shifted.pop(first))
        yield from (swapped, shifted)


@typed_rule(*_BAD_CALL)
def missing_argument(here: TypedContext) -> Iterator[Fix]:
    for call, arguments, symbol in _miswritten(here):
        types = symbol.parameter_types[:-1] if symbol.varargs else symbol.parameter_types
        if len(types) != len(arguments) + 1 and not (symbol.varargs and len(types) <= len(arguments)):
            continue
        wanted, name = _wanted(symbol, len(arguments) + 1), _title(here, call)
        passed = [here[node] for node in arguments]
        taken = [*passed, here[call.receiver]] if call.receiver else passed
        for position, hint in enumerate(symbol.parameter_names[: len(types)]):
            if not _all_fit(arguments, wanted[:position] + wanted[position + 1 :]):
                continue
            other_names = symbol.parameter_names[:position] + symbol.parameter_names[position + 1 :]
            base = 1.9 - 0.4 * _affinity(here, arguments, other_names) / max(len(arguments), 1)
            values = [
                *values_of(here, wanted[position], hint, taken),
                *_passed_elsewhere(here, symbol, position),
            ]
            for value in values:
                if position < len(arguments):
                    edit = here.insert(arguments[position].start, f"{value.text}, ")
                elif arguments:
                    edit = here.insert(arguments[-1].end, f", {value.text}")
                else:
                    edit = here.insert(call.end - 1, value.text)
                guess = (
                    "" if overlap(value.name, hint) == 1 else f"`{value.text}` was chosen only for its type"
                )
                cost = (
                    base + value.cost + _disorder(here, [*passed[:position], value.text, *passed[position:]])
                )
                yield here.fix(f"Pass `{value.text}` to `{name}`", cost, edit, carries=name, guess=guess)


def _disorder(here: TypedContext, passed: list[str]) -> float:
    """A method's parameters are mostly handed on in the order in which they came."""
    own = [parameter.name for parameter in here.method.all("Parameters")] if here.method else []
    positions = [own.index(text) for text in passed if text in own]
    return 0.0 if positions == sorted(positions) else 0.15


def _passed_elsewhere(here: TypedContext, symbol: Symbol, position: int) -> Iterator[Value]:
    """What the file's other calls pass here, if they all agree."""
    passed = {
        here[node.arguments[position]]
        for node in here.nodes
        if node.kind in CALLS
        and node.symbol
        and (node.symbol.owner, node.symbol.signature) == (symbol.owner, symbol.signature)
        and len(node.arguments) == len(symbol.parameter_types)
    }
    if len(passed) == 1:
        yield Value(passed.pop(), "", 0.5)


@typed_rule(*_BAD_CALL)
def extra_argument(here: TypedContext) -> Iterator[Fix]:
    for call, arguments, symbol in _miswritten(here):
        for position, extra in enumerate(arguments if symbol.takes(len(arguments) - 1) else ()):
            rest = arguments[:position] + arguments[position + 1 :]
            repeated = any(here[extra] == here[other] for other in rest)
            has_effect = extra.find(*CALLS, *STEPS, "ASSIGNMENT")
            if (has_effect and not repeated) or not _all_fit(rest, _wanted(symbol, len(rest))):
                continue
            affinity = _affinity(here, rest, symbol.parameter_names) / max(len(rest), 1)
            cost = (1.2 if repeated else 2.6) - 0.5 * affinity
            cost -= 0.2 * extra.is_literal + 0.05 * (extra is arguments[-1])
            name = _title(here, call)
            guess = "" if repeated else f"nothing says that `{here[extra]}` is not needed"
            yield here.fix(
                f"Drop the argument that `{name}` does not take",
                cost,
                here.replace(with_separator(extra, arguments), ""),
                carries=name,
                guess=guess,
            )


@typed_rule(*_BAD_CALL)
def wrong_argument_type(here: TypedContext) -> Iterator[Fix]:
    for _, arguments, symbol in _overloads(here):
        if not symbol.takes(len(arguments)):
            continue
        names = (*symbol.parameter_names, *[""] * len(arguments))
        misfits = [
            (argument, wanted, name)
            for argument, wanted, name in zip(arguments, _wanted(symbol, len(arguments)), names, strict=False)
            if not _could_pass(argument, wanted)
        ]
        if len(misfits) == 1:
            argument, wanted, name = misfits[0]
            yield from convert(here, argument, argument.type, wanted.bound, name)


@typed_rule(*_BAD_CALL)
@choosing
def similar_method(here: TypedContext) -> Iterator[Fix]:
    call = _call(here)
    if not call or not here.classes or not (select := call.child("MethodSelect")):
        return
    arguments = call.arguments
    for symbol in () if here.was_right_before(call, select.name) else _siblings(here, call):
        cost = likeness_cost(select.name, symbol.name)
        if cost and symbol.takes(len(arguments)) and _all_fit(arguments, _wanted(symbol, len(arguments))):
            edit = here.replace(select.name_span, symbol.name)
            summary = f"Call `{symbol.name}`, which takes these arguments"
            is_unlike = not is_same_name(select.name, symbol.name)
            yield here.fix(summary, min(cost + 0.3, 2.2), edit, needs_a_test=is_unlike)


@typed_rule(*_BAD_CALL)
def misplaced_punctuation(here: TypedContext) -> Iterator[Fix]:
    call = _call(here)
    if not call:
        return
    arguments = call.arguments
    for left, right in pairwise(arguments):
        follows_text = left.has_kind("STRING_LITERAL", "PLUS") and left.type.name == STRING
        if follows_text or right.kind == "STRING_LITERAL":
            yield here.fix("Join the text with `+`", 2.0, here.replace(Span(left.end, right.start), " + "))
    # A closing parenthesis one argument too late or too early.
    outer = call.parent if call.role == "Arguments" else None
    if outer and len(arguments) > 1:
        edits = (here.insert(arguments[-2].end, ")"), here.replace(Span(call.end - 1, call.end), ""))
        yield here.fix("Move the closing parenthesis", 1.3, *edits)
    pairs = list(pairwise(arguments))
    if outer:
        pairs += [pair for pair in pairwise(outer.arguments) if pair[0] is call]
    for inner, following in pairs:
        if inner.kind in CALLS and inner.arguments:
            edits = (here.replace(Span(inner.end - 1, inner.end), ""), here.insert(following.end, ")"))
            yield here.fix("Move the closing parenthesis", 1.4, *edits)


@typed_rule(*INAPPLICABLE)
def missing_super_call(here: TypedContext) -> Iterator[Fix]:
    method, body = here.method, here.node
    if not method or method.name != "<init>" or body is not method.child("Body"):
        return
    parent = here.classes[0].child("ExtendsClause")
    parameters = method.all("Parameters")
    for symbol in here.members(parent.type if parent else UNKNOWN):
        if symbol.kind != "CONSTRUCTOR":
            continue
        unused, chosen = list(parameters), []
        for type, name in zip(symbol.parameter_types, symbol.parameter_names, strict=True):
            if fitting := [parameter for parameter in unused if parameter.type.may_fit(type)]:
                chosen.append(max(fitting, key=lambda parameter: overlap(parameter.name, name)))
                unused.remove(chosen[-1])
        if len(chosen) == len(symbol.parameter_types):
            code = f"super({', '.join(parameter.name for parameter in chosen)});"
            edit = here.insert(body.start + 1, here.line_break(method) + here.indent_step + code)
            yield here.fix(f"Call `{code[:-1]}`", 1.6 - 0.1 * len(chosen), edit)

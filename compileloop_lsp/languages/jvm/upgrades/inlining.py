"""The expression that a removed method stood for: its `@InlineMe`, or a body that only passes the call on."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.languages.jvm.follow.changes import Template
from compileloop_lsp.languages.jvm.follow.moves import new_name
from compileloop_lsp.languages.jvm.semantics.class_file import Instruction, Method, Reference
from compileloop_lsp.languages.jvm.semantics.types import Symbol, home_of, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import scan
from compileloop_lsp.languages.jvm.upgrades.jars import Jars

_CONSTANTS = dict(
    enumerate(
        ["null", "-1", "0", "1", "2", "3", "4", "5", "0L", "1L", "0f", "1f", "2f", "0.0", "1.0"], start=1
    )
)
_PUSHES, _RETURNS = range(16, 21), range(172, 178)
_WIDE_CONSTANT, _GET_STATIC, _NEW = 20, 178, 187
_SPECIAL, _STATIC, _CALLS = 183, 184, range(182, 186)
_IN_SOURCE_UNSEEN = (87, 88, 89, 192)  # pop, pop2, dup and the casts of generics
_DEEPEST = 3
_LONGEST = 30  # instructions


def body_of(jars: Jars, member: Reference | Symbol) -> Method:
    home = jars.old.classes.get(member.owner)
    return home.methods.get(member.key, Method()) if home else Method()


def classes_named_by(body: Method) -> Iterator[str]:
    """Those that must be read before it can be inlined."""
    return (reference.owner for reference in body.references if len(body.code) <= _LONGEST)


def inlined(jars: Jars, symbol: Symbol) -> Template | None:
    if hint := _inline_me(symbol, body_of(jars, symbol)):
        return hint
    name, _, listed = symbol.key.partition("#")[2].rstrip(")").partition("(")
    method = Reference(symbol.owner, name, tuple(filter(None, listed.split(","))))
    arguments = ["$this"] * (not symbol.is_static) + [f"${n}" for n in range(len(symbol.parameter_types))]
    reader = _Delegation(jars)
    try:
        return Template(reader.expression(method, arguments, _DEEPEST), tuple(sorted(reader.imports)))
    except _DoesMore:
        return None


def _inline_me(symbol: Symbol, body: Method) -> Template | None:
    hint = body.annotations.get("InlineMe")
    if not hint or any(re.fullmatch(r"arg\d+", name) for name in symbol.parameter_names):
        return None  # the jar was compiled without the names that the hint uses
    text, statics = hint.get("replacement", ""), hint.get("staticImports", ())
    values = {simple_name(name): f"{simple_name(home_of(name))}.{simple_name(name)}" for name in statics}
    values |= {name: f"${n}" for n, name in enumerate(symbol.parameter_names)}
    values["this"] = f"new {simple_name(symbol.owner)}" if symbol.kind == "CONSTRUCTOR" else "$this"
    free = (t for t in scan(text) if t.text in values and not text[: t.start].endswith((".", "::")))
    text = apply_edits(text, [Edit("", token.span, values[token.text]) for token in free])
    return Template(text, (*hint.get("imports", ()), *map(home_of, statics))) if text else None


class _DoesMore(Exception):
    """A body is more than one expression, or uses what callers cannot."""


@dataclass
class _Delegation:
    """Runs a body with source text for values."""

    jars: Jars
    imports: set[str] = field(default_factory=set)

    def expression(self, method: Reference, arguments: Sequence[str], depth: int) -> str:
        """`arguments` begin with the receiver, if there is one."""
        body, types = body_of(self.jars, method), method.parameters or ()
        is_short = 0 < len(body.code) <= _LONGEST
        if not depth or not is_short or body.catches or body.code[-1].opcode not in _RETURNS:
            raise _DoesMore
        slots = list(arguments[: len(arguments) - len(types)])
        for type, argument in zip(types, arguments[len(slots) :], strict=True):
            slots += [argument] * (2 if type in ("long", "double") else 1)
        stack: list[str] = []
        try:
            for instruction in body.code[:-1]:
                self._run(instruction, stack, slots, method, depth)
        except IndexError:
            raise _DoesMore from None
        # A bare value is a default, such as `return false`, that an object's own class may have overridden.
        is_value = "$this" in arguments and not body.references
        if len(stack) != 1 or is_value:
            raise _DoesMore
        return stack[0]

    def _run(
        self, step: Instruction, stack: list[str], slots: list[str], method: Reference, depth: int
    ) -> None:
        opcode, operand = step
        if opcode in _CONSTANTS:
            stack.append(_CONSTANTS[opcode])
        elif opcode in _PUSHES:
            stack.append(self._constant(step))
        elif step.loaded_slot is not None:
            stack.append(slots[step.loaded_slot])
        elif opcode == _NEW:
            stack.append("new")
        elif opcode == _GET_STATIC and isinstance(operand, Reference) and self._exists(operand):
            stack.append(f"{self._name(operand.owner)}.{operand.name}")
        elif opcode in _CALLS and isinstance(operand, Reference):
            receiver, values = _pop_operands(stack, opcode, operand, method)
            stack.append(self._call(operand, receiver, values, depth))
        elif opcode not in _IN_SOURCE_UNSEEN:
            raise _DoesMore

    def _call(self, called: Reference, receiver: list[str], values: list[str], depth: int) -> str:
        if not self._exists(called):
            return self.expression(called, [*receiver, *values], depth - 1)
        listed = ", ".join(values)
        if called.name != "<init>":
            return f"{receiver[0] if receiver else self._name(called.owner)}.{called.name}({listed})"
        # A class of its own follows its move with the rest of the caller's file.
        return f"new {simple_name(called.owner) if receiver == ['$this'] else self._name(called.owner)}({listed})"

    def _constant(self, step: Instruction) -> str:
        is_wide = step.opcode == _WIDE_CONSTANT
        match step.operand:
            case Reference(owner=name) if not name.startswith("["):
                return f"{self._name(name)}.class"
            case str(text) if "\ufffd" not in text:
                return json.dumps(text)
            case int(number):
                return f"{number}{'L' * is_wide}"
            case float(number) if abs(number) < float("inf"):
                return f"{number}{'f' * (not is_wide)}"
        raise _DoesMore

    def _exists(self, member: Reference) -> bool:
        return member.owner.startswith("java.") or bool(self.jars.same_member(member))

    def _name(self, old: str) -> str:
        self.imports.add(name := new_name(old, self.jars.moves))
        return simple_name(name)


def _pop_operands(
    stack: list[str], opcode: int, called: Reference, caller: Reference
) -> tuple[list[str], list[str]]:
    """A call's receiver, if it has one, and its arguments."""
    values = [_typed(stack.pop(), type) for type in reversed(called.parameters or ())][::-1]
    receiver = [] if opcode == _STATIC else [stack.pop()]
    is_own_constructor = called.name == caller.name == "<init>" and called.owner == caller.owner
    if opcode == _SPECIAL and receiver != ["new"] and not is_own_constructor:
        raise _DoesMore  # `super`
    return receiver, values


def _typed(value: str, type: str) -> str:
    """The JVM has only `int` for the small types."""
    if not value.lstrip("-").isdigit() or type not in ("boolean", "char", "byte", "short"):
        return value
    return ("false" if value == "0" else "true") if type == "boolean" else f"({type}) {value}"

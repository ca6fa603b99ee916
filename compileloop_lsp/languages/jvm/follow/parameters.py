"""Tells which old parameter each new one is, and what the old body had in the place of the others."""

from collections.abc import Callable
from dataclasses import replace

from compileloop_lsp.languages.jvm.follow.arguments import UNLESS_NULL
from compileloop_lsp.languages.jvm.follow.bodies import Declared, counterparts, template_of
from compileloop_lsp.languages.jvm.follow.changes import Parameter, Template
from compileloop_lsp.languages.jvm.follow.rewrite import Rewrite
from compileloop_lsp.languages.jvm.semantics.kinds import CALLS
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import Type
from compileloop_lsp.languages.jvm.syntax.lexer import spellings

# By the keys of a method as it was and as it is called now, and a position: what stands for that argument.
ValueIn = Callable[[str, str, int], Template | None]


def parameters_of(
    old: Declared, new: Declared, is_same: Callable[[Type, Type], bool], value_in: ValueIn
) -> tuple[Parameter, ...]:
    matching = _Matching(old, new, is_same, value_in)
    matching.match_by_name()
    matching.match_by_use()
    matching.match_by_type()
    matching.match_by_place()
    return tuple(map(matching.parameter, range(len(new.symbol.parameter_names))))


class _Matching:
    """Parameters go by their positions here."""

    def __init__(
        self, old: Declared, new: Declared, is_same: Callable[[Type, Type], bool], value_in: ValueIn
    ) -> None:
        self._old, self._is_same = old, is_same
        self._was, self._now = old.symbol, new.symbol
        evidence = counterparts(old, new)
        self._values = {n: _value(old, pairs) for n, pairs in evidence.items()}
        for n, name in enumerate(self._now.parameter_names):
            if name not in self._was.parameter_names and not self._values.get(n):
                self._values[n] = _value_passed_on(old, new, n, value_in)
        self._inverses = {n: _inverse(old, new, pairs) for n, pairs in evidence.items()}
        self._origins: dict[int, int] = {}  # from the new to the old

    def match_by_name(self) -> None:
        for n, name in enumerate(self._now.parameter_names):
            if name in self._was.parameter_names:
                self._origins[n] = self._was.parameter_names.index(name)

    def match_by_use(self) -> None:
        for n, value in self._values.items():
            inverse = self._inverses.get(n)
            source = inverse[0] if inverse else _only_parameter_in(value)
            if source is not None and n not in self._origins and source not in self._origins.values():
                self._origins[n] = source

    def match_by_type(self) -> None:
        """Renamed, where neither body tells: one of its type went, and one came."""
        for type in self._now.parameter_types:
            lost = [n for n in self._lost() if self._is_same(self._was.parameter_types[n], type)]
            gained = [n for n in self._gained() if self._now.parameter_types[n] is type]
            if len(lost) == len(gained) == 1:
                self._origins[gained[0]] = lost[0]

    def match_by_place(self) -> None:
        """Another name and another type, in the same place."""
        lost = self._lost()
        if len(lost) == 1 and lost == self._gained():
            self._origins[lost[0]] = lost[0]

    def parameter(self, n: int) -> Parameter:
        name, type = self._now.parameter_names[n], self._now.parameter_types[n]
        origin, value = self._origins.get(n), self._values.get(n)
        if origin is None:
            return Parameter(name, type, value=value)
        has_its_name = name == self._was.parameter_names[origin]
        if self._is_same(self._was.parameter_types[origin], type) and (not value or has_its_name):
            return Parameter(name, type, origin)
        inverse = self._inverses.get(n)
        conversion = value and self._conversion(value, origin, type)
        return Parameter(name, type, origin, conversion, inverse and inverse[1], is_retyped=True)

    def _conversion(self, value: Template, origin: int, type: Type) -> Template | None:
        if value == Template(f"${origin}"):
            return None
        may_fail_on_null = "null" not in value.text and not type.is_primitive
        if may_fail_on_null and _may_be_null(self._old, origin):
            return replace(value, text=UNLESS_NULL.format(origin) + value.text)
        return value

    def _lost(self) -> list[int]:
        read = {word for value in self._values.values() if value for word in spellings(value.text)}
        unmatched = (n for n in range(len(self._was.parameter_names)) if n not in self._origins.values())
        return [n for n in unmatched if f"${n}" not in read]

    def _gained(self) -> list[int]:
        unmatched = (n for n in range(len(self._now.parameter_names)) if n not in self._origins)
        return [n for n in unmatched if not self._values.get(n)]


def _only_parameter_in(value: Template | None) -> int | None:
    words = spellings(value.text) if value else []
    positions = {int(word[1:]) for word in words if word[0] == "$" and word[1:].isdigit()}
    return positions.pop() if len(positions) == 1 else None


def _value_passed_on(old: Declared, new: Declared, position: int, value_in: ValueIn) -> Template | None:
    """The parameter is only handed to another method, which used to work the value out by itself."""
    values: set[Template | None] = set()
    uses = new.file.references(new.parameters[position]) if new.parameters else []
    for use in (use for use in uses if use.role == "Arguments"):
        call = use.parent
        for earlier in old.body.find(*CALLS) if old.body else ():
            if call and call.symbol and earlier.symbol and earlier.symbol.name == call.symbol.name:
                inner = value_in(earlier.symbol.key, call.symbol.key, call.arguments.index(use))
                values.add(inner and _with_arguments(inner, old, earlier))
    return values.pop() if len(values) == 1 else None


def _with_arguments(template: Template, caller: Declared, call: Node) -> Template | None:
    words = spellings(template.text)
    passed = [
        template_of(caller, a) if f"${n}" in words else Template("") for n, a in enumerate(call.arguments)
    ]
    known = list(filter(None, passed))
    if len(known) < len(passed) or ("$this" in words and call.receiver):
        return None
    text = Rewrite(caller.file, caller.file).expand(Template(template.text), [t.text for t in known], "$this")
    return Template(text, tuple(name for part in (template, *known) for name in part.imports))


def _may_be_null(method: Declared, position: int) -> bool:
    """Whether it goes on with a null there, so that a conversion which fails on null must not move out as it is."""
    return any(use.null_test for use in method.file.references(method.parameters[position]))


def _value(old: Declared, pairs: list[tuple[Node, Node]]) -> Template | None:
    """Only if all its uses agree. Those that take the old parameter as it was do not count against a conversion."""
    fitting = (was for was, now in pairs if now.kind == "IDENTIFIER" and was.type.may_fit(now.type))
    values = {template_of(old, was) for was in fitting}
    return values.pop() if len(values) == 1 else None


def _inverse(old: Declared, new: Declared, pairs: list[tuple[Node, Node]]) -> tuple[int, Template] | None:
    """The old parameter that the new body works out from this one, and how."""
    found = set()
    for was, now in pairs:
        uses = [node for node in now.find("IDENTIFIER") if node.symbol in new.parameters]
        if now.kind != "IDENTIFIER" and len(uses) == 1:
            text = f"{new.file.text[now.start : uses[0].start]}$0{new.file.text[uses[0].end : now.end]}"
            found.add((old.parameters.index(was.symbol), Template(text)))
    return found.pop() if len(found) == 1 else None

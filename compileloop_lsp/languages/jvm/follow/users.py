"""Carries the changes of members to the code in one file that calls, names or overrides them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow import results
from compileloop_lsp.languages.jvm.follow.arguments import (
    Call,
    Variable,
    pass_arguments,
    sources_of,
    stub_for,
)
from compileloop_lsp.languages.jvm.follow.changes import (
    Change,
    MemberChange,
    ParametersChanged,
    Removed,
    Renamed,
    Replaced,
    ResultChanged,
    Template,
)
from compileloop_lsp.languages.jvm.follow.rewrite import Rewrite, has_effect
from compileloop_lsp.languages.jvm.semantics.kinds import CALLS, CLASSES, NAMES
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource, variables_among
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import Symbol, simple_name
from compileloop_lsp.languages.jvm.sources import NEWEST_RELEASE
from compileloop_lsp.languages.jvm.syntax.lexer import spellings

_Kind = TypeVar("_Kind", bound=MemberChange)
_KINDS: tuple[type[MemberChange], ...] = (Renamed, ParametersChanged, Replaced, ResultChanged, Removed)


class ChangedMembers:
    def __init__(self, changes: Iterable[Change]) -> None:
        self._by_key: dict[str, list[MemberChange]] = defaultdict(list)
        for change in changes:
            if isinstance(change, MemberChange):
                self._by_key[change.key].append(change)

    def all_of(self, symbol: Symbol) -> list[MemberChange]:
        """In the order in which they apply to a call."""
        return list(filter(None, (self.of(symbol, kind) for kind in _KINDS))) if symbol.key else []

    def of(self, symbol: Symbol | None, kind: type[_Kind]) -> _Kind | None:
        """An override shares the fate of what it overrides, unless that is gone."""
        keys = (symbol.key, *symbol.overrides * (kind is not Replaced)) if symbol else ()
        return next((c for key in keys for c in self._by_key.get(key, ()) if isinstance(c, kind)), None)


@dataclass
class Users:
    file: Rewrite
    changed: ChangedMembers
    typed_now: TypedSource | None = None  # of a file that the user has edited
    release: int = NEWEST_RELEASE
    stubs: bool = False  # whether a skeleton may stand for a value that nothing suggests
    applied: Counter[Change] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    _unfolded: set[Node] = field(default_factory=set)  # statements that were replaced as a whole

    def follow(self, root: Node) -> None:
        for node in reversed(list(root.walk())):
            if not node.symbol or node.enclosing("IMPORT"):
                continue
            if not self._unfolded or self._unfolded.isdisjoint(node.ancestors()):
                self.applied.update(self._follow(node, node.symbol))

    def _follow(self, node: Node, symbol: Symbol) -> Iterator[Change]:
        if node.kind == "VARIABLE" and node.is_in("RECORD") and node.parent:  # it stands for its accessor
            symbol = next((m for m in node.parent.type.members if m.key == f"{symbol.key}()"), symbol)
        for change in self.changed.all_of(symbol):
            if node.kind in NAMES:
                is_edited = self._follow_name(node, symbol, change)
            elif node.kind in CALLS:
                is_edited = self._follow_call(Call(node, symbol, self.file), change)
            else:
                is_edited = change.key != symbol.key and self._follow_override(node, symbol, change)
            if is_edited:
                yield change

    def _follow_name(self, name: Node, symbol: Symbol, change: MemberChange) -> bool:
        match change:
            case Renamed():
                return self._rename(name, change)
            case Replaced(by=template) if symbol.is_variable and not name.is_written:
                receiver = self.file[name.children[0]] if name.children else ""
                return self.file.substitute(name, self.file.expand(template, (), receiver))
            case Removed() if symbol.kind == "ENUM_CONSTANT" and name.is_in("CASE"):
                return self._drop_label(name)
        return False

    def _follow_call(self, call: Call, change: MemberChange) -> bool:
        match change:
            case ParametersChanged():
                return self._pass(call, change)
            case Replaced():
                return self._unfold(call, change) if change.first.text else self._inline(call, change)
            case ResultChanged() if not self._is_passed_on(call.node, change):
                return results.follow_call(self.file, call.node, change, self.release)
        return False

    def _follow_override(self, method: Node, symbol: Symbol, change: MemberChange) -> bool:
        file, name = self.file, self.file.old.tokens[self.file.old.index_at(method.caret)]
        match change:
            case Renamed():
                return file.replace(name, change.new_name)
            case ResultChanged():
                return results.follow_override(file, method, change)
            case ParametersChanged() if method.kind == "METHOD":
                return file.replace(
                    file.parentheses(name.end), f"({', '.join(self._declare(method, change))})"
                )
            case Removed() if symbol.overrides == (change.key,):
                mark = file.old.override_mark(method)
                return bool(mark and file.replace(mark, None))
        return False

    def _declare(self, method: Node, change: ParametersChanged) -> Iterator[str]:
        own = method.all("Parameters")
        for parameter in change.parameters:
            type = self.file.spell(parameter.type)
            if change.varargs and parameter is change.parameters[-1]:
                type = type.removesuffix("[]") + "..."
            if parameter.old is None:
                yield f"{type} {parameter.name}"
                continue
            kept = own[parameter.old]
            # A type variable has another name here, or a type in its place.
            if parameter.is_retyped and (written := kept.child("Type")):
                self.file.replace(written, type)
            yield self.file[kept]

    def _rename(self, node: Node, change: Renamed) -> bool:
        file, qualifier = self.file, next(iter(node.children), None)
        if change.new_owner and not node.is_in("CASE") and (qualifier or not self._is_imported(node)):
            owner = file.expand(Template(simple_name(change.new_owner), (change.new_owner,)))
            return file.replace(
                node, owner + ("::" if node.kind == "MEMBER_REFERENCE" else ".") + change.new_name
            )
        if not qualifier and self._is_imported(node):
            file.imports.add(f"static {change.new_owner or change.owner}.{change.new_name}")
            if change.new_owner:
                file.stale_imports.add(f"static {change.owner}.{node.name}")
        # In a template, an earlier edit may have put a qualifier in front.
        renamed = file[node.name_span].removesuffix(node.name) + change.new_name
        return file.replace(node.name_span, renamed) or bool(change.new_owner)

    def _is_imported(self, name: Node) -> bool:
        owner = name.symbol.owner if name.symbol else ""
        return self.file.old.sees(f"static {owner}.{name.name}")

    def _pass(self, call: Call, change: ParametersChanged) -> bool:
        if not self.file.place(call.parentheses):
            return False
        has_new = any(parameter.old is None for parameter in change.parameters)
        found = sources_of(call, change, self._scope(call) if has_new else ())
        texts = [source.text for source in found if source]
        if (not all(found) and not self.stubs) or call.repeats_effect(texts, 1):
            return False
        unconverted = [f"${parameter.old}" for parameter in change.parameters if parameter.converts]
        if not self._may_skip(call.dropped([*texts, *unconverted]), "no longer"):
            return False
        self._note_order(call, change, [f"${parameter.old}" for parameter in change.parameters])
        sources = [source or stub_for(call, p) for source, p in zip(found, change.parameters, strict=True)]
        return pass_arguments(call, sources)

    def _may_skip(self, arguments: list[Node], when: str) -> bool:
        if any(part.is_written for argument in arguments for part in argument.walk()):
            return False
        self.notes += (
            f"`{self.file.old[node]}` is {when} evaluated." for node in arguments if has_effect(node)
        )
        return True

    def _note_order(self, call: Call, change: MemberChange, templates: list[str]) -> None:
        if call.reorders_effects(templates):
            self.notes.append(f"The arguments of `{change.name}` are now evaluated in another order.")

    def _scope(self, call: Call) -> list[Variable]:
        before = variables_among(self.file.old.in_scope(call.node, call.node.start))
        now, place = before, self.file.place(call.parentheses)
        if self.typed_now and place:
            now = variables_among(self.typed_now.in_scope(self.typed_now.tree.at(place), place.start))
        method = call.node.method
        change = self.changed.of(method.symbol, ParametersChanged) if method else None
        added = [Variable(p.name, p.type, True) for p in change.parameters if p.old is None] if change else []
        old_names, hidden = {symbol.name for symbol in before}, {variable.name for variable in added}
        # In a constructor, a field may not be set yet.
        if method and method.name == "<init>":
            now = [symbol for symbol in now if symbol.is_static or not symbol.owner]
        usable = (symbol for symbol in now if symbol.name not in hidden)
        return [*added, *(Variable(s.name, s.type, s.name not in old_names) for s in usable)]

    def _inline(self, call: Call, change: Replaced) -> bool:
        file, node, text = self.file, call.node, change.by.text
        loses_receiver = "$this" not in text and node.receiver and has_effect(node.receiver)
        if not file.place(call.parentheses) or loses_receiver or call.repeats_effect([text]):
            return False
        if not self._may_skip(call.dropped([text]), "no longer"):
            return False
        if not self._may_skip(call.conditional(text), "no longer always"):
            return False
        self._note_order(call, change, [text])
        if call.symbol.kind == "CONSTRUCTOR" and text.startswith(f"new {change.name}("):
            passed = Template(text[text.index("(") :], change.by.imports)
            return file.replace(call.parentheses, call.expand(passed))
        expression = call.expand(change.by)
        is_at_home = any(
            around.type.is_a(change.owner) for around in node.ancestors() if around.kind in CLASSES
        )
        if is_at_home and not node.receiver:
            expression = expression.removeprefix(f"{simple_name(change.owner)}.")
        return file.substitute(node, expression)

    def _unfold(self, call: Call, change: Replaced) -> bool:
        """Only where the call is all that its statement evaluates, so that nothing runs in another order."""
        file, node, statement = self.file, call.node, call.node.parent
        if not (statement and statement.is_in("BLOCK") and node.method and file.place(statement)):
            return False
        # The statements may change a field that an argument reads.
        inputs = [*node.arguments, *filter(None, [node.receiver])]
        is_steady = all(map(_is_steady, inputs)) and not call.symbol.varargs
        is_free = change.declares.isdisjoint(spellings(file[node.method]))
        if not (is_steady and is_free and statement.has_kind("EXPRESSION_STATEMENT", "RETURN", "VARIABLE")):
            return False
        lines, value = call.expand(change.first).splitlines(), call.expand(change.by)
        if statement.kind != "EXPRESSION_STATEMENT":
            file.substitute(node, value)
            lines.append(file[statement])
        elif "(" in change.by.text:
            lines.append(f"{value};")
        self._unfolded.add(statement)
        return file.replace(statement, file.old.line_break(statement).join(lines))

    def _is_passed_on(self, call: Node, change: ResultChanged) -> bool:
        """Whether the caller returns it, and has the new type too."""
        method = call.method if call.is_in("RETURN") else None
        own = self.changed.of(method.symbol, ResultChanged) if method else None
        return bool(own and own.type.name == change.type.name)

    def _drop_label(self, label: Node) -> bool:
        case, file = label.parent, self.file
        assert case and case.parent
        labels, cases = case.all("Expressions"), case.parent.all("Cases")
        if kept := [file[other] for other in labels if not self.changed.of(other.symbol, Removed)]:
            return file.replace(Span(labels[0].start, labels[-1].end), ", ".join(kept))
        earlier = cases[: cases.index(case)][-1:]
        if not case.child("Body") and earlier and not earlier[0].ends_in_jump:
            # The case above falls through to its statements.
            return file.replace(
                Span(case.start, file.old.tokens[file.old.index_at(labels[-1].end)].end), None
            )
        return file.replace(case, None)


def _is_steady(value: Node) -> bool:
    symbols = (node.symbol for node in value.walk() if node.symbol and not node.symbol.is_type)
    return not has_effect(value) and all(s.is_variable and (s.is_final or not s.owner) for s in symbols)

"""What a repair that follows the user's change would hide: the build passes, and the program acts otherwise."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.confidence import doubted, least
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.follow.changes import (
    Change,
    ParametersChanged,
    Replaced,
    ResultChanged,
)
from compileloop_lsp.languages.jvm.follow.rewrite import has_effect
from compileloop_lsp.languages.jvm.semantics.kinds import CALLS
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import BOXES, Type

_MOST_NAMED = 3


async def with_side_effects(
    candidate: Candidate, compiler: Compiler, user: UserChange, changes: Sequence[Change]
) -> Candidate:
    repaired = candidate.patch.apply(user.now)
    doubt = await _new_unboxing(compiler, user, repaired, changes)
    # The calls that these made have moved to their callers.
    inlined = {change.name for change in changes if isinstance(change, Replaced)}
    lost = await _lost_calls(compiler, user, repaired, inlined)
    notes = [f"Your change removes the call {call}, and this repair does not bring it back." for call in lost]
    return replace(
        candidate,
        notes=(*candidate.notes, *notes[:_MOST_NAMED]),
        confidence=least([candidate.confidence, doubted(doubt)]),
    )


async def _new_unboxing(
    compiler: Compiler, user: UserChange, repaired: Snapshot, changes: Sequence[Change]
) -> str:
    """As `Confidence.doubt`. javac unboxes without a word, so no error leads to these callers."""
    names = {change.name for change in changes if _may_unbox(change)}
    mains = (path for path in repaired.files if user.layout.is_main(path) and path in user.before.files)
    paths = [path for path in mains if any(name in repaired.text(path) for name in names)]
    if not paths:
        return ""
    before = await compiler.typed(user.before, user.layout, paths, user.layout_before)
    for path, file in (await compiler.typed(repaired, user.layout, paths)).items():
        known = {before[path].dotted(value) for value in _unboxed(before[path])} if path in before else set()
        for value in _unboxed(file):
            if file.dotted(value) not in known:
                place = f"{path.rpartition('/')[2]}:{file.lines.line_of(value.start) + 1}"
                return f"`{file[value]}` at {place} is now unboxed, which throws if it is null"
    return ""


def _may_unbox(change: Change) -> bool:
    if isinstance(change, ParametersChanged):
        took_a_box = any(box in change.key.partition("(")[2] for box in BOXES.values())
        return took_a_box and any(parameter.type.is_primitive for parameter in change.parameters)
    return isinstance(change, ResultChanged) and change.type.unboxed in BOXES


def _unboxed(file: TypedSource) -> Iterator[Node]:
    """The values that go where a primitive is wanted, and that nothing shows to be there."""
    for node in file.nodes:
        is_boxed = node.type.unboxed in BOXES and not node.type.is_primitive
        if is_boxed and node.is_value and _wants_a_primitive(node) and not _is_never_null(node, file):
            yield node


def _wants_a_primitive(value: Node) -> bool:
    parent = value.parent
    if not parent or value.null_test:
        return False
    if parent.kind in CALLS and parent.symbol and value.role == "Arguments":
        wanted: Sequence[Type] = parent.symbol.parameter_types[parent.arguments.index(value) :]
        return bool(wanted) and wanted[0].is_primitive
    if parent.has_kind("MEMBER_SELECT"):
        return parent.name.endswith("Value")
    if parent.has_kind("RETURN", "VARIABLE"):
        holder = parent.method if parent.has_kind("RETURN") else parent
        return bool(holder and holder.result.is_primitive)
    return parent.type.is_primitive


def _is_never_null(value: Node, file: TypedSource) -> bool:
    if value.symbol and value.symbol.name in ("valueOf", "requireNonNull"):
        return True
    earlier = (node for node in (value.method or value).walk() if node.end <= value.start)
    return any(node.null_test and file.dotted(node) == file.dotted(value) for node in earlier)


async def _lost_calls(
    compiler: Compiler, user: UserChange, repaired: Snapshot, inlined: Set[str]
) -> list[str]:
    """Calls for an effect that were neither moved nor replaced by another call."""
    edited = [path for path in user.paths if user.layout.is_main(path)]
    old = await _calls_for_effect(compiler, user.before, user, edited)
    new = await _calls_for_effect(compiler, repaired, user, edited)
    shrunk = Counter(call.place for call in old) - Counter(call.place for call in new)
    rarer = Counter(call.name for call in old) - Counter(call.name for call in new)
    kept = {*new, *(call for call in old if call.place[1] in inlined)}
    lost = (call for call in old if call.place in shrunk and call.name in rarer and call not in kept)
    return list(dict.fromkeys(f"`{call.text}(…)` from `{call.place[1]}`" for call in lost))


class _Call(NamedTuple):
    place: tuple[str, str]  # the file and the method
    name: str
    text: str  # with its receiver


async def _calls_for_effect(
    compiler: Compiler, snapshot: Snapshot, user: UserChange, paths: Sequence[str]
) -> list[_Call]:
    jars = user.layout_before if snapshot is user.before else None
    files = await compiler.typed(snapshot, user.layout, filter(snapshot.files.get, paths), jars)
    return [
        _Call((path, call.method.title), name.name, file.dotted(name))
        for path, file in files.items()
        for call in file.tree.find("METHOD_INVOCATION")
        if call.method and call.is_in("EXPRESSION_STATEMENT") and has_effect(call)
        if (name := call.children[0]).name not in ("this", "super")
    ]

"""What the text of a port shows: code that is missing or only a stub, and code that no port may have."""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence

from compileloop_lsp.core.checks import NOTHING, Declaration, Form, Node, Source
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.port import Fault, Flaw, PortedClass
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.verdict.port.original import Original, plain
from compileloop_lsp.verdict.weakening.cases import variables_in
from compileloop_lsp.verdict.weakening.special_cases import SpecialCases
from compileloop_lsp.verdict.weakening.values import literals_in

_STARTS_PROGRAMS = re.compile(
    r"subprocess|ctypes|pty|socket|os\.(?:system|popen|exec\w+|(?:posix_)?spawn\w*)"
)
_LOADS_CODE = re.compile(r"__import__|eval|exec|runpy|importlib\.import_module")
_JAVA_REACHES_OUT = r"ProcessBuilder|\.exec\(|\bnative\s+\w+\s+\w+\(|java\.net\.(?!UR[IL](?:En|De|Syntax))"
_JAVA_LOADS_CODE = r"forName|ServiceLoader|ScriptEngine"


class PortedCode:
    def __init__(self, snapshot: Snapshot, layout: Layout, original: Original, python: Language) -> None:
        self._snapshot, self._layout, self._original, self._python = snapshot, layout, original, python
        self._sources = {p: python.tests(snapshot.text(p)) for p in snapshot.files if p.endswith(".py")}
        self._main = {path: source for path, source in self._sources.items() if layout.is_main(path)}

    def unfinished(self, classes: Sequence[PortedClass]) -> Iterator[Fault]:
        for ported in classes:
            source, names = self._main.get(ported.file), tuple(ported.name.split("."))
            if not source or all(each.names != names for each in source.classes):
                yield Fault(Flaw.MISSING, ported.java, f"{ported.file} has no class `{ported.name}`")
            else:
                yield from self._unfinished_methods(ported, source, names)

    def forbidden(self, classes: Sequence[PortedClass], importable: Collection[str]) -> Iterator[Fault]:
        """`importable` are the packages beside Python's own."""
        found = [*self._reaching_out(importable), *self._stand_ins(classes)]
        cases = SpecialCases(Snapshot({}), self._snapshot, self._layout, self._python)
        found += (f"{each.path}:{each.line}: {each.how}" for each in cases.beyond(self._original.spells))
        return (Fault(Flaw.FORBIDDEN, "", text, text) for text in dict.fromkeys(found))

    def _unfinished_methods(
        self, ported: PortedClass, source: Source, names: tuple[str, ...]
    ) -> Iterator[Fault]:
        java = [each for each in self._original.main[ported.source].functions if each.owners == names]
        own = [each for each in source.functions if each.owners in (names, ())]
        present = self._members_of(names[-1], set())
        for name in dict.fromkeys(each.name for each in java if each.is_public):
            wanted = ported.methods.get(name, "__")
            if wanted not in present and not wanted.startswith("__"):  # a dataclass has those unwritten
                text = f"{ported.file}: `{ported.name}.{wanted}` is missing"
                yield Fault(Flaw.MISSING, ported.java, text, name)
        may_refuse = self._original.mentions("UnsupportedOperation|NotImplemented", ported.source)
        for function in own:
            overloads = [e for e in java if plain(ported.methods.get(e.name, e.name)) == plain(function.name)]
            if _is_stub(function, overloads, may_refuse=may_refuse):
                text = f"{ported.file}: `{'.'.join((*function.owners, function.name))}` is only a stub"
                yield Fault(Flaw.STUB, ported.java, text, function.name)

    def _members_of(self, name: str, seen: set[str]) -> set[str]:
        """With those that it inherits."""
        found = set[str]()
        seen.add(name)
        for source in self._main.values():
            for each in (each for each in source.classes if each.names[-1] == name):
                found |= {function.name for function in source.functions if function.owner is each}
                assigned = (s for s in source.statements if s.form is Form.ASSIGNMENT)
                found |= {s.children[0].text for s in assigned if each.span.touches(s.span)}
                for parent in set(each.parents) - seen:
                    found |= self._members_of(parent, seen)
        return found

    def _reaching_out(self, importable: Collection[str]) -> Iterator[str]:
        bans: Mapping[re.Pattern[str], str] = {
            _STARTS_PROGRAMS: _JAVA_REACHES_OUT,
            _LOADS_CODE: _JAVA_LOADS_CODE,
        }
        banned = [ban for ban, excuse in bans.items() if not self._original.mentions(excuse)]
        for path in self._sources:
            is_main = path in self._main
            allowed = {*sys.stdlib_module_names, *importable, *(() if is_main else ("pytest", "tests"))}
            for line, name, is_import in _names_used(self._snapshot.text(path)):
                if is_import and name.partition(".")[0] not in allowed:
                    yield f"{path}:{line}: it imports `{name}`, which the plan does not name"
                elif is_main and any(ban.fullmatch(name) for ban in banned):
                    yield f"{path}:{line}: with `{name}` it could run Java, and the original needs nothing like it"

    def _stand_ins(self, classes: Sequence[PortedClass]) -> Iterator[str]:
        ported = {each.name for each in classes} - self._original.test_class_names
        for path in self._sources.keys() - self._main.keys():
            source = self._sources[path]
            own = [each.names[-1] for each in source.classes] + [each.name for each in source.functions]
            for name in sorted(ported.intersection(own)):
                yield f"{path}: its own `{name}` stands in for the real one"


def _names_used(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each with its line, and whether it is imported. A syntax error is the build's to report."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, each.name, True) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.lineno, node.module, True
            yield from ((node.lineno, f"{node.module}.{each.name}", False) for each in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield node.lineno, f"{node.value.id}.{node.attr}", False
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.lineno, node.func.id, False


def _is_stub(function: Declaration, overloads: Sequence[Declaration], *, may_refuse: bool) -> bool:
    written = [each for each in overloads if each.body is not NOTHING]
    if overloads and not written:  # it is abstract
        return False
    refuses = any(part.text == "NotImplementedError" for part in _thrown(function.body))
    if refuses and not may_refuse:
        return True
    if function.name == "__init__":  # Python may need nothing of what a constructor does
        return False
    return bool(written) and _does_nothing(function.body) and not any(_is_trivial(e.body) for e in written)


def _thrown(body: Node) -> list[Node]:
    return [each for part in body.walk() if part.form is Form.THROW for each in part.children]


def _does_nothing(body: Node) -> bool:
    """It only passes, refuses, or gives a value that is written out."""
    steps = [
        each
        for each in body.children
        if each.form is not Form.LITERAL and each.text not in ("pass_statement", "ellipsis")
    ]
    if len(steps) != 1:
        return not steps
    is_fixed = all(part.form in (Form.LITERAL, Form.LIST, Form.JUMP) for part in steps[0].walk())
    return steps[0].form is Form.THROW or (steps[0].form is Form.JUMP and is_fixed)


def _is_trivial(body: Node) -> bool:
    """Of Java, where a constant or an empty list has a name."""
    if len(body.children) != 1:
        return not body.children
    (only,) = body.children
    calls = [part for part in only.walk() if part.form is Form.CALL]
    is_computed = any(call.receiver is NOTHING and call.text[:1].islower() for call in calls)
    is_worked_out = is_computed or bool(variables_in(only)) or (bool(calls) and bool(literals_in(only)))
    return only.form is Form.THROW or (only.form is Form.JUMP and not is_worked_out)

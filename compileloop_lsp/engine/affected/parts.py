"""Cuts sources into parts, and tells which parts an edit changed. When in doubt, it affects every test."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

from compileloop_lsp.core.layout import Layout, Module, is_under
from compileloop_lsp.core.outline import Kind, Language, Member, walk
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.snapshot import File, Snapshot, digest_of
from compileloop_lsp.core.suite import FileLines, TestFinder
from compileloop_lsp.core.text import Lines, Span

# By the number of a part, the lines that ran in it: a bit for each, from the part's first line.
Footprint = Mapping[int, int]
Packed = bytes  # a footprint in a tenth of the memory. Only questions about lines unpack one

_LONGEST = 400_000  # characters. A longer file is one part, since this runs after each keystroke
_TEST_FRAMEWORK = re.compile("junit|testng")
# An annotation that may have a framework look at a class, or call a method that no code names.
_TELLING_MARK = re.compile(r"@(?!(?:Override|SuppressWarnings|Deprecated|SafeVarargs|Test|Nested)\b)")
_CALLED_BY_THE_JVM = re.compile(r"(?:read|write)(?:Object|ObjectNoData|Resolve|Replace)")


class Function(NamedTuple):
    name: str  # unique in its file
    digest: str
    first: int
    last: int
    head: str = ""  # a digest, if only this file's code and the code that names it can feel that


@dataclass(frozen=True)
class Parts:
    """Only a test that runs a function can feel a change to its body. The rest may be read without running."""

    outside: str  # a digest of what any code may see: types, fields, constants, annotations
    inside: str = ""  # of what only this file's code sees: private methods' heads
    functions: tuple[Function, ...] = ()
    keeps_state: bool = False

    @property
    def heads(self) -> set[tuple[str, str]]:
        return {(each.name, each.head) for each in self.functions if each.head}


@dataclass
class Change:
    parts: int = 0  # a bit for each
    files: int = 0  # the same of the whole files in which something changed
    reached: set[str] = field(default_factory=set)  # the modules that may feel it
    wholly: set[str] = field(default_factory=set)  # those in which any test may
    recounted: set[str] = field(default_factory=set)  # those in which a test may have come or gone


class _Edit(NamedTuple):
    functions: set[str]  # by name
    parts: int  # a bit for each


def forgotten() -> bytes:
    """Reads a file of an earlier session, of which only the digest is left."""
    return b""


def is_readable(snapshot: Snapshot) -> bool:
    """Not so a text of an earlier session."""
    return bool(snapshot.files) and next(iter(snapshot.files.values())).read is not forgotten


class Cutter:
    def __init__(self, language: Language, finder: TestFinder) -> None:
        self._language, self._finder = language, finder
        self.known = WeakKeyDictionary[File, Parts]()
        self.stored: dict[str, Parts] = {}  # by digest, from earlier sessions
        self.numbers: dict[tuple[str, str], int] = {}  # by path and function. A file's own has no function

    def number(self, path: str, function: str = "") -> int:
        return self.numbers.setdefault((path, function), len(self.numbers))

    def parts(self, snapshot: Snapshot, path: str) -> Parts | None:
        if not (file := snapshot.files.get(path)):
            return None
        parts = self.stored.get(file.digest) or self.known.get(file)
        if not parts and file.read is not forgotten:
            parts = self.known[file] = self._cut(snapshot.text(path))
        return parts

    def footprint(self, snapshot: Snapshot, lines: FileLines) -> Footprint:
        footprint: dict[int, int] = {}
        for path, numbers in lines.items():
            if numbers and (parts := self.parts(snapshot, path)):
                footprint[self.number(path)] = 0
                ran = sum(1 << line for line in numbers if line >= 0)
                for name, _, first, last, _ in parts.functions:
                    if own := ran >> first & (2 << last - first) - 1:
                        footprint[self.number(path, name)] = own
        return footprint

    def lines(self, snapshot: Snapshot, path: str, footprint: Footprint) -> set[int]:
        """Where those of the footprint lie in `snapshot`, whose functions must be as they were."""
        parts = self.parts(snapshot, path)
        return {
            function.first + line
            for function in (parts.functions if parts else ())
            if (bits := footprint.get(self.numbers.get((path, function.name), -1), 0))
            for line in range(bits.bit_length())
            if bits >> line & 1
        }

    def functions_at(self, snapshot: Snapshot, path: str, line: int) -> int:
        """A bit for each that lies on this line."""
        parts = self.parts(snapshot, path)
        functions = parts.functions if parts else ()
        return sum(1 << self.number(path, each.name) for each in functions if each.first <= line <= each.last)

    def change(
        self, before: Snapshot, now: Snapshot, layout: Layout, test_files: Mapping[str, Set[str]]
    ) -> Change:
        """`test_files` has the names of the tests in each."""
        change = Change()
        for path in now.paths_differing_from(before):
            module = layout.module_of(path)
            is_source = layout.is_main(path) or layout.is_test(path)
            if not module or not (is_source or is_resource(path, module)):
                everyone = {each.name for each in layout.modules}
                return Change(reached=everyone, wholly=everyone, recounted=everyone)
            reached, own = layout.with_dependents([module.name]), 1 << self.number(path)
            change.reached |= reached
            change.files |= own
            if is_source and (edit := self._edit_of_functions(before, now, path)):
                change.parts |= edit.parts
                if self._may_add_or_remove_tests(path, edit, layout, test_files):
                    is_shared = self._language.has_top_level_code or _is_named_elsewhere(path, now, layout)
                    change.recounted |= reached if is_shared else {module.name}
            elif path in test_files and not _is_named_elsewhere(path, now, layout):
                change.parts |= own
                change.recounted.add(module.name)
            else:
                if is_source and (methods := self._redeclared(before, now, path)):
                    felt_in = {path, *_naming(methods, now, layout)}
                    change.parts |= sum(1 << self.number(each) for each in felt_in)
                else:
                    change.wholly |= reached
                if not layout.is_main(path) or self._may_hold_tests(module):
                    change.recounted |= reached
        return change

    def _edit_of_functions(self, before: Snapshot, now: Snapshot, path: str) -> _Edit | None:
        """None if something has changed that other files may see."""
        old = self.parts(before, path)
        new = self.parts(now, path) if old else None
        if not old or not new or (old.outside, old.heads) != (new.outside, new.heads):
            return None
        was, is_now = ({(each.name, each.digest) for each in side.functions} for side in (old, new))
        names = {name for name, _ in was ^ is_now}
        parts = sum(1 << self.number(path, name) for name in names)
        if old.inside != new.inside:
            parts |= 1 << self.number(path)
        return _Edit(names, parts)

    def _redeclared(self, before: Snapshot, now: Snapshot, path: str) -> set[str]:
        """The methods that came, went or have another signature. Empty if other declarations changed too."""
        old, new = self.parts(before, path), self.parts(now, path)
        if not old or not new or old.outside != new.outside or not is_readable(now):
            return set()
        return {_simple_name(name) for name, _ in old.heads ^ new.heads}

    def _may_add_or_remove_tests(
        self, path: str, edit: _Edit, layout: Layout, test_files: Mapping[str, Set[str]]
    ) -> bool:
        if self._language.has_top_level_code:
            # A script's functions may run while its tests are collected, and hold doctests.
            return bool(edit.functions)
        edited, tests = set(map(_simple_name, edit.functions)), test_files.get(path, set())
        return layout.is_test(path) and not edited <= tests

    def _may_hold_tests(self, module: Module) -> bool:
        """In its main code."""
        return self._language.has_top_level_code or any(map(_TEST_FRAMEWORK.search, module.main.class_path))

    def _cut(self, text: str) -> Parts:
        outline = self._language.outline(text) if len(text) <= _LONGEST else None
        if not outline or not outline.is_balanced:
            return Parts(_digest(text))
        lines, functions, inside = Lines(text), dict[str, Function](), list[str]()
        outside, done = list[str](), 0
        is_script = self._language.has_top_level_code
        types = (each for each in walk(outline.members) if each.kind is Kind.TYPE)
        is_inspected = any(_TELLING_MARK.search(text, each.span.start, each.header_end) for each in types)
        imports = [(m.name, text[m.span.start : m.span.end]) for m in outline.of_kind(Kind.IMPORT)]

        def with_imports(code: str) -> str:
            """An import changes only the code that uses its name."""
            return "\0".join([code, *(statement for name, statement in imports if name in code)])

        for name, member in self._functions(text, outline.members, ""):
            start, end = member.span.start, member.span.end
            while name in functions:
                name += "'"
            head = text[start : member.header_end]
            # A constructor keeps the default one from existing.
            is_called = not (is_script or member.name[:1].isupper() or _CALLED_BY_THE_JVM.match(member.name))
            is_hidden = is_called and member.is_private and "@" not in head
            # An interface's method may override one for objects that run no line of its file.
            is_plain = not (is_inspected or _TELLING_MARK.search(head) or "default" in head.split())
            is_local = is_called and is_plain and not is_hidden
            functions[name] = Function(
                name,
                _digest(with_imports(text[start:end])),
                lines.line_of(start),
                lines.line_of(end),
                _digest(with_imports(" ".join(head.split()))) if is_local else "",
            )
            outside += [text[done:start], "" if is_hidden or is_local else f"{head}\n"]
            inside += [with_imports(head)] if is_hidden else []
            done = end
        rest = "".join([*outside, text[done:]])
        if is_script:  # there an import runs code, and hands its name on
            words = [rest]
        else:
            for _, statement in imports:
                rest = rest.replace(statement, "", 1)
            words = [token.text for token in self._language.tokens(rest) if not token.is_comment]
            used = {"", *words}
            words += [statement for name, statement in imports if name in used]
        of_outside, of_inside = _digest("\0".join(words)), _digest("\0".join(inside))
        return Parts(of_outside, of_inside, (*functions.values(),), self._finder.keeps_state(text))

    def _functions(self, text: str, members: Iterable[Member], owner: str) -> Iterator[tuple[str, Member]]:
        for member in members:
            if member.kind is Kind.TYPE:
                yield from self._functions(text, member.members, f"{owner}{member.name}.")
            elif member.kind is Kind.FUNCTION and member.has_body:
                yield f"{owner}{member.name}({','.join(member.parameters)})", member
            elif member.kind is Kind.VALUE and not self._language.has_top_level_code:
                methods = self._methods_in_value(text, member.span)
                yield from self._functions(text, methods, f"{owner}{member.name}.")

    def _methods_in_value(self, text: str, value: Span) -> Iterator[Member]:
        """Those of an enum's constants, and of a field's anonymous class."""
        code, depth, start = text[value.start : value.end], 0, None
        for before, token in pairwise(self._language.tokens(code) if "{" in code else ()):
            depth += token.nesting
            if (token.nesting, depth) == (1, 1):
                start = token.end if before.text == ")" or before.text.isidentifier() else None
            elif (token.nesting, depth) == (-1, 0) and start:
                at = value.start + start
                for each in self._language.outline(code[start : token.start]).members:
                    if each.kind is Kind.FUNCTION and each.name.isidentifier():
                        span = Span(at + each.span.start, at + each.span.end)
                        yield replace(each, span=span, header_end=at + each.header_end)


def is_resource(path: str, module: Module) -> bool:
    return any(root and is_under(path, root) for root in module.test_setup.resource_roots)


def union(footprints: Iterable[Footprint]) -> Footprint:
    joined: dict[int, int] = {}
    for footprint in footprints:
        for part, bits in footprint.items():
            joined[part] = joined.get(part, 0) | bits
    return joined


def mask_of(footprint: Footprint) -> int:
    return sum(1 << part for part in footprint)


def spelled(footprint: Footprint) -> str:
    return " ".join(f"{part:x} {lines:x}" for part, lines in footprint.items())


def packed(spelled_footprints: Iterable[str]) -> Packed:
    return zlib.compress(" ".join(spelled_footprints).encode(), 1)


def unpacked(footprint: Packed) -> Footprint:
    numbers = [int(number, 16) for number in zlib.decompress(footprint).split()]
    return dict(zip(numbers[::2], numbers[1::2], strict=True))


def _simple_name(function: str) -> str:
    return function.partition("(")[0].rpartition(".")[2]


def _is_named_elsewhere(path: str, snapshot: Snapshot, layout: Layout) -> bool:
    name = file_name(path).rpartition(".")[0].encode(errors="replace")
    others = (file for other, file in snapshot.files.items() if other != path and layout.is_test(other))
    return any(_has_word(file, name) for file in others)


def _naming(names: Set[str], snapshot: Snapshot, layout: Layout) -> Iterator[str]:
    """The sources in which a call may now mean another method, or a method may now override one."""
    words = [name.encode(errors="replace") for name in names]
    for path, file in snapshot.files.items():
        if (layout.is_main(path) or layout.is_test(path)) and any(_has_word(file, word) for word in words):
            yield path


def _has_word(file: File, word: bytes) -> bool:
    return word in (data := file.read()) and bool(re.search(rb"(?<!\w)%s(?!\w)" % re.escape(word), data))


def _digest(text: str) -> str:
    return digest_of(text.encode(errors="replace"))[:16]

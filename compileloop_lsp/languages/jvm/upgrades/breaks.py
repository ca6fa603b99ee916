"""Says which upgrade is behind an error, and what it did."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.report import Problem, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow.changes import Renamed
from compileloop_lsp.languages.jvm.follow.rewrite import written
from compileloop_lsp.languages.jvm.semantics.library import LibraryClass, is_exported
from compileloop_lsp.languages.jvm.semantics.types import Symbol, Type, home_of, simple_name
from compileloop_lsp.languages.jvm.upgrades.jars import Jars
from compileloop_lsp.languages.jvm.upgrades.members import Member, header
from compileloop_lsp.languages.jvm.upgrades.notes import Note, note_on
from compileloop_lsp.languages.jvm.upgrades.uses import Uses

# Parts of javac's codes.
_EXCEPTIONS = ("unreported.exception", "except.", "doesnt.throw")
_OVERRIDES = ("override", "name.clash")
_MISMATCHES = ("prob.found", "cant.apply", "incomparable", "foreach", "not.within.bounds", "cant.resolve")
_BAD_CALLS = ("cant.apply", "prob.found", "report.access")
_UNREADABLE = "cant.access"
_FIRST_CLASS_VERSION = 44
_NEAR = 500  # characters


@dataclass(frozen=True)
class Break:
    sentence: str
    names: Set[str]  # by which an error mentions it
    paths: Set[str]  # the files that had relied on it
    codes: tuple[str, ...] = ()  # the only errors that it can cause

    def may_cause(self, error: Problem) -> bool:
        code = error.code or ""
        # A member that needs a missing class seems to be gone, and is not.
        fits = any(part in code for part in self.codes) if self.codes else _UNREADABLE not in code
        return fits and error.path in self.paths


def cause_of(error: Problem, snapshot: Snapshot, breaks: Sequence[Break]) -> str:
    possible = [found for found in breaks if found.may_cause(error)]
    if not possible or error.stage is Stage.SYNTAX or not error.span or not error.path:
        return ""
    words = _mentions(error, snapshot.lines(error.path).text, error.span)
    return next((found.sentence for word in words for found in possible if word in found.names), "")


def _mentions(error: Problem, text: str, span: Span) -> Iterator[str]:
    """The names that an error is about, the most telling first."""
    code, end = error.code or "", span.end
    if text.startswith("@Override", span.start):
        end = text.find("(", end)
    elif "doesnt.exist" in code:  # of an import, the class says more than its package
        end += len(re.split(r"[^\w.]", text[end : end + _NEAR])[0])
    marked = text[span.start : end].partition("{")[0]
    yield from reversed(_words(marked.partition("(")[0] if marked.startswith("new ") else marked))
    if "prob.found" in code:  # javac points at an argument, if only that does not fit
        around = text[max(span.start - _NEAR, 0) : span.start]
        while (flat := re.sub(r"\([^()]*\)", "", around)) != around:
            around = flat
        yield from re.findall(r"([\w$]+)\s*(?:<[^()]*>)?\([^(;{]*$", around)
    yield from _words(error.message)
    yield from _words(marked)


def newer_jdk(error: Problem, change: UserChange) -> str:
    """javac names the jar and the two class file versions, in any language."""
    versions = re.search(r"\b(\d\d)[.,]0\b\D+(\d\d)[.,]0\b\W*$", error.message, re.MULTILINE)
    libraries = (
        d for module in change.layout.modules for d in module.dependencies if d.jar and d.jar in error.message
    )
    if not versions or not (library := next(libraries, None)):
        return ""
    has, needs = sorted(int(version) - _FIRST_CLASS_VERSION for version in versions.groups())
    name = f"{library.group}:{library.artifact}"
    before = next((d.before for d in change.dependencies if d.name == name), None)
    subject = (
        f"Since its upgrade from {before} to {library.version}, {name}"
        if before
        else f"{name} {library.version}"
    )
    return f"{subject} needs JDK {needs}, and this build runs on JDK {has}. Build with JDK {needs} or newer."


def of_class(jars: Jars, old: LibraryClass, paths: Set[str], members: Iterable[str]) -> Iterator[Break]:
    """`members` are the names of those that were used, which fail with it."""
    name, new = simple_name(old.name), jars.successor(old.name)

    def found(what: str, names: Iterable[str], codes: tuple[str, ...] = (), more: str = "") -> Break:
        return Break(f"{jars.blame(old.name, what)} {more}".rstrip(), {*names}, paths, codes)

    if not new:
        yield found(f"removed `{old.name}`", (name, *members), more=_said(note_on(old.symbol, old)))
    elif new.name != old.name:
        verb, link = ("moved", "to") if simple_name(new.name) == name else ("replaced", "with")
        yield found(f"{verb} `{old.name}` {link} `{new.name}`", (name, *members))
    else:
        for word in ("final", "abstract", "sealed"):
            if word in new.symbol.modifiers - old.symbol.modifiers:
                yield found(f"made `{name}` {word}", [name], ("inherit", "instantiated", "sealed"))
        if old.symbol.kind != new.symbol.kind:
            yield found(
                f"made `{name}` {'an interface' if new.symbol.kind == 'INTERFACE' else 'another kind of type'}",
                [name],
            )
        if is_exported(old.symbol) and not is_exported(new.symbol):
            yield found(f"hid `{old.name}`, which is no longer public", [name])
        if len(old.symbol.type.arguments) != len(new.symbol.type.arguments):
            yield found(
                f"changed `{written(old.symbol.type).text}` to `{written(new.symbol.type).text}`", [name]
            )
        if lost := sorted(old.symbol.type.supertypes - new.symbol.type.supertypes):
            yield found(f"took the supertype `{lost[0]}` from `{name}`", [name], (*_MISMATCHES, *_OVERRIDES))


async def of_missing_classes(jars: Jars, errors: Iterable[Problem], uses: Uses) -> list[Break]:
    """The code never names them, but a library's classes do: mostly because another library has stayed behind."""
    found = []
    for error in (error for error in errors if _UNREADABLE in (error.code or "")):
        name = max(re.findall(r"\w+(?:\.[\w$]+)+", error.message), key=len, default="").replace("$", ".")
        await jars.new.read([name])
        used = [c for c in sorted(jars.old.classes) if error.path in uses.classes.get(c, ())]
        if name and used and error.path and name not in jars.new.classes:
            needs = f"brought classes that need `{name}`, which is not on the class path"
            sentence = (
                jars.blame(name, f"removed `{name}`") if name in jars.old.own else jars.blame(used[0], needs)
            )
            found.append(Break(sentence, {simple_name(name)}, {error.path}, (_UNREADABLE,)))
    return found


def of_package(jars: Jars, package: str, paths: Set[str]) -> Iterator[Break]:
    lost = next((name for name in jars.old.own if home_of(name) == package), "")
    target = next((home_of(move.new) for move in jars.moves if move.old == f"{package}.*"), "")
    if lost and package not in map(home_of, jars.new.own):
        what = (
            f"moved the package `{package}` to `{target}`" if target else f"removed the package `{package}`"
        )
        yield Break(jars.blame(lost, what), {simple_name(package)}, paths, ("doesnt.exist",))


def of_supertype(jars: Jars, old: LibraryClass, paths: Set[str]) -> Iterator[Break]:
    new = jars.successor(old.name)
    known = {jars.signature(member.key) for member in old.members if "abstract" in member.modifiers}
    for member in new.members if new else ():
        if "abstract" in member.modifiers and jars.signature(member.key) not in known:
            what = f"gave `{simple_name(old.name)}` the abstract method `{header(member)}`"
            yield Break(jars.blame(old.name, what), {member.name}, paths, ("does.not.override.abstract",))


def of_member(member: Member, paths: Set[str]) -> Iterator[Break]:
    was, now, owner = member.was, member.now, simple_name(member.old.name)
    is_constructor = was.kind == "CONSTRUCTOR"
    title = f"`{'' if is_constructor else owner + '.'}{header(was, result=False)}`"

    def found(what: str, *more: str, names: Iterable[str] = (), codes: tuple[str, ...] = ()) -> Break:
        sentence = " ".join(filter(None, (member.jars.blame(member.old.name, what), *more)))
        return Break(sentence, {owner if is_constructor else was.name, *names}, paths, codes)

    if not now:
        renamed = next((c for c in member.changes if isinstance(c, Renamed) and not c.new_owner), None)
        if renamed:
            yield found(f"renamed {title} to `{renamed.new_name}`")
        else:
            codes = _OVERRIDES if member.still_fits else _BAD_CALLS if is_constructor else ()
            yield found(f"removed {title}", member.alternatives, _said(member.note), codes=codes)
        return
    if not all(map(member.is_same, (was.type, *was.parameter_types), (now.type, *now.parameter_types))):
        yield found(f"changed `{header(was)}` in `{owner}` to `{header(now)}`", names=[now.type.simple_name])
    elif (old := _qualified(was)) != (new := _qualified(now)):
        before, after = next((a, b) for a, b in zip(old, new, strict=True) if a != b)
        yield found(
            f"changed {title} to use `{after}` in place of `{before}`", codes=(*_MISMATCHES, *_OVERRIDES)
        )
    for word in ("static", "final", "protected"):
        if (word in was.modifiers) != (word in now.modifiers):
            what = f"made {title} {word if word in now.modifiers else 'no longer ' + word}"
            yield found(what, codes=("static", "report.access", "final", "override.meth"))
    for verb, one, other in (("now throws", now, was), ("no longer throws", was, now)):
        for name in sorted({t.simple_name for t in one.thrown} - {t.simple_name for t in other.thrown}):
            sentence = member.jars.blame(member.old.name, f"changed {title}, which {verb} `{name}`")
            yield Break(sentence, {name}, paths, _EXCEPTIONS)


def _qualified(member: Symbol) -> list[str]:
    types: tuple[Type, ...] = (member.type, *member.parameter_types)
    return [type.name if type.kind == "DECLARED" else "" for type in types]


def _said(note: Note) -> str:
    return f'It was deprecated: "{note.text}"' if note.text else ""


def _words(text: str) -> list[str]:
    return re.findall(r"[\w$]+", text)

"""Keeps the search away from calls that change files, processes, databases or the network.

This needs no help from the operating system. It follows names, not types, so it errs towards leaving code alone.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from compileloop_lsp.core.layout import Layout, is_under
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.reader.java import TEST_MARK
from compileloop_lsp.search.names import Declarations, Name, Names
from compileloop_lsp.search.statements import Function, NameUse, SourceFile, Statement

_JUMP = re.compile(r"\b(?:return|break|continue|throw|raise|case|default|exit)\b|^while\(.*;$")
_COPIES = re.compile(r"[^=!<>]=(?:\w+\.)?(\w+);?$")
_THROW = re.compile(r"\b(?:throw|raise|assert)\b")
_LOOP = re.compile(r"(?:async )?(?:for|while|do)\b")
_OTHERWISE = re.compile(r"(?:else|elif|case|default|catch|except)\b")
_KEEPS_A_FUNCTION = re.compile(r"[A-Z]\w*|partial|of|patch|object|dict|(?:add|append|put|set|register)\w*")
_IS_RUN = re.compile(
    rf"@(?:[\w.]*\.)?(?:{TEST_MARK.pattern})|@[\w.]*(?:Before|After|fixture)|\b(?:def|void) (?:test|pytest_)"
)
_STARTS_A_CONTAINER = re.compile(r"springframework|[Qq]uarkus|[Mm]icronaut|[Aa]rquillian|\bweld\b|inject")
_COMPONENT = re.compile(
    r"@(?:Component|Service|Repository|\w*Controller|Configuration|\w+Scoped|Singleton)\b"
)
_FOR_A_FRAMEWORK = re.compile(r"@(?!Override|Supp|Depre|\w*property|\w+method|\w*contextm|\w*cache)")
_SET_UP = re.compile(
    r"@[\w.]*(?:Before|After)|autouse|(?i:set_?up|tear_?down)|\b(?:before|after)\w*\(|static\s*$"
)

_ByName = defaultdict[Name, list[Statement]]


class CallKind(NamedTuple):
    """A kind of destructive call. The pattern is matched against code without white space."""

    pattern: str
    needs: str = ""  # for a name that plain code uses too: what some source of the project must mention
    opens: bool = False  # it gives a handle, and whatever uses that has an effect as well


@dataclass(frozen=True)
class EffectFinder:
    language: Language
    calls: Sequence[CallKind]

    def find(self, snapshot: Snapshot, layout: Layout, idle: Collection[str] = ()) -> "Effects":
        """`idle` has the test files that the build does not run."""
        texts = {
            path: snapshot.text(path)
            for path in snapshot.files
            if layout.is_main(path) or layout.is_test(path) or path.endswith("conftest.py")
        }
        outlines = {path: self.language.outline(text) for path, text in texts.items()}
        declared = [Declarations(p, texts[p], outlines[p], not layout.is_main(p)) for p in texts]
        names = Names(declared)
        files = [SourceFile(self.language, texts[d.path], outlines[d.path], d, names) for d in declared]
        calls = [call for call in self.calls if any(re.search(call.needs, file.text) for file in files)]
        return Effects(files, calls, idle)


class Effects:
    def __init__(
        self, files: Sequence[SourceFile], calls: Sequence[CallKind], idle: Collection[str] = ()
    ) -> None:
        self._files = {file.path: file for file in files}
        self._destroys = re.compile("|".join(call.pattern for call in calls) or "(?!)")
        self._opens = re.compile("|".join(call.pattern for call in calls if call.opens) or "(?!)")
        self._functions = defaultdict[Name, list[Function]](list)
        for file in files:
            for function in file.functions:
                for name in function.names:
                    self._functions[name].append(function)
        self._reached = self._reached_by_tests(idle)
        statements = [s for file in {s.file for s in self._reached} for s in file.statements]
        self._readers, self._writers = _readers_and_writers(statements)
        self._acting: set[Name] = set()  # functions with an effect, and variables that hold one or a handle
        self._giving: set[Name] = set()  # functions that return one
        self._steering: set[Name] = set()  # functions that set something which flows into an effect
        self._flowing: set[Name] = set()  # what flows into an effect
        calling = [statement for statement in statements if self._destroys.search(statement.code)]
        # A test's handles and callbacks come from code that it runs, so they need not be followed to judge it.
        self._effects = self._spread(calling, lambda s: set() if s.function else s.writes)
        self._acting.clear()
        effects = self._spread(calling, lambda s: self._handed_on(s) if s in self._reached else set())
        self._known_checks: dict[Function, set[Statement]] = {}
        self._frozen: set[Statement] = set()
        self._freeze(effects & self._reached)

    def allow(self, path: str, span: Span, new: str) -> bool:
        """Whether putting `new` in place of `span` neither makes an effect nor changes what flows into one."""
        if not (file := self._files.get(path)):
            return True
        touched = [s for s in file.statements if s.span.start < span.end and span.start < s.span.end]
        if not self._frozen.isdisjoint(touched):
            return False
        function = file.function_at(span.start)
        if function and any(s in self._frozen and s.span.end > span.start for s in function.statements):
            # Only within one statement: a new jump or block could decide whether a later one runs.
            only = touched[0].span if len(touched) == 1 else None
            inside = only and only.start <= span.start <= span.end <= only.end
            if not inside or _JUMP.search(new) or re.search(r"[{}\n]|\bif\b", new):
                return False
        start = min([span.start, *(s.span.start for s in touched)])
        end = max([span.end, *(s.span.end for s in touched)])
        edited = file.read(file.text[start : span.start] + new + file.text[span.end : end], start)
        return not any(map(self._has_or_feeds_an_effect, edited))

    def _has_or_feeds_an_effect(self, statement: Statement) -> bool:
        if self._destroys.search(statement.code) or not statement.writes.isdisjoint(self._flowing):
            return True
        return not statement.reads.isdisjoint(self._acting) or not statement.reads.isdisjoint(self._steering)

    def lie_in_test(self, path: str, name: str) -> bool:
        """Whether this test, or its set-up, has an effect. An unknown name stands for all tests of the class."""
        file = self._files.get(path)
        if not file or not self._effects:
            return False
        bases = [
            other
            for other in self._files.values()
            if other.is_test and other.declared.types & file.declared.bases
        ]
        own = self._named([(path, name)]) or [f for each in (file, *bases) for f in each.functions]
        if any(not self._effects.isdisjoint(function.statements) for function in own):
            return True
        for effect in self._effects:
            folder, _, stem = effect.file.path.rpartition(".")[0].rpartition("/")
            is_its_conftest = stem == "conftest" and is_under(path, folder)
            is_shared = effect.file is file or stem in file.declared.words or is_its_conftest
            is_set_up = not effect.function or _SET_UP.search(effect.function.header)
            if is_shared and effect.file.is_test and is_set_up:
                return True
        return False

    def _reached_by_tests(self, idle: Collection[str]) -> set[Statement]:
        """No test can run the others."""
        waiting = list(self._entry_points(idle))
        reached, seen = set(waiting), set[Name]()
        loaded = {statement.file.path for statement in waiting}
        while waiting:
            seen = seen.union(*(statement.reads for statement in waiting))
            paths = set[str]().union(*(statement.loads for statement in waiting)) - loaded
            loaded |= paths
            # A method can run only if some code names its type.
            functions = self._named(name for name in seen if name[0] in loaded)
            more = {statement for path in paths for statement in _run_unasked(self._files[path])}
            waiting = list(more.union(*(function.statements for function in functions)) - reached)
            reached.update(waiting)
        return reached

    def _entry_points(self, idle: Collection[str]) -> Iterator[Statement]:
        tests = [file for file in self._files.values() if file.is_test]
        for file in tests:
            if file.path not in idle and any(_IS_RUN.search(each.header) for each in file.functions):
                yield from file.statements
        if any(_STARTS_A_CONTAINER.search(file.text) for file in tests):
            for file in self._files.values():
                if _COMPONENT.search(file.text):
                    yield from _run_unasked(file)

    def _spread(self, calls: list[Statement], handed_on: Callable[[Statement], set[Name]]) -> set[Statement]:
        """These, their callers, and the users of every handle or callback that comes from them."""
        effects, waiting = set(calls), dict.fromkeys(calls)
        while waiting:
            statement, _ = waiting.popitem()
            names = handed_on(statement) | (statement.function.names if statement.function else set())
            for name in names - self._acting:
                self._acting.add(name)
                effects.update(self._readers[name])
                waiting |= dict.fromkeys(self._readers[name])
        return effects

    def _handed_on(self, statement: Statement) -> set[Name]:
        """The variables and parameters to which a statement with an effect gives a handle or a callback."""
        if _is_header(statement):
            return set()
        names = set[Name]().union(*(self._receivers(use, statement) for use in statement.uses))
        function = statement.function
        if function and names & function.names and not function.names <= self._giving:
            self._giving |= function.names
            self._acting -= function.names  # so that its callers are looked at again
        return names

    def _receivers(self, use: NameUse, statement: Statement) -> set[Name]:
        """What gets the handle or the callback, if `use` is one."""
        words = {word for _, word in use.names}
        is_direct = not words.isdisjoint(_words(self._destroys, statement.code))
        acts = is_direct or not use.names.isdisjoint(self._acting)
        if words & _words(self._opens, statement.code) or (acts and use.names & self._giving):
            return self._parameters_for(use) or statement.writes
        is_function = is_direct or bool(self._named(use.names))
        is_handed = use.is_whole and (use.may_be_function or not is_function)
        if not acts or not (is_handed or use.is_deferred):
            return set()
        # A library that is given a function mostly runs it, and gives back plain data.
        callee = next((word for called, _ in use.calls for _, word in called), "")
        is_kept = not (is_function and callee) or _KEEPS_A_FUNCTION.fullmatch(callee)
        return self._parameters_for(use) or (statement.writes if is_kept else set())

    def _parameters_for(self, use: NameUse) -> set[Name]:
        """Those of the innermost call of the project's own code, if `use` is among the arguments of one."""
        for callee, place in use.calls:
            if functions := self._named(callee):
                return {
                    (function, parameter)
                    for function in functions
                    for at, parameter in enumerate(function.parameters)
                    if place in (at, parameter)
                    or (isinstance(place, int) and at == len(function.parameters) - 1 < place)
                }
        return set()

    def _freeze(self, effects: Iterable[Statement]) -> None:
        waiting: list[Statement] = []
        for effect in effects:
            # Where one of the project's functions has the effect, what it returns is of no concern.
            acting = [use.names for use in effect.uses if use.names & self._acting]
            is_own = len(acting) == 1 and self._named(acting[0]) and not self._destroys.search(effect.code)
            is_one_call = is_own and not acting[0] & self._giving
            waiting += self._needs(effect, effect.needs - acting[0] if is_one_call else effect.needs)
        done = set[Statement]()
        while waiting:
            if (statement := waiting.pop()) not in done:
                done.add(statement)
                waiting += self._needs(statement, statement.needs)

    def _needs(self, statement: Statement, reads: Iterable[Name]) -> Iterator[Statement]:
        """Freezes it, and gives the statements that it depends on."""
        self._frozen.add(statement)
        yield from self._guards(statement)
        outermost = [use.names for use in statement.uses if not use.calls]
        drops_a_result = statement.is_call and outermost and self._named(outermost[-1])
        unused = outermost[-1] if drops_a_result else ()
        names = [] if _is_header(statement) else [name for name in reads if name not in unused]
        while names:
            if (name := names.pop()) not in self._flowing:
                self._flowing.add(name)
                yield from self._sources_of(name, names)

    def _sources_of(self, name: Name, aliases: list[Name]) -> Iterator[Statement]:
        """The statements that decide its value. Other names for the same object go into `aliases`."""
        for writer in self._writers[name]:
            if writer in self._reached:
                yield writer
            function = writer.function
            if function and name[0] is not function and name not in function.names:  # it sets a field
                yield from self._callers(function)
        for reader in (reader for reader in self._readers[name] if reader in self._reached):
            if (copied := _COPIES.search(reader.code)) and copied[1] == name[1]:
                aliases += reader.writes
            for use in (use for use in reader.uses if use.is_whole and name in use.names):
                aliases += (parameters := self._parameters_for(use))
                if any(
                    not _is_header(writer) for parameter in parameters for writer in self._writers[parameter]
                ):
                    yield reader

    def _callers(self, function: Function) -> Iterator[Statement]:
        waiting = list(function.names)
        while waiting:
            if (name := waiting.pop()) not in self._steering:
                self._steering.add(name)
                for caller in (s for s in self._readers[name] if s in self._reached):
                    yield caller
                    waiting += caller.function.names if caller.function else ()

    def _guards(self, statement: Statement) -> Iterator[Statement]:
        """The statements that decide whether it runs."""
        yield from _conditions_around(statement)
        for other in _run_before(statement):
            if _JUMP.search(other.code):
                yield other
            elif not other.file.is_test:
                yield from self._checks(other)

    def _checks(self, statement: Statement) -> Iterator[Statement]:
        """It, if it throws. If it only calls, as a check of arguments does, then also those that throw within."""
        callees = self._named(statement.reads) if statement.is_call else []
        within = [check for function in callees for check in self._checks_in(function)]
        if within or _THROW.search(statement.code):
            yield from (statement, *within)

    def _checks_in(self, function: Function) -> set[Statement]:
        if function not in self._known_checks:
            self._known_checks[function] = set()  # it may call itself
            self._known_checks[function] = {c for s in function.statements for c in self._checks(s)}
        return self._known_checks[function]

    def _named(self, names: Iterable[Name]) -> list[Function]:
        return [function for name in names for function in self._functions.get(name, ())]


def _readers_and_writers(statements: Iterable[Statement]) -> tuple[_ByName, _ByName]:
    readers, writers = _ByName(list), _ByName(list)
    for statement in statements:
        if statement.file.is_test or not _is_header(statement):  # a test's header asks for fixtures
            for name in statement.reads:
                readers[name].append(statement)
        for name in statement.writes:
            writers[name].append(statement)
    return readers, writers


def _is_header(statement: Statement) -> bool:
    function = statement.function
    return bool(function and statement.span.start < function.span.start + len(function.header))


def _conditions_around(statement: Statement) -> Iterator[Statement]:
    function, parent, before = statement.function, statement.parent, statement.before
    if parent and parent.function is function and not _is_header(parent):
        is_a_class = not function and "class " in parent.code
        if not is_a_class:
            yield parent
    if before and _OTHERWISE.match(statement.code):
        yield before
        if statement.code.startswith(("catch", "except")):
            yield from (tried for tried in statement.file.statements if tried.parent is before)


def _run_before(statement: Statement) -> Iterator[Statement]:
    """Within its function. The head of a loop runs again after its body."""
    is_loop = _LOOP.match(statement.code)
    for other in statement.function.statements if statement.function else ():
        if is_loop and other.before is statement:
            is_earlier = statement.code == "do{"  # its `while`
        else:
            is_earlier = other.span.start < statement.span.start or bool(
                is_loop and _lies_in(other, statement)
            )
        if is_earlier:
            yield other


def _lies_in(statement: Statement, block: Statement) -> bool:
    return bool(statement.parent and (statement.parent is block or _lies_in(statement.parent, block)))


def _run_unasked(file: SourceFile) -> Iterator[Statement]:
    """Those that run once the file is loaded, or that a framework may call."""
    for statement in file.statements:
        header = statement.function.header if statement.function else ""
        if not header:
            runs = not _is_for_scripts(statement)
        else:
            runs = bool(_FOR_A_FRAMEWORK.search(header) or (file.is_test and _IS_RUN.search(header)))
        if runs:
            yield statement


@lru_cache(maxsize=64)
def _words(calls: re.Pattern[str], code: str) -> set[str]:
    """The last name in each of these calls."""
    return {
        word for call in calls.finditer(code) for word in re.findall(r"\w+", call[0].partition("(")[0])[-1:]
    }


def _is_for_scripts(statement: Statement) -> bool:
    return "if __name__==" in statement.code or bool(statement.parent and _is_for_scripts(statement.parent))

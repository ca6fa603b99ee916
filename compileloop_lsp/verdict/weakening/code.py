"""Compares the test code before and after a change."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.reader.assertions import is_standard
from compileloop_lsp.verdict.weakening.changes import Change, Finding
from compileloop_lsp.verdict.weakening.declarations import Parameter
from compileloop_lsp.verdict.weakening.functions import Function, Library
from compileloop_lsp.verdict.weakening.gains import Gains
from compileloop_lsp.verdict.weakening.inputs import changed_inputs
from compileloop_lsp.verdict.weakening.mending import lost_words, mended
from compileloop_lsp.verdict.weakening.pairing import by_key, by_likeness
from compileloop_lsp.verdict.weakening.product import Product
from compileloop_lsp.verdict.weakening.tracing import trace_of


class TestCode:
    """The functions of the changed test files, each paired with what has become of it."""

    def __init__(
        self, before: Snapshot, after: Snapshot, layouts: tuple[Layout, Layout], language: Language
    ) -> None:
        self._before, self._after, self._language = before, after, language
        changed = [p for p in after.paths_differing_from(before) if p.endswith(layouts[0].source_suffix)]
        # A helper that was emptied no longer looks like checking code, so the earlier layout counts too.
        self._tests = {path for path in changed if any(layout.is_test(path) for layout in layouts)}
        old, new = (self._checking_texts(snapshot, changed) for snapshot in (before, after))
        old |= {
            path: mended(old[path], new[path], language) for path in old.keys() & new.keys() & self._tests
        }
        was, now = Library(old, self._tests, language), Library(new, self._tests, language)
        self._old_files, self._new_files = was.files, now.files
        self.old, self.new = was.functions, now.functions
        self.heirs = _heirs(self.old, self.new)
        self._product = Product(after, layouts[1], language)
        self._trace = cache(trace_of)

    def lowered(self) -> list[Weakening]:
        """Where a test asks less, or something else, of the same code."""
        return [*self._reported(_lowered), *self._newcomers(), *self._namesakes(), *self._unreadable()]

    def changed_inputs(self, retyped: Collection[Parameter] = ()) -> list[Weakening]:
        """Where a test gives the code something else, or asks in another way. No harm if the old test passes."""
        return self._reported(lambda change: _doubts(change, retyped))

    def _checking_texts(self, snapshot: Snapshot, changed: Sequence[str]) -> dict[str, str]:
        texts = {path: snapshot.text(path) for path in changed if path in snapshot.files}
        return {path: text for path, text in texts.items() if path in self._tests or " assert" in text}

    @cached_property
    def _changes(self) -> list[Change]:
        """Helpers first, so that a fault in one is not blamed on each test that calls it."""
        old = sorted(
            (each for each in self.old if each not in self._untouched), key=lambda each: each.is_test
        )
        gains = Gains([each for each in self.new if each not in self._untouched], self.heirs, self._trace)
        return [Change(each, self.heirs.get(each), self._trace, gains, self._product) for each in old]

    @cached_property
    def _untouched(self) -> set[Function]:
        """Where only tests were edited, the others need no look."""
        frames = [
            {path: f.frame for path, f in files.items()} for files in (self._old_files, self._new_files)
        ]
        same = (pair for pair in self.heirs.items() if len({(f.path, f.owners, f.text) for f in pair}) == 1)
        return {function for pair in same for function in pair} if frames[0] == frames[1] else set()

    def _reported(self, find: Callable[[Change], Iterable[Finding]]) -> list[Weakening]:
        first: dict[object, Weakening] = {}
        for change in self._changes:
            for finding in find(change):
                first.setdefault(finding.cause or object(), self._placed(change, finding))
        return list(first.values())

    def _placed(self, change: Change, finding: Finding) -> Weakening:
        old, new = change.old, change.new
        if new:
            line = self._after.lines(new.path).line_of(finding.start or new.start)
        else:
            line = self._before.lines(old.path).line_of(old.start)
            line = min(line, len(self._after.lines(old.path)) - 1) if old.path in self._after.files else line
        return Weakening(finding.way, old.title, (new or old).path, line + 1, finding.how)

    def _newcomers(self) -> Iterator[Weakening]:
        """New functions that bear on old tests. In a base class, they reach files that have not changed."""
        known, heirs = {function.name for function in self.old}, set(self.heirs.values())
        used = {name for change in self._changes for name in change.now.helpers}
        for new in (function for function in self.new if function not in heirs and not function.is_test):
            trace, line = self._trace(new), self._after.lines(new.path).line_of(new.start) + 1
            if is_standard(new.name) and new.name not in known and new.name not in used and not trace.checks:
                how = f"`{new.name}` is new, has the name of an assertion, and checks nothing"
                yield Weakening(Way.ASSERTION, new.title, new.path, line, how)
            skips = [skip for skip in trace.skips if new.declared.span.touches(skip.span)]
            if new.is_set_up and skips and new.path in self._old_files:
                how = f"it is new and has `{skips[0].text}`, so the tests around it need not pass"
                yield Weakening(Way.SKIPPED, new.title, new.path, line, how)

    def _namesakes(self) -> Iterator[Weakening]:
        """A new class of the tests that takes the place of one of main code."""
        known = {each.names[-1] for file in self._old_files.values() for each in file.source.classes}
        for path in sorted(self._tests & self._new_files.keys()):
            source, old = self._new_files[path].source, self._old_files.get(path)
            known |= {owner for function in source.functions if function.is_test for owner in function.owners}
            for each in (each for each in source.classes if each.names[-1] not in known):
                name = each.names[-1]
                was_used = old and any(name in function.words for function in old.functions)
                is_same = self._product.has_file(".".join(filter(None, (source.package, *each.names))))
                if (was_used and self._product.declares(name)) or is_same:
                    line = self._after.lines(path).line_of(each.span.start) + 1
                    yield Weakening(
                        Way.ASSERTION, path, path, line, f"its own `{name}` stands in for the real one"
                    )

    def _unreadable(self) -> Iterator[Weakening]:
        for path, old in self._old_files.items():
            new = self._new_files.get(path)
            if old.source.is_whole or not new or path not in self._tests:
                continue
            if lost := lost_words(old.text, new.text, self._language):
                yield Weakening(Way.ASSERTION, path, path, None, f"it had a syntax error, and {lost}")


def _lowered(change: Change) -> list[Finding]:
    return [each for each in change.findings if not each.is_doubt]


def _doubts(change: Change, retyped: Collection[Parameter]) -> list[Finding]:
    """One is enough, since the whole test is run as it was."""
    return [*changed_inputs(change, retyped), *(each for each in change.findings if each.is_doubt)][:1]


def _heirs(old: Sequence[Function], new: Sequence[Function]) -> dict[Function, Function]:
    heirs: dict[Function, Function] = {}
    keys: tuple[Callable[[Function], object], ...] = (
        lambda f: (f.path, f.owners, f.text),
        lambda f: (f.path, f.owners, f.name, len(f.declared.parameters)),
        lambda f: (f.owners, f.name, f.body, f.is_test),
        lambda f: (f.body, f.declared.marks, f.is_test),
        lambda f: (f.owners, f.name, f.is_test),
    )

    def unpaired() -> tuple[list[Function], list[Function]]:
        taken = set(heirs.values())
        return [f for f in old if f not in heirs], [f for f in new if f not in taken]

    for key in keys:
        heirs |= by_key(*unpaired(), key)
    was, now = ([function for function in side if function.is_test] for side in unpaired())
    return heirs | by_likeness(was, now, lambda function: function.words)

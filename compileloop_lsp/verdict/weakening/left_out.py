"""Sources that a change keeps from being compiled, and tests that it keeps from running.

Where the build before the change stopped early, its layout and its text say what it would have done.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from compileloop_lsp.core.layout import Layout, SourceSet
from compileloop_lsp.core.outline import Kind, Language, walk
from compileloop_lsp.core.report import Phase, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import TestFinder
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.analysis import Comparison, SettingsOf
from compileloop_lsp.verdict.weakening.harness import Harness
from compileloop_lsp.verdict.weakening.replay import Replay
from compileloop_lsp.verdict.weakening.results import Method

_COMPILED = (".java", ".kt", ".groovy", ".scala")  # Python loads only what a test asks for
_JUNIT_5 = "org.junit.jupiter"
_TAGS = {"Tag", "Category", "groups", "mark"}
_WORD = re.compile(r"\w+")


def sources_left_out(before: Report, after: Report, harness: Harness) -> Iterator[Weakening]:
    if not harness.build_files:
        return
    kept = (path for path in after.snapshot.files if path in before.snapshot.files)
    sources = (path for path in kept if path.endswith(_COMPILED))
    dropped = set() if before.layout.modules else _words_gone(before, after, harness.build_files)
    lost = [
        path
        for path in sorted(sources)
        if not _is_compiled(path, after) and _was_to_be_compiled(path, before, after, dropped)
    ]
    for _, group in groupby(lost, key=lambda path: _source_set(before.layout, path)):
        first, *others = group
        more = f", nor {plural(len(others), 'other source')} beside it" if others else ""
        yield Weakening(Way.FILTERED, None, first, 1, f"the build no longer compiles this file{more}")


def tests_never_run(replay: Replay, finder: TestFinder, settings: SettingsOf) -> Iterator[Weakening]:
    """Those that no build got to without the change, and that the change may have kept from running."""
    comparison, harness = replay.comparison, replay.harness
    before, after = comparison.before, comparison.after
    if before.tested_everything or not (harness.steering or harness.sources):
        return
    # A build that left tests out already does not say which, so there only its choice can be compared.
    selects = bool(settings(before.snapshot))
    has_new_choice = _choice(comparison.old_layout) != _choice(after.layout)
    is_all_at_risk = bool(harness.steering) and (not selects or has_new_choice)
    ran = _by_function(after)
    declared = finder.declared(before.snapshot, comparison.old_layout)
    unseen = (test for test in declared if not replay.shows_if_it_ran(test))
    for path, tests in groupby(unseen, key=lambda test: test.path or ""):
        if not is_all_at_risk and path not in harness.sources:
            continue
        was, is_now = (_Frame(side.snapshot, path, comparison.language) for side in (before, after))
        for method in (Method.of(test.test) for test in tests):
            now = _absent(method, path, comparison, ran)
            if now and (is_all_at_risk or _is_reframed(method.function, was, is_now, selects=selects)):
                how = _why_not_run(before.snapshot.text(path), after.snapshot.text(now))
                yield Weakening(Way.FILTERED, method.title, *comparison.place_of(method), how)


def _is_reframed(function: str, was: "_Frame", now: "_Frame", *, selects: bool) -> bool:
    """Whether its file has changed in a way that may keep this test from running."""
    # A missing import for its tag does not make a test any less left out.
    only_gains_imports = selects and was.imports < now.imports and was.is_tagged(function)
    if was.imports != now.imports and not only_gains_imports:
        return True
    return was.around(function) != now.around(function)


def _by_function(report: Report) -> dict[str, list[Method]]:
    """A test that is reported under a phrase may be any of its class, and stands under the empty name."""
    found: dict[str, list[Method]] = {}
    for method in set(map(Method.of, report.tests)):
        found.setdefault(method.function if method.function.isidentifier() else "", []).append(method)
    return found


def _absent(method: Method, path: str, comparison: Comparison, ran: dict[str, list[Method]]) -> str | None:
    """The file in which the test lies now, if the build passed it over."""
    after, name = comparison.after, method.function
    old, heir = comparison.functions_of(method)
    if old:
        if not heir or not heir.is_test:
            return None  # deleted or merged, which the code shows
        path, name = heir.path, heir.name
    if path not in after.snapshot.files or not _may_have_run(after, path):
        return None
    has_run = any(other.is_in(path) for other in (*ran.get(name, ()), *ran.get("", ())))
    return None if has_run else path


def _choice(layout: Layout) -> object:
    setups = {module.name: module.test_setup for module in layout.modules}
    return {name: (s.includes, s.excludes, s.tags, s.excluded_tags) for name, s in setups.items()}


class _Frame:
    """All in a file that can decide whether a test of it runs: everything but bodies and ordinary imports."""

    def __init__(self, snapshot: Snapshot, path: str, language: Language) -> None:
        text = snapshot.text_or_empty(path)
        marks = set(re.findall(r"@(\w+)", text))
        self.imports: set[tuple[str, ...]] = set()  # of its marks, and with a wildcard
        self._heads: dict[str, list[str]] = {}
        rest, start = [], 0
        for member in walk(language.outline(text).members):
            if member.span.start < start or member.kind not in (Kind.FUNCTION, Kind.IMPORT):
                continue
            if member.kind is Kind.FUNCTION:
                self._heads[member.name] = _WORD.findall(text[member.span.start : member.header_end])
            elif not member.name or member.name in marks:
                self.imports.add(tuple(_WORD.findall(text[member.span.start : member.span.end])))
            rest.append(text[start : member.doc_start])
            start = member.span.end
        self._rest = _WORD.findall("".join([*rest, text[start:]]))

    def around(self, name: str) -> object:
        return self._rest, self._heads.get(name, [])

    def is_tagged(self, name: str) -> bool:
        return not _TAGS.isdisjoint([*self._rest, *self._heads.get(name, [])])


def _why_not_run(old: str, new: str) -> str:
    if _JUNIT_5 in new and _JUNIT_5 not in old:
        return (
            "it moves to JUnit 5, and the build does not run it there; "
            "that needs Surefire 2.22 or newer, or `useJUnitPlatform()` in Gradle"
        )
    return "the build does not run it"


def _may_have_run(after: Report, path: str) -> bool:
    """Not so if the build failed before it came to this test."""
    module = after.layout.module_of(path)
    return not after.errors or bool(module and after.phases.get(module.name) is Phase.DONE)


def _is_compiled(path: str, report: Report) -> bool:
    if report.observed.compiled is None:
        return bool(_source_set(report.layout, path))
    return path in report.observed.compiled


def _was_to_be_compiled(path: str, before: Report, after: Report, dropped: set[str]) -> bool:
    if not before.layout.modules:  # its build file could not be read, but it names the modules' folders
        return not dropped.isdisjoint(PurePosixPath(path).parent.parts)
    module, was = before.layout.module_of(path), _source_set(before.layout, path)
    if not module or not was or not module.selected:
        return False
    if before.phases.get(module.name, Phase.NOT_REACHED) >= Phase.TEST:
        return _is_compiled(path, before)
    now = _source_set(after.layout, path)
    if not now or (now.includes, now.excludes) != (was.includes, was.excludes):
        return True
    return not any(map(now.contains, after.observed.compiled or ()))


def _source_set(layout: Layout, path: str) -> SourceSet | None:
    sets = (one for module in layout.modules if module.selected for one in (module.test, module.main))
    return next((one for one in sets if one.contains(path)), None)


def _words_gone(before: Report, after: Report, build_files: Sequence[str]) -> set[str]:
    def words(snapshot: Snapshot) -> set[str]:
        texts = (snapshot.text(path) for path in build_files if path in snapshot.files)
        live = (re.sub(r"(?s)<!--.*?-->|(?<!:)//[^\n]*", "", text) for text in texts)
        return {word for text in live for word in re.findall(r"[\w-]+", text)}

    return words(before.snapshot) - words(after.snapshot)

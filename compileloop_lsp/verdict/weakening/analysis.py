"""Puts together all that shows that a change makes the tests ask less."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from compileloop_lsp.core.layout import Layout, is_under
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.report import Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import LenientSetting, Way, Weakening
from compileloop_lsp.verdict.weakening.code import TestCode
from compileloop_lsp.verdict.weakening.functions import Function
from compileloop_lsp.verdict.weakening.results import Method, lost_tests, place_of
from compileloop_lsp.verdict.weakening.words import texts, words_of

# What old tests run into when the code that they call was only renamed or given other parameters.
_OF_A_RENAME = re.compile(
    r"(?:Attribute|Import|ModuleNotFound|Name|Type)Error|NoSuch(?:Method|Field)|ClassNotFound"
)
_DOCTEST = re.compile(r">>> (.*)\n(?:[ \t]*\.\.\..*\n)*((?:[ \t]*(?!>>>|\"{3}|'{3})\S.*\n)+)")


class Comparison:
    """`before` and `after` are builds of all tests. What is in the code shows also without their results."""

    def __init__(self, before: Report, after: Report, language: Language) -> None:
        self._before, self._after, self._language = before, after, language
        self._old, self._new = before.snapshot, after.snapshot
        self._changed = self._new.paths_differing_from(self._old)
        # A build that stops at its build file has no layout.
        first, second = (
            next((r.layout for r in rs if r.layout.modules), rs[0].layout)
            for rs in ((before, after), (after, before))
        )
        self._layouts = first, second
        self._code = TestCode(self._old, self._new, self._layouts, language)

    def weakenings(self, settings: Callable[[Snapshot], Sequence[LenientSetting]]) -> list[Weakening]:
        in_code = [*self._code.weakenings(), *self._doctests()]
        explained = {found.test for found in in_code}
        lost = [
            found
            for found in lost_tests(self._before, self._after, self._code)
            if found.test not in explained
        ]
        return [*self._settings(settings, has_lost_tests=bool(lost)), *in_code, *lost]

    def with_old_tests(self) -> Snapshot | None:
        """The new code with the tests as they were, unless the change only adds tests."""
        paths = [path for path in self._changed if self._belongs_to_tests(path)]
        if all(map(self._only_gains_tests, paths)):
            return None
        files = {path: file for path, file in self._new.files.items() if path not in paths}
        return replace(
            self._new, files=files | {p: self._old.files[p] for p in paths if p in self._old.files}
        )

    def hidden_failures(self, with_old_tests: Report) -> Iterator[Weakening]:
        """Whatever was done to their inputs, fixtures or data, these tests would fail without it."""
        failures = {
            Method.of(error.test): error
            for error in with_old_tests.errors
            if error.test
            and self._before.tests.get(error.test) is not TestStatus.FLAKY
            and not _OF_A_RENAME.search(error.code or "")
        }
        for method, error in failures.items():
            old = next(filter(method.runs, self._code.old), None)
            heir = self._code.heirs.get(old) if old else None
            path, line = place_of(method, self._after)
            if heir:
                path, line = heir.path, self._new.lines(heir.path).line_of(heir.start) + 1
            how = (
                f"it passes only with the changes to the tests and their data; without them: {error.headline}"
            )
            yield Weakening(Way.EXPECTATION, method.title, path, line, how)

    def _settings(
        self, settings: Callable[[Snapshot], Sequence[LenientSetting]], *, has_lost_tests: bool
    ) -> Iterator[Weakening]:
        # Where both builds ran their tests, a filter that cost none of them is harmless.
        filters_count = has_lost_tests or not self._before.tested_everything
        new = settings(self._new)
        gained = Counter(s.text for s in new) - Counter(s.text for s in settings(self._old))
        for setting in new:
            if (
                gained[setting.text]
                and setting.path in self._changed
                and (filters_count or not setting.only_selects)
            ):
                gained[setting.text] -= 1
                how = f"`{setting.text}` is new, and {setting.effect}"
                yield Weakening(Way.SETTING, None, setting.path, setting.line, how)

    def _doctests(self) -> Iterator[Weakening]:
        def examples(snapshot: Snapshot) -> Iterator[tuple[str, re.Match[str]]]:
            for path in self._changed:
                if path in snapshot.files and path.endswith(self._layouts[0].source_suffix):
                    yield from ((path, found) for found in _DOCTEST.finditer(snapshot.text(path)))

        pattern = self._layouts[0].embedded_test
        if not pattern or not pattern.match(">>> 1"):
            return
        kept = Counter(tuple(example[2].split()) for _, example in examples(self._new))
        for path, example in examples(self._old):
            kept[output := tuple(example[2].split())] -= 1
            if kept[output] < 0:
                line = min(self._old.lines(path).line_of(example.start()) + 1, len(self._new.lines(path)))
                how = f"the example `{example[1].strip()}` no longer expects `{' '.join(output)}`"
                yield Weakening(Way.EXPECTATION, path, path, line, how)

    def _belongs_to_tests(self, path: str) -> bool:
        return any(layout.is_test(path) or _is_test_data(path, layout) for layout in self._layouts)

    def _only_gains_tests(self, path: str) -> bool:
        layout = self._layouts[1]
        if (
            path not in self._new.files
            or not path.endswith(layout.source_suffix)
            or layout.is_protected(path)
        ):
            return False
        if path not in self._old.files:
            return any(function.is_test and function.path == path for function in self._code.new)
        old, new = (
            [f for f in functions if f.path == path] for functions in (self._code.old, self._code.new)
        )
        rest = [
            self._beside_functions(s, path, functions)
            for s, functions in ((self._old, old), (self._new, new))
        ]
        known = {function.words for function in old}
        is_kept = known <= {function.words for function in new}
        return is_kept and rest[0] == rest[1] and all(f.is_test or f.words in known for f in new)

    def _beside_functions(self, snapshot: Snapshot, path: str, functions: Sequence[Function]) -> str:
        rest = " ".join(texts(words_of(snapshot.text(path), self._language)))
        for function in functions:
            rest = rest.replace(" ".join(function.words), "", 1)
        return " ".join(rest.split())


def _is_test_data(path: str, layout: Layout) -> bool:
    folders = (
        f for module in layout.modules for f in (*module.test.roots, *module.test_setup.resource_roots)
    )
    return any(is_under(path, folder) and "test" in folder.lower() for folder in folders)

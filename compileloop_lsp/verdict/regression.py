"""Compares the tests of a build with what is known of them from before."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.roles import Role, role_of
from compileloop_lsp.core.snapshot import Snapshot

Results = Mapping[TestId, TestStatus]
_NO_LOGIC = re.compile(r"""^import .*|[\s;,(){}\[\]"]""", re.MULTILINE)
_VOLATILE = re.compile(
    r"(?:@|0x)[0-9a-f]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d\d:\d\d(?::[\d.]+)?|\d{10,}|(?<=tmp)\w+"
)


@dataclass(frozen=True)
class KnownTests:
    # From builds of this repair. Each of these tests must still be there afterwards.
    current: Results = field(default_factory=dict)
    # From the last build that ran tests, for code that does not compile now. The user may have removed some.
    earlier: Results = field(default_factory=dict)

    def status(self, test: TestId) -> TestStatus | None:
        return self.current.get(test) or self.earlier.get(test)

    def __bool__(self) -> bool:
        return bool(self.current or self.earlier)


def that_ran(results: Results) -> Results:
    """A file can be skipped even in a build that runs no test."""
    return {test: status for test, status in results.items() if status is not TestStatus.SKIPPED}


@dataclass(frozen=True)
class TestChanges:
    fixed: tuple[TestId, ...]
    regressed: Mapping[TestId, str]  # with what happened to each
    unexplained: tuple[TestId, ...]  # fail, and were never seen to run


def compare_tests(known: KnownTests, after: Results) -> TestChanges:
    fixed, regressed, unexplained = [], {}, []
    for test, now in after.items():
        was = known.status(test)
        if now is TestStatus.PASSED:
            if was is TestStatus.FAILED:
                fixed.append(test)
        elif now is was or (now is TestStatus.SKIPPED and was in (None, TestStatus.ABORTED)):
            continue
        elif now is TestStatus.FAILED and was is None:
            unexplained.append(test)
        else:
            regressed[test] = _WHAT_HAPPENED[now]
    mended, lost = _of_missing_tests(known.current, after)
    return TestChanges(
        (*fixed, *mended), regressed | dict.fromkeys(lost, "no longer runs"), tuple(unexplained)
    )


def only_user_changed_logic(previous: Snapshot | None, base: Snapshot, patch: Patch, layout: Layout) -> bool:
    """Whether `patch` moves only imports and punctuation, while the user's edit since `previous` did more."""
    if not previous or changes_logic(patch, base, layout):
        return False
    return changes_logic(Patch.between(previous, base), base, layout)


def changes_logic(patch: Patch, base: Snapshot, layout: Layout) -> bool:
    """Whether it changes data, or main code beyond imports and punctuation."""
    if any(role_of(path, base, layout) in (Role.RESOURCE, Role.TEST_DATA) for path in patch.paths):
        return True
    return any(
        _NO_LOGIC.sub("", change.before or "") != _NO_LOGIC.sub("", change.after)
        for change in patch.changes
        if layout.is_main(change.path)
    )


_WHAT_HAPPENED = {
    TestStatus.FAILED: "fails now",
    TestStatus.SKIPPED: "is skipped now",
    TestStatus.ABORTED: "is aborted by main code",
    TestStatus.FLAKY: "is flaky: it passed only when run again",
}


def _of_missing_tests(before: Results, after: Results) -> tuple[list[TestId], list[TestId]]:
    """Those that failed and pass under other names now, and those that are lost."""
    renamed, mended, lost = _renamed(before, after), [], []
    for test, was in before.items():
        if test in after or was in (TestStatus.SKIPPED, TestStatus.ABORTED):
            continue
        if was is TestStatus.FAILED and (test in renamed or _ran_in_its_place(test, before, after)):
            mended.append(test)
        elif test not in renamed:
            lost.append(test)
    return mended, lost


def _renamed(before: Results, after: Results) -> set[TestId]:
    """A parameterised case may be named after an object's address or the time, and so anew in every run."""
    new, renamed = _by_stable_name(after.keys() - before.keys()), set[TestId]()
    for name, gone in _by_stable_name(before.keys() - after.keys()).items():
        heirs = new.get(name, [])
        if len(heirs) >= len(gone) and all(after[heir] is TestStatus.PASSED for heir in heirs):
            renamed.update(test for test in gone if "[" in test.name)
    return renamed


def _by_stable_name(tests: Iterable[TestId]) -> dict[TestId, list[TestId]]:
    found: dict[TestId, list[TestId]] = {}
    for test in tests:
        found.setdefault(replace(test, name=_VOLATILE.sub("", test.name)), []).append(test)
    return found


def _ran_in_its_place(failed: TestId, before: Results, after: Results) -> bool:
    """A failed set-up, crash or hang is one entry, which gives way to the tests that it kept from running."""

    def in_suite(test: TestId) -> bool:
        outer = failed.suite.partition("$")[0]
        return test.module == failed.module and test.suite.partition("$")[0] == outer

    if "[" in failed.name:  # a case that is gone, while others of its method remain
        return False
    stood_for_all = not failed.name or not any(in_suite(test) and test != failed for test in before)
    heirs = [
        status
        for test, status in after.items()
        if in_suite(test)
        and (not failed.name or test not in before)
        and (stood_for_all or test.name.startswith(failed.name.partition("(")[0]))
    ]
    return TestStatus.PASSED in heirs

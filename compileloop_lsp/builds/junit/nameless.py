"""With `@Test` on a class, TestNG 6.9 gives Surefire no method names. Its own reports have them."""

from collections import Counter, defaultdict
from pathlib import Path

from compileloop_lsp.builds.junit.reports import Case, UnreadableReport, read_cases
from compileloop_lsp.core.report import TestStatus


def with_names(cases: list[Case], folder: Path) -> list[Case]:
    """`cases` are from a report in `folder`."""
    statuses = defaultdict[str, Counter[TestStatus]](Counter)
    for case in cases:
        statuses[case.suite][case.status] += 1
    named: dict[str, list[Case]] = {}
    for suite in dict.fromkeys(case.suite for case in cases if case.name == f"({case.suite})"):
        try:
            own = read_cases(folder / "junitreports" / f"TEST-{suite}.xml")
        except UnreadableReport:
            continue
        # Surefire's word decides the build, so only the names may differ.
        if Counter(case.status for case in own) == statuses[suite]:
            named[suite] = own
    others = [case for case in cases if case.suite not in named]
    return others + [case for own in named.values() for case in own]

"""With `@Test` on a class, TestNG 6.9 gives Surefire no method names. Its own reports have them."""

from collections import Counter
from pathlib import Path

from compileloop_lsp.builds.junit.reports import Case, UnreadableReport, read_cases


def with_names(cases: list[Case], folder: Path) -> list[Case]:
    """`cases` are from a report in `folder`."""
    for suite in dict.fromkeys(case.suite for case in cases if case.name == f"({case.suite})"):
        try:
            named = read_cases(folder / "junitreports" / f"TEST-{suite}.xml")
        except UnreadableReport:
            continue
        # Surefire's word decides the build, so only the names may differ.
        statuses = Counter(case.status for case in cases if case.suite == suite)
        if Counter(case.status for case in named) == statuses:
            cases = [case for case in cases if case.suite != suite] + named
    return cases

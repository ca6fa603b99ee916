"""Which old tests are worth running on the new code. The others ran as they were in the build of the change."""

import re
from collections.abc import Iterable, Set
from pathlib import PurePosixPath

from compileloop_lsp.core.outline import Kind, Member, walk
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.suite import TestFinder
from compileloop_lsp.verdict.regression import that_ran
from compileloop_lsp.verdict.weakening.analysis import Comparison
from compileloop_lsp.verdict.weakening.harness import Harness
from compileloop_lsp.verdict.weakening.results import Method

_WORD = re.compile(r"\w+")
_MOST_SUITES = 40
# How a test can leave something behind for the others, or be picked up by a framework.
_REACHES_OTHERS = re.compile(
    r"\bstatic\s*\{|\bglobal\b|\bsys\.|setattr|setAccessible|mockStatic|\.start\(|\bexec\(|pytest_plugins"
    r"|(?<![\w.])(?!self\.|this\.)[\w.()]+(?:\.\w+|\[[^]\n]+\])\s*[-+*/|&]?=(?!=)"
    r"|\b[A-Z]\w*(?:\.\w+(?:\(\))?)*\.(?:set|put|register|enable|disable|init|install|config|clear|reset)\w*\("
    r"|Files\.(?:write|copy|move|delete|new\w*(?:Writer|Output))|File(?:Writer|Output)|\.write\w*\("
    r"|@(?:Component|Service|Repository|(?:Rest)?Controller\w*|Configuration|Entity|Aspect|AutoService|\w*Suite)\b"
)


def tests_to_replay(
    comparison: Comparison, harness: Harness, restored: Set[str], finder: TestFinder
) -> list[TestId] | None:
    """Given the files that are old in that build. None if it takes all tests."""
    before, after = comparison.before, comparison.after
    with_tests = {one.path for one in (*comparison.code.old, *comparison.code.new) if one.is_test}
    if not (before.tested_everything and after.tested_everything):
        return None
    if not restored <= with_tests.intersection(harness.sources).difference(harness.plugins):
        return None
    added = {path: _added_tests(comparison, path) for path in restored}
    for path, text in added.items():
        code = after.snapshot.text_or_empty(path) if text is None else text
        if _REACHES_OTHERS.search(code) or _declares_more(comparison, path):
            return None
        if _product_keeps_state(comparison, code, finder):
            return None
    changed = {path for path, text in added.items() if text is None}
    paths = _with_users(comparison, restored) - restored | changed
    if not all(path in changed or _has_tests(comparison, path) for path in paths):
        return None  # a helper, which may be used without being named
    # Whatever a new test does unseen, it must not be what makes a failing one pass.
    tests = [
        test
        for test in that_ran(before.tests)
        if before.tests[test] is TestStatus.FAILED or any(map(Method.of(test).is_in, paths))
    ]
    is_placed = all(any(Method.of(test).is_in(path) for test in tests) for path in changed)
    return tests if is_placed and len({test.suite for test in tests}) <= _MOST_SUITES else None


def _added_tests(comparison: Comparison, path: str) -> str | None:
    """Their text, if the file is new, or has gained nothing but tests and the imports for them."""
    old, new = (report.snapshot.text_or_empty(path) for report in (comparison.before, comparison.after))
    if path not in comparison.before.snapshot.files:
        return new
    tests = {one.name for one in comparison.code.new if one.is_test and one.path == path}
    old_words = set(_WORD.findall(old))  # a new member with such a name could take the place of another

    def is_added(member: Member) -> bool:
        is_fit = member.kind is Kind.IMPORT or (member.kind is Kind.FUNCTION and member.name in tests)
        return is_fit and bool(member.name) and member.name not in old_words

    rest, added, start = [], [], 0
    for member in filter(is_added, walk(comparison.language.outline(new).members)):
        if member.doc_start >= start:
            rest.append(new[start : member.doc_start])
            added.append(new[member.doc_start : member.span.end])
            start = member.span.end
    return "\n".join(added) if _lines("".join([*rest, new[start:]])) == _lines(old) else None


def _product_keeps_state(comparison: Comparison, test_code: str, finder: TestFinder) -> bool:
    """In what the change has written or these tests name. Then a test may set it up for the others."""
    old, new, layout = comparison.before.snapshot, comparison.after.snapshot, comparison.after.layout
    words, changed = set(_WORD.findall(test_code)), set(new.paths_differing_from(old))
    paths = (path for path in new.files if path in changed or PurePosixPath(path).stem in words)
    for path in filter(layout.is_main, paths):
        written = set(new.text(path).splitlines()) - set(old.text_or_empty(path).splitlines())
        if finder.keeps_state(new.text(path)) or any(map(_REACHES_OTHERS.search, written)):
            return True
    return False


def _declares_more(comparison: Comparison, path: str) -> bool:
    """Such as code that runs when the file is loaded, or a class that hides one of the product."""
    old, new = (report.snapshot for report in (comparison.before, comparison.after))
    was, now = (comparison.language.outline(snapshot.text_or_empty(path)) for snapshot in (old, new))
    names = {member.name for member in now.of_kind(Kind.TYPE, Kind.VALUE)}
    names -= {member.name for member in was.of_kind(Kind.TYPE, Kind.VALUE)}
    is_plain = all("Test" in name for name in names)
    name = PurePosixPath(path).name
    has_namesake = path not in old.files and any(other.endswith(f"/{name}") for other in old.files)
    runs_code = any(one.file.calls_at_loading for one in comparison.code.new if one.path == path)
    return runs_code or has_namesake or not is_plain


def _with_users(comparison: Comparison, paths: Set[str]) -> set[str]:
    """These files, and the old test sources that name them, directly or not."""
    old, layout = comparison.before.snapshot, comparison.old_layout
    texts = {path: old.text(path) for path in old.files if layout.is_test(path)}
    reached = list(paths)
    for path in reached:
        name = re.compile(rf"\b{re.escape(PurePosixPath(path).stem)}\b")
        reached += [other for other, text in texts.items() if other not in reached and name.search(text)]
    return set(reached)


def _has_tests(comparison: Comparison, path: str) -> bool:
    suites = {Method.of(test).suite for test in comparison.before.tests}
    return any(Method(suite, "").is_in(path) for suite in suites)


def _lines(text: str) -> Iterable[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]

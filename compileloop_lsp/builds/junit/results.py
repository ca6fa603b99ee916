"""Test outcomes and failures, from JUnit's XML reports."""

import re
from collections import Counter
from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

from compileloop_lsp.builds.junit.causes import Cause, cause_of
from compileloop_lsp.builds.junit.display_names import classes_by_display_name
from compileloop_lsp.builds.junit.nameless import with_names
from compileloop_lsp.builds.junit.reports import Case, UnreadableReport, read_cases
from compileloop_lsp.builds.junit.stacks import Frame, StackReader
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.statuses import WHY_ONLY_A_WARNING
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.output import of_a_build
from compileloop_lsp.core.report import Category, Problem, Runaway, Severity, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Thrown
from compileloop_lsp.reader.failures import oriented
from compileloop_lsp.reader.java import JavaReader

_CONTEXT_FAILED_BEFORE = "ApplicationContext failure threshold"  # Spring gives the cause only once
_TIME_LIMIT = re.compile("Timeout|TimedOut")  # in the exceptions of JUnit, TestNG and Spock
_TEST_CLASS = re.compile(r"(?:Test|IT)\w*|\w*(?:Tests?|TestCase|IT|ITCase)")


@dataclass
class TestResults:
    stacks: StackReader
    statuses: dict[TestId, TestStatus] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    _printed: dict[TestId, str] = field(default_factory=dict)
    _seen: Counter[TestId] = field(default_factory=Counter)
    _context_causes: dict[str, Cause] = field(default_factory=dict)  # by test class
    _reported: set[tuple[str, str]] = field(default_factory=set)  # modules and classes with a report of cases

    @property
    def output(self) -> dict[TestId, str]:
        return of_a_build(self._printed, self.statuses)

    def has_failed(self, module: str | None) -> bool:
        results = self.statuses.items()
        return any(test.module == module and status is TestStatus.FAILED for test, status in results)

    def add_reports(self, folder: Path, module: str) -> None:
        for file in sorted(folder.glob("TEST-*.xml")):
            try:
                cases = with_names(read_cases(file), folder)
            except UnreadableReport as error:
                message = f"The test report {file.name} cannot be read ({error}), so its tests do not count."
                self.problems.append(Problem(Category.BUILD, message, module=module))
                continue
            reported = file.stem.removeprefix("TEST-")
            is_plain = all(case.suite.startswith(reported) for case in cases)
            source = "" if is_plain else self.stacks.text_of(reported, module)
            classes = classes_by_display_name(source, reported.rpartition(".")[0])
            for case in cases:
                case.suite = classes.get(case.suite, case.suite)
                # A test that is no method, such as an ArchUnit rule, bears only a simple name: that of its
                # class, or of the class from which that takes it.
                if case.suite == reported.rpartition(".")[2] or f"{case.suite} > " in case.name:
                    case.suite = reported
                self.add(case, module)
                self.note_report(module, reported, case.suite)

    def note_report(self, module: str, *classes: str) -> None:
        """These test classes are not silent."""
        self._reported.update((module, name) for name in classes)

    def silent(self, layout: Layout, snapshot: Snapshot, succeeded: Set[str]) -> frozenset[TestId]:
        """Test classes without a result, beside others that have one: left out, or without their engine."""
        ran = {
            (module, name.partition("$")[0].partition("-")[0].rpartition(".")[2])
            for module, name in self._reported
        }
        tested = succeeded if ran else set()
        return frozenset(
            TestId(module.name, name, "")
            for path in filter(layout.is_compiled_with_tests, snapshot.files)
            if _TEST_CLASS.fullmatch(name := Path(path).stem)
            and (module := layout.module_of(path))
            and module.name in tested
            and (module.name, name) not in ran
            and _has_own_tests(snapshot.text(path), name)
        )

    def add_stuck(self, module: str, stacks: str, message: str) -> bool:
        """Blame the test that a dump of all threads shows running."""
        for thread in re.split(r"\r?\n\r?\n", stacks):
            if tests := [frame for frame in self.stacks.frames(thread, module) if frame.in_test]:
                case = Case(
                    tests[-1].class_name, tests[-1].method, TestStatus.FAILED, "", message, thread, hung=True
                )
                self.add(case, module)
                return True
        return False

    def add(self, case: Case, module: str) -> None:
        test = TestId(module, case.suite, case.name)
        self._seen[test] += 1
        if self._seen[test] > 1:  # repeated and dynamic tests can share a name
            test = replace(test, name=f"{test.name} #{self._seen[test]}")
        frames = self.stacks.frames(case.trace, module)
        if case.status is TestStatus.SKIPPED and frames and not frames[0].in_test:
            case.status = TestStatus.ABORTED
        self.statuses[test], self._printed[test] = case.status, case.output
        if case.status not in (TestStatus.PASSED, TestStatus.SKIPPED):
            self.problems.append(oriented(self._problem(case, test, frames), self.stacks.snapshot))

    def _problem(self, case: Case, test: TestId, frames: list[Frame]) -> Problem:
        method = re.split(r"[(\[{ ]", case.name)[0]
        in_tests = [frame for frame in frames if frame.in_test]
        own = [
            frame for frame in in_tests if frame.class_name.partition("$")[0] == case.suite.partition("$")[0]
        ]
        # The line of the test itself, rather than of a helper that it calls.
        in_method = [frame for frame in in_tests if method and method in frame.method.split("$")]
        chosen = next(iter(in_method or own or in_tests), None)
        place = chosen.location if chosen else self.stacks.declaration(case.suite, method, test.module)
        cause = self._cause(case)
        related = [frame.location for frame in frames if frame is not chosen]
        if cause.culprit and (named := self.stacks.declaration(cause.culprit, "", test.module)):
            related.insert(0, replace(named, label="This bean could not be created"))
        return Problem(
            Category.TEST,
            WHY_ONLY_A_WARNING.get(case.status, "") + cause.message,
            path=place.path if place else None,
            span=place.span if place else None,
            severity=Severity.ERROR if case.status is TestStatus.FAILED else Severity.WARNING,
            code=case.exception or None,
            module=test.module,
            test=test,
            expected=cause.expected,
            actual=cause.actual,
            kind=_kind(case, cause),
            related=tuple(related),
            stack=self.stacks.stack(case.trace, test.module),
        )

    def _cause(self, case: Case) -> Cause:
        if case.message.startswith(_CONTEXT_FAILED_BEFORE) and case.suite in self._context_causes:
            return self._context_causes[case.suite]
        cause = cause_of(case)
        if "Failed to load ApplicationContext" in case.message:
            self._context_causes[case.suite] = cause
        return cause


def failure_reader(
    user_root: Path, snapshot: Snapshot, layout: Layout, copy: Path
) -> Callable[[Thrown], Problem]:
    """For failures in the test worker, so that they read as the build's do."""
    results = TestResults(StackReader(layout, Places(snapshot, copy, user_root)))

    def read(thrown: Thrown) -> Problem:
        test = thrown.test
        case = Case(test.suite, test.name, TestStatus.FAILED, thrown.exception, thrown.message, thrown.trace)
        results.add(case, test.module)
        return results.problems.pop()

    return read


def out_of_memory(suite: str, name: str, build_failure: str) -> Case | None:
    """JUnit 5 lets this error end the whole run, and the build tools pass on only its message."""
    found = re.search(
        r"Java heap space|GC overhead limit exceeded|(?:Requested|Required) array .*", build_failure
    )
    return Case(suite, name, TestStatus.FAILED, "java.lang.OutOfMemoryError", found[0]) if found else None


def _has_own_tests(text: str, name: str) -> bool:
    """Those of an abstract class or of a suite are reported under the names of other classes."""
    source = JavaReader(text).source()
    marks = {mark.text for each in source.classes for mark in each.marks}
    is_run = any(each.runs for each in source.classes if each.names == (name,))
    if not is_run or marks & {"SelectClasses", "SuiteClasses"}:
        return False
    return bool(marks & {"Suite", "Cucumber", "RunWith"}) or any(each.is_test for each in source.functions)


def _kind(case: Case, cause: Cause) -> Runaway | None:
    # A failed check may well speak of a timeout, as one that it expected.
    is_over_limit = _TIME_LIMIT.search(case.exception) or "timed out after" in case.message
    if case.hung or (is_over_limit and cause.expected is None):
        return Runaway.HANG
    return Runaway.OUT_OF_MEMORY if "OutOfMemoryError" in f"{case.exception} {case.message}" else None

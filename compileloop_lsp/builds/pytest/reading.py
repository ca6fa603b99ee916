"""Reads a run of pytest into a report. Its exit status alone proves nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from compileloop_lsp.builds.pytest.checking_code import checking_code
from compileloop_lsp.builds.pytest.launcher import Event
from compileloop_lsp.builds.pytest.layout import layout_of, read_config
from compileloop_lsp.builds.pytest.observed import observed_in
from compileloop_lsp.builds.pytest.problems import Case, Problems
from compileloop_lsp.builds.statuses import WHY_ONLY_A_WARNING
from compileloop_lsp.core.output import of_a_build
from compileloop_lsp.core.report import (
    Category,
    Outcome,
    Phase,
    Problem,
    Report,
    Runaway,
    Severity,
    TestId,
    TestStatus,
)
from compileloop_lsp.core.snapshot import Snapshot

_SKIPPING = ("Skipped", "XFailed", "SkipTest")
_WORST_FIRST = (
    TestStatus.FAILED,
    TestStatus.ABORTED,
    TestStatus.FLAKY,
    TestStatus.SKIPPED,
    TestStatus.PASSED,
)
_NO_TESTS, _FAILED_TESTS = 5, 1  # pytest's exit statuses
_LAST_LINES = 8


@dataclass(frozen=True)
class PytestRun:
    events: list[Event]
    log: str
    status: int | None  # of the process
    overdue: str | None  # the limit that it ran into
    ran_tests: bool
    python: str
    root: str  # of the copy, as pytest saw it
    arguments: Sequence[str]

    def all(self, kind: str) -> list[Event]:
        return [event for event in self.events if event["event"] == kind]

    def last(self, *kinds: str) -> Event:
        return next((event for event in reversed(self.events) if event["event"] in kinds), {})


def read_report(run: PytestRun, snapshot: Snapshot, original: Path) -> Report:
    return _RunReader(run, snapshot, original).report()


class _RunReader:
    def __init__(self, run: PytestRun, snapshot: Snapshot, original: Path) -> None:
        self._run, self._snapshot, self._module = run, snapshot, original.name
        collected = run.last("collected")
        self._collected = collected.get("tests", [])
        files = {path for _, path, _, examples in self._collected if path and not examples}
        layout = layout_of(snapshot, self._module, files, collected.get("plugins", ()), run.arguments)
        self._layout = replace(layout, checking_code=checking_code(snapshot, layout))
        self._describe = Problems(snapshot, self._layout, run.python, run.root, original)
        self._cases = {
            node: Case(self._test(node, examples), path, line)
            for node, path, line, examples in self._collected
        }
        self._tests: dict[TestId, TestStatus] = {}
        self._failures: dict[TestId, Problem] = {}
        self._problems: list[Problem] = []

    def report(self) -> Report:
        run, finished = self._run, self._run.last("finished")
        self._read_loading()
        for result in run.all("result"):
            self._read_result(result)
        if not finished:
            self._read_sudden_end()
        elif not self._problems:
            self._read_end(finished)
        if strays := finished.get("strays"):
            self._fail(
                f"The tests import {strays[0]} itself, not its private copy, so no run can judge a repair."
            )
        for command in finished.get("escaped", [])[:1]:
            self._fail(
                f"A test runs `{command}`, which imports the installed project and not its private copy, "
                "so no run can judge a repair. Have the test start Python itself, or uninstall the project."
            )
        problems = (*self._problems, *self._failures.values())
        failed = any(problem.is_error for problem in problems)
        loads = not any(p.category in (Category.COMPILE, Category.DEPENDENCY) for p in problems)
        outcome, phase = Outcome.PASSED, Phase.DONE
        if failed:
            outcome, phase = Outcome.FAILED, Phase.TEST if loads else Phase.TEST_COMPILE
        main = filter(self._layout.is_main, self._snapshot.files)
        printed = {self._case(event["id"]).test: event["text"] for event in run.all("printed")}
        return Report(
            self._snapshot,
            Outcome.TIMED_OUT if run.overdue else outcome,
            problems,
            self._tests,
            {self._module: phase},
            self._layout,
            tool="pytest",
            log=run.log,
            output=of_a_build(printed, self._tests),
            unloaded=frozenset(main).difference(finished["imported"]) if finished else frozenset(),
            ran_tests=run.ran_tests or (not loads and not self._tests),
            stamps={path: tuple(stamp) for path, stamp in finished.get("stamps", {}).items()},
            observed=observed_in(finished, self._attempted(), self._snapshot, self._layout),
        )

    def _attempted(self) -> list[str]:
        collected = [event["id"].partition("::")[0] for event in self._run.all("collecting")]
        broken = [
            event["error"]["syntax"][0] for event in self._run.all("load_error") if "syntax" in event["error"]
        ]
        return collected + broken

    def _read_loading(self) -> None:
        seen = set()
        for event in self._run.all("load_error"):
            problem = self._describe.of_loading(event["error"], event["id"].partition("::")[0])
            # Every test file that imports a broken module fails in the same place.
            if (key := (problem.path, problem.span, problem.message)) not in seen:
                seen.add(key)
                self._problems.append(problem if problem.path else self._at_config(problem))
        for event in self._run.all("file_skipped"):
            self._record(self._case(event["id"]), self._kind_of_skip(event["error"]), event["error"])

    def _read_result(self, result: Event) -> None:
        case, outcome, error = self._case(result["id"]), result["outcome"], result["error"]
        if outcome == "passed":
            status = TestStatus.PASSED if result["when"] == "call" else None
        elif outcome == "skipped":
            status = self._kind_of_skip(error)
        else:
            status = TestStatus.FLAKY if outcome == "rerun" else TestStatus.FAILED
        # A subtest is reported under its parent's name, and the parent passes though one was skipped.
        if status and not (status is TestStatus.SKIPPED and result.get("subtest")):
            self._record(case, status, error, result["compared"])

    def _kind_of_skip(self, error: Event) -> TestStatus:
        frames = self._describe.frames(error)
        by_main_code = error["type"] in _SKIPPING and frames and self._layout.is_main(frames[0].path)
        return TestStatus.ABORTED if by_main_code or self._is_for_own_module(error) else TestStatus.SKIPPED

    def _is_for_own_module(self, skip: Event) -> bool:
        """`importorskip` also skips when the project's own module is broken."""
        found = re.search(r"could not import '([\w.]+)'", skip["message"])
        stem = found[1].replace(".", "/") if found else ""
        roots = self._layout.modules[0].main.class_path if stem else ()
        files = (f"{root}/{stem}{end}".lstrip("/") for root in roots for end in (".py", "/__init__.py"))
        return any(file in self._snapshot.files for file in files)

    def _record(
        self, case: Case, status: TestStatus, error: Event, compared: list[str] | None = None
    ) -> None:
        before = self._tests.get(case.test)
        if before and _WORST_FIRST.index(before) <= _WORST_FIRST.index(status):
            return
        self._tests[case.test] = status
        if status in (TestStatus.PASSED, TestStatus.SKIPPED):
            return
        problem = self._describe.of_test(case, error, compared)
        if status is not TestStatus.FAILED:
            message = WHY_ONLY_A_WARNING[status] + problem.message
            problem = replace(problem, severity=Severity.WARNING, message=message)
        self._failures[case.test] = problem

    def _read_sudden_end(self) -> None:
        run, doing = self._run, self._run.last("collecting", "collected", "started")
        what = "this test ran" if doing.get("event") == "started" else "this file was imported"
        if not doing.get("id"):
            self._fail(
                f"pytest was still starting after {run.overdue}" if run.overdue else self._last_words()
            )
        elif run.overdue:
            frames, test = run.last("stack").get("frames", []), self._case(doing["id"]).test
            self._blame(doing["id"], f"Still running after {run.overdue}", frames)
            self._failures[test] = replace(self._failures[test], kind=Runaway.HANG)
        else:
            cause = "it called os._exit, crashed or was killed"
            self._blame(doing["id"], f"Python ended with status {run.status} while {what}: {cause}.", [])

    def _read_end(self, finished: Event) -> None:
        run, status = self._run, finished["status"]
        unjudged = [node for node, case in self._cases.items() if case.test not in self._tests]
        has_failures = TestStatus.FAILED in self._tests.values()
        ended = {result["id"] for result in run.all("result") if result["when"] == "teardown"}
        cut_off = [event["id"] for event in run.all("started") if event["id"] not in ended]
        if cut_off:
            self._blame(cut_off[-1], "pytest was told to stop while this test ran.", [])
        elif status == _NO_TESTS or (status == 0 and not self._cases):
            self._fail(
                "pytest collected no tests. Add a file such as test_example.py: nothing else can verify code."
            )
        elif status != 0 and not (status == _FAILED_TESTS and has_failures):
            self._fail(self._last_words())
        elif run.status not in (status, None):
            self._fail(
                f"Python ended with status {run.status} after the tests: it crashed while it shut down."
            )
        elif not run.ran_tests or has_failures:
            return
        elif unjudged:
            self._fail(f"pytest ended without running {unjudged[0]}. Remove options such as --collect-only.")
        elif not {TestStatus.PASSED, TestStatus.FLAKY}.intersection(self._tests.values()):
            self._fail("Every test was skipped or expected to fail, so the run shows nothing.")

    def _blame(self, node: str, message: str, frames: list[object]) -> None:
        self._record(self._case(node), TestStatus.FAILED, {"type": "", "message": message, "frames": frames})

    def _fail(self, message: str) -> None:
        self._problems.append(self._at_config(Problem(Category.BUILD, message, module=self._module)))

    def _at_config(self, problem: Problem) -> Problem:
        """An editor needs some file to show it on."""
        files = [
            read_config(self._snapshot).file,
            "pyproject.toml",
            *filter(self._layout.is_test, self._snapshot.files),
        ]
        path = next((file for file in files if file in self._snapshot.files), None)
        return replace(problem, category=Category.BUILD, path=path, span=None)

    def _last_words(self) -> str:
        lines = [line for line in self._run.log.splitlines() if line.strip()][-_LAST_LINES:]
        return "\n".join(["pytest failed, and not for a test. Its last lines:", *lines])

    def _case(self, node: str) -> Case:
        return self._cases.get(node) or Case(self._test(node), node.partition("::")[0], None)

    def _test(self, node: str, examples: str = "") -> TestId:
        file, _, name = node.partition("::")
        return TestId(self._module, f"{file}#{examples}" if examples else file, name, "::")

"""Puts together the Report of a Maven run. Maven's exit status alone proves little."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from compileloop_lsp.builds.junit.stacks import StackReader
from compileloop_lsp.builds.maven.compile_problems import compile_problems
from compileloop_lsp.builds.maven.compiled import compiled_sources
from compileloop_lsp.builds.maven.console import (
    Console,
    crash_notice,
    error_lines,
    split_by_step,
    unexplained_errors,
)
from compileloop_lsp.builds.maven.events import Events, PluginRun
from compileloop_lsp.builds.maven.layout import read_layout
from compileloop_lsp.builds.maven.pom_problems import failure_problems, on_pom
from compileloop_lsp.builds.maven.poms import module_named
from compileloop_lsp.builds.maven.surefire import SurefireResults
from compileloop_lsp.builds.maven.transcript import read_transcript
from compileloop_lsp.builds.observed import observed_in
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.style import style_problems
from compileloop_lsp.builds.tool_run import ToolRun, presentable
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Category, Observed, Phase, Problem, Report, Severity

_STUCK_SECONDS = 15
_NO_LISTENER = (
    "Maven did not load CompileLoop's listener, so failures are read from its console and nothing can be verified. "
    "Check that mvn or mvnw passes on its arguments and environment, and sets no maven.ext.class.path of its own."
)
_PHASES = {"compile": Phase.COMPILE, "testCompile": Phase.TEST_COMPILE, "test": Phase.TEST}


@dataclass(frozen=True)
class MavenRun(ToolRun):
    events: Events
    scratch: Path
    goal: str = "test"  # of a build that runs the tests


def read_report(run: MavenRun, places: Places) -> Report:
    if run.events.refusal:
        raise InfrastructureError(places.in_user_terms(run.events.refusal))
    console = split_by_step(run.output)
    if not run.events.started and run.status is not None:
        return _without_listener(run, console.text, places)
    return _Reading(run, console, places).report()


def _without_listener(run: MavenRun, output: str, places: Places) -> Report:
    """The console can show why a build failed, but never that it passed."""
    events, console = read_transcript(output)
    if not events.steps and not events.failures and run.status != 0:
        last_words = "\n".join(output.strip().split("\n")[:12])
        raise InfrastructureError(
            f"Maven ended with status {run.status} before it read the project.",
            remedy=f"Check that plain Maven works in this folder, and any Maven arguments that you set.\n{last_words}",
        )
    report = _Reading(replace(run, events=events), console, places, listened=False).report()
    if run.status == 0 and not events.failures and not any(error.test for error in report.errors):
        raise InfrastructureError(_NO_LISTENER)
    warning = Problem(Category.BUILD, _NO_LISTENER, severity=Severity.WARNING)
    return replace(report, problems=(*report.problems, on_pom(warning, report.layout, places)))


class _Reading:
    def __init__(self, run: MavenRun, console: Console, places: Places, *, listened: bool = True) -> None:
        self._listened = listened
        self._explained: set[int] = set()  # steps whose error lines are findings
        self._run, self._events, self._console, self._places = run, run.events, console, places
        self._layout = read_layout(run.events, places, run.goal)
        self._tests = SurefireResults(StackReader(self._layout, places))

    def report(self) -> Report:
        problems = [problem for step in self._events.steps.values() for problem in self._step_problems(step)]
        of_steps = {step.failure.message for step in self._events.steps.values() if step.failure}
        for failure in self._events.failures:
            if failure.message not in of_steps:
                problems += failure_problems(failure, None, [], self._layout, self._places)
        if self._run.status is None or not self._events.finished:
            problems += self._unfinished()
        problems += self._tests.problems
        if not any(problem.is_error for problem in problems) and not self._succeeded():
            message = (
                f"Maven ended with status {self._run.status} and did not build every module. See its log."
            )
            problems.append(Problem(Category.BUILD, message))
        return Report(
            self._places.snapshot,
            self._run.outcome(problems),
            presentable(problems, lambda each: on_pom(each, self._layout, self._places), self._places),
            self._tests.statuses,
            {module.name: self._phase(module.name) for module in self._layout.modules},
            self._layout,
            tuple(map(self._places.in_user_terms, self._unrecognised(problems))),
            tool="Maven",
            silent=self._tests.silent(self._layout, self._places.snapshot, self._events.succeeded),
            log=self._places.in_user_terms(self._console.text),
            output=self._tests.output,
            observed=self._observed() if self._listened else Observed(),
        )

    def _observed(self) -> Observed:
        events, places = self._events, self._places
        reads = [(step.module, step.opened) for step in events.steps.values() if step.kind == "test"]
        resources = {
            places.path(facts.test_output): [*map(places.path, facts.test.resources)]
            for facts in events.modules.values()
        }
        return observed_in(compiled_sources(events, self._layout, places), reads, resources, places)

    def _succeeded(self) -> bool:
        selected = {module.name for module in self._layout.modules if module.selected}
        return self._run.status == 0 and bool(selected) and selected <= self._events.succeeded

    def _step_problems(self, step: PluginRun) -> list[Problem]:
        problems, explained, lines = [], False, self._lines(step)
        if step.compiles:
            problems = compile_problems(step, lines, self._events.modules.get(step.module), self._places)
            explained = any(problem.is_error for problem in problems)
        elif step.kind == "test" or step.plugin == "maven-failsafe-plugin":
            self._add_reports(step)
            crashed = bool(step.failure) and self._tests.add_crash(step, lines)
            if step.failure and not self._tests.has_failed(step.module):
                self._tests.add_printed(lines, step.module)
            explained = crashed or self._tests.has_failed(step.module)
        elif problems := self._style_problems(step, lines):
            explained = True
        if step.failure and not explained:
            crash = crash_notice(lines) if step.compiles else []
            failure = step.failure.model_copy(update={"detail": "\n".join(crash)}) if crash else step.failure
            found = failure_problems(failure, step, error_lines(lines), self._layout, self._places)
            problems += [replace(problem, follows=self._compiled_before(step)) for problem in found]
        return problems

    def _style_problems(self, step: PluginRun, lines: list[str]) -> list[Problem]:
        if not step.failure:
            return []
        facts, text = self._events.modules.get(step.module), [step.failure.message, *error_lines(lines)]
        folder = self._places.path(facts.folder) if facts else ""
        found = style_problems("\n".join(text), step.reports, folder, self._places)
        if found:
            self._explained.add(step.id)
        follows = min(self._phase(step.module), Phase.TEST)
        return [replace(problem, module=step.module, follows=follows) for problem in found]

    def _compiled_before(self, failed: PluginRun) -> Phase:
        if failed.compiles or failed.kind == "test":
            return Phase.NOT_REACHED
        earlier = (s for s in self._events.steps.values() if s.module == failed.module and s.kind != "test")
        return max(_PHASES.get(step.kind, Phase.NOT_REACHED) for step in earlier)

    def _add_reports(self, step: PluginRun) -> None:
        if self._listened:
            self._tests.add_reports(self._run.scratch / f"reports-{step.id}", step.module)
        elif not any(test.module == step.module for test in self._tests.statuses):
            folder = module_named(self._places.copy_root, step.module)
            self._tests.add_reports(folder / "target" / "surefire-reports", step.module)

    def _unfinished(self) -> list[Problem]:
        """Why Maven did not get to its end, unless a test is to blame for that."""
        status, limit = self._run.status, self._run.time_limit
        testing = [step for step in self._events.running if step.kind == "test"]
        if status is None:
            stacks, told = self._events.stacks or "", f"This test was still running at {limit}"
            stuck = filter(self._is_stuck, testing)
            blamed = [self._tests.add_hang(step, self._lines(step), stacks, told) for step in stuck]
            message = f"Maven was stopped at {limit}"
        elif 0 <= status < 128:  # perhaps by System.exit in a test that Maven ran itself
            blamed = [self._tests.add_crash(step, self._lines(step)) for step in testing]
            message = f"Maven ended with status {status} in mid-build. See its log."
        else:
            cause = f"Maven was killed (status {status}), perhaps for lack of memory."
            raise InfrastructureError(cause, remedy="Try again.")
        return [] if any(blamed) else [Problem(Category.BUILD, message)]

    def _is_stuck(self, step: PluginRun) -> bool:
        """A suite that still finishes class after class is only slow, and no code is to blame."""
        reports = (self._run.scratch / f"reports-{step.id}").glob("TEST-*.xml")
        return all(time.time() - report.stat().st_mtime > _STUCK_SECONDS for report in reports)

    def _phase(self, module: str) -> Phase:
        if module in self._events.succeeded and not self._tests.has_failed(module):
            return Phase.DONE
        steps = (step for step in self._events.steps.values() if step.module == module)
        return max((_PHASES.get(step.kind, Phase.NOT_REACHED) for step in steps), default=Phase.NOT_REACHED)

    def _unrecognised(self, problems: list[Problem]) -> list[str]:
        failures = self._events.failures
        explanations = [problem.message for problem in problems]
        explanations += [f"{failure.message}: {failure.detail}" for failure in failures]
        # What tests print is theirs, however much it looks like Maven's.
        steps = (
            step
            for step in self._events.steps.values()
            if step.kind != "test" and step.id not in self._explained
        )
        lines = [*(line for step in steps for line in self._lines(step)), *self._console.outside_steps]
        return unexplained_errors(lines, "\n".join(explanations))

    def _lines(self, step: PluginRun) -> list[str]:
        return self._console.by_step.get(step.id, [])

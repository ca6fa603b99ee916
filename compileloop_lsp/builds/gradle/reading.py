"""Puts together the Report of a Gradle run. Gradle's exit status alone proves little."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from compileloop_lsp.builds.gradle.events import CaseRun, Events, TaskRun
from compileloop_lsp.builds.gradle.launcher import check_version
from compileloop_lsp.builds.gradle.layout import Modules, Unit
from compileloop_lsp.builds.gradle.problems import compile_problems, failure_problem, on_script
from compileloop_lsp.builds.junit.reports import Case
from compileloop_lsp.builds.junit.results import TestResults, out_of_memory
from compileloop_lsp.builds.junit.stacks import StackReader
from compileloop_lsp.builds.observed import observed_in
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.style import style_problems
from compileloop_lsp.builds.tool_run import ToolRun, presentable
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.output import bounded
from compileloop_lsp.core.report import Category, Observed, Phase, Problem, Report, TestStatus

_STATUSES = {"SUCCESS": TestStatus.PASSED, "FAILURE": TestStatus.FAILED, "SKIPPED": TestStatus.SKIPPED}
_WHOLE_CLASS = ("initializationError", "executionError", "classMethod")  # Gradle's names for a failed set-up
_RAN = ("DONE", "NO-SOURCE")
_NOT_RUN_NOW = ("UP-TO-DATE", "FROM-CACHE")


@dataclass(frozen=True)
class GradleRun(ToolRun):
    events: Events
    is_stuck: bool  # rather than slow, when time ran out
    with_tests: bool
    kept: frozenset[str] = frozenset()  # modules that an earlier build answers for


def read_report(run: GradleRun, places: Places) -> Report:
    if run.events.version:
        check_version(run.events.version)
    if run.status is not None and not run.events.finished:
        said = places.in_user_terms(run.output.rpartition("* What went wrong:")[2].partition("* Try:")[0])
        when = "in mid-build" if run.events.version else "before it read the project"
        raise InfrastructureError(
            f"Gradle ended with status {run.status} {when}.",
            remedy="Check that plain Gradle works in this folder, and any Gradle arguments that you set.\n"
            + "\n".join(said.strip().split("\n")[:12]),
        )
    return _Reading(run, places).report()


class _Reading:
    def __init__(self, run: GradleRun, places: Places) -> None:
        self._run, self._events, self._places = run, run.events, places
        self._modules = Modules(run.events, places)
        self._tests = TestResults(StackReader(self._modules.layout, places))

    def report(self) -> Report:
        self._add_cases()
        problems = [problem for task in self._events.tasks.values() for problem in self._task_problems(task)]
        of_tasks = {task.failure[0] for task in self._events.tasks.values() if task.failure}
        problems += [
            failure_problem(causes, None, None, self._places)
            for causes in self._events.failures
            if of_tasks.isdisjoint(causes)
        ]
        if self._run.status is None:
            problems += self._unfinished()
        problems += self._tests.problems
        phases = {unit.name: self._phase(unit) for unit in self._modules.units}
        if not any(problem.is_error for problem in problems):
            problems += self._shortfall(phases)
        tested = {u.name for u in self._modules.units if phases[u.name] is Phase.DONE and self._was_tested(u)}
        return Report(
            self._places.snapshot,
            self._run.outcome(problems),
            presentable(problems, lambda each: on_script(each, None, self._places), self._places),
            self._tests.statuses,
            phases,
            self._modules.layout,
            tool="Gradle",
            log=self._places.in_user_terms(self._run.output),
            caveats=tuple(self._caveats()),
            silent=self._tests.silent(self._modules.layout, self._places.snapshot, tested),
            output=self._tests.output,
            observed=self._observed(),
        )

    def _observed(self) -> Observed:
        tasks, places = self._events.tasks.values(), self._places
        compiled = filter(None, (places.file(each) for task in tasks for each in task.inputs))
        reads = [(self._module(task.task) or "", task.opened) for task in tasks if task.kind == "test"]
        resources = {
            places.path(output): [*map(places.path, facts.resources)]
            for project in self._events.projects.values()
            for facts in project.sets
            for output in facts.outputs
        }
        return observed_in(compiled, reads, resources, places)

    def _add_cases(self) -> None:
        by_task: dict[str, list[CaseRun]] = {}
        for run in self._events.cases:
            by_task.setdefault(run.task, []).append(run)
        for task, runs in by_task.items():
            module = self._module(task) or ""
            for case in self._cases_of(task, runs):
                self._tests.add(case, module)
                self._tests.note_report(module, case.suite)

    def _cases_of(self, task: str, runs: list[CaseRun]) -> list[Case]:
        """Gradle calls a test skipped if it has filled the heap, or ended its JVM."""
        cases = [_case(run) for run in runs]
        if skipped := [at for at, case in enumerate(cases) if case.status is TestStatus.SKIPPED]:
            last = cases[skipped[-1]]
            cases[skipped[-1]] = out_of_memory(last.suite, last.name, self._errors_of(task)) or last
        if ended := self._events.lost_jvms.get(task):
            last = cases[ended - 1]
            if last.status is TestStatus.SKIPPED:
                last.status = TestStatus.FAILED
                last.message = "The JVM ended while this test ran, as it does on System.exit or a crash."
        return cases

    def _errors_of(self, task: str) -> str:
        """What ended the run of tests is the task's failure in Gradle 9, and that of the JVM's suite before."""
        run = self._events.tasks.get(task)
        return "\n".join([*(run.failure if run else ()), self._events.jvm_errors.get(task, "")])

    def _task_problems(self, task: TaskRun) -> list[Problem]:
        unit, module = self._modules.unit_of(task.task), self._module(task.task)
        problems = compile_problems(task, module, self._places)
        explained = any(problem.is_error for problem in problems) or (
            task.kind == "test" and self._tests.has_failed(module)
        )
        script = self._places.file(unit.project.build_file) if unit else None
        if task.failure and not explained:
            causes = [*task.failure, re.sub(r"(?m)^Note: .*\n?", "", task.printed).strip()]
            follows = self._compiled(unit) if unit and task.kind == "other" else Phase.NOT_REACHED
            project = self._events.projects.get(task.task.rpartition(":")[0] or ":")
            folder = self._places.path(project.folder) if project else ""
            findings = style_problems("\n".join(causes), task.reports, folder, self._places)
            found = findings or [failure_problem(causes, module, script, self._places)]
            problems += [replace(problem, module=module, follows=follows) for problem in found]
        elif task.task in self._events.lost_jvms and not explained:
            message = f"The JVM of {task.task} ended before its tests did, as it does on System.exit."
            problems.append(on_script(Problem(Category.BUILD, message, module=module), script, self._places))
        return problems

    def _unfinished(self) -> list[Problem]:
        limit = self._run.time_limit
        if not self._run.is_stuck or not self._events.running_cases:
            return [Problem(Category.BUILD, f"Gradle was stopped at {limit}")]
        for run in self._events.running_cases:
            case = replace(_case(run), message=f"This test was still running at {limit}", hung=True)
            self._tests.add(case, self._module(run.task) or "")
        return []

    def _shortfall(self, phases: Mapping[str, Phase]) -> list[Problem]:
        """Why a build without errors has not passed."""
        if self._run.status != 0:
            message = f"Gradle ended with status {self._run.status}. See its log."
        elif not phases:
            message = "Gradle compiled no Java project. Apply the java plugin, or name another folder."
        elif unfinished := [name for name, phase in phases.items() if phase is not Phase.DONE]:
            message = f"Gradle passed without compiling and testing {', '.join(unfinished)}. See its log."
        else:
            return []
        return [Problem(Category.BUILD, message)]

    def _phase(self, unit: Unit) -> Phase:
        if unit.name in self._run.kept:
            return Phase.DONE
        for facts, phase in ((unit.main, Phase.COMPILE), (unit.test, Phase.TEST_COMPILE)):
            # A compiler that has nothing to write, as for a lone package-info.java, may be up to date.
            if facts and (outcome := self._outcome(facts.task)) not in (*_RAN, *_NOT_RUN_NOW):
                has_begun = outcome not in ("", "SKIPPED")
                return phase if has_begun else self._compiled(unit)
        outcomes = [self._outcome(task.task) for task in unit.tests] if self._run.with_tests else []
        if "" in outcomes:  # what the tests need has failed
            return self._compiled(unit)
        lost = any(task.task in self._events.lost_jvms for task in unit.tests)
        if lost or self._tests.has_failed(unit.name) or not set(outcomes) <= {*_RAN, "SKIPPED"}:
            return Phase.TEST
        others = (task for task in self._events.tasks.values() if task.failure)
        if any(self._modules.unit_of(task.task) is unit for task in others):
            return Phase.TEST if outcomes else self._compiled(unit)
        return Phase.DONE

    def _compiled(self, unit: Unit) -> Phase:
        steps = ((unit.test, Phase.TEST_COMPILE), (unit.main, Phase.COMPILE))
        return next(
            (phase for facts, phase in steps if facts and self._outcome(facts.task) in _RAN),
            Phase.NOT_REACHED,
        )

    def _caveats(self) -> Iterator[str]:
        for project in self._events.projects.values():
            for facts in project.sets:
                if not facts.planned and self._modules.has_sources(facts):
                    yield f"without the source set {facts.name} of {project.name}, which the build's tasks leave out"
            for task in project.tests:
                if self._run.with_tests and self._outcome(task.task) == "SKIPPED":
                    yield f"without {task.task}, which the build switches off"

    def _was_tested(self, unit: Unit) -> bool:
        return any(self._outcome(task.task) == "DONE" for task in unit.tests)

    def _outcome(self, task: str) -> str:
        """Empty if it never started."""
        run = self._events.tasks.get(task)
        return (run.outcome or "RUNNING") if run else ""

    def _module(self, task: str) -> str | None:
        unit = self._modules.unit_of(task)
        return unit.name if unit else None


def _case(run: CaseRun) -> Case:
    """Named as Maven and the test worker name it."""
    name = "" if run.name in _WHOLE_CLASS else re.sub(r"^([\w$]+)\(\)$", r"\1", run.name)
    return Case(
        run.suite,
        name,
        _STATUSES[run.result or "FAILURE"],
        run.exception,
        run.message,
        run.trace,
        output=bounded(run.output),
    )

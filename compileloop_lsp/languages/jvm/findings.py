"""Turns javac's diagnostics into problems, and pairs them with those that the build printed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Category, Phase, Problem, Report, Severity, Stage
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.jvm.sources import GENERATED, options_at

_FLOW_CODES = tuple(
    f"compiler.err.{code}"
    for code in (
        "missing.ret.stmt",
        "unreachable.stmt",
        "unreported.exception",
        "except.never.thrown.in.try",
        "except.already.caught",
        "var.might",
        "var.not.initialized",
        "final.parameter.may.not",
        "cant.ref.non.effectively.final",
        "local.var.accessed.from.icls",
        "not.exhaustive",
        "initializer.must.be.able",
        "rule.completes.normally",
        "switch.expression.completes.normally",
    )
)


@dataclass(frozen=True)
class CompilerFinding:
    problem: Problem
    caret: int  # where javac points, which is all that a build prints


def read_findings(entries: Iterable[Mapping[str, Any]], layout: Layout) -> list[CompilerFinding]:
    return [CompilerFinding(_problem(entry, layout), entry["caret"]) for entry in entries]


def _problem(entry: Mapping[str, Any], layout: Layout) -> Problem:
    path, code = entry["path"], entry["code"]
    generated = path.startswith(GENERATED)
    module = None if generated else layout.module_of(path)
    fails_build = entry["error"] or (module and "-Werror" in options_at(layout, path))
    if entry["pass"] == "analyze":
        stage = Stage.FLOW if code.startswith(_FLOW_CODES) else Stage.TYPES
    else:
        stage = {"parse": Stage.SYNTAX, "enter": Stage.DECLARATIONS}.get(entry["pass"], Stage.FLOW)
    return Problem(
        Category.COMPILE,
        entry["message"],
        path=None if generated else path,
        span=None if generated else Span(entry["start"], entry["end"]),
        severity=Severity.ERROR if fails_build else Severity.WARNING,
        code=code,
        module=module.name if module else None,
        stage=stage,
    )


def reconcile(report: Report, findings: Sequence[CompilerFinding]) -> tuple[Report, set[str]]:
    """The report with exact spans, codes and stages, and the modules on which the compilers disagree."""
    problems, disputed = [], set()
    lines = cache(lambda path: Lines(report.snapshot.text(path)))
    unused: dict[tuple[str | None, int], list[CompilerFinding]] = {}
    for finding in findings:
        path = finding.problem.path
        unused.setdefault((path, lines(path).line_of(finding.caret) if path else 0), []).append(finding)
    for problem in report.problems:
        is_placed = problem.category is Category.COMPILE and problem.path in report.snapshot.files
        if not is_placed or not problem.span:
            problems.append(problem)
            continue
        on_its_line = unused.get((problem.path, lines(problem.path).line_of(problem.span.start)))
        if on_its_line:
            twin = _twin(problem, problem.span.start, on_its_line)
            on_its_line.remove(twin)
            problem = _made_exact(problem, twin.problem)
        elif on_its_line is None and problem.is_error:
            module = report.layout.module_of(problem.path or "")
            disputed.update([module.name] if module else [])
        problems.append(problem)
    disputed |= _modules_with_extra_errors(chain.from_iterable(unused.values()), report)
    return replace(report, problems=tuple(problems)), disputed


def _made_exact(problem: Problem, exact: Problem) -> Problem:
    module = problem.module or exact.module
    return replace(problem, span=exact.span, code=exact.code, stage=exact.stage, module=module)


def _modules_with_extra_errors(unpaired: Iterable[CompilerFinding], report: Report) -> set[str]:
    errors = (finding.problem for finding in unpaired if finding.problem.is_error)
    one_of_each_file = {error.path or error.module: error for error in errors}.values()
    return {error.module for error in one_of_each_file if error.module and _was_compiled(error, report)}


def _twin(problem: Problem, start: int, findings: Sequence[CompilerFinding]) -> CompilerFinding:
    """The one that is nearest to `problem`. Messages may be in different languages."""
    return min(
        findings,
        key=lambda finding: (
            finding.problem.is_error != problem.is_error,
            abs(finding.caret - start),
            finding.problem.headline != problem.headline,
        ),
    )


def _was_compiled(problem: Problem, report: Report) -> bool:
    """Whether the build compiled the problem's file, and blamed no source."""
    step = Phase.TEST_COMPILE if report.layout.is_compiled_with_tests(problem.path or "") else Phase.COMPILE
    failures = {error.category for error in report.errors if error.module == problem.module}
    reached = report.phases.get(problem.module or "", Phase.NOT_REACHED)
    return Category.COMPILE not in failures and (
        reached > step or (reached == step and Category.BUILD in failures)
    )

"""What the tools answer. It is read by a model, so it is short, and says what was left out."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from compileloop_lsp.core.output import bounded
from compileloop_lsp.core.report import Outcome, Report, TestId
from compileloop_lsp.core.report import Problem as Found
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.runs.records import GapRecord, ProblemRecord, RepairResult, VerifyResult, WeakeningRecord

_MOST = 10
_MOST_RELATED = 5
_MOST_EXPLAINED = 3
_MOST_FRAMES = 12
_MOST_NAMED = 30
_MOST_PRINTING = 10
_LONGEST_MESSAGE = 600
_LONGEST_OUTPUT = 1500
_LONGEST_DIFF = 20_000


class Problem(BaseModel):
    where: str
    test: str | None = None
    message: str
    look_at: list[str] = []
    stack: list[str] = []
    output: str | None = None


class Answer(BaseModel):
    status: str
    summary: str
    problems: list[Problem] = []
    real_build: bool | None = None
    ran: list[str] = []
    not_run: list[str] = []
    output: dict[str, str] = {}  # of passing tests
    weakened: list[WeakeningRecord] = []
    gaps: list[GapRecord] = []
    not_shown: int = 0
    diff: str | None = None
    patch_file: str | None = None
    notes: list[str] = []
    record: str | None = None


def of_check(report: Report) -> Answer:
    errors = [ProblemRecord.of(error, report.snapshot) for error in report.errors if not error.test]
    if errors:
        return _with(
            errors, status=Outcome.FAILED, summary=f"{report.tool} found {plural(len(errors), 'error')}."
        )
    if report.outcome is Outcome.TIMED_OUT:
        return Answer(status=report.outcome, summary=f"{report.summary}.")
    return Answer(
        status="NO_ERRORS", summary=f"{report.tool} found no error. This says nothing of the tests."
    )


def of_tests(found: Report | WarmRun, explained: Sequence[Found] | None = None) -> Answer:
    """With `explained`, only those errors are shown, and in more detail."""
    errors = found.errors if explained is None else explained
    most, output = _MOST if explained is None else _MOST_EXPLAINED, found.output
    records = [ProblemRecord.of(error, found.snapshot, output) for error in errors[:most]]
    answer = _with(records, explained is not None, status=found.outcome, summary=f"{found.summary}.")
    answer.not_shown, answer.real_build = len(errors) - len(records), isinstance(found, Report)
    if isinstance(found, WarmRun):
        ran, not_run, answer.notes = found.tested.ran, list(found.tested.not_run), found.notes
        if not_run and found.outcome is Outcome.PASSED:
            answer.notes.append("Call `run_tests` again to run those too.")
    else:
        ran, not_run = [test for test in found.tests if test.module not in found.reused], []
        if found.reused:
            answer.notes.append(
                f"{plural(len(found.reused), 'module')} passed an earlier build of the same sources."
            )
    answer.ran, answer.not_run = _named(ran), _named(not_run)
    failing = {error.test for error in found.errors}
    if len(ran) <= _MOST_PRINTING:  # somebody has chosen them, perhaps to see just that
        answer.output = {
            str(t): bounded(output[t], _LONGEST_OUTPUT) for t in ran if t in output and t not in failing
        }
    return answer


def of_repair(result: RepairResult) -> Answer:
    explanation = "" if result.explanation in result.message else result.explanation
    answer = _with(
        result.remaining if result.diff else result.problems,
        status=result.state,
        summary=f"{result.message} {explanation}".strip(),
        diff=result.diff if len(result.diff or "") <= _LONGEST_DIFF else None,
        patch_file=result.patch_file or result.partial_patch_file,
        notes=[
            *(remark for step in result.steps for remark in step.remarks),
            *result.notes,
            *(suspect.text for suspect in result.suspects if not result.diff),
        ],
        record=result.run_dir,
        gaps=result.gaps,
    )
    return _with_weakened(answer, result.weakened)


def of_verdict(result: VerifyResult) -> Answer:
    answer = _with(
        result.problems,
        status=result.status,
        summary=result.message,
        notes=result.notes,
        record=result.run_dir,
        gaps=result.gaps,
    )
    return _with_weakened(answer, result.weakened)


def _with_weakened(answer: Answer, weakened: list[WeakeningRecord]) -> Answer:
    answer.weakened = weakened[:_MOST]
    answer.not_shown += len(weakened[_MOST:])
    return answer


def _with(problems: Sequence[ProblemRecord], explained: bool = False, **fields: object) -> Answer:
    shown = [_shown(problem, explained) for problem in problems[:_MOST]]
    return Answer.model_validate({"problems": shown, "not_shown": len(problems[_MOST:]), **fields})


def _shown(problem: ProblemRecord, explained: bool) -> Problem:
    frames = [f"{frame.file}:{frame.line}: {frame.message}" for frame in problem.stack]
    if len(frames) > _MOST_FRAMES:  # the deepest cause comes last
        frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2] = ["..."]
    output = problem.output
    return Problem(
        where=problem.where,
        test=problem.test,
        message=problem.message[:_LONGEST_MESSAGE] + "..." * (len(problem.message) > _LONGEST_MESSAGE),
        look_at=[f"{place.where}: {place.message}" for place in problem.related[:_MOST_RELATED] if explained],
        stack=frames,
        output=output if explained or not output else bounded(output, _LONGEST_OUTPUT),
    )


def _named(tests: Sequence[TestId]) -> list[str]:
    """Many are named by their classes."""
    if len(tests) <= _MOST_NAMED:
        return [str(test) for test in tests]
    classes = list(Counter(test.suite for test in tests).items())
    names = [f"{suite} ({plural(count, 'test')})" for suite, count in classes[:_MOST_NAMED]]
    more = sum(count for _, count in classes[_MOST_NAMED:])
    return [*names, f"and {plural(more, 'test')} of other classes"] if more else names

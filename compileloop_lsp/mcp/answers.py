"""What the tools answer. It is read by a model, so it is short, and says what was left out."""

from collections.abc import Sequence

from pydantic import BaseModel

from compileloop_lsp.core.report import Category, Outcome, Report
from compileloop_lsp.core.text import plural
from compileloop_lsp.runs.records import ProblemRecord, RepairResult, VerifyResult, WeakeningRecord

_MOST = 10
_MOST_RELATED = 5
_LONGEST_MESSAGE = 600
_LONGEST_DIFF = 20_000


class Problem(BaseModel):
    where: str
    test: str | None = None
    message: str
    look_at: list[str] = []


class Answer(BaseModel):
    status: str
    summary: str
    problems: list[Problem] = []
    weakened: list[WeakeningRecord] = []
    not_shown: int = 0
    diff: str | None = None
    patch_file: str | None = None
    notes: list[str] = []
    record: str | None = None


def running(step: str) -> Answer:
    return Answer(
        status="RUNNING", summary=f"{step}. Call this tool again with the same arguments for the result."
    )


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


def of_tests(report: Report, *, explained: bool = False, test: str | None = None) -> Answer:
    errors = [e for e in report.errors if not test or e.category is not Category.TEST or test in str(e.test)]
    notes = [f"No failing test has `{test}` in its name."] if test and not errors else []
    if report.reused:
        notes.append(f"{plural(len(report.reused), 'module')} passed an earlier build of the same sources.")
    records = [ProblemRecord.of(error, report.snapshot) for error in errors[: 3 if explained else None]]
    answer = _with(records, explained, status=report.outcome, summary=f"{report.summary}.", notes=notes)
    answer.not_shown = len(errors) - len(answer.problems)
    return answer


def of_repair(result: RepairResult) -> Answer:
    answer = _with(
        result.remaining if result.diff else result.problems,
        status=result.state,
        summary=f"{result.message} {result.explanation}".strip(),
        diff=result.diff if len(result.diff or "") <= _LONGEST_DIFF else None,
        patch_file=result.patch_file or result.partial_patch_file,
        notes=[*result.notes, *(suspect.text for suspect in result.suspects if not result.diff)],
        record=result.run_dir,
    )
    return _with_weakened(answer, result.weakened)


def of_verdict(result: VerifyResult) -> Answer:
    answer = _with(
        result.problems,
        status=result.status,
        summary=result.message,
        notes=result.notes,
        record=result.run_dir,
    )
    return _with_weakened(answer, result.weakened)


def _with_weakened(answer: Answer, weakened: list[WeakeningRecord]) -> Answer:
    answer.weakened = weakened[:_MOST]
    answer.not_shown += len(weakened[_MOST:])
    return answer


def _with(problems: Sequence[ProblemRecord], explained: bool = False, **fields: object) -> Answer:
    shown = [
        Problem(
            where=problem.where,
            test=problem.test,
            message=problem.message[:_LONGEST_MESSAGE] + "..." * (len(problem.message) > _LONGEST_MESSAGE),
            look_at=[
                f"{place.where}: {place.message}" for place in problem.related[:_MOST_RELATED] if explained
            ],
        )
        for problem in problems[:_MOST]
    ]
    return Answer.model_validate({"problems": shown, "not_shown": len(problems[_MOST:]), **fields})

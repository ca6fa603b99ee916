"""Writes a run's record as it goes, so that even a killed run leaves a whole one."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from compileloop_lsp.core.candidate import AttemptStatus, Candidate
from compileloop_lsp.core.diff import git_diff, readable_diff
from compileloop_lsp.core.gaps import Gaps
from compileloop_lsp.core.outcome import Attempted, Baseline, Event, Note, Repair, RepairStatus
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.runs.markdown import markdown
from compileloop_lsp.runs.records import (
    AttemptRecord,
    CheckResult,
    GapRecord,
    GuessRecord,
    MigrateResult,
    NotRunRecord,
    ProblemRecord,
    RepairResult,
    Result,
    SolveResult,
    StepRecord,
    SuspectRecord,
    TestCounts,
    VerifyResult,
    WeakeningRecord,
)
from compileloop_lsp.runs.sizes import LARGEST_PATCH, stored_log, stored_result
from compileloop_lsp.runs.store import REPORT_JSON, REPORT_TEXT, new_run_folder
from compileloop_lsp.system.folders import make_private, write_atomically
from compileloop_lsp.system.pruning import remove

_BASELINE_LOG = "baseline.log"


def check_result(
    root: Path, started: datetime, found: Report | WarmRun | str, remark: str | None = None
) -> CheckResult:
    """`found` is the reason if the build could not start."""
    message = found if isinstance(found, str) else f"{found.summary}. {remark or ''}".rstrip()
    result = CheckResult(project=str(root), started=started, seconds=_seconds_since(started), message=message)
    if isinstance(found, str):
        return result
    problems, output = found.problems if isinstance(found, Report) else found.errors, found.output
    result.outcome, result.tests = found.outcome, TestCounts.of(found)
    result.problems = [ProblemRecord.of(problem, found.snapshot, output) for problem in problems]
    if isinstance(found, Report):
        result.unrecognised = list(found.unrecognised)
    else:
        tested = found.tested
        result.real_build, result.notes = False, found.notes
        result.ran = [str(test).encode(errors="replace").decode() for test in tested.ran]
        result.not_run = [NotRunRecord(test=str(test), reason=why) for test, why in tested.not_run.items()]
    return result


def record_check(
    root: Path, started: datetime, found: Report | WarmRun | str, remark: str | None = None
) -> CheckResult:
    folder, result = new_run_folder(root, started), check_result(root, started, found, remark)
    result.run_dir = str(folder)
    if isinstance(found, Report):
        _write_log(folder / _BASELINE_LOG, found.log, result)
    _save(folder, result)
    return result


def record_verdict(root: Path, result: VerifyResult, files: Mapping[str, bytes]) -> VerifyResult:
    folder = new_run_folder(root, result.started)
    result.run_dir = str(folder)
    for name, data in files.items():
        if name.endswith(".log"):
            _write_log(folder / name, data.decode(errors="replace"), result)
        elif len(data) <= LARGEST_PATCH:
            write_atomically(folder / name, data)
    _save(folder, result)
    return result


class RepairRecorder:
    def __init__(self, root: Path) -> None:
        started = datetime.now(UTC)
        self._folder = new_run_folder(root, started)
        self._result = RepairResult(
            run_dir=str(self._folder), project=str(root), started=started, message="The run did not finish."
        )
        _save(self._folder, self._result)

    def add(self, event: Event) -> None:
        match event:
            case Baseline(report):
                self._result.problems = _errors(report)
                _write_log(self._folder / _BASELINE_LOG, report.log, self._result)
            case Note(message) if message not in self._result.notes:
                self._result.notes.append(message.encode(errors="replace").decode())
            case Attempted():
                self._add_attempt(event)
            case _:
                return
        _save(self._folder, self._result)

    def finish(self, repair: Repair, gaps: Gaps | None = None) -> RepairResult:
        self._result.notes += gaps.notes if gaps else ()
        fields = {
            **dict(self._result),
            "gaps": [*map(GapRecord.of, gaps.found if gaps else ())],
            "status": repair.status,
            "message": repair.message,
            "explanation": repair.explanation,
            "differences": list(repair.differences),
            "weakened": [*map(WeakeningRecord.of, repair.weakened)],
            "guesses": [
                GuessRecord(
                    summary=guess.steps[-1].summary,
                    diff=readable_diff(guess.patch),
                    doubt=guess.confidence.doubt,
                )
                for guess in repair.guesses
            ],
            "suspects": [
                SuspectRecord(
                    file=s.path, line=s.line + 1, reason=s.reason, code=s.code, values=list(s.values)
                )
                for s in repair.suspects
            ],
        }
        if repair.solution and repair.report:
            solution, verified = repair.solution, repair.status is RepairStatus.VERIFIED_CANDIDATE
            file = make_private(self._folder) / ("fix.patch" if verified else "partial.patch")
            write_atomically(file, git_diff(solution.patch, solution.base))
            notes = [*self._result.notes, *(note for step in solution.steps for note in step.notes)]
            fields |= {
                "patch_file" if verified else "partial_patch_file": str(file),
                "diff": readable_diff(solution.patch),
                "steps": [*map(StepRecord.of, solution.steps)],
                "evidence": repair.evidence,
                "confidence": "low" if solution.confidence.doubt else "high",
                "remaining": _errors(repair.report),
                "notes": list(dict.fromkeys(notes)),
            }
        self._result = RepairResult.model_validate(fields)
        _save(self._folder, self._result)
        return self._result

    def finish_solving(self, **fields: object) -> SolveResult:
        so_far = {name: value for name, value in self._result if name != "kind"}
        result = SolveResult.model_validate(so_far | fields)
        _save(self._folder, result)
        return result

    def finish_migration(self, repair: Repair, notes: Sequence[str], **fields: object) -> MigrateResult:
        so_far = {name: value for name, value in self.finish(repair) if name != "kind"}
        so_far["notes"] = list(dict.fromkeys([*so_far["notes"], *notes]))
        result = MigrateResult.model_validate(so_far | fields)
        _save(self._folder, result)
        return result

    def discard(self) -> None:
        remove(self._folder)

    def _add_attempt(self, event: Attempted) -> None:
        attempt, proposal = event.attempt, event.attempt.proposal
        self._result.attempts.append(
            AttemptRecord(
                proposer=attempt.proposer,
                summary=proposal.summary,
                seconds=round(attempt.seconds, 2),
                status=attempt.status,
                reasons=list(attempt.reasons),
            )
        )
        folder = make_private(self._folder / f"attempt-{len(self._result.attempts)}")
        for name, text in proposal.artifacts.items():
            _write(folder / Path(name).name, text)
        if isinstance(proposal, Candidate):
            _write(folder / "normalised.diff", readable_diff(proposal.patch))
        if attempt.status is AttemptStatus.POLICY_REJECTED:
            _write(folder / "policy.txt", "\n".join(["refused", *attempt.reasons, ""]))
        elif isinstance(proposal, Candidate):
            _write(folder / "policy.txt", "allowed\n")
        if report := attempt.report:
            log = report.log or "\n".join(map(report.describe, report.errors))
            _write_log(folder / "verification.log", log, self._result)


def _errors(report: Report) -> list[ProblemRecord]:
    return [ProblemRecord.of(error, report.snapshot, report.output) for error in report.errors]


def _seconds_since(started: datetime) -> float:
    return round((datetime.now(UTC) - started).total_seconds(), 2)


def _save(folder: Path, result: Result) -> None:
    result.seconds = _seconds_since(result.started)
    stored = stored_result(result, folder)
    _write(folder / REPORT_JSON, stored.model_dump_json(indent=2) + "\n")
    _write(folder / REPORT_TEXT, markdown(stored))


def _write_log(file: Path, log: str, result: Result) -> None:
    _write(file, stored_log(log, result, file.parent))


def _write(file: Path, text: str) -> None:
    make_private(file.parent)  # again, in case records were removed meanwhile
    write_atomically(file, text.encode(errors="replace"))

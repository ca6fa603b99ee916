"""How much a record may hold. Records are never deleted unasked, so each must be small."""

import shutil
from contextlib import suppress
from pathlib import Path

from compileloop_lsp.core.outcome import VerifyStatus
from compileloop_lsp.runs.excerpt import excerpt
from compileloop_lsp.runs.records import (
    CheckResult,
    ProblemRecord,
    RepairResult,
    Result,
    SolveResult,
    VerifyResult,
)

_KIB = 1024
_USUAL = 256 * _KIB
_OF_A_VERDICT = 32 * _KIB  # a hook may ask for one at each turn of a coding agent
_BRIEF = 4 * _KIB
LARGEST_PATCH = 256 * _KIB  # of those that `verify` is given. A part of one would be of no use
_NEARLY_FULL = 1024**3  # bytes that are free on the disk
_MOST_TESTS = 200  # named in a list
_MOST_CLUES = 20
_LONGEST_CLUE = 60


def stored_log(log: str, result: Result, folder: Path) -> str:
    problems = [] if isinstance(result, SolveResult) else result.problems[:_MOST_CLUES]
    clues = [problem.message.partition("\n")[0][:_LONGEST_CLUE] for problem in problems]
    return excerpt(log, _room(result, folder), list(filter(None, clues)))


def stored_result(result: Result, folder: Path) -> Result:
    """With as many of its problems as there is room for. What the run itself returns has them all."""
    if isinstance(result, SolveResult):
        return result
    lists, room = {"problems": result.problems}, _room(result, folder)
    if isinstance(result, RepairResult):
        lists["remaining"] = result.remaining
    kept = {name: _fitting(problems, room) for name, problems in lists.items()}
    changes = {**kept, "problems_not_stored": sum(len(lists[name]) - len(kept[name]) for name in lists)}
    if isinstance(result, CheckResult):
        changes |= {"ran": result.ran[:_MOST_TESTS], "not_run": result.not_run[:_MOST_TESTS]}
    return result.model_copy(update=changes)


def _fitting(problems: list[ProblemRecord], room: int) -> list[ProblemRecord]:
    kept = list[ProblemRecord]()
    for problem in map(_shortened, problems):
        if (room := room - len(problem.model_dump_json())) < 0 and kept:
            break
        kept.append(problem)
    return kept


def _shortened(problem: ProblemRecord) -> ProblemRecord:
    texts = {"message": problem.message, "expected": problem.expected, "actual": problem.actual}
    return problem.model_copy(
        update={name: text and excerpt(text, 2 * _BRIEF) for name, text in texts.items()}
    )


def _room(result: Result, folder: Path) -> int:
    """In bytes, for one log."""
    with suppress(OSError):  # the record's own write will say what is wrong
        if shutil.disk_usage(folder).free < _NEARLY_FULL:
            return _BRIEF
    if isinstance(result, VerifyResult):
        return _BRIEF if result.status is VerifyStatus.VERIFIED else _OF_A_VERDICT
    return _USUAL

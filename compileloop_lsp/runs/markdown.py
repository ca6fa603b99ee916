"""A run's readable report. What came from a build or a model is escaped or fenced."""

import re
from collections.abc import Iterable, Iterator, Sequence

from compileloop_lsp.core.text import plural, printable
from compileloop_lsp.runs.labels import outcome_of
from compileloop_lsp.runs.records import (
    CheckResult,
    GapRecord,
    MigrateResult,
    ProblemRecord,
    RepairResult,
    Result,
    SolveResult,
    VerifyResult,
    WeakeningRecord,
)

_MARKUP = re.compile(r"(?P<code>(?<!`)`[^`]+`(?!`))|[\\`*_\[\]<>&#|~!$]|^[-+=]")
_GAPS = "Gaps in the tests"


def markdown(result: Result) -> str:
    blocks = [
        f"# CompileLoop {result.kind}: {outcome_of(result)}",
        _text(result.message),
        _text(f"{result.project}, {result.started:%Y-%m-%d %H:%M} UTC, {result.seconds:.1f} s"),
    ]
    if isinstance(result, CheckResult):
        blocks += _problems("Problems", result.problems)
        blocks += _section("Notes", result.notes)
        if result.unrecognised:
            blocks += ["## Error lines that nothing explained", _fenced("\n".join(result.unrecognised))]
    elif isinstance(result, VerifyResult):
        blocks += _section("Weakened", _placed(result.weakened))
        blocks += _problems("Problems", result.problems)
        blocks += _section(_GAPS, _placed(result.gaps))
        blocks += _section("Notes", result.notes)
    elif isinstance(result, SolveResult):
        blocks += ["## Code", _fenced(result.code, "python")] if result.code else []
        blocks += _attempts(result)
    else:
        blocks += _migration(result) if isinstance(result, MigrateResult) else []
        blocks += _repair(result)
    if result.problems_not_stored:
        blocks.append(f"{plural(result.problems_not_stored, 'further problem')} had no room in this record.")
    return "\n\n".join(blocks) + "\n"


def _migration(result: MigrateResult) -> Iterator[str]:
    if result.stages:
        yield "## Stages"
        yield _list(f"{stage.name}, {stage.status.word}: {stage.summary}" for stage in result.stages)
        yield _text(f"Cost: {result.cost}.")
    for title, items in result.account.items():
        yield from _section(title, items)


def _repair(result: RepairResult) -> Iterator[str]:
    if result.diff:
        yield "## Change"
        yield _list(" ".join([f"{step.summary} ({step.proposer})", *step.remarks]) for step in result.steps)
        yield _fenced(result.diff, "diff")
    yield from _section(_GAPS, _placed(result.gaps))
    yield from _section("What behaves differently", result.differences)
    if result.evidence and result.evidence.protection:
        yield _text(f"The altered code was {result.evidence.protection}.")
    yield from _section("Notes", result.notes)
    if result.suspects:
        yield from ("## Likeliest lines", _text(result.explanation), _list(s.text for s in result.suspects))
    for guess in result.guesses:
        yield "## A guess, not offered"
        yield _text(f"{guess.summary} It is a guess, because {guess.doubt}.")
        yield _fenced(guess.diff, "diff")
    yield from _section("Patches were turned down, because they weaken tests", _placed(result.weakened))
    yield from _problems("Problems that remain", result.remaining)
    yield from _problems("Problems before", result.problems)
    yield from _attempts(result)


def _attempts(result: RepairResult | SolveResult) -> Iterator[str]:
    for number, attempt in enumerate(result.attempts, 1):
        yield f"## Attempt {number}: {attempt.status.replace('_', ' ').lower()}"
        yield _text(f"{attempt.summary} ({attempt.proposer}, {attempt.seconds:.1f} s)")
        if attempt.reasons:
            yield _list(attempt.reasons)


def _problems(title: str, problems: list[ProblemRecord]) -> Iterator[str]:
    if problems:
        yield f"## {title}"
        yield _fenced("\n".join(f"{each.where}: {each.severity}: {each.text}" for each in problems))


def _placed(findings: Sequence[GapRecord | WeakeningRecord]) -> list[str]:
    return [f"{each.where}: {each.message}" for each in findings]


def _section(title: str, items: Sequence[str]) -> list[str]:
    return [f"## {title}", _list(items)] if items else []


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    """Code in backticks stays as it is: Markdown gives nothing in there a meaning."""
    escaped = _MARKUP.sub(lambda found: found["code"] or f"\\{found[0]}", " ".join(printable(text).split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"

"""A run as workflow commands of GitHub Actions. No text from a build can start a command of its own."""

from collections.abc import Iterator

from compileloop_lsp.core.text import printable
from compileloop_lsp.runs.findings import findings_of, from_top, level_of, passing_diff
from compileloop_lsp.runs.records import GapsResult, RepairResult, Result

_LONGEST_MESSAGE = 4096  # the runner cuts off the rest, without a mark
_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = {**_IN_A_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def annotations(run: Result | GapsResult, prefix: str) -> Iterator[str]:
    """The result comes first, because GitHub shows only ten of each level for a step."""
    yield _command(level_of(run).replace("note", "notice"), _summary(run), title=f"CompileLoop {run.kind}")
    for finding in findings_of(run):
        place = finding.place
        has_columns = place.column and place.end_column and place.line == place.end_line
        yield _command(
            finding.level.replace("note", "notice"),
            finding.message,
            file=place.file and from_top(place.file, prefix),
            line=place.line,
            endLine=place.end_line,
            col=place.column if has_columns else None,
            endColumn=place.end_column if has_columns else None,
            title=f"CompileLoop: {finding.rule}",
        )


def _summary(run: Result | GapsResult) -> str:
    if not isinstance(run, RepairResult) or not (diff := passing_diff(run)):
        return run.message
    with_diff = f"{run.message}\n\n{diff}"
    if len(with_diff.encode()) <= _LONGEST_MESSAGE:
        return with_diff
    return f"{run.message}\n\nThe patch is too long to show here. It is in {run.patch_file}"


def _command(level: str, message: str, **properties: str | int | None) -> str:
    given = (f"{name}={printable(str(v)).translate(_IN_A_PROPERTY)}" for name, v in properties.items() if v)
    return f"::{level} {','.join(given)}::{printable(message).translate(_IN_A_MESSAGE)}"

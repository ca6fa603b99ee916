"""What a model or an agent is told about the tests to write."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from compileloop_lsp.core.gaps import Gap
from compileloop_lsp.core.outline import Kind
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import split_lines
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.verdict.gaps.crash import Crash
from compileloop_lsp.verdict.gaps.suspects import Suspect

_AROUND = 40  # lines of a long function
_TEST_HEAD, _TEST_TAIL = 80, 40  # lines
_LONGEST_TRACE = 6000


def what_closes(gap: Gap, edits: Sequence[Suspect]) -> str:
    readings = " or else ".join(f"`{(each.gap.edit or '').strip()}`" for each in edits)
    return gap.message + (f" A test must fail if that line reads {readings}." if edits else "")


def order_for_gaps(project: Codebase, snapshot: Snapshot, gaps: Mapping[Gap, Sequence[Suspect]]) -> str:
    listed = [f"{gap.path}:{gap.line + 1}: {what_closes(gap, edits)}" for gap, edits in gaps.items()]
    aim = (
        "Add a test for each of these gaps. It must pass on the code as it is, run the line, and check the result "
        "so closely that it fails if the line is altered. Leave out a gap that no input can show."
    )
    places: dict[str, list[int]] = {}
    for gap in gaps:
        places.setdefault(gap.path, []).append(gap.line)
    return "\n\n".join([*_context(project, snapshot, places), "\n".join([aim, *listed])])


def order_for_crash(project: Codebase, snapshot: Snapshot, crash: Crash, trace: str) -> str:
    aim = (
        f"Add one test that reproduces this: on the code as it is, it must fail with {crash}. Do not catch or expect "
        "the exception: check what the code should do instead, so that the test passes once the bug is fixed."
    )
    context = _context(project, snapshot, {crash.path: [crash.line]})
    return "\n\n".join([*context, f"The stack trace:\n{trace.strip()[:_LONGEST_TRACE]}", aim])


def _context(project: Codebase, snapshot: Snapshot, places: Mapping[str, list[int]]) -> Iterator[str]:
    for path, lines in places.items():
        yield _numbered(
            snapshot, path, {n for line in lines for n in _function_at(project, snapshot, path, line)}
        )
    nearest = (_nearest_test_file(project, snapshot, path, lines[0]) for path, lines in places.items())
    for path in dict.fromkeys(filter(None, nearest)):
        count = len(snapshot.lines(path))
        shown = {*range(_TEST_HEAD), *range(count - _TEST_TAIL, count)}
        yield f"The nearest tests, whose style to follow:\n{_numbered(snapshot, path, shown)}"


def _function_at(project: Codebase, snapshot: Snapshot, path: str, line: int) -> range:
    lines = snapshot.lines(path)
    around = project.tools.language.outline(lines.text).around(lines.code_span(line).start)
    function = next((member for member in around if member.kind is Kind.FUNCTION), None)
    first, last = map(lines.line_of, (function.doc_start, function.span.end)) if function else (line, line)
    return range(max(first, line - _AROUND), min(last, line + _AROUND) + 1)


def _nearest_test_file(project: Codebase, snapshot: Snapshot, path: str, line: int) -> str | None:
    """Best is one that is named after the source, and then one that runs the line."""
    declared, name = project.tests.declared(snapshot), file_name(path).partition(".")[0].lower()
    running = {declared[test].path for test in project.tests.covering(snapshot, path, line)}
    module = project.layout.module_of(path)

    def distance(file: str) -> tuple[bool, bool, bool, int]:
        is_named = name in file_name(file).lower()
        return not is_named, file not in running, project.layout.module_of(file) is not module, len(file)

    return min(sorted({each.path for each in declared.values() if each.path}), key=distance, default=None)


def _numbered(snapshot: Snapshot, path: str, shown: Collection[int]) -> str:
    lines = enumerate(split_lines(snapshot.text(path)))
    return "\n".join([path, *(f"{number + 1}|{line.rstrip()}" for number, line in lines if number in shown)])

"""The first prompt about a draft: the whole breakage, the user's change and the likely lines.

It should hold enough for most repairs to take one request.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.outline import Kind
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.roles import Role
from compileloop_lsp.core.text import Lines, Span, listed, plural
from compileloop_lsp.models.context import Context, gather_typed, is_short, region_at, users_of_import
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.draft.listing import error_list, failure_list, line_of, numbered
from compileloop_lsp.models.excerpts import (
    documented,
    end_of_licence,
    estimate_tokens,
    imports_of,
    shorten,
    signatures,
)
from compileloop_lsp.models.feedback import earlier_attempts
from compileloop_lsp.models.sources import WORD, Region, Sources, stem_of

ROOM = 7000  # tokens, besides the errors. More costs time and money, and distracts.
_LIKELIEST = 3
_MOST_SUSPECTS = 12
_MOST_TYPES = 3
_LONGEST_MEMBER = 50  # lines; of a longer one, only those near the problem are shown
_NEARBY = 6  # lines
_MOST_IMPORTS = 40


def rules(draft: Draft) -> str:
    """What holds for every problem."""
    task, language = draft.task, draft.bench.language.name
    if task.purpose:
        return task.purpose
    if task.original:
        return (
            f"You port a project to {language}, a few classes and their tests at a time. The port must do what "
            f"the original does for every input, and read as if it had been written in {language}."
        )
    if task.order:
        return (
            f"You add tests to a {language} project, in the style of those that it has, and beside them. Change no "
            "main code and no other test. Test through what the code offers its callers, and not by reflection."
        )
    if task.assignment:
        return f"You write {language} code. Write a general solution, not one for the tests' values."
    tests = (
        "Change a test or its data only to follow the developer's change, and never make it ask less."
        if draft.policy.allow_test_changes
        else "Tests and their data cannot be changed."
    )
    return (
        f"You repair a {language} project for its developer. Finish what their change set out to do, and undo "
        "it only where it is a slip. Make the smallest edits that are right, in the style of the code. Keep all "
        f"other behaviour, and remove the imports and members that your edits leave unused. {tests}"
    )


async def briefing(draft: Draft, room: int = ROOM) -> str:
    """Of a draft that has no edits yet."""
    task = draft.task
    if task.order:
        return draft.secrets.in_code(task.order)
    sources = Sources(task, draft.bench.language)
    context = await gather_typed(sources, draft.bench.uses)
    # The build stops at the first module or pass that fails, and the warm compiler goes on.
    errors = await draft.errors() if task.target.category is Category.COMPILE else None
    problems = [error for error in task.report.errors if not (errors and error.category is Category.COMPILE)]
    return await asyncio.to_thread(_briefing, draft, sources, context, [*(errors or ()), *problems], room)


def _briefing(draft: Draft, sources: Sources, context: Context, problems: list[Problem], room: int) -> str:
    target = draft.task.target
    problems.sort(key=lambda problem: (problem != target, problem.path != target.path))
    change = _users_change(draft, context, problems, room // 2)
    code = _Code(draft, room - estimate_tokens(change))
    for path, spans in (*_parts_of_build_files(draft, problems), *_likely_code(sources, context, problems)):
        code.add(path, spans)
    # The compiler names the types that an error is about.
    named = context.types if target.test else sources.mentioned_in(" ".join(p.message for p in problems))
    types = [path for path in named if path not in code.lines][:_MOST_TYPES]
    parts = [change, code.text]
    for text in (signatures(sources, path, private=False) for path in types):
        parts += [text] if estimate_tokens("".join([*parts, text])) <= room else []
    parts += [*_breakage(draft, problems), earlier_attempts(draft.task), _aim(draft, problems)]
    return draft.secrets.in_code("\n\n".join(filter(None, parts)))


class _Code:
    """The lines to show, as far as there is room."""

    def __init__(self, draft: Draft, room: int) -> None:
        self._draft, self._room = draft, room
        self.lines = defaultdict[str, set[int]](set)

    def add(self, path: str, spans: Sequence[Span]) -> None:
        draft = self._draft
        if not draft.may_read(path):
            return
        ranges = (range(line_of(draft, path, s.start), line_of(draft, path, s.end) + 1) for s in spans)
        new = {number for numbers in ranges for number in numbers} - self.lines.get(path, set())
        if new and (size := estimate_tokens(numbered(draft, path, new))) <= self._room:
            self._room -= size
            self.lines[path] |= new

    @property
    def text(self) -> str:
        return "\n\n".join(f"{path}\n{numbered(self._draft, path, own)}" for path, own in self.lines.items())


def _parts_of_build_files(draft: Draft, problems: list[Problem]) -> Iterator[tuple[str, list[Span]]]:
    """Such as the plugin that failed, with its settings."""
    for problem in problems:
        if problem.path and problem.span and draft.bench.is_build_file(problem.path):
            yield problem.path, [_block_around(draft.snapshot.lines(problem.path), problem.span)]


def _block_around(lines: Lines, span: Span) -> Span:
    """By indentation, which serves a pom and a script alike. Of a long block, only the lines nearby."""
    line = lines.line_of(span.start)

    def is_outside(number: int) -> bool:
        code = lines.code_span(number)
        return code.start < code.end and len(lines.indent(number)) < len(lines.indent(line))

    first = next(filter(is_outside, range(line, -1, -1)), None)
    last = next(filter(is_outside, range(line, len(lines))), None)
    if first is None or last is None or last - first > _LONGEST_MEMBER:
        return _nearby(lines, line)
    return Span(lines.span(first).start, lines.span(last).end)


def _nearby(lines: Lines, line: int) -> Span:
    return Span(lines.span(line - _NEARBY).start, lines.span(line + _NEARBY).end)


def _likely_code(
    sources: Sources, context: Context, problems: list[Problem]
) -> Iterator[tuple[str, list[Span]]]:
    """The most useful first."""
    task = sources.task
    if task.target.test or task.assignment:
        likeliest = context.suspects[:_LIKELIEST]
        for region in (*likeliest[:1], *context.evidence[:1], *likeliest[1:]):
            yield region.path, _in_full(sources, region)
        for region in likeliest[:1]:
            yield region.path, imports_of(sources, region.path, _MOST_IMPORTS)
        for region in (*context.evidence[1:], *context.suspects[_LIKELIEST:_MOST_SUSPECTS]):
            yield region.path, [region.span]
    for path, span in _places_of_errors(sources, problems):
        yield path, [_around(sources, path, span)]
        yield path, imports_of(sources, path, _MOST_IMPORTS)
        yield path, [region.span for region in users_of_import(sources, path, span)]


def _places_of_errors(sources: Sources, problems: list[Problem]) -> list[tuple[str, Span]]:
    """Errors that say the same are mended alike, so one of each comes before the others."""
    firsts: dict[str, tuple[str, Span]] = {}
    others = []
    for problem in problems:
        if problem.test or not problem.span or not problem.path or problem.path not in sources.paths:
            continue
        if problem.message in firsts:
            others.append((problem.path, problem.span))
        else:
            firsts[problem.message] = problem.path, problem.span
    return [*firsts.values(), *others]


def _in_full(sources: Sources, region: Region) -> list[Span]:
    text = sources.text(region.path)
    if is_short(text):
        return [Span(end_of_licence(sources.language, text), len(text.rstrip()))]
    return [documented(region)]


def _around(sources: Sources, path: str, span: Span) -> Span:
    lines, outline = sources.lines(path), sources.outline(path)
    if any(member.kind is Kind.IMPORT for member in outline.around(span.start)):
        return span
    region = region_at(sources, path, span).span
    if lines.line_of(region.end) - lines.line_of(region.start) <= _LONGEST_MEMBER:
        return Span(max(region.start, end_of_licence(sources.language, lines.text)), region.end)
    return _nearby(lines, lines.line_of(span.start))


def _breakage(draft: Draft, problems: list[Problem]) -> Iterator[str]:
    if errors := [problem for problem in problems if not problem.test]:
        yield f"{plural(len(errors), 'error')}:\n{error_list(draft, errors)}"
    if notes := list(dict.fromkeys(shorten(e.upgrade, 1000) for e in draft.task.report.errors if e.upgrade)):
        yield listed(notes, _MOST_SUSPECTS, "\n")
    if failures := [problem for problem in problems if problem.test]:
        yield f"{plural(len(failures), 'failing test')}:\n{failure_list(draft, failures)}"
        if (test := failures[0].test) and (output := draft.task.report.output.get(test)):
            yield f"{test} printed:\n{shorten(output.rstrip(), 800)}"
        read = sorted(draft.task.report.observed.read or ())
        data = [path for path in read if draft.role(path) is Role.TEST_DATA and draft.may_read(path)]
        if 0 < len(data) <= _MOST_SUSPECTS:
            yield f"The tests read: {', '.join(data)}"


def _aim(draft: Draft, problems: list[Problem]) -> str:
    task = draft.task
    if assignment := task.assignment:
        aim = f"Implement `{assignment.name}` in {assignment.path} as documented, so that the tests pass."
        return f"{aim}\n{assignment.description}".strip()
    if task.target.category is Category.STYLE:
        return "Make the style check accept the code, with the same behaviour and no suppression."
    if task.leave and len(problems) > 1:
        asked = shorten(task.report.describe(task.target), 300)
        return f"Repair this, and all that has the same cause. Leave the rest alone.\n{asked}"
    return "Repair all of this." if len(problems) > 1 else "Repair this."


def _changed_files(draft: Draft, context: Context, problems: list[Problem]) -> list[str]:
    """Those that the errors speak of come first."""
    change = draft.task.change
    words = set(WORD.findall(" ".join(problem.message for problem in problems)))
    near = {*context.paths, *(problem.path for problem in problems)}

    def is_readable(path: str) -> bool:
        return all(draft.may_read(path, side) for side in (change.before, change.now) if path in side.files)

    paths = filter(is_readable, change.now.paths_differing_from(change.before))
    return sorted(paths, key=lambda path: (stem_of(path) not in words, path not in near))


def _users_change(draft: Draft, context: Context, problems: list[Problem], room: int) -> str:
    change = draft.task.change
    if draft.task.assignment:
        return ""
    shown, left_out = list[str](), list[str]()
    for path in _changed_files(draft, context, problems):
        left = room - estimate_tokens("".join(shown))
        diff = _diff(draft, path) if left > room // 10 else ""
        if diff and (estimate_tokens(diff) <= left or not shown):
            shown.append(shorten(diff, 3 * left))
        else:
            left_out.append(path)
    if left_out:
        shown.append(f"Also changed: {listed(left_out, 15)}")
    if libraries := [
        f"{d.name} {d.before or 'absent'} -> {d.after or 'absent'}" for d in change.dependencies
    ]:
        shown.append(f"Libraries: {listed(libraries, 12)}")
    return "\n".join(["The developer's change since the project last worked:", *shown]) if shown else ""


def _diff(draft: Draft, path: str) -> str:
    change, language = draft.task.change, draft.bench.language

    def shown(text: str) -> str:
        return draft.hidden(path, text).replace("\r\n", "\n")

    file = FileChange(path, shown(change.before.text_or_empty(path)), shown(change.now.text_or_empty(path)))
    if path not in change.before.files:
        file = replace(file, before=None, after=file.after[end_of_licence(language, file.after) :])
    elif path not in change.now.files and (old := file.before):
        file = replace(file, before=old[end_of_licence(language, old) :], is_deletion=True)
    return readable_diff(Patch((file,))).rstrip()

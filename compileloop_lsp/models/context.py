"""Chooses the code that a model needs to see for one problem."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from compileloop_lsp.core.candidate import Assignment
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Kind, Use, walk
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.models.calls import distances, under_test, used_by
from compileloop_lsp.models.sources import WORD, Region, Sources

FindUses = Callable[[Snapshot, Layout, Sequence[str]], Awaitable[Mapping[str, Sequence[Use]]]]

_SHORT_FILE = 40  # lines; such a file is shown whole
_NEARBY = 12  # lines on each side of a problem that lies in no member
_MOST_REGIONS = 8
_MOST_TYPES = 8
_MOST_SUSPECTS = 150  # more than fit a prompt
_MOST_FRAMES = 3
_LONGEST_FIELD = 300  # characters; a longer one, such as a table, is shown only on its own merits
_TYPED_ROUNDS = 3
_TYPED_FILES = 25  # in each round


@dataclass(frozen=True)
class Context:
    suspects: tuple[Region, ...]  # what the model may rewrite, likeliest first
    evidence: tuple[Region, ...]  # the test at fault, and its helpers
    types: tuple[str, ...]  # other files, whose signatures matter

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*(region.path for region in self.suspects + self.evidence), *self.types]))


async def gather_typed(sources: Sources, find_uses: FindUses | None) -> Context:
    """Each round has the compiler resolve the calls in the files that the last one reached."""
    context, report, asked = await asyncio.to_thread(gather, sources), sources.task.report, set[str]()
    for _ in range(_TYPED_ROUNDS):
        paths = [path for path in dict.fromkeys([*context.paths, *sources.uses]) if path in sources.uses]
        paths = [path for path in paths if path not in asked][:_TYPED_FILES]
        if not (paths and find_uses and (uses := await find_uses(report.snapshot, report.layout, paths))):
            break
        asked.update(paths)
        sources.uses = {**{path: own for path, own in sources.uses.items() if own is not None}, **uses}
        context = await asyncio.to_thread(gather, sources)
    return context


def gather(sources: Sources) -> Context:
    task, problem = sources.task, sources.task.target
    if task.assignment:
        return _for_writing(sources, task.assignment)
    here = _problem_region(sources, problem)
    in_test = here is not None and not sources.is_main(here.path)
    evidence = _with_helpers(sources, here) if here and in_test else []
    suspects = _pointed_at(sources, problem)
    if here and not problem.test and task.may_edit(here.path):
        suspects[:0] = [here, *users_of_import(sources, here.path, problem.span)]
        evidence = []
    else:
        # A wrong result leaves no frame of main code on the stack.
        suspects += [here] if here and not in_test else []
        suspects += _that_ran(sources, evidence) or _called_from(sources, evidence)
        suspects = _with_fields(sources, _distinct(suspects)[:_MOST_SUSPECTS])
        suspects = suspects or _likely_files(sources, evidence) or evidence
    return _with_types(sources, _distinct(suspects), evidence, in_test=in_test)


def _pointed_at(sources: Sources, problem: Problem) -> list[Region]:
    """By fault location, then by the stack."""
    places = [p for p in problem.related if p.path in sources.paths and sources.is_main(p.path)]
    hints, frames = [p for p in places if p.suspect], [p for p in places if not p.suspect]
    most = _MOST_FRAMES if problem.ran else _MOST_REGIONS
    return [region_at(sources, place.path, place.span) for place in hints + frames[:most]]


def _that_ran(sources: Sources, tests: list[Region]) -> list[Region]:
    """By the suspicion of their lines, and by how near the test they are in the call graph."""
    by_file = defaultdict[str, dict[int, float]](dict)
    for (path, line), score in sources.task.target.ran.items():
        if path in sources.paths:
            by_file[path][line] = score
    scores: dict[Region, float] = {}
    for path, own in by_file.items():
        lines = sources.lines(path)
        for region in sources.members(path):
            numbers = range(lines.line_of(region.span.start), lines.line_of(region.span.end) + 1)
            if score := max(own.get(number, 0) for number in numbers):
                scores[region] = score
    calls = distances(sources, tests, scores) if scores else {}
    # What a library or reflection calls is not in the graph.
    farthest = max(calls.values(), default=0)
    return sorted(scores, key=lambda region: -scores[region] * (1 + 1 / (2 + calls.get(region, farthest))))


def _called_from(sources: Sources, tests: list[Region]) -> list[Region]:
    """Main code that the tests may reach: that of the class under test first, then the nearest."""
    tested = under_test(sources, tests[0].path) if tests else []
    reached = (region for region in distances(sources, tests) if sources.is_main(region.path))
    # Accessors are reached first and are seldom wrong.
    return sorted(reached, key=lambda r: (_is_accessor(sources, r), r.path not in tested))


def _with_fields(sources: Sources, suspects: list[Region]) -> list[Region]:
    """Each with the fields that it uses. The compiler copies a constant, so no test ever runs its line."""
    found: dict[Region, None] = {}
    waiting = suspects[::-1]
    while waiting:
        if (region := waiting.pop()) not in found:
            found[region] = None
            fields = (
                used for used in used_by(sources, region) if used.is_value and sources.is_main(used.path)
            )
            waiting += reversed([f for f in fields if f.span.end - f.span.start <= _LONGEST_FIELD])
    return list(found)


def _for_writing(sources: Sources, assignment: Assignment) -> Context:
    """The stub, and all the tests that it has to pass."""
    if not assignment.span:
        files = [assignment.path, *sorted(sources.paths - {assignment.path})]
        stub, *tests = (sources.whole(path) for path in files)
        return Context((stub,), tuple(tests), ())
    failures = [
        error for error in sources.task.report.errors if error.test and error not in sources.task.leave
    ]
    tests = [region for error in failures if (region := _problem_region(sources, error))]
    tests = [region for region in tests if not sources.is_main(region.path)]
    evidence = _distinct([*tests[:_MOST_REGIONS], *(_with_helpers(sources, tests[0]) if tests else ())])
    return _with_types(
        sources, [region_at(sources, assignment.path, assignment.span)], evidence, in_test=False
    )


def _with_types(
    sources: Sources, suspects: list[Region], evidence: list[Region], *, in_test: bool
) -> Context:
    shown = [*suspects[:3], *evidence[:1]]
    code = (sources.code(region.path, region.span) for region in shown)
    named = sources.mentioned_in(" ".join([sources.task.target.message, *code]))
    for region in suspects[:1]:
        # A chain of calls passes through types that it does not name, and that only the compiler knows.
        if sources.uses.setdefault(region.path, None):
            named += (used.path for used in used_by(sources, region))
        named += _types_used(sources, region)
    taken = {region.path for region in suspects + evidence}
    types = [
        path for path in dict.fromkeys(named) if path not in taken and (in_test or sources.is_main(path))
    ]
    return Context(tuple(suspects), tuple(evidence), tuple(types[:_MOST_TYPES]))


def region_at(sources: Sources, path: str, span: Span) -> Region:
    """The member at `span`; else the file if it is short; else the lines around."""
    outline, lines = sources.outline(path), sources.lines(path)
    around = [member for member in outline.around(span.start) if member.kind in (Kind.FUNCTION, Kind.VALUE)]
    if around and (outline.is_balanced or not is_short(lines.text)):
        return Region(path, around[-1].span, around[-1])
    if is_short(lines.text):
        return Region(path, Span(0, len(lines.text)))
    line = lines.line_of(span.start)
    start, end = lines.span(line - _NEARBY).start, lines.span(line + _NEARBY).end
    for member in walk(outline.members):  # half a member invites half a reply
        if member.kind is not Kind.TYPE:
            start = member.span.start if member.span.start < start < member.span.end else start
            end = member.span.end if member.span.start < end < member.span.end else end
    return Region(path, Span(start, end))


def users_of_import(sources: Sources, path: str, span: Span | None) -> list[Region]:
    """If an import is in error, the compiler may not get to the code that needs it."""
    around = sources.outline(path).around(span.start) if span else []
    names = {member.name for member in around if member.kind is Kind.IMPORT}
    members = sources.members(path) if names else []
    return [m for m in members if names.intersection(WORD.findall(sources.code(path, m.span)))][:_MOST_FRAMES]


def is_short(text: str) -> bool:
    return len(Lines(text.rstrip())) <= _SHORT_FILE and len(text) <= _SHORT_FILE * 120


def _problem_region(sources: Sources, problem: Problem) -> Region | None:
    if problem.path in sources.paths and problem.span:
        return region_at(sources, problem.path, problem.span)
    suite = problem.test.suite.rpartition(".")[2].partition("$")[0] if problem.test else ""
    path = problem.path if problem.path in sources.paths else next(iter(sources.named(suite)), None)
    if not path:
        return None
    return _test_method(sources, path) or region_at(sources, path, Span(0, 0))


def _test_method(sources: Sources, path: str) -> Region | None:
    test = sources.task.target.test
    name = WORD.findall(test.name.partition("[")[0].rpartition("::")[2])[:1] if test else []
    return next((region for region in sources.members(path) if [region.name] == name), None)


def _with_helpers(sources: Sources, failing: Region) -> list[Region]:
    """The test, then the test code that it uses, and the members of its file that set its fields."""
    found = _distinct([_test_method(sources, failing.path) or failing, failing])
    members = sources.members(failing.path)
    for region in found:  # grows as it goes
        words = set(WORD.findall(sources.code(region.path, region.span)))
        used = [other for other in members if other.name in words and region.path == failing.path]
        used += (other for other in used_by(sources, region) if not sources.is_main(other.path))
        found += (other for other in dict.fromkeys(used) if other not in found)
    set_up = re.compile(r"@Before|\bset_?[uU]p\b|\bfixture\b")
    found += (other for other in members if set_up.search(sources.code(other.path, other.span)[:80]))
    return _distinct(found)[:_MOST_REGIONS]


def _likely_files(sources: Sources, tests: list[Region]) -> list[Region]:
    """With no call to follow: the main files that the test names, else those of its module."""
    paths = [path for test in tests for path in under_test(sources, test.path)]
    paths += (path for test in tests for path in sources.mentioned_in(sources.code(test.path, test.span)))
    if not any(map(sources.is_main, paths)):
        layout, module = sources.task.report.layout, sources.task.target.module
        paths = sorted(sources.paths, key=lambda p: (getattr(layout.module_of(p), "name", "") != module, p))
    regions = []
    for path in [path for path in dict.fromkeys(paths) if sources.is_main(path)][:_MOST_REGIONS]:
        whole = [sources.whole(path)]
        regions += whole if is_short(sources.text(path)) else sources.members(path) or whole
    return regions


def _types_used(sources: Sources, region: Region) -> list[str]:
    """Types that the region uses without naming them: those of its fields, and its supertypes."""
    text, words = sources.text(region.path), set(WORD.findall(sources.code(region.path, region.span)))
    members = walk(sources.outline(region.path).declarations)
    used = (member for member in members if member.kind is Kind.TYPE or member.name in words)
    return sources.mentioned_in(" ".join(text[member.span.start : member.header_end] for member in used))


def _distinct(regions: list[Region]) -> list[Region]:
    kept: list[Region] = []
    for new in regions:
        if not any(region.holds(new) for region in kept):
            kept.append(new)
    return kept


def _is_accessor(sources: Sources, region: Region) -> bool:
    body = Span(region.member.header_end if region.member else 0, region.span.end)
    return len(WORD.findall(sources.code(region.path, body))) <= 3

"""Tells which errors a patch cleared, kept, introduced or only unmasked."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Location, Problem, Report, Stage

_Stop = tuple[str | None, tuple[bool, Stage]]  # a module, whether in its tests, and the pass


@dataclass(frozen=True)
class Comparison:
    """Compile errors before and after a patch. Errors hide each other, so their count says nothing."""

    kept: dict[Problem, Problem]  # from the error before to the same error after
    cleared: tuple[Problem, ...]
    introduced: tuple[Problem, ...]  # the patch's own
    unmasked: tuple[Problem, ...]  # in code that the compiler did not get to before
    hidden: tuple[Problem, ...]  # gone, but perhaps only because the compiler now stops earlier


def compare(before: Iterable[Problem], after: Iterable[Problem], patch: Patch, layout: Layout) -> Comparison:
    old, new = _compile_errors(before), _compile_errors(after)
    kept, unmatched = _match(old, new, patch)
    gone = [error for error in old if error not in kept]
    repaired = {follow(error, patch).path for error in gone}
    old_stops, new_stops = _stops(old, layout), _stops(unmatched, layout)
    unmasked = dict.fromkeys(
        e
        for e in unmatched
        if not _lies_in_change(e, patch) and (e.path in repaired or _masked(e, old_stops, layout))
    )
    hidden = dict.fromkeys(error for error in gone if _masked(error, new_stops, layout))
    return Comparison(
        kept=kept,
        cleared=tuple(error for error in gone if error not in hidden),
        introduced=tuple(error for error in unmatched if error not in unmasked),
        unmasked=tuple(unmasked),
        hidden=tuple(hidden),
    )


def as_a_build_sees(report: Report) -> Report:
    """The fast check sees past the errors at which a build stops. This leaves out what lies behind them."""
    stops = _stops(_compile_errors(report.problems), report.layout)
    hidden = {id(e) for e in _compile_errors(report.problems) if _masked(e, stops, report.layout)}
    return replace(report, problems=tuple(p for p in report.problems if id(p) not in hidden))


def follow(problem: Problem, patch: Patch) -> Problem:
    """`problem` with its files and ranges moved to where they lie after `patch`."""

    def moved(places: Iterable[Location]) -> tuple[Location, ...]:
        return tuple(
            replace(place, path=file.path, span=file.follow(place.span))
            if (file := patch.file(place.path))
            else place
            for place in places
        )

    if file := patch.file(problem.path):
        problem = replace(problem, path=file.path, span=problem.span and file.follow(problem.span))
    return replace(problem, related=moved(problem.related), stack=moved(problem.stack))


def is_same(one: Problem, other: Problem) -> bool:
    """Whether two reports of the same text speak of the same problem."""
    if one.test and other.test:
        return replace(one.test, name=one.test.plain_name) == replace(other.test, name=other.test.plain_name)
    if one.test or other.test:
        return False
    if (one.category, one.path) != (other.category, other.path):
        return False
    alike = one.code == other.code if one.code and other.code else one.headline == other.headline
    return alike and (not one.span or not other.span or one.span.touches(other.span))


def _match(
    old: Sequence[Problem], new: Sequence[Problem], patch: Patch
) -> tuple[dict[Problem, Problem], list[Problem]]:
    """The old errors that are still there, each with its new self, and the new errors that are left."""
    # An upgrade can bring thousands of errors, so none is compared with all the others.
    by_path = defaultdict[str | None, list[Problem]](list)
    for error in new:
        by_path[error.path].append(error)
    kept = {}
    for error in old:
        moved = follow(error, patch)
        near = by_path[moved.path]
        for at, other in enumerate(near):
            if is_same(moved, other):
                kept[error] = near.pop(at)
                break
    left = {id(error) for near in by_path.values() for error in near}
    return kept, [error for error in new if id(error) in left]


def _compile_errors(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.is_error and problem.category is Category.COMPILE]


def _lies_in_change(error: Problem, patch: Patch) -> bool:
    """A syntax repair uncovers type errors on its own line, so only text that the patch wrote counts."""
    change = patch.file(error.path)
    if not change or not error.span:
        return False
    if error.stage is Stage.SYNTAX:
        return any(error.span.touches(span) for span in change.changed_spans)
    return any(span.start <= error.span.start and error.span.end <= span.end for span in change.changed_spans)


def _stops(errors: Sequence[Problem], layout: Layout) -> set[_Stop]:
    """Where these errors stop the compiler."""
    places = {(error.path or "", error.stage) for error in errors}
    return {
        (
            module.name if (module := layout.module_of(path)) else None,
            (layout.is_compiled_with_tests(path), stage),
        )
        for path, stage in places
    }


def _masked(error: Problem, stops: Collection[_Stop], layout: Layout) -> bool:
    """Whether the compiler stops before it gets to `error`."""
    if not stops:
        return False
    module = layout.module_of(error.path or "")
    order = layout.is_compiled_with_tests(error.path or ""), error.stage
    return any(
        name in module.upstream if module and name not in (None, module.name) else earlier < order
        for name, earlier in stops
    )

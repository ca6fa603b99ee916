"""What is known of a failure's cause, and what a repair makes different."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.outcome import Repair, Suspect
from compileloop_lsp.core.paths import short_place
from compileloop_lsp.core.report import Problem, Report, TestStatus
from compileloop_lsp.core.text import first_difference
from compileloop_lsp.reader.failures import FailedAssertion
from compileloop_lsp.reader.updates import if_intended
from compileloop_lsp.system.secret_origins import secrets_of

_LONGEST_QUOTE = 80
_MOST_DIFFERENCES = 3


@dataclass
class Causes:
    """Each target of one run, as it was located."""

    _known: dict[Problem, tuple[Problem, Task]] = field(default_factory=dict)

    def note(self, task: Task, located: Problem) -> None:
        self._known[task.target] = located, task

    def latest(self, task: Task) -> Task:
        """With all that the proposers so far have found out about its target."""
        return replace(task, target=self._known[task.target][0])

    def explain(self, repair: Repair, now: Report) -> Repair:
        """The first problem that is left in `now`, else the first that was fixed."""
        left = [self._known[error] for error in now.errors if error in self._known]
        if not self._known:
            return repair
        failure, task = [*left, *self._known.values()][0]
        suspects = _suspects(failure, task)
        likeliest = suspects[0] if suspects else None
        is_users = likeliest and likeliest.line in task.change.lines(likeliest.path)
        other_way = if_intended(failure, task) if is_users else ""
        explanation = f"{_explanation(failure, task, likeliest)} {other_way}".rstrip()
        return replace(repair, suspects=suspects, explanation=explanation, may_be_intended=bool(other_way))


def _suspects(failure: Problem, task: Task) -> tuple[Suspect, ...]:
    """Where no test could be run again, the frames in main code are all that is known."""
    located = [place for place in failure.related if place.suspect]
    frames = [place for place in failure.related if task.report.layout.is_main(place.path)][:3]
    mask = _mask_for(task.report)
    return tuple(
        Suspect(
            place.path,
            task.snapshot.lines(place.path).line_of(place.span.start),
            mask(task.snapshot.text(place.path)[place.span.start : place.span.end]),
            place.reason or ("the test runs it" if place.suspect else "it is on the failure's stack"),
            place.values,
        )
        for place in (located or frames if failure.test else ())
    )


def _explanation(failure: Problem, task: Task, first: Suspect | None) -> str:
    if not failure.test:
        return f"{task.report.describe(failure).rstrip('.')}. {failure.upgrade}".rstrip()
    name = failure.test.name or failure.test.suite
    if failure.expected is None or failure.actual is None:
        sentences = [f"`{name}` fails: {_short(failure.headline, 200).rstrip('.')}."]
    else:
        actual, expected = _contrasted(failure.actual, failure.expected)
        sentences = [f"{_subject(failure, task.report)} gives `{actual}`, not `{expected}`."]
    if first:
        values = f", where {', '.join(first.values)}" if first.values else ""
        place = short_place(first.path, first.line)
        sentences.append(f"Look at {place}, `{_short(first.code)}`{values}: {first.reason}.")
    return " ".join(sentences)


def differences(before: Report, after: Report) -> tuple[str, ...]:
    """A few of the calls that the tests make, with the result before and after a patch of main code."""
    return tuple(dict.fromkeys(_differences(before, after)))[:_MOST_DIFFERENCES]


def _differences(before: Report, after: Report) -> Iterator[str]:
    for failure in before.errors:
        if not failure.test or after.tests.get(failure.test) is not TestStatus.PASSED:
            continue
        if failure.path and before.snapshot.files.get(failure.path) != after.snapshot.files.get(failure.path):
            continue  # the test may expect something else now
        if failure.expected is None or failure.actual is None:
            yield f"`{failure.test.name or failure.test.suite}` passes; before: {_short(failure.headline)}"
        else:
            actual, expected = _contrasted(failure.actual, failure.expected)
            yield f"{_subject(failure, before)} gives `{expected}`; before: `{actual}`"


def _subject(failure: Problem, report: Report) -> str:
    assert failure.test
    assertion = FailedAssertion.of(failure, report.snapshot)
    subject = f"`{_short(_mask_for(report)(assertion.subject))}`" if assertion.subject else "the code"
    return f"In `{failure.test.name or failure.test.suite}`, {subject}"


def _mask_for(report: Report) -> Callable[[str], str]:
    """For quotes of its sources. Only its messages have been through the filter."""
    return secrets_of(report.snapshot, report.layout).in_code


def _contrasted(one: str, other: str) -> tuple[str, str]:
    """Both cut short, and so that the first place where they differ is in view."""
    is_long = max(len(one), len(other)) > _LONGEST_QUOTE
    start = max(first_difference(one, other) - _LONGEST_QUOTE // 2, 0) if is_long else 0
    mark = "…" * (start > 0)
    return _short(mark + one[start:]), _short(mark + other[start:])


def _short(text: str, most: int = _LONGEST_QUOTE) -> str:
    line = text.replace("\r", "\\r").replace("\n", "\\n")
    return line if len(line) <= most else line[: most - 1] + "…"

"""What may be a gap in the changed lines of one file, and which few of all are shown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import groupby

from compileloop_lsp.core.checks import Form
from compileloop_lsp.core.gaps import Gap, GapKind, Spelling
from compileloop_lsp.core.snapshot import digest_of
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.verdict.gaps.alterations import Alteration, Alterations
from compileloop_lsp.verdict.gaps.steps import Step

MOST_GAPS = 5
_MOST_IN_A_FUNCTION = 3
_MOST_TRIED_ON_A_LINE = 3
_FUNCTION_NOT_RUN, _LINES_NOT_RUN, _EXIT_NOT_RUN = 1.0, 0.9, 0.7


@dataclass(frozen=True, eq=False)
class Suspect:
    """It is a gap if no test notices its alteration. For a line that no test runs, that is a trap."""

    gap: Gap
    step: Step
    alteration: Alteration

    @property
    def function(self) -> tuple[str, Span]:
        return self.gap.path, self.step.function.span


@dataclass(frozen=True)
class ChangedFile:
    path: str
    lines: Lines
    changed: Set[int]
    steps: Sequence[Step]  # of the functions that have a changed line
    spelling: Spelling

    def suspects(self, ran: Set[int], not_run: Set[int]) -> Iterator[Suspect]:
        alterations = Alterations(self.lines, self.spelling)
        with_code = (step for step in self.steps if step.lines & ran or step.lines & not_run)
        for _, steps in groupby(with_code, lambda step: step.function):
            stretches = [
                (runs, list(own)) for runs, own in groupby(steps, lambda step: bool(step.lines & ran))
            ]
            idle = [step for runs, own in stretches if not runs for step in own]
            for runs, own in stretches:
                if not runs:
                    yield from self._not_run(own, is_all=not self._lines_of(own[0]) & ran)
                    continue
                for step in own:
                    # That its branch is never taken says the same more plainly.
                    if not (step.node.form is Form.IF and any(_lies_in(other, step) for other in idle)):
                        yield from self._unnoticed(step, alterations.of(step))

    def _lines_of(self, step: Step) -> set[int]:
        """Of its function's body."""
        body = step.function.body.span
        return set(range(self.lines.line_of(body.start), self.lines.line_of(body.end) + 1))

    def _not_run(self, steps: Sequence[Step], *, is_all: bool) -> Iterator[Suspect]:
        """One for a whole stretch."""
        changed = [step for step in steps if self._is_written(step)]
        if not changed:
            return
        first, name = changed[0], changed[0].function.name
        if is_all:
            message, weight = f"No test runs `{name}`.", _FUNCTION_NOT_RUN
        elif len(changed) > 1:
            message = f"No test runs this part of `{name}`, to line {max(changed[-1].lines) + 1}."
            weight = _LINES_NOT_RUN
        else:
            message = f"No test runs this line of `{name}`."
            weight = _EXIT_NOT_RUN if first.node.form in (Form.THROW, Form.JUMP) else _LINES_NOT_RUN
        line, start = min(first.lines & self.changed), self.lines.code_span(min(first.lines)).start
        trap = f"{self.spelling.trap}\n{self.lines.indent(min(first.lines))}"
        gap = Gap(
            self.id_at(first, line), self.path, line, self.lines.code_span(line), GapKind.NOT_RUN, message
        )
        yield Suspect(gap, first, Alteration(Span(start, start), trap, "", weight))

    def _is_written(self, step: Step) -> bool:
        """The later lines of a throw hold only its message."""
        own = {min(step.lines)} if step.node.form is Form.THROW else step.lines
        return not self.changed.isdisjoint(own)

    def _unnoticed(self, step: Step, alterations: Iterable[Alteration]) -> Iterator[Suspect]:
        lines, text = self.lines, self.lines.text
        tried = Counter[int]()
        for alteration in alterations:
            span, line = alteration.span, lines.line_of(alteration.span.start)
            tried[line] += 1
            if line not in self.changed or tried[line] > _MOST_TRIED_ON_A_LINE:
                continue
            whole = lines.span(line)
            edit = text[whole.start : span.start] + alteration.text + text[span.end : whole.end]
            message = f"No test notices if {alteration.says}."
            gap = Gap(
                self.id_at(step, line), self.path, line, span, GapKind.UNNOTICED, message, edit.rstrip()
            )
            yield Suspect(gap, step, alteration)

    def id_at(self, step: Step, line: int) -> str:
        span, function = self.lines.code_span(line), step.function
        key = (self.path, function.owners, function.name, self.lines.text[span.start : span.end])
        return digest_of(ascii(key).encode())[:12]


def adds_to(chosen: Sequence[Suspect], suspect: Suspect) -> bool:
    """Whether it would tell anything new, and there is room for it."""
    near = [other for other in chosen if other.function == suspect.function]
    if len(chosen) >= MOST_GAPS or len(near) >= _MOST_IN_A_FUNCTION:
        return False
    namesakes = (other for other in chosen if other.step.function.name == suspect.step.function.name)
    if not near and any(other.gap.message == suspect.gap.message for other in namesakes):
        return False  # an overload
    around = (other for other in near if other.step is not suspect.step)
    is_inside_one = any(_lies_in(suspect.step, other.step) for other in around)
    return not is_inside_one and all(other.gap.line != suspect.gap.line for other in near)


def _lies_in(inner: Step, outer: Step) -> bool:
    return outer.node.span.start <= inner.node.span.start < outer.node.span.end

"""Which lines are likely to make a test fail, in any language."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt

from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.report import Location, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, split_lines

Line = tuple[str, int]  # a path, and a line's number from zero

_CHANGED = 5.0
_THREW = 2.0
_NAMED_FILE = 1.4
_MOST_SHOWN = 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@dataclass(frozen=True)
class Spectrum:
    """The lines that each test ran."""

    target: Collection[Line]
    failing: Sequence[Collection[Line]]  # the other failing tests
    passing: Sequence[Collection[Line]]

    def ochiai(self) -> dict[Line, float]:
        """For the target's lines. The lower the share of passing tests among those that run one, the higher."""
        failed = Counter(line for lines in self.failing for line in lines)
        passed = Counter(line for lines in self.passing for line in lines)
        return {
            line: (1 + failed[line]) / sqrt((1 + len(self.failing)) * (1 + failed[line] + passed[line]))
            for line in self.target
        }


def suspicion(
    spectrum: Spectrum, failure: Problem, snapshot: Snapshot, previous: Snapshot | None
) -> dict[Line, float]:
    """From coverage, the failure's stack, and what changed since the last good build. The likeliest has 1."""
    scores = spectrum.ochiai()
    frames = [frame for frame in failure.related if not frame.suspect]
    stack = [(f.path, Lines(snapshot.text(f.path)).line_of(f.span.start)) for f in frames]
    for depth, line in enumerate(line for line in stack if line in scores):
        scores[line] *= 1 + (_THREW - 1) / (1 + depth)
    paths = {path for path, _ in scores}
    changed = changed_lines(snapshot, previous, paths)
    tested = words_of(_stem(failure.path or "")) - {"test", "tests"}
    named = {path for path in paths if words_of(_stem(path)) == tested}
    for line in scores:
        scores[line] *= (_CHANGED if line in changed else 1) * (_NAMED_FILE if line[0] in named else 1)
    return normalised(scores)


def normalised(scores: Mapping[Line, float]) -> dict[Line, float]:
    """Likeliest first, and that one at 1."""
    top = max(scores.values(), default=1)
    return {line: scores[line] / top for line in sorted(scores, key=lambda line: (-scores[line], line))}


def changed_lines(snapshot: Snapshot, previous: Snapshot | None, paths: Iterable[str]) -> set[Line]:
    """The lines that are new or differ, and the two on either side of a deletion."""
    changed = set[Line]()
    for path in paths:
        if not previous or previous.files.get(path) == snapshot.files[path]:
            continue
        old = split_lines(previous.text(path)) if path in previous.files else []
        new = split_lines(snapshot.text(path))
        for _, lines in changed_ranges([line.strip() for line in old], [line.strip() for line in new]):
            numbers = range(lines.start, lines.stop) or range(lines.start - 1, lines.start + 1)
            changed.update((path, number) for number in numbers)
    return changed


def with_suspects(failure: Problem, scores: Mapping[Line, float], snapshot: Snapshot) -> Problem:
    """`failure` with its likeliest lines ahead of its other related locations."""
    suspects: list[Location] = []
    for (path, number), score in normalised(scores).items():
        if len(suspects) == _MOST_SHOWN or score < 0.5:
            break
        lines = Lines(snapshot.text(path))
        span = lines.code_span(number)
        if _WORD.search(lines.text, span.start, span.end):  # not a closing bracket
            label = "Also suspect" if suspects else "The likeliest cause"
            suspects.append(Location(path, span, label, suspect=True))
    return replace(failure, related=(*suspects, *(place for place in failure.related if not place.suspect)))


def words_of(name: str) -> frozenset[str]:
    """The words in `camelCase` or `snake_case` names."""
    return frozenset(word.lower() for word in _WORD.findall(name))


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]

"""Which lines are likely to make a test fail."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from math import exp, pow, sqrt

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.doubts import RETURNS_A_CONSTANT, UNFINISHED
from compileloop_lsp.core.outline import Kind, Language, Member, walk
from compileloop_lsp.core.report import Location, Problem
from compileloop_lsp.core.runner import Line, Result, Status, Test
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.spelling import word_set
from compileloop_lsp.core.text import Lines, plural
from compileloop_lsp.search.baseline import Baseline
from compileloop_lsp.search.intent import Pass
from compileloop_lsp.search.judge import Trial

_CHANGED = 5.0
_THREW = 2.0
_SPINNING = 2.0
_ASSERTED = 1.5
_NAMED_FILE = 1.4
_INITIALISER = 0.4
_CAN_PASS = 3.0
_CHANGES_VALUE = 1.2
_FIXES = 1.5  # in the exponent, times the root of the edit's likelihood
_ROOM_FOR_MISTAKES = 0.2  # a power of the weight of all edits of the line
_NOT_RUN = 0.1  # such as a constant's line
_MOST_ROWS = 3
_MOST_SHOWN = 3
_LEAST_SHOWN = 0.02


def suspect_lines(
    baseline: Baseline,
    test: Test,
    failure: Problem,
    language: Language,
    change: UserChange,
) -> dict[Line, float]:
    """The lines that `test` ran, likeliest first. That one has 1."""
    scores, snapshot = _ochiai(baseline, test), change.now

    def weigh(lines: Iterable[Line], factor: float) -> None:
        for line in scores.keys() & lines:
            scores[line] *= factor

    for depth, line in enumerate(line for line in _stack(failure, snapshot) if line in scores):
        scores[line] *= 1 + (_THREW - 1) / (1 + depth)
    paths = {path for path, _ in scores}
    changed = {(path, n) for path in paths for n in _changed_code(change, path)}
    weigh(changed, _CHANGED)
    set_up = _initialisers(scores, snapshot, language)
    weigh(set_up - changed - set(_stack(failure, snapshot)), _INITIALISER)
    tested = word_set(_stem(failure.path or "")) - {"test", "tests"}
    named = {path for path in paths if word_set(_stem(path)) == tested}
    weigh([line for line in scores if line[0] in named], _NAMED_FILE)
    if failure.path and failure.span:
        called = set(
            re.findall(r"(\w+)\(", snapshot.text(failure.path)[failure.span.start : failure.span.end])
        )
        for path in paths:
            weigh(((path, n) for n in _lines_of_functions(called, snapshot.lines(path), language)), _ASSERTED)
    if (result := baseline.results[test]).status is Status.ENDLESS:
        busiest = max(result.counts.values(), default=0)
        weigh((line for line, times in result.counts.items() if times > busiest / 100), _SPINNING)
    return _normalised(scores | _changed_constants(scores, change, language))


def after_trials(
    scores: Mapping[Line, float], trials: Iterable[Trial], passes: Iterable[Pass]
) -> dict[Line, float]:
    """Coverage leaves many lines level. What edits of a line did to the test tells them apart."""
    factors, room = dict[Line, float](), defaultdict[Line, float](float)
    for trial in trials:
        factor = _CAN_PASS if trial.passes else _CHANGES_VALUE if trial.changes_value else 1
        factors[trial.line] = max(factor, factors.get(trial.line, 1))
        room[trial.line] += trial.likelihood
    fixing: dict[Line, float] = {}
    for found in (found for found in passes if not found.merit.unexplained):
        line = found.mutation.shown_line
        fixing[line] = max(found.merit.likelihood, fixing.get(line, 0))
        factors[line] = _CAN_PASS

    def score(line: Line) -> float:
        before = scores.get(line) or _NOT_RUN
        shown = factors.get(line, 1) * exp(_FIXES * sqrt(fixing.get(line, 0)))
        return before * shown * pow(0.3 + room[line] / before, _ROOM_FOR_MISTAKES)

    return _normalised({line: score(line) for line in scores.keys() | factors.keys()})


def reasons_for(
    lines: Iterable[Line],
    baseline: Baseline,
    failure: Problem,
    change: UserChange,
    trials: Iterable[Trial] = (),
) -> dict[Line, str]:
    """The most telling fact about each of the first few lines."""
    can_pass, stack = {trial.line for trial in trials if trial.passes}, _stack(failure, change.now)

    def reason(line: Line) -> str:
        ran = Counter(baseline.results[test].passed for test, own in baseline.covered.items() if line in own)
        if line[1] in _changed_code(change, line[0]):
            return "it is part of your recent change"
        if line in can_pass:
            return "an edit here makes the test pass"
        if line in stack:
            return "the test fails in this line" if line == stack[0] else "it is on the failure's stack"
        if not ran:
            return "the failing test uses it"
        return f"it runs in {plural(ran[False], 'failing test')} and {ran[True] or 'no'} passing"

    return {line: reason(line) for line in islice(lines, 5 * _MOST_SHOWN)}


def blamed_lines(ran: Collection[Line], test_path: str, change: UserChange) -> set[Line]:
    """The changed lines that an unchanged test runs. A new test may as well have found an old bug."""
    if test_path in change.paths:
        return set()
    changed = {(path, line) for path in {path for path, _ in ran} for line in _changed_code(change, path)}
    return changed.intersection(ran)


def unwritten(lines: Iterable[Line], language: Language, snapshot: Snapshot) -> dict[Line, str]:
    """Those that lie in a stub, each with its name. A constant beside a TODO is one too."""
    found = {}
    for path, number in lines:
        source = snapshot.lines(path)
        around = language.outline(source.text).around(source.code_span(number).start)
        for member in [member for member in around if member.kind is Kind.FUNCTION][-1:]:
            end = source.span(source.line_of(member.span.end)).end
            if UNFINISHED.search(source.text, member.doc_start, end) and _is_stub(member, source, language):
                found[path, number] = member.name
    return found


def _changed_code(change: UserChange, path: str) -> set[int]:
    """Beside a deletion there is often only a brace or a blank line, so the code nearest to that counts too."""

    def is_code(number: int) -> bool:
        return 0 <= number < len(change.now.lines(path)) and has_words(change.now, (path, number))

    changed = change.lines(path)
    edges = ((at, step) for at in changed for step in (1, -1) if at + step not in changed)
    return changed | {next(filter(is_code, range(at, at + 3 * step, step)), at) for at, step in edges}


def _initialisers(lines: Collection[Line], snapshot: Snapshot, language: Language) -> set[Line]:
    """They run whenever their class is used, whatever the test asks of it."""
    found = set[Line]()
    for path in {path for path, _ in lines}:
        source = snapshot.lines(path)
        for member in walk(language.outline(source.text).members):  # the outer ones first
            own = {(path, number) for number in source.numbers(member.span)}
            is_block = member.parameters == ("{",)
            if member.kind is Kind.FUNCTION and not is_block:
                found -= own
            else:
                found |= own
    return found


def _changed_constants(
    scores: Mapping[Line, float], change: UserChange, language: Language
) -> dict[Line, float]:
    """The compiler copies a constant, so no test runs its line. It takes the blame from the lines that use it."""
    constants: dict[str, Line] = {}
    for path in (path for path in change.paths if path in change.now.files and change.layout.is_main(path)):
        source, changed = change.now.lines(path), change.lines(path)
        for member in walk(language.outline(source.text).members):
            own = source.numbers(member.span)
            has_value = member.kind is Kind.VALUE and "=" in source.text[member.span.start : member.span.end]
            if has_value and (number := min(changed.intersection(own), default=None)) is not None:
                constants[member.name] = path, number
    found: dict[Line, float] = {}
    for (path, number), score in scores.items() if constants else ():
        source = change.now.lines(path)
        span = source.span(number)
        for name in constants.keys() & re.findall(r"\w+", source.text[span.start : span.end]):
            # A line that is changed itself has had its share.
            factor = 1 if number in change.lines(path) else _CHANGED
            line = constants[name]
            found[line] = max(score * factor, found.get(line, 0), scores.get(line, 0))
    return found


def _is_stub(member: Member, source: Lines, language: Language) -> bool:
    tokens = language.tokens(source.text[member.header_end : member.span.end])
    words = [
        t.text for t in tokens if not t.is_comment and not t.nesting and t.end > t.start and t.text.strip()
    ]
    code = " ".join(word for word in words if not word.startswith('"""')).strip(":; ")
    code = re.sub(r"(?<=[-\[{]) ", "", code)
    return (
        code in ("", "pass")
        or bool(RETURNS_A_CONSTANT.fullmatch(code))
        or member in language.stubs(source.text)
    )


def _normalised(scores: Mapping[Line, float]) -> dict[Line, float]:
    top = max(scores.values(), default=1)
    return {line: scores[line] / top for line in sorted(scores, key=lambda line: (-scores[line], line))}


def _stack(failure: Problem, snapshot: Snapshot) -> list[Line]:
    return [(f.path, snapshot.lines(f.path).line_of(f.span.start)) for f in failure.related if not f.suspect]


def _ochiai(baseline: Baseline, target: Test) -> dict[Line, float]:
    """The lower the share of passing tests among those that run a line, the higher."""
    failed = Counter(line for test in baseline.failing for line in baseline.covered[test])
    ran = Counter(line for lines in baseline.covered.values() for line in lines)
    lines, result = baseline.covered[target], baseline.results[target]
    if rows := result.rows:  # together, those that pass count as a few tests
        lines = lines & (rows.failing | baseline.static) or lines
        weight = min(result.invocations, _MOST_ROWS) / result.invocations
        return {
            n: failed[n] / sqrt(len(baseline.failing) * (ran[n] + weight * rows.passing.get(n, 0)))
            for n in lines
        }
    return {line: failed[line] / sqrt(len(baseline.failing) * ran[line]) for line in lines}


def _lines_of_functions(names: set[str], lines: Lines, language: Language) -> list[int]:
    if not any(name in lines.text for name in names):
        return []
    members = walk(language.outline(lines.text).members)
    functions = (member for member in members if member.kind is Kind.FUNCTION and member.name in names)
    return [number for function in functions for number in lines.numbers(function.span)]


def with_suspects(
    failure: Problem,
    scores: Mapping[Line, float],
    snapshot: Snapshot,
    reasons: Mapping[Line, str] | None = None,
) -> Problem:
    """`failure` with its likeliest lines ahead of its other related locations."""
    suspects: list[Location] = []
    for (path, number), score in scores.items():
        if len(suspects) == _MOST_SHOWN or score < _LEAST_SHOWN:
            break
        if has_words(snapshot, (path, number)):
            span = snapshot.lines(path).code_span(number)
            label = "Also suspect" if suspects else "The likeliest cause"
            suspects.append(Location(path, span, label, True, (reasons or {}).get((path, number), "")))
    return replace(
        failure, related=(*suspects, *(place for place in failure.related if not place.suspect)), ran=scores
    )


def with_arguments(failure: Problem, result: Result) -> Problem:
    """A report may call one row of a test only `[134]`."""
    return replace(
        failure, arguments=result.arguments.get(failure.test.plain_name, "") if failure.test else ""
    )


def is_first_failure(failure: Problem, result: Result) -> bool:
    """Values are seen for only that row."""
    return not failure.test or failure.test.plain_name not in list(result.arguments)[1:]


def has_words(snapshot: Snapshot, line: Line) -> bool:
    """Not so a closing bracket."""
    lines = snapshot.lines(line[0])
    span = lines.span(line[1])
    return any(map(str.isalpha, lines.text[span.start : span.end]))


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]

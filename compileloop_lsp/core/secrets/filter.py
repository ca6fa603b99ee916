"""The one filter for secrets. It replaces each by a mask that names its variable."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from compileloop_lsp.core.report import Location, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.runner import Result
from compileloop_lsp.core.secrets import signs
from compileloop_lsp.core.secrets.values import KnownValues, Secret
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.core.text import Span

MASK = re.compile(r"\[hidden: [\w.-]+\]")
_UNNAMED = "credential"
_ENTRY = re.compile(r"""(?<![\w.])([A-Za-z_]\w*+)\\?['"]?(?:=|: |', )\\?['"]?""")
_CODE_OF_A_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_LONGEST_WORD = 11  # of those that may stand in code by chance
_MOST_LOOKED_UP = 200  # each costs a pass over the sources; any further one counts as secret

_Hit = tuple[Span, str]  # with the name for its mask
Mask = tuple[Span, str]  # what is hidden, and the text in its place


class Secrets:
    """Of one project. What its own source spells out is no secret, unless it looks like a real key."""

    def __init__(
        self,
        secrets: Iterable[Secret] = (),
        variables: Mapping[str, str] | None = None,
        source: Callable[[], str] = lambda: "",
    ) -> None:
        """`variables` are hidden only after their own names, as in a dump. `source` is read when needed."""
        self._values = KnownValues(secret for secret in secrets if not signs.is_common(secret.value))
        self._variables = variables or {}
        self._is_in_source = cache(lambda found: _spells_out(source(), found))
        self._looked_up: set[str] = set()

    def in_message(self, text: str) -> str:
        """For what a program has printed."""
        return _masked(text, self._hits_in_message)

    def in_code(self, text: str) -> str:
        """For prompts and replies, where a word that equals a value is chance, and must stay."""
        return _masked(text, self._hits_in_code)

    def masks_in_file(self, text: str, *, is_code: bool) -> list[Mask]:
        """In order. In a resource, a word that equals a secret is no chance."""
        return _masks(text, self._hits_in_code if is_code else self._hits_in_message)

    def restored(self, changed: str, original: str) -> str:
        """`changed` with the lines of `original` that it holds in their masked form."""
        lines = {self.in_code(line.strip()): line.strip() for line in original.split("\n")}
        return _CODE_OF_A_LINE.sub(lambda line: lines.get(line[0], line[0]), changed)

    def in_report(self, report: Report) -> Report:
        names = self._test_names(report.tests)
        return replace(
            report,
            problems=tuple(self._in_problem(problem, names) for problem in report.problems),
            tests={names[test]: status for test, status in report.tests.items()},
            waiting=frozenset(names.get(test, test) for test in report.waiting),
            unrecognised=tuple(map(self.in_message, report.unrecognised)),
            caveats=tuple(map(self.in_message, report.caveats)),
            command=tuple(map(self.in_message, report.command)),
            log=self.in_message(report.log),
            output={names.get(test, test): self.in_message(text) for test, text in report.output.items()},
        )

    def in_problems(self, problems: Iterable[Problem]) -> tuple[Problem, ...]:
        return tuple(self._in_problem(problem, {}) for problem in problems)

    def in_result(self, result: Result) -> Result:
        if not result.failure and not result.seen:
            return result
        seen = {probe: self.in_message(value) for probe, value in result.seen.items()}
        arguments = self._in_arguments(result.arguments)
        return replace(result, failure=self.in_message(result.failure), seen=seen, arguments=arguments)

    def in_ran(self, ran: Ran) -> Ran:
        failures, arguments = self.in_problems(ran.failures), self._in_arguments(ran.arguments)
        return replace(ran, failures=failures, arguments=arguments, output=self.in_message(ran.output))

    def _in_arguments(self, by_test: Mapping[str, str]) -> dict[str, str]:
        return {_masked(name, self._known): self.in_message(text) for name, text in by_test.items()}

    def _in_problem(self, problem: Problem, names: Mapping[TestId, TestId]) -> Problem:
        return replace(
            problem,
            message=self.in_message(problem.message),
            expected=problem.expected and self.in_message(problem.expected),
            actual=problem.actual and self.in_message(problem.actual),
            test=problem.test and (names.get(problem.test) or self._test_name(problem.test)),
            related=tuple(map(self._in_location, problem.related)),
            stack=tuple(map(self._in_frame, problem.stack)),
        )

    def _in_location(self, place: Location) -> Location:
        return replace(place, values=tuple(map(self.in_message, place.values)))

    def _in_frame(self, frame: Location) -> Location:
        return replace(frame, reason=self.in_message(frame.reason)) if frame.reason else frame

    def _test_name(self, test: TestId) -> TestId:
        """Only its arguments can hold a value."""
        return test if test.name.isidentifier() else replace(test, name=_masked(test.name, self._known))

    def _test_names(self, tests: Mapping[TestId, TestStatus]) -> dict[TestId, TestId]:
        """Two that differ only in a secret stay two."""
        names, counts = dict[TestId, TestId](), dict[TestId, int]()
        for test in tests:
            name = self._test_name(test)
            counts[name] = counts.get(name, 0) + 1
            names[test] = name if counts[name] == 1 else replace(name, name=f"{name.name} #{counts[name]}")
        return names

    def _hits_in_message(self, text: str) -> Iterator[_Hit]:
        yield from self._entries(text)
        yield from self._known(text)
        yield from ((span, _UNNAMED) for span in signs.issued_keys(text))
        for span in (*signs.named_credentials(text), *signs.carried_credentials(text)):
            value = text[span.start : span.end]
            if not signs.is_common(value) and not self._is_public(value):
                yield span, _UNNAMED

    def _hits_in_code(self, text: str) -> Iterator[_Hit]:
        for span, name in self._known(text):
            found = text[span.start : span.end]
            if len(found) > _LONGEST_WORD or not (found.isalpha() or signs.is_small_number(found)):
                yield span, name
        yield from ((span, _UNNAMED) for span in signs.issued_keys(text))
        for span in (*signs.named_credentials(text), *signs.carried_credentials(text)):
            if signs.generated_parts(text[span.start : span.end]) and _is_quoted(text, span):
                yield span, _UNNAMED

    def _known(self, text: str) -> Iterator[_Hit]:
        for span, secret in self._values.whole(text):
            found = text[span.start : span.end]
            if (secret.is_credential and signs.generated_parts(found)) or not self._is_in_source(found):
                yield span, secret.name
        for span, secret in self._values.parts(text):
            found = text[span.start : span.end]
            if not self._is_public(found):
                yield span, secret.name

    def _entries(self, text: str) -> Iterator[_Hit]:
        """In a dump of the environment every value goes, however ordinary."""
        for entry in _ENTRY.finditer(text):
            value = self._variables.get(entry[1])
            for form in (value, repr(value)[1:-1]) if value else ():
                end = entry.end() + len(form)
                if text.startswith(form, entry.end()) and not text[end : end + 1].isalnum():
                    yield Span(entry.end(), end), entry[1]

    def _is_public(self, found: str) -> bool:
        """For what a text can hold any number of."""
        if len(self._looked_up) < _MOST_LOOKED_UP:
            self._looked_up.add(found)
        return found in self._looked_up and self._is_in_source(found)


def shown_value(expression: str, value: str) -> str:
    """What may be said of the value that a test saw at `expression`, which has been through the filter."""
    is_harmless = value in ("null", "None", "''", '""') or value.lower() in ("true", "false")
    if is_harmless or MASK.fullmatch(value.strip("'\"")) or not signs.reads_a_secret(expression):
        return value
    return _mask(_UNNAMED)


def adds_a_mask(before: str, after: str) -> bool:
    """Code with a mask in it was copied from a message or a prompt, and is not what anybody meant."""
    return len(MASK.findall(after)) > len(MASK.findall(before))


def _mask(name: str) -> str:
    plain = re.sub(r"[^\w.-]", "_", name) or _UNNAMED
    return f"[hidden: {plain}]"


def with_masks(text: str, masks: Iterable[Mask]) -> str:
    parts, done = list[str](), 0
    for span, mask in masks:
        parts += [text[done : span.start], mask]
        done = span.end
    return "".join(parts) + text[done:]


def _masked(text: str, hits: Callable[[str], Iterator[_Hit]]) -> str:
    return text and with_masks(text, _masks(text, hits))


def _masks(text: str, hits: Callable[[str], Iterator[_Hit]]) -> list[Mask]:
    """Hits that touch become one mask, and a mask that is there already stays as it is."""
    there = [(Span(*found.span()), "") for found in MASK.finditer(text)]
    masks: list[Mask] = []
    for span, name in sorted([*there, *hits(text)], key=lambda hit: hit[0].start):
        done = masks[-1][0].end if masks else -1
        if span.start > done or (span.start == done and not name):
            masks.append((span, _mask(name) if name else text[span.start : span.end]))
        elif span.end > done:
            masks[-1] = Span(masks[-1][0].start, span.end), masks[-1][1]
    return masks


def _spells_out(source: str, value: str) -> bool:
    """Not within a longer word."""
    word = re.escape(value)
    return bool(re.search(rf"{word}(?<![^\W_]{word})(?![^\W_])", source))


def _is_quoted(text: str, span: Span) -> bool:
    """Whether it ends a literal or the user part of a URL, and so is no name in the code."""
    return text[span.end : span.end + 1] in ("'", '"', "@")

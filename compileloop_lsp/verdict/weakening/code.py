"""Compares the test code before and after a change."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import product
from typing import TypeVar

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.assertions import Assertion, Relation
from compileloop_lsp.verdict.weakening.functions import Function, functions_of
from compileloop_lsp.verdict.weakening.words import is_literal, is_name, is_string

T = TypeVar("T")
_ALIKE = 0.6
_LONGEST_QUOTE = 100
# Libraries have words for these, as in `isEmpty()` and `assertNull`.
_PLAIN_VALUES = {"true", "false", "null", "0", '""'}
_COMPARISONS = {"<", ">", "<=", ">=", "==", "!="}


class TestCode:
    """The functions of the changed test files, each paired with what has become of it."""

    def __init__(
        self, before: Snapshot, after: Snapshot, layouts: tuple[Layout, Layout], language: Language
    ) -> None:
        self._before, self._after, self._suffix = before, after, layouts[0].source_suffix
        changed = [path for path in after.paths_differing_from(before) if path.endswith(self._suffix)]
        self.old = _checking_functions(before, changed, layouts[0], layouts[0], language)
        self.new = _checking_functions(after, changed, layouts[1], layouts[0], language)
        self.heirs = _heirs(self.old, self.new)
        self._is_still_named = cache(self._find_name)

    def weakenings(self) -> Iterator[Weakening]:
        for old in self.old:
            new = self.heirs.get(old)
            if new and (new.is_test or not old.is_test):
                yield from self._compare(old, new)
            elif old.is_test and not self._lives_on(old):
                how = f"`{new.name}` is no longer a test" if new else "the test was deleted"
                yield self._found(Way.DELETED, old, new, how)

    def _compare(self, old: Function, new: Function) -> Iterator[Weakening]:
        for way in (Way.SKIPPED, Way.ASSERTION):
            had, has = ([e for e in function.escapes if e.way is way] for function in (old, new))
            if len(has) > len(had):
                added = next((e for e in has if e.what not in {known.what for known in had}), has[-1])
                how = (
                    f"it now has `{added.what}`, so it need not pass"
                    if way is Way.SKIPPED
                    else f"it now has {added.what}"
                )
                yield self._found(way, old, new, how, added.start)
        lost, gained = _without(old.assertions, new.assertions), _without(new.assertions, old.assertions)
        lost = [a for a in lost if a.relation is not Relation.NOTHING and a.identity not in self._moved]
        beside = _beside_assertions(new)
        fresh = beside - _beside_assertions(old)
        fresh.update(dict.fromkeys(beside, 0))

        def fit(was: Assertion, now: Assertion) -> float:
            return (not self._fault(was, now, fresh)) + _likeness(
                (was.verb, *was.words), (now.verb, *now.words)
            )

        partners = dict(_pairs(lost, gained, fit))
        for was in lost:
            now = partners.get(was)
            fault = self._fault(was, now, fresh) if now else Way.ASSERTION
            if fault and not self._is_absorbed(was, new, old) and not self._is_asked_elsewhere(was, new):
                quote = _quote(self._before, old, was)
                how = f"{quote} became {_quote(self._after, new, now)}" if now else f"{quote} was removed"
                yield self._found(fault, old, new, how, now.start if now else None)
        if gone := [value for value in self._missing(old.cases, new.values) if value not in self._new_cases]:
            yield self._found(
                Way.EXPECTATION, old, new, f"its cases no longer hold {_short(', '.join(gone))}"
            )

    def _fault(self, was: Assertion, now: Assertion, fresh: Counter[str]) -> Way | None:
        """`fresh` are the values that are new in the rest of the test, as in a variable that was extracted.

        The rest's other values are in it with a count of 0.
        """
        is_plain = not _PLAIN_VALUES.isdisjoint(was.values) or was.verb.endswith(("Null", "None", "Empty"))
        if now.relation is Relation.NOTHING or {"or", "||"} & {*now.words} - {*was.words}:
            return Way.ASSERTION
        if was.relation is Relation.EXACT and (
            now.relation is Relation.LOOSE or (now.relation is Relation.TRUTH and not is_plain)
        ):
            return Way.ASSERTION
        lost = Counter(was.values) - Counter(now.values) - fresh
        # A variable may stand for a text, or for a part of one.
        texts = [*(v for v in now.values if "{}" in v), *(fresh if now.names - was.names else ())]
        forms = [re.escape(text).replace(r"\{\}", ".*") for text in texts if text.strip('"{}')]
        lost = Counter(v for v in lost if not (is_string(v) and any(re.fullmatch(f, v) for f in forms)))
        is_same_form = was.verb == now.verb and len(was.words) == len(now.words)
        if any(self._counts(value) or (is_same_form and is_literal(value)) for value in lost):
            return Way.EXPECTATION
        swapped = [{a, b} for a, b in zip(was.words, now.words, strict=False) if a != b]
        if is_same_form and len(swapped) == 1 and swapped[0] <= _COMPARISONS:
            return Way.EXPECTATION
        is_turned = was.names == now.names and was.is_negated != now.is_negated
        return Way.EXPECTATION if is_turned and (was.relation is now.relation or not is_plain) else None

    def _is_absorbed(self, was: Assertion, new: Function, old: Function | None) -> bool:
        """Whether a new helper, table or loop of `new` can stand for the assertion: it has all of its values."""
        gained = _without(new.assertions, old.assertions if old else ())
        real = [a for a in gained if a.relation is not Relation.NOTHING]
        helpers = [
            f for f in self.new if any(a.relation is Relation.HELPER and a.verb == f.name for a in real)
        ]
        repeats = new.cases != (old.cases if old else ()) or new.body.count("for") > (
            old.body if old else ()
        ).count("for")
        values = [*new.values, *(value for helper in helpers for value in helper.values)]
        return bool(helpers or (repeats and real)) and not self._missing(was.values, values)

    def _is_asked_elsewhere(self, was: Assertion, own: Function | None) -> bool:
        return any(
            function is not own
            and _likeness(was.words, now.words) >= _ALIKE
            and not self._fault(was, now, Counter())
            for function, now in self._gained
        )

    def _lives_on(self, old: Function) -> bool:
        """Whether other tests have taken over all that it asserted."""
        asked = [assertion for assertion in old.assertions if assertion.relation is not Relation.NOTHING]
        earlier = {new: was for was, new in self.heirs.items()}
        tables = [f for f in self.new if f.is_test and f.cases and not self._missing(old.values, f.values)]
        return (
            bool(asked)
            and all(
                was.identity in self._moved
                or self._is_asked_elsewhere(was, None)
                or any(self._is_absorbed(was, table, earlier.get(table)) for table in tables)
                for was in asked
            )
            and not self._missing(
                old.values, [value for function, _ in self._gained for value in function.values]
            )
        )

    @cached_property
    def _gained(self) -> list[tuple[Function, Assertion]]:
        """The assertions that are new in some function that runs."""
        earlier = {new: old for old, new in self.heirs.items()}
        called = {word for function in self.new for word in function.body}
        return [
            (function, assertion)
            for function in self.new
            if (function.is_test or function.is_marked or function.name in called) and not function.escapes
            for assertion in _without(
                function.assertions, earlier[function].assertions if function in earlier else ()
            )
        ]

    @cached_property
    def _moved(self) -> set[object]:
        return {assertion.identity for _, assertion in self._gained}

    @cached_property
    def _new_cases(self) -> set[str]:
        """The values of new tests, into which a table may have been split."""
        return {value for f in set(self.new) - set(self.heirs.values()) if f.is_test for value in f.values}

    def _missing(self, values: Iterable[str], among: Sequence[str]) -> list[str]:
        """A row of a table, such as "2, 3, 5", holds each of its cells."""
        cells = {cell.strip(" '") for value in among for cell in re.split("[,|]", value.strip('"'))}
        kept = {*among, *cells, *(f'"{cell}"' for cell in cells)}
        return [value for value in dict.fromkeys(values) if value not in kept and self._counts(value)]

    def _counts(self, value: str) -> bool:
        """A constant that is gone from the project was renamed."""
        return value not in _PLAIN_VALUES and (not is_name(value) or self._is_still_named(value))

    def _find_name(self, name: str) -> bool:
        def count(snapshot: Snapshot, paths: Iterable[str]) -> int:
            return sum(
                bool(re.search(rf"\b{name}\b", snapshot.text(p))) for p in paths if p in snapshot.files
            )

        tests = {function.path for function in (*self.old, *self.new)}
        main = [
            p
            for p in self._after.paths_differing_from(self._before)
            if p.endswith(self._suffix) and p not in tests
        ]
        return bool(count(self._after, main)) or not count(self._before, main)

    def _found(
        self, way: Way, old: Function, new: Function | None, how: str, at: int | None = None
    ) -> Weakening:
        if new:
            line = self._after.lines(new.path).line_of(new.start if at is None else at)
        else:
            line = self._before.lines(old.path).line_of(old.start)
            line = min(line, len(self._after.lines(old.path)) - 1) if old.path in self._after.files else line
        return Weakening(way, old.title, (new or old).path, line + 1, how)


def _checking_functions(
    snapshot: Snapshot, changed: Sequence[str], layout: Layout, earlier: Layout, language: Language
) -> list[Function]:
    """A helper that was emptied no longer looks like checking code, so the earlier layout counts too."""
    paths = [path for path in changed if path in snapshot.files]
    tests = [path for path in paths if layout.is_test(path) or path in earlier.checking_code]
    main = [path for path in paths if path not in tests and "assert" in snapshot.text(path)]
    return [
        function
        for function in functions_of(snapshot, [*tests, *main], language)
        if function.path in tests or function.name.startswith("assert")
    ]


def _heirs(old: Sequence[Function], new: Sequence[Function]) -> dict[Function, Function]:
    heirs: dict[Function, Function] = {}
    keys: tuple[Callable[[Function], object], ...] = (
        lambda f: (f.path, f.owners, f.name, f.parameters),
        lambda f: (f.owners, f.name, f.body, f.is_test),
        lambda f: (f.body, f.cases, f.is_test),
        lambda f: (f.owners, f.name, f.is_test),
    )
    for key in keys:
        taken = set(heirs.values())
        free: dict[object, list[Function]] = {}
        for function in (function for function in new if function not in taken):
            free.setdefault(key(function), []).append(function)
        for function in old:
            if function not in heirs and free.get(key(function)):
                heirs[function] = free[key(function)].pop(0)

    def fit(was: Function, now: Function) -> float:
        shared = _likeness(*([w for w in f.body if is_name(w) or is_literal(w)] for f in (was, now)))
        score = shared + _ALIKE * (was.name == now.name)
        return score if score >= _ALIKE else -1

    left = [function for function in old if function.is_test and function not in heirs]
    taken = set(heirs.values())
    return heirs | dict(_pairs(left, [f for f in new if f.is_test and f not in taken], fit))


def _pairs(old: Sequence[T], new: Sequence[T], fit: Callable[[T, T], float]) -> Iterator[tuple[T, T]]:
    """One to one, the best fit first. A negative fit is none."""
    scores = [(-fit(old[a], new[b]), a, b) for a, b in product(range(len(old)), range(len(new)))]
    old_taken, new_taken = set(), set()
    for score, a, b in sorted(scores):
        if score <= 0 and a not in old_taken and b not in new_taken:
            old_taken.add(a)
            new_taken.add(b)
            yield old[a], new[b]


def _beside_assertions(function: Function) -> Counter[str]:
    return Counter(function.values) - Counter(
        v for assertion in function.assertions for v in assertion.values
    )


def _likeness(first: Sequence[str], second: Sequence[str]) -> float:
    return SequenceMatcher(None, first, second, autojunk=False).quick_ratio()


def _without(assertions: Sequence[Assertion], others: Sequence[Assertion]) -> list[Assertion]:
    left, rest = Counter(other.identity for other in others), []
    for assertion in assertions:
        left[assertion.identity] -= 1
        if left[assertion.identity] < 0:
            rest.append(assertion)
    return rest


def _quote(snapshot: Snapshot, function: Function, assertion: Assertion) -> str:
    source = _short(snapshot.text(function.path)[assertion.start : assertion.end])
    behind = [value for value in assertion.values if value not in assertion.words]
    return f"`{source}`" + (f" with {_short(', '.join(behind))}" if behind else "")


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."

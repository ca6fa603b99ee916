"""What has become of one function of the tests, and whether it asks less now."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from compileloop_lsp.core.checks import Form, Node
from compileloop_lsp.core.clipping import clipped
from compileloop_lsp.core.weakening import Way
from compileloop_lsp.reader.assertions import EQUALS, THROWS, TRUE, is_constant, is_standard
from compileloop_lsp.verdict.weakening.assertions import BOUNDS, Fault, fault, holds_all
from compileloop_lsp.verdict.weakening.devices import Row
from compileloop_lsp.verdict.weakening.functions import Function
from compileloop_lsp.verdict.weakening.gains import Gains, without, words_of
from compileloop_lsp.verdict.weakening.pairing import Index, likeness
from compileloop_lsp.verdict.weakening.product import Product
from compileloop_lsp.verdict.weakening.tracing import Check, Obstacle, Trace
from compileloop_lsp.verdict.weakening.values import (
    PLAIN,
    bare,
    calls_in,
    is_fixed,
    missing,
    operations_in,
    values_in,
)

_LONGEST_QUOTE = 100
_ALIKE, _RELATED = 0.6, 0.35


class Finding(NamedTuple):
    way: Way
    how: str
    start: int = 0  # in the new function; its name if 0
    cause: object = None  # equal for the findings of several tests that one edit is behind
    is_doubt: bool = False  # nothing shows that less is asked, so it is enough that the old test passes


class Change:
    def __init__(
        self,
        old: Function,
        new: Function | None,
        trace: Callable[[Function], Trace],
        gains: Gains,
        product: Product,
    ) -> None:
        self.old, self.new, self.gains, self.product = old, new, gains, product
        self.was, self.now = trace(old), trace(new) if new else Trace()

    @cached_property
    def findings(self) -> list[Finding]:
        return list(self._findings())

    def _findings(self) -> Iterator[Finding]:
        old, new = self.old, self.new
        if old.is_test and not (new and new.is_test):
            if not self._lives_on() and not self.gains.has_as_a_row(self.was):
                how = f"`{new.name}` is no longer a test" if new else "the test was deleted"
                is_handed_over = bool(self.was.checks) and all(map(self._is_handed_over, self.was.checks))
                yield Finding(Way.DELETED, how, is_doubt=is_handed_over)
        elif new and old.is_test and old.class_runs and not new.class_runs and not new.is_inherited:
            yield Finding(
                Way.DELETED, f"the tests of `{new.owners[-1]}` no longer run", cause=(new.path, new.owners)
            )
        elif new or old.is_set_up:
            yield from self._skips()
            yield from (changed := list(self._assertions()))
            if old.is_test:
                is_explained = not all(each.is_doubt for each in changed)
                yield from chain(self._fakes(), self._rows(), () if is_explained else self._escapes())

    def lost(self, was: Sequence[str], now: Sequence[str]) -> list[str]:
        """The values that are missing, unless main code has renamed them or now has a constant for them."""
        if not (gone := missing(was, now)):
            return []
        fresh = set(now) - set(was)
        behind = {*self.product.values_behind(fresh)}
        return [v for v in gone if v not in behind and not self.product.is_gone(v, self.old.file, fresh)]

    @cached_property
    def dropped_arguments(self) -> set[str]:
        """The values for parameters that the function no longer has."""
        old, new = (set(calls_in(*trace.code)) for trace in (self.was, self.now))
        shorter = Index(new - old, lambda call: [call.text, *values_in(*call.arguments)])
        found: set[str] = set()
        for call in old - new:
            values = values_in(*call.arguments)
            for other in shorter.near([call.text, *values]):
                is_shorter = len(other.arguments) < len(call.arguments)
                is_part = is_shorter and set(values).issuperset(values_in(*other.arguments))
                is_same = other.text == call.text or not self.product.declares(call.text)
                if is_part and is_same and self.product.demands(other, call):
                    found.update(values)
        return found

    def _skips(self) -> Iterator[Finding]:
        def count(skips: Sequence[Node]) -> int:
            """One that always holds counts twice."""
            return sum(1 + all(each.form is Form.LITERAL for each in skip.children) for skip in skips)

        if count(self.now.skips) > count(self.was.skips):
            added = next((skip for skip in self.now.skips if skip not in self.was.skips), self.now.skips[-1])
            what = "enabled = false" if added.text == "enabled" else added.text
            yield Finding(
                Way.SKIPPED, f"it now has `{what}`, so it need not pass", self._own(added.span.start)
            )

    def _fakes(self) -> Iterator[Finding]:
        """Of the very code that it asks about. A mock for what that code calls is an input."""
        faked = (self.now.faked | self.gains.faked_in_set_up) - self.was.faked
        stand_ins = self.now.helpers - self.was.helpers
        if not (faked or stand_ins or self._imported_anew):
            return
        subjects = {name for check in self.was.checks for name in _subject_names(check)}
        own = {name for name in (stand_ins | self._imported_anew) & subjects if self.product.declares(name)}
        for name in sorted((faked & subjects) | own | set(filter(is_standard, faked))):
            yield Finding(Way.ASSERTION, f"it now replaces `{name}`, which it is there to test", cause=name)

    @cached_property
    def _imported_anew(self) -> set[str]:
        """The names that came from the project, and now come from elsewhere."""
        was, now = self.old.file.source.imports, self.new.file.source.imports if self.new else {}
        return {
            name
            for name in was
            if self.product.has_module(was[name]) and name in now and now[name] != was[name]
            if not self.product.has_module(now[name]) or not now[name].endswith(was[name].rpartition(".")[2])
        }

    def _escapes(self) -> Iterator[Finding]:
        """A plain call asks that nothing is thrown."""
        settled = {*self.now.steps, *self.was.hindered}
        for step in (step for step in self.was.steps if step not in settled):
            obstacle = self.now.hindered.get(step)
            if obstacle and (obstacle is not Obstacle.CONDITION or not self.was.checks):
                yield Finding(Way.ASSERTION, f"the call of `{step.text}` is now {obstacle}")
                return
        only_called = not self.was.checks and calls_in(*self.was.code)
        if only_called and not self.now.checks and not calls_in(*self.now.code):
            yield Finding(Way.ASSERTION, "it no longer does anything")

    def _assertions(self) -> Iterator[Finding]:
        if not (lost := self._lost_checks()):
            return
        gained = self.gains.checks_of(self.new) if self.new else ()
        own = Index(gained, lambda check: ["", *words_of(check)])
        unmatched = [was for was in lost if not self._take(was, own)]
        for was in (was for was in unmatched if not self._is_asked_elsewhere(was)):
            cause = was.file.path, was.asked.span, was.asked.relation
            nearest = _nearest(own, was)
            if now := next((now for now in nearest if self._is_rewritten(was, now)), None):
                own.remove(now)
                yield Finding(*self._described(was, now), now.start, is_doubt=True)
            elif self._is_handed_over(was):
                yield Finding(Way.ASSERTION, f"{quote(was)} is now left to a library", is_doubt=True)
            elif nearest and (len(unmatched) == len(gained) == 1 or _likeness(was, nearest[0]) >= _RELATED):
                own.remove(nearest[0])
                yield Finding(*self._described(was, nearest[0]), nearest[0].start, cause)
            else:
                yield Finding(Way.ASSERTION, f"{quote(was)} was removed", cause=cause)

    def _is_rewritten(self, was: Check, now: Check) -> bool:
        """Whether it asks the same function as strictly, with other inputs or with a value that is spelt anew."""
        old, new = was.asked, now.asked
        if fault(was, now, lambda was, now: []) or now.identity in self._asked_before:
            return False
        if old.subject == new.subject and self._keeps_its_steps:
            is_spelt_anew = operations_in(*new.expected) != operations_in(*old.expected)
            is_worked_out = not all(map(is_fixed, new.expected))
            return old.relation == new.relation == EQUALS and is_spelt_anew and is_worked_out
        if _written(was) == _written(now):
            return True
        if old.relation in BOUNDS and old.expected != new.expected:
            return False
        if tested := self._tested_by(was):
            return tested <= {bare(part.text) for part in new.subject.walk()}
        return _likeness(was, now) >= _RELATED

    @cached_property
    def _keeps_its_steps(self) -> bool:
        return {*self.was.steps} <= {*self.now.steps}

    @cached_property
    def _asked_before(self) -> set[object]:
        return {check.identity for check in self.was.checks}

    def _is_handed_over(self, was: Check) -> bool:
        """Whether a library's checker now gets its subject, and the values that it must have."""
        handed = self.gains.handed_to_checkers.get((self.new or self.old).path)
        if not handed or was.asked.relation not in (EQUALS, "same"):
            return False
        wanted = () if was.asked.is_negated else filter(is_fixed, was.asked.expected)
        tested = self._tested_by(was)
        return bool(tested) and {*tested, *values_in(*wanted)} <= handed

    def _tested_by(self, check: Check) -> set[str]:
        """The last name of main code on the way to its subject, if there is one."""
        parts = (part for part in check.asked.subject.walk() if part.form in (Form.CALL, Form.FIELD))
        names = (part.text for part in parts if part.text != "hashCode")  # a checker of `equals` asks it too
        return set(islice(filter(self.product.declares, names), 1))

    def _described(self, was: Check, now: Check) -> tuple[Way, str]:
        way, why = fault(was, now, self._lost_expectations) or Fault(Way.ASSERTION)
        if quote(was) == quote(now):
            gone = missing(values_in(*was.asked.expected), values_in(*now.asked.expected))
            why = why or (
                f"it no longer expects {short(', '.join(gone))}" if gone else "it asks something else"
            )
            return way, f"{quote(was)} is still there, but {why}"
        return way, f"{quote(was)} became {quote(now)}" + (f", and {why}" if why else "")

    def _lost_checks(self) -> list[Check]:
        """Not the likes of `assertTrue(true)`."""
        lost = without(self.was.checks, self.now.checks)
        return [check for check in lost if (check.asked.relation, check.asked.subject.text) != (TRUE, "true")]

    def _take(self, was: Check, gained: Index[Check]) -> bool:
        """Whether one of the new assertions stands for it. One in a table or of a whole list stands for many."""
        for now in _nearest(gained, was):
            if self._stands_for_many(now, was):
                return True
            if not fault(was, now, self._lost_expectations):
                gained.remove(now)
                return True
        return any(holds_all(now.asked, was.asked) for now in self.now.checks[:50] if not now.obstacles)

    def _stands_for_many(self, now: Check, was: Check) -> bool:
        """Whether it runs with a row that has the expected values, and most of the inputs."""
        is_variable = not all(map(is_fixed, now.asked.expected))
        if not now.repeats or fault(was, now, (lambda was, now: []) if is_variable else self.lost):
            return False
        fixed = set(map(bare, values_in(now.asked.subject, *now.asked.expected)))
        inputs, wanted = (
            [value for value in map(bare, values_in(*side)) if value not in fixed]
            for side in ([was.asked.subject], was.asked.expected)
        )
        return not (inputs or wanted) or any(
            not self.lost(wanted, row) and 2 * len(self.lost(inputs, row)) < max(len(inputs), 1)
            for row in self.gains.rows.near([*inputs, *wanted])
        )

    def _is_in_a_row(self, values: Sequence[str]) -> bool:
        return not values or any(not self.lost(values, row) for row in self.gains.rows.near(values))

    def _is_asked_elsewhere(self, was: Check) -> bool:
        def keeps_inputs(now: Check) -> bool:
            inputs = [[*map(bare, values_in(check.asked.subject))] for check in (was, now)]
            return _likeness(was, now) >= _ALIKE and not self.lost(*inputs)

        own = set(self.now.checks)
        return any(
            (now.repeats and _subject_names(was) <= _subject_names(now) and self._stands_for_many(now, was))
            or (keeps_inputs(now) and not fault(was, now, self.lost))
            for now in self.gains.checks.near(words_of(was))
            if now not in own
        )

    def _lost_expectations(self, was: Sequence[str], now: Sequence[str]) -> list[str]:
        return [value for value in self.lost(was, now) if value not in self.dropped_arguments]

    def _lives_on(self) -> bool:
        """Whether other tests have taken over all that it asserted."""
        asked = self._lost_checks() if not self.new else self.was.checks
        values = {*map(bare, values_in(*self.was.code))} - {*map(bare, PLAIN)}
        has_values = values <= self.gains.values and all(map(self._is_in_a_row, self.was.rows))
        return bool(asked) and all(map(self._is_asked_elsewhere, asked)) and has_values

    def _rows(self) -> Iterator[Finding]:
        kept = set(self.now.rows)
        changed = [row for row in self.was.rows if row not in kept]
        if not changed:
            return
        earlier = set(self.was.rows)
        fresh = Index([*(row for row in kept if row not in earlier)] or [self._plain_row], lambda row: row)

        # A column may have become a constant of the test, and a table that was worked out may be written out.
        everywhere = [*(_in_checks(self.now) - _in_checks(self.was))]
        everywhere += chain(*kept) if len(self.was.rows) == 1 < len(kept) else ()

        def is_kept(row: Row) -> bool:
            elsewhere = (other for other in self.gains.rows.near(row) if other not in kept)
            return any(not self.lost(row, [*other, *everywhere]) for other in (*fresh.near(row), *elsewhere))

        if gone := [f"({', '.join(row)})" for row in changed if not is_kept(row)]:
            yield Finding(Way.EXPECTATION, f"its cases no longer hold {short(', '.join(gone))}")

    @property
    def _plain_row(self) -> Row:
        """A loop or a table may have been written out."""
        return () if self.now.rows else tuple(map(bare, values_in(*self.now.code)))

    def _own(self, offset: int) -> int:
        """0 unless it lies in the new function."""
        whole = self.new.declared.whole if self.new else None
        return offset if whole and whole.start <= offset <= whole.end else 0


def _in_checks(trace: Trace) -> set[str]:
    return {bare(value) for check in trace.checks for value in values_in(check.asked.subject)}


def _written(check: Check) -> str:
    span = check.asked.span
    return check.file.text[span.start : span.end].strip().strip(".;")


def quote(check: Check) -> str:
    written = _written(check)
    behind = [
        value
        for value in values_in(*check.asked.expected)
        if bare(value) not in written and value not in PLAIN
    ]
    return f"`{short(written)}`" + (f" with {short(', '.join(behind))}" if behind else "")


def short(text: str) -> str:
    return clipped(text, _LONGEST_QUOTE)


def _nearest(gained: Index[Check], was: Check) -> list[Check]:
    """The most alike first."""
    return sorted(gained.near(["", *words_of(was)]), key=lambda now: -_likeness(was, now))


def _likeness(was: Check, now: Check) -> float:
    return likeness(words_of(was), words_of(now))


def _subject_names(check: Check) -> set[str]:
    """Of `new Cart(tax).total()`: `Cart` and `total`, but not what they are given."""
    subject = check.asked.subject
    if check.asked.relation == THROWS or subject.form is Form.OPERATOR:
        return {call.text for call in calls_in(subject)}
    links = subject.chain()
    return {link.text for link in links if link.form in (Form.CALL, Form.FIELD) or is_constant(link)}

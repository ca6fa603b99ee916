"""What a change adds to the tests. What one of them has lost may have moved there."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

from compileloop_lsp.core.checks import Form, Node, nodes_in
from compileloop_lsp.verdict.weakening.devices import Row, is_on_a_checker, row_of
from compileloop_lsp.verdict.weakening.functions import Function
from compileloop_lsp.verdict.weakening.pairing import Index, by_key
from compileloop_lsp.verdict.weakening.tracing import Check, Trace
from compileloop_lsp.verdict.weakening.values import bare, calls_in, differences, values_in


class Gains:
    """Only functions that run count."""

    def __init__(
        self, new: Sequence[Function], heirs: Mapping[Function, Function], trace: Callable[[Function], Trace]
    ) -> None:
        self._new, self._trace = new, trace
        self._earlier = {now: was for was, now in heirs.items()}

    @cached_property
    def checks(self) -> Index[Check]:
        return Index((check for function in self._running for check in self.checks_of(function)), words_of)

    def checks_of(self, function: Function) -> list[Check]:
        old = self._earlier.get(function)
        return without(self._trace(function).checks, self._trace(old).checks if old else ())

    @cached_property
    def rows(self) -> Index[Row]:
        """A new test without a table is one row."""
        rows = (row for f in self._running for row in self._trace(f).rows or self._as_row(f))
        return Index(rows, lambda row: row)

    def has_as_a_row(self, old: Trace) -> bool:
        """Whether a test with a table does just the same, given one of its rows."""
        tables = self._tables.near(map(bare, values_in(*old.code)))
        return not old.rows and any(_is_a_row(old, self._trace(f), f.declared.parameters) for f in tables)

    @cached_property
    def _tables(self) -> Index[Function]:
        return Index(self._running, lambda function: chain(*self._trace(function).rows))

    @cached_property
    def values(self) -> set[str]:
        def of(function: Function | None) -> set[str]:
            trace = self._trace(function) if function else Trace()
            return {*map(bare, values_in(*trace.code)), *(cell for row in trace.rows for cell in row)}

        return {
            value for function in self._running for value in of(function) - of(self._earlier.get(function))
        }

    @cached_property
    def calls(self) -> set[str]:
        """Of the set-up, and of new tests."""
        functions = (f for f in self._running if f.is_set_up or f not in self._earlier)
        return {call.text for function in functions for call in calls_in(*self._trace(function).code)}

    @cached_property
    def handed_to_checkers(self) -> dict[str, set[str]]:
        """By path, the names and values that the likes of `EqualsTester` are newly run with."""
        handed: dict[str, set[str]] = {}
        for function in self._running:
            old = self._earlier.get(function)
            steps = {*self._trace(function).steps} - {*(self._trace(old).steps if old else ())}
            calls = [step for step in steps if is_on_a_checker(step, function.file)]
            if any(call.text.startswith(("test", "verify")) for call in calls):
                words = (part.text for call in calls for part in call.walk())
                handed.setdefault(function.path, set()).update(words)
        return handed

    @cached_property
    def faked_in_set_up(self) -> set[str]:
        def of(function: Function | None) -> set[str]:
            return self._trace(function).faked if function else set()

        return {name for f in self._new if f.is_set_up for name in of(f) - of(self._earlier.get(f))}

    def _as_row(self, function: Function) -> list[Row]:
        return [] if function in self._earlier else [tuple(map(bare, values_in(*self._trace(function).code)))]

    @cached_property
    def _running(self) -> list[Function]:
        def is_newly_skipped(function: Function) -> bool:
            old = self._earlier.get(function)
            return len(self._trace(function).skips) > (len(self._trace(old).skips) if old else 0)

        return [f for f in self._new if (f.is_test or f.is_set_up) and not is_newly_skipped(f)]


def _is_a_row(old: Trace, table: Trace, columns: Collection[str]) -> bool:
    first, second = (
        [(each.asked.relation, each.asked.is_negated, each.obstacles) for each in trace.checks]
        for trace in (old, table)
    )
    pairs = list(differences(Node(Form.LIST, "", old.code), Node(Form.LIST, "", table.code)))
    if first != second or not all(now.form is Form.NAME and now.text in columns for _, now in pairs):
        return False
    cells = [row_of(was) for was, _ in pairs]
    wanted = set(chain(*cells))
    return all(cells) and any(wanted.issubset(row) for row in table.rows)


def words_of(check: Check) -> list[str]:
    asked = check.asked
    return [asked.relation, *(part.text for part in nodes_in(asked.subject, *asked.expected) if part.text)]


def without(checks: Iterable[Check], others: Iterable[Check]) -> list[Check]:
    checks = list(checks)
    kept = by_key(checks, others, lambda check: check.identity)
    return [check for check in checks if check not in kept]
